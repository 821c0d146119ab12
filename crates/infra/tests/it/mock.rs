//! The provider `test/mock`. Its objects live in a [`Cloud`], where a test can watch and upset them.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use stead_core::{Diagnostic, lock};
use stead_hcl::{Path, Type, Value};
use stead_provider::schema::{Block, blocks, map, number, string};
use stead_provider::{
    ApplyFailure, ApplyRequest, Call, Function, FunctionError, Impact, Lease, MoveRequest, Note,
    Object, Opened, Parameter, PlannedChange, Problem, Problems, Provider, ProviderSchema, Schema,
    Stage,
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
            ("token", string().write_only()),
            ("labels", map(Type::String)),
            ("cpu", blocks([("cores", number().default(1))]).max(1)),
            ("disk", blocks([("slot", string().required()), ("size", size)]).keyed_by("slot")),
        ]);
        let lookup = Schema::new([("name", string().required()), ("id", string().read_only())]);
        let ticket = Schema::new([("name", string().required()), ("code", string().read_only())]);
        let parameters =
            vec![Parameter { name: "text".into(), ty: Type::String, ..Parameter::default() }];
        let shout = Function { parameters, returns: Type::String, ..Function::default() };
        let schema = ProviderSchema::new(Block::new([("region", string())]))
            .resource("mock_thing", thing)
            .resource("mock_old", Schema::new([("id", string().read_only()), ("title", string())]))
            .data_source("mock_thing", lookup)
            .ephemeral("mock_ticket", ticket)
            .function("shout", shout);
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
        if let Some(token) = request.config.get("token").and_then(Value::as_str) {
            self.cloud.pass(&format!("token {token} for {name}"), call)?;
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
        if let Some(region) = self.region.as_str() {
            self.cloud.pass(&format!("leave {name} in {region}"), call)?;
        }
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

    fn move_state(&self, request: &MoveRequest<'_>, _: Call<'_>) -> Result<Object, Problems> {
        let old = Value::from_plain_json(request.json).unwrap();
        let value = self.schema.resources["mock_thing"].block.empty();
        Ok(value
            .with("id", text(&old, "id").into())
            .with("name", text(&old, "title").into())
            .into())
    }

    fn open_ephemeral(&self, _: &str, config: &Value, call: Call<'_>) -> Result<Opened, Problems> {
        let name = text(config, "name");
        self.cloud.pass(&format!("ticket open {name}"), call)?;
        let renew_at = (name == "brief").then(std::time::SystemTime::now);
        let value = config.with("code", format!("hush-{name}").into());
        Ok(Opened { value, lease: Lease { private: name.into_bytes(), renew_at } })
    }

    fn renew_ephemeral(&self, _: &str, _: &[u8], call: Call<'_>) -> Result<Lease, Problems> {
        self.cloud.pass("ticket renew", call)?;
        Ok(Lease { private: b"renewed".to_vec(), renew_at: None })
    }

    fn close_ephemeral(&self, _: &str, private: &[u8], call: Call<'_>) -> Result<(), Problems> {
        Ok(self.cloud.pass(&format!("ticket close {}", String::from_utf8_lossy(private)), call)?)
    }

    /// `region` exists only once the provider is configured.
    fn function(&self, name: &str) -> Option<Arc<Function>> {
        let late = (name == "region" && !self.region.is_null()).then(Arc::default);
        self.schema.functions.get(name).cloned().or(late)
    }

    fn call_function(&self, name: &str, arguments: &[Value]) -> Result<Value, FunctionError> {
        match arguments.first().and_then(Value::as_str) {
            _ if name == "region" => Ok(self.region.clone()),
            Some(text) if !text.starts_with('!') => Ok(text.to_uppercase().into()),
            text => Err(format!("{text:?} is loud already").into()),
        }
    }

    fn import(&self, _: &str, id: &str, _call: Call<'_>) -> Result<Object, Problems> {
        Ok(self.schema.resources["mock_thing"].block.empty().with("id", id.into()).into())
    }
}
