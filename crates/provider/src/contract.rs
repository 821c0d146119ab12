//! What the engine checks of every provider's answers. A message names the path and never the
//! value, which may be a secret.

use stead_core::Diagnostic;
use stead_hcl::{Kind, Path, Value};

use crate::schema::{Block, Field, Nested};
use crate::{Problem, Problems, Schema};

/// A plan keeps what the user wrote, or else what was there, and invents only what the schema
/// leaves to the provider.
pub fn check_plan(
    schema: &Schema,
    prior: Option<&Value>,
    config: &Value,
    planned: &Value,
) -> Result<(), Problems> {
    check_type(schema, planned)?;
    let mut checker = Checker::new(schema, "the provider's plan differs from the configuration");
    let config = &schema.block.without_write_only(config);
    checker.plan_block(&schema.block, &Path::root(), prior, config, planned);
    checker.problems.into_result()
}

/// The plan made during the apply keeps every value that was known in the approved one.
pub fn check_final_plan(schema: &Schema, approved: &Value, now: &Value) -> Result<(), Problems> {
    let mut checker = Checker::new(schema, "the change is no longer the one that was planned");
    checker.kept_block(&schema.block, &Path::root(), approved, now);
    checker.problems.into_result()
}

/// A result is wholly known and keeps every value that was known in its plan.
pub fn check_result(schema: &Schema, planned: &Value, result: &Value) -> Result<(), Problems> {
    check_known(schema, result)?;
    let mut checker = Checker::new(schema, "the provider's result differs from its plan");
    checker.kept_block(&schema.block, &Path::root(), planned, result);
    checker.problems.into_result()
}

/// What a read gives has the schema's type and is wholly known.
pub fn check_known(schema: &Schema, value: &Value) -> Result<(), Problems> {
    check_type(schema, value)?;
    let mut checker = Checker::new(schema, "the provider left a value unknown");
    value.walk(&mut |path, value| {
        if value.is_unknown() {
            checker.fail(path);
        }
        !value.is_wholly_known()
    });
    checker.problems.into_result()
}

/// All that is asked of the plan of a legacy provider.
pub fn check_type(schema: &Schema, value: &Value) -> Result<(), Problems> {
    if value.as_entries().is_some() && value.has_type(schema.block.ty()) {
        return Ok(());
    }
    let mut checker = Checker::new(schema, "the provider's answer does not fit its schema");
    let fits = |name: &str, field: &Field| value.get(name).is_some_and(|it| it.has_type(&field.ty));
    let misfit = schema.block.fields().find(|(name, field)| !fits(name, field));
    checker.fail(&misfit.map_or_else(Path::root, |(name, _)| Path::root().attr(name.clone())));
    Err(checker.problems)
}

struct Checker {
    legacy_nulls: bool,
    complaint: &'static str,
    problems: Problems,
}

impl Checker {
    fn new(schema: &Schema, complaint: &'static str) -> Self {
        Self { legacy_nulls: schema.legacy_nulls, complaint, problems: Problems::default() }
    }

    fn fail(&mut self, path: &Path) {
        let error = Diagnostic::error(format!("{} at `{path}`", self.complaint));
        self.problems.push(Problem::at(path.clone(), error));
    }

    fn plan_block(
        &mut self,
        block: &Block,
        at: &Path,
        prior: Option<&Value>,
        config: &Value,
        planned: &Value,
    ) {
        for (name, field) in block.fields() {
            let (Some(config), Some(planned)) = (config.get(name), planned.get(name)) else {
                continue;
            };
            let prior = prior.and_then(|prior| prior.get(name));
            let providers_choice = field.computed || field.default.is_some();
            if planned == config
                || prior == Some(planned) && config.is_wholly_known()
                || providers_choice && field.is_absent(config)
                || field.computed && self.both_empty(config, &Value::NULL)
                || self.both_empty(config, planned)
            {
                continue;
            }
            let path = at.attr(name.clone());
            match &field.nested {
                Some(nested) if config.count().is_some() => {
                    self.plan_items(field, nested, &path, prior, config, planned);
                }
                _ if config.is_unknown() && planned.is_unknown() => {}
                _ => self.fail(&path),
            }
        }
    }

    fn plan_items(
        &mut self,
        field: &Field,
        nested: &Nested,
        at: &Path,
        prior: Option<&Value>,
        config: &Value,
        planned: &Value,
    ) {
        // In a computed list the provider may add items, such as the disks of a clone.
        if !field.computed && config.count() != planned.count() {
            return self.fail(at);
        }
        for (step, item) in nested.items(config) {
            let path = step.clone().map_or_else(|| at.clone(), |step| at.join(step));
            let prior = prior.and_then(|prior| nested.partner(step.as_ref(), item, prior));
            match nested.partner(step.as_ref(), item, planned) {
                Some((_, planned)) => {
                    self.plan_block(&nested.block, &path, prior.map(|it| it.1), item, planned);
                }
                None => self.fail(&path),
            }
        }
    }

    fn kept_block(&mut self, block: &Block, at: &Path, planned: &Value, actual: &Value) {
        for (name, field) in block.fields() {
            let (Some(planned), Some(actual)) = (planned.get(name), actual.get(name)) else {
                continue;
            };
            if self.kept(planned, actual) {
                continue;
            }
            let path = at.attr(name.clone());
            let Some(nested) = field.nested.as_ref().filter(|_| planned.count() == actual.count())
            else {
                self.fail(&path);
                continue;
            };
            for (step, item) in nested.items(planned) {
                let path = step.clone().map_or_else(|| path.clone(), |step| path.join(step));
                match nested.partner(step.as_ref(), item, actual) {
                    Some((_, actual)) => self.kept_block(&nested.block, &path, item, actual),
                    None => self.fail(&path),
                }
            }
        }
    }

    fn kept(&self, planned: &Value, actual: &Value) -> bool {
        if planned == actual || self.both_empty(planned, actual) {
            return true;
        }
        match (planned.kind(), actual.kind()) {
            (Kind::Unknown(_), _) | (Kind::Null(_), Kind::Null(_)) => true,
            (Kind::Set(planned), Kind::Set(actual)) => {
                planned.iter().all(|planned| actual.iter().any(|it| self.kept(planned, it)))
                    && actual.iter().all(|actual| planned.iter().any(|it| self.kept(it, actual)))
            }
            _ => {
                planned.count().is_some()
                    && planned.count() == actual.count()
                    && planned.children().all(|(step, planned)| {
                        actual.child(&step).is_some_and(|actual| self.kept(planned, actual))
                    })
            }
        }
    }

    fn both_empty(&self, a: &Value, b: &Value) -> bool {
        let is_empty = |value: &Value| match value.kind() {
            Kind::Null(_) => true,
            Kind::Bool(flag) => !flag,
            Kind::Number(number) => number.is_zero(),
            Kind::String(text) => text.is_empty(),
            _ => value.count() == Some(0),
        };
        self.legacy_nulls && is_empty(a) && is_empty(b)
    }
}
