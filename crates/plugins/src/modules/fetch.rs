//! Gets a package from a repository, a web server or a folder.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine};
use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, SHA256, SHA512};
use stead_core::{Diagnostic, Result};
use stead_web::shown;
use url::Url;

use super::source::{ModuleSource, Package};
use crate::files::Staging;
use crate::remote::{body, join};
use crate::{Workdir, archive, hash};

const MAX_REFERRALS: usize = 10;

/// Puts the package at `staging`, and gives the folder in it that a server referred us to.
pub(super) fn fetch(workdir: &Workdir, address: &str, staging: &Staging) -> Result<String> {
    let (mut address, mut subdir) = (address.to_owned(), String::new());
    for referrals in 0..MAX_REFERRALS {
        let (forced, mut url) = parse(&address)?;
        match (forced.unwrap_or(url.scheme()), url.to_file_path()) {
            ("git", _) => clone(workdir, url, &staging.path())?,
            // A server has no business with this machine's files.
            ("file", Ok(path)) if referrals == 0 => match archive_kind(&mut url) {
                Some(kind) => archive::unpack(&path, &kind, &staging.path())?,
                None => staging.link_to(&path)?,
            },
            ("http" | "https", _) => {
                let Some(kind) = archive_kind(&mut url) else {
                    let (next, inner) = follow(&url, &referral(workdir, &url)?)?;
                    (address, subdir) = (next, format!("{inner}/{subdir}"));
                    continue;
                };
                download(workdir, url, &kind, &staging.path())?;
            }
            (scheme, _) => {
                return Err(Diagnostic::error(format!("modules cannot be fetched by `{scheme}`")));
            }
        }
        return Ok(subdir);
    }
    Err(Diagnostic::error("the servers refer to one another without end"))
}

fn parse(address: &str) -> Result<(Option<&str>, Url)> {
    let forced = address.split_once("::").filter(|it| !it.0.contains('/'));
    let url = Url::parse(forced.map_or(address, |it| it.1));
    Ok((
        forced.map(|it| it.0),
        url.map_err(|error| Diagnostic::error(format!("the source is not a URL: {error}")))?,
    ))
}

/// For messages.
pub(super) fn describe(address: &str) -> String {
    parse(address).map(|(_, url)| shown(&url)).unwrap_or_default()
}

/// The package and the folder in it that the server at `base` means by `location`.
pub(super) fn follow(base: &Url, location: &str) -> Result<(String, String)> {
    let is_relative = ["/", "./", "../"].iter().any(|start| location.starts_with(start));
    let location = if is_relative { join(base, location)?.into() } else { location.to_owned() };
    match location.parse()? {
        ModuleSource { package: Package::Remote(address), subdir } => Ok((address, subdir)),
        ModuleSource { .. } => {
            Err(Diagnostic::error(format!("{} refers to a registry", shown(base))))
        }
    }
}

/// Removes a parameter that is for us and not for the server. The others keep their spelling.
fn take(url: &mut Url, name: &str) -> Option<String> {
    let value = url.query_pairs().find(|pair| pair.0 == name)?.1.into_owned();
    let others: Vec<_> =
        url.query()?.split('&').filter(|it| it.split('=').next() != Some(name)).collect();
    let others = Some(others.join("&")).filter(|it| !it.is_empty());
    url.set_query(others.as_deref());
    Some(value)
}

fn archive_kind(url: &mut Url) -> Option<String> {
    let by_name = archive::KINDS.into_iter().find(|kind| url.path().ends_with(&format!(".{kind}")));
    take(url, "archive").or(by_name.map(str::to_owned)).filter(|kind| kind != "false")
}

/// With the login that `~/.netrc` has for the host, unless it has one of its own.
fn with_login(workdir: &Workdir, mut url: Url) -> Url {
    let stored = url.host_str().and_then(|host| stead_web::netrc_login(&workdir.env, host));
    if let Some((user, password)) = stored.filter(|_| url.username().is_empty()) {
        let _ = (url.set_username(&user), url.set_password(password.as_deref()));
    }
    url
}

fn download(workdir: &Workdir, mut url: Url, kind: &str, into: &Path) -> Result<()> {
    let checksum = take(&mut url, "checksum");
    let file = workdir.download(&with_login(workdir, url), None)?;
    if let Some(expected) = checksum.as_deref().and_then(|it| it.rsplit(':').next()) {
        let algorithm = [&SHA1_FOR_LEGACY_USE_ONLY, &SHA256, &SHA512]
            .into_iter()
            .find(|it| it.output_len() * 2 == expected.len());
        let algorithm = algorithm.ok_or_else(|| {
            Diagnostic::error("`checksum` must be a SHA-1, SHA-256 or SHA-512 hash")
        })?;
        if !hash::of_file(algorithm, file.path())?.eq_ignore_ascii_case(expected) {
            return Err(Diagnostic::error("the archive does not have the `checksum` in its URL"));
        }
    }
    archive::unpack(file.path(), kind, into)
}

/// A URL that is no archive says where the module is, in a header or in its page.
fn referral(workdir: &Workdir, url: &Url) -> Result<String> {
    let mut asked = with_login(workdir, url.clone());
    asked.query_pairs_mut().append_pair("terraform-get", "1");
    let nothing = || {
        Diagnostic::error(format!("there is no module at {}", shown(url))).hint(
            "a repository needs `git::` in front, and an archive with no extension `?archive=zip`",
        )
    };
    let response = workdir.get(&asked, None)?.ok_or_else(nothing)?;
    if let Some(location) =
        response.headers().get("x-terraform-get").and_then(|it| it.to_str().ok())
    {
        return Ok(location.to_owned());
    }
    let page = String::from_utf8_lossy(&body(response)?).replace('\'', "\"");
    let tag = page
        .split(['<', '>'])
        .find(|tag| tag.starts_with("meta") && tag.contains("\"terraform-get\""));
    let content = tag.and_then(|tag| tag.split_once("content=\"")?.1.split('"').next());
    content.map(|it| it.replace("&amp;", "&")).ok_or_else(nothing)
}

fn clone(workdir: &Workdir, mut url: Url, into: &Path) -> Result<()> {
    let (revision, depth, key) =
        (take(&mut url, "ref"), take(&mut url, "depth"), take(&mut url, "sshkey"));
    if revision.as_ref().is_some_and(|it| it.starts_with('-')) {
        return Err(Diagnostic::error("`ref` cannot start with a dash"));
    }
    let mut env = workdir.env.clone();
    let key_file = key.map(|key| write_key(&key)).transpose()?;
    if let Some(file) = &key_file {
        let ssh =
            format!("{} -i \"$STEAD_GIT_KEY\"", env.non_empty("GIT_SSH_COMMAND").unwrap_or("ssh"));
        env = env.with("STEAD_GIT_KEY", file.path().to_string_lossy()).with("GIT_SSH_COMMAND", ssh);
    }
    // A password or a token reaches git through its environment, and so stays out of the clone too.
    let with_secret = url.to_string();
    if url.scheme().starts_with("http") && (url.password().is_some() || !url.username().is_empty())
    {
        let _ = (url.set_username(""), url.set_password(None));
        let count: usize = env.get("GIT_CONFIG_COUNT").and_then(|it| it.parse().ok()).unwrap_or(0);
        env = env
            .with(format!("GIT_CONFIG_KEY_{count}"), format!("url.{with_secret}.insteadOf"))
            .with(format!("GIT_CONFIG_VALUE_{count}"), url.as_str())
            .with("GIT_CONFIG_COUNT", (count + 1).to_string());
    }
    let git = |arguments: &[&str]| {
        let mut command = Command::new("git");
        // Set for a hook of another repository, these would lead git there.
        let own =
            env.iter().filter(|it| !matches!(it.0, "GIT_DIR" | "GIT_WORK_TREE" | "GIT_INDEX_FILE"));
        command.args(arguments).current_dir(into).env_clear().envs(own).stdin(Stdio::null());
        let output = command.output().map_err(|error| {
            Diagnostic::io("run", Path::new("git"), &error)
                .hint("a module in a repository needs git")
        })?;
        let said = String::from_utf8_lossy(&output.stderr).replace(&with_secret, url.as_str());
        let failure =
            || Diagnostic::error(format!("`git {}` failed", arguments[0])).detail(said.trim());
        if output.status.success() { Ok(()) } else { Err(failure()) }
    };
    std::fs::create_dir(into).map_err(|error| Diagnostic::io("make", into, &error))?;
    let depth = depth.map(|depth| format!("--depth={depth}"));
    let branch = depth.as_ref().and(revision.as_ref()).map(|it| format!("--branch={it}"));
    let options: Vec<&str> = depth.iter().chain(&branch).map(String::as_str).collect();
    git(&[&["clone", "--quiet"], &options[..], &["--", url.as_str(), "."]].concat())?;
    if let Some(revision) = revision.filter(|_| branch.is_none()) {
        git(&["checkout", "--quiet", &revision, "--"])?;
    }
    if into.join(".gitmodules").exists() {
        git(&["submodule", "update", "--quiet", "--init", "--recursive"])?;
    }
    Ok(())
}

fn write_key(encoded: &str) -> Result<tempfile::NamedTempFile> {
    let key = BASE64_STANDARD.decode(encoded.replace(' ', "+"));
    let key = key.map_err(|_| Diagnostic::error("`sshkey` must be a private key in base64"))?;
    let file =
        tempfile::NamedTempFile::new().and_then(|mut file| file.write_all(&key).map(|()| file));
    file.map_err(|error| Diagnostic::io("write in", &std::env::temp_dir(), &error))
}
