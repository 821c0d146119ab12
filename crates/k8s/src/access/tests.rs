use std::io::Write;
use std::sync::Arc;

use stead_host::{Exit, Host, Input, Script, Stream};
use stead_module::{Module, Standalone};
use stead_template::{Dict, Value, dict};

use super::*;
use crate::modules::K8s;

const K3S: &str = "
current-context: default
contexts:
- {name: default, context: {cluster: home, user: admin}}
- {name: robot, context: {cluster: home, user: robot}}
- {name: cloud, context: {cluster: home, user: cloud}}
clusters:
- name: home
  cluster: {server: 'https://127.0.0.1:6443', certificate-authority: tls/ca.crt}
users:
- {name: admin, user: {client-certificate-data: Y2VydA==, client-key-data: a2V5}}
- {name: robot, user: {tokenFile: /run/token}}
- {name: cloud, user: {exec: {command: login}}}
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
    let args = Args::bind(&K8s.spec(), given, &Env::default()).unwrap();
    let machine = Machine::of(&context).unwrap();
    let sources = Sources { args: &args, env: env.iter().copied().collect(), machine };
    sources.access().map_err(|failure| failure.diagnostic)
}

fn resolve(given: &Dict, env: &[(&str, &str)]) -> Access {
    resolve_on(Files { is_controller: false }, given, env).unwrap()
}

#[test]
fn data_is_decoded_and_paths_start_at_the_kubeconfig() {
    let access = resolve(&dict! {}, &[("KUBECONFIG", "/k3s/config")]);
    assert_eq!(access.server.as_str(), "https://127.0.0.1:6443/");
    let read = [access.authority, access.certificate, access.key].map(|it| it.unwrap().bytes);
    assert_eq!(read, [&b"authority"[..], b"cert", b"key"]);
}

#[test]
fn of_several_files_the_first_entry_and_the_last_current_context_win() {
    let access = resolve(&dict! { "kubeconfig" => "/missing:/k3s/config:/other" }, &[]);
    assert_eq!(access.server.port(), Some(6443));
    assert_eq!(access.authorization.unwrap(), "Bearer from-file");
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
    assert_eq!(access.server.host_str(), Some("variable"));
    assert!(access.insecure && access.key.is_some());
    let access = resolve(&dict! { "host" => "https://argument", "validate_certs" => true }, &env);
    assert_eq!((access.server.host_str(), access.insecure), (Some("argument"), false));
}

#[test]
fn a_host_and_a_key_or_a_pod_need_no_kubeconfig() {
    let given = dict! { "host" => "https://k", "api_key" => "hush\n", "kubeconfig" => "/broken" };
    assert_eq!(resolve(&given, &[]).authorization.unwrap(), "Bearer hush");
    let pod = [("KUBERNETES_SERVICE_HOST", "fd00::1"), ("KUBERNETES_SERVICE_PORT", "443")];
    let access = resolve(&dict! {}, &pod);
    assert_eq!(access.server.as_str(), "https://[fd00::1]/");
    assert_eq!(access.authorization.unwrap(), "Bearer of-the-pod");
}

#[test]
fn an_inline_kubeconfig_cannot_read_the_controllers_files() {
    let inline = yaml::load_data(&stead_core::Source::new("", K3S.replace("tls/", "/k3s/tls/")));
    let given = dict! { "kubeconfig" => inline.unwrap(), "context" => "robot" };
    assert_eq!(resolve(&given, &[]).authorization.unwrap(), "Bearer from-file");
    let error = resolve_on(Files { is_controller: true }, &given, &[]).err().unwrap();
    assert!(error.summary().ends_with("may not name a file of the controller"), "{error}");
}

#[test]
fn mistakes_are_named_and_no_credential_is_shown() {
    let k3s = |name: &str, value: &str| dict! { "kubeconfig" => "/k3s/config", name => value };
    let only = |kubeconfig: Value| dict! { "kubeconfig" => kubeconfig };
    for (given, message) in [
        (dict! {}, "cannot find the kubeconfig ~/.kube/config on node1"),
        (k3s("context", "robt"), "did you mean `robot`?"),
        (k3s("context", "cloud"), "`exec` in the kubeconfig /k3s/config on node1 is not supported"),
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
