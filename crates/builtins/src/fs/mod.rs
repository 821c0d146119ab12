//! What all modules do to paths: look at one, set its owner and mode, replace its content.

mod attributes;
mod content;
mod entry;
mod mode;
mod replacement;

pub use attributes::{ATTRIBUTE_ARGS, Adjustment, Attributes, Resolved};
pub use content::{Content, DIFF_LIMIT, Digests, with_text_diff};
pub use entry::{Entry, Kind, Link, Look, Moment, look, look_again, looking, operand};
pub use mode::Mode;
pub use replacement::{Replacement, WRITE_ARGS, WriteOptions, Written, temporary_beside};
