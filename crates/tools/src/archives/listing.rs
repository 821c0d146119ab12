//! What tar and `stat` say of many files at once.

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use stead_builtins::fs::Kind;

/// The format of `stat` for [`Item::on_disk`]. A name may hold a line end, but not `//` before one.
pub(super) const STAT_FORMAT: &str = "%f %u %g %s %Y %n//";

/// A member of an archive, or a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Item {
    pub(super) name: String,
    pub(super) kind: Kind,
    pub(super) mode: u32,
    pub(super) uid: u32,
    pub(super) gid: u32,
    /// `None` for a hard link, which has that of another member.
    pub(super) size: Option<u64>,
    pub(super) modified: i64,
}

impl Item {
    /// From `tar -t --utc --full-time --numeric-owner --quoting-style=c`.
    pub(super) fn in_tar(listing: &str) -> Vec<Self> {
        listing.lines().filter_map(Self::member).collect()
    }

    fn member(line: &str) -> Option<Self> {
        let mut fields = line.split_whitespace();
        let (letter, rights) = fields.next()?.split_at_checked(1)?;
        let (uid, gid) = fields.next()?.split_once('/')?;
        let size = fields.next()?.parse().ok().filter(|_| letter != "h");
        let time = format!("{}T{}", fields.next()?, fields.next()?).parse::<DateTime>().ok();
        let time = time.and_then(|time| TimeZone::UTC.to_timestamp(time).ok());
        Some(Self {
            name: unquote(line)?,
            kind: match letter {
                "d" => Kind::Directory,
                "l" => Kind::Link,
                _ => Kind::File,
            },
            mode: rights.chars().fold(0, |bits, c| bits << 1 | u32::from(!"-ST".contains(c))),
            uid: uid.parse().unwrap_or_default(),
            gid: gid.parse().unwrap_or_default(),
            size,
            modified: time.map_or(0, jiff::Timestamp::as_second),
        })
    }

    /// The names were given with `./` before them if they are relative.
    pub(super) fn on_disk(listing: &str) -> Vec<Self> {
        let item = |record: &str| {
            let [mode, uid, gid, size, modified, name] =
                record.splitn(6, ' ').collect::<Vec<_>>()[..]
            else {
                return None;
            };
            let mode = u32::from_str_radix(mode, 16).ok()?;
            Some(Self {
                name: name.strip_prefix("./").unwrap_or(name).to_owned(),
                kind: Kind::of_mode(mode),
                mode: mode & 0o7777,
                uid: uid.parse().ok()?,
                gid: gid.parse().ok()?,
                size: size.parse().ok(),
                modified: modified.parse().ok()?,
            })
        };
        listing.split("//\n").filter_map(item).collect()
    }
}

/// The one spelling of a name below a folder.
pub(super) fn plain(name: &str) -> String {
    name.split('/').filter(|part| !matches!(*part, "" | ".")).collect::<Vec<_>>().join("/")
}

/// The first C string in `line`.
pub(super) fn unquote(line: &str) -> Option<String> {
    let mut unread = line.split_once('"')?.1.bytes();
    let mut name = Vec::new();
    loop {
        name.push(match unread.next()? {
            b'"' => return Some(String::from_utf8_lossy(&name).into_owned()),
            b'\\' => match unread.next()? {
                first @ b'0'..=b'3' => {
                    let digits = [first, unread.next()?, unread.next()?];
                    u8::from_str_radix(str::from_utf8(&digits).ok()?, 8).ok()?
                }
                letter => {
                    b"abtnvfr".iter().zip(7..).find(|(c, _)| **c == letter).map_or(letter, |c| c.1)
                }
            },
            byte => byte,
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_of_tar_is_read_whatever_the_name_holds() {
        let line = r#"lrwxr-x--T 1/2  0 2020-01-01 00:00:07.5 "a \"\\\n\303\251" -> "b""#;
        let item = Item::member(line).unwrap();
        assert_eq!((item.name.as_str(), item.kind, item.mode), ("a \"\\\né", Kind::Link, 0o750));
        assert_eq!((item.uid, item.gid, item.modified), (1, 2, 1_577_836_807));
        assert_eq!(unquote(r#""cut\30"#), None);
    }
}
