//! The parsed form of a template. It owns its text, so it can be cached.

use std::ops::Range;
use std::sync::Arc;

use crate::library::Callee;
use crate::{Str, Value};

pub(crate) struct Template {
    pub(crate) body: Vec<Stmt>,
    pub(crate) blocks: Vec<Arc<Macro>>,
    /// The names that must be known for all of it to run.
    pub(crate) needs: Vec<(Need, Str, Range<usize>)>,
    /// Whether it calls a method such as `append`.
    pub(crate) mutates: bool,
    /// A result that is text ends with as many of these as the template did.
    pub(crate) newline: String,
    pub(crate) final_newlines: usize,
}

#[derive(Clone, Copy)]
pub(crate) enum Need {
    Filter,
    Test,
    Lookup,
}

pub(crate) enum Stmt {
    Text(Value),
    Emit(Expr),
    If { condition: Expr, then: Vec<Stmt>, otherwise: Vec<Stmt> },
    For(Arc<For>),
    Set { target: Target, value: Expr },
    With { bindings: Vec<(Target, Expr)>, body: Vec<Stmt> },
    Macro(Arc<Macro>),
    Block(Str),
    Extends(Expr),
    Include { names: Expr, ignore_missing: bool },
    Do(Expr),
}

pub(crate) struct For {
    pub(crate) target: Target,
    pub(crate) items: Expr,
    pub(crate) filter: Option<Expr>,
    pub(crate) recursive: bool,
    pub(crate) body: Vec<Stmt>,
    pub(crate) otherwise: Vec<Stmt>,
}

pub(crate) struct Macro {
    pub(crate) name: Str,
    pub(crate) parameters: Vec<(Str, Option<Expr>)>,
    /// Whether the body speaks of `varargs` and of `kwargs`, and so takes further arguments.
    pub(crate) varargs: bool,
    pub(crate) kwargs: bool,
    pub(crate) body: Vec<Stmt>,
}

pub(crate) enum Target {
    Name(Str),
    Attribute { object: Expr, name: Str },
    Unpack(Vec<Target>),
}

pub(crate) struct Expr {
    pub(crate) node: Box<Node>,
    /// Byte offsets into the template's text.
    pub(crate) range: Range<usize>,
}

pub(crate) enum Node {
    Constant(Value),
    /// A string literal that is itself a template: `lookup('file', '{{ name }}.pub')`.
    Embedded(Str),
    Variable(Str),
    /// `object.key` and `object[key]` alike.
    Member {
        object: Expr,
        key: Expr,
    },
    Slice {
        object: Expr,
        bounds: [Option<Expr>; 3],
    },
    Not(Expr),
    Negative(Expr),
    And(Expr, Expr),
    Or(Expr, Expr),
    Arithmetic(Arithmetic, Expr, Expr),
    Concat(Expr, Expr),
    Compare(Expr, Vec<(Comparison, Expr)>),
    Choice {
        condition: Expr,
        then: Expr,
        otherwise: Option<Expr>,
    },
    /// A filter or a test. An unknown one is an error only when it is reached.
    Apply {
        callee: Callee,
        input: Expr,
        arguments: Vec<Argument>,
    },
    Method {
        object: Expr,
        name: Str,
        arguments: Vec<Argument>,
    },
    Call {
        callee: Expr,
        arguments: Vec<Argument>,
    },
    List {
        items: Vec<Expr>,
        tuple: bool,
    },
    Dict(Vec<(Expr, Expr)>),
    /// The output of a `set` or `filter` block.
    Captured(Vec<Stmt>),
    /// The body of a `call` block.
    Caller(Arc<Macro>),
    /// The names that another template defines.
    Import(Expr),
}

pub(crate) enum Argument {
    Positional(Expr),
    Named(Str, Expr),
    Spread(Expr),
    SpreadNamed(Expr),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Remainder,
    Power,
}

#[derive(Clone, Copy)]
pub(crate) enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    In,
    NotIn,
}
