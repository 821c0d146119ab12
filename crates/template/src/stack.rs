//! Turns runaway recursion into an error. Variables, macros, includes and lookups can all lead
//! back to themselves, so the stack itself is measured, not any one kind of depth.

use std::cell::Cell;

use crate::error::{Error, Result};

/// Half of what a thread has by default.
const LIMIT: usize = 1 << 20;

thread_local! {
    /// The highest address seen; stacks grow downwards.
    static TOP: Cell<usize> = const { Cell::new(0) };
}

pub(crate) fn check() -> Result<()> {
    let marker = 0_u8;
    let here = std::ptr::from_ref(&marker).addr();
    TOP.set(TOP.get().max(here));
    if TOP.get() - here > LIMIT {
        Err(Error::exhausted("templates are nested too deeply"))
    } else {
        Ok(())
    }
}
