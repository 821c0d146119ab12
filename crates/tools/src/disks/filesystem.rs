use stead_builtins::remote::{Remote, Sections};
use stead_core::{Change, Effect};
use stead_host::Script;
use stead_module::{Arg, Args, Context, Failure, Module, Plan, Spec};

use super::{SIGNATURE, overwriting, run};
use crate::Result;
use stead_builtins::program::{Shell, script};

const TYPES: &[&str] = &[
    "bcachefs", "btrfs", "ext2", "ext3", "ext4", "ext4dev", "f2fs", "gfs2", "lvm", "ocfs2",
    "reiserfs", "swap", "vfat", "xfs",
];

const ARGS: &[Arg] = &[
    Arg::path("dev").aliases(&["device"]).required(),
    Arg::str("state").default("present").choices(&["present", "absent"]),
    Arg::str("fstype").aliases(&["type"]).choices(TYPES).unsupported_choices(&["ufs"]),
    Arg::str("opts"),
    Arg::bool("force").default("false"),
    Arg::bool("resizefs").default("false"),
    Arg::str("uuid"),
    Arg::str("label"),
];

const PROBE: &str = r#"_s dev; printf %s "$dev"; [ -e "$dev" ] || exit 0
signature=$(_signature "$dev") || exit; _s signature; echo "$signature"
_s uuid; blkid -c /dev/null -o value -s UUID "$dev""#;

const ROOM: &str = r#"_s room; if [ -b "$dev" ]; then blockdev --getsize64 "$dev"; else stat -L -c %s "$dev"; fi || exit
mount=$(findmnt -n -o TARGET --source "$dev" | head -n 1); _s mount; printf %s "$mount"; _s size"#;

/// How one type is made and changed.
#[derive(Clone, Copy, Default)]
struct Tools {
    make: &'static [&'static str],
    /// The option of `make` for a UUID.
    uuid: &'static [&'static str],
    set_uuid: &'static [&'static str],
    /// Prints numbers whose product is the size in bytes.
    size: &'static str,
    grow: &'static [&'static str],
    grows_mounted: bool,
    /// How much of the device may stay unused.
    slack: u32,
}

fn tools(fstype: &str) -> Tools {
    let plain = |make| Tools { make, ..Tools::default() };
    let ext = |make| Tools {
        uuid: &["-U"],
        set_uuid: &["tune2fs", "-U"],
        size: r#"tune2fs -l "$dev" | sed -n -e 's/^Block count://p' -e 's/^Block size://p'"#,
        grow: &["resize2fs"],
        ..plain(make)
    };
    match fstype {
        "ext2" => ext(&["mkfs.ext2", "-F"]),
        "ext3" => ext(&["mkfs.ext3", "-F"]),
        "ext4" | "ext4dev" => ext(&["mkfs.ext4", "-F"]),
        "xfs" => Tools {
            set_uuid: &["xfs_admin", "-U"],
            size: r#"xfs_info "${mount:-$dev}" | sed -n 's/^data .*bsize=\([0-9]*\) *blocks=\([0-9]*\).*/\1 \2/p'"#,
            grow: &["xfs_growfs"],
            grows_mounted: true,
            slack: 64 * 4096 - 1,
            ..plain(&["mkfs.xfs", "-f"])
        },
        "btrfs" => Tools {
            size: r#"[ -z "$mount" ] || btrfs filesystem usage -b "$mount" | sed -n 's/^ *Device size://p'"#,
            grow: &["btrfs", "filesystem", "resize", "max"],
            grows_mounted: true,
            ..plain(&["mkfs.btrfs", "-f"])
        },
        "f2fs" => Tools {
            size: r#"dump.f2fs "$dev" | sed -n -e 's/^Info: sector size = //p' -e 's/^Info: total FS sectors = \([0-9]*\).*/\1/p'"#,
            grow: &["resize.f2fs"],
            ..plain(&["mkfs.f2fs", "-f"])
        },
        "vfat" => Tools {
            size: r#"fatresize --info "$dev" | sed -n -e 's/^Cur size://p' -e 's/^Size://p'"#,
            grow: &["fatresize", "-s", "max"],
            ..plain(&["mkfs.vfat"])
        },
        "lvm" => Tools {
            uuid: &["--norestorefile", "-u"],
            size: r#"pvs --noheadings --nosuffix --units b -o pv_size "$dev""#,
            grow: &["pvresize"],
            ..plain(&["pvcreate", "-f"])
        },
        "bcachefs" => Tools { uuid: &["-U"], ..plain(&["mkfs.bcachefs", "--force"]) },
        "gfs2" => Tools { uuid: &["-U"], ..plain(&["mkfs.gfs2", "-O"]) },
        "ocfs2" => plain(&["mkfs.ocfs2", "-Fx"]),
        "reiserfs" => plain(&["mkfs.reiserfs", "-q"]),
        _ => plain(&["mkswap", "-f"]),
    }
}

pub(crate) struct Filesystem;

impl Module for Filesystem {
    fn spec(&self) -> Spec {
        Spec::new("community.general.filesystem")
            .args(ARGS)
            .required_if("state", "present", &["fstype"])
            .mutually_exclusive(&["resizefs", "uuid"])
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let (remote, fstype) = (Remote::of(context)?, args.text("fstype"));
        let (tools, uuid) = (tools(fstype), args.str("uuid").filter(|uuid| !uuid.is_empty()));
        let unable =
            |argument| args.error(argument, format!("`{argument}` is not supported for {fstype}"));
        if uuid.is_some() && tools.uuid.is_empty() && tools.set_uuid.is_empty() {
            return Err(unable("uuid").into());
        }
        let mut probe = script().path("dev", args.text("dev")).then(SIGNATURE).then(PROBE);
        if args.flag("resizefs") {
            probe = probe.then(ROOM).then(tools.size);
        }
        let found = remote.ask(&format!("look at {}", args.text("dev")), &probe.then("exit 0"))?;
        let (dev, signature) = (found.get("dev").unwrap_or_default(), found.text("signature"));
        let is_table = signature.ends_with("partition table");
        let mut plan = Plan::new();
        if args.text("state") == "absent" {
            if !found.has("signature") {
                plan.set("msg", format!("Device {dev} not found."));
            } else if !signature.is_empty() && !is_table {
                run(&mut plan, remote, dev, overwriting(dev, signature), &["wipefs", "--all", dev]);
            }
            return Ok(plan);
        }
        if !found.has("signature") {
            return Err(args.error("dev", format!("Device {dev} not found.")).into());
        }

        let is_same = signature.replace("LVM2_member", "lvm").replace("ext4dev", "ext4")
            == fstype.replace("ext4dev", "ext4");
        if is_same && args.flag("resizefs") {
            if tools.grow.is_empty() {
                return Err(unable("resizefs").into());
            }
            return growth(remote, fstype, tools, &found);
        }
        if let Some(uuid) = uuid.filter(|_| is_same) {
            if !found.text("uuid").eq_ignore_ascii_case(uuid) {
                let words = match tools.set_uuid {
                    [] if fstype == "lvm" => vec!["pvchange", "-u", dev],
                    [] => return Err(unable("uuid").into()),
                    program => [program, &[uuid, dev]].concat(),
                };
                run(&mut plan, remote, dev, Effect::Update, &words);
            }
            return Ok(plan);
        }
        if !args.flag("force") && is_same {
            return Ok(plan);
        }
        if !args.flag("force") && !signature.is_empty() && !is_table {
            let failure = Failure::new(format!("'{dev}' is already used as {signature}"));
            return Err(failure.hint("`force: true` overwrites it"));
        }

        let mut words = tools.make.to_vec();
        let options: Vec<&str> = args.text("opts").split_whitespace().collect();
        words.extend(&options);
        let is_left =
            |option: Option<&&str>| option.is_some_and(|option| !options.contains(option));
        if let Some(uuid) =
            uuid.filter(|_| is_left(tools.uuid.last()) && !options.contains(&"--uuid"))
        {
            words.extend(tools.uuid.iter().chain([&uuid]));
        }
        match args.str("label") {
            Some(_) if fstype != "gfs2" => {
                plan.report.warn("`label` is for gfs2 only; give a label in `opts`");
            }
            Some(label) if is_left(Some(&"-t")) => words.extend(["-t", label]),
            _ => {}
        }
        words.push(dev);
        run(&mut plan, remote, dev, overwriting(dev, signature), &words);
        if let Some(uuid) = uuid.filter(|_| tools.uuid.is_empty()) {
            run(&mut plan, remote, dev, Effect::Update, &[tools.set_uuid, &[uuid, dev]].concat());
        }
        Ok(plan)
    }
}

fn growth<'a>(
    remote: Remote<'a>,
    fstype: &str,
    tools: Tools,
    found: &Sections,
) -> Result<Plan<'a>> {
    let (dev, mount) =
        (found.get("dev").unwrap_or_default(), found.get("mount").unwrap_or_default());
    let product = |name| {
        let numbers = found.text(name).split_whitespace().map(|number| number.parse::<u128>().ok());
        numbers.reduce(|a, b| a?.checked_mul(b?)).flatten()
    };
    let mut plan = Plan::new();
    let sizes = product("size").zip(product("room"));
    if sizes.is_some_and(|(size, room)| size + u128::from(tools.slack) >= room) {
        plan.set("msg", format!("the {fstype} file system fills {dev}"));
        return Ok(plan);
    }
    if tools.grows_mounted && mount.is_empty() {
        return Err(Failure::new(format!("{dev} must be mounted for {fstype} to grow")));
    }
    let (size, room) = sizes
        .ok_or_else(|| Failure::new(format!("cannot read the size of the file system on {dev}")))?;
    let grow = Script::command(tools.grow).words([if tools.grows_mounted { mount } else { dev }]);
    let doing = format!("grow {dev}");
    let change = Change::new(dev, Effect::Update)
        .with_diff(format!("{size} bytes\n"), format!("{room} bytes\n"));
    plan.step(change, move |report| {
        let output = remote.run(&doing, &grow)?;
        report.set("msg", output.stdout_text());
        // Less than a block, or a block group, may be left over for good.
        report.changed = Some(!output.stderr_text().contains("Nothing to do"));
        Ok(())
    });
    Ok(plan)
}
