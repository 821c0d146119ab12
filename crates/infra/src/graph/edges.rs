//! The edges that the references in the files make.

use stead_core::{Diagnostic, Diagnostics, Result};
use stead_hcl::{Expr, Traversal};
use stead_provider::Mode;

use super::reference::{in_all, in_body};
use super::{Block, Graph, Item, Node, Referent, provider_function, resolve};
use crate::Engine;
use crate::config::{Condition, Import, ROOT};

fn in_conditions(conditions: &[Condition]) -> Vec<Traversal> {
    in_all(conditions.iter().flat_map(|condition| [&condition.test, &condition.message]))
}

impl Graph<'_> {
    pub(super) fn add_references(&mut self, engine: &Engine) -> Result<(), Diagnostics> {
        let mut found = Diagnostics::default();
        // The call of a function can add the node of its provider.
        for node in 0.. {
            if node == self.nodes.len() {
                break;
            }
            let mut earlier = self.structural(node);
            for (module, reference) in self.references(node) {
                let target = match provider_function(&reference.root) {
                    Some(function) => self.add_function(engine, module, function),
                    None => self.target(module, &reference),
                };
                let target = target.and_then(|it| it.map(|it| self.visible(it, node)).transpose());
                if let Some(Some(target)) = found.keep(target.map_err(|it| it.at(&reference.span)))
                {
                    self.warn_if_deprecated(engine, target, &reference);
                    earlier.push(target);
                }
            }
            found.extend(self.check_depends_on(node));
            earlier.sort_unstable();
            for earlier in earlier {
                self.dag.add_edge(node, earlier);
            }
        }
        for import in &self.config.root().imports {
            found.keep(self.check_import(import));
        }
        found.into_result().map(drop)
    }

    fn check_import(&self, import: &Import) -> Result<()> {
        let Some(block) = self.block_of(&import.block).filter(|it| it.declared.is_some()) else {
            return Err(Diagnostic::error(format!("`{}` is not declared", import.block))
                .at(import.to.span())
                .hint("write its `resource` block, or have `stead plan -generate-config-out=FILE` do it"));
        };
        let Some(choice) = &import.provider else { return Ok(()) };
        let chosen =
            self.config.find_provider(ROOT, &choice.name).map_err(|it| it.at(&choice.span))?;
        if chosen.same_block(&self.providers[block.provider].addr) {
            return Ok(());
        }
        Err(Diagnostic::error(format!("`{}` uses another provider", import.block)).at(&choice.span))
    }

    /// Gives `target` back, unless it is the data source of a check that `node` is no part of.
    fn visible(&self, target: usize, node: usize) -> Result<usize> {
        match self.block(target).and_then(Block::check) {
            Some((id, check)) if node != self.node(id, Item::Check(check)) => {
                Err(Diagnostic::error("only its `check` block can use this data source"))
            }
            _ => Ok(target),
        }
    }

    /// What a node waits for whatever its expressions say.
    fn structural(&self, node: usize) -> Vec<usize> {
        let provider = self.block(node).map(|block| self.providers[block.provider].node);
        let own = match self.nodes[node] {
            Node::Orphan => Vec::new(),
            Node::Provider(index) => {
                let module = self.providers[index].block.map_or(ROOT, |(module, _)| module);
                vec![self.node(module, Item::Expand)]
            }
            Node::Item(id, Item::Expand) => self
                .config
                .call_of(id)
                .map(|it| self.node(it.0, Item::Expand))
                .into_iter()
                .collect(),
            Node::Item(id, Item::Close) => {
                let module = &self.config.modules[id];
                let items = Item::all(module).filter(|item| match item {
                    Item::Resource(index) => module.resources[*index].check.is_none(),
                    _ => !matches!(item, Item::Close | Item::Check(_)),
                });
                let calls = module.calls.values().map(|call| self.node(call.module, Item::Close));
                items.map(|item| self.node(id, item)).chain(calls).collect()
            }
            Node::Item(id, Item::Validation(index)) => vec![self.node(id, Item::Variable(index))],
            Node::Item(id, Item::Check(index)) => {
                let data = self.config.modules[id].checks[index].data;
                vec![self.node(id, data.map_or(Item::Expand, Item::Resource))]
            }
            Node::Item(id, _) => vec![self.node(id, Item::Expand)],
        };
        own.into_iter().chain(provider).collect()
    }

    /// Each with the module in which it is written.
    pub(super) fn references(&self, node: usize) -> Vec<(usize, Traversal)> {
        let within = |module: usize, found: Vec<Traversal>| -> Vec<_> {
            found.into_iter().map(|reference| (module, reference)).collect()
        };
        let (id, item) = match self.nodes[node] {
            Node::Item(id, item) => (id, item),
            Node::Provider(index) => {
                let provider = &self.providers[index];
                let block = provider.block.zip(provider.body.as_ref());
                let Some(((id, block), body)) = block else { return Vec::new() };
                return within(id, [in_body(body), in_all(block.repeat.expr())].concat());
            }
            Node::Orphan => return Vec::new(),
        };
        let module = &self.config.modules[id];
        match (item, self.config.call_of(id)) {
            (Item::Expand, Some((caller, call))) => {
                let keys = call.providers.values().filter_map(|choice| choice.key.as_ref());
                within(
                    caller,
                    [in_all(keys.chain(call.repeat.expr())), call.depends_on.clone()].concat(),
                )
            }
            (Item::Variable(index), Some((caller, call))) => {
                let argument = call.arguments.get(&module.variables[index].name);
                within(caller, in_all(argument.map(|argument| &argument.expr)))
            }
            (Item::Expand | Item::Variable(_) | Item::Close, _) => Vec::new(),
            (Item::Validation(index), _) => {
                within(id, in_conditions(&module.variables[index].validations))
            }
            (Item::Local(index), _) => within(id, in_all([&module.locals[index].expr])),
            (Item::Check(index), _) => within(id, in_conditions(&module.checks[index].assertions)),
            (Item::Output(index), _) => {
                let output = &module.outputs[index];
                let conditions = in_conditions(&output.preconditions);
                within(
                    id,
                    [in_all([&output.value]), conditions, output.depends_on.clone()].concat(),
                )
            }
            (Item::Resource(index), _) => {
                let resource = &module.resources[index];
                let lifecycle = &resource.lifecycle;
                let own = [
                    self.block(node)
                        .and_then(|it| it.body.as_ref())
                        .map(in_body)
                        .unwrap_or_default(),
                    in_all(
                        resource.repeat.expr().into_iter().chain(&lifecycle.replace_triggered_by),
                    ),
                    in_all(&resource.provider_key),
                    in_conditions(&lifecycle.preconditions),
                    in_conditions(&lifecycle.postconditions),
                    resource.depends_on.clone(),
                    resource.provisioner_references(),
                ];
                let imports =
                    self.config.root().imports.iter().filter(|it| it.block == *resource.addr);
                let imported = imports.flat_map(|import| {
                    let steps = import.to.as_indexed_traversal().into_iter().flat_map(|it| it.1);
                    let keys: Vec<Expr> = steps.filter_map(Result::err).collect();
                    in_all(keys.iter().chain([&import.id]).chain(&import.for_each))
                });
                [within(id, own.concat()), within(ROOT, imported.collect())].concat()
            }
        }
    }

    /// The node that gives `reference` its value.
    fn target(&self, id: usize, reference: &Traversal) -> Result<Option<usize>> {
        let module = &self.config.modules[id];
        Ok(match resolve(self.config, module, reference)?.0 {
            Referent::Item(item) => Some(self.node(id, item)),
            Referent::Call { call, output } => {
                Some(self.node(module.calls[call].module, output.map_or(Item::Close, Item::Output)))
            }
            _ => None,
        })
    }

    fn warn_if_deprecated(&self, engine: &Engine, target: usize, reference: &Traversal) {
        if let Node::Item(id, Item::Output(index)) = self.nodes[target]
            && let Some(advice) = &self.config.modules[id].outputs[index].deprecated
        {
            let warning = Diagnostic::warning(format!("`{reference}` is deprecated"));
            engine.warn(warning.detail(advice).at(&reference.span));
        }
    }

    /// The entries of `depends_on`, and the module in which they are written.
    fn depends_on(&self, node: usize) -> Option<(usize, &[Traversal])> {
        let Node::Item(id, item) = self.nodes[node] else { return None };
        let module = &self.config.modules[id];
        match item {
            Item::Expand => self.config.call_of(id).map(|(caller, it)| (caller, &*it.depends_on)),
            Item::Output(index) => Some((id, &module.outputs[index].depends_on)),
            Item::Resource(index) => Some((id, &module.resources[index].depends_on)),
            _ => None,
        }
    }

    fn check_depends_on(&self, node: usize) -> Vec<Diagnostic> {
        let Some((id, entries)) = self.depends_on(node) else { return Vec::new() };
        let names_attribute = |entry: &&Traversal| {
            let resolved = resolve(self.config, &self.config.modules[id], entry);
            matches!(resolved, Ok((Referent::Item(Item::Resource(_)), taken))
                if (taken..entry.steps.len()).any(|step| entry.attr(step).is_some()))
        };
        let error = |entry: &Traversal| {
            Diagnostic::error("`depends_on` takes whole resources, not their attributes")
                .at(&entry.span)
        };
        entries.iter().filter(names_attribute).map(error).collect()
    }

    /// The resources whose pending changes put off the reading of a data source until the apply.
    pub(crate) fn awaited_by_data(&self, block: &Block<'_>) -> Vec<usize> {
        let Some((_, resource)) = block.declared else { return Vec::new() };
        let lifecycle = &resource.lifecycle;
        let mut nodes = self.dag.waits_for(block.node).to_vec();
        if !lifecycle.preconditions.is_empty() || !lifecycle.postconditions.is_empty() {
            nodes.extend(self.upstream[block.node].iter());
        }
        nodes.retain(|node| self.block(*node).is_some_and(|it| it.addr.mode == Mode::Managed));
        nodes.extend(self.named_in_depends_on(block));
        nodes
    }

    /// The resources that the `depends_on` of a block, or of a module around it, stands for.
    pub(crate) fn named_in_depends_on(&self, block: &Block<'_>) -> Vec<usize> {
        let (Some((id, _)), mut nodes) = (block.declared, Vec::new()) else { return Vec::new() };
        let enclosing = self.config.lineage(id).map(|module| self.node(module, Item::Expand));
        for (module, entries) in enclosing.chain([block.node]).filter_map(|it| self.depends_on(it))
        {
            for target in entries.iter().filter_map(|it| self.target(module, it).ok()?) {
                nodes.push(target);
                if self.block(target).is_none_or(|it| it.addr.mode != Mode::Managed) {
                    nodes.extend(self.upstream[target].iter());
                }
            }
        }
        nodes.retain(|node| self.block(*node).is_some_and(|it| it.addr.mode == Mode::Managed));
        nodes
    }
}
