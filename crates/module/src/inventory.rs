//! Sources of hosts and groups.

use indexmap::{IndexMap, IndexSet};
use stead_core::{Cancel, Diagnostic, Env, Result};
use stead_template::{Dict, Str, Templar, Value};

use crate::{Args, Spec};

/// A host's variable: the IP address to connect to if it has no `ansible_host` and its name leads nowhere.
pub const FALLBACK_ADDRESS: &str = "stead_fallback_address";

/// Reads the inventory files that name it under `plugin:`.
pub trait InventoryPlugin: Send + Sync {
    /// Its options, without `plugin`. Lists, mappings and raw options come as written; templates
    /// in the others are resolved.
    fn spec(&self) -> Spec;

    fn load(&self, options: &Args, context: &dyn InventoryContext) -> Result<Listing>;
}

pub trait InventoryContext: Sync {
    fn env(&self) -> &Env;

    fn cancel(&self) -> &Cancel;

    /// The value of an expression written without braces, as under `compose`.
    fn evaluate(&self, expression: &Str, vars: &Dict) -> Result<Value>;

    /// `value` with its templates resolved. `omit` is none.
    fn resolve(&self, value: &Value, vars: &Dict) -> Result<Value> {
        Ok(Templar::new(vars).resolve_optional(value)?.unwrap_or_default())
    }

    /// Whether a cache must not be read: with `--flush-cache`, and for `meta: refresh_inventory`.
    fn refreshes(&self) -> bool {
        false
    }

    /// Those of `--extra-vars`.
    fn extra_vars(&self) -> Dict {
        Dict::new()
    }

    /// The hosts of the sources before this one, with their variables. `with_folders` adds those
    /// in `group_vars` and `host_vars`.
    fn earlier_hosts(&self, _with_folders: bool) -> Vec<(String, Dict)> {
        Vec::new()
    }
}

/// Hosts and groups in the order they were met. `all` and `ungrouped` are implied.
#[derive(Clone, Debug, Default)]
pub struct Listing {
    pub hosts: IndexMap<String, Dict>,
    pub groups: IndexMap<String, Group>,
    pub warnings: Vec<Diagnostic>,
}

#[derive(Clone, Debug, Default)]
pub struct Group {
    pub hosts: IndexSet<String>,
    pub children: IndexSet<String>,
    pub vars: Dict,
}

impl Listing {
    /// The host's variables. The host is added if it is new.
    pub fn host(&mut self, name: &str) -> &mut Dict {
        self.hosts.entry(name.to_owned()).or_default()
    }

    /// The group is added if it is new.
    pub fn group(&mut self, name: &str) -> &mut Group {
        self.groups.entry(name.to_owned()).or_default()
    }

    pub fn add_to_group(&mut self, group: &str, host: &str) {
        self.host(host);
        self.group(group).hosts.insert(host.to_owned());
    }

    pub fn add_child(&mut self, parent: &str, child: &str) {
        self.group(parent).children.insert(child.to_owned());
        self.group(child);
    }

    /// `name` with `_` for each character that a variable's name could not have there.
    pub fn safe_group_name(name: &str) -> String {
        let fits = |index, c: char| c == '_' || c.is_alphabetic() || index > 0 && c.is_numeric();
        name.char_indices().map(|(index, c)| if fits(index, c) { c } else { '_' }).collect()
    }
}
