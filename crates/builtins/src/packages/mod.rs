//! Packages, their sources and keys, and `package`, which picks the host's manager.

mod apk;
mod apt;
mod apt_get;
mod apt_key;
mod apt_repository;
mod deb822;
mod debconf;
mod debian_version;
mod dnf;
mod dpkg;
mod facts;
mod openpgp;
mod pacman;
mod pip;
mod pipx;
mod rpm_key;
mod snap;
mod transaction;
mod yum_repository;
mod zypper;

use stead_module::Registry;
use stead_module::{Arg, Args, Context, Failure, Module, Plan, Spec};
use stead_template::{Dict, Value};

use crate::Result;
use crate::remote::{Remote, script};

/// Leaves the name of the host's package manager in `$manager`, unless that is set already.
pub(crate) const DETECT: &str = r#"[ -n "$manager" ] || for _m in dnf5 dnf yum pacman apk zypper apt-get; do
if _has $_m && { [ $_m = apt-get ] || [ ! -e /etc/debian_version ]; }; then manager=${_m%-get}; break; fi
done; _s manager; echo "$manager""#;

const STATE: Arg = Arg::str("state").default("present").choices(&["absent", "present"]);

/// The states of a package, with their older names.
const STATES: &[&str] = &["absent", "installed", "latest", "present", "removed"];

struct Package;

pub(crate) fn register(registry: &mut Registry) {
    registry.add(apk::Apk);
    registry.add(apt::Apt);
    registry.add(apt_key::AptKey);
    registry.add(apt_repository::AptRepository);
    registry.add(deb822::Deb822Repository);
    registry.add(debconf::Debconf);
    registry.add(debconf::DpkgSelections);
    registry.add(dnf::Dnf);
    registry.add(facts::PackageFacts);
    registry.add(Package);
    registry.add(pacman::Pacman);
    registry.add(pip::Pip);
    registry.add(pipx::Pipx);
    registry.add(rpm_key::RpmKey);
    registry.add(snap::Snap);
    registry.add(crate::fs::Labelled(yum_repository::YumRepository));
}

fn is_removal(args: &Args) -> bool {
    matches!(args.text("state"), "absent" | "removed")
}

impl Module for Package {
    /// Which arguments are right is known only with the manager.
    fn spec(&self) -> Spec {
        let spec = Spec::new("ansible.builtin.package").args(apt::ARGS).args(apt_get::UPDATE_ARGS);
        let spec = spec.args(&[Arg::str("use").default("auto")]);
        [dnf::ARGS, pacman::ARGS, apk::ARGS].concat().iter().fold(spec, |spec, arg| {
            if spec.arg(arg.name()).is_some() { spec } else { spec.args(&[Arg::raw(arg.name())]) }
        })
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
            ("zypper", _) => zypper::plan(bind(zypper::spec())?, remote),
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
