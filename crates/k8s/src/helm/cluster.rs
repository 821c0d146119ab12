//! Telling helm which cluster is meant, without an argument list.

use stead_module::{Arg, Failure};

use crate::access::{is_yes, refuse_reach_into_controller};
use crate::call::Call;

pub(super) const ARGS: &[Arg] = &[
    Arg::raw("kubeconfig").aliases(&["kubeconfig_path"]),
    Arg::str("context").aliases(&["kube_context"]),
    Arg::str("host"),
    Arg::str("api_key").secret(),
    Arg::path("ca_cert").aliases(&["ssl_ca_cert"]),
    Arg::bool("validate_certs").default("true").aliases(&["verify_ssl"]),
];

/// An argument, the variable that stands in for it, and helm's own variable.
const SETTINGS: [(&str, &str, &str); 4] = [
    ("context", "K8S_AUTH_CONTEXT", "HELM_KUBECONTEXT"),
    ("host", "K8S_AUTH_HOST", "HELM_KUBEAPISERVER"),
    ("api_key", "K8S_AUTH_API_KEY", "HELM_KUBETOKEN"),
    ("ca_cert", "K8S_AUTH_SSL_CA_CERT", "HELM_KUBECAFILE"),
];
const KUBECONFIG: &str = "K8S_AUTH_KUBECONFIG";
const VERIFY: &str = "K8S_AUTH_VERIFY_SSL";

#[derive(Default)]
pub(super) struct Cluster {
    pub(super) variables: Vec<(&'static str, String)>,
    /// Those that are no plain files of the host, and so need temporary ones.
    pub(super) kubeconfig_texts: Vec<String>,
}

impl Cluster {
    /// `expand` puts the home folder in place of a leading `~`.
    pub(super) fn of(call: Call<'_>, expand: impl Fn(&str) -> String) -> Result<Self, Failure> {
        let Call { args, machine, .. } = call;
        let env =
            machine.variables(&[&SETTINGS.map(|it| it.1)[..], &[KUBECONFIG, VERIFY]].concat())?;
        let mut cluster = Self::default();
        for (argument, variable, helms) in SETTINGS {
            let value = call.given(argument).or(env.non_empty(variable));
            cluster.variables.extend(value.map(|value| (helms, expand(value))));
        }
        cluster
            .variables
            .extend(call.given("release_namespace").map(|it| ("HELM_NAMESPACE", it.into())));
        let verifies = match env.non_empty(VERIFY) {
            Some(text) if !args.is_given("validate_certs") => is_yes(text),
            _ => args.flag("validate_certs"),
        };
        cluster
            .variables
            .extend((!verifies).then(|| ("HELM_KUBEINSECURE_SKIP_TLS_VERIFY", "true".into())));
        if let Some(inline) = args.get("kubeconfig").filter(|it| it.as_str().is_none()) {
            if machine.host.is_controller() {
                refuse_reach_into_controller(inline)?;
            }
            cluster.kubeconfig_texts.push(inline.to_json().to_string());
        } else if let Some(paths) = call.given("kubeconfig").or(env.non_empty(KUBECONFIG)) {
            let (paths, sources): (Vec<_>, Vec<_>) =
                machine.kubeconfigs(paths, args.is_given("kubeconfig"))?.into_iter().unzip();
            if sources.iter().any(|source| source.is_secret()) {
                cluster.kubeconfig_texts.extend(sources.iter().map(|source| source.text().into()));
            } else {
                let paths: Vec<String> = paths.iter().map(|path| expand(path)).collect();
                cluster.variables.push(("KUBECONFIG", paths.join(":")));
            }
        }
        Ok(cluster)
    }
}
