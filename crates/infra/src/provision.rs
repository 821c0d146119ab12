//! Evaluates the provisioners of a resource, and runs them after a creation or before a deletion.

use stead_core::{Diagnostic, Diagnostics, Result};
use stead_hcl::{Context, Scope, Traversal, Value};
use stead_provisioners::{Runner, connection_schema};

use crate::config::{Module, Provisioner, Resource};
use crate::eval::{Evaluation, Place, decode};
use crate::graph::Block;
use crate::subject::Subject;
use crate::{Config, Event, Key, ObjectAddr, Provisioning, Target};

impl Resource {
    /// Whether `reference` names this block, as a provisioner may do in place of `self`.
    pub(crate) fn is_named_by(&self, reference: &Traversal) -> bool {
        reference.root == self.addr.type_name && reference.attr(0) == Some(&self.addr.name)
    }

    pub(crate) fn provisioner_references(&self) -> Vec<Traversal> {
        self.provisioning.references.iter().filter(|it| !self.is_named_by(it)).cloned().collect()
    }
}

impl<'a> Block<'a> {
    /// Its own, or those of the `removed` block that names it; with the module that holds them.
    fn provisioners(&self, config: &'a Config) -> Option<(&'a Module, &'a [Provisioner])> {
        if let Some((module, resource)) = self.declared {
            return Some((&config.modules[module], &resource.provisioning.steps));
        }
        let is_this =
            |from: &Target| matches!(from, Target::Resource(it) if it.resource == self.addr);
        config.modules.iter().find_map(|module| {
            let removed = module.removed.iter().find(|removed| is_this(&removed.from))?;
            Some((module, &*removed.provisioning.steps))
        })
    }

    /// Whether applying it touches anything but the state.
    pub(crate) fn has_effects(&self, config: &'a Config) -> bool {
        !self.schema.state_only || self.provisioners(config).is_some_and(|it| !it.1.is_empty())
    }

    pub(crate) fn provisions_on_create(&self) -> bool {
        self.declared.is_some_and(|(_, it)| it.provisioning.steps.iter().any(|it| !it.on_destroy))
    }
}

/// Checks each provisioner as far as `place` knows its values. `own` is unknown.
pub(crate) fn validate(
    resource: &Resource,
    place: &Place<'_>,
    own: &Value,
) -> Result<(), Diagnostics> {
    let scope = Creation { resource, key: None, own, place };
    let mut found = Diagnostics::default();
    for step in &resource.provisioning.steps {
        if let Some([config, connection]) = found.keep(evaluate(step, &scope)) {
            found.keep(step.kind.check(&config, &connection).map_err(|error| error.at(&step.span)));
        }
    }
    found.into_result().map(drop)
}

fn evaluate(step: &Provisioner, scope: &dyn Scope) -> Result<[Value; 2], Diagnostics> {
    let config = decode(step.kind.schema(), &step.body, &step.span, scope)?;
    let connection = step.connection.as_ref().filter(|_| step.kind.connects());
    let connection = connection.map(|it| decode(connection_schema(), &it.body, &it.header, scope));
    Ok([config, connection.transpose()?.unwrap_or(Value::NULL)])
}

impl Subject<'_> {
    pub(crate) fn provision_created(
        &self,
        place: &Place<'_>,
        own: &Value,
    ) -> Result<(), Diagnostics> {
        let Some((_, resource)) = self.block.declared else { return Ok(()) };
        let scope = Creation { resource, key: Some(&self.addr.instance.key), own, place };
        let mut steps = resource.provisioning.steps.iter().filter(|step| !step.on_destroy);
        steps.try_for_each(|step| self.provision(step, &scope))
    }

    pub(crate) fn provision_doomed(
        &self,
        evaluation: &Evaluation<'_>,
        own: &Value,
    ) -> Result<(), Diagnostics> {
        let Some((module, steps)) = self.block.provisioners(evaluation.graph.config) else {
            return Ok(());
        };
        let scope = Destruction { evaluation, module, addr: self.addr, own };
        steps
            .iter()
            .filter(|step| step.on_destroy)
            .try_for_each(|step| self.provision(step, &scope))
    }

    fn provision(&self, step: &Provisioner, scope: &dyn Scope) -> Result<(), Diagnostics> {
        let (engine, provisioner) = (self.engine, step.kind.name());
        let [config, connection] = evaluate(step, scope)?;
        if !config.is_wholly_known() || !connection.is_wholly_known() {
            let error = Diagnostic::error("it refers to an object that this run leaves out");
            return Err(error.at(&step.span).into());
        }
        let tell = |step| {
            engine.events.emit(Event::Provisioning { addr: self.addr.clone(), provisioner, step });
        };
        tell(Provisioning::Started);
        let say = |line: &str| tell(Provisioning::Line(line.to_owned()));
        let (hosts, env, dir, cancel) =
            (&*engine.outside.hosts, &engine.env, &*engine.dir, &engine.cancel);
        let outcome =
            Runner { hosts, env, dir, cancel, say: &say }.run(step.kind, &config, &connection);
        tell(if outcome.is_ok() { Provisioning::Finished } else { Provisioning::Failed });
        let Err(error) = outcome else { return Ok(()) };
        let error = error.context(provisioner).at(&step.span);
        // A command that Ctrl-C ended has not had its chance.
        if step.may_fail && !cancel.is_cancelled() {
            engine.warn(error.context(self.addr));
            return Ok(());
        }
        Err(error.into())
    }
}

struct Creation<'a> {
    resource: &'a Resource,
    /// `None` where one instance stands for all.
    key: Option<&'a Key>,
    own: &'a Value,
    place: &'a Place<'a>,
}

impl Scope for Creation<'_> {
    fn resolve(&self, reference: &Traversal) -> Result<(Value, usize)> {
        if !self.resource.is_named_by(reference) {
            return self.place.with_own(self.own).resolve(reference);
        }
        let own = self.own.clone();
        let block = match self.key {
            None => Value::UNKNOWN,
            Some(Key::None) => own,
            Some(Key::Name(name)) => Value::object([(name.clone(), own)]),
            Some(Key::Index(index)) => {
                Value::tuple(std::iter::repeat_n(Value::UNKNOWN, *index).chain([own]))
            }
        };
        Ok((block, 1))
    }

    fn context(&self) -> &Context {
        self.place.context()
    }

    fn call(&self, name: &str, arguments: &[Value]) -> Option<Result<Value>> {
        Scope::call(self.place, name, arguments)
    }
}

/// The instance, and even its module's, may be gone from the files.
struct Destruction<'a> {
    evaluation: &'a Evaluation<'a>,
    module: &'a Module,
    addr: &'a ObjectAddr,
    own: &'a Value,
}

impl Scope for Destruction<'_> {
    fn resolve(&self, reference: &Traversal) -> Result<(Value, usize)> {
        let engine = self.evaluation.engine;
        let name = reference.attr(0).map_or("", |name| name);
        let value = match (&*reference.root, name, &self.addr.instance.key) {
            ("self", ..) => return Ok((self.own.clone(), 0)),
            ("count", "index", Key::Index(index)) => (*index).into(),
            ("each", "key", Key::Name(key)) => key.clone().into(),
            _ if let Some(value) = engine.surroundings(self.module, reference) => value,
            _ => {
                let error =
                    Diagnostic::error(format!("`{reference}` has no value in {}", self.addr));
                return Err(error.at(&reference.span));
            }
        };
        Ok((value, 1))
    }

    fn context(&self) -> &Context {
        &self.evaluation.context
    }
}
