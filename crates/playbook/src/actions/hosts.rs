//! `add_host` and `group_by`.

use stead_inventory::split_port;
use stead_module::{Arg, Failure, Kind, Listing, Spec};
use stead_template::{Value, dict};

use super::{Builtin, Invocation};
use crate::task::Attempt;
use crate::vars::items_of;

pub(super) fn add_host() -> Builtin {
    let spec = Spec::new("ansible.builtin.add_host");
    Builtin { takes_any: true, once: true, ..Builtin::new(spec, run_add_host) }
}

fn run_add_host(call: &Invocation<'_>, attempt: &mut Attempt) -> Result<(), Failure> {
    let mut vars = call.given.clone();
    let mut take =
        |names: [&str; 3]| names.map(|name| vars.remove(name)).into_iter().flatten().next();
    let address = take(["name", "hostname", "host"]).filter(Value::is_truthy);
    let address =
        address.ok_or_else(|| Failure::new("add_host needs the argument `name`"))?.to_string();
    let groups = take(["groupname", "groups", "group"]).unwrap_or_default();
    let groups = items_of(&groups).iter().map(ToString::to_string).collect::<Vec<_>>().join(",");
    let groups: Vec<&str> =
        groups.split(',').map(str::trim).filter(|name| !name.is_empty()).collect();
    let (name, port) = split_port(&address);
    vars.extend(port.map(|port| ("ansible_ssh_port", port)));

    let inventory = &call.job.world.inventory;
    let known = inventory.vars(name);
    attempt.outcome.changed = !inventory.host_names().any(|host| host == name)
        || groups.iter().any(|group| !inventory.is_in_group(name, group))
        || vars.iter().any(|(key, value)| known.get_value(key) != Some(value));
    let mut listing = Listing::default();
    listing.host(name).extend(&vars);
    for group in &groups {
        listing.add_to_group(group, name);
    }
    attempt.effects.listings.push(listing);
    let report = &mut attempt.outcome.report;
    let mut added = dict! { "host_name" => name, "groups" => groups };
    // The variables are often a password for the new host.
    report.shown.insert("add_host", added.clone());
    added.insert("host_vars", vars);
    let added = Value::from(added);
    let mut earlier = call.resolver.scope.earlier_items.iter().flatten();
    attempt.outcome.changed &= !earlier.any(|item| item.get("add_host") == Some(&added));
    report.set("add_host", added);
    Ok(())
}

pub(super) fn group_by() -> Builtin {
    let args = [Arg::str("key").required(), Arg::list("parents", Kind::Str).default("all")];
    Builtin::new(Spec::new("ansible.builtin.group_by").args(&args), |call, attempt| {
        let group = call.args.text("key");
        let parents = call.args.strings("parents");
        let (host, inventory) = (call.job.host, &call.job.world.inventory);
        let mut listing = Listing::default();
        listing.add_to_group(group, host);
        // Once it is listed, the implicit localhost would be reached over SSH.
        if !inventory.host_names().any(|listed| listed == host) {
            listing.host(host).insert("ansible_connection", "local");
        }
        for parent in &parents {
            listing.add_child(parent, group);
        }
        attempt.effects.listings.push(listing);
        attempt.outcome.changed = !inventory.is_in_group(host, group);
        attempt.outcome.report.fields = dict! { "add_group" => group, "parent_groups" => parents };
        Ok(())
    })
}
