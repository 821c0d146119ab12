use stead_pve_api::Method::{Get, Post};
use stead_sandbox::Request;

use super::{CLONE, HEAD, Lab, VM, clone, play, seeds};

const FENCE: &str =
    "\u{feff}[fence]\r\nvmids = ['200-219', 300]\r\npools = ['lab']\r\nprotected_tags = ['Keep']";
/// Outside by id, by pool, by having no pool, and by tag.
const OUTSIDE: [i64; 5] = [9000, 100, 200, 201, 202];

fn fenced() -> Lab {
    let lab = Lab::new();
    for pool in ["lab", "other"] {
        lab.call(Post, "pools", &[("poolid", pool)]);
    }
    clone(&lab, 100, &[("pool", "lab"), ("name", "g100")]);
    clone(&lab, 200, &[("pool", "other"), ("name", "g200")]);
    clone(&lab, 201, &[("name", "g201")]);
    clone(&lab, 202, &[("pool", "lab"), ("name", "g202"), ("tags", "db;keep")]);
    clone(&lab, 203, &[("pool", "lab"), ("name", "g203")]);
    for id in [100, 202] {
        lab.call(Post, &format!("nodes/pve1/qemu/{id}/snapshot"), &[("snapname", "s1")]);
        lab.call(Post, &format!("nodes/pve1/qemu/{id}/status/start"), &[]);
    }
    lab.project.write("stead.toml", FENCE);
    lab
}

/// All that the API tells of them, and who else holds their disks.
fn outside(lab: &Lab) -> Vec<String> {
    let describe = |id: i64| {
        let own = |below: &str| lab.call(Get, &format!("nodes/pve1/qemu/{id}/{below}"), &[]);
        let files = |storage: &str| {
            lab.call(
                Get,
                &format!("nodes/pve1/storage/{storage}/content"),
                &[("vmid", &id.to_string())],
            )
        };
        let disk = format!("vm-{id}-disk");
        let holds = |other: &i64| {
            lab.vm(*other).state.config.volumes().iter().any(|it| it.id.contains(&disk))
        };
        let holders: Vec<i64> = lab.guests().into_iter().filter(holds).collect();
        let parts = [
            own("snapshot"),
            own("pending"),
            own("firewall/rules"),
            files("local-lvm"),
            files("local"),
        ];
        format!("{:?} {parts:?} {holders:?}", lab.vm(id))
    };
    OUTSIDE.map(describe).to_vec()
}

fn random_task(random: &mut fastrand::Rng) -> String {
    let mut id = || random.choice([100, 200, 201, 202, 203, 203, 204, 9000]).unwrap();
    let (id, other) = (id(), id());
    let tasks = [
        format!("proxmox_kvm: {{vmid: {id}, state: absent, force: true, timeout: 1}}"),
        format!("proxmox_kvm: {{name: g{id}, state: stopped, force: true, timeout: 1}}"),
        format!("proxmox_kvm: {{vmid: {id}, state: started}}"),
        format!("proxmox_kvm: {{vmid: {id}, node: pve1, update: true, cores: 3, tags: [x]}}"),
        format!("proxmox_kvm: {{vmid: {id}, node: pve1, delete: cores}}"),
        format!("proxmox_kvm: {{node: pve1, name: n{id}, clone: g{other}, pool: lab}}"),
        format!(
            "proxmox_kvm: {{node: pve1, vmid: {id}, update: true, update_unsafe: true, scsi: {{scsi3: 'local-lvm:vm-{other}-disk-0'}}}}"
        ),
        format!("proxmox_disk: {{vmid: {id}, disk: scsi0, state: absent}}"),
        format!("proxmox_disk: {{vmid: {id}, disk: scsi0, state: resized, size: +1G}}"),
        format!(
            "proxmox_disk: {{vmid: {id}, disk: scsi0, state: moved, target_vmid: {other}, target_disk: scsi5}}"
        ),
        format!("proxmox_nic: {{vmid: {id}, interface: net1, bridge: vmbr0}}"),
        format!("proxmox_snap: {{vmid: {id}, snapname: s1, state: absent}}"),
        format!("proxmox_snap: {{vmid: {id}, snapname: s1, state: rollback}}"),
        format!("proxmox_pool_member: {{poolid: lab, members: [{{vm: '{id}'}}]}}"),
        format!("proxmox_cluster_ha_resources: {{name: 'vm:{id}', state: present}}"),
        format!("proxmox_backup: {{storage: local, mode: include, vmids: [{id}], wait: true}}"),
        "proxmox_backup: {storage: local, mode: all, wait: true}".to_owned(),
    ];
    format!("{{{}, ignore_errors: true}}", random.choice(tasks).unwrap())
}

fn random_files(random: &mut fastrand::Rng) -> String {
    let id = random.choice([100, 200, 201, 202, 203]).unwrap();
    let pool = random.choice(["lab", "lab", "other"]).unwrap();
    let own = random.choice(["", "vm_id = 300", "vm_id = 400"]).unwrap();
    let body = [
        format!(
            "import {{\nto = {VM}.a\nid = \"pve1/{id}\"\n}}\nresource \"{VM}\" \"a\" {{\nnode_name = \"pve1\"\nname = \"mine\"\npool_id = \"{pool}\"\n}}"
        ),
        format!(
            "resource \"{VM}\" \"b\" {{\nnode_name = \"pve1\"\npool_id = \"{pool}\"\n{own}\n{CLONE}\n}}"
        ),
        format!(
            "resource \"proxmox_virtual_environment_firewall_rules\" \"r\" {{\nnode_name = \"pve1\"\nvm_id = {id}\nrule {{\ntype = \"in\"\naction = \"DROP\"\n}}\n}}"
        ),
        format!(
            "resource \"proxmox_virtual_environment_haresource\" \"h\" {{\nresource_id = \"vm:{id}\"\n}}"
        ),
    ];
    format!("{HEAD}{}\n", random.choice(body).unwrap())
}

#[test]
fn random_files_and_playbooks_leave_the_guests_outside_as_they_are() {
    let (mut refusals, mut writes) = (0, 0);
    for seed in seeds(4) {
        let (lab, mut random) = (fenced(), fastrand::Rng::with_seed(seed));
        let before = outside(&lab);
        lab.sandbox.clear_requests();
        for _ in 0..3 {
            let tasks: Vec<String> = (0..12).map(|_| random_task(&mut random)).collect();
            play(&lab, "plays/site.yml", &tasks.iter().map(String::as_str).collect::<Vec<_>>());
            lab.project.write("main.tf", random_files(&mut random));
            let played = lab.run(&["playbook", "plays/site.yml", "--allow-destroy"]).exits(0);
            let runs = [played, lab.try_apply(), lab.run(&["destroy", "-auto-approve"])];
            refusals +=
                runs.iter().filter(|run| run.to_string().contains("outside the fence")).count();
            assert_eq!(outside(&lab), before, "seed {seed}\n{}", runs[0]);
        }
        writes += lab.sandbox.requests().into_iter().filter(Request::is_write).count();
    }
    assert!(refusals > 10 && writes > 10, "{refusals} refusals, {writes} writes");
}

#[test]
fn new_guests_get_ids_inside_and_the_rest_fails_the_plan() {
    let lab = fenced();
    lab.declare(&format!("pool_id = \"lab\"\ntags = [\"keep\"]\n{CLONE}")).apply();
    play(&lab, "site.yml", &["proxmox_kvm: {node: pve1, name: n, clone: 9000, pool: lab}"]);
    lab.run(&["playbook", "site.yml"]).exits(0);
    assert_eq!(lab.guests(), [100, 200, 201, 202, 203, 204, 205]);
    let writes = lab.writes_of(|| {
        lab.run(&["destroy", "-auto-approve"]).exits(1).says("protected tag `keep`");
        std::fs::remove_file(lab.project.path("terraform.tfstate")).unwrap();
        lab.declare(CLONE).plan().exits(1).says("it is in no pool");
        lab.declare("vm_id = 400").plan().exits(1).says("VMIDs are 200-219, 300").says("main.tf:8")
    });
    assert_eq!(writes, [""; 0]);
}

#[test]
fn a_fence_that_cannot_be_read_stops_the_run() {
    let lab = Lab::new();
    lab.project.write("tofu/main.tf", "");
    for (settings, message) in [
        ("[fence]\nvmids = ['300-200']", "ends before it starts"),
        ("[fence]\nvmids = [5]", "`5` is not a VMID"),
        ("[fence]\nprotected_tags = ['prod, db']", "allows no such name"),
        ("\nbackup_before_destroy = ''", "allows no such name"),
        ("[fence]\npools = []", "this list is empty"),
        ("[fence]\ntags = ['a']", "unknown field `tags`"),
        ("\nfingerprints = ['AB']", "32 pairs"),
    ] {
        lab.project.write("stead.toml", settings);
        lab.run(&["-chdir=tofu", "apply"]).exits(1).says(message).says("stead.toml:2");
    }
}
