//! A command's output, handed on line by line.

use std::collections::VecDeque;
use std::io::{self, Write};

/// A longer line is handed on in pieces.
const LINE_LIMIT: usize = 64 << 10;
const KEPT_LINES: usize = 10;

pub(crate) struct Lines<'a> {
    say: &'a dyn Fn(&str),
    pending: Vec<u8>,
    /// The last line was handed on before its end came.
    is_early: bool,
    last: VecDeque<String>,
}

impl<'a> Lines<'a> {
    pub(crate) fn new(say: &'a dyn Fn(&str)) -> Self {
        Self { say, pending: Vec::new(), is_early: false, last: VecDeque::new() }
    }

    /// Gives the last lines.
    pub(crate) fn finish(mut self) -> String {
        let _ = self.flush();
        Vec::from(self.last).join("\n")
    }

    fn hand_on(&mut self) {
        let line = String::from_utf8_lossy(&self.pending);
        // A progress bar draws itself again and again.
        let line = line.trim_end_matches('\r').rsplit('\r').next().unwrap_or_default();
        (self.say)(line);
        self.last.push_back(line.to_owned());
        self.last.drain(..self.last.len().saturating_sub(KEPT_LINES));
        self.pending.clear();
    }
}

impl Write for Lines<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        for &byte in bytes {
            match (byte, std::mem::take(&mut self.is_early)) {
                (b'\n', true) => {}
                (b'\n', false) => self.hand_on(),
                _ => self.pending.push(byte),
            }
            if self.pending.len() >= LINE_LIMIT {
                self.hand_on();
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        if !self.pending.is_empty() {
            self.hand_on();
            self.is_early = true;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flush_shows_a_line_once() {
        let mut lines = Lines::new(&|_| ());
        lines.write_all(b"a\r\n\n1%\r9%").and_then(|()| lines.flush()).unwrap();
        lines.write_all(b"\nend").unwrap();
        assert_eq!(lines.finish(), "a\n\n9%\nend");
    }
}
