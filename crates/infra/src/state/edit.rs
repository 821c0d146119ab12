//! Changes that users make to a state by hand.

use std::sync::Arc;

use stead_core::{Diagnostic, Result};
use stead_provider::Mode;

use super::{State, Store};
use crate::plan::rename;
use crate::{InstanceAddr, ObjectAddr, Target};

fn nothing_at(target: &impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(format!("the state holds nothing at {target}"))
        .hint("`stead state list` shows what it holds")
}

impl State {
    /// Gives the resources that now belong to `to`.
    pub fn replace_provider(
        &mut self,
        from: &crate::ProviderSource,
        to: &crate::ProviderSource,
    ) -> std::collections::BTreeSet<crate::ResourceAddr> {
        let chosen = self.objects.iter_mut().filter(|(_, record)| record.provider.source == *from);
        let replace = |(addr, record): (&crate::ObjectAddr, &mut Arc<super::Record>)| {
            Arc::make_mut(&mut Arc::make_mut(record).provider).source = to.clone();
            addr.resource().clone()
        };
        chosen.map(replace).collect()
    }

    /// The instances that `target` covers. It is an error if there is none.
    pub fn find(&self, target: &Target) -> Result<Vec<InstanceAddr>> {
        let all = self.objects.keys().map(|addr| &addr.instance);
        let mut found: Vec<_> = all.filter(|addr| target.contains(addr)).cloned().collect();
        found.dedup();
        if found.is_empty() { Err(nothing_at(target)) } else { Ok(found) }
    }

    /// Forgets what `target` covers, and gives its addresses.
    pub fn remove(&mut self, target: &Target) -> Result<Vec<InstanceAddr>> {
        let found = self.find(target)?;
        self.objects.retain(|addr, _| !target.contains(&addr.instance));
        Ok(found)
    }

    /// Gives the old and the new address of each instance that moves.
    pub fn rename(&mut self, from: &Target, to: &Target) -> Result<Vec<[InstanceAddr; 2]>> {
        let to = match (from, to) {
            (Target::Resource(from), Target::Module(module)) => {
                let resource = Arc::new(from.resource.in_module(module.clone()));
                Target::Resource(InstanceAddr { resource, ..from.clone() })
            }
            _ => to.clone(),
        };
        let pair = |old: InstanceAddr| Some([old.clone(), rename(&old, from, &to)?]);
        let moves: Vec<_> = self.find(from)?.into_iter().filter_map(pair).collect();
        if moves.is_empty() {
            return Err(Diagnostic::error(format!("{from} cannot move to {to}"))
                .hint("move a module to a module, and name one instance to give it a key"));
        }
        let whole_taken =
            self.find(&to).ok().filter(|_| moves.iter().any(|[old, new]| old.key == new.key));
        for [old, new] in &moves {
            let kind = |addr: &InstanceAddr| (addr.resource.mode, addr.resource.type_name.clone());
            if kind(old) != kind(new) {
                return Err(Diagnostic::error(format!("{old} and {new} are of different types")));
            }
            if whole_taken.is_some() || self.objects.contains_key(&new.current()) {
                return Err(Diagnostic::error(format!("the state already holds {to}")));
            }
        }
        let renamed = |(addr, record): (ObjectAddr, _)| {
            let instance = rename(&addr.instance, from, &to).unwrap_or(addr.instance);
            (ObjectAddr { instance, deposed: addr.deposed }, record)
        };
        self.objects = std::mem::take(&mut self.objects).into_iter().map(renamed).collect();
        Ok(moves)
    }

    /// Like [`Self::rename`], but into another state.
    pub fn transfer(
        &mut self,
        from: &Target,
        other: &mut Self,
        to: &Target,
    ) -> Result<Vec<[InstanceAddr; 2]>> {
        let objects =
            self.objects.extract_if(.., |addr, _| from.contains(&addr.instance)).collect();
        let mut moving = Self { objects, ..Self::default() };
        let moves = if from == to {
            moving.find(from)?.into_iter().map(|addr| [addr.clone(), addr]).collect()
        } else {
            moving.rename(from, to)?
        };
        if moving.objects.keys().any(|addr| other.objects.contains_key(addr)) {
            return Err(Diagnostic::error(format!("the other state already holds {to}")));
        }
        other.objects.append(&mut moving.objects);
        Ok(moves)
    }

    /// Tells whether the object was tainted before.
    pub fn set_tainted(&mut self, addr: &InstanceAddr, tainted: bool) -> Result<bool> {
        let record = self.objects.get_mut(&addr.current());
        let record = record.filter(|_| addr.resource.mode == Mode::Managed);
        Ok(std::mem::replace(
            &mut Arc::make_mut(record.ok_or_else(|| nothing_at(addr))?).tainted,
            tainted,
        ))
    }
}

impl Store {
    /// Replaces the state with one from elsewhere, which must continue it unless `force` is given.
    pub fn push(&mut self, mut state: State, force: bool) -> Result<()> {
        let old = self.state();
        if old.is_stored() && old.lineage == state.lineage && old.same_content(&state) {
            return Ok(());
        }
        let refusal = match old.serial.cmp(&state.serial) {
            _ if force || old.is_empty() => None,
            _ if old.lineage != state.lineage => Some("it has another lineage"),
            std::cmp::Ordering::Greater => Some("its serial is older"),
            std::cmp::Ordering::Equal if !old.same_content(&state) => {
                Some("it has the same serial but other contents")
            }
            _ => None,
        };
        if let Some(reason) = refusal {
            return Err(Diagnostic::error(format!("that state cannot replace this one: {reason}"))
                .hint("-force replaces it all the same"));
        }
        // A saved plan of the old state must not pass for one of the new.
        state.serial = state.serial.max(old.serial).saturating_add(1);
        self.overwrite(state)
    }
}
