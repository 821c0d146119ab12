//! The owner, group and mode that a task asks for.

use stead_core::{Change, Effect};
use stead_host::Script;
use stead_module::{Arg, Args, Failure, Plan};
use stead_template::{Dict, dict};

use super::{Entry, Kind, Look, Mode, look_again, looking};
use crate::Result;
use crate::remote::{Remote, Sections, script, with_properties};

pub const ATTRIBUTE_ARGS: &[Arg] = &[
    Arg::raw("mode"),
    Arg::str("owner"),
    Arg::str("group"),
    Arg::bool("unsafe_writes").default("false"),
];

const IDS: &str = r#"_s uid; [ -z "$owner" ] || id -u -- "$owner" 2>/dev/null
_s gid; [ -z "$group" ] || _entry group "$group" || dscacheutil -q group -a name "$group" 2>/dev/null
exit 0"#;

#[derive(Clone, Debug, Default)]
pub struct Attributes {
    pub owner: Option<String>,
    pub group: Option<String>,
    pub mode: Option<Mode>,
}

/// A user or group. An earlier task may create an unknown one, so check mode lets it pass.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Id {
    Known(u32),
    Unknown(String),
}

/// [`Attributes`] with the names looked up on the host.
#[derive(Clone, Debug)]
pub struct Resolved {
    uid: Option<Id>,
    gid: Option<Id>,
    mode: Option<Mode>,
}

/// What has to be set on one path.
#[derive(Clone, Debug, Default)]
pub struct Adjustment {
    uid: Option<Id>,
    gid: Option<Id>,
    pub mode: Option<u32>,
}

impl Attributes {
    pub fn from_args(args: &Args) -> Result<Self> {
        Ok(Self { mode: Mode::from_arg(args, "mode")?, ..Self::ownership(args) })
    }

    pub fn ownership(args: &Args) -> Self {
        let name = |name| args.str(name).filter(|text| !text.is_empty()).map(str::to_owned);
        Self { owner: name("owner"), group: name("group"), mode: None }
    }

    /// Asks the host only about a name that `seen` does not have already.
    pub fn resolve(&self, remote: Remote<'_>, seen: Option<&Entry>) -> Result<Resolved> {
        let known = |wanted: &Option<String>, seen: Option<(&Option<String>, u32)>| {
            let name = wanted.as_ref()?;
            let id = name.parse().ok().or(seen.filter(|(has, _)| *has == wanted).map(|(_, id)| id));
            Some(id.map_or_else(|| Id::Unknown(name.clone()), Id::Known))
        };
        let mut uid = known(&self.owner, seen.map(|entry| (&entry.owner, entry.uid)));
        let mut gid = known(&self.group, seen.map(|entry| (&entry.group, entry.gid)));
        let open = |id: &Option<Id>| match id {
            Some(Id::Unknown(name)) => name.clone(),
            _ => String::new(),
        };
        let (owner, group) = (open(&uid), open(&gid));
        if !owner.is_empty() || !group.is_empty() {
            let script = script().then(IDS).var("owner", owner).var("group", group);
            let found = remote.ask("look up the owner and group", &script)?;
            uid = found.text("uid").parse().ok().map(Id::Known).or(uid);
            gid = group_id(&found).map(Id::Known).or(gid);
        }
        Ok(Resolved { uid, gid, mode: self.mode.clone() })
    }
}

/// From a line of `/etc/group`, or from the answer of macOS's directory service.
fn group_id(found: &Sections) -> Option<u32> {
    found.text("gid").lines().find_map(|line| {
        line.strip_prefix("gid: ").or_else(|| line.split(':').nth(2))?.parse().ok()
    })
}

impl Resolved {
    pub fn with_mode(&self, mode: Option<Mode>) -> Self {
        Self { mode, ..self.clone() }
    }

    /// For something that is there.
    pub fn adjustment(&self, entry: &Entry, umask: u32) -> Adjustment {
        self.adjustment_of((entry.kind, entry.mode, entry.uid, entry.gid), umask)
    }

    pub fn adjustment_of(&self, current: (Kind, u32, u32, u32), umask: u32) -> Adjustment {
        let (kind, bits, uid, gid) = current;
        let uid = self.uid.clone().filter(|wanted| *wanted != Id::Known(uid));
        let gid = self.gid.clone().filter(|wanted| *wanted != Id::Known(gid));
        // `chown` clears the set-id bits, so a mode that has them is set again afterwards.
        let is_cleared = (uid.is_some() || gid.is_some()) && bits & 0o6000 != 0;
        let mode = self.mode.as_ref().filter(|_| kind != Kind::Link);
        let mode = mode.map(|mode| mode.bits(bits, kind == Kind::Directory, umask));
        Adjustment { uid, gid, mode: mode.filter(|wanted| *wanted != bits || is_cleared) }
    }

    /// For something that is about to be made.
    pub fn for_new(&self, kind: Kind, umask: u32) -> Adjustment {
        let is_directory = kind == Kind::Directory;
        let default = if is_directory { 0o777 } else { 0o666 } & !umask;
        let mode = self.mode.as_ref().filter(|_| kind != Kind::Link);
        let mode = mode.map(|mode| mode.bits(default, is_directory, umask));
        Adjustment { uid: self.uid.clone(), gid: self.gid.clone(), mode }
    }

    /// Adds a step if what is at `look` differs, and says whether it does. With `describe`, the
    /// step also sets the result fields of that path.
    pub fn plan<'a>(
        &self,
        plan: &mut Plan<'a>,
        remote: Remote<'a>,
        look: &Look,
        describe: bool,
    ) -> bool {
        let Some(entry) = &look.entry else { return false };
        let adjustment = self.adjustment(entry, look.umask);
        if adjustment.is_empty() {
            return false;
        }
        let (before, after) = adjustment.properties(&look.path, entry);
        let change = with_properties(Change::new(&look.path, Effect::Update), before, after);
        let look = look.clone();
        plan.step(change, move |report| {
            let script = look_again(adjustment.apply(looking(), &look.operand())?, "f", &look.path);
            let found = remote.ask(&format!("set the owner and mode of {}", look.path), &script)?;
            if describe {
                Look::read(&found, "f")?.describe(report);
            }
            Ok(())
        });
        true
    }
}

impl Adjustment {
    pub fn is_empty(&self) -> bool {
        self.mode.is_none() && !self.changes_owner()
    }

    pub fn changes_owner(&self) -> bool {
        self.uid.is_some() || self.gid.is_some()
    }

    /// The argument for `chown`, if there is need of one.
    pub fn ownership(&self) -> Result<Option<String>> {
        let number = |id: &Option<Id>, program: &str, noun: &str| match id {
            None => Ok(None),
            Some(Id::Known(id)) => Ok(Some(id.to_string())),
            Some(Id::Unknown(name)) => {
                Err(Failure::new(format!("{program} failed: failed to look up {noun} {name}"))
                    .hint(format!("create the {noun} in an earlier task")))
            }
        };
        let uid = number(&self.uid, "chown", "user")?;
        Ok(match number(&self.gid, "chgrp", "group")? {
            Some(gid) => Some(format!("{}:{gid}", uid.unwrap_or_default())),
            None => uid,
        })
    }

    /// Adds the commands, which end the script if they fail.
    pub fn apply(&self, mut script: Script, operand: &str) -> Result<Script> {
        if let Some(ownership) = self.ownership()? {
            script = script.then_command(["chown", "-h", &ownership, operand]).or_exit();
        }
        if let Some(mode) = self.mode {
            // With fewer than five digits, GNU chmod keeps a directory's set-id bits.
            let mode = format!("{mode:05o}");
            script = script.then_command(["chmod", &mode, operand]).or_exit();
        }
        Ok(script)
    }

    /// The two sides of a diff.
    fn properties(&self, path: &str, entry: &Entry) -> (Dict, Dict) {
        let (mut before, mut after) = (dict! { "path" => path }, dict! { "path" => path });
        for (name, current, wanted) in
            [("owner", entry.uid, &self.uid), ("group", entry.gid, &self.gid)]
        {
            match wanted {
                None => continue,
                Some(Id::Known(id)) => after.insert(name, *id),
                Some(Id::Unknown(text)) => after.insert(name, text),
            };
            before.insert(name, current);
        }
        if let Some(mode) = self.mode {
            before.insert("mode", format!("0{:03o}", entry.mode));
            after.insert("mode", format!("0{mode:03o}"));
        }
        (before, after)
    }
}
