use std::io::{BufRead, BufReader};
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use crate::support::Project;

#[test]
fn run_sets_the_clients_variables_and_passes_on_the_exit_code() {
    let script = r#"echo "$PROXMOX_VE_ENDPOINT $PM_API_URL $PROXMOX_USER"; exit 7"#;
    let run = Project::new().run(&["sandbox", "run", "--", "sh", "-c", script]).exits(7);
    run.says("https://127.0.0.1:").says("/api2/json root@pam");
}

#[test]
fn run_names_a_command_that_is_missing() {
    Project::new()
        .run(&["sandbox", "run", "no-such-tool"])
        .exits(1)
        .says("cannot run no-such-tool");
}

#[test]
fn serve_prints_variables_for_a_shell_and_ends_on_a_signal() {
    let project = Project::new();
    let mut serve = project.command(&["sandbox", "serve"]).stdout(Stdio::piped()).spawn().unwrap();
    let first = BufReader::new(serve.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    assert!(first.starts_with("export PROXMOX_VE_ENDPOINT="), "{first}");
    kill_process(Pid::from_child(&serve), Signal::TERM).unwrap();
    assert!(serve.wait().unwrap().success());
}

#[test]
fn impossible_settings_are_refused() {
    let project = Project::new();
    project.run(&["sandbox", "serve", "--nodes", "0"]).exits(1).says("a sandbox has 1 to");
    project.run(&["sandbox", "serve", "--image", "nowhere"]).exits(1).never_says("export");
    project.run(&["sandbox", "exec", "web1", "true"]).exits(1).says("STEAD_SANDBOX is not set");
}
