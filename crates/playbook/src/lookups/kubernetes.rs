//! The lookups of kubernetes.core. `k8s` asks the collection's modules, on the controller.

use std::collections::BTreeSet;
use std::sync::Arc;

use stead_core::Diagnostic;
use stead_host::{Host, Script, Target, Transport};
use stead_module::Standalone;
use stead_template::{Dict, Error, Value, yaml};

use super::{Found, Query, mistake};

/// The first [`SELECTING`] pick out objects. The others say how to reach the cluster.
pub(super) const K8S_OPTIONS: [&str; 29] = [
    "api_version",
    "cluster_info",
    "field_selector",
    "kind",
    "label_selector",
    "namespace",
    "resource_definition",
    "resource_name",
    "src",
    "api_key",
    "ca_cert",
    "cert_file",
    "client_cert",
    "client_key",
    "context",
    "host",
    "impersonate_groups",
    "impersonate_user",
    "key_file",
    "kubeconfig",
    "no_proxy",
    "password",
    "persist_config",
    "proxy",
    "proxy_headers",
    "ssl_ca_cert",
    "username",
    "validate_certs",
    "verify_ssl",
];
const SELECTING: usize = 9;

pub(super) const KUSTOMIZE_OPTIONS: [&str; 5] =
    ["binary_path", "dir", "enable_helm", "environment", "opt_dirs"];

pub(super) fn k8s(query: &Query<'_>) -> Found {
    let access =
        K8S_OPTIONS[SELECTING..].iter().filter_map(|name| Some((*name, query.options.get(name)?)));
    let mut args: Dict = access.collect();
    if query.text("cluster_info").is_some() {
        let wanted = query.choice("cluster_info", &["version", "api_groups"])?;
        return Ok(Vec::from_iter(cluster_info(
            wanted,
            &run(query, "kubernetes.core.k8s_cluster_info", &args)?,
        )));
    }
    let definition = definition(query)?;
    let metadata = definition.get("metadata").unwrap_or(&Value::None);
    for (argument, option, defined) in [
        ("api_version", "api_version", definition.get("apiVersion")),
        ("kind", "kind", definition.get("kind")),
        ("name", "resource_name", metadata.get("name")),
        ("namespace", "namespace", metadata.get("namespace")),
    ] {
        args.extend(defined.or(query.options.get(option)).map(|value| (argument, value)));
    }
    for (argument, option) in
        [("label_selectors", "label_selector"), ("field_selectors", "field_selector")]
    {
        args.extend(query.text(option).map(|selector| (argument, [selector])));
    }
    if !args.contains_key("kind") {
        return Err(mistake("the lookup `k8s` needs `kind`, `resource_definition` or `src`"));
    }
    let found = run(query, "kubernetes.core.k8s_info", &args)?;
    if let Some(unknown_kind) = found.get("msg") {
        return Err(mistake(unknown_kind.to_string()));
    }
    Ok(found.get("resources").and_then(Value::as_list).into_iter().flatten().cloned().collect())
}

fn cluster_info(wanted: &str, about: &Dict) -> Option<Value> {
    if wanted == "version" {
        return about.get("version")?.get("server").cloned();
    }
    let versions = about.get("apis")?.as_dict()?.names();
    let mut seen = BTreeSet::new();
    let groups = versions.map(|version| version.split_once('/').unwrap_or_default().0);
    Some(groups.filter(|group| seen.insert(*group)).collect())
}

fn definition(query: &Query<'_>) -> Result<Value, Error> {
    let Some(src) = query.text("src").filter(|_| query.text("resource_definition").is_none())
    else {
        return Ok(query.options.get("resource_definition").into());
    };
    let source = query.library.setup.vault.read(&query.find("files", &src)?)?;
    let documents = yaml::load_all_data(&source).map_err(Diagnostic::without_quote)?;
    Ok(documents.into_iter().find(Value::is_truthy).into())
}

fn run(query: &Query<'_>, module: &str, args: &Dict) -> Result<Dict, Error> {
    let setup = query.library.setup;
    let module = setup
        .registry
        .module(module)
        .ok_or_else(|| mistake(format!("{module} is not built in")))?;
    let context = Standalone {
        env: setup.env.clone(),
        folder: query.library.folder().to_owned(),
        vault: setup.vault.clone(),
        cancel: setup.cancel.clone(),
        ..Standalone::new(controller(query)?)
    };
    let outcome = context.run(&*module.code, args);
    outcome.report.warnings.into_iter().for_each(|warning| setup.warnings.push(warning));
    outcome
        .failure
        .map_or(Ok(outcome.report.fields), |it| Err(it.diagnostic.without_quote().into()))
}

/// Its commands start where stead was started, as those of the collection's lookups do.
fn controller(query: &Query<'_>) -> Result<Arc<dyn Host>, Diagnostic> {
    let target = Target { transport: Transport::Local { dir: None }, ..Target::local("localhost") };
    Ok(query.library.setup.connector.host(&target)?)
}

pub(super) fn kustomize(query: &Query<'_>) -> Found {
    let folders = match query.options.get("opt_dirs") {
        Some(Value::List(folders)) => folders.iter().map(Value::to_string).collect(),
        _ => Vec::from_iter(query.text("opt_dirs")),
    };
    let script = Script::new(
        r#"PATH=${folders:+$folders:}$PATH
        [ -n "$program" ] || program=$(command -v kustomize || command -v kubectl)
        case $program in
        *kustomize) set -- build ;;
        *kubectl) set -- kustomize ;;
        *) echo 'it needs kustomize or kubectl, on PATH or in `binary_path`' >&2; exit 1 ;;
        esac
        "$program" "$@""#,
    );
    let script = script
        .var("folders", folders.join(":"))
        .var("program", query.text("binary_path").unwrap_or_default());
    let script = script.words((query.flag("enable_helm") == Some(true)).then_some("--enable-helm"));
    let script = script.words(["--".into(), query.text("dir").unwrap_or(".".into())]);
    let script = script.envs(environment(query)?).users_own();
    let output = controller(query)?.run(&script).map_err(Diagnostic::from)?;
    if !output.success() {
        return Err(mistake(format!(
            "the lookup `kustomize` failed: {}",
            output.stderr_text().trim()
        )));
    }
    Ok(vec![output.stdout_text().into()])
}

fn environment(query: &Query<'_>) -> Result<Vec<(String, String)>, Error> {
    if let Some(Value::Dict(variables)) = query.options.get("environment") {
        return Ok(variables
            .iter()
            .map(|(name, value)| (name.to_string(), value.to_string()))
            .collect());
    }
    let text = query.text("environment").unwrap_or_default();
    let pairs =
        text.split_whitespace().map(|pair| pair.split_once('=').map(|(a, b)| (a.into(), b.into())));
    pairs
        .collect::<Option<_>>()
        .ok_or_else(|| mistake("`environment` must be a mapping, or NAME=VALUE words"))
}
