//! Instances and functions of providers, checks, moves between types and generated blocks.

use stead_core::lock;
use stead_infra::{CheckStatus, Config, Inputs};

use crate::rig::{Rig, thing};

fn sites(all: &str, used: &str) -> String {
    let each = format!("for_each = toset({used})\nprovider = mock.site[each.key]");
    format!(
        "provider \"mock\" {{\n alias = \"site\"\n for_each = toset({all})\n region = each.key\n}}\n"
    ) + &thing("a", "in-${each.key}", &each)
}

#[test]
fn an_object_is_destroyed_by_the_instance_that_made_it() {
    let rig = Rig::applied(&sites(r#"["east", "west"]"#, r#"["west", "east"]"#));
    rig.write("main.tf", sites(r#"["east"]"#, r#"["east"]"#));
    assert!(rig.error().contains(r#".site has no instance ["west"]"#));
    assert!(lock(&rig.warnings).contains("this `for_each` is that of its provider"));
    rig.write("main.tf", sites(r#"["east", "west"]"#, r#"["east"]"#)).apply().unwrap();
    assert_eq!(rig.moments("leave"), ["leave in-west in west"]);
}

#[test]
fn functions_keep_unknowns_and_marks() {
    let outputs = r#"
        provider "mock" { region = "east" }
        output "known" { value = [provider::mock::shout(1), provider::mock::region()] }
        output "late" { value = provider::mock::shout(mock_thing.a.region) }
        output "marked" { value = issensitive(provider::mock::shout(sensitive("x"))) }"#;
    let rig = Rig::applied(&(thing("a", "a", "") + outputs));
    let found = ["known", "late", "marked"].map(|name| rig.output(name));
    assert_eq!(found, [r#"["1","east"]"#, r#""EAST""#, "true"]);
    for (call, expected) in [
        (r#"mock::shout("!a")"#, r#""!a") is loud already"#),
        (r#"mock::shout(sensitive("!a"))"#, "`provider::mock::shout`: invalid argument"),
        ("mock::shout(null)", "it must not be null"),
        ("mock::shout()", "it takes 1 arguments, not 0"),
        ("mock::nope()", "unknown function `provider::mock::nope`"),
        ("other::shout(1)", "the provider `other` is not declared"),
    ] {
        let error = Rig::new(&format!("output \"o\" {{ value = provider::{call} }}")).error();
        assert!(error.contains(expected), "{call} gave {error}");
    }
}

#[test]
fn a_check_reads_its_data_source_after_the_changes_and_never_fails_the_run() {
    let check = r#"check "c" {
        data "mock_thing" "found" { name = "a" }
        assert {
          condition     = data.mock_thing.found.id != ""
          error_message = "It has no id."
        }
    }"#;
    let rig = Rig::new(&(thing("a", "a", "") + check));
    assert_eq!(rig.plan().checks[0].status, CheckStatus::Fail);
    assert!(lock(&rig.warnings).contains("not found"));
    rig.apply().unwrap();
    assert_eq!(rig.state().checks()[0].status, CheckStatus::Pass);
    rig.write("main.tf", check).apply().unwrap();
    assert_eq!(rig.state().checks()[0].status, CheckStatus::Fail);
}

#[test]
fn an_object_moves_to_another_type_untouched() {
    let rig = Rig::applied(&thing("a", "a", ""));
    let old = rig.read("terraform.tfstate").replace("mock_thing", "mock_old");
    let moved = "moved {\n from = mock_old.a\n to = mock_thing.b\n}\n";
    rig.write("terraform.tfstate", old).write("main.tf", moved);
    assert!(rig.error().contains("mock_thing.b is not declared"));
    rig.write("main.tf", thing("b", "a", "") + moved);
    assert_eq!(rig.actions(), ["mock_thing.b Keep"]);
    rig.apply().unwrap();
    assert_eq!((rig.stored(), rig.actions()), (vec!["mock_thing.b".to_owned()], vec![]));
}

#[test]
fn a_generated_block_plans_no_change_and_holds_no_secret() {
    let more =
        "labels = { \"a b\" = \"$${x}\\n\", for = \"\" }\ncpu { cores = 2 }\ndisk { slot = \"s\" }";
    for (password, action) in [("null", "Keep"), ("\"hush\"", "Update")] {
        let rig = Rig::applied(&thing("a", "a", &format!("{more}\npassword = {password}")));
        let id = lock(&rig.cloud.objects).keys().next().unwrap().clone();
        std::fs::remove_file(rig.path("terraform.tfstate")).unwrap();
        rig.write("main.tf", format!("import {{\n to = mock_thing.b\n id = \"{id}\"\n}}"));
        let mut config = Config::load(&rig.engine, &[], None).unwrap();
        let made =
            rig.engine.generate(&mut config, &Inputs::default(), &rig.state(), "made.tf", &|_| {
                Vec::new()
            });
        assert!(!rig.write("made.tf", made.unwrap()).read("made.tf").contains("hush"));
        assert_eq!(rig.actions(), [format!("mock_thing.b {action}")]);
    }
}
