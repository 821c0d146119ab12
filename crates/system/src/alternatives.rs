//! Which program a generic name stands for, through `update-alternatives`.

use std::collections::{BTreeMap, BTreeSet};

use stead_builtins::Result;
use stead_builtins::remote::Remote;
use stead_builtins::words::{Words, needing, operands};
use stead_module::{Arg, Args, Context, Kind, Module, Plan, Spec};
use stead_template::{Value, dict};

const FOLLOWER: &[Arg] =
    &[Arg::str("name").required(), Arg::path("path").required(), Arg::path("link").required()];

const ARGS: &[Arg] = &[
    Arg::str("name").required(),
    Arg::path("path"),
    Arg::str("family"),
    Arg::path("link"),
    Arg::int("priority"),
    Arg::str("state").default("selected").choices(&["absent", "auto", "present", "selected"]),
    Arg::list("subcommands", Kind::Dict).aliases(&["slaves"]).options(FOLLOWER),
];

const LOOK: &str = r#"_s group; update-alternatives --display "$name" 2>/dev/null; exit 0"#;

pub(crate) struct Alternatives;

/// What `--display` says, in Debian's words or Red Hat's.
#[derive(Default)]
struct Group<'a> {
    is_manual: bool,
    current: &'a str,
    link: Option<&'a str>,
    follower_links: BTreeMap<&'a str, &'a str>,
    choices: Vec<Choice<'a>>,
}

struct Choice<'a> {
    path: &'a str,
    family: Option<&'a str>,
    priority: i64,
    /// Names and paths.
    followers: BTreeSet<(&'a str, &'a str)>,
}

impl Module for Alternatives {
    fn spec(&self) -> Spec {
        Spec::new("community.general.alternatives").args(ARGS).required_one_of(&["path", "family"])
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        operands(args, &["name", "path", "family", "link"])?;
        let (remote, name, state) = (Remote::of(context)?, args.text("name"), args.text("state"));
        let probe = needing("update-alternatives").var("name", name).then(LOOK);
        let found = remote.ask(&format!("list the alternatives for {name}"), &probe)?;
        let (group, path) = (Group::parse(found.text("group")), args.text("path"));
        let mut actions = Vec::new();
        if state == "absent" {
            if group.choice(path).is_some() {
                let message = format!("Remove alternative '{path}' from '{name}'.");
                actions.push((Words::of(["--remove", name, path]), message));
            }
        } else if let Some(words) = group.installation(args)? {
            actions.push((words, format!("Install alternative '{path}' for '{name}'.")));
        }
        let family = group.choice(group.current).and_then(|choice| choice.family);
        let is_selected = args.str("path") == Some(group.current)
            || family.is_some() && family == args.str("family");
        if state == "selected" && !is_selected {
            let target = args.str("path").unwrap_or(args.text("family"));
            actions.push((
                Words::of(["--set", name, target]),
                format!("Set alternative '{target}' for '{name}'."),
            ));
        }
        if state == "auto" && group.is_manual {
            actions.push((
                Words::of(["--auto", name]),
                format!("Set alternative to auto for '{name}'."),
            ));
        }
        let messages: Vec<&str> = actions.iter().map(|(_, message)| message.as_str()).collect();
        let mut plan = Plan::reporting(dict! { "msg" => messages.join(" ") });
        for (words, _) in actions {
            Words::of(["update-alternatives"]).with(words.0).shown_step(&mut plan, remote, name);
        }
        Ok(plan)
    }
}

impl<'a> Group<'a> {
    fn parse(text: &'a str) -> Self {
        let mut lines = text.lines().map(str::trim);
        let status = lines.next().and_then(|line| line.rsplit(" - ").next()).unwrap_or_default();
        let mut group = Self { is_manual: status.contains("manual"), ..Self::default() };
        for line in lines {
            let follower = line.strip_prefix("slave ").or(line.strip_prefix("follower "));
            if let Some(path) = line.strip_prefix("link currently points to ") {
                group.current = path;
            } else if let (Some(rest), Some(choice)) = (follower, group.choices.last_mut()) {
                choice
                    .followers
                    .extend(rest.split_once(": ").filter(|(_, path)| *path != "(null)"));
            } else if let Some(rest) = follower {
                group.follower_links.extend(rest.split_once(" is "));
            } else if line.starts_with("link ") && !line.starts_with("link best version ") {
                group.link = line.split_once(" is ").map(|(_, link)| link).or(group.link);
            } else if let Some((path, rest)) = line.rsplit_once(" - ") {
                group.choices.push(Choice {
                    path,
                    family: rest.strip_prefix("family ").and_then(|rest| rest.split(' ').next()),
                    priority: rest
                        .rsplit(' ')
                        .next()
                        .and_then(|word| word.parse().ok())
                        .unwrap_or(0),
                    followers: BTreeSet::new(),
                });
            }
        }
        group
    }

    fn choice(&self, path: &str) -> Option<&Choice<'a>> {
        self.choices.iter().find(|choice| choice.path == path)
    }

    /// The options that install the task's alternative, unless it is there as it is wanted.
    fn installation(&self, args: &Args) -> Result<Option<Words>> {
        let Some(path) = args.str("path") else { return Ok(None) };
        let known = self.choice(path);
        let given = args.list("subcommands").iter().map(|follower| {
            ["link", "name", "path"]
                .map(|key| follower.get(key).and_then(Value::as_str).unwrap_or_default())
        });
        let given: BTreeSet<[&str; 3]> = given.collect();
        let link_of = |name: &str| {
            // Red Hat's program does not show the links.
            let assumed =
                given.iter().find(|follower| follower[1] == name).map(|follower| follower[0]);
            self.follower_links.get(name).copied().or(assumed).unwrap_or_default()
        };
        let current = known.iter().flat_map(|choice| &choice.followers);
        let current: BTreeSet<[&str; 3]> =
            current.map(|(name, path)| [link_of(name), name, path]).collect();
        let followers = if args.is_given("subcommands") { &given } else { &current };
        let priority = args.int("priority").or(known.map(|choice| choice.priority)).unwrap_or(50);
        if known.is_some_and(|choice| choice.priority == priority) && *followers == current {
            return Ok(None);
        }
        let unknown = || args.error("name", "a new group of alternatives needs its `link`");
        let link = args.str("link").or(self.link).ok_or_else(unknown)?;
        let words = Words::of(["--install", link, args.text("name"), path, &priority.to_string()]);
        let words = words.value("--family", args.str("family"));
        Ok(Some(
            followers.iter().fold(words, |words, follower| words.with(["--slave"]).with(follower)),
        ))
    }
}
