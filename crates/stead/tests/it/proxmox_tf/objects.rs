//! What is neither a guest nor a file.

use stead_pve_api::Loose;
use stead_pve_api::Method::{Get, Post, Put};
use stead_sandbox::Fault;

use super::lab::{HEAD, Lab, seeds};

const ALL: &str = include_str!("../../cases/proxmox_objects.tf");
const POOL: &str =
    "resource \"proxmox_virtual_environment_pool\" \"a\" {\npool_id = \"a\"\ncomment = \"ours\"\n}";

fn with(resources: &str) -> Lab {
    let lab = Lab::new();
    lab.project.write("main.tf", format!("{HEAD}{resources}"));
    lab
}

#[test]
fn each_is_made_changed_imported_and_removed() {
    let lab = Lab::with_nodes(2);
    lab.project.write("main.tf", ALL);
    lab.apply();
    lab.project.write("terraform.tfvars", "later = true");
    lab.apply();
    let user = lab.call(Get, "access/users/robot@pve", &[]);
    assert!(
        user["comment"] == "second" && user["email"].text().unwrap_or_default().is_empty(),
        "{user}"
    );

    let imports = [
        ("virtual_environment_role.operator", "Operator"),
        ("virtual_environment_group.operators", "operators"),
        ("virtual_environment_user.robot", "robot@pve"),
        ("user_token.ci", "robot@pve!ci"),
        ("acl.ci", "/storage?robot@pve!ci?PVEAuditor"),
        ("realm_ldap.directory", "directory"),
        ("virtual_environment_pool.lab", "lab"),
        ("storage_directory.extra", "extra"),
        ("pool_membership.extra", "lab/storage/extra"),
        ("network_linux_bridge.inner", "pve1:vmbr7"),
        ("virtual_environment_vm.guest", "pve1/201"),
        ("haresource.guest", "vm:201"),
        ("harule.near", "near"),
        ("backup_job.nightly", "nightly"),
        ("virtual_environment_firewall_alias.office", "cluster/office"),
        ("virtual_environment_firewall_ipset.admins", "cluster/admins"),
        ("virtual_environment_cluster_firewall_security_group.web", "web"),
        ("virtual_environment_firewall_rules.guest", "vm/pve1/201"),
        ("virtual_environment_firewall_options.guest", "vm/pve1/201"),
        ("sdn_zone_simple.lab", "lab"),
        ("sdn_vnet.lab", "labnet"),
        ("sdn_subnet.lab", "labnet/lab-203.0.113.0-24"),
        ("virtual_environment_dns.node", "pve1"),
        ("cluster_options.all", "cluster"),
    ];
    let block = |(address, id)| format!("import {{\nto = proxmox_{address}\nid = \"{id}\"\n}}\n");
    lab.project.write("imports.tf", imports.map(block).concat());
    std::fs::remove_file(lab.project.path("terraform.tfstate")).unwrap();
    lab.apply().says("24 to import, 0 to add").says(" 0 to destroy");

    lab.run(&["destroy", "-auto-approve"]).exits(0);
    for (list, left) in [
        ("pools", 0),
        ("access/groups", 0),
        ("storage", 2),
        ("cluster/sdn/zones", 0),
        ("cluster/backup", 0),
    ] {
        assert_eq!(lab.call(Get, list, &[]).items().len(), left, "{list}");
    }
}

#[test]
fn the_rarer_ones_are_made_changed_and_removed() {
    let mut lab = Lab::with_nodes(2);
    // Only root itself may have an ACME account.
    lab.project.set_env("PROXMOX_VE_API_TOKEN", "");
    lab.project.set_env("PROXMOX_VE_USERNAME", "root@pam");
    lab.project.set_env("PROXMOX_VE_PASSWORD", "sandbox");
    lab.project.write("main.tf", include_str!("../../cases/proxmox_settings.tf"));
    lab.project.write("more.tf", include_str!("../../cases/proxmox_services.tf"));
    lab.apply();
    lab.project.write("terraform.tfvars", "later = true");
    lab.apply();
    assert_eq!(lab.call(Get, "cluster/acme/plugins/dns", &[])["validation-delay"], 60);
    assert!(lab.call(Get, "cluster/mapping/pci/card", &[])["mdev"].is_null());

    lab.run(&["destroy", "-auto-approve"]).exits(0);
    for list in "mapping/pci metrics/server acme/account sdn/fabrics/fabric".split(' ') {
        assert_eq!(lab.call(Get, &format!("cluster/{list}"), &[]), serde_json::json!([]), "{list}");
    }
}

#[test]
fn somebody_elses_object_is_not_taken_over_and_drift_is_put_right() {
    let lab = with(POOL);
    lab.call(Post, "pools", &[("poolid", "a"), ("comment", "theirs")]);
    assert_eq!(
        lab.writes_of(|| lab.try_apply().exits(1).says("the pool a already exists")),
        [""; 0]
    );
    lab.run(&["import", "proxmox_virtual_environment_pool.a", "a"]).exits(0);
    lab.apply();
    lab.call(Put, "pools", &[("poolid", "a"), ("comment", "edited")]);
    lab.apply().says("1 to change");
    assert_eq!(lab.call(Get, "pools", &[])[0]["comment"], "ours");
}

#[test]
fn a_create_whose_answer_is_lost_is_checked_and_not_sent_again() {
    let lab = with(POOL);
    lab.sandbox.inject(Fault::DropAfter { request: "POST /pools".into(), times: Some(1) });
    assert_eq!(lab.writes_of(|| lab.apply()), ["POST /pools"]);
}

#[test]
fn firewall_rules_follow_any_insertion_removal_and_reordering() {
    for seed in seeds(1) {
        let (lab, mut random) = (Lab::new(), fastrand::Rng::with_seed(seed));
        for _ in 0..8 {
            let ports: Vec<u8> = (0..random.usize(1..7)).map(|_| random.u8(1..8)).collect();
            let rule = |port| {
                format!(
                    "rule {{\ntype = \"in\"\naction = \"DROP\"\nproto = \"tcp\"\ndport = {port}\n}}\n"
                )
            };
            let rules: String = ports.iter().map(rule).collect();
            lab.project.write("main.tf", format!("{HEAD}resource \"proxmox_virtual_environment_firewall_rules\" \"a\" {{\n{rules}}}"));
            lab.apply();
            let live = lab.call(Get, "cluster/firewall/rules", &[]);
            let live: Vec<u8> = live
                .items()
                .iter()
                .map(|it| it["dport"].text().unwrap().parse().unwrap())
                .collect();
            assert_eq!(live, ports, "seed {seed}");
        }
    }
}
