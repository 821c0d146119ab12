//! What all modules do to paths: look at one, set its owner and mode, replace its content.

mod attributes;
mod charset;
mod content;
mod entry;
mod labels;
mod mode;
mod replacement;
mod walk;

pub use attributes::{ATTRIBUTE_ARGS, Adjustment, Attributes, Resolved};
pub use charset::Charset;
pub use content::{Content, DIFF_LIMIT, Digests, with_text_diff};
pub use entry::{Entry, Kind, Link, Look, Moment, look, look_again, looking, operand};
pub use labels::{Labelled, NO_LABELS};
pub use mode::Mode;
pub use replacement::{Replacement, WRITE_ARGS, WriteOptions, Written, temporary_beside};
pub use walk::{Found, listing, walk};
