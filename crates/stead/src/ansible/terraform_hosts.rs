//! The inventory plugin for the `ansible_host` and `ansible_group` resources in Terraform's state.

use std::path::Path;

use stead_core::{Diagnostic, Result};
use stead_infra::State;
use stead_module::{Arg, Args, InventoryContext, InventoryPlugin, Kind, Listing, Spec};
use stead_template::{Dict, Value};

use crate::context::Context;
use crate::tofu::Root;

const ARGS: &[Arg] = &[
    Arg::list("project_path", Kind::Path).default("."),
    Arg::path("state_file"),
    Arg::bool("search_child_modules").default("true"),
    // The state is read with no other program.
    Arg::path("binary_path"),
];

pub(super) struct TerraformHosts(pub(super) Context);

impl InventoryPlugin for TerraformHosts {
    fn spec(&self) -> Spec {
        Spec::new("cloud.terraform.terraform_provider").args(ARGS)
    }

    fn load(&self, options: &Args, context: &dyn InventoryContext) -> Result<Listing> {
        let mut listing = Listing::default();
        for project in options.list("project_path") {
            let dir = context
                .env()
                .expand_home(&context.resolve(project, &context.extra_vars())?.to_string());
            let file =
                options.str("state_file").map(|file| dir.join(context.env().expand_home(file)));
            if let Some(missing) = file.as_ref().filter(|file| !file.exists()) {
                return Err(
                    options.error("state_file", format!("{} does not exist", missing.display()))
                );
            }
            let state = Root::at(&dir).with(file.as_deref(), false, false).read_state(&self.0)?;
            add_state(&mut listing, &state, &dir, options.flag("search_child_modules"))?;
        }
        Ok(listing)
    }
}

fn add_state(listing: &mut Listing, state: &State, dir: &Path, with_modules: bool) -> Result<()> {
    if state.is_empty() {
        let warning =
            Diagnostic::warning(format!("the Terraform state of {} is empty", dir.display()));
        listing
            .warnings
            .push(warning.hint("apply first, or name another folder in `project_path`"));
    }
    for (address, record) in state.managed() {
        let kind = &*address.resource.type_name;
        let is_sought = with_modules || address.resource.module.is_root();
        if !is_sought || !matches!(kind, "ansible_host" | "ansible_group") {
            continue;
        }
        let attributes: Value =
            serde_json::from_str(&record.attributes()?.to_plain_json().unwrap_or_default())
                .map_err(|error| Diagnostic::error(format!("cannot read {address}: {error}")))?;
        let names = |key| {
            attributes
                .get(key)
                .and_then(Value::as_list)
                .into_iter()
                .flatten()
                .map(ToString::to_string)
        };
        let name = attributes.get("name").map(ToString::to_string).unwrap_or_default();
        let vars =
            attributes.get("variables").and_then(Value::as_dict).cloned().unwrap_or_else(Dict::new);
        if kind == "ansible_group" {
            listing.group(&name).vars.extend(vars);
            names("children").for_each(|child| listing.add_child(&name, &child));
        } else if listing.hosts.insert(name.clone(), vars).is_some() {
            return Err(Diagnostic::error(format!(
                "{address} is a second host with the name `{name}`"
            )));
        } else {
            names("groups").for_each(|group| listing.add_to_group(&group, &name));
        }
    }
    Ok(())
}
