//! Finding modules and inventory plugins by the names that users write.

use std::collections::HashMap;
use std::sync::Arc;

use stead_core::{Diagnostic, Result};
use stead_template::builtin_name;

use crate::spec::last_part;
use crate::{InventoryPlugin, Module, Spec};

/// A module or plugin with its spec, which is built once.
pub struct Entry<T: ?Sized> {
    pub spec: Spec,
    pub code: Box<T>,
}

#[derive(Default)]
pub struct Registry {
    modules: Names<dyn Module>,
    inventories: Names<dyn InventoryPlugin>,
}

impl Registry {
    pub fn add(&mut self, module: impl Module + 'static) {
        self.modules.add(Entry { spec: module.spec(), code: Box::new(module) });
    }

    pub fn add_inventory(&mut self, plugin: impl InventoryPlugin + 'static) {
        self.inventories.add(Entry { spec: plugin.spec(), code: Box::new(plugin) });
    }

    pub fn module(&self, name: &str) -> Option<&Arc<Entry<dyn Module>>> {
        self.modules.get(name)
    }

    /// Every name that finds a module, short ones too.
    pub fn module_names(&self) -> impl Iterator<Item = &'static str> {
        self.modules.0.keys().copied()
    }

    pub fn inventory_specs(&self) -> impl Iterator<Item = &Spec> {
        self.inventories.0.values().map(|entry| &entry.spec)
    }

    pub fn inventory(&self, name: &str) -> Result<&Arc<Entry<dyn InventoryPlugin>>> {
        self.inventories.get(name).ok_or_else(|| {
            Diagnostic::error(format!("the inventory plugin `{name}` is not supported yet"))
                .suggest(name, self.inventories.0.keys().copied())
        })
    }
}

struct Names<T: ?Sized>(HashMap<&'static str, Arc<Entry<T>>>);

impl<T: ?Sized> Default for Names<T> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<T: ?Sized> Names<T> {
    /// Of two with the same short name, the first added keeps it.
    fn add(&mut self, entry: Entry<T>) {
        let entry = Arc::new(entry);
        for name in &entry.spec.names {
            self.0.insert(name, Arc::clone(&entry));
            self.0.entry(last_part(name)).or_insert_with(|| Arc::clone(&entry));
        }
    }

    fn get(&self, name: &str) -> Option<&Arc<Entry<T>>> {
        // Modules that left ansible-core still answer to their names there.
        self.0.get(name).or_else(|| self.0.get(builtin_name(name)))
    }
}
