//! A plugin as a [`Provider`], over version 5 or 6 of the plugin protocol.
//!
//! The numbers here are those of the fields in `tfplugin5.proto` and `tfplugin6.proto`.

mod channel;
mod process;
mod provider;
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
    ApplyFailure, Call, Function, Lease, Mode, Object, Problem, Problems, Provider,
};

pub(crate) use self::process::Launch;
use self::process::Process;
pub(crate) use self::schema::Described;
use self::wire::{Message, Request};

/// What plugins and registries are told that they serve.
pub(crate) const LANGUAGE_VERSION: &str = "1.11.5";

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
