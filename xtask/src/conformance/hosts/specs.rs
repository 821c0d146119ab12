//! Every argument and choice that `ansible-doc` lists for a host module is known to ours.

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::Context;

/// They have checks of their own, which compare more.
const OTHERS: [&str; 2] = ["community.proxmox.", "kubernetes.core."];

/// Headings in the documentation, and no arguments.
const NO_ARGUMENTS: [&str; 2] = ["free_form", "free-form"];

/// Parts of the language, which `playbooks` covers.
const KEYWORDS: &str =
    "add_host import_playbook import_role import_tasks include_role include_tasks meta set_fact";

/// The ends of the lines for what is refused. The manual lists these.
const REFUSED: &str = "hostname use: darwin,hostname use: freebsd,hostname use: generic,hostname use: macos,\
    hostname use: macosx,hostname use: openbsd,hostname use: solaris,unarchive attr,unarchive attributes,\
    unarchive selevel,unarchive serole,unarchive setype,unarchive seuser,acl use_nfsv4_acls,tls_hostname,\
    build use_config_proxy,filesystem fstype: ufs,supervisorctl password";

pub(super) fn cover_ansibles(context: &Context) -> Result<()> {
    let lab = context.lab()?;
    let ours = lab.stead().args(["doc", "--list", "--json"]).ok()?.json()?;
    let builtin =
        lab.ansible("ansible-doc")?.args(["--list", "--json", "ansible.builtin"]).ok()?.json()?;
    let names =
        keys(&ours).into_iter().filter(|name| !OTHERS.iter().any(|it| name.starts_with(it)));
    let mut names: Vec<String> = names.chain(keys(&builtin)).collect();
    names.retain(|name| !KEYWORDS.split(' ').any(|it| name.rsplit('.').next() == Some(it)));
    names.sort();
    names.dedup();
    let theirs = lab.ansible("ansible-doc")?.arg("--json").args(&names).ok()?.json()?;
    let mut missing = Vec::new();
    for name in &names {
        let ours = lab.stead().args(["doc", "--json", name]).output()?.json().unwrap_or_default();
        match ours.as_object().and_then(|docs| docs.values().next()) {
            Some(ours) => lacking(
                name,
                &theirs[name]["doc"]["options"],
                &ours["doc"]["options"],
                &mut missing,
            ),
            None => missing.push(name.clone()),
        }
    }
    // A name that starts with `_` is internal.
    missing.retain(|line| !line.contains(" _") && !REFUSED.split(',').any(|it| line.ends_with(it)));
    ensure!(missing.is_empty(), "stead does not know:\n{}", missing.join("\n"));
    Ok(())
}

/// Of a mapping, or the texts in a list.
fn keys(value: &Value) -> Vec<String> {
    let listed =
        value.as_array().into_iter().flatten().filter_map(Value::as_str).map(str::to_owned);
    listed.chain(value.as_object().into_iter().flat_map(|all| all.keys().cloned())).collect()
}

fn lacking(owner: &str, theirs: &Value, ours: &Value, missing: &mut Vec<String>) {
    let find = |name: &str| {
        let mut all = ours.as_object().into_iter().flatten();
        all.find(|(own, option)| {
            *own == name || keys(&option["aliases"]).iter().any(|it| it == name)
        })
    };
    for (name, option) in theirs.as_object().into_iter().flatten() {
        let spellings = keys(&option["aliases"]).into_iter().chain([name.clone()]);
        let unknown =
            spellings.filter(|it| find(it).is_none() && !NO_ARGUMENTS.contains(&it.as_str()));
        missing.extend(unknown.map(|spelling| format!("{owner} {spelling}")));
        let Some((_, own)) = find(name) else { continue };
        let (wanted, known) = (keys(&option["choices"]), keys(&own["choices"]));
        let unknown = wanted.iter().filter(|it| !known.is_empty() && !known.contains(it));
        missing.extend(unknown.map(|choice| format!("{owner} {name}: {choice}")));
        if own["suboptions"].is_object() {
            lacking(&format!("{owner} {name}"), &option["suboptions"], &own["suboptions"], missing);
        }
    }
}
