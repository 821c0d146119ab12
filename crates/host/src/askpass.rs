//! How `ssh` gets a password: it starts this very program as its `SSH_ASKPASS`.

use stead_core::Env;

/// Carries the password from the run, through `ssh`, to this program as its `SSH_ASKPASS`.
pub(crate) const PASSWORD_VARIABLE: &str = "STEAD_ASKPASS_ANSWER";

/// What this program must do when `ssh` has started it to ask for a password.
pub enum Askpass {
    /// Print this and a line end, and exit with 0.
    Answer(String),
    /// Exit with 1: the question is about a host key, a passphrase or a new password.
    Decline,
}

/// `None` in an ordinary run. `main` calls this before it parses its arguments, with the first.
pub fn askpass(env: &Env, prompt: &str) -> Option<Askpass> {
    let password = env.get(PASSWORD_VARIABLE)?;
    let prompt = prompt.to_lowercase();
    // A server that wants the password changed must not get the old one as the new.
    let is_another = ["\n", "passphrase", "new password", "new unix password"]
        .iter()
        .any(|it| prompt.contains(it));
    let wants_password = prompt.contains("password") && !is_another;
    Some(if wants_password { Askpass::Answer(password.to_owned()) } else { Askpass::Decline })
}
