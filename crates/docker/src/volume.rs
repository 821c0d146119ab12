use serde_json::json;
use stead_core::Effect;
use stead_module::{Arg, Args, Context, Module, Plan, Spec};

use crate::Result;
use crate::compare::Differences;
use crate::engine::{Engine, Object, spec, subject};
use crate::http::Request;
use crate::units::{labels, options};

const ARGS: &[Arg] = &[
    Arg::str("volume_name").aliases(&["name"]).required(),
    Arg::str("state").default("present").choices(&["present", "absent"]),
    Arg::str("driver").default("local"),
    Arg::dict("driver_options"),
    Arg::dict("labels"),
    Arg::str("recreate").default("never").choices(&["always", "never", "options-changed"]),
];

pub(crate) struct Volume;

impl Module for Volume {
    fn spec(&self) -> Spec {
        spec("community.docker.docker_volume", ARGS)
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let (engine, name) = (Engine::of(args, context)?, subject(args, "volume_name")?);
        let labels = labels(args.get("labels")).map_err(|fault| args.error("labels", fault))?;
        let mut body = json!({"Name": name, "Driver": args.text("driver"), "DriverOpts": options(args.get("driver_options"))});
        if args.is_given("labels") {
            body["Labels"] = labels;
        }
        let (volume, is_wanted) =
            (engine.inspect(Object::Volume, name)?, args.text("state") == "present");
        let (mut plan, subject) = (Plan::new(), format!("volume {name}"));
        if is_wanted {
            plan.set("volume", volume.clone());
        }
        let mut differences = Differences::default();
        if let Some(volume) = &volume {
            differences.require("driver", &volume["Driver"], &body["Driver"]);
            differences.require("driver_options", &volume["Options"], &body["DriverOpts"]);
            differences.require("labels", &volume["Labels"], &body["Labels"]);
            match args.text("recreate") {
                _ if !is_wanted => {
                    differences = Differences::default();
                    differences.add("exists", true, false);
                }
                "always" => {}
                "options-changed" if !differences.is_empty() => {}
                _ => return Ok(plan),
            }
            let lost = vec![format!("all data in the Docker volume {name}")];
            let change =
                std::mem::take(&mut differences).change(subject.clone(), Effect::Destroy { lost });
            let request = Request::new("DELETE", "/volumes/{}", name).slow();
            plan.step(change, move |_| {
                engine.call(&format!("remove the volume {name}"), request).map(drop)
            });
        }
        if is_wanted {
            differences.add("exists", false, true);
            plan.step(differences.change(subject, Effect::Create), move |report| {
                let request = Request::new("POST", "/volumes/create", "").body(&body);
                engine.call(&format!("create the volume {name}"), request)?;
                report.set("volume", engine.inspect(Object::Volume, name)?);
                Ok(())
            });
        }
        Ok(plan)
    }
}
