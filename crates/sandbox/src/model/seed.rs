//! What a new sandbox holds.

use super::{Guest, GuestKind, Place, ROOT, Storage, Token, User, World, fields, new_uuid, now};
use crate::options::Options;
use crate::sandbox::Sandbox;

const TEMPLATE: u32 = 9000;

impl World {
    pub(super) fn seed(&mut self, options: &Options) {
        let token = Token {
            secret: Sandbox::TOKEN_SECRET.into(),
            privsep: false,
            expire: 0,
            comment: None,
        };
        let tokens = [(Sandbox::TOKEN_NAME.to_owned(), token)].into();
        self.access.users.insert(
            ROOT.into(),
            User { password: Some(Sandbox::PASSWORD.into()), tokens, ..User::default() },
        );

        if let Some(capture) = &options.capture {
            return self.imitate(capture);
        }
        let nodes = options.node_names();
        let files = fields([
            ("type", "dir"),
            ("path", "/var/lib/vz"),
            ("content", "iso,vztmpl,backup,import,snippets"),
        ]);
        let thin = fields([
            ("type", "lvmthin"),
            ("vgname", "pve"),
            ("thinpool", "data"),
            ("content", "rootdir,images"),
        ]);
        let thin = Storage { id: "local-lvm".into(), options: thin };
        self.storages.insert("local".into(), Storage { id: "local".into(), options: files });
        self.storages.insert(thin.id.clone(), thin.clone());

        if options.template {
            let mut template = self.seed_vm(&thin, TEMPLATE, "pve1", "base");
            template.set("name", "debian-template");
            template.set("template", "1");
            self.guests.insert(template);
        }
        for (index, vmid) in
            (100..).filter(|vmid| *vmid != TEMPLATE).take(options.guests).enumerate()
        {
            let mut vm = self.seed_vm(&thin, vmid, &nodes[index % nodes.len()], "vm");
            vm.set("name", format!("guest-{vmid}"));
            vm.set("ipconfig0", "ip=dhcp");
            self.guests.insert(vm);
        }
    }

    fn seed_vm(&mut self, storage: &Storage, vmid: u32, node: &str, prefix: &str) -> Guest {
        let (disk, cloud_init) =
            (format!("{prefix}-{vmid}-disk-0"), format!("vm-{vmid}-cloudinit"));
        for (name, size) in [(&disk, 8 << 30), (&cloud_init, 4 << 20)] {
            let volume = self.new_volume("images", "raw", size, Some(vmid));
            self.volumes.insert(Place::new(storage, node, name), volume);
        }
        let config = fields([
            ("agent", "1"),
            ("boot", "order=scsi0"),
            ("cores", "1"),
            ("ide2", &format!("{}:{cloud_init},media=cdrom", storage.id)),
            ("memory", "1024"),
            ("meta", &self.creation_note()),
            ("net0", &format!("virtio={},bridge=vmbr0", self.new_mac())),
            ("ostype", "l26"),
            ("scsi0", &format!("{}:{disk},size=8G", storage.id)),
            ("scsihw", "virtio-scsi-single"),
            ("smbios1", &format!("uuid={}", new_uuid())),
            ("vmgenid", &new_uuid()),
        ]);
        Guest::new(GuestKind::Qemu, vmid, node, config)
    }

    pub(crate) fn qemu_version(&self) -> &'static str {
        if self.is_pve8() { "9.0.2" } else { "10.0.13" }
    }

    /// The `meta` option of a new VM.
    pub(crate) fn creation_note(&self) -> String {
        format!("creation-qemu={},ctime={}", self.qemu_version(), now())
    }
}
