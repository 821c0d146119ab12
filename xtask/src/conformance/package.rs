//! The Debian package, installed as a user would install it.

use anyhow::{Context as _, Result};

use crate::rigs::HostKind;
use crate::{Check, Context, dist};

pub(super) const CHECKS: &[Check] = &[Check::new("package/runs-on-a-minimal-debian", runs)];

const STEPS: &str = r#"
cat >/tmp/stead.deb; sudo dpkg --install /tmp/stead.deb
if command -v python3; then exit 1; fi
test -s /usr/share/man/man1/stead-doctor.1
bash -ec '. /usr/share/bash-completion/completions/stead
    offer() { COMP_WORDS=(stead "$@"); COMP_CWORD=$#; _stead || :; echo "offered ${COMPREPLY[*]}."; }
    offer doct; offer state pul; offer up --sandb; offer apply -auto'
stead new lab
sudo stead up lab --sandbox
"#;

fn runs(context: &Context) -> Result<()> {
    let lab = context.lab_with_hosts(1, HostKind::NoPython)?;
    let package = dist::build(context, &lab.path("dist"))?.pop().context("nothing was built")?;
    let output = lab.ssh(1, &format!("set -e; {STEPS}"))?.stdin(std::fs::read(package)?).ok()?;
    for offer in ["doctor", "pull", "--sandbox", "-auto-approve"] {
        output.has(&format!("offered {offer}."))?;
    }
    output.has("3 of 3 hosts changed, 0 failed").map(drop)
}
