//! Which attributes of other resources a change may stem from.

use std::collections::HashSet;
use std::sync::Arc;

use stead_hcl::{Path, Step, Traversal};

use super::reference::{in_all, in_body};
use super::{Graph, Item, Node, Referent, resolve};
use crate::{InstanceAddr, Key};

impl Graph<'_> {
    /// All that flows into the values of `nodes`. The modules in the addresses have no keys.
    pub(crate) fn sources(&self, nodes: impl Iterator<Item = usize>) -> Vec<(InstanceAddr, Path)> {
        let mut pending: Vec<(usize, Option<Step>)> = nodes.map(|node| (node, None)).collect();
        let (mut seen, mut found) = (HashSet::new(), Vec::new());
        while let Some((node, attribute)) = pending.pop() {
            if !seen.insert((node, attribute.clone())) {
                continue;
            }
            for (id, reference) in self.inflow(node, attribute.as_ref()) {
                let module = &self.config.modules[id];
                match resolve(self.config, module, &reference) {
                    Ok((Referent::Item(item @ Item::Resource(index)), taken)) => {
                        let mut path = reference.to_path().0.split_off(taken + 1);
                        let key = path.first().and_then(Key::from_step);
                        path.drain(..usize::from(key.is_some()));
                        pending.push((self.node(id, item), path.first().cloned()));
                        let resource = Arc::clone(&module.resources[index].addr);
                        let key = key.unwrap_or_default();
                        found.push((InstanceAddr { resource, key }, Path(path)));
                    }
                    Ok((Referent::Item(item), _)) => pending.push((self.node(id, item), None)),
                    Ok((Referent::Call { call, output }, _)) => {
                        let called = module.calls[call].module;
                        let all = 0..self.config.modules[called].outputs.len();
                        let named = all.filter(|index| output.is_none_or(|it| it == *index));
                        pending.extend(named.map(|it| (self.node(called, Item::Output(it)), None)));
                    }
                    _ => {}
                }
            }
        }
        found.sort_by_cached_key(|(addr, path)| (addr.clone(), path.to_string()));
        found.dedup();
        found
    }

    /// The references that give a node, or one argument of it, its value.
    fn inflow(&self, node: usize, attribute: Option<&Step>) -> Vec<(usize, Traversal)> {
        let Node::Item(id, item) = self.nodes[node] else { return Vec::new() };
        let (module, body) =
            (&self.config.modules[id], self.block(node).and_then(|it| it.body.as_ref()));
        let found = match (item, body, attribute) {
            (Item::Output(index), ..) => in_all([&module.outputs[index].value]),
            (_, Some(body), Some(Step::Attr(name))) => {
                in_all(body.attribute(name).map(|argument| &argument.expr))
            }
            (Item::Resource(index), Some(body), _) => {
                [in_body(body), in_all(module.resources[index].repeat.expr())].concat()
            }
            _ => return self.references(node),
        };
        found.into_iter().map(|reference| (id, reference)).collect()
    }
}
