use stead_builtins::remote::{Remote, Sections};
use stead_core::{Change, Effect};
use stead_host::Script;
use stead_module::{Arg, Args, Context, Failure, Kind, Module, Plan, Report, Spec};
use stead_template::{Dict, Value};

use super::SIGNATURE;
use super::table::{Table, UNITS, measure};
use crate::Result;
use stead_builtins::program::{self, Shell, not_an_option, shown};

const LABELS: &[&str] =
    &["aix", "amiga", "bsd", "dvh", "gpt", "loop", "mac", "msdos", "pc98", "sun"];

const ARGS: &[Arg] = &[
    Arg::str("device").required(),
    Arg::str("state").default("info").choices(&["absent", "info", "present"]),
    Arg::int("number"),
    Arg::str("align").default("optimal").choices(&[
        "cylinder",
        "minimal",
        "none",
        "optimal",
        "undefined",
    ]),
    Arg::str("unit").default("KiB").choices(UNITS),
    Arg::bool("unit_preserve_case").default("false"),
    Arg::str("label").default("msdos").choices(LABELS),
    Arg::str("part_type").default("primary").choices(&["extended", "logical", "primary"]),
    Arg::str("part_start").default("0%"),
    Arg::str("part_end").default("100%"),
    Arg::str("fs_type"),
    Arg::str("name"),
    Arg::list("flags", Kind::Str),
    Arg::bool("resize").default("false"),
];

/// parted describes a disk without a table, and then fails.
const PRINT: &str = r#"_need parted; export LC_ALL=C.UTF-8
_print() { _s "$1"; { _said=$(parted -s -m -- "$device" unit "$2" print 2>&1 >&3); _rc=$?; } 3>&1
case $_rc$_said in 0* | *'unrecognised disk label'*) ;; *) _die "$_said" ;; esac; }"#;

/// `--fix` moves the second copy of a GPT to the end of a disk that has grown.
const CHANGE: &str = r#"case $(parted --help) in *--fix*) fix=-f ;; *) fix= ;; esac
parted -s $fix -m ${align:+-a "$align"} -- "$device" "$@" >&2 || exit; _print table "$unit""#;

const MEBIBYTE: f64 = 1_048_576.0;

pub(crate) struct Parted;

/// Commands for parted, in the rounds in which they are run.
#[derive(Default)]
struct Edits {
    layout: Vec<String>,
    details: Vec<String>,
    lost: Vec<String>,
}

impl Module for Parted {
    fn spec(&self) -> Spec {
        Spec::new("community.general.parted")
            .args(ARGS)
            .required_if("state", "present", &["number"])
            .required_if("state", "absent", &["number"])
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let (remote, device, unit) = (Remote::of(context)?, args.text("device"), args.text("unit"));
        check(args)?;
        let prepared = program::script().path("device", device).var("unit", unit).then(PRINT);
        let probe = prepared.clone().then(SIGNATURE).then(
            r#"_print table "$unit"; _print bytes B; signature=$(_signature "$device") || exit; _s signature; echo "$signature""#,
        );
        let found = remote.ask(&format!("read the partitions of {device}"), &probe)?;
        let mut plan = Plan::new();
        describe(args, &found, &mut plan.report)?;
        let (table, number) =
            (table(args, &found, "bytes")?, args.int("number").unwrap_or_default());
        let mut edits = Edits::default();
        match (args.text("state"), table.partition(number)) {
            ("info", _) => {
                plan.set("script", ["unit", unit, "print"]);
                return Ok(plan);
            }
            ("absent", None) => {}
            ("absent", Some(partition)) => {
                edits.layout = vec!["rm".to_owned(), number.to_string()];
                edits.lost.push(loss(device, partition));
            }
            _ => edits.arrange(args, &table, found.text("signature"))?,
        }
        let all = [&edits.layout[..], &edits.details].concat();
        plan.set("script", all.clone());
        if all.is_empty() {
            return Ok(plan);
        }

        let effect = if edits.lost.is_empty() {
            Effect::Update
        } else {
            Effect::Destroy { lost: edits.lost.clone() }
        };
        let change = Change::new(device, effect).with_diff("", shown(&all) + "\n");
        let prepared = prepared.var(
            "align",
            args.str("align").filter(|align| *align != "undefined").unwrap_or_default(),
        );
        plan.step(change, move |report| edits.make(args, remote, &prepared, report));
        Ok(plan)
    }
}

/// parted reads further commands out of a word that holds a space.
fn check(args: &Args) -> Result<()> {
    if args.int("number").is_some_and(|number| number < 1) {
        return Err(args.error("number", "partitions are numbered from 1").into());
    }
    for name in ["part_start", "part_end"] {
        if !measure(args.text(name)).is_some_and(|(_, unit)| UNITS.contains(&unit))
            && !args.text(name).split(',').map(|part| part.parse::<u32>().is_ok()).eq([true; 3])
        {
            let error = args.error(name, format!("`{name}` must be a number and a unit"));
            return Err(error.hint("for example 1MiB, 10GB or 100%; case matters").into());
        }
    }
    let words = args.strings("flags").into_iter().map(|flag| ("flags", flag));
    for (name, word) in words.chain(args.str("fs_type").map(|word| ("fs_type", word))) {
        if not_an_option(args, name, word)?
            .contains(|c: char| c.is_whitespace() || "\"'".contains(c))
        {
            return Err(args
                .error(name, format!("`{word}` is not a word that parted knows"))
                .into());
        }
    }
    if args.text("name").contains('"') {
        return Err(args.error("name", "parted cannot give a partition a name with `\"`").into());
    }
    Ok(())
}

fn table(args: &Args, found: &Sections, section: &str) -> Result<Table> {
    let text = found.get(section).unwrap_or_default();
    Table::parse(text, args.flag("unit_preserve_case"))
        .ok_or_else(|| Failure::new(format!("cannot read the answer of parted: {text}")))
}

fn describe(args: &Args, found: &Sections, report: &mut Report) -> Result<Table> {
    let table = table(args, found, "table")?;
    report.set("disk", table.disk.clone());
    report.set("partitions", table.partitions.clone());
    Ok(table)
}

fn number(fields: &Dict, name: &str) -> f64 {
    fields.get(name).and_then(Value::as_float).unwrap_or_default()
}

fn loss(device: &str, partition: &Dict) -> String {
    let (index, size) = (number(partition, "num"), number(partition, "size") / MEBIBYTE);
    let fstype = partition.get("fstype").and_then(Value::as_str).unwrap_or_default();
    format!("partition {index} of {device}: {size:.0} MiB {fstype}").trim_end().to_owned()
}

impl Edits {
    /// `table` is in bytes.
    fn arrange(&mut self, args: &Args, table: &Table, signature: &str) -> Result<()> {
        let (device, index) = (args.text("device"), args.int("number").unwrap_or_default());
        let mut words = Vec::new();
        let mut partition = table.partition(index);
        if table.disk.get("table").is_none_or(|label| label != args.text("label")) {
            words.extend(["mklabel", args.text("label")]);
            self.lost.extend(table.partitions.iter().map(|partition| loss(device, partition)));
            if self.lost.is_empty()
                && !signature.is_empty()
                && !signature.ends_with("partition table")
            {
                self.lost.push(format!("all data on {device} ({signature})"));
            }
            partition = None;
        }
        let index = index.to_string();
        match partition {
            None => {
                words.extend(["mkpart", args.text("part_type")]);
                words.extend(args.str("fs_type"));
                words.extend([args.text("part_start"), args.text("part_end")]);
            }
            Some(partition) if args.flag("resize") => {
                let (wanted, slack) = end_in_bytes(args, &table.disk)?;
                let end = number(partition, "end");
                if (wanted - end).abs() > slack {
                    words.extend(["resizepart", &index, args.text("part_end")]);
                    self.lost.extend(
                        (wanted < end).then(|| format!("the end of {}", loss(device, partition))),
                    );
                }
            }
            Some(_) => {}
        }
        self.layout = in_unit(args, &words);
        self.details = details(args, partition);
        Ok(())
    }

    /// A new partition may come with flags of its own, so the details are worked out again.
    fn make(
        mut self,
        args: &Args,
        remote: Remote<'_>,
        prepared: &Script,
        report: &mut Report,
    ) -> Result<()> {
        let mut run = |words: &[String]| {
            let script = prepared.clone().push(words).then(CHANGE);
            describe(args, &remote.ask(&format!("run parted {}", shown(words)), &script)?, report)
        };
        if !self.layout.is_empty() {
            let table = run(&self.layout)?;
            let partition = table.partition(args.int("number").unwrap_or_default());
            let partition = partition.filter(|_| args.text("state") == "present");
            self.details =
                partition.map(|partition| details(args, Some(partition))).unwrap_or_default();
        }
        if !self.details.is_empty() {
            run(&self.details)?;
        }
        report.set("script", [self.layout, self.details].concat());
        Ok(())
    }
}

fn in_unit(args: &Args, words: &[&str]) -> Vec<String> {
    let unit = ["unit", args.text("unit")].into_iter().filter(|_| !words.is_empty());
    unit.chain(words.iter().copied()).map(str::to_owned).collect()
}

/// Where the partition is to end, and how far from there parted may put it.
fn end_in_bytes(args: &Args, disk: &Dict) -> Result<(f64, f64)> {
    let (size, sector) = (number(disk, "size"), number(disk, "logical_block"));
    let (count, unit) = measure(args.text("part_end")).unwrap_or_default();
    let power = |units: &[&str]| {
        units.iter().zip(1..).find(|(name, _)| **name == unit).map(|found| found.1)
    };
    let (factor, slack) = match (unit, power(&UNITS[1..5]), power(&UNITS[5..9])) {
        ("%", ..) => (size / 100.0, MEBIBYTE),
        ("s", ..) => (sector, sector),
        ("B", ..) => (1.0, sector),
        (_, Some(power), _) => (1000_f64.powi(power), MEBIBYTE),
        (_, _, Some(power)) => (1024_f64.powi(power), sector),
        _ => {
            return Err(args
                .error("part_end", "`resize` needs `part_end` in bytes, sectors or percent")
                .into());
        }
    };
    Ok((count * factor + if count < 0.0 { size } else { 0.0 }, slack))
}

/// The name and the flags.
fn details(args: &Args, partition: Option<&Dict>) -> Vec<String> {
    let field = |name| partition.and_then(|partition| partition.get(name));
    let (index, quoted) =
        (args.int("number").unwrap_or_default().to_string(), format!("\"{}\"", args.text("name")));
    let mut words = Vec::new();
    if args.str("name").is_some_and(|name| field("name").is_none_or(|now| now != name)) {
        words.extend(["name", &index, &quoted]);
    }
    let mut wanted = args.strings("flags");
    // parted sets these two together.
    if wanted.contains(&"esp") && !wanted.contains(&"boot") {
        wanted.push("boot");
    }
    let now =
        field("flags").and_then(Value::as_list).into_iter().flatten().filter_map(Value::as_str);
    let now: Vec<&str> =
        now.filter(|flag| !wanted.is_empty() && !flag.starts_with("type=")).collect();
    for (flags, others, state) in [(&wanted, &now, "on"), (&now, &wanted, "off")] {
        for flag in flags.iter().filter(|flag| !others.contains(flag)) {
            words.extend(["set", &index, flag, state]);
        }
    }
    in_unit(args, &words)
}
