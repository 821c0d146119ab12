//! Values and types as JSON, in the forms of state files and of `jsonencode`.

mod decode;
mod encode;
pub(crate) mod tree;
