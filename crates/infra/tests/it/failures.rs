//! Whatever goes wrong in an apply, the state holds what exists.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use stead_core::lock;

use crate::rig::{Rig, thing};

const LATE: &str = "lifecycle { create_before_destroy = true }";

fn three() -> String {
    thing("a", "a", "")
        + &thing("after", "after", "note = mock_thing.a.id")
        + &thing("apart", "apart", "")
}

#[test]
fn a_failure_stops_only_what_depends_on_it() {
    let rig = Rig::new(&three());
    rig.cloud.fail_at("create a");
    assert_eq!(rig.error(), "main.tf:2:10: mock_thing.a: boom");
    assert_eq!(rig.stored(), ["mock_thing.apart"]);
}

#[test]
fn a_half_made_object_is_tainted_and_then_replaced() {
    let rig = Rig::new(&three());
    rig.cloud.fail_at("created a");
    rig.error();
    assert_eq!(rig.stored(), ["mock_thing.a!", "mock_thing.apart"]);
    assert_eq!(rig.actions(), ["mock_thing.a DeleteThenCreate", "mock_thing.after Create"]);
}

#[test]
fn a_failed_update_taints_nothing() {
    let rig = Rig::applied(&thing("a", "a", ""));
    rig.cloud.fail_at("updated a");
    rig.write("main.tf", thing("a", "a", "note = \"new\"")).error();
    assert_eq!(rig.stored(), ["mock_thing.a"]);
    assert!(rig.read("terraform.tfstate").contains("\"new\""));
}

#[test]
fn a_failed_deletion_keeps_its_dependencies_but_not_its_siblings_from_being_replaced() {
    let version = |n| {
        thing("base", "base", "")
            + &thing("a", &format!("{n}${{count.index}}"), "count = 2\nnote = mock_thing.base.id")
    };
    let rig = Rig::applied(&version("old"));
    rig.cloud.fail_at("destroy old0");
    assert_eq!(rig.write("main.tf", version("new")).error(), "main.tf:5:1: mock_thing.a[0]: boom");
    assert_eq!(rig.cloud.names(), ["base", "new1", "old0"]);
    rig.write("main.tf", "").error();
    assert_eq!(rig.cloud.names(), ["base", "old0"]);
}

#[test]
fn under_create_before_destroy_the_old_object_is_never_lost() {
    for (moment, stored) in [
        ("create new", &["mock_thing.a"][..]),
        ("created new", &["mock_thing.a!", "mock_thing.a~"]),
        ("destroy old", &["mock_thing.a", "mock_thing.a~"]),
    ] {
        let rig = Rig::applied(&thing("a", "old", LATE));
        rig.cloud.fail_at(moment);
        rig.write("main.tf", thing("a", "new", LATE)).error();
        assert_eq!(rig.stored(), stored, "{moment}");
        rig.cloud.fail_at("");
        rig.apply().unwrap();
        assert_eq!(
            (rig.stored().len(), rig.cloud.names()),
            (1, vec!["new".to_owned()]),
            "{moment}"
        );
    }
}

#[test]
fn a_result_that_breaks_its_plan_is_reported_and_kept() {
    let rig = Rig::new(&thing("a", "a", "note = \"misreport\""));
    assert_eq!(
        rig.error(),
        "main.tf:3:8: mock_thing.a: the provider's result differs from its plan at `note`"
    );
    assert_eq!(rig.stored(), ["mock_thing.a"]);
}

#[test]
fn a_change_that_is_not_the_planned_one_is_not_made() {
    let rig = Rig::new(&thing("a", "a", "note = file(\"note\")"));
    let plan = rig.write("note", "planned").plan();
    rig.write("note", "edited since");
    let error = rig.engine.apply(&plan, &mut rig.store().unwrap()).unwrap_err().to_string();
    assert!(
        error.contains("no longer the one that was planned") && rig.cloud.names().is_empty(),
        "{error}"
    );
}

#[test]
fn a_panic_in_a_provider_loses_nothing() {
    let rig = Rig::new(&three());
    rig.cloud.watch(|moment, _| {
        assert_ne!(moment, "created a");
        Ok(())
    });
    assert!(rig.error().contains("crashed"));
    assert_eq!(rig.stored(), ["mock_thing.a!", "mock_thing.apart"]);
}

#[test]
fn a_cancel_finishes_what_is_in_flight_and_starts_nothing() {
    let mut rig = Rig::new(&three());
    rig.engine.parallelism = 1;
    rig.cloud.watch(|moment, call| {
        if moment == "create a" {
            call.cancel.cancel();
        }
        Ok(())
    });
    assert_eq!(rig.error(), "interrupted");
    assert_eq!(
        (rig.stored(), rig.cloud.names()),
        (vec!["mock_thing.a".to_owned()], vec!["a".to_owned()])
    );
    assert!(!rig.path(".terraform").exists());
}

#[test]
fn after_a_crash_at_any_moment_one_more_apply_leaves_exactly_what_is_wanted() {
    const FILES: [&str; 2] = ["terraform.tfstate", ".terraform/terraform.tfstate.journal"];
    let version = |n: &str| {
        thing("late", &format!("late {n}"), LATE)
            + &thing("early", &format!("early {n}"), "count = 2")
            + &thing(
                "edited",
                "edited",
                "note = \"${mock_thing.late.id}${mock_thing.early[1].id}\"",
            )
            + &thing(n, n, "")
    };
    let mut rig = Rig::applied(&version("one"));
    rig.engine.parallelism = 1;
    let crashes = Arc::new(Mutex::new(Vec::new()));
    let (seen, cloud, paths) =
        (Arc::clone(&crashes), Arc::clone(&rig.cloud), FILES.map(|it| rig.path(it)));
    rig.cloud.watch(move |moment, _| {
        let (disk, objects) = (paths.each_ref().map(std::fs::read), lock(&cloud.objects).clone());
        lock(&seen).push((moment.to_owned(), disk, objects));
        Ok(())
    });
    rig.write("main.tf", version("two")).apply().unwrap();
    assert!(lock(&crashes).len() > 18);
    for (moment, disk, objects) in lock(&crashes).drain(..) {
        let next = Rig::new(&version("two"));
        for (name, bytes) in FILES.iter().zip(disk) {
            let _ = bytes.map(|bytes| next.write(name, bytes));
        }
        *lock(&next.cloud.objects) = BTreeMap::clone(&objects);
        next.apply().unwrap();
        assert_eq!(next.cloud.names(), rig.cloud.names(), "{moment}");
        assert!(!next.plan().has_changes(), "{moment}");
    }
}
