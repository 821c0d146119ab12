//! What an examination prescribes is enough for the task.

use stead_core::{Cancel, Consent, Env};
use stead_module::{Outcome, Registry, Standalone};
use stead_pve::Cluster;
use stead_pve_api::{Clusters, Method, Mode, Params, Path, Safeguards, path};
use stead_template::Dict;

use crate::support::Lab;

const USER: &str = "examined@pve";

/// Runs the task with a token that starts with nothing, and gets what two examinations ask for: the
/// first cannot see what the task is about. Root runs what no token may.
pub(crate) fn as_prescribed(lab: &Lab, module: &str, given: &Dict, step: &Dict) {
    if step.contains_key("fails") {
        return;
    }
    if given.contains_key("api_password") {
        return assert!(lab.call(module, given, false).failure.is_none());
    }
    let expected = lab.call(module, given, true).changed;
    let send = |method, path: Path, params: &[(&str, &str)]| {
        lab.client.request(method, &path, &params.iter().copied().collect::<Params>()).unwrap()
    };
    send(Method::Post, path!["access", "users"], &[("userid", USER)]);
    let token =
        send(Method::Post, path!["access", "users", USER, "token", "t1"], &[("privsep", "0")]);
    let login = Dict::new().with("api_user", USER).with("api_token_id", "t1");
    let mut arguments = login.with("api_token_secret", token["value"].as_str().unwrap());
    arguments.extend(given.clone());

    let mut roles = Vec::new();
    for _ in 0..2 {
        let (clusters, _) = run(lab, Mode::Examine, module, &arguments);
        for grant in Cluster::new(clusters.connected().remove(0)).grants() {
            let role = format!("Examined{}", roles.len());
            let privileges = Vec::from_iter(grant.role).join(",");
            send(
                Method::Post,
                path!["access", "roles"],
                &[("roleid", &role), ("privs", &privileges)],
            );
            let entry = [("path", &*grant.path), ("roles", &role), ("users", USER)];
            send(Method::Put, path!["access", "acl"], &entry);
            roles.push(role);
        }
    }
    let (_, outcome) = run(lab, Mode::Work, module, &arguments);
    send(Method::Delete, path!["access", "users", USER], &[]);
    for role in roles {
        send(Method::Delete, path!["access", "roles", role], &[]);
    }
    let said = format!("{outcome:?}");
    if ["root@pam", "only root", "no API token"].iter().any(|it| said.contains(it))
        && (outcome.failure.is_some() || outcome.changed != expected)
    {
        assert!(lab.call(module, given, false).failure.is_none());
    } else {
        assert!(
            outcome.failure.is_none() && outcome.changed == expected,
            "{module} {given:?}: {said}"
        );
    }
}

fn run(lab: &Lab, mode: Mode, module: &str, arguments: &Dict) -> (Clusters, Outcome) {
    let clusters = Clusters::new(Env::default(), Cancel::default());
    let clusters = clusters.guarded(Safeguards { mode, ..Safeguards::default() }).unwrap();
    let mut registry = Registry::default();
    stead_pve_ansible::register(&mut registry, &clusters);
    let context =
        Standalone { check: mode != Mode::Work, consent: Consent::Given, ..lab.context() };
    (clusters, context.run(&*registry.module(module).unwrap().code, arguments))
}
