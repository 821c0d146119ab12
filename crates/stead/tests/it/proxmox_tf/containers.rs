//! Containers, in bpg's and Telmate's words.

use stead_pve_api::Method::{Delete, Post, Put};

use super::lab::{HEAD, Lab};

const KEY: &str =
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA lab";
pub(super) const TEMPLATE: &str = "local:vztmpl/debian.tar.zst";
const ADDRESS: &str = "proxmox_virtual_environment_container.a";

impl Lab {
    pub(super) fn with_container_template() -> Self {
        let lab = Self::with_nodes(2);
        let file = [
            ("content", "vztmpl"),
            ("filename", "debian.tar.zst"),
            ("url", "https://images.example.test/d"),
        ];
        lab.call(Post, "nodes/pve1/storage/local/download-url", &file);
        lab
    }

    /// The file has one container, `a`, on pve1.
    pub(super) fn declare_container(&self, body: &str) -> &Self {
        let system = format!("operating_system {{\ntemplate_file_id = \"{TEMPLATE}\"\n}}");
        let root =
            if body.contains("disk {") { "" } else { "disk {\ndatastore_id = \"local-lvm\"\n}" };
        let head = "resource \"proxmox_virtual_environment_container\" \"a\" {\nnode_name = \"pve1\"\nunprivileged = true";
        self.project.write("main.tf", format!("{HEAD}{head}\n{system}\n{root}\n{body}\n}}\n"));
        self
    }
}

fn mount(path: &str, size: &str) -> String {
    format!("mount_point {{\nvolume = \"local-lvm\"\npath = \"{path}\"\nsize = \"{size}\"\n}}\n")
}

fn account(key: &str) -> String {
    format!(
        "initialization {{\nhostname = \"a\"\nuser_account {{\nkeys = [{key:?}]\npassword = \"planted-secret\"\n}}\n}}\n"
    )
}

#[test]
fn every_attribute_is_written_and_read_back() {
    for file in [
        include_str!("../../cases/proxmox_containers.tf"),
        concat!(
            include_str!("../../cases/telmate3_containers.tf"),
            include_str!("../../cases/telmate3_guest.tf")
        ),
        include_str!("../../cases/telmate2_containers.tf"),
    ] {
        let lab = Lab::with_container_template();
        lab.project.write("main.tf", file);
        lab.apply();
        let root = lab.vm(201).state.config.volume("rootfs").unwrap().id;
        lab.project.write("terraform.tfvars", "later = true");
        lab.apply().says(" 0 to destroy");
        let config = lab.vm(201).state.config;
        assert_eq!([config.raw("hostname"), config.raw("cores")], [Some("renamed"), Some("4")]);
        assert_eq!(config.volume("rootfs").unwrap().to_string(), format!("rootfs ({root}, 6G)"));
        lab.run(&["destroy", "-auto-approve"]).exits(0).says(&root);
        assert!(lab.guests().is_empty());
    }
}

#[test]
fn mount_points_are_added_grown_and_dropped_in_place() {
    let lab = Lab::with_container_template();
    lab.declare_container(&mount("/a", "1G")).apply();
    let file = |slot| lab.vm(100).state.config.property(slot, "file");
    let first = file("mp0").unwrap();
    lab.declare_container(&(mount("/b", "1G") + &mount("/a", "3G")))
        .apply()
        .says("1 to change, 0 to destroy");
    assert_eq!(
        lab.vm(100).state.config.volume("mp0").unwrap().to_string(),
        format!("mp0 ({first}, 3G)")
    );
    let second = file("mp1").unwrap();
    lab.declare_container(&(mount("/a", "3G") + &mount("/b", "1G"))).plan().exits(0);
    lab.declare_container(&(mount("/a", "2G") + &mount("/b", "1G")))
        .plan()
        .exits(1)
        .says("cannot shrink from 3G to 2G");
    lab.declare_container(&mount("/b", "1G")).apply().says("its data is kept");
    assert_eq!([file("mp0"), file("mp1"), file("unused0")], [None, Some(second), Some(first)]);
}

#[test]
fn white_space_in_keys_is_no_change_and_a_new_key_names_what_it_costs() {
    let lab = Lab::with_container_template();
    lab.declare_container(&account(KEY)).apply().never_says("planted-secret");
    lab.declare_container(&account(&format!(" {KEY}\n"))).plan().exits(0);
    let plan = lab.declare_container(&account(&format!("{KEY}2"))).plan().exits(2);
    plan.says("PVE sets only in a new container")
        .says("destroys rootfs (local-lvm:vm-100-disk-0, 4G)");
}

#[test]
fn another_template_is_a_replacement() {
    let lab = Lab::with_container_template();
    lab.declare_container("").apply();
    let file = [
        ("content", "vztmpl"),
        ("filename", "alpine.tar.zst"),
        ("url", "https://images.example.test/a"),
    ];
    lab.call(Post, "nodes/pve1/storage/local/download-url", &file);
    lab.project.write("main.tf", lab.project.read("main.tf").replace("debian", "alpine"));
    lab.plan().exits(2).says("`operating_system[0].template_file_id` cannot change in place");
}

#[test]
fn an_imported_container_meets_its_file_unharmed() {
    let lab = Lab::with_container_template();
    lab.declare_container(
        &(account(KEY) + &mount("/a", "1G") + "network_interface {\nname = \"eth0\"\n}"),
    )
    .apply();
    lab.run(&["state", "rm", ADDRESS]).exits(0);
    lab.run(&["import", ADDRESS, "pve1/100"]).exits(0);
    assert_eq!(lab.writes_of(|| lab.apply()), [""; 0]);
}

#[test]
fn a_moved_container_is_found_and_a_stranger_with_its_vmid_is_left_alone() {
    let lab = Lab::with_container_template();
    lab.declare_container(
        &(account(KEY) + "started = false\nnetwork_interface {\nname = \"eth0\"\n}"),
    )
    .apply();
    lab.call(Post, "nodes/pve1/lxc/100/migrate", &[("target", "pve2")]);
    lab.plan().exits(0).says("has been moved from pve1");
    lab.call(Put, "nodes/pve2/lxc/100/config", &[("hostname", "edited")]);
    lab.apply().says("1 to change");
    lab.call(Delete, "nodes/pve2/lxc/100", &[]);
    let stranger = [
        ("vmid", "100"),
        ("ostemplate", TEMPLATE),
        ("rootfs", "local-lvm:1"),
        ("hostname", "theirs"),
    ];
    lab.call(Post, "nodes/pve1/lxc", &stranger);
    let destroy = || {
        lab.run(&["destroy", "-auto-approve"])
            .exits(1)
            .says("is not the container that the state describes")
    };
    assert_eq!(lab.writes_of(destroy), [""; 0]);
}

#[test]
fn what_cannot_work_fails_the_plan() {
    let lab = Lab::with_container_template();
    for (body, message) in [
        ("features {\nkeyctl = true\n}", "only root@pam may change `features`"),
        ("mount_point {\nvolume = \"/srv\"\npath = \"/srv\"\n}", "only root@pam may change `mp0`"),
        ("disk {\ndatastore_id = \"local\"\n}", "does not take container disks"),
        ("network_interface {\nname = \"eth0\"\nbridge = \"vmbr9\"\n}", "has no bridge `vmbr9`"),
        ("initialization {\nuser_account {\npassword = \"abc\"\n}\n}", "at least 5 characters"),
        ("vm_id = 9000", "the VMID 9000 is taken by VM 9000"),
    ] {
        lab.declare_container(body).plan().exits(1).says(message).says("main.tf:");
    }
    let text = lab.declare_container("").project.read("main.tf");
    lab.project.write("main.tf", text.replace("debian", "debain"));
    lab.plan().exits(1).says("there is no file").says(&format!("did you mean `{TEMPLATE}`"));
}

#[test]
fn telmates_disk_joins_grows_and_leaves_a_container_with_its_data() {
    let lab = Lab::with_container_template();
    let declare = |sizes: &str| {
        let file = format!(
            r#"terraform {{
  required_providers {{ proxmox = {{ source = "telmate/proxmox", version = "2.9.14" }} }}
}}
resource "proxmox_lxc" "a" {{
  target_node  = "pve1"
  ostemplate   = "{TEMPLATE}"
  unprivileged = true
  rootfs {{
    storage = "local-lvm"
    size    = "1G"
  }}
}}
resource "proxmox_lxc_disk" "d" {{
  for_each  = {sizes}
  container = proxmox_lxc.a.id
  slot      = each.key
  storage   = "local-lvm"
  mp        = "/d${{each.key}}"
  size      = each.value
}}
"#
        );
        lab.project.write("main.tf", file);
        lab.apply()
    };
    declare(r#"{ 0 = "1G", 1 = "1G" }"#);
    let volume = |slot| lab.vm(100).state.config.volume(slot).unwrap();
    let (first, second) = (volume("mp0"), volume("mp1"));
    declare(r#"{ 1 = "2G" }"#).says("its data is kept");
    assert_eq!(
        (volume("unused0").id, volume("mp1").to_string()),
        (first.id, format!("mp1 ({}, 2G)", second.id))
    );
}
