//! How modules talk to their host.

use std::collections::HashMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use stead_core::Change;
pub use stead_core::split_words;
use stead_host::{Host, Input, Output, Script};
use stead_module::{Context, Failure};
use stead_template::{Dict, json};

use crate::Result;

/// `_s NAME` starts a section of the output. A section named `rest` must be the last, and may hold
/// any bytes. `_entry passwd|group|shadow NAME` prints an account's line, if there is one.
const HELPERS: &str = r#"_s() { printf '\0%s\0' "$1"; }
_has() { command -v "$1" >/dev/null; }
_entry() {
if _has getent; then getent "$1" -- "$2"; return; fi
while IFS= read -r _e; do case $_e in "$2":*) printf '%s\n' "$_e"; return ;; esac; done <"/etc/$1"
return 2
}"#;

/// What [`expand`] calls. The names have been checked, so they are safe to evaluate.
const EXPANSION: &str = r#"_add() { _p=$_p$1; }
_home() { eval "_p=~$1"; }
_var() { if env | grep -q "^$1="; then eval "_add \"\$$1\""; else _add "$2"; fi; }"#;

#[derive(Clone, Copy)]
pub struct Remote<'a> {
    pub host: &'a dyn Host,
    pub context: &'a dyn Context,
}

/// The named parts of a script's output.
#[derive(Default)]
pub struct Sections {
    texts: HashMap<String, String>,
    pub rest: Option<Vec<u8>>,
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

impl Sections {
    pub fn parse(output: &[u8]) -> Self {
        let mut sections = Self::default();
        let split = |bytes: &[u8]| bytes.iter().position(|byte| *byte == 0).unwrap_or(bytes.len());
        let mut unread = output.get(split(output) + 1..);
        while let Some(bytes) = unread {
            let name = String::from_utf8_lossy(&bytes[..split(bytes)]).into_owned();
            let body = bytes.get(split(bytes) + 1..).unwrap_or_default();
            if name == "rest" {
                sections.rest = Some(body.to_vec());
                break;
            }
            sections.texts.insert(name, String::from_utf8_lossy(&body[..split(body)]).into_owned());
            unread = body.get(split(body) + 1..);
        }
        sections
    }

    /// Exactly as it was printed.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.texts.get(name).map(String::as_str)
    }

    pub fn has(&self, name: &str) -> bool {
        self.texts.contains_key(name)
    }

    /// Without white space at its ends. Empty if there is no such section.
    pub fn text(&self, name: &str) -> &str {
        self.get(name).unwrap_or_default().trim()
    }

    /// The first word, such as the digest in a line of `sha1sum`.
    pub fn word(&self, name: &str) -> &str {
        self.text(name).split_whitespace().next().unwrap_or_default()
    }

    /// What `base64` was given.
    pub fn decoded(&self, name: &str) -> Vec<u8> {
        BASE64_STANDARD.decode(self.text(name).replace(['\n', '\r'], "")).unwrap_or_default()
    }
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

/// Adds code that sets `$_p` to `text` with `~`, `~user`, `$NAME` and `${NAME}` replaced on the
/// host, as Ansible does for paths. An unset variable, and everything else, stays as it is.
pub fn expand(mut script: Script, text: &str) -> Script {
    script = script.then("_p=");
    let mut rest = text;
    if let Some(user) = text.split('/').next().and_then(|first| first.strip_prefix('~'))
        && user.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
        && user.chars().next().is_none_or(|c| c.is_ascii_alphabetic() || c == '_')
    {
        script = script.then_command(["_home", user]);
        rest = &text[1 + user.len()..];
    }
    while let Some((start, name, end)) = next_variable(rest) {
        script = script.then_command(["_add", &rest[..start]]);
        script = script.then_command(["_var", name, &rest[start..end]]);
        rest = &rest[end..];
    }
    script.then_command(["_add", rest])
}

/// Where the first `$NAME` or `${NAME}` starts, the name, and where it ends.
fn next_variable(text: &str) -> Option<(usize, &str, usize)> {
    text.match_indices('$').find_map(|(start, _)| {
        let braced = text[start + 1..].starts_with('{');
        let tail = &text[start + 1 + usize::from(braced)..];
        let name = tail.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next()?;
        let closed = !braced || tail[name.len()..].starts_with('}');
        let end = start + 1 + name.len() + 2 * usize::from(braced);
        (closed && name.starts_with(|c: char| !c.is_ascii_digit())).then_some((start, name, end))
    })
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
