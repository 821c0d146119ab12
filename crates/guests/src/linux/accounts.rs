//! The account files of the root that this thread is in.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::Path;

use stead_core::{Diagnostic, Result};

use super::Doing;

pub(super) const FIRST_ORDINARY_ID: u32 = 1000;

pub(super) struct Account {
    pub(super) name: String,
    pub(super) uid: u32,
    pub(super) gid: u32,
    pub(super) home: String,
    pub(super) shell: String,
}

/// The lines of `passwd` or `group`, each with its id, which both have in the third field.
pub(super) fn rows(file: &str) -> Result<Vec<(u32, Vec<String>)>> {
    let text = fs::read(file).to(format_args!("read {file}"))?;
    let row = |line: &str| {
        let fields: Vec<String> = line.split(':').map(str::to_owned).collect();
        Some((fields.get(2)?.parse().ok()?, fields))
    };
    Ok(String::from_utf8_lossy(&text).lines().filter_map(row).collect())
}

pub(super) fn find(wanted: &str) -> Result<Option<Account>> {
    Ok(rows("/etc/passwd")?.into_iter().find_map(|(uid, fields)| {
        let [name, _, _, gid, _, home, shell] = fields.try_into().ok()?;
        (name == wanted).then_some(Account { name, uid, gid: gid.parse().ok()?, home, shell })
    }))
}

pub(super) fn groups_of(account: &Account) -> Result<Vec<u32>> {
    let lists_account = |members: &String| members.split(',').any(|member| member == account.name);
    let groups = rows("/etc/group")?.into_iter();
    let further = groups.filter(|(_, fields)| fields.get(3).is_some_and(lists_account));
    Ok(std::iter::once(account.gid).chain(further.map(|(gid, _)| gid)).collect())
}

/// Adds a user with no password, in the group of the same name.
pub(super) fn add(name: &str) -> Result<Account> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "_-.".contains(c);
    if name.is_empty() || name.starts_with(['-', '.']) || !name.chars().all(allowed) {
        return Err(Diagnostic::error(format!("{name:?} is not a valid user name")));
    }
    let (users, groups) = (rows("/etc/passwd")?, rows("/etc/group")?);
    let mut uid = FIRST_ORDINARY_ID;
    while users.iter().chain(&groups).any(|(id, _)| *id == uid) {
        uid += 1;
    }
    let existing_gid = groups.iter().find(|(_, fields)| fields[0] == name).map(|(gid, _)| *gid);
    if existing_gid.is_none() {
        append("/etc/group", &format!("{name}:x:{uid}:"))?;
        append("/etc/gshadow", &format!("{name}:!::"))?;
    }
    let gid = existing_gid.unwrap_or(uid);
    let (home, shell) = (format!("/home/{name}"), login_shell().to_owned());
    append("/etc/passwd", &format!("{name}:x:{uid}:{gid}::{home}:{shell}"))?;
    append("/etc/shadow", &shadow_line(name))?;
    Ok(Account { name: name.to_owned(), uid, gid, home, shell })
}

pub(super) fn login_shell() -> &'static str {
    if Path::new("/bin/bash").exists() { "/bin/bash" } else { "/bin/sh" }
}

/// No password matches `*`, but unlike `!` it does not make sshd refuse keys.
pub(super) fn shadow_line(name: &str) -> String {
    format!("{name}:*:20000:0:99999:7:::")
}

/// Adds a line to `file`, if the system has that file.
fn append(file: &str, line: &str) -> Result<()> {
    if !Path::new(file).exists() {
        return Ok(());
    }
    let opened = OpenOptions::new().append(true).open(file);
    opened.and_then(|mut file| writeln!(file, "{line}")).to(format_args!("write {file}"))
}
