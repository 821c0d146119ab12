//! A backend that fails, loses the state or has another writer.

use std::os::unix::fs::PermissionsExt;

use super::{APPLY, PLAN, Server, things, use_server};
use crate::support::Project;

const HISTORY: &str = ".terraform/stead-state/default.history";

fn applied() -> (Project, Server) {
    let project = Project::new();
    let server = use_server(project.write("main.tf", things(1)));
    project.run(APPLY).exits(0);
    (project, server)
}

/// The apply of a second thing could not be saved.
fn unsaved() -> (Project, Server) {
    let (project, server) = applied();
    server.stored().writes_left = Some(0);
    project.write("main.tf", things(2) + "output \"o\" { value = 1 }");
    project.run(APPLY).exits(1).says("the state was not saved").says("it is in errored.tfstate");
    server.stored().writes_left = None;
    (project, server)
}

#[test]
fn a_failed_write_leaves_the_state_on_disk_and_the_next_run_sends_it() {
    let (project, server) = unsaved();
    let mode = project.path("errored.tfstate").metadata().unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o600);
    assert!(server.stored().lock.is_none());
    project.run(PLAN).exits(0).says("recovered");
    assert!(String::from_utf8_lossy(&server.stored().state).contains("\"index_key\":1"));
    assert!(!project.path("errored.tfstate").exists());
}

#[test]
fn the_state_of_a_failed_write_can_be_pushed_from_here_or_elsewhere() {
    for is_elsewhere in [false, true] {
        let (project, _server) = unsaved();
        if is_elsewhere {
            std::fs::remove_dir_all(project.path(".terraform/stead-state")).unwrap();
        }
        project.run(&["state", "push", "errored.tfstate"]).exits(0);
        project.run(PLAN).exits(0);
    }
}

#[test]
fn a_journal_does_not_undo_the_run_that_took_its_serial() {
    let (project, server) = unsaved();
    let other = Project::new();
    other.write("main.tf", things(3)).write("backend.tf", project.read("backend.tf"));
    other.run(&["init", "-backend-config=password=secret"]).exits(0);
    other.run(APPLY).exits(0);
    let theirs = server.stored().state.clone();
    project.run(PLAN).exits(2).says("was not applied: terraform_data.a[1]").says(".recovered");
    assert_eq!(server.stored().state, theirs);
}

#[test]
fn a_save_does_not_undo_one_that_got_past_the_lock() {
    let (project, server) = applied();
    let other = "\"$STEAD\" -chdir=other apply -auto-approve -lock=false";
    let command =
        format!("command = {other:?}\nenvironment = {{ STEAD = {:?} }}", crate::support::STEAD);
    project.write("other/main.tf", things(3)).write("other/backend.tf", project.read("backend.tf"));
    project.run(&["-chdir=other", "init", "-backend-config=password=secret"]).exits(0);
    let meddler = format!(
        "resource \"terraform_data\" \"b\" {{\nprovisioner \"local-exec\" {{\n{command}\n}}\n}}"
    );
    project.write("main.tf", things(1) + &meddler);
    let run = project.run(&["apply", "-auto-approve", "-lock=false"]);
    run.exits(1).says("another run has changed").says("errored.tfstate");
    assert!(String::from_utf8_lossy(&server.stored().state).contains("\"index_key\":2"));
}

#[test]
fn a_state_that_has_vanished_is_missed_and_can_be_restored() {
    let (project, server) = applied();
    server.stored().state.clear();
    project.run(PLAN).exits(1).says("there is no state at").says(HISTORY);
    let kept = std::fs::read_dir(project.path(HISTORY)).unwrap().map(|it| it.unwrap().path());
    project.run(&["state", "push", kept.max().unwrap().to_str().unwrap()]).exits(0);
    project.run(PLAN).exits(0);
    server.stored().state.clear();
    project.run(&["init", "-reconfigure", "-backend-config=password=secret"]).exits(0);
    project.run(PLAN).exits(2);
}

#[test]
fn a_damaged_or_newer_remote_state_is_left_and_unlocked() {
    let (project, server) = applied();
    for (text, reason) in [("<html>Sign in</html>", "not JSON"), (r#"{"version": 5}"#, "newer")] {
        server.stored().state = text.into();
        project.run(APPLY).exits(1).says(reason);
        let stored = server.stored();
        assert_eq!((&*stored.state, &stored.lock), (text.as_bytes(), &None));
    }
}

#[test]
fn a_long_operation_does_not_keep_finished_ones_from_the_backend() {
    let project = Project::new();
    let wait =
        "provisioner \"local-exec\" {\ncommand = \"until [ -e go ]; do sleep 0.05; done\"\n}";
    let slow = format!(
        "resource \"terraform_data\" \"b\" {{\ndepends_on = [terraform_data.a]\n{wait}\n}}"
    );
    let server = use_server(project.write("main.tf", things(1) + &slow));
    std::thread::scope(|scope| {
        let apply = scope.spawn(|| project.run(APPLY).exits(0));
        while !String::from_utf8_lossy(&server.stored().state).contains("hunter2") {
            assert!(!apply.is_finished());
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
        project.write("go", "");
    });
}

#[test]
fn the_last_twenty_states_are_kept() {
    let project = Project::new();
    for count in 1..=23 {
        project.write("main.tf", things(count)).run(APPLY).exits(0);
    }
    let kept = std::fs::read_dir(project.path(".terraform/terraform.tfstate.history")).unwrap();
    let mut sizes: Vec<usize> = kept
        .map(|it| std::fs::read_to_string(it.unwrap().path()).unwrap().matches("index_key").count())
        .collect();
    sizes.sort_unstable();
    assert_eq!(sizes, (3..=22).collect::<Vec<_>>());
}
