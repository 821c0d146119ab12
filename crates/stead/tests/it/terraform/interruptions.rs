//! Signals in the middle of an apply, and two runs at once.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use super::{APPLY, ONE, project};
use crate::support::Project;

/// Its progress lines overfill a pipe, so the apply cannot finish before they are read.
const MANY: &str = r#"
    resource "terraform_data" "a" { count = 600 }
    resource "terraform_data" "b" {
      count = 600
      input = terraform_data.a[count.index].id
    }"#;

/// Signals an apply after so many creations. Gives its exit code and the ids that it reported.
fn interrupt(
    project: &Project,
    after: usize,
    signal: Signal,
) -> (Option<i32>, Vec<(String, String)>) {
    let mut child =
        project.command(APPLY).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut created = Vec::new();
    for line in BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap) {
        if let Some((address, id)) =
            line.split_once(": Creation complete").filter(|it| it.1.ends_with(']'))
        {
            created.push((address.to_owned(), id.split(['=', ']']).nth(1).unwrap().to_owned()));
            if created.len() == after {
                kill_process(Pid::from_child(&child), signal).unwrap();
            }
        }
    }
    (child.wait().unwrap().code(), created)
}

#[test]
fn nothing_finished_is_lost_or_made_twice_after_a_kill() {
    let (project, mut made) = (project(MANY), BTreeMap::new());
    for after in [1, 37, 150, usize::MAX] {
        let (code, created) = interrupt(&project, after, Signal::KILL);
        assert!(code.is_none() || after > 1, "the kill came too late");
        for (address, id) in created {
            assert_eq!(made.insert(address, id), None);
        }
    }
    let state = project.read("terraform.tfstate");
    assert!(made.values().all(|id| state.contains(id)));
    assert_eq!(project.run(&["state", "list"]).stdout.lines().count(), 1200);
}

#[test]
fn ctrl_c_saves_what_was_finished() {
    let project = project(MANY);
    let (code, created) = interrupt(&project, 1, Signal::INT);
    assert!(code == Some(1) && created.len() < 1200);
    assert!(!project.path(".terraform").exists());
    assert_eq!(project.run(&["state", "list"]).stdout.lines().count(), created.len());
}

#[test]
fn a_second_run_is_locked_out_or_waits() {
    let project = project(ONE);
    let spawn = |args: &[&str]| {
        let mut command = project.command(args);
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap()
    };
    let mut asking = spawn(&["apply"]);
    asking.stderr.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    project.run(&["plan"]).exits(1).says("locked by another run").says("OperationTypeApply");
    project.run(&["plan", "-lock=false"]).exits(0);
    let mut waiting = spawn(&["plan", "-detailed-exitcode", "-lock-timeout=5m"]);
    asking.stdin.take().unwrap().write_all(b"yes\n").unwrap();
    assert!(asking.wait().unwrap().success());
    assert_eq!(waiting.wait().unwrap().code(), Some(0));
}
