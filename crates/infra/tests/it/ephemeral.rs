//! Ephemeral resources and write-only arguments.

use std::sync::Arc;

use stead_backends::Cipher;
use stead_core::lock;
use stead_infra::{Goal, Plan};

use crate::rig::{Rig, thing};

fn ticket(label: &str, name: &str) -> String {
    format!("ephemeral \"mock_ticket\" \"{label}\" {{ name = \"{name}\" }}\n")
}

const TOKEN: &str = "token = ephemeral.mock_ticket.t.code";

#[test]
fn a_secret_reaches_the_provider_and_no_file() {
    let rig = Rig::new(&(ticket("t", "x") + &thing("a", "a", TOKEN)));
    rig.plan().write(&rig.path("saved"), &Cipher::default()).unwrap();
    assert_eq!(rig.moments("t"), ["ticket open x", "ticket close x"]);
    let saved = Plan::read(&rig.engine, &rig.path("saved"), &Cipher::default()).unwrap().unwrap();
    rig.engine.apply(&saved, &mut rig.store().unwrap()).unwrap();
    assert_eq!(rig.moments("t"), ["ticket open x", "token hush-x for a", "ticket close x"]);
    assert!(!(rig.read("saved") + &rig.read("terraform.tfstate")).contains("hush"));
    assert_eq!((rig.stored(), rig.actions()), (vec!["mock_thing.a".to_owned()], vec![]));
}

#[test]
fn an_argument_that_is_stored_refuses_it() {
    let rig =
        Rig::new(&(ticket("t", "x") + &thing("a", "a", "note = ephemeral.mock_ticket.t.code")));
    assert!(rig.error().starts_with("main.tf:4:8: `note` would store an ephemeral value"));
    assert!(rig.moments("ticket").is_empty());
}

#[test]
fn it_waits_for_what_it_depends_on_and_closes_in_reverse_even_after_a_failure() {
    let tickets = ticket("first", "${mock_thing.a.name}")
        + &ticket("t", "${ephemeral.mock_ticket.first.code}");
    let rig = Rig::new(&(tickets + &thing("a", "a", "") + &thing("b", "b", TOKEN)));
    rig.cloud.fail_at("created b");
    assert!(rig.error().contains("boom"));
    assert_eq!(
        rig.moments("ticket"),
        ["ticket open a", "ticket open hush-a", "ticket close hush-a", "ticket close a"]
    );
}

#[test]
fn it_is_renewed_while_the_apply_runs() {
    let rig = Rig::new(&(ticket("t", "brief") + &thing("a", "a", TOKEN)));
    let (plan, cloud) = (rig.plan(), Arc::clone(&rig.cloud));
    rig.moments("");
    rig.cloud.watch(move |moment, _| {
        while moment == "create a" && !lock(&cloud.log).contains(&"ticket renew".to_owned()) {
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
        Ok(())
    });
    rig.engine.apply(&plan, &mut rig.store().unwrap()).unwrap();
    assert_eq!(
        rig.moments("ticket"),
        ["ticket open brief", "ticket renew", "ticket close renewed"]
    );
}

#[test]
fn a_provider_that_it_configures_can_still_destroy() {
    let provider =
        "provider \"mock\" {\n alias = \"far\"\n region = ephemeral.mock_ticket.t.name\n}\n";
    let rig =
        Rig::applied(&(ticket("t", "east") + provider + &thing("a", "a", "provider = mock.far")));
    rig.run(Goal::Destroy).unwrap();
    assert_eq!(rig.moments("leave"), ["leave a in east"]);
}
