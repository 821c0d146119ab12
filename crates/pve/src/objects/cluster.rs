//! The datacenter's options, HA, jobs, metrics and hardware mappings.

use super::table::{Creation, PLAIN, SETTINGS, Table};

pub const OPTIONS: Table = Table {
    noun: "datacenter's options",
    path: "/cluster/options",
    texts: "console description email_from http_proxy keyboard language mac_prefix",
    numbers: "max_workers",
    properties: "bwlimit crs ha migration=type next-id notify",
    ..SETTINGS
};

pub const HA_RESOURCE: Table = Table {
    noun: "HA resource",
    path: "/cluster/ha/resources/{sid}",
    texts: "comment group state type",
    flags: "failback",
    numbers: "max_relocate max_restart",
    fixed: "type",
    respell: |name, value| {
        if name == "state" && value == "enabled" { "started".into() } else { value }
    },
    ..PLAIN
};

/// A node is `name` or `name:priority`.
pub const HA_GROUP: Table = Table {
    noun: "HA group",
    path: "/cluster/ha/groups/{group}",
    texts: "comment",
    flags: "nofailback restricted",
    lists: "nodes",
    others: "type",
    ..PLAIN
};

pub const HA_RULE: Table = Table {
    noun: "HA rule",
    path: "/cluster/ha/rules/{rule}",
    texts: "affinity comment type",
    flags: "disable strict",
    lists: "nodes resources",
    fixed: "type",
    repeated: "type",
    deleted_when_off: "disable strict",
    ..PLAIN
};

pub const BACKUP_JOB: Table = Table {
    noun: "backup job",
    path: "/cluster/backup/{id}",
    texts: "comment compress mailnotification mode node notes-template pbs-change-detection-mode pool schedule \
        script starttime storage tmpdir",
    flags: "all enabled protected remove repeat-missed stdexcludes",
    numbers: "bwlimit ionice lockwait maxfiles pigz stopwait zstd",
    lists: "exclude mailto vmid",
    arrays: "exclude-path",
    properties: "fleecing=enabled performance prune-backups",
    repeated: "storage",
    ..PLAIN
};

pub const REPLICATION: Table = Table {
    noun: "replication job",
    path: "/cluster/replication/{id}",
    texts: "comment schedule target type",
    flags: "disable",
    numbers: "rate",
    others: "guest jobnum remove_job source",
    fixed: "target type",
    ..PLAIN
};

pub const METRIC_SERVER: Table = Table {
    noun: "metric server",
    path: "/cluster/metrics/server/{id}",
    creation: Creation::AtPath,
    texts: "type server api-path-prefix bucket influxdbproto organization token path proto otel-compression \
        otel-headers otel-path otel-protocol otel-resource-attributes",
    flags: "disable verify-certificate otel-verify-ssl",
    numbers: "port mtu timeout max-body-size otel-max-body-size otel-timeout",
    fixed: "type",
    repeated: "server port",
    ..PLAIN
};

const MAPPING: Table = Table { texts: "description", records: "map", repeated: "map", ..PLAIN };

pub const PCI_MAPPING: Table = Table {
    noun: "PCI mapping",
    path: "/cluster/mapping/pci/{id}",
    flags: "mdev",
    deleted_when_off: "mdev",
    ..MAPPING
};

pub const USB_MAPPING: Table =
    Table { noun: "USB mapping", path: "/cluster/mapping/usb/{id}", ..MAPPING };

pub const DIRECTORY_MAPPING: Table =
    Table { noun: "directory mapping", path: "/cluster/mapping/dir/{id}", ..MAPPING };
