use std::io::Write;
use std::sync::Arc;

use stead_core::{Diagnostic, Env};
use stead_host::{Exit, Host, Input, Script, Stream};
use stead_module::{Spec, Standalone};
use stead_template::{Dict, Value, dict, yaml};

use super::sources::SERVICE_ACCOUNT;
use super::*;

const K3S: &str = "
current-context: default
contexts:
- {name: default, context: {cluster: home, user: admin}}
- {name: robot, context: {cluster: home, user: robot}}
- {name: cloud, context: {cluster: home, user: cloud}}
- {name: oidc, context: {cluster: home, user: oidc}}
- {name: boss, context: {cluster: home, user: boss}}
clusters:
- name: home
  cluster: {server: 'https://127.0.0.1:6443', certificate-authority: tls/ca.crt}
users:
- {name: admin, user: {client-certificate-data: Y2VydA==, client-key-data: a2V5}}
- {name: robot, user: {tokenFile: /run/token}}
- {name: cloud, user: {exec: {command: login, interactiveMode: Always}}}
- name: oidc
  user: {auth-provider: {name: oidc, config: {id-token: hush.eyJleHAiOjF9.c}}}
- name: boss
  user: {token: t, as: ann, as-groups: [a, b], as-user-extra: {x/y: [z]}}
";

/// A machine that has only files, so nothing of this one can leak into a test.
struct Files {
    is_controller: bool,
}

impl Host for Files {
    fn name(&self) -> &'static str {
        "node1"
    }

    fn is_controller(&self) -> bool {
        self.is_controller
    }

    fn connect(&self) -> stead_host::Result<()> {
        Ok(())
    }

    fn disconnect(&self) {}

    fn stream(&self, _: &Script, _: Input<'_>, _: &mut dyn Write) -> stead_host::Result<Exit> {
        panic!("a kubeconfig must not run a command")
    }

    fn open_tcp(&self, _: &str, _: u16) -> stead_host::Result<Stream> {
        panic!("nothing connects before the first request")
    }

    fn read_file(&self, path: &str) -> stead_host::Result<Option<Vec<u8>>> {
        let text = match path {
            "/k3s/config" => K3S,
            "/k3s/tls/ca.crt" => "authority",
            "/run/token" => "from-file\n",
            "/other" => "{current-context: robot, clusters: [{name: home, cluster: {server: x}}]}",
            "/broken" => "users:\n- token: hush: hush",
            _ if path.starts_with(SERVICE_ACCOUNT) => "of-the-pod",
            _ => return Ok(None),
        };
        Ok(Some(text.into()))
    }
}

fn resolve_on(host: Files, given: &Dict, env: &[(&str, &str)]) -> Result<Access, Diagnostic> {
    let context = Standalone::new(Arc::new(host));
    let args = Args::bind(&Spec::new("k8s").args(ARGS), given, &Env::default()).unwrap();
    let machine = Machine::of(&context).unwrap();
    let sources = Sources { args: &args, env: env.iter().copied().collect(), machine };
    sources.access().map_err(|failure| failure.diagnostic)
}

fn resolve(given: &Dict, env: &[(&str, &str)]) -> Access {
    resolve_on(Files { is_controller: false }, given, env).unwrap()
}

fn authorization(access: &Access) -> &str {
    &access.headers.iter().find(|(name, _)| name == "Authorization").unwrap().1
}

#[test]
fn a_task_impersonates_in_place_of_the_kubeconfig() {
    let sent = |env: &[(&str, &str)]| {
        let access = resolve(&dict! { "kubeconfig" => "/k3s/config", "context" => "boss" }, env);
        let lines = access.headers.iter().map(|(name, value)| format!("{name}={value}"));
        lines.collect::<Vec<_>>().join(" ").replace("Impersonate-", "")
    };
    assert_eq!(sent(&[]), "User=ann Group=a Group=b Extra-x%2Fy=z Authorization=Bearer t");
    let env = [("K8S_AUTH_IMPERSONATE_USER", "bob"), ("K8S_AUTH_IMPERSONATE_GROUPS", "c,d")];
    assert_eq!(sent(&env), "User=bob Group=c Group=d Authorization=Bearer t");
}

#[test]
fn data_is_decoded_and_paths_start_at_the_kubeconfig() {
    let access = resolve(&dict! {}, &[("KUBECONFIG", "/k3s/config")]);
    assert_eq!(access.link.server.as_str(), "https://127.0.0.1:6443/");
    let read = [access.link.authority, access.link.certificate, access.link.key]
        .map(|it| it.unwrap().bytes);
    assert_eq!(read, [&b"authority"[..], b"cert", b"key"]);
}

#[test]
fn of_several_files_the_first_entry_and_the_last_current_context_win() {
    let access = resolve(&dict! { "kubeconfig" => "/missing:/k3s/config:/other" }, &[]);
    assert_eq!(access.link.server.port(), Some(6443));
    assert_eq!(authorization(&access), "Bearer from-file");
}

#[test]
fn arguments_go_before_variables_and_those_before_the_kubeconfig() {
    let env = [
        ("KUBECONFIG", "/broken"),
        ("K8S_AUTH_KUBECONFIG", "/k3s/config"),
        ("K8S_AUTH_HOST", "https://variable"),
        ("K8S_AUTH_VERIFY_SSL", "False"),
    ];
    let access = resolve(&dict! {}, &env);
    assert_eq!(access.link.server.host_str(), Some("variable"));
    assert!(access.link.insecure && access.link.key.is_some());
    let access = resolve(&dict! { "host" => "https://argument", "validate_certs" => true }, &env);
    assert_eq!((access.link.server.host_str(), access.link.insecure), (Some("argument"), false));
}

#[test]
fn a_host_and_a_key_or_a_pod_need_no_kubeconfig() {
    let given = dict! { "host" => "https://k", "api_key" => "hush\n", "kubeconfig" => "/broken" };
    assert_eq!(authorization(&resolve(&given, &[])), "Bearer hush");
    let pod = [("KUBERNETES_SERVICE_HOST", "fd00::1"), ("KUBERNETES_SERVICE_PORT", "443")];
    let access = resolve(&dict! {}, &pod);
    assert_eq!(access.link.server.as_str(), "https://[fd00::1]/");
    assert_eq!(authorization(&access), "Bearer of-the-pod");
}

#[test]
fn an_inline_kubeconfig_cannot_read_the_controllers_files() {
    let inline = yaml::load_data(&stead_core::Source::new("", K3S.replace("tls/", "/k3s/tls/")));
    let given = dict! { "kubeconfig" => inline.unwrap(), "context" => "robot" };
    assert_eq!(authorization(&resolve(&given, &[])), "Bearer from-file");
    let error = resolve_on(Files { is_controller: true }, &given, &[]).err().unwrap();
    assert!(error.summary().ends_with("may not name a file of the controller"), "{error}");
    let runs =
        dict! { "users" => [dict! { "user" => dict! { "exec" => dict! { "command" => "x" } } }] };
    assert!(refuse_reach_into_controller(&runs.into()).is_err());
}

#[test]
fn mistakes_are_named_and_no_credential_is_shown() {
    let k3s = |name: &str, value: &str| dict! { "kubeconfig" => "/k3s/config", name => value };
    let only = |kubeconfig: Value| dict! { "kubeconfig" => kubeconfig };
    for (given, message) in [
        (dict! {}, "cannot find the kubeconfig ~/.kube/config on node1"),
        (k3s("context", "robt"), "did you mean `robot`?"),
        (k3s("context", "cloud"), "the credential program `login` on node1 needs a terminal"),
        (k3s("context", "oidc"), "holds no current token"),
        (k3s("impersonate_groups", "a"), "give `impersonate_user`"),
        (k3s("proxy", "ftp://me:hush@proxy"), "not an http, https or socks5 URL"),
        (k3s("ca_cert", "/ca"), "cannot find the file /ca on node1"),
        (k3s("client_key", "-----BEGIN\nhush"), "where its path should be"),
        (k3s("api_key", "hush\r\nX-Other: 1"), "`api_key` is no token"),
        (k3s("host", "k3s:6443"), "write it as https://HOST:6443"),
        (k3s("host", "https://me:hush@k3s"), "may not hold a login"),
        (only("/broken".into()), "node1:/broken:2:"),
        (only("/run/token".into()), "not a mapping"),
        (only("users:\n- token: hush".into()), "looks like its content"),
        (only(Dict::new().into()), "there is no `current-context` in the inline kubeconfig"),
    ] {
        let error = resolve_on(Files { is_controller: false }, &given, &[]).err().unwrap();
        let text = error.to_string();
        assert!(text.contains(message) && !text.contains("hush"), "{text}");
        assert!(error.span().is_none() || !error.quotes_source(), "{text}");
    }
}
