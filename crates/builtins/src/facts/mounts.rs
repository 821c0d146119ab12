//! `mount_facts`, for Linux's tables and its `mount`.

use std::collections::HashSet;

use stead_module::{Arg, Args, Context, Failure, Kind, Module, Plan, Spec};
use stead_template::{Dict, Value, dict};

use super::hardware::{space, uuid};
use crate::Result;
use crate::remote::{Remote, Sections, script};
use crate::words::{operands, wildcard};

const ARGS: &[Arg] = &[
    Arg::list("devices", Kind::Str),
    Arg::list("fstypes", Kind::Str),
    Arg::bool("include_aggregate_mounts"),
    Arg::raw("mount_binary").default("mount"),
    Arg::str("on_timeout").default("error").choices(&["error", "ignore", "warn"]),
    Arg::list("sources", Kind::Str),
    Arg::float("timeout"),
];

/// The sizes are those of every mount point that a source names, and `$limit` holds for each.
const LOOK: &str = r#"_n=0; _points=
for _source do
_s "real.$_n"; readlink -f "$_source"; _s "table.$_n"; _n=$((_n + 1))
if [ "$_source" = mount ]; then _table=$("$binary") || exit; _field=3
else _table=$(cat "$_source" 2>/dev/null); _field=2; fi
printf '%s\n' "$_table"; _points="$_points
$(printf '%s\n' "$_table" | awk -v n=$_field '!/^ *#/ { print $n }')"
done
_s links; ls -ld /dev/disk/by-uuid/* 2>/dev/null; _s space
printf '%s\n' "$_points" | sort -u | while read -r _point; do
case $_point in /*) _point=$(printf %b "$_point") ;; *) continue ;; esac
${limit:+timeout "$limit"} stat -f -c '%S %s %b %a %c %d %n' "$_point" 2>/dev/null
case $? in 124 | 143) printf 'late %s\n' "$_point" ;; esac
done"#;

pub(crate) struct MountFacts;

impl Module for MountFacts {
    fn spec(&self) -> Spec {
        Spec::new("ansible.builtin.mount_facts").args(ARGS)
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        operands(args, &["sources"])?;
        let sources = sources(args);
        let probe = script()
            .var("binary", args.text("mount_binary"))
            .var("limit", args.float("timeout").map(|it| it.to_string()).unwrap_or_default())
            .then("set --")
            .words(&sources);
        let found = Remote::of(context)?.ask("list the mounts", &probe.then(LOOK))?;
        let mut plan = Plan::new();
        let (mut points, mut all, mut read) = (Dict::new(), Vec::new(), HashSet::new());
        for (index, source) in sources.iter().enumerate() {
            if !read.insert(
                Some(found.text(&format!("real.{index}")))
                    .filter(|it| !it.is_empty())
                    .unwrap_or(source),
            ) {
                continue;
            }
            let lines = found.text(&format!("table.{index}")).lines().map(str::trim);
            for (point, mount) in lines.filter_map(|line| described(args, &found, source, line)) {
                if found
                    .text("space")
                    .lines()
                    .any(|line| line.strip_prefix("late ") == Some(&point))
                {
                    let late = format!("timed out getting the size of {point}");
                    match args.text("on_timeout") {
                        "error" => return Err(Failure::new(late)),
                        "warn" => plan.report.warn(late),
                        _ => {}
                    }
                }
                if !points.contains_key(point.as_str()) {
                    points.insert(point, mount.clone());
                }
                all.extend(args.flag("include_aggregate_mounts").then_some(Value::from(mount)));
            }
        }
        plan.report.set_facts(dict! { "mount_points" => points, "aggregate_mounts" => all });
        Ok(plan)
    }
}

fn sources(args: &Args) -> Vec<&str> {
    let named = Some(args.strings("sources")).filter(|named| !named.is_empty());
    let files = named.unwrap_or_else(|| vec!["all"]).into_iter().flat_map(|source| match source {
        "all" => vec!["/etc/mtab", "/proc/mounts", "/etc/fstab"],
        "dynamic" => vec!["/etc/mtab", "/proc/mounts"],
        "static" => vec!["/etc/fstab"],
        file => vec![file],
    });
    files.collect()
}

/// A mount point and its facts, if the line has one that the task asks for.
fn described(args: &Args, found: &Sections, source: &str, line: &str) -> Option<(String, Dict)> {
    let unescaped =
        |word: &str| word.replace(r"\040", " ").replace(r"\011", "\t").replace(r"\134", r"\");
    let words: Vec<String> = line.split_whitespace().map(unescaped).collect();
    let (device, point, kind, options, numbers) = match &words[..] {
        [device, _, point, _, kind, options] if source == "mount" => {
            (device, point, kind, options.trim_matches(['(', ')']), &[][..])
        }
        [device, point, kind, options, numbers @ ..]
            if source != "mount" && !device.starts_with('#') =>
        {
            (device, point, kind, options.as_str(), numbers)
        }
        _ => return None,
    };
    let passes = |name: &str, text: &str| {
        args.list(name).is_empty() || args.strings(name).iter().any(|it| wildcard(it).matches(text))
    };
    if !passes("devices", device) || !passes("fstypes", kind) {
        return None;
    }
    let mut mount = dict! {
        "device" => device, "mount" => point, "fstype" => kind, "options" => options,
        "uuid" => device.strip_prefix("UUID=").or_else(|| uuid(found, device)),
        "ansible_context" => dict! { "source" => source, "source_data" => line },
    };
    mount.extend(
        ["dump", "passno"].into_iter().zip(numbers.iter().map_while(|it| it.parse::<i64>().ok())),
    );
    mount.extend(space(found, point));
    Some((point.clone(), mount))
}
