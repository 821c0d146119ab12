//! `kill -9` at random points of an apply, judged by the cluster and by what the provisioners did.

use std::collections::BTreeMap;
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::lab::{CLONE, HEAD, Lab};
use crate::backends::use_server;

const GUESTS: usize = 6;

fn main_tf() -> String {
    let block = |name: &str, after: &str| {
        format!(
            "resource \"proxmox_virtual_environment_vm\" \"{name}\" {{\ncount = {}\nnode_name = \"pve1\"\n\
             name = \"{name}${{count.index}}\"\ndepends_on = [{after}]\n{CLONE}\n\
             provisioner \"local-exec\" {{\ncommand = \"echo ran >>${{self.name}}.log\"\n}}\n}}\n",
            GUESTS / 2
        )
    };
    format!("{HEAD}{}{}", block("a", ""), block("b", "proxmox_virtual_environment_vm.a"))
}

/// Each stored guest's name, id, and whether it is finished.
fn stored(lab: &Lab) -> Vec<(String, i64, bool)> {
    let state =
        serde_json::from_str(&lab.run(&["state", "pull"]).exits(0).stdout).unwrap_or(Value::Null);
    let resources = state["resources"].as_array().into_iter().flatten();
    let guest = |it: &Value| {
        let text = |name: &str| it["attributes"][name].as_str().unwrap().to_owned();
        (text("name"), text("id").parse().unwrap(), it["status"].is_null())
    };
    resources.flat_map(|resource| resource["instances"].as_array().unwrap()).map(guest).collect()
}

/// Applies until one run gets through, killing each after `delay`. Gives the kills, and how long
/// the last run took.
fn round(lab: &Lab, mut delay: impl FnMut() -> Duration) -> (usize, Duration) {
    // A guest that is made again gets another UUID, and its provisioner writes another line.
    let evidence = |name: &str, id| {
        (lab.option(id, "smbios1").unwrap(), lab.project.read(&format!("{name}.log")))
    };
    let mut finished = BTreeMap::new();
    for kills in 0.. {
        let mut command = lab.project.command(&["apply", "-auto-approve", "-parallelism=2"]);
        let log = std::fs::File::create(lab.project.path("output")).unwrap();
        let mut apply =
            command.stdout(log.try_clone().unwrap()).stderr(Stdio::from(log)).spawn().unwrap();
        let (started, delay) = (Instant::now(), delay());
        while started.elapsed() < delay && apply.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_micros(200));
        }
        apply.kill().unwrap();
        let (code, took) = (apply.wait().unwrap().code(), started.elapsed());
        lab.sandbox.settle();
        let (output, stored, guests) = (lab.project.read("output"), stored(lab), lab.guests());
        assert!(matches!(code, None | Some(0)), "{output}");
        assert!(
            guests.iter().all(|id| stored.iter().any(|it| it.1 == *id)),
            "a guest is stranded:\n{output}"
        );
        for line in
            output.lines().filter(|line| line.contains("Creation complete") && line.ends_with(']'))
        {
            assert!(
                stored.iter().any(|it| it.2 && line.ends_with(&format!("[id={}]", it.1))),
                "{line}"
            );
        }
        let now = stored
            .iter()
            .filter(|it| it.2)
            .map(|(name, id, _)| (name.clone(), evidence(name, *id)));
        let now: BTreeMap<_, _> = now.collect();
        assert!(
            finished.iter().all(|(name, then)| now.get(name) == Some(then)),
            "lost or made twice:\n{output}"
        );
        finished = now;
        if code.is_some() {
            assert_eq!((finished.len(), guests.len()), (GUESTS, GUESTS));
            return (kills, took);
        }
    }
    unreachable!()
}

/// `STEAD_KILLS` sets their number. Every other round keeps its state in the http backend.
#[test]
fn no_finished_guest_is_lost_or_made_twice_by_a_kill() {
    let wanted = std::env::var("STEAD_KILLS").map_or(8, |count| count.parse().unwrap());
    let (mut random, mut kills, mut whole) = (fastrand::Rng::with_seed(1), 0, None::<Duration>);
    for number in 0.. {
        let lab = Lab::new();
        lab.project.write("main.tf", main_tf());
        let _server = (number % 2 == 1).then(|| use_server(&lab.project));
        let mut stretch = 0.5;
        let (more, took) = round(&lab, || {
            // The delays grow, so that a run gets through however busy the machine has become.
            stretch *= 1.15;
            whole.map_or(Duration::MAX, |whole| whole.mul_f64(stretch * random.f64()))
        });
        whole.get_or_insert(took);
        kills += more;
        if kills >= wanted && number >= 2 {
            return println!("{kills} kills in {number} applies");
        }
    }
}
