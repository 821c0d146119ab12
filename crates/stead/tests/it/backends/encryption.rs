//! Encrypted states and plans. Conformance has the exchange with OpenTofu.

use std::path::Path;

use super::{APPLY, things};
use crate::support::Project;

const KEY: &str = r#"
    key_provider "pbkdf2" "key" {
      passphrase    = var.passphrase
      iterations    = 200000
      hash_function = "sha256"
    }
    method "aes_gcm" "new" { keys = key_provider.pbkdf2.key }
    method "unencrypted" "old" {}"#;

fn encryption(targets: &str) -> String {
    let variable = "variable \"passphrase\" { sensitive = true }";
    format!("{variable}\nterraform {{\nencryption {{{KEY}\n{targets}\n}}\n}}")
}

fn files_with(text: &str, folder: &Path) -> Vec<String> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let search = |path: std::path::PathBuf| match std::fs::read_to_string(&path) {
        Ok(content) if content.contains(text) => {
            vec![path.file_name().unwrap().display().to_string()]
        }
        Ok(_) => Vec::new(),
        Err(_) => files_with(text, &path),
    };
    paths.flat_map(search).collect()
}

#[test]
fn once_a_state_is_encrypted_no_copy_or_journal_is_in_plain_text() {
    let mut project = Project::new();
    project.set_env("TF_VAR_passphrase", "correct horse battery");
    for count in 1..=3 {
        project.write("main.tf", things(count)).run(APPLY).exits(0);
    }
    project.run(&["state", "rm", "terraform_data.a[2]"]).exits(0);
    let killer = "resource \"terraform_data\" \"b\" {\ndepends_on = [terraform_data.a]\n\
        provisioner \"local-exec\" {\ncommand = \"until [ -s pid ]; do sleep 0.01; done; kill -9 $(cat pid)\"\n}\n}";
    let migration =
        "state {\nmethod = method.aes_gcm.new\nfallback { method = method.unencrypted.old }\n}";
    project.write("main.tf", things(4) + killer).write("key.tf", encryption(migration));
    let mut apply = project.command(APPLY).stdout(std::process::Stdio::null()).spawn().unwrap();
    project.write("pid", apply.id().to_string());
    assert_eq!(apply.wait().unwrap().code(), None);
    assert!(project.path(".terraform/terraform.tfstate.journal").exists());
    assert_eq!(files_with("hunter2", project.root()), ["main.tf"]);

    let strict = "state {\nmethod = method.aes_gcm.new\nenforced = true\n}\nplan { method = method.aes_gcm.new }";
    project.write("main.tf", things(4)).write("key.tf", encryption(strict));
    project.run(&["plan", "-out=saved"]).exits(0).says("0 to add, 0 to change, 1 to destroy");
    assert_eq!(files_with("hunter2", project.root()), ["main.tf"]);

    let state = project.write("key.tf", "").read("terraform.tfstate");
    project.run(APPLY).exits(1).says("no key is configured").says("key_provider.pbkdf2.key");
    project.run(&["apply", "saved"]).exits(1).says("cannot use the plan saved: it is encrypted");
    assert_eq!(project.read("terraform.tfstate"), state);
}

#[test]
fn a_mistake_in_the_block_is_refused_without_showing_the_passphrase() {
    let mut project = Project::new();
    project.write("main.tf", things(1)).run(APPLY).exits(0);
    let state = project.read("terraform.tfstate");
    project.set_env("TF_VAR_passphrase", "correct horse battery");
    let usual = "state { method = method.aes_gcm.new }";
    for (targets, variable, message) in [
        (usual, "", "it is not encrypted"),
        ("state { enforced = true }", "", "TF_ENCRYPTION"),
        ("state { method = method.aes_gcm.neu }", "", "did you mean `method.aes_gcm.new`?"),
        (
            "state { enforced = true }",
            "state {\nenforced = false\nmethod = method.unencrypted.old\n}",
            "`enforced` forbids",
        ),
        (usual, "key_provider \"pbkdf2\" \"key\" { passphrase = \"horse\" }", "at least 16"),
        (usual, r#"{"key_provider": {"pbkdf2": {"key": {"iterations": 9}}}}"#, "at least 200000"),
        (usual, "key_provider \"pbkdf2\" \"key\" { key_length = 24 }", "16 or 32"),
        (usual, "key_provider \"pbkdf2\" \"key\" { passphrase = \"horse }", "TF_ENCRYPTION:1"),
        (
            usual,
            "key_provider \"aws_kms\" \"k\" {}\nmethod \"aes_gcm\" \"new\" { keys = key_provider.aws_kms.k }",
            "`aws_kms` is not supported",
        ),
    ] {
        project.set_env("TF_ENCRYPTION", variable);
        project
            .write("key.tf", encryption(targets))
            .run(APPLY)
            .exits(1)
            .says(message)
            .never_says("horse");
        assert_eq!(project.read("terraform.tfstate"), state);
    }
}
