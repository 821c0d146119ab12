//! The datacenter's options, jobs and metric servers.

use stead_pve::objects::cluster::{BACKUP_JOB, METRIC_SERVER, OPTIONS, REPLICATION};

use super::prelude::*;
use crate::fields::integer;

pub(super) fn add(family: Family) -> Family {
    let version =
        Lookup::new([texts("release repository_id=repoid version").read_only()], |client, _| {
            let mut found = client.get(&path!["version"])?;
            found["ID"] = "version".into();
            Ok(found)
        });
    let replications =
        objects("replications", List, [replication().attributes, texts("remove_job")]);
    let replications = Lookup::new([replications], |client, _| {
        Ok(json!({ "replications": sorted(client, &path!["cluster", "replication"], "id")? }))
    });
    let unlisted = "graphite_path graphite_proto influx_api_path_prefix influx_bucket influx_db_proto influx_max_body_size \
        influx_organization influx_verify mtu timeout";
    family
        .resource(Both, "cluster_options", &options())
        .resource(Short, "backup_job", &backup_job())
        .data(Short, "backup_jobs", &backup_jobs())
        .resource(Both, "replication", &replication())
        .data(Both, "replication", &replication().lookup("id", ""))
        .data(Both, "replications", &replications.zeroed())
        .resource(Both, "metrics_server", &metric_server())
        .data(Both, "metrics_server", &metric_server().lookup("name", unlisted))
        .data(Both, "version", &version.with_id())
}

fn options() -> Plain {
    let balancing = [
        flags(
            "crs_ha_auto_rebalance=ha-auto-rebalance crs_ha_rebalance_on_start=ha-rebalance-on-start",
        ),
        numbers(
            "crs_ha_auto_rebalance_hold_duration=ha-auto-rebalance-hold-duration crs_ha_auto_rebalance_margin=ha-auto-rebalance-margin \
            crs_ha_auto_rebalance_threshold=ha-auto-rebalance-threshold",
        ),
        choices("crs_ha_auto_rebalance_method=ha-auto-rebalance-method", &["bruteforce", "topsis"]),
    ];
    let limits = "bandwidth_limit_clone=clone bandwidth_limit_default=default bandwidth_limit_migration=migration \
        bandwidth_limit_move=move bandwidth_limit_restore=restore";
    let notify = texts(
        "ha_fencing_mode=fencing ha_fencing_target=target-fencing package_updates=package-updates \
        package_updates_target=target-package-updates replication replication_target=target-replication",
    );
    let managed = [
        texts(
            "description email_from http_proxy keyboard language migration_cidr=migration.network",
        ),
        choices("console", &["applet", "vv", "html5", "xtermjs"]),
        choices(
            "ha_shutdown_policy=ha.shutdown_policy",
            &["freeze", "failover", "migrate", "conditional"],
        ),
        choices("migration_type=migration.type", &["secure", "insecure"]),
        numbers("max_workers"),
        numbers(limits).within("bwlimit"),
        all(balancing).within("crs"),
        nested("next_id=next-id", Single, [of(&integer(100..=999_999_999), "lower upper")]),
        nested("notify", Single, [notify]),
    ];
    let attributes = [
        all(managed).if_managed(),
        texts("mac_prefix").computed(),
        choices("crs_ha=crs.ha", &["static", "basic", "dynamic"]).computed(),
    ];
    Plain { imports: &["{any}"], ..Plain::new(&OPTIONS, "cluster", attributes) }
}

fn backup_job() -> Plain {
    let attributes = [
        texts("id schedule storage").required(),
        texts("node notes_template pool script starttime tmpdir"),
        choices("pbs_change_detection_mode", &["legacy", "data", "metadata"]),
        choices("compress", &["0", "1", "gzip", "lzo", "zstd"]).computed(),
        choices("mailnotification", &["always", "failure"]).computed(),
        choices("mode", &["snapshot", "suspend", "stop"]).computed(),
        flags("all enabled protected remove repeat_missed stdexcludes").computed(),
        numbers("bwlimit ionice").computed(),
        numbers("lockwait maxfiles pigz stopwait zstd"),
        lists("exclude_path mailto vmid"),
        maps("prune_backups").computed(),
        nested("fleecing", Single, [flags("enabled").computed(), texts("storage")]),
        nested("performance", Single, [numbers("max_workers pbs_entries_max").dashed()]),
    ];
    Plain {
        imports: &["{id}"],
        rules: &[Rule::AtMostOne("all vmid pool")],
        ..Plain::new(&BACKUP_JOB, "", [all(attributes).dashed()])
    }
}

fn backup_jobs() -> Lookup {
    let listed = "all compress enabled id mailnotification mailto mode node notes_template pool protected prune_backups schedule storage vmid";
    let jobs = nested("jobs", List, [backup_job().attributes.select(listed, true)]).read_only();
    Lookup::new([jobs], |client, key| {
        Ok(json!({ "ID": "backup_jobs", "jobs": BACKUP_JOB.list(client, key)? }))
    })
    .with_id()
}

fn replication() -> Plain {
    let attributes = [
        texts("id target").required(),
        choices("type", &["local"]).required(),
        texts("comment"),
        texts("schedule").computed(),
        flags("disable").default(false),
        numbers("rate"),
        all([numbers("guest jobnum"), texts("source")]).read_only(),
    ];
    Plain { imports: &["{id}"], ..Plain::new(&REPLICATION, "", attributes) }
}

fn metric_server() -> Plain {
    let attributes = [
        texts("name=id server").required(),
        numbers("port").required(),
        choices("type", &["graphite", "influxdb", "opentelemetry"]).required(),
        flags("disable").default(false),
        flags("influx_verify=verify-certificate opentelemetry_verify_ssl=otel-verify-ssl"),
        numbers(
            "mtu timeout influx_max_body_size=max-body-size opentelemetry_max_body_size=otel-max-body-size \
            opentelemetry_timeout=otel-timeout influx_token_wo_version=",
        ),
        texts(
            "graphite_path=path graphite_proto=proto influx_api_path_prefix=api-path-prefix influx_bucket=bucket \
            influx_db_proto=influxdbproto influx_organization=organization opentelemetry_compression=otel-compression \
            opentelemetry_path=otel-path opentelemetry_proto=otel-protocol opentelemetry_resource_attributes=otel-resource-attributes",
        ),
        texts("opentelemetry_headers=otel-headers").sensitive(),
        texts("influx_token=token").secret(),
        texts("influx_token_wo=token").sensitive().write_only(),
    ];
    Plain {
        rules: &[
            Rule::AtMostOne("influx_token influx_token_wo"),
            Rule::Needs("influx_token_wo_version", "influx_token_wo"),
        ],
        ..Plain::new(&METRIC_SERVER, "{id}", attributes)
    }
}
