use stead_builtins::remote::Remote;
use stead_core::Effect;
use stead_module::{Arg, Args, Context, Failure, Kind, Module, Plan, Spec};
use stead_template::dict;

use super::{REPORT, rows, run};
use crate::Result;
use stead_builtins::program::{name, not_an_option, script, words};

const ARGS: &[Arg] = &[
    Arg::str("vg").required(),
    Arg::str("lv"),
    Arg::str("state").default("present").choices(&["absent", "present"]),
    Arg::str("size"),
    Arg::str("opts"),
    Arg::list("pvs", Kind::Str),
    Arg::str("snapshot"),
    Arg::str("thinpool"),
    Arg::str("pool_metadata_size"),
    Arg::bool("active").default("true"),
    Arg::bool("force").default("false"),
    Arg::bool("shrink").default("true"),
    Arg::bool("resizefs").default("false"),
];

const PROBE: &str = "_report vgs vg_name,vg_size,vg_free,vg_extent_size
_report lvs vg_name,lv_name,lv_size,lv_attr,pool_lv,origin -a";

pub(crate) struct Lvol;

/// `+10G`, `512` or `80%FREE`.
struct Size<'a> {
    sign: &'a str,
    count: f64,
    /// A letter, or `%` and what it is a part of.
    unit: &'a str,
    /// As LVM takes it, without the sign.
    text: String,
}

/// Sizes are in bytes.
struct Volume<'s> {
    name: &'s str,
    size: f64,
    attributes: &'s str,
    /// The pool and the origin, with which this one goes.
    parents: [&'s str; 2],
}

impl Module for Lvol {
    fn spec(&self) -> Spec {
        Spec::new("community.general.lvol")
            .args(ARGS)
            .required_one_of(&["lv", "thinpool"])
            .mutually_exclusive(&["pool_metadata_size", "lv"])
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let (remote, group, size) = (Remote::of(context)?, name(args, "vg")?, Size::parse(args)?);
        args.strings("pvs")
            .into_iter()
            .try_for_each(|pv| not_an_option(args, "pvs", pv).map(drop))?;
        let found = remote.ask("ask LVM", &script().then(REPORT).then(PROBE))?;
        let (number, is_wanted) =
            (|text: &str| text.parse::<f64>().unwrap_or_default(), args.text("state") == "present");
        let Some([_, room @ ..]) = rows::<4>(&found, "vgs").into_iter().find(|row| row[0] == group)
        else {
            let message = format!("Volume group {group} does not exist.");
            return if is_wanted {
                Err(Failure::new(message))
            } else {
                Ok(Plan::reporting(dict! { "stdout" => message }))
            };
        };
        let volumes = rows::<6>(&found, "lvs").into_iter().filter(|[vg, ..]| *vg == group);
        let volumes: Vec<Volume<'_>> = volumes
            .map(|[_, name, size, attributes, pool, origin]| Volume {
                name: name.trim_matches(['[', ']']),
                size: number(size),
                attributes,
                parents: [pool, origin],
            })
            .collect();
        let own = ["snapshot", "lv", "thinpool"]
            .into_iter()
            .find_map(|name| args.str(name))
            .unwrap_or_default();
        let own = own.rsplit('/').next().unwrap_or_default();
        let (path, mut plan) = (format!("{group}/{own}"), Plan::new());
        let Some(volume) = volumes.iter().find(|volume| volume.name == own) else {
            plan.set("msg", "");
            if is_wanted {
                let words = creation(args, size.as_ref(), &volumes)?;
                run(
                    &mut plan,
                    remote,
                    &path,
                    Effect::Create,
                    &words.iter().map(String::as_str).collect::<Vec<_>>(),
                );
            }
            return Ok(plan);
        };
        let needs_force =
            |doing: &str| Err(Failure::new(format!("{doing} {path} needs `force: true`")));
        if !is_wanted {
            if !args.flag("force") {
                return needs_force("removing");
            }
            let lost =
                volumes.iter().filter(|other| other.name == own || other.parents.contains(&own));
            let lost = lost
                .map(|lost| format!("logical volume {group}/{} ({} bytes)", lost.name, lost.size));
            run(
                &mut plan,
                remote,
                &path,
                Effect::Destroy { lost: lost.collect() },
                &["lvremove", "--force", &path],
            );
            return Ok(plan);
        }

        let unit = size.as_ref().map_or(1_048_576.0, Size::factor);
        plan.report.fields = dict! { "vg" => group, "lv" => own, "size" => (volume.size / unit * 100.0).round() / 100.0 };
        if let Some((size, wanted)) = size
            .map(|size| size.resizing(args, volume.size, room.map(number)))
            .transpose()?
            .flatten()
        {
            let amount = format!("{}{}", size.sign, size.text);
            let (mut words, effect) = if wanted > volume.size {
                (vec!["lvextend"], Effect::Update)
            } else if args.flag("force") {
                let lost = vec![format!(
                    "the last {} bytes of logical volume {path}",
                    volume.size - wanted
                )];
                (vec!["lvreduce", "--force"], Effect::Destroy { lost })
            } else {
                return needs_force("shrinking");
            };
            words.extend(args.flag("resizefs").then_some("--resizefs"));
            words.extend([size.option(), &amount, &path]);
            run(&mut plan, remote, &path, effect, &[words, args.strings("pvs")].concat());
        }
        match (volume.attributes.get(4..5) == Some("a"), args.flag("active")) {
            (false, true) => {
                run(&mut plan, remote, &path, Effect::Update, &["lvchange", "-ay", &path]);
            }
            (true, false) => {
                run(&mut plan, remote, &path, Effect::Disrupt, &["lvchange", "-an", &path]);
            }
            _ => {}
        }
        Ok(plan)
    }
}

fn creation(args: &Args, size: Option<&Size<'_>>, volumes: &[Volume<'_>]) -> Result<Vec<String>> {
    let (group, options) = (args.text("vg"), words(args, "opts")?);
    let (volume, pool, snapshot) = (args.str("lv"), args.str("thinpool"), args.str("snapshot"));
    let parent = if snapshot.is_some() { volume.or(pool) } else { volume.and(pool) };
    let parent = parent.map(|name| {
        let found = volumes.iter().find(|volume| volume.name == name);
        found.ok_or_else(|| Failure::new(format!("there is no logical volume {group}/{name}")))
    });
    let kind = parent.transpose()?.and_then(|parent| parent.attributes.chars().next());
    let amount = match size {
        None if snapshot.is_some() && kind == Some('V') => vec![],
        None => return Err(Failure::new("a new logical volume needs `size`")),
        Some(size) if size.sign == "-" => {
            return Err(args.error("size", "a new volume cannot have a negative size").into());
        }
        Some(size) => vec![size.option(), &size.text],
    };
    let target =
        format!("{group}/{}", if snapshot.is_some() { volume } else { pool }.unwrap_or_default());
    let metadata =
        args.str("pool_metadata_size").into_iter().flat_map(|size| ["--poolmetadatasize", size]);
    let (head, tail) = match (snapshot, pool, volume) {
        (Some(_), ..) if pool.is_some() || kind == Some('t') => {
            return Err(args.error("snapshot", "a thin pool cannot have a snapshot").into());
        }
        (Some(snapshot), ..) => {
            ([amount, vec!["-s", "-n", snapshot]].concat(), vec![target.as_str()])
        }
        (None, Some(_), Some(_)) if amount[0] == "-l" => {
            return Err(args.error("size", "a thin volume cannot be sized in percent").into());
        }
        (None, Some(_), Some(volume)) => (vec!["-n", volume, "-V", amount[1]], vec!["-T", &target]),
        (None, Some(_), None) => {
            (amount, metadata.chain(["-T", &target]).chain(args.strings("pvs")).collect())
        }
        (None, None, volume) => (
            [vec!["-n", volume.unwrap_or_default()], amount].concat(),
            [vec![group], args.strings("pvs")].concat(),
        ),
    };
    let options = options.iter().map(String::as_str);
    Ok(["lvcreate", "--yes"]
        .into_iter()
        .chain(head)
        .chain(options)
        .chain(tail)
        .map(str::to_owned)
        .collect())
}

impl<'a> Size<'a> {
    fn parse(args: &'a Args) -> Result<Option<Self>> {
        let Some(given) = args.str("size").filter(|size| !size.is_empty()) else { return Ok(None) };
        let (sign, rest) = given.split_at(usize::from(given.starts_with(['+', '-'])));
        let (count, unit) = rest
            .split_at(rest.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(rest.len()));
        let unit = if unit.is_empty() { "m" } else { unit };
        let is_valid = |count: &f64| match unit {
            "%VG" | "%PVS" | "%FREE" => *count <= 100.0,
            "%ORIGIN" => *count <= 100.0 && args.is_given("snapshot"),
            _ => unit.len() == 1 && "bskmgtpe".contains(&unit.to_lowercase()),
        };
        let wrong = || {
            args.error("size", format!("`{given}` is not a size"))
                .hint("for example 512, 10G, +1g or 100%FREE")
        };
        let text = format!("{count}{unit}");
        Ok(Some(Self {
            sign,
            count: count.parse().ok().filter(is_valid).ok_or_else(wrong)?,
            unit,
            text,
        }))
    }

    fn is_share(&self) -> bool {
        self.unit.starts_with('%')
    }

    fn option(&self) -> &'static str {
        if self.is_share() { "-l" } else { "-L" }
    }

    fn factor(&self) -> f64 {
        let power = "bkmgtpe"
            .chars()
            .zip(0..)
            .find(|(letter, _)| self.unit.to_lowercase().starts_with(*letter));
        if self.unit.eq_ignore_ascii_case("s") {
            512.0
        } else {
            1024_f64.powi(power.map_or(2, |found| found.1))
        }
    }

    /// With the size in bytes that it comes to, if the volume is to have another.
    fn resizing(
        self,
        args: &Args,
        now: f64,
        [all, free, extent]: [f64; 3],
    ) -> Result<Option<(Self, f64)>> {
        let amount = match self.unit {
            "%VG" | "%PVS" => all * self.count / 100.0,
            "%FREE" | "%ORIGIN" => free * self.count / 100.0,
            _ => self.count * self.factor(),
        };
        let wanted = match self.sign {
            "+" => now + amount,
            "-" => now - amount,
            _ => amount,
        };
        // LVM rounds a share down to whole extents, and a size up.
        let wanted =
            if self.is_share() { (wanted / extent).floor() } else { (wanted / extent).ceil() }
                * extent;
        let slack = if self.is_share() { extent } else { 0.0 };
        if wanted > now && self.is_share() && wanted - now > free {
            return Err(args.error("size", "the volume group has too little free space").into());
        }
        let shrinks = now > wanted + slack && (args.flag("shrink") || self.sign == "-");
        if shrinks && wanted <= 0.0 {
            let error = args.error("size", "this size would shrink the volume to nothing");
            return Err(error.hint("with a share of FREE, set `shrink: false`").into());
        }
        Ok((wanted > now || shrinks).then_some((self, wanted)))
    }
}
