//! `apt`, and `package`, which picks the host's manager.

mod apt;
mod apt_get;
mod dpkg;
mod others;

use stead_module::{Arg, Args, Context, Failure, Module, Plan, Spec};

use crate::Result;
use crate::remote::{Remote, script};

/// Leaves the name of the host's package manager in `$manager`, unless that is set already.
pub(crate) const DETECT: &str = r#"[ -n "$manager" ] || for _m in dnf5 dnf yum pacman apk zypper apt-get; do
if _has $_m && { [ $_m = apt-get ] || [ ! -e /etc/debian_version ]; }; then manager=${_m%-get}; break; fi
done; _s manager; echo "$manager""#;

pub(crate) struct Apt;
pub(crate) struct Package;

impl Module for Apt {
    fn spec(&self) -> Spec {
        apt::spec("ansible.builtin.apt")
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        plan(args, Remote::of(context)?, "apt")
    }
}

impl Module for Package {
    fn spec(&self) -> Spec {
        apt::spec("ansible.builtin.package").args(&[Arg::str("use").default("auto")])
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let wanted = args.text("use").rsplit('.').next().filter(|name| *name != "auto");
        plan(args, Remote::of(context)?, wanted.unwrap_or_default())
    }
}

/// One script finds the manager, unless it is `given`, and asks that manager what is installed.
fn plan<'a>(args: &'a Args, remote: Remote<'a>, given: &str) -> Result<Plan<'a>> {
    let names: Vec<&str> = args.strings("name").into_iter().map(str::trim).collect();
    // A first dash makes an option, and apt takes a last one to mean "remove".
    let is_odd = |name: &&&str| name.is_empty() || name.starts_with('-') || name.ends_with('-');
    if let Some(name) = names.iter().find(is_odd) {
        return Err(args.error("name", format!("`{name}` is not the name of a package")).into());
    }
    let probe = script().var("manager", given).then(DETECT).then("set --").words(&names);
    let probe = dpkg::look(probe.then(others::LOOK), args);
    let found = remote.ask("list the installed packages", &probe)?;
    match found.text("manager") {
        "apt" => apt::plan(args, remote, &names, &found),
        "" => Err(Failure::new("the host has no package manager that is supported")),
        manager => others::plan(args, remote, manager, &names, &found),
    }
}
