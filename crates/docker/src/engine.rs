//! Reaching the daemon through the host's `docker` program.

use std::time::Duration;

use serde_json::Value as Json;
use stead_builtins::program::{Shell, script};
use stead_builtins::remote::{Remote, Sections, expand};
use stead_host::{Input, Script};
use stead_module::{Arg, Args, Context, Failure, Spec};

use crate::Result;
use crate::http::{Request, Response, minor_version};

const CONNECTION_ARGS: &[Arg] = &[
    Arg::str("docker_host").aliases(&["docker_url"]),
    Arg::str("api_version").aliases(&["docker_api_version"]).default("auto"),
    Arg::bool("tls").default("false").env(&["DOCKER_TLS"]),
    Arg::bool("validate_certs").aliases(&["tls_verify"]).default("false"),
    Arg::path("ca_path").aliases(&["ca_cert", "tls_ca_cert", "cacert_path"]),
    Arg::path("client_cert").aliases(&["tls_client_cert", "cert_path"]),
    Arg::path("client_key").aliases(&["tls_client_key", "key_path"]),
    Arg::str("tls_hostname").unsupported(),
];

const API_ARGS: &[Arg] = &[
    Arg::int("timeout").default("60").env(&["DOCKER_TIMEOUT"]),
    // The program always uses the system's ssh.
    Arg::bool("use_ssh_client"),
    Arg::bool("debug"),
];

const DOCKER: &str = r#"docker=${_p:-docker}; _need "$docker"
[ -n "$context" ] || : "${host:=${DOCKER_HOST:-unix:///var/run/docker.sock}}"
[ -z "$api" ] || export DOCKER_API_VERSION="$api"
_docker() {
"$docker" ${host:+"--host=$host"} ${context:+"--context=$context"} $tls ${ca:+"--tlscacert=$ca"} \
${cert:+"--tlscert=$cert"} ${key:+"--tlskey=$key"} "$@"
}"#;

/// The daemon gives up on a request when its input ends, so that is held open until it has answered.
const DIAL: &str = r#"_s rest
{ sh -c 'echo $$; cat; exec sleep 2147483'; :; } 2>/dev/null |
{ read -r _holder; _docker system dial-stdio; _rc=$?; kill "$_holder"; exit $_rc; }"#;

/// For a module that runs the program.
pub(crate) fn program_spec(name: &'static str, own: &[Arg]) -> Spec {
    Spec::new(name)
        .args(own)
        .args(CONNECTION_ARGS)
        .required_together(&["client_cert", "client_key"])
        .action_group("community.docker.docker")
}

/// For a module that talks to the API.
pub(crate) fn spec(name: &'static str, own: &[Arg]) -> Spec {
    program_spec(name, own).args(API_ARGS)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Object {
    Container,
    Image,
    Network,
    Volume,
}

#[derive(Clone, Copy)]
pub(crate) struct Engine<'a> {
    pub(crate) remote: Remote<'a>,
    args: &'a Args,
}

impl Object {
    pub(crate) fn noun(self) -> &'static str {
        match self {
            Self::Container => "container",
            Self::Image => "image",
            Self::Network => "network",
            Self::Volume => "volume",
        }
    }

    pub(crate) fn inspection(self, name: &str) -> Request {
        let path = match self {
            Self::Container => "/containers/{}/json",
            Self::Image => "/images/{}/json",
            Self::Network => "/networks/{}",
            Self::Volume => "/volumes/{}",
        };
        Request::new("GET", path, name)
    }

    /// The daemon also takes the start of an ID, so that `db` may find some other container. Here
    /// it takes the 12 digits that `docker ps` shows.
    pub(crate) fn found(self, name: &str, response: &Response) -> Result<Option<Json>> {
        let is_ambiguous =
            || String::from_utf8_lossy(&response.body).to_lowercase().contains("multiple ids");
        if response.status == 404 || response.status >= 400 && is_ambiguous() {
            return Ok(None);
        }
        let found = response.checked(&format!("inspect the {} {name}", self.noun()))?;
        let is_meant = self == Self::Image
            || text(&found["Name"]).trim_start_matches('/') == name.trim_start_matches('/')
            || name.len() >= 12 && text(&found["Id"]).starts_with(name);
        Ok(is_meant.then_some(found))
    }
}

/// Empty if it is no text.
pub(crate) fn text(json: &Json) -> &str {
    json.as_str().unwrap_or_default()
}

/// The argument that names what a task is about.
pub(crate) fn subject<'a>(args: &'a Args, argument: &str) -> Result<&'a str> {
    match args.text(argument) {
        "" => Err(args.error(argument, format!("`{argument}` is empty")).into()),
        name => Ok(name),
    }
}

impl<'a> Engine<'a> {
    pub(crate) fn of(args: &'a Args, context: &'a dyn Context) -> Result<Self> {
        if !matches!(args.text("api_version"), "auto")
            && minor_version(args.text("api_version")).is_none()
        {
            return Err(args
                .error("api_version", "`api_version` must be `auto`, or as 1.44")
                .into());
        }
        Ok(Self { remote: Remote::of(context)?, args })
    }

    fn api_version(self) -> Option<&'a str> {
        self.args.str("api_version").filter(|version| *version != "auto")
    }

    /// The minor version of the API in use.
    pub(crate) fn version(self, response: &Response) -> u32 {
        self.api_version().and_then(minor_version).unwrap_or(response.version)
    }

    /// A script in which `_docker` runs the program.
    pub(crate) fn script(self) -> Script {
        let args = self.args;
        let (host, is_secure) = match args.text("docker_host").split_once("://") {
            Some(("unix" | "http+unix", path)) => {
                (format!("unix:///{}", path.trim_start_matches('/')), false)
            }
            Some((scheme @ ("http" | "https"), address)) => {
                (format!("tcp://{address}"), scheme == "https")
            }
            _ => (args.text("docker_host").to_owned(), false),
        };
        let tls = match (args.flag("validate_certs"), args.flag("tls") || is_secure) {
            (true, _) => "--tlsverify",
            (false, true) => "--tls",
            (false, false) => "",
        };
        let script = script()
            .var("host", host)
            .var("tls", tls)
            .var("context", args.text("cli_context"))
            .var("api", self.api_version().unwrap_or_default())
            .path("ca", args.text("ca_path"))
            .path("cert", args.text("client_cert"))
            .path("key", args.text("client_key"));
        expand(script, args.text("docker_cli")).then(DOCKER)
    }

    /// Runs `first`, which comes from [`Engine::script`], and then the requests, in one round trip.
    pub(crate) fn exchange(
        self,
        first: Script,
        requests: &[Request],
        doing: &str,
    ) -> Result<(Sections, Vec<Response>)> {
        let prefix = self.api_version().map(|version| format!("/v{version}")).unwrap_or_default();
        let mut script = first.then(DIAL);
        let limit = self
            .args
            .int("timeout")
            .and_then(|seconds| seconds.try_into().ok())
            .filter(|seconds| *seconds > 0);
        if let Some(seconds) = limit.filter(|_| !requests.iter().any(|request| request.is_slow)) {
            script = script.timeout(Duration::from_secs(seconds));
        }
        let input = Request::encode(requests, &prefix);
        let output = self.remote.host.run_with(&script, Input::Bytes(input.as_bytes()))?;
        let found = Sections::parse(&output.stdout);
        let responses = Response::decode(found.rest.as_deref().unwrap_or_default());
        if responses.len() == requests.len() {
            return Ok((found, responses));
        }
        responses.iter().try_for_each(|response| response.checked(doing).map(drop))?;
        let failure = stead_builtins::remote::failure(doing, &output);
        Err(match output.stderr_text().to_lowercase() {
            said if said.contains("permission denied") => {
                failure.hint("the task may need `become: true`")
            }
            said if said.contains(".sock") => {
                failure.hint("check that the Docker daemon is running")
            }
            _ => failure,
        })
    }

    pub(crate) fn ask(self, requests: &[Request]) -> Result<Vec<Response>> {
        Ok(self.exchange(self.script(), requests, "talk to Docker")?.1)
    }

    pub(crate) fn send(self, request: Request) -> Result<Response> {
        self.ask(&[request])?.pop().ok_or_else(|| Failure::new("Docker gave no answer"))
    }

    /// A request that must succeed.
    pub(crate) fn call(self, doing: &str, request: Request) -> Result<Json> {
        self.send(request)?.checked(doing)
    }

    pub(crate) fn inspect(self, object: Object, name: &str) -> Result<Option<Json>> {
        object.found(name, &self.send(object.inspection(name))?)
    }
}
