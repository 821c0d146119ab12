//! Finds mistakes in templates before any host is contacted.

use stead_core::{Diagnostic, Diagnostics, Result, Span};
use stead_template::{Checker, Dict, Value};

use super::{Loader, preview};
use crate::fallback::Foreign;
use crate::lookups;
use crate::vars::reserved_names;

impl<'a> Loader<'a> {
    /// Has ansible-core asked about a lookup, filter or test, but not for a file that may never be
    /// included. `shape` makes what is said if it lacks that too.
    fn plugin_check(
        &self,
        shape: Shape,
    ) -> impl Fn(&'static str, &str, Diagnostic) -> Result<()> + use<'a> {
        let (setup, is_supposed) = (self.setup, self.is_supposed);
        let is_harmless = self.expects_failure || setup.options.only_lists;
        move |kind, name, unknown| {
            let plugin = Foreign { name: name.to_owned(), collections: Vec::new(), kind };
            match shape(unknown) {
                _ if is_supposed => Ok(()),
                unknown if is_harmless && setup.fallback.is_usable(setup) => {
                    setup.fallback.note(&plugin, unknown.into_warning(), setup)
                }
                unknown => setup.fallback.note(&plugin, unknown, setup),
            }
        }
    }

    pub(super) fn check_lookup(&self, name: &str, place: &Span, shape: Shape) -> Result<()> {
        lookups::check_name(name)
            .or_else(|unknown| self.plugin_check(shape)("lookup", name, unknown.at(place)))
    }

    /// Reports what `work` finds, as `shape` makes it.
    pub(super) fn check(&mut self, shape: Shape, work: impl FnOnce(&Checker<'_>) -> Diagnostics) {
        let check_lookup = |name: &str, place: &Span| self.check_lookup(name, place, shape);
        let found = work(&Checker::new(&check_lookup).with_others(&self.plugin_check(shape)));
        found.into_iter().for_each(|error| self.mistake(shape(error)));
    }

    pub(super) fn leave_to_ansible(&self, plugin: &Foreign, unknown: Diagnostic) -> Result<()> {
        let may_not_run = self.is_supposed || self.is_preview && self.setup.options.only_lists;
        let unknown = if may_not_run { preview::supposed(unknown) } else { unknown };
        self.setup.fallback.note(plugin, unknown, self.setup)
    }

    /// Reports what is wrong with a task's values. If Ansible would fail the task too, and the
    /// playbook has provided for its failure, the run may go ahead.
    pub(super) fn mistake(&mut self, error: Diagnostic) {
        let is_gap = error.summary().contains("not supported");
        let is_harmless = self.expects_failure && !is_gap || self.setup.options.only_lists;
        self.found.push(if is_harmless { error.into_warning() } else { error });
    }

    pub(super) fn check_templates(&mut self, value: &Value) {
        self.check(|error| error, |checker| checker.value(value));
    }

    pub(super) fn check_condition(&mut self, condition: &Value) {
        self.check(|error| error, |checker| checker.condition(condition));
    }

    /// A variable may never be used, so what is wrong with it is only a warning.
    pub(super) fn check_vars(&mut self, vars: &Dict) {
        self.found.extend(reserved_names(vars));
        self.check(
            |error| error.into_warning().without_quote(),
            |checker| checker.value(&vars.clone().into()),
        );
    }
}

type Shape = fn(Diagnostic) -> Diagnostic;
