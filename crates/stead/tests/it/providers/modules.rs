//! Modules from a registry and from archives.

use std::process::Command;

use super::server::Server;
use crate::support::{Project, Run};

fn archive(says: &str) -> Vec<u8> {
    let folder = Project::new();
    folder.write(
        "top/main.tf",
        format!("output \"says\" {{ value = \"{says} in ${{path.module}}\" }}"),
    );
    Run::of(Command::new("tar").args(["-czf", "m.tgz", "top"]).current_dir(folder.root())).exits(0);
    std::fs::read(folder.path("m.tgz")).unwrap()
}

fn call(project: &Project, arguments: &str) {
    project.write(
        "main.tf",
        format!("module \"m\" {{\n {arguments}\n}}\noutput \"o\" {{ value = module.m.says }}"),
    );
}

#[test]
fn a_version_is_kept_until_the_files_or_an_upgrade_ask_for_another() {
    let (server, project) = (Server::start(), Project::new());
    let offer = |versions: &[&str]| {
        let list: Vec<_> = versions.iter().map(|it| serde_json::json!({"version": it})).collect();
        server.put(
            "/modules/a/b/c/versions",
            serde_json::json!({"modules": [{"versions": list}]}).to_string(),
        );
        for version in versions {
            server.put(
                &format!("/modules/a/b/c/{version}/download"),
                format!("{{\"location\": \"/{version}.tgz//*\"}}"),
            );
            server.put(&format!("/{version}.tgz"), archive(version));
        }
    };
    offer(&["1.0.0"]);
    call(
        project.write(".tofurc", server.as_registry()),
        "source = \"registry.test/a/b/c\"\n version = \"~> 1.0\"",
    );
    project.run(&["plan"]).exits(1).says("not installed").says("main.tf:2");
    project.run(&["init"]).exits(0);
    offer(&["1.0.0", "1.1.0", "2.0.0"]);
    project.run(&["init"]).exits(0);
    project.run(&["plan", "-out=saved"]).exits(0).says("1.0.0 in .terraform/modules/m/top");
    project.run(&["apply", "saved"]).exits(0);
    project.run(&["get", "-update"]).exits(0).says("registry.test/a/b/c 1.1.0");
    call(&project, "source = \"registry.test/a/b/c\"\n version = \"3.0.0\"");
    project.run(&["plan"]).exits(1).says("not installed");
    project.run(&["init"]).exits(1).says("no release for `3.0.0`").says("The newest is 2.0.0");
}

#[test]
fn a_failed_fetch_keeps_what_was_installed_and_shows_no_secret() {
    let (server, project) = (Server::start(), Project::new());
    server.put("/m", archive("good"));
    call(&project, &format!("source = \"{}\"", server.url("/m//top?archive=tgz&token=hush")));
    project.run(&["init"]).exits(0).never_says("hush");
    server.put("/m", "not an archive");
    project.run(&["init", "-upgrade"]).exits(1).says("cannot unpack").never_says("hush");
    project.run(&["plan"]).exits(0).says("good in");
}

#[test]
fn a_source_that_cannot_be_fetched_is_refused_with_its_place() {
    let (server, project) = (Server::start(), Project::new());
    server.put("/m.tgz", archive("good"));
    for (source, complaint) in [
        ("modules/vm".to_owned(), "starts with `./`"),
        ("s3::https://127.0.0.1/a.zip".to_owned(), "`s3` cannot be fetched"),
        ("git::file:///nowhere?ref=--help".to_owned(), "cannot start with a dash"),
        (server.url("/m.tgz//../up"), "leads out of the package"),
        (server.url("/m.tgz//other"), "has no folder `other`"),
        (server.url(&format!("/m.tgz?checksum=sha256:{:064}", 0)), "`checksum` in its URL"),
        (server.url("/repo.git"), "needs `git::` in front"),
        ("./local\"\n version = \"1".to_owned(), "only modules from a registry"),
    ] {
        call(&project, &format!("source = \"{source}\""));
        project.run(&["init"]).exits(1).says(complaint).says("main.tf:2");
    }
}
