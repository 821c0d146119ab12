//! `stead playbook` and `stead inventory`.

mod case;
mod concurrency;
mod fallback;
mod mistakes;
mod secrets;
mod settings;

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use self::case::Case;
use crate::support::{Project, Run};

/// A play on `localhost` whose first task makes the file `made`. `tasks` start on line 5.
fn play(project: &Project, tasks: &str, args: &[&str]) -> Run {
    let head =
        "- hosts: localhost\n  gather_facts: false\n  tasks:\n  - file: path=made state=touch\n";
    let tasks: Vec<String> = tasks.lines().map(|line| format!("  {line}\n")).collect();
    project.write("site.yml", format!("{head}{}", tasks.concat()));
    project.run(&[&["playbook", "site.yml"], args].concat())
}

fn write_program(project: &Project, name: &str, text: &str) {
    project.write(name, text);
    std::fs::set_permissions(project.path(name), std::fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn cases_run_as_ansible_core_ran_them() {
    let cases = Case::all(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/ansible")).unwrap();
    let mut playbooks = 0;
    let mut differences = Vec::new();
    for case in cases {
        let project = Project::new();
        let errors = std::cell::RefCell::new(String::new());
        let run = |env: &[(&str, &str)], args: &[&str]| {
            let run = Run::of(project.command(args).envs(env.iter().copied()));
            errors.borrow_mut().push_str(&run.stderr);
            Ok::<_, std::io::Error>((run.code, run.stdout))
        };
        let ours = case.transcript(project.root(), run).unwrap();
        let recorded = std::fs::read_to_string(&case.recording).unwrap();
        playbooks += recorded.matches("\nPLAY RECAP\n").count();
        if ours != recorded {
            let diff = similar::TextDiff::from_lines(&recorded, &ours);
            let name = case.recording.display().to_string();
            differences.push(format!(
                "{}{}",
                diff.unified_diff().header(&name, "stead"),
                errors.take()
            ));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    assert!(playbooks >= 150, "only {playbooks} playbooks were compared");
}
