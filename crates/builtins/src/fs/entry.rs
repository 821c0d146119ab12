//! What is at a path.

use stead_host::Script;
use stead_module::{Failure, Plan, Report};

use crate::Result;
use crate::remote::{Remote, Sections, expand, script};

/// What [`Entry::parse`] reads: for the `stat` of GNU and BusyBox, and for that of macOS.
pub(super) const STAT_FORMATS: [&str; 2] = [
    "%f|%u|%g|%s|%d|%i|%h|%b|%o|%t|%T|%X|%Y|%Z|%x|%y|%z|%U|%G",
    "%Xp|%u|%g|%z|%d|%i|%l|%b|%k|%XHr|%XLr|%a|%m|%c|%Sa|%Sm|%Sc|%Su|%Sg",
];

/// `_look KEY` describes the path in `$_p` in sections that start with `KEY.`, and leaves it in
/// `$f`, safe to pass to a program.
const LOOK: &str = r#"_stat() {
stat $1 -c "$gnu" "$f" 2>/dev/null || /usr/bin/stat $1 -t '%F %T' -f "$bsd" "$f"
}
_sum() { if _has "$1sum"; then "$1sum"; elif [ "$1" = md5 ]; then md5; else shasum -a "${1#sha}"; fi <"$f"; }
_look() {
case $_p in /*) f=$_p ;; *) f=./$_p ;; esac
_s "$1.path"; printf %s "$_p"
if [ -L "$f" ]; then
_s "$1.link"; readlink "$f"; _s "$1.real"; readlink -f "$f"; _s "$1.own"; _stat || exit
if [ -e "$f" ]; then _s "$1.target"; _stat -L || exit; fi
elif [ -e "$f" ]; then _s "$1.own"; _stat || exit
else
_d=${f%/*}; until [ -d "$_d/" ] || [ "$_d" = "${_d%/*}" ]; do _d=${_d%/*}; done
[ -x "$_d/" ] || { echo "Permission denied" >&2; exit 13; }
_s "$1.ancestor"; printf %s "$_d"
fi
}
_s umask; umask"#;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Fifo,
    CharacterDevice,
    Directory,
    BlockDevice,
    File,
    Link,
    Socket,
}

/// A time of a file.
#[derive(Clone, Debug)]
pub struct Moment {
    pub epoch: f64,
    /// To the second, by the host's clock: `2026-01-31 17:05:00`.
    pub local: String,
}

/// The answer of `stat`.
#[derive(Clone, Debug)]
pub struct Entry {
    pub kind: Kind,
    /// The permission bits.
    pub mode: u32,
    pub uid: u32,
    pub gid: u32,
    /// `None` for an id that has no name.
    pub owner: Option<String>,
    pub group: Option<String>,
    pub size: u64,
    pub device: u64,
    pub inode: u64,
    pub links: u64,
    pub blocks: u64,
    pub block_size: u64,
    pub device_type: u64,
    pub accessed: Moment,
    pub modified: Moment,
    pub changed: Moment,
}

/// A path, and what is there.
#[derive(Clone, Debug)]
pub struct Look {
    /// With `~` and variables expanded.
    pub path: String,
    /// Of a link, the link itself.
    pub entry: Option<Entry>,
    pub link: Option<Link>,
    /// If nothing is there, the deepest directory above that does exist.
    ancestor: Option<String>,
    pub umask: u32,
}

#[derive(Clone, Debug)]
pub struct Link {
    pub text: String,
    /// Where all links lead in the end.
    pub real_path: String,
    target: Option<Entry>,
}

/// A script that can look at paths.
pub fn looking() -> Script {
    let [gnu, bsd] = STAT_FORMATS;
    script().var("gnu", gnu).var("bsd", bsd).then(LOOK)
}

/// Adds a look at a path as the user wrote it.
pub fn look(script: Script, key: &str, path: &str) -> Script {
    expand(script, path).then_command(["_look", key])
}

/// Adds a look at a path that needs no expanding.
pub fn look_again(script: Script, key: &str, path: &str) -> Script {
    script.then("_p=").then_command(["_add", path]).then_command(["_look", key])
}

/// `path` in a form that no program takes for an option.
pub fn operand(path: &str) -> String {
    if path.starts_with('/') { path.to_owned() } else { format!("./{path}") }
}

impl Kind {
    pub fn of_mode(mode: u32) -> Self {
        match mode >> 12 {
            0o01 => Self::Fifo,
            0o02 => Self::CharacterDevice,
            0o04 => Self::Directory,
            0o06 => Self::BlockDevice,
            0o12 => Self::Link,
            0o14 => Self::Socket,
            _ => Self::File,
        }
    }
}

impl Entry {
    pub(super) fn parse(line: &str) -> Option<Self> {
        let fields: Vec<&str> = line.trim_end().split('|').collect();
        let fields: [&str; 19] = fields.try_into().ok()?;
        let number = |index: usize| fields[index].parse::<u64>().ok();
        let hex = |index: usize| u64::from_str_radix(fields[index], 16).ok();
        let moment = |index: usize| {
            let (local, tail) =
                fields[index + 3].split_once('.').unwrap_or((fields[index + 3], "0"));
            let epoch = format!("{}.{}", fields[index], tail.split(' ').next()?).parse().ok()?;
            Some(Moment { epoch, local: local.to_owned() })
        };
        let name = |index: usize| {
            Some(fields[index].to_owned())
                .filter(|name| name != "UNKNOWN" && !name.starts_with('('))
        };
        let mode = u32::from_str_radix(fields[0], 16).ok()?;
        Some(Self {
            kind: Kind::of_mode(mode),
            mode: mode & 0o7777,
            uid: fields[1].parse().ok()?,
            gid: fields[2].parse().ok()?,
            size: number(3)?,
            device: number(4)?,
            inode: number(5)?,
            links: number(6)?,
            blocks: number(7)?,
            block_size: number(8)?,
            device_type: hex(9)? << 8 | hex(10)? & 0xff | (hex(10)? & !0xff) << 12,
            accessed: moment(11)?,
            modified: moment(12)?,
            changed: moment(13)?,
            owner: name(17),
            group: name(18),
        })
    }
}

impl Look {
    /// The look that was taken under `key`.
    pub fn read(sections: &Sections, key: &str) -> Result<Self> {
        let part = |name: &str| sections.get(&format!("{key}.{name}"));
        let printed = |name: &str| part(name).map(|text| text.strip_suffix('\n').unwrap_or(text));
        let entry = |name: &str| {
            let unreadable =
                |text| Failure::new(format!("cannot read the answer of `stat`: {text}"));
            part(name).map(|text| Entry::parse(text).ok_or_else(|| unreadable(text))).transpose()
        };
        let path = part("path").unwrap_or_default().to_owned();
        if path.is_empty() {
            return Err(
                Failure::new("the path is empty").hint("check the variables that it is made of")
            );
        }
        let target = entry("target")?;
        let link = printed("link").map(|text| {
            let real_path = match printed("real").unwrap_or_default() {
                "" => beside(&path, text),
                real_path => real_path.to_owned(),
            };
            Link { text: text.to_owned(), real_path, target }
        });
        Ok(Self {
            path,
            entry: entry("own")?,
            link,
            ancestor: part("ancestor").map(str::to_owned),
            umask: u32::from_str_radix(sections.text("umask"), 8).unwrap_or(0o022),
        })
    }

    /// What a link leads to; anything else is itself.
    pub fn followed(&self) -> Self {
        match &self.link {
            None => self.clone(),
            Some(Link { real_path, target, .. }) => Self {
                path: real_path.clone(),
                entry: target.clone(),
                link: None,
                ancestor: None,
                umask: self.umask,
            },
        }
    }

    pub fn followed_if(&self, follow: bool) -> Self {
        if follow { self.followed() } else { self.clone() }
    }

    pub fn kind(&self) -> Option<Kind> {
        self.entry.as_ref().map(|entry| entry.kind)
    }

    pub fn operand(&self) -> String {
        operand(&self.path)
    }

    /// The directories above that do not exist, outermost first, as operands.
    pub fn missing_parents(&self) -> Vec<String> {
        let Some(ancestor) = &self.ancestor else { return Vec::new() };
        let path = self.operand();
        let path = path.trim_end_matches('/');
        let ends = path.match_indices('/').map(|(end, _)| end).filter(|end| *end > ancestor.len());
        let is_new = |parent: &&str| !["/", "/.", "/.."].iter().any(|tail| parent.ends_with(tail));
        ends.map(|end| &path[..end]).filter(is_new).map(str::to_owned).collect()
    }

    /// The `state` of the `file` module.
    pub fn state(&self) -> &'static str {
        match &self.entry {
            None => "absent",
            Some(Entry { kind: Kind::Link, .. }) => "link",
            Some(Entry { kind: Kind::Directory, .. }) => "directory",
            Some(Entry { links: 2.., .. }) => "hard",
            Some(_) => "file",
        }
    }

    /// Sets the result fields that describe a path which exists.
    pub fn describe(&self, report: &mut Report) {
        let Some(entry) = self.followed().entry.and(self.entry.as_ref()) else { return };
        report.set("uid", entry.uid);
        report.set("gid", entry.gid);
        report.set("owner", entry.owner.clone().unwrap_or_else(|| entry.uid.to_string()));
        report.set("group", entry.group.clone().unwrap_or_else(|| entry.gid.to_string()));
        report.set("mode", format!("0{:03o}", entry.mode));
        report.set("state", self.state());
        report.set("size", entry.size);
    }

    /// [`Look::describe`] now, and again after the steps that `plan` has.
    pub fn plan_description<'a>(&self, plan: &mut Plan<'a>, remote: Remote<'a>) {
        self.describe(&mut plan.report);
        if plan.changes().next().is_some() {
            let script = look_again(looking(), "f", &self.path);
            plan.afterwards(move |report| {
                Self::read(&remote.ask("look at the file", &script)?, "f")
                    .map(|it| it.describe(report))
            });
        }
    }

    /// Where a link at this path leads if it holds `text`.
    pub fn resolve(&self, text: &str) -> String {
        beside(&self.path, text)
    }
}

fn beside(path: &str, name: &str) -> String {
    match path.rsplit_once('/') {
        Some((folder, _)) if !name.starts_with('/') => format!("{folder}/{name}"),
        _ => name.to_owned(),
    }
}
