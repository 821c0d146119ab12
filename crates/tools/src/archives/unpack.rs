//! `unarchive`: tar lists and compares an archive, and it is unpacked only if something differs.

use std::collections::{HashMap, HashSet};

use stead_builtins::fs::{
    ATTRIBUTE_ARGS, Attributes, Content, Kind, Look, Mode, NO_LABELS, Resolved, look,
};
use stead_builtins::remote::{Remote, Sections};
use stead_builtins::scratch::Scratch;
use stead_builtins::web::{Response, download_file, is_url, shown};
use stead_core::{Change, Effect};
use stead_host::Script;
use stead_module::{Arg, Args, Context, Failure, Kind as Type, Module, Plan, Report, Spec};
use stead_template::{Value, dict};

use super::FIND_TAR;
use super::listing::{Item, STAT_FORMAT, plain, unquote};
use crate::Result;
use stead_builtins::program::{Ran, Shell, script};

const ARGS: &[Arg] = &[
    Arg::path("src").required(),
    Arg::path("dest").required(),
    Arg::bool("remote_src").default("false"),
    Arg::bool("copy").default("true"),
    Arg::path("creates"),
    Arg::bool("decrypt").default("true"),
    Arg::list("exclude", Type::Str).default(""),
    Arg::list("include", Type::Str).default(""),
    Arg::list("extra_opts", Type::Str).default(""),
    // It tunes how Python reads, and changes no outcome.
    Arg::int("io_buffer_size"),
    Arg::bool("keep_newer").default("false"),
    Arg::bool("list_files").default("false"),
    Arg::bool("validate_certs").default("true"),
];

const CREATED: &str = r#"[ ! -e "$creates" ] || { _s created; printf %s "$creates"; exit 0; }"#;

/// The archive stays on the host if it will surely be unpacked.
const PROBE: &str = r#"[ -d "$dest" ] || _die "$dest is not a directory"
cd "$dest" || exit; _obtain; _identify; _stage; _list
_s handler; echo $handler; _s uid; id -u; _s members; cat "$tmp/list"; _s said; cat "$tmp/said"
[ ! -f "$tmp/zipped" ] || { _s zipped; cat "$tmp/zipped"; }
_read -d >"$tmp/differences" 2>&1; _s differences; cat "$tmp/differences"
if [ -n "$stats" ]; then
_s files; _names | xargs -r0 stat -c "$stats" 2>/dev/null
_p=$(_names | tr '\0' '\n' | head -n 1); _look first
fi
[ -n "$newer" ] || ! grep -Eq ': (Mod time|Size|Contents|Warning: Cannot stat)[^"]*$' "$tmp/differences" || _hand_over"#;

const REOPEN: &str = r#"cd "$dest" || exit
if [ -n "$tmp" ]; then _adopt; _identify; else _obtain; _identify; _stage; _list; fi"#;

const EXTRACT: &str = r#"if [ $handler = ZipArchive ]; then _try extract _unzip "$dest" ${newer:+-u}
else _try extract _tar -x ${newer:+--keep-newer-files}; fi || exit 0"#;

/// `chmod` would follow a link, so `find` leaves them out.
const ADJUST: &str = r#"[ -z "$owner" ] || _names | xargs -r0 chown -h "$owner" || exit
[ -z "$mode" ] || _names | xargs -r0 sh -c 'find "$@" -prune ! -type l -exec chmod -- "$0" {} +' "$mode" || exit"#;

pub(crate) struct Unarchive;

struct Job<'a> {
    args: &'a Args,
    remote: Remote<'a>,
    /// `None` if the host has the archive, or fetches it.
    upload: Option<Content>,
    download: Option<Response<'a>>,
}

impl Module for Unarchive {
    fn spec(&self) -> Spec {
        Spec::new("ansible.builtin.unarchive")
            .args(ARGS)
            .args(ATTRIBUTE_ARGS)
            .unsupported(NO_LABELS)
            .mutually_exclusive(&["include", "exclude"])
            .mutually_exclusive(&["copy", "remote_src"])
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let remote = Remote::of(context)?;
        let attributes = Attributes::from_args(args)?;
        let is_uploaded = !args.flag("remote_src") && args.flag("copy");
        let guard = |script: Script| script.path("creates", args.text("creates")).then(CREATED);
        let url = args.str("src").filter(|src| !is_uploaded && is_url(src));
        // Nothing is sent or fetched that may not be needed.
        if (is_uploaded || url.is_some()) && args.is_given("creates") {
            let found = remote.ask("look at `creates`", &guard(script()))?;
            if let Some(plan) = skipped(&found) {
                return Ok(plan);
            }
        }
        let job = Job {
            args,
            remote,
            upload: is_uploaded.then(|| local(args, context)).transpose()?,
            download: url.map(|url| download_file(remote, args, url)).transpose()?,
        };
        let has_attributes =
            attributes.owner.is_some() || attributes.group.is_some() || attributes.mode.is_some();
        let probe = look(guard(job.script()), "dest", args.text("dest"))
            .var("stats", if has_attributes || args.flag("keep_newer") { STAT_FORMAT } else { "" });
        let found = job.ask(&probe.then(PROBE), true)?;
        let scratch = Scratch::left_by(remote, &found);
        if let Some(plan) = skipped(&found) {
            return Ok(plan);
        }

        let members = Item::in_tar(found.text("members"));
        check_members(&members, &found)
            .map_err(|fault| Failure::new(format!("cannot unpack {}: {fault}", job.source())))?;
        let dest = Look::read(&found, "dest")?;
        let first = Look::read(&found, "first").ok().and_then(|first| first.entry);
        let resolved = attributes.resolve(remote, first.as_ref())?;
        let files = Item::on_disk(found.get("files").unwrap_or_default());
        let mut lines = differences(args, &found, &members, &files, dest.umask);
        let extracts = !lines.is_empty();
        lines.extend(files.iter().filter_map(|file| {
            let now = (file.kind, file.mode, file.uid, file.gid);
            let differs = !resolved.adjustment_of(now, dest.umask).is_empty();
            differs.then(|| format!("{}: Owner or mode differs", file.name))
        }));

        let mut plan = Plan::reporting(dict! {
            "handler" => found.text("handler"), "dest" => &dest.path, "src" => job.source(),
        });
        dest.describe(&mut plan.report);
        if args.flag("list_files") {
            let names = members.iter().map(|member| {
                let has_slash =
                    member.kind == Kind::Directory && args.list("extra_opts").is_empty();
                [member.name.trim_matches('/'), if has_slash { "/" } else { "" }].concat()
            });
            let zipped = found.get("zipped").map(|names| names.lines().collect::<Value>());
            plan.set("files", zipped.unwrap_or_else(|| names.collect()));
        }
        if !lines.is_empty() {
            let change =
                Change::new(&dest.path, Effect::Update).with_diff("", lines.join("\n") + "\n");
            plan.step(change, move |report| {
                job.unpack(scratch, extracts, (&attributes, &resolved), report)
            });
        }
        Ok(plan)
    }
}

fn skipped<'a>(found: &Sections) -> Option<Plan<'a>> {
    let message = format!("skipped, since {} exists", found.get("created")?);
    Some(Plan::reporting(dict! { "msg" => message, "skipped" => true }))
}

fn local(args: &Args, context: &dyn Context) -> Result<Content> {
    if args.text("src").contains("://") {
        return Err(args.error("src", "a URL in `src` needs `remote_src: true`").into());
    }
    Content::of_local(context, &context.find_file("files", args.text("src"))?, args.flag("decrypt"))
}

/// Nothing may lead out of the destination, by `..` or through a link of the archive's own.
fn check_members(members: &[Item], found: &Sections) -> std::result::Result<(), String> {
    let names = members.iter().map(|member| member.name.as_str());
    let mut names = names.chain(found.text("zipped").lines());
    // tar lists such a name without its `..`, and says so.
    let mut stripped = found.text("said").lines().filter(|line| line.contains("Removing leading"));
    if names.any(|name| name.split(['/', '\\']).any(|part| part == ".."))
        || stripped.any(|line| line.contains(".."))
    {
        return Err("a name in it holds `..`, and could lead out of `dest`".to_owned());
    }
    let links = members.iter().filter(|member| member.kind == Kind::Link);
    let links: HashSet<String> = links.map(|link| plain(&link.name)).collect();
    for name in members.iter().map(|member| plain(&member.name)) {
        if name.match_indices('/').any(|(end, _)| links.contains(&name[..end])) {
            return Err(format!("{name} lies behind a link, which could lead out of `dest`"));
        }
    }
    if members.is_empty() { Err("it holds no files".to_owned()) } else { Ok(()) }
}

/// The lines of `tar --diff` that unpacking would put right.
fn differences(
    args: &Args,
    found: &Sections,
    members: &[Item],
    files: &[Item],
    umask: u32,
) -> Vec<String> {
    let by_name = |items: &[Item]| -> HashMap<String, Item> {
        items.iter().map(|item| (plain(&item.name), item.clone())).collect()
    };
    let (members, files) = (by_name(members), by_name(files));
    let (is_root, is_zip) = (found.text("uid") == "0", found.has("zipped"));
    let is_left = |name| args.str(name).is_none_or(str::is_empty);
    let relevant = |line: &str| {
        // What `--strip-components` leaves of the top folder has no name, and is never made.
        let name = plain(&unquote(line).filter(|name| !name.is_empty())?);
        let (member, what) = (members.get(&name)?, line.rsplit_once("\": ")?.1);
        let is_newer = files.get(&name).is_some_and(|file| file.modified >= member.modified);
        // unzip leaves a directory that exists as it is.
        let is_set = !(is_zip && member.kind == Kind::Directory);
        let counts = match what {
            _ if args.flag("keep_newer") && is_newer => false,
            "Uid differs" => is_root && is_set && is_left("owner"),
            "Gid differs" => is_root && is_set && is_left("group"),
            "Mode differs" => {
                is_set
                    && args.get("mode").is_none()
                    && (is_root || is_zip || member.mode & umask == 0)
            }
            _ => true,
        };
        counts.then(|| {
            format!("{name}: {}", if what.contains("No such file") { "Missing" } else { what })
        })
    };
    found.text("differences").lines().filter_map(relevant).collect()
}

impl<'a> Job<'a> {
    /// For messages: a URL may hold a password.
    fn source(&self) -> String {
        shown(self.args.text("src"))
    }

    fn script(&self) -> Script {
        let args = self.args;
        let (src, options) = (args.text("src"), args.strings("extra_opts"));
        let (include, exclude) = (args.strings("include"), args.strings("exclude"));
        let excluded =
            exclude.iter().map(|name| format!("--exclude={}", name.trim_end_matches('/')));
        let pattern = |name: &&str| {
            name.strip_prefix('-').map_or((*name).into(), |rest| format!("[-]{rest}"))
        };
        let mut selection: Vec<String> = include.iter().map(pattern).collect();
        selection.extend(exclude.first().map(|_| "-x".to_owned()));
        selection.extend(exclude.iter().map(pattern));
        script()
            .then(FIND_TAR)
            .then(include_str!("unpack.sh"))
            .then(r#"_tar() { "$tar" "$@" -f "$tmp/archive" --show-transformed-names"#)
            .words(&options)
            .words(excluded)
            .words(["--"].iter().chain(&include))
            .then(r#"}; _zip_names() { LC_ALL=C.UTF-8 unzip -Z1 "$tmp/archive""#)
            .words(&selection)
            .then("}; _unzip() { _to=$1; shift")
            .push(&options)
            .then(r#"LC_ALL=C.UTF-8 unzip -o "$@" -d "$_to" "$tmp/archive""#)
            .words(&selection)
            .then("}")
            .path("dest", args.text("dest"))
            .path("src", &self.download.as_ref().map_or_else(|| src.to_owned(), Response::file))
            .var(
                "size",
                self.upload.as_ref().map(|file| file.size().to_string()).unwrap_or_default(),
            )
            .switch("newer", args.flag("keep_newer"))
    }

    fn ask(&self, script: &Script, needs_archive: bool) -> Result<Sections> {
        let doing = format!("unpack {}", self.source());
        let upload = self.upload.as_ref().filter(|_| needs_archive);
        let output = Content::send(upload, |input| self.remote.run_with(&doing, script, input))?;
        Ok(Sections::parse(&output.stdout))
    }

    fn unpack(
        &self,
        scratch: Scratch<'a>,
        extracts: bool,
        (attributes, resolved): (&Attributes, &Resolved),
        report: &mut Report,
    ) -> Result<()> {
        let owner = resolved.for_new(Kind::File, 0).ownership()?.unwrap_or_default();
        let mode = match &attributes.mode {
            None => String::new(),
            Some(Mode::Bits(bits)) => format!("{bits:05o}"),
            Some(Mode::Symbolic(text)) => text.clone(),
        };
        let kept = scratch.take();
        let script = self.script().var("tmp", &kept).var("owner", owner).var("mode", mode);
        let script = script.then(REOPEN).then(if extracts { EXTRACT } else { "" }).then(ADJUST);
        let found = self.ask(&script.then("_p=$dest; _look dest"), kept.is_empty())?;
        if extracts {
            let ran = Ran::succeeded(&found, "extract", &format!("unpack {}", self.source()))?;
            report.set(
                "extract_results",
                dict! { "rc" => 0, "out" => ran.stdout, "err" => ran.stderr },
            );
        }
        Look::read(&found, "dest")?.describe(report);
        Ok(())
    }
}
