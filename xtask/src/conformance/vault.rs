//! Vaults that stead writes open in the real ansible-vault, and the other way round.

use std::fs;

use anyhow::{Result, ensure};
use serde_json::json;

use crate::rigs::HostKind;
use crate::{Check, Cmd, Context, Lab};

pub(super) const CHECKS: &[Check] = &[
    Check::new("vault/each-tool-opens-the-others-files", both_directions),
    Check::new("vault/a-vaulted-password-logs-in-and-is-never-shown", vaulted_login),
];

const PLAIN: [(&str, &[u8]); 4] = [
    ("empty", b""),
    ("one-block", b"0123456789abcdef"),
    ("windows", "\u{feff}cl\u{e9}: \u{5b9e}\r\n".as_bytes()),
    ("binary", b"\0\xff\xfe\n\x80"),
];

fn own(lab: &Lab<'_>) -> Cmd {
    lab.stead().arg("vault")
}

fn both_directions(context: &Context) -> Result<()> {
    let lab = context.lab()?;
    lab.write("first", "p\u{e4}ss word \r\n")?;
    lab.write("second", "another")?;
    let real = || lab.ansible("ansible-vault");
    let files = |format: &str| PLAIN.map(|(name, _)| format!("{format}/{name}"));
    let (old, labelled) = (files("1.1"), files("1.2"));
    let all = || old.iter().chain(&labelled).zip(PLAIN.iter().cycle().map(|(_, plain)| *plain));
    for (file, plain) in all() {
        lab.write(file, plain)?;
    }
    let tools: [&dyn Fn() -> Result<Cmd>; 2] = [&|| Ok(own(&lab)), &real];
    for [writer, reader] in [tools, [tools[1], tools[0]]] {
        writer()?
            .args(["encrypt", "--vault-password-file=first"])
            .args(&old)
            .args(&labelled)
            .ok()?;
        let rekey = ["rekey", "--vault-id=first", "--new-vault-id=prod@second"];
        writer()?.args(rekey).args(&labelled).ok()?;
        ensure!(lab.read(&old[0])?.starts_with("$ANSIBLE_VAULT;1.1;AES256\n"));
        ensure!(lab.read(&labelled[0])?.starts_with("$ANSIBLE_VAULT;1.2;AES256;prod\n"));
        let decrypt = ["decrypt", "--vault-id=first", "--vault-id=prod@second"];
        reader()?.args(decrypt).args(&old).args(&labelled).ok()?;
        for (file, plain) in all() {
            ensure!(fs::read(lab.path(file))? == plain, "{file} came back altered");
        }
    }

    let inline = ["encrypt_string", "--vault-id=prod@second", "--name=word", "\u{e9}t\u{e9}"];
    lab.write("inline.yml", own(&lab).args(inline).ok()?.stdout)?;
    let create = ["create", "--skip-tty-check", "--vault-id=first", "created.yml"];
    own(&lab).env("EDITOR", r#"sh -c 'echo "a: 1" >>"$0"'"#).args(create).ok()?;
    let edit = ["edit", "--vault-id=first", "created.yml"];
    own(&lab).env("EDITOR", r#"sh -c 'echo "b: 2" >>"$0"'"#).args(edit).ok()?;
    (lab.ansible("ansible")?.args(["localhost", "-e@inline.yml", "-e@created.yml"]))
        .args(["--vault-id=first", "--vault-id=prod@second", "-m", "assert", "-a"])
        .arg(json!({ "that": "word == '\u{e9}t\u{e9}' and a + b == 3" }).to_string())
        .ok()?;
    Ok(())
}

/// The first play has the host repeat the password; the second fails to log in.
const PLAYBOOK: &str = r#"
- hosts: all
  become: true
  tasks:
    - {shell: "echo {{ ansible_password }}; id -un; false", ignore_errors: true}
    - copy: {content: "{{ ansible_become_password }}", dest: /tmp/word}
    - debug: {var: "hostvars[inventory_hostname]"}
- hosts: all
  remote_user: nobody
  vars: {ansible_user: nobody}
"#;

fn vaulted_login(context: &Context) -> Result<()> {
    const SECRET: &str = "hunter2-secret";
    let lab = context.lab_with_hosts(1, HostKind::NoPython)?;
    let prepare = "chpasswd; echo 'deploy ALL=(ALL) ALL' >/etc/sudoers.d/deploy
        rm /home/deploy/.ssh/authorized_keys";
    lab.ssh(1, prepare)?.stdin(format!("deploy:{SECRET}\n")).ok()?;
    lab.write("key", "the vault's own")?;
    let variables = format!("ansible_password: {SECRET}\nansible_become_password: {SECRET}\n");
    let file = lab.write("group_vars/all.yml", variables)?;
    lab.ansible("ansible-vault")?.args(["encrypt", "--vault-id=key"]).arg(file).ok()?;
    lab.write("site.yml", PLAYBOOK)?;
    let run = lab.stead().args(["playbook", "site.yml", "--vault-id=key", "-vvvv", "--diff", "-i"]);
    let output = run.arg(lab.hosts()?.inventory()).env("ANSIBLE_LOG_PATH", "log").exits(4)?;
    output.has("\\nroot")?.has("the login was denied")?.lacks(SECRET)?;
    ensure!(!lab.read("log")?.contains(SECRET), "the log has the password");
    Ok(())
}
