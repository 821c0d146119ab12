//! What a front end says of a plain resource.

use std::sync::Arc;

use stead_core::Diagnostic;
use stead_hcl::Value;
use stead_provider::{Note, PlanRequest, Planned, Schema};
use stead_pve::objects::Table;
use stead_pve_api::{Client, Json};

use super::attribute::{Attributes, Reading, all, finish, texts};
use super::lookup::Lookup;
use super::state::spell;
use crate::session::Session;

use super::Rule;
use super::resource::Built;

#[derive(Clone)]
pub(crate) struct Plain {
    pub(crate) table: &'static Table,
    pub(crate) attributes: Attributes,
    /// Options that follow from the type of resource.
    pub(crate) constants: Vec<(&'static str, &'static str)>,
    /// Upstream's is built on SDKv2.
    pub(crate) legacy: bool,
    /// The attribute `id` as a template over options, unless it is an option itself.
    pub(crate) id: &'static str,
    /// For an id that no template gives.
    pub(crate) own_id: Option<fn(&Json) -> String>,
    /// The forms of an import's id, if not just `id`.
    pub(crate) imports: &'static [&'static str],
    pub(crate) rules: &'static [Rule],
    /// Refines a plan, given the prior value.
    pub(crate) refine: fn(Option<&Session>, &PlanRequest<'_>, &mut Planned),
    /// What a change, or with `true` a deletion, brings about beside its diff.
    pub(crate) consequence: fn(&Json, bool) -> Option<Note>,
}

impl Plain {
    pub(crate) fn new(
        table: &'static Table,
        id: &'static str,
        attributes: impl IntoIterator<Item = Attributes>,
    ) -> Self {
        Self {
            table,
            attributes: all(attributes),
            constants: Vec::new(),
            legacy: false,
            id,
            own_id: None,
            imports: &[],
            rules: &[],
            refine: |_, _, _| {},
            consequence: |_, _| None,
        }
    }

    pub(crate) fn legacy(self) -> Self {
        Self { legacy: true, ..self }
    }

    pub(crate) fn constant(mut self, option: &'static str, value: &'static str) -> Self {
        self.constants.push((option, value));
        self
    }

    pub(super) fn has_id(&self) -> bool {
        !self.id.is_empty() || self.own_id.is_some()
    }

    pub(super) fn id_of(&self, options: &Json) -> Value {
        self.own_id.map_or_else(|| spell(self.id, options), |id| id(options)).into()
    }

    pub(crate) fn build(mut self) -> Built {
        for attribute in &mut self.attributes.0 {
            let option = attribute.option.split('.').next().unwrap_or_default();
            debug_assert!(
                option.is_empty() || self.table.has(option),
                "the {} has no `{option}`",
                self.table.noun
            );
            attribute.field.replaces |= self.table.is_fixed(option) && !attribute.field.read_only;
        }
        if self.has_id() {
            let id = if self.legacy { texts("id=").computed() } else { texts("id=").read_only() };
            self.attributes.0.extend(id.0);
        }
        let schema = Schema::of(finish(&mut self.attributes.0, self.legacy));
        Built {
            schema: Arc::new(if self.legacy { schema.legacy_nulls() } else { schema }),
            plain: self,
        }
    }

    /// The data source that finds such an object by `inputs`, and gives all but `omitted`.
    pub(crate) fn lookup(&self, inputs: &str, omitted: &str) -> Lookup {
        let mut outputs = self.attributes.clone().select(inputs, false).select(omitted, false);
        outputs.0.retain(|it| it.reading != Reading::Never);
        let plain = self.clone();
        let fetch = move |client: &Client, key: &Json| {
            // An inline ACL is read only for those who have one.
            let mut key = key.clone();
            key["acl"] = "1".into();
            let mut found = plain.table.read(client, &key)?.ok_or_else(|| {
                client.explain_missing(Diagnostic::error(format!(
                    "{} does not exist",
                    plain.table.describe(&key)
                )))
            })?;
            plain.require_own_kind(&found)?;
            found["ID"] = plain.id_of(&key).as_str().into();
            Ok(found)
        };
        let mut lookup = Lookup::new(
            [self.attributes.clone().select(inputs, true).required(), outputs.read_only()],
            fetch,
        );
        if self.has_id() {
            lookup = lookup.with_id();
        }
        if self.legacy { lookup.legacy() } else { lookup }
    }

    /// An NFS storage must not be taken for a directory because they have the same name.
    pub(super) fn require_own_kind(&self, found: &Json) -> Result<(), Diagnostic> {
        let actual = |option| found[option].as_str();
        match self
            .constants
            .iter()
            .find(|(option, value)| actual(*option).is_some_and(|it| it != *value))
        {
            Some((option, value)) => Err(Diagnostic::error(format!(
                "the {} has the {option} `{}`, and this is for `{value}`",
                self.table.noun,
                actual(*option).unwrap_or_default()
            ))),
            None => Ok(()),
        }
    }
}
