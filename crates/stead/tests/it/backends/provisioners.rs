//! What provisioners show and refuse. What they do is in `tests/terraform/provisioners.cases`.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use super::{APPLY, PLAN};
use crate::support::Project;

fn project(kind: &str, body: &str) -> Project {
    let project = Project::new();
    project.write(
        "main.tf",
        format!(
            "resource \"terraform_data\" \"a\" {{\nprovisioner \"{kind}\" {{\n{body}\n}}\n}}\n"
        ),
    );
    project
}

#[test]
fn a_sensitive_value_hides_the_command_and_its_output_even_in_a_failure() {
    let body = "command = \"echo $A; exit 3\"\nenvironment = { A = sensitive(\"hunter${1 + 1}\") }";
    let run = project("local-exec", body).run(APPLY).exits(1);
    run.says("output suppressed").says("exited with status 3").never_says("hunter2");
}

#[test]
fn output_shows_at_once_and_ctrl_c_lets_the_command_finish() {
    let project =
        project("local-exec", "command = \"echo ready >&2; until [ -e go ]; do sleep 0.02; done\"");
    let mut apply =
        project.command(APPLY).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(apply.stdout.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap() == "terraform_data.a (local-exec): ready"));
    kill_process(Pid::from_child(&apply), Signal::INT).unwrap();
    let mut notices = BufReader::new(apply.stderr.take().unwrap()).lines();
    assert!(notices.any(|line| line.unwrap().contains("Interrupted")));
    project.write("go", "");
    apply.wait().unwrap();
    project.run(PLAN).exits(0);
}

#[test]
fn a_process_left_in_the_background_does_not_hold_the_apply_up() {
    let project =
        project("local-exec", "command = \"while [ -e main.tf ]; do sleep 0.05; done &\"");
    project.run(APPLY).exits(0);
}

#[test]
fn what_cannot_work_is_refused_before_anything_is_made() {
    let remote = |more: &str| {
        format!("inline = [\"true\"]\nconnection {{\nhost = \"127.0.0.1\"\n{more}\n}}")
    };
    for (kind, body, message) in [
        ("local-exce", String::new(), "did you mean `local-exec`?"),
        (
            "local-exec",
            "command = \"a\"\nworking_di = \".\"".to_owned(),
            "did you mean `working_dir`?",
        ),
        ("remote-exec", "inline = [\"true\"]".to_owned(), "needs a `connection` block"),
        ("remote-exec", remote("type = \"winrm\""), "another type than `ssh`"),
        ("remote-exec", remote("proxy_host = \"127.0.0.1\""), "HTTP proxy"),
        ("remote-exec", remote("timeout = \"soon\""), "needs a duration"),
        ("file", "destination = \"d\"".to_owned(), "exactly one of `source`, `content`"),
    ] {
        let project = project(kind, &body);
        project.run(APPLY).exits(1).says("main.tf:").says(message);
        assert!(!project.path("terraform.tfstate").exists(), "{message}");
    }
}

#[test]
fn a_rehearsal_changes_no_file_and_reaches_no_host() {
    let local = project("local-exec", "command = \"touch made\"");
    local.run(&["up", "--sandbox"]).says("Provisioning with");
    assert!(!local.path("made").exists());
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let body =
        format!("inline = [\"true\"]\nconnection {{\nhost = \"127.0.0.1\"\nport = {port}\n}}");
    project("remote-exec", &body).run(&["up", "--sandbox"]).exits(1).says("remote-exec: ");
    listener.set_nonblocking(true).unwrap();
    assert!(listener.accept().is_err());
}
