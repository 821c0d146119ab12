//! The modules of `stead-tools` and `stead-docker`, beside Ansible's.

use std::os::unix::fs::symlink;

use anyhow::Result;

use super::twins::Twins;
use crate::{Check, Context, Lab};

pub(in crate::conformance) const CHECKS: &[Check] = &[
    Check::new("hosts/tools/archives", archives),
    Check::new("hosts/tools/sources", sources),
    Check::new("hosts/tools/keys-rsync-make-terraform", others),
    Check::new("hosts/tools/disks", disks),
    Check::new("hosts/tools/supervisor-and-zypper", managers),
    Check::new("hosts/tools/docker", docker),
];

const PACKAGES: &[&str] = &[
    "bzip2",
    "curl",
    "e2fsprogs",
    "git",
    "make",
    "parted",
    "rsync",
    "subversion",
    "unzip",
    "xz-utils",
    "zip",
];

const FOLDER: &str = "xtask/src/conformance/hosts/tools";

fn read(context: &Context, name: &str) -> Result<String> {
    Ok(std::fs::read_to_string(context.repo(FOLDER).join(name))?)
}

/// A file of cases starts with the scripts for before and after, as comments marked `#<` and `#>`.
fn script(cases: &str, mark: &str) -> String {
    let lines = cases.lines().filter_map(|line| line.strip_prefix(mark));
    lines.fold("set -e\n".to_owned(), |script, line| script + line + "\n")
}

fn compare(
    context: &Context,
    cases: &str,
    setup: &(dyn Fn(&Lab<'_>) -> Result<()> + Sync),
) -> Result<()> {
    Twins::new(cases)
        .packages(PACKAGES)
        .allowing_destroy()
        .setup(&|lab| setup(lab).map(|()| Vec::new()))
        .prepare(&script(cases, "#< "))
        .survey(&script(cases, "#> "))
        .run(context)
}

fn archives(context: &Context) -> Result<()> {
    compare(context, &read(context, "archives.yml")?, &|lab| {
        lab.write("top/sent", "from the controller\n")?;
        lab.command("tar").args(["--mtime=@1000000", "-czf", "sent.tgz", "top"]).ok().map(drop)
    })
}

fn sources(context: &Context) -> Result<()> {
    compare(context, &read(context, "sources.yml")?, &|_| Ok(()))
}

fn others(context: &Context) -> Result<()> {
    context.rigs().debian_packages(&[("rsync", "rsync")])?;
    let tofu = context.rigs().opentofu()?.join("tofu");
    compare(context, &read(context, "others.yml")?, &|lab| {
        lab.write("site/a b", "one\n")?;
        lab.write("site/sub/skipped.log", "two\n")?;
        lab.write("tf/main.tf", "variable \"v\" {}\nresource \"terraform_data\" \"a\" { input = var.v }\noutput \"o\" { value = terraform_data.a.output }\n")?;
        Ok(symlink(&tofu, lab.path("tofu"))?)
    })
}

fn disks(context: &Context) -> Result<()> {
    compare(context, &read(context, "disks.yml")?, &|lab| {
        send(lab, context.repo(FOLDER).join("lvm.sh"), "/usr/local/sbin/lvm")
    })
}

fn managers(context: &Context) -> Result<()> {
    let cases = &read(context, "managers.yml")?;
    Twins::new(cases)
        .keeping_python()
        .packages(&["rpm", "supervisor", "zypper"])
        .prepare(&script(cases, "#< "))
        .survey(&script(cases, "#> "))
        .run(context)
}

/// Debian's daemon and registry, with a Compose that reports in JSON and one that does not.
fn docker(context: &Context) -> Result<()> {
    let (cases, [old, new]) = (&read(context, "docker.yml")?, context.rigs().compose()?);
    let setup = |lab: &Lab<'_>| {
        send(lab, &old, "/srv/old/cli-plugins/docker-compose")?;
        send(lab, &new, "/usr/local/lib/docker/cli-plugins/docker-compose").map(|()| Vec::new())
    };
    Twins::new(cases)
        .on_systemd()
        .packages(&["docker-registry", "docker.io"])
        .allowing_destroy()
        .setup(&setup)
        .prepare(&script(cases, "#< "))
        .survey(&script(cases, "#> "))
        .run(context)
}

/// Installs a program on the host.
fn send(lab: &Lab<'_>, program: impl AsRef<std::path::Path>, to: &str) -> Result<()> {
    let scp = lab.command("scp").arg("-F").arg(lab.hosts()?.ssh_config());
    scp.arg("-oKexAlgorithms=curve25519-sha256")
        .arg(program.as_ref())
        .arg("root@h1:/srv/sent")
        .ok()?;
    lab.ssh(1, &format!("mkdir -p $(dirname {to}) && chmod 755 /srv/sent && mv /srv/sent {to}"))?
        .ok()
        .map(drop)
}
