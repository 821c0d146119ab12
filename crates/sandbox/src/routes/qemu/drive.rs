//! The syntax and meaning of a drive option.

use std::sync::LazyLock;

use crate::api::formats::Verdict;
use crate::routes::prelude::*;

/// In the order in which the server lists slots, and looks for something to boot.
const BUSES: [(&str, u32, &LazyLock<Props>); 4] =
    [("ide", 4, &IDE), ("scsi", 31, &SCSI), ("virtio", 16, &VIRTIO), ("sata", 6, &SATA)];

const FORMATS: &str = "raw qcow qed qcow2 vmdk cloop";

pub(super) static IDE: LazyLock<Props> = LazyLock::new(|| {
    bus([flag("ssd"), wwn(), text("model").format(formats::urlencoded).max_len(120)])
});
static SATA: LazyLock<Props> = LazyLock::new(|| bus([flag("ssd"), wwn()]));
static VIRTIO: LazyLock<Props> = LazyLock::new(|| bus([flag("iothread"), flag("ro")]));
static SCSI: LazyLock<Props> = LazyLock::new(|| {
    let (product, vendor) =
        (text("product").pattern(r"[\w\s-]{0,16}"), text("vendor").pattern(r"[\w\s-]{0,8}"));
    bus([
        flag("iothread"),
        flag("ro"),
        flag("scsiblock"),
        flag("ssd"),
        int("queues").min(2),
        wwn(),
        product,
        vendor,
    ])
});
static EFI: LazyLock<Props> = LazyLock::new(|| {
    let own = [
        one_of("efitype", "2m 4m"),
        one_of("ms-cert", "2011 2023 2023w 2023k"),
        flag("pre-enrolled-keys"),
    ];
    Props::new(volume_keys(FORMATS).into_iter().chain(own))
});
static TPM: LazyLock<Props> = LazyLock::new(|| {
    Props::new(volume_keys("raw qcow2 vmdk").into_iter().chain([one_of("version", "v1.2 v2.0")]))
});
pub(super) static UNUSED: LazyLock<Props> = LazyLock::new(|| {
    Props::new([
        text("file").format(formats::volume_id).default_key().required(),
        alias("volume", "file"),
    ])
});

fn wwn() -> Param {
    text("wwn").pattern("0x[0-9a-fA-F]{16}")
}

fn volume_or_path(value: &str) -> Verdict {
    if value.starts_with('/') { Ok(()) } else { formats::volume_id(value) }
}

fn volume_keys(image_formats: &str) -> [Param; 5] {
    let medium = |value: &str| {
        if matches!(value, "none" | "cdrom") { Ok(()) } else { volume_or_path(value) }
    };
    [
        text("file").format(medium).default_key().required(),
        alias("volume", "file"),
        one_of("format", image_formats),
        text("import-from").format(volume_or_path),
        text("size").format(formats::disk_size),
    ]
}

fn bus(own: impl IntoIterator<Item = Param>) -> Props {
    let mut keys = vec![
        one_of("aio", "native threads io_uring"),
        one_of("cache", "none writethrough writeback unsafe directsync"),
        one_of("discard", "ignore on"),
        one_of("media", "cdrom disk"),
        one_of("rerror", "ignore report stop"),
        one_of("werror", "enospc ignore report stop"),
        text("serial").format(formats::urlencoded).max_len(60),
        alias("bps_rd_length", "bps_rd_max_length"),
        alias("bps_wr_length", "bps_wr_max_length"),
        alias("iops_rd_length", "iops_rd_max_length"),
        alias("iops_wr_length", "iops_wr_max_length"),
    ];
    keys.extend("backup detect_zeroes replicate shared snapshot".split(' ').map(flag));
    keys.extend(
        "bps bps_rd bps_wr iops iops_rd iops_wr iops_max iops_rd_max iops_wr_max"
            .split(' ')
            .map(int),
    );
    keys.extend("mbps mbps_rd mbps_wr mbps_max mbps_rd_max mbps_wr_max".split(' ').map(number));
    let lengths = "bps_max_length bps_rd_max_length bps_wr_max_length iops_max_length iops_rd_max_length iops_wr_max_length";
    keys.extend(lengths.split(' ').map(|name| int(name).min(1)));
    Props::new(keys.into_iter().chain(volume_keys(FORMATS)).chain(own))
}

pub(super) fn params() -> Vec<Param> {
    let buses = BUSES.iter().map(|(name, count, props)| text(name).slots(*count).props(props));
    buses.chain([text("efidisk0").props(&EFI), text("tpmstate0").props(&TPM)]).collect()
}

/// Every drive slot, in the server's order.
pub(super) fn slots() -> impl Iterator<Item = String> {
    let buses = BUSES
        .iter()
        .flat_map(|(name, count, _)| (0..*count).map(move |number| format!("{name}{number}")));
    buses.chain(["efidisk0".to_owned(), "tpmstate0".to_owned()])
}

/// The drives of a configuration, sorted by slot name.
pub(super) fn drives(config: &Fields) -> Vec<Drive> {
    config.iter().filter_map(|(slot, value)| Drive::parse(slot, value)).collect()
}

#[derive(Clone)]
pub(super) struct Drive {
    pub(super) slot: String,
    pub(super) fields: Fields,
    syntax: &'static Props,
}

impl Drive {
    /// `None` if the option is not a drive.
    pub(super) fn parse(slot: &str, value: &str) -> Option<Self> {
        let syntax: &'static Props = match super::family(slot) {
            "efidisk" => &EFI,
            "tpmstate" => &TPM,
            family => BUSES.iter().find(|(name, ..)| *name == family)?.2,
        };
        Some(Self { slot: slot.to_owned(), fields: syntax.read(value), syntax })
    }

    pub(super) fn of(guest: &Guest, slot: &str) -> Option<Self> {
        Self::parse(slot, guest.get(slot)?)
    }

    pub(super) fn get(&self, key: &str) -> Option<&str> {
        self.fields.get(key).map(String::as_str)
    }

    pub(super) fn file(&self) -> &str {
        self.get("file").unwrap_or_default()
    }

    /// The storage, unless the drive is empty or a path.
    pub(super) fn storage(&self) -> Option<&str> {
        self.file()
            .split_once(':')
            .filter(|_| !self.file().starts_with('/'))
            .map(|(storage, _)| storage)
    }

    pub(super) fn is_cdrom(&self) -> bool {
        self.get("media") == Some("cdrom")
    }

    pub(super) fn is_cloud_init(&self) -> bool {
        let name = self
            .file()
            .rsplit([':', '/'])
            .next()
            .and_then(|name| name.split('.').next())
            .unwrap_or_default();
        name == "cloudinit" || (name.starts_with("vm-") && name.ends_with("-cloudinit"))
    }

    /// A CD drive that holds a disc or nothing, not the cloud-init image.
    pub(super) fn is_disc(&self) -> bool {
        self.is_cdrom() && !self.is_cloud_init()
    }

    /// Whether it is `storage:cloudinit`.
    pub(super) fn wants_cloud_init(&self) -> bool {
        self.file().ends_with(":cloudinit")
    }

    /// The bytes that `storage:GiB` asks for.
    pub(super) fn wanted_size(&self) -> Option<u64> {
        let (_, gibibytes) = self.file().split_once(':').filter(|_| self.storage().is_some())?;
        formats::parse_size(&format!("{gibibytes}G"))
            .map(|bytes| bytes.div_ceil(1024).saturating_mul(1024))
    }

    /// The same drive, on another volume.
    pub(super) fn holding(mut self, volid: &str, size: Option<u64>) -> Self {
        self.fields.retain(|key, _| !matches!(key.as_str(), "format" | "import-from" | "size"));
        self.fields.insert("file".into(), volid.to_owned());
        self.fields.extend(size.map(|size| ("size".to_owned(), formats::print_size(size))));
        self
    }

    pub(super) fn print(&self) -> String {
        self.syntax.print(&self.fields)
    }

    /// The checks that need no volume, and the server's spelling.
    pub(super) fn normalised(mut self, cx: &Cx) -> Result<String> {
        let slot = self.slot.clone();
        let refuse = |text: &str| Err(Failure::param(&slot, text));
        if self.contradicts_itself() {
            return refuse("unable to parse drive options");
        }
        if self.get("import-from").is_some() {
            if self.wanted_size() != Some(0) {
                return refuse(
                    "'import-from' requires special syntax - use <storage ID>:0,import-from=<source>",
                );
            }
            let needed: &[&str] = match slot.as_str() {
                "efidisk0" => &["efitype", "pre-enrolled-keys"],
                "tpmstate0" => &["version"],
                _ => &[],
            };
            if let Some(key) = needed.iter().find(|key| self.get(key).is_none()) {
                return refuse(&format!("need to specify '{key}' when using 'import-from'"));
            }
        }
        let file = self.file().to_owned();
        if matches!(file.as_str(), "none" | "cdrom") {
            self.fields.entry("media".into()).or_insert_with(|| "cdrom".into());
        } else if file.starts_with('/') && !file.starts_with("/dev/") {
            let Some(volid) = cx.volid_of_path(&file) else {
                return refuse(&format!("unable to associate path '{file}' to any storage"));
            };
            self.fields.insert("file".into(), volid);
        }
        let exists =
            self.storage().is_some() && self.wanted_size().is_none() && !self.wants_cloud_init();
        if exists && cx.parse_volid(self.file())?.1.content == "iso" && !self.is_cdrom() {
            return refuse("explicit 'media=cdrom' is required for iso images");
        }
        Ok(self.print())
    }

    fn contradicts_itself(&self) -> bool {
        let set = |key: &str| self.get(key).is_some_and(|value| value != "0");
        let limits_clash = ["_rd", "_wr"].iter().any(|way| {
            ["mbps", "iops"].iter().any(|unit| set(unit) && set(&format!("{unit}{way}")))
        });
        let burst_lacks_base = ["", "_rd", "_wr"].iter().any(|way| {
            let pairs = [
                ("mbps{}_max", "mbps{}"),
                ("bps{}_max_length", "mbps{}_max"),
                ("iops{}_max_length", "iops{}_max"),
            ];
            pairs.iter().any(|(burst, base)| {
                set(&burst.replace("{}", way)) && !set(&base.replace("{}", way))
            })
        });
        let bad_cdrom = self.is_cdrom()
            && (set("snapshot") || set("format") || self.slot.starts_with("virtio"));
        limits_clash || burst_lacks_base || bad_cdrom
    }
}
