//! Changes to a VM that exists.

use stead_pve_api::Method::{Post, Put};

use super::lab::{CLONE, Lab};

fn disk(slot: &str, gib: u32) -> String {
    format!("disk {{\ninterface = \"{slot}\"\nsize = {gib}\n}}\n")
}

#[test]
fn what_a_clone_inherits_is_left_alone() {
    let lab = Lab::new();
    let inherited =
        [("tags", "base"), ("cores", "3"), ("ciuser", "debian"), ("description", "ours")];
    lab.call(Put, "nodes/pve1/qemu/9000/config", &inherited);
    let key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA";
    let account =
        format!("initialization {{\nuser_account {{\nkeys = [\"{key}\\n\"]\n}}\n}}\n{CLONE}");
    lab.declare(&account).apply();
    lab.declare(&format!("name = \"web\"\n{account}")).apply();
    for (option, value) in inherited {
        assert_eq!(lab.option(100, option).unwrap(), value);
    }
}

#[test]
fn what_pve_respells_is_no_change() {
    let body = "started = false\ntags = [\"b\", \"A\", \"a\"]\ndescription = \" x \\r\\n\"\nmachine = \"q35\"\n\
        operating_system {\ntype = \"win11\"\n}\nnetwork_device {\nmac_address = \"bc:24:11:00:00:0a\"\n}";
    let lab = Lab::new();
    lab.declare(body).apply();
    lab.declare(&body.replace("\"b\", \"A\"", "\"B\"")).plan().exits(0);
}

#[test]
fn disks_pair_by_slot_and_a_dropped_one_keeps_its_data() {
    let lab = Lab::new();
    let [boot, first, second] = [disk("scsi0", 8), disk("scsi1", 1), disk("scsi2", 2)];
    lab.declare(&format!("{boot}{first}{second}{CLONE}")).apply();
    let (dropped, kept) =
        (lab.vm(100).state.config.volume("scsi1").unwrap(), lab.option(100, "scsi2"));
    lab.declare(&format!("{second}{boot}{first}{CLONE}")).plan().exits(0);
    lab.declare(&format!("{second}{boot}{CLONE}")).apply().says(&format!("detaches {dropped}"));
    assert_eq!((lab.option(100, "unused0"), lab.option(100, "scsi2")), (Some(dropped.id), kept));
    lab.declare(&format!("{second}{CLONE}")).plan().exits(1).says("which the VM boots from");
    lab.declare(&format!("{}{boot}{CLONE}", disk("scsi2", 1)))
        .plan()
        .exits(1)
        .says("cannot shrink");
}

#[test]
fn what_the_plan_removes_is_gone() {
    let lab = Lab::new();
    let more = "tags = [\"a\"]\nnetwork_device {}\nserial_device {}\nstartup {\norder = 1\n}\ncdrom {}\n\
        initialization {\ndns {\ndomain = \"a.test\"\n}\nip_config {\nipv4 {\naddress = \"dhcp\"\n}\n}\n}";
    lab.declare(&format!("started = false\nnetwork_device {{}}\n{more}")).apply();
    let gone = ["tags", "net1", "serial0", "startup", "ide3", "ide2", "searchdomain", "ipconfig0"];
    assert!(gone.iter().all(|option| lab.option(100, option).is_some()));
    let nic = lab.option(100, "net0");
    lab.declare("started = false\nnetwork_device {}").apply();
    assert_eq!(gone.map(|option| lab.option(100, option)), [const { None }; 8]);
    assert_eq!(lab.option(100, "net0"), nic);
}

#[test]
fn changes_made_elsewhere_are_put_right_but_foreign_disks_stay() {
    let lab = Lab::new();
    lab.declare("started = false").apply();
    lab.call(
        Put,
        "nodes/pve1/qemu/100/config",
        &[("cores", "4"), ("serial1", "socket"), ("scsi5", "local-lvm:1")],
    );
    lab.apply().says("1 changed");
    assert_eq!(
        (lab.vm(100).state.config.value("cores").unwrap(), lab.option(100, "serial1")),
        ("1".into(), None)
    );
    assert!(lab.option(100, "scsi5").is_some());
}

#[test]
fn a_restart_is_announced_graceful_and_only_made_when_needed() {
    let lab = Lab::new();
    let cores = |count: u32| format!("cpu {{\ncores = {count}\n}}\n{CLONE}");
    lab.declare(&cores(1)).apply();
    let config = "PUT /nodes/pve1/qemu/100/config";
    let tagged =
        || lab.declare(&format!("tags = [\"a\"]\n{}", cores(1))).apply().never_says("restart");
    assert_eq!(lab.writes_of(tagged), [config]);

    let grown = || lab.declare(&cores(2)).apply().says("restarts the VM to apply cores");
    let status = "POST /nodes/pve1/qemu/100/status";
    assert_eq!(
        lab.writes_of(grown),
        [config, &format!("{status}/shutdown"), &format!("{status}/start")]
    );

    let body = format!("reboot_after_update = false\n{}", cores(3));
    let deferred = || lab.declare(&body).apply().says("needs a restart to apply cores");
    assert_eq!(lab.writes_of(deferred), [config]);
}

#[test]
fn a_replacement_names_its_cause_and_its_disks() {
    let lab = Lab::new();
    lab.declare(&format!("vm_id = 300\n{CLONE}")).apply();
    let uuid = lab.option(300, "smbios1");
    lab.declare("vm_id = 300\nclone {\nvm_id = 9000\nfull = false\n}")
        .apply()
        .says("replaced because `clone[0].full` cannot change in place")
        .says("destroys scsi0 (local-lvm:vm-300-disk-0, 8G)");
    assert_ne!(lab.option(300, "smbios1"), uuid);
}

#[test]
fn a_protected_vm_is_not_even_stopped() {
    let lab = Lab::new();
    lab.declare(&format!("protection = true\n{CLONE}")).apply();
    let refused = || lab.run(&["destroy", "-auto-approve"]).exits(1).says("it is protected");
    assert_eq!(lab.writes_of(refused), [""; 0]);
}

#[test]
fn a_vm_that_was_moved_is_found_not_rebuilt() {
    let lab = Lab::with_nodes(2);
    let on = |node: &str, more: &str| {
        format!("node_name = \"{node}\"\nstarted = false\n{more}\n{CLONE}")
    };
    lab.declare(&on("pve1", "")).apply();
    let uuid = lab.option(100, "smbios1");
    lab.call(Post, "nodes/pve1/qemu/100/migrate", &[("target", "pve2")]);
    lab.plan().exits(0).says("has been moved from pve1");
    lab.declare(&on("pve1", "name = \"web\"")).apply();
    lab.declare(&on("pve2", "name = \"web\"")).apply().says("0 destroyed");
    lab.declare(&on("pve1", "")).plan().exits(2).says("`migrate = true` would move it");
    lab.declare(&on("pve1", "migrate = true")).apply().says("migrates the VM to pve1");
    assert_eq!((lab.vm(100).state.node, lab.option(100, "smbios1")), ("pve1".into(), uuid));
}

#[test]
fn an_imported_clone_meets_its_file_unharmed() {
    let lab = Lab::new();
    lab.declare(&format!("name = \"web\"\n{CLONE}")).apply();
    let original = lab.vm(100);
    std::fs::remove_file(lab.project.path("terraform.tfstate")).unwrap();
    let import = "import {\nto = proxmox_virtual_environment_vm.a\nid = \"pve1/100\"\n}";
    lab.project.write("import.tf", import);
    let adopted = || lab.apply().says("1 imported").says("0 destroyed");
    assert_eq!((lab.writes_of(adopted), lab.vm(100)), (vec![], original));
}

#[test]
fn an_image_is_imported_once_and_grown() {
    let lab = Lab::new();
    lab.sandbox.place_file("pve1", "/var/lib/vz/import/cloud.qcow2", 1 << 26).unwrap();
    let from = |source: &str| format!("disk {{\ninterface = \"scsi0\"\nsize = 4\n{source}\n}}");
    let misspelt = from("file_id = \"local:import/clod.qcow2\"");
    lab.declare(&misspelt).plan().exits(1).says("did you mean `local:import/cloud.qcow2`");
    lab.declare(&from("file_id = \"local:import/cloud.qcow2\"")).apply();
    assert_eq!(lab.count("POST /nodes/pve1/qemu"), 1);
    let disk = lab.vm(100).state.config.volume("scsi0").unwrap();
    assert_eq!(disk.size.unwrap().to_string(), "4G");
    assert!(
        lab.sandbox
            .requests()
            .iter()
            .any(|it| it.params.get("scsi0").is_some_and(|it| it.contains("import-from")))
    );
    let other = from("import_from = \"local:import/other.qcow2\"");
    let recorded = || lab.declare(&other).apply().says("scsi0 keeps its data");
    assert_eq!(lab.writes_of(recorded), [""; 0]);
}

#[test]
fn a_pool_is_joined_and_changed() {
    let lab = Lab::new();
    for pool in ["p1", "p2"] {
        lab.call(Post, "pools", &[("poolid", pool)]);
        lab.declare(&format!("pool_id = \"{pool}\"\nstarted = false\n{CLONE}")).apply();
        assert_eq!(lab.vm(100).state.pool.unwrap(), pool);
    }
}
