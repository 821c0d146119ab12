//! kubernetes.core against a real API server, and beside the real collection and kubectl.

mod arguments;
mod controller;
mod differential;
mod example;
mod node;

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Map, Value};

use crate::context::path_variable;
use crate::rigs::Cluster;
use crate::{Check, Context, Lab, Running, skip};

pub(super) const CHECKS: &[Check] = &[
    Check::new("kubernetes/manifests-as-kubectl-reads-them", manifests_as_kubectl_reads_them),
    Check::new("kubernetes/arguments-as-documented", arguments::as_documented),
    Check::new("kubernetes/from-a-host-with-no-python", node::from_a_host_with_no_python),
    Check::new("kubernetes/example-up-to-k3s", example::up_to_k3s),
    Check::new("kubernetes/metallb", node::metallb),
    Check::new("kubernetes/from-the-controller", controller::from_the_controller),
    Check::new("kubernetes/objects-beside-the-collection", differential::objects),
    Check::new("kubernetes/workloads-beside-the-collection", differential::workloads),
    Check::new("kubernetes/helm-beside-the-collection", differential::helm),
];

const FIXTURES: &str = "xtask/src/conformance/kubernetes";
/// The password in `app.yml`, as it is written and as it is stored.
const SECRETS: [&str; 2] = ["planted-secret", "cGxhbnRlZC1zZWNyZXQ"];
const FAILED: i32 = 2;

fn manifests_as_kubectl_reads_them(context: &Context) -> Result<()> {
    let (lab, kubectl) = (context.lab()?, context.rigs().kubernetes()?.join("kubectl"));
    let mut read = Map::new();
    for file in context.repo("crates/k8s/tests/cases/manifests").read_dir()? {
        let file = file?;
        let unchanged = ["patch", "--local", "--type=merge", "--patch={}", "--output=json", "-f"];
        let output = lab.command(&kubectl).args(unchanged).arg(file.path()).ok()?;
        let objects = serde_json::Deserializer::from_str(&output.stdout).into_iter::<Value>();
        read.insert(file.file_name().display().to_string(), objects.collect::<Result<_, _>>()?);
    }
    read.sort_keys();
    context.recorded("crates/k8s/tests/cases/kubectl.json", &format!("{:#}\n", Value::from(read)))
}

/// MetalLB's manifest is not ours to keep in the repository.
pub(crate) fn metallb_manifest() -> Result<PathBuf> {
    let path = path_variable("STEAD_METALLB_MANIFEST").ok_or_else(|| {
        skip("set STEAD_METALLB_MANIFEST to config/manifests/metallb-native.yaml of MetalLB's source")
    })?;
    Ok(path.canonicalize()?)
}

fn all_are_present(cluster: &Cluster<'_>, manifest: &Path) -> Result<()> {
    let get = cluster.kubectl().args(["get", "--output=json", "-f"]).arg(manifest);
    get.ok()?.lacks("deletionTimestamp").map(drop)
}

/// Starts `stand_ins.py` beside the cluster, in the lab's folder.
fn stand_ins(lab: &Lab<'_>, cluster: &Cluster<'_>, options: &[&str]) -> Result<Running> {
    lab.write("www/settings.yml", "{kind: ConfigMap, metadata: {name: fetched}, data: {a: b}}")?;
    let name = if options.is_empty() { "server" } else { "webhook" };
    let python = cluster.beside(lab.context().rigs().ansible()?.join("python")).dir(lab.path(""));
    let python = python.arg(lab.context().repo(FIXTURES).join("stand_ins.py"));
    let servers = python
        .args(["crt", "key"].map(|it| cluster.file(&format!("{name}.{it}"))))
        .args(options)
        .spawn()?;
    servers.until(|| servers.so_far().has("ready\n").is_ok())?;
    Ok(servers)
}
