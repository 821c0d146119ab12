//! A module's steps, and the one place where check mode and consent are applied to them.

use stead_core::{Cancel, Change, Consent, Effect, Gate};
use stead_template::{Dict, Value};

use crate::{Failure, FailureKind, Report};

type Action<'a> = Box<dyn FnOnce(&mut Report) -> Result<(), Failure> + 'a>;

/// What a module found, and what it would do about it.
#[derive(Default)]
#[must_use]
pub struct Plan<'a> {
    /// The result as check mode gives it. Steps may add to it or correct it.
    pub report: Report,
    steps: Vec<(Change, Action<'a>)>,
    afterwards: Vec<Action<'a>>,
}

/// How a plan is carried out.
#[derive(Clone, Copy)]
pub struct Mode<'a> {
    pub check: bool,
    pub gate: &'a dyn Gate,
    pub cancel: &'a Cancel,
}

/// What came of a task on one host.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// With the fields of the failure, if there is one.
    pub report: Report,
    pub changed: bool,
    /// Check mode met steps whose effect cannot be known, and no others.
    pub skipped: bool,
    /// Those that were made, or that check mode predicts.
    pub changes: Vec<Change>,
    pub failure: Option<Failure>,
}

impl<'a> Plan<'a> {
    pub fn new() -> Self {
        Self::default()
    }

    /// A plan that starts with these result fields.
    pub fn reporting(fields: Dict) -> Self {
        Self { report: Report { fields, ..Report::default() }, ..Self::default() }
    }

    pub fn set(&mut self, name: &str, value: impl Into<Value>) {
        self.report.set(name, value);
    }

    /// Adds a change and the code that makes it. Steps run in order, until one fails.
    pub fn step(
        &mut self,
        change: Change,
        make: impl FnOnce(&mut Report) -> Result<(), Failure> + 'a,
    ) {
        self.steps.push((change, Box::new(make)));
    }

    /// Adds work that follows the steps and is no change itself, such as waiting or reading the
    /// result back. It runs even if there are no steps, but not in check mode.
    pub fn afterwards(&mut self, work: impl FnOnce(&mut Report) -> Result<(), Failure> + 'a) {
        self.afterwards.push(Box::new(work));
    }

    pub fn changes(&self) -> impl Iterator<Item = &Change> {
        self.steps.iter().map(|(change, _)| change)
    }

    pub fn carry_out(self, mode: Mode<'_>) -> Outcome {
        let mut outcome = if mode.check { self.predict() } else { self.apply(mode) };
        outcome.changed = outcome.report.changed.unwrap_or(outcome.changed);
        outcome.skipped |= outcome.report.fields.get("skipped").is_some_and(Value::is_truthy);
        outcome
    }

    fn predict(self) -> Outcome {
        let had_steps = !self.steps.is_empty();
        let changes = self.steps.into_iter().map(|(change, _)| change);
        let changes: Vec<Change> = changes.filter(|c| c.effect != Effect::Opaque).collect();
        let skipped = had_steps && changes.is_empty();
        Outcome {
            report: self.report,
            changed: !changes.is_empty(),
            skipped,
            changes,
            failure: None,
        }
    }

    fn apply(self, mode: Mode<'_>) -> Outcome {
        let consent = self.ask(mode.gate);
        let mut outcome = Outcome { report: self.report, ..Outcome::default() };
        let work = consent.and_then(|()| {
            for (change, make) in self.steps {
                mode.cancel.check()?;
                // A command that fails has still run.
                outcome.changed |= change.effect == Effect::Opaque;
                make(&mut outcome.report)?;
                outcome.changed = true;
                outcome.changes.push(change);
            }
            self.afterwards.into_iter().try_for_each(|work| work(&mut outcome.report))
        });
        match work {
            Ok(()) => outcome,
            Err(failure) => outcome.failing(failure),
        }
    }

    /// Asks once, before the first step, so that a refusal leaves nothing half done.
    fn ask(&self, gate: &dyn Gate) -> Result<(), Failure> {
        let destructive: Vec<&Change> = self.changes().filter(|change| change.destroys()).collect();
        if destructive.is_empty() {
            return Ok(());
        }
        match gate.ask(&destructive) {
            Consent::Given => Ok(()),
            Consent::Refused { reason } => {
                Err(Failure { kind: FailureKind::Refused, ..Failure::new(reason) })
            }
        }
    }
}

impl Outcome {
    fn failing(mut self, failure: Failure) -> Self {
        self.report.set("msg", failure.message());
        self.report.fields.extend(failure.fields.clone());
        self.changed &= failure.kind == FailureKind::Failed;
        Self { failure: Some(failure), ..self }
    }
}

impl From<Failure> for Outcome {
    fn from(failure: Failure) -> Self {
        Self::default().failing(failure)
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    /// Carries out a step for each effect, and gives the indexes of those that ran.
    fn run(effects: &[Effect], check: bool, consent: &Consent) -> (Outcome, Vec<usize>) {
        let ran = RefCell::new(Vec::new());
        let mut plan = Plan::new();
        for (index, effect) in effects.iter().enumerate() {
            let ran = &ran;
            plan.step(Change::new("it", effect.clone()), move |_| {
                ran.borrow_mut().push(index);
                if *effect == Effect::Disrupt {
                    Err(Failure::new("no").with("rc", 1))
                } else {
                    Ok(())
                }
            });
        }
        let outcome = plan.carry_out(Mode { check, gate: consent, cancel: &Cancel::default() });
        (outcome, ran.take())
    }

    fn destroy() -> Effect {
        Effect::Destroy { lost: vec!["a disk".into()] }
    }

    fn refusal() -> Consent {
        Consent::Refused { reason: "not allowed".into() }
    }

    #[test]
    fn check_mode_runs_nothing_and_asks_nothing() {
        let (outcome, ran) = run(&[Effect::Create, destroy()], true, &refusal());
        assert!(outcome.changed && outcome.failure.is_none() && ran.is_empty());
    }

    #[test]
    fn check_mode_skips_an_opaque_step() {
        let (outcome, ran) = run(&[Effect::Opaque], true, &Consent::Given);
        assert!(outcome.skipped && !outcome.changed && ran.is_empty());
    }

    #[test]
    fn a_refusal_also_stops_the_steps_before_the_destructive_one() {
        let (outcome, ran) = run(&[Effect::Update, destroy()], false, &refusal());
        assert_eq!(outcome.failure.unwrap().kind, FailureKind::Refused);
        assert!(!outcome.changed && ran.is_empty());
        assert_eq!(run(&[Effect::Update, destroy()], false, &Consent::Given).1, [0, 1]);
    }

    #[test]
    fn a_failure_keeps_what_was_done_and_ends_the_plan() {
        let (outcome, ran) =
            run(&[Effect::Create, Effect::Disrupt, Effect::Update], false, &refusal());
        assert_eq!(ran, [0, 1]);
        assert!(outcome.changed && outcome.changes.len() == 1);
        assert_eq!(outcome.report.fields, stead_template::dict! { "msg" => "no", "rc" => 1 });
    }
}
