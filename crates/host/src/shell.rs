use std::io::{self, Write};
use std::process::Command;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use stead_core::{Cancel, Diagnostic, lock};

use crate::interrupt::kill_descendants;
use crate::login::Login;
use crate::pipes::{Patience, Stop};
use crate::session::Session;
use crate::{Become, Error, ErrorKind, Exit, Host, Input, Result, Script, Ssh, Stream};

const KILL_LIMIT: Duration = Duration::from_secs(15);

/// A way to reach one machine.
pub trait Route: Send + Sync {
    /// A command that gives a `sh` on its standard input and output. It is made for each login,
    /// and once more to kill a script, so all its shells must see the same processes.
    fn shell(&self) -> Result<Command>;

    /// A command that evaluates its first line of input on a raw terminal, if there is such a
    /// way. It is tried when sudo, su or doas insists on a terminal.
    fn terminal(&self) -> Result<Option<Command>> {
        Ok(None)
    }

    /// Makes a diagnostic of what a command said when it gave no shell.
    fn explain(&self, host: &str, said: &str) -> Diagnostic {
        Diagnostic::error(format!("cannot start a shell on {host}: {said}"))
    }

    /// What [`Host::open_tcp`] does.
    fn open_tcp(&self, host: &str, address: &str, port: u16) -> Result<Stream>;

    fn is_controller(&self) -> bool {
        false
    }

    fn ssh(&self) -> Option<&Ssh> {
        None
    }
}

/// A [`Host`] that feeds its scripts to a long-lived `sh`. It starts another only for a thread
/// that finds all of them busy, as when many hosts delegate to one.
pub struct ShellHost {
    name: String,
    route: Box<dyn Route>,
    r#become: Option<Become>,
    cancel: Cancel,
    idle: Mutex<Vec<Session>>,
    /// Held during a login: sshd turns away logins that come many at a time.
    logging_in: Mutex<()>,
}

impl ShellHost {
    pub fn over(
        name: String,
        route: Box<dyn Route>,
        r#become: Option<Become>,
        cancel: Cancel,
    ) -> Self {
        Self { name, route, r#become, cancel, idle: Mutex::default(), logging_in: Mutex::default() }
    }

    /// A session that ended while it was idle is replaced. That repeats nothing.
    fn take_session(&self) -> Result<Session> {
        let take_idle = || {
            std::iter::from_fn(|| lock(&self.idle).pop())
                .find_map(|mut session| session.pipes.is_open().then_some(session))
        };
        if let Some(session) = take_idle() {
            return Ok(session);
        }
        let _turn = lock(&self.logging_in);
        take_idle().map_or_else(|| self.log_in(Some(&self.cancel)), Ok)
    }

    fn log_in(&self, cancel: Option<&Cancel>) -> Result<Session> {
        Login { host: &self.name, route: &*self.route, r#become: self.r#become.as_ref(), cancel }
            .start()
    }

    /// Ends what runs in `stuck`, and says whether that worked.
    fn kill(&self, stuck: &Session) -> bool {
        let patience = Patience { deadline: Some(Instant::now() + KILL_LIMIT), cancel: None };
        let (Ok(code), Ok(mut second)) =
            (kill_descendants(&stuck.identity).render(), self.log_in(None))
        else {
            return false;
        };
        let killed = second.run(&code, false, Input::None, &mut io::sink(), patience).is_ok();
        if killed {
            lock(&self.idle).push(second);
        }
        killed
    }

    fn give_up(&self, mut session: Session, stop: Stop, script: &Script) -> Error {
        let name = &self.name;
        let summary = match stop {
            Stop::Closed => {
                let said = session.pipes.complaints();
                let lost = Diagnostic::error(format!("lost the connection to {name}")).hint(
                    "the task may have run in full, in part or not at all; it was not repeated",
                );
                let diagnostic = if said.is_empty() { lost } else { lost.detail(said) };
                return Error { kind: ErrorKind::Lost, diagnostic };
            }
            // The script sees its input end early, and cleans up after itself.
            Stop::Input(error) => {
                let summary = format!("cannot read what was to be sent to {name}: {error}");
                return Error::failed(Diagnostic::error(summary));
            }
            Stop::Output(error) => {
                format!("cannot keep the output of a command on {name}: {error}")
            }
            Stop::Cancelled => "interrupted".to_owned(),
            Stop::TimedOut => {
                let limit = script.time_limit().unwrap_or_default().as_secs_f64();
                format!("a command on {name} did not finish within {limit} seconds")
            }
        };
        let diagnostic = Diagnostic::error(summary);
        Error::failed(if self.kill(&session) {
            diagnostic
        } else {
            diagnostic.detail("It could not be killed, and may still be running.")
        })
    }
}

impl Host for ShellHost {
    fn name(&self) -> &str {
        &self.name
    }

    fn is_controller(&self) -> bool {
        self.route.is_controller()
    }

    fn ssh(&self) -> Option<(&Ssh, Option<&Become>)> {
        Some((self.route.ssh()?, self.r#become.as_ref()))
    }

    fn connect(&self) -> Result<()> {
        let session = self.take_session()?;
        lock(&self.idle).push(session);
        Ok(())
    }

    fn disconnect(&self) {
        let sessions = std::mem::take(&mut *lock(&self.idle));
        drop(sessions);
    }

    fn stream(&self, script: &Script, input: Input<'_>, stdout: &mut dyn Write) -> Result<Exit> {
        let code = script.render()?;
        let mut session = self.take_session()?;
        let patience = Patience {
            deadline: script.time_limit().and_then(|limit| Instant::now().checked_add(limit)),
            cancel: script.is_interruptible().then_some(&self.cancel),
        };
        match session.run(&code, script.leaves_children(), input, stdout, patience) {
            Ok(exit) => {
                lock(&self.idle).push(session);
                Ok(exit)
            }
            Err(stop) => Err(self.give_up(session, stop, script)),
        }
    }

    fn open_tcp(&self, address: &str, port: u16) -> Result<Stream> {
        self.route.open_tcp(&self.name, address, port)
    }
}
