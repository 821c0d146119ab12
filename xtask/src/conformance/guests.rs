//! The sandbox's guests and `stead up`, which need namespaces, other users and a real sshd.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Result, ensure};

use crate::rigs::{HostKind, Hosts};
use crate::{Check, Cmd, Context, Lab, Output, ensure_same};

pub(super) const CHECKS: &[Check] = &[
    Check::new("guests/example-runs-for-every-user", example_runs_for_every_user),
    Check::new("guests/example-stops-without-namespaces", example_stops_without_namespaces),
    Check::new("guests/rehearsal-is-closed", rehearsal_is_closed),
    Check::new("guests/keep-data-and-leave-nothing", keep_data_and_leave_nothing),
    Check::new("guests/come-back-from-backups", come_back_from_backups),
    Check::new("guests/up-over-real-ssh", up_over_real_ssh),
];

const AS_NOBODY: &str = "exec setpriv --reuid=65534 --regid=65534 --clear-groups";

/// A lab with the example and the binary where any user can read them.
fn open_lab(context: &Context) -> Result<Lab<'_>> {
    let lab = context.lab()?;
    lab.copy("examples/lab", "lab")?;
    fs::copy(context.stead(), lab.path("stead"))?;
    fs::set_permissions(lab.path(".."), fs::Permissions::from_mode(0o755))?;
    Ok(lab)
}

/// A script with mounts of its own, so that it can stand files in for the machine's.
fn script(lab: &Lab<'_>, code: &str) -> Cmd {
    lab.command("unshare").args(["--mount", "sh", "-ec", code])
}

fn all_three_changed(output: &Output) -> Result<()> {
    let changed =
        |line: &&str| line.contains("unreachable=0    failed=0") && !line.contains("changed=0");
    ensure!(output.stdout.lines().filter(changed).count() == 3, "{}", output.report());
    Ok(())
}

/// What a careless guest or rehearsal would have touched.
fn machine(lab: &Lab<'_>) -> Result<String> {
    // The kernel takes a second to settle a new link's state, which is the second column.
    let look = "cat /etc/passwd /etc/motd /etc/hostname; ls /srv /usr/local/bin; hostname; \
                ip -br link | awk '{ print $1, $3, $4 }'; \
                find .. -printf '%p %s %T@\\n' | sort";
    Ok(lab.command("sh").args(["-c", look]).ok()?.stdout)
}

fn example_runs_for_every_user(context: &Context) -> Result<()> {
    context.rigs().debian_packages(&[("newuidmap", "uidmap")])?;
    let lab = open_lab(context)?;
    lab.write("lab/files/lab-status", "#!/bin/sh\nstat -c 'owner %U' /srv/site\n")?;
    lab.write("one-id", "")?;
    lab.write("many-ids", "65534:400000:65536\n")?;
    let before = machine(&lab)?;
    let up = |ids: &str, user: &str| {
        let grant = format!("mount --bind {ids} /etc/subuid; mount --bind {ids} /etc/subgid");
        let output = script(&lab, &format!("{grant}; {user} ./stead up lab --sandbox")).ok()?;
        all_three_changed(&output).map(|()| output)
    };
    up("one-id", "")?.has("owner site")?.lacks("uidmap")?;
    up("many-ids", AS_NOBODY)?.has("owner site")?.lacks("uidmap")?;
    up("one-id", AS_NOBODY)?.has("owner root")?.has("install `uidmap`")?;
    ensure_same(&before, &machine(&lab)?)
}

fn example_stops_without_namespaces(context: &Context) -> Result<()> {
    let lab = open_lab(context)?;
    let before = machine(&lab)?;
    // The limit is that of the outer user namespace, not the machine's.
    let forbid = "echo 0 >/proc/sys/user/max_user_namespaces; ./stead up lab --sandbox";
    let output = lab.command("unshare").args(["--map-root-user", "sh", "-ec", forbid]).exits(1)?;
    output.has("3 added")?.has("stopped before the playbook")?.has("user.max_user_namespaces")?;
    output.lacks("PLAY")?;
    ensure_same(&before, &machine(&lab)?)
}

fn rehearsal_is_closed(context: &Context) -> Result<()> {
    let mut lab = context.lab_with_hosts(1, HostKind::NoPython)?;
    lab.start_sandbox(&[])?;
    lab.copy("xtask/cases/guests/closed", ".")?;
    let before = machine(&lab)?;
    let real_port = format!("real_port={}", lab.variable("PROXMOX_PORT")?);
    let up = lab.stead().args(["up", "--sandbox", "-e", &real_port, "-i"]);
    let output = up.arg(lab.hosts()?.inventory()).exits(4)?;
    output.has("the rehearsal is closed")?.has("a rehearsal reaches no real host")?;
    lab.ssh(1, "! test -e /tmp/reached")?.ok()?;
    ensure_same(&before, &machine(&lab)?)
}

fn keep_data_and_leave_nothing(context: &Context) -> Result<()> {
    let lab = open_lab(context)?;
    lab.copy("xtask/cases/guests/lifetime", ".")?;
    let run = lab.command("./stead").args(["sandbox", "run", "--time-scale=0", "--image"]);
    let running = run.arg(Hosts::debian_system(context)?).args(["sh", "-e", "steps.sh"]).spawn()?;
    running.until(|| lab.path("done").exists())?;
    let cgroup = lab.read("done")?;
    ensure!(marked_processes()? == 1, "the guest's process is not seen");
    ensure!(Path::new(cgroup.trim()).is_dir(), "the sandbox has no control group `{cgroup}`");
    lab.command("kill").args(["-KILL", &running.pid().to_string()]).ok()?;
    let gone = "for try in $(seq 100); do test -e \"$1\" || exit 0; sleep 0.1; done; exit 1";
    lab.command("sh").args(["-c", gone, "sh", cgroup.trim()]).ok()?;
    ensure!(marked_processes()? == 0, "a guest's process outlived the sandbox");
    Ok(())
}

fn come_back_from_backups(context: &Context) -> Result<()> {
    context.rigs().debian_packages(&[("curl", "curl")])?;
    let lab = open_lab(context)?;
    lab.write("steps.sh", include_str!("../../cases/guests/backups.sh"))?;
    lab.command("./stead")
        .args(["sandbox", "run", "--time-scale=0", "sh", "-e", "steps.sh"])
        .ok()
        .map(drop)
}

/// How many of the processes that `steps.sh` leaves in guests are running.
fn marked_processes() -> Result<usize> {
    let commands = fs::read_dir("/proc")?
        .filter_map(|entry| fs::read(entry.ok()?.path().join("cmdline")).ok());
    Ok(commands.filter(|command| command == b"sleep\x00864321\0").count())
}

/// `up` as on a real cluster: it waits for sshd, accepts the new host keys, and uses sudo. The real
/// Ansible, with the example's own inventory, then finds nothing to change.
fn up_over_real_ssh(context: &Context) -> Result<()> {
    let lab = open_lab(context)?;
    lab.write("lab/terraform.tfvars", "ssh_public_key_files = [\"../key.pub\"]")?;
    let steps = r#"
        ssh-keygen -q -t ed25519 -N '' -f key
        export ANSIBLE_PRIVATE_KEY_FILE=$PWD/key
        export ANSIBLE_SSH_COMMON_ARGS="-o UserKnownHostsFile=$PWD/known -o KexAlgorithms=curve25519-sha256"
        ./stead up lab --auto-approve >first
        "$1" -i lab/lab.proxmox.yml lab/site.yml >ansible
        : >known
        ./stead up lab --auto-approve >forgotten 2>&1 || test $? = 4
        ./stead down lab --auto-approve"#;
    let run = lab.command("./stead").args(["sandbox", "run", "--time-scale=0.1", "--image"]);
    let run = run.arg(Hosts::debian_system(context)?).args(["sh", "-ec", steps, "sh"]);
    run.arg(context.rigs().ansible()?.join("ansible-playbook")).ok()?.has("3 destroyed")?;
    let count = |file, text| anyhow::Ok(lab.read(file)?.matches(text).count());
    ensure!(count("first", "unreachable=0    failed=0")? == 3, "{}", lab.read("first")?);
    ensure!(
        count("ansible", "changed=0    unreachable=0    failed=0")? == 3,
        "{}",
        lab.read("ansible")?
    );
    ensure!(count("forgotten", "unreachable=1")? == 3, "{}", lab.read("forgotten")?);
    Ok(())
}
