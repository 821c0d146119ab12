use stead_builtins::program::Shell;
use stead_core::{Change, Effect};
use stead_module::{Arg, Args, Context, Failure, Module, Plan, Spec};
use stead_template::{Dict, Value, dict};

use crate::Result;
use crate::compare::items;
use crate::engine::{Engine, spec, subject};
use crate::http::Request;

const ARGS: &[Arg] = &[
    Arg::str("plugin_name").required(),
    Arg::str("alias"),
    Arg::str("state").default("present").choices(&["present", "absent", "enable", "disable"]),
    Arg::dict("plugin_options"),
    Arg::bool("force_remove").default("false"),
    Arg::int("enable_timeout").default("0"),
];

pub(crate) struct Plugin;

impl Module for Plugin {
    fn spec(&self) -> Spec {
        spec("community.docker.docker_plugin", ARGS)
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let (engine, source, state) =
            (Engine::of(args, context)?, subject(args, "plugin_name")?, args.text("state"));
        let name = args.str("alias").filter(|alias| !alias.is_empty()).unwrap_or(source);
        let request = move |method, path| Request::new(method, path, name);
        let answer = engine.send(request("GET", "/plugins/{}/json"))?;
        let plugin = (answer.status != 404)
            .then(|| answer.checked(&format!("inspect the plugin {name}")))
            .transpose()?;
        let shown =
            plugin.as_ref().filter(|_| state != "absent").map_or(Dict::new().into(), Value::from);
        let mut plan = Plan::reporting(dict! { "plugin" => shown });
        let change = |effect| Change::new(format!("plugin {name}"), effect);
        if plugin.is_none() && state == "disable" {
            return Err(Failure::new(format!("there is no plugin {name}")));
        }
        if plugin.is_none() && state != "absent" {
            let install =
                engine.script().push_option("--alias", args.str("alias")).push(["--", source]);
            let install =
                install.then(r#"_docker plugin install --disable --grant-all-permissions "$@""#);
            plan.step(change(Effect::Create), move |_| {
                engine.remote.run(&format!("install the plugin {source}"), &install).map(drop)
            });
        }

        let (exists, now) = (plugin.is_some(), plugin.unwrap_or_default());
        let setting = |(key, value): (&Value, &Value)| {
            if value.is_none() { format!("{key}=") } else { format!("{key}={value}") }
        };
        let settings: serde_json::Value =
            args.dict("plugin_options").into_iter().flatten().map(setting).collect();
        let differs = items(&settings)
            .iter()
            .any(|setting| !items(&now["Settings"]["Env"]).contains(setting));
        let is_on = now["Enabled"] == true;
        let steps = [
            (
                differs && (state == "present" || state == "enable" && !is_on),
                "set up",
                request("POST", "/plugins/{}/set").body(&settings),
            ),
            (
                state == "enable" && !is_on,
                "enable",
                request("POST", "/plugins/{}/enable").query("timeout", args.int("enable_timeout")),
            ),
            (state == "disable" && is_on, "disable", request("POST", "/plugins/{}/disable")),
            (
                state == "absent" && exists,
                "remove",
                request("DELETE", "/plugins/{}").query("force", args.bool("force_remove")),
            ),
        ];
        for (_, verb, request) in steps.into_iter().filter(|(is_needed, ..)| *is_needed) {
            plan.step(change(Effect::Update), move |_| {
                engine.call(&format!("{verb} the plugin {name}"), request.slow()).map(drop)
            });
        }
        if state != "absent" && plan.changes().next().is_some() {
            plan.afterwards(move |report| {
                report.set(
                    "plugin",
                    engine.call(
                        &format!("inspect the plugin {name}"),
                        request("GET", "/plugins/{}/json"),
                    )?,
                );
                Ok(())
            });
        }
        Ok(plan)
    }
}
