//! Kills and faults at random points while twenty VMs are made. `STEAD_SEEDS` asks for more rounds.
#![expect(clippy::print_stdout, reason = "a failure shows its seed")]

use std::collections::BTreeSet;
use std::process::Stdio;
use std::time::Duration;

use stead_pve_api::Loose;
use stead_pve_api::Method::Get;
use stead_sandbox::{Fault, Stage};

use super::lab::{CLONE, Lab, seeds};

/// `None` is a kill.
fn mishaps(random: &mut fastrand::Rng) -> Vec<Option<Fault>> {
    let times = Some(random.u32(1..4));
    let request =
        || ["POST */clone", "* */config", "PUT */resize", "POST */start", "GET */status", "*"];
    let request = (*random.choice(&request()).unwrap()).to_owned();
    let task =
        (*random.choice(&["qmclone:*", "qmconfig:*", "resize:*", "qmstart:*"]).unwrap()).to_owned();
    let stage = random.choice([Stage::Queued, Stage::Claimed, Stage::Working]).unwrap();
    let faults = [
        Fault::DropAfter { request: request.clone(), times },
        Fault::DropBefore { request: request.clone(), times },
        Fault::Refuse {
            request,
            status: random.choice([500, 595, 596]).unwrap(),
            message: "no".into(),
            times,
        },
        Fault::FailTask { task: task.clone(), message: "no space left on device".into(), times },
        Fault::SlowTask { task, stage, seconds: Some(20.0) },
        Fault::DeadNode { node: "pve2".into() },
        Fault::DeadProxy { node: "pve2".into() },
        Fault::NoQuorum,
        Fault::HeldLock { vmid: random.choice([9000, 105]).unwrap(), times },
        Fault::SilentAgent { vmid: None },
        Fault::HungGuest { vmid: None },
        Fault::ExpireTickets,
        Fault::FrozenStatus,
        Fault::NoKvm,
    ];
    std::iter::once(None).chain(faults.map(Some)).collect()
}

fn round(seed: u64) {
    let (lab, mut random) = (Lab::with_nodes(3), fastrand::Rng::with_seed(seed));
    let disks =
        "disk {\ninterface = \"scsi0\"\nsize = 9\n}\ndisk {\ninterface = \"scsi1\"\nsize = 1\n}";
    let place = "node_name = count.index % 5 == 0 ? \"pve2\" : \"pve1\"";
    lab.declare(&format!("count = 20\n{place}\nstop_on_destroy = true\n{disks}\n{CLONE}"));
    // Every other round is a kill; the rest take the faults in turn.
    let all = mishaps(&mut random);
    let fault =
        all[usize::try_from(seed % 2 * (1 + seed / 2 % (all.len() as u64 - 1))).unwrap()].clone();
    let moment = random.usize(10..250);
    println!("seed {seed}: {fault:?} after {moment} requests");
    let mut command = lab.project.command(&["apply", "-auto-approve"]);
    let mut apply = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let mut until = |requests: usize| {
        let (started, patience) = (std::time::Instant::now(), Duration::from_secs(20));
        while lab.count("*") < requests
            && started.elapsed() < patience
            && apply.try_wait().unwrap().is_none()
        {
            std::thread::sleep(Duration::from_millis(2));
        }
    };
    until(moment);
    if let Some(fault) = fault {
        lab.sandbox.inject(fault);
        until(moment + 100);
        lab.sandbox.clear_faults();
    } else {
        apply.kill().unwrap();
    }
    apply.wait().unwrap();
    lab.apply();
    lab.sandbox.settle();

    let vms: Vec<_> = lab.guests().into_iter().map(|id| lab.vm(id)).collect();
    assert!(
        vms.len() == 20 && vms.iter().all(|vm| vm.state.running),
        "seed {seed}: {:?}",
        lab.guests()
    );
    for node in ["pve1", "pve2"] {
        let listed = lab.call(Get, &format!("nodes/{node}/storage/local-lvm/content"), &[]);
        let listed = listed.items().iter().filter(|it| it["vmid"].integer() != Some(9000));
        let stored: BTreeSet<String> = listed.filter_map(|it| it["volid"].text()).collect();
        let configs = vms.iter().filter(|vm| vm.state.node == node).map(|vm| &vm.state.config);
        let attached = configs.flat_map(|it| {
            ["scsi0", "scsi1", "ide2"].map(|slot| it.property(slot, "file").unwrap())
        });
        assert_eq!(stored, attached.collect(), "seed {seed} on {node}");
    }
}

#[test]
fn one_more_apply_gives_exactly_twenty_and_no_stray_disk() {
    seeds(2).for_each(round);
}
