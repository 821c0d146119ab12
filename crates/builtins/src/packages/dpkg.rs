//! What dpkg has installed, read without starting apt.

use stead_host::Script;
use stead_module::Args;

use crate::remote::{Sections, expand};

/// The stamp is that of the last `apt-get update`, if the system keeps one.
pub(super) const CACHE_TIME: &str = r"_s cache; date +%s
stat -c %Y /var/lib/apt/periodic/update-success-stamp 2>/dev/null || stat -c %Y /var/lib/apt/lists 2>/dev/null";

/// `$@` holds the names as the task gives them, perhaps with a version or a release.
const LOOK: &str = r#"_has dpkg-query || { echo 'the host has no dpkg' >&2; exit 1; }
for _name do shift; set -- "$@" "${_name%%[=<>/]*}"; done
if [ -f "$_p" ]; then
_s deb.path; printf %s "$_p"; _deb=$(dpkg-deb -W --showformat='${Package}=${Version}' -- "$_p") || exit
_s deb; echo "$_deb"; set -- "${_deb%%=*}"
fi
[ $# = 0 ] || { _s packages; dpkg-query -W -f '${Package} ${Architecture} ${db:Status-Status} ${Version}\n' -- "$@" 2>/dev/null
_s automatic; grep -B 2 '^Auto-Installed: 1' /var/lib/apt/extended_states 2>/dev/null; }
exit 0"#;

pub(super) fn look(script: Script, args: &Args) -> Script {
    expand(script.then(CACHE_TIME), args.text("deb")).then(LOOK)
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
    /// The packages that `wanted` names: `name`, `name:arch` or `name=version`, with wildcards.
    pub(super) fn matching(&self, wanted: &'a str) -> impl Iterator<Item = Package<'a>> {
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
