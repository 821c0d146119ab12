//! The syntax tree.

use std::fmt;
use std::sync::Arc;

use stead_core::Span;

use crate::{Name, Path, Step, Value};

/// The inside of a file or block, in the order written. No two attributes share a name.
#[derive(Clone, Debug)]
pub struct Body {
    pub attributes: Vec<Attribute>,
    pub blocks: Vec<Block>,
    pub span: Span,
}

impl Body {
    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|attribute| &*attribute.name == name)
    }
}

#[derive(Clone, Debug)]
pub struct Attribute {
    pub name: Name,
    pub name_span: Span,
    pub expr: Expr,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Block {
    pub kind: Name,
    pub labels: Vec<Label>,
    pub body: Body,
    /// The kind and the labels.
    pub header: Span,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Label {
    pub text: Name,
    pub span: Span,
}

/// A name and the attributes and literal indexes after it: `var.disks["boot"].size`.
#[derive(Clone, Debug)]
pub struct Traversal {
    pub root: Name,
    pub steps: Vec<Accessor>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Accessor {
    pub step: Step,
    pub span: Span,
}

impl Traversal {
    /// The name in step `index`, if that is `.name`.
    pub fn attr(&self, index: usize) -> Option<&Name> {
        if let Step::Attr(name) = &self.steps.get(index)?.step { Some(name) } else { None }
    }

    /// The root as an attribute, then the steps.
    pub fn to_path(&self) -> Path {
        let steps = self.steps.iter().map(|accessor| accessor.step.clone());
        Path(std::iter::once(Step::Attr(self.root.clone())).chain(steps).collect())
    }
}

impl fmt::Display for Traversal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_path().fmt(f)
    }
}

/// Cheap to clone.
#[derive(Clone)]
pub struct Expr(Arc<(Node, Span)>);

impl Expr {
    pub(crate) fn new(node: Node, span: Span) -> Self {
        Self(Arc::new((node, span)))
    }

    /// An expression that evaluates to `value`.
    pub fn literal(value: Value, span: Span) -> Self {
        Self::new(Node::Literal(value), span)
    }

    pub(crate) fn node(&self) -> &Node {
        &self.0.0
    }

    /// Equal only for clones.
    pub(crate) fn address(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    pub fn span(&self) -> &Span {
        &self.0.1
    }
}

impl fmt::Debug for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "expression at {}", self.span())
    }
}

pub(crate) enum Node {
    Literal(Value),
    /// A bare name as the key of an object, where it stands for itself.
    Word(Name),
    Reference(Traversal),
    /// In parentheses, or alone in `"${…}"`.
    Wrapped(Expr),
    Template(Vec<Expr>),
    /// `%{ for }`: the strings of a tuple, joined.
    Join(Expr),
    Tuple(Vec<Expr>),
    Object(Vec<(Expr, Expr)>),
    Access(Expr, Vec<Postfix>),
    Call(Call),
    Not(Expr),
    Negate(Expr),
    /// Applied from left to right. It is flat so that a long sum does not nest.
    Binary(Expr, Vec<(Operator, Expr)>),
    Conditional {
        condition: Expr,
        then: Expr,
        otherwise: Expr,
    },
    For(For),
    /// From a JSON file: `value`, unless a schema says that `data` stands for blocks.
    Json {
        data: Expr,
        value: Expr,
    },
}

pub(crate) enum Postfix {
    Static(Accessor),
    Index(Expr),
    /// Applies the inner steps to each item.
    Splat(Vec<Postfix>, Span),
}

pub(crate) struct Call {
    pub(crate) name: Name,
    pub(crate) arguments: Vec<Expr>,
    /// The last argument is followed by `...`.
    pub(crate) expand: bool,
}

pub(crate) struct For {
    pub(crate) key_name: Option<Name>,
    pub(crate) value_name: Name,
    pub(crate) collection: Expr,
    /// Present when the result is an object.
    pub(crate) key: Option<Expr>,
    pub(crate) value: Expr,
    pub(crate) group: bool,
    pub(crate) condition: Option<Expr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operator {
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

impl Operator {
    /// Higher binds tighter.
    pub(crate) fn precedence(self) -> u8 {
        match self {
            Self::Or => 0,
            Self::And => 1,
            Self::Equal | Self::NotEqual => 2,
            Self::Less | Self::LessOrEqual | Self::Greater | Self::GreaterOrEqual => 3,
            Self::Add | Self::Subtract => 4,
            Self::Multiply | Self::Divide | Self::Remainder => 5,
        }
    }

    pub(crate) fn is_arithmetic(self) -> bool {
        self.precedence() >= Self::Add.precedence()
    }
}
