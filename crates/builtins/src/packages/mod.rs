//! Packages, their sources and keys.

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
mod npm;
mod package;
mod pacman;
mod pip;
mod pipx;
mod rpm_key;
mod snap;
mod transaction;
mod yum_repository;
mod zypper;

use stead_module::{Arg, Args, Registry};

use self::package::Package;

/// Leaves the name of the host's package manager in `$manager`, unless that is set already.
pub(crate) const DETECT: &str = r#"[ -n "$manager" ] || for _m in dnf5 dnf yum pacman apk zypper apt-get; do
if _has $_m && { [ $_m = apt-get ] || [ ! -e /etc/debian_version ]; }; then manager=${_m%-get}; break; fi
done; _s manager; echo "$manager""#;

const STATE: Arg = Arg::str("state").default("present").choices(&["absent", "present"]);

/// The states of a package, with their older names.
const STATES: &[&str] = &["absent", "installed", "latest", "present", "removed"];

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
    registry.add(npm::Npm);
    registry.add(Package);
    registry.add(pacman::Pacman);
    registry.add(pip::Pip);
    registry.add(pipx::Pipx);
    registry.add(rpm_key::RpmKey);
    registry.add(snap::Snap);
    registry.add(crate::fs::Labelled(yum_repository::YumRepository));
    registry.add(zypper::Zypper);
    registry.add(zypper::ZypperRepository);
}

fn is_removal(args: &Args) -> bool {
    matches!(args.text("state"), "absent" | "removed")
}
