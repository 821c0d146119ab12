//! What the recordings say only in prose, and what is left out of the comparison. Lines count from 1.

use stead_sandbox::{Fault, Sandbox, Stage};

pub(super) enum Cue {
    /// Something that happened outside the API before this line.
    Before(fn(&Sandbox)),
    /// How far the task that this line starts had got when the next lines were sent.
    HoldAt(Stage),
    /// The request is sent, but its answer is not compared.
    Exclude(&'static str),
    /// A known difference. It counts against the share that agrees.
    Differs(&'static str),
    /// The part of the body at this JSON pointer is not compared.
    Ignore(&'static str, &'static str),
}

use Cue::{Before, Differs, Exclude, HoldAt, Ignore};

const LEFTOVER_NAME: &str = "shows the name that a reused VMID had in an earlier scenario";
const LEFTOVER_TASKS: &str = "lists tasks of earlier scenarios";
const NO_HA_MANAGER: &str = "a result of the missing HA manager";
const GUEST_ADDRESS: &str = "the guest set its own address; the sandbox's DHCP has another range";
const ADDRESS: &str = "/data/result/1/ip-addresses/0";

/// The status daemon made a round here. Its phase was not recorded, only its effect.
const ROUND: Cue = Before(Sandbox::refresh_status);

/// VM 100 has no operating system.
const NO_SYSTEM: Cue = Before(|sandbox| sandbox.inject(Fault::HungGuest { vmid: Some(100) }));

/// The template that has been uploaded looks like Alpine.
const ALPINE: Cue = Before(|sandbox| {
    sandbox.describe_template("pve1", "local:vztmpl/tiny.tar.gz", "alpine").expect("it is there");
});

#[rustfmt::skip]
pub(super) const CUES: &[(&str, &[usize], Cue)] = &[
    ("ansible-inventory", &[12], ALPINE),
    ("ansible-inventory", &[22], Ignore(ADDRESS, GUEST_ADDRESS)),
    ("ansible-modules", &[2], NO_SYSTEM),
    ("ansible-modules", &[20, 22, 23, 30], Exclude(LEFTOVER_NAME)),
    ("ansible-modules", &[62, 105], ROUND),
    ("auth-privsep-token", &[67], Exclude(LEFTOVER_TASKS)),
    ("auth-root-only", &[4], Before(|sandbox| {
        place(sandbox, "/var/lib/vz/snippets/h.sh", 10);
        place(sandbox, "/var/tmp/d.qcow2", 8 << 20);
    })),
    ("cluster", &[30], ROUND),
    ("cluster", &[43], Before(|sandbox| sandbox.inject(Fault::NoHaManager))),
    ("cluster", &[45], Exclude(NO_HA_MANAGER)),
    ("cluster", &[50], Before(|sandbox| sandbox.inject(Fault::DeadProxy { node: "pve2".into() }))),
    ("cluster", &[54], Before(|sandbox| sandbox.inject(Fault::DeadNode { node: "pve2".into() }))),
    ("errors", &[13], Exclude("there was no DNS, so the message ends differently")),
    ("errors", &[29], Differs("the sandbox words JSON syntax errors as its own parser does")),
    ("firewall-sdn", &[44], Ignore("/changes", "a diff of a file whose comments and times the sandbox does not have")),
    ("ha", &[2], Before(|sandbox| sandbox.inject(Fault::NoHaManager))),
    ("ha", &[22, 35], Exclude(NO_HA_MANAGER)),
    ("lxc", &[3], ALPINE),
    ("lxc", &[27], Ignore("/data/0/size", "the size of a compressed archive")),
    ("resources-tasks", &[23], Ignore("/total", LEFTOVER_TASKS)),
    ("storage", &[2], Before(|sandbox| {
        sandbox.inject(Fault::Url { url: "*/no.qcow2".into(), status: Some(404), size: None, checksum: None });
    })),
    ("vm-clone", &[33], HoldAt(Stage::Claimed)),
    ("vm-clone", &[64, 65, 66], HoldAt(Stage::Queued)),
    ("vm-clone-concurrent", &[13], Exclude(LEFTOVER_NAME)),
    ("vm-power", &[2], NO_SYSTEM),
    ("vm-power", &[2], Before(|sandbox| sandbox.inject(Fault::NoKvm))),
    ("vm-power", &[16], ROUND),
    ("vm-power", &[76], Before(|sandbox| sandbox.inject(Fault::HeldLock { vmid: 100, times: Some(1) }))),
    ("vm-power", &[83], Ignore(ADDRESS, GUEST_ADDRESS)),
];

fn place(sandbox: &Sandbox, path: &str, size: u64) {
    sandbox.place_file("pve1", path, size).expect("pve1 exists");
}

/// The bytes of an uploaded file, of which only the name and length were recorded.
pub(super) fn upload(name: &str, length: usize) -> Vec<u8> {
    let mut bytes = vec![b'x'; length];
    if name.starts_with("cloud.") {
        // The header of a qcow2 image of 64 MiB.
        bytes[..32].fill(0);
        bytes[..8].copy_from_slice(b"QFI\xfb\0\0\0\x03");
        bytes[24..32].copy_from_slice(&(64_u64 << 20).to_be_bytes());
    }
    bytes
}
