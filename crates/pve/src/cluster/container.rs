//! Where the API treats containers in a way of their own.

use stead_core::{Diagnostic, Result};
use stead_pve_api::{Json, Loose, Method, Params, Upid, path};

use super::{Cluster, FilePlace, Job, Needs, Vm};
use crate::options::family;
use crate::reconcile::check_keys;
use crate::{Edit, Fault, Want, Wanted};

/// What a new container is made from. PVE keeps no record of any of it.
#[derive(Clone, Default)]
pub struct Origin {
    /// A template, or with `restore` a backup. `None` while it is not known.
    pub archive: Option<String>,
    pub restore: bool,
    /// Gives a restored container new MAC addresses.
    pub unique: bool,
    /// Root's.
    pub password: Option<String>,
    pub ssh_keys: Option<String>,
    /// `None` leaves it to the backup, or to PVE, whose default has changed with version 9.
    pub unprivileged: Option<bool>,
    pub ignore_unpack_errors: bool,
    pub kib_per_second: Option<i64>,
}

impl Origin {
    pub(super) fn add_to(&self, params: Params) -> Params {
        let flag = |is_on: bool| is_on.then_some(true);
        (params.maybe("ostemplate", self.archive.as_ref()))
            .maybe("restore", flag(self.restore))
            .maybe("unique", flag(self.restore && self.unique))
            .maybe("password", self.password.as_ref())
            .maybe("ssh-public-keys", self.keys())
            .maybe("unprivileged", self.unprivileged)
            .maybe("ignore-unpack-errors", flag(self.ignore_unpack_errors))
            .maybe("bwlimit", self.kib_per_second)
    }

    /// One on each line, with no white space around them.
    fn keys(&self) -> Option<String> {
        let lines =
            self.ssh_keys.as_deref()?.lines().map(str::trim).filter(|line| !line.is_empty());
        Some(lines.collect::<Vec<_>>().join("\n")).filter(|keys| !keys.is_empty())
    }
}

impl Cluster {
    /// The faults have the option `ostemplate`, `password` or `ssh-public-keys`.
    pub fn check_origin(&self, node: &str, wanted: &Wanted) -> Result<(), Fault> {
        let Some(origin) = &wanted.origin else { return Ok(()) };
        if origin.password.as_ref().is_some_and(|password| password.chars().count() < 5) {
            let error = Diagnostic::error("the password must have at least 5 characters");
            return Err(Fault::new("password", error.without_quote()));
        }
        check_keys(&origin.keys().unwrap_or_default())
            .map_err(|error| Fault::new("ssh-public-keys", error))?;
        let Some(archive) = origin.archive.as_ref().filter(|it| !it.starts_with('/')) else {
            return Ok(());
        };
        let content = if origin.restore { "backup" } else { "vztmpl" };
        let found = match FilePlace::parse(node, archive).filter(|place| place.content == content) {
            Some(place) => self.check_file(&place),
            None => Err(Diagnostic::error(format!(
                "`{archive}` is not of the form `STORAGE:{content}/NAME`"
            ))),
        };
        found.map_err(|error| Fault::new("ostemplate", error))
    }

    /// Since PVE 9 a privileged container takes a privilege of its own.
    pub fn add_origin_needs(&self, wanted: &Wanted, needs: &mut Needs) {
        let Some(origin) = &wanted.origin else { return };
        if origin.unprivileged == Some(false) && self.is_at_least(9, 0) {
            needs.on("/".to_owned(), "Sys.Modify");
        }
        if let Some(archive) = &origin.archive {
            needs.add_file(archive);
        }
    }

    /// The version of PVE. One that cannot be told counts as new.
    pub fn is_at_least(&self, major: u32, minor: u32) -> bool {
        let answer = self.version.get((), || self.client.get(&path!["version"]));
        let text = answer.ok().and_then(|answer| answer["version"].text()).unwrap_or_default();
        let mut numbers = text.split(['.', '-']).map_while(|part| part.parse::<u32>().ok());
        numbers.next().zip(numbers.next()).is_none_or(|version| version >= (major, minor))
    }

    /// The newest task of a type, such as `vzdestroy`, that the guest's node has run for its VMID.
    fn last_task(&self, vm: &Vm, kind: &str) -> Result<Json> {
        let params = Params::new()
            .with("vmid", vm.id)
            .with("typefilter", kind)
            .with("source", "all")
            .with("limit", 1);
        let list =
            self.client.request(Method::Get, &path!["nodes", vm.state.node, "tasks"], &params)?;
        Ok(list[0].clone())
    }

    /// When a container with this one's VMID was last destroyed on its node, in seconds since 1970.
    pub fn last_destroyed(&self, vm: &Vm) -> Result<Option<i64>> {
        Ok(self.last_task(vm, "vzdestroy")?["starttime"].integer())
    }

    /// PVE starts a task for this, and does not say which.
    pub(super) fn await_template(&self, vm: &Vm, job: &Job<'_>) -> Result<()> {
        if let Some(task) = self.last_task(vm, "vztemplate")?["upid"].as_str().and_then(Upid::parse)
        {
            self.client.wait(&task, job.timeouts.task)?;
        }
        Ok(())
    }
}

/// The API cannot write these lines, so they go into the file on the node.
pub(super) fn write_id_map(vm: &Vm, want: &Want, job: &Job<'_>) -> Result<()> {
    let (script, file) =
        (id_map_script(want.text().unwrap_or_default())?, format!("/etc/pve/lxc/{}.conf", vm.id));
    job.watcher.run_on_node(&vm.state.node, &["sed", "-i", "-e", &script, &file])
}

/// It leaves the sections of snapshots alone, which start at the first `[`.
fn id_map_script(map: &str) -> Result<String> {
    if !map.chars().all(|c| c.is_ascii_digit() || "ug ;".contains(c)) {
        return Err(Diagnostic::error(format!("`{map}` is not a map of ids")));
    }
    let lines = map
        .split(';')
        .filter(|line| !line.is_empty())
        .map(|line| format!("1i lxc.idmap: {line}\n"));
    Ok(lines.chain([r"1,/^\[/{/^lxc\.idmap *[:=]/d}".to_owned()]).collect())
}

/// `is_privileged` is what the container is, or is about to be made as.
pub(super) fn needs_root(edit: &Edit, is_privileged: bool) -> bool {
    let option = edit.option.as_str();
    let beyond_nesting = |text: Option<&str>| {
        let parts = text
            .unwrap_or_default()
            .split(',')
            .filter(|part| !part.is_empty() && !part.starts_with("nesting="));
        parts.map(str::to_owned).collect::<std::collections::BTreeSet<_>>()
    };
    match family(option) {
        "dev" | "hookscript" => true,
        "mp" | "rootfs" => edit.after.text().is_some_and(|text| text.starts_with('/')),
        "features" if edit.after != Want::Unknown => {
            is_privileged
                || beyond_nesting(edit.before.as_deref()) != beyond_nesting(edit.after.text())
        }
        _ => false,
    }
}

/// What the login needs on the container to change an option, where root is not needed.
pub(super) fn privilege(option: &str) -> Option<&'static str> {
    Some(match family(option) {
        "cores" | "cpulimit" | "cpuunits" => "VM.Config.CPU",
        "memory" | "swap" => "VM.Config.Memory",
        "mp" | "rootfs" => "VM.Config.Disk",
        "hostname" | "nameserver" | "net" | "searchdomain" => "VM.Config.Network",
        "features" => "VM.Allocate",
        crate::ID_MAP | "unprivileged" => return None,
        _ => "VM.Config.Options",
    })
}

/// Nodes have GNU sed.
#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::io::Write;
    use std::process::{Command, Stdio};

    #[test]
    fn an_id_map_replaces_that_of_the_present_configuration_only() {
        let script = super::id_map_script("u 0 100000 10;g 0 100000 10").unwrap();
        let mut sed = Command::new("sed")
            .args(["-e", &script])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let old =
            "lxc.idmap: u 0 1 1\narch: amd64\nlxc.idmap = g 0 1 1\n\n[snap]\nlxc.idmap: u 0 2 2\n";
        sed.stdin.take().unwrap().write_all(old.as_bytes()).unwrap();
        let new = "lxc.idmap: u 0 100000 10\nlxc.idmap: g 0 100000 10\narch: amd64\n\n[snap]\nlxc.idmap: u 0 2 2\n";
        assert_eq!(String::from_utf8(sed.wait_with_output().unwrap().stdout).unwrap(), new);
        assert!(super::id_map_script("u 0 1 1\nw /etc/passwd").is_err());
    }
}
