//! Everything below a directory of the host, taken in as it is listed.

use std::io::{self, Write};

use stead_host::{Input, Script};

use super::Entry;
use super::entry::STAT_FORMATS;
use crate::Result;
use crate::remote::Remote;

/// No path that `find .` prints has two slashes in a row, so they can start a record.
const RECORD: &[u8] = b"\n//";

/// Some three million files.
const LONGEST_LISTING: usize = 512 << 20;

/// Lists the directory in `$_p`. A directory that cannot be read is named on standard error.
const LIST: &str = r#"printf '\n//@%s|%s' "$(date +%s)" "$_p"
case $_p in /*) ;; *) _p=./$_p ;; esac
if [ -d "$_p" ] && cd "$_p"; then
if stat -c %f / >/dev/null 2>&1; then set -- stat -c "//$gnu|%n"; else set -- /usr/bin/stat -t '%F %T' -f "//$bsd|%N"; fi
echo; find ${follow:+-L} . -mindepth 1 ${depth:+-maxdepth "$depth"} -exec "$@" {} +; printf '//.'
cd - >/dev/null
fi"#;

pub enum Found<'s> {
    /// A directory that is about to be listed, and the host's clock.
    Root { path: &'s str, now: f64 },
    /// With its path below that directory.
    Entry { name: &'s str, entry: Box<Entry> },
    /// The directory was one, and has been listed.
    End,
}

/// Adds the listing of the directory in `$_p`.
pub fn listing(script: Script, depth: Option<i64>, follow: bool) -> Script {
    let [gnu, bsd] = STAT_FORMATS;
    script
        .var("gnu", gnu)
        .var("bsd", bsd)
        .var("depth", depth.map(|depth| depth.to_string()).unwrap_or_default())
        .var("follow", crate::remote::switch(follow))
        .then(LIST)
}

/// Runs a script of [`listing`]s, and gives what it said on standard error.
pub fn walk(remote: Remote<'_>, script: &Script, visit: impl FnMut(Found<'_>)) -> Result<String> {
    let mut records = Records { unread: Vec::new(), count: 0, visit };
    let exit = remote.host.stream(script, Input::None, &mut records)?;
    records.take(RECORD);
    Ok(String::from_utf8_lossy(&exit.stderr).into_owned())
}

struct Records<F> {
    unread: Vec<u8>,
    /// Of bytes so far. Callers keep what they are shown.
    count: usize,
    visit: F,
}

impl<F: FnMut(Found<'_>)> Records<F> {
    fn take(&mut self, bytes: &[u8]) {
        self.unread.extend(bytes);
        let mut start = 0;
        for end in memchr::memmem::find_iter(&self.unread, RECORD) {
            if let Some(found) = parse(&String::from_utf8_lossy(&self.unread[start..end])) {
                (self.visit)(found);
            }
            start = end + RECORD.len();
        }
        self.unread.drain(..start);
    }
}

fn parse(record: &str) -> Option<Found<'_>> {
    if record == "." {
        return Some(Found::End);
    }
    if let Some((now, path)) = record.strip_prefix('@').and_then(|rest| rest.split_once('|')) {
        return Some(Found::Root { path, now: now.parse().ok()? });
    }
    let (fields, name) = record.split_once("|./")?;
    Some(Found::Entry { name, entry: Box::new(Entry::parse(fields)?) })
}

impl<F: FnMut(Found<'_>)> Write for Records<F> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.take(bytes);
        self.count += bytes.len();
        if self.count > LONGEST_LISTING {
            return Err(io::Error::other("the list of files is over 512 MiB"));
        }
        // A record is a path and some numbers.
        if self.unread.len() > 1 << 20 {
            return Err(io::Error::other("it is not a list of files"));
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
