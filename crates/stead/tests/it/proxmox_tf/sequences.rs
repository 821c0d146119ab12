//! Random sequences of files for one guest. `STEAD_SEEDS` asks for more of them.
#![expect(clippy::print_stdout, reason = "a failure shows its seed")]

use super::containers::TEMPLATE;
use super::lab::{CLONE, Lab, seeds};
use super::telmate::{THREE, TWO};

const BPG: &[&[&str]] = &[
    &["", "started = false", "reboot_after_update = false"],
    &["", "name = \"a\"", "name = \"b\"\ntags = [\"z\", \"Y\"]", "description = \"x\\n\""],
    &["", "cpu {\ncores = 2\n}", "cpu {\ntype = \"host\"\nunits = 50\nlimit = 0.5\n}"],
    &["", "memory {\ndedicated = 1024\nfloating = 512\n}", "memory {}"],
    &["", "agent {\nenabled = true\n}", "agent {}"],
    &[
        "",
        "network_device = []",
        "network_device {}",
        "network_device {\nenabled = false\n}\nnetwork_device {\nvlan_id = 5\n}",
    ],
    &[
        "",
        "disk {\ninterface = \"scsi1\"\n}",
        "disk {\ninterface = \"virtio1\"\n}\ndisk {\ninterface = \"scsi1\"\nssd = true\nspeed {\nread = 5\n}\n}",
    ],
    &[
        "",
        "serial_device {}",
        "vga {\nmemory = 32\n}",
        "startup {\norder = 2\n}",
        "tpm_state {}",
        "smbios {\nserial = \"a,b\"\n}\nrng {\nsource = \"/dev/urandom\"\n}",
        "watchdog {\nenabled = true\n}\naudio_device {}",
        "watchdog {}\nsmbios {\nsku = \"s\"\n}",
    ],
    &[
        "",
        "initialization {}",
        "initialization {\nupgrade = false\nip_config {}\nip_config {\nipv6 {\naddress = \"auto\"\n}\n}\n}",
        "initialization {\nuser_account {\nusername = \"u\"\npassword = \"p\"\n}\n}",
    ],
];

const TELMATE_3: &[&[&str]] = &[
    &["", "power_state = \"stopped\"", "vm_state = \"started\"", "automatic_reboot = false"],
    &["", "name = \"a\"", "name = \"b\"\ntags = \"z,Y\"", "desc = \"x\"", "description = \"y\""],
    &["", "cores = 2", "cpu {\ncores = 2\nflags {\naes = \"on\"\n}\n}", "cpu {\nunits = 50\n}"],
    &[
        "",
        "memory = 1024\nballoon = 512",
        "agent = 1",
        "onboot = true\nstartup = \"order=2\"",
        "startup_shutdown {\norder = 1\n}",
    ],
    &[
        "",
        "network {\nid = 0\nmodel = \"virtio\"\n}",
        "network {\nid = 2\nmodel = \"e1000\"\nbridge = \"vmbr0\"\ntag = 5\n}\nnetwork {\nid = 0\nmodel = \"virtio\"\nbridge = \"vmbr0\"\n}",
    ],
    &[
        "",
        "disk {\nslot = \"scsi1\"\nstorage = \"local-lvm\"\nsize = 2\n}",
        "disks {\nscsi {\nscsi1 {\ndisk {\nstorage = \"local-lvm\"\nsize = \"2G\"\ncache = \"none\"\n}\n}\n}\nide {\nide3 {\ncloudinit {\nstorage = \"local-lvm\"\n}\n}\n}\n}",
        "disk {\nslot = \"ide0\"\ntype = \"cdrom\"\n}\ndisk {\nslot = \"scsi1\"\ntype = \"ignore\"\n}",
        "disk {\nslot = \"ide2\"\ntype = \"cloudinit\"\nstorage = \"local-lvm\"\n}",
    ],
    &[
        "",
        "serial {\nid = 1\n}",
        "vga {\nmemory = 32\n}",
        "tpm_state {\nstorage = \"local-lvm\"\n}",
        "smbios {\nserial = \"a\"\n}\nefidisk {\nstorage = \"local-lvm\"\n}",
        "usb {\nid = 1\n}",
    ],
    &[
        "",
        "ciuser = \"u\"\ncipassword = \"p\"",
        "ipconfig0 = \"gw=192.0.2.1,ip=192.0.2.2/24\"\nnameserver = \"192.0.2.1,192.0.2.9\"",
    ],
];

const TELMATE_2: &[&[&str]] = &[
    &["", "automatic_reboot = false", "oncreate = false"],
    &["", "name = \"b\"\ntags = \"z,Y\"", "desc = \"x\""],
    &["", "cores = 2\ncpu = \"kvm64\"", "memory = 1024\nonboot = true"],
    &[
        "",
        "network {\nmodel = \"virtio\"\n}",
        "network {\nmodel = \"e1000\"\nbridge = \"vmbr0\"\ntag = 5\n}\nnetwork {\nmodel = \"virtio\"\nrate = 3\n}",
    ],
    &[
        "",
        "disk {\ntype = \"scsi\"\nslot = 1\nstorage = \"local-lvm\"\nsize = \"2G\"\n}",
        "disk {\ntype = \"virtio\"\nslot = 2\nstorage = \"local-lvm\"\nsize = \"1G\"\n}\ndisk {\ntype = \"scsi\"\nslot = 1\nstorage = \"local-lvm\"\nsize = \"2G\"\nssd = 1\n}",
    ],
    &[
        "",
        "ciuser = \"u\"\ncloudinit_cdrom_storage = \"local-lvm\"",
        "ipconfig0 = \"ip=dhcp\"\nsearchdomain = \"a.test\"",
    ],
];

const BPG_CONTAINER: &[&[&str]] = &[
    &["", "started = false", "start_on_boot = false"],
    &["", "tags = [\"z\", \"Y\"]", "description = \"x\\n\""],
    &["", "cpu {\ncores = 2\n}", "cpu {\nunits = 50\nlimit = 0.5\n}"],
    &["", "memory {\ndedicated = 1024\nswap = 64\n}", "memory {}"],
    &[
        "",
        "features {\nnesting = true\n}",
        "console {\ntty_count = 1\n}",
        "startup {\norder = 2\n}",
    ],
    &["", "disk {\ndatastore_id = \"local-lvm\"\nmount_options = [\"noatime\"]\n}"],
    &[
        "",
        "network_interface {\nname = \"eth0\"\n}",
        "network_interface {\nname = \"eth1\"\nvlan_id = 5\n}\nnetwork_interface {\nname = \"eth0\"\nfirewall = true\n}",
    ],
    &[
        "",
        "mount_point {\nvolume = \"local-lvm\"\nsize = \"1G\"\npath = \"/a\"\n}",
        "mount_point {\nvolume = \"local-lvm:1\"\npath = \"/b\"\n}\nmount_point {\nvolume = \"local-lvm\"\nsize = \"1G\"\npath = \"/a\"\nbackup = true\n}",
    ],
    &[
        "",
        "initialization {\nhostname = \"a\"\ndns {\nservers = [\"192.0.2.1\"]\n}\n}",
        "initialization {\nip_config {\nipv4 {\naddress = \"192.0.2.2/24\"\n}\n}\n}",
    ],
];

const TELMATE_CONTAINER: &[&[&str]] = &[
    &["", "start = true", "onboot = true"],
    &["", "hostname = \"a\"\ntags = \"z;Y\"", "description = \"x\""],
    &["", "cores = 2", "memory = 1024\nswap = 64", "features {\nnesting = true\n}"],
    &[
        "",
        "network {\nname = \"eth0\"\nbridge = \"vmbr0\"\nip = \"dhcp\"\n}",
        "network {\nname = \"eth0\"\nbridge = \"vmbr0\"\ntag = 5\n}\nnetwork {\nname = \"eth1\"\nbridge = \"vmbr0\"\n}",
    ],
    &[
        "",
        "mountpoint {\nkey = 1\nslot = 1\nstorage = \"local-lvm\"\nsize = \"1G\"\nmp = \"/a\"\n}",
        "mountpoint {\nkey = 0\nslot = 0\nstorage = \"local-lvm\"\nsize = \"2G\"\nmp = \"/b\"\n}\nmountpoint {\nkey = 1\nslot = 1\nstorage = \"local-lvm\"\nsize = \"1G\"\nmp = \"/c\"\n}",
    ],
];

/// Each apply converges, the next plan is empty, and no volume is lost.
fn follow(choices: &[&[&str]], clone: &str, declare: impl Fn(&Lab, &str)) {
    for seed in seeds(2) {
        let (lab, mut random) = (Lab::with_container_template(), fastrand::Rng::with_seed(seed));
        let mut volumes = Vec::new();
        for _ in 0..6 {
            let parts: Vec<&str> = choices.iter().map(|it| *random.choice(*it).unwrap()).collect();
            let body = format!("{}\n{}", parts.join("\n"), if seed % 2 == 0 { clone } else { "" });
            println!("seed {seed}:\n{}", body.replace('\n', " "));
            declare(&lab, &body);
            let run = lab.try_apply();
            if run.code != Some(0) {
                let refusals = ["can change only while the VM is off", "which the VM boots from"];
                assert!(refusals.iter().any(|it| run.stderr.contains(it)), "{run}");
                run.never_says("Modifying");
                continue;
            }
            lab.plan().exits(0);
            let now: Vec<String> =
                lab.vm(100).state.config.volumes().into_iter().map(|it| it.id).collect();
            assert!(volumes.iter().all(|it| now.contains(it)), "{volumes:?} became {now:?}");
            volumes = now;
        }
    }
}

#[test]
fn bpg_converges_and_keeps_every_disk() {
    follow(BPG, CLONE, |lab, body| _ = lab.declare(body));
}

#[test]
fn telmate_3_converges_and_keeps_every_disk() {
    follow(TELMATE_3, "clone_id = 9000", |lab, body| _ = lab.declare_qemu(THREE, body));
}

#[test]
fn telmate_2_converges_and_keeps_every_disk() {
    follow(TELMATE_2, "clone = \"debian-template\"", |lab, body| _ = lab.declare_qemu(TWO, body));
}

#[test]
fn bpgs_container_converges_and_keeps_every_volume() {
    follow(BPG_CONTAINER, "", |lab, body| _ = lab.declare_container(body));
}

#[test]
fn telmates_container_converges_and_keeps_every_volume() {
    follow(TELMATE_CONTAINER, "", |lab, body| {
        let required = "proxmox = { source = \"telmate/proxmox\", version = \"3.0.2-rc09\" }";
        let root = "rootfs {\nstorage = \"local-lvm\"\nsize = \"1G\"\n}";
        let fixed = format!(
            "target_node = \"pve1\"\nunprivileged = true\nostemplate = \"{TEMPLATE}\"\n{root}"
        );
        let resource = format!("resource \"proxmox_lxc\" \"a\" {{\n{fixed}\n{body}\n}}");
        lab.project.write(
            "main.tf",
            format!("terraform {{\nrequired_providers {{\n{required}\n}}\n}}\n{resource}"),
        );
    });
}
