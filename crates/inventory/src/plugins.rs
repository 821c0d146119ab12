//! The inventory plugins of ansible-core: `constructed` and `generator`.

use stead_core::{Diagnostic, Result};
use stead_module::{
    Arg, Args, Constructed, InventoryContext, InventoryPlugin, Listing, Registry, Spec,
};
use stead_template::{Dict, Value};

use crate::address::MOST_HOSTS;

pub fn register(registry: &mut Registry) {
    registry.add_inventory(FromEarlierSources);
    registry.add_inventory(Generator);
}

struct FromEarlierSources;

impl InventoryPlugin for FromEarlierSources {
    fn spec(&self) -> Spec {
        Spec::new("ansible.builtin.constructed")
            .args(Constructed::ARGS)
            .args(&[Arg::bool("use_vars_plugins").default("false")])
    }

    fn load(&self, options: &Args, context: &dyn InventoryContext) -> Result<Listing> {
        let constructed = Constructed::new(options, context);
        let mut listing = Listing::default();
        for (host, mut vars) in context.earlier_hosts(options.flag("use_vars_plugins")) {
            let composed = constructed.composed(&host, &vars)?;
            vars.extend(&composed);
            *listing.host(&host) = composed;
            constructed.add_to_groups(&mut listing, &host, &vars)?;
        }
        Ok(listing)
    }
}

/// A host for each combination of the layers' values.
struct Generator;

impl InventoryPlugin for Generator {
    fn spec(&self) -> Spec {
        const ARGS: &[Arg] = &[
            Arg::dict("hosts").required(),
            Arg::dict("layers").required(),
            Constructed::USE_EXTRA_VARS,
        ];
        Spec::new("ansible.builtin.generator").args(ARGS)
    }

    fn load(&self, options: &Args, context: &dyn InventoryContext) -> Result<Listing> {
        let extra_vars = options.flag("use_extra_vars").then(|| context.extra_vars());
        let mut combinations = vec![extra_vars.unwrap_or_default()];
        for (layer, values) in options.dict("layers").into_iter().flatten() {
            let values = (values.as_list()).ok_or_else(|| {
                options.error("layers", format!("the layer `{layer}` must be a list"))
            })?;
            if combinations.len() * values.len() > MOST_HOSTS {
                return Err(options.error("layers", "the layers give too many hosts"));
            }
            combinations = (combinations.iter())
                .flat_map(|vars| values.iter().map(|value| vars.clone().with(layer, value)))
                .collect();
        }
        let mut listing = Listing::default();
        let hosts = options.get("hosts").unwrap_or(&Value::None);
        for vars in &combinations {
            let host = name_of(hosts, vars, context)?;
            listing.host(&host);
            for parent in add_parents(&mut listing, hosts, vars, context)? {
                listing.add_to_group(&parent, &host);
            }
        }
        Ok(listing)
    }
}

fn name_of(entry: &Value, vars: &Dict, context: &dyn InventoryContext) -> Result<String> {
    let name = entry.get("name").map(|name| context.resolve(name, vars)).transpose()?;
    name.filter(Value::is_truthy)
        .map(|name| name.to_string())
        .ok_or_else(|| Diagnostic::error("this entry has no `name`").maybe_at(entry.span()))
}

/// Gives the names of the entry's own parents.
fn add_parents(
    listing: &mut Listing,
    entry: &Value,
    vars: &Dict,
    context: &dyn InventoryContext,
) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for parent in entry.get("parents").and_then(Value::as_list).into_iter().flatten() {
        let name = name_of(parent, vars, context)?;
        listing.group(&name);
        for (key, value) in parent.get("vars").and_then(Value::as_dict).into_iter().flatten() {
            let value = if value.as_str().is_some() {
                context.resolve(value, vars)?
            } else {
                value.clone()
            };
            listing.group(&name).vars.insert(key, value);
        }
        for grandparent in add_parents(listing, parent, vars, context)? {
            listing.add_child(&grandparent, &name);
        }
        names.push(name);
    }
    Ok(names)
}
