//! The life cycle of a plain resource.

use std::sync::Arc;

use stead_core::Diagnostic;
use stead_hcl::{Step, Value};
use stead_provider::schema::Nesting;
use stead_provider::{
    ApplyFailure, ApplyRequest, Call, Note, Object, PlanRequest, Planned, Problems, Schema,
    plan_by_schema,
};
use stead_pve::Expected;
use stead_pve::objects::Creation;
use stead_pve_api::{Client, Json};

use super::Plain;
use super::attribute::{Attribute, Reading};
use super::state::{Nulls, decode, encode, unspell};
use crate::catalog::Resource;
use crate::session::Session;
use crate::values::{Attributes as _, fill_unknowns, is_alike};

/// The private data of an object between its import and its first read.
const IMPORTED: &[u8] = br#"{"imported":true}"#;

pub(crate) struct Built {
    pub(super) plain: Plain,
    pub(super) schema: Arc<Schema>,
}

impl Built {
    fn attributes(&self) -> &[Attribute] {
        &self.plain.attributes.0
    }

    fn nulls(&self) -> Nulls {
        if self.plain.legacy { Nulls::Zero } else { Nulls::Kept }
    }

    fn options(&self, value: &Value) -> Json {
        let mut options = encode(self.attributes(), value, self.nulls());
        for (option, value) in &self.plain.constants {
            options[*option] = (*value).into();
        }
        options
    }

    fn same(&self, attribute: &Attribute, a: &Value, b: &Value) -> bool {
        self.plain.legacy && is_alike(a, b)
            || b.is_wholly_known() && attribute.same(self.plain.table, a, b, self.nulls())
    }

    /// The state of what was found, in the spelling of `prior` wherever that means the same.
    fn refreshed(&self, prior: &Object, found: &Json) -> Value {
        let value = Value::object(self.attributes().iter().map(|attribute| {
            let (old, new) =
                (prior.value.attr(attribute.name), attribute.read(found, self.nulls()));
            let is_unmanaged = attribute.field.is_absent(old) && prior.private != IMPORTED;
            let value = match attribute.reading {
                Reading::Never if old.is_null() => {
                    attribute.field.default.clone().unwrap_or_else(|| attribute.field.absent())
                }
                Reading::Never => old.clone(),
                Reading::IfManaged if is_unmanaged => old.clone(),
                _ if attribute.field.read_only || old.is_null() && attribute.field.computed => new,
                _ if old.is_null() && attribute.field.default.is_some() => new,
                _ if self.same(attribute, old, &new) => old.clone(),
                _ => new,
            };
            (attribute.name, value)
        }));
        let value = self.schema.block.normalized(&value);
        if self.plain.has_id() && value.attr("id").is_null() {
            value.with("id", self.plain.id_of(&self.options(&value)))
        } else {
            value
        }
    }

    /// A write-only value is never stored, so its version tells whether it has changed.
    fn add_write_only(&self, request: &ApplyRequest<'_>, old: &mut Json, new: &mut Json) {
        for attribute in self.attributes().iter().filter(|it| it.field.write_only) {
            let version =
                |object: &Object| object.value.attr(&format!("{}_version", attribute.name)).clone();
            let given = request.config.attr(attribute.name);
            attribute.write(new, given, self.nulls());
            match request.prior.map(version) {
                Some(before) if before == version(request.planned) => {
                    attribute.write(old, given, self.nulls());
                }
                Some(before) if !before.is_null() => {
                    old[&attribute.option] = "an earlier version".into();
                }
                _ => {}
            }
        }
    }

    fn create(
        &self,
        client: &Client,
        planned: &Object,
        new: &Json,
        call: Call<'_>,
    ) -> Result<Json, Diagnostic> {
        let table = self.plain.table;
        table.require_absent(client, new)?;
        if table.creation != Creation::Setting {
            let value = &planned.value;
            call.checkpoint(
                &if self.plain.has_id() {
                    value.with("id", self.plain.id_of(new))
                } else {
                    value.clone()
                }
                .into(),
            )?;
        }
        match table.create(client, new) {
            // Somebody else's, made meanwhile, must not be taken for a half-made one of ours.
            Err(error)
                if error.says("already")
                    || table.read(client, new).is_ok_and(|found| found.is_none()) =>
            {
                call.withdraw_checkpoint()?;
                Err(error.into())
            }
            result => Ok(result?),
        }
    }
}

/// Lets the guests of the same plan name what it creates.
pub(crate) fn expect(
    session: Option<&Session>,
    request: &PlanRequest<'_>,
    what: Expected,
    name: &str,
) {
    if let Some((session, name)) = session.zip(request.config.text(name)) {
        session.cluster.expect(what, name);
    }
}

/// `proposed` with nothing where the files leave a default to apply, rather than the prior value.
fn with_defaults_due(attributes: &[Attribute], config: &Value, proposed: &Value) -> Value {
    attributes.iter().fold(proposed.clone(), |proposed, attribute| {
        let (given, own) = (config.attr(attribute.name), proposed.attr(attribute.name));
        match &attribute.nested {
            _ if given.is_null() && attribute.field.default.is_some() => {
                proposed.with(attribute.name, attribute.field.absent())
            }
            Some(nested) if nested.nesting == Nesting::Single && given.as_entries().is_some() => {
                proposed.with(attribute.name, with_defaults_due(&nested.attributes, given, own))
            }
            _ => proposed,
        }
    })
}

impl Resource for Built {
    fn schema(&self) -> &Arc<Schema> {
        &self.schema
    }

    fn validate(&self, config: &Value, call: Call<'_>) -> Result<(), Problems> {
        self.schema.block.validate(config, call)?;
        Problems(self.plain.rules.iter().filter_map(|rule| rule.check(config).err()).collect())
            .into_result()
    }

    fn read(
        &self,
        session: &Session,
        prior: &Object,
        _: Call<'_>,
    ) -> Result<Option<Object>, Problems> {
        let found = self.plain.table.read(session.client(), &self.options(&prior.value));
        let Some(found) = found.map_err(Diagnostic::from)? else { return Ok(None) };
        self.plain.require_own_kind(&found)?;
        let private = if prior.private == IMPORTED { Vec::new() } else { prior.private.clone() };
        Ok(Some(Object { value: self.refreshed(prior, &found), private }))
    }

    fn plan(
        &self,
        session: Option<&Session>,
        request: &PlanRequest<'_>,
        _: Call<'_>,
    ) -> Result<Planned, Problems> {
        let proposed = &with_defaults_due(self.attributes(), request.config, request.proposed);
        let mut planned = plan_by_schema(&self.schema, &PlanRequest { proposed, ..*request });
        if let Some(prior) = request.prior.map(|prior| &prior.value) {
            let mut value = planned.object.value;
            for attribute in self.attributes() {
                let old = prior.attr(attribute.name);
                if self.plain.legacy && self.same(attribute, old, value.attr(attribute.name)) {
                    value = value.with(attribute.name, old.clone());
                }
                // What cannot be read is not known of an imported object, which is no cause to replace it.
                if attribute.reading == Reading::Never && old.is_null() {
                    planned
                        .requires_replace
                        .retain(|path| path.0.first() != Some(&Step::Attr(attribute.name.into())));
                }
            }
            if value != *prior {
                let is_renamed = !self.plain.id.is_empty()
                    && self.plain.id_of(&self.options(prior))
                        != self.plain.id_of(&self.options(&value));
                for attribute in
                    self.attributes().iter().filter(|it| it.varies || it.name == "id" && is_renamed)
                {
                    value = value.with(attribute.name, Value::unknown(attribute.field.ty.clone()));
                }
            }
            planned.object.value = value;
        }
        (self.plain.refine)(session, request, &mut planned);
        if request.prior.is_none_or(|prior| prior.value != planned.object.value) {
            let options = self.options(&planned.object.value);
            session.map_or(Ok(()), |on| {
                if self.plain.table.grants_access() {
                    on.cluster.note_change_of_access();
                }
                on.cluster.check_privileges(&self.plain.table.needs(&options))
            })?;
            planned.notes.extend((self.plain.consequence)(&options, false));
        }
        Ok(planned)
    }

    fn plan_destroy(
        &self,
        session: &Session,
        prior: &Object,
        _: Call<'_>,
    ) -> Result<Vec<Note>, Problems> {
        let options = self.options(&prior.value);
        session.cluster.check_privileges(&self.plain.table.needs(&options))?;
        Ok((self.plain.consequence)(&options, true).into_iter().collect())
    }

    fn apply(
        &self,
        session: &Session,
        request: &ApplyRequest<'_>,
        call: Call<'_>,
    ) -> Result<Object, ApplyFailure> {
        let (table, client, planned) = (self.plain.table, session.client(), request.planned);
        let mut old = request.prior.map_or(Json::Null, |prior| self.options(&prior.value));
        let mut new = self.options(&planned.value);
        self.add_write_only(request, &mut old, &mut new);
        let told = match request.prior {
            None => self.create(client, planned, &new, call)?,
            Some(_) => {
                table.update(client, &old, &new).map(|()| Json::Null).map_err(Diagnostic::from)?
            }
        };
        let mut value = planned.value.clone();
        if self.plain.has_id() && value.attr("id").is_unknown() {
            value = value.with("id", self.plain.id_of(&new));
        }
        for attribute in self.attributes().iter().filter(|it| it.reading == Reading::Never) {
            if value.attr(attribute.name).is_unknown() {
                value = value.with(attribute.name, attribute.read(&told, self.nulls()));
            }
        }
        if !value.is_wholly_known() {
            let found = table.read(client, &new).unwrap_or_else(|error| {
                call.warn(Diagnostic::from(error).into_warning().context("cannot read the result"));
                None
            });
            value = fill_unknowns(
                &value,
                found.map(|found| decode(self.attributes(), &found, self.nulls())).as_ref(),
            );
        }
        Ok(Object { value, private: planned.private.clone() })
    }

    fn destroy(&self, session: &Session, prior: &Object, _: Call<'_>) -> Result<(), ApplyFailure> {
        Ok(self
            .plain
            .table
            .delete(session.client(), &self.options(&prior.value))
            .map_err(Diagnostic::from)?)
    }

    fn import(&self, _: &Session, id: &str, _: Call<'_>) -> Result<Object, Problems> {
        let forms =
            if self.plain.imports.is_empty() { &[self.plain.id] } else { self.plain.imports };
        let key = forms.iter().find_map(|form| unspell(form, id)).ok_or_else(|| {
            Diagnostic::error(format!("`{id}` is not the id of a {}", self.plain.table.noun))
                .hint(format!("write it as `{}`", forms.join("` or `")))
        })?;
        let known = |attribute: &Attribute| match key.get(&attribute.option) {
            Some(_) => attribute.read(&key, Nulls::Kept),
            None => attribute.field.absent(),
        };
        let value = Value::object(self.attributes().iter().map(|it| (it.name, known(it))));
        Ok(Object { value, private: IMPORTED.to_vec() })
    }
}
