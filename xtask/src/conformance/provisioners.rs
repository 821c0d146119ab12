//! `remote-exec` and `file` on real SSH hosts: both tools must leave the same files behind.

use anyhow::Result;

use crate::rigs::HostKind;
use crate::{Check, Context, ensure_same};

pub(super) const CHECKS: &[Check] = &[Check::new("provisioners/on-real-hosts", on_real_hosts)];

const SNAPSHOT: &str = "cd /home/deploy && find out -printf '%p %y %m %u\\n' | sort && grep -ra '' out | sort && rm -r out";

fn on_real_hosts(context: &Context) -> Result<()> {
    let lab = context.lab_with_hosts(2, HostKind::NoPython)?;
    lab.copy("crates/stead/tests/backends/remote", "")?;
    let key = lab.hosts()?.ssh_config().with_file_name("key");
    lab.write("key", std::fs::read(key)?)?;
    lab.ssh(1, "chpasswd")?.stdin("deploy:for the 'host'\n").ok()?;
    lab.ssh(2, "chpasswd")?.stdin("deploy:for the $bastion\n").ok()?;
    let mut results = Vec::new();
    for tool in [&(|| lab.tofu()) as &dyn Fn() -> Result<_>, &|| Ok(lab.stead())] {
        let applied = tool()?.args(["apply", "-auto-approve", "-no-color"]).ok()?;
        applied.has("terraform_data.direct (remote-exec): said aloud")?.lacks("hunter2")?;
        tool()?.args(["destroy", "-auto-approve"]).ok()?;
        results.push(lab.ssh(1, SNAPSHOT)?.ok()?.stdout);
    }
    ensure_same(&results[0], &results[1])?;

    let host_key = lab.ssh(1, "cat /etc/ssh/ssh_host_ed25519_key.pub")?.ok()?.stdout;
    let other_key = lab
        .command("ssh-keygen")
        .args(["-yf", &lab.hosts()?.ssh_config().with_file_name("key").to_string_lossy()])
        .ok()?
        .stdout;
    let attempt = |connection: String, command: &str| {
        let login = "host = \"127.77.0.1\"\ntimeout = \"1s\"";
        let provisioner = format!(
            "provisioner \"remote-exec\" {{\ninline = [\"{command}\"]\nconnection {{\n{login}\n{connection}\n}}\n}}"
        );
        lab.write(
            "one/main.tf",
            format!("resource \"terraform_data\" \"a\" {{\n{provisioner}\n}}"),
        )?;
        lab.stead().args(["-chdir=one", "apply", "-auto-approve"]).exits(1)
    };
    let with_key = |key: &str| {
        format!("private_key = trimspace(file(\"../key\"))\nhost_key = \"{}\"", key.trim())
    };
    attempt(with_key(&host_key), "echo last words; exit 7")?.has("status 7")?.has("last words")?;
    attempt(with_key(&other_key), "true")?.has("host key")?;
    attempt("password = \"mistaken\"".to_owned(), "true")?.has("the login was denied")?;
    attempt("private_key = \"~/.ssh/id\"".to_owned(), "true")?.has("not its path")?;
    // OpenTofu leaves its scripts behind, but empty.
    lab.ssh(1, "! find /tmp -name 'terraform_*' -size +0 | grep .")?.ok().map(drop)
}
