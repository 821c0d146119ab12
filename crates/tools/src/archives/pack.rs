//! `archive`: the files are listed and compared here, and packed by the host's programs.

use std::collections::{BTreeMap, HashMap};

use stead_builtins::fs::{ATTRIBUTE_ARGS, Attributes, Kind, Look, Resolved, look};
use stead_builtins::remote::{Remote, Sections, expand};
use stead_core::{Change, Effect};
use stead_host::{Input, Script};
use stead_module::{Arg, Args, Context, Failure, Kind as Type, Module, Plan, Report, Spec};
use stead_template::dict;

use super::FIND_TAR;
use super::listing::{Item, STAT_FORMAT, plain};
use crate::Result;
use stead_builtins::program::{Shell, listed, script};

const ARGS: &[Arg] = &[
    Arg::list("path", Type::Path).required(),
    Arg::path("dest"),
    Arg::str("format").default("gz").choices(&["bz2", "gz", "tar", "xz", "zip", "zstd"]),
    Arg::list("exclude_path", Type::Path).default(""),
    Arg::list("exclusion_patterns", Type::Path),
    Arg::bool("force_archive").default("false"),
    Arg::bool("remove").default("false"),
];

/// `_match NAME` lists the paths that `$_p` stands for, and of sources what is in them. A zip holds
/// what a link leads to.
const MATCH: &str = r#"_one() {
_s "$1.$_n"; printf %s "$2"
case $2 in /*) f=$2 ;; *) f=./$2 ;; esac
if [ "$1" = path ] && { [ -e "$f" ] || [ -L "$f" ]; }; then
source=$f; [ ! -d "$f" ] || _s "folder.$_n"
_s "tree.$_n"; find -H "$f" -exec stat ${zip:+-L} -c "$stats" {} + || exit
fi
_n=$((_n + 1))
}
_match() {
case $_p in
*[*?]*) [ -e "$_p" ] && _one "$1" "$_p" || { IFS=; for _m in $_p; do [ ! -e "$_m" ] || _one "$1" "$_m"; done; unset IFS; } ;;
*) _one "$1" "$_p" ;;
esac
}"#;

const OLD: &str = r#"if [ -f "$f" ] && [ -n "$source" ]; then
_s members
if [ -n "$zip" ]; then _need unzip; TZ=UTC LC_ALL=C.UTF-8 unzip -Z -T -s "$f" 2>/dev/null
else _find_tar; "$tar" -tf "$f" ${filter:+-I "$filter"} --utc --full-time --numeric-owner --quoting-style=c 2>/dev/null; fi
[ -z "$filter" ] || [ ! -f "$source" ] || ! "$filter" -dc <"$f" 2>/dev/null | cmp -s - "$source" || _s same
fi; exit 0"#;

/// The names come on standard input.
const PACK: &str = r#"_scratch "${dest%/*}/"; draft=$tmp/new.zip
if [ -n "$single" ]; then _need "$filter"; "$filter" -c <"$single" >"$draft"
elif [ -n "$zip" ]; then _need zip; (cd "$root" && LC_ALL=C.UTF-8 xargs -0 zip -q -nw "$draft")
else _find_tar; _need ${filter:-cat}; "$tar" -C "$root" ${filter:+-I "$filter"} --null --no-recursion -T - -cf "$draft"
fi || exit
[ ! -f "$dest" ] || { chown "$(stat -c %u:%g "$dest")" "$draft" 2>/dev/null; chmod "$(stat -c %a "$dest")" "$draft"; }
[ -z "$owner" ] || chown "$owner" "$draft" || exit
[ -z "$mode" ] || chmod "$mode" "$draft" || exit
mv -f "$draft" "$dest" || exit; _p=$dest; _look dest"#;

/// A folder that still holds something, such as an excluded file, stays.
const REMOVE: &str = r#"xargs -0 sh -c 'for f; do if [ -d "$f" ] && [ ! -L "$f" ]; then rmdir "$f" 2>/dev/null; else rm -f "$f" || exit; fi; done; exit 0' sh"#;

pub(crate) struct Archive;

/// What goes into the archive.
struct Contents {
    /// The folder that names in the archive start from.
    root: String,
    /// Under their paths on the host.
    items: Vec<Item>,
    folders: Vec<String>,
    missing: Vec<String>,
    /// One file, which is compressed and not put into an archive.
    is_single: bool,
}

impl Module for Archive {
    fn spec(&self) -> Spec {
        Spec::new("community.general.archive").args(ARGS).args(ATTRIBUTE_ARGS)
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let remote = Remote::of(context)?;
        let attributes = Attributes::from_args(args)?;
        let found = remote.ask("list what is to be archived", &probe(args))?;
        let contents = Contents::read(args, &found)?;
        let dest = Look::read(&found, "dest")?.followed();
        let resolved = attributes.resolve(remote, dest.entry.as_ref())?;
        let encloses =
            |folder: &String| dest.path.starts_with(&format!("{}/", folder.trim_end_matches('/')));
        if args.flag("remove") && contents.folders.iter().any(encloses) {
            return Err(args
                .error("dest", "with `remove`, `dest` cannot lie inside `path`")
                .into());
        }
        let mut contents = contents;
        contents.items.retain(|item| plain(&item.name) != plain(&dest.path));

        let names: Vec<&str> = contents.items.iter().map(|item| item.name.as_str()).collect();
        let mut plan = Plan::reporting(dict! {
            "archived" => names, "dest" => &dest.path, "dest_state" => contents.state(&dest),
            "arcroot" => &contents.root, "missing" => contents.missing.clone(),
            "expanded_paths" => listed(&found, "path"),
            "expanded_exclude_paths" => listed(&found, "excluded"),
        });
        dest.describe(&mut plan.report);
        let removed: Vec<String> = contents.items.iter().map(|item| item.name.clone()).collect();
        let mut removed = [removed, contents.folders.clone()].concat();
        // What is about to be removed is packed afresh: a size and a time prove too little.
        let cleans_up = args.flag("remove") && !contents.items.is_empty();
        if contents.items.is_empty() || !cleans_up && contents.are_in(args, &found) {
            resolved.plan(&mut plan, remote, &dest, true);
            return Ok(plan);
        }
        let effect = if dest.entry.is_some() { Effect::Update } else { Effect::Create };
        plan.step(Change::new(&dest.path, effect), move |report| {
            contents.pack(args, remote, &dest, &resolved, report)
        });
        if cleans_up {
            removed.sort_by(|a, b| b.cmp(a));
            plan.step(Change::new(args.strings("path").join(", "), Effect::Update), move |_| {
                let names = nul_ended(removed.iter().map(|name| stead_builtins::fs::operand(name)));
                let input = Input::Bytes(names.as_bytes());
                remote.run_with("remove what was archived", &Script::new(REMOVE), input).map(drop)
            });
        }
        Ok(plan)
    }
}

fn with_format(script: Script, args: &Args) -> Script {
    let filter = match args.text("format") {
        "gz" => "gzip",
        "bz2" => "bzip2",
        "tar" | "zip" => "",
        same => same,
    };
    script.then(FIND_TAR).var("filter", filter).switch("zip", args.text("format") == "zip")
}

fn probe(args: &Args) -> Script {
    let mut script =
        with_format(script(), args).var("stats", STAT_FORMAT).var("source", "").then(MATCH);
    for (argument, section) in [("path", "path"), ("exclude_path", "excluded")] {
        script = args.strings(argument).into_iter().fold(script.then("_n=0"), |script, path| {
            expand(script, path).then_command(["_match", section])
        });
    }
    let first = args.strings("path").first().copied().unwrap_or_default();
    let beside = format!("{first}.{}", args.text("format"));
    look(script, "dest", args.str("dest").filter(|dest| !dest.is_empty()).unwrap_or(&beside))
        .then(OLD)
}

fn nul_ended(names: impl Iterator<Item = String>) -> String {
    names.map(|name| name + "\0").collect()
}

impl Contents {
    fn read(args: &Args, found: &Sections) -> Result<Self> {
        let excluded = listed(found, "excluded");
        let paths = listed(found, "path").into_iter().zip(0..);
        let paths: BTreeMap<&str, usize> =
            paths.filter(|(path, _)| !excluded.contains(path)).collect();
        let Some(first) = paths.keys().next() else {
            return Err(args.error("path", "nothing matches `path`").into());
        };
        let mut root = &first[..first.rfind('/').map_or(0, |slash| slash + 1)];
        while !paths.keys().all(|path| path.starts_with(root)) {
            root = &root[..root[..root.len() - 1].rfind('/').map_or(0, |slash| slash + 1)];
        }
        let patterns = args.strings("exclusion_patterns").into_iter().map(|pattern| {
            glob::Pattern::new(&pattern.replace("**", "*")).map_err(|error| {
                args.error(
                    "exclusion_patterns",
                    format!("`{pattern}` is not a pattern: {}", error.msg),
                )
            })
        });
        let patterns = patterns.collect::<stead_core::Result<Vec<_>>>()?;
        // A pattern sees the name in a tar file, and the whole path in a zip.
        let start = if args.text("format") == "zip" { 0 } else { root.len() };
        let is_wanted = |item: &Item| !patterns.iter().any(|p| p.matches(&item.name[start..]));

        let (mut items, mut folders, mut missing) = (Vec::new(), Vec::new(), Vec::new());
        for (path, index) in &paths {
            let Some(tree) = found.get(&format!("tree.{index}")) else {
                missing.push((*path).to_owned());
                continue;
            };
            let is_folder = found.has(&format!("folder.{index}"));
            folders.extend(is_folder.then(|| (*path).to_owned()));
            let tree = Item::on_disk(tree).into_iter().skip(usize::from(is_folder));
            items.extend(tree.filter(|item| item.name.starts_with(root)).filter(is_wanted));
        }
        items.sort_by(|a, b| a.name.cmp(&b.name));
        items.dedup();
        let has_patterns = args.strings("path").iter().any(|path| path.contains(['*', '?']));
        let is_many =
            args.flag("force_archive") || has_patterns || paths.len() > 1 || !folders.is_empty();
        if is_many && args.text("dest").is_empty() {
            return Err(Failure::new("`dest` is needed for several files, a pattern or a folder"));
        }
        let is_single = !is_many && !matches!(args.text("format"), "tar" | "zip");
        Ok(Self { root: root.to_owned(), items, folders, missing, is_single })
    }

    fn state(&self, dest: &Look) -> &'static str {
        let endings = [".tar", ".tgz", ".tbz2", ".tzst", ".zip"];
        let name = dest.path.rsplit('/').next().unwrap_or_default().to_lowercase();
        let is_archive = name.contains(".tar.") || endings.iter().any(|end| name.ends_with(end));
        match (self.items.is_empty(), dest.entry.is_some()) {
            (true, false) => "absent",
            (true, true) if is_archive => "archive",
            (false, _) if !self.is_single && self.missing.is_empty() => "archive",
            (false, _) if !self.is_single => "incomplete",
            _ => "compress",
        }
    }

    /// Whether the old archive has these files and no others, by their size, time, owner and mode.
    fn are_in(&self, args: &Args, found: &Sections) -> bool {
        if self.is_single {
            return found.has("same");
        }
        let is_zip = args.text("format") == "zip";
        let listing = found.text("members");
        let old = if is_zip { zipped(listing) } else { Item::in_tar(listing) };
        let old: HashMap<String, Item> =
            old.into_iter().map(|item| (plain(&item.name), item)).collect();
        let is_there = |new: &Item| {
            old.get(&plain(&new.name[self.root.len()..])).is_some_and(|old| {
                let has_data = new.kind == Kind::File && old.size.is_some();
                (is_zip || (old.mode, old.uid, old.gid) == (new.mode & 0o777, new.uid, new.gid))
                    && (new.kind == Kind::Directory || old.modified == new.modified)
                    && (!has_data || old.size == new.size)
            })
        };
        old.len() == self.items.len() && self.items.iter().all(is_there)
    }

    fn pack(
        &self,
        args: &Args,
        remote: Remote<'_>,
        dest: &Look,
        attributes: &Resolved,
        report: &mut Report,
    ) -> Result<()> {
        let adjustment = match &dest.entry {
            Some(entry) if entry.kind != Kind::File => {
                return Err(Failure::new(format!("{} is not a regular file", dest.path)));
            }
            Some(entry) => attributes.adjustment(entry, dest.umask),
            None => attributes.for_new(Kind::File, dest.umask),
        };
        let operand = stead_builtins::fs::operand;
        let single = self.items.first().filter(|_| self.is_single).map(|item| operand(&item.name));
        let script = with_format(script(), args)
            .var("_p", &dest.path)
            .then("_absolute; dest=$_p")
            .var("root", operand(&self.root))
            .var("single", single.unwrap_or_default())
            .var("owner", adjustment.ownership()?.unwrap_or_default())
            .var("mode", adjustment.mode.map(|mode| format!("{mode:o}")).unwrap_or_default());
        // zip drops the `./` that keeps a name from being an option.
        let prefix = if args.text("format") == "zip" { "./" } else { "" };
        let names = nul_ended(
            self.items.iter().map(|item| [prefix, &item.name[self.root.len()..]].concat()),
        );
        let doing = format!("write {}", dest.path);
        let output = remote.run_with(&doing, &script.then(PACK), Input::Bytes(names.as_bytes()))?;
        Look::read(&Sections::parse(&output.stdout), "dest")?.describe(report);
        Ok(())
    }
}

/// From `unzip -Z -T -s` in UTC: rights, version, system, size, kind, method, time, name.
fn zipped(listing: &str) -> Vec<Item> {
    let item = |line: &str| {
        let fields: Vec<&str> = line.split_whitespace().take(7).collect();
        let [_, _, _, size, _, _, time] = fields[..] else { return None };
        let moment = jiff::civil::DateTime::strptime("%Y%m%d.%H%M%S", time).ok()?;
        Some(Item {
            name: line.split_once(time)?.1.get(1..)?.replace("^J", "\n").replace("^I", "\t"),
            kind: Kind::File,
            mode: 0,
            uid: 0,
            gid: 0,
            size: size.parse().ok(),
            modified: jiff::tz::TimeZone::UTC.to_timestamp(moment).ok()?.as_second(),
        })
    };
    listing.lines().filter_map(item).collect()
}
