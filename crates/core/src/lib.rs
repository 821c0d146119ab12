//! Diagnostics, changes, consent and the other types that every part shares.

mod cancel;
mod change;
mod diagnostic;
mod env;
mod events;
pub mod fs;
mod gate;
mod parallel;
mod slots;
mod source;
mod status;
mod suggest;
mod words;

pub use cancel::Cancel;
pub use change::{Change, Diff, Effect};
pub use diagnostic::{Diagnostic, Diagnostics, Result, Severity, plain_cause};
pub use env::Env;
pub use events::Events;
pub use gate::{Consent, Gate};
pub use parallel::{lock, parallel_map};
pub use slots::{Slot, Slots};
pub use source::{Source, Span};
pub use status::exit_code;
pub use suggest::nearest;
pub use words::split_words;
