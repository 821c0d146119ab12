//! The one way in which modules write a file.

use stead_host::Output;
use stead_module::{Arg, Args, Failure};

use super::{Content, Kind, Look, Resolved, look_again, looking};
use crate::Result;
use crate::remote::{Remote, Sections, expand, failure, random_name, split_words, switch};

pub const WRITE_ARGS: &[Arg] = &[Arg::bool("backup").default("false"), Arg::str("validate")];

/// The draft is private until its mode is set, and goes away however the script ends. Its size is
/// checked because a cut connection looks like the end of the input.
const DRAFT: &str = r#"[ -z "$unsafe" ] || [ -w "${dest%/*}/" ] || draft=${TMPDIR:-/tmp}/${draft##*/}
trap 'rm -f "$draft"' EXIT; trap 'exit 1' HUP INT TERM PIPE
[ -z "$source" ] || exec <"$source"
(set -C; umask 077; exec cat >"$draft") || exit
[ -n "$source" ] || [ $(wc -c <"$draft") -eq "$size" ] || { echo 'the transfer was cut short' >&2; exit 1; }"#;

/// GNU `cp` carries over ACLs, extended attributes and the SELinux context. As in Ansible, a user
/// who may not give the file to its old owner still replaces it.
const INHERIT: &str = r#"[ -z "$old_owner" ] || cp --attributes-only --preserve=all --no-preserve=timestamps "$dest" "$draft" 2>/dev/null ||
chown "$old_owner" "$draft" 2>/dev/null || chgrp "${old_owner#*:}" "$draft" 2>/dev/null
chmod "$first_mode" "$draft" 2>/dev/null"#;

const VALIDATE: &str = r#"_said=$("$@" </dev/null) || { _rc=$?; _s invalid; echo $_rc; _s rest; printf %s "$_said"; exit 1; }"#;

/// A backup loses its set-id bits: it may be a program that was replaced for a flaw.
const COMMIT: &str = r#"if [ -n "$backup" ]; then
backup=$dest.$backup.$(date +%Y-%m-%d@%H:%M:%S)~
cp -p "$dest" "$backup" || exit; chmod ug-s "$backup" 2>/dev/null; _s backup; printf %s "$backup"
fi
mv -f "$draft" "$dest" || { [ -n "$unsafe" ] && cat "$draft" >"$dest"; } || exit
[ -e "$draft" ] || trap - EXIT
[ -n "$old_owner" ] || [ ! -e /sys/fs/selinux/enforce ] || restorecon "$dest" 2>/dev/null"#;

#[derive(Clone, Default)]
pub struct WriteOptions {
    backup: bool,
    /// The words of a command, in which `%s` stands for the new file.
    validate: Vec<String>,
    /// Write in place if the file cannot be replaced, as with one that is a mount point.
    unsafe_writes: bool,
}

/// A new file is written beside the old, given its attributes, validated, and renamed over it. If
/// any of that fails, the old file is still whole.
pub struct Replacement<'a> {
    pub dest: &'a Look,
    pub content: &'a Content,
    pub attributes: &'a Resolved,
    pub options: &'a WriteOptions,
}

pub struct Written {
    pub look: Look,
    pub backup: Option<String>,
}

impl WriteOptions {
    pub fn from_args(args: &Args) -> Result<Self> {
        let validate = match args.str("validate").filter(|line| !line.is_empty()) {
            None => Vec::new(),
            Some(line) if !line.contains("%s") => {
                let error = args.error("validate", format!("validate must contain %s: {line}"));
                return Err(error.hint("`%s` stands for the new file").into());
            }
            Some(line) => split_words(line).ok_or_else(|| {
                args.error("validate", "`validate` has a quote that is not closed")
            })?,
        };
        Ok(Self {
            backup: args.flag("backup"),
            validate,
            unsafe_writes: args.flag("unsafe_writes"),
        })
    }
}

impl Replacement<'_> {
    pub fn write(&self, remote: Remote<'_>) -> Result<Written> {
        let Self { dest, content, attributes, options } = *self;
        let doing = format!("write {}", dest.path);
        let old = dest.entry.as_ref().filter(|entry| entry.kind != Kind::Link);
        if old.is_some_and(|entry| entry.kind != Kind::File) {
            return Err(Failure::new(format!("cannot {doing}: it is not a regular file")));
        }
        let mut draft = temporary_beside(&dest.operand())?;
        // Some validators go by the extension.
        if let (Some(extension), [_, ..]) = (extension(&dest.path), &options.validate[..]) {
            draft = format!("{draft}.{extension}");
        }
        let mut adjustment = match old {
            Some(entry) => attributes.adjustment(entry, dest.umask),
            None => attributes.for_new(Kind::File, dest.umask),
        };
        let usual_mode = old.map_or(0o666 & !dest.umask, |entry| entry.mode);
        // The draft stays private until it has its new owner and mode.
        let first_mode = adjustment.mode.map_or(usual_mode, |_| 0o600);
        if adjustment.changes_owner() {
            adjustment.mode.get_or_insert(usual_mode);
        }
        let source = if let Content::Remote { operand, .. } = content { operand } else { "" };
        let backs_up = options.backup && dest.followed().entry.is_some();
        let mut script = looking()
            .var("dest", dest.operand())
            .var("draft", &draft)
            .var("source", source)
            .var("size", content.size().to_string())
            .var("unsafe", switch(options.unsafe_writes))
            .var("old_owner", old.map(|old| format!("{}:{}", old.uid, old.gid)).unwrap_or_default())
            .var("first_mode", format!("{first_mode:o}"))
            .var("backup", if backs_up { std::process::id().to_string() } else { String::new() })
            .then(DRAFT)
            .then(INHERIT);
        if let Some(ownership) = adjustment.ownership()? {
            script = script.var("owner", ownership).then(r#"chown "$owner" "$draft" || exit"#);
        }
        if let Some(mode) = adjustment.mode {
            script =
                script.var("mode", format!("{mode:o}")).then(r#"chmod "$mode" "$draft" || exit"#);
        }
        if !options.validate.is_empty() {
            for word in &options.validate {
                let mut parts = word.split("%s").map(|part| part.replace("%%", "%"));
                script = expand(script, &parts.next().unwrap_or_default());
                for part in parts {
                    script = script.then(r#"_add "$draft""#).then_command(["_add", &part]);
                }
                script = script.then(r#"set -- "$@" "$_p""#);
            }
            script = script.then(VALIDATE);
        }
        let script = look_again(script.then(COMMIT), "f", &dest.path);

        let output =
            Content::send(Some(content), |input| Ok(remote.host.run_with(&script, input)?))?;
        let found = Sections::parse(&output.stdout);
        if !output.success() {
            return Err(explain(&doing, &output, &found));
        }
        Ok(Written {
            look: Look::read(&found, "f")?,
            backup: found.get("backup").map(str::to_owned),
        })
    }
}

fn explain(doing: &str, output: &Output, found: &Sections) -> Failure {
    let stderr = output.stderr_text();
    if let Ok(status) = found.text("invalid").parse::<i32>() {
        let stdout = String::from_utf8_lossy(found.rest.as_deref().unwrap_or_default());
        return Failure::new("failed to validate")
            .with("exit_status", status)
            .with("stdout", stdout)
            .with("stderr", stderr);
    }
    let failure = failure(doing, output);
    if stderr.contains("Permission denied") {
        failure.hint("the task may need `become: true`")
    } else if stderr.contains("resource busy") {
        failure.hint("the file is a mount point: `unsafe_writes: true` writes it in place")
    } else {
        failure
    }
}

/// A name that nobody can guess, in the folder of `operand`. Programs that read every file of a
/// folder, such as cron and sudo, pass over one with a dot.
pub fn temporary_beside(operand: &str) -> Result<String> {
    let folder = operand.rsplit_once('/').map_or(".", |(folder, _)| folder);
    Ok(format!("{folder}/.stead-{}", random_name()?))
}

fn extension(path: &str) -> Option<&str> {
    std::path::Path::new(path).extension()?.to_str().filter(|extension| extension.len() < 16)
}
