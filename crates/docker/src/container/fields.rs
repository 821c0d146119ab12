//! A container's settings: where each lies in Docker's JSON, and how it is compared.

use serde_json::{Value as Json, json};
use stead_module::{Arg, Kind};
use stead_template::Value;

use super::convert;
use crate::compare::Shape::{self, List, Map, Set, Single};
use crate::units::{self, Converted};

#[derive(Clone, Copy)]
pub(super) struct Field {
    pub(super) arg: Arg,
    /// `Config` or `HostConfig`, and the key in it.
    pub(super) place: (&'static str, &'static str),
    pub(super) shape: Shape,
    /// `None` for one that depends on more than its own value.
    pub(super) convert: Option<fn(&Value) -> Converted>,
    /// It can be changed while the container runs.
    pub(super) is_live: bool,
    /// The first API that has it.
    pub(super) since: u32,
}

const fn config(arg: Arg, key: &'static str, shape: Shape) -> Field {
    Field {
        arg,
        place: ("Config", key),
        shape,
        convert: Some(|value| Ok(value.to_json())),
        is_live: false,
        since: 0,
    }
}

const fn host(arg: Arg, key: &'static str, shape: Shape) -> Field {
    Field { place: ("HostConfig", key), ..config(arg, key, shape) }
}

const fn texts(name: &'static str) -> Arg {
    Arg::list(name, Kind::Str)
}

const fn size(name: &'static str, key: &'static str) -> Field {
    host(Arg::str(name), key, Single).by(|value| match value.to_string().as_str() {
        "unlimited" | "-1" => Ok(json!(-1)),
        size => units::bytes(size).map(Json::from),
    })
}

const fn rates(name: &'static str, key: &'static str) -> Field {
    const RATE: &[Arg] = &[Arg::str("path").required(), Arg::str("rate").required()];
    host(Arg::list(name, Kind::Dict).options(RATE), key, Set).by(convert::rates)
}

impl Field {
    const fn by(self, convert: fn(&Value) -> Converted) -> Self {
        Self { convert: Some(convert), ..self }
    }

    const fn derived(self) -> Self {
        Self { convert: None, ..self }
    }

    const fn live(self) -> Self {
        Self { is_live: true, ..self }
    }

    const fn since(self, since: u32) -> Self {
        Self { since, ..self }
    }

    pub(super) fn of<'j>(&self, container: &'j Json) -> &'j Json {
        &container[self.place.0][self.place.1]
    }
}

const DEVICE_REQUEST: &[Arg] = &[
    Arg::list("capabilities", Kind::List),
    Arg::int("count"),
    texts("device_ids"),
    Arg::str("driver"),
    Arg::dict("options"),
];

const HEALTHCHECK: &[Arg] = &[
    Arg::raw("test"),
    Arg::bool("test_cli_compatible").default("false"),
    Arg::str("interval"),
    Arg::str("timeout"),
    Arg::str("start_period"),
    Arg::str("start_interval"),
    Arg::int("retries"),
];

const MOUNT: &[Arg] = &[
    Arg::str("target").required(),
    Arg::str("source"),
    Arg::str("type")
        .default("volume")
        .choices(&["bind", "volume", "tmpfs", "npipe", "cluster", "image"]),
    Arg::bool("read_only"),
    Arg::str("consistency").choices(&["default", "consistent", "cached", "delegated"]),
    Arg::str("propagation")
        .choices(&["private", "rprivate", "shared", "rshared", "slave", "rslave"]),
    Arg::bool("non_recursive"),
    Arg::bool("create_mountpoint"),
    Arg::bool("read_only_non_recursive"),
    Arg::bool("read_only_force_recursive"),
    Arg::bool("no_copy"),
    Arg::dict("labels"),
    Arg::str("volume_driver"),
    Arg::dict("volume_options"),
    Arg::str("subpath"),
    Arg::str("tmpfs_size"),
    Arg::str("tmpfs_mode"),
    Arg::list("tmpfs_options", Kind::Dict),
];

/// `volumes` is in two places.
pub(super) const FIELDS: &[Field] = &[
    config(Arg::raw("command"), "Cmd", List).derived(),
    config(Arg::str("domainname"), "Domainname", Single),
    config(texts("entrypoint"), "Entrypoint", List).derived(),
    config(Arg::dict("env"), "Env", Set).derived(),
    config(texts("exposed_ports").aliases(&["exposed", "expose"]), "ExposedPorts", Map).derived(),
    config(Arg::dict("healthcheck").options(HEALTHCHECK), "Healthcheck", Map)
        .by(convert::healthcheck),
    config(Arg::str("hostname"), "Hostname", Single),
    config(Arg::bool("interactive"), "OpenStdin", Single),
    config(Arg::bool("detach"), "AttachStdout", Single).by(|value| Ok(json!(!value.is_truthy()))),
    config(Arg::dict("labels"), "Labels", Map).by(|value| units::labels(Some(value))),
    config(Arg::str("mac_address"), "MacAddress", Single)
        .by(|value| Ok(json!(value.to_string().replace('-', ":")))),
    config(Arg::str("stop_signal"), "StopSignal", Single),
    config(Arg::int("stop_timeout"), "StopTimeout", Single),
    config(Arg::bool("tty"), "Tty", Single),
    config(Arg::str("user"), "User", Single),
    config(texts("volumes"), "Volumes", Map).derived(),
    config(Arg::str("working_dir"), "WorkingDir", Single),
    host(Arg::bool("auto_remove"), "AutoRemove", Single),
    host(Arg::int("blkio_weight"), "BlkioWeight", Single).live(),
    host(texts("cap_drop"), "CapDrop", Set),
    host(texts("capabilities"), "CapAdd", Set),
    host(Arg::str("cgroup_parent"), "CgroupParent", Single),
    host(Arg::str("cgroupns_mode").choices(&["private", "host"]), "CgroupnsMode", Single).since(41),
    host(Arg::int("cpu_period"), "CpuPeriod", Single).live(),
    host(Arg::int("cpu_quota"), "CpuQuota", Single).live(),
    host(Arg::int("cpu_shares"), "CpuShares", Single).live(),
    host(Arg::float("cpus"), "NanoCpus", Single).by(convert::cpus),
    host(Arg::str("cpuset_cpus"), "CpusetCpus", Single).live(),
    host(Arg::str("cpuset_mems"), "CpusetMems", Single).live(),
    host(texts("device_cgroup_rules"), "DeviceCgroupRules", List),
    host(Arg::list("device_requests", Kind::Dict).options(DEVICE_REQUEST), "DeviceRequests", Set)
        .by(convert::device_requests)
        .since(40),
    host(texts("devices"), "Devices", Set).by(convert::devices),
    host(texts("dns_opts"), "DnsOptions", Set),
    host(texts("dns_search_domains"), "DnsSearch", List),
    host(texts("dns_servers"), "Dns", List),
    host(Arg::dict("etc_hosts"), "ExtraHosts", Set).by(convert::hosts),
    host(texts("groups"), "GroupAdd", Set),
    host(Arg::bool("init"), "Init", Single),
    host(Arg::str("ipc_mode"), "IpcMode", Single).derived(),
    host(texts("links"), "Links", Set).derived(),
    host(Arg::str("log_driver"), "LogConfig", Single).derived(),
    host(Arg::dict("log_options").aliases(&["log_opt"]), "LogConfig", Map).derived(),
    host(Arg::int("memory_swappiness"), "MemorySwappiness", Single),
    host(Arg::list("mounts", Kind::Dict).options(MOUNT), "Mounts", Set).by(convert::mounts),
    host(Arg::str("network_mode"), "NetworkMode", Single).derived(),
    host(Arg::bool("oom_killer"), "OomKillDisable", Single),
    host(Arg::int("oom_score_adj"), "OomScoreAdj", Single),
    host(Arg::str("pid_mode"), "PidMode", Single).derived(),
    host(Arg::int("pids_limit"), "PidsLimit", Single),
    host(Arg::bool("privileged"), "Privileged", Single),
    host(Arg::bool("publish_all_ports"), "PublishAllPorts", Single),
    host(texts("published_ports").aliases(&["ports"]), "PortBindings", Map).derived(),
    host(Arg::bool("read_only"), "ReadonlyRootfs", Single),
    host(
        Arg::str("restart_policy").choices(&["no", "on-failure", "always", "unless-stopped"]),
        "RestartPolicy",
        Single,
    )
    .derived()
    .live(),
    host(Arg::int("restart_retries"), "RestartPolicy", Single).derived().live(),
    host(Arg::str("runtime"), "Runtime", Single),
    host(texts("security_opts"), "SecurityOpt", Set),
    host(Arg::dict("storage_opts"), "StorageOpt", Map).by(|value| Ok(units::options(Some(value)))),
    host(Arg::dict("sysctls"), "Sysctls", Map).by(|value| Ok(units::options(Some(value)))),
    host(texts("tmpfs"), "Tmpfs", Map).by(convert::tmpfs),
    host(texts("ulimits"), "Ulimits", Set).by(convert::ulimits),
    host(Arg::str("userns_mode"), "UsernsMode", Single),
    host(Arg::str("uts"), "UTSMode", Single),
    host(Arg::str("volume_driver"), "VolumeDriver", Single),
    host(texts("volumes"), "Binds", Set).derived(),
    host(texts("volumes_from"), "VolumesFrom", Set),
    rates("device_read_bps", "BlkioDeviceReadBps"),
    rates("device_read_iops", "BlkioDeviceReadIOps"),
    rates("device_write_bps", "BlkioDeviceWriteBps"),
    rates("device_write_iops", "BlkioDeviceWriteIOps"),
    size("kernel_memory", "KernelMemory").live(),
    size("memory", "Memory").live(),
    size("memory_reservation", "MemoryReservation").live(),
    size("memory_swap", "MemorySwap").live(),
    size("shm_size", "ShmSize"),
];
