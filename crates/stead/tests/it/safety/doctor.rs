use stead_pve_api::Method::{Post, Put};
use stead_sandbox::{Fault, Options, Version};

use super::{CONTAINER, HEAD, Lab, VM, add_container_template, play};

const EXAMPLE: &str = concat!(
    include_str!("../../../../../examples/lab/main.tf"),
    include_str!("../../../../../examples/lab/variables.tf")
);
const TOKEN: &str = "terraform@pve!t1";

fn samples() -> Vec<String> {
    let pooled = "node_name = \"pve1\"\npool_id = \"lab\"\ntags = [\"a\"]\ndisk {\ninterface = \"scsi0\"\nsize = 2\n}\nnetwork_device {}";
    let objects = r#"
resource "proxmox_virtual_environment_pool" "p" {
  pool_id = "team"
}
resource "proxmox_virtual_environment_group" "g" {
  group_id = "ops"
}
resource "proxmox_virtual_environment_download_file" "f" {
  node_name    = "pve1"
  datastore_id = "local"
  content_type = "iso"
  url          = "https://images.example.test/debian.iso"
}
"#;
    vec![
        EXAMPLE.to_owned(),
        format!("{HEAD}{CONTAINER}"),
        format!("{HEAD}resource \"{VM}\" \"a\" {{\n{pooled}\n}}\n"),
        format!("{HEAD}{objects}"),
    ]
}

/// With a user and a token that hold nothing.
fn lab_for(files: &str, version: Version) -> Lab {
    let mut lab = Lab::with_options(Options { version, time_scale: 0.0, ..Options::for_tests() });
    add_container_template(&lab);
    lab.call(Post, "pools", &[("poolid", "lab")]);
    lab.call(Post, "access/users", &[("userid", "terraform@pve")]);
    let token = lab.call(Post, "access/users/terraform@pve/token/t1", &[]);
    lab.project
        .set_env("PROXMOX_VE_API_TOKEN", format!("{TOKEN}={}", token["value"].as_str().unwrap()));
    lab.project.write("main.tf", files);
    lab
}

/// What a clone needs hangs on its template, so only a login that sees that can be told exactly.
fn lab_with_a_view(files: &str) -> Lab {
    let lab = lab_for(files, Version::Pve9);
    let view = [
        ("path", "/vms/9000"),
        ("roles", "PVEAuditor"),
        ("users", "terraform@pve"),
        ("tokens", TOKEN),
    ];
    lab.call(Put, "access/acl", &view);
    lab
}

/// The `pveum` commands, in words.
fn prescription(lab: &Lab) -> Vec<Vec<String>> {
    lab.sandbox.clear_requests();
    let run = lab.run(&["doctor"]).exits(1).says("FAIL  Privileges");
    assert!(!lab.sandbox.requests().iter().any(stead_sandbox::Request::is_write));
    run.stdout
        .lines()
        .filter(|line| line.starts_with("pveum "))
        .map(|line| shlex::split(line).unwrap())
        .collect()
}

/// Runs them as the API calls that `pveum` makes.
fn follow(lab: &Lab, commands: &[Vec<String>]) {
    for words in commands {
        let options =
            words[4..].chunks(2).map(|pair| (pair[0].trim_start_matches('-'), pair[1].as_str()));
        let (method, path, first) = match words[1].as_str() {
            "role" => (Post, "access/roles", "roleid"),
            _ => (Put, "access/acl", "path"),
        };
        lab.call(method, path, &options.chain([(first, words[3].as_str())]).collect::<Vec<_>>());
    }
}

#[test]
fn its_commands_make_the_apply_succeed_and_none_is_needless() {
    let mut needless = Vec::new();
    for (sample, files) in samples().iter().enumerate() {
        let lab = lab_with_a_view(files);
        assert_eq!(lab.writes_of(|| lab.try_apply().exits(1).says("`stead doctor`")), [""; 0]);
        let commands = prescription(&lab);
        follow(&lab, &commands);
        lab.run(&["doctor"]).exits(0).says("ok    Privileges").says("ok    Resources");
        lab.apply().never_says("arning");
        if files.contains("download_file") {
            // To delete a file takes more than to make one.
            lab.project.write("main.tf", HEAD);
            assert_eq!(
                lab.writes_of(|| lab.try_apply().exits(1).says("Datastore.Allocate")),
                [""; 0]
            );
            follow(&lab, &prescription(&lab));
        }
        lab.run(&["destroy", "-auto-approve"]).exits(0);
        for (at, words) in commands.iter().enumerate().filter(|(_, words)| words[1] == "role") {
            // The rest of the template's role is what the login had there before.
            let is_new = |it: &&str| commands[at + 1][3] != "/vms/9000" || *it == "VM.Clone";
            for privilege in words[5].split(',').filter(is_new) {
                let (lab, mut fewer) = (lab_with_a_view(files), commands.clone());
                fewer[at][5] =
                    words[5].split(',').filter(|it| *it != privilege).collect::<Vec<_>>().join(",");
                follow(&lab, &fewer);
                if lab.try_apply().code == Some(0) && lab.plan().code == Some(0) {
                    needless.push(format!("{sample}: {privilege} on {}", commands[at + 1][3]));
                }
            }
        }
    }
    assert_eq!(needless, [""; 0]);
}

#[test]
fn the_common_recipe_is_diagnosed_in_one_run() {
    for (version, agent) in [(Version::Pve9, "VM.GuestAgent.Audit"), (Version::Pve8, "VM.Monitor")]
    {
        let lab = lab_for(EXAMPLE, version);
        for (path, role) in [("/vms", "PVEVMAdmin"), ("/storage", "PVEDatastoreUser")] {
            lab.call(
                Put,
                "access/acl",
                &[("path", path), ("users", "terraform@pve"), ("roles", role)],
            );
        }
        let run = lab.run(&["doctor"]).says("sees nothing").says("privilege separation");
        run.says("SDN.Use").says("VM.Clone").says("Datastore.AllocateSpace").says(agent);
        follow(&lab, &prescription(&lab));
        lab.apply();
        lab.project.write("stead.toml", "backup_before_destroy = 'local'");
        follow(&lab, &prescription(&lab));
        lab.run(&["destroy", "-auto-approve"]).exits(0).says("backed up as");
    }
}

#[test]
fn a_pinned_certificate_takes_the_place_of_insecure() {
    let mut lab = Lab::new();
    lab.declare("");
    lab.run(&["doctor"]).exits(0).says("warn  Certificate: it is not checked");
    lab.project.set_env("PROXMOX_VE_INSECURE", "false");
    let run = lab.run(&["doctor"]).exits(1).says("is not trusted");
    let setting = run.stdout.lines().find(|line| line.contains("fingerprints = ")).unwrap();
    let real = lab.call(stead_pve_api::Method::Get, "nodes", &[])[0]["ssl_fingerprint"].to_string();
    assert!(setting.contains(&real), "{setting} is not {real}");
    lab.project.write("stead.toml", setting);
    lab.run(&["doctor"]).exits(0).says("Certificate: pinned");
    lab.apply();

    lab.project.set_env("PROXMOX_VE_INSECURE", "true");
    lab.project.write("stead.toml", format!("fingerprints = ['{}']", ["00"; 32].join(":")));
    lab.sandbox.clear_requests();
    lab.plan().exits(1).says("is not a pinned one").says(real.trim_matches('"'));
    assert_eq!(lab.sandbox.requests().len(), 0);
}

#[test]
fn each_kind_of_trouble_is_named() {
    let mut lab = Lab::with_nodes(3);
    lab.declare("clone {\nvm_id = 9001\n}")
        .run(&["doctor"])
        .exits(1)
        .says("no template or VM 9001")
        .says("main.tf:9");
    play(&lab, "site.yml", &["community.mysql.mysql_db: {name: a}"]);
    lab.declare("").run(&["doctor"]).exits(1).says("FAIL  Playbooks").says("install");
    play(&lab, "site.yml", &["{shell: touch ran, check_mode: false}"]);
    lab.sandbox.inject(Fault::NoQuorum);
    lab.run(&["doctor"]).exits(1).says("FAIL  Quorum").says("ok    Playbooks");
    assert!(!lab.project.path("ran").exists());
    for (token, message) in [("root@pam!sandbox=abc", "not a UUID"), ("root!t=hunter2", "no realm")]
    {
        lab.project.set_env("PROXMOX_VE_API_TOKEN", token);
        lab.run(&["doctor"]).exits(1).says(message).never_says("hunter2");
    }
}

const LOGIN: [(&str, &str); 2] = [("PROXMOX_USER", "terraform@pve"), ("PROXMOX_TOKEN_ID", "t1")];

/// The modules log in with the provider's token.
fn lab_for_tasks(files: &str, tasks: &[&str]) -> Lab {
    let mut lab = lab_for(files, Version::Pve9);
    lab.call(stead_pve_api::Method::Delete, "access/users/terraform@pve/token/t1", &[]);
    let token = lab.call(Post, "access/users/terraform@pve/token/t1", &[]);
    let secret = token["value"].as_str().unwrap();
    lab.project.set_env("PROXMOX_VE_API_TOKEN", format!("{TOKEN}={secret}"));
    for (name, value) in LOGIN.into_iter().chain([("PROXMOX_TOKEN_SECRET", secret)]) {
        lab.project.set_env(name, value);
    }
    play(&lab, "site.yml", tasks);
    lab
}

#[test]
fn a_playbook_and_data_sources_are_diagnosed_in_one_run() {
    let sources = r#"
data "proxmox_virtual_environment_dns" "d" {
  node_name = "pve1"
}
data "proxmox_virtual_environment_pools" "p" {}
output "pools" {
  value = data.proxmox_virtual_environment_pools.p.pool_ids
}
"#;
    let tasks = [
        "proxmox_group: {name: ops}",
        "proxmox_kvm: {clone: debian-12, vmid: 9000, name: web, node: pve1}",
        "proxmox_snap: {hostname: web, snapname: fresh}",
        "proxmox_kvm: {name: web, state: started}",
        "proxmox_cluster_status_info: {}",
    ];
    let lab = lab_for_tasks(&format!("{HEAD}{sources}"), &tasks);
    follow(&lab, &prescription(&lab));
    lab.run(&["doctor"]).exits(0);
    lab.run(&["up", "--auto-approve"]).exits(0).says("changed=4").says("\"lab\"");
}

#[test]
fn up_changes_nothing_while_a_playbook_lacks_privileges() {
    let files = format!("{HEAD}resource \"terraform_data\" \"first\" {{}}\n");
    let tasks = [
        "proxmox_kvm: {name: web, node: pve1}",
        "proxmox_snap: {hostname: web, snapname: fresh}",
        "proxmox_kvm: {name: web, state: started}",
    ];
    let lab = lab_for_tasks(&files, &tasks);
    let privileges = "VM.Allocate,VM.Audit,VM.Config.Options";
    lab.call(Post, "access/roles", &[("roleid", "Maker"), ("privs", privileges)]);
    let rule =
        [("path", "/vms"), ("roles", "Maker"), ("users", "terraform@pve"), ("tokens", TOKEN)];
    lab.call(Put, "access/acl", &rule);
    let up = || lab.run(&["up", "--auto-approve"]);
    assert_eq!(lab.writes_of(|| up().exits(1).says("VM.PowerMgmt, VM.Snapshot")), [""; 0]);
    assert!(!lab.project.path("terraform.tfstate").exists());
    follow(&lab, &prescription(&lab));
    up().exits(0).says("changed=3");
}

#[test]
fn up_goes_on_if_it_grants_the_privileges_itself() {
    let mut lab = lab_for_tasks(HEAD, &["proxmox_group: {name: ops}"]);
    lab.project.set_env("PROXMOX_VE_API_TOKEN", lab.sandbox.token());
    lab.run(&["up", "--auto-approve"]).exits(1).says("Group.Allocate");
    let rule = |name: &str, to: &str| {
        let kind = "proxmox_virtual_environment_acl";
        format!(
            "resource \"{kind}\" \"{name}\" {{\npath = \"/\"\nrole_id = \"Administrator\"\n{name}_id = \"{to}\"\n}}\n"
        )
    };
    lab.project
        .write("main.tf", [HEAD, &rule("user", "terraform@pve"), &rule("token", TOKEN)].concat());
    lab.run(&["up", "--auto-approve"]).exits(0).says("changed=1");
}
