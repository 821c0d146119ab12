//! From a [`Route`] to a [`Session`] as the wanted user.

use std::io;
use std::process::Command;
use std::time::{Duration, Instant};

use stead_core::{Cancel, Diagnostic};

use crate::escalation::{Escalation, Refusal};
use crate::host::Bounded;
use crate::interrupt::IDENTIFY;
use crate::pipes::{Patience, Pipes, Stop};
use crate::session::{PRELUDE, Session, random_marker};
use crate::{Become, Error, Result, Route};

/// `ssh` has its own limit for connecting. This one leaves time to answer its questions.
const LOGIN_LIMIT: Duration = Duration::from_mins(2);
const CROWD_LIMIT: Duration = Duration::from_secs(20);

pub(crate) struct Login<'a> {
    pub(crate) host: &'a str,
    pub(crate) route: &'a dyn Route,
    pub(crate) r#become: Option<&'a Become>,
    pub(crate) cancel: Option<&'a Cancel>,
}

impl Login<'_> {
    /// A jump host, or a node with many containers, sees the logins of many hosts at once.
    pub(crate) fn start(&self) -> Result<Session> {
        let (started, mut longest_pause) = (Instant::now(), Duration::from_millis(200));
        loop {
            match self.try_once() {
                Err(error) if error.is_turned_away() && started.elapsed() < CROWD_LIMIT => {}
                ended => return ended,
            }
            // At random, or they would all come back together.
            let pause = longest_pause * (getrandom::u32().unwrap_or(50) % 100) / 100;
            self.cancel.unwrap_or(&Cancel::default()).sleep(pause).map_err(Error::unreachable)?;
            longest_pause = (longest_pause * 2).min(Duration::from_secs(3));
        }
    }

    fn try_once(&self) -> Result<Session> {
        let marker = random_marker().map_err(|error| {
            Error::unreachable(Diagnostic::error(format!("no random numbers: {error}")))
        })?;
        let mut pipes = spawn(self.route.shell()?)?;
        if let Some(r#become) = self.r#become {
            let mut escalation =
                Escalation { host: self.host, r#become, marker: &marker, on_terminal: false };
            let mut outcome = self.escalate(&mut pipes, &escalation)?;
            if outcome.as_ref().is_err_and(|refusal| refusal.wants_terminal)
                && let Some(command) = self.route.terminal()?
            {
                escalation.on_terminal = true;
                pipes = spawn(command)?;
                outcome = self.escalate(&mut pipes, &escalation)?;
            }
            outcome.map_err(|refusal| Error::failed(refusal.diagnostic))?;
        }
        let greet = greeting(&marker);
        self.read_to_greeting(
            &mut pipes,
            &marker,
            &format!("{PRELUDE}{IDENTIFY}{greet}; _identify $$; {greet}\n"),
        )?;
        let identity = self.read_to_greeting(&mut pipes, &marker, "")?;
        pipes.forget_complaints();
        Ok(Session { pipes, identity })
    }

    /// The outer error is that of the login.
    fn escalate(
        &self,
        pipes: &mut Pipes,
        escalation: &Escalation<'_>,
    ) -> Result<Result<(), Refusal>> {
        // One line, so that the first shell has read all that is meant for it, and no more.
        let request = format!("{}; {}\n", greeting(escalation.marker), escalation.command());
        self.read_to_greeting(pipes, escalation.marker, &request)?;
        Ok(escalation.converse(pipes, self.cancel))
    }

    /// What a login prints before its first greeting is noise, unless the greeting never comes.
    fn read_to_greeting(&self, pipes: &mut Pipes, marker: &str, request: &str) -> Result<String> {
        let mut before = Bounded::default();
        let patience =
            Patience { deadline: Some(Instant::now() + LOGIN_LIMIT), cancel: self.cancel };
        let line = format!("\n{marker}\n");
        let diagnostic =
            match pipes.exchange(&mut request.as_bytes(), &[&line], &mut before, patience) {
                Ok(_) => return Ok(before.last_words()),
                Err(Stop::Cancelled) => Diagnostic::error("interrupted"),
                Err(Stop::TimedOut) => {
                    let (host, seconds) = (self.host, LOGIN_LIMIT.as_secs());
                    Diagnostic::error(format!("{host} gave no shell within {seconds} seconds"))
                        .hint("check that the login does not wait for input")
                }
                Err(_) => {
                    let said = format!("{}\n{}", before.last_words(), pipes.complaints());
                    self.route.explain(self.host, said.trim())
                }
            };
        Err(Error::unreachable(diagnostic))
    }
}

fn spawn(command: Command) -> Result<Pipes> {
    let program = command.get_program().to_owned();
    let cannot_run =
        |error: io::Error| Error::unreachable(Diagnostic::io("run", program.as_ref(), &error));
    Pipes::spawn(command).map_err(cannot_run)
}

fn greeting(marker: &str) -> String {
    format!("printf '\\n%s\\n' {marker}")
}
