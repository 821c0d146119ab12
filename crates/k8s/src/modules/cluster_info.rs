//! `kubernetes.core.k8s_cluster_info`

use stead_module::{Arg, Failure, Plan};
use stead_template::{Dict, dict};

use crate::access::Credential;
use crate::call::{Call, Definition};
use crate::client::{Api, Error};
use crate::report;

/// Nothing is kept from one task to the next, so there is no cache to invalidate.
const ARGS: &[Arg] = &[Arg::bool("invalidate_cache").default("true")];

pub(super) const MODULE: Definition = Definition {
    spec: || {
        super::spec(&["kubernetes.core.k8s_cluster_info", "community.kubernetes.k8s_cluster_info"])
            .args(ARGS)
    },
    plan,
};

fn plan(call: Call<'_>) -> Result<Plan<'_>, Failure> {
    let api = call.api()?;
    let server = dict! { "kubernetes" => api.version()? };
    let mut plan = Plan::reporting(dict! {
        "apis" => apis(&api)?,
        "connection" => connection(&api),
        "version" => dict! { "client" => env!("CARGO_PKG_VERSION"), "server" => server },
    });
    plan.report.warnings = report::warnings(&api);
    Ok(plan)
}

fn apis(api: &Api<'_>) -> Result<Dict, Error> {
    let mut apis = Dict::new();
    for (version, preferred) in [("v1".to_owned(), true)].into_iter().chain(api.group_versions()?) {
        let served = match api.served(&version) {
            Err(Error::Refused(refusal)) => {
                api.warn(format!("the kinds of {version} are left out: {}", refusal.message));
                continue;
            }
            served => served?,
        };
        let kinds = served.into_iter().map(|it| {
            let about = dict! {
                "categories" => it.categories,
                "name" => it.plural,
                "namespaced" => it.namespaced,
                "preferred" => preferred,
                "short_names" => it.short_names,
                "singular_name" => it.singular,
            };
            (it.kind, about)
        });
        apis.insert(version, kinds.collect::<Dict>());
    }
    Ok(apis)
}

fn connection(api: &Api<'_>) -> Dict {
    let access = api.access();
    let path = |credential: Option<&Credential>| credential?.path.clone();
    dict! {
        "cert_file" => path(access.link.certificate.as_ref()),
        "host" => access.link.server.as_str().trim_end_matches('/'),
        "password" => None::<&str>,
        "proxy" => access.link.proxy.as_ref().map(|it| it.url.as_str().trim_end_matches('/')),
        "ssl_ca_cert" => path(access.link.authority.as_ref()),
        "username" => access.username.as_ref(),
        "verify_ssl" => !access.link.insecure,
    }
}
