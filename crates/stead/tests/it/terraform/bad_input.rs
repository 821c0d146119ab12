//! Bad input gets a message with its place, exit code 1, and changes nothing.

use super::{APPLY, ONE, project};
use crate::support::Project;

#[test]
fn a_mistake_in_a_file_is_placed() {
    let project = project(ONE);
    project.run(APPLY).exits(0);
    let state = project.read("terraform.tfstate");
    for (text, place, message) in [
        ("locals {\n  a = (1\n}", "bad.tf:3:", ""),
        (
            "resource \"terraform_data\" \"b\" {\n  inptu = 1\n}",
            "bad.tf:2:3",
            "did you mean `input`?",
        ),
        ("\nlocals { a = var.nope }", "bad.tf:2:14", "the variable `nope` is not declared"),
        ("variable \"v\" {}", "bad.tf:1:1", "TF_VAR_v"),
        ("resorce \"a\" \"b\" {}", "bad.tf:1:1", "did you mean `resource`?"),
        ("locals {\n a = local.b\n b = local.a\n}", "bad.tf:2:2", "local.a -> local.b -> local.a"),
        ("module \"m\" { source = \"a/b/c\" }", "bad.tf:1:23", "stead init"),
        ("module \"m\" { source = \"./\" }", "bad.tf:1:23", "calls itself"),
        (
            "resource \"proxmox_virtual_environment_vm\" \"v\" {}",
            "bad.tf:1:1",
            "`required_providers`",
        ),
        (
            "resource \"terraform_data\" \"b\" { count = 1e12 }",
            "bad.tf:1:41",
            "whole number from 0",
        ),
    ] {
        project.write("bad.tf", text).run(APPLY).exits(1).says(place).says(message);
        assert_eq!(project.read("terraform.tfstate"), state);
    }
}

#[test]
fn a_state_from_before_terraform_0_12_is_left_alone() {
    let project = project(ONE);
    project.run(APPLY).exits(0);
    let flat = project.read("terraform.tfstate").replace("\"attributes\"", "\"attributes_flat\"");
    project.write("terraform.tfstate", &flat).run(APPLY).exits(1).says("-refresh-only");
    assert_eq!(project.read("terraform.tfstate"), flat);
}

#[test]
fn a_mistake_on_the_command_line_never_exits_with_two() {
    let project = project(ONE);
    for (args, message) in [
        (&["plan", "-detailed-exitcod"][..], "did you mean `detailed-exitcode`?"),
        (&["plan", "-var"], "-var needs a value"),
        (&["plan", "-var", "x"], "has no `=`"),
        (&["plan", "-var-file=nope"], "cannot read nope"),
        (&["plan", "-parallelism=0"], "above zero"),
        (&["plan", "-lock-timeout=soon"], "a duration"),
        (&["plan", "-target=terraform_data.a[k]"], "single quotes"),
        (&["plan", "-out=main.tf"], "would replace main.tf"),
        (&["plan", "extra"], "too many arguments"),
        (&["apply", "main.tf"], "not a saved plan"),
        (&["state", "lsit"], "did you mean `state list`?"),
        (&["state", "list"], "there is no state"),
        (&["workspace", "new", "../x"], "cannot be the name"),
        (&["-chdir=nope", "plan"], "cannot open nope"),
    ] {
        project.run(args).exits(1).says(message);
    }
    Project::new().run(APPLY).exits(1).says("there are no .tf files");
}

#[test]
fn an_error_about_a_secret_does_not_quote_it() {
    let variable = "variable \"s\" {\n sensitive = true\n type = map(string)\n}\n";
    let reader = "data \"local_file\" \"a\" { filename = \"no/${var.s.k}\" }";
    let project = project(&format!("{variable}{reader}"));
    for (value, message) in [("{k=\"hunter2\"}", "cannot read"), ("{hunter2=[]}", "not of type")] {
        let run = project.run(&["plan", &format!("-var=s={value}")]);
        run.exits(1).says(message).never_says("hunter2");
    }
}

#[test]
fn a_saved_plan_takes_no_other_value() {
    let project = project("variable \"v\" { default = 1 }");
    project.run(&["plan", "-out=saved"]).exits(0);
    project.run(&["apply", "-var=v=2", "saved"]).exits(1).says("had another value");
}

#[test]
fn files_saved_on_windows_give_the_same_plan() {
    let main = "variable \"名\" {}\nresource \"terraform_data\" \"a\" {\n  input = var.名 # é\n}";
    let plan = |save: fn(&str) -> Vec<u8>| {
        let project = Project::new();
        project.write("main.tf", save(main)).write("terraform.tfvars", save("名 = [\n\"é\",\n]"));
        project.run(&["plan"]).exits(0).says("\"é\"").stdout
    };
    let clean = plan(|text| format!("{text}\n").into());
    assert_eq!(plan(|text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into()), clean);
    assert_eq!(
        plan(|text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()),
        clean
    );
}
