//! Building a program's command line on the host, and reading what came of it.

use crate::fs::looking;
use crate::remote::{Sections, expand, switch};
use crate::scratch::SCRATCH;
use crate::words::Words;
use stead_core::Change;
use stead_host::Script;
pub use stead_host::shown;
use stead_module::{Args, Failure, Plan, Report};

use crate::Result;

/// `_try NAME COMMAND…` keeps a command's outcome for [`Ran`].
const HELPERS: &str = r#"_die() { printf '%s\n' "$*" >&2; exit 1; }
_need() { for _n; do _has "$_n" || _die "$_n is not installed"; done; }
_absolute() { case $_p in /* | '') ;; *) _p=${PWD%/}/$_p ;; esac; }
_keep() { eval "$1=\$_p"; }
_try() {
_t=$1; shift; _s "$_t"; { _said=$("$@" 2>&1 >&3 3>&-); _rc=$?; } 3>&1
_s "$_t.err"; printf %s "$_said"; _s "$_t.rc"; echo $_rc; _s end; return $_rc
}"#;

/// A script that has these helpers, and can look at paths.
pub fn script() -> Script {
    looking().then(SCRATCH).then(HELPERS)
}

/// Paths as users write them, and a command line that grows in `"$@"`.
pub trait Shell {
    /// Sets the variable `name` to an absolute path. An empty text stays empty.
    fn path(self, name: &'static str, text: &str) -> Self;
    /// Sets the variable `name` to something or to nothing.
    fn switch(self, name: &'static str, is_on: bool) -> Self;
    fn push(self, words: impl IntoIterator<Item = impl AsRef<str>>) -> Self;
    fn push_if(self, condition: bool, word: &str) -> Self;
    fn push_option(self, option: &str, value: Option<impl ToString>) -> Self;
    /// Adds `option` before each path. A relative path stays relative.
    fn push_paths<'p>(self, option: &str, paths: impl IntoIterator<Item = &'p str>) -> Self;
}

impl Shell for Script {
    fn path(self, name: &'static str, text: &str) -> Self {
        expand(self, text).then("_absolute").then_command(["_keep", name])
    }

    fn switch(self, name: &'static str, is_on: bool) -> Self {
        self.var(name, switch(is_on))
    }

    fn push(self, words: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.then(r#"set -- "$@""#).words(words)
    }

    fn push_if(self, condition: bool, word: &str) -> Self {
        if condition { self.push([word]) } else { self }
    }

    fn push_option(self, option: &str, value: Option<impl ToString>) -> Self {
        match value {
            Some(value) => self.push([option, &value.to_string()]),
            None => self,
        }
    }

    fn push_paths<'p>(self, option: &str, paths: impl IntoIterator<Item = &'p str>) -> Self {
        paths.into_iter().fold(self, |script, path| {
            expand(script.push([option]), path).then(r#"set -- "$@" "$_p""#)
        })
    }
}

/// What came of a command under `_try`.
#[derive(Clone, Copy, Default)]
pub struct Ran<'s> {
    pub stdout: &'s str,
    pub stderr: &'s str,
    pub status: i32,
}

impl<'s> Ran<'s> {
    /// `None` if the script did not get to it.
    pub fn read(found: &'s Sections, name: &str) -> Option<Self> {
        Some(Self {
            stdout: found.get(name)?,
            stderr: found.get(&format!("{name}.err"))?,
            status: found.text(&format!("{name}.rc")).parse().ok()?,
        })
    }

    /// A command that must have succeeded. `doing` completes "cannot …".
    pub fn succeeded(found: &'s Sections, name: &str, doing: &str) -> Result<Self> {
        let ran = Self::read(found, name).unwrap_or(Self { status: 1, ..Self::default() });
        if ran.status == 0 { Ok(ran) } else { Err(ran.failure(doing)) }
    }

    pub fn failure(self, doing: &str) -> Failure {
        let said = [self.stderr, self.stdout].into_iter().map(str::trim).find(|s| !s.is_empty());
        let cause = said.map_or_else(|| format!("exit status {}", self.status), str::to_owned);
        Failure::new(format!("cannot {doing}: {cause}"))
            .with("rc", self.status)
            .with("stdout", self.stdout)
            .with("stderr", self.stderr)
    }
}

/// Adds work that learns only by running whether it made a difference, and sets `changed`. Check
/// mode goes by `foreseen`.
pub fn settle<'a>(
    plan: &mut Plan<'a>,
    foreseen: Option<Change>,
    work: impl FnOnce(&mut Report) -> Result<bool> + 'a,
) {
    let work = move |report: &mut Report| {
        report.changed = Some(work(report)? || report.changed == Some(true));
        Ok(())
    };
    match foreseen {
        Some(change) => plan.step(change, work),
        None => plan.afterwards(work),
    }
}

/// An argument that a program would take for an option if it began with a dash.
pub fn name<'a>(args: &'a Args, argument: &str) -> Result<&'a str> {
    not_an_option(args, argument, args.text(argument))
}

pub fn not_an_option<'t>(args: &Args, argument: &str, text: &'t str) -> Result<&'t str> {
    if text.starts_with('-') {
        return Err(args.error(argument, format!("`{argument}` cannot start with a dash")).into());
    }
    Ok(text)
}

/// An argument that holds further words for a command line.
pub fn words(args: &Args, argument: &str) -> Result<Vec<String>> {
    Words::split(args, argument).map(|words| words.0)
}

/// Prints `"$@"` for [`listed`].
pub const LIST_WORDS: &str =
    r#"_n=0; for _w; do _s "word.$_n"; printf %s "$_w"; _n=$((_n + 1)); done; _s end"#;

/// The sections `name.0`, `name.1` and so on.
pub fn listed<'s>(found: &'s Sections, name: &str) -> Vec<&'s str> {
    (0..usize::MAX).map_while(|index| found.get(&format!("{name}.{index}"))).collect()
}
