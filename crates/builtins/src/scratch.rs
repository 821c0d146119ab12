//! Private folders on a host, for what a task needs only while it runs.

use stead_host::Script;

use crate::remote::{Remote, Sections};

/// `_scratch [FOLDER]` makes the private folder `$tmp`, which goes away with the script unless
/// `_hand_over` leaves it to a [`Scratch`]. `_receive FILE` keeps the `$size` bytes of the input.
pub const SCRATCH: &str = r#"_adopt() { trap 'rm -rf "$tmp"' EXIT; trap 'exit 1' HUP INT TERM PIPE; }
_scratch() { tmp=$(mktemp -d "${1:-${TMPDIR:-/var/tmp}}/.stead-XXXXXXXXXX" 2>/dev/null || mktemp -d "${1:-/tmp}/.stead-XXXXXXXXXX") || exit; _adopt; }
_hand_over() { trap - EXIT; _s scratch; printf %s "$tmp"; }
_receive() { cat >"$1" || exit; [ $(wc -c <"$1") -eq "$size" ] || { echo 'the transfer was cut short' >&2; exit 1; }; }"#;

/// A folder that a script left on the host. It is removed when this is dropped.
pub struct Scratch<'a> {
    remote: Remote<'a>,
    path: String,
}

impl<'a> Scratch<'a> {
    pub fn left_by(remote: Remote<'a>, found: &Sections) -> Self {
        Self { remote, path: found.get("scratch").unwrap_or_default().to_owned() }
    }

    /// Empty if the script left none.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// The script that gets the path calls `_adopt`.
    pub fn take(mut self) -> String {
        std::mem::take(&mut self.path)
    }
}

impl Drop for Scratch<'_> {
    fn drop(&mut self) {
        if !self.path.is_empty() {
            let _ = self.remote.host.run(&Script::command(["rm", "-rf", "--", &self.path]));
        }
    }
}
