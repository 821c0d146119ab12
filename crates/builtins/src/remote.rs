//! How modules talk to their host.

use stead_core::Change;
pub use stead_core::split_words;
use stead_host::{Host, Input, Output, Script};
use stead_module::{Context, Failure};
use stead_template::{Dict, json};

use crate::Result;
use crate::expansion::EXPANSION;
pub use crate::expansion::expand;
pub use crate::sections::Sections;

/// `_s NAME` starts a section of the output. A section named `rest` must be the last, and may hold
/// any bytes. `_entry passwd|group|shadow NAME` prints an account's line, if there is one.
const HELPERS: &str = r#"_s() { printf '\0%s\0' "$1"; }
_has() { command -v "$1" >/dev/null; }
_entry() {
if _has getent; then getent "$1" -- "$2"; return; fi
while IFS= read -r _e; do case $_e in "$2":*) printf '%s\n' "$_e"; return ;; esac; done <"/etc/$1"
return 2
}"#;

#[derive(Clone, Copy)]
pub struct Remote<'a> {
    pub host: &'a dyn Host,
    pub context: &'a dyn Context,
}

/// A script that has the helper functions.
pub fn script() -> Script {
    Script::new(HELPERS).then(EXPANSION)
}

impl<'a> Remote<'a> {
    pub fn of(context: &'a dyn Context) -> Result<Self> {
        Ok(Self { host: context.host()?, context })
    }

    /// Runs a script that must succeed. `doing` completes "cannot …".
    pub fn run(self, doing: &str, script: &Script) -> Result<Output> {
        self.run_with(doing, script, Input::None)
    }

    pub fn run_with(self, doing: &str, script: &Script, input: Input<'_>) -> Result<Output> {
        let output = self.host.run_with(script, input)?;
        if output.success() { Ok(output) } else { Err(failure(doing, &output)) }
    }

    /// Like [`Remote::run`], for a script that prints sections.
    pub fn ask(self, doing: &str, script: &Script) -> Result<Sections> {
        Ok(Sections::parse(&self.run(doing, script)?.stdout))
    }

    /// The content of each file, in one round trip. One that cannot be read counts as empty.
    pub fn read_all<'p>(self, paths: impl Iterator<Item = &'p str>) -> Result<Vec<Vec<u8>>> {
        let operands: Vec<String> = paths.map(crate::fs::operand).collect();
        let script = (script().then("set --").words(&operands))
            .then(r#"_n=0; for _f do _s $_n; base64 <"$_f"; _n=$((_n + 1)); done"#);
        let found = self.ask("read the files", &script)?;
        Ok((0..operands.len()).map(|index| found.decoded(&index.to_string())).collect())
    }
}

/// "cannot `doing`", in the words of the program that failed.
pub fn failure(doing: &str, output: &Output) -> Failure {
    let stderr = output.stderr_text();
    let cause = match stderr.trim() {
        "" => format!("exit status {}", output.status),
        said => said.to_owned(),
    };
    Failure::new(format!("cannot {doing}: {cause}")).with("rc", output.status)
}

/// A truth, as a variable that a script tests with `-n`.
pub fn switch(is_on: bool) -> &'static str {
    if is_on { "yes" } else { "" }
}

/// Sixteen hexadecimal digits that nobody can guess.
pub fn random_name() -> Result<String> {
    let random = getrandom::u64();
    Ok(format!("{:016x}", random.map_err(|it| Failure::new(format!("no random numbers: {it}")))?))
}

/// Gives `change` a diff between two sets of properties.
pub fn with_properties(change: Change, before: Dict, after: Dict) -> Change {
    let text = |properties: Dict| json::dump(&properties.into(), Some(4)) + "\n";
    change.with_diff(text(before), text(after))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rest_may_hold_any_bytes() {
        let sections = Sections::parse(b"noise\0a\0one\n\0empty\0\0rest\0x\0y\0");
        assert_eq!((sections.get("a"), sections.get("empty")), (Some("one\n"), Some("")));
        assert_eq!(sections.rest.unwrap(), b"x\0y\0");
    }
}
