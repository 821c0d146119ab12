//! A line of apt's lists of sources.

use stead_module::{Arg, Args, Context, Failure, Module, Plan, Spec};
use stead_template::{Value, dict};

use crate::Result;
use crate::config::{Config, Edit, read_in, reading, with_line};
use crate::remote::Remote;
use crate::words::require;

use super::apt_get::{AptGet, UPDATE_ARGS};
use super::apt_key::{receive, rewrite};
use crate::fs::Mode;
use crate::web::download;
use stead_openpgp::normal_id;

const ARGS: &[Arg] = &[
    Arg::str("repo").required(),
    super::STATE,
    Arg::str("filename"),
    Arg::raw("mode"),
    Arg::str("codename"),
    Arg::bool("update_cache").aliases(&["update-cache"]).default("true"),
    Arg::bool("validate_certs").default("true"),
    // Either value holds: nothing has to be installed.
    Arg::bool("install_python_apt"),
];

const LOOK: &str = r"_s codename; sed -n 's/^\(UBUNTU\|VERSION\)_CODENAME=//p' /etc/os-release | tail -n 1
_read_all list /etc/apt/sources.list /etc/apt/sources.list.d/*.list";

pub(super) struct AptRepository;

impl Module for AptRepository {
    fn spec(&self) -> Spec {
        Spec::new("ansible.builtin.apt_repository").args(ARGS).args(UPDATE_ARGS)
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let (remote, repo) = (Remote::of(context)?, args.text("repo").trim());
        let probe = || require(reading(), "apt-get");
        let found = remote.ask("read apt's sources", &probe().then(LOOK))?;
        let codename = args.str("codename").unwrap_or(found.text("codename").trim_matches('"'));
        let ppa = repo.strip_prefix("ppa:").map(|ppa| ppa.split_once('/').unwrap_or((ppa, "ppa")));
        let line = ppa.map(|(owner, name)| {
            format!("deb https://ppa.launchpadcontent.net/{owner}/{name}/ubuntu {codename} main")
        });
        let Some((true, source)) =
            source_of(line.as_deref().unwrap_or(repo)).filter(|(_, source)| !source.contains('\n'))
        else {
            let error = args.error("repo", "`repo` is not a line for sources.list");
            return Err(error.hint("write it as: deb [OPTIONS] URL SUITE COMPONENT").into());
        };
        let present = args.text("state") == "present";
        let mut edits = edits_of(&Config::all(&found, "list")?, source, present);
        let is_new = present && edits.is_empty();
        if is_new {
            let stem =
                if ppa.is_some() { stem(&format!("{repo}_{codename}")) } else { stem(source) };
            let name = format!("{}.list", args.str("filename").unwrap_or(&stem));
            let folder = if name.starts_with('/') { "" } else { "/etc/apt/sources.list.d" };
            let found = remote.ask(
                "read apt's sources",
                &read_in(probe(), "f", folder, name.trim_start_matches('/')),
            )?;
            let (file, source) = (Config::found(&found, "f")?, source.to_owned());
            let mode =
                Mode::from_arg(args, "mode")?.or((!file.exists()).then_some(Mode::Bits(0o644)));
            edits.push(
                file.edit(move |text| with_line(text, |line| line == source, Some(&source)))
                    .mode(mode),
            );
        }
        edits.retain(|edit| edit.change().is_some());

        let paths = |wanted: fn(&&Edit<'_>) -> bool| {
            edits.iter().filter(wanted).map(|edit| edit.file().path()).collect::<Value>()
        };
        let mut plan = Plan::reporting(dict! {
            "repo" => args.text("repo"), "state" => args.text("state"),
            "sources_added" => paths(|edit| !edit.file().exists()),
            "sources_removed" => paths(|edit| edit.result().is_none()),
        });
        let Some(change) = edits.first().and_then(Edit::change) else { return Ok(plan) };
        plan.step(change, move |_| {
            if let Some((owner, name)) = ppa.filter(|_| present) {
                trust_ppa(args, remote, owner, name)?;
            }
            let previous =
                edits.iter().map(|edit| edit.apply(remote)).collect::<Result<Vec<_>>>()?;
            let updated = if args.flag("update_cache") {
                AptGet { args, remote }.update().map(drop)
            } else {
                Ok(())
            };
            // A source that cannot be read would fail every later update.
            updated.or_else(|failure| {
                previous.into_iter().try_for_each(|old| old.restore(remote)).and(Err(failure))
            })
        });
        Ok(plan)
    }
}

/// Whether a line is enabled, and its source without a comment. `None` if it holds no source.
fn source_of(line: &str) -> Option<(bool, &str)> {
    let disabled = line.trim().strip_prefix('#');
    let source = disabled.unwrap_or(line).split('#').next()?.trim();
    let is_whole = match place(source)?.split_whitespace().collect::<Vec<_>>()[..] {
        [_, folder] => folder.ends_with('/'),
        [_, suite, _, ..] => !suite.ends_with('/'),
        _ => false,
    };
    is_whole.then_some((disabled.is_none(), source))
}

/// What follows the type and the options.
fn place(source: &str) -> Option<&str> {
    let ("deb" | "deb-src", rest) = source.split_once(char::is_whitespace)? else { return None };
    let rest = rest.trim_start();
    Some(if rest.starts_with('[') { rest.split_once(']')?.1 } else { rest })
}

/// A file name made of the URL, without its scheme and login.
fn stem(source: &str) -> String {
    let url = place(source).unwrap_or(source).split_whitespace().next().unwrap_or_default();
    let url = url.split_once("://").map_or(url, |(_, rest)| rest);
    let url = url.split_once('@').map_or(url, |(_, rest)| rest);
    let words = url.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_")
}

/// An edit for each file that has the source, even if only in a comment.
fn edits_of<'a>(files: &[Config], source: &str, present: bool) -> Vec<Edit<'a>> {
    let has = |file: &Config, enabled| {
        file.text().lines().any(|line| source_of(line) == Some((enabled, source)))
    };
    // To enable a second copy would only make apt warn.
    let wakes = present && !files.iter().any(|file| has(file, true));
    let edits = files.iter().filter(|file| has(file, !wakes)).map(|file| {
        let source = source.to_owned();
        file.rewrite(move |text| {
            let lines = text?.split_inclusive('\n').filter_map(|line| match source_of(line) {
                Some((true, found)) if found == source && !present => None,
                Some((false, found)) if found == source && wakes => {
                    Some(line.trim_start_matches(['#', ' ', '\t']))
                }
                _ => Some(line),
            });
            Some(lines.collect::<String>()).filter(|text| !text.is_empty())
        })
    });
    edits.collect()
}

fn trust_ppa(args: &Args, remote: Remote<'_>, owner: &str, name: &str) -> Result<()> {
    if [owner, name].concat().contains(|c: char| !c.is_ascii_alphanumeric() && !"+-._".contains(c))
    {
        return Err(args
            .error("repo", format!("`{owner}/{name}` is not the name of a PPA"))
            .into());
    }
    let answer =
        download(remote, args, &format!("https://api.launchpad.net/1.0/~{owner}/+archive/{name}"))?;
    let answer: serde_json::Value = serde_json::from_slice(&answer).unwrap_or_default();
    let id = answer["signing_key_fingerprint"].as_str().and_then(normal_id);
    let id =
        id.ok_or_else(|| Failure::new(format!("Launchpad names no key for {owner}/{name}")))?;
    let key = receive(args, remote, "hkp://keyserver.ubuntu.com:80", &id)?;
    rewrite(
        remote,
        &format!("/etc/apt/trusted.gpg.d/{owner}-ubuntu-{name}.gpg"),
        |old| old.has(&id),
        &key,
    )
}
