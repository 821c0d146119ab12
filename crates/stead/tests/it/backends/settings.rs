//! What a backend's block, `-backend-config` and the state commands take and refuse.

use super::{APPLY, PLAN, backend, server, things, use_server};
use crate::support::Project;

const S3: &str = "bucket = \"b\"\nkey = \"k\"\nregion = \"r\"\nendpoint = \"http://127.0.0.1:1\"\n";

#[test]
fn what_is_not_supported_or_is_misspelt_is_refused_with_its_place() {
    let s3 = |more: &str| backend("s3", &format!("{more}\n{S3}"));
    for (text, place, message) in [
        (backend("gcs", ""), "main.tf:2:1", "stead state push old.tfstate"),
        ("terraform {\ncloud {}\n}".to_owned(), "main.tf:2:1", "`cloud` is not supported"),
        (backend("s4", ""), "main.tf:2:1", "did you mean `s3`?"),
        (s3("dynamodb_table = \"t\""), "main.tf:3:1", "use_lockfile = true"),
        (s3("assume_role = { role_arn = \"r\" }"), "main.tf:3:1", "export-credentials"),
        (s3("use_lockfil = true"), "main.tf:3:1", "did you mean `use_lockfile`?"),
        (s3("endpoints = { S3 = \"u\" }"), "main.tf:3:1", "`endpoints` has no `S3`"),
        (s3("encrypt = \"hunter2\""), "main.tf:3:1", "must be of type bool"),
        (s3("token = sensitive(\"t\")"), "main.tf:3:9", "cannot be sensitive"),
        (s3(""), "", "set AWS_ACCESS_KEY_ID"),
        (s3("profile = \"sso\""), "", "`sso_session` in the AWS profile `sso`"),
        (backend("s3", ""), "", "-backend-config=key="),
        (backend("pg", "conn_str = \"mysql://me:hunter2@h\""), "main.tf:3:1", "postgres:// URL"),
        (backend("http", "address = \"ftp://me:hunter2@h\""), "main.tf:3:1", "https:// URL"),
        (
            backend(
                "http",
                "address = \"http://me:hunter2@127.0.0.1:1/?t=hunter2\"\nretry_max = 0",
            ),
            "",
            "cannot reach",
        ),
        (backend("local", "") + &backend("local", ""), "main.tf:7:1", "declared twice"),
    ] {
        let project = Project::new();
        project.write(".aws/config", "[profile sso]\nsso_session = s").write("main.tf", text);
        project.run(&["init"]).exits(1).says(place).says(message).never_says("hunter2");
        assert!(!project.path(".terraform/terraform.tfstate").exists(), "{message}");
    }
}

#[test]
fn a_state_that_may_be_elsewhere_is_not_taken_for_an_empty_one() {
    let project = Project::new();
    project.write("main.tf", things(1)).run(APPLY).exits(0);
    project
        .write("backend.tf", backend("local", "path = \"a\""))
        .run(PLAN)
        .exits(1)
        .says("-migrate-state");
    project.run(&["init", "-force-copy"]).exits(0);
    project.run(PLAN).exits(0);
    project.write("backend.tf", backend("local", "path = \"./a\"")).run(PLAN).exits(0);
    project
        .write("backend.tf", backend("local", "path = \"b\""))
        .run(PLAN)
        .exits(1)
        .says("have changed");
    project.run(&["init", "-reconfigure"]).exits(0);
    project.run(PLAN).exits(2);
    project
        .write("backend.tf", "")
        .write(".terraform/terraform.tfstate", r#"{"backend": {"type": "gcs"}}"#);
    project.run(PLAN).exits(1).says("the backend `gcs` is not supported");
    project.write(".terraform/terraform.tfstate", "{").run(PLAN).exits(1).says("is damaged");
    let fresh = Project::new();
    fresh.write("main.tf", backend("s3", S3)).run(&["output"]).exits(1).says("run `stead init`");
    fresh.run(&["validate"]).exits(0);
    fresh.run(&["init", "-backend=false"]).exits(0);
}

#[test]
fn settings_come_from_variables_files_and_the_environment() {
    let (mut project, server) = (Project::new(), server());
    let block = backend("http", "address = local.url");
    project.write("main.tf", things(1) + &block + "variable \"url\" {}\nlocals { url = var.url }");
    project.set_env("TF_VAR_url", &server.url);
    project.run(&["init"]).exits(1).says("401");
    project.set_env("TF_HTTP_PASSWORD", "secret");
    project.write("wö.hcl", "\u{feff}# login\r\nusername = \"me\"");
    project.run(&["init", "-backend-config=wö.hcl"]).exits(0);
    project.run(APPLY).exits(0);
    project.run(&["init"]).exits(0);
    project.run(PLAN).exits(0);
    project.run(&["plan", "-state=other"]).exits(1).says("-state cannot be used");
    project.run(&["plan", "-var=url=http://127.0.0.1:1"]).exits(1).says("have changed");
    assert!(!project.read(".terraform/terraform.tfstate").contains("secret"));
}

#[test]
fn a_rehearsal_leaves_the_backend_alone() {
    let project = Project::new();
    let server = use_server(project.write("main.tf", things(1)));
    project.run(&["up", "--sandbox"]).exits(0).says("1 added");
    let config = format!("backend = \"http\"\nconfig = {{\n{}}}", server.arguments());
    let data = |more| format!("data \"terraform_remote_state\" \"r\" {{\n{config}\n{more}\n}}");
    project
        .write("main.tf", data(""))
        .run(&["up", "--sandbox"])
        .exits(1)
        .says("a rehearsal does not reach");
    project.write("main.tf", data("defaults = { a = 1 }"));
    project.run(&["up", "--sandbox"]).exits(0).says("only its `defaults`");
    assert!(server.stored().state.is_empty());
}

#[test]
fn resources_move_to_another_state_file() {
    let project = Project::new();
    project.write("main.tf", things(2)).run(APPLY).exits(0);
    let transfer = |from, to| project.run(&["state", "mv", "-state-out=other", from, to]);
    transfer("terraform_data.a[0]", "terraform_data.a[0]").exits(0);
    transfer("terraform_data.a[1]", "terraform_data.a[0]").exits(1).says("already holds");
    assert_eq!(project.run(&["state", "list"]).stdout, "terraform_data.a[1]\n");
    project.run(&["workspace", "new", "-state=other", "copy"]).exits(0);
    assert_eq!(project.run(&["state", "list"]).stdout, "terraform_data.a[0]\n");
}
