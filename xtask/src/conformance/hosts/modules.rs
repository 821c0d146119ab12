//! Families of modules, beside Ansible's.

use std::os::unix::fs::symlink;

use anyhow::Result;

use super::twins::Twins;
use crate::{Check, Context, Lab};

pub(in crate::conformance) const CHECKS: &[Check] = &[
    Check::new("hosts/modules/docker", docker),
    Check::new("hosts/modules/other-distributions", foreign),
    Check::new("hosts/modules/web", web),
    Check::new("hosts/modules/finding-and-editing", looking),
    Check::new("hosts/modules/waiting", |context| {
        with(context, "waiting.yml", &["python3-pexpect"])
    }),
    Check::new("hosts/modules/settings", |context| with(context, "settings.yml", SYSTEM_PACKAGES)),
    Check::new("hosts/modules/firewalls", |context| {
        with(context, "firewalls.yml", SYSTEM_PACKAGES)
    }),
    Check::new("hosts/modules/repositories", |context| {
        with(context, "repositories.yml", SYSTEM_PACKAGES)
    }),
    Check::new("hosts/modules/archives", archives),
    Check::new("hosts/modules/sources", sources),
    Check::new("hosts/modules/keys-rsync-make-terraform", others),
    Check::new("hosts/modules/disks", disks),
    Check::new("hosts/modules/supervisor-and-zypper", |context| {
        with(context, "managers.yml", &["rpm", "supervisor", "zypper"])
    }),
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

const SYSTEM_PACKAGES: &[&str] = &[
    "acl",
    "gnupg",
    "iptables",
    "kmod",
    "libcap2-bin",
    "locales",
    "python3-debian",
    "python3-pip",
    "tzdata",
    "ufw",
];

const FOLDER: &str = "xtask/src/conformance/hosts/modules";

fn read(context: &Context, name: &str) -> Result<String> {
    Ok(std::fs::read_to_string(context.repo(FOLDER).join(name))?)
}

/// For programs that may be written in Python.
fn with(context: &Context, cases: &str, packages: &[&str]) -> Result<()> {
    Twins::new(&read(context, cases)?).keeping_python().packages(packages).run(context)
}

/// With Debian's builds of their programs.
fn foreign(context: &Context) -> Result<()> {
    let program = context.repo(FOLDER).join("stand-in.sh");
    Twins::new(&read(context, "foreign.yml")?)
        .keeping_python()
        .packages(&[
            "createrepo-c",
            "dnf",
            "firewalld",
            "gnupg",
            "libarchive-tools",
            "makepkg",
            "netbase",
            "pacman-package-manager",
            "rpm",
        ])
        .setup(&|lab| send(lab, &program, "/usr/local/sbin/stand-in").map(|()| Vec::new()))
        .run(context)
}

fn looking(context: &Context) -> Result<()> {
    let setup = |lab: &Lab<'_>| {
        lab.write("parts/b", "second\n")?;
        lab.write("parts/a", "first")?;
        lab.write("run.sh", "#!/bin/sh\npwd; echo \"$#: $1\"; [ \"$1\" != 3 ]\n")?;
        lab.write("wide.j2", "é {{ 1 + 1 }}\n")?;
        lab.write("linked/file", "text\n")?;
        symlink("file", lab.path("linked/link"))?;
        Ok(Vec::new())
    };
    Twins::new(&read(context, "looking.yml")?).also_on_busybox().setup(&setup).run(context)
}

/// With curl, with wget, and with neither.
fn web(context: &Context) -> Result<()> {
    const CERTIFY: &str =
        "new='openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256'
        $new -subj /CN=ca -keyout ca.key -out ca.crt -addext keyUsage=keyCertSign &&
        $new -subj /CN=server -keyout server.key -out server.crt -CA ca.crt -CAkey ca.key \
            -addext subjectAltName=IP:10.77.0.254 -addext basicConstraints=CA:FALSE";
    context.rigs().debian_packages(&[("openssl", "openssl")])?;
    let setup = |lab: &Lab<'_>| {
        lab.command("sh").args(["-c", CERTIFY]).ok()?;
        let server = lab.ansible("python")?.arg(context.repo(FOLDER).join("server.py")).spawn()?;
        server.until(|| server.so_far().has("ready").is_ok())?;
        Ok(vec![server])
    };
    Twins::new(&read(context, "web.yml")?)
        .packages(&["ca-certificates", "curl", "wget"])
        .also_after(&["rm /usr/bin/curl", "rm /usr/bin/curl /usr/bin/wget"])
        .setup(&setup)
        .run(context)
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
        lab.write("tf/main.tf", "variable \"v\" { default = \"\" }\nvariable \"w\" {\ntype = any\ndefault = 0\n}\nresource \"terraform_data\" \"a\" { input = [var.v, var.w] }\noutput \"o\" { value = terraform_data.a.output }\n")?;
        Ok(symlink(&tofu, lab.path("tofu"))?)
    })
}

fn disks(context: &Context) -> Result<()> {
    compare(context, &read(context, "disks.yml")?, &|lab| {
        send(lab, context.repo(FOLDER).join("lvm.sh"), "/usr/local/sbin/lvm")
    })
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
        .packages(&["docker-registry", "docker.io", "python3-requests", "python3-yaml"])
        .allowing_destroy()
        .setup(&setup)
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
