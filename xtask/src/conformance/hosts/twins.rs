//! The same tasks on twin hosts: Ansible on one, stead on the other.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::thread;

use anyhow::{Context as _, Result, anyhow, ensure};
use serde_json::Value;

use super::cases::Cases;
use super::{ansible, stead};
use crate::context::path_variable;
use crate::rigs::HostKind;
use crate::{Cmd, Context, Lab, Running, ensure_same};

/// Everything below /srv/t, with the time taken out of the names of backups.
const TREE: &str = r#"cd /srv/t; export QUOTING_STYLE=literal; find . -name .ansible -prune -o -print | sort | while read -r f; do
    stat -c '%N %A %u %g' "$f" | tr -d "'"; [ -L "$f" ] || [ ! -f "$f" ] || od -c "$f" | tr -s ' '
done | sed 's/\.[0-9]*\.20[-0-9@:]*~/.backup/'"#;

/// A scratch file would otherwise bring these folders into the layer of what was written.
const TOUCH: &str = "touch -c /root /tmp /var/lib /var/tmp";

type Setup<'a> = &'a (dyn Fn(&Lab<'_>) -> Result<Vec<Running>> + Sync);

/// The results of the tasks, and what the host is like afterwards.
type Findings = (Vec<Value>, String);

/// A check that both tools give the same results and leave the same system. Each has a lab of its
/// own, in which the host is `h1`. [`Cases`] says what the file of tasks may hold.
#[derive(Default)]
#[must_use]
pub(super) struct Twins<'a> {
    cases: &'a str,
    systemd: bool,
    python: bool,
    busybox: bool,
    destroys: bool,
    packages: &'a [&'a str],
    variants: &'a [&'a str],
    setup: Option<Setup<'a>>,
}

impl<'a> Twins<'a> {
    pub(super) fn new(cases: &'a str) -> Self {
        Self { cases, ..Self::default() }
    }

    pub(super) fn on_systemd(self) -> Self {
        Self { systemd: true, ..self }
    }

    /// For programs that are written in Python. Otherwise stead's host has none.
    pub(super) fn keeping_python(self) -> Self {
        Self { python: true, ..self }
    }

    /// stead must give the same on BusyBox as Ansible does on Debian.
    pub(super) fn also_on_busybox(self) -> Self {
        Self { busybox: true, ..self }
    }

    /// For tasks that need consent.
    pub(super) fn allowing_destroy(self) -> Self {
        Self { destroys: true, ..self }
    }

    pub(super) fn packages(self, packages: &'a [&'a str]) -> Self {
        Self { packages, ..self }
    }

    /// stead must give the same on a host where one of these scripts has run first.
    pub(super) fn also_after(self, variants: &'a [&'a str]) -> Self {
        Self { variants, ..self }
    }

    /// Puts files into each lab, and starts the servers that its tasks need.
    pub(super) fn setup(self, setup: Setup<'a>) -> Self {
        Self { setup: Some(setup), ..self }
    }

    pub(super) fn run(self, context: &Context) -> Result<()> {
        let cases = Cases::parse(self.cases)?;
        let debian = self.kind(self.python);
        let mut kinds: Vec<_> =
            [""].iter().chain(self.variants).map(|it| (*it, debian, self.packages)).collect();
        kinds.extend(self.busybox.then_some((": BusyBox", HostKind::BusyBox, &[][..])));
        let (theirs, ours) = thread::scope(|scope| {
            let theirs = scope.spawn(|| self.ansibles(context, &cases));
            let ours = kinds.iter().map(|(variant, kind, packages)| {
                let lab = context.lab_with_packages(1, *kind, packages)?;
                lab.ssh(1, &format!("{TOUCH}\n{variant}"))?.ok()?;
                let stead = stead(&lab)?.args(self.destroys.then_some("--allow-destroy"));
                self.findings(&lab, stead, &cases.playbook(Some(&lab.hosts()?.written(1)?)))
            });
            let ours: Result<Vec<Findings>> = ours.collect();
            (theirs.join(), ours)
        });
        let (theirs, system) = theirs.map_err(|_| anyhow!("Ansible's side panicked"))??;
        let expected = cases.describe(&theirs) + &system;
        for ((variant, ..), (results, system)) in kinds.iter().zip(ours?) {
            let mut faults = cases.breaches(&results);
            let same = ensure_same(&expected, &(cases.describe(&results) + &system));
            faults.extend(same.err().map(|error| error.to_string()));
            faults.extend(cases.lone_failures(&theirs, &results));
            ensure!(faults.is_empty(), "after `{variant}`:\n{}", faults.join("\n"));
        }
        let failed = theirs.iter().filter(|result| result["run"]["failed"] == true).count();
        ensure!(
            failed * 3 < theirs.len(),
            "{failed} tasks fail with both tools, which shows little"
        );
        Ok(())
    }

    fn kind(&self, python: bool) -> HostKind {
        match (self.systemd, python) {
            (true, _) => HostKind::Systemd { python },
            (false, true) => HostKind::Python,
            (false, false) => HostKind::NoPython,
        }
    }

    /// `STEAD_TWIN_CACHE` names a folder that keeps them while a module is being worked on.
    fn ansibles(&self, context: &Context, cases: &Cases) -> Result<Findings> {
        let playbook = cases.playbook(None);
        let mut key = DefaultHasher::new();
        (self.cases, self.systemd, self.packages).hash(&mut key);
        let cache = path_variable("STEAD_TWIN_CACHE");
        let file = cache.as_ref().map(|folder| folder.join(format!("{:016x}.json", key.finish())));
        if let Some(kept) = file.as_ref().and_then(|file| fs::read(file).ok()) {
            return Ok(serde_json::from_slice(&kept)?);
        }
        let lab = context.lab_with_packages(1, self.kind(true), self.packages)?;
        let findings = self.findings(&lab, ansible(&lab)?, &playbook)?;
        if let Some((folder, file)) = cache.zip(file) {
            fs::create_dir_all(folder)?;
            fs::write(file, serde_json::to_vec_pretty(&findings)?)?;
        }
        Ok(findings)
    }

    /// What root runs on each host first and last stands in comments marked `#<` and `#>`. The
    /// latter must print the same on both.
    fn script(&self, mark: &str) -> String {
        let lines = self.cases.lines().filter_map(|line| line.strip_prefix(mark));
        lines.fold("set -e\n".to_owned(), |script, line| script + line + "\n")
    }

    fn findings(&self, lab: &Lab<'_>, tool: Cmd, playbook: &str) -> Result<Findings> {
        lab.copy("bench", "")?;
        let _servers = self.setup.map(|setup| setup(lab)).transpose()?;
        lab.ssh(1, &format!("mkdir -p /srv/t\n{}", self.script("#< ")))?
            .ok()
            .context("preparing")?;
        let results = results(lab, tool, playbook)?;
        Ok((results, lab.ssh(1, &format!("{TREE}\n{}", self.script("#> ")))?.ok()?.stdout))
    }
}

/// Runs a playbook from [`Cases::playbook`] as root.
pub(super) fn results(lab: &Lab<'_>, tool: Cmd, playbook: &str) -> Result<Vec<Value>> {
    let tool = tool.limit(std::time::Duration::from_mins(20));
    tool.args(["-e", "ansible_user=root"]).arg(lab.write("cases.yml", playbook)?).ok()?;
    let folder = lab.path("").display().to_string();
    Ok(serde_json::from_str(&lab.read("results.json")?.replace(folder.trim_end_matches('/'), "."))?)
}
