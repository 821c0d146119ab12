//! `loop`, `with_*` and `loop_control`.

use stead_core::{Diagnostic, Result};
use stead_module::FailureKind;
use stead_template::{Dict, Error, List, Value, dict};

use super::{Attempt, Job};
use crate::Part;
use crate::model::Loop;
use crate::vars::{Scope, at_value, check_name};

/// `loop_control`, resolved.
struct Control {
    variable: String,
    index_variable: Option<String>,
    extended: bool,
    all_items: bool,
    pause: f64,
}

impl Job<'_> {
    pub(super) fn run_loop(&self, looping: &Loop, mut scope: Scope) -> Attempt {
        let mut summary = self.begin(&scope);
        let prepared = self
            .items(looping, &scope)
            .and_then(|items| Ok((items, self.control(looping, &scope)?)));
        let (items, control) = match prepared {
            Ok(prepared) => prepared,
            Err(error) => {
                // `when: users is defined` guards `loop: "{{ users }}"`.
                match self.false_condition(&scope) {
                    Ok(Some(condition)) if error.is_undefined() => summary.skip_for(condition),
                    _ => summary.fail(Diagnostic::from(error).into()),
                }
                summary.ignored = self.is_ignored(&scope, &summary);
                self.register_whole(&mut scope, &mut summary);
                return self.announced(summary, Part::Whole);
            }
        };
        scope.earlier_items = Some(Vec::new());
        summary.outcome.skipped = true;
        for index in 0..items.len() {
            if let Err(interrupted) = self.sleep(if index > 0 { control.pause } else { 0.0 }) {
                summary.outcome.failure = Some(interrupted.into());
                break;
            }
            let (attempt, stops) =
                self.run_one(looping, control.vars(&items, index), &items[index], &mut scope);
            scope.earlier_items.get_or_insert_default().push(attempt.fields());
            absorb(&mut summary, attempt);
            if stops || !matches!(summary.failure_kind(), None | Some(FailureKind::Failed)) {
                break;
            }
        }
        summarize(&mut summary, scope.earlier_items.clone().unwrap_or_default());
        self.register_whole(&mut scope, &mut summary);
        self.announced(summary, Part::Summary)
    }

    /// Also says whether `break_when` ends the loop here.
    fn run_one(
        &self,
        looping: &Loop,
        vars: Dict,
        item: &Value,
        scope: &mut Scope,
    ) -> (Attempt, bool) {
        scope.local.extend(&vars);
        let mut attempt = self.run_item(scope);
        attempt.privacy.add(self.secrets_in_item(scope));
        let label = looping.control.get("label").map(|label| {
            self.register(scope, &attempt);
            self.resolver(scope).resolve(label)
        });
        let label = label.transpose().unwrap_or_else(|error| {
            let report = &mut attempt.outcome.report;
            report.set("warnings", [Value::from(error.summary())]);
            report.warnings.push(error.into_warning());
            None
        });
        let label = attempt.privacy.label(label.as_ref().unwrap_or(item));
        for inclusion in &mut attempt.effects.inclusions {
            (inclusion.loop_vars, inclusion.label) = (vars.clone(), Some(label.clone()));
        }
        attempt.item = vars;
        self.register(scope, &attempt);
        let condition = looping.control.get("break_when").filter(|when| when.is_truthy());
        let stops =
            condition.map_or(Ok(false), |when| self.rule("break_when", when, scope, &mut attempt));
        let stops = stops.unwrap_or_else(|error| {
            if attempt.outcome.failure.is_none() {
                attempt.fail(error.into());
                attempt.ignored = self.is_ignored(scope, &attempt);
            }
            true
        });
        (self.announced(attempt, Part::Item(label)), stops)
    }

    fn items(&self, looping: &Loop, scope: &Scope) -> Result<List, Error> {
        let resolver = self.resolver(scope);
        let Some(lookup) = &looping.lookup else {
            return match resolver.templar().resolve(&looping.over)? {
                Value::List(items) => Ok(items),
                other => {
                    let error =
                        Diagnostic::error(format!("`loop` needs a list, not {}", other.kind()));
                    let hint = if other.as_dict().is_some() {
                        "add `| dict2items`"
                    } else {
                        "a variable needs \"{{ }}\" here"
                    };
                    Err(at_value(error.hint(hint), &looping.over).into())
                }
            };
        };
        let templar = resolver.templar();
        let terms = if lookup.ends_with("first_found") {
            templar.resolve_defined(&looping.over)?
        } else {
            templar.resolve(&looping.over)?
        };
        let terms = crate::vars::items_of(&terms);
        Ok(resolver.library.run(lookup, terms, &Dict::new(), &templar)?.into_iter().collect())
    }

    fn control(&self, looping: &Loop, scope: &Scope) -> Result<Control> {
        let (resolver, control) = (self.resolver(scope), &looping.control);
        let name = |key| -> Result<Option<String>> {
            let name = resolver.text(control.get(key))?;
            name.as_deref().map(check_name).transpose()?;
            Ok(name)
        };
        Ok(Control {
            variable: name("loop_var")?.unwrap_or("item".into()),
            index_variable: name("index_var")?,
            extended: resolver.flag(control, "extended")?.unwrap_or(false),
            all_items: resolver.flag(control, "extended_allitems")?.unwrap_or(true),
            pause: resolver.number("pause", control.get("pause"))?.unwrap_or(0.0),
        })
    }
}

impl Control {
    fn vars(&self, items: &List, index: usize) -> Dict {
        let mut vars =
            dict! { "ansible_loop_var" => &self.variable }.with(&self.variable, &items[index]);
        if let Some(name) = &self.index_variable {
            vars = vars.with("ansible_index_var", name).with(name, index);
        }
        if self.extended {
            let left = items.len() - index;
            let mut about = dict! {
                "index" => index + 1, "index0" => index, "first" => index == 0, "last" => left == 1,
                "length" => items.len(), "revindex" => left, "revindex0" => left - 1,
            };
            about.extend(self.all_items.then(|| ("allitems", items.clone())));
            about.extend(items.get(index + 1).map(|item| ("nextitem", item)));
            about.extend(index.checked_sub(1).map(|before| ("previtem", &items[before])));
            vars.insert("ansible_loop", about);
        }
        vars
    }
}

/// Adds an item to its loop. As in Ansible, one item that may fail lets all of them fail.
fn absorb(summary: &mut Attempt, item: Attempt) {
    summary.privacy.no_log |= item.privacy.no_log;
    summary.outcome.changed |= item.outcome.changed;
    summary.outcome.skipped &= item.outcome.skipped;
    summary.effects.extend(item.effects);
    if let Some(failure) = item.outcome.failure {
        let was_ignored = summary.ignored && failure.kind == FailureKind::Failed;
        (summary.outcome.failure, summary.ignored) = (Some(failure), item.ignored || was_ignored);
    }
}

fn summarize(summary: &mut Attempt, results: Vec<Dict>) {
    let (key, text) = match &summary.outcome.failure {
        Some(_) => ("msg", "One or more items failed"),
        None if results.is_empty() => ("skip_reason", "No items in the list"),
        None if summary.outcome.skipped => ("msg", "All items skipped"),
        None => ("msg", "All items completed"),
    };
    if summary.outcome.failure.is_some() {
        summary.outcome.skipped = false;
        summary.effects = super::attempt::Effects::default();
    }
    summary.outcome.report.set("results", results);
    summary.outcome.report.set(key, text);
}
