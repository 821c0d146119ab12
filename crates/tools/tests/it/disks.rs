//! What loses data needs consent, which a bench does not give. Every program is a stand-in.

use stead_module::FailureKind;
use stead_workbench::{Bench, args};

pub(crate) const TABLE: &str = r"case $* in *print) printf '%s;\n' BYT 'd:67108864B:file:512:512:gpt::' '1:1048576B:33554431B:32505856B:ext4::' ;; esac";

pub(crate) fn bench() -> Bench {
    let bench = crate::bench();
    bench.write("d", "");
    bench.stand_in("blkid", r#"echo 'd: UUID="1" TYPE="xfs"'"#);
    bench.stand_in("parted", TABLE);
    bench.stand_in(
        "vgs",
        "case $* in *vg_free*) echo '  g;1073741824;0;4194304' ;; *) echo '  g' ;; esac",
    );
    bench.stand_in("lvs", "case $* in *origin*) echo '  g;v;8388608;-wi-a-;;' ;; *) echo '  g;v;-wi-a-;8388608' ;; esac");
    for program in [
        "pvs",
        "mkfs.ext4",
        "wipefs",
        "pvcreate",
        "vgcreate",
        "vgremove",
        "lvcreate",
        "lvremove",
        "lvreduce",
    ] {
        bench.stand_in(program, "");
    }
    bench
}

#[test]
fn losing_data_needs_consent_and_says_what_is_lost() {
    let bench = bench();
    for (module, task, lost) in [
        ("filesystem", "dev: d, fstype: ext4, force: true", "(xfs)"),
        ("filesystem", "dev: d, state: absent", "(xfs)"),
        ("parted", "device: d, number: 1, state: absent", "partition 1 of d: 31 MiB ext4"),
        ("parted", "device: d, number: 2, state: present", "partition 1 of d"),
        (
            "parted",
            "device: d, number: 1, state: present, label: gpt, resize: true, part_end: 8MiB",
            "the end of",
        ),
        ("lvg", "vg: new, pvs: d", "(xfs)"),
        ("lvg", "vg: g, state: absent, force: true", "g/v"),
        ("lvol", "vg: g, lv: v, state: absent, force: true", "g/v"),
        ("lvol", "vg: g, lv: v, size: 4m, force: true", "the last 4194304 bytes"),
    ] {
        let refused = bench.outcome(module, &args(task), false).failure;
        assert_eq!(refused.map(|failure| failure.kind), Some(FailureKind::Refused), "{task}");
        let foreseen = format!("{:?}", bench.succeed(module, &args(task), true).changes);
        assert!(foreseen.contains(lost), "{foreseen}");
    }
}

#[test]
fn a_device_that_cannot_be_probed_is_not_taken_for_empty() {
    let bench = bench();
    bench.stand_in("blkid", "exit 4");
    assert!(bench.refusal("filesystem", "dev: d, fstype: ext4").contains("cannot tell"));
    assert!(bench.calls("mkfs.ext4").is_empty());
}

#[test]
fn a_size_that_lvm_rounds_up_is_no_reason_to_shrink() {
    assert!(!bench().succeed("lvol", &args("vg: g, lv: v, size: 7m, force: true"), false).changed);
}

#[test]
fn terraform_needs_consent_to_delete() {
    let bench = bench();
    let plan = r#"{"resource_changes":[{"address":"vm.a","type":"vm","change":{"actions":["delete","create"]}}]}"#;
    bench.stand_in("terraform", &format!("case $1 in plan) exit 2 ;; show) echo '{plan}' ;; esac"));
    let refused = bench.outcome("terraform", &args("project_path: ."), false).failure;
    assert_eq!(refused.unwrap().kind, FailureKind::Refused);
    assert!(bench.calls("terraform").iter().all(|words| words[0] != "apply"));
}
