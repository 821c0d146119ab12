//! Cases, and a property test against a model of how PVE 9.2 answers each operation.

use std::collections::BTreeSet;

use fastrand::Rng;
use stead_core::Effect;
use stead_pve_api::{PropertyString, Size};

use crate::config::{is_cloud_init, split_volume};
use crate::options::{Shape, family, spec};
use crate::{CLOUD_INIT, Edit, Operation, State, Want, Wanted, plan};

const DISK: &str = "data:100/vm-100-disk-0.qcow2,discard=on,size=2G";
const NIC: &str = "virtio=BC:24:11:5D:79:CC,bridge=vmbr0";
const DRIVE: &str = "data:100/vm-100-cloudinit.qcow2,media=cdrom";

fn vm(running: bool) -> State {
    let options = [("scsi0", DISK), ("net0", NIC), ("ide2", DRIVE), ("cipassword", "**********")];
    State { node: "pve1".into(), config: options.into_iter().collect(), running, pool: None }
}

fn wanted(options: &[(&str, &str)]) -> Wanted {
    let mut wanted = Wanted { may_restart: true, ..Wanted::default() };
    for (option, text) in options {
        wanted.option(option, Want::Set((*text).to_owned()));
    }
    wanted
}

fn steps(state: &State, options: &[(&str, &str)]) -> Vec<String> {
    let show = |operation: &Operation| match operation {
        Operation::Configure(edits) => {
            let sent = edits.iter().map(|edit| match &edit.after {
                Want::Set(text) => format!("{}={text}", edit.option),
                _ => format!("-{}", edit.option),
            });
            sent.collect::<Vec<_>>().join(" ")
        }
        other => other.phrase(crate::GuestKind::Vm),
    };
    plan(state, &wanted(options)).unwrap().operations.iter().map(show).collect()
}

#[test]
fn what_is_already_so_is_not_written() {
    let same = [
        ("scsi0", "data:2,discard=on,ssd=0,format=qcow2"),
        ("net0", "bridge=vmbr0,model=virtio,firewall=false"),
        ("ide2", "data:cloudinit"),
        ("cores", "1"),
        ("cipassword", "secret"),
        ("tags", ""),
    ];
    assert_eq!(steps(&vm(true), &same), [""; 0]);
}

#[test]
fn an_edit_keeps_the_volume_and_the_mac_address() {
    assert_eq!(
        steps(&vm(false), &[("scsi0", "data:4,ssd=1"), ("net0", "e1000,bridge=vmbr1")]),
        [
            "grows scsi0 to 4G",
            "net0=e1000=BC:24:11:5D:79:CC,bridge=vmbr1 scsi0=data:100/vm-100-disk-0.qcow2,ssd=1"
        ]
    );
}

#[test]
fn an_option_is_sent_as_it_was_written() {
    assert_eq!(steps(&vm(false), &[("agent", "1"), ("cpu", "host")]), ["agent=1 cpu=host"]);
}

const KEY: &str = "AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA";

#[test]
fn ssh_keys_get_their_own_encoding() {
    let keys = format!("ssh-ed25519 {KEY} user+a@example.test\r\n\nssh-ed25519 {KEY} a:b\n");
    assert_eq!(
        steps(&vm(false), &[("sshkeys", &keys)]),
        [format!(
            "sshkeys=ssh-ed25519%20{KEY}%20user%2Ba%40example.test%0Assh-ed25519%20{KEY}%20a%3Ab"
        )]
    );
}

#[test]
fn a_key_that_is_cut_anywhere_is_refused() {
    super::scalar::check_keys(&format!("\nno-pty ssh-ed25519 {KEY}")).unwrap();
    assert!(super::scalar::check_keys(&format!("# ssh-ed25519 {KEY}")).is_err());
    for length in 0..KEY.len() {
        let cut = format!("ssh-ed25519 {} comment", &KEY[..length]);
        assert!(super::scalar::check_keys(&cut).is_err(), "{cut}");
    }
}

#[test]
fn restarts_are_announced_only_where_they_can_happen() {
    let last = |options| steps(&vm(true), options).pop().unwrap();
    assert_eq!(last(&[("tags", "web")]), "tags=web");
    assert_eq!(last(&[("cores", "2"), ("name", "a")]), "restarts the VM to apply cores");
    assert_eq!(last(&[("net1", "virtio")]), "restarts the VM if net1 cannot change while it runs");
    assert_eq!(
        steps(&vm(true), &[("ide2", "other:cloudinit")]),
        [
            "restarts the VM: it must be off to change ide2",
            "-ide2",
            "ide2=other:cloudinit",
            "starts the VM"
        ]
    );
    let forbidden = Wanted { may_restart: false, ..wanted(&[("cores", "2")]) };
    let plan = plan(&vm(true), &forbidden).unwrap();
    assert_eq!((plan.operations.len(), plan.deferred), (1, vec!["cores".to_owned()]));
}

#[test]
fn what_pve_would_refuse_or_lose_is_refused_first() {
    for (option, text, complaint) in [
        ("scsi0", "data:1", "cannot shrink from 2G to 1G"),
        ("scsi0", "none,media=cdrom", "would displace the disk"),
        ("scsi0", "data:cloudinit", "would displace the disk"),
        ("ide2", "data:1", "that of the cloudinit drive"),
        ("virtio0", "data:1,ssd=1", "cannot have `ssd`"),
        ("scsi31", "data:1", "no option or slot"),
        ("boot", "order=scsi5", "does not have"),
        ("name", "a_b", "not a valid name"),
        ("tags", "bad tag!", "not a valid tag"),
        ("ipconfig0", "ip=192.0.2.5", "prefix length"),
        ("net0", "virtio=01:00:00:00:00:01", "unicast"),
        ("sshkeys", "not a key", "not a public key"),
    ] {
        let fault = plan(&vm(false), &wanted(&[(option, text)])).unwrap_err();
        assert!(fault.diagnostic.summary().contains(complaint), "{}", fault.diagnostic);
    }
}

#[test]
fn a_password_shows_nowhere() {
    let wanted = Wanted { replace_password: true, ..wanted(&[("cipassword", "hunter2")]) };
    let plan = plan(&vm(false), &wanted).unwrap();
    let vm = crate::Vm { id: "100".parse().unwrap(), state: vm(false), ha_managed: false };
    assert!(!plan.is_empty() && !format!("{plan:?}{:?}", plan.changes(&vm)).contains("hunter2"));
}

struct Model {
    state: State,
    /// Numbers the volumes and MAC addresses. A volume keeps its number when it moves.
    made: u32,
}

impl Model {
    fn perform(&mut self, operation: &Operation) {
        match operation {
            Operation::Configure(edits) => edits.iter().for_each(|edit| self.edit(edit)),
            Operation::GrowDisk { slot, size } => {
                assert!(self.state.config.volume(slot).unwrap().size <= Some(*size));
                self.change(slot, "size", &size.to_string());
            }
            Operation::MoveDisk { slot, storage, format } => {
                let old = self.state.config.volume(slot).unwrap().id;
                let name = split_volume(&old).1.split('.').next().unwrap();
                self.change(
                    slot,
                    "file",
                    &format!("{storage}:{name}.{}", format.as_deref().unwrap_or("raw")),
                );
            }
            Operation::Start => assert!(!std::mem::replace(&mut self.state.running, true)),
            Operation::Stop { .. } => self.state.running = false,
            Operation::Restart { .. } => assert!(self.state.running),
            Operation::Migrate { node } => self.state.node.clone_from(node),
            Operation::ChangePool { to, .. } => self.state.pool.clone_from(to),
            Operation::MakeTemplate => unreachable!("it is never asked for"),
        }
    }

    fn change(&mut self, slot: &str, property: &str, value: &str) {
        let mut drive = self.state.config.properties(slot).unwrap();
        drive.set(property, value).unwrap();
        self.state.config.options.insert(slot.to_owned(), drive.to_string());
    }

    fn edit(&mut self, Edit { option, after, .. }: &Edit) {
        self.made += 1;
        let old = self.state.config.volume(option);
        self.state.config.options.remove(option);
        if let Want::Set(text) = after {
            let stored = match spec(crate::GuestKind::Vm, option).unwrap().shape {
                Shape::Drive => self.drive(text, old.as_ref().and_then(|old| old.size)),
                Shape::Nic if !text.contains(':') => {
                    format!("{text},macaddr=BC:24:11:00:00:{:02X}", self.made % 256)
                }
                Shape::Set(_) => text.to_lowercase(),
                _ => text.clone(),
            };
            self.state.config.options.insert(option.clone(), stored);
        }
        let new = self.state.config.volume(option).map(|new| new.id);
        if let Some(old) =
            old.filter(|old| Some(&old.id) != new.as_ref() && family(option) != "unused")
        {
            let mut slots = (0..256).map(|number| format!("unused{number}"));
            let free = slots.find(|slot| self.state.config.raw(slot).is_none()).unwrap();
            self.state.config.options.insert(free, old.id);
        }
    }

    fn drive(&self, text: &str, old_size: Option<Size>) -> String {
        let mut drive = PropertyString::parse(text, "file");
        let file = drive.get("file").unwrap().to_owned();
        let (storage, path) = split_volume(&file);
        let format = drive.remove("format").unwrap_or("raw".into());
        let mut size = old_size;
        if is_cloud_init(&file) {
            assert_eq!(self.state.config.cloud_init_slot(), None, "a second cloud-init drive");
            return format!("{}:vm-100-cloudinit.{format},media=cdrom", storage.unwrap());
        } else if path.parse::<f64>().is_ok() {
            assert_eq!(old_size, None, "allocated over a disk");
            let is_import = drive.remove("import-from").is_some();
            size = Size::parse(&if is_import { "64M".into() } else { format!("{path}G") });
            drive
                .set("file", &format!("{}:disk-{}.{format}", storage.unwrap(), self.made))
                .unwrap();
        }
        if let Some(size) = size {
            drive.set("size", &size.to_string()).unwrap();
        }
        drive.to_string()
    }

    fn data(&self) -> BTreeSet<String> {
        let number = |id: &str| split_volume(id).1.split('.').next().unwrap().to_owned();
        self.state.config.volumes().iter().map(|volume| number(&volume.id)).collect()
    }
}

fn any_wanted(random: &mut Rng) -> Wanted {
    let disks: &[&str] = &[
        "",
        "a:1",
        "a:4,backup=0",
        "b:4,format=qcow2",
        "b:8,cache=writeback",
        "a:0.5,discard=on",
        "a:0,import-from=local:import/x.qcow2",
        "none,media=cdrom",
        "local:iso/x.iso,media=cdrom",
    ];
    let choices: &[(&str, &[&str])] = &[
        ("scsi0", disks),
        ("scsi1", disks),
        ("ide2", disks),
        ("virtio0", &disks[..7]),
        ("ide0", &["", "a:cloudinit", "b:cloudinit"]),
        ("efidisk0", &["", "a:1,efitype=4m", "b:1,efitype=4m"]),
        ("unused0", &[""]),
        ("net0", &["", "virtio,bridge=vmbr0", "e1000,bridge=vmbr1,tag=5,firewall=1"]),
        ("cores", &["", "1", "2"]),
        ("memory", &["512", "current=1024"]),
        ("agent", &["", "1", "enabled=0,type=virtio"]),
        ("tags", &["", "b,A", "a;b", "c"]),
        ("protection", &["", "0", "0", "true"]),
        ("description", &["", "two\r\nlines \n"]),
        (
            "sshkeys",
            &[
                "",
                "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA a+b c%20\n",
            ],
        ),
        ("cipassword", &["", "secret"]),
        ("nameserver", &["", "192.0.2.1,192.0.2.2"]),
    ];
    let mut wanted = Wanted {
        running: random.choice([None, Some(true), Some(false)]).unwrap(),
        may_restart: random.u8(..4) > 0,
        node: random.choice([None, None, Some("pve2".to_owned())]).unwrap(),
        pool: random.choice([Want::Keep, Want::Unset, Want::Set("p".to_owned())]).unwrap(),
        ..Wanted::default()
    };
    for (option, texts) in choices {
        if random.u8(..4) == 0 {
            wanted.option(option, Want::Set((*random.choice(*texts).unwrap()).to_owned()));
        }
    }
    for (option, property, text) in
        [("scsi0", "size", "16G"), ("net0", "mtu", "9000"), (CLOUD_INIT, "slot", "ide2")]
    {
        if random.u8(..8) == 0 {
            wanted.property(option, property, Want::Set(text.to_owned()));
        }
    }
    wanted
}

#[test]
fn any_sequence_converges_and_loses_only_what_it_named() {
    let mut applied = 0;
    for seed in 0..300 {
        let mut random = Rng::with_seed(seed);
        let mut model = Model { state: vm(false), made: 0 };
        for _ in 0..12 {
            let wanted = any_wanted(&mut random);
            let Ok(first) = plan(&model.state, &wanted) else { continue };
            let (before, data) = (model.state.clone(), model.data());
            first.operations.iter().for_each(|operation| model.perform(operation));
            applied += 1;

            let effects: Vec<Effect> = first.operations.iter().map(Operation::effect).collect();
            for lost in data.difference(&model.data()) {
                let names_it = |effect: &Effect| matches!(effect, Effect::Destroy { lost: named } if named.concat().contains(&format!("{lost}.")));
                assert!(effects.iter().any(names_it), "seed {seed}: {lost} in {first:?}");
            }
            if before.config.raw("net0").and(model.state.config.raw("net0")).is_some() {
                assert_eq!(before.config.mac_addresses(), model.state.config.mac_addresses());
            }
            if !wanted.may_restart && wanted.running != Some(false) {
                assert!(!effects.contains(&Effect::Disrupt), "seed {seed}: {first:?}");
            }
            // A disk that was just detached may have taken the number of the unused one.
            let mut again = wanted;
            again.options.remove("unused0");
            let second = plan(&model.state, &again).unwrap();
            assert!(second.is_empty(), "seed {seed}: {first:?}, then {second:?}");
        }
    }
    assert!(applied > 1500, "only {applied} plans were possible");
}
