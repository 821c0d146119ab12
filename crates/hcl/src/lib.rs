//! The language of `.tf` files: syntax, values, evaluation and functions.

mod convert;
mod number;
mod path;
mod types;
mod unify;
mod value;

pub use convert::ValueError;
pub use number::Number;
pub use path::{Path, Step};
pub use types::{AttributeType, ObjectType, Type};
pub use unify::unify;
pub use value::{Kind, Marks, Name, Refinements, Value};
