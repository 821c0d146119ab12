//! Snaps, their channels and their options.

use stead_module::{Arg, Args, Context, Kind, Module, Plan, Spec};
use stead_template::{Dict, Value, dict};

use crate::Result;
use crate::remote::{Remote, Sections};
use crate::words::{Words, needing, operands};

use super::transaction::{Manager, Transaction};

const ARGS: &[Arg] = &[
    Arg::list("name", Kind::Str).required(),
    Arg::str("state").default("present").choices(&["absent", "disabled", "enabled", "present"]),
    Arg::str("channel"),
    Arg::int("revision"),
    Arg::bool("classic").default("false"),
    Arg::bool("dangerous").default("false"),
    Arg::bool("devmode").default("false"),
    Arg::list("options", Kind::Str),
];

/// A file tells the name of its snap.
const LOOK: &str = r#"_s version; snap version; _s list; snap list || exit
for _snap do _name=$_snap; case $_snap in *.snap) _name=$(snap info "$_snap" | sed -n 's/^name: *//p') ;; esac
_s "name $_snap"; echo "$_name"; [ -z "$options" ] || { _s "options $_snap"; snap get -d "$_name" 2>/dev/null; }
done; exit 0"#;

pub(super) struct Snap;

struct Task<'a>(&'a Args, Remote<'a>);

impl Module for Snap {
    fn spec(&self) -> Spec {
        Spec::new("community.general.snap").args(ARGS).mutually_exclusive(&["channel", "revision"])
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        operands(args, &["name", "options"])?;
        let remote = Remote::of(context)?;
        Task(args, remote).plan(remote, None)
    }
}

impl Task<'_> {
    /// The commands for one snap, and the field of the result that lists it then.
    fn commands(&self, given: &str, name: &str, found: &Sections) -> (Vec<Words>, &'static str) {
        let args = self.0;
        let mut rows = found
            .text("list")
            .lines()
            .skip(1)
            .map(|line| line.split_whitespace().collect::<Vec<_>>());
        let row = rows.find(|row| row.len() > 5 && row[0] == name);
        let is =
            |note: &str| row.as_ref().is_some_and(|row| row[5].split(',').any(|has| has == note));
        let only = |verb: &str, needed: bool| {
            if needed { vec![Words::of(["snap", verb, name])] } else { Vec::new() }
        };
        match args.text("state") {
            "absent" => return (only("remove", row.is_some()), "snaps_removed"),
            "enabled" => return (only("enable", row.is_none() || is("disabled")), "snaps_enabled"),
            "disabled" => {
                return (only("disable", row.is_some() && !is("disabled")), "snaps_disabled");
            }
            _ => {}
        }
        let is_elsewhere = |row: &[&str]| {
            args.int("revision").is_some_and(|revision| revision.to_string() != row[2])
                || args.str("channel").is_some_and(|channel| {
                    row[3] != channel && row[3] != format!("latest/{channel}")
                })
        };
        let verb = match &row {
            None if name != "system" => Some("install"),
            Some(row) if is_elsewhere(row) => Some("refresh"),
            _ => None,
        };
        let options = [
            ("classic", "--classic"),
            ("channel", "--channel"),
            ("revision", "--revision"),
            ("dangerous", "--dangerous"),
            ("devmode", "--devmode"),
        ];
        let mut commands: Vec<Words> = verb
            .iter()
            .map(|verb| Words::of(["snap", verb]).options(args, &options).with([given]))
            .collect();
        // Or the next automatic refresh would leave that revision.
        if args.is_given("revision") && (verb.is_some() || !is("held")) {
            commands.push(Words::of(["snap", "refresh", "--hold", name]));
        }
        (commands, if verb.is_some() { "snaps_installed" } else { "" })
    }

    /// The `key=value` that have to be set on one snap.
    fn settings(&self, given: &str, found: &Sections) -> Result<Vec<String>> {
        let current: serde_json::Value =
            serde_json::from_str(found.text(&format!("options {given}"))).unwrap_or_default();
        let mut settings = Vec::new();
        for option in self.0.strings("options") {
            let refuse =
                |problem: &str| self.0.error("options", format!("the option `{option}` {problem}"));
            let (key, value) =
                option.split_once('=').ok_or_else(|| refuse("is not `key=value`"))?;
            let (snap, key) = key.trim().rsplit_once(':').unwrap_or((given, key.trim()));
            if !self.0.strings("name").contains(&snap) {
                return Err(refuse("is for a snap that is not in `name`").into());
            }
            let wanted = serde_json::from_str(value)
                .unwrap_or_else(|_| serde_json::Value::from(value.trim()));
            let has = key.split('.').fold(&current, |tree, part| &tree[part]);
            if snap == given && *has != wanted && has != value.trim() {
                settings.push(format!("{key}={}", value.trim()));
            }
        }
        Ok(settings)
    }
}

impl<'a> Manager<'a> for Task<'a> {
    fn resolve(&self) -> Result<Transaction> {
        let (args, present) = (self.0, self.0.text("state") == "present");
        let probe = needing("snap")
            .var("options", if args.list("options").is_empty() { "" } else { "yes" });
        let found = self
            .1
            .ask("list the snaps", &probe.then("set --").words(args.strings("name")).then(LOOK))?;
        let versions = found.text("version").lines().filter_map(|line| line.split_once(' '));
        let versions: Dict = versions.map(|(part, version)| (part, version.trim())).collect();
        let mut work =
            Transaction { fields: dict! { "version" => versions }, ..Transaction::default() };
        let mut note = |field: &str, item: &str| {
            let mut items =
                work.fields.get(field).and_then(Value::as_list).cloned().unwrap_or_default();
            items.push(item);
            work.fields.insert(field, items);
        };
        for given in args.strings("name") {
            let name = found.text(&format!("name {given}"));
            let (commands, field) = self.commands(given, name, &found);
            if !commands.is_empty() && !field.is_empty() {
                note(field, given);
            }
            work.commands.extend(commands);
            if present {
                note("snap_names", name);
                let settings = self.settings(given, &found)?;
                for setting in &settings {
                    note("options_changed", &format!("{given}:{setting}"));
                }
                work.commands.extend(
                    (!settings.is_empty()).then(|| Words::of(["snap", "set", name]).with(settings)),
                );
            }
        }
        if present {
            let channel = args.str("channel").unwrap_or("stable");
            work.fields.extend(dict! { "classic" => args.flag("classic"), "channel" => channel, "revision" => args.int("revision") });
        }
        work.lines = work.commands.iter().map(|words| words.0.join(" ")).collect();
        Ok(work)
    }
}
