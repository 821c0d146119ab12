//! The data source `ansible_inventory`: nested groups as an inventory in JSON.

use std::collections::BTreeMap;

use stead_hcl::{Type, Value};
use stead_provider::Schema;
use stead_provider::schema::{Field, blocks, of_type, string};

use crate::fields::{Attributes, string_map};
use crate::run::Run;
use crate::table::Outcome;

const DEPTH: usize = 3;

/// In the order in which they are written.
const VARIABLES: [(&str, Type); 21] = [
    ("ansible_connection", Type::String),
    ("ansible_host", Type::String),
    ("ansible_port", Type::Number),
    ("ansible_user", Type::String),
    ("ansible_password", Type::String),
    ("ansible_private_key_file", Type::String),
    ("ansible_ssh_common_args", Type::String),
    ("ansible_sftp_extra_args", Type::String),
    ("ansible_scp_extra_args", Type::String),
    ("ansible_ssh_extra_args", Type::String),
    ("ansible_ssh_pipelining", Type::Bool),
    ("ansible_ssh_executable", Type::String),
    ("ansible_become", Type::Bool),
    ("ansible_become_method", Type::String),
    ("ansible_become_user", Type::String),
    ("ansible_become_password", Type::String),
    ("ansible_become_exe", Type::String),
    ("ansible_become_flags", Type::String),
    ("ansible_shell_type", Type::String),
    ("ansible_python_interpreter", Type::String),
    ("ansible_shell_executable", Type::String),
];

pub(super) fn schema() -> Schema {
    Schema::new([("group", groups(DEPTH)), ("json", string().read_only().sensitive())])
}

fn groups(depth: usize) -> Field {
    let variable = |(name, ty): (&'static str, Type)| {
        (name, if name.ends_with("password") { of_type(ty).sensitive() } else { of_type(ty) })
    };
    let name = || ("name", string().required());
    let host = blocks(VARIABLES.map(variable).into_iter().chain([name()]));
    let inner = (depth > 1).then(|| ("group", groups(depth - 1)));
    blocks([name(), ("vars", string_map()), ("host", host)].into_iter().chain(inner))
}

#[expect(clippy::unnecessary_wraps, reason = "it is a `Step`")]
pub(super) fn read(_: &Run<'_>, config: &Value) -> Outcome {
    Ok(config.with("json", by_name(config.items("group"), group).into()))
}

fn json(value: &Value) -> String {
    value.to_plain_json().unwrap_or_default()
}

fn object<'a>(members: impl IntoIterator<Item = (&'a str, String)>) -> String {
    let member = |(name, text): (&str, String)| format!("{}:{text}", json(&name.into()));
    format!("{{{}}}", members.into_iter().map(member).collect::<Vec<_>>().join(","))
}

fn by_name(items: &[Value], write: fn(&Value) -> String) -> String {
    object(items.iter().map(|item| (item.text("name"), write(item))).collect::<BTreeMap<_, _>>())
}

fn group(block: &Value) -> String {
    let (hosts, vars) = (block.items("host"), block.attr("vars"));
    let members = [
        block.get("group").map(|_| ("children", by_name(block.items("group"), group))),
        (!hosts.is_empty()).then(|| ("hosts", by_name(hosts, host))),
        (vars.count() > Some(0)).then(|| ("vars", json(vars))),
    ];
    object(members.into_iter().flatten())
}

fn host(block: &Value) -> String {
    let written = VARIABLES.into_iter().map(|(name, _)| (name, json(block.attr(name))));
    object(written.filter(|(_, text)| !["null", "\"\"", "0", "false"].contains(&text.as_str())))
}
