//! The language of `.tf` files, as OpenTofu 1.11 defines it: syntax, values, evaluation and
//! functions.
//!
//! [`parse_file`] turns text into a [`Body`] of blocks and attributes. [`Expr::references`] tells
//! what an expression depends on, and [`Expr::evaluate`] gives its [`Value`], asking a [`Scope`]
//! for one reference at a time. A value may be unknown or marked as sensitive, and both follow it
//! through every operation. [`Value::convert`] makes it meet a [`Type`].
//!
//! The crate knows nothing of resources, providers or state. It must never write a file, read one
//! but for a file function, put a sensitive value in a message, or overflow the stack.

mod convert;
mod eval;
mod functions;
mod json;
mod number;
mod path;
mod render;
mod syntax;
mod types;
mod unify;
mod value;

pub use convert::ValueError;
pub use eval::{Context, Memo, Scope};
pub use functions::gzip::compress as gzip;
pub use functions::names as function_names;
pub use functions::time::duration as parse_duration;
pub use number::Number;
pub use path::{Path, Step};
pub use render::literal;
pub use syntax::{Accessor, Attribute, Block, Body, Expr, Label, Traversal};
pub use syntax::{
    format, is_identifier, parse_expression, parse_file, parse_json_file, parse_json_values,
    parse_template, syntax_errors,
};
pub use types::{AttributeType, ObjectType, Type};
pub use unify::unify;
pub use value::{Kind, Marks, Name, Refinements, Value};

/// How deep syntax and values may nest. Every recursion here is bounded by it.
const MAX_DEPTH: usize = 128;
/// Of one value, by its `weight`. Shared parts make it cheap to write one that no machine could print.
const MAX_WEIGHT: usize = 1 << 24;
