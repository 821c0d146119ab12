//! Each mistake gets a message with its place, and changes nothing.

use stead_pve_api::Method::{Post, Put};

use super::lab::{CLONE, HEAD, Lab};

const SECRET: &str = "12345678-aaaa-bbbb-cccc-1234567890ab";

fn with_provider(lab: &Lab, arguments: &str) {
    lab.declare(CLONE)
        .project
        .write("provider.tf", format!("provider \"proxmox\" {{\n{arguments}\n}}\n"));
}

#[test]
fn a_bad_connection_is_explained_at_its_line() {
    let lab = Lab::new();
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let url = lab.sandbox.url();
    let url = url.trim_end_matches('/');
    for (arguments, message, hint) in [
        (format!("endpoint = \"https://{closed}/\""), "cannot reach Proxmox VE", "port 8006"),
        (format!("endpoint = \"{url}/api2/json\""), "must not end in `/api2/json`", url),
        (format!("endpoint = \"{url}\"\ninsecure = false"), "is not trusted", "insecure = true"),
        (format!("api_token = \"{SECRET}\""), "token is malformed", "USER@REALM!NAME=SECRET"),
        (
            format!("api_token = \"root@pam!no={SECRET}\""),
            "rejected the API token `root@pam!no`",
            "API Tokens",
        ),
    ] {
        with_provider(&lab, &arguments);
        let refused = || {
            lab.try_apply()
                .exits(1)
                .says(message)
                .says(hint)
                .says("provider.tf:2")
                .never_says(SECRET)
        };
        assert_eq!(lab.writes_of(refused), [""; 0]);
    }
}

#[test]
fn a_bad_variable_is_named() {
    let mut lab = Lab::new();
    lab.project.set_env("PROXMOX_VE_API_TOKEN", SECRET);
    lab.declare(CLONE).plan().exits(1).says("variable PROXMOX_VE_API_TOKEN").never_says(SECRET);
    lab.project.set_env("PROXMOX_VE_ENDPOINT", "");
    lab.plan().exits(1).says("has no endpoint");
}

#[test]
fn a_password_serves_in_place_of_a_token_and_unlocks_roots_options() {
    let lab = Lab::new();
    let body = format!("kvm_arguments = \"-no-reboot\"\n{CLONE}");
    lab.declare(&body).plan().exits(1).says("only root@pam may change `args`").says("main.tf:8");
    with_provider(&lab, "api_token = \"\"\nusername = \"root@pam\"\npassword = \"sandbox\"");
    lab.declare(&body).apply();
    assert_eq!(lab.option(100, "args").unwrap(), "-no-reboot");
}

#[test]
fn a_token_that_sees_nothing_is_not_taken_for_a_missing_guest() {
    let mut lab = Lab::new();
    lab.declare(CLONE).apply();
    lab.call(Post, "access/users", &[("userid", "terraform@pve")]);
    lab.call(
        Put,
        "access/acl",
        &[("path", "/"), ("users", "terraform@pve"), ("roles", "Administrator")],
    );
    let token = lab.call(Post, "access/users/terraform@pve/token/t1", &[]);
    let token = format!("terraform@pve!t1={}", token["value"].as_str().unwrap());
    lab.project.set_env("PROXMOX_VE_API_TOKEN", token);
    lab.plan().exits(1).says("`terraform@pve!t1` has no privileges").never_says("to add");
    std::fs::remove_file(lab.project.path("terraform.tfstate")).unwrap();
    lab.plan().exits(1).says("`terraform@pve!t1` has no privileges").says("pveum acl modify");
}

#[test]
fn what_cannot_work_fails_the_plan() {
    let lab = Lab::with_nodes(2);
    let clone = |more: &str| format!("{more}\n{CLONE}");
    let disk = |more: &str| clone(&format!("disk {{\n{more}\ninterface = \"scsi0\"\n}}"));
    for (body, line, message) in [
        ("clone {\nvm_id = 9001\n}".into(), 9, "there is no template or VM 9001"),
        (clone("node_name = \"pve9\""), 8, "the cluster has no node `pve9`"),
        (clone("vm_id = 9000"), 8, "the VMID 9000 is taken by VM 9000 (debian-template)"),
        (clone("name = \"a_b\""), 8, "not a valid name"),
        (clone("nmae = \"a\""), 8, "did you mean `name`?"),
        (clone("name = var.missing"), 8, "missing"),
        (clone("name = = 1"), 8, "error"),
        (clone("bios = \"uefi\""), 8, "must be one of: ovmf, seabios"),
        (clone("mac_addresses = [\"a\"]"), 8, "`mac_addresses` cannot be set"),
        (clone("cpu {\ncores = 65\n}"), 9, "cannot start with 65 processors"),
        (clone("pool_id = \"p\""), 8, "there is no pool `p`"),
        (clone("amd_sev {}"), 8, "only root@pam may change `amd-sev`"),
        (clone("network_device {\nbridge = \"vmbr9\"\n}"), 9, "has no bridge `vmbr9`"),
        (clone("initialization {\ndatastore_id = \"nas\"\n}"), 9, "has no storage `nas`"),
        (disk("size = 4"), 9, "scsi0 cannot shrink from 8G to 4G"),
        (disk("datastore_id = \"local\""), 9, "does not take VM disks"),
        (disk("file_format = \"qcow2\""), 8, "holds only raw disks"),
        (disk("import_from = \"local:import/a.qcow2\""), 9, "already has a disk in scsi0"),
        (
            "node_name = \"pve2\"\nclone {\nfull = false\nvm_id = 9000\n}".into(),
            10,
            "linked clone is not possible",
        ),
    ] {
        let refused = || {
            lab.declare(&body).try_apply().exits(1).says(message).says(&format!("main.tf:{line}:"))
        };
        assert_eq!(lab.writes_of(refused), [""; 0]);
    }
}

#[test]
fn a_storage_that_the_target_of_a_clone_lacks_fails_the_plan() {
    let lab = Lab::with_nodes(2);
    let near = [("storage", "near"), ("type", "dir"), ("path", "/near"), ("nodes", "pve1")];
    let near = [near.as_slice(), &[("content", "images")]].concat();
    lab.call(stead_pve_api::Method::Post, "storage", &near);
    lab.declare("node_name = \"pve2\"\nclone {\nvm_id = 9000\ndatastore_id = \"near\"\n}");
    assert_eq!(lab.writes_of(|| lab.try_apply().exits(1).says("has no storage `near`")), [""; 0]);
}

#[test]
fn a_module_that_names_no_provider_uses_the_roots() {
    let lab = Lab::new();
    lab.project.write("main.tf", format!("{HEAD}module \"m\" {{\nsource = \"./m\"\n}}"));
    let vm = "resource \"proxmox_virtual_environment_vm\" \"a\" {\nnode_name = \"pve1\"\nstarted = false\n}";
    lab.project.write("m/main.tf", vm);
    lab.apply();
    assert_eq!(lab.guests(), [100]);
}

#[test]
fn two_resources_cannot_share_a_vmid() {
    let lab = Lab::new();
    let twins = "resource \"proxmox_virtual_environment_vm\" \"a\" {\ncount = 2\nvm_id = 300\nnode_name = \"pve1\"\n}";
    lab.project.write("main.tf", format!("{HEAD}{twins}"));
    lab.plan().exits(1).says("both ask for the VMID 300");
}

#[test]
fn all_missing_privileges_are_named_with_their_paths() {
    use stead_pve_api::Method::{Post, Put};
    let mut lab = Lab::new();
    let token = lab.call(Post, "access/users/root@pam/token/t1", &[]);
    lab.project.set_env(
        "PROXMOX_VE_API_TOKEN",
        format!("root@pam!t1={}", token["value"].as_str().unwrap()),
    );
    let grant = |path, role| {
        lab.call(Put, "access/acl", &[("path", path), ("roles", role), ("tokens", "root@pam!t1")])
    };
    grant("/", "PVEAuditor");
    lab.declare(&format!("cpu {{\ncores = 2\n}}\n{CLONE}"));
    let refused = || {
        let run = lab.try_apply().exits(1).says("/vms/9000: VM.Clone").says("VM.Config.CPU");
        let run = run.says("/storage/local-lvm: Datastore.AllocateSpace").never_says("VM.Migrate");
        run.says("/sdn/zones/localnetwork/vmbr0: SDN.Use")
    };
    assert_eq!(lab.writes_of(refused), [""; 0]);
    for (path, role) in
        [("/vms", "PVEVMAdmin"), ("/storage", "PVEDatastoreUser"), ("/sdn", "PVESDNUser")]
    {
        grant(path, role);
    }
    lab.apply();
}
