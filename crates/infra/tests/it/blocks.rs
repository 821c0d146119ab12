//! Nested and dynamic blocks, data sources, drift and imports.

use stead_backends::Cipher;
use stead_core::lock;
use stead_infra::{Config, Goal, Inputs, Plan};

use crate::rig::{Rig, thing};

const LOOKUP: &str = "data \"mock_thing\" \"d\" { name = \"a\" }\n";

#[test]
fn dynamic_blocks_keep_their_place_among_written_ones() {
    let disks = r#"
        disk { slot = "first" }
        dynamic "disk" {
          for_each = local.sizes
          iterator = it
          content {
            slot = it.key
            size = it.value
          }
        }
        disk { slot = "last" }"#;
    let rest = "locals { sizes = { x = 1, y = 2 } }\noutput \"o\" { value = [for d in mock_thing.a.disk : \"${d.slot}:${d.size}\"] }";
    let rig = Rig::applied(&(thing("a", "a", disks) + rest));
    assert_eq!(rig.output("o"), r#"["first:8","x:1","y:2","last:8"]"#);
    assert!(!rig.plan().has_changes());
}

#[test]
fn dynamic_blocks_over_an_unknown_are_settled_in_the_apply_of_a_saved_plan() {
    let disks = "dynamic \"disk\" {\n for_each = split(\"-\", mock_thing.a.id)\n content { slot = disk.key }\n}";
    let output = "output \"o\" { value = length(mock_thing.b.disk) }";
    let rig = Rig::new(&(thing("a", "a", "") + &thing("b", "b", disks) + output));
    rig.plan().write(&rig.path("saved"), &Cipher::default()).unwrap();
    rig.write("main.tf", "the plan carries its own files");
    let plan = Plan::read(&rig.engine, &rig.path("saved"), &Cipher::default()).unwrap().unwrap();
    rig.engine.apply(&plan, &mut rig.store().unwrap()).unwrap();
    assert_eq!(rig.output("o"), "5");
}

#[test]
fn blocks_can_be_written_as_json() {
    let rig = Rig::new(
        "locals { slots = [\"x\"] }\noutput \"o\" { value = [mock_thing.a.cpu, mock_thing.a.disk] }",
    );
    rig.write(
        "a.tf.json",
        r#"{"resource": {"mock_thing": {"a": {"name": "a", "cpu": {"cores": 2}, "dynamic": {"disk":
            {"for_each": "${local.slots}", "content": {"slot": "${disk.value}"}}}}}}}"#,
    );
    rig.apply().unwrap();
    assert_eq!(rig.output("o"), r#"[[{"cores":2}],[{"size":8,"slot":"x"}]]"#);
}

#[test]
fn mistakes_in_a_block_are_placed() {
    for (body, expected) in [
        ("nmae = 1", "main.tf:3:1: unknown argument `nmae`\nhint: did you mean `name`?"),
        ("cpu = {}", "main.tf:3:1: unknown argument `cpu`\nhint: it is a block: write `cpu { … }`"),
        ("cpu {}\ncpu {}", "main.tf:4:1: too many `cpu` blocks: the maximum is 1"),
        ("disk {}", "main.tf:3:1: the argument `slot` is required"),
        ("cpu { cores = \"x\" }", "main.tf:3:15: invalid value for `cores`"),
        (
            "disk { slot = 1 }\ndisk {\nslot = 2\nsize = 0\n}",
            "main.tf:6:8: `disk[1].size` must be at least 1",
        ),
        ("provisioner \"local-exec\" {}", "main.tf:3:1: the argument `command` is required"),
    ] {
        let rig = Rig::new(&thing("a", "a", body));
        assert!(rig.error().starts_with(expected), "{body}: {}", rig.error());
        assert_eq!(rig.moments(""), [""; 0]);
    }
}

#[test]
fn an_ignored_key_and_block_keep_their_values() {
    let version = |n: u8| {
        let body = format!(
            "labels = {{ own = {n}, theirs = {n} }}\ncpu {{ cores = {n} }}\n\
             lifecycle {{ ignore_changes = [labels[\"theirs\"], cpu[0].cores] }}"
        );
        thing("a", "a", &body) + "output \"o\" { value = [mock_thing.a.labels, mock_thing.a.cpu] }"
    };
    let rig = Rig::applied(&version(1));
    rig.write("main.tf", version(2)).apply().unwrap();
    assert_eq!(rig.output("o"), r#"[{"own":"2","theirs":"1"},[{"cores":1}]]"#);
}

#[test]
fn a_data_source_waits_only_while_its_dependency_changes() {
    let lookup = "data \"mock_thing\" \"d\" { name = mock_thing.a.name }\n";
    let rig =
        Rig::new(&(thing("a", "a", "") + lookup + &thing("b", "b", "note = data.mock_thing.d.id")));
    assert_eq!(
        rig.actions(),
        ["data.mock_thing.d Read", "mock_thing.a Create", "mock_thing.b Create"]
    );
    assert_eq!(rig.moments("look"), [""; 0]);
    rig.apply().unwrap();
    assert!(!rig.plan().has_changes());
    assert_eq!(rig.moments("look").len(), 2);
    rig.write("main.tf", thing("a", "a", "")).apply().unwrap();
    assert_eq!(rig.stored(), ["mock_thing.a"]);
}

#[test]
fn a_data_source_that_fails_does_not_stop_a_destroy() {
    let rig = Rig::applied(&thing("a", "a", ""));
    rig.write("more.tf", LOOKUP.to_owned() + &thing("b", "b", "note = data.mock_thing.d.id"));
    rig.apply().unwrap();
    rig.cloud.fail_at("look up a");
    assert_eq!(rig.error(), "more.tf:1:1: data.mock_thing.d: boom");
    rig.run(Goal::Destroy).unwrap();
    assert!(rig.state().is_empty() && rig.cloud.names().is_empty());
}

#[test]
fn drift_is_undone_by_an_apply_and_recorded_by_a_refresh() {
    let rig = Rig::applied(&(thing("a", "a", "") + &thing("b", "b", "")));
    lock(&rig.cloud.objects).retain(|_, value| {
        *value = value.with("note", "by hand".into());
        value.get("name") == Some(&"a".into())
    });
    let before = rig.read("terraform.tfstate");
    assert_eq!(rig.actions(), ["mock_thing.a Update", "mock_thing.b Create"]);
    assert_eq!(rig.read("terraform.tfstate"), before);
    rig.moments("");
    rig.run(Goal::RefreshOnly).unwrap();
    assert_eq!((rig.stored(), rig.moments("")), (vec!["mock_thing.a".to_owned()], vec![]));
    assert!(rig.read("terraform.tfstate").contains("by hand"));
}

#[test]
fn an_import_reads_the_object_and_refuses_one_that_is_not_there() {
    let rig = Rig::applied(&thing("a", "a", ""));
    let id = lock(&rig.cloud.objects).keys().next().unwrap().clone();
    std::fs::remove_file(rig.path("terraform.tfstate")).unwrap();
    let config = Config::load(&rig.engine, &[], None).unwrap();
    let addr = "mock_thing.a".parse().unwrap();
    let import = |id| rig.engine.import(&config, &Inputs::default(), &mut rig.store()?, &addr, id);
    assert!(import("nope").unwrap_err().to_string().contains("no object with the id `nope`"));
    import(&id).unwrap();
    assert!(!rig.plan().has_changes());
}

#[test]
fn a_replacement_carries_what_it_would_lose() {
    let rig = Rig::applied(&thing("a", "old", ""));
    let change = rig.write("main.tf", thing("a", "new", "")).plan().changes.remove(0);
    assert_eq!(change.notes[0].text, "destroys old");
    assert_eq!(change.replace_paths[0].to_string(), "name");
}
