//! The data sources that describe VMs and containers.

use std::sync::Arc;

use stead_core::{Diagnostic, Result};
use stead_hcl::Value;
use stead_provider::schema::{
    Block, Field, Nesting, Syntax, blocks, boolean, list, nested, number, string,
};
use stead_provider::{Call, Problems, Schema};
use stead_pve::{GuestKind, ListedVm, Vm};
use stead_pve_api::{ErrorKind, VmId};

use super::{PLAIN, Vm2};
use crate::catalog::{Catalog, DataSource};
use crate::fields::{duration, regex, strings, vmid};
use crate::session::Session;
use crate::values::Attributes;

pub(super) fn register(catalog: Catalog) -> Catalog {
    let summary = |own: Vec<(&'static str, Field)>| {
        own.into_iter().chain([
            ("name", string().read_only()),
            ("node_name", string().required()),
            ("status", string()),
            ("tags", strings().read_only()),
            ("template", boolean()),
            ("vm_id", number().required()),
        ])
    };
    let filter = [
        ("name", string().one_of(&["name", "node_name", "status", "template"]).required()),
        ("regex", boolean()),
        ("values", strings().required()),
    ];
    let id = || ("id", string().computed());
    let source = |kind, schema: Schema, read| Reading(kind, Arc::new(schema), read);
    let catalog =
        [GuestKind::Vm, GuestKind::Container].into_iter().fold(catalog, |catalog, kind| {
            let all = [
                id(),
                ("filter", blocks(filter.clone())),
                ("node_name", string()),
                ("tags", strings()),
                (plural(kind), list(Block::new(summary(Vec::new())).ty().clone()).read_only()),
            ];
            let name = format!("proxmox_virtual_environment_{}", plural(kind));
            catalog
                .data_source(
                    name.trim_end_matches('s'),
                    source(kind, Schema::new(summary(vec![id()])).legacy_nulls(), one),
                )
                .data_source(&name, source(kind, Schema::new(all).legacy_nulls(), many))
        });
    let detailed = || source(GuestKind::Vm, details(), in_detail);
    catalog
        .data_source("proxmox_virtual_environment_vm2", detailed())
        .data_source("proxmox_vm", detailed())
}

fn plural(kind: GuestKind) -> &'static str {
    if kind == GuestKind::Vm { "vms" } else { "containers" }
}

type Read = fn(&Session, GuestKind, &Block, &Value, Call<'_>) -> Result<Value>;

struct Reading(GuestKind, Arc<Schema>, Read);

impl DataSource for Reading {
    fn schema(&self) -> &Arc<Schema> {
        &self.1
    }

    fn read(&self, on: &Session, config: &Value, call: Call<'_>) -> Result<Value, Problems> {
        Ok(self.2(on, self.0, &self.1.block, config, call)?)
    }
}

fn as_result(field: &Field) -> Field {
    let plain = match &field.nested {
        Some(inner) => {
            let block =
                Block::new(inner.block.fields().map(|(name, it)| (name.clone(), as_result(it))));
            nested(inner.syntax, inner.nesting, block)
        }
        None => stead_provider::schema::of_type(field.ty.clone()),
    };
    plain.read_only()
}

/// The resource's attributes, to be read.
fn details() -> Schema {
    let names = ["cdrom", "cpu", "description", "name", "rng", "tags", "template", "vga"];
    let read = names
        .into_iter()
        .filter_map(|name| Some((name, as_result(PLAIN.schema.block.field(name)?))));
    Schema::new(read.chain([
        ("id", vmid().required()),
        ("node_name", string().required()),
        ("status", string().read_only()),
        (
            "timeouts",
            nested(Syntax::Attribute, Nesting::Single, Block::new([("read", duration())])),
        ),
    ]))
}

/// On whichever node it is now.
fn find(on: &Session, kind: GuestKind, id: &Value) -> Result<(Vm, &'static str)> {
    let id = VmId::new(id.as_i64().unwrap_or_default())?;
    let missing =
        || on.client().explain_missing(Diagnostic::error(format!("there is no {kind} {id}")));
    let vm = on.cluster.observe_as(kind, id)?.ok_or_else(missing)?;
    let status = if vm.state.running { "running" } else { "stopped" };
    Ok((vm, status))
}

fn in_detail(
    on: &Session,
    kind: GuestKind,
    block: &Block,
    config: &Value,
    _: Call<'_>,
) -> Result<Value> {
    let (vm, status) = find(on, kind, config.attr("id"))?;
    let mut found = (Vm2(&PLAIN).describe(&vm).with("status", status.into()))
        .with("template", vm.state.config.is_template().into());
    // Here the cloud-init drive counts as a CD.
    if let Some(slot) = vm.state.config.cloud_init_slot() {
        let file = vm.state.config.property(slot, "file").unwrap_or_default();
        found = PLAIN.with_block(&found, &["cdrom", slot], &[("file_id", file.into())]);
    }
    Ok(block.build(|name, field| match found.attr(name) {
        _ if !field.read_only => config.attr(name).clone(),
        text if text.is_null() && matches!(&**name, "name" | "description") => "".into(),
        value => value.clone(),
    }))
}

fn summary(node: &str, id: VmId, vm: &ListedVm) -> Value {
    let mut tags = vm.tags.clone();
    tags.sort();
    Value::object([
        ("name", vm.name.as_deref().unwrap_or_default().into()),
        ("node_name", node.into()),
        ("status", vm.status.as_str().into()),
        ("tags", Value::string_list(tags)),
        ("template", vm.is_template.into()),
        ("vm_id", id.get().into()),
    ])
}

fn one(on: &Session, kind: GuestKind, _: &Block, config: &Value, _: Call<'_>) -> Result<Value> {
    let (vm, status) = find(on, kind, config.attr("vm_id"))?;
    let tags = vm.state.config.value("tags").unwrap_or_default();
    let listed = ListedVm {
        name: vm.name().map(str::to_owned),
        status: status.to_owned(),
        is_template: vm.state.config.is_template(),
        tags: tags.split_terminator(';').map(str::to_owned).collect(),
    };
    let node = config.text("node_name").unwrap_or_default();
    Ok(summary(node, vm.id, &listed).with("id", vm.id.to_string().into()))
}

fn many(
    on: &Session,
    kind: GuestKind,
    block: &Block,
    config: &Value,
    call: Call<'_>,
) -> Result<Value> {
    let (mut vms, all_nodes) = (Vec::new(), on.cluster.nodes()?);
    let named = config.text("node_name");
    named
        .filter(|node| !all_nodes.contains_key(*node))
        .map_or(Ok(()), |it| on.cluster.check_node(it))?;
    for node in all_nodes.keys().filter(|node| named.is_none_or(|named| named == *node)) {
        match on.cluster.listed_on(kind, node) {
            Ok(listed) => vms.extend(listed.iter().map(|(id, vm)| summary(node, *id, vm))),
            Err(error) if error.kind() == ErrorKind::Unreachable => {
                call.warn(
                    Diagnostic::from(error)
                        .context(format!("some {kind}s are left out"))
                        .into_warning(),
                );
            }
            Err(error) => return Err(error.into()),
        }
    }
    for tag in config.attr("tags").texts().map(str::trim).filter(|tag| !tag.is_empty()) {
        vms.retain(|vm| vm.attr("tags").texts().any(|own| own == tag));
    }
    for filter in config.attr("filter").items() {
        let pattern = |text: &str| {
            regex(&if filter.is_on("regex") {
                text.to_owned()
            } else {
                format!("^{}$", ::regex::escape(text))
            })
        };
        let patterns = filter.attr("values").texts().map(pattern).collect::<Result<Vec<_>>>()?;
        vms.retain(|vm| {
            let value = vm.attr(filter.text("name").unwrap_or_default());
            let text = value
                .as_str()
                .map_or_else(|| (value.as_bool() == Some(true)).to_string(), Into::into);
            patterns.iter().any(|pattern| pattern.is_match(&text))
        });
    }
    let element = match block.field(plural(kind)).map(|field| &field.ty) {
        Some(stead_hcl::Type::List(element)) => stead_hcl::Type::clone(element),
        _ => stead_hcl::Type::Dynamic,
    };
    Ok(config.with("id", plural(kind).into()).with(plural(kind), Value::list(element, vms)))
}
