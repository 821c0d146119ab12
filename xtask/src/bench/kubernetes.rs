//! Applying MetalLB's manifest from the controller, beside the real module and kubectl.

use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use super::{median, report};
use crate::conformance::kubernetes::metallb_manifest;
use crate::rigs::Cluster;
use crate::{Check, Cmd, Context, Lab};

pub(super) const CHECKS: &[Check] = &[Check::new("kubernetes/metallb", metallb)];

#[derive(Clone, Copy, PartialEq)]
enum Tool {
    Stead,
    Ansible,
    Kubectl,
}

struct Bench<'a> {
    lab: &'a Lab<'a>,
    cluster: Cluster<'a>,
}

fn metallb(context: &Context) -> Result<()> {
    let (manifest, lab) = (metallb_manifest()?, context.lab()?);
    lab.write("metallb.yml", std::fs::read(manifest)?)?;
    let task = json!({"kubernetes.core.k8s": {"src": "metallb.yml"}});
    lab.write(
        "site.yml",
        json!([{"hosts": "localhost", "gather_facts": false, "tasks": [task]}]).to_string(),
    )?;
    let bench = Bench { cluster: Cluster::start(&lab, None)?, lab: &lab };
    let times = |tool, runs| -> Result<[Duration; 2]> {
        // Not timed: it fills the peers' caches of the API, and Python's of its modules.
        bench.apply(tool, None)?;
        let first =
            median(runs, || bench.clear().and_then(|()| bench.apply(tool, Some("changed=1"))))?;
        Ok([first, median(runs * 2 + 1, || bench.apply(tool, Some("changed=0")))?])
    };
    let (kubectl, ansible, stead) =
        (times(Tool::Kubectl, 5)?, times(Tool::Ansible, 3)?, times(Tool::Stead, 5)?);
    for (index, what) in
        ["MetalLB's manifest, first run", "MetalLB's manifest, no change"].iter().enumerate()
    {
        report(
            what,
            stead[index],
            &[("kubernetes.core", ansible[index]), ("kubectl apply --server-side", kubectl[index])],
        );
    }
    Ok(())
}

impl Bench<'_> {
    fn kubectl(&self, line: &str) -> Cmd {
        self.cluster.kubectl().args(line.split(' ')).arg("-f").arg(self.lab.path("metallb.yml"))
    }

    fn apply(&self, tool: Tool, recap: Option<&str>) -> Result<Duration> {
        let command = match tool {
            Tool::Stead => self.lab.stead().args(["playbook", "site.yml"]),
            Tool::Ansible => {
                self.lab.ansible("ansible-playbook")?.arg("site.yml").env("ANSIBLE_PIPELINING", "1")
            }
            Tool::Kubectl => self.kubectl("apply --server-side"),
        };
        let command = command
            .env("KUBECONFIG", self.cluster.file("kubeconfig"))
            .env("TMPDIR", self.lab.path(""));
        let output = command.ok()?;
        if let Some(recap) = recap.filter(|_| tool != Tool::Kubectl) {
            output.has(recap)?;
        }
        self.kubectl("get").ok()?;
        // The controllers' work on what was applied is not to slow the next run.
        std::thread::sleep(Duration::from_millis(500));
        Ok(output.elapsed)
    }

    fn clear(&self) -> Result<()> {
        self.kubectl("delete --wait --ignore-not-found").ok().map(drop)
    }
}
