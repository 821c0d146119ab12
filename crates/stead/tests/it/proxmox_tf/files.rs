//! Uploads, downloads and snippets.

use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;

use stead_pve_api::Loose;
use stead_pve_api::Method::{Get, Post};
use stead_sandbox::{Boot, DataId, Fault, Machines, Options};

use super::lab::{CLONE, HEAD, Lab};

const URL: &str = "https://images.example.test/cloud.qcow2";

/// A node whose folders are this machine's, as they are to [`SSH`].
struct LocalNode;

impl Machines for LocalNode {
    fn boot(&self, _: &Boot) -> Result<(), String> {
        Ok(())
    }

    fn halt(&self, _: u32) {}

    fn copy(&self, _: DataId, _: DataId) -> Result<(), String> {
        Ok(())
    }

    fn erase(&self, _: DataId) {}

    fn snippets(&self, _: &str, folder: &str) -> Vec<(String, u64)> {
        let files = std::fs::read_dir(folder).into_iter().flatten().flatten();
        files
            .map(|it| (it.file_name().into_string().unwrap(), it.metadata().unwrap().len()))
            .collect()
    }

    fn remove_snippet(&self, _: &str, folder: &str, name: &str) {
        std::fs::remove_file(format!("{folder}/{name}")).unwrap();
    }
}

/// Stands in for `ssh`, and notes its arguments.
const SSH: &str = "#!/bin/sh\necho \"$@\" >>\"$HOME/logins\"\n[ -e \"$HOME/denied\" ] && { echo 'Permission denied (publickey).' >&2; exit 255; }\nexec /bin/sh\n";

fn install(lab: &Lab, name: &str, script: &str) {
    lab.project.write(&format!("bin/{name}"), script);
    let runnable = std::fs::Permissions::from_mode(0o755);
    std::fs::set_permissions(lab.project.path(&format!("bin/{name}")), runnable).unwrap();
}

/// With the storage `notes`, whose folder is the second item.
fn lab_with_shell() -> (Lab, tempfile::TempDir) {
    let mut lab =
        Lab::with_options(Options { machines: Arc::new(LocalNode), ..Options::for_tests() });
    install(&lab, "ssh", SSH);
    lab.project.set_env("PATH", format!("{}:/usr/bin:/bin", lab.project.path("bin").display()));
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().to_str().unwrap();
    lab.call(
        Post,
        "storage",
        &[("storage", "notes"), ("type", "dir"), ("path", path), ("content", "snippets")],
    );
    (lab, folder)
}

fn stored(lab: &Lab) -> Vec<String> {
    let all = lab.call(Get, "nodes/pve1/storage/local/content", &[]);
    let ids = all.items().iter().filter_map(|file| file["volid"].text());
    let mut ids: Vec<String> = ids.filter(|id| !id.contains("vztmpl")).collect();
    ids.sort();
    ids
}

fn file(kind: &str, body: &str) -> String {
    let storage = if body.contains("datastore_id") { "" } else { "datastore_id = \"local\"" };
    format!(
        "resource \"proxmox_virtual_environment_{kind}\" \"f\" {{\nnode_name = \"pve1\"\n{storage}\n{body}\n}}\n"
    )
}

fn download(more: &str) -> String {
    file("download_file", &format!("content_type = \"import\"\nurl = \"{URL}\"\n{more}"))
}

fn serve(lab: &Lab, size: u64) {
    lab.sandbox.clear_faults();
    lab.sandbox.inject(Fault::Url {
        url: URL.into(),
        status: None,
        size: Some(size),
        checksum: None,
    });
}

#[test]
fn every_attribute_is_written_and_read_back() {
    let mut lab = Lab::new();
    lab.project.write("main.tf", include_str!("../../cases/proxmox_files.tf"));
    lab.apply();
    assert_eq!(stored(&lab).len(), 4);
    assert_eq!(lab.vm(201).state.config.property("smbios1", "manufacturer").unwrap(), "stead, ltd");
    lab.project.set_env("TF_VAR_later", "true");
    lab.apply().says("2 added, 3 changed, 2 destroyed");
    lab.run(&["output", "found"]).exits(0).says("debian-template").says("local:import/cloud.qcow2");
    lab.run(&["destroy", "-auto-approve"]).exits(0);
    assert_eq!((lab.guests(), stored(&lab)), (vec![], vec![]));
}

#[test]
fn a_new_snippet_leaves_its_vm_alone_and_only_it_needs_ssh() {
    let (lab, folder) = lab_with_shell();
    let declare = |text: &str| {
        let source = format!(
            "datastore_id = \"notes\"\nfile_mode = \"0700\"\nsource_raw {{\nfile_name = \"it's.yaml\"\ndata = \"{text}\"\n}}"
        );
        let provider = "provider \"proxmox\" {\nssh {\nusername = \"ops\"\nprivate_key = \"PLACEHOLDER-key\"\nnode {\nname = \"pve1\"\naddress = \"node.test\"\nport = 2222\n}\n}\n}\n";
        lab.project.write("file.tf", format!("{provider}{}", file("file", &source)));
        lab.declare(&format!("initialization {{\nuser_data_file_id = proxmox_virtual_environment_file.f.id\n}}\n{CLONE}"))
    };
    declare("$(first)").plan().exits(2);
    assert!(!lab.project.path("logins").exists());
    lab.project.write("denied", "");
    let denied = || lab.try_apply().exits(1).says("the login was denied").says("`ssh` block");
    assert_eq!(lab.writes_of(denied), [""; 0]);
    std::fs::remove_file(lab.project.path("denied")).unwrap();

    lab.apply();
    let (path, logins) = (folder.path().join("snippets/it's.yaml"), lab.project.read("logins"));
    assert!(
        logins.contains("-p 2222 -l ops -i ")
            && logins.contains("-- node.test")
            && !logins.contains("PLACEHOLDER")
    );
    assert_eq!(
        (std::fs::read(&path).unwrap(), path.metadata().unwrap().permissions().mode() & 0o777),
        (b"$(first)".into(), 0o700)
    );
    let vm = lab.vm(100);
    declare("second").apply().says("1 added, 0 changed, 1 destroyed");
    assert_eq!((std::fs::read(&path).unwrap(), lab.vm(100)), (b"second".into(), vm));
    lab.run(&["destroy", "-auto-approve"]).exits(0);
    assert!(!path.exists());
}

#[test]
fn a_new_image_is_fetched_again_and_leaves_its_vm_alone() {
    let lab = Lab::new();
    serve(&lab, 1000);
    lab.project.write("file.tf", download(""));
    lab.declare("disk {\ninterface = \"scsi0\"\nsize = 20\nfile_id = proxmox_virtual_environment_download_file.f.id\n}").apply();
    serve(&lab, 2000);
    lab.apply()
        .says("the size of the file at its URL has changed")
        .says("1 added, 0 changed, 1 destroyed");
    lab.project.write("file.tf", download("overwrite = false"));
    lab.apply();
    serve(&lab, 3000);
    lab.plan().exits(0);
}

#[test]
fn somebody_elses_file_is_imported_or_overwritten_only_on_request() {
    let lab = Lab::new();
    serve(&lab, 1000);
    lab.sandbox.place_file("pve1", "/var/lib/vz/import/cloud.qcow2", 1000).unwrap();
    let declare = |more| lab.project.write("main.tf", format!("{HEAD}{}", download(more)));
    declare("overwrite_unmanaged = true");
    lab.plan().exits(2).says("overwrites the file local:import/cloud.qcow2 on pve1");
    declare("");
    lab.plan().exits(1).says("is already there");
    lab.run(&[
        "import",
        "proxmox_virtual_environment_download_file.f",
        "pve1/local:import/cloud.qcow2",
    ])
    .exits(0);
    assert_eq!(lab.writes_of(|| lab.apply().says("0 destroyed")), [""; 0]);
}

#[test]
fn a_download_whose_answer_is_lost_is_finished_by_the_next_apply() {
    let lab = Lab::new();
    lab.project.write("main.tf", format!("{HEAD}{}", download("")));
    lab.sandbox.inject(Fault::DropAfter { request: "POST */download-url".into(), times: Some(1) });
    lab.try_apply().exits(1);
    lab.sandbox.settle();
    lab.apply();
    assert_eq!(stored(&lab), ["local:import/cloud.qcow2"]);
}

#[test]
fn a_local_file_is_sent_again_when_its_content_changes() {
    let lab = Lab::new();
    let body =
        "source_file {\npath = \"my cd.iso\"\n}\nlifecycle {\ncreate_before_destroy = true\n}";
    lab.project.write("main.tf", format!("{HEAD}{}", file("file", body))).write("my cd.iso", "one");
    lab.apply();
    let touched = std::fs::File::options().write(true).open(lab.project.path("my cd.iso")).unwrap();
    touched.set_modified(std::time::UNIX_EPOCH).unwrap();
    lab.plan().exits(0);
    lab.project.write("my cd.iso", "two");
    lab.apply().says("1 added, 0 changed, 1 destroyed");
    assert_eq!(stored(&lab), ["local:iso/my_cd.iso"]);
}

#[test]
fn what_cannot_work_fails_the_plan() {
    let lab = Lab::new();
    let raw = |name: &str, more: &str| {
        file("file", &format!("{more}\nsource_raw {{\nfile_name = \"{name}\"\ndata = \"x\"\n}}"))
    };
    for (resource, message) in [
        (download("file_name = \"cloud.img\""), "ends in one of: .qcow2"),
        (download("checksum = \"00\""), "go together"),
        (raw("a.iso", "datastore_id = \"nas\""), "has no storage `nas`"),
        (raw("a.yaml", "datastore_id = \"local-lvm\""), "does not take `snippets`"),
        (raw("../a.yaml", ""), "cannot be the name of a file"),
        (raw("a.txt", ""), "set `content_type`"),
        (file("file", ""), "needs a `source_file` or a `source_raw`"),
    ] {
        lab.project.write("main.tf", format!("{HEAD}{resource}"));
        assert_eq!(lab.writes_of(|| lab.try_apply().exits(1).says(message)), [""; 0]);
    }
}

#[test]
fn an_image_that_is_stored_as_an_iso_is_imported_by_its_path() {
    let (mut lab, _folder) = lab_with_shell();
    lab.sandbox.place_file("pve1", "/var/lib/vz/template/iso/cloud.img", 1 << 26).unwrap();
    install(&lab, "id", "#!/bin/sh\necho 0\n");
    install(&lab, "qm", "#!/bin/sh\necho \"qm $*\" >&2\nexit 1\n");
    lab.declare("disk {\ninterface = \"scsi0\"\nsize = 4\nfile_id = \"local:iso/cloud.img\"\n}");
    lab.try_apply()
        .exits(1)
        .says("qm set 100 --scsi0 local-lvm:0,import-from=/var/lib/vz/template/iso/cloud.img");
    for (name, value) in [("API_TOKEN", ""), ("USERNAME", "root@pam"), ("PASSWORD", "sandbox")] {
        lab.project.set_env(format!("PROXMOX_VE_{name}"), value);
    }
    lab.apply();
    assert_eq!(lab.vm(100).state.config.property("scsi0", "size").unwrap(), "4G");
    assert_eq!(lab.option(100, "boot").unwrap(), "order=scsi0");
}
