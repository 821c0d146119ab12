//! Backends, encryption and provisioners. S3, PostgreSQL and SSH are in the conformance suite.

mod encryption;
mod mishaps;
mod provisioners;
mod s3;
mod server;
mod settings;

use std::net::TcpListener;
use std::process::Command;

pub(crate) use self::server::Server;
use crate::support::{Project, Run, STEAD};

const APPLY: &[&str] = &["apply", "-auto-approve"];
const PLAN: &[&str] = &["plan", "-detailed-exitcode"];

fn things(count: usize) -> String {
    format!("resource \"terraform_data\" \"a\" {{\ncount = {count}\ninput = \"hunter2\"\n}}\n")
}

fn backend(kind: &str, arguments: &str) -> String {
    format!("terraform {{\nbackend \"{kind}\" {{\n{arguments}\n}}\n}}\n")
}

fn server() -> Server {
    Server::start(TcpListener::bind("127.0.0.1:0").unwrap()).unwrap()
}

/// Sets `project` up to keep its state on a new server.
pub(crate) fn use_server(project: &Project) -> Server {
    let server = server();
    project.write("backend.tf", backend("http", &server.arguments()));
    project.run(&["init", "-backend-config=password=secret"]).exits(0);
    server
}

fn suite(kind: &str, arguments: &str, (name, value): (&str, &str), traits: &str) {
    let project = Project::new();
    let mut command = Command::new("/bin/sh");
    command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/backends/suite.sh"));
    command.current_dir(project.root()).env_clear().envs([
        ("PATH", "/usr/bin:/bin"),
        ("STEAD", STEAD),
        ("PEER", STEAD),
        ("BLOCK", &format!("backend \"{kind}\" {{\n{arguments}\n}}")),
        ("REST", &format!("{name}={value}")),
        ("CONFIG", &format!("{{\n{arguments}\n{name} = \"{value}\"\n}}")),
        ("TRAITS", traits),
    ]);
    Run::of(&mut command).exits(0).says("all passed");
}

#[test]
fn the_local_store_passes_the_suite() {
    suite("local", "workspace_dir = \"../spaces\"", ("path", "../shared/state"), "workspaces");
}

#[test]
fn the_http_store_passes_the_suite() {
    suite("http", &server().arguments(), ("password", "secret"), "sticky");
}
