//! Users, groups and their keys, through the shadow tools or BusyBox's smaller ones.

mod authorized_key;
mod group;
mod key_line;
mod key_pair;
mod user;
mod user_tools;

pub(crate) use authorized_key::AuthorizedKey;
pub(crate) use group::Group;
use stead_host::Script;
use stead_module::{Args, Failure};
pub(crate) use user::User;

use crate::Result;
use crate::remote::{Sections, script};
use crate::words::Words;

/// Prints the section `tools`.
const TOOLS: &str = r#"_s tools
if [ -n "$local" ]; then ! _has luseradd || echo libuser; elif _has useradd; then echo shadow; elif _has busybox && _has adduser; then echo busybox; fi"#;

/// Makes the lookups that follow pass over directory services.
const ONLY_FILES: &str = r#"_has() { [ "$1" != getent ] && command -v "$1" >/dev/null; }"#;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Tools {
    Shadow,
    /// For `local: true`.
    Libuser,
    BusyBox,
}

/// A line of `/etc/passwd`.
pub(crate) struct Account {
    pub(crate) name: String,
    pub(crate) uid: u32,
    pub(crate) gid: u32,
    pub(crate) comment: String,
    pub(crate) home: String,
    pub(crate) shell: String,
}

/// A line of `/etc/group`.
struct GroupEntry {
    name: String,
    gid: u32,
    members: Vec<String>,
}

impl Tools {
    fn read(found: &Sections) -> Result<Self> {
        match found.text("tools") {
            "shadow" => Ok(Self::Shadow),
            "libuser" => Ok(Self::Libuser),
            _ if found.has("local") => {
                Err(Failure::new("`local: true` needs the package `libuser`"))
            }
            "busybox" => Ok(Self::BusyBox),
            _ => Err(Failure::new("the host has neither `useradd` nor BusyBox's `adduser`")),
        }
    }
}

impl Account {
    pub(crate) fn parse(line: &str) -> Option<Self> {
        let fields: Vec<&str> = line.split(':').collect();
        let [name, _, uid, gid, comment, home, shell] = fields[..] else { return None };
        Some(Self {
            name: name.to_owned(),
            uid: uid.parse().ok()?,
            gid: gid.parse().ok()?,
            comment: comment.to_owned(),
            home: home.to_owned(),
            shell: shell.to_owned(),
        })
    }
}

impl GroupEntry {
    fn parse(line: &str) -> Option<Self> {
        let fields: Vec<&str> = line.split(':').collect();
        let [name, _, gid, members] = fields[..] else { return None };
        let members = members.split(',').filter(|member| !member.is_empty()).map(str::to_owned);
        Some(Self { name: name.to_owned(), gid: gid.parse().ok()?, members: members.collect() })
    }
}

/// A script that looks up accounts where the task wants them.
fn looking_up(args: &Args) -> Script {
    if args.flag("local") {
        script().then("local=yes; _s local").then(ONLY_FILES)
    } else {
        script().then("local=")
    }
}

/// Refuses text that would break a line of the account files, or pass for an option.
fn check_fields(args: &Args, names: &[&str]) -> Result<()> {
    if let Some(name) = names.iter().find(|name| args.text(name).contains([':', '\n'])) {
        let error = args.error(name, format!("`{name}` must not hold a colon or a line break"));
        return Err(error.without_quote().into());
    }
    let is_lost = |name: &&str| {
        args.flag("local") && args.get(name).is_some_and(stead_template::Value::is_truthy)
    };
    if let Some(name) = ["gid_max", "gid_min", "non_unique", "uid_max", "uid_min", "umask"]
        .into_iter()
        .find(is_lost)
    {
        return Err(args.error(name, format!("`{name}` does not go with `local: true`")).into());
    }
    match args.text("name") {
        name if name.is_empty() || name.starts_with('-') => Err(args
            .error("name", format!("`{name}` cannot be the name of a user or group"))
            .into()),
        _ => Ok(()),
    }
}

fn beyond_busybox(what: &str) -> Failure {
    Failure::new(format!("BusyBox's account tools cannot {what}"))
        .hint("install the package `shadow`")
}

/// Overrides each setting of `login.defs` that has an argument of its name.
fn overriding(options: Words, args: &Args, settings: &[&str]) -> Words {
    settings.iter().fold(options, |options, name| {
        options.value("-K", args.get(name).map(|value| format!("{}={value}", name.to_uppercase())))
    })
}

fn invocation(program: &str, options: Words, name: &str) -> Vec<String> {
    Words::of([program]).with(options.0).with([name]).0
}
