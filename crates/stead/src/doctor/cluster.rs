//! The way to a cluster, its health, and what the login may do there.

use std::hash::{DefaultHasher, Hash, Hasher};

use stead_core::Diagnostic;
use stead_host::quote;
use stead_pve::{Cluster, Grant};
use stead_pve_api::{Client, ErrorKind, Fingerprint, Loose, path};

use super::findings::Findings;

pub(super) const CAUTION: &str = "\
A rule replaces what its user inherits from the paths above. That is harmless for a user who is
only there for automation; for a person's own account, leave `--users` out if they have the rights.\n";

/// Whether the login works.
pub(super) fn examine(client: &Client, findings: &mut Findings<'_>) -> bool {
    let fingerprint = match client.fingerprint() {
        Ok(fingerprint) => fingerprint,
        Err(error) => {
            findings.fail("Endpoint", &error.into());
            return false;
        }
    };
    findings.pass("Endpoint", &format!("{} answers", client.endpoint()));
    let version = client.get(&path!["version"]);
    if let Some(error) = version.as_ref().err().filter(|it| it.says("TLS certificate")) {
        findings.fail(
            "Certificate",
            &with_pin(Diagnostic::error(Diagnostic::from(error.clone()).summary()), fingerprint),
        );
        return false;
    } else if client.is_insecure() {
        let risk =
            Diagnostic::error("it is not checked, so anyone on the way can take your credentials");
        findings.warn("Certificate", &with_pin(risk, fingerprint));
    } else {
        findings.pass(
            "Certificate",
            if client.safeguards().fingerprints.is_empty() { "trusted" } else { "pinned" },
        );
    }
    match version {
        Ok(about) => {
            let version = about["version"].text().unwrap_or_default();
            findings.pass("Login", &format!("{} on Proxmox VE {version}", client.identity()));
            examine_quorum(client, findings);
            true
        }
        Err(error) => {
            let is_misshapen = error.kind() == ErrorKind::Unauthorized && client.has_odd_secret();
            let error = Diagnostic::from(error);
            let hint =
                "its secret is not a UUID, as every token's is: look for a slip in copying it";
            findings.fail("Login", &if is_misshapen { error.hint(hint) } else { error });
            false
        }
    }
}

fn with_pin(problem: Diagnostic, fingerprint: Fingerprint) -> Diagnostic {
    problem.hint(format!(
        "if `pvenode cert info` on the node shows this fingerprint, put at the top of stead.toml:\n\
         fingerprints = [\"{fingerprint}\"]"
    ))
}

fn examine_quorum(client: &Client, findings: &mut Findings<'_>) {
    let nodes = client.get(&path!["nodes"]).unwrap_or_default();
    let offline = nodes.items().iter().filter(|node| node["status"] == "offline");
    let offline: Vec<String> = offline.filter_map(|node| node["node"].text()).collect();
    // Without Sys.Audit, the nodes that are up are all that there is to go by.
    let status = client.get(&path!["cluster", "status"]).unwrap_or_default();
    let told = status.items().iter().find_map(|entry| entry["quorate"].flag());
    if !told.unwrap_or(offline.is_empty() || 2 * offline.len() < nodes.items().len()) {
        let error = Diagnostic::error("the cluster has no quorum, so it takes no changes");
        findings.fail("Quorum", &error.hint("see `pvecm status` on a node"));
    } else if offline.is_empty() {
        findings.pass("Quorum", "every node is online");
    } else {
        findings.warn(
            "Quorum",
            &Diagnostic::error(format!("it holds, but these are offline: {}", offline.join(", "))),
        );
    }
}

/// Gives the commands that grant what is missing.
pub(super) fn examine_privileges(cluster: &Cluster, findings: &mut Findings<'_>) -> Vec<String> {
    let (identity, is_blind) = (cluster.client().identity(), cluster.sees_nothing());
    if is_blind && cluster.grants().is_empty() {
        cluster.note(&stead_pve::Needs::to_see(None));
    }
    let grants = cluster.grants();
    if grants.is_empty() {
        findings
            .pass("Privileges", &format!("{identity} has all that these files were found to need"));
        return Vec::new();
    }
    let line =
        |it: &Grant| format!("{}: {}", it.path, Vec::from_iter(it.missing.clone()).join(", "));
    let summary =
        if is_blind { "has none, so it sees nothing; it needs these" } else { "lacks these" };
    let mut error = Diagnostic::error(format!("{identity} {summary}"))
        .detail(grants.iter().map(line).collect::<Vec<_>>().join("\n"));
    if let Some((user, _)) = identity.split_once('!') {
        error = error.hint(format!(
            "a token with privilege separation (the default) has only what is granted both to itself and to {user}"
        ));
    }
    findings.fail("Privileges", &error);
    grants.iter().flat_map(|grant| commands(identity, grant)).collect()
}

fn commands(identity: &str, Grant { path, role, .. }: &Grant) -> [String; 2] {
    // Another project's role on the same path must not have this name.
    let mut hasher = DefaultHasher::new();
    (identity, path, role).hash(&mut hasher);
    let place = path.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let name = format!("Stead{}-{:04x}", place.trim_end_matches('-'), hasher.finish() & 0xffff);
    let user = identity.split('!').next().filter(|user| *user != "root@pam");
    let user = user.map(|user| format!(" --users {}", quote(user))).unwrap_or_default();
    let token = if identity.contains('!') {
        format!(" --tokens {}", quote(identity))
    } else {
        String::new()
    };
    [
        format!("pveum role add {name} --privs {}", quote(&Vec::from_iter(role.clone()).join(","))),
        format!("pveum acl modify {} --roles {name}{user}{token}", quote(path)),
    ]
}
