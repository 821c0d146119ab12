//! Reading an answer from stdin or the terminal.

use std::os::fd::AsFd;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::termios::{LocalModes, OptionalActions, tcgetattr, tcsetattr};
use stead_core::Cancel;

const CANCEL_CHECK_INTERVAL: Timespec = Timespec { tv_sec: 0, tv_nsec: 100_000_000 };

/// Reads unbuffered, so that later lines stay for later questions, and gives up when cancelled.
pub(super) fn read_line(input: impl AsFd, cancel: &Cancel) -> Option<String> {
    let mut line = Vec::new();
    loop {
        cancel.check().ok()?;
        match poll(&mut [PollFd::new(&input, PollFlags::IN)], Some(&CANCEL_CHECK_INTERVAL)) {
            Ok(0) | Err(Errno::INTR) => continue,
            _ => {}
        }
        let mut byte = [0];
        match rustix::io::read(&input, &mut byte) {
            Ok(1) if byte == *b"\n" => break,
            Ok(1) => line.push(byte[0]),
            Err(Errno::INTR | Errno::AGAIN) => {}
            _ if line.is_empty() => return None,
            _ => break,
        }
    }
    Some(String::from_utf8_lossy(&line).trim_end_matches('\r').to_owned())
}

pub(super) fn without_echo<T>(input: impl AsFd, read: impl FnOnce() -> T) -> T {
    let Ok(usual) = tcgetattr(&input) else { return read() };
    let mut silent = usual.clone();
    silent.local_modes.remove(LocalModes::ECHO);
    let _ = tcsetattr(&input, OptionalActions::Now, &silent);
    let answer = read();
    let _ = tcsetattr(&input, OptionalActions::Now, &usual);
    answer
}
