//! Renames objects in the state as `moved` blocks say, and as adding or removing `count` implies.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use stead_core::{Diagnostic, Result};

use super::Selection;
use crate::config::{Moved, Repeat, Resource};
use crate::graph::Graph;
use crate::{Config, Engine, InstanceAddr, Key, ModuleAddr, ObjectAddr, State, Target};

#[derive(Default)]
pub(super) struct Moves<'a> {
    /// Each with the module that holds it, which has no keys.
    statements: Vec<(&'a ModuleAddr, &'a Moved)>,
    /// The positions of the statements, by the last name of either end.
    by_name: HashMap<&'a str, Vec<usize>>,
    /// The old address of each object that has moved.
    origins: BTreeMap<InstanceAddr, InstanceAddr>,
}

impl<'a> Moves<'a> {
    pub(super) fn apply(engine: &Engine, config: &'a Config, state: &mut State) -> Result<Self> {
        let all =
            config.modules.iter().flat_map(|it| it.moved.iter().map(|moved| (&it.addr, moved)));
        let mut moves = Self { statements: all.collect(), ..Self::default() };
        for (at, (_, moved)) in moves.statements.iter().enumerate() {
            for end in [&moved.from, &moved.to] {
                let name = match end {
                    Target::Resource(it) => &*it.resource.name,
                    Target::Module(it) => it.0.last().map_or("", |(name, _)| name),
                };
                moves.by_name.entry(name).or_default().push(at);
            }
        }
        let resources = config.modules.iter().flat_map(|module| module.resources.values());
        let resources: BTreeMap<_, _> = resources.map(|it| (&*it.addr, it)).collect();
        let mut pending = Vec::new();
        for addr in state.objects.keys() {
            let stated = moves.follow(&addr.instance)?;
            let declared = resources.get(&stated.resource.block());
            let target = declared.and_then(|it| moves.implied(it, &stated)).unwrap_or(stated);
            if declared.is_none() && target.resource.type_name != addr.resource().type_name {
                let error = format!("{addr} moves to another type, but {target} is not declared");
                return Err(Diagnostic::error(error));
            }
            if target != addr.instance {
                pending.push((addr.clone(), ObjectAddr { instance: target, ..addr.clone() }));
            }
        }
        let leaving: HashSet<ObjectAddr> = pending.iter().map(|(from, _)| from.clone()).collect();
        let mut arrived = BTreeMap::new();
        for (from, to) in pending {
            if arrived.contains_key(&to)
                || state.objects.contains_key(&to) && !leaving.contains(&to)
            {
                engine.warn(
                    Diagnostic::warning(format!("{from} cannot move to {to}, which is taken"))
                        .hint("`stead state mv` and `stead state rm` can settle which one stays"),
                );
            } else if let Some(record) = state.objects.remove(&from) {
                moves.origins.insert(to.instance.clone(), from.instance);
                arrived.insert(to, record);
            }
        }
        if let Some(taken) = arrived.keys().find(|to| state.objects.contains_key(to)) {
            return Err(Diagnostic::error(format!("two objects would have the address {taken}")));
        }
        state.objects.append(&mut arrived);
        Ok(moves)
    }

    /// Those that could be about `addr`, in their order.
    fn candidates(
        &self,
        addr: &InstanceAddr,
    ) -> impl Iterator<Item = &(&'a ModuleAddr, &'a Moved)> {
        let names =
            addr.resource.module.0.iter().map(|(name, _)| name).chain([&addr.resource.name]);
        let positions = names.filter_map(|name| self.by_name.get(&**name)).flatten();
        positions.collect::<BTreeSet<_>>().into_iter().map(|at| &self.statements[*at])
    }

    fn step(&self, addr: &InstanceAddr) -> Option<(InstanceAddr, &'a Moved)> {
        self.candidates(addr).find_map(|(module, moved)| {
            let holder = ModuleAddr(addr.resource.module.0.get(..module.0.len())?.into());
            let (from, to) = (moved.from.within(&holder), moved.to.within(&holder));
            let renamed =
                rename(addr, &from, &to).filter(|it| it != addr && holder.unkeyed() == **module);
            // With `from = module.a` and `to = module.a.module.b`, the result would match again.
            let arrived = matches!(&to, Target::Module(_)) && from.covers(&to) && to.contains(addr);
            Some((renamed.filter(|_| !arrived)?, *moved))
        })
    }

    fn follow(&self, addr: &InstanceAddr) -> Result<InstanceAddr> {
        let (mut addr, mut steps) = (addr.clone(), 0);
        while let Some((next, moved)) = self.step(&addr) {
            if steps > self.statements.len() {
                return Err(Diagnostic::error("`moved` blocks form a cycle").at(&moved.span));
            }
            (addr, steps) = (next, steps + 1);
        }
        Ok(addr)
    }

    fn implied(&self, resource: &Resource, addr: &InstanceAddr) -> Option<InstanceAddr> {
        let key = match (&resource.repeat, &addr.key) {
            (Repeat::Count(_), Key::None) => Key::Index(0),
            (Repeat::Once | Repeat::Enabled(_), Key::Index(0)) => Key::None,
            _ => return None,
        };
        let names = |module: &ModuleAddr, end: &Target| {
            matches!(end, Target::Resource(it) if it.key != Key::None)
                && end.within(module).touches(&resource.addr)
        };
        let mut stated = self.candidates(addr);
        let stated = stated.any(|(module, it)| names(module, &it.from) || names(module, &it.to));
        (!stated).then(|| InstanceAddr { key, ..addr.clone() })
    }

    pub(super) fn origin(&self, addr: &InstanceAddr) -> Option<InstanceAddr> {
        self.origins.get(addr).cloned()
    }

    /// An instance that the files both declare and move away would be made anew on every run.
    pub(super) fn check_stays(&self, addr: &InstanceAddr) -> Result<()> {
        self.step(addr).map_or(Ok(()), |(_, moved)| {
            Err(Diagnostic::error("it is still declared, so it cannot be moved").at(&moved.span))
        })
    }

    pub(super) fn check_selected(
        &self,
        graph: &Graph<'_>,
        selection: &Selection<'_>,
    ) -> Result<()> {
        let is_left_out = |addr: &&InstanceAddr| {
            graph.block_of(&addr.resource).is_some_and(|it| !selection.covers(it.node, addr))
        };
        let left_out = self.origins.keys().find(is_left_out).filter(|_| !selection.is_whole());
        left_out.map_or(Ok(()), |addr| {
            Err(Diagnostic::error(format!("{addr} has moved, so this run cannot leave it out")))
        })
    }
}

/// The address of `addr` once `from` is called `to`. If neither has a key, all instances move.
pub(crate) fn rename(addr: &InstanceAddr, from: &Target, to: &Target) -> Option<InstanceAddr> {
    let new_key = |own: &Key, from: &Key, to: &Key| match (from, to) {
        (Key::None, Key::None) => Some(own.clone()),
        _ => (own == from).then(|| to.clone()),
    };
    match (from, to) {
        _ if !from.contains(addr) => None,
        (Target::Resource(from), Target::Resource(to)) => {
            Some(InstanceAddr { key: new_key(&addr.key, &from.key, &to.key)?, ..to.clone() })
        }
        (Target::Module(from), Target::Module(to)) => {
            let (own, inner) = addr.resource.module.0.split_at(from.0.len());
            let mut steps = to.0.to_vec();
            let key = &mut steps.last_mut()?.1;
            *key = new_key(&own.last()?.1, &from.0.last()?.1, key)?;
            let resource = addr.resource.in_module(ModuleAddr(steps.into()).join(inner));
            Some(InstanceAddr { resource: Arc::new(resource), key: addr.key.clone() })
        }
        _ => None,
    }
}
