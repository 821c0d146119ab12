use stead_core::{Change, Effect};
use stead_module::{Arg, Args, Context, Module, Plan, Spec};
use stead_template::{Dict, Value, dict};

use super::{
    GroupEntry, TOOLS, Tools, beyond_busybox, check_fields, invocation, looking_up, overriding,
};
use crate::Result;
use crate::remote::{Remote, with_properties};
use crate::words::Words;

const ARGS: &[Arg] = &[
    Arg::str("name").required(),
    Arg::str("state").default("present").choices(&["absent", "present"]),
    Arg::int("gid"),
    Arg::bool("system").default("false"),
    Arg::bool("non_unique").default("false"),
    Arg::bool("force").default("false"),
    Arg::int("gid_min"),
    Arg::int("gid_max"),
    Arg::bool("local").default("false"),
];

const LOOK: &str = r#"_s group; _entry group "$name"; exit 0"#;

pub(crate) struct Group;

impl Module for Group {
    fn spec(&self) -> Spec {
        Spec::new("ansible.builtin.group").args(ARGS).required_if("non_unique", "true", &["gid"])
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        check_fields(args, &["name"])?;
        let (remote, name) = (Remote::of(context)?, args.text("name"));
        let start = move || looking_up(args).var("name", name);
        let found =
            remote.ask(&format!("look up the group {name}"), &start().then(TOOLS).then(LOOK))?;
        // `getent` also answers to a number.
        let current = GroupEntry::parse(found.text("group")).filter(|group| group.name == name);
        let present = args.text("state") == "present";
        let mut plan = Plan::reporting(dict! { "name" => name, "state" => args.text("state") });
        if present {
            plan.set("system", args.flag("system"));
            plan.report.fields.extend(current.iter().map(|group| ("gid", group.gid)));
        }
        let gid = args.int("gid");
        let verb = match &current {
            None if present => "create",
            Some(_) if !present => "remove",
            Some(group) if gid.is_some_and(|gid| gid != i64::from(group.gid)) => "change",
            _ => return Ok(plan),
        };

        let words = command(args, Tools::read(&found)?, verb)?;
        let before = current.map(|group| dict! { "name" => name, "gid" => group.gid });
        let mut after = if present {
            dict! { "name" => name }
        } else {
            Dict::new()
        };
        after.extend(gid.filter(|_| present).map(|gid| ("gid", gid)));
        let effect = if before.is_none() { Effect::Create } else { Effect::Update };
        let change = Change::new(format!("group {name}"), effect);
        plan.step(with_properties(change, before.unwrap_or_default(), after), move |report| {
            let script = start().then_command(words).or_exit().then(LOOK);
            let found = remote.ask(&format!("{verb} the group {name}"), &script)?;
            report
                .fields
                .extend(GroupEntry::parse(found.text("group")).map(|group| ("gid", group.gid)));
            Ok(())
        });
        Ok(plan)
    }
}

fn command(args: &Args, tools: Tools, verb: &str) -> Result<Vec<String>> {
    let mut options = Words::default();
    if verb != "remove" {
        options = options.value("-g", args.int("gid")).flag("-o", args.flag("non_unique"));
    }
    let unusual = ["non_unique", "force", "gid_min", "gid_max"];
    let unusual = unusual.iter().find(|name| args.get(name).is_some_and(Value::is_truthy));
    let (program, options) = match (tools, verb) {
        (Tools::Shadow, "create") => {
            let options = overriding(options, args, &["gid_min", "gid_max"]);
            ("groupadd", options.flag("-r", args.flag("system")))
        }
        (Tools::Shadow, "remove") => ("groupdel", options.flag("-f", args.flag("force"))),
        (Tools::Shadow, _) => ("groupmod", options),
        (Tools::Libuser, "create") => ("lgroupadd", options.flag("-r", args.flag("system"))),
        (Tools::Libuser, "remove") => ("lgroupdel", options),
        (Tools::Libuser, _) => ("lgroupmod", options),
        (Tools::BusyBox, _) if let Some(name) = unusual => {
            return Err(beyond_busybox(&format!("apply `{name}`")));
        }
        (Tools::BusyBox, "create") => ("addgroup", options.flag("-S", args.flag("system"))),
        (Tools::BusyBox, "remove") => ("delgroup", options),
        (Tools::BusyBox, _) => return Err(beyond_busybox("change the id of a group")),
    };
    Ok(invocation(program, options, args.text("name")))
}
