//! The lock on the whole of SDN, and PVE's own IPAM.

use super::{FILES, SUBNETS, lock_token, running};
use crate::Version;
use crate::routes::prelude::*;

const LOCK: &str = "sdn/lock";

/// Adds its own to SDN's `routes`, of which those that take a token now check it.
pub(in crate::routes) fn with_lock(routes: Vec<Route>) -> Vec<Route> {
    let whole = |route: Route| route.needs("/sdn", &["SDN.Allocate"]).only_in(Version::Pve9);
    let own = [
        whole(post("/cluster/sdn/lock", acquire)).params([flag("allow-pending")]),
        whole(delete("/cluster/sdn/lock", release)).params([flag("force"), lock_token()]),
        get("/cluster/sdn/ipams", ipams).logged_in().params([one_of("type", "netbox phpipam pve")]),
        get("/cluster/sdn/ipams/{ipam}/status", addresses)
            .logged_in()
            .params([text("ipam").format(|id| super::short_id(id, "ipam")).required()]),
    ];
    let checked = |route: Route| {
        if !route.takes("lock-token") {
            return route;
        }
        let releases = route.takes("release-lock");
        route.around(move |cx, args, handler| {
            require_token(cx, args)?;
            let answer = handler(cx, args)?;
            if releases && args.get("lock-token").is_some() && args.flag_or("release-lock", true) {
                cx.file_mut(LOCK).clear();
            }
            Ok(answer)
        })
    };
    routes.into_iter().map(checked).chain(own).collect()
}

fn require_token(cx: &Cx, args: &Args) -> Result<()> {
    if cx.file(LOCK).keys().any(|token| token != args.text("lock-token")) {
        fail!("invalid lock token provided!");
    }
    Ok(())
}

fn acquire(cx: &mut Cx, args: &Args) -> Result<Value> {
    cx.edit_cluster_file("sdn", "could not acquire lock for SDN config", |cx| {
        require_token(cx, args)?;
        if !args.flag("allow-pending")
            && FILES.iter().any(|file| cx.file(file) != running(cx, file))
        {
            fail!("configuration has pending changes");
        }
        let token = new_uuid();
        cx.file_mut(LOCK).insert(token.clone(), Fields::new());
        Ok(token.into())
    })
}

fn release(cx: &mut Cx, args: &Args) -> Result<Value> {
    cx.edit_cluster_file("sdn", "could not release lock", |cx| {
        if !args.flag("force") {
            require_token(cx, args)?;
        }
        cx.file_mut(LOCK).clear();
        Ok(Value::Null)
    })
}

fn ipams(cx: &mut Cx, args: &Args) -> Result<Value> {
    let is_listed = args.get("type").is_none_or(|kind| kind == "pve")
        && cx.may_any("/sdn/ipams/pve", super::MAY_SEE);
    Ok(is_listed
        .then(|| json!({ "ipam": "pve", "type": "pve", "digest": digest(&"pve") }))
        .into_iter()
        .collect())
}

/// Only gateways: no guest is given an address from a subnet.
fn addresses(cx: &mut Cx, args: &Args) -> Result<Value> {
    if args.text("ipam") != "pve" {
        fail!("Currently only PVE IPAM is supported!");
    }
    let gateway = |(id, subnet): (&String, &Fields)| {
        let (zone, network) = id.split_once('-')?;
        let settings = cx.file(super::ZONES).get(zone)?;
        let is_managed = settings.get("ipam")? == "pve" && settings.contains_key("dhcp");
        let is_shown = is_managed
            && cx.may_any(&format!("/sdn/zones/{zone}/{}", subnet.get("vnet")?), super::MAY_SEE);
        let entry = json!({ "gateway": 1, "ip": subnet.get("gateway")?, "subnet": network.replace('-', "/"), "vnet": subnet.get("vnet"), "zone": zone });
        is_shown.then_some(entry)
    };
    Ok(cx.file(SUBNETS).iter().filter_map(gateway).collect())
}
