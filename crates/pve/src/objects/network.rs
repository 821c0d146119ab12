//! A node's interfaces, whose edits take effect at once, and SDN, whose edits wait for [`SDN`].

use std::sync::Mutex;

use stead_core::lock;
use stead_pve_api::{Client, Json, Method, Params, Result};

use super::plain::{self, fetch, fetch_all, send_some, with};
use super::table::{Clearing, LASTING, PLAIN, Table};
use super::wire::is_unset;

/// An update must repeat the address, or the server drops it.
pub const INTERFACE: Table = Table {
    noun: "interface",
    path: "/nodes/{node}/network/{iface}",
    texts: "type cidr cidr6 gateway gateway6 comments bond_mode bond-primary bond_xmit_hash_policy bridge_vids \
        vlan-raw-device ovs_bridge ovs_options",
    flags: "autostart bridge_vlan_aware",
    numbers: "mtu ovs_tag vlan-id",
    words: "bridge_ports ovs_bonds ovs_ports slaves",
    others: "timeout",
    fixed: "type",
    repeated: "*",
    deleted_when_off: "bridge_vlan_aware",
    create: |table, client, new| reloading(client, new, || plain::create(table, client, new)),
    update: |table, client, old, new| {
        if table.parameters().all(|(name, _)| table.same(name, &old[name], &new[name])) {
            return Ok(());
        }
        reloading(client, new, || plain::update(table, client, old, new))
    },
    delete: |table, client, old| reloading(client, old, || plain::delete(table, client, old)),
    ..PLAIN
};

/// An interface whose edits wait for the next reload of its node's network.
pub const STAGED_INTERFACE: Table = Table {
    repeated: "type cidr cidr6",
    deleted_when_off: "autostart bridge_vlan_aware",
    create: plain::create,
    update: plain::update,
    delete: plain::delete,
    ..INTERFACE
};

#[derive(Default)]
struct Reloads(Mutex<()>);

/// One at a time, or a reload would take half of another edit with it.
fn reloading<T>(client: &Client, interface: &Json, edit: impl FnOnce() -> Result<T>) -> Result<T> {
    let reloads = client.shared::<Reloads>();
    let _turn = lock(&reloads.0);
    let result = edit()?;
    send_some(client, Method::Put, "/nodes/{node}/network", "", interface)?;
    Ok(result)
}

/// Setting it applies all staged SDN changes, if `on_create`; so does deleting it, if `on_destroy`.
pub const SDN: Table = Table {
    noun: "SDN configuration",
    written_at: "/cluster/sdn",
    others: "on_create on_destroy",
    fixed: "on_create on_destroy",
    read: |_, _, key| Ok(Some(key.clone())),
    create: |_, client, new| apply_if(client, new, "on_create").map(|()| Json::Null),
    update: |_, _, _, _| Ok(()),
    delete: |_, client, old| apply_if(client, old, "on_destroy"),
    ..LASTING
};

fn apply_if(client: &Client, object: &Json, flag: &str) -> Result<()> {
    let reloads = client.shared::<Reloads>();
    let _turn = lock(&reloads.0);
    if object[flag] == "0" {
        Ok(())
    } else {
        send_some(client, Method::Put, "/cluster/sdn", "", object)
    }
}

/// As it is staged. `state` and `pending` tell how that differs from what runs.
pub const ZONE: Table = Table {
    noun: "zone",
    path: "/cluster/sdn/zones/{zone}",
    texts: "type bridge controller dhcp dns dnszone exitnodes-primary ipam reversedns rt-import vlan-protocol \
            fabric lock-token mac",
    flags: "advertise-subnets disable-arp-nd-suppression exitnodes-local-routing \
            bridge-disable-mac-learning",
    numbers: "dp-id mtu tag vrf-vxlan vxlan-port",
    on_delete: "lock-token",
    lists: "exitnodes nodes peers",
    others: "pending state",
    fixed: "type",
    read: |table, client, key| {
        let Some(staged) = plain::read(table, client, key)? else { return Ok(None) };
        let changes = fetch(client, &table.path_of(key), &Params::new().with("pending", true))?
            .unwrap_or_default();
        let pending = (!is_unset(&changes["pending"])).then_some("1");
        Ok(Some(with(&staged, [("state", changes["state"].clone()), ("pending", pending.into())])))
    },
    ..PLAIN
};

pub const VNET: Table = Table {
    noun: "vnet",
    path: "/cluster/sdn/vnets/{vnet}",
    texts: "alias lock-token zone",
    on_delete: "lock-token",
    flags: "isolate-ports vlanaware",
    numbers: "tag",
    ..PLAIN
};

/// It is found by its `cidr`, or else by `subnet`, the id that the server makes of that.
pub const SUBNET: Table = Table {
    noun: "subnet",
    path: "/cluster/sdn/vnets/{vnet}/subnets/{subnet}",
    texts: "type dhcp-dns-server dnszoneprefix gateway lock-token",
    on_delete: "lock-token",
    flags: "snat",
    records: "dhcp-range",
    others: "cidr",
    fixed: "cidr type",
    read: read_subnet,
    create: |table, client, new| {
        plain::create(table, client, &with(new, [("subnet", new["cidr"].clone())]))
    },
    update: |table, client, old, new| {
        plain::update(table, client, old, &identified(table, client, new)?)
    },
    delete: |table, client, old| plain::delete(table, client, &identified(table, client, old)?),
    ..PLAIN
};

fn read_subnet(table: &Table, client: &Client, key: &Json) -> Result<Option<Json>> {
    let by = if key["cidr"].is_null() { "subnet" } else { "cidr" };
    let all = fetch_all(client, "/cluster/sdn/vnets/{vnet}/subnets", key)?;
    Ok(all.iter().find(|subnet| subnet[by] == key[by]).map(|subnet| plain::parse(table, subnet)))
}

fn identified(table: &Table, client: &Client, subnet: &Json) -> Result<Json> {
    let found = read_subnet(table, client, subnet)?.unwrap_or_default();
    Ok(with(subnet, [("subnet", found["subnet"].clone())]))
}

pub const CONTROLLER: Table = Table {
    noun: "controller",
    path: "/cluster/sdn/controllers/{controller}",
    texts: "type fabric",
    numbers: "asn",
    lists: "peers",
    others: "digest",
    fixed: "type",
    ..PLAIN
};

pub const FABRIC: Table = Table {
    noun: "fabric",
    path: "/cluster/sdn/fabrics/fabric/{id}",
    texts: "protocol area ip_prefix ip6_prefix",
    numbers: "csnp_interval hello_interval",
    fixed: "protocol",
    repeated: "protocol",
    clearing: Clearing::DeleteEach,
    ..PLAIN
};

pub const FABRIC_NODE: Table = Table {
    noun: "fabric's node",
    path: "/cluster/sdn/fabrics/node/{fabric_id}/{node_id}",
    texts: "protocol ip ip6",
    records: "interfaces",
    fixed: "protocol",
    repeated: "protocol interfaces",
    clearing: Clearing::DeleteEach,
    ..PLAIN
};
