use stead_core::Cancel;
use stead_hcl::Value;

use crate::contract::{check_plan, check_result};
use crate::schema::{blocks, number, string};
use crate::{Call, Object, PlanRequest, Planned, Problems, Schema, plan_by_schema, proposed_new};

fn schema() -> Schema {
    let disk = [
        ("slot", string().required()),
        ("size", number().default(8)),
        ("storage", string().replaces()),
        ("volume", string().read_only()),
    ];
    Schema::new([
        ("id", string().read_only()),
        ("bios", string().one_of(&["seabios", "ovmf"])),
        ("node", string().replaces()),
        ("disk", blocks(disk).keyed_by("slot")),
    ])
}

fn value(json: &str) -> Value {
    schema().decode(0, json).unwrap()
}

fn plan(prior: Option<&str>, config: &str) -> Planned {
    let (schema, config) = (schema(), value(config));
    let prior = prior.map(|json| Object::from(value(json)));
    let before = prior.as_ref().map(|prior| &prior.value);
    let proposed = proposed_new(&schema.block, before, &config);
    let request = PlanRequest {
        type_name: "vm",
        prior: prior.as_ref(),
        replaces: None,
        config: &config,
        proposed: &proposed,
    };
    let planned = plan_by_schema(&schema, &request);
    check_plan(&schema, before, &config, &planned.object.value).unwrap();
    planned
}

fn paths(result: Result<(), Problems>) -> Vec<String> {
    result.unwrap_err().0.iter().map(|problem| problem.path.to_string()).collect()
}

const PRIOR: &str = r#"{"id": "1", "node": "a", "disk": [
    {"slot": "scsi0", "size": 8, "volume": "v0"}, {"slot": "scsi1", "size": 8, "volume": "v1"}]}"#;

#[test]
fn a_create_gets_defaults_and_unknowns() {
    let planned = plan(None, r#"{"disk": [{"slot": "scsi0"}]}"#).object.value;
    let disk = &planned.get("disk").unwrap().as_items().unwrap()[0];
    assert!(planned.get("id").unwrap().is_unknown() && disk.get("volume").unwrap().is_unknown());
    assert_eq!(disk.get("size").unwrap().as_i64(), Some(8));
}

#[test]
fn keyed_blocks_keep_their_own_computed_values() {
    let planned = plan(Some(PRIOR), r#"{"node": "a", "disk": [{"slot": "scsi1"}]}"#);
    let expected = r#"{"id":"1","node":"a","disk":[{"slot":"scsi1","size":8,"volume":"v1"}]}"#;
    assert_eq!(planned.object.value, value(expected));
    assert_eq!(planned.requires_replace, []);
}

#[test]
fn changed_fields_that_replace_are_listed() {
    let planned =
        plan(Some(PRIOR), r#"{"node": "b", "disk": [{"slot": "scsi0", "storage": "x"}]}"#);
    let paths: Vec<_> = planned.requires_replace.iter().map(ToString::to_string).collect();
    assert_eq!(paths, ["disk[0].storage", "node"]);
}

#[test]
fn a_plan_may_not_invent_or_alter_arguments() {
    let (config, planned) = (r#"{"node": "a"}"#, r#"{"node": "b", "bios": "ovmf", "id": "1"}"#);
    assert_eq!(
        paths(check_plan(&schema(), None, &value(config), &value(planned))),
        ["bios", "node"]
    );
}

#[test]
fn a_result_keeps_what_was_known() {
    let planned = plan(None, r#"{"disk": [{"slot": "scsi0"}]}"#).object.value;
    let result = value(r#"{"id": "1", "bios": "", "disk": [{"slot": "scsi0", "size": 9}]}"#);
    assert_eq!(paths(check_result(&schema(), &planned, &result)), ["bios", "disk[0].size"]);
    assert_eq!(paths(check_result(&schema().legacy_nulls(), &planned, &result)), ["disk[0].size"]);
    assert_eq!(paths(check_result(&schema(), &planned, &planned)), ["disk[0].volume", "id"]);
}

#[test]
fn checks_name_the_field() {
    let cancel = Cancel::default();
    let found = schema().block.validate(&value(r#"{"bios": "uefi"}"#), Call::new(&cancel, &()));
    assert_eq!(found.unwrap_err().to_string(), "bios: `bios` must be one of: seabios, ovmf\n");
}

#[test]
fn state_of_a_newer_schema_is_refused() {
    assert!(schema().decode(1, "{}").is_err());
}

#[test]
fn stored_attributes_that_the_schema_lacks_are_dropped() {
    let stored = r#"{"gone": 1, "disk": [{"slot": "scsi0", "gone": 2}]}"#;
    assert_eq!(value(stored), value(r#"{"disk": [{"slot": "scsi0"}]}"#));
}
