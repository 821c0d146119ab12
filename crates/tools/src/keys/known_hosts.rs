//! `known_hosts`: names, patterns and hashes are matched here, so the host needs no ssh-keygen.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ring::hmac;
use stead_builtins::fs::{Attributes, WriteOptions};
use stead_builtins::remote::Remote;
use stead_builtins::text::{Edited, Target, lines};
use stead_module::{Arg, Args, Context, Failure, Module, Plan, Spec};

use crate::Result;

const ARGS: &[Arg] = &[
    Arg::str("name").aliases(&["host"]).required(),
    Arg::str("key"),
    Arg::path("path").default("~/.ssh/known_hosts"),
    Arg::bool("hash_host").default("false"),
    Arg::str("state").default("present").choices(&["absent", "present"]),
];

pub(crate) struct KnownHosts;

#[derive(Clone, Copy)]
struct Line<'t> {
    /// `@cert-authority`, `@revoked` or nothing.
    marker: &'t str,
    hosts: &'t str,
    kind: &'t str,
    key: &'t str,
}

impl Module for KnownHosts {
    fn spec(&self) -> Spec {
        Spec::new("ansible.builtin.known_hosts").args(ARGS)
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let (remote, host) = (Remote::of(context)?, args.text("name").to_lowercase());
        let keys = keys(args, &host)?;
        let is_wanted = args.text("state") == "present";
        if is_wanted && keys.is_empty() {
            return Err(Failure::new("`state: present` needs `key`"));
        }
        let target = Target::read(remote, args.text("path"))?;
        let look = target.look.clone();
        let edit = move |text: &str| Ok(Edited::new(edit(text, &host, &keys, is_wanted), ""));
        let (mut plan, _) =
            target.plan_with(remote, &Attributes::default(), WriteOptions::default(), "", edit)?;
        plan.report.fields = ARGS.iter().map(|arg| (arg.name(), args.get(arg.name()))).collect();
        plan.set("path", &look.path);
        look.describe(&mut plan.report);
        if plan.changes().next().is_some() {
            plan.afterwards(move |report| {
                Target::read(remote, &look.path)?.look.describe(report);
                Ok(())
            });
        }
        Ok(plan)
    }
}

/// The lines of `key`, which may be all that ssh-keyscan printed.
fn keys(args: &Args, host: &str) -> Result<Vec<String>> {
    if host.contains(',') {
        return Err(args.error("name", "`name` takes one host, not a list").into());
    }
    let written = args.text("key").lines().map(str::trim);
    let key = |text: &str| {
        let line = Line::parse(text)
            .ok_or_else(|| args.error("key", "`key` must be a host, a key type and a key"))?;
        if args.flag("hash_host") {
            let mut salt = [0; 20];
            getrandom::fill(&mut salt)
                .map_err(|error| Failure::new(format!("no random numbers: {error}")))?;
            let start = line.marker.len();
            return Ok(text[..start].to_owned()
                + &text[start..].replacen(line.hosts, &hashed(host, &salt), 1));
        }
        if !line.is_for(host) {
            return Err(args.error("key", format!("`key` is for another host than {host}")).into());
        }
        Ok(text.to_owned())
    };
    written.filter(|line| !line.is_empty() && !line.starts_with('#')).map(key).collect()
}

fn edit(text: &str, host: &str, keys: &[String], is_wanted: bool) -> String {
    let mut lines = lines(text);
    let is_ours = |text: &str, test: &dyn Fn(Line<'_>) -> bool| {
        Line::parse(text).is_some_and(|line| line.is_for(host) && test(line))
    };
    if keys.is_empty() {
        lines.retain(|text| !is_ours(text, &|line| line.marker.is_empty()));
    }
    for (text, new) in keys.iter().filter_map(|text| Some((text, Line::parse(text)?))) {
        // A host has one key of each type, but any number of authorities and revoked keys.
        let is_rival = |old: Line<'_>| {
            (old.marker, old.kind) == (new.marker, new.kind)
                && (old.marker.is_empty() || old.key == new.key)
        };
        let is_same = |old: Line<'_>| {
            is_rival(old)
                && old.key == new.key
                && (old.hosts == new.hosts || old.is_hashed() && new.is_hashed())
        };
        if is_wanted && lines.iter().any(|text| is_ours(text, &is_same)) {
            continue;
        }
        lines.retain(|text| !is_ours(text, &is_rival));
        if is_wanted {
            let end =
                if lines.last().is_some_and(|last| !last.ends_with('\n')) { "\n" } else { "" };
            lines.push(format!("{end}{text}\n"));
        }
    }
    lines.concat()
}

fn hashed(host: &str, salt: &[u8]) -> String {
    let digest =
        hmac::sign(&hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, salt), host.as_bytes());
    format!("|1|{}|{}", BASE64_STANDARD.encode(salt), BASE64_STANDARD.encode(digest))
}

impl<'t> Line<'t> {
    fn parse(text: &'t str) -> Option<Self> {
        let mut words = text.split_whitespace().peekable();
        let marker = words.next_if(|word| word.starts_with('@')).unwrap_or_default();
        let hosts = words.next().filter(|word| !word.starts_with('#'))?;
        Some(Self { marker, hosts, kind: words.next()?, key: words.next()? })
    }

    fn is_hashed(self) -> bool {
        self.hosts.starts_with("|1|")
    }

    fn is_for(self, host: &str) -> bool {
        if self.is_hashed() {
            let salt =
                self.hosts.split('|').nth(2).and_then(|salt| BASE64_STANDARD.decode(salt).ok());
            return salt.is_some_and(|salt| hashed(host, &salt) == self.hosts);
        }
        let matches = |pattern: &str| {
            let pattern = pattern.to_lowercase().replace('[', "[[]").replace("**", "*");
            glob::Pattern::new(&pattern).is_ok_and(|pattern| pattern.matches(host))
        };
        let mut patterns = self.hosts.split(',');
        !patterns.clone().filter_map(|pattern| pattern.strip_prefix('!')).any(matches)
            && patterns.any(matches)
    }
}
