//! What the commands print and ask, where the recorded cases do not look.

use std::os::unix::fs::PermissionsExt;

use super::{APPLY, ONE, project, run_with_input};
use crate::support::Project;

#[test]
fn only_yes_approves() {
    let project = project(ONE);
    project.run(&["apply"]).exits(1).says("pass -auto-approve");
    run_with_input(&project, &["apply"], "y\n").exits(1).says("not approved");
    assert!(!project.path("terraform.tfstate").exists());
    run_with_input(&project, &["apply"], "yes\n")
        .exits(0)
        .says("Resources: 1 added, 0 changed, 0 destroyed.");
    project.run(&["apply"]).exits(0).says("No changes.");
    project.run(&["destroy"]).exits(1).says("Plan: 0 to add, 0 to change, 1 to destroy.");
    run_with_input(&project, &["destroy"], "yes\r\n")
        .exits(0)
        .says("Destroy complete! Resources: 1 destroyed.");
}

/// The lines are those that OpenTofu 1.11.5 prints for this change.
#[test]
fn a_change_is_laid_out_as_by_opentofu() {
    let version = |input| format!("resource \"terraform_data\" \"a\" {{ input = {input} }}");
    let project = project(&version(
        r#"{ a = [1, 2], j = jsonencode({ a = 1 }), t = "a\nb\n", "k y" = null }"#,
    ));
    project.run(APPLY).exits(0);
    project.write(
        "main.tf",
        version(
            r#"{ a = [0, 1, 2], j = jsonencode({ a = 2 }), t = "a\nc\n", "k y" = null, z = 2 }"#,
        ),
    );
    project.run(&["plan"]).exits(0).says("  # terraform_data.a will be updated in-place\n").says(
        "
      ~ input  = {
          ~ a     = [
              + 0,
                1,
                # (1 unchanged element hidden)
            ]
          ~ j     = jsonencode(
              ~ {
                  ~ a = 1 -> 2
                }
            )
          ~ t     = <<-EOT
                a
              - b
              + c
            EOT
          + z     = 2
            # (1 unchanged attribute hidden)
        }
",
    );
}

#[test]
fn a_secret_shows_only_when_asked_for() {
    let mut project = project(
        r#"variable "s" {
          sensitive = true
          validation {
            condition     = length(var.s) < 12
            error_message = "${var.s} is too long"
          }
        }
        resource "terraform_data" "a" { input = { list = [1, "x\n${var.s}"] } }
        output "o" {
          value     = var.s
          sensitive = true
        }"#,
    );
    project.set_env("TF_VAR_s", "hunter2");
    for args in [
        APPLY,
        &["plan", "-var", "s=hunter2b", "-out=saved"],
        &["show", "saved"],
        &["show"],
        &["state", "show", "terraform_data.a"],
        &["output"],
        &["plan", "-destroy"],
    ] {
        project.run(args).exits(0).says("sensitive").never_says("hunter2");
    }
    project.run(&["plan", "-var=s=hunter2hunter2"]).exits(1).says("hidden").never_says("hunter2");
    assert_eq!(project.run(&["output", "-raw", "o"]).exits(0).stdout, "hunter2");
    assert_eq!(project.path("saved").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn values_cannot_steer_the_terminal() {
    let project =
        project(r#"resource "terraform_data" "a" { input = ["\u001b]0;x", "a\n\u0007\r"] }"#);
    project.run(&["plan"]).exits(0).says("\\u001b]0;x").never_says("\u{7}").never_says("\r");
}

#[test]
fn paths_start_at_the_folder_of_chdir() {
    let project = Project::new();
    let main = "variable \"v\" {}\noutput \"o\" { value = \"${var.v} ${file(\"text\")}\" }";
    project
        .write("in fra/main.tf", main)
        .write("in fra/v.tfvars", "v = 1")
        .write("in fra/text", "名");
    let chdir = "-chdir=in fra";
    project.run(&[chdir, "init", "-upgrade"]).exits(0);
    project
        .run(&[chdir, "apply", "--auto-approve", "-var-file", "v.tfvars", "-state=s/my.tfstate"])
        .exits(0);
    assert_eq!(project.run(&[chdir, "output", "-state=s/my.tfstate", "-raw", "o"]).stdout, "1 名");
    assert!(project.path("in fra/s/my.tfstate").exists());
}

#[test]
fn options_come_from_the_environment_too() {
    let mut project = project(ONE);
    project.set_env("TF_CLI_ARGS_plan", "-detailed-exitcode -out 'my plan'");
    project.run(&["plan"]).exits(2);
    project.run(&["apply", "my plan"]).exits(0).says("1 added");
    project.run(&["apply", "my plan"]).exits(1).says("the state has changed since");
}

#[test]
fn a_state_is_pushed_only_over_the_one_that_it_continues() {
    let project = project(ONE);
    project.run(APPLY).exits(0);
    project.write("old", project.run(&["state", "pull"]).exits(0).stdout);
    project.run(&["state", "rm", "terraform_data.a"]).exits(0).says("Removed terraform_data.a");
    project.write("main.tf", ONE.replace("\"a\"", "\"b\"")).run(APPLY).exits(0);
    project.run(&["state", "push", "old"]).exits(1).says("its serial is older");
    project.run(&["state", "push", "-force", "old"]).exits(0);
    assert_eq!(project.run(&["state", "list"]).stdout, "terraform_data.a\n");
}

#[test]
fn the_console_sees_the_state() {
    let project = project(&format!("{ONE}locals {{ l = terraform_data.a.output + 1 }}"));
    project.run(APPLY).exits(0);
    project.write("more.tf", "variable \"unset\" {}");
    let answer = |input| run_with_input(&project, &["console"], input);
    assert_eq!(answer("1\nmax(local.l,\n0)\n").exits(0).stdout, "2\n");
    assert_eq!(answer("type(local.l)").stdout, "number\n");
    assert_eq!(answer("var.unset").stdout, "(known after apply)\n");
    answer("local.nope").exits(1).says("not declared");
}

#[test]
fn the_graph_has_only_direct_edges() {
    let block = |name, after| {
        format!("resource \"terraform_data\" \"{name}\" {{ depends_on = [{after}] }}\n")
    };
    let main = [block("b", "terraform_data.a"), block("c", "terraform_data.a, terraform_data.b")];
    let run = project(&(main.concat() + ONE)).run(&["graph"]).exits(0);
    run.says("\"terraform_data.c\" -> \"terraform_data.b\"")
        .never_says("c\" -> \"terraform_data.a");
}

#[test]
fn fmt_rewrites_only_when_not_checking() {
    let project = project(ONE);
    project.write("m/a.tfvars", "a=1\nlong=2\n").write(".terraform/b.tf", "a=1\n");
    let mode = || project.path("m/a.tfvars").metadata().unwrap().permissions().mode();
    let before = mode();
    project.run(&["fmt", "-check"]).exits(0);
    project.run(&["fmt", "-check", "-diff", "-recursive"]).exits(3).says("+long = 2");
    assert_eq!(project.run(&["fmt", "-recursive"]).exits(0).stdout, "m/a.tfvars\n");
    assert_eq!((project.read("m/a.tfvars").as_str(), mode()), ("a    = 1\nlong = 2\n", before));
    assert_eq!(run_with_input(&project, &["fmt", "-"], "a=1\n").stdout, "a = 1\n");
}

#[test]
fn validate_gives_json_with_places() {
    let run = project("\noutput \"o\" { value = var.nope }").run(&["validate", "-json"]).exits(1);
    let report: serde_json::Value = serde_json::from_str(&run.stdout).unwrap();
    assert_eq!(report["valid"], false);
    assert_eq!(report["diagnostics"][0]["range"]["start"]["line"], 2);
}
