//! A kubeconfig's `exec`: a program on the task's host that prints credentials.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value as Json, json};
use stead_host::Script;
use stead_module::Failure;

use super::{Credential, Link, Machine};
use crate::json::{items, text};

pub(super) struct Plugin {
    /// The kubeconfig's `exec` entry.
    pub(super) entry: Json,
    /// Its `command`, with a relative path made to start at the kubeconfig.
    pub(super) program: String,
    /// What the cluster's entry holds for such programs.
    pub(super) cluster_config: Json,
}

impl Plugin {
    /// The token, the client certificate and its key.
    pub(super) fn run(
        &self,
        machine: Machine<'_>,
        link: &Link,
    ) -> Result<[Option<Credential>; 3], Failure> {
        let origin = format!("the credential program `{}` on {}", self.program, machine.name());
        if self.entry["interactiveMode"] == "Always" {
            return Err(Failure::new(format!("{origin} needs a terminal, which a task has not")));
        }
        let output = machine.host.run(&self.script(link))?;
        if !output.success() {
            let said = output.stderr_text();
            let failure = Failure::new(format!("{origin} failed: {}", said.trim()));
            return Err(match self.entry["installHint"].as_str() {
                Some(hint) if output.is_not_found() => failure.hint(hint.trim()),
                _ => failure,
            });
        }
        // What it printed is not shown: it may be a bare token.
        let answer: Json = serde_json::from_slice(&output.stdout).unwrap_or_default();
        let found = ["token", "clientCertificateData", "clientKeyData"].map(|field| {
            let value = answer["status"][field].as_str().filter(|value| !value.is_empty())?;
            let origin = format!("`{field}` from {origin}");
            Some(Credential { origin, path: None, bytes: value.into() })
        });
        if found.iter().all(Option::is_none) {
            let problem = "printed no ExecCredential with a token or a certificate";
            return Err(Failure::new(format!("{origin} {problem}")));
        }
        Ok(found)
    }

    fn script(&self, link: &Link) -> Script {
        let word = |value: &Json| value.as_str().map_or_else(|| value.to_string(), String::from);
        let variables = items(&self.entry["env"]).map(|it| (text(&it["name"]), word(&it["value"])));
        let script = Machine::with_path(&self.program).envs(variables);
        let script = script.env("KUBERNETES_EXEC_INFO", self.request(link).to_string());
        script.then(r#""$path""#).words(items(&self.entry["args"]).map(word)).users_own()
    }

    fn request(&self, link: &Link) -> Json {
        let mut spec = json!({"interactive": false});
        if self.entry["provideClusterInfo"] == true {
            let authority = link.authority.as_ref().map(|it| BASE64_STANDARD.encode(&it.bytes));
            spec["cluster"] = json!({
                "server": link.server.as_str().trim_end_matches('/'),
                "tls-server-name": link.server_name,
                "insecure-skip-tls-verify": link.insecure,
                "certificate-authority-data": authority,
                "config": self.cluster_config,
            });
        }
        json!({"apiVersion": self.entry["apiVersion"], "kind": "ExecCredential", "spec": spec})
    }
}
