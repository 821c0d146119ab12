//! The state file and its journal.

use std::os::unix::fs::PermissionsExt;
use std::sync::{Arc, Mutex};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};
use stead_core::lock;
use stead_infra::State;

use crate::rig::{Rig, thing};

const STATE: &str = "terraform.tfstate";
const JOURNAL: &str = ".terraform/terraform.tfstate.journal";

fn stored(rig: &Rig) -> Value {
    serde_json::from_str(&rig.read(STATE)).unwrap()
}

#[test]
fn a_save_keeps_the_lineage_and_a_private_copy_of_the_old_state() {
    let rig = Rig::applied(&thing("a", "a", ""));
    let (text, first) = (rig.read(STATE), stored(&rig));
    rig.apply().unwrap();
    assert_eq!(rig.read(STATE), text);
    rig.write("main.tf", thing("b", "b", "")).apply().unwrap();
    assert_eq!(stored(&rig)["lineage"], first["lineage"]);
    assert!(stored(&rig)["serial"].as_u64() > first["serial"].as_u64());
    assert_eq!(rig.read("terraform.tfstate.backup"), text);
    for name in [STATE, "terraform.tfstate.backup"] {
        assert_eq!(rig.path(name).metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
}

#[test]
fn a_plan_leaves_no_file_behind() {
    let rig = Rig::new(&thing("a", "a", ""));
    rig.plan();
    assert_eq!(std::fs::read_dir(rig.folder.path()).unwrap().count(), 2);
}

#[test]
fn unknown_fields_and_the_registry_survive_an_update() {
    let rig = Rig::applied(&(thing("a", "a", "") + "output \"o\" { value = 1 }"));
    let mut state = stored(&rig);
    let provider = json!("provider[\"registry.terraform.io/test/mock\"]");
    state["resources"][0]["provider"] = provider.clone();
    let places = ["", "/outputs/o", "/resources/0", "/resources/0/instances/0"];
    for place in places {
        state.pointer_mut(place).unwrap()["future"] = json!({"k": [1]});
    }
    rig.write(STATE, format!("\u{feff}{state:#}").replace('\n', "\r\n"));
    rig.write("main.tf", thing("a", "a", "note = 2") + "output \"o\" { value = 2 }")
        .apply()
        .unwrap();
    let state = stored(&rig);
    for place in places {
        assert_eq!(state.pointer(place).unwrap()["future"], json!({"k": [1]}), "{place}");
    }
    assert_eq!((&state["resources"][0]["provider"], rig.output("o").as_str()), (&provider, "2"));
}

#[test]
fn another_providers_resource_is_kept_digit_for_digit() {
    let attributes = r#"{"big":123456789012345678901234567890.10}"#;
    let resource = format!(
        r#"{{"mode":"managed","type":"x_y","name":"z","provider":"provider[\"h.example/n/x\"]",
            "instances":[{{"schema_version":7,"attributes":{attributes},"private":"e30="}}]}}"#
    );
    let text = format!(r#"{{"version":4,"lineage":"l","serial":1,"resources":[{resource}]}}"#);
    let rig = Rig::new("");
    assert!(
        rig.write(STATE, &text).error().contains("the provider `h.example/n/x` is not built in")
    );
    assert_eq!(rig.read(STATE), text);
    let written = rig.state().to_json().unwrap();
    assert!(written.contains(attributes) && written.contains("e30="), "{written}");
}

#[test]
fn a_state_that_cannot_be_read_whole_is_refused_and_left() {
    let rig = Rig::applied(&thing("a", "a", "password = \"hunter2\""));
    let good = rig.read(STATE);
    for (text, reason) in [
        (good[..good.len() / 2].to_owned(), "it ends too early"),
        (format!("<<<<<<< HEAD\n{good}"), "it is not JSON at line 1"),
        ("\"hunter2\"".to_owned(), "it does not have the shape of a state"),
        ("{}".to_owned(), "it has no `version`"),
        (good.replace("\"version\":4", "\"version\":5"), "the newer format version 5"),
        (good.replace("\"version\":4", "\"version\":3"), "the old format version 3"),
        (
            good.replace("\"schema_version\":0", "\"schema_version\":9"),
            "a newer version of its provider",
        ),
        (r#"{"encryption_version": "v0"}"#.to_owned(), "no key is configured for it"),
    ] {
        let error = rig.write(STATE, &text).error();
        assert!(error.contains(reason) && !error.contains("hunter2"), "{error}");
        assert_eq!((rig.read(STATE), rig.moments("")), (text, vec![]));
    }
}

/// A rig whose files are as a kill left them when `a` was done and `b` half made.
fn killed() -> Rig {
    let mut rig = Rig::new(&(thing("a", "a", "") + &thing("b", "b", "")));
    rig.engine.parallelism = 1;
    let (disk, paths) = (Arc::new(Mutex::new(Vec::new())), [STATE, JOURNAL].map(|it| rig.path(it)));
    let copy = Arc::clone(&disk);
    rig.cloud.watch(move |moment, _| {
        if moment == "created b" {
            lock(&copy).extend(paths.iter().map(|path| std::fs::read(path).unwrap()));
        }
        Ok(())
    });
    rig.apply().unwrap();
    rig.cloud.fail_at("");
    let disk = lock(&disk).clone();
    rig.write(STATE, &disk[0]).write(JOURNAL, &disk[1]);
    rig
}

#[test]
fn readers_see_the_journal_and_the_next_run_folds_it_in() {
    let rig = killed();
    assert_eq!(rig.stored(), ["mock_thing.a", "mock_thing.b!"]);
    assert!(rig.path(JOURNAL).exists());
    assert_eq!(rig.actions(), ["mock_thing.b DeleteThenCreate"]);
    assert!(!rig.path(JOURNAL).exists() && stored(&rig)["resources"][1]["name"] == "b");
    assert_eq!(*lock(&rig.warnings), "recovered the work of an interrupted run");
}

#[test]
fn a_line_cut_short_is_dropped_and_its_object_is_named() {
    let rig = killed();
    let journal = rig.read(JOURNAL);
    rig.write(JOURNAL, &journal[..journal.len() - 9]);
    assert_eq!(rig.actions(), ["mock_thing.b Create"]);
    assert!(lock(&rig.warnings).contains("an interrupted run was creating mock_thing.b"));
}

#[test]
fn a_journal_is_not_forced_on_a_state_that_has_moved_on() {
    let rig = killed();
    let mut state = stored(&rig);
    (state["serial"], state["resources"]) = (json!(99), json!([]));
    rig.write(STATE, state.to_string()).plan();
    assert_eq!(stored(&rig), state);
    let warnings = lock(&rig.warnings).clone();
    let kept = warnings.split("hint: ").nth(1).unwrap().split(" is the state").next().unwrap();
    assert_eq!(State::read(kept.as_ref()).unwrap().managed().count(), 2);
}

#[test]
fn a_newer_or_damaged_journal_is_refused_and_left() {
    let rig = killed();
    let good = rig.read(JOURNAL);
    for (text, reason) in [
        (good.replace("\"format\":1", "\"format\":2"), "newer format version 2"),
        (good.replacen("{\"creating", "creating", 1), "line 2 is damaged"),
    ] {
        assert!(rig.write(JOURNAL, &text).error().contains(reason), "{reason}");
        assert_eq!(rig.read(JOURNAL), text);
    }
}

#[test]
fn a_damaged_state_is_refused_or_reads_back_the_same() {
    let rig = Rig::applied(
        &(thing("a", "a", "for_each = toset([\"k\"])\npassword = 1")
            + "output \"o\" { value = [1] }"),
    );
    let good = rig.read(STATE);
    let config =
        Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    proptest!(config, |(at in 0..good.len(), cut in 0..4usize, new in r#"[\[\]{}",:0-9a-z]{0,2}"#)| {
        let text = format!("{}{new}{}", &good[..at], &good[good.len().min(at + cut)..]);
        if let Ok(state) = State::from_json(&text) {
            prop_assert_eq!(State::from_json(&state.to_json().unwrap()).unwrap(), state);
        }
    });
}
