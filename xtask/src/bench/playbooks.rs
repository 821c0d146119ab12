//! The engine alone: tasks that need no host, and the time to start.

use std::time::Duration;

use anyhow::{Result, ensure};

use super::{median, report};
use crate::{Check, Cmd, Context};

pub(super) const CHECKS: &[Check] =
    &[Check::new("playbooks/results", results), Check::new("playbooks/start-up", start_up)];

/// On each of 20 hosts, 25 rounds of these give 20 results each.
const ROUND: &str = r#"
    - set_fact: {label: "{{ inventory_hostname | upper }}-{{ rank * 2 }}"}
    - debug: {msg: "{{ label }} is one of {{ groups.web | length }}"}
    - debug: {msg: "{{ item }} is at {{ hostvars[item].address }} as {{ hostvars[item].label }}"}
      loop: "{{ groups.web[:18] }}"
"#;

fn results(context: &Context) -> Result<()> {
    let lab = context.lab()?;
    let hosts: Vec<_> =
        (1..=20).map(|n| format!("web{n} rank={n} address=192.0.2.{n}\n")).collect();
    lab.write("hosts", format!("[web]\n{}", hosts.concat()))?;
    lab.write(
        "site.yml",
        format!("- hosts: web\n  gather_facts: false\n  tasks:{}", ROUND.repeat(25)),
    )?;
    let time = |tool: Cmd| -> Result<Duration> {
        let output = tool.args(["-i", "hosts", "-c", "local", "site.yml"]).ok()?;
        let results = output.stdout.lines().filter(|line| line.starts_with("ok: [")).count();
        ensure!(results == 10_000, "there were {results} results");
        Ok(output.elapsed)
    };
    let stead = median(9, || time(lab.stead().arg("playbook")))?;
    let ansible = time(lab.ansible("ansible-playbook")?)?;
    report("10,000 results on the controller", stead, &[("Ansible", ansible)]);
    Ok(())
}

fn start_up(context: &Context) -> Result<()> {
    let lab = context.lab()?;
    lab.write("site.yml", "- {hosts: localhost, gather_facts: false, tasks: [debug: ]}")?;
    let stead = median(21, || Ok(lab.stead().args(["playbook", "site.yml"]).ok()?.elapsed))?;
    let ansible = median(3, || Ok(lab.ansible("ansible-playbook")?.arg("site.yml").ok()?.elapsed))?;
    report("a playbook of one task, start to exit", stead, &[("Ansible", ansible)]);
    Ok(())
}
