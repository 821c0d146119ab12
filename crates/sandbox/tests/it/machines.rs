use std::sync::{Arc, Mutex};

use stead_sandbox::{Boot, DataId, Machines};

use crate::support::Lab;

const KEY: &str =
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA a@b";

#[derive(Default)]
struct Spy {
    boots: Mutex<Vec<Boot>>,
    calls: Mutex<Vec<String>>,
}

impl Spy {
    fn note(&self, call: String) {
        self.calls.lock().unwrap().push(call);
    }

    fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.calls.lock().unwrap())
    }

    fn last_boot(&self) -> Boot {
        self.boots.lock().unwrap().last().unwrap().clone()
    }
}

impl Machines for Spy {
    fn boot(&self, guest: &Boot) -> Result<(), String> {
        self.boots.lock().unwrap().push(guest.clone());
        if guest.hostname == "broken" { Err("no namespaces here".into()) } else { Ok(()) }
    }

    fn halt(&self, vmid: u32) {
        self.note(format!("halt {vmid}"));
    }

    fn copy(&self, from: DataId, to: DataId) -> Result<(), String> {
        self.note(format!("copy {from} {to}"));
        Ok(())
    }

    fn snippets(&self, _node: &str, _folder: &str) -> Vec<(String, u64)> {
        vec![("copied.yaml".into(), 10)]
    }

    fn remove_snippet(&self, node: &str, folder: &str, name: &str) {
        self.note(format!("remove {node} {folder}{name}"));
    }

    fn erase(&self, data: DataId) {
        self.note(format!("erase {data}"));
    }
}

fn watched() -> (Lab, Arc<Spy>) {
    let spy = Arc::new(Spy::default());
    let lab = Lab::with(|options| options.machines = spy.clone());
    lab.clone_vm(100);
    (lab, spy)
}

#[test]
fn a_guest_boots_with_its_cloud_init_settings_and_halts_with_the_sandbox() {
    let (lab, spy) = watched();
    let key = KEY.replace(' ', "%20").replace('@', "%40");
    lab.ok("PUT ~/qemu/100/config", &format!("name=web.example.test&ciuser=deploy&sshkeys={key}&ipconfig0=ip=192.0.2.5/24,gw=192.0.2.1"));
    lab.ok("POST ~/qemu/100/status/start", "");
    let boot = spy.last_boot();
    assert_eq!(
        (boot.hostname.as_str(), boot.user.as_deref(), &boot.keys[..]),
        ("web", Some("deploy"), &[KEY.to_owned()][..])
    );
    assert_eq!(
        (boot.address, boot.gateway),
        ("192.0.2.5/24".parse().ok(), "192.0.2.1".parse().ok())
    );
    drop(lab);
    assert_eq!(spy.take(), ["halt 100"]);
}

#[test]
fn without_a_cloud_init_drive_the_settings_reach_nobody() {
    let (lab, spy) = watched();
    lab.ok("PUT ~/qemu/100/config", "delete=ide2&ciuser=deploy&ipconfig0=ip=192.0.2.5/24");
    lab.ok("POST ~/qemu/100/status/start", "");
    assert_eq!(
        (spy.last_boot().user, spy.last_boot().address),
        (None, "198.18.1.1/15".parse().ok())
    );
}

#[test]
fn a_failed_boot_fails_the_task() {
    let (lab, _) = watched();
    lab.ok("PUT ~/qemu/100/config", "name=broken");
    assert_eq!(lab.task("POST ~/qemu/100/status/start", ""), "no namespaces here");
    assert_eq!(lab.ok("GET ~/qemu/100/status/current", "")["status"], "stopped");
}

#[test]
fn data_follows_snapshots_and_goes_with_the_vm() {
    let (lab, spy) = watched();
    lab.ok("POST ~/qemu/100/status/start", "");
    let first = spy.last_boot().data;
    lab.ok("POST ~/qemu/100/snapshot", "snapname=before");
    let saved = spy.take()[0].strip_prefix(&format!("copy {first} ")).unwrap().to_owned();

    lab.ok("POST ~/qemu/100/snapshot/before/rollback", "start=1");
    let second = spy.last_boot().data;
    assert_eq!(
        spy.take(),
        ["halt 100".into(), format!("copy {saved} {second}"), format!("erase {first}")]
    );

    lab.ok("POST ~/qemu/100/status/stop", "");
    lab.ok("DELETE ~/qemu/100", "");
    assert_eq!(
        spy.take(),
        ["halt 100".into(), format!("erase {saved}"), format!("erase {second}")]
    );
}

#[test]
fn a_snippet_copied_to_the_node_is_found() {
    let (lab, _) = watched();
    lab.ok("PUT ~/qemu/100/config", "cicustom=vendor=local:snippets/copied.yaml");
    assert_eq!(lab.task("POST ~/qemu/100/status/start", ""), "OK");
}

#[test]
fn a_container_boots_with_its_name_keys_and_address_and_so_does_its_clone() {
    let (lab, spy) = watched();
    lab.container(
        200,
        &format!("hostname=db&ssh-public-keys={KEY}&net0=name=eth0,bridge=vmbr0,ip=192.0.2.7/24"),
    );
    lab.ok("POST ~/lxc/200/clone", "newid=201&hostname=copy");
    for (vmid, name) in [(200, "db"), (201, "copy")] {
        lab.ok(&format!("POST ~/lxc/{vmid}/status/start"), "");
        let boot = spy.last_boot();
        assert_eq!(
            (boot.hostname.as_str(), boot.user.as_deref(), &boot.keys[..]),
            (name, Some("root"), &[KEY.to_owned()][..])
        );
        assert_eq!(boot.address.unwrap().to_string(), "192.0.2.7/24");
    }
    lab.ok("PUT ~/lxc/201/config", "net0=name=eth0,bridge=vmbr0,ip=192.0.2.8/24");
    assert_eq!(spy.last_boot().address.unwrap().to_string(), "192.0.2.8/24");
    assert_eq!(lab.ok("GET ~/lxc/201/interfaces", "")[1]["inet"], "192.0.2.8/24");
}

#[test]
fn a_restored_guest_boots_from_a_copy_of_what_was_backed_up() {
    let (lab, spy) = watched();
    lab.ok("POST ~/qemu/100/status/start", "");
    let original = spy.last_boot().data;
    lab.ok("POST ~/vzdump", "vmid=100&storage=local");
    let saved =
        spy.take().pop().unwrap().strip_prefix(&format!("copy {original} ")).unwrap().to_owned();
    lab.ok("POST ~/qemu", &format!("vmid=101&archive={}&start=1", lab.volumes("local")[0]));
    assert_eq!(spy.take(), [format!("copy {saved} {}", spy.last_boot().data)]);
    lab.ok(&format!("DELETE ~/storage/local/content/{}", lab.volumes("local")[0]), "");
    assert_eq!(spy.take(), [format!("erase {saved}")]);
}

#[test]
fn deleting_a_snippet_deletes_its_file_on_the_node() {
    let (lab, spy) = watched();
    lab.ok("DELETE ~/storage/local/content/local:snippets/copied.yaml", "");
    assert_eq!(spy.take(), ["remove pve1 /var/lib/vz/snippets/copied.yaml"]);
}
