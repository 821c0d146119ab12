use std::fmt;

use stead_core::{Diagnostic, Diagnostics};
use stead_hcl::Path;

/// A diagnostic and the argument that it is about. The engine turns the path into a file and line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub diagnostic: Diagnostic,
    /// The root path stands for the block as a whole.
    pub path: Path,
}

impl Problem {
    pub fn at(path: Path, diagnostic: Diagnostic) -> Self {
        Self { diagnostic, path }
    }
}

impl From<Diagnostic> for Problem {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::at(Path::root(), diagnostic)
    }
}

/// Why an operation failed. `?` makes one from a [`Diagnostic`] or a [`Problem`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Problems(pub Vec<Problem>);

impl Problems {
    pub fn push(&mut self, problem: impl Into<Problem>) {
        self.0.push(problem.into());
    }

    /// Fails if there is any.
    pub fn into_result(self) -> Result<(), Self> {
        if self.0.is_empty() { Ok(()) } else { Err(self) }
    }
}

impl From<Problem> for Problems {
    fn from(problem: Problem) -> Self {
        Self(vec![problem])
    }
}

impl From<Diagnostic> for Problems {
    fn from(diagnostic: Diagnostic) -> Self {
        Problem::from(diagnostic).into()
    }
}

impl From<Diagnostics> for Problems {
    fn from(found: Diagnostics) -> Self {
        Self(found.into_iter().map(Problem::from).collect())
    }
}

impl fmt::Display for Problems {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|Problem { diagnostic, path }| {
            let separator = if path.is_root() { "" } else { ": " };
            writeln!(f, "{path}{separator}{diagnostic}")
        })
    }
}
