//! `galaxy install` beside the real ansible-galaxy: from git, an archive and a Galaxy server.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::json;

use crate::{Check, Cmd, Context, Lab, ensure_same};

pub(super) const CHECKS: &[Check] =
    &[Check::new("galaxy/installs-what-ansible-galaxy-does", installs_the_same)];

/// Makes the roles. That in git has a tag behind its head, and needs the one on the server.
const SOURCES: &str = r#"set -e
role() { mkdir -p "$1/meta" "$1/tasks"; echo "$3" >"$1/meta/main.yml"; echo "- debug: msg=$2" >"$1/tasks/main.yml"; }
commit() { git -C repo add -A; git -C repo -c user.name=t -c user.email=t@example.invalid commit -qm "$1"; }
for version in 1.9.0 1.10.0; do
    role "base-$version" "$version" 'dependencies: []'; tar czf "$version.tar.gz" "base-$version"
done
role packed archive 'dependencies: []'; ln -s main.yml packed/tasks/link.yml; tar czf packed.tar.gz packed
git init -q repo
role repo tagged 'dependencies: [acme.base]'; commit one; git -C repo tag v1
role repo newest 'dependencies: []'; commit two"#;

const SURVEY: &str = r#"cd "$0"; find . ! -type d | sort; grep -r . --include=main.yml | sort
grep -r ^version --include=.galaxy_install_info | sort"#;

fn installs_the_same(context: &Context) -> Result<()> {
    context.rigs().debian_packages(&[("git", "git")])?;
    let lab = context.lab()?;
    lab.command("sh").args(["-c", SOURCES]).ok()?;
    let server = serve(&lab)?;
    let root = lab.path("").display().to_string();
    let roles = json!([
        { "src": format!("git+file://{root}repo"), "version": "v1", "name": "tagged" },
        { "src": format!("file://{root}repo"), "scm": "git" },
        { "src": format!("{server}/packed.tar.gz"), "name": "packed" },
        { "src": "acme.base", "version": "1.9.0", "name": "older" },
    ]);
    lab.write("requirements.yml", json!({ "roles": roles }).to_string())?;
    let install = |tool: Cmd, folder: &str| {
        tool.args(["install", "-r", "requirements.yml", "-s", &server, "-p", folder])
    };
    let survey = |folder| anyhow::Ok(lab.command("sh").args(["-c", SURVEY, folder]).ok()?.stdout);
    let own = || install(lab.stead().arg("galaxy"), "own");
    install(lab.ansible("ansible-galaxy")?, "real").ok()?;
    own().ok()?;
    let expected = survey("real")?;
    ensure!(expected.contains("acme.base/tasks/main.yml:- debug: msg=1.10.0"), "{expected}");
    ensure_same(&expected, &survey("own")?)?;
    own().ok()?.has("already installed")?.lacks("successfully")?;

    lab.write("packed.tar.gz", "cut short")?;
    own().arg("--force").exits(1)?.has("packed was not installed")?;
    ensure_same(&expected, &survey("own")?)
}

/// The part of Galaxy's API that has the role `acme.base`, and the lab's files. Gives its URL.
fn serve(lab: &Lab<'_>) -> Result<String> {
    let (listener, folder) = (lab.listen()?, lab.path(""));
    let url = format!("http://{}", listener.local_addr()?);
    let own_url = url.clone();
    std::thread::spawn(move || answer(&listener, &own_url, &folder));
    Ok(url)
}

fn answer(listener: &TcpListener, url: &str, folder: &Path) {
    let release = |name| json!({ "name": name, "download_url": format!("{url}/{name}.tar.gz") });
    for mut link in listener.incoming().flatten() {
        let lines = BufReader::new(&link).lines().map_while(Result::ok);
        let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
        let path = head.first().and_then(|line| line.split([' ', '?']).nth(1)).unwrap_or_default();
        let document = match path.trim_matches('/') {
            "" | "api" => Some(json!({ "available_versions": { "v1": "v1/" } })),
            "v1/roles" | "api/v1/roles" => {
                let role = json!({ "id": 7, "github_user": "acme", "github_repo": "base" });
                Some(json!({ "results": [role] }))
            }
            "v1/roles/7/versions" | "api/v1/roles/7/versions" => {
                Some(json!({ "results": [release("1.10.0"), release("1.9.0")] }))
            }
            _ => None,
        };
        let file = || std::fs::read(folder.join(path.trim_matches('/'))).unwrap_or_default();
        let body = document.map_or_else(file, |document| document.to_string().into_bytes());
        let size = body.len();
        let head =
            format!("HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {size}\r\n\r\n");
        let _ = link.write_all(&[head.as_bytes(), &body].concat());
    }
}
