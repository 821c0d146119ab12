//! Logins, become and their failures, against real sshd, sudo and su.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::stead;
use crate::rigs::HostKind;
use crate::{Cmd, Context, Lab, Output, ensure_same};

const PASSWORD: &str = "pass 'word\" $1";

/// Sends every byte value there and back, to show that the connection is fit for any data.
const WHO: &str = "- hosts: all
  gather_facts: false
  tasks:
  - copy: {src: payload, dest: ~/payload}
  - fetch: {src: ~/payload, dest: back, flat: true}
  - shell: rm ~/payload; id -un
    register: who
  - debug: {msg: 'I am {{ who.stdout }}'}
";

fn run(lab: &Lab<'_>, variables: &Value, code: i32) -> Result<Output> {
    let payload: Vec<u8> = (0..=255).chain(*b"\r~.\n~.").cycle().take(300_000).collect();
    lab.write("payload", &payload)?;
    lab.write("back", "")?;
    lab.write("who.yml", WHO)?;
    lab.write("variables.json", variables.to_string())?;
    let output = stead(lab)?.args(["-e", "@variables.json", "who.yml"]).exits(code)?;
    ensure!(code != 0 || std::fs::read(lab.path("back"))? == payload, "the payload was altered");
    output.lacks(PASSWORD)?;
    Ok(output)
}

pub(super) fn passwords(context: &Context) -> Result<()> {
    let lab = context.lab_with_hosts(1, HostKind::NoPython)?;
    let prepare = "chpasswd; echo 'deploy ALL=(ALL) ALL' >/etc/sudoers.d/deploy
        sed -i '1i printf noise; echo more >&2' /home/deploy/.bashrc";
    lab.ssh(1, prepare)?.stdin(format!("deploy:{PASSWORD}\nroot:{PASSWORD}\n")).ok()?;
    let with = |method: &str, password: &str| json!({"ansible_become": true, "ansible_become_method": method, "ansible_become_password": password});
    run(&lab, &json!({"ansible_become": true}), 2)?.has("it needs a password")?;
    run(&lab, &with("sudo", "mistaken"), 2)?.has("the password is wrong")?;
    run(&lab, &with("sudo", PASSWORD), 0)?.has("I am root")?;
    run(&lab, &with("su", PASSWORD), 0)?.has("I am root")?;
    lab.ssh(1, "echo 'Defaults requiretty' >>/etc/sudoers.d/deploy")?.ok()?;
    run(&lab, &with("sudo", PASSWORD), 0)?.has("I am root")?;

    lab.ssh(1, "rm /home/deploy/.ssh/authorized_keys")?.ok()?;
    run(&lab, &json!({}), 4)?.has("the login was denied")?;
    run(&lab, &json!({"ansible_password": PASSWORD}), 0)?.has("I am deploy")?;
    Ok(())
}

/// sshd turns away logins beyond ten at a time, as on a jump host or on a node with many containers.
pub(super) fn crowd(context: &Context) -> Result<()> {
    let lab = context.lab_with_hosts(2, HostKind::NoPython)?;
    lab.write("ping.yml", "[{hosts: crowd, gather_facts: false, tasks: [ping: ]}]")?;
    lab.write("crowd.ini", "[crowd]\ndirect[1:20] ansible_host=h1\nbehind[1:20] ansible_host=h2 ansible_ssh_extra_args=-Jh1")?;
    let settings = format!("-F {}", lab.hosts()?.ssh_config().display());
    let playbook = stead(&lab)?.args(["-i", "crowd.ini", "-f", "40", "ping.yml"]);
    playbook.env("ANSIBLE_SSH_COMMON_ARGS", settings).ok().map(drop)
}

pub(super) fn failures(context: &Context) -> Result<()> {
    let lab = context.lab_with_hosts(2, HostKind::NoPython)?;
    let only = |variables: Value| {
        lab.write("host_vars/h1.json", variables.to_string())?;
        run(&lab, &json!({}), 4)
    };
    // The other host goes on in each case.
    only(json!({"ansible_port": 23}))?.has("the connection was refused")?.has("I am deploy")?;
    only(json!({"ansible_host": "127.77.0.99", "ansible_ssh_timeout": 1}))?
        .has("the connection timed out")?;
    let alias = |name: &str| json!({"ansible_ssh_extra_args": format!("-o BatchMode=yes -o HostKeyAlias={name}")});
    only(alias("127.77.0.2"))?.has("its host key has changed")?.has("ssh-keygen -R")?;
    only(alias("stranger"))?.has("its host key is not known")?;

    let cut = "- {hosts: h2, gather_facts: false, tasks: [shell: 'echo ran >>/tmp/log; kill $(ps -o ppid= -p $(ps -o sid= -p $$)); sleep 5']}";
    let playbook = lab.write("cut.yml", cut)?;
    stead(&lab)?.arg(playbook).exits(4)?.has("lost the connection to h2")?;
    ensure_same("ran\n", &lab.ssh(2, "cat /tmp/log; ls -A /tmp | grep -vx log; true")?.ok()?.stdout)
}

pub(super) fn interrupted_writes(context: &Context) -> Result<()> {
    let lab = context.lab_with_hosts(1, HostKind::NoPython)?;
    lab.ssh(1, "mount -t tmpfs -o size=3m,mode=777 tmpfs /mnt; echo old >/mnt/file")?.ok()?;
    lab.write("big", vec![b'x'; 4 << 20])?;
    let playbook = lab.write(
        "copy.yml",
        "- {hosts: h1, gather_facts: false, tasks: [copy: {src: big, dest: /mnt/file}]}",
    )?;
    let intact = || {
        // The host notices a cut a moment after the controller does.
        let survey = "for _ in $(seq 100); do [ -e /mnt/.stead-* ] && sleep 0.1; done; ls -A /mnt; cat /mnt/file";
        ensure_same("file\nold\n", &lab.ssh(1, survey)?.ok()?.stdout)
    };
    stead(&lab)?.arg(&playbook).exits(2)?.has("No space left on device")?;
    intact()?;

    // An `ssh` whose input ends after a megabyte.
    let ssh =
        lab.write("ssh", "#!/bin/bash\nexec ssh \"$@\" < <(dd bs=64k count=1000000B status=none)")?;
    lab.command("chmod").arg("+x").arg(&ssh).ok()?;
    let cut = format!("ansible_ssh_executable={}", ssh.display());
    stead(&lab)?.args(["-e", &cut]).arg(&playbook).exits(4)?.has("lost the connection")?;
    intact()
}

pub(super) fn ctrl_c(context: &Context) -> Result<()> {
    let lab = context.lab_with_hosts(1, HostKind::NoPython)?;
    let playbook =
        "- {hosts: h1, gather_facts: false, become: true, tasks: [shell: sleep 777 | cat]}";
    let running = stead(&lab)?.arg(lab.write("sleep.yml", playbook)?).spawn()?;
    let sleeps = || lab.ssh(1, "pgrep -fx 'sleep 777'").and_then(Cmd::ok).is_ok();
    running.until(sleeps)?;
    // As a terminal does, to the whole process group.
    lab.command("sh").args(["-c", &format!("kill -s INT -- -{}", running.pid())]).ok()?;
    running.wait()?.has("interrupted")?;
    ensure!(!sleeps(), "the command is still running");
    Ok(())
}
