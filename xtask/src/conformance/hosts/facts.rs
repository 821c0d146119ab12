//! Facts, beside Ansible's.

use anyhow::{Context as _, Result};
use serde_json::Value;

use super::cases::Cases;
use super::twins::results;
use super::{ansible, stead};
use crate::rigs::HostKind;
use crate::{Context, ensure_same};

/// Facts that move by themselves, or that tell of the connection.
const MOVING_FACTS: &[&str] =
    &["date_time", "env", "loadavg", "memfree_mb", "memory_mb", "swapfree_mb", "uptime_seconds"];

/// Python's sets, which come in another order each time.
const SETS: [&str; 3] =
    ["ansible_interfaces", "ansible_virtualization_tech_guest", "ansible_virtualization_tech_host"];

/// stead gives each of Ansible's facts, with its value. Of a mapping it may give only a part.
pub(super) fn match_ansible(context: &Context) -> Result<()> {
    let lab = context.lab_with_hosts(1, HostKind::Systemd { python: true })?;
    let prepare = r#"mkdir -p /etc/ansible/facts.d; cd /etc/ansible/facts.d
        printf '[s]\nKey = v\n' >ini.fact; printf '#!/bin/sh\necho "[1]"' >run.fact; chmod +x run.fact
        printf 'search a.test\nnameserver 127.0.0.1\noptions ndots:2 edns0\n' >/etc/resolv.conf
        ip link add vmbr0 type bridge; ip link add in type veth peer name out; ip link set in master vmbr0"#;
    lab.ssh(1, prepare)?.ok()?;
    let gather = |tool| -> Result<Value> {
        let mut results = results(&lab, tool, &Cases::parse("\n- setup:")?.playbook(None))?;
        Ok(results[0]["run"]["ansible_facts"].take())
    };
    let (mut theirs, mut ours) = (gather(ansible(&lab)?)?, gather(stead(&lab)?)?);
    let names = ours.as_object_mut().context("stead gave no facts")?;
    let unknown = theirs.as_object().into_iter().flat_map(|all| all.keys());
    let unknown: Vec<_> =
        unknown.filter(|name| name.starts_with("ansible_") && !names.contains_key(*name)).collect();
    anyhow::ensure!(unknown.is_empty(), "stead does not give {unknown:?}");
    names.retain(|name, _| !MOVING_FACTS.contains(&name.trim_start_matches("ansible_")));
    anyhow::ensure!(names.len() > 70, "only {} facts", names.len());
    for facts in [&mut theirs, &mut ours] {
        for name in SETS {
            facts[name].as_array_mut().context(name)?.sort_by_key(Value::to_string);
        }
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
