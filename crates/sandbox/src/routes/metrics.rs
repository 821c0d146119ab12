//! The servers that figures would be sent to. None is contacted.

use std::sync::LazyLock;

use super::collection::{Collection, Store};
use super::prelude::*;

static SERVERS: LazyLock<Collection> = LazyLock::new(|| Collection {
    options: vec![
        one_of("type", "graphite influxdb opentelemetry").required(),
        text("server").format(formats::address).required(),
        int("port").range(1, 65536).required(),
        flag("disable"),
        int("mtu").range(512, 65536),
        int("timeout").min(0),
        text("path").pattern(r"[a-zA-Z0-9]([a-zA-Z0-9.-]*[a-zA-Z0-9])?"),
        one_of("proto", "udp tcp"),
        text("api-path-prefix"),
        text("bucket"),
        one_of("influxdbproto", "udp http https"),
        int("max-body-size").min(1),
        text("organization"),
        text("token"),
        flag("verify-certificate"),
        one_of("otel-compression", "none gzip").since_9(),
        text("otel-headers").max_len(1024).since_9(),
        int("otel-max-body-size").min(1024).since_9(),
        text("otel-path").since_9(),
        one_of("otel-protocol", "http https").since_9(),
        text("otel-resource-attributes").max_len(1024).since_9(),
        int("otel-timeout").range(1, 10).since_9(),
        flag("otel-verify-ssl").since_9(),
    ],
    kinds: &[
        ("graphite", "server* port* disable mtu path proto timeout"),
        (
            "influxdb",
            "server* port* disable mtu timeout api-path-prefix bucket influxdbproto max-body-size \
            organization verify-certificate",
        ),
        (
            "opentelemetry",
            "server* port* disable otel-compression otel-headers otel-max-body-size otel-path \
            otel-protocol otel-resource-attributes otel-timeout otel-verify-ssl",
        ),
    ],
    required_in_update: "server port",
    unlisted: "token",
    contexts: Some([""; 3]),
    exists: "Metric server '{}' already exists",
    missing: "no such server '{}'",
    missing_on_read: Some("status server entry '{}' does not exist"),
    missing_on_delete: Some("cannot lookup undefined type!"),
    ..Collection::new(
        "/cluster/metrics/server",
        text("id").format(formats::config_id),
        Store::File("status"),
    )
});

pub(super) fn routes() -> Vec<Route> {
    let change = |route: Route| route.needs("/", &["Sys.Modify"]);
    let one = SERVERS.entry_path();
    vec![
        get(SERVERS.path, list).needs("/", &["Sys.Audit"]),
        get(one, read).params([SERVERS.key.clone()]).needs("/", &["Sys.Audit"]),
        change(SERVERS.for_creation(post(one, |cx, args| SERVERS.create(cx, args)))),
        change(SERVERS.update_route()),
        change(SERVERS.delete_route()),
    ]
}

fn list(cx: &mut Cx, _: &Args) -> Result<Value> {
    let entry = |(id, server): (&String, &Fields)| {
        let disable = numeric(server.get("disable").map_or("0", String::as_str));
        json!({ "id": id, "type": server["type"], "server": server["server"], "port": numeric(&server["port"]), "disable": disable })
    };
    Ok(SERVERS.load(cx).iter().map(entry).collect())
}

fn read(cx: &mut Cx, args: &Args) -> Result<Value> {
    Ok(without(SERVERS.read(cx, args, &SERVERS.load(cx))?, &["id", "digest"]))
}
