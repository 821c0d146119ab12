//! A node's own settings: resolvers, time zone, hosts file and configuration.

use std::sync::LazyLock;

use crate::api::Param;
use crate::routes::prelude::*;

const DOMAIN_SLOTS: u32 = 6;

static ACME: LazyLock<Props> = LazyLock::new(|| {
    Props::new([
        text("account").format(formats::config_id),
        text("domains").list(formats::dns_name),
    ])
});

static DOMAIN: LazyLock<Props> = LazyLock::new(|| {
    Props::new([
        text("domain").format(formats::dns_name).default_key().required(),
        text("alias").pattern(r"[\w-]+(\.[\w-]+)*"),
        text("plugin").format(formats::config_id),
    ])
});

static WAKE_ON_LAN: LazyLock<Props> = LazyLock::new(|| {
    Props::new([
        text("mac").format(formats::mac).default_key().required(),
        text("bind-interface").format(crate::routes::network::interface_name),
        text("broadcast-address").format(formats::ipv4),
    ])
});

fn options() -> [Param; 6] {
    [
        text("acme").props(&ACME),
        text("acmedomain").slots(DOMAIN_SLOTS).props(&DOMAIN),
        int("ballooning-target").range(0, 100),
        text("description").max_len(65536),
        int("startall-onboot-delay").range(0, 300),
        text("wakeonlan").props(&WAKE_ON_LAN),
    ]
}

pub(super) fn routes() -> Vec<Route> {
    let audit = |route: Route| route.needs("/nodes/{node}", &["Sys.Audit"]);
    let modify = |route: Route| route.needs("/nodes/{node}", &["Sys.Modify"]);
    let names = "acme acmedomain0 acmedomain1 acmedomain2 acmedomain3 acmedomain4 acmedomain5 \
        ballooning-target description startall-onboot-delay wakeonlan";
    vec![
        audit(get("/nodes/{node}/dns", |cx, _| Ok(json!(cx.own_node().dns)))),
        modify(put("/nodes/{node}/dns", set_dns))
            .params([text("search").required()])
            .params(["dns1", "dns2", "dns3"].map(|name| text(name).format(formats::ip))),
        audit(get("/nodes/{node}/time", time)),
        modify(put("/nodes/{node}/time", set_time_zone)).params([text("timezone").required()]),
        get("/nodes/{node}/hosts", |cx, _| {
            Ok(json!({ "data": cx.own_node().hosts, "digest": digest(&cx.own_node().hosts) }))
        })
        .needs("/", &["Sys.Audit"]),
        modify(post("/nodes/{node}/hosts", set_hosts))
            .params([text("data").required(), text("digest").max_len(64)]),
        get("/nodes/{node}/config", config)
            .needs("/", &["Sys.Audit"])
            .params([one_of("property", names)]),
        put("/nodes/{node}/config", configure)
            .needs("/", &["Sys.Modify"])
            .params(options())
            .params([text("delete").list(formats::config_id), text("digest").max_len(40)]),
    ]
}

fn set_dns(cx: &mut Cx, args: &Args) -> Result<Value> {
    let settings = args.iter().filter(|(name, _)| *name != "node");
    cx.own_node_mut().dns =
        settings.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
    Ok(Value::Null)
}

fn time(cx: &mut Cx, _: &Args) -> Result<Value> {
    let (name, now) = (&cx.own_node().time_zone, jiff::Timestamp::now());
    let offset = jiff::tz::TimeZone::get(name).map_or(0, |zone| zone.to_offset(now).seconds());
    let utc = now.as_second();
    Ok(json!({ "timezone": name, "time": utc, "localtime": utc + i64::from(offset) }))
}

fn set_time_zone(cx: &mut Cx, args: &Args) -> Result<Value> {
    let name = args.text("timezone");
    // Without a database on this machine, any name passes.
    if jiff::tz::TimeZone::get(name).is_err() && !jiff::tz::db().is_definitively_empty() {
        return Err(Failure::param("timezone", "No such timezone"));
    }
    name.clone_into(&mut cx.own_node_mut().time_zone);
    Ok(Value::Null)
}

fn set_hosts(cx: &mut Cx, args: &Args) -> Result<Value> {
    require_unchanged(args, &cx.own_node().hosts)?;
    let lines = args.text("data").lines().filter(|line| !line.trim_start().starts_with('#'));
    for mut words in lines.map(str::split_whitespace) {
        if let Some(address) = words.next().filter(|address| formats::ip(address).is_err()) {
            return Err(Failure::param("data", format!("Invalid IP '{address}'")));
        }
        if let Some(name) = words.find(|name| formats::dns_name(name).is_err()) {
            return Err(Failure::param("data", format!("Invalid Hostname '{name}'")));
        }
    }
    args.text("data").clone_into(&mut cx.own_node_mut().hosts);
    Ok(Value::Null)
}

/// Numbers come back as text.
fn config(cx: &mut Cx, args: &Args) -> Result<Value> {
    let all = &cx.own_node().config;
    Ok(match args.get("property") {
        Some(name) => compact(json!({ name: all.get(name) })),
        None => merged(json!(all), json!({ "digest": (!all.is_empty()).then(|| digest(all)) })),
    })
}

fn configure(cx: &mut Cx, args: &Args) -> Result<Value> {
    cx.require_quorum()?;
    let mut new = cx.own_node().config.clone();
    require_unchanged(args, &new)?;
    new.extend(given(args, &options()));
    new.retain(|name, value| !value.is_empty() && !args.list("delete").any(|gone| gone == name));
    if let Some(description) = new.get_mut("description") {
        *description = format!("{}\n", description.trim_end_matches('\n'));
    }
    let domains = domains(&new);
    for (at, (domain, option)) in domains.iter().enumerate() {
        if let Some((_, first)) = domains[..at].iter().find(|(other, _)| other == domain) {
            fail!("duplicate domain '{domain}' in ACME config properties '{option}' and '{first}'");
        }
    }
    let (plugins, slots) = (crate::routes::acme::plugins(cx), new.iter());
    for (_, slot) in slots.filter(|(name, _)| name.starts_with("acmedomain")) {
        let slot = DOMAIN.read(slot);
        if let Some(plugin) = slot.get("plugin").filter(|plugin| !plugins.contains_key(*plugin)) {
            fail!("plugin '{plugin}' for domain '{}' not found!", slot["domain"]);
        }
    }
    cx.own_node_mut().config = new;
    Ok(Value::Null)
}

/// The names to order a certificate for, each with the option that has it.
pub(super) fn domains(config: &Fields) -> Vec<(String, String)> {
    let names = |(option, value): (&String, &String)| {
        let names = match option.as_str() {
            "acme" => ACME.read(value).remove("domains"),
            _ if option.starts_with("acmedomain") => DOMAIN.read(value).remove("domain"),
            _ => None,
        };
        let names = names.unwrap_or_default();
        formats::split_list(&names)
            .map(|name| (name.to_owned(), option.clone()))
            .collect::<Vec<_>>()
    };
    config.iter().flat_map(names).collect()
}

pub(super) fn account(config: &Fields) -> String {
    let named = config.get("acme").and_then(|acme| ACME.read(acme).remove("account"));
    named.unwrap_or_else(|| "default".into())
}
