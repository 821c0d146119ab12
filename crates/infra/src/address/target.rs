//! Addresses as users give them, and how text becomes one.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use stead_core::{Diagnostic, Result, Source};
use stead_hcl::{Step, Traversal, parse_expression};
use stead_provider::Mode;

use super::{InstanceAddr, Key, ModuleAddr, ResourceAddr};

/// An address as a user gives it. With no key at its end, it covers all instances.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    Module(ModuleAddr),
    Resource(InstanceAddr),
}

impl Target {
    pub fn contains(&self, addr: &InstanceAddr) -> bool {
        match self {
            Self::Module(module) => module.contains(&addr.resource.module),
            Self::Resource(InstanceAddr { resource, key }) => {
                *resource == addr.resource && (*key == Key::None || *key == addr.key)
            }
        }
    }

    /// Whether this module holds the module `other`.
    pub(crate) fn covers(&self, other: &Self) -> bool {
        matches!((self, other), (Self::Module(outer), Self::Module(inner))
            if outer.0.len() < inner.0.len() && outer.contains(inner))
    }

    /// Whether it may cover an instance of `block`, whose modules have no keys.
    pub(crate) fn touches(&self, block: &ResourceAddr) -> bool {
        match self {
            Self::Module(module) => module.unkeyed().contains(&block.module),
            Self::Resource(instance) => instance.resource.block() == *block,
        }
    }

    /// This address, which starts at `module`, as seen from the root.
    pub(crate) fn within(&self, module: &ModuleAddr) -> Self {
        match self {
            Self::Module(inner) => Self::Module(module.join(&inner.0)),
            Self::Resource(InstanceAddr { resource, key }) => {
                let resource = Arc::new(resource.in_module(module.join(&resource.module.0)));
                Self::Resource(InstanceAddr { resource, key: key.clone() })
            }
        }
    }

    pub(crate) fn from_traversal(traversal: &Traversal) -> Result<Self> {
        Self::from_steps(traversal.to_path().steps())
            .ok_or_else(|| invalid(traversal.span.text()).at(&traversal.span))
    }

    pub(crate) fn from_steps(mut steps: &[Step]) -> Option<Self> {
        let mut module = Vec::new();
        while let [Step::Attr(word), Step::Attr(name), rest @ ..] = steps
            && &**word == "module"
        {
            let key = rest.first().and_then(Key::from_step);
            steps = &rest[usize::from(key.is_some())..];
            module.push((name.clone(), key.unwrap_or_default()));
        }
        let module = ModuleAddr(module.into());
        let (mode, steps) = match steps {
            [] => return Some(Self::Module(module)),
            [Step::Attr(word), rest @ ..] if &**word == "data" => (Mode::Data, rest),
            [Step::Attr(word), rest @ ..] if &**word == "ephemeral" => (Mode::Ephemeral, rest),
            _ => (Mode::Managed, steps),
        };
        let (type_name, name, key) = match steps {
            [Step::Attr(type_name), Step::Attr(name)] => (type_name, name, Key::None),
            [Step::Attr(type_name), Step::Attr(name), key] => {
                (type_name, name, Key::from_step(key)?)
            }
            _ => return None,
        };
        let (type_name, name) = (type_name.clone(), name.clone());
        let resource = Arc::new(ResourceAddr { module, mode, type_name, name });
        Some(Self::Resource(InstanceAddr { resource, key }))
    }
}

fn invalid(text: &str) -> Diagnostic {
    Diagnostic::error(format!("`{text}` is not an address")).hint(
        "write one like `type.name[0]` or `module.name[\"key\"].type.name`; \
         in a shell, put it in single quotes",
    )
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Module(module) => module.fmt(f),
            Self::Resource(instance) => instance.fmt(f),
        }
    }
}

impl FromStr for Target {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self> {
        let parsed = parse_expression(&Source::new("address", text)).ok();
        let traversal = parsed.as_ref().and_then(stead_hcl::Expr::as_traversal);
        traversal.and_then(|it| Self::from_traversal(&it).ok()).ok_or_else(|| invalid(text))
    }
}

impl FromStr for InstanceAddr {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self> {
        match text.parse()? {
            Target::Resource(instance) => Ok(instance),
            Target::Module(_) => {
                Err(Diagnostic::error(format!("`{text}` is a module, but a resource is needed")))
            }
        }
    }
}

impl FromStr for ModuleAddr {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self> {
        if text.is_empty() {
            return Ok(Self::default());
        }
        match text.parse()? {
            Target::Module(module) => Ok(module),
            Target::Resource(_) => Err(invalid(text)),
        }
    }
}
