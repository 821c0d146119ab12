//! Becoming another user with sudo, su or doas.

use std::time::{Duration, Instant};

use stead_core::{Cancel, Diagnostic};

use crate::host::Bounded;
use crate::pipes::{Patience, Pipes, Stop};
use crate::{Become, BecomeMethod, Password, quote};

/// sudo alone can take 20 seconds where the host's name does not resolve.
const LIMIT: Duration = Duration::from_secs(45);

/// A raw terminal passes every byte. The `cat`s hide it from the shell, which would turn
/// interactive, and from programs, which would start a pager.
const SHELL_ON_TERMINAL: &str = "cat | { /bin/sh; kill 0; } | cat";

pub(crate) struct Escalation<'a> {
    pub(crate) host: &'a str,
    pub(crate) r#become: &'a Become,
    pub(crate) marker: &'a str,
    pub(crate) on_terminal: bool,
}

pub(crate) struct Refusal {
    pub(crate) diagnostic: Diagnostic,
    /// No password was tried, and it may work on a terminal.
    pub(crate) wants_terminal: bool,
}

impl Escalation<'_> {
    /// Replaces the login shell, so that no script can run as the wrong user if this fails.
    pub(crate) fn command(&self) -> String {
        let Become { method, user, password, executable, flags } = self.r#become;
        // The ready line is in two parts, since a refusal may quote the command.
        let ready = format!("printf '%s%s\\n' {} ready", self.marker);
        let shell = if self.on_terminal {
            // sudo may have made a terminal of its own.
            format!("stty raw -echo; {ready}; {SHELL_ON_TERMINAL}")
        } else {
            format!("{ready}; exec /bin/sh")
        };
        let (prompt, through_su) = (self.prompt(), format!("exec /bin/sh -c {}", quote(&shell)));
        let options: &[&str] = match (method, password) {
            (BecomeMethod::Sudo, Some(_)) => &["-H", "-S", "-p", &prompt],
            (BecomeMethod::Sudo, None) => &["-H", "-n"],
            (BecomeMethod::Su, _) => &["-c", &through_su],
            (BecomeMethod::Doas, _) if self.on_terminal => &[],
            (BecomeMethod::Doas, _) => &["-n"],
        };
        let operands: &[&str] = match method {
            BecomeMethod::Su => &["--", user],
            _ => &["-u", user, "--", "/bin/sh", "-c", &shell],
        };
        let program = quote(executable.as_deref().unwrap_or(method.name()));
        // Ansible's default flags for sudo, which users repeat, would forbid the password prompt.
        let flags = flags.iter().map(String::as_str).filter(|flag| *flag != "-n");
        let words: Vec<String> = flags.chain([options, operands].concat()).map(quote).collect();
        // A fresh Proxmox node has a root login and no sudo.
        let needless =
            format!(r#"! command -v {program} >/dev/null && [ "$(id -un)" = {} ]"#, quote(user));
        format!("if {needless}; then {shell}; fi; exec {program} {} 2>&1", words.join(" "))
    }

    /// Waits for the new shell. The password is sent only when it is asked for, and only once.
    pub(crate) fn converse(
        &self,
        pipes: &mut Pipes,
        cancel: Option<&Cancel>,
    ) -> Result<(), Refusal> {
        let (ready, prompt) = (format!("{}ready\n", self.marker), self.prompt());
        let mut answer: Option<String> = None;
        let diagnostic = loop {
            let mut said = Bounded::default();
            let mut input = answer.as_deref().unwrap_or_default().as_bytes();
            let patience = Patience { deadline: Some(Instant::now() + LIMIT), cancel };
            match pipes.exchange(&mut input, &[&ready, &prompt], &mut said, patience) {
                Ok(0) => return Ok(()),
                Ok(_) if answer.is_some() => break self.refused("the password is wrong"),
                Ok(_) => match self.r#become.password.as_ref().map(Password::expose) {
                    Some(text) if text.contains('\n') => {
                        break self.refused("the password holds a line break");
                    }
                    Some(text) => answer = Some(format!("{text}\n")),
                    None => break self.needs_password(),
                },
                Err(Stop::Cancelled) => break Diagnostic::error("interrupted"),
                Err(Stop::TimedOut) => {
                    break self.refused(&format!("no answer in {} seconds", LIMIT.as_secs()));
                }
                Err(_) => return Err(self.explain(&said.last_words())),
            }
        };
        Err(Refusal { diagnostic, wants_terminal: false })
    }

    fn prompt(&self) -> String {
        match self.r#become.method {
            BecomeMethod::Sudo => format!("{}password:", self.marker),
            BecomeMethod::Su | BecomeMethod::Doas => "assword:".to_owned(),
        }
    }

    /// From what the program said before it ended.
    fn explain(&self, said: &str) -> Refusal {
        let has = |phrases: &[&str]| phrases.iter().any(|phrase| said.contains(phrase));
        let asks_for_password =
            has(&["password is required", "tion required", "authentication is required"]);
        let has_password = self.r#become.password.is_some();
        let diagnostic = if said.is_empty() {
            self.refused("it ended without a word")
        } else if asks_for_password && !has_password {
            self.needs_password()
        } else if has(&["exec: "]) && has(&["not found"]) {
            self.refused("it is not installed").hint("install it, or log in as that user")
        } else {
            self.refused(said)
        };
        let wants_terminal =
            has(&["have a tty", "from a terminal"]) || asks_for_password && has_password;
        Refusal { diagnostic, wants_terminal }
    }

    fn refused(&self, cause: &str) -> Diagnostic {
        let (user, method) = (&self.r#become.user, self.r#become.method.name());
        Diagnostic::error(format!("cannot become {user} on {} with {method}: {cause}", self.host))
    }

    fn needs_password(&self) -> Diagnostic {
        self.refused("it needs a password")
            .hint("pass `--ask-become-pass` (`-K`), or set `ansible_become_password`")
    }
}
