use std::borrow::Cow;
use std::io::{self, Read, Write};

use stead_core::Diagnostic;

use crate::{Become, Error, Result, Script, Ssh, Stream};

/// The most that is kept in memory of either output of a script.
pub(crate) const OUTPUT_LIMIT: usize = 64 << 20;

/// A machine, and the user that scripts run as there. Several threads may use it at once.
pub trait Host: Send + Sync {
    /// The name in the inventory.
    fn name(&self) -> &str;

    /// Whether this is the machine that the program runs on.
    fn is_controller(&self) -> bool;

    /// Logs in now, if that has not happened yet. The other methods do so when they need to.
    fn connect(&self) -> Result<()>;

    /// Logs out, so that the next script gets a fresh login.
    fn disconnect(&self);

    /// Runs `script`, and hands on its standard output as it arrives.
    fn stream(&self, script: &Script, input: Input<'_>, stdout: &mut dyn Write) -> Result<Exit>;

    /// Connects to a TCP address as this host sees it: `127.0.0.1` is the host itself.
    fn open_tcp(&self, address: &str, port: u16) -> Result<Stream>;

    /// The login, if it is one over SSH, for a program that makes a connection of its own.
    fn ssh(&self) -> Option<(&Ssh, Option<&Become>)> {
        None
    }

    fn run(&self, script: &Script) -> Result<Output> {
        self.run_with(script, Input::None)
    }

    fn run_with(&self, script: &Script, input: Input<'_>) -> Result<Output> {
        let mut stdout = Bounded::default();
        let Exit { status, stderr } = self.stream(script, input, &mut stdout)?;
        Ok(Output { status, stdout: stdout.0, stderr })
    }

    /// The bytes of a file, or `None` if there is none. A leading `~/` is the user's home.
    fn read_file(&self, path: &str) -> Result<Option<Vec<u8>>> {
        const MISSING: i32 = 44;
        let script = Script::new(
            r#"case $file in '~/'*) file=$HOME/${file#??} ;; /*) ;; *) file=./$file ;; esac
            cat "$file" && exit
            case $(ls -dL "$file" 2>&1) in *': No such file'* | *': Not a directory') exit 44 ;; esac
            exit 1"#,
        );
        let output = self.run(&script.var("file", path))?;
        match output.status {
            0 => Ok(Some(output.stdout)),
            MISSING => Ok(None),
            _ => {
                let stderr = output.stderr_text();
                let cause = stderr.trim_end().rsplit(": ").next().unwrap_or_default();
                let summary = format!("cannot read {path} on {}: {cause}", self.name());
                Err(Error::failed(Diagnostic::error(summary)))
            }
        }
    }
}

/// What a script reads on its standard input.
pub enum Input<'a> {
    None,
    Bytes(&'a [u8]),
    /// Exactly `length` bytes. If the connection is cut the script sees an early end, so one that
    /// keeps the bytes must check that it has them all.
    Stream {
        reader: &'a mut dyn Read,
        length: u64,
    },
}

/// How a script ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Exit {
    /// As the shell gives it: 128 plus the number of a fatal signal.
    pub status: i32,
    /// Without NUL bytes. Final line ends are kept only for a script that may leave children.
    pub stderr: Vec<u8>,
}

/// An [`Exit`] and the standard output.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Output {
    pub status: i32,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

impl Output {
    pub fn success(&self) -> bool {
        self.status == 0
    }

    /// Whether the shell did not find the program.
    pub fn is_not_found(&self) -> bool {
        self.status == 127
    }

    pub fn stdout_text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.stdout)
    }

    pub fn stderr_text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.stderr)
    }
}

/// Collects output, and fails before a runaway command can use up the controller's memory.
#[derive(Default)]
pub struct Bounded(pub Vec<u8>);

impl Bounded {
    /// The end of it, for a message.
    pub(crate) fn last_words(&self) -> String {
        let text = String::from_utf8_lossy(&self.0[self.0.len().saturating_sub(2000)..]);
        text.replace('\r', "").trim().to_owned()
    }
}

impl Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > OUTPUT_LIMIT {
            return Err(stead_core::fs::too_large(OUTPUT_LIMIT as u64 >> 20));
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
