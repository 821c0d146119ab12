//! `openssh_keypair`, with the host's ssh-keygen whichever `backend` is named.

use stead_builtins::fs::{ATTRIBUTE_ARGS, Attributes, Kind, Look, look};
use stead_builtins::remote::{Remote, Sections, with_properties};
use stead_core::{Change, Effect};
use stead_host::Script;
use stead_module::{Arg, Args, Context, Failure, Module, Plan, Spec};
use stead_template::{Dict, dict};

use crate::Result;
use stead_builtins::program::{Shell, script};

const ARGS: &[Arg] = &[
    Arg::path("path").required(),
    Arg::str("state").default("present").choices(&["present", "absent"]),
    Arg::str("type").default("rsa").choices(&[
        "rsa",
        "dsa",
        "rsa1",
        "ecdsa",
        "ed25519",
        "mldsa44-ed25519",
    ]),
    Arg::int("size"),
    Arg::str("comment"),
    Arg::bool("force").default("false"),
    Arg::str("regenerate").default("partial_idempotence").choices(&[
        "never",
        "fail",
        "partial_idempotence",
        "full_idempotence",
        "always",
    ]),
    Arg::str("passphrase").secret(),
    Arg::str("private_key_format").default("auto").choices(&["auto", "pkcs1", "pkcs8", "ssh"]),
    Arg::str("backend").default("auto").choices(&["auto", "cryptography", "opensshbin"]),
];

/// ssh-keygen takes a passphrase from a program of our choosing, which keeps it out of arguments.
/// It reads a private copy, since it refuses a key that others can read.
const KEYGEN: &str = r#"_need ssh-keygen; [ -d "${key%/*}/" ] || _die "the folder ${key%/*} does not exist"
_prepare() {
_scratch "$@"; [ -n "$passphrase" ] || return 0
printf '#!/bin/sh\nprintf "%%s\\n" "$STEAD_PASSPHRASE"\n' >"$tmp/ask"; chmod 700 "$tmp/ask"
}
_keygen() {
if [ -z "$passphrase" ]; then ssh-keygen -q -P '' -N '' "$@"
else STEAD_PASSPHRASE=$passphrase SSH_ASKPASS=$tmp/ask SSH_ASKPASS_REQUIRE=force ssh-keygen -q "$@"; fi
}
_copy() { (umask 077; cat "$key" >"$tmp/key"); }
_describe() {
_p=$key; _look private; _p=$key.pub; _look public
[ ! -f "$key.pub" ] || { _s line; cat "$key.pub"; }
[ -f "$key" ] && _copy && derived=$(_keygen -yf "$tmp/key" 2>/dev/null) || return 0
[ -z "$passphrase" ] || ! ssh-keygen -P '' -yf "$tmp/key" >/dev/null 2>&1 || return 0
_s derived; printf '%s\n' "$derived"; _s header; head -n 1 "$key"; _s print; printf '%s\n' "$derived" | ssh-keygen -lf -
}"#;

const GENERATE: &str = r#"_keygen "$@" -C "$comment" -f "$tmp/key" || exit"#;

/// Only OpenSSH's own format holds a comment.
const RESTORE: &str = r#"_copy || exit; printf '%s\n' "$line" >"$tmp/key.pub"
[ -z "$comment" ] || ! grep -q 'BEGIN OPENSSH' "$tmp/key" || _keygen -c -C "$comment" -f "$tmp/key" >/dev/null || exit"#;

const INSTALL: &str = r#"_install() {
[ ! -f "$2" ] || chown "$(stat -c %u:%g "$2")" "$1" 2>/dev/null
[ -z "$3" ] || chown "$3" "$1" || exit; chmod "$4" "$1" && mv -f "$1" "$2" || exit
}
_install "$tmp/key" "$key" "$owner" "$private_mode"; _install "$tmp/key.pub" "$key.pub" "$owner" "$public_mode"; _describe"#;

pub(crate) struct KeyPair;

impl Module for KeyPair {
    fn spec(&self) -> Spec {
        Spec::new("community.crypto.openssh_keypair").args(ARGS).args(ATTRIBUTE_ARGS)
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let (remote, path, size) = (Remote::of(context)?, args.text("path"), size(args)?);
        let attributes = Attributes::from_args(args)?;
        let script = look(script(), "given", path)
            .path("key", path)
            .var("passphrase", args.text("passphrase"))
            .var("comment", args.text("comment"))
            .then(KEYGEN);
        let found =
            remote.ask(&format!("read {path}"), &script.clone().then("_prepare; _describe"))?;
        let looks =
            [Look::read(&found, "private")?.followed(), Look::read(&found, "public")?.followed()];
        if looks[0].kind() == Some(Kind::Directory) {
            return Err(args.error("path", format!("{path} is a directory")).into());
        }
        let filename = Look::read(&found, "given")?.path;
        let mut plan = Plan::reporting(
            dict! { "size" => size, "type" => args.text("type"), "filename" => filename },
        );
        plan.report.fields.extend(describe(&found));
        if args.text("state") == "absent" {
            if looks.iter().any(|look| look.entry.is_some()) {
                let change = with_properties(
                    Change::new(path, Effect::Update),
                    describe(&found),
                    Dict::new(),
                );
                let removal = script.then(r#"rm -f "$key" "$key.pub""#);
                plan.step(change, move |_| {
                    remote.run(&format!("remove {path}"), &removal).map(drop)
                });
            }
            return Ok(plan);
        }

        let resolved = attributes.resolve(remote, looks[0].entry.as_ref())?;
        let script = script.then(r#"_prepare "${key%/*}/""#);
        let script = if needs_new_key(args, &found, size, looks[0].entry.is_some())? {
            generating(script, args, size)
        } else if let Some(line) = corrected_public_key(args, &found) {
            script.var("line", line).then(RESTORE)
        } else {
            for look in &looks {
                resolved.plan(&mut plan, remote, look, false);
            }
            return Ok(plan);
        };
        let mode = |look: &Look, usual| {
            let now = look.entry.as_ref().map_or(usual, |entry| entry.mode);
            format!(
                "{:o}",
                attributes.mode.as_ref().map_or(now, |mode| mode.bits(now, false, look.umask))
            )
        };
        let script = script
            .var("private_mode", mode(&looks[0], 0o600))
            .var("public_mode", mode(&looks[1], 0o644));
        let after = dict! { "type" => args.text("type"), "size" => size, "comment" => args.text("comment") };
        let effect = if looks[0].entry.is_some() { Effect::Update } else { Effect::Create };
        plan.step(
            with_properties(Change::new(path, effect), describe(&found), after),
            move |report| {
                let owner = resolved.for_new(Kind::File, 0).ownership()?.unwrap_or_default();
                let found = remote
                    .ask(&format!("write {path}"), &script.var("owner", owner).then(INSTALL))?;
                report.fields.extend(describe(&found));
                Ok(())
            },
        );
        Ok(plan)
    }
}

fn size(args: &Args) -> Result<Option<i64>> {
    let (size, allowed) = match (args.text("type"), args.int("size")) {
        ("rsa" | "rsa1", size) => {
            (Some(size.unwrap_or(4096)).filter(|size| *size >= 1024), "1024 or more")
        }
        ("dsa", size) => (Some(size.unwrap_or(1024)).filter(|size| *size == 1024), "1024"),
        ("ecdsa", size) => (
            Some(size.unwrap_or(256)).filter(|size| [256, 384, 521].contains(size)),
            "256, 384 or 521",
        ),
        ("ed25519", _) => return Ok(Some(256)),
        _ => return Ok(None),
    };
    let wrong = || args.error("size", format!("the size of a key of this type must be {allowed}"));
    Ok(Some(size.ok_or_else(wrong)?))
}

fn needs_new_key(args: &Args, found: &Sections, size: Option<i64>, exists: bool) -> Result<bool> {
    let policy = if args.flag("force") { "always" } else { args.text("regenerate") };
    let refuse = |problem: &str| {
        let failure = Failure::new(format!("{} {problem}", args.text("path")));
        Err(failure.hint("`regenerate: full_idempotence` or `force: true` replaces it"))
    };
    if !exists || policy == "always" {
        return Ok(true);
    }
    if !found.has("derived") {
        return if policy == "full_idempotence" {
            Ok(true)
        } else {
            refuse("is damaged, or has another passphrase")
        };
    }
    let print = found.text("print");
    let format = match found.text("header") {
        "-----BEGIN OPENSSH PRIVATE KEY-----" => "ssh",
        "-----BEGIN PRIVATE KEY-----" | "-----BEGIN ENCRYPTED PRIVATE KEY-----" => "pkcs8",
        _ => "pkcs1",
    };
    let fits = size.is_none_or(|size| print.starts_with(&format!("{size} ")))
        && print.to_lowercase().ends_with(&format!("({})", args.text("type")))
        && ["auto", format].contains(&args.text("private_key_format"));
    if !fits && policy == "fail" {
        refuse("has another type, size or format")
    } else {
        Ok(!fits && policy != "never")
    }
}

fn generating(script: Script, args: &Args, size: Option<i64>) -> Script {
    let format = match args.text("private_key_format") {
        "pkcs1" => Some("PEM"),
        "pkcs8" => Some("PKCS8"),
        _ => None,
    };
    script
        .push(["-t", args.text("type")])
        .push_option("-b", size)
        .push_option("-m", format)
        .then(GENERATE)
}

/// A public key, and its comment.
fn split(line: &str) -> (&str, &str) {
    line.match_indices(' ').nth(1).map_or((line, ""), |(end, _)| (&line[..end], &line[end + 1..]))
}

/// The line for the `.pub` file, if it holds another.
fn corrected_public_key(args: &Args, found: &Sections) -> Option<String> {
    let ((key, _), (stored, comment)) = (split(found.text("derived")), split(found.text("line")));
    let is_right =
        key == stored && args.str("comment").is_none_or(|wanted| wanted.trim() == comment);
    (!is_right).then(|| format!("{key} {}", args.text("comment")).trim_end().to_owned())
}

fn describe(found: &Sections) -> Dict {
    let (key, comment) = split(found.text("line"));
    let fingerprint = found.text("print").split(' ').nth(1).unwrap_or_default();
    dict! { "fingerprint" => fingerprint, "public_key" => key, "comment" => comment }
}
