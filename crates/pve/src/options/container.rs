//! The options of a container.

use super::Shape::{Drive, Flag, Nic, Number, Prose, Set, Text, Words};
use super::Timing::{AtOnce, Boot, Restart, WhenNew};
use super::{Format, Shape, Spec, one, properties};
use crate::ID_MAP;

const NIC: Format = Format(
    "",
    &[
        ("bridge", ""),
        ("firewall", "0"),
        ("host-managed", "0"),
        ("link_down", "0"),
        ("type", "veth"),
    ],
);
/// `replicate` has none, since the providers differ on what its absence means.
const MOUNT: Format = Format(
    "file",
    &[("backup", "0"), ("quota", "0"), ("ro", "0"), ("shared", "0"), ("storage", "")],
);
const FEATURES: Shape = properties(
    "",
    &[("force_rw_sys", "0"), ("fuse", "0"), ("keyctl", "0"), ("mknod", "0"), ("nesting", "0")],
);
const DEVICE: Shape =
    properties("path", &[("deny-write", "0"), ("gid", "0"), ("mode", "0660"), ("uid", "0")]);

pub(super) const OPTIONS: &[Spec] = &[
    one("arch", Text, Restart).or("amd64"),
    one("cmode", Text, Restart).or("tty"),
    one("console", Flag, Restart).or("1"),
    one("cores", Number, AtOnce),
    one("cpulimit", Number, AtOnce).or("0"),
    one("cpuunits", Number, AtOnce),
    one("debug", Flag, Restart).or("0"),
    one("description", Prose, AtOnce),
    one("dev", DEVICE, WhenNew).times(256),
    one("entrypoint", Text, Restart),
    one("env", Text, Restart),
    one("features", FEATURES, Restart),
    one("hookscript", Text, AtOnce),
    one("hostname", Text, Boot),
    one(ID_MAP, Text, Boot),
    one("lock", Text, AtOnce),
    one("memory", Number, AtOnce),
    one("mp", Drive, WhenNew).times(256).formatted(MOUNT),
    one("nameserver", Words, Restart),
    one("net", Nic, AtOnce).times(32).formatted(NIC),
    one("onboot", Flag, AtOnce).or("0"),
    one("ostype", Text, Restart),
    one("protection", Flag, AtOnce).or("0"),
    one("rootfs", Drive, Restart).formatted(MOUNT),
    one("searchdomain", Words, Restart),
    one("startup", properties("order", &[]), AtOnce),
    one("swap", Number, AtOnce),
    one("tags", Set(';'), AtOnce),
    one("timezone", Text, Restart),
    one("tty", Number, Restart).or("2"),
    one("unprivileged", Flag, Restart).or("0"),
    one("unused", Drive, AtOnce).times(256).formatted(MOUNT),
];
