//! Command lines made from a task's arguments.

use stead_core::{Change, Effect};
use stead_host::Script;
use stead_module::{Args, Plan};

use crate::Result;
use crate::remote::{Remote, script, split_words};

/// The words of a command line, as they are gathered.
#[derive(Clone, Default)]
pub struct Words(pub Vec<String>);

impl Words {
    pub fn of(words: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self::default().with(words)
    }

    pub fn with(mut self, words: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.0.extend(words.into_iter().map(|word| word.as_ref().to_owned()));
        self
    }

    pub fn flag(self, flag: &str, wanted: bool) -> Self {
        self.with(wanted.then_some(flag))
    }

    pub fn value(self, flag: &str, value: Option<impl ToString>) -> Self {
        self.with(value.into_iter().flat_map(|value| [flag.to_owned(), value.to_string()]))
    }

    /// For each `(argument, flag)`: the flag if the argument is true, or with its value.
    pub fn options(self, args: &Args, table: &[(&str, &str)]) -> Self {
        table.iter().fold(self, |words, (name, flag)| match args.bool(name) {
            Some(wanted) => words.flag(flag, wanted),
            None => words.value(flag, args.get(name)),
        })
    }

    /// An argument that is itself a part of a command line.
    pub fn split(args: &Args, name: &str) -> Result<Self> {
        let unclosed = || args.error(name, format!("`{name}` has a quote that is not closed"));
        Ok(Self(split_words(args.text(name)).ok_or_else(unclosed)?))
    }

    /// Adds a step that runs the command. `doing` completes "cannot …".
    pub fn step<'a>(self, plan: &mut Plan<'a>, remote: Remote<'a>, change: Change, doing: String) {
        let script = Script::command(&self.0).may_leave_children();
        plan.step(change, move |_| remote.run(&doing, &script).map(drop));
    }

    /// [`Words::step`] for a change that the command itself describes best.
    pub fn shown_step<'a>(self, plan: &mut Plan<'a>, remote: Remote<'a>, subject: &str) {
        let line = self.0.join(" ");
        let change = Change::new(subject, Effect::Update).with_diff("", format!("{line}\n"));
        self.step(plan, remote, change, format!("run `{line}`"));
    }
}

/// A script that fails, and says why, unless the host has `program`.
pub fn needing(program: &str) -> Script {
    require(script(), program)
}

/// Adds the test of [`needing`] to a script.
pub fn require(script: Script, program: &str) -> Script {
    script
        .then(r#"_need() { _has "$1" || { printf 'the host has no %s\n' "$1" >&2; exit 1; }; }"#)
        .then_command(["_need", program])
}

/// Refuses text that would add a line to the file that it is written to.
pub fn one_line(args: &Args, names: &[&str]) -> Result<()> {
    let breaks = |name: &&&str| texts(args, name).any(|text| text.contains(['\n', '\r']));
    names.iter().find(breaks).map_or(Ok(()), |name| {
        let error = args.error(name, format!("`{name}` must not hold a line break"));
        Err(error.without_quote().into())
    })
}

/// Refuses names that a program would take for an option, or for none at all.
pub fn operands(args: &Args, names: &[&str]) -> Result<()> {
    one_line(args, names)?;
    for name in names {
        let is_odd = |text: &&str| text.trim().is_empty() || text.trim_start().starts_with('-');
        if let Some(text) = texts(args, name).find(is_odd) {
            let problem = format!("`{name}` must not be empty or start with a dash, as `{text}`");
            return Err(args.error(name, problem).into());
        }
    }
    Ok(())
}

/// Refuses names that would lead out of the folder where their file is kept.
pub fn file_names(args: &Args, names: &[&str]) -> Result<()> {
    let is_odd = |text: &str| text.contains('/') || matches!(text, "" | "." | "..");
    names.iter().find(|name| texts(args, name).any(is_odd)).map_or(Ok(()), |name| {
        let problem = format!("`{name}` names a file, so it must not be empty or hold a `/`");
        Err(args.error(name, problem).into())
    })
}

/// A pattern as Python's `fnmatch` reads it, to which no text is malformed.
pub fn wildcard(text: &str) -> glob::Pattern {
    let mut single = text.to_owned();
    while single.contains("**") {
        single = single.replace("**", "*");
    }
    let literal = |_| glob::Pattern::new(&single.replace('[', "[[]"));
    glob::Pattern::new(&single).or_else(literal).unwrap_or_default()
}

fn texts<'a>(args: &'a Args, name: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    args.str(name).into_iter().chain(args.strings(name))
}
