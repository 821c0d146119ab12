//! The SSH key that `user` makes with `generate_ssh_key`.

use stead_core::{Change, Effect};
use stead_host::Script;
use stead_module::{Arg, Args, Plan, Report};

use crate::remote::{Remote, Sections, script};

pub(super) const ARGS: &[Arg] = &[
    Arg::bool("generate_ssh_key").default("false"),
    Arg::str("ssh_key_type").default("rsa"),
    Arg::int("ssh_key_bits").default("0"),
    Arg::path("ssh_key_file"),
    Arg::str("ssh_key_comment"),
    Arg::str("ssh_key_passphrase").secret(),
];

const LOCATE: &str = "case $key in /*) ;; *) key=$_dir/$key ;; esac";

const DESCRIBE: &str = r#"if [ -n "$_dir" ] && [ -e "$key" ]; then
_s ssh_key_file; printf %s "$key"; _s ssh_public_key; cat "$key.pub"; _s ssh_fingerprint; ssh-keygen -lf "$key"
fi"#;

const HOME: &str = r#"_account=$(_entry passwd "$name"); _dir=${_account%:*}; _dir=${_dir##*:}
[ -d "$_dir" ] || { echo "its home $_dir does not exist" >&2; exit 1; }"#;

/// Without a terminal `ssh-keygen` reads the passphrase from its input, where `ps` cannot see it.
const GENERATE: &str = r#"_owner=$(id -u -- "$name"):$(id -g -- "$name")
[ -d "${key%/*}" ] || { mkdir -m 700 "${key%/*}" && chown -h "$_owner" "${key%/*}"; } || exit
[ "$bits" = 0 ] || set -- -b "$bits"
_detach=; ! _has setsid || _detach=setsid; rm -f "$key.new"; unset DISPLAY WAYLAND_DISPLAY SSH_ASKPASS_REQUIRE
printf '%s\n' "$passphrase" "$passphrase" |
$_detach ssh-keygen -q -t "$type" "$@" -C "${comment-ansible-generated on $(uname -n)}" -f "$key.new" >/dev/null || exit
mv -f "$key.new.pub" "$key.pub" && mv -f "$key.new" "$key" || exit
chown -h "$_owner" "$key" "$key.pub" || exit"#;

fn locate(script: Script, args: &Args) -> Script {
    let default = format!(".ssh/id_{}", args.text("ssh_key_type"));
    script.var("key", args.str("ssh_key_file").unwrap_or(&default)).then(LOCATE)
}

/// Ends a look at the account with one at its key.
pub(super) fn look(script: Script, args: &Args) -> Script {
    if args.flag("generate_ssh_key") { locate(script, args).then(DESCRIBE) } else { script }
        .then("exit 0")
}

pub(super) fn plan<'a>(plan: &mut Plan<'a>, args: &'a Args, remote: Remote<'a>, found: &Sections) {
    describe(found, &mut plan.report);
    if !args.flag("generate_ssh_key") || found.has("ssh_key_file") && !args.flag("force") {
        return;
    }
    let name = args.text("name");
    let mut script = locate(script().var("name", name).then(HOME), args)
        .var("passphrase", args.text("ssh_key_passphrase"))
        .var("type", args.text("ssh_key_type"))
        .var("bits", args.int("ssh_key_bits").unwrap_or_default().to_string());
    if let Some(comment) = args.str("ssh_key_comment") {
        script = script.var("comment", comment);
    }
    plan.step(Change::new(format!("the SSH key of {name}"), Effect::Create), move |report| {
        let found = remote
            .ask(&format!("make an SSH key for {name}"), &script.then(GENERATE).then(DESCRIBE))?;
        describe(&found, report);
        Ok(())
    });
}

fn describe(found: &Sections, report: &mut Report) {
    let names = ["ssh_key_file", "ssh_public_key", "ssh_fingerprint"].into_iter();
    report.fields.extend(names.filter(|name| found.has(name)).map(|name| (name, found.text(name))));
}
