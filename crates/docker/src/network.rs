use serde_json::{Value as Json, json};
use stead_core::Effect;
use stead_module::{Arg, Args, Context, Kind, Module, Plan, Spec};
use stead_template::Value;

use crate::Result;
use crate::compare::{Comparison, Differences, Shape, agrees, entries};
use crate::engine::{Engine, Object, spec, subject, text};
use crate::http::Request;
use crate::units::{address, labels, options};

const POOL: &[Arg] =
    &[Arg::str("subnet"), Arg::str("iprange"), Arg::str("gateway"), Arg::dict("aux_addresses")];

const ARGS: &[Arg] = &[
    Arg::str("name").aliases(&["network_name"]).required(),
    Arg::str("state").default("present").choices(&["present", "absent"]),
    Arg::list("connected", Kind::Str).aliases(&["containers"]).default(""),
    Arg::bool("appends").aliases(&["incremental"]).default("false"),
    Arg::bool("force").default("false"),
    Arg::str("driver").default("bridge"),
    Arg::dict("driver_options"),
    Arg::dict("labels"),
    Arg::str("config_from"),
    Arg::str("ipam_driver"),
    Arg::dict("ipam_driver_options"),
    Arg::list("ipam_config", Kind::Dict).options(POOL),
];

/// Those that go into the request as they are.
const PLAIN: &[(Arg, &str)] = &[
    (Arg::bool("attachable"), "Attachable"),
    (Arg::bool("config_only"), "ConfigOnly"),
    (Arg::bool("enable_ipv4"), "EnableIPv4"),
    (Arg::bool("enable_ipv6"), "EnableIPv6"),
    (Arg::bool("ingress"), "Ingress"),
    (Arg::bool("internal"), "Internal"),
    (Arg::str("scope").choices(&["local", "global", "swarm"]), "Scope"),
];

pub(crate) struct Network;

impl Module for Network {
    fn spec(&self) -> Spec {
        PLAIN.iter().fold(spec("community.docker.docker_network", ARGS), |spec, (arg, _)| {
            spec.args(&[*arg])
        })
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let (engine, name, body) =
            (Engine::of(args, context)?, subject(args, "name")?, body(args)?);
        let (listed, is_wanted) = (args.strings("connected"), args.text("state") == "present");
        let mut requests = vec![Object::Network.inspection(name)];
        requests.extend(listed.iter().map(|name| Object::Container.inspection(name)));
        let answers = engine.ask(&requests)?;
        if args.is_given("enable_ipv4") && engine.version(&answers[0]) < 47 {
            return Err(args.error("enable_ipv4", "`enable_ipv4` needs Docker's API 1.47").into());
        }
        let network = Object::Network.found(name, &answers[0])?;
        let now = network.clone().unwrap_or_default();
        // Entries of Swarm's own start with `lb-`.
        let members = entries(&now["Containers"]).filter(|(id, _)| !id.starts_with("lb-"));
        let members: Vec<String> =
            members.map(|(_, member)| text(&member["Name"]).to_owned()).collect();

        let mut differences = if network.is_some() && is_wanted {
            differences(&now, &body)
        } else {
            Differences::default()
        };
        let removes =
            network.is_some() && (!is_wanted || args.flag("force") || !differences.is_empty());
        let creates = is_wanted && (removes || network.is_none());
        let mut wanted =
            if listed.is_empty() || args.flag("appends") { members.clone() } else { Vec::new() };
        let mut joining = if removes { wanted.clone() } else { Vec::new() };
        for (name, answer) in listed.iter().zip(&answers[1..]) {
            let Some(container) = Object::Container.found(name, answer)? else { continue };
            let name = text(&container["Name"]).trim_start_matches('/').to_owned();
            // A stopped container is in the network too, and only it says so.
            let is_in = container["NetworkSettings"]["Networks"].get(text(&now["Name"])).is_some();
            if (creates || !is_in) && !joining.contains(&name) {
                joining.push(name.clone());
            }
            wanted.push(name);
        }
        joining.retain(|_| is_wanted);
        let leaving: Vec<&String> =
            members.iter().filter(|member| removes || !wanted.contains(member)).collect();

        let id = text(&now["Id"]);
        let mut steps = Vec::new();
        for member in &leaving {
            let body = json!({"Container": member, "Force": true});
            steps.push((
                format!("disconnect {member}"),
                Request::new("POST", "/networks/{}/disconnect", id).body(&body),
            ));
            differences.add(&format!("connected.{member}"), true, false);
        }
        steps.extend(removes.then(|| {
            (format!("remove the network {name}"), Request::new("DELETE", "/networks/{}", id))
        }));
        steps.extend(creates.then(|| {
            (
                format!("create the network {name}"),
                Request::new("POST", "/networks/create", "").body(&body),
            )
        }));
        for member in &joining {
            let request = Request::new("POST", "/networks/{}/connect", name)
                .body(&json!({"Container": member}));
            steps.push((format!("connect {member}"), request));
            differences.add(&format!("connected.{member}"), members.contains(member), true);
        }

        let mut plan = Plan::new();
        plan.report.fields.extend(is_wanted.then(|| ("network", network.clone())));
        if !steps.is_empty() {
            differences.add("exists", network.is_some(), is_wanted);
            let effect = match (&network, leaving.is_empty()) {
                (None, _) => Effect::Create,
                (Some(_), true) => Effect::Update,
                (Some(_), false) => Effect::Disrupt,
            };
            plan.step(differences.change(format!("network {name}"), effect), move |report| {
                steps
                    .into_iter()
                    .try_for_each(|(doing, request)| engine.call(&doing, request).map(drop))?;
                if is_wanted {
                    report.set("network", engine.inspect(Object::Network, name)?);
                }
                Ok(())
            });
        }
        Ok(plan)
    }
}

/// The request that makes the network. Null stands for what the task leaves open.
fn body(args: &Args) -> Result<Json> {
    let mut body = json!({
        "Name": args.text("name"),
        "Driver": if args.flag("config_only") { "null" } else { args.text("driver") },
        "Options": options(args.get("driver_options")),
        "Labels": labels(args.get("labels")).map_err(|fault| args.error("labels", fault))?,
        "ConfigFrom": args.str("config_from").filter(|name| !name.is_empty()).map(|name| json!({"Network": name})),
        "CheckDuplicate": true,
    });
    for (arg, field) in PLAIN {
        body[field] = args.get(arg.name()).map(Value::to_json).into();
    }
    let pool = |pool: &Value| {
        let field = |name| pool.get(name).and_then(Value::as_str).map(address);
        if field("subnet").is_none_or(|subnet| subnet.parse::<ipnet::IpNet>().is_err()) {
            return Err(
                args.error("ipam_config", "each `subnet` must be a network such as 10.0.0.0/24")
            );
        }
        let others = pool.get("aux_addresses").map(|others| options(Some(others)));
        Ok(
            json!({"Subnet": field("subnet"), "IPRange": field("iprange"), "Gateway": field("gateway"), "AuxiliaryAddresses": others}),
        )
    };
    let pools =
        args.list("ipam_config").iter().map(pool).collect::<stead_core::Result<Vec<_>>>()?;
    let driver_options = args.get("ipam_driver_options").map(|given| options(Some(given)));
    if !pools.is_empty() || args.is_given("ipam_driver") || driver_options.is_some() {
        body["IPAM"] =
            json!({"Driver": args.str("ipam_driver"), "Config": pools, "Options": driver_options});
    }
    Ok(body)
}

fn differences(now: &Json, wanted: &Json) -> Differences {
    let mut differences = Differences::default();
    let others = [
        ("driver", "Driver"),
        ("driver_options", "Options"),
        ("labels", "Labels"),
        ("config_from", "ConfigFrom"),
    ];
    for (name, field) in PLAIN.iter().map(|(arg, field)| (arg.name(), *field)).chain(others) {
        differences.require(name, &now[field], &wanted[field]);
    }
    let (now, wanted) = (&now["IPAM"], &wanted["IPAM"]);
    differences.require("ipam_driver", &now["Driver"], &wanted["Driver"]);
    if !wanted["Options"].is_null()
        && !agrees(&now["Options"], &wanted["Options"], Shape::Map, Comparison::Strict)
    {
        differences.add("ipam_driver_options", &now["Options"], &wanted["Options"]);
    }
    let mut pools = now["Config"].clone();
    let fields =
        pools.as_array_mut().into_iter().flatten().filter_map(Json::as_object_mut).flatten();
    fields
        .filter(|(_, value)| value.is_string())
        .for_each(|(_, value)| *value = address(text(value)).into());
    if !agrees(&pools, &wanted["Config"], Shape::Set, Comparison::AllowMore) {
        differences.add("ipam_config", pools, &wanted["Config"]);
    }
    differences
}
