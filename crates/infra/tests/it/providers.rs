//! Which provider block a resource gets, and when.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Barrier};

use stead_infra::Goal;

use crate::rig::{Rig, thing};

const TWO_REGIONS: &str = r#"
    provider "mock" { region = "north" }
    provider "mock" {
      alias  = "other"
      region = "south"
    }
"#;

#[test]
fn modules_inherit_the_default_or_get_the_one_passed() {
    let calls = r#"
        module "inherits" { source = "./m" }
        module "passed" {
          source    = "./m"
          providers = { mock = mock.other }
        }
        output "o" { value = [module.inherits.o, module.passed.o] }"#;
    let rig = Rig::new(&format!("{TWO_REGIONS}{calls}"));
    // It names no source, which OpenTofu would take for `hashicorp/mock`.
    rig.write("m/main.tf", thing("a", "a", "") + "output \"o\" { value = mock_thing.a.region }");
    rig.apply().unwrap();
    assert_eq!(rig.output("o"), r#"["north","south"]"#);
}

#[test]
fn a_removed_resource_needs_its_provider_block() {
    let rig = Rig::applied(&(thing("a", "a", "provider = mock.other") + TWO_REGIONS));
    let error = rig.write("main.tf", "").error();
    assert!(
        error.contains(r#"provider["registry.opentofu.org/test/mock"].other is gone"#),
        "{error}"
    );
    rig.write("main.tf", TWO_REGIONS).apply().unwrap();
    assert!(rig.cloud.names().is_empty());
}

#[test]
fn a_provider_can_depend_on_a_resource() {
    let provider = "provider \"mock\" {\n alias = \"inner\"\n region = mock_thing.host.id\n}\n";
    let output = "output \"o\" { value = mock_thing.guest.region == mock_thing.host.id }\n";
    let guest = thing("guest", "guest", "provider = mock.inner");
    let rig = Rig::applied(&(thing("host", "host", "") + provider + &guest + output));
    assert_eq!(rig.output("o"), "true");
    rig.run(Goal::Destroy).unwrap();
    assert_eq!(rig.moments("destroyed"), ["destroyed guest", "destroyed host"]);
}

#[test]
fn a_refusal_by_one_provider_comes_before_any_change() {
    let rig =
        Rig::new(&(thing("a", "a", "") + &thing("b", "b", "provider = mock.other") + TWO_REGIONS));
    rig.cloud.fail_at(r#"review Apply 1 in Some("south")"#);
    assert_eq!((rig.error(), rig.moments("create")), ("boom".to_owned(), vec![]));
}

#[test]
fn an_unknown_provider_is_named_with_its_place() {
    let error = Rig::new("\nresource \"helm_release\" \"a\" {}").error();
    assert!(
        error.starts_with("main.tf:2:1: the provider `hashicorp/helm` is not built in"),
        "{error}"
    );
}

#[test]
fn exactly_as_many_operations_as_allowed_run_at_once() {
    let mut rig = Rig::new(&(thing("a", "a", "count = 4") + &thing("b", "b", "count = 5")));
    rig.engine.parallelism = 3;
    let (running, together) = (Arc::new(AtomicUsize::new(0)), Barrier::new(3));
    rig.cloud.watch(move |moment, _| {
        if moment.starts_with("create ") {
            assert!(running.fetch_add(1, Ordering::SeqCst) < 3);
            together.wait();
            running.fetch_sub(1, Ordering::SeqCst);
        }
        Ok(())
    });
    rig.apply().unwrap();
    assert_eq!(rig.stored().len(), 9);
}
