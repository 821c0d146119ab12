//! A release archive and, where `dpkg-deb` is installed, a Debian package.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context as _, Result, ensure};

use crate::{Context, licences};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const SUMMARY: &str = "run the Terraform files, playbooks and manifests of a Proxmox VE lab";

/// Gives the files that it wrote to `out`.
pub fn build(context: &Context, out: &Path) -> Result<Vec<PathBuf>> {
    let stage = tempfile::tempdir()?;
    let usr = stage.path().join("usr");
    install(context, &usr)?;
    fs::create_dir_all(out)?;
    let name = format!("stead-{VERSION}-{}-{}", std::env::consts::ARCH, std::env::consts::OS);
    let archive = out.join(format!("{name}.tar.gz"));
    fs::rename(&usr, stage.path().join(&name))?;
    run(Command::new("tar").arg("-czf").arg(&archive).arg("-C").arg(stage.path()).arg(&name))?;
    fs::rename(stage.path().join(&name), &usr)?;
    let Ok(architecture) = run(Command::new("dpkg").arg("--print-architecture")) else {
        return Ok(vec![archive]);
    };
    let (architecture, libc) = (architecture.trim(), newest_glibc(&fs::read(context.stead())?)?);
    let control = format!(
        "Package: stead\nVersion: {VERSION}\nArchitecture: {architecture}\nMaintainer: The stead project\n\
         Section: admin\nPriority: optional\nDepends: libc6 (>= 2.{libc}), libgcc-s1\n\
         Recommends: ca-certificates, iproute2, openssh-client, uidmap\nDescription: {SUMMARY}\n"
    );
    write(&stage.path().join("DEBIAN/control"), control.as_bytes())?;
    fs::set_permissions(stage.path(), fs::Permissions::from_mode(0o755))?;
    let package = out.join(format!("stead_{VERSION}_{architecture}.deb"));
    run(Command::new("dpkg-deb")
        .args(["--root-owner-group", "-Zgzip", "--build"])
        .arg(stage.path())
        .arg(&package))?;
    Ok(vec![archive, package])
}

fn install(context: &Context, prefix: &Path) -> Result<()> {
    let copy = |from: &Path, to: &str| write(&prefix.join(to), &fs::read(from)?);
    copy(context.stead(), "bin/stead")?;
    fs::set_permissions(prefix.join("bin/stead"), fs::Permissions::from_mode(0o755))?;
    copy(&context.repo("packaging/stead.bash"), "share/bash-completion/completions/stead")?;
    copy(&context.repo("packaging/_stead"), "share/zsh/vendor-completions/_stead")?;
    for name in ["README.md", "README.zh.md", "ARCHITECTURE.md", "LICENSE-MIT", "LICENSE-APACHE"] {
        copy(&context.repo(name), &format!("share/doc/stead/{name}"))?;
    }
    for page in fs::read_dir(context.repo("docs"))? {
        let page = page?;
        copy(&page.path(), &format!("share/doc/stead/docs/{}", page.file_name().display()))?;
    }
    write(&prefix.join("share/doc/stead/THIRD-PARTY"), licences::check()?.as_bytes())?;

    let help =
        |command: Option<&str>| run(Command::new(context.stead()).args(command).arg("--help"));
    let overview = help(None)?;
    write(
        &prefix.join("share/man/man1/stead.1"),
        man_page("stead", SUMMARY, &overview).as_bytes(),
    )?;
    for (command, about) in
        overview.lines().filter_map(|line| line.strip_prefix("  ")?.split_once(' '))
    {
        let name = format!("stead-{command}");
        let page = man_page(&name, about.trim(), &help(Some(command))?);
        write(&prefix.join(format!("share/man/man1/{name}.1")), page.as_bytes())?;
    }
    Ok(())
}

fn man_page(name: &str, about: &str, help: &str) -> String {
    let escaped = |text: &str| {
        text.replace('\\', "\\e").replace('-', "\\-").replace('`', "\\(ga").replace('\'', "\\(aq")
    };
    let body: String =
        help.lines().flat_map(|line| ["\\&".to_owned(), escaped(line), "\n".to_owned()]).collect();
    format!(
        ".TH {} 1 \"\" \"stead {VERSION}\"\n.SH NAME\n{} \\- {}\n.SH DESCRIPTION\n.nf\n{body}.fi\n\
         .SH SEE ALSO\nThe manual in /usr/share/doc/stead/docs.\n",
        name.to_uppercase(),
        escaped(name),
        escaped(about),
    )
}

/// The minor version that the binary's symbols ask for.
fn newest_glibc(binary: &[u8]) -> Result<u32> {
    let versions = regex::bytes::Regex::new(r"GLIBC_2\.([0-9]+)")?;
    let minors = versions
        .captures_iter(binary)
        .filter_map(|it| std::str::from_utf8(&it[1]).ok()?.parse().ok());
    minors.max().context("the binary does not use glibc")
}

fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    fs::create_dir_all(path.parent().context("a file needs a folder")?)?;
    Ok(fs::write(path, bytes)?)
}

fn run(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}
