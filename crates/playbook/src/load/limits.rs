//! Thirty files that each import the next twice stand for a billion tasks.

use stead_core::{Diagnostic, Result};

use super::Loader;

pub(super) const MOST_PLAYS: usize = 10_000;
/// Tasks and uses of roles in one play.
const MOST_PARTS: usize = 100_000;
/// Loading recurses.
const DEEPEST: usize = 250;

pub(super) fn check_depth(depth: usize) -> Result<()> {
    if depth > DEEPEST {
        let text = format!("blocks, roles and files are nested more than {DEEPEST} deep");
        return Err(Diagnostic::error(text));
    }
    Ok(())
}

impl Loader<'_> {
    /// Runs `work` one level down, which is to load so many tasks or roles.
    pub(super) fn nested<T>(
        &mut self,
        parts: usize,
        work: impl FnOnce(&mut Self) -> T,
    ) -> Result<T> {
        check_depth(self.depth)?;
        self.parts += parts;
        if self.parts > MOST_PARTS {
            let text = format!("a play comes to more than {MOST_PARTS} tasks and roles");
            return Err(Diagnostic::error(text));
        }
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        Ok(result)
    }
}
