//! A child process's three pipes, served from one thread so that none can block another.

use std::io::{self, Read, Write};
use std::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process};
use stead_core::Cancel;

const CHUNK: usize = 64 << 10;
/// How much is kept of what the child itself, rather than a script, has to say.
const COMPLAINT_LIMIT: usize = 8 << 10;
/// How often a wait looks at the clock and for a request to stop.
const TICK: Timespec = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };

/// Why an exchange ended before its last marker.
pub(crate) enum Stop {
    Closed,
    TimedOut,
    Cancelled,
    Input(io::Error),
    Output(io::Error),
}

/// What may end a wait.
#[derive(Clone, Copy)]
pub(crate) struct Patience<'a> {
    pub(crate) deadline: Option<Instant>,
    pub(crate) cancel: Option<&'a Cancel>,
}

pub(crate) struct Pipes {
    child: Child,
    stdin: Option<ChildStdin>,
    stdout: ChildStdout,
    stderr: Option<ChildStderr>,
    unsent: Vec<u8>,
    /// Read from `stdout`, and not yet handed on.
    received: Vec<u8>,
    complaints: Vec<u8>,
}

impl Pipes {
    pub(crate) fn spawn(mut command: Command) -> io::Result<Self> {
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let (Some(stdin), Some(stdout)) = (child.stdin.take(), child.stdout.take()) else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        rustix::io::ioctl_fionbio(&stdin, true)?;
        let stderr = child.stderr.take();
        let (unsent, received, complaints) = Default::default();
        Ok(Self { child, stdin: Some(stdin), stdout, stderr, unsent, received, complaints })
    }

    /// Sends `input` while it copies the output to `sink`, up to the first of `markers`.
    /// Gives the index of that marker, which is consumed.
    pub(crate) fn exchange(
        &mut self,
        input: &mut dyn Read,
        markers: &[&str],
        sink: &mut dyn Write,
        patience: Patience<'_>,
    ) -> Result<usize, Stop> {
        let mut input_is_over = false;
        loop {
            if let Some(index) = self.hand_on(markers, sink).map_err(Stop::Output)? {
                return Ok(index);
            }
            if self.unsent.is_empty() && !input_is_over {
                input.take(CHUNK as u64).read_to_end(&mut self.unsent).map_err(Stop::Input)?;
                input_is_over = self.unsent.len() < CHUNK;
            }
            if patience.cancel.is_some_and(Cancel::is_cancelled) {
                return Err(Stop::Cancelled);
            }
            if patience.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                return Err(Stop::TimedOut);
            }
            if let Err(stop) = self.serve(&TICK) {
                // What was held back may be the child's last words.
                sink.write_all(&std::mem::take(&mut self.received)).map_err(Stop::Output)?;
                return Err(stop);
            }
        }
    }

    /// Whether the child is still there, as far as can be told without asking it.
    pub(crate) fn is_open(&mut self) -> bool {
        let alive = matches!(self.child.try_wait(), Ok(None));
        alive && self.serve(&Timespec::default()).is_ok()
    }

    pub(crate) fn has_unsent(&self) -> bool {
        !self.unsent.is_empty()
    }

    /// The end of what the child wrote to its standard error.
    pub(crate) fn complaints(&mut self) -> String {
        // Its output may close a moment before it says why.
        let deadline = Instant::now() + Duration::from_millis(200);
        while let Some(stderr) = self.stderr.as_ref().filter(|_| Instant::now() < deadline) {
            if poll(&mut [PollFd::new(stderr, PollFlags::IN)], Some(&TICK)).is_ok_and(|n| n > 0) {
                self.read_complaints();
            }
        }
        String::from_utf8_lossy(&self.complaints).replace('\r', "").trim().to_owned()
    }

    pub(crate) fn forget_complaints(&mut self) {
        self.complaints.clear();
    }

    fn hand_on(&mut self, markers: &[&str], sink: &mut dyn Write) -> io::Result<Option<usize>> {
        let found = markers.iter().enumerate().filter_map(|(index, marker)| {
            Some((memchr::memmem::find(&self.received, marker.as_bytes())?, index))
        });
        if let Some((start, index)) = found.min() {
            sink.write_all(&self.received[..start])?;
            self.received.drain(..start + markers[index].len());
            return Ok(Some(index));
        }
        // The last bytes may be the start of a marker.
        let longest = markers.iter().map(|marker| marker.len()).max().unwrap_or(0);
        let end = self.received.len();
        let may_start =
            |at: &usize| markers.iter().any(|it| it.as_bytes().starts_with(&self.received[*at..]));
        let safe = (end.saturating_sub(longest)..end).find(may_start).unwrap_or(end);
        sink.write_all(&self.received[..safe])?;
        self.received.drain(..safe);
        // Markers start with a line end, so whoever shows lines must not wait for this one.
        if self.received == b"\n" {
            sink.flush()?;
        }
        Ok(None)
    }

    /// Waits until a pipe is ready, at most for `limit`, and serves those that are.
    fn serve(&mut self, limit: &Timespec) -> Result<(), Stop> {
        let mut fds = vec![PollFd::new(&self.stdout, PollFlags::IN)];
        fds.extend(self.stderr.iter().map(|stderr| PollFd::new(stderr, PollFlags::IN)));
        let stdin = self.stdin.as_ref().filter(|_| !self.unsent.is_empty());
        fds.extend(stdin.map(|stdin| PollFd::new(stdin, PollFlags::OUT)));
        match poll(&mut fds, Some(limit)) {
            Ok(_) | Err(rustix::io::Errno::INTR) => {}
            Err(_) => return Err(Stop::Closed),
        }
        let mut ready = fds.iter().map(|fd| !fd.revents().is_empty());
        let has_output = ready.next() == Some(true);
        let has_complaints = self.stderr.is_some() && ready.next() == Some(true);
        let takes_input = ready.next() == Some(true);

        if has_complaints {
            self.read_complaints();
        }
        if let Some(stdin) = self.stdin.as_mut().filter(|_| takes_input) {
            match stdin.write(&self.unsent) {
                Ok(count) => drop(self.unsent.drain(..count)),
                Err(error) if is_transient(&error) => {}
                // The output tells the rest: it ends too, perhaps after a reason.
                Err(_) => self.stdin = None,
            }
        }
        if has_output {
            self.received.reserve(CHUNK);
            match rustix::io::read(&self.stdout, rustix::buffer::spare_capacity(&mut self.received))
            {
                Ok(1..) | Err(rustix::io::Errno::INTR) => {}
                Ok(0) | Err(_) => return Err(Stop::Closed),
            }
        }
        Ok(())
    }

    fn read_complaints(&mut self) {
        let mut chunk = [0; 4096];
        match self.stderr.as_mut().map(|stderr| stderr.read(&mut chunk)) {
            Some(Ok(count @ 1..)) => self.complaints.extend(&chunk[..count]),
            Some(Err(error)) if is_transient(&error) => {}
            _ => self.stderr = None,
        }
        self.complaints.drain(..self.complaints.len().saturating_sub(COMPLAINT_LIMIT));
    }
}

impl Drop for Pipes {
    fn drop(&mut self) {
        self.stdin = None;
        end(&mut self.child);
    }
}

/// Ends a child and collects it. It is asked first, so that an `ssh` at a prompt can restore the
/// terminal. One that has become another user takes no signal, and leaves when its input ends.
pub(crate) fn end(child: &mut Child) {
    if !matches!(child.try_wait(), Ok(None)) {
        return;
    }
    let _ = kill_process(Pid::from_child(child), Signal::TERM);
    for pause in [1, 1, 2, 4, 8, 16, 32, 64, 128] {
        if !matches!(child.try_wait(), Ok(None)) {
            return;
        }
        std::thread::sleep(Duration::from_millis(pause));
    }
    if child.kill().is_ok() {
        let _ = child.wait();
    }
}

fn is_transient(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted)
}
