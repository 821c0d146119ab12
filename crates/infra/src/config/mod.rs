//! The files of a root module and the modules it calls, decoded but not evaluated.

mod decode;
mod early;
mod encryption;
mod files;
mod load;
mod needs;
mod overrides;
mod providers;
mod provisioner;
mod reader;
mod refactoring;
mod resolution;
mod resource;
mod storage;
mod variables;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use early::Early;
pub use encryption::Encryption;
pub use files::has_files;
use indexmap::IndexMap;
pub use load::{ModuleFinder, ModuleRequest};
pub use needs::ProviderUse;
pub(crate) use providers::{ProviderBlock, ProviderChoice, ProviderKey, ProviderName, Requirement};
pub(crate) use provisioner::{Provisioner, Provisioning};
pub(crate) use refactoring::{Import, Moved, Removed};
pub(crate) use resource::{IgnoreChanges, Resource};
use stead_core::{Source, Span};
use stead_hcl::{Attribute, Expr, Marks, Name, Traversal, Type, Value};
use stead_provider::Mode;
pub use storage::StorageBlocks;
pub(crate) use storage::amend as amend_backend;
pub use variables::{Ask, Assignment, Inputs, Question};

use crate::address::ModuleAddr;

pub struct Config {
    /// The root first. A folder that two `module` blocks name is here twice.
    pub(crate) modules: Vec<Module>,
    /// By path from the root module, so that a saved plan can carry them.
    pub(crate) files: BTreeMap<String, Arc<Source>>,
}

pub(crate) const ROOT: usize = 0;

#[derive(Default)]
pub(crate) struct Module {
    /// With no keys.
    pub(crate) addr: ModuleAddr,
    /// From the root module, as `path.module` gives it.
    pub(crate) dir: String,
    /// The calling module, and which of its calls this is.
    pub(crate) caller: Option<(usize, usize)>,
    pub(crate) requirements: IndexMap<Name, Requirement>,
    pub(crate) providers: IndexMap<ProviderName, ProviderBlock>,
    pub(crate) variables: IndexMap<Name, Variable>,
    pub(crate) locals: IndexMap<Name, Attribute>,
    pub(crate) outputs: IndexMap<Name, Output>,
    pub(crate) resources: IndexMap<(Mode, Name, Name), Resource>,
    pub(crate) calls: IndexMap<Name, Call>,
    pub(crate) checks: IndexMap<Name, Check>,
    pub(crate) moved: Vec<Moved>,
    pub(crate) removed: Vec<Removed>,
    pub(crate) imports: Vec<Import>,
}

pub(crate) struct Variable {
    pub(crate) name: Name,
    pub(crate) span: Span,
    /// `None` if the block names none.
    pub(crate) ty: Option<Type>,
    pub(crate) default: Option<Value>,
    pub(crate) description: Option<String>,
    pub(crate) deprecated: Option<String>,
    /// Whether it is sensitive or ephemeral.
    pub(crate) marks: Marks,
    pub(crate) nullable: bool,
    pub(crate) validations: Vec<Condition>,
}

pub(crate) struct Output {
    pub(crate) name: Name,
    pub(crate) span: Span,
    pub(crate) value: Expr,
    pub(crate) deprecated: Option<String>,
    pub(crate) description: Option<String>,
    /// Whether it is sensitive or ephemeral.
    pub(crate) marks: Marks,
    pub(crate) depends_on: Vec<Traversal>,
    pub(crate) preconditions: Vec<Condition>,
}

pub(crate) struct Check {
    pub(crate) name: Name,
    pub(crate) span: Span,
    pub(crate) assertions: Vec<Condition>,
    /// The position of its own data source among the module's resources.
    pub(crate) data: Option<usize>,
}

/// A `module` block.
pub(crate) struct Call {
    pub(crate) name: Name,
    pub(crate) span: Span,
    pub(crate) source: Expr,
    pub(crate) version: Option<Expr>,
    /// What those two give, once the module is loaded.
    pub(crate) resolved: (String, Option<String>),
    /// The module that it loads.
    pub(crate) module: usize,
    pub(crate) repeat: Repeat,
    pub(crate) depends_on: Vec<Traversal>,
    /// The caller's provider for each name in the called module.
    pub(crate) providers: IndexMap<ProviderName, ProviderChoice>,
    pub(crate) arguments: IndexMap<Name, Attribute>,
}

/// How many instances a block has.
pub(crate) enum Repeat {
    Once,
    Enabled(Expr),
    Count(Expr),
    ForEach(Expr),
}

impl Repeat {
    pub(crate) fn expr(&self) -> Option<&Expr> {
        match self {
            Self::Once => None,
            Self::Enabled(expr) | Self::Count(expr) | Self::ForEach(expr) => Some(expr),
        }
    }
}

pub(crate) struct Condition {
    pub(crate) test: Expr,
    pub(crate) message: Expr,
}

impl Config {
    pub(crate) fn root(&self) -> &Module {
        &self.modules[ROOT]
    }

    /// The `module` block that loads `module`, and the module that holds that block.
    pub(crate) fn call_of(&self, module: usize) -> Option<(usize, &Call)> {
        let (caller, call) = self.modules[module].caller?;
        Some((caller, &self.modules[caller].calls[call]))
    }

    /// `module`, its caller, and so on up to the root.
    pub(crate) fn lineage(&self, module: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(module), |module| Some(self.modules[*module].caller?.0))
    }
}
