//! The same tasks on twin hosts: Ansible on one, stead on the other.

use std::fmt::Write;

use anyhow::{Context as _, Result};
use serde_json::{Map, Value};

use super::{ansible, stead};
use crate::rigs::HostKind;
use crate::{Cmd, Context, Lab, Running, ensure_same};

const FILES: &str = include_str!("files.yml");
const SYSTEM: &str = include_str!("system.yml");

/// Result fields that differ from one run or host to the next, or that only Ansible's own
/// machinery has.
const UNSTABLE: &[&str] = &[
    "ansible_facts",
    "ansible_parsed",
    "atime",
    "cache_update_time",
    "ctime",
    "delta",
    "dev",
    "diff",
    "end",
    "exception",
    "inode",
    "mtime",
    "ssh_fingerprint",
    "ssh_public_key",
    "start",
    "status",
    "warnings",
];

/// Everything below /srv/t, with the time taken out of the names of backups.
const TREE: &str = r#"cd /srv/t; find . -name .ansible -prune -o -print | sort | while read -r f; do
    stat -c '%N %A %u %g' "$f" | tr -d "'"; [ -L "$f" ] || [ ! -f "$f" ] || od -c "$f" | tr -s ' '
done | sed 's/\.[0-9]*\.20[-0-9@:]*~/.backup/'"#;

const RECORDS: &str =
    "cat /etc/passwd /etc/group /etc/shadow; dpkg-query -W 't-*'; apt-mark showauto
    systemctl is-enabled t cron; systemctl is-active t || true";

/// Facts that move by themselves, or that tell of the connection.
const MOVING_FACTS: &[&str] =
    &["date_time", "env", "loadavg", "memfree_mb", "memory_mb", "swapfree_mb", "uptime_seconds"];

pub(super) fn file_modules(context: &Context) -> Result<()> {
    let twins = Twins::new(context, HostKind::Python, FILES)?;
    let busybox = context.lab_with_hosts(1, HostKind::BusyBox)?;
    let on_busybox = Run::start(&busybox, stead(&busybox)?, 1, FILES)?.finish()?;
    let expected = twins.compare(TREE)?;
    ensure_same(&expected, &(on_busybox + &busybox.ssh(1, TREE)?.ok()?.stdout))
        .context("on BusyBox")
}

pub(super) fn system_modules(context: &Context) -> Result<()> {
    let twins = Twins::new(context, HostKind::Systemd { python: true }, SYSTEM)?;
    twins.compare(&format!("{TREE}; {RECORDS}")).map(drop)
}

/// Each fact that stead gives has Ansible's value. Of a mapping it may give only a part.
pub(super) fn facts(context: &Context) -> Result<()> {
    let lab = context.lab_with_hosts(1, HostKind::Systemd { python: true })?;
    let prepare = r#"mkdir -p /etc/ansible/facts.d; cd /etc/ansible/facts.d
        printf '[s]\nKey = v\n' >ini.fact; printf '#!/bin/sh\necho "[1]"' >run.fact; chmod +x run.fact
        printf 'search a.test\nnameserver 127.0.0.1\noptions ndots:2 edns0\n' >/etc/resolv.conf"#;
    lab.ssh(1, prepare)?.ok()?;
    let gather = |tool| -> Result<Value> {
        let mut results = Run::start(&lab, tool, 1, "\n- setup:")?.results()?;
        Ok(results[0]["ansible_facts"].take())
    };
    let (mut theirs, mut ours) = (gather(ansible(&lab)?)?, gather(stead(&lab)?)?);
    let names = ours.as_object_mut().context("stead gave no facts")?;
    names.retain(|name, _| !MOVING_FACTS.contains(&name.trim_start_matches("ansible_")));
    anyhow::ensure!(names.len() > 70, "only {} facts", names.len());
    for facts in [&mut theirs, &mut ours] {
        facts["ansible_interfaces"]
            .as_array_mut()
            .context("no interfaces")?
            .sort_by_key(Value::to_string);
        facts.sort_all_objects();
    }
    narrow(&mut theirs, &ours);
    ensure_same(&format!("{theirs:#}\n"), &format!("{ours:#}\n"))
}

fn narrow(theirs: &mut Value, ours: &Value) {
    if let (Value::Object(theirs), Value::Object(ours)) = (theirs, ours)
        && !ours.is_empty()
    {
        theirs.retain(|name, value| ours.get(name).map(|ours| narrow(value, ours)).is_some());
    }
}

struct Twins<'a> {
    lab: Lab<'a>,
    cases: &'static str,
}

impl<'a> Twins<'a> {
    fn new(context: &'a Context, kind: HostKind, cases: &'static str) -> Result<Self> {
        let lab = context.lab_with_hosts(2, kind)?;
        lab.ssh(2, "rm /usr/bin/python*")?.ok()?;
        Ok(Self { lab, cases })
    }

    /// Gives Ansible's results, and what `survey` prints on its host.
    fn compare(&self, survey: &str) -> Result<String> {
        let lab = &self.lab;
        let theirs = Run::start(lab, ansible(lab)?, 1, self.cases)?;
        let ours = Run::start(lab, stead(lab)?, 2, self.cases)?.finish()?;
        let expected = theirs.finish()? + &lab.ssh(1, survey)?.ok()?.stdout;
        ensure_same(&expected, &(ours + &lab.ssh(2, survey)?.ok()?.stdout))?;
        Ok(expected)
    }
}

/// One tool, running the cases as root on one host.
struct Run<'a> {
    lab: &'a Lab<'a>,
    folder: String,
    tasks: Vec<&'static str>,
    running: Running,
}

impl<'a> Run<'a> {
    fn start(lab: &'a Lab<'a>, tool: Cmd, host: u8, cases: &'static str) -> Result<Self> {
        let folder = format!("h{host}");
        let tasks: Vec<&str> = cases.split("\n- ").skip(1).map(str::trim_end).collect();
        let mut playbook = format!("- hosts: {folder}\n  gather_facts: false\n  tasks:\n");
        for (index, task) in tasks.iter().enumerate() {
            let task = task.replace('\n', "\n  ");
            writeln!(playbook, "  - {task}\n    register: r{index}\n    ignore_errors: true")?;
        }
        let all = (0..tasks.len()).map(|index| format!("r{index}")).collect::<Vec<_>>().join(", ");
        let keep = format!(
            "{{dest: '{{{{ playbook_dir }}}}/results.json', content: '{{{{ [{all}] | to_json }}}}'}}"
        );
        writeln!(playbook, "  - copy: {keep}\n    delegate_to: localhost")?;
        lab.copy("bench", &folder)?;
        let playbook = lab.write(format!("{folder}/cases.yml"), playbook)?;
        let running = tool.args(["-e", "ansible_user=root"]).arg(playbook).spawn()?;
        Ok(Self { lab, folder, tasks, running })
    }

    fn results(self) -> Result<Vec<Value>> {
        let output = self.running.wait()?;
        anyhow::ensure!(output.code == Some(0), "{}", output.report());
        let text = self.lab.read(format!("{}/results.json", self.folder))?;
        Ok(serde_json::from_str(
            &text.replace(self.lab.path(&self.folder).to_string_lossy().as_ref(), "."),
        )?)
    }

    /// A line for each field of each result, which starts with the task.
    fn finish(self) -> Result<String> {
        let tasks = self.tasks.clone();
        let mut text = String::new();
        for (task, mut result) in tasks.into_iter().zip(self.results()?) {
            result.sort_all_objects();
            let fields = result.as_object_mut().context("a result is a mapping")?;
            normalise(task, fields);
            for (name, value) in fields {
                writeln!(text, "{} => {name}: {value}", task.lines().next().unwrap_or_default())?;
            }
        }
        Ok(text)
    }
}

fn normalise(task: &str, fields: &mut Map<String, Value>) {
    let is =
        |modules: &[&str]| modules.iter().any(|module| task.starts_with(&format!("{module}:")));
    let failed = fields.get("failed") == Some(&Value::Bool(true));
    fields.retain(|name, value| {
        if let Value::Object(nested) = value {
            normalise("", nested);
        }
        if name.starts_with("backup") && value != "" {
            *value = "a name".into();
        }
        match name.as_str() {
            "changed" | "failed" | "skipped" => true,
            name if UNSTABLE.contains(&name) => false,
            _ if is(&["command", "shell"]) => true,
            // A failure is put in our own words, and a prediction may say more.
            _ if failed || task.contains("check_mode") => false,
            // Ansible describes the file if its argument happens to be called `path`.
            "gid" | "group" | "mode" | "owner" | "size" | "state" | "uid" => {
                !is(&["ansible.posix.authorized_key"])
            }
            // The name of a temporary file.
            "src" => !is(&["copy", "template"]),
            // What apt and useradd printed.
            "msg" | "stdout" | "stdout_lines" | "stderr" | "stderr_lines" => {
                !is(&["apt", "package", "user"])
            }
            _ => true,
        }
    });
}
