//! What dpkg has installed, read without starting apt.

use stead_host::Script;

use super::debian_version::compare;
use crate::remote::{Sections, expand};

/// The stamp is that of the last `apt-get update`, if the system keeps one.
pub(super) const CACHE_TIME: &str = r"_s cache; date +%s
stat -c %Y /var/lib/apt/periodic/update-success-stamp 2>/dev/null || stat -c %Y /var/lib/apt/lists 2>/dev/null";

/// `_deb KEY` describes the package in the file `$_p`, and adds its name to `$_debs`.
const DEB: &str = r#"_debs=; _describe() { dpkg-deb -W --showformat='${Package}=${Version}' -- "$1"; }
_deb() { _s "deb $1"; [ ! -f "$_p" ] || { _d=$(_describe "$_p") || exit; _debs="$_debs ${_d%%=*}"; printf '%s %s' "$_d" "$_p"; }; }"#;

/// `$@` holds the names as the task gives them, perhaps with a version or a release.
const LOOK: &str = r#"_has dpkg-query || { echo 'the host has no dpkg' >&2; exit 1; }
for _name do shift; set -- "$@" "${_name%%[=<>/]*}"; done; set -- "$@" $_debs
[ $# = 0 ] || { _s packages; dpkg-query -W -f '${Package} ${Architecture} ${db:Status-Status} ${Version}\n' -- "$@" 2>/dev/null
_s automatic; grep -B 2 '^Auto-Installed: 1' /var/lib/apt/extended_states 2>/dev/null; }"#;

/// `debs` are files of packages.
pub(super) fn look(script: Script, debs: &[String], names: &[&str]) -> Script {
    let script = debs.iter().fold(script.then(CACHE_TIME).then(DEB), |script, path| {
        expand(script, path).then_command(["_deb", path])
    });
    script.then("set --").words(names).then(LOOK)
}

/// The lines of `dpkg-query` for the names of one task.
pub(super) struct Database<'a>(pub(super) &'a Sections);

pub(super) struct Package<'a> {
    pub(super) name: &'a str,
    pub(super) architecture: &'a str,
    status: &'a str,
    version: &'a str,
}

impl<'a> Database<'a> {
    /// The packages that `wanted` names: `name`, `name:arch`, `name=version` with wildcards, or
    /// `name>=version`.
    pub(super) fn matching(&self, wanted: &'a str) -> impl Iterator<Item = Package<'a>> {
        let (wanted, lowest) = wanted.split_once(">=").unwrap_or((wanted, ""));
        let (name, version) = wanted.split_once('=').unwrap_or((wanted, "*"));
        let (name, architecture) = name.split_once(':').unwrap_or((name, "*"));
        let matches =
            |pattern, text| glob::Pattern::new(pattern).is_ok_and(|pattern| pattern.matches(text));
        let packages = self.0.text("packages").lines().filter_map(|line| {
            let mut fields = line.split(' ');
            let (name, architecture, status) = (fields.next()?, fields.next()?, fields.next()?);
            Some(Package { name, architecture, status, version: fields.next().unwrap_or_default() })
        });
        packages.filter(move |package| {
            matches(name, package.name)
                && matches(architecture, package.architecture)
                && matches(version, package.version)
                && (lowest.is_empty() || compare(package.version, lowest).is_ge())
        })
    }

    /// Whether `wanted` is surely satisfied. Only apt can tell for wildcards and virtual packages.
    pub(super) fn has(&self, wanted: &'a str) -> bool {
        let is_pattern =
            wanted.split('=').next().is_some_and(|name| name.contains(['*', '?', '[']));
        !is_pattern && self.matching(wanted).any(|package| package.status == "installed")
    }

    /// Whether `autoremove` may take the package away.
    pub(super) fn is_automatic(&self, name: &str) -> bool {
        self.0.text("automatic").lines().any(|line| line.strip_prefix("Package: ") == Some(name))
    }
}

impl Package<'_> {
    pub(super) fn is_removable(&self, purge: bool) -> bool {
        self.status != "not-installed" && (purge || self.status != "config-files")
    }
}

/// The host's time, and that of its package lists.
pub(super) fn cache_times(found: &Sections) -> (i64, i64) {
    let mut times = found.text("cache").lines().map(|line| line.parse().unwrap_or_default());
    (times.next().unwrap_or_default(), times.next().unwrap_or_default())
}
