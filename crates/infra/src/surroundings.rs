//! What every expression sees of the run, whether or not there is a graph.

use stead_hcl::{Context, Traversal, Value};

use crate::Engine;
use crate::config::Module;

impl Engine {
    /// For functions, outside a plan or an apply.
    pub(crate) fn function_context(&self) -> Context {
        Context { base_dir: self.dir.clone(), env: self.env.clone(), ..Context::default() }
    }

    /// `path.module`, `path.root`, `path.cwd` or `terraform.workspace`.
    pub(crate) fn surroundings(&self, module: &Module, reference: &Traversal) -> Option<Value> {
        Some(match (&*reference.root, &**reference.attr(0)?) {
            ("path", "module") => module.dir.as_str().into(),
            ("path", "root") => ".".into(),
            ("path", "cwd") => (*self.cwd.to_string_lossy()).into(),
            ("terraform" | "tofu", "workspace") => self.workspace.as_str().into(),
            _ => return None,
        })
    }
}
