//! Expanding `~` and variables in a path, with the host's values.

use stead_host::Script;

/// What [`expand`] calls. The names have been checked, so they are safe to evaluate.
pub(crate) const EXPANSION: &str = r#"_add() { _p=$_p$1; }
_home() { eval "_p=~$1"; }
_var() { if env | grep -q "^$1="; then eval "_add \"\$$1\""; else _add "$2"; fi; }"#;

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
