//! `user`: what the account is, and how it differs from what is wanted.

use std::collections::BTreeSet;

use stead_core::{Change, Effect};
use stead_host::{Input, Script};
use stead_module::{Arg, Args, Context, Failure, Kind, Module, Plan, Report, Spec};
use stead_template::{Dict, Value, dict};

use super::{Account, GroupEntry, TOOLS, Tools, check_fields, key_pair, looking_up, user_tools};
use crate::Result;
use crate::remote::{Remote, Sections, switch, with_properties};

const ARGS: &[Arg] = &[
    Arg::str("name").aliases(&["user"]).required(),
    Arg::str("state").default("present").choices(&["absent", "present"]),
    Arg::int("uid"),
    Arg::bool("non_unique").default("false"),
    Arg::bool("system").default("false"),
    Arg::int("uid_min"),
    Arg::int("uid_max"),
    Arg::str("group"),
    Arg::list("groups", Kind::Str),
    Arg::bool("append").default("false"),
    Arg::str("comment"),
    Arg::path("shell"),
    Arg::path("home"),
    Arg::bool("create_home").aliases(&["createhome"]).default("true"),
    Arg::bool("move_home").default("false"),
    Arg::str("skeleton"),
    Arg::str("umask"),
    Arg::str("password").secret(),
    Arg::str("update_password").default("always").choices(&["always", "on_create"]),
    Arg::bool("password_lock"),
    Arg::float("expires"),
    Arg::int("password_expire_min"),
    Arg::int("password_expire_max"),
    Arg::int("password_expire_warn"),
    Arg::int("password_expire_account_disable"),
    Arg::bool("remove").default("false"),
    Arg::bool("force").default("false"),
    Arg::bool("local").default("false"),
    Arg::str("seuser"),
];

/// Arguments for macOS, the BSDs and Solaris, which roles for several systems pass to all.
const FOREIGN: [&str; 5] = ["authorization", "hidden", "login_class", "profile", "role"];

/// Arguments that are a number of days in `/etc/shadow`: their field, and their flag for `chage`.
pub(super) const AGES: [(&str, usize, &str); 5] = [
    ("password_expire_min", 3, "-m"),
    ("password_expire_max", 4, "-M"),
    ("password_expire_warn", 5, "-W"),
    ("password_expire_account_disable", 6, "-I"),
    ("expires", 7, "-E"),
];

/// A directory service may not list its groups, so those that the task names are asked for too.
const LOOK: &str = r#"_account=$(_entry passwd "$name"); _s passwd; printf %s "$_account"
_dir=${_account%:*}; _dir=${_dir##*:}
[ ! -e "${home:-$_dir}" ] || _s home; [ ! -e /sys/fs/selinux/enforce ] || _s selinux
_s groups; if _has getent; then getent group; [ $# = 0 ] || getent group -- "$@"; else cat /etc/group; fi
if [ -n "$shadow" ]; then _s shadow; _entry shadow "$name"; fi 2>/dev/null"#;

pub(crate) struct User;

/// What the host knows.
pub(super) struct State {
    pub(super) account: Option<Account>,
    has_home: bool,
    pub(super) has_selinux: bool,
    groups: Vec<GroupEntry>,
    /// The fields of the line in `/etc/shadow`, if they matter and can be read.
    shadow: Vec<String>,
}

/// What has to be set. For a new account, that is all that the task gives.
#[derive(Default)]
pub(super) struct Difference {
    /// By the name of the argument. Groups are in `joins` and `leaves`.
    pub(super) fields: Dict,
    pub(super) joins: Vec<String>,
    pub(super) leaves: Vec<String>,
    pub(super) makes_home: bool,
    /// The whole field of `/etc/shadow`, with the `!` that locks it.
    pub(super) password: Option<String>,
    before: Dict,
    /// An earlier task may create it, so check mode lets it pass.
    unknown_group: Option<String>,
}

impl Module for User {
    fn spec(&self) -> Spec {
        Spec::new("ansible.builtin.user")
            .args(ARGS)
            .args(key_pair::ARGS)
            .args(&FOREIGN.map(Arg::raw))
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        check_fields(args, &["name", "comment", "home", "shell", "password"])?;
        let (remote, name) = (Remote::of(context)?, args.text("name"));
        let script = key_pair::look(look(looking_up(args).then(TOOLS), args), args);
        let found = remote.ask(&format!("look up the user {name}"), &script)?;
        let state = State::read(&found, name);
        let mut plan = Plan::reporting(dict! { "name" => name, "state" => args.text("state") });
        for name in FOREIGN.iter().filter(|name| args.is_given(name)) {
            plan.report.warn(format!("`{name}` has no meaning on Linux"));
        }
        if args.is_given("seuser") && !found.has("selinux") {
            plan.report.warn("`seuser` has no meaning while SELinux is disabled");
        }
        if args.text("state") == "absent" {
            if state.account.is_some() {
                plan_removal(&mut plan, args, remote, Tools::read(&found)?);
            }
            return Ok(plan);
        }

        state.describe(args, &mut plan.report);
        let exists = state.account.is_some();
        let echoed = if exists { ["append", "move_home"] } else { ["system", "create_home"] };
        plan.report.fields.extend(echoed.map(|name| (name, args.flag(name))));
        if args.str("password").is_some_and(|password| !is_hash(password)) {
            plan.report
                .warn("`password` does not look like a hash: use the filter `password_hash`");
        }
        let difference = state.difference(args);
        if !exists || !difference.is_empty() {
            let script = user_tools::commands(args, Tools::read(&found)?, &state, &difference)?;
            plan.step(difference.change(name, exists), move |report| {
                if let Some(group) = difference.unknown_group {
                    return Err(Failure::new(format!("Group {group} does not exist"))
                        .hint("create it in an earlier task, with the `group` module"));
                }
                let line = difference.password.map(|password| format!("{name}:{password}\n"));
                let input = line.as_ref().map_or(Input::None, |line| Input::Bytes(line.as_bytes()));
                let doing = format!("{} the user {name}", if exists { "change" } else { "create" });
                let output = remote.run_with(&doing, &look(script, args).then("exit 0"), input)?;
                State::read(&Sections::parse(&output.stdout), name).describe(args, report);
                Ok(())
            });
        }
        key_pair::plan(&mut plan, args, remote, &found);
        Ok(plan)
    }
}

fn plan_removal<'a>(plan: &mut Plan<'a>, args: &'a Args, remote: Remote<'a>, tools: Tools) {
    let name = args.text("name");
    plan.report.fields.extend(["force", "remove"].map(|name| (name, args.flag(name))));
    let change = Change::new(format!("user {name}"), Effect::Update);
    plan.step(with_properties(change, dict! { "name" => name }, Dict::new()), move |report| {
        let output =
            remote.run(&format!("remove the user {name}"), &user_tools::removal(args, tools))?;
        if !output.stderr.is_empty() {
            report.set("stderr", format!("{}\n", output.stderr_text()));
        }
        Ok(())
    });
}

/// Adds a look at the account, which leaves its home in `$_dir`.
fn look(script: Script, args: &Args) -> Script {
    let mut private = AGES.iter().map(|(name, ..)| *name).chain(["password", "password_lock"]);
    script
        .var("name", args.text("name"))
        .var("home", args.text("home"))
        .var("shadow", switch(private.any(|name| args.is_given(name))))
        .then("set --")
        .words(args.str("group").into_iter().chain(wanted_groups(args)))
        .then(LOOK)
}

fn wanted_groups(args: &Args) -> impl Iterator<Item = &str> {
    let names = args.strings("groups").into_iter().flat_map(|names| names.split(','));
    names.map(str::trim).filter(|name| !name.is_empty())
}

fn is_hash(password: &str) -> bool {
    password.is_empty() || password.starts_with(['$', '!', '*']) || password.len() == 13
}

/// The days that an argument of [`AGES`] asks for. `-1` stands for an empty field.
fn days(args: &Args, name: &str) -> Option<i64> {
    let seconds = || format!("{:.0}", args.float(name)?.floor()).parse::<i64>().ok();
    let days = if name == "expires" { seconds()?.div_euclid(86_400) } else { args.int(name)? };
    Some(days.max(-1))
}

impl State {
    fn read(found: &Sections, name: &str) -> Self {
        let line = |section| found.get(section).unwrap_or_default().trim_end_matches('\n');
        Self {
            // `getent` also answers to a number.
            account: Account::parse(line("passwd")).filter(|account| account.name == name),
            has_home: found.has("home"),
            has_selinux: found.has("selinux"),
            groups: line("groups").lines().filter_map(GroupEntry::parse).collect(),
            shadow: line("shadow").split(':').map(str::to_owned).collect(),
        }
    }

    pub(super) fn group(&self, name_or_id: &str) -> Option<&GroupEntry> {
        self.groups
            .iter()
            .find(|group| group.name == name_or_id || name_or_id.parse() == Ok(group.gid))
    }

    /// The groups that list the user as a member.
    pub(super) fn memberships(&self) -> BTreeSet<&str> {
        let name = self.account.as_ref().map(|account| &account.name);
        let groups = self
            .groups
            .iter()
            .filter(|group| name.is_some_and(|name| group.members.contains(name)));
        groups.map(|group| group.name.as_str()).collect()
    }

    fn describe(&self, args: &Args, report: &mut Report) {
        let Some(account) = &self.account else { return };
        report.fields.extend(dict! {
            "uid" => account.uid, "group" => account.gid, "comment" => &account.comment,
            "home" => &account.home, "shell" => &account.shell,
        });
        let is_primary =
            |name: &&str| self.group(name).is_some_and(|group| group.gid == account.gid);
        let others: Vec<&str> =
            self.memberships().into_iter().filter(|name| !is_primary(name)).collect();
        report.set("groups", others.join(","));
        if args.is_given("password") {
            report.set("password", "NOT_LOGGING_PASSWORD");
        }
    }

    fn difference(&self, args: &Args) -> Difference {
        let mut difference = Difference::default();
        let account = self.account.as_ref();
        let mut compare = |name: &str, current: Option<Value>, wanted: Option<Value>| {
            if let Some(wanted) = wanted.filter(|wanted| Some(wanted) != current.as_ref()) {
                difference.before.extend(current.map(|current| (name, current)));
                difference.fields.insert(name, wanted);
            }
        };
        let arg = |name| args.get(name).cloned();
        compare("uid", account.map(|account| account.uid.into()), arg("uid"));
        compare("comment", account.map(|account| (&account.comment).into()), arg("comment"));
        compare("home", account.map(|account| (&account.home).into()), arg("home"));
        compare("shell", account.map(|account| (&account.shell).into()), arg("shell"));
        let gid = |name: &str| self.group(name).map_or(name.into(), |group| Value::from(group.gid));
        compare("group", account.map(|account| account.gid.into()), args.str("group").map(gid));
        for (name, field, _) in AGES {
            let current = self.shadow.get(field).map(|days| days.parse().unwrap_or(-1_i64).into());
            compare(name, current, days(args, name).map(Value::from));
        }

        let mut named = args.str("group").into_iter().chain(wanted_groups(args));
        difference.unknown_group = named.find(|name| self.group(name).is_none()).map(str::to_owned);
        if args.is_given("groups") {
            let current = self.memberships();
            let wanted =
                wanted_groups(args).map(|name| self.group(name).map_or(name, |group| &group.name));
            let wanted: BTreeSet<&str> = wanted.collect();
            difference.joins = wanted.difference(&current).map(|name| (*name).to_owned()).collect();
            if !args.flag("append") {
                difference.leaves =
                    current.difference(&wanted).map(|name| (*name).to_owned()).collect();
            }
        }
        difference.makes_home = args.flag("create_home") && !self.has_home;
        difference.password = self.password(args);
        difference
    }

    fn password(&self, args: &Args) -> Option<String> {
        let is_new = self.account.is_none();
        let current = if is_new { Some("!") } else { self.shadow.get(1).map(String::as_str) };
        let given =
            args.str("password").filter(|_| is_new || args.text("update_password") == "always");
        // The same hash under a lock is no difference: only `password_lock` lifts that.
        let same =
            |hash: &&str| current.is_some_and(|current| current.strip_prefix('!') == Some(hash));
        let base = given.filter(|hash| is_new || !same(hash)).or(current)?;
        let wanted = match (args.bool("password_lock"), base.strip_prefix('!')) {
            (Some(true), None) => format!("!{base}"),
            // Unlocking an account that has no hash would let anyone in.
            (Some(false), Some(hash)) if !hash.is_empty() => hash.to_owned(),
            _ => base.to_owned(),
        };
        Some(wanted).filter(|wanted| Some(wanted.as_str()) != current)
    }
}

impl Difference {
    fn is_empty(&self) -> bool {
        let groups_agree = self.joins.is_empty() && self.leaves.is_empty();
        self.fields.is_empty() && groups_agree && !self.makes_home && self.password.is_none()
    }

    fn change(&self, name: &str, exists: bool) -> Change {
        let (mut before, mut after) = (self.before.clone(), self.fields.clone().with("name", name));
        before.extend(exists.then_some(("name", name)));
        before.extend((!self.leaves.is_empty()).then(|| ("groups", self.leaves.clone())));
        after.extend((!self.joins.is_empty()).then(|| ("groups", self.joins.clone())));
        after.extend(self.password.as_ref().map(|_| ("password", "(changed)")));
        let effect = if exists { Effect::Update } else { Effect::Create };
        with_properties(Change::new(format!("user {name}"), effect), before, after)
    }
}
