use stead_builtins::remote::Remote;
use stead_core::{Change, Effect};
use stead_module::{Arg, Args, Context, Module, Plan, Spec};

use crate::Result;
use stead_builtins::program::{Shell, script};

const ARGS: &[Arg] = &[
    Arg::str("name").required(),
    Arg::str("value"),
    Arg::str("scope").default("system").choices(&["file", "local", "global", "system"]),
    Arg::path("repo"),
    Arg::path("file"),
    Arg::str("add_mode").default("replace-all").choices(&["add", "replace-all"]),
    Arg::str("state").default("present").choices(&["present", "absent"]),
];

/// git ends with 1 if there is no such setting.
const READ: &str = r#"_s rest; git config --includes "$@" -z --get-all -- "$name"; [ $? -lt 2 ]"#;

pub(crate) struct GitConfig;

impl Module for GitConfig {
    fn spec(&self) -> Spec {
        Spec::new("community.general.git_config")
            .args(ARGS)
            .required_if("scope", "local", &["repo"])
            .required_if("scope", "file", &["file"])
            .required_if("state", "present", &["value"])
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let (remote, name, value) = (Remote::of(context)?, args.text("name"), args.text("value"));
        let script = script().var("name", name).then("_need git");
        let script = match args.text("scope") {
            "file" => script.path("file", args.text("file")).then(r#"cd /; set -- -f "$file""#),
            "local" => {
                script.path("repo", args.text("repo")).then(r#"cd "$repo" || exit; set -- --local"#)
            }
            scope => script.then("cd /").push([format!("--{scope}")]),
        };
        let found = remote.ask(&format!("read {name}"), &script.clone().then(READ))?;
        let old = String::from_utf8_lossy(found.rest.as_deref().unwrap_or_default());
        let old: Vec<&str> = old.split_terminator('\0').collect();
        let (new, action) = match (args.text("state"), args.text("add_mode")) {
            ("absent", _) => (vec![], vec!["--unset-all", "--", name]),
            (_, "add") if old.contains(&value) => (old.clone(), vec![]),
            (_, "add") => ([&old[..], &[value]].concat(), vec!["--add", "--", name, value]),
            _ => (vec![value], vec!["--replace-all", "--", name, value]),
        };
        let mut plan = Plan::new();
        if new == old {
            plan.set("msg", if old.is_empty() { "no setting to unset" } else { "" });
            return Ok(plan);
        }
        plan.set("msg", "setting changed");
        let change = Change::new(name, Effect::Update)
            .with_diff(old.join("\n") + "\n", new.join("\n") + "\n");
        let script = script.push(action).then(r#"git config "$@""#);
        plan.step(change, move |_| remote.run(&format!("set {name}"), &script).map(drop));
        Ok(plan)
    }
}
