//! Reading an answer from stdin.

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::termios::{LocalModes, OptionalActions, tcgetattr, tcsetattr};
use stead_core::Cancel;

const CANCEL_CHECK_INTERVAL: Timespec = Timespec { tv_sec: 0, tv_nsec: 100_000_000 };

/// Reads unbuffered, so that later lines stay for later questions, and gives up when cancelled.
pub(super) fn read_line(cancel: &Cancel) -> Option<String> {
    let stdin = std::io::stdin();
    let mut line = Vec::new();
    loop {
        cancel.check().ok()?;
        match poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Some(&CANCEL_CHECK_INTERVAL)) {
            Ok(0) | Err(Errno::INTR) => continue,
            _ => {}
        }
        let mut byte = [0];
        match rustix::io::read(&stdin, &mut byte) {
            Ok(1) if byte == *b"\n" => break,
            Ok(1) => line.push(byte[0]),
            Err(Errno::INTR | Errno::AGAIN) => {}
            _ if line.is_empty() => return None,
            _ => break,
        }
    }
    Some(String::from_utf8_lossy(&line).trim_end_matches('\r').to_owned())
}

pub(super) fn without_echo<T>(read: impl FnOnce() -> T) -> T {
    let stdin = std::io::stdin();
    let Ok(usual) = tcgetattr(&stdin) else { return read() };
    let mut silent = usual.clone();
    silent.local_modes.remove(LocalModes::ECHO);
    let _ = tcsetattr(&stdin, OptionalActions::Now, &silent);
    let answer = read();
    let _ = tcsetattr(&stdin, OptionalActions::Now, &usual);
    answer
}
