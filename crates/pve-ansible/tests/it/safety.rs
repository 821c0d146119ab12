//! What a dry run foresees, what needs consent, and what must survive a failure.

use stead_core::Effect;
use stead_module::{FailureKind, Outcome};
use stead_pve_api::{Method, Params, path};
use stead_sandbox::Fault;

use crate::support::{Lab, assert_says, field, mapping, warnings};

const IMAGE: &str = "debian-13-standard_13.1-2_amd64.tar.zst";

impl Lab {
    #[track_caller]
    fn must(&self, module: &str, arguments: &str) -> Outcome {
        let outcome = self.call(module, &mapping(arguments), false);
        assert!(outcome.failure.is_none(), "{outcome:?}");
        outcome
    }

    #[track_caller]
    fn must_fail(&self, module: &str, arguments: &str) -> String {
        self.call(module, &mapping(arguments), false).failure.unwrap().diagnostic.to_string()
    }

    fn add_container(&self, arguments: &str) {
        self.must("proxmox_template", &format!("node: pve1, template: {IMAGE}"));
        self.must("proxmox", &format!("node: pve1, hostname: app, ostemplate: 'local:vztmpl/{IMAGE}', storage: local-lvm, {arguments}"));
    }

    fn fail_tasks(&self, task: &str) {
        self.sandbox.inject(Fault::FailTask {
            task: task.into(),
            message: "out of space".into(),
            times: None,
        });
    }
}

#[test]
fn a_dry_run_builds_on_what_it_would_have_made() {
    let lab = Lab::new();
    for (module, arguments) in [
        (
            "proxmox_storage",
            "name: fast, type: dir, content: [images, rootdir, vztmpl], dir_options: {path: /fast}",
        ),
        ("proxmox_pool", "name: dev"),
        ("proxmox_node_network", "node: pve1, iface: vmbr7, iface_type: bridge"),
        ("proxmox_node_network", "node: pve1, state: apply"),
        (
            "proxmox_template",
            "node: pve1, storage: fast, url: 'https://images.example.test/os.tar.zst'",
        ),
        (
            "proxmox",
            "node: pve1, hostname: app, ostemplate: 'fast:vztmpl/os.tar.zst', storage: fast, pool: dev",
        ),
        ("proxmox", "node: pve1, hostname: app, cores: 2"),
        ("proxmox", "hostname: app, state: started"),
        ("proxmox_snap", "hostname: app"),
        ("proxmox_kvm", "node: pve1, name: db"),
        ("proxmox_disk", "name: db, disk: scsi0, storage: fast, size: 4"),
        ("proxmox_disk", "name: db, disk: scsi0, state: resized, size: 8G"),
        ("proxmox_nic", "name: db, interface: net0, bridge: vmbr7"),
        ("proxmox_pool_member", "name: dev, members: [{vm: db}, {storage: fast}]"),
        ("proxmox_firewall", "level: vm, vmid: 101, rules: [{pos: 0, type: in, action: DROP}]"),
    ] {
        let outcome = lab.writing_nothing(|| lab.call(module, &mapping(arguments), true));
        assert!(outcome.changed && outcome.failure.is_none(), "{module} {arguments}: {outcome:?}");
    }
}

#[test]
fn every_loss_of_data_needs_consent() {
    let lab = Lab::new();
    lab.add_container("vmid: 100");
    lab.must("proxmox_snap", "vmid: 100, snapname: old");
    lab.must("proxmox_kvm", "node: pve1, name: db, scsi: {scsi0: 'local-lvm:1'}");
    let remake = format!(
        "node: pve1, hostname: app, ostemplate: 'local:vztmpl/{IMAGE}', storage: local-lvm, force: true"
    );
    for (module, arguments) in [
        ("proxmox", "vmid: 100, state: absent"),
        ("proxmox", &remake),
        ("proxmox_snap", "vmid: 100, snapname: old, state: absent"),
        ("proxmox_snap", "vmid: 100, snapname: old, state: rollback"),
        ("proxmox_snap", "vmid: 100, snapname: new, retention: 1"),
        ("proxmox_disk", "name: db, disk: scsi0, state: absent"),
        ("proxmox_storage", "name: local-lvm, state: absent"),
        (
            "proxmox_cluster",
            "state: present, master_ip: 192.0.2.1, fingerprint: AB, api_password: sandbox",
        ),
    ] {
        let outcome = lab.writing_nothing(|| {
            lab.context().run(&*lab.registry.module(module).unwrap().code, &mapping(arguments))
        });
        assert_eq!(
            outcome.failure.map(|it| it.kind),
            Some(FailureKind::Refused),
            "{module} {arguments}"
        );
    }
}

#[test]
fn mounts_come_back_after_a_snapshot_without_them_even_if_it_fails() {
    let lab = Lab::new();
    lab.add_container(
        "api_password: sandbox, mounts: {mp0: '/srv/media,mp=/media', mp1: 'local-lvm:1,mp=/data'}",
    );
    lab.must("proxmox", "hostname: app, state: started");
    let mounts = || {
        let config = lab.client.get(&path!["nodes", "pve1", "lxc", 100, "config"]).unwrap();
        ["mp0", "mp1", "unused0"].map(|slot| config[slot].clone())
    };
    let before = mounts();
    let taken = lab.must("proxmox_snap", "hostname: app, unbind: true, api_password: sandbox");
    assert_eq!((&taken.changes[0].effect, mounts()), (&Effect::Disrupt, before.clone()));
    lab.fail_tasks("vzsnapshot:*");
    assert_says(
        &lab.must_fail(
            "proxmox_snap",
            "hostname: app, snapname: next, unbind: true, api_password: sandbox",
        ),
        "out of space",
    );
    assert_eq!(mounts(), before);
    assert!(!lab.must("proxmox", "hostname: app, state: started").changed);
}

#[test]
fn a_password_is_written_only_if_it_differs_and_a_tokens_secret_is_not_shown() {
    let lab = Lab::new();
    let made = lab.must("proxmox_user", "name: ann@pve, password: first-one, tokens: [{name: ci}]");
    let secret = field(&made, "secrets").get("ci").unwrap().to_string();
    assert_eq!(secret.len(), 36);
    let shown = format!("{:?} {:?}", made.report.shown, made.changes);
    assert!(
        made.report.shown.contains_key("secrets")
            && !shown.contains(&secret)
            && !shown.contains("first-one")
    );

    let by_token = lab.must("proxmox_user", "name: ann@pve, password: second-one");
    assert_says(warnings(&by_token)[0], "no API token may change one");
    let change = || {
        lab.must("proxmox_user", "name: ann@pve, password: second-one, api_password: sandbox")
            .changed
    };
    assert_eq!([change(), change()], [true, false]);
}

#[test]
fn a_failed_sdn_edit_frees_the_lock_and_anothers_staged_one_is_left_alone() {
    let lab = Lab::new();
    assert_says(
        &lab.must_fail("proxmox_vnet", "vnet: net1, zone: none"),
        "create sdn vnet object failed",
    );
    lab.must("proxmox_zone", "zone: lab, type: simple");
    let (zones, theirs) = (
        path!["cluster", "sdn", "zones"],
        Params::new().with("zone", "theirs").with("type", "simple"),
    );
    lab.client.request(Method::Post, &zones, &theirs).unwrap();
    assert_says(&lab.must_fail("proxmox_vnet", "vnet: net1, zone: lab"), "pending changes");
    assert_eq!(lab.client.get(&zones).unwrap().as_array().unwrap().len(), 2);
}

#[test]
fn a_token_that_sees_nothing_is_told_so() {
    let lab = Lab::new();
    lab.add_container("vmid: 100");
    let secret = field(&lab.must("proxmox_user", "name: ann@pve, tokens: [{name: ci}]"), "secrets")
        .get("ci")
        .unwrap()
        .to_string();
    let login = format!("api_user: ann@pve, api_token_id: ci, api_token_secret: {secret}");
    for (module, arguments) in [
        ("proxmox", "node: pve1, hostname: copy, clone: 100"),
        ("proxmox", "hostname: app, state: absent"),
        ("proxmox_snap", "hostname: app"),
        ("proxmox_nic", "name: debian-template, interface: net0"),
        ("proxmox_backup", "mode: all, storage: local"),
    ] {
        assert_says(&lab.must_fail(module, &format!("{arguments}, {login}")), "has no privileges");
    }
}

#[test]
fn a_vm_is_restored_once_and_a_lock_is_skipped_only_by_root() {
    let lab = Lab::new();
    lab.converge("name: db, scsi: {scsi0: 'local-lvm:1'}, cores: 3");
    lab.must("proxmox_backup", "mode: include, vmids: [100], storage: local, wait: true");
    let backups = field(
        &lab.must("proxmox_storage_contents_info", "node: pve1, storage: local, content: backup"),
        "proxmox_storage_content",
    );
    let archive = backups.as_list().unwrap()[0].get("volid").unwrap();
    lab.converge(&format!(
        "name: again, archive: '{archive}', storage: local-lvm, memory: 768, boot: order=scsi0"
    ));
    let config = lab.config(101);
    assert_eq!(
        format!("{} {} {}", config["name"], config["cores"], config["memory"]),
        r#""again" 3 "768""#
    );

    lab.converge("name: db, update: true, lock: backup, api_password: sandbox");
    assert_says(&lab.refused("name: db, delete: lock, skiplock: true"), "only root@pam");
    lab.converge("name: db, delete: lock, skiplock: true, api_password: sandbox");
}
