//! Jobs, time limits and strategies: what a transcript cannot show.

use std::time::Duration;

use super::play;
use crate::support::Project;

/// Shell code that waits up to a minute for a file.
fn await_file(name: &str) -> String {
    format!("for i in $(seq 600); do [ -e {name} ] && break; sleep 0.1; done; [ -e {name} ]")
}

#[test]
fn an_unwatched_command_outlives_the_run() {
    let project = Project::new();
    let task = format!("- shell: '{} && touch done'\n  async: 90\n  poll: 0", await_file("go"));
    play(&project, &task, &[]).exits(0);
    assert!(!project.path("done").exists());
    project.write("go", "");
    let is_done = || {
        std::thread::sleep(Duration::from_millis(50));
        project.path("done").exists()
    };
    assert!((0..1200).any(|_| is_done()));
}

#[test]
fn the_result_of_a_job_is_fetched_later() {
    let tasks = format!(
        "- {{shell: '{} && cat', args: {{stdin: said}}, async: 90, poll: 0, register: job}}\n\
         - {{file: path=go state=touch, async: 90, poll: 0}}\n\
         - {{async_status: 'jid={{{{ job.ansible_job_id }}}}', register: r, until: r.finished, retries: 900, delay: 0.1}}\n\
         - assert: {{that: [r.stdout == 'said', r is changed]}}",
        await_file("go")
    );
    let project = Project::new();
    play(&project, &tasks, &[]).exits(0);
    assert_eq!(std::fs::read_dir(project.path(".ansible_async")).unwrap().count(), 0);
}

#[test]
fn a_task_that_runs_too_long_fails() {
    for (task, message) in [
        ("- {command: sleep 600, async: 1}", "did not finish within 1 seconds"),
        ("- {pause: minutes=10, timeout: 1}", "Timed out after 1 second"),
    ] {
        play(&Project::new(), task, &[]).exits(2).says(message);
    }
}

#[test]
fn a_free_host_waits_for_no_other() {
    let project = Project::new();
    let text = format!(
        "- hosts: all\n  gather_facts: no\n  strategy: free\n  tasks:\n  \
         - {{shell: '{}', when: inventory_hostname == 'slow'}}\n  \
         - file: path={{{{ inventory_hostname }}}} state=touch\n",
        await_file("quick")
    );
    project
        .write("site.yml", text)
        .run(&["playbook", "site.yml", "-c", "local", "-i", "slow,quick"])
        .exits(0);
}

#[test]
fn a_pinned_host_keeps_its_fork_and_a_throttle_holds_without_lockstep() {
    let project = Project::new();
    let run = |strategy: &str, keyword: &str, forks| {
        let task = "shell: 'mkdir held && echo {{ inventory_hostname }} >>order && sleep 0.05 && rmdir held'";
        let text = format!(
            "- {{hosts: all, gather_facts: no, strategy: {strategy}, tasks: [{{{task}, {keyword}}}]}}"
        );
        project.write("site.yml", text).write("order", "");
        project.run(&["playbook", "site.yml", "-c", "local", "-i", "a,b,c", "-f", forks]).exits(0);
        project.read("order").replace('\n', "")
    };
    assert_eq!(run("host_pinned", "loop: [1, 2]", "1"), "aabbcc");
    assert_eq!(run("free", "throttle: 1", "9").len(), 3);
}
