use serde_json::json;

use crate::support::Lab;

#[test]
fn a_deeper_grant_replaces_inherited_ones_and_own_grants_hide_a_groups() {
    let lab = Lab::new();
    let token = lab.user("ann", "/=PVEVMAdmin");
    let write = || lab.call_as(&token, "PUT ~/qemu/9000/config", "cores=2").status;
    assert_eq!(write(), 200);
    lab.ok("POST /access/groups", "groupid=ops");
    lab.ok("PUT /access/users/ann@pve", "groups=ops");
    lab.ok("PUT /access/acl", "path=/vms&groups=ops&roles=PVEAuditor");
    assert_eq!(write(), 403);
    lab.ok("PUT /access/acl", "path=/vms&users=ann@pve&roles=PVEVMAdmin&propagate=0");
    assert_eq!(write(), 403);
    lab.ok("PUT /access/acl", "path=/vms&users=ann@pve&roles=PVEVMAdmin");
    assert_eq!(write(), 200);
    lab.ok("PUT /access/acl", "path=/vms&users=ann@pve&roles=NoAccess");
    assert_eq!(lab.call_as(&token, "GET ~/qemu", "").data(), json!([]));
}

#[test]
fn a_pool_lends_its_rights_to_members_but_not_to_tags_on_create() {
    let lab = Lab::new();
    lab.ok("POST /pools", "poolid=team");
    let token = lab.user("ann", "/pool/team=PVEVMAdmin");
    let create = |params| lab.call_as(&token, "POST ~/qemu", params);
    assert_eq!(create("vmid=100").line(), "403 Permission check failed");
    assert_eq!(lab.outcome(&create("vmid=100&pool=team&cores=2").data()), "OK");
    assert_eq!(lab.call_as(&token, "PUT ~/qemu/100/config", "tags=a").status, 200);
    assert_eq!(
        lab.outcome(&create("vmid=101&pool=team&tags=a").data()),
        "unable to create VM 101 - 403 Permission check failed (/vms/101, VM.Config.Options)"
    );
    assert_eq!(lab.ok("GET /cluster/nextid", ""), "101");
}

#[test]
fn a_separated_token_has_only_what_it_shares_with_its_user() {
    let lab = Lab::new();
    let token = lab.user("ann", "/vms=PVETemplateUser");
    lab.ok("PUT /access/users/ann@pve/token/test", "privsep=1");
    assert_eq!(lab.call_as(&token, "GET /access/permissions", "").data(), json!({}));
    lab.ok("PUT /access/acl", "path=/&tokens=ann@pve!test&roles=PVEAuditor");
    assert_eq!(
        lab.call_as(&token, "GET /access/permissions", "").data(),
        json!({ "/vms": { "VM.Audit": 1 } })
    );
}

#[test]
fn a_vlan_has_its_own_path() {
    let lab = Lab::new();
    lab.ok("PUT ~/qemu/9000/config", "delete=net0");
    let token = lab.user("ann", "/vms=PVEVMAdmin /sdn/zones/localnetwork/vmbr0/10=PVESDNUser");
    let plug = |options| {
        lab.call_as(&token, "PUT ~/qemu/9000/config", &format!("net0=virtio,bridge=vmbr0{options}"))
            .line()
    };
    assert_eq!(plug(""), "403 Permission check failed (/sdn/zones/localnetwork/vmbr0, SDN.Use)");
    assert_eq!(plug(",tag=10"), "200 OK");
    assert_eq!(lab.call_as(&token, "GET ~/network", "").data()[0]["iface"], "vmbr0");
}

#[test]
fn roots_token_is_not_root() {
    let lab = Lab::new();
    assert_eq!(
        lab.call("PUT ~/qemu/9000/config", "args=-S").line(),
        "500 only root can set 'args' config"
    );
    assert_eq!(
        lab.call("DELETE ~/qemu/9000", "skiplock=1").body["errors"]["skiplock"],
        "Only root may use this option."
    );
}

#[test]
fn the_owner_of_a_vm_can_pass_on_only_what_they_have() {
    let lab = Lab::new();
    let token = lab.user("ann", "/vms/9000=PVEVMAdmin");
    lab.user("bob", "");
    let grant = |role| {
        lab.call_as(
            &token,
            "PUT /access/acl",
            &format!("path=/vms/9000&users=bob@pve&roles={role}"),
        )
        .status
    };
    assert_eq!((grant("PVEVMUser"), grant("Administrator")), (200, 400));
    lab.ok("DELETE ~/qemu/9000", "");
    assert_eq!(lab.ok("GET /access/acl", ""), json!([]));
}
