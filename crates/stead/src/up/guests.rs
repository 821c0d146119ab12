//! The guests that an apply left running, and an inventory of them.

use std::collections::HashMap;
use std::time::Duration;

use stead_core::{Diagnostic, Diagnostics, Result, parallel_map};
use stead_infra::State;
use stead_inventory::Inventory;
use stead_module::Listing;
use stead_pve_tf::Guest;
use stead_template::Value;

use crate::context::Context;
use crate::tofu::session::Root;

const AGENTS_AT_ONCE: usize = 16;

#[derive(Default)]
pub(super) struct Provisioned(Vec<Member>);

pub(super) struct Member {
    guest: Guest,
    /// Unique among the guests, which their own names need not be.
    pub(super) name: String,
    /// This run made it, so nobody can know its host key yet.
    pub(super) is_new: bool,
    /// Why it has no address, if one was needed.
    pub(super) lost: Option<Diagnostic>,
}

impl Provisioned {
    pub(super) fn by(root: &Root<'_>, context: &Context) -> Result<Self, Diagnostics> {
        let before = guests_in(&root.read_state(context)?)?;
        let mut guests = guests_in(&root.apply(context)?)?;
        guests.retain(|guest| guest.started);
        let mut holders: HashMap<Option<String>, usize> = HashMap::new();
        for guest in &guests {
            *holders.entry(guest.name.clone()).or_default() += 1;
        }
        let member = |guest: Guest| Member {
            name: match &guest.name {
                Some(name) if holders[&guest.name] == 1 => name.clone(),
                name => format!("{}-{}", name.as_deref().unwrap_or("vm"), guest.vmid),
            },
            is_new: !before.iter().any(|earlier| earlier.is_same_machine(&guest)),
            lost: None,
            guest,
        };
        Ok(Self(guests.into_iter().map(member).collect()))
    }

    /// A guest that gets none fails only the plays that need it.
    pub(super) fn wait_for_addresses(&mut self, patience: Duration, context: &Context) {
        let waiting = self.0.iter_mut().filter(|member| member.guest.address.is_none());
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
        for Member { guest, name, .. } in &self.0 {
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
        self.0.iter().find(|member| {
            member.name == address
                || member.guest.address.is_some_and(|own| address.parse() == Ok(own))
        })
    }
}

fn guests_in(state: &State) -> Result<Vec<Guest>> {
    let guests = state.managed().map(|(address, record)| {
        Ok(Guest::from_state(&address.resource.type_name, &record.attributes()?))
    });
    guests.filter_map(Result::transpose).collect()
}
