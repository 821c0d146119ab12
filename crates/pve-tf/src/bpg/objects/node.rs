//! Nodes, their settings and their package sources.

use jiff::Timestamp;
use jiff::tz::Offset;
use stead_hcl::Type;
use stead_provider::schema;
use stead_pve::objects::node::{self, CONFIG, DNS, HOSTS, REPOSITORY, STANDARD_REPOSITORY};

use super::prelude::*;

pub(super) fn add(family: Family) -> Family {
    let servers = schema::list(Type::String).check(|servers| match servers.count() {
        Some(4..) => Err("takes at most 3 servers".into()),
        _ => Ok(()),
    });
    let dns =
        settings(&DNS, "{node}_dns", [texts("domain=search").required(), of(&servers, "servers")]);
    let config = Plain::new(&CONFIG, "{node}", [name(), texts("description").if_managed()]);
    family
        .both(Long, "dns", &dns, "node_name")
        .both(Long, "time", &time(), "node_name")
        .resource(Long, "hosts", &hosts())
        .data(Long, "hosts", &hosts().lookup("node_name", "entry"))
        .resource(Short, "node_config", &config)
        .data(Short, "node_config", &config.lookup("node_name", "").zeroed())
        .both(Both, "apt_repository", &repository(), "node file_path index")
        .both(Both, "apt_standard_repository", &standard_repository(), "node handle")
        .data(Long, "node", &node())
        .data(Long, "nodes", &nodes())
}

fn name() -> Attributes {
    texts("node_name=node").required()
}

fn settings(
    table: &'static stead_pve::objects::Table,
    id: &'static str,
    own: impl IntoIterator<Item = Attributes>,
) -> Plain {
    Plain { imports: &["{node}"], ..Plain::new(table, id, [name(), all(own)]).legacy() }
}

fn time() -> Plain {
    let attributes = [
        texts("time_zone=timezone").required(),
        texts("utc_time=time").varying().coded(TIME),
        texts("local_time=.").varying().coded((|_| json!({}), |found| local_time(found).into())),
    ];
    settings(&node::TIME, "{node}_time", attributes)
}

/// The server gives the local time as if it were UTC, so the difference is the offset.
fn local_time(found: &Json) -> Option<String> {
    let (utc, local) = (found["time"].integer()?, found["localtime"].integer()?);
    let offset = Offset::from_seconds(i32::try_from(local.checked_sub(utc)?).ok()?).ok()?;
    let time = Timestamp::from_second(utc).ok()?;
    Some(if offset == Offset::UTC {
        time.to_string()
    } else {
        time.display_with_offset(offset).to_string()
    })
}

fn hosts() -> Plain {
    let entry = || [texts("address").required(), lists("hostnames=names").required()];
    let nothing = |_: &Json| json!({});
    let derived = [
        texts("digest"),
        objects("entries=.", List, entry()).coded((nothing, |found| found["entries"].clone())),
        lists("addresses=.").coded((nothing, |found| {
            columns("", found["entries"].items(), "address")["address"].take()
        })),
        lists("hostnames=.").columns().coded((nothing, |found| {
            columns("", found["entries"].items(), "names")["names"].take()
        })),
    ];
    settings(
        &HOSTS,
        "{node}_hosts",
        [blocks("entry=entries", List, entry()).between(1, None), all(derived).varying()],
    )
}

/// As upstream spells a part of an id, in which even a `0` becomes `_`.
fn slug(text: &str) -> String {
    text.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric() || c == '0', "_")
}

fn repository() -> Plain {
    let attributes = [
        all([texts("node file_path=path"), numbers("index")]).required(),
        flags("enabled=Enabled").default(true),
        texts("comment=Comment file_type=FileType").read_only(),
        lists("components=Components package_types=Types suites=Suites uris=URIs").read_only(),
    ];
    Plain {
        own_id: Some(|it| {
            let path = slug(text(it, "path").trim_start_matches('/'));
            format!(
                "apt_repository_{}_{path}_{}",
                text(it, "node").to_lowercase(),
                text(it, "index")
            )
        }),
        imports: &["{node},{path},{index}"],
        ..Plain::new(&REPOSITORY, "", attributes)
    }
}

fn standard_repository() -> Plain {
    let found = all([texts("description file_path=path name"), numbers("index status")]);
    Plain {
        own_id: Some(|it| {
            format!(
                "apt_standard_repository_{}_{}",
                text(it, "node").to_lowercase(),
                slug(text(it, "handle"))
            )
        }),
        imports: &["{node},{handle}"],
        ..Plain::new(&STANDARD_REPOSITORY, "", [texts("node handle").required(), found.read_only()])
    }
}

fn round_load(node: &mut Json) {
    node["cpu"] = node["cpu"].as_f64().map(|load| (load * 100.0).round() / 100.0).into();
}

fn node() -> Lookup {
    let figures = "cpu_cores=cpuinfo.cores cpu_count=cpuinfo.cpus cpu_sockets=cpuinfo.sockets cpu_utilization=cpu \
        memory_available=memory.free memory_total=memory.total memory_used=memory.used uptime";
    Lookup::new(
        [name(), all([numbers(figures), texts("cpu_model=cpuinfo.model")]).read_only()],
        |client, key| {
            let mut found = client.get(&path!["nodes", text(key, "node"), "status"])?;
            found["ID"] = key["node"].clone();
            round_load(&mut found);
            Ok(found)
        },
    )
    .legacy()
}

fn nodes() -> Lookup {
    let attributes = [
        numbers(
            "cpu_count=maxcpu cpu_utilization=cpu memory_available=maxmem memory_used=mem uptime",
        ),
        texts("names=node ssl_fingerprints=ssl_fingerprint support_levels=level"),
        flags("online"),
    ];
    Lookup::new([all(attributes).columns()], |client, _| {
        let mut all = sorted(client, &path!["nodes"], "node")?;
        for node in &mut all {
            node["online"] = (node["status"] == "online").into();
            round_load(node);
        }
        Ok(columns("nodes", &all, "maxcpu cpu maxmem mem uptime node ssl_fingerprint level online"))
    })
    .legacy()
}
