//! Modules that are not built in, through the real ansible-core on an SSH host.

use anyhow::{Result, ensure};

use crate::rigs::HostKind;
use crate::{Check, Context};

pub(super) const CHECKS: &[Check] = &[
    Check::new("fallback/a-task-keeps-its-connection-and-modes", keeps_connection_and_modes),
    Check::new("fallback/nothing-runs-unconfirmed", nothing_runs_unconfirmed),
];

const SECRET: &str = "hunter2-secret";

/// Reports how it was run, and whether its secret is in any process's arguments.
const MODULE: &str = r#"#!/usr/bin/python
import glob, os, subprocess
from ansible.module_utils.basic import AnsibleModule
m = AnsibleModule({"text": {}, "token": {"no_log": True}}, supports_check_mode=True)
seen = subprocess.run(["cat", *glob.glob("/proc/[0-9]*/cmdline")], capture_output=True).stdout
m.warn("mind this")
m.exit_json(changed=True, uid=os.getuid(), host=os.uname().nodename, check=m.check_mode,
    colour=os.environ.get("COLOUR"), echo=m.params, in_argv=m.params["token"].encode() in seen,
    diff={"before": "old\n", "after": "new\n"},
    ansible_facts={"learned": 1, "ansible_connection": "local"})
"#;

const ACTION: &str = r#"from ansible.plugins.action import ActionBase
class ActionModule(ActionBase):
    def run(self, tmp=None, task_vars=None):
        return {"said": "hush-hush", "_ansible_no_log": True}
"#;

const FILTER: &str = r#"class FilterModule:
    def filters(self):
        return {"divided": lambda number, by=2: number / by}
"#;

const PLAYBOOK: &str = r#"
- hosts: test
  gather_facts: false
  tasks:
    - report: {text: !unsafe "{{ 1 + 1 }} 'é'", token: "{{ token }}"}
      become: true
      check_mode: true
      environment: {COLOUR: red}
      register: r
    - assert:
        that:
          - r.uid == 0 and r.host == 'h1' and r.colour == 'red'
          - r.check and r.changed and not r.in_argv
          - r.echo.text == '{' ~ "{ 1 + 1 }} 'é'"
          - learned == 1 and ansible_connection == 'ssh'
    - {whisper: , register: w}
    - assert:
        that: w.said == 'hush' ~ '-hush' and r.invocation.module_args.text == r.echo.text
    - community.general.read_csv: {path: /absent.csv}
      register: r
      failed_when: r is not failed or 'absent.csv' not in r.msg
    - assert:
        that: lookup('community.general.collection_version', 'no.such', result_not_found=7) == '7'
    - assert:
        that: "'2m' | community.general.to_seconds | divided(by=4) == 30"
"#;

fn keeps_connection_and_modes(context: &Context) -> Result<()> {
    let lab = context.lab_with_hosts(1, HostKind::Python)?;
    lab.write("library/report.py", MODULE)?;
    lab.write("action_plugins/whisper.py", ACTION)?;
    lab.write("filter_plugins/own.py", FILTER)?;
    lab.write("site.yml", PLAYBOOK)?;
    lab.write("group_vars/all.yml", format!("token: {SECRET}"))?;
    let program = context.rigs().ansible()?.join("ansible-playbook");
    let run =
        lab.stead().env("STEAD_ANSIBLE_PLAYBOOK", program).env("ANSIBLE_INJECT_INVOCATION", "1");
    let run =
        run.args(["playbook", "site.yml", "-vvvv", "--diff", "-i"]).arg(lab.hosts()?.inventory());
    run.ok()?
        .has("ansible-core: report, whisper, community.general.read_csv, community.general.collection_version")?
        .has("mind this")?
        .has("-old\n+new")?
        .lacks("hush-hush")?
        .lacks(SECRET)?;
    Ok(())
}

fn nothing_runs_unconfirmed(context: &Context) -> Result<()> {
    let lab = context.lab()?;
    let program = context.rigs().ansible()?.join("ansible-playbook");
    let run = |task: &str| {
        let text = format!("- {{hosts: localhost, gather_facts: no, tasks: [{task}]}}");
        lab.write("site.yml", text)?;
        anyhow::Ok(
            lab.stead().env("STEAD_ANSIBLE_PLAYBOOK", &program).args(["playbook", "site.yml"]),
        )
    };
    run("file: path=made state=touch, cpoy: , no.such.thing: ")?
        .exits(4)?
        .has("did you mean `copy`?")?
        .has("collection install no.such")?;
    ensure!(!lab.path("made").exists(), "a task ran");
    lab.write("library/proxmox_own.sh", "#!/bin/sh\ntouch made; echo {}")?;
    run("proxmox_own: state=absent")?.exits(2)?.has("--allow-destroy")?;
    ensure!(!lab.path("made").exists(), "the module ran without consent");
    Ok(())
}
