//! `examples/k3s` in the sandbox, up to the play that needs a cluster. `node` runs that one.

use anyhow::{Result, ensure};
use serde_json::json;

use crate::Context;
use crate::rigs::Hosts;

/// Does to the files what k3s's installer does. The `curl` beside it delivers it.
const INSTALLER: &str = r#"set -e
[ "$INSTALL_K3S_CHANNEL" = stable ]
if [ "$1" = server ]; then
    mkdir -p /var/lib/rancher/k3s/server
    echo K10::server:planted-secret >/var/lib/rancher/k3s/server/node-token
    touch /etc/systemd/system/k3s.service
else
    grep -q '^server: https://[0-9.]*:6443$' /etc/rancher/k3s/config.yaml
    grep -qx 'token: "K10::server:planted-secret"' /etc/rancher/k3s/config.yaml
    touch /etc/systemd/system/k3s-agent.service
fi
"#;

pub(super) fn up_to_k3s(context: &Context) -> Result<()> {
    let lab = context.lab()?;
    lab.copy("examples/k3s", "k3s")?;
    let curl = format!("#!/bin/sh\ncat >\"$6\" <<'END'\n{INSTALLER}END\n");
    let copy = json!({"diff": false, "copy": {"content": curl, "dest": "/usr/local/bin/curl", "mode": "0755"}});
    let play = json!([{"hosts": "all", "become": true, "gather_facts": false, "tasks": [copy]}]);
    lab.write("k3s/stand-in.yml", play.to_string())?;
    lab.stead().args(["playbook", "--syntax-check", "--no-fallback", "k3s/site.yml"]).ok()?;
    lab.write("k3s/stead.toml", r#"playbooks = ["stand-in.yml", "k3s.yml"]"#)?;
    let up = lab.stead().args(["up", "k3s", "--diff", "--sandbox", "--image"]);
    let output = up.arg(Hosts::debian_system(context)?).ok()?;
    output.lacks(super::SECRETS[0])?;
    ensure!(output.stdout.matches("changed=5").count() == 3, "{}", output.report());
    Ok(())
}
