//! The host's name, now and after a reboot.

use stead_builtins::Result;
use stead_builtins::config::{Config, reading, with_line};
use stead_builtins::remote::{Remote, Sections, script};
use stead_core::{Change, Effect};
use stead_module::{Arg, Args, Context, Module, Plan, Report, Spec};
use stead_template::dict;

const ARGS: &[Arg] = &[
    Arg::str("name").required(),
    Arg::str("use")
        .choices(&["alpine", "debian", "openrc", "redhat", "sles", "systemd"])
        .unsupported_choices(&[
            "darwin", "freebsd", "generic", "macos", "macosx", "openbsd", "solaris",
        ]),
];

const LOOK: &str = r#"_s running; uname -n
if [ -n "$use" ]; then :
elif [ -d /run/systemd/system ]; then use=systemd
elif [ -e /etc/alpine-release ]; then use=alpine
elif [ -e /etc/gentoo-release ]; then use=openrc
elif [ -e /etc/redhat-release ] && [ -e /etc/sysconfig/network ]; then use=redhat
elif [ "$(uname -s)" != Linux ]; then echo 'only Linux is supported' >&2; exit 1
fi
_s use; echo "$use"
case $use in
openrc) _p=/etc/conf.d/hostname ;; redhat) _p=/etc/sysconfig/network ;; sles) _p=/etc/HOSTNAME ;; *) _p=/etc/hostname ;;
esac; _read f"#;

const FQDN: &str = "_s fqdn; { if _has timeout; then timeout 2 hostname -f; else hostname -f; fi || uname -n; } 2>/dev/null";

const WITH_SYSTEMD: &str = r#"hostnamectl --pretty --static set-hostname "$name" || exit
[ "$(uname -n)" = "$name" ] || hostnamectl --transient set-hostname "$name" || exit"#;

pub(crate) struct Hostname;

impl Module for Hostname {
    fn spec(&self) -> Spec {
        Spec::new("ansible.builtin.hostname").args(ARGS)
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let (remote, name) = (Remote::of(context)?, args.text("name"));
        // Two of the files are read by a shell.
        let is_odd = |c: char| c.is_control() || r#""'`$\;&|<>()"#.contains(c);
        if name.is_empty() || name.len() > 64 || name.starts_with('-') || name.contains(is_odd) {
            let error = args.error("name", format!("`{name}` cannot be the name of a host"));
            return Err(error.hint("use up to 64 letters, digits, dashes and dots").into());
        }
        let probe = reading().var("use", args.text("use")).then(LOOK).then(FQDN);
        let found = remote.ask("read the host's name", &probe)?;
        let (file, running) = (Config::found(&found, "f")?, found.text("running"));
        let mut plan = Plan::reporting(dict! { "name" => name });
        describe(name, &found, &mut plan.report);

        let (prefix, line) = match found.text("use") {
            "openrc" => ("hostname=", format!("hostname=\"{name}\"")),
            "redhat" => ("HOSTNAME=", format!("HOSTNAME={name}")),
            _ => ("", name.to_owned()),
        };
        let is_own = move |line: &str| line.trim().starts_with(prefix) && !line.starts_with('#');
        let stored = file.text().lines().find(|line| is_own(line)).unwrap_or_default();
        let stored = stored.trim().trim_start_matches(prefix).trim_matches('"');
        let set = match found.text("use") {
            "systemd" | "debian" => (stored != name || running != name).then_some(WITH_SYSTEMD),
            way => {
                if stored != name {
                    file.edit(move |text| with_line(text, is_own, Some(&line)))
                        .plan(&mut plan, remote)?;
                }
                (way == "alpine" && running != name).then_some(r#"hostname "$name" || exit"#)
            }
        };
        if let Some(set) = set {
            let before = if running == name { stored } else { running };
            let change = Change::new("the host's name", Effect::Update)
                .with_diff(format!("hostname = {before}\n"), format!("hostname = {name}\n"));
            plan.step(change, move |report| {
                let script = script().var("name", name).then(set).then(FQDN);
                describe(name, &remote.ask("set the host's name", &script)?, report);
                Ok(())
            });
        }
        Ok(plan)
    }
}

fn describe(name: &str, found: &Sections, report: &mut Report) {
    let fqdn = found.text("fqdn");
    report.set_facts(dict! {
        "ansible_hostname" => name.split('.').next(), "ansible_nodename" => name,
        "ansible_fqdn" => fqdn, "ansible_domain" => fqdn.split_once('.').unwrap_or_default().1,
    });
}
