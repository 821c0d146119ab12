//! The built-in providers, and the installation of plugins and modules.

mod ansible;
mod installation;
mod modules;
mod server;
mod transcript;

use std::path::Path;

use crate::support::{Project, Run};

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/providers").join(name)).unwrap()
}

/// The case must go as it did with OpenTofu and the real plugins.
fn compare(topic: &str) {
    let read = |extension| String::from_utf8(fixture(&format!("{topic}.{extension}"))).unwrap();
    let (project, said) = (Project::new(), std::cell::RefCell::new(String::new()));
    let stead = |args: &[&str]| {
        let run = Run::of(&mut project.command(args));
        said.borrow_mut().push_str(&run.stderr);
        Ok((run.code.unwrap(), run.stdout))
    };
    let settled = || {
        project.run(&["plan", "-detailed-exitcode"]).exits(0);
        Ok(())
    };
    let (actual, expected) = (
        transcript::run(&read("case"), project.root(), &stead, &settled).unwrap(),
        read("expected"),
    );
    let diff = similar::TextDiff::from_lines(&expected, &actual);
    assert!(actual == expected, "{}\n{}", diff.unified_diff().context_radius(1), said.borrow());
}

#[test]
fn local_null_and_external() {
    compare("local");
}

#[test]
fn random() {
    compare("random");
}

#[test]
fn tls() {
    compare("tls");
}

#[test]
fn time() {
    compare("time");
}

#[test]
fn an_imported_time_is_kept_without_triggers() {
    let (project, time) = (Project::new(), "2020-02-12T06:36:13Z");
    project.write("main.tf", "resource \"time_static\" \"a\" {}");
    project.run(&["import", "time_static.a", time]).exits(0);
    project.run(&["apply", "-auto-approve"]).exits(0).says("0 destroyed");
    project.run(&["state", "show", "time_static.a"]).says(time);
}

#[test]
fn cloudinit_and_template() {
    compare("templates");
}

#[test]
fn a_template_folder_never_takes_the_project_with_it() {
    let project = Project::new();
    let folder = |destination| {
        format!(
            "resource \"template_dir\" \"a\" {{\n source_dir = \"in\"\n destination_dir = \"{destination}\"\n}}"
        )
    };
    project.write("in/a", "a").write("out/mine", "").write("main.tf", folder("out/.."));
    project.run(&["apply", "-auto-approve"]).exits(1).says("cannot hold the templates");
    project.write("main.tf", folder("out")).run(&["plan"]).exits(0).says("have no template (1)");
}

#[test]
fn a_request_is_tried_again_and_a_failure_hides_its_query() {
    let server = server::Server::start();
    server.put("/up", "up").fail_once("/up");
    let project = Project::new();
    let data = |retry: &str| {
        let url = server.url("/up?token=hush");
        format!(
            "variable \"url\" {{ default = \"{url}\" }}\ndata \"http\" \"a\" {{\n url = var.url\n {retry}\n}}\noutput \"a\" {{ value = data.http.a.response_body }}"
        )
    };
    project.write("main.tf", data("")).run(&["plan"]).exits(1).says("503").never_says("hush");
    server.fail_once("/up");
    project.write("main.tf", data("retry {\n attempts = 1\n min_delay_ms = 1\n}"));
    project.run(&["plan"]).exits(0).says("a = \"up\"");
}
