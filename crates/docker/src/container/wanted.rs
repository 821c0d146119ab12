//! The container that a task describes, in the shape in which Docker describes one.

use serde_json::{Map, Value as Json, json};
use stead_builtins::remote::split_words;
use stead_module::{Args, Failure};
use stead_template::{Dict, Value};

use super::convert::{self, MOUNT_OPTIONS};
use super::fields::FIELDS;
use super::seen::{SHARED_NAMESPACES, Seen, network_name};
use crate::Result;
use crate::compare::entries;
use crate::engine::text;
use crate::units::{Converted, options};

pub(super) struct Wanted {
    /// `Config` and `HostConfig`. Null stands for what the task leaves open.
    pub(super) settings: Json,
    /// Each network, with the container's settings in it.
    pub(super) networks: Vec<(String, Json)>,
    pub(super) paused: Option<bool>,
}

/// What `container_default_behavior: compatibility` fills in.
fn former_default(args: &Args, name: &str) -> Option<Value> {
    let value = match name {
        "auto_remove" | "init" | "interactive" | "paused" | "privileged" | "read_only" | "tty" => {
            false.into()
        }
        "detach" => true.into(),
        "memory" => "0".into(),
        _ => return None,
    };
    (args.text("container_default_behavior") == "compatibility").then_some(value)
}

impl Wanted {
    pub(super) fn new(args: &Args, seen: &Seen) -> Result<Self> {
        check_version(args, seen.version)?;
        let given = |name| args.get(name).cloned().or_else(|| former_default(args, name));
        let located = |name: &'static str| {
            move |fault: String| Failure::from(args.error(name, format!("`{name}`: {fault}")))
        };
        let mut settings = json!({"Config": {}, "HostConfig": {}});
        for field in FIELDS {
            if let Some((convert, value)) = field.convert.zip(given(field.arg.name())) {
                settings[field.place.0][field.place.1] =
                    convert(&value).map_err(located(field.arg.name()))?;
            }
        }
        for (name, needed) in [("log_options", "log_driver"), ("restart_retries", "restart_policy")]
        {
            if args.is_given(name) && !args.is_given(needed) {
                return Err(located(name)(format!("it needs `{needed}`")));
            }
        }

        let bindings =
            convert::bindings(&args.strings("published_ports"), usual_address(args, seen));
        let bindings = bindings.map_err(located("published_ports"))?;
        let mut exposed: Map<String, Json> =
            entries(&bindings).map(|(port, _)| (port.clone(), json!({}))).collect();
        for range in args.strings("exposed_ports") {
            exposed.extend(
                convert::ports(range)
                    .map_err(located("exposed_ports"))?
                    .into_iter()
                    .map(|port| (port, json!({}))),
            );
        }
        let (volumes, binds) = volumes(args, seen).map_err(located("volumes"))?;
        let config = &mut settings["Config"];
        config["Cmd"] = words(args, "command").map_err(located("command"))?;
        config["Entrypoint"] = words(args, "entrypoint").map_err(located("entrypoint"))?;
        config["Env"] = environment(args, seen).map_err(located("env"))?;
        config["ExposedPorts"] = exposed.into();
        config["Volumes"] = volumes;

        let host = &mut settings["HostConfig"];
        host["Binds"] = binds;
        host["PortBindings"] = args.is_given("published_ports").then_some(bindings).into();
        host["LogConfig"] = args
            .str("log_driver")
            .map(|driver| json!({"Type": driver, "Config": options(args.get("log_options"))}))
            .into();
        host["RestartPolicy"] = args
            .str("restart_policy")
            .map(|name| json!({"Name": name, "MaximumRetryCount": args.int("restart_retries")}))
            .into();
        let links = args
            .strings("links")
            .into_iter()
            .map(|link| link.split_once(':').unwrap_or((link, link)));
        let links = links.map(|(name, alias)| format!("/{name}:/{}/{alias}", args.text("name")));
        host["Links"] = args.is_given("links").then(|| links.collect::<Json>()).into();
        let first_network = args
            .list("networks")
            .first()
            .filter(|_| args.flag("networks_cli_compatible"))
            .map(network_name);
        for (name, key) in SHARED_NAMESPACES.into_iter().zip(["IpcMode", "NetworkMode", "PidMode"])
        {
            let mode = args.str(name).or(first_network.filter(|_| name == "network_mode"));
            let peer = mode.and_then(|mode| seen.peers.get(mode.strip_prefix("container:")?));
            host[key] =
                peer.map_or(mode.into(), |peer| format!("container:{}", text(&peer["Id"])).into());
        }
        let networks = args
            .list("networks")
            .iter()
            .map(|network| (network_name(network).to_owned(), endpoint(network)));
        Ok(Self {
            settings,
            networks: networks.collect(),
            paused: given("paused").and_then(|paused| paused.as_bool()),
        })
    }

    /// The request that makes it.
    pub(super) fn body(&self, args: &Args, image: &str, version: u32) -> Json {
        let mut body = self.settings["Config"].clone();
        let is_attached = body["AttachStdout"] != false;
        let takes_input = is_attached && body["OpenStdin"] == true;
        for (key, value) in [
            ("AttachStdout", is_attached),
            ("AttachStderr", is_attached),
            ("AttachStdin", takes_input),
            ("StdinOnce", takes_input),
        ] {
            body[key] = value.into();
        }
        body["Image"] = image.into();
        body["HostConfig"] = self.settings["HostConfig"].clone();
        // Before API 1.44 the other networks are joined afterwards.
        let networks = self.networks.iter().filter(|_| args.flag("networks_cli_compatible"));
        let networks: Json =
            networks.take(if version < 44 { 1 } else { usize::MAX }).cloned().collect();
        body["NetworkingConfig"] = json!({"EndpointsConfig": networks});
        body
    }
}

/// A daemon passes over what it does not know.
fn check_version(args: &Args, version: u32) -> Result<()> {
    let has = |list: &str, key: &str| args.list(list).iter().any(|item| item.get(key).is_some());
    let fields =
        FIELDS.iter().map(|field| (field.arg.name(), args.is_given(field.arg.name()), field.since));
    let mounts = MOUNT_OPTIONS.iter().filter(|option| option.1 != "image");
    let mounts = mounts.map(|(name, .., since)| (*name, has("mounts", name), *since));
    let others = [
        ("platform", args.is_given("platform"), 41),
        (
            "start_interval",
            args.get("healthcheck").is_some_and(|check| check.get("start_interval").is_some()),
            44,
        ),
        ("mac_address", has("networks", "mac_address"), 44),
        ("gw_priority", has("networks", "gw_priority"), 48),
    ];
    match fields
        .chain(mounts)
        .chain(others)
        .find(|(_, is_used, since)| *is_used && *since > version)
    {
        Some((name, _, since)) => Err(args
            .error(name, format!("`{name}` needs Docker's API 1.{since}, and this is 1.{version}"))
            .into()),
        None => Ok(()),
    }
}

fn usual_address<'s>(args: &'s Args, seen: &'s Seen) -> &'s str {
    let of_network = |network| {
        seen.networks.get(network_name(network))?["Options"]["com.docker.network.bridge.host_binding_ipv4"].as_str()
    };
    let address =
        args.str("default_host_ip").or_else(|| args.list("networks").iter().find_map(of_network));
    address.unwrap_or("0.0.0.0").trim_matches(['[', ']'])
}

fn words(args: &Args, name: &str) -> Converted {
    let is_former = args.text("command_handling") == "compatibility";
    let line = match args.get(name).filter(|value| !is_former || value.is_truthy()) {
        None => return Ok(Json::Null),
        Some(Value::List(words)) if !is_former => {
            return Ok(words.iter().map(ToString::to_string).collect());
        }
        Some(Value::List(words)) => {
            words.iter().map(ToString::to_string).collect::<Vec<_>>().join(" ")
        }
        Some(line) => line.to_string(),
    };
    split_words(&line).map(Json::from).ok_or_else(|| "a quote is not closed".to_owned())
}

fn environment(args: &Args, seen: &Seen) -> Converted {
    let mut variables = Dict::new();
    let file = seen.env_file.as_deref().unwrap_or_default().trim_start_matches('\u{feff}');
    for (line, number) in file
        .lines()
        .map(str::trim)
        .zip(1..)
        .filter(|(line, _)| !line.is_empty() && !line.starts_with('#'))
    {
        let (name, value) = line
            .split_once('=')
            .ok_or_else(|| format!("line {number} of `env_file` has no `=`"))?;
        variables.insert(name, value);
    }
    for (name, value) in args.dict("env").into_iter().flatten() {
        variables.insert(
            name,
            value.as_str().ok_or_else(|| format!("the value of `{name}` must be in quotes"))?,
        );
    }
    let variables = variables.iter().map(|(name, value)| format!("{name}={value}"));
    Ok((args.is_given("env") || args.is_given("env_file"))
        .then(|| variables.collect::<Json>())
        .into())
}

/// The anonymous volumes, and the binds.
fn volumes(args: &Args, seen: &Seen) -> Converted<(Json, Json)> {
    if !args.is_given("volumes") {
        return Ok(Default::default());
    }
    let (mut anonymous, mut binds) = (json!({}), Vec::new());
    for entry in args.strings("volumes") {
        match convert::volume(entry)? {
            (None, target, _) => anonymous[target] = json!({}),
            (Some(source), target, mode) => {
                binds.push(format!("{}:{target}:{mode}", absolute(source, seen)));
            }
        }
    }
    Ok((anonymous, binds.into()))
}

/// Anything but `~/…` and `./…` is a path or a volume's name already.
fn absolute(source: &str, seen: &Seen) -> String {
    let whole = match source.strip_prefix('~') {
        Some(rest) if rest.is_empty() || rest.starts_with('/') => format!("{}{rest}", seen.home),
        _ if source.starts_with('.') => format!("{}/{source}", seen.folder),
        _ => return source.to_owned(),
    };
    let mut parts = Vec::new();
    for part in whole.split('/').filter(|part| !matches!(*part, "" | ".")) {
        if part == ".." {
            parts.pop();
        } else {
            parts.push(part);
        }
    }
    format!("/{}", parts.join("/"))
}

fn endpoint(network: &Value) -> Json {
    let given = |name| network.get(name).filter(|value| value.is_truthy());
    let link = |link: &Value| {
        if link.to_string().contains(':') { link.to_string() } else { format!("{link}:{link}") }
    };
    let addresses = ["ipv4_address", "ipv6_address"]
        .map(|name| given(name).map(|text| crate::units::address(&text.to_string())));
    json!({
        "IPAMConfig": addresses.iter().any(Option::is_some).then(|| json!({"IPv4Address": addresses[0], "IPv6Address": addresses[1]})),
        "Aliases": given("aliases").map(Value::to_json),
        "Links": given("links").and_then(Value::as_list).map(|links| links.iter().map(link).collect::<Json>()),
        "MacAddress": given("mac_address").map(|address| address.to_string().replace('-', ":")),
        "DriverOpts": given("driver_opts").map(|given| options(Some(given))),
        "GwPriority": network.get("gw_priority").map(Value::to_json),
    })
}
