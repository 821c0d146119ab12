//! Playbooks over real SSH, on hosts that have no Python.

mod cases;
mod connections;
mod facts;
pub(super) mod modules;
mod specs;
mod twins;

use anyhow::{Result, ensure};

use self::twins::Twins;
use crate::rigs::HostKind;
use crate::{Check, Cmd, Context, Lab, Output, ensure_same};

pub(super) const CHECKS: &[Check] = &[
    Check::new("hosts/site-converges-without-python", site_converges),
    Check::new("hosts/ansible-finds-nothing-left-to-do", ansible_agrees),
    Check::new("hosts/file-modules-match-ansible", file_modules),
    Check::new("hosts/system-modules-match-ansible", system_modules),
    Check::new("hosts/arguments-cover-ansibles", specs::cover_ansibles),
    Check::new("hosts/facts-match-ansible", facts::match_ansible),
    Check::new("hosts/facts-and-keys-on-busybox", busybox),
    Check::new("hosts/apt-waits-for-its-locks", apt_waits),
    Check::new("hosts/passwords-and-become", connections::passwords),
    Check::new("hosts/many-logins-pass-one-sshd", connections::crowd),
    Check::new("hosts/failures-are-explained", connections::failures),
    Check::new("hosts/a-cut-or-a-full-disk-keeps-the-old-file", connections::interrupted_writes),
    Check::new("hosts/ctrl-c-kills-the-command", connections::ctrl_c),
];

/// Changes whenever anything is written, apart from the logs of sshd and sudo.
const FINGERPRINT: &str = "find /etc /home /opt /root /tmp /var/lib /var/log /var/tmp \
    -path /var/lib/sudo -prune -o -printf '%p %C@\\n' | sort";

/// Debian's default key exchange costs 0.2 s of processor time for each login.
const QUICK_LOGIN: &str = "-o KexAlgorithms=curve25519-sha256";

fn stead(lab: &Lab<'_>) -> Result<Cmd> {
    let playbook = lab.stead().env("ANSIBLE_SSH_ARGS", QUICK_LOGIN);
    Ok(playbook.args(["playbook", "-i"]).arg(lab.hosts()?.inventory()))
}

fn ansible(lab: &Lab<'_>) -> Result<Cmd> {
    let playbook = lab.ansible("ansible-playbook")?.env("ANSIBLE_PIPELINING", "1");
    Ok(playbook.arg("-i").arg(lab.hosts()?.inventory()))
}

/// Fails unless the recap has just these hosts, with these numbers of changes.
pub(crate) fn expect_changes(output: &Output, expected: &[(&str, u32)]) -> Result<()> {
    let recap = output.stdout.lines().skip_while(|line| !line.starts_with("PLAY RECAP"));
    let found = recap.filter_map(|line| {
        let mut words = line.split_whitespace();
        Some((words.next()?, words.find_map(|word| word.strip_prefix("changed="))?.parse().ok()?))
    });
    ensure!(found.eq(expected.iter().copied()), "expected {expected:?} from {}", output.report());
    Ok(())
}

fn site_converges(context: &Context) -> Result<()> {
    let lab = context.lab_with_hosts(4, HostKind::NoPython)?;
    let site = |options: &[&str]| -> Result<Cmd> {
        Ok(stead(&lab)?.arg(context.repo("bench/site.yml")).args(options))
    };
    let fingerprint = |host| Ok::<_, anyhow::Error>(lab.ssh(host, FINGERPRINT)?.ok()?.stdout);
    let untouched = fingerprint(4)?;

    let three = ["--limit", "all:!h4"];
    expect_changes(&site(&three)?.ok()?, &[("h1", 27), ("h2", 27), ("h3", 27)])?;
    let settled = fingerprint(1)?;
    expect_changes(&site(&three)?.ok()?, &[("h1", 0), ("h2", 0), ("h3", 0)])?;

    let preview =
        site(&["--check", "--diff", "--limit", "h1", "-e", "app_env=staging"])?.output()?;
    preview.has("-APP_ENV=production\n+APP_ENV=staging")?;
    expect_changes(&preview, &[("h1", 4)])?;
    ensure_same(&settled, &fingerprint(1)?)?;
    // On a fresh host the play stops at the assertion about a key that was never made.
    site(&["--check", "--diff", "--limit", "h4"])?
        .exits(2)?
        .has("+alice ALL=(root) ALL")?
        .has("Check the session key")?;
    ensure_same(&untouched, &fingerprint(4)?)
}

fn ansible_agrees(context: &Context) -> Result<()> {
    let lab = context.lab_with_hosts(1, HostKind::Python)?;
    let site = context.repo("bench/site.yml");
    expect_changes(&stead(&lab)?.arg(&site).ok()?, &[("h1", 27)])?;
    expect_changes(&ansible(&lab)?.arg(&site).ok()?, &[("h1", 0)])
}

fn file_modules(context: &Context) -> Result<()> {
    Twins::new(include_str!("hosts/files.yml")).also_on_busybox().run(context)
}

fn system_modules(context: &Context) -> Result<()> {
    Twins::new(include_str!("hosts/system.yml")).on_systemd().run(context)
}

/// The file modules run on BusyBox in [`file_modules`].
fn busybox(context: &Context) -> Result<()> {
    let lab = context.lab_with_hosts(1, HostKind::BusyBox)?;
    let playbook = "- hosts: all
  become: true
  tasks:
  - debug: {msg: '{{ ansible_hostname }} {{ ansible_default_ipv4.address }} {{ ansible_user_dir }}'}
  - ansible.posix.authorized_key: {user: deploy, key: ssh-rsa AAAA more}
  - user: {name: deploy, uid: 1000}
  - user: {name: ann}
";
    let output = stead(&lab)?.arg(lab.write("busybox.yml", playbook)?).exits(2)?;
    // Debian builds BusyBox without its account tools.
    output.has("h1 10.77.0.1 /root")?.has("neither `useradd` nor BusyBox's `adduser`")?;
    expect_changes(&output, &[("h1", 1)])?;
    ensure_same(
        "ssh-rsa AAAA more\n",
        &lab.ssh(1, "tail -n 1 ~deploy/.ssh/authorized_keys")?.ok()?.stdout,
    )
}

fn apt_waits(context: &Context) -> Result<()> {
    let lab = context.lab_with_hosts(1, HostKind::NoPython)?;
    let hold = "hook='touch /run/held; until [ -e /run/free ]; do sleep 0.1; done'
        apt-get -y -o DPkg::Pre-Invoke::=\"$hook\" remove dropbear-bin >/dev/null 2>&1 &
        until [ -e /run/held ]; do sleep 0.1; done";
    lab.ssh(1, hold)?.ok()?;
    let remove = |seconds: u32| -> Result<Cmd> {
        let task = format!("apt: {{name: busybox, state: absent, lock_timeout: {seconds}}}");
        let playbook =
            lab.write("apt.yml", format!("- {{hosts: h1, become: true, tasks: [{task}]}}"))?;
        Ok(stead(&lab)?.arg(playbook))
    };
    remove(1)?.exits(2)?.has("still locked after 1 seconds")?.has("(apt-get)")?;
    let waiting = remove(300)?.spawn()?;
    waiting.until(|| waiting.so_far().has("waiting for apt").is_ok())?;
    lab.ssh(1, "touch /run/free")?.ok()?;
    expect_changes(&waiting.wait()?, &[("h1", 1)])
}
