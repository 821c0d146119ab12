//! Attributes, several at a time.
//!
//! Names are apart by spaces. Each is that of its option too, unless it is `name=option`. An option
//! may be `option.key` in a property string, empty for none, or `.` for a block whose attributes
//! are options of their own.

use stead_hcl::{Type, Value};
use stead_provider::schema::{self, Block, Field, Nesting, Syntax};
use stead_pve_api::Json;

#[derive(Clone)]
pub(crate) struct Attribute {
    pub(super) name: &'static str,
    pub(super) option: String,
    pub(super) field: Field,
    pub(super) nested: Option<Nested>,
    pub(super) reading: Reading,
    pub(super) codec: Option<Codec>,
    /// What an unset option means, where that is not the default.
    pub(super) unset: Option<Value>,
    /// Any update may change it.
    pub(super) varies: bool,
}

#[derive(Clone)]
pub(super) struct Nested {
    pub(super) attributes: Vec<Attribute>,
    pub(super) nesting: Nesting,
    /// `None` for a mere type of object.
    pub(super) syntax: Option<Syntax>,
    pub(super) bounds: (usize, Option<usize>),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reading {
    Always,
    /// While the files leave it out, the option is somebody else's.
    IfManaged,
    /// The server does not give it back.
    Never,
}

/// From an attribute's value to its option's, and back.
pub(crate) type Codec = (fn(&Json) -> Json, fn(&Json) -> Json);

#[derive(Clone)]
pub(crate) struct Attributes(pub(super) Vec<Attribute>);

pub(crate) fn all(groups: impl IntoIterator<Item = Attributes>) -> Attributes {
    Attributes(groups.into_iter().flat_map(|group| group.0).collect())
}

pub(crate) fn of(field: &Field, names: &'static str) -> Attributes {
    let attribute = |word: &'static str| {
        let (name, option) = word.split_once('=').unwrap_or((word, word));
        Attribute {
            name,
            option: option.to_owned(),
            field: field.clone(),
            nested: None,
            reading: if option.is_empty() { Reading::Never } else { Reading::Always },
            codec: None,
            unset: None,
            varies: false,
        }
    };
    Attributes(names.split_whitespace().map(attribute).collect())
}

pub(crate) fn texts(names: &'static str) -> Attributes {
    of(&schema::string(), names)
}

pub(crate) fn choices(names: &'static str, choices: &'static [&'static str]) -> Attributes {
    of(&schema::string().one_of(choices), names)
}

pub(crate) fn flags(names: &'static str) -> Attributes {
    of(&schema::boolean(), names)
}

pub(crate) fn numbers(names: &'static str) -> Attributes {
    of(&schema::number(), names)
}

pub(crate) fn lists(names: &'static str) -> Attributes {
    of(&schema::list(Type::String), names)
}

pub(crate) fn sets(names: &'static str) -> Attributes {
    of(&schema::set(Type::String), names)
}

pub(crate) fn maps(names: &'static str) -> Attributes {
    of(&schema::map(Type::String), names)
}

fn holding(
    name: &'static str,
    syntax: Option<Syntax>,
    nesting: Nesting,
    inner: impl IntoIterator<Item = Attributes>,
) -> Attributes {
    let nested = Nested { attributes: all(inner).0, nesting, syntax, bounds: (0, None) };
    texts(name).each(|it| it.nested = Some(nested.clone()))
}

pub(crate) fn blocks(
    name: &'static str,
    nesting: Nesting,
    inner: impl IntoIterator<Item = Attributes>,
) -> Attributes {
    holding(name, Some(Syntax::Block), nesting, inner)
}

/// An attribute with attributes of its own.
pub(crate) fn nested(
    name: &'static str,
    nesting: Nesting,
    inner: impl IntoIterator<Item = Attributes>,
) -> Attributes {
    holding(name, Some(Syntax::Attribute), nesting, inner)
}

/// A list or set of objects that is only read.
pub(crate) fn objects(
    name: &'static str,
    nesting: Nesting,
    inner: impl IntoIterator<Item = Attributes>,
) -> Attributes {
    holding(name, None, nesting, inner).read_only()
}

impl Attributes {
    fn each(mut self, change: impl FnMut(&mut Attribute)) -> Self {
        self.0.iter_mut().for_each(change);
        self
    }

    pub(crate) fn required(self) -> Self {
        self.each(|it| it.field.required = true)
    }

    pub(crate) fn computed(self) -> Self {
        self.each(|it| it.field.computed = true)
    }

    /// With all that is inside.
    pub(crate) fn read_only(self) -> Self {
        self.each(|it| {
            (it.field.required, it.field.deprecated) = (false, None);
            it.unset = it.unset.take().or(it.field.default.take());
            (it.field.default, it.field.replaces) = (None, false);
            it.field = it.field.clone().read_only();
            if let Some(nested) = &mut it.nested {
                nested.syntax = nested.syntax.filter(|syntax| *syntax != Syntax::Block);
                nested.attributes = Self(nested.attributes.clone()).read_only().0;
            }
        })
    }

    pub(crate) fn varying(self) -> Self {
        self.read_only().each(|it| it.varies = true)
    }

    pub(crate) fn default(self, value: impl Into<Value>) -> Self {
        let value = value.into();
        self.each(|it| it.field.default = Some(value.clone()))
    }

    pub(crate) fn when_unset(self, value: impl Into<Value>) -> Self {
        let value = value.into();
        self.each(|it| it.unset = Some(value.clone()))
    }

    pub(crate) fn sensitive(self) -> Self {
        self.each(|it| it.field.sensitive = true)
    }

    pub(crate) fn unread(self) -> Self {
        self.each(|it| it.reading = Reading::Never)
    }

    pub(crate) fn secret(self) -> Self {
        self.sensitive().unread()
    }

    /// It is sent when the attribute `NAME_version` changes.
    pub(crate) fn write_only(self) -> Self {
        self.unread().each(|it| it.field.write_only = true)
    }

    pub(crate) fn if_managed(self) -> Self {
        self.each(|it| it.reading = Reading::IfManaged)
    }

    pub(crate) fn replaces(self) -> Self {
        self.each(|it| it.field.replaces = true)
    }

    pub(crate) fn deprecated(self, advice: &'static str) -> Self {
        self.each(|it| it.field.deprecated = Some(advice.into()))
    }

    pub(crate) fn coded(self, codec: Codec) -> Self {
        self.each(|it| it.codec = Some(codec))
    }

    pub(crate) fn between(self, min: usize, max: Option<usize>) -> Self {
        self.each(|it| it.nested.iter_mut().for_each(|nested| nested.bounds = (min, max)))
    }

    /// The options have `-` where the names have `_`.
    pub(crate) fn dashed(self) -> Self {
        self.each(|it| it.option = it.option.replace('_', "-"))
    }

    /// The options are keys of this property string.
    pub(crate) fn within(self, option: &str) -> Self {
        self.each(|it| it.option = format!("{option}.{}", it.option))
    }

    /// Those of these names, or with `keep` false all others.
    pub(crate) fn select(mut self, names: &str, keep: bool) -> Self {
        self.0.retain(|it| names.split_whitespace().any(|name| name == it.name) == keep);
        self
    }

    /// Each becomes a list with one item for each object.
    pub(crate) fn columns(self) -> Self {
        self.each(|it| it.field = schema::list(it.field.ty.clone()).read_only())
    }
}

/// Gives each nested attribute its field, and makes the block. Outside SDKv2, a default is computed.
pub(super) fn finish(attributes: &mut [Attribute], legacy: bool) -> Block {
    for attribute in &mut *attributes {
        let field = &mut attribute.field;
        field.computed |= field.default.is_some() && !legacy;
        let Some(inner) = &mut attribute.nested else { continue };
        let block = finish(&mut inner.attributes, legacy);
        let shaped =
            schema::nested(inner.syntax.unwrap_or(Syntax::Attribute), inner.nesting, block);
        field.ty = shaped.ty;
        field.nested = shaped.nested.filter(|_| inner.syntax.is_some());
        if let Some(nested) = &mut field.nested {
            (nested.min, nested.max) = inner.bounds;
        }
    }
    Block::new(attributes.iter().map(|it| (it.name, it.field.clone())))
}
