/// One thing that is about to be done, described before it is done.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// What is changed, as the user would name it: `/etc/hosts`, `VM 104 (web) on pve1`.
    pub subject: String,
    pub effect: Effect,
    pub diff: Option<Diff>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Effect {
    Create,
    /// An edit or removal that needs no consent, such as that of a file.
    Update,
    /// Interrupts a service but loses no data: a stop or a restart.
    Disrupt,
    /// Deletes a guest, disk, snapshot, storage, namespace or volume claim. Needs consent.
    Destroy {
        /// What would be gone for good, a line each.
        lost: Vec<String>,
    },
    /// A command whose effect cannot be known. Check mode skips it.
    Opaque,
}

/// The subject as text, before and after the change.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Diff {
    pub before: String,
    pub after: String,
}

impl Change {
    pub fn new(subject: impl Into<String>, effect: Effect) -> Self {
        Self { subject: subject.into(), effect, diff: None }
    }

    pub fn with_diff(mut self, before: impl Into<String>, after: impl Into<String>) -> Self {
        self.diff = Some(Diff { before: before.into(), after: after.into() });
        self
    }

    pub fn destroys(&self) -> bool {
        matches!(self.effect, Effect::Destroy { .. })
    }
}
