//! The files in the JSON form that `tofu show -json` calls `configuration`.

use std::collections::{BTreeMap, HashSet};

use stead_core::{Diagnostics, Result};
use stead_hcl::{Body, Expr, Name, Path, Step, Traversal, Type, Value};
use stead_provider::Mode;
use stead_provider::schema::{self, Nesting};

use crate::config::{Call, Output, ProviderName, ROOT, Repeat, Variable};
use crate::graph::{Block, Graph, Item, Referent, resolve};
use crate::{Config, Engine, State};

impl Engine {
    /// Constants are included even where they are sensitive, as the files have them.
    pub fn describe(&self, config: &Config) -> Result<Value, Diagnostics> {
        let graph = Graph::build(self, config, &State::default())?;
        let describer = |id| Describer { graph: &graph, id };
        let providers = (0..config.modules.len()).flat_map(|id| describer(id).providers());
        let fields = sparse([("provider_config", Value::object(providers))]);
        Ok(fields.with("root_module", describer(ROOT).module()?))
    }
}

/// An object without the fields that are null, false or empty.
fn sparse<'a>(fields: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    let is_blank = |value: &Value| {
        value.is_null()
            || value.as_bool() == Some(false)
            || value.as_str() == Some("")
            || value.count() == Some(0)
    };
    Value::object(fields.into_iter().filter(|(_, value)| !is_blank(value)))
}

fn text(text: Option<&str>) -> Value {
    text.map_or(Value::NULL, Value::from)
}

#[derive(Clone, Copy)]
struct Describer<'a> {
    graph: &'a Graph<'a>,
    id: usize,
}

impl Describer<'_> {
    fn module(self) -> Result<Value> {
        let module = &self.graph.config.modules[self.id];
        let nodes =
            (0..module.resources.len()).map(|it| self.graph.node(self.id, Item::Resource(it)));
        let resources = nodes.filter_map(|node| self.resource(self.graph.block(node)?));
        let resources: BTreeMap<String, Value> = resources.collect();
        let outputs = module.outputs.iter().map(|(name, it)| (name.clone(), self.output(it)));
        let calls = module.calls.iter().map(|(name, call)| Ok((name.clone(), self.call(call)?)));
        let variables = module.variables.iter().map(|(name, it)| Ok((name.clone(), variable(it)?)));
        Ok(sparse([
            ("outputs", Value::object(outputs)),
            ("resources", Value::tuple(resources.into_values())),
            ("module_calls", Value::object(calls.collect::<Result<Vec<_>>>()?)),
            ("variables", Value::object(variables.collect::<Result<Vec<_>>>()?)),
        ]))
    }

    fn resource(self, block: &Block<'_>) -> Option<(String, Value)> {
        let ((_, resource), addr) = (block.declared?, &block.addr);
        let address = format!("{}{}.{}", addr.mode.prefix(), addr.type_name, addr.name);
        let mode = if addr.mode == Mode::Managed { "managed" } else { addr.mode.keyword() };
        let fields = sparse([
            ("address", address.as_str().into()),
            ("mode", mode.into()),
            ("type", addr.type_name.clone().into()),
            ("name", addr.name.clone().into()),
            ("provider_config_key", self.origin(&resource.provider).into()),
            ("expressions", self.body(&block.schema.block, block.body.as_ref()?)),
            ("schema_version", block.schema.version.into()),
            self.repeat(&resource.repeat),
            ("depends_on", self.depends_on(&resource.depends_on)),
        ]);
        Some((address, fields))
    }

    fn output(self, output: &Output) -> Value {
        let fields = sparse([
            ("sensitive", output.marks.is_sensitive().into()),
            ("ephemeral", output.marks.is_ephemeral().into()),
            ("deprecated", text(output.deprecated.as_deref())),
            ("depends_on", self.depends_on(&output.depends_on)),
            ("description", text(output.description.as_deref())),
        ]);
        fields.with("expression", self.expression(&output.value))
    }

    fn call(self, call: &Call) -> Result<Value> {
        let arguments =
            call.arguments.iter().map(|(name, it)| (name.clone(), self.expression(&it.expr)));
        let fields = sparse([
            ("source", call.resolved.0.as_str().into()),
            ("version_constraint", text(call.resolved.1.as_deref())),
            ("expressions", Value::object(arguments)),
            self.repeat(&call.repeat),
            ("depends_on", self.depends_on(&call.depends_on)),
        ]);
        Ok(fields.with("module", Self { id: call.module, ..self }.module()?))
    }

    fn repeat(self, repeat: &Repeat) -> (&'static str, Value) {
        match repeat {
            Repeat::Count(count) => ("count_expression", self.expression(count)),
            Repeat::ForEach(each) => ("for_each_expression", self.expression(each)),
            Repeat::Once | Repeat::Enabled(_) => ("", Value::NULL),
        }
    }

    /// `dynamic` blocks are left out, as in OpenTofu.
    fn body(self, schema: &schema::Block, body: &Body) -> Value {
        let arguments =
            body.attributes.iter().map(|it| (it.name.clone(), self.expression(&it.expr)));
        let blocks = schema.fields().filter_map(|(name, field)| {
            let nested = field.nested.as_ref()?;
            let written = body.blocks.iter().filter(|block| block.kind == *name);
            let label = |block: &stead_hcl::Block| block.labels.first().map(|it| it.text.clone());
            let all: Vec<(Name, Value)> = written
                .map(|it| (label(it).unwrap_or_default(), self.body(&nested.block, &it.body)))
                .collect();
            let first = all.first()?.1.clone();
            let value = match nested.nesting {
                Nesting::Single | Nesting::Group => first,
                Nesting::List | Nesting::Set => Value::tuple(all.into_iter().map(|it| it.1)),
                Nesting::Map => Value::object(all),
            };
            Some((name.clone(), value))
        });
        Value::object(arguments.chain(blocks))
    }

    fn expression(self, expr: &Expr) -> Value {
        let references = expr.references().into_iter().flat_map(|it| self.prefixes(&it));
        let fields = sparse([("references", Value::string_list(references))]);
        expr.constant().map_or(fields.clone(), |value| fields.with("constant_value", value))
    }

    /// The reference, and each shorter one that still names something.
    fn prefixes(self, reference: &Traversal) -> Vec<String> {
        let (config, path) = (self.graph.config, reference.to_path());
        let shortest = match resolve(config, &config.modules[self.id], reference) {
            Ok((Referent::Call { output: Some(_), .. }, _)) if reference.attr(1).is_none() => 3,
            Ok((_, taken)) => taken + 1,
            Err(_) => return Vec::new(),
        };
        (shortest..=path.0.len())
            .rev()
            .map(|end| Path(path.0[..end].to_vec()).to_string())
            .collect()
    }

    fn depends_on(self, entries: &[Traversal]) -> Value {
        let subject = |entry: &Traversal| {
            let is_keyed = entry.steps.last().is_some_and(|it| !matches!(it.step, Step::Attr(_)));
            let mut prefixes = self.prefixes(entry);
            if is_keyed || &*entry.root == "module" {
                Some(entry.to_string())
            } else {
                prefixes.pop()
            }
        };
        Value::string_list(entries.iter().filter_map(subject))
    }

    /// The provider blocks that this module has, asks for or implies.
    fn mentioned(self) -> HashSet<ProviderName> {
        let module = &self.graph.config.modules[self.id];
        let default = |local: &Name| ProviderName { local: local.clone(), alias: None };
        let locals = module.resources.values().map(|it| &it.provider.local);
        let locals = locals.chain(module.providers.keys().map(|it| &it.local));
        let aliases = module.requirements.values().flat_map(|it| &it.aliases);
        let named = module.providers.keys().chain(aliases).cloned();
        locals.chain(module.requirements.keys()).map(default).chain(named).collect()
    }

    fn key(self, name: &ProviderName) -> String {
        let addr = &self.graph.config.modules[self.id].addr;
        if addr.is_root() { name.to_string() } else { format!("{addr}:{name}") }
    }

    /// The key of the entry in `provider_config` that `name` leads to.
    fn origin(self, name: &ProviderName) -> String {
        let config = self.graph.config;
        let own = config.modules[self.id].providers.get(name).filter(|it| !it.is_placeholder());
        let Some((id, call)) = config.call_of(self.id).filter(|_| own.is_none()) else {
            return self.key(name);
        };
        let caller = Self { id, ..self };
        match call.providers.get(name) {
            Some(passed) => caller.origin(&passed.name),
            None if name.alias.is_none() && caller.mentioned().contains(name) => {
                caller.origin(name)
            }
            None => self.key(name),
        }
    }

    fn providers(self) -> Vec<(String, Value)> {
        let config = self.graph.config;
        let entry = |name: ProviderName| {
            let addr = config.provider_addr(self.id, &name);
            let node = self.graph.providers.iter().find(|it| it.addr.same_block(&addr));
            let arguments = node
                .and_then(|it| Some(self.body(&it.offline.schema().provider, it.body.as_ref()?)));
            let required = config.modules[self.id].requirements.get(&name.local);
            let fields = sparse([
                ("name", name.local.clone().into()),
                ("full_name", addr.source.to_string().into()),
                ("alias", text(name.alias.as_deref())),
                (
                    "version_constraint",
                    required.map_or(Value::NULL, |it| it.constraints.to_string().into()),
                ),
                ("module_address", addr.module.to_string().into()),
                ("expressions", arguments.unwrap_or(Value::NULL)),
            ]);
            (self.key(&name), fields)
        };
        self.mentioned()
            .into_iter()
            .filter(|it| self.origin(it) == self.key(it))
            .map(entry)
            .collect()
    }
}

fn variable(variable: &Variable) -> Result<Value> {
    let ty = variable.ty.as_ref().filter(|ty| **ty != Type::Dynamic);
    let ty = ty.map(|ty| Value::from_plain_json(&ty.to_json())).transpose()?;
    let fields = sparse([
        ("type", ty.unwrap_or(Value::NULL)),
        ("description", text(variable.description.as_deref())),
        ("required", variable.default.is_none().into()),
        ("sensitive", variable.marks.is_sensitive().into()),
        ("ephemeral", variable.marks.is_ephemeral().into()),
        ("deprecated", text(variable.deprecated.as_deref())),
    ]);
    Ok(variable.default.clone().map_or(fields.clone(), |it| fields.with("default", it)))
}
