//! Options in the style of Go programs: `-name`, `-name=value`, `-name value`, `-lock=false`.
//!
//! A mistake gives exit code 1, since 2 means "there are changes" to scripts.

use std::fmt::Write;
use std::str::FromStr;
use std::time::Duration;

use stead_core::{Diagnostic, Env, Result};

use super::Command;

/// The name, with `=VALUE` if it needs one or `=false` if it is on by default; and the help.
pub(super) type Flag = (&'static str, &'static str);

/// Every command takes these.
const COMMON: &[Flag] = &[
    ("no-color", "Print no colours"),
    ("compact-warnings", "Accepted: warnings are always short"),
    ("consolidate-warnings", "Accepted: a warning is never repeated"),
    ("consolidate-errors", "Accepted: an error is never repeated"),
];

pub(super) const STATE: &[Flag] = &[("state=PATH", "Use this state file")];

pub(super) const LOCK: &[Flag] = &[
    ("lock=false", "Do not lock the state"),
    ("lock-timeout=DURATION", "Wait this long for another run's lock"),
];

pub(super) const BACKUP: &[Flag] = &[("backup=PATH", "Copy the old state here; `-` makes no copy")];

pub(super) const VARIABLES: &[Flag] =
    &[("var=NAME=VALUE", "Set a variable"), ("var-file=PATH", "Set variables from a file")];

pub(super) const STREAM: &[Flag] = &[("json", "Print a JSON message for each step; never ask")];

pub(super) const INPUT: &[Flag] = &[("input=false", "Never ask for a missing variable")];

fn name(flag: &Flag) -> &'static str {
    flag.0.split('=').next().unwrap_or_default()
}

fn takes_value(flag: &Flag) -> bool {
    flag.0.contains('=') && !flag.0.ends_with("=false")
}

fn flags(command: &Command) -> impl Iterator<Item = &'static Flag> {
    command.flags.iter().copied().flatten().chain(COMMON)
}

fn usage(command: &Command) -> String {
    format!("stead {} [OPTIONS] {}", command.name, command.operands.join(" ")).trim_end().to_owned()
}

pub(super) fn help(command: &Command) -> String {
    let mut text = format!("{}.\n\nUsage: {}\n\nOptions:\n", command.about, usage(command));
    for (form, meaning) in flags(command) {
        let _ = writeln!(text, "  -{form:22}  {meaning}");
    }
    text
}

#[derive(Default)]
pub(super) struct Args {
    /// In the order given. A switch has the value `true` or `false`.
    pub(super) options: Vec<(&'static str, String)>,
    pub(super) operands: Vec<String>,
    /// Whether [`STREAM`] is on.
    pub(super) streams: bool,
}

impl Args {
    /// The options in `TF_CLI_ARGS` and `TF_CLI_ARGS_command` come first.
    pub(super) fn parse(command: &Command, env: &Env, given: &[String]) -> Result<Self> {
        let mut words = Vec::new();
        for variable in [
            "TF_CLI_ARGS".to_owned(),
            format!("TF_CLI_ARGS_{}", command.name.replace([' ', '-'], "_")),
        ] {
            let split = shlex::split(env.get(&variable).unwrap_or_default());
            words.extend(
                split.ok_or_else(|| Diagnostic::error(format!("{variable} has an open quote")))?,
            );
        }
        let (mut args, mut words) =
            (Self::default(), words.into_iter().chain(given.iter().cloned()));
        while let Some(word) = words.next() {
            match word.strip_prefix('-') {
                Some("-") => args.operands.extend(&mut words),
                None | Some("") => args.operands.push(word),
                Some(option) => args.options.push(read_option(command, option, &mut words)?),
            }
        }
        args.streams = command.flags.contains(&STREAM) && args.is_on("json");
        let required = command.operands.iter().filter(|it| !it.starts_with('[')).count();
        let repeats = command.operands.iter().any(|it| it.contains("..."));
        let count = args.operands.len();
        if count < required || count > command.operands.len() && !repeats {
            let amount = if count < required { "few" } else { "many" };
            return Err(Diagnostic::error(format!("too {amount} arguments"))
                .hint(format!("the form is `{}`", usage(command))));
        }
        Ok(args)
    }

    pub(super) fn values(&self, name: &str) -> impl Iterator<Item = &str> {
        self.options.iter().filter(move |it| it.0 == name).map(|(_, value)| value.as_str())
    }

    pub(super) fn value(&self, name: &str) -> Option<&str> {
        self.values(name).last()
    }

    pub(super) fn flag(&self, name: &str) -> Option<bool> {
        self.value(name).map(|value| value == "true")
    }

    pub(super) fn is_on(&self, name: &str) -> bool {
        self.flag(name) == Some(true)
    }

    pub(super) fn parsed<T: FromStr<Err = Diagnostic>>(&self, name: &str) -> Result<Vec<T>> {
        let parse = |text: &str| text.parse::<T>().map_err(|it| it.context(format!("-{name}")));
        self.values(name).map(parse).collect()
    }

    pub(super) fn duration(&self, name: &str) -> Result<Duration> {
        let Some(text) = self.value(name) else {
            return Ok(Duration::ZERO);
        };
        let parsed = stead_hcl::parse_duration(text).and_then(|it| it.try_into().ok());
        parsed
            .ok_or_else(|| Diagnostic::error(format!("-{name} needs a duration such as 30s or 5m")))
    }
}

fn read_option(
    command: &Command,
    option: &str,
    rest: &mut impl Iterator<Item = String>,
) -> Result<(&'static str, String)> {
    let option = option.strip_prefix('-').unwrap_or(option);
    let (given, attached) = option.split_once('=').map_or((option, None), |it| (it.0, Some(it.1)));
    let flag = flags(command).find(|flag| name(flag) == given).ok_or_else(|| {
        Diagnostic::error(format!("`stead {}` does not support the option -{given}", command.name))
            .suggest(given, flags(command).map(name))
            .hint(format!("`stead {} -help` lists its options", command.name))
    })?;
    let value = match attached {
        _ if takes_value(flag) => attached.map(str::to_owned).or_else(|| rest.next()),
        None | Some("true" | "True" | "TRUE" | "t" | "T" | "1") => Some("true".to_owned()),
        Some("false" | "False" | "FALSE" | "f" | "F" | "0") => Some("false".to_owned()),
        Some(_) => return Err(Diagnostic::error(format!("-{given} takes only `true` or `false`"))),
    };
    Ok((name(flag), value.ok_or_else(|| Diagnostic::error(format!("-{given} needs a value")))?))
}
