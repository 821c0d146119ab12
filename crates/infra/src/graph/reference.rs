//! What a name in an expression stands for.

use stead_core::{Diagnostic, Result};
use stead_hcl::{Body, Expr, Name, Step, Traversal};
use stead_provider::Mode;

use super::Item;
use crate::config::{Config, Module, ProviderName};

#[derive(Clone, Copy)]
pub(crate) enum Referent {
    Item(Item),
    /// A `module` block, and the output that the reference goes on to, if it names one.
    Call {
        call: usize,
        output: Option<usize>,
    },
    CountIndex,
    EachKey,
    EachValue,
    Own,
    /// See `Engine::surroundings`.
    Surroundings,
    Applying,
    /// Not a value: [`in_all`] lists the call of a provider's function as a reference.
    Function,
}

/// The referent, and how many steps of `reference` name it.
pub(crate) fn resolve(
    config: &Config,
    module: &Module,
    reference: &Traversal,
) -> Result<(Referent, usize)> {
    find(config, module, reference).map_err(|error| error.at(&reference.span))
}

fn find(config: &Config, module: &Module, reference: &Traversal) -> Result<(Referent, usize)> {
    let root = &reference.root;
    if &**root == "self" {
        return Ok((Referent::Own, 0));
    }
    if root.contains("::") {
        return Ok((Referent::Function, 0));
    }
    let attr = |index| reference.attr(index).ok_or_else(|| incomplete(reference));
    let name = attr(0)?;
    let referent = match (&**root, &**name) {
        ("var", _) => {
            Referent::Item(Item::Variable(position(&module.variables, "variable", name)?))
        }
        ("local", _) => Referent::Item(Item::Local(position(&module.locals, "local value", name)?)),
        ("module", _) => {
            let call = position(&module.calls, "module", name)?;
            let outputs = &config.modules[module.calls[call].module].outputs;
            let keyed = reference.steps.get(1).is_some_and(|it| !matches!(it.step, Step::Attr(_)));
            let output = reference.attr(1 + usize::from(keyed));
            let output = output.map(|output| position(outputs, "output", output)).transpose()?;
            Referent::Call { call, output }
        }
        ("data", _) => return Ok((resource(module, Mode::Data, name, attr(1)?)?, 2)),
        ("ephemeral", _) => return Ok((resource(module, Mode::Ephemeral, name, attr(1)?)?, 2)),
        ("resource", _) => return Ok((resource(module, Mode::Managed, name, attr(1)?)?, 2)),
        ("count", "index") => Referent::CountIndex,
        ("each", "key") => Referent::EachKey,
        ("each", "value") => Referent::EachValue,
        ("path", "module" | "root" | "cwd") | ("terraform" | "tofu", "workspace") => {
            Referent::Surroundings
        }
        ("terraform" | "tofu", "applying") => Referent::Applying,
        ("count" | "each" | "path" | "terraform" | "tofu", _) => {
            let known = ["index", "key", "value", "module", "root", "cwd", "workspace"];
            return Err(
                Diagnostic::error(format!("there is no `{root}.{name}`")).suggest(name, known)
            );
        }
        _ => resource(module, Mode::Managed, root, name)?,
    };
    Ok((referent, 1))
}

fn incomplete(reference: &Traversal) -> Diagnostic {
    let error = Diagnostic::error(format!("`{}` is not a whole reference", reference.root));
    error.hint("write one like `var.name` or `type.name`; text needs double quotes")
}

pub(crate) fn position<V>(
    declared: &indexmap::IndexMap<Name, V>,
    noun: &str,
    name: &str,
) -> Result<usize> {
    declared.get_index_of(name).ok_or_else(|| {
        Diagnostic::error(format!("the {noun} `{name}` is not declared"))
            .suggest(name, declared.keys().map(|name| &**name))
    })
}

fn resource(module: &Module, mode: Mode, type_name: &Name, name: &Name) -> Result<Referent> {
    if let Some(index) = module.resources.get_index_of(&(mode, type_name.clone(), name.clone())) {
        return Ok(Referent::Item(Item::Resource(index)));
    }
    let spell =
        |mode: Mode, type_name: &str, name: &str| format!("{}{type_name}.{name}", mode.prefix());
    let wanted = spell(mode, type_name, name);
    let error = Diagnostic::error(format!("`{wanted}` is not declared"));
    let has =
        |mode: &Mode| module.resources.contains_key(&(*mode, type_name.clone(), name.clone()));
    if let Some(other) = [Mode::Data, Mode::Ephemeral, Mode::Managed].into_iter().find(has) {
        return Err(error.hint(format!("did you mean `{}`?", spell(other, type_name, name))));
    }
    let resources = module.resources.keys().map(|(mode, ty, name)| spell(*mode, ty, name));
    let variables = module.variables.keys().map(|name| format!("var.{name}"));
    let locals = module.locals.keys().map(|name| format!("local.{name}"));
    let known: Vec<String> = resources.chain(variables).chain(locals).collect();
    Err(error.suggest(&wanted, known.iter().map(String::as_str)))
}

/// The name by which the content of a `dynamic` block refers to its item.
pub(crate) fn iterator_name(dynamic: &stead_hcl::Block) -> Option<Name> {
    let chosen = dynamic.body.attribute("iterator").and_then(|it| it.expr.as_keyword());
    chosen.map(Name::from).or_else(|| Some(dynamic.labels.first()?.text.clone()))
}

/// All that a body refers to, less the iterators of its `dynamic` blocks.
pub(crate) fn in_body(body: &Body) -> Vec<Traversal> {
    let mut found: Vec<Traversal> = in_all(body.attributes.iter().map(|it| &it.expr));
    for block in &body.blocks {
        let mut inner = in_body(&block.body);
        if &*block.kind == "dynamic" {
            let iterator = iterator_name(block);
            inner.retain(|reference| Some(&reference.root) != iterator.as_ref());
            // The collection is evaluated outside the block, where the name is not yet hidden.
            inner.extend(in_all(block.body.attribute("for_each").map(|it| &it.expr)));
        }
        found.extend(inner);
    }
    found
}

pub(super) fn in_all<'a>(exprs: impl IntoIterator<Item = &'a Expr>) -> Vec<Traversal> {
    let mut found = Vec::new();
    for expr in exprs {
        found.extend(expr.references());
        let calls = expr.calls().into_iter().filter(|(name, _)| provider_function(name).is_some());
        found.extend(calls.map(|(root, call)| Traversal {
            root,
            steps: Vec::new(),
            span: call.span().clone(),
        }));
    }
    found
}

/// The parts of `provider::NAME::function` or `provider::NAME::ALIAS::function`.
pub(crate) fn provider_function(name: &str) -> Option<(ProviderName, &str)> {
    let (provider, function) = name.strip_prefix("provider::")?.rsplit_once("::")?;
    let (local, alias) =
        provider.split_once("::").map_or((provider, None), |it| (it.0, Some(it.1)));
    // The evaluator has the functions of that one.
    (local != "terraform")
        .then(|| (ProviderName { local: local.into(), alias: alias.map(Name::from) }, function))
}
