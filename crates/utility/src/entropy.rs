//! Randomness from the system, fit for secrets.

use stead_core::{Diagnostic, Result};

pub(crate) fn bytes(count: usize) -> Result<Vec<u8>> {
    let mut bytes = vec![0; count];
    getrandom::fill(&mut bytes).map_err(unavailable)?;
    Ok(bytes)
}

pub(crate) fn number() -> Result<u64> {
    getrandom::u64().map_err(unavailable)
}

/// An item of `choices`, which must not be empty, each as likely as the others.
pub(crate) fn pick<T>(choices: &[T]) -> Result<&T> {
    Ok(&choices[below(choices.len())?])
}

pub(crate) fn below(bound: usize) -> Result<usize> {
    let mask = bound.next_power_of_two() - 1;
    loop {
        let drawn = usize::try_from(number()? & mask as u64).unwrap_or(usize::MAX);
        if drawn < bound {
            return Ok(drawn);
        }
    }
}

fn unavailable(error: getrandom::Error) -> Diagnostic {
    Diagnostic::error(format!("the system gives no random numbers: {error}"))
}
