//! `creates` and `removes`, which keep a command from running.

use stead_module::{Arg, Args};

use super::command::starting;
use crate::Result;
use crate::remote::{Remote, expand};

pub(super) const GUARD_ARGS: &[Arg] =
    &[Arg::path("chdir"), Arg::path("creates"), Arg::path("removes")];

/// Says whether anything matches the pattern in `$_p`, in a section named `$1`.
const GLOB: &str = r#"_glob() {
_ifs=$IFS; IFS=
for _m in $_p "$_p"; do if [ -e "$_m" ] || [ -L "$_m" ]; then _s "$1"; break; fi; done
IFS=$_ifs; _s "$1.path"; printf %s "$_p"
}"#;

pub(super) fn guards(args: &Args) -> Vec<&'static str> {
    ["creates", "removes"].into_iter().filter(|name| !args.text(name).is_empty()).collect()
}

/// The path that keeps the task from running, and whether it exists.
pub(super) fn met_guard(remote: Remote<'_>, args: &Args) -> Result<Option<(String, &'static str)>> {
    let guards = guards(args);
    if guards.is_empty() {
        return Ok(None);
    }
    let probe = guards.iter().fold(starting(args).then(GLOB), |script, name| {
        expand(script, args.text(name)).then_command(["_glob", name])
    });
    let found = remote.ask("look for `creates` and `removes`", &probe)?;
    // Without the directory, the step fails.
    let is_met = |name: &&str| !found.has("chdir") && found.has(name) == (*name == "creates");
    Ok(guards.into_iter().find(is_met).map(|name| {
        let path = found.get(&format!("{name}.path")).unwrap_or_default();
        (path.to_owned(), if name == "creates" { "exists" } else { "does not exist" })
    }))
}
