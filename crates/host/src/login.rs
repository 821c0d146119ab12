//! From a command that gives a shell to a [`Session`] as the wanted user.

use std::io;
use std::process::Command;
use std::time::{Duration, Instant};

use stead_core::{Cancel, Diagnostic};

use crate::host::Bounded;
use crate::interrupt::IDENTIFY;
use crate::pipes::{Patience, Pipes, Stop};
use crate::session::{PRELUDE, Session, random_marker};
use crate::{Become, BecomeMethod, Error, Result, quote};

/// `ssh` has its own limit for connecting. This one leaves time to answer its questions.
const LOGIN_LIMIT: Duration = Duration::from_mins(2);
/// sudo alone can take 20 seconds where the host's name does not resolve.
const BECOME_LIMIT: Duration = Duration::from_secs(45);

pub(crate) struct Login<'a> {
    pub(crate) host: &'a str,
    pub(crate) r#become: Option<&'a Become>,
    pub(crate) cancel: Option<&'a Cancel>,
    /// Makes a diagnostic of what the command said when it gave no shell.
    pub(crate) explain: &'a dyn Fn(&str) -> Diagnostic,
}

impl Login<'_> {
    pub(crate) fn start(&self, command: Command) -> Result<Session> {
        let program = command.get_program().to_owned();
        let cannot_start =
            |error| Error::unreachable(Diagnostic::io("run", program.as_ref(), &error));
        let marker = random_marker().map_err(cannot_start)?;
        let mut pipes = Pipes::spawn(command).map_err(cannot_start)?;
        let greeting = format!("printf '\\n%s\\n' {marker}");
        let line = format!("\n{marker}\n");

        if let Some(r#become) = self.r#become {
            // One line, so that the first shell has read all that is meant for it, and no more.
            let request = format!("{greeting}; {}\n", escalation(r#become, &marker));
            self.await_shell(&mut pipes, &request, &line)?;
            self.escalate(&mut pipes, r#become, &marker)?;
        }
        let request = format!("{PRELUDE}{IDENTIFY}{greeting}; _identify $$; {greeting}\n");
        self.await_shell(&mut pipes, &request, &line)?;
        let mut identity = Bounded::default();
        pipes
            .exchange(&mut io::empty(), &[&line], &mut identity, self.patience(LOGIN_LIMIT))
            .map_err(|stop| self.no_shell(&mut pipes, &stop, &[]))?;
        pipes.forget_complaints();
        Ok(Session { pipes, identity: String::from_utf8_lossy(&identity.0).trim().to_owned() })
    }

    /// Whatever a login prints before `line` is noise, unless that line never comes.
    fn await_shell(&self, pipes: &mut Pipes, request: &str, line: &str) -> Result<()> {
        let mut noise = Bounded::default();
        pipes
            .exchange(&mut request.as_bytes(), &[line], &mut noise, self.patience(LOGIN_LIMIT))
            .map(drop)
            .map_err(|stop| self.no_shell(pipes, &stop, &noise.0))
    }

    fn no_shell(&self, pipes: &mut Pipes, stop: &Stop, noise: &[u8]) -> Error {
        Error::unreachable(match stop {
            Stop::Cancelled => Diagnostic::error("interrupted"),
            Stop::TimedOut => Diagnostic::error(format!(
                "{} gave no shell within {} seconds",
                self.host,
                LOGIN_LIMIT.as_secs()
            ))
            .hint("check that the login does not wait for input"),
            _ => (self.explain)(format!("{}\n{}", last_lines(noise), pipes.complaints()).trim()),
        })
    }

    /// Waits for the new shell. The password is sent only when it is asked for, and only once.
    fn escalate(&self, pipes: &mut Pipes, r#become: &Become, marker: &str) -> Result<()> {
        let refused = |cause: &str| {
            let (user, method) = (&r#become.user, r#become.method.name());
            Diagnostic::error(format!(
                "cannot become {user} on {} with {method}: {cause}",
                self.host
            ))
        };
        let no_password = || {
            refused("it needs a password")
                .hint("pass `--ask-become-pass` (`-K`), or set `ansible_become_password`")
        };
        let (ready, prompt) = (format!("{marker}ready\n"), prompt(r#become.method, marker));
        let mut said = Bounded::default();
        let mut answer: Option<String> = None;
        let failure = loop {
            let mut input = answer.as_deref().unwrap_or_default().as_bytes();
            let patience = self.patience(BECOME_LIMIT);
            match pipes.exchange(&mut input, &[&ready, &prompt], &mut said, patience) {
                Ok(0) => return Ok(()),
                Ok(_) if answer.is_some() => break refused("the password is wrong"),
                Ok(_) => match r#become.password.as_ref().map(crate::Password::expose) {
                    Some(text) if text.contains('\n') => {
                        break refused("the password holds a line break");
                    }
                    Some(text) => {
                        answer = Some(format!("{text}\n"));
                        said.0.clear();
                    }
                    None => break no_password(),
                },
                Err(Stop::Cancelled) => break Diagnostic::error("interrupted"),
                Err(Stop::TimedOut) => {
                    break refused(&format!("no answer in {} seconds", BECOME_LIMIT.as_secs()));
                }
                Err(_) => {
                    let said = last_lines(&said.0);
                    break match said.as_str() {
                        "" => refused("it ended without a word"),
                        _ if said.contains("password is required") => no_password(),
                        _ if said.contains("not found") => refused("it is not installed")
                            .detail(said)
                            .hint("install it, or log in as that user and set `become: false`"),
                        _ => refused(&said),
                    };
                }
            }
        };
        Err(Error::failed(failure))
    }

    fn patience(&self, limit: Duration) -> Patience<'_> {
        Patience { deadline: Some(Instant::now() + limit), cancel: self.cancel }
    }
}

/// Replaces the login shell, so that no script can run as the wrong user if this fails.
fn escalation(r#become: &Become, marker: &str) -> String {
    // The ready line is in two parts, since a refusal may quote the command.
    let shell = format!("printf '%s%s\\n' {marker} ready; exec /bin/sh");
    let prompt = prompt(r#become.method, marker);
    let user = r#become.user.as_str();
    let rest: &[&str] = match (r#become.method, &r#become.password) {
        (BecomeMethod::Sudo, Some(_)) => {
            &["-H", "-S", "-p", &prompt, "-u", user, "--", "/bin/sh", "-c", &shell]
        }
        (BecomeMethod::Sudo, None) => &["-H", "-n", "-u", user, "--", "/bin/sh", "-c", &shell],
        (BecomeMethod::Su, _) => &["-c", &format!("exec /bin/sh -c {}", quote(&shell)), "--", user],
        (BecomeMethod::Doas, _) => &["-n", "-u", user, "--", "/bin/sh", "-c", &shell],
    };
    let program = r#become.executable.as_deref().unwrap_or(r#become.method.name());
    // Ansible's default flags for sudo, which users repeat, would forbid the password prompt.
    let flags = r#become.flags.iter().map(String::as_str).filter(|flag| *flag != "-n");
    let words: Vec<String> =
        [program].into_iter().chain(flags).chain(rest.iter().copied()).map(quote).collect();
    // Already the wanted user: a fresh Proxmox node has a root login and no sudo.
    format!(
        "if ! command -v {} >/dev/null && [ \"$(id -un)\" = {} ]; then {shell}; fi; exec {} 2>&1",
        quote(program),
        quote(user),
        words.join(" ")
    )
}

fn prompt(method: BecomeMethod, marker: &str) -> String {
    match method {
        BecomeMethod::Sudo => format!("{marker}password:"),
        BecomeMethod::Su | BecomeMethod::Doas => "assword:".to_owned(),
    }
}

fn last_lines(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(&bytes[bytes.len().saturating_sub(2000)..]);
    text.replace('\r', "").trim().to_owned()
}
