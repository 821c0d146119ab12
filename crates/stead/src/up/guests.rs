//! The guests that an apply left running, and an inventory of them.

use std::collections::{BTreeSet, HashMap};
use std::sync::Mutex;
use std::time::Duration;

use stead_core::{Diagnostic, Result, lock, parallel_map};
use stead_infra::{InstanceAddr, Plan, State};
use stead_inventory::Inventory;
use stead_module::Listing;
use stead_pve_tf::Guest;
use stead_template::Value;

use super::newcomers::Newcomers;
use crate::context::Context;
use crate::tofu::guests_in;

const AGENTS_AT_ONCE: usize = 16;

#[derive(Default)]
pub(super) struct Provisioned {
    members: Vec<Member>,
    newcomers: Mutex<Newcomers>,
}

pub(super) struct Member {
    guest: Guest,
    /// That of its resource.
    address: String,
    /// Unique among the guests, which their own names need not be.
    pub(super) name: String,
    /// Why it has no address, if one was needed.
    pub(super) lost: Option<Diagnostic>,
}

impl Provisioned {
    pub(super) fn of(state: &State, newcomers: Newcomers) -> Result<Self> {
        Ok(Self::among(guests_in(state)?, newcomers))
    }

    /// Those that are there before `plan` and after it.
    pub(super) fn kept_by(plan: &Plan) -> Result<Self> {
        let doomed = plan.changes.iter().filter(|change| change.action.deletes());
        let doomed: BTreeSet<_> = doomed.map(|change| &change.addr.instance).collect();
        let mut guests = guests_in(&plan.prior)?;
        guests.retain(|(address, _)| !doomed.contains(address));
        Ok(Self::among(guests, Newcomers::default()))
    }

    fn among(mut guests: Vec<(InstanceAddr, Guest)>, newcomers: Newcomers) -> Self {
        guests.retain(|(_, guest)| guest.started);
        let mut holders: HashMap<Option<String>, usize> = HashMap::new();
        for (_, guest) in &guests {
            *holders.entry(guest.name.clone()).or_default() += 1;
        }
        let member = |(address, guest): (InstanceAddr, Guest)| Member {
            name: match &guest.name {
                Some(name) if holders[&guest.name] == 1 => name.clone(),
                name => format!("{}-{}", name.as_deref().unwrap_or("vm"), guest.vmid),
            },
            address: address.to_string(),
            lost: None,
            guest,
        };
        Self { members: guests.into_iter().map(member).collect(), newcomers: newcomers.into() }
    }

    /// Whether `up` has just made it, so that nobody can know its host key yet.
    pub(super) fn is_new(&self, member: &Member) -> bool {
        lock(&self.newcomers).includes(&member.address, &member.guest)
    }

    /// From now on its host key is known.
    pub(super) fn greet(&self, member: &Member) -> Result<()> {
        lock(&self.newcomers).greet(&member.address)
    }

    /// A guest that gets none fails only the plays that need it.
    pub(super) fn wait_for_addresses(&mut self, patience: Duration, context: &Context) {
        let waiting = self.members.iter_mut().filter(|member| member.guest.address.is_none());
        parallel_map(waiting, AGENTS_AT_ONCE, |Member { guest, name, lost, .. }| {
            let progress = |text: &str| context.ui.err(&format!("{name}: {text}\n"));
            match guest.wait_for_address(&context.clusters, patience, &progress) {
                Ok(address) => guest.address = Some(address),
                Err(reason) => *lost = Some(reason),
            }
        });
    }

    /// A group for each tag.
    pub(super) fn inventory(&self) -> Result<Inventory> {
        let mut listing = Listing::default();
        for Member { guest, name, .. } in &self.members {
            let vars = listing.host(name);
            vars.insert("proxmox_vmid", Value::from(i64::from(guest.vmid.get())));
            vars.insert("proxmox_node", Value::from(guest.node.as_str()));
            if let Some(address) = guest.address {
                vars.insert("ansible_host", Value::from(address.to_string()));
            }
            for tag in &guest.tags {
                listing.add_to_group(&Listing::safe_group_name(tag), name);
            }
            // As a group's variable it yields to the user's group_vars, which a host's would not.
            if let Some(user) = &guest.user {
                let group = Listing::safe_group_name(&format!("ciuser_{user}"));
                listing.add_to_group(&group, name);
                listing.group(&group).vars.insert("ansible_user", Value::from(user.as_str()));
            }
        }
        let mut inventory = Inventory::default();
        inventory.extend([listing]).map(|()| inventory)
    }

    /// The guest that `ssh` would reach at `address`.
    pub(super) fn at(&self, address: &str) -> Option<&Member> {
        self.members.iter().find(|member| {
            member.name == address
                || member.guest.address.is_some_and(|own| address.parse() == Ok(own))
        })
    }
}
