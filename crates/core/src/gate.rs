use crate::Change;

/// Decides whether a playbook task may destroy something. For `.tf` files the approved plan is
/// the consent.
pub trait Gate: Send + Sync {
    /// Shows what `changes` would lose and answers for all of them, before any is made.
    fn ask(&self, changes: &[&Change]) -> Consent;
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Consent {
    Given,
    Refused {
        /// Why, and how to give consent.
        reason: String,
    },
}

/// A fixed answer, for runs that decide in advance.
impl Gate for Consent {
    fn ask(&self, _changes: &[&Change]) -> Consent {
        self.clone()
    }
}
