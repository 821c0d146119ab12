//! The conversation with one running `sh`.
//!
//! A request is one command. Its answer is framed by a random marker, new for each request and
//! always at the start of a line:
//!
//! ```text
//! noise MARKER stdout MARKER stderr MARKER status MARKER.
//! ```
//!
//! Output goes through pipes and never through a file, so scripts run on a full or read-only
//! disk, `>/dev/stderr` truncates nothing, and there is nothing to clean up.

use std::io::{self, Read, Write};

use crate::host::Bounded;
use crate::pipes::{Patience, Pipes, Stop};
use crate::{Exit, Input, quote};

/// Text up to this size travels inside the request, which saves a round trip. Shells read
/// requests slowly, bash a byte at a time.
const INLINE_LIMIT: usize = 4096;

/// `_plain` and `_fenced` take the marker and the script, and print all of the answer but its
/// first and last marker. They evaluate in a subshell, where a syntax error or `exit` cannot end
/// the session, and in the foreground, since a job started with `&` ignores SIGINT.
///
/// `_fenced` passes both outputs through a `sed` that quits at the marker, so that a child left
/// behind can neither hold up this answer nor write into a later one. A spare line follows the
/// marker because BusyBox reads one ahead. Bash writes that line apart, perhaps after `sed` has
/// gone, so SIGPIPE is ignored by then.
///
/// `_feed` gives a script the next `$1` bytes of the connection. It drains what the script leaves,
/// and ends the session if it cannot, so that data is never read as commands.
pub(crate) const PRELUDE: &str = r#"exec 2>/dev/null
_mark() { printf '\n%s\n' "$1"; }
_plain() {
{ _err=$(exec 2>&1 >&3 3>&-; eval "set --; $2"); } 3>&1
printf '\n%s\n%s\n%s %s' "$1" "$_err" "$1" $?
}
_fence() { LC_ALL=C sed "/^$1/q"; }
_fenced() {
{ _err=$({ { {
(exec 2>&1 >&4 3>&- 4>&- 5>&-; eval "set --; $2"); _status=$?
trap '' PIPE
printf '\n%s\n\n' "$1" >&4; printf '\n%s %s\n\n' "$1" $_status
} | _fence "$1" >&5; } 4>&1 | _fence "$1" >&3; } 5>&1); } 3>&1
printf %s "$_err"
}
_feed() { { head -c "$1" || kill -9 $$; } | { "$2" "$3" "$4"; cat >/dev/null; }; }
"#;

pub(crate) struct Session {
    pub(crate) pipes: Pipes,
    /// Tells the shell's process from any other, as `interrupt` needs.
    pub(crate) identity: String,
}

impl Session {
    /// After an error the session is out of step, and must not be used again.
    pub(crate) fn run(
        &mut self,
        code: &str,
        fenced: bool,
        input: Input<'_>,
        stdout: &mut dyn Write,
        patience: Patience<'_>,
    ) -> Result<Exit, Stop> {
        let marker = random_marker().map_err(Stop::Input)?;
        let runner = if fenced { "_fenced" } else { "_plain" };
        let call = format!("{runner} {marker} {}", quote(code));
        let (call, mut payload): (String, Box<dyn Read>) = match input {
            Input::None => (format!("{call} </dev/null"), Box::new(io::empty())),
            Input::Bytes(all) if let Some(text) = inline(all) => {
                (format!("printf %s {} | {call}", quote(text)), Box::new(io::empty()))
            }
            Input::Stream { length: 0, .. } => (format!(": | {call}"), Box::new(io::empty())),
            Input::Bytes(all) => (format!("_feed {} {call}", all.len()), Box::new(all)),
            Input::Stream { reader, length } => {
                (format!("_feed {length} {call}"), Box::new(Exactly(reader.take(length))))
            }
        };
        let request = format!("_mark {marker}; {call}; _mark {marker}.\n");
        let (line, before_status) = (format!("\n{marker}\n"), format!("\n{marker} "));
        // The last marker comes out of turn if a part of the frame was killed.
        let last = format!("\n{marker}.\n");
        let mut until = |marker: &str, input: &mut dyn Read, sink: &mut dyn Write| match self
            .pipes
            .exchange(input, &[marker, &last], sink, patience)?
        {
            0 => Ok(()),
            _ => Err(Stop::Closed),
        };

        // Shells and `head` read ahead, so the payload waits for the first marker, and the next
        // request for the last. A script may well end before it has read all of the payload.
        let (mut stderr, mut status) = (Bounded::default(), Bounded::default());
        until(&line, &mut request.as_bytes(), &mut io::sink())?;
        until(&line, &mut payload, stdout)?;
        until(&before_status, &mut payload, &mut stderr)?;
        until(&last, &mut payload, &mut status)?;
        // The far side lost its input. The rest of the payload must not open the next request.
        if self.pipes.has_unsent() || !matches!(payload.read(&mut [0]), Ok(0)) {
            return Err(Stop::Closed);
        }
        let status = String::from_utf8_lossy(&status.0).trim().parse().map_err(|_| Stop::Closed)?;
        Ok(Exit { status, stderr: stderr.0 })
    }
}

pub(crate) fn random_marker() -> io::Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(hex::encode(bytes))
}

fn inline(bytes: &[u8]) -> Option<&str> {
    str::from_utf8(bytes).ok().filter(|text| text.len() <= INLINE_LIMIT && !text.contains('\0'))
}

/// Fails if the reader ends early, where the host would wait for ever.
struct Exactly<R>(io::Take<R>);

impl<R: Read> Read for Exactly<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.read(buffer)? {
            0 if self.0.limit() > 0 && !buffer.is_empty() => {
                Err(io::Error::other("it became shorter while it was being sent"))
            }
            count => Ok(count),
        }
    }
}
