//! What all modules do to paths: look at one, set its owner and mode, replace its content.

mod attributes;
mod content;
mod entry;
mod mode;
mod replacement;

pub(crate) use attributes::{ATTRIBUTE_ARGS, Adjustment, Attributes, Resolved};
pub(crate) use content::{Content, DIFF_LIMIT, Digests, with_text_diff};
pub(crate) use entry::{Entry, Kind, Look, look, look_again, looking, operand};
pub(crate) use mode::Mode;
pub(crate) use replacement::{Replacement, WRITE_ARGS, WriteOptions, temporary_beside};
