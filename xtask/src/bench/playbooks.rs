//! The engine alone: tasks that need no host, the time to start, and large inventories.

use std::time::Duration;

use anyhow::{Result, ensure};

use super::{median, report};
use crate::{Check, Cmd, Context};

pub(super) const CHECKS: &[Check] = &[
    Check::new("playbooks/results", results),
    Check::new("playbooks/start-up", start_up),
    Check::new("playbooks/inventory", inventory),
];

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

/// Each host has variables of its own and is in two groups, which grow in number with the hosts.
fn inventory_of(hosts: usize) -> [(&'static str, String); 2] {
    let (mut ini, mut yaml) = (Vec::new(), vec!["all:\n  children:".to_owned()]);
    for (kind, size) in [("rack", 50), ("site", 2500)] {
        for group in 0..hosts / size {
            ini.push(format!("[{kind}{group}:vars]\n{kind}={group}\n[{kind}{group}]"));
            yaml.push(format!("    {kind}{group}:\n      vars: {{{kind}: {group}}}\n      hosts:"));
            for n in group * size..(group + 1) * size {
                ini.push(format!("web{n} {kind}_rank={n}"));
                yaml.push(format!("        web{n}: {{{kind}_rank: {n}}}"));
            }
        }
    }
    [("hosts.ini", ini.join("\n")), ("hosts.yml", yaml.join("\n"))]
}

fn inventory(context: &Context) -> Result<()> {
    let lab = context.lab()?;
    for hosts in [10_000, 20_000, 40_000] {
        for (file, text) in inventory_of(hosts) {
            lab.write(file, text)?;
            let time = |tool: Cmd| -> Result<Duration> {
                let output = tool.args(["-i", file, "--list"]).ok()?;
                let listed = output.stdout.matches("\"site_rank\"").count();
                ensure!(listed == hosts, "{listed} hosts were listed");
                Ok(output.elapsed)
            };
            let stead = median(5, || time(lab.stead().arg("inventory")))?;
            let mut peers = Vec::new();
            if hosts == 10_000 {
                peers.push(("Ansible", time(lab.ansible("ansible-inventory")?)?));
            }
            report(&format!("--list of {hosts} hosts in {file}"), stead, &peers);
        }
    }
    Ok(())
}
