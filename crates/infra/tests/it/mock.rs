//! The provider `test/mock`. Its objects live in a [`Cloud`], where a test can watch and upset them.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use stead_core::{Diagnostic, lock};
use stead_hcl::{Path, Type, Value};
use stead_provider::schema::{Block, blocks, map, number, string};
use stead_provider::{
    ApplyFailure, ApplyRequest, Call, Impact, Note, Object, PlannedChange, Problem, Problems,
    Provider, ProviderSchema, Schema, Stage,
};

type Hook = dyn Fn(&str, Call<'_>) -> Result<(), Diagnostic> + Send + Sync;

#[derive(Default)]
pub(crate) struct Cloud {
    /// By id.
    pub(crate) objects: Mutex<BTreeMap<String, Value>>,
    /// Each moment so far, such as `create a`, `created a` or `destroy a`.
    pub(crate) log: Mutex<Vec<String>>,
    hook: Mutex<Option<Arc<Hook>>>,
}

impl Cloud {
    /// `hook` sees each moment, and can make the operation fail there.
    pub(crate) fn watch(
        &self,
        hook: impl Fn(&str, Call<'_>) -> Result<(), Diagnostic> + Send + Sync + 'static,
    ) {
        *lock(&self.hook) = Some(Arc::new(hook));
    }

    pub(crate) fn fail_at(&self, moment: &'static str) {
        self.watch(
            move |now, _| if now == moment { Err(Diagnostic::error("boom")) } else { Ok(()) },
        );
    }

    pub(crate) fn names(&self) -> Vec<String> {
        let mut names: Vec<_> = lock(&self.objects).values().map(|it| text(it, "name")).collect();
        names.sort();
        names
    }

    fn pass(&self, moment: &str, call: Call<'_>) -> Result<(), Diagnostic> {
        lock(&self.log).push(moment.to_owned());
        let hook = lock(&self.hook).clone();
        hook.map_or(Ok(()), |hook| hook(moment, call))
    }
}

pub(crate) struct Mock {
    cloud: Arc<Cloud>,
    schema: ProviderSchema,
    region: Value,
}

fn text(value: &Value, name: &str) -> String {
    value.get(name).and_then(Value::as_str).unwrap_or_default().to_owned()
}

impl Mock {
    pub(crate) fn new(cloud: Arc<Cloud>) -> Self {
        let size = number().default(8).check(|size| match size.as_i64() {
            Some(1..) => Ok(()),
            _ => Err("must be at least 1".to_owned()),
        });
        let thing = Schema::new([
            ("id", string().read_only()),
            ("region", string().read_only()),
            ("name", string().required().replaces()),
            ("note", string()),
            ("password", string().sensitive()),
            ("labels", map(Type::String)),
            ("cpu", blocks([("cores", number().default(1))]).max(1)),
            ("disk", blocks([("slot", string().required()), ("size", size)]).keyed_by("slot")),
        ]);
        let lookup = Schema::new([("name", string().required()), ("id", string().read_only())]);
        let schema = ProviderSchema::new(Block::new([("region", string())]))
            .resource("mock_thing", thing)
            .data_source("mock_thing", lookup);
        Self { cloud, schema, region: Value::null(Type::String) }
    }
}

impl Provider for Mock {
    fn schema(&self) -> &ProviderSchema {
        &self.schema
    }

    fn configure(&mut self, config: &Value, _call: Call<'_>) -> Result<(), Problems> {
        self.region = config.get("region").unwrap().clone();
        Ok(())
    }

    fn read(&self, _: &str, prior: &Object, _call: Call<'_>) -> Result<Option<Object>, Problems> {
        let value = lock(&self.cloud.objects).get(&text(&prior.value, "id")).cloned();
        Ok(value.map(|value| Object { value, private: prior.private.clone() }))
    }

    fn plan_destroy(&self, _: &str, prior: &Object, _: Call<'_>) -> Result<Vec<Note>, Problems> {
        Ok(vec![Note::new(Impact::Loss, format!("destroys {}", text(&prior.value, "name")))])
    }

    fn review(
        &self,
        stage: Stage,
        all: &[PlannedChange<'_>],
        call: Call<'_>,
    ) -> Result<(), Problems> {
        let moment = format!("review {stage:?} {} in {:?}", all.len(), self.region.as_str());
        Ok(self.cloud.pass(&moment, call)?)
    }

    fn apply(&self, request: &ApplyRequest<'_>, call: Call<'_>) -> Result<Object, ApplyFailure> {
        let mut value = request.planned.value.clone();
        let (name, private) = (text(&value, "name"), b"{}".to_vec());
        let verb = if request.prior.is_some() { "update" } else { "create" };
        if request.prior.is_none() {
            value = value.with("id", uuid::Uuid::new_v4().to_string().into());
            call.checkpoint(&value.clone().into())?;
            value = value.with("region", self.region.clone());
        }
        if let Err(refusal) = self.cloud.pass(&format!("{verb} {name}"), call) {
            call.withdraw_checkpoint()?;
            return Err(Problem::at(Path::root().attr("name"), refusal).into());
        }
        if text(&value, "note") == "misreport" {
            value = value.with("note", "other".into());
        }
        lock(&self.cloud.objects).insert(text(&value, "id"), value.clone());
        let object = Object { value, private };
        match self.cloud.pass(&format!("{verb}d {name}"), call) {
            Ok(()) => Ok(object),
            Err(error) => Err(ApplyFailure { problems: error.into(), object: Some(object) }),
        }
    }

    fn destroy(&self, _: &str, prior: &Object, call: Call<'_>) -> Result<(), ApplyFailure> {
        let name = text(&prior.value, "name");
        self.cloud.pass(&format!("destroy {name}"), call)?;
        lock(&self.cloud.objects).remove(&text(&prior.value, "id"));
        Ok(self.cloud.pass(&format!("destroyed {name}"), call)?)
    }

    fn read_data(&self, _: &str, config: &Value, call: Call<'_>) -> Result<Value, Problems> {
        let name = text(config, "name");
        self.cloud.pass(&format!("look up {name}"), call)?;
        let objects = lock(&self.cloud.objects);
        let (id, _) = objects
            .iter()
            .find(|(_, it)| text(it, "name") == name)
            .ok_or_else(|| Diagnostic::error("not found"))?;
        Ok(config.with("id", id.as_str().into()))
    }

    fn import(&self, _: &str, id: &str, _call: Call<'_>) -> Result<Object, Problems> {
        Ok(self.schema.resources["mock_thing"].block.empty().with("id", id.into()).into())
    }
}
