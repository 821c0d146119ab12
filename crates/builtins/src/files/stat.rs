use stead_module::{Arg, Args, Context, Module, Plan, Spec};
use stead_template::{Dict, Value, dict};

use crate::Result;
use crate::fs::{Entry, Kind, Look, look, looking};
use crate::remote::{Remote, Sections};

pub(super) const ALGORITHM: Arg = Arg::str("checksum_algorithm")
    .aliases(&["checksum", "checksum_algo"])
    .default("sha1")
    .choices(&["md5", "sha1", "sha224", "sha256", "sha384", "sha512"]);

const ARGS: &[Arg] = &[
    Arg::path("path").aliases(&["dest", "name"]).required(),
    Arg::bool("follow").default("false"),
    Arg::bool("get_checksum").default("true"),
    ALGORITHM,
    Arg::bool("get_mime").aliases(&["mime", "mime_type", "mime-type"]).default("true"),
    Arg::bool("get_attributes").aliases(&["attr", "attributes"]).default("true"),
    Arg::bool("get_md5").default("false").unsupported(),
    Arg::bool("get_selinux_context").default("false"),
];

const DETAILS: &str = r#"[ -e "$f" ] || [ -L "$f" ] || exit 0
_s may; [ ! -r "$f" ] || echo r; [ ! -w "$f" ] || echo w; [ ! -x "$f" ] || echo x
if [ -n "$algorithm" ] && [ -f "$f" ] && [ -r "$f" ]; then
[ -L "$f" ] && [ "$follow" = false ] || { _s sum; _sum "$algorithm" || exit; }
fi
if [ "$mime" = true ] && _has file; then _s mime; file -b --mime-type --mime-encoding "$f"; fi
if [ "$attributes" = true ] && _has lsattr; then _s attributes; lsattr -vd "$f"; fi
if [ "$context" = true ]; then _s context; [ ! -e /sys/fs/selinux/enforce ] || stat -c %C "$f"; fi
exit 0"#;

/// The letters of `lsattr`, and Ansible's names for them.
const ATTRIBUTES: &[(char, &str)] = &[
    ('A', "noatime"),
    ('a', "append"),
    ('c', "compressed"),
    ('C', "nocow"),
    ('d', "nodump"),
    ('D', "dirsync"),
    ('e', "extents"),
    ('E', "encrypted"),
    ('i', "immutable"),
    ('I', "indexed"),
    ('j', "journalled"),
    ('N', "inline"),
    ('s', "zero"),
    ('S', "synchronous"),
    ('t', "notail"),
    ('T', "blockroot"),
    ('u', "undelete"),
];

pub(crate) struct Stat;

impl Module for Stat {
    fn spec(&self) -> Spec {
        Spec::new("ansible.builtin.stat").args(ARGS)
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let path = args.text("path");
        if path.is_empty() {
            return Ok(Plan::reporting(dict! { "stat" => dict! { "exists" => false } }));
        }
        let script = look(looking(), "f", path)
            .var(
                "algorithm",
                if args.flag("get_checksum") { args.text("checksum_algorithm") } else { "" },
            )
            .var("follow", args.flag("follow").to_string())
            .var("mime", args.flag("get_mime").to_string())
            .var("attributes", args.flag("get_attributes").to_string())
            .var("context", args.flag("get_selinux_context").to_string())
            .then(DETAILS);
        let found = Remote::of(context)?.ask(&format!("look at {path}"), &script)?;
        let look = Look::read(&found, "f")?;
        let subject = look.followed_if(args.flag("follow"));
        let mut stat = dict! { "exists" => subject.entry.is_some() };
        if let Some(entry) = &subject.entry {
            stat.insert("path", &look.path);
            stat.extend(basics(entry));
            stat.extend([("block_size", entry.block_size), ("device_type", entry.device_type)]);
            stat.extend(details(args, &found));
        }
        if let Some(link) = &subject.link {
            stat.extend([("lnk_source", &link.real_path), ("lnk_target", &link.text)]);
        }
        Ok(Plan::reporting(dict! { "stat" => stat }))
    }
}

pub(super) fn basics(entry: &Entry) -> Dict {
    let mut stat = dict! {
        "mode" => format!("{:04o}", entry.mode),
        "uid" => entry.uid,
        "gid" => entry.gid,
        "size" => entry.size,
        "inode" => entry.inode,
        "dev" => entry.device,
        "nlink" => entry.links,
        "atime" => entry.accessed.epoch,
        "mtime" => entry.modified.epoch,
        "ctime" => entry.changed.epoch,
        "blocks" => entry.blocks,
        "disk_usage_bytes" => entry.blocks.saturating_mul(512),
    };
    let kinds = [
        ("isdir", Kind::Directory),
        ("ischr", Kind::CharacterDevice),
        ("isblk", Kind::BlockDevice),
        ("isreg", Kind::File),
        ("isfifo", Kind::Fifo),
        ("islnk", Kind::Link),
        ("issock", Kind::Socket),
    ];
    stat.extend(kinds.map(|(name, kind)| (name, entry.kind == kind)));
    let bits = ["xoth", "woth", "roth", "xgrp", "wgrp", "rgrp", "xusr", "wusr", "rusr"]
        .into_iter()
        .zip(0..);
    let bits = bits.chain([("isgid", 10), ("isuid", 11)]);
    stat.extend(bits.map(|(name, bit)| (name, entry.mode >> bit & 1 == 1)));
    stat.extend(entry.owner.iter().map(|name| ("pw_name", name)));
    stat.extend(entry.group.iter().map(|name| ("gr_name", name)));
    stat
}

fn details(args: &Args, found: &Sections) -> Dict {
    let may = [("readable", 'r'), ("writeable", 'w'), ("executable", 'x')];
    let mut stat: Dict =
        may.into_iter().map(|(name, c)| (name, found.text("may").contains(c))).collect();
    stat.extend(
        found
            .get("sum")
            .and_then(|line| line.split_whitespace().next())
            .map(|sum| ("checksum", sum)),
    );
    if found.has("context") {
        let parts = found.text("context").splitn(4, ':').filter(|part| !part.is_empty());
        let parts = parts.map(Some).chain([None; 3]);
        stat.insert(
            "selinux_context",
            parts.take(if found.text("context").is_empty() { 3 } else { 4 }).collect::<Value>(),
        );
    }
    if args.flag("get_mime") {
        let (mime, charset) =
            found.text("mime").split_once("; charset=").unwrap_or(("unknown", "unknown"));
        stat.extend([("mimetype", mime), ("charset", charset)]);
    }
    if args.flag("get_attributes") {
        let mut fields = found.text("attributes").split_whitespace();
        stat.insert("version", fields.next());
        let flags = fields.next().unwrap_or_default().replace('-', "");
        let name =
            |flag| ATTRIBUTES.iter().find(|(letter, _)| *letter == flag).map(|(_, name)| *name);
        stat.insert("attributes", flags.chars().filter_map(name).collect::<Value>());
        stat.insert("attr_flags", flags);
    }
    stat
}
