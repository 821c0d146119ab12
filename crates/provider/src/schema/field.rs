//! One attribute or nested block. Each starts out optional.

use std::borrow::Cow;
use std::sync::Arc;

use stead_hcl::{Name, Step, Type, Value};

use super::Block;

type Check = dyn Fn(&Value) -> Result<(), String> + Send + Sync;

#[derive(Clone)]
pub struct Field {
    pub ty: Type,
    pub nested: Option<Nested>,
    pub required: bool,
    /// The provider decides the value when the user gives none.
    pub computed: bool,
    /// The user cannot give a value.
    pub read_only: bool,
    /// An argument by the schema, but one that is better only read: generated blocks leave it out.
    pub observed: bool,
    pub sensitive: bool,
    /// Its value reaches the provider, but no plan or state. It may be ephemeral.
    pub write_only: bool,
    /// A change replaces the object.
    pub replaces: bool,
    pub default: Option<Value>,
    /// What to use instead.
    pub deprecated: Option<Cow<'static, str>>,
    pub description: Option<Description>,
    pub(super) check: Option<Arc<Check>>,
}

/// For `providers schema -json`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Description {
    pub text: String,
    pub markdown: bool,
}

#[derive(Clone)]
pub struct Nested {
    pub block: Block,
    pub nesting: Nesting,
    pub syntax: Syntax,
    pub min: usize,
    pub max: Option<usize>,
    /// The attribute by which the items of a list pair up, in place of their position.
    pub key: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nesting {
    Single,
    /// Like `Single`, but never null: with none written, it is an empty block.
    Group,
    List,
    Set,
    Map,
}

/// How users write a nested field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    /// `name { … }`. With none written, a list, set or map is empty.
    Block,
    /// `name = …`. With none written, the value is null.
    Attribute,
    /// Either form: SDKv2's attributes as blocks. With none written, the value is null.
    Either,
}

pub fn of_type(ty: Type) -> Field {
    Field {
        ty,
        nested: None,
        required: false,
        computed: false,
        read_only: false,
        observed: false,
        sensitive: false,
        write_only: false,
        replaces: false,
        default: None,
        deprecated: None,
        description: None,
        check: None,
    }
}

pub fn string() -> Field {
    of_type(Type::String)
}

pub fn number() -> Field {
    of_type(Type::Number)
}

pub fn boolean() -> Field {
    of_type(Type::Bool)
}

pub fn list(element: Type) -> Field {
    of_type(Type::list(element))
}

pub fn set(element: Type) -> Field {
    of_type(Type::set(element))
}

pub fn map(element: Type) -> Field {
    of_type(Type::map(element))
}

/// A list of nested blocks.
pub fn blocks<N: Into<Name>>(fields: impl IntoIterator<Item = (N, Field)>) -> Field {
    nested(Syntax::Block, Nesting::List, Block::new(fields))
}

pub fn nested(syntax: Syntax, nesting: Nesting, block: Block) -> Field {
    let item = block.ty().clone();
    let ty = match nesting {
        Nesting::Single | Nesting::Group => item,
        // Their items may differ in type, so they make a tuple or an object.
        Nesting::List | Nesting::Map if syntax == Syntax::Block && item.has_dynamic() => {
            Type::Dynamic
        }
        Nesting::List => Type::list(item),
        Nesting::Set => Type::set(item),
        Nesting::Map => Type::map(item),
    };
    let nested = Nested { block, nesting, syntax, min: 0, max: None, key: None };
    Field { nested: Some(nested), ..of_type(ty) }
}

impl Field {
    pub fn observed(self) -> Self {
        Self { observed: true, ..self }
    }

    /// Whether a file may give this value.
    pub fn accepts(&self, value: &Value) -> bool {
        self.check.as_ref().is_none_or(|check| value.is_null() || check(value).is_ok())
    }

    pub fn required(self) -> Self {
        Self { required: true, ..self }
    }

    pub fn computed(self) -> Self {
        Self { computed: true, ..self }
    }

    pub fn read_only(self) -> Self {
        Self { computed: true, read_only: true, ..self }
    }

    pub fn sensitive(self) -> Self {
        Self { sensitive: true, ..self }
    }

    pub fn write_only(self) -> Self {
        Self { write_only: true, ..self }
    }

    pub fn replaces(self) -> Self {
        Self { replaces: true, ..self }
    }

    pub fn default(self, value: impl Into<Value>) -> Self {
        Self { default: Some(value.into()), ..self }
    }

    pub fn deprecated(self, advice: impl Into<Cow<'static, str>>) -> Self {
        Self { deprecated: Some(advice.into()), ..self }
    }

    /// `check` sees only known values that are not null. Its message follows the field's name:
    /// `must be at least 1`.
    pub fn check(
        self,
        check: impl Fn(&Value) -> Result<(), String> + Send + Sync + 'static,
    ) -> Self {
        Self { check: Some(Arc::new(check)), ..self }
    }

    pub fn one_of(self, choices: &'static [&'static str]) -> Self {
        self.check(move |value| match value.as_str() {
            Some(text) if choices.contains(&text) => Ok(()),
            _ => Err(format!("must be one of: {}", choices.join(", "))),
        })
    }

    pub fn min(self, min: usize) -> Self {
        self.with_nested(|nested| nested.min = min)
    }

    pub fn max(self, max: usize) -> Self {
        self.with_nested(|nested| nested.max = Some(max))
    }

    /// See [`Nested::key`]. The provider may then plan the items in any order.
    pub fn keyed_by(self, attribute: &'static str) -> Self {
        self.with_nested(|nested| nested.key = Some(attribute))
    }

    fn with_nested(mut self, change: impl FnOnce(&mut Nested)) -> Self {
        debug_assert!(self.nested.is_some(), "only nested fields have items");
        self.nested.as_mut().map(change);
        self
    }

    /// The value when the user writes nothing.
    pub fn absent(&self) -> Value {
        match (&self.nested, &self.ty) {
            (Some(nested), _) if nested.syntax != Syntax::Block => Value::null(self.ty.clone()),
            (Some(Nested { nesting: Nesting::Group, block, .. }), _) => block.empty(),
            (Some(Nested { nesting: Nesting::List, .. }), Type::Dynamic) => Value::tuple([]),
            (Some(Nested { nesting: Nesting::Map, .. }), Type::Dynamic) => Value::empty_object(),
            (Some(_), Type::List(item)) => Value::list(Type::clone(item), []),
            (Some(_), Type::Set(item)) => Value::set(Type::clone(item), []),
            (Some(_), Type::Map(item)) => Value::map::<Name>(Type::clone(item), []),
            _ => Value::null(self.ty.clone()),
        }
    }

    pub fn is_absent(&self, value: &Value) -> bool {
        let is_block = |nested: &Nested| nested.syntax == Syntax::Block;
        value.is_null()
            || self.nested.as_ref().is_some_and(|it| is_block(it) && it.items(value).is_empty())
                && !value.is_unknown()
    }
}

impl Nested {
    /// The blocks in `value`, each with the step that leads to it.
    pub fn items<'a>(&self, value: &'a Value) -> Vec<(Option<Step>, &'a Value)> {
        match self.nesting {
            Nesting::Single | Nesting::Group => {
                value.as_entries().map(|_| (None, value)).into_iter().collect()
            }
            _ => value.children().map(|(step, item)| (Some(step), item)).collect(),
        }
    }

    pub(crate) fn map(
        &self,
        value: &Value,
        mut change: impl FnMut(Option<&Step>, &Value) -> Value,
    ) -> Value {
        match self.nesting {
            Nesting::Single | Nesting::Group => change(None, value),
            _ => value.map_children(|step, item| change(Some(step), item)),
        }
    }

    /// The block in `others` that stands for the same thing as `item`, which lies at `step`.
    pub fn partner<'a>(
        &self,
        step: Option<&Step>,
        item: &Value,
        others: &'a Value,
    ) -> Option<(Option<Step>, &'a Value)> {
        let key = self.key.and_then(|key| Some((key, item.get(key)?)));
        let key = key.filter(|(_, value)| value.is_wholly_known() && !value.is_null());
        let find = |same: &dyn Fn(&Value) -> bool| {
            self.items(others).into_iter().find(|(_, other)| same(other))
        };
        match (key, step) {
            (Some((key, value)), _) => {
                find(&|other| other.get(key).is_some_and(|other| other.same_data(value)))
            }
            _ if self.nesting == Nesting::Set => find(&|other| self.agrees(item, other)),
            (None, Some(step)) => others.child(step).map(|other| (Some(step.clone()), other)),
            (None, None) => self.items(others).pop(),
        }
    }

    /// Whether `other` is `item` with only what the provider decides filled in.
    fn agrees(&self, item: &Value, other: &Value) -> bool {
        self.block.fields().all(|(name, field)| {
            let (Some(own), Some(theirs)) = (item.get(name), other.get(name)) else { return false };
            let filled_in = field.computed || field.default.is_some();
            own.same_data(theirs)
                || own.is_unknown()
                || field.write_only
                || filled_in && field.is_absent(own)
                || field.nested.as_ref().is_some_and(|nested| {
                    own.count() == theirs.count()
                        && nested.items(own).iter().all(|(step, item)| {
                            let partner = nested.partner(step.as_ref(), item, theirs);
                            partner.is_some_and(|(_, other)| nested.agrees(item, other))
                        })
                })
        })
    }
}
