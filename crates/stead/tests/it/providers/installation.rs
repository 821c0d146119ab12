//! `init` against a registry whose checksums were signed by gpg. Its plugin only crashes.

use serde_json::json;

use super::fixture;
use super::server::Server;
use crate::support::Project;

const LOCK: &str = ".terraform.lock.hcl";
const DOWNLOAD: &str = "/providers/lab/fake/1.1.0/download";

fn text(name: &str) -> String {
    String::from_utf8(fixture(&format!("registry/{name}"))).unwrap()
}

fn publish(server: &Server, key: &str, signature: &str) {
    let download = json!({
        "filename": "fake.zip", "shasum": text("SHA256SUMS")[..64],
        "download_url": "/fake.zip", "shasums_url": "/sums", "shasums_signature_url": "/signature",
        "signing_keys": {"gpg_public_keys": [{"ascii_armor": text(&format!("{key}.asc"))}]},
    });
    let versions =
        json!({"versions": [{"version": "1.1.0"}, {"version": "1.2.0-rc1"}, {"version": "2.0.0"}]});
    server
        .put("/providers/lab/fake/versions", versions.to_string())
        .put(
            &format!("{DOWNLOAD}/{}", stead_plugins::platform().replace('_', "/")),
            download.to_string(),
        )
        .put("/fake.zip", fixture("registry/fake.zip"))
        .put("/sums", text("SHA256SUMS"))
        .put("/signature", fixture(&format!("registry/{signature}.sig")));
}

fn require(project: &Project, version: &str) {
    let requirement =
        format!("fake = {{ source = \"registry.test/lab/fake\", version = \"{version}\" }}");
    let blocks = "resource \"fake_thing\" \"a\" {}\nresource \"null_resource\" \"a\" {}";
    project.write(
        "main.tf",
        format!("terraform {{\n required_providers {{\n {requirement}\n }}\n}}\n{blocks}"),
    );
}

fn lab() -> (Server, Project) {
    let (server, project) = (Server::start(), Project::new());
    publish(&server, "rsa2048", "rsa2048");
    require(project.write(".tofurc", server.as_registry()), "~> 1.0");
    (server, project)
}

fn program() -> String {
    format!(
        ".terraform/providers/registry.test/lab/fake/1.1.0/{}/terraform-provider-fake_v1.1.0",
        stead_plugins::platform()
    )
}

#[test]
fn signatures_of_each_kind_are_checked() {
    for (key, id) in [
        ("rsa2048", "824D82A142835915"),
        ("ed25519", "EBFF60D311C5DC3F"),
        ("nistp256", "D46B6E05018A737A"),
    ] {
        let (server, project) = lab();
        publish(&server, key, key);
        server.put("/sums", text("SHA256SUMS") + "\n");
        project.run(&["init"]).exits(1).says("not signed by a key").says("main.tf:3");
        publish(&server, key, if key == "ed25519" { "rsa2048" } else { "ed25519" });
        project.run(&["init"]).exits(1).says("not signed by a key");
        assert!(!project.path(LOCK).exists() && !project.path(&program()).exists());
        publish(&server, key, key);
        project.run(&["init"]).exits(0).says(&format!("fake 1.1.0 (signed, key ID {id})"));
    }
}

#[test]
fn the_token_goes_only_to_the_registry_and_a_second_init_asks_nothing() {
    let (server, project) = lab();
    project.run(&["plan"]).exits(1).says("is not installed").says("stead init");
    server.fail_once("/fake.zip");
    project.run(&["init"]).exits(0).says("hashicorp/null is built in");
    let requests = server.requests();
    assert_eq!(requests.len(), 6);
    assert!(requests.iter().all(|(path, has_token)| *has_token == path.starts_with("/providers")));
    project.run(&["init"]).exits(0).says("installed already");
    assert_eq!(server.requests(), []);
}

#[test]
fn what_fails_its_hash_is_neither_installed_nor_started() {
    let (server, project) = lab();
    server.put("/fake.zip", "other bytes");
    project.run(&["init"]).exits(1).says("checksum that its publisher gave");
    publish(&server, "rsa2048", "rsa2048");
    project.run(&["init"]).exits(0);
    project.write(&program(), "#!/bin/sh\ntouch started");
    project.run(&["plan"]).exits(1).says("has none of the hashes");
    assert!(!project.path("started").exists());
    project.run(&["init"]).exits(0);
    project
        .run(&["plan"])
        .exits(1)
        .says("fake 1.1.0 did not start")
        .says("panic: nothing here")
        .never_says("hush");

    let other =
        "provider \"registry.test/lab/fake\" {\n version = \"1.1.0\"\n hashes = [\"zh:00\"]\n}";
    project.write(LOCK, other).run(&["init"]).exits(1).says("has none of the hashes");
    assert_eq!(project.read(LOCK), other);
}

#[test]
fn the_lock_file_is_followed_and_keeps_what_opentofu_needs() {
    let (_server, project) = lab();
    project.run(&["init", "-lockfile=readonly"]).exits(1).says("forbids adding it");
    let entry = |name| {
        format!(
            "provider \"registry.opentofu.org/hashicorp/{name}\" {{\r\n  version = \"3.2.0\"\r\n}}"
        )
    };
    project
        .write(LOCK, format!("\u{feff}{}\r\n{}", entry("null"), entry("unused")))
        .run(&["init"])
        .exits(0);
    let lock = project.read(LOCK);
    assert!(lock.contains("hashicorp/null") && !lock.contains("unused"), "{lock}");
    require(&project, ">= 1.1");
    project.run(&["init"]).exits(0);
    assert_eq!(project.read(LOCK), lock);
    let lock = lock + &entry("unused");
    project.write(LOCK, &lock).run(&["init", "-lockfile=readonly"]).exits(0).says("out of date");
    assert_eq!(project.read(LOCK), lock);
    require(&project, ">= 2");
    for command in ["init", "plan"] {
        project.run(&[command]).exits(1).says("has version 1.1.0").says("-upgrade");
    }
    project.run(&["init", "-upgrade"]).exits(1).says("no package of 2.0.0");
    project.write(LOCK, "provider {").run(&["init"]).exits(1).says("restore .terraform.lock.hcl");
}

#[test]
fn a_shared_cache_and_a_mirror_spare_the_registry() {
    let (server, project) = lab();
    let settings = format!("\u{feff}{}plugin_cache_dir = \"$HOME/cache é\"", server.as_registry())
        .replace('\n', "\r\n");
    project.write(".tofurc", settings).run(&["init"]).exits(0);
    let start_afresh = || std::fs::remove_dir_all(project.path(".terraform")).unwrap();
    start_afresh();
    server.requests();
    project.run(&["init"]).exits(0).says("from the shared cache");
    start_afresh();
    let mirror = json!({"provider_installation": [{"filesystem_mirror": [{"path": "cache é", "include": ["registry.test/*/*"]}]}]});
    project.write(".tofurc", mirror.to_string()).run(&["init"]).exits(0).says("unauthenticated");
    assert_eq!(server.requests(), []);
    project
        .write(".tofurc", "credentials \"a\" { token = \"hush }")
        .run(&["init"])
        .exits(1)
        .says(".tofurc:1")
        .never_says("hush");
}

#[test]
fn a_built_in_provider_gives_way_to_its_plugin() {
    let mut project = Project::new();
    project
        .write("main.tf", "resource \"random_id\" \"a\" { byte_length = 1 }")
        .run(&["plan"])
        .exits(0);
    project.write("old.tf", "terraform {\n required_providers { random = \"3.1.0\" }\n}");
    project.run(&["plan"]).exits(1).says("`hashicorp/random` is not installed");
    project.write("old.tf", "").write(
        ".tofurc",
        "provider_installation { dev_overrides { \"hashicorp/random\" = \"bin\" } }",
    );
    project.run(&["plan"]).exits(1).says("has no program `terraform-provider-random`");
    project.write(".tofurc", "");
    project.set_env("STEAD_UPSTREAM_PROVIDERS", "hashicorp/random");
    project.run(&["plan"]).exits(1).says("`hashicorp/random` is not installed");
    project.set_env("STEAD_UPSTREAM_PROVIDERS", "hashicorp/randon");
    project.run(&["plan"]).exits(1).says("did you mean `hashicorp/random`");
}

#[test]
fn requests_are_repeated_as_often_as_the_settings_say() {
    let (server, project) = lab();
    let with = |settings: &str| project.write(".tofurc", server.as_registry() + settings);
    server.fail_once("/providers/lab/fake/versions");
    with("registry_protocols { retry_count = 0 }").run(&["init"]).exits(1).says("versions: 503");
    server.fail_once("/fake.zip");
    let once = "provider_installation {\n direct { download_retry_count = 0 }\n}";
    with(once).run(&["init"]).exits(1).says("fake.zip: 503");
    with("registry_protocols { retry_count = -1 }").run(&["init"]).exits(1).says(".tofurc:6");
    server.fail_once("/providers/lab/fake/versions");
    with("").run(&["init"]).exits(0);
}

#[test]
fn a_package_for_another_platform_is_refused() {
    let (server, project) = lab();
    let download = json!({
        "os": "plan9", "arch": "386", "filename": "fake.zip", "shasum": "", "download_url": "/fake.zip", "shasums_url": "/sums",
    });
    let platform = stead_plugins::platform().replace('_', "/");
    server.put(&format!("{DOWNLOAD}/{platform}"), download.to_string());
    project.run(&["init"]).exits(1).says("a package for plan9_386");
}
