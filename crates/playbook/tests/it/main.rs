//! The engine with modules and hosts of the test's own: consent to destroy, which nothing in a
//! playbook can get around, and hosts that the connector cannot give.
#![allow(clippy::unwrap_used, reason = "tests fail by panicking")]

use std::sync::{Arc, Mutex};

use stead_core::{Cancel, Change, Consent, Diagnostic, Effect, Env, Gate, lock};
use stead_host::{Connector, Host, Target};
use stead_inventory::Inventory;
use stead_module::{Arg, Args, Context, Failure, Module, Plan, Registry, Spec};
use stead_playbook::{Config, Event, Operator, Options, Playbook, Setup, Verdict};

type Log = Arc<Mutex<Vec<String>>>;

/// `act: name=x` notes `x`, and needs consent if the name starts with `destroy`.
struct Act(Log);

impl Module for Act {
    fn spec(&self) -> Spec {
        Spec::new("test.only.act").args(&[Arg::str("name")])
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>, Failure> {
        let name = args.text("name");
        if name == "on-host" {
            context.host()?;
        }
        let destroys = name.starts_with("destroy");
        let effect = if destroys { Effect::Destroy { lost: Vec::new() } } else { Effect::Update };
        let mut plan = Plan::new();
        plan.step(Change::new(name, effect), move |_| {
            lock(&self.0).push(name.to_owned());
            Ok(())
        });
        Ok(plan)
    }
}

struct Nowhere;

impl Connector for Nowhere {
    fn host(&self, _target: &Target) -> stead_host::Result<Arc<dyn Host>> {
        Err(stead_host::Error::unreachable(Diagnostic::error("there is no such host")))
    }
}

struct Person {
    agrees: bool,
    log: Log,
}

impl Gate for Person {
    fn ask(&self, changes: &[&Change]) -> Consent {
        lock(&self.log).push(format!("{}?", changes[0].subject));
        if self.agrees { Consent::Given } else { Consent::Refused { reason: "no".into() } }
    }
}

impl Operator for Person {
    fn answer(&self, _question: &str, _secret: bool) -> Option<String> {
        None
    }
}

/// What was asked and done, in order.
fn run(text: &str, agrees: bool, check: bool) -> (Verdict, String) {
    let folder = tempfile::tempdir().unwrap();
    let (path, settings) = (folder.path().join("site.yml"), folder.path().join("ansible.cfg"));
    std::fs::write(&path, text).unwrap();
    std::fs::write(settings, "").unwrap();
    let (env, cancel, log) = (Env::default(), Cancel::default(), Log::default());
    let mut registry = Registry::default();
    registry.add(Act(Arc::clone(&log)));
    let setup = Setup {
        warnings: stead_playbook::Warnings::default(),
        vault: stead_vault::Keyring::default(),
        config: Config::load(folder.path(), &env).unwrap().0,
        options: Options { check, ..Options::default() },
        registry,
        fallback: stead_playbook::Fallback::default(),
        connector: Arc::new(Nowhere),
        env,
        cancel,
    };
    let playbooks = [Playbook::load(&path, &setup).unwrap().0];
    let person = Person { agrees, log: Arc::clone(&log) };
    let verdict =
        stead_playbook::run(&playbooks, Inventory::default(), &setup, &|_: Event| {}, &person);
    (verdict, lock(&log).join(" "))
}

const EVERY_WAY_TO_GO_ON: &str = "
- hosts: localhost
  gather_facts: false
  force_handlers: true
  tasks:
    - {act: name=first, notify: handler}
    - block:
        - act: name={{ item }}
          loop: [destroy-1, destroy-2]
          ignore_errors: true
          ignore_unreachable: true
          failed_when: false
          retries: 2
          delay: 0
      rescue: [act: name=rescue]
      always: [act: name=always]
    - meta: clear_host_errors
  handlers: [{name: handler, act: name=handler}]
- {hosts: localhost, gather_facts: false, tasks: [act: name=later]}
";

#[test]
fn a_refusal_ends_the_run() {
    assert_eq!(run(EVERY_WAY_TO_GO_ON, false, false), (Verdict::Failed, "first destroy-1?".into()));
}

#[test]
fn a_refusal_in_a_job_that_nobody_watches_fails_the_run() {
    let text =
        "- {hosts: localhost, gather_facts: no, tasks: [{act: name=destroy, async: 9, poll: 0}]}";
    assert_eq!(run(text, false, false), (Verdict::Failed, "destroy?".into()));
}

#[test]
fn a_refusal_ends_the_run_under_any_strategy() {
    let text = EVERY_WAY_TO_GO_ON.replace("force_handlers: true", "strategy: free");
    assert_eq!(run(&text, false, false), (Verdict::Failed, "first destroy-1?".into()));
}

#[test]
fn consent_is_asked_before_each_loss() {
    let all = "first destroy-1? destroy-1 destroy-2? destroy-2 always handler later";
    assert_eq!(run(EVERY_WAY_TO_GO_ON, true, false), (Verdict::Succeeded, all.into()));
}

#[test]
fn check_mode_neither_asks_nor_acts() {
    assert_eq!(run(EVERY_WAY_TO_GO_ON, true, true), (Verdict::Succeeded, String::new()));
}

#[test]
fn a_task_that_opts_out_of_check_mode_still_needs_consent() {
    let text =
        "- {hosts: localhost, gather_facts: no, tasks: [{act: name=destroy, check_mode: no}]}";
    assert_eq!(run(text, false, true), (Verdict::Failed, "destroy?".into()));
}

#[test]
fn a_host_that_cannot_be_had_is_unreachable_only_for_a_module_that_needs_it() {
    let text = "- {hosts: localhost, gather_facts: no, tasks: [act: name=api, act: name=on-host]}";
    assert_eq!(run(text, true, false), (Verdict::Unreachable, "api".into()));
}
