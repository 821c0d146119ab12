//! `stead sandbox capture`: a real cluster's configuration, for a sandbox to be its twin.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use stead_core::{Diagnostic, Diagnostics, Result, Source, parallel_map};
use stead_pve::{Cluster, GuestKind};
use stead_pve_api::{Client, Json, Loose, Method, Mode, Params, path};
use stead_sandbox::{Capture, CapturedFile, CapturedGuest, CapturedNode};

use crate::context::Context;
use crate::project::Project;

/// Only these are copied of a storage: the others name servers, users and keys.
const STORAGE_OPTIONS: [&str; 6] = ["type", "content", "shared", "nodes", "disable", "format"];
/// Free text, where people keep passwords, and what is no setting.
const LEFT_OUT: [&str; 8] =
    ["description", "args", "env", "entrypoint", "lxc", "digest", "parent", "lock"];
const READS_AT_ONCE: usize = 6;

#[derive(clap::Args)]
pub(super) struct Flags {
    /// Where to write it
    file: PathBuf,
    /// The project that names the cluster
    #[arg(long, default_value = ".")]
    dir: PathBuf,
    /// Which of the project's clusters
    #[arg(long, value_name = "HOST")]
    cluster: Option<String>,
}

pub(super) fn run(flags: &Flags, context: &Context) -> Result<(), Diagnostics> {
    if flags.file.exists() && read(&flags.file).is_err() {
        let error =
            Diagnostic::error(format!("{} exists, and is not a capture", flags.file.display()));
        return Err(error.hint("name a new file").into());
    }
    let project = Project::open(&flags.dir, Mode::ReadOnly, context)?;
    let cluster = Cluster::new(project.client(flags.cluster.as_deref())?);
    let mut gaps = Vec::new();
    let capture = take(&cluster, &mut gaps)?;
    context.ui.report(&gaps);
    let text = format!("{:#}\n", serde_json::json!(capture));
    stead_core::fs::write_atomically(&flags.file, text.as_bytes())?;
    let file = stead_host::quote(&flags.file.to_string_lossy());
    context.ui.out(&format!(
        "Captured {} nodes and {} guests. Rehearse on them with `stead up --sandbox --from {file}`.\n",
        capture.nodes.len(),
        capture.guests.len()
    ));
    Ok(())
}

pub(super) fn read(path: &Path) -> Result<Capture> {
    let malformed =
        |error| Diagnostic::error(format!("{} is not a capture: {error}", path.display()));
    let json: Json = serde_json::from_str(Source::read(path)?.text()).map_err(malformed)?;
    if json["stead_capture"].as_u64() > Some(Capture::FORMAT.into()) {
        return Err(Diagnostic::error(format!("{} was captured by a newer stead", path.display())));
    }
    serde_json::from_value(json).map_err(malformed)
}

/// What cannot be read is left out, with a warning in `gaps`.
fn take(cluster: &Cluster, gaps: &mut Vec<Diagnostic>) -> Result<Capture> {
    let client = cluster.client();
    if cluster.sees_nothing() {
        return Err(client.explain_missing(Diagnostic::error("the cluster is empty")));
    }
    let release = if cluster.is_at_least(9, 0) { 9 } else { 8 };
    let mut capture = Capture { stead_capture: Capture::FORMAT, release, ..Capture::default() };
    let mut tolerate = |what: String, error: Diagnostic| {
        gaps.push(error.context(format!("{what} is left out")).into_warning());
    };
    for storage in client.get(&path!["storage"])?.items() {
        let options =
            STORAGE_OPTIONS.iter().filter_map(|it| Some(((*it).to_owned(), storage[it].text()?)));
        capture.storages.extend(storage["storage"].text().map(|name| (name, options.collect())));
    }
    for pool in client.get(&path!["pools"])?.items() {
        capture.pools.extend(pool["poolid"].text().map(|name| (name, pool["comment"].text())));
    }
    for listed in client.get(&path!["nodes"])?.items() {
        let name = listed["node"].text().unwrap_or_default();
        let mut node = CapturedNode {
            cpus: listed["maxcpu"].integer().and_then(|it| it.try_into().ok()),
            ..CapturedNode::default()
        };
        if let Err(error) = describe_node(client, &name, &mut node) {
            tolerate(format!("some of {name}"), error);
        }
        capture.nodes.insert(name, node);
    }
    let survey = |guest: stead_pve::Guest| (guest.id, cluster.survey(guest.kind, guest.id));
    for (id, found) in parallel_map(cluster.all_guests()?, READS_AT_ONCE, survey) {
        match found {
            Ok(found) => capture.guests.extend(found.map(|vm| (id.get(), describe_guest(vm)))),
            Err(error) => tolerate(format!("guest {id}"), error),
        }
    }
    Ok(capture)
}

fn describe_node(client: &Client, name: &str, node: &mut CapturedNode) -> Result<()> {
    let bridges = client.request(
        Method::Get,
        &path!["nodes", name, "network"],
        &Params::new().with("type", "any_bridge"),
    )?;
    node.bridges = bridges.items().iter().filter_map(|it| it["iface"].text()).collect();
    node.bridges.sort_by_key(|bridge| (!bridge.starts_with("vmbr"), bridge.clone()));
    for storage in client
        .get(&path!["nodes", name, "storage"])?
        .items()
        .iter()
        .filter(|it| it["active"].flag() == Some(true))
    {
        let (id, takes) = (
            storage["storage"].text().unwrap_or_default(),
            storage["content"].text().unwrap_or_default(),
        );
        for content in
            takes.split(',').filter(|it| matches!(*it, "iso" | "vztmpl" | "import" | "snippets"))
        {
            let path = path!["nodes", name, "storage", id, "content"];
            for file in
                client.request(Method::Get, &path, &Params::new().with("content", content))?.items()
            {
                let (format, size) = (
                    file["format"].text().unwrap_or_default(),
                    file["size"].integer().unwrap_or_default(),
                );
                node.files.extend(
                    file["volid"]
                        .text()
                        .map(|id| (id, CapturedFile { format, size: size.unsigned_abs() })),
                );
            }
        }
    }
    Ok(())
}

fn describe_guest(vm: stead_pve::Vm) -> CapturedGuest {
    let kept = vm
        .state
        .config
        .iter()
        .filter(|(option, _)| !LEFT_OUT.contains(option) && !option.starts_with("lxc."));
    let mut config: BTreeMap<String, String> =
        kept.map(|(option, value)| (option.into(), value.into())).collect();
    // PVE hides it too; this does not rely on that.
    config.entry("cipassword".into()).and_modify(|it| *it = "**********".into());
    let container = vm.kind() == GuestKind::Container;
    CapturedGuest {
        container,
        node: vm.state.node,
        pool: vm.state.pool,
        running: vm.state.running,
        config,
    }
}

/// Starts the twins of the guests that were running. Gives a warning for each that does not start.
pub(super) fn start_guests(capture: &Capture, client: &Client) -> Vec<Diagnostic> {
    let start = |(id, guest): (&u32, &CapturedGuest)| {
        let path = path![
            "nodes",
            guest.node,
            if guest.container { "lxc" } else { "qemu" },
            id,
            "status",
            "start"
        ];
        let started =
            client.finish(Method::Post, &path, &Params::new(), std::time::Duration::from_mins(1));
        started.err().map(|error| {
            Diagnostic::from(error)
                .context(format!("the twin of guest {id} stays off"))
                .into_warning()
        })
    };
    let running = capture.guests.iter().filter(|(_, guest)| guest.running);
    parallel_map(running, READS_AT_ONCE, start).into_iter().flatten().collect()
}
