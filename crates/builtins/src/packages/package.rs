//! `package`, which picks the host's manager.

use stead_module::{Arg, Args, Context, Failure, Module, Plan, Spec};
use stead_template::{Dict, Value};

use super::{DETECT, apk, apt, apt_get, dnf, pacman, zypper};
use crate::Result;
use crate::remote::{Remote, script};

pub(super) struct Package;

impl Module for Package {
    /// Which arguments are right is known only with the manager.
    fn spec(&self) -> Spec {
        let spec = Spec::new("ansible.builtin.package").args(apt::ARGS).args(apt_get::UPDATE_ARGS);
        let spec = spec.args(&[Arg::str("use").default("auto")]);
        [dnf::ARGS, pacman::ARGS, apk::ARGS, zypper::ARGS].concat().iter().fold(
            spec,
            |spec, arg| {
                if spec.arg(arg.name()).is_some() {
                    spec
                } else {
                    spec.args(&[Arg::raw(arg.name())])
                }
            },
        )
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let remote = Remote::of(context)?;
        let mut manager = known_manager(args, context)?;
        let mut found = None;
        if matches!(manager.as_str(), "" | "apt") {
            // The script that finds the manager also asks apt, which it most often is.
            let answer = apt::probe(args, remote, script().var("manager", &manager).then(DETECT))?;
            answer.found.text("manager").clone_into(&mut manager);
            found = Some(answer);
        }
        let given = args.all().iter().filter(|(name, _)| {
            name.as_str().is_some_and(|name| name != "use" && args.is_given(name))
        });
        let given: Dict = given.collect();
        let bind = |spec: Spec| Args::bind(&spec, &given, context.env());
        match (manager.as_str(), found) {
            ("apt", Some(found)) => bind(apt::Apt.spec())
                .map_err(Failure::from)
                .and_then(|_| apt::plan(args, remote, found)),
            ("dnf" | "dnf4" | "dnf5" | "yum" | "yum4", _) => {
                dnf::plan(bind(dnf::Dnf.spec())?, remote)
            }
            ("pacman", _) => pacman::plan(bind(pacman::Pacman.spec())?, remote),
            ("apk", _) => apk::plan(bind(apk::Apk.spec())?, remote),
            ("zypper", _) => zypper::plan(&bind(zypper::Zypper.spec())?, remote),
            ("", _) => Err(Failure::new("the host has no package manager that is supported")),
            (other, _) => {
                Err(Failure::new(format!("the package manager `{other}` is not supported yet")))
            }
        }
    }
}

/// From the task, a variable or the facts. Empty if the host has to be asked.
fn known_manager(args: &Args, context: &dyn Context) -> Result<String> {
    let named = if args.text("use") == "auto" {
        match context.variable("ansible_package_use")? {
            None => {
                context.variable("ansible_facts")?.and_then(|facts| facts.get("pkg_mgr").cloned())
            }
            named => named,
        }
    } else {
        args.get("use").cloned()
    };
    let name = named.as_ref().and_then(Value::as_str).and_then(|name| name.rsplit('.').next());
    Ok(name.filter(|name| !matches!(*name, "auto" | "unknown")).unwrap_or_default().to_owned())
}
