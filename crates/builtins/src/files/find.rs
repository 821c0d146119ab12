//! `find`. The host lists, and the choice is made here; `contains` and checksums ask once more.

use std::collections::HashMap;
use std::io::{self, Write};

use stead_host::{Input, Script};
use stead_module::{Arg, Args, Context, Kind as Type, Module, Plan, Spec};
use stead_template::regex::Regex;
use stead_template::{Dict, Value, dict};

use super::stat::{ALGORITHM, basics};
use crate::Result;
use crate::fs::{Charset, Entry, Found, Kind, Mode, listing, looking, operand, walk};
use crate::remote::{Remote, expand, script};
use crate::words::wildcard;

const ARGS: &[Arg] = &[
    Arg::list("paths", Type::Path).aliases(&["name", "path"]).required(),
    Arg::list("patterns", Type::Str).aliases(&["pattern"]).default(""),
    Arg::list("excludes", Type::Str).aliases(&["exclude"]),
    Arg::str("age"),
    Arg::str("age_stamp").default("mtime").choices(&["atime", "ctime", "mtime"]),
    Arg::str("contains"),
    Arg::int("depth"),
    Arg::str("encoding"),
    Arg::bool("exact_mode").default("true"),
    Arg::str("file_type").default("file").choices(&["any", "directory", "file", "link"]),
    Arg::bool("follow").default("false"),
    Arg::bool("get_checksum").default("false"),
    Arg::bool("hidden").default("false"),
    Arg::int("limit"),
    Arg::raw("mode"),
    Arg::bool("read_whole_file").default("false"),
    Arg::bool("recurse").default("false"),
    Arg::str("size"),
    Arg::bool("use_regex").default("false"),
    ALGORITHM,
];

const SECONDS: &[(char, i64)] = &[('s', 1), ('m', 60), ('h', 3600), ('d', 86_400), ('w', 604_800)];
const BYTES: &[(char, i64)] =
    &[('b', 1), ('k', 1 << 10), ('m', 1 << 20), ('g', 1 << 30), ('t', 1 << 40)];

/// The most of files' content that one round trip fetches.
const BATCH: u64 = 16 << 20;

pub(crate) struct Find;

enum Name {
    Wildcard(glob::Pattern),
    Regex(Regex),
}

struct Filter<'a> {
    args: &'a Args,
    patterns: Vec<Name>,
    excludes: Vec<Name>,
    /// At least this, or if negative at most.
    age: Option<i64>,
    size: Option<i64>,
    mode: Option<u32>,
}

struct Match {
    path: String,
    entry: Entry,
    /// Directories in the order of their listing, each with its files before its directories.
    rank: (usize, bool),
}

impl Module for Find {
    fn spec(&self) -> Spec {
        Spec::new("ansible.builtin.find").args(ARGS)
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let (remote, filter) = (Remote::of(context)?, Filter::new(args)?);
        let limit = match args.int("limit").map(usize::try_from) {
            None => usize::MAX,
            Some(Ok(limit @ 1..)) => limit,
            Some(_) => return Err(args.error("limit", "`limit` must be at least 1").into()),
        };
        let (mut matches, examined, skipped) = search(remote, &filter)?;
        if let Some(pattern) = args.str("contains").filter(|_| args.text("file_type") == "file") {
            let pattern = Regex::new(pattern).map_err(|it| args.error("contains", it.summary()))?;
            matches = containing(remote, args, &pattern, matches)?;
        }
        matches.truncate(limit);
        let message = match skipped.is_empty() {
            false => "Not all paths examined, check warnings for details",
            true if matches.len() == limit => "Limit of matches reached",
            true => "All paths examined",
        };
        let mut plan = Plan::reporting(dict! {
            "files" => described(remote, args, &matches)?, "matched" => matches.len(),
            "examined" => examined, "msg" => message, "skipped_paths" => skipped.clone(),
        });
        skipped.iter().for_each(|(path, why)| plan.report.warn(format!("Skipped '{path}': {why}")));
        Ok(plan)
    }
}

/// What passes `filter`, how much was looked at, and why some paths were not.
fn search(remote: Remote<'_>, filter: &Filter<'_>) -> Result<(Vec<Match>, usize, Dict)> {
    let args = filter.args;
    let depth = args.int("depth").filter(|depth| *depth > 0);
    let depth = if args.flag("recurse") { depth } else { Some(1) };
    let script = args
        .strings("paths")
        .into_iter()
        .fold(script(), |script, path| listing(expand(script, path), depth, args.flag("follow")));
    let (mut matches, mut examined, mut skipped) = (Vec::new(), 0, Dict::new());
    let (mut root, mut now, mut ranks) = (String::new(), 0.0, HashMap::new());
    let complaints = walk(remote, &script, |found| match found {
        Found::Root { path, now: clock } => {
            (root, now) = (path.to_owned(), clock);
            ranks.insert(joined(&root, ""), ranks.len());
            skipped.insert(path, format!("'{path}' is not a directory"));
        }
        Found::End => drop(skipped.remove(root.as_str())),
        Found::Entry { name, entry } => {
            examined += 1;
            let (parent, own) = name.rsplit_once('/').unwrap_or(("", name));
            let (path, is_directory) = (joined(&root, name), entry.kind == Kind::Directory);
            if is_directory || entry.kind == Kind::Link {
                ranks.insert(path.clone(), ranks.len());
            }
            if filter.passes(own, &entry, now) {
                let rank = ranks.get(&joined(&root, parent)).copied().unwrap_or_default();
                matches.push(Match { path, entry: *entry, rank: (rank, is_directory) });
            }
        }
    })?;
    for (path, why) in
        complaints.lines().filter_map(|line| line.split_once(": ")?.1.rsplit_once(": "))
    {
        skipped.insert(path.trim_matches('\''), why);
    }
    matches.sort_by_key(|found| found.rank);
    Ok((matches, examined, skipped))
}

fn joined(root: &str, name: &str) -> String {
    let parts = root.split('/').chain([name]).filter(|part| !matches!(*part, "" | "."));
    let start = if root.starts_with('/') { "/" } else { "" };
    format!("{start}{}", parts.collect::<Vec<_>>().join("/"))
}

impl<'a> Filter<'a> {
    fn new(args: &'a Args) -> Result<Self> {
        let names = |name: &str| -> Result<Vec<Name>> {
            let compile = |text: &str| {
                if args.flag("use_regex") {
                    Ok(Name::Regex(Regex::new(text).map_err(|it| args.error(name, it.summary()))?))
                } else {
                    Ok(Name::Wildcard(wildcard(text)))
                }
            };
            args.strings(name).into_iter().map(compile).collect()
        };
        Ok(Self {
            args,
            patterns: names("patterns")?,
            excludes: names("excludes")?,
            age: amount(args, "age", SECONDS)?,
            size: amount(args, "size", BYTES)?,
            mode: Mode::from_arg(args, "mode")?.map(|mode| mode.bits(0, false, 0)),
        })
    }

    #[expect(clippy::cast_precision_loss, reason = "no age or size has 52 bits")]
    fn passes(&self, name: &str, entry: &Entry, now: f64) -> bool {
        let args = self.args;
        let fits = |pattern: &Name| match pattern {
            Name::Wildcard(pattern) => pattern.matches(name),
            Name::Regex(regex) => regex.match_start(name).is_ok_and(|found| found.is_some()),
        };
        let within = |bound: Option<i64>, amount: f64| {
            bound.is_none_or(|it| if it < 0 { amount <= -(it as f64) } else { amount >= it as f64 })
        };
        let stamp = match args.text("age_stamp") {
            "atime" => &entry.accessed,
            "ctime" => &entry.changed,
            _ => &entry.modified,
        };
        let is_of_kind = matches!(
            (args.text("file_type"), entry.kind),
            ("any", _)
                | ("directory", Kind::Directory)
                | ("file", Kind::File)
                | ("link", Kind::Link)
        );
        let has_mode = |mode| {
            if args.flag("exact_mode") { entry.mode == mode } else { entry.mode & mode != 0 }
        };
        is_of_kind
            && (args.flag("hidden") || !name.starts_with('.'))
            && (self.patterns.is_empty() || self.patterns.iter().any(fits))
            && !self.excludes.iter().any(fits)
            && within(self.age, now - stamp.epoch.floor())
            && (entry.kind != Kind::File || within(self.size, entry.size as f64))
            && self.mode.is_none_or(has_mode)
    }
}

/// A whole number that may end in one of `units`.
fn amount(args: &Args, name: &str, units: &[(char, i64)]) -> Result<Option<i64>> {
    let Some(text) = args.str(name).map(str::to_lowercase) else { return Ok(None) };
    let with_unit =
        units.iter().find_map(|(unit, factor)| Some((text.strip_suffix(*unit)?, *factor)));
    let (number, factor) = with_unit.unwrap_or((&text, 1));
    let amount = number.parse::<i64>().ok().and_then(|number| number.checked_mul(factor));
    let units: String = units.iter().map(|(unit, _)| unit).collect();
    let problem =
        format!("`{name}` must be a whole number, with or without one of the units `{units}`");
    Ok(Some(amount.ok_or_else(|| args.error(name, problem))?))
}

fn containing(
    remote: Remote<'_>,
    args: &Args,
    pattern: &Regex,
    all: Vec<Match>,
) -> Result<Vec<Match>> {
    let charset = Charset::from_arg(args, "encoding")?;
    let has = |bytes: &[u8]| {
        let text = String::from_utf8_lossy(&charset.to_utf8(bytes)).replace("\r\n", "\n");
        let starts = |line| pattern.match_start(line).is_ok_and(|found| found.is_some());
        if args.flag("read_whole_file") {
            pattern.is_found(&text).unwrap_or_default()
        } else {
            text.split_inclusive('\n').any(starts)
        }
    };
    let (mut kept, mut all) = (Vec::new(), all.into_iter().peekable());
    while let Some(first) = all.next() {
        let mut size = first.entry.size;
        if size > BATCH {
            let mut pieces = Pieces { unread: Vec::new(), has, is_found: false };
            let read = Script::command(["cat", &operand(&first.path)]);
            remote.host.stream(&read.interruptible(), Input::None, &mut pieces)?;
            kept.extend((pieces.is_found || has(&pieces.unread)).then_some(first));
            continue;
        }
        let mut batch = vec![first];
        batch.extend(std::iter::from_fn(|| {
            size += all.peek()?.entry.size;
            all.next_if(|_| size <= BATCH)
        }));
        let contents = remote.read_all(batch.iter().map(|found| found.path.as_str()))?;
        kept.extend(
            batch.into_iter().zip(contents).filter(|(_, it)| has(it)).map(|(found, _)| found),
        );
    }
    Ok(kept)
}

/// Searches a large file as it arrives, in pieces that end with a line.
struct Pieces<F> {
    unread: Vec<u8>,
    has: F,
    is_found: bool,
}

impl<F: Fn(&[u8]) -> bool> Write for Pieces<F> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.unread.extend(bytes);
        if self.unread.len() as u64 > BATCH {
            let end =
                memchr::memrchr(b'\n', &self.unread).map_or(self.unread.len(), |last| last + 1);
            self.is_found = self.is_found || (self.has)(&self.unread[..end]);
            self.unread.drain(..end);
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn described(remote: Remote<'_>, args: &Args, matches: &[Match]) -> Result<Value> {
    let is_summed = |(_, found): &(usize, &Match)| found.entry.kind == Kind::File;
    let mut summed = matches.iter().enumerate().filter(is_summed).peekable();
    let sums = if args.flag("get_checksum") && summed.peek().is_some() {
        let script = looking()
            .var("algorithm", args.text("checksum_algorithm"))
            .then(r#"_one() { _s "$1"; f=$2; _sum "$algorithm"; }"#);
        let script = summed.fold(script, |script, (index, found)| {
            script.then_command(["_one", &index.to_string(), &operand(&found.path)])
        });
        remote.ask("take the checksums", &script.then(":"))?
    } else {
        <_>::default()
    };
    let files = matches.iter().enumerate().map(|(index, found)| {
        let mut file = dict! { "path" => &found.path, "pw_name" => "", "gr_name" => "" };
        file.extend(basics(&found.entry));
        let sum = Some(sums.word(&index.to_string())).filter(|sum| !sum.is_empty());
        file.extend(sum.map(|sum| ("checksum", sum)));
        file
    });
    Ok(files.collect())
}
