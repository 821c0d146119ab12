//! A plugin as a [`Provider`], over version 5 or 6 of the plugin protocol.
//!
//! The numbers here are those of the fields in `tfplugin5.proto` and `tfplugin6.proto`.

mod channel;
mod process;
mod schema;
mod values;
mod wire;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, SystemTime};

use stead_core::{Cancel, Diagnostic, Result, lock};
use stead_hcl::{Path, Step, Type, Value};
use stead_provider::schema::Block;
use stead_provider::{
    ApplyFailure, ApplyRequest, Call, Function, FunctionError, Lease, Mode, MoveRequest, Note,
    Object, Opened, PlanRequest, Planned, Problem, Problems, Provider, ProviderSchema,
};

pub(crate) use self::process::Launch;
use self::process::Process;
pub(crate) use self::schema::Described;
use self::wire::{Message, Request};

/// What plugins are told that they serve.
const LANGUAGE_VERSION: &str = "1.11.5";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Protocol {
    V5,
    V6,
}

/// Its name in protocol 5 and in 6, and the field of its answer that holds the diagnostics.
#[derive(Clone, Copy)]
struct Method(&'static str, &'static str, u64);

const fn method(name: &'static str, diagnostics: u64) -> Method {
    Method(name, name, diagnostics)
}

const DESCRIBE: Method = Method("GetSchema", "GetProviderSchema", 4);
const STOP: Method = Method("Stop", "StopProvider", 0);

impl Protocol {
    fn path(self, Method(old, new, _): Method) -> String {
        match self {
            Self::V5 => format!("tfplugin5.Provider/{old}"),
            Self::V6 => format!("tfplugin6.Provider/{new}"),
        }
    }
}

/// Its process starts when it is first needed, and ends when this is dropped.
pub(crate) struct Plugin {
    launch: Arc<Launch>,
    described: Arc<Described>,
    process: OnceLock<Result<Process>>,
    is_configured: bool,
    legacy_types: Mutex<BTreeSet<String>>,
    /// Some plugins have more once they are configured.
    late_functions: OnceLock<BTreeMap<String, Arc<Function>>>,
}

struct Answer {
    bytes: Vec<u8>,
    errors: Problems,
}

impl Answer {
    fn new(bytes: Vec<u8>, Method(_, _, field): Method, call: Call<'_>) -> Self {
        let mut errors = Problems::default();
        for found in Message(&bytes).all(field) {
            let (error, detail) = (Diagnostic::error(found.text(2)), found.text(3));
            let error = if detail.is_empty() { error } else { error.detail(detail) };
            match found.number(1) {
                2 => call.warn(Problem::at(path(found.get(4)), error.into_warning())),
                _ => errors.push(Problem::at(path(found.get(4)), error)),
            }
        }
        Self { bytes, errors }
    }

    fn ok(self) -> Result<Vec<u8>, Problems> {
        self.errors.into_result().map(|()| self.bytes)
    }
}

fn path(message: Message<'_>) -> Path {
    let step = |step: Message<'_>| match (step.find(1), step.find(2)) {
        (Some(_), _) => Step::Attr(step.text(1).into()),
        (_, Some(_)) => Step::Key(step.text(2).into()),
        _ => Step::Index(step.number(3).try_into().unwrap_or_default()),
    };
    Path(message.all(1).map(step).collect())
}

fn dynamic(value: &Value, ty: &Type) -> Request {
    Request::default().bytes(1, values::pack(value, ty))
}

fn about(type_name: &str) -> Request {
    Request::default().bytes(1, type_name)
}

/// That we handle write-only arguments, and that nothing may be deferred.
fn abilities() -> Request {
    Request::default().number(2, 1)
}

fn lease(answer: Message<'_>, private: u64) -> Lease {
    let renew_at = answer
        .find(2)
        .and_then(|at| SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(at.number(1))));
    Lease { private: answer.get(private).0.to_vec(), renew_at }
}

impl Plugin {
    /// Starts the plugin to learn its schema.
    pub(crate) fn describe(launch: Launch) -> Result<Self> {
        let (process, cancel) = (Process::start(&launch)?, Cancel::default());
        let answer =
            Answer::new(process.call(DESCRIBE, &[], &cancel)?, DESCRIBE, Call::new(&cancel, &()));
        let described = match answer.errors.0.into_iter().next() {
            Some(problem) => Err(problem.diagnostic),
            None => schema::read(Message(&answer.bytes), process.protocol),
        };
        let described =
            described.map_err(|it| it.context(format!("the schema of {}", launch.name)))?;
        Ok(Self { process: Ok(process).into(), ..Self::new(launch.into(), described.into()) })
    }

    pub(crate) fn new(launch: Arc<Launch>, described: Arc<Described>) -> Self {
        Self {
            launch,
            described,
            process: OnceLock::new(),
            is_configured: false,
            legacy_types: Mutex::default(),
            late_functions: OnceLock::new(),
        }
    }

    /// What another instance is made from.
    pub(crate) fn pattern(&self) -> (Arc<Launch>, Arc<Described>) {
        (Arc::clone(&self.launch), Arc::clone(&self.described))
    }

    fn send(&self, method: Method, request: &Request, call: Call<'_>) -> Result<Answer> {
        let process = self.process.get_or_init(|| {
            let process = Process::start(&self.launch)?;
            if self.described.must_be_asked {
                process.call(DESCRIBE, &[], call.cancel)?;
            }
            Ok(process)
        });
        let bytes =
            process.as_ref().map_err(Clone::clone)?.call(method, &request.0, call.cancel)?;
        Ok(Answer::new(bytes, method, call))
    }

    /// For the methods that have no one to warn.
    fn send_quietly(&self, method: Method, request: &Request) -> Result<Vec<u8>, Problems> {
        self.send(method, request, Call::new(&Cancel::default(), &()))?.ok()
    }

    fn block(&self, mode: Mode, type_name: &str) -> Result<&Block> {
        Ok(&self.schema().require(mode, type_name)?.block)
    }

    fn value(&self, dynamic: Message<'_>, ty: &Type) -> Result<Value> {
        let value = match (dynamic.get(1).0, dynamic.text(2).as_str()) {
            ([], "") => Some(Value::null(ty.clone())),
            ([], json) => Value::from_json(json, ty).ok(),
            (packed, _) => values::unpack(packed, ty),
        };
        let name = &self.launch.name;
        value.ok_or_else(|| {
            Diagnostic::error(format!("the answer of {name} does not fit its schema"))
        })
    }

    /// `None` for a null.
    fn object(
        &self,
        block: &Block,
        answer: Message<'_>,
        [value, private]: [u64; 2],
    ) -> Result<Option<Object>> {
        let value = block.normalized(&self.value(answer.get(value), block.ty())?);
        Ok((!value.is_null()).then(|| Object { value, private: answer.get(private).0.to_vec() }))
    }

    fn some_object(&self, block: &Block, answer: Message<'_>, fields: [u64; 2]) -> Result<Object> {
        self.object(block, answer, fields)?.ok_or_else(|| self.no_object())
    }

    fn no_object(&self) -> Diagnostic {
        Diagnostic::error(format!("the plugin {} gave no object", self.launch.name))
    }

    /// The part that planning and applying share. What is missing is null.
    fn change(
        &self,
        type_name: &str,
        values: [Option<&Value>; 3],
        private: &[u8],
    ) -> Result<Request> {
        let ty = self.block(Mode::Managed, type_name)?.ty();
        let [prior, new, config] = values.map(|value| dynamic(value.unwrap_or(&Value::NULL), ty));
        Ok(about(type_name).bytes(2, prior).bytes(3, new).bytes(4, config).bytes(5, private))
    }

    fn send_plan(&self, request: Request, call: Call<'_>) -> Result<Vec<u8>, Problems> {
        self.send(method("PlanResourceChange", 4), &request.bytes(7, abilities()), call)?.ok()
    }

    /// Gives what the plugin wants to be told when it deletes.
    fn plan_deletion(
        &self,
        type_name: &str,
        prior: &Object,
        call: Call<'_>,
    ) -> Result<Vec<u8>, Problems> {
        if !self.described.plans_destroys {
            return Ok(prior.private.clone());
        }
        let request = self.change(type_name, [Some(&prior.value), None, None], &prior.private)?;
        Ok(Message(&self.send_plan(request, call)?).get(3).0.to_vec())
    }

    fn send_apply(
        &self,
        type_name: &str,
        request: &Request,
        call: Call<'_>,
    ) -> Result<Option<Object>, ApplyFailure> {
        let Answer { bytes, errors } =
            self.send(method("ApplyResourceChange", 3), request, call)?;
        self.note_legacy(type_name, Message(&bytes).is_on(4));
        let object = self.object(self.block(Mode::Managed, type_name)?, Message(&bytes), [1, 2]);
        if errors.0.is_empty() {
            return Ok(object?);
        }
        let object =
            object.ok().flatten().map(|it| Object { value: it.value.unknown_as_null(), ..it });
        Err(ApplyFailure { problems: errors, object })
    }

    fn note_legacy(&self, type_name: &str, is_legacy: bool) {
        lock(&self.legacy_types).extend(is_legacy.then(|| type_name.to_owned()));
    }
}

impl Provider for Plugin {
    fn schema(&self) -> &ProviderSchema {
        &self.described.schema
    }

    fn validate_provider(&self, config: &Value, call: Call<'_>) -> Result<(), Problems> {
        let request = Request::default().bytes(1, dynamic(config, self.schema().provider.ty()));
        self.send(Method("PrepareProviderConfig", "ValidateProviderConfig", 2), &request, call)?
            .ok()
            .map(drop)
    }

    fn validate(
        &self,
        mode: Mode,
        type_name: &str,
        config: &Value,
        call: Call<'_>,
    ) -> Result<(), Problems> {
        let request = about(type_name).bytes(2, dynamic(config, self.block(mode, type_name)?.ty()));
        let (method, request) = match mode {
            Mode::Managed => (
                Method("ValidateResourceTypeConfig", "ValidateResourceConfig", 1),
                request.bytes(3, abilities()),
            ),
            Mode::Data => {
                (Method("ValidateDataSourceConfig", "ValidateDataResourceConfig", 1), request)
            }
            Mode::Ephemeral => (method("ValidateEphemeralResourceConfig", 1), request),
        };
        self.send(method, &request, call)?.ok().map(drop)
    }

    fn configure(&mut self, config: &Value, call: Call<'_>) -> Result<(), Problems> {
        let config = dynamic(config, self.schema().provider.ty());
        let request = about(LANGUAGE_VERSION).bytes(2, config).bytes(3, abilities());
        self.send(Method("Configure", "ConfigureProvider", 1), &request, call)?.ok()?;
        self.is_configured = true;
        Ok(())
    }

    fn upgrade_state(&self, type_name: &str, version: u64, json: &str) -> Result<Value, Problems> {
        let schema = self.schema().require(Mode::Managed, type_name)?;
        if version > schema.version {
            return Ok(schema.decode(version, json)?);
        }
        if version == schema.version
            && !self.is_configured
            && let Ok(value) = schema.decode(version, json)
        {
            return Ok(schema.block.normalized(&value));
        }
        let request = about(type_name).number(2, version).bytes(3, about(json));
        let answer = self.send_quietly(method("UpgradeResourceState", 2), &request)?;
        Ok(self.some_object(&schema.block, Message(&answer), [1, 0])?.value)
    }

    fn read(
        &self,
        type_name: &str,
        prior: &Object,
        call: Call<'_>,
    ) -> Result<Option<Object>, Problems> {
        let block = self.block(Mode::Managed, type_name)?;
        let request = about(type_name).bytes(2, dynamic(&prior.value, block.ty()));
        let request = request.bytes(3, &prior.private).bytes(5, abilities());
        let answer = self.send(method("ReadResource", 2), &request, call)?.ok()?;
        Ok(self.object(block, Message(&answer), [1, 3])?)
    }

    fn plan(&self, request: &PlanRequest<'_>, call: Call<'_>) -> Result<Planned, Problems> {
        let PlanRequest { type_name, prior, config, proposed, .. } = *request;
        let values = [prior.map(|it| &it.value), Some(proposed), Some(config)];
        let request = self.change(type_name, values, prior.map_or(&[], |it| &it.private))?;
        let bytes = self.send_plan(request, call)?;
        let answer = Message(&bytes);
        self.note_legacy(type_name, answer.is_on(5));
        let object = self.some_object(self.block(Mode::Managed, type_name)?, answer, [1, 3])?;
        Ok(Planned {
            object,
            requires_replace: answer.all(2).map(path).collect(),
            notes: Vec::new(),
        })
    }

    fn plan_destroy(
        &self,
        type_name: &str,
        prior: &Object,
        call: Call<'_>,
    ) -> Result<Vec<Note>, Problems> {
        self.plan_deletion(type_name, prior, call).map(|_| Vec::new())
    }

    fn apply(&self, request: &ApplyRequest<'_>, call: Call<'_>) -> Result<Object, ApplyFailure> {
        let ApplyRequest { type_name, prior, planned, config, .. } = *request;
        let values = [prior.map(|it| &it.value), Some(&planned.value), Some(config)];
        let made =
            self.send_apply(type_name, &self.change(type_name, values, &planned.private)?, call)?;
        Ok(made.ok_or_else(|| self.no_object())?)
    }

    fn destroy(&self, type_name: &str, prior: &Object, call: Call<'_>) -> Result<(), ApplyFailure> {
        let private = self.plan_deletion(type_name, prior, Call::new(call.cancel, &()))?;
        let request = self.change(type_name, [Some(&prior.value), None, None], &private)?;
        let Some(object) = self.send_apply(type_name, &request, call)? else { return Ok(()) };
        let error = Diagnostic::error(format!(
            "the plugin {} says that the object is still there",
            self.launch.name
        ));
        Err(ApplyFailure { problems: error.into(), object: Some(object) })
    }

    fn read_data(
        &self,
        type_name: &str,
        config: &Value,
        call: Call<'_>,
    ) -> Result<Value, Problems> {
        let block = self.block(Mode::Data, type_name)?;
        let request = about(type_name).bytes(2, dynamic(config, block.ty())).bytes(4, abilities());
        let answer = self.send(method("ReadDataSource", 2), &request, call)?.ok()?;
        Ok(self.some_object(block, Message(&answer), [1, 0])?.value)
    }

    fn import(&self, type_name: &str, id: &str, call: Call<'_>) -> Result<Object, Problems> {
        let request = about(type_name).bytes(2, id).bytes(3, abilities());
        let answer = self.send(method("ImportResourceState", 2), &request, call)?.ok()?;
        let found = Message(&answer).all(1).find(|it| it.text(1) == type_name).unwrap_or_default();
        Ok(self.some_object(self.block(Mode::Managed, type_name)?, found, [2, 3])?)
    }

    fn move_state(&self, request: &MoveRequest<'_>, call: Call<'_>) -> Result<Object, Problems> {
        let message = about(request.source_provider)
            .bytes(2, request.source_type)
            .number(3, request.source_version)
            .bytes(4, about(request.json))
            .bytes(5, request.type_name)
            .bytes(6, request.private);
        let answer = self.send(method("MoveResourceState", 2), &message, call)?.ok()?;
        Ok(self.some_object(
            self.block(Mode::Managed, request.type_name)?,
            Message(&answer),
            [1, 3],
        )?)
    }

    fn is_legacy(&self, type_name: &str) -> bool {
        lock(&self.legacy_types).contains(type_name)
    }

    fn open_ephemeral(
        &self,
        type_name: &str,
        config: &Value,
        call: Call<'_>,
    ) -> Result<Opened, Problems> {
        let block = self.block(Mode::Ephemeral, type_name)?;
        let request = about(type_name).bytes(2, dynamic(config, block.ty())).bytes(3, abilities());
        let answer = self.send(method("OpenEphemeralResource", 1), &request, call)?.ok()?;
        let value = self.some_object(block, Message(&answer), [3, 0])?.value;
        Ok(Opened { value, lease: lease(Message(&answer), 4) })
    }

    fn renew_ephemeral(
        &self,
        type_name: &str,
        private: &[u8],
        call: Call<'_>,
    ) -> Result<Lease, Problems> {
        let request = about(type_name).bytes(2, private);
        Ok(lease(
            Message(&self.send(method("RenewEphemeralResource", 1), &request, call)?.ok()?),
            3,
        ))
    }

    fn close_ephemeral(
        &self,
        type_name: &str,
        private: &[u8],
        call: Call<'_>,
    ) -> Result<(), Problems> {
        self.send(method("CloseEphemeralResource", 1), &about(type_name).bytes(2, private), call)?
            .ok()
            .map(drop)
    }

    fn function(&self, name: &str) -> Option<Arc<Function>> {
        let ask = || {
            let answer = self.send_quietly(method("GetFunctions", 2), &Request::default());
            schema::functions(Message(&answer.unwrap_or_default()), 1).unwrap_or_default()
        };
        let late = || self.is_configured.then(|| self.late_functions.get_or_init(ask).get(name))?;
        self.schema().functions.get(name).or_else(late).cloned()
    }

    fn call_function(&self, name: &str, arguments: &[Value]) -> Result<Value, FunctionError> {
        let function =
            self.function(name).ok_or_else(|| format!("there is no function `{name}`"))?;
        let parameters = function.parameters.iter().chain(function.variadic.iter().cycle());
        let pairs = arguments.iter().zip(parameters);
        let request = pairs
            .fold(about(name), |request, (value, it)| request.bytes(2, dynamic(value, &it.ty)));
        let bytes =
            self.send_quietly(method("CallFunction", 0), &request).map_err(|it| it.to_string())?;
        let answer = Message(&bytes);
        if let Some(error) = answer.find(2) {
            let argument = error.find(2).and_then(|_| error.number(2).try_into().ok());
            return Err(FunctionError { message: error.text(1), argument });
        }
        Ok(self.value(answer.get(1), &function.returns).map_err(|it| it.to_string())?)
    }
}
