//! The options of each type of storage.

use stead_module::{Arg, Kind};

const FORMAT: Arg = Arg::str("format").choices(&["raw", "qcow2", "vmdk"]);
const PRUNING: Arg = Arg::str("prune_backups");
const PROTECTED: Arg = Arg::int("max_protected_backups");
const PREALLOCATION: Arg =
    Arg::str("preallocation").choices(&["off", "metadata", "falloc", "full"]);
const CHAIN: Arg = Arg::bool("snapshot_as_volume_chain");
const IS_MOUNTPOINT: Arg = Arg::str("is_mountpoint").default("no");
const PATH: Arg = Arg::str("path");
const MOUNT_OPTIONS: Arg = Arg::str("options");
const SERVER: Arg = Arg::str("server").required();
const PORT: Arg = Arg::int("port");
const USERNAME: Arg = Arg::str("username");
const PASSWORD: Arg = Arg::str("password").secret();
const MONITORS: Arg = Arg::list("monhost", Kind::Str);
const KEYRING: Arg = Arg::str("keyring").aliases(&["client_keyring"]).secret();
const NAMESPACE: Arg = Arg::str("namespace");
const POOL: Arg = Arg::str("pool").required();
const PORTAL: Arg = Arg::str("portal").required();
const TARGET: Arg = Arg::str("target").required();
const GROUP: Arg = Arg::str("vgname").required();
const SPARSE: Arg = Arg::bool("sparse");

#[rustfmt::skip]
pub(super) const TYPES: &[(&str, &[Arg])] = &[
    ("btrfs_options", &[
        PATH.required(), IS_MOUNTPOINT, Arg::bool("nocow").default("false"),
        FORMAT, PRUNING, PROTECTED, PREALLOCATION,
    ]),
    ("cephfs_options", &[
        MONITORS, USERNAME, PASSWORD, KEYRING, PATH.default("/"), Arg::str("subdir"),
        Arg::str("fs_name").required(), MOUNT_OPTIONS, Arg::bool("fuse"), FORMAT, PRUNING, PROTECTED,
    ]),
    ("cifs_options", &[
        SERVER, Arg::str("share").required(), USERNAME, PASSWORD, Arg::str("domain"),
        Arg::str("subdir").aliases(&["subdirectory"]), Arg::str("smbversion").aliases(&["smb_version"]),
        PATH, MOUNT_OPTIONS, CHAIN, FORMAT, PRUNING, PROTECTED, PREALLOCATION,
    ]),
    ("dir_options", &[PATH.required(), IS_MOUNTPOINT, CHAIN, FORMAT, PRUNING, PROTECTED, PREALLOCATION]),
    ("esxi_options", &[SERVER, PORT, USERNAME.required(), PASSWORD, Arg::bool("skip_cert_verification")]),
    ("iscsi_options", &[PORTAL, TARGET]),
    ("iscsidirect_options", &[PORTAL, TARGET]),
    ("lvm_options", &[
        GROUP, Arg::str("base"), Arg::bool("tagged_only"), CHAIN,
        Arg::bool("saferemove").aliases(&["wipe_remove"]),
        Arg::int("saferemove_stepsize").aliases(&["wipe_remove_stepsize"]).choices(&["1", "2", "4", "8", "16", "32"]),
        Arg::str("saferemove_throughput").aliases(&["wipe_remove_throughput"]),
    ]),
    ("lvmthin_options", &[GROUP, Arg::str("thinpool").required()]),
    ("nfs_options", &[
        SERVER, Arg::str("export").required(), PATH, MOUNT_OPTIONS, CHAIN,
        FORMAT, PRUNING, PROTECTED, PREALLOCATION,
    ]),
    ("pbs_options", &[
        SERVER, PORT, USERNAME.required(), PASSWORD, Arg::str("datastore").required(), NAMESPACE,
        Arg::str("fingerprint"), Arg::str("encryption_key").secret(), Arg::str("master_pubkey"),
    ]),
    ("rbd_options", &[POOL, MONITORS, Arg::str("data_pool"), NAMESPACE, USERNAME, KEYRING, Arg::bool("krbd")]),
    ("zfs_options", &[
        POOL, PORTAL, TARGET, Arg::str("blocksize").required(), SPARSE, Arg::str("zfs_base_path"),
        Arg::str("iscsiprovider").required().choices(&["LIO", "iet", "istgt", "comstar"]),
        Arg::str("comstar_tg"), Arg::str("comstar_hg"), Arg::str("lio_tpg"), Arg::bool("nowritecache"),
    ]),
    ("zfspool_options", &[POOL, Arg::str("blocksize"), SPARSE, Arg::str("mountpoint")]),
];
