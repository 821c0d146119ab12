//! Finding and changing VMs in the sandbox. The front ends' tests cover whole life cycles.
#![cfg(test)]

use stead_core::{Cancel, Effect, Env, Result};
use stead_pve::{Cloning, Cluster, Destruction, Job, NewId, Timeouts, Vm, Want, Wanted, plan};
use stead_pve_api::{Clusters, Credentials, Endpoint, Method, Params, Settings, VmId, path};
use stead_sandbox::{Fault, Options, Sandbox};

fn start(nodes: usize) -> (Sandbox, Cluster) {
    let sandbox = Sandbox::start(Options { nodes, ..Options::for_tests() }).unwrap();
    let settings = || -> Result<Settings> {
        let login = Credentials::token(&sandbox.token())?;
        let mut settings = Settings::new(Endpoint::parse(&sandbox.url())?, login);
        settings.tls.insecure = true;
        Ok(settings)
    };
    let client = Clusters::new(Env::default(), Cancel::default()).connect(settings).unwrap();
    (sandbox, Cluster::new(client))
}

fn job() -> Job<'static> {
    Job { watcher: &(), timeouts: Timeouts::default() }
}

fn wanted(options: &[(&str, &str)]) -> Wanted {
    let mut wanted = Wanted::default();
    wanted.may_restart = true;
    for (option, text) in options {
        wanted.option(option, Want::Set((*text).to_owned()));
    }
    wanted
}

fn clone(cluster: &Cluster, node: &str, name: &str) -> Vm {
    let template = cluster.observe(VmId::new(9000).unwrap()).unwrap().unwrap();
    let cloning =
        Cloning { node: node.into(), name: Some(name.into()), full: Some(true), ..<_>::default() };
    cluster.clone_vm(&template, &NewId::Next, &cloning, &job()).unwrap()
}

fn change(cluster: &Cluster, vm: &Vm, wanted: &Wanted) -> Result<Vm> {
    let plan = plan(&vm.state, wanted)?;
    cluster.apply(vm, &plan, &job())?;
    cluster.observe_again(vm, &plan)
}

fn running(cluster: &Cluster, options: &[(&str, &str)]) -> Vm {
    let mut wanted = wanted(options);
    wanted.running = Some(true);
    change(cluster, &clone(cluster, "pve1", "web"), &wanted).unwrap()
}

#[test]
fn names_are_not_taken_from_the_lagging_list() {
    let (sandbox, cluster) = start(3);
    let old = clone(&cluster, "pve1", "old");
    let far = clone(&cluster, "pve3", "far");
    sandbox.refresh_status();
    sandbox.inject(Fault::FrozenStatus);
    cluster.destroy(&old, Destruction::default(), &job()).unwrap();
    assert_eq!(clone(&cluster, "pve2", "new").id, old.id);
    let nodes = |name| -> Vec<String> {
        cluster
            .find_by_name(stead_pve::GuestKind::Vm, name)
            .unwrap()
            .into_iter()
            .map(|guest| guest.node)
            .collect()
    };
    assert_eq!((nodes("old"), nodes("new")), (vec![], vec!["pve2".to_owned()]));

    sandbox.inject(Fault::DeadProxy { node: far.state.node });
    assert_eq!(nodes("far"), ["pve3"]);
}

#[test]
fn a_plan_is_not_applied_over_somebody_elses_change() {
    let (_sandbox, cluster) = start(1);
    let vm = clone(&cluster, "pve1", "web");
    let theirs = change(&cluster, &vm, &wanted(&[("scsi1", "local-lvm:1")])).unwrap();
    let error = change(&cluster, &vm, &wanted(&[("scsi1", "local-lvm:2")])).unwrap_err();
    assert!(error.summary().contains("checksum mismatch"), "{error}");
    assert_eq!(cluster.observe(vm.id).unwrap().unwrap(), theirs);
}

#[test]
fn a_failed_hot_unplug_ends_in_the_announced_restart() {
    let (sandbox, cluster) = start(1);
    let vm = running(&cluster, &[("scsi1", "local-lvm:1")]);
    sandbox.inject(Fault::HungGuest { vmid: None });
    let impatient = Timeouts { shutdown: std::time::Duration::ZERO, ..Timeouts::default() };
    let plan = plan(&vm.state, &wanted(&[("scsi1", "")])).unwrap();
    cluster.apply(&vm, &plan, &Job { timeouts: impatient, ..job() }).unwrap();
    let now = cluster.observe(vm.id).unwrap().unwrap().state;
    assert!(now.running && now.config.raw("unused0").is_some());
}

#[test]
fn a_vm_that_was_stopped_for_work_that_fails_runs_again() {
    let (_sandbox, cluster) = start(1);
    let vm = running(&cluster, &[]);
    assert!(change(&cluster, &vm, &wanted(&[("scsi0", "nowhere:8,ssd=1,backup=0")])).is_err());
    assert!(cluster.observe(vm.id).unwrap().unwrap().state.running);
}

#[test]
fn the_disk_of_another_vm_is_neither_moved_nor_counted_as_lost() {
    let (_sandbox, cluster) = start(1);
    let owner = clone(&cluster, "pve1", "owner");
    let volume = owner.state.config.volume("scsi0").unwrap().id;
    let borrower = clone(&cluster, "pve1", "borrower");
    let borrower = change(&cluster, &borrower, &wanted(&[("scsi1", &volume)])).unwrap();
    let error = change(&cluster, &borrower, &wanted(&[("scsi1", "local:8")])).unwrap_err();
    assert!(error.summary().contains("belongs to another guest"), "{error}");
    let lost = vec!["scsi0 (local-lvm:vm-101-disk-0, 8G)".to_owned()];
    assert_eq!(
        Destruction::default().describe(&borrower).unwrap().effect,
        Effect::Destroy { lost }
    );
}

#[test]
fn a_new_vms_password_is_not_stored_in_clear_text() {
    let (_sandbox, cluster) = start(1);
    let wanted = wanted(&[("cipassword", "hunter2"), ("ide2", "local-lvm:cloudinit")]);
    let vm = cluster.create_vm("pve1", &NewId::Random(500..=501), &wanted, &job()).unwrap();
    change(&cluster, &vm, &wanted).unwrap();
    let dump = path!["nodes", "pve1", "qemu", vm.id, "cloudinit", "dump"];
    let dump = cluster.client().request(Method::Get, &dump, &Params::new().with("type", "user"));
    let dump = dump.unwrap().to_string();
    assert!(dump.contains("password: ") && !dump.contains("hunter2"), "{dump}");
    assert!((500..=501).contains(&vm.id.get()));
}
