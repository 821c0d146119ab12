use crate::support::Project;

#[test]
fn a_misspelt_command_gets_the_nearest_name() {
    Project::new().run(&["playbok"]).exits(1).says("did you mean `playbook`?");
}

#[test]
fn help_is_data_when_asked_for_and_an_error_otherwise() {
    let project = Project::new();
    assert!(project.run(&["--help"]).exits(0).stdout.contains("Usage: stead"));
    assert!(project.run(&[]).exits(1).stderr.contains("Usage: stead"));
}
