//! Lines at the bottom of a terminal that are redrawn in place, below all other output.

use std::io::{IsTerminal, Write};
use std::sync::{Mutex, MutexGuard};

use stead_core::lock;

use super::Ui;

/// How many lines of it are on the screen.
static DRAWN: Mutex<usize> = Mutex::new(0);

/// Takes it off the screen. Nothing is drawn for as long as the guard lives.
pub(super) fn erase() -> MutexGuard<'static, usize> {
    let mut drawn = lock(&DRAWN);
    if let lines @ 1.. = std::mem::take(&mut *drawn) {
        let _ = write!(std::io::stderr(), "\r\x1b[{lines}A\x1b[J");
    }
    drawn
}

#[expect(clippy::unused_self, reason = "holding a `Ui` is what entitles code to print")]
impl Ui {
    /// The columns and rows of the terminal, if all output goes to one.
    pub(crate) fn screen(&self) -> Option<(usize, usize)> {
        let size = rustix::termios::tcgetwinsize(std::io::stderr()).ok()?;
        (std::io::stdout().is_terminal() && size.ws_col > 0 && size.ws_row > 0)
            .then(|| (size.ws_col.into(), size.ws_row.into()))
    }

    /// Shows `lines`, which must be plain text, until the next output.
    pub(crate) fn footer(&self, lines: &[String]) {
        let (mut drawn, (columns, _)) = (erase(), self.screen().unwrap_or_default());
        let fitted = lines.iter().map(|line| format!("{}\n", fit(line, columns)));
        let _ = write!(std::io::stderr(), "{}", fitted.collect::<Vec<_>>().concat());
        *drawn = lines.len();
    }
}

/// A line that wrapped would not be erased whole. Any character beyond ASCII may be a wide one.
fn fit(line: &str, columns: usize) -> String {
    let mut used = 0;
    let fits = |c: &char| {
        used += if c.is_ascii() { 1 } else { 2 };
        used < columns
    };
    line.chars().filter(|c| !c.is_control()).take_while(fits).collect()
}
