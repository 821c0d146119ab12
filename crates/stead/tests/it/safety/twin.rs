use stead_pve_api::Method::Post;

use super::{CLONE, CONTAINER, Lab, add_container_template, clone};

#[test]
fn unchanged_files_and_a_copy_of_the_state_meet_a_twin() {
    let lab = Lab::with_nodes(2);
    add_container_template(&lab);
    lab.call(Post, "pools", &[("poolid", "lab")]);
    lab.call(
        Post,
        "storage",
        &[
            ("storage", "nas"),
            ("type", "cifs"),
            ("server", "nas.example.test"),
            ("share", "s"),
            ("username", "keeper"),
            ("content", "images"),
        ],
    );
    clone(
        &lab,
        300,
        &[("description", "password: hunter2"), ("cipassword", "hunter2"), ("scsi1", "nas:3")],
    );
    let body = format!("pool_id = \"lab\"\n{CLONE}");
    lab.project.write("box.tf", CONTAINER);
    lab.declare(&body).apply();

    let writes = lab.writes_of(|| {
        lab.run(&["sandbox", "capture", "real.json"]).exits(0).says("2 nodes and 4 guests")
    });
    assert_eq!(writes, [""; 0]);
    let capture = lab.project.read("real.json");
    assert!(
        ["hunter2", "keeper", "nas.example"].iter().all(|it| !capture.contains(it)),
        "{capture}"
    );
    lab.run(&["sandbox", "capture", "main.tf"]).exits(1).says("is not a capture");

    // Other names show that nothing of the usual sandbox is left.
    for file in ["real.json", "main.tf", "box.tf", "terraform.tfstate"] {
        lab.project.write(
            file,
            lab.project.read(file).replace("pve1", "rack").replace("local-lvm", "fast"),
        );
    }
    let state = lab.project.read("terraform.tfstate");
    lab.sandbox.clear_requests();
    let rehearse = || lab.run(&["up", "--sandbox", "--from", "real.json"]);
    rehearse().exits(0).says("No changes").never_says("arning");
    let more = "resource \"proxmox_virtual_environment_vm\" \"b\" {\nnode_name = \"rack\"\nclone {\nvm_id = 300\n}\n}\n";
    lab.project.write("box.tf", more);
    rehearse().exits(0).says("1 added, 0 changed, 1 destroyed");
    lab.project.write("real.json", "{}");
    rehearse().exits(1).says("real.json is not a capture");
    assert_eq!((lab.project.read("terraform.tfstate"), lab.sandbox.requests().len()), (state, 0));
}
