//! The commands that stand in for `tofu`.

mod bad_input;
mod commands;
mod interruptions;
mod recorded;
mod transcript;

use std::io::Write;
use std::process::Stdio;

use crate::support::{Project, Run};

const APPLY: &[&str] = &["apply", "-auto-approve"];

const ONE: &str = "resource \"terraform_data\" \"a\" {\n  input = 1\n}\n";

fn project(main: &str) -> Project {
    let project = Project::new();
    project.write("main.tf", main);
    project
}

fn run_with_input(project: &Project, args: &[&str], input: &str) -> Run {
    let (reader, mut writer) = std::io::pipe().unwrap();
    writer.write_all(input.as_bytes()).unwrap();
    drop(writer);
    Run::of(project.command(args).stdin(Stdio::from(reader)))
}
