//! Modules that are not built in, as far as that needs no ansible-core. Conformance has the rest.

use super::play;
use crate::support::{Project, STEAD};

const TASK: &str = "- community.general.flatpak: {name: app}";

#[test]
fn without_ansible_core_the_run_stops_before_any_change() {
    let project = Project::new();
    play(&project, TASK, &[]).exits(4).says("site.yml:5:5").says("pipx install ansible-core");
    assert!(!project.path("made").exists());
}

#[test]
fn no_fallback_refuses_the_module_even_in_a_syntax_check() {
    play(&Project::new(), TASK, &["--no-fallback", "--syntax-check"])
        .exits(4)
        .says("--no-fallback keeps");
}

#[test]
fn a_module_in_library_is_not_mistaken_for_the_built_in_one() {
    let project = Project::new();
    project.write("library/ping.py", "");
    play(&project, "- ping:", &[]).exits(4).says("`ping` is unknown or not built in");
    play(&project, "- ansible.builtin.ping:", &[]).exits(0);
}

#[test]
fn a_shim_is_not_taken_for_ansible_core() {
    let mut project = Project::new();
    std::os::unix::fs::symlink(STEAD, project.path("ansible-playbook")).unwrap();
    project.set_env("PATH", project.root().display().to_string());
    play(&project, TASK, &[]).exits(4).says("pipx install ansible-core");
}

#[test]
fn an_ansible_core_that_does_not_start_is_quoted() {
    let mut project = Project::new();
    super::write_program(
        &project,
        "broken",
        "#!/bin/sh\necho 'no module named ansible' >&2; exit 1",
    );
    project.set_env("STEAD_ANSIBLE_PLAYBOOK", "broken");
    play(&project, TASK, &[]).exits(4).says("no module named ansible");
    assert!(!project.path("made").exists());
}
