//! A bare client, so that no test here depends on the real one.

use std::ops::Deref;

use reqwest::Method;
use reqwest::blocking::{Client, RequestBuilder};
use serde_json::Value;
use stead_sandbox::{Options, Sandbox};

pub(crate) struct Lab {
    sandbox: Sandbox,
    client: Client,
}

#[derive(Debug)]
pub(crate) struct Reply {
    pub(crate) status: u16,
    pub(crate) reason: String,
    pub(crate) body: Value,
}

impl Lab {
    pub(crate) fn new() -> Self {
        Self::with(|_| {})
    }

    #[expect(deprecated, reason = "ring is the provider that the workspace builds")]
    pub(crate) fn with(adjust: impl FnOnce(&mut Options)) -> Self {
        let mut options = Options { time_scale: 0.0, ..Options::for_tests() };
        adjust(&mut options);
        let sandbox = Sandbox::start(options).expect("the sandbox starts");
        drop(rustls::crypto::ring::default_provider().install_default());
        let authority =
            reqwest::Certificate::from_pem(sandbox.ca_certificate().as_bytes()).expect("it is PEM");
        let client =
            Client::builder().no_proxy().tls_certs_only([authority]).build().expect("a client");
        Self { sandbox, client }
    }

    /// A request with no credentials, from `METHOD /path` and `a=b&c=d`, not yet escaped. `~` is `/nodes/pve1`.
    pub(crate) fn request(&self, line: &str, params: &str) -> RequestBuilder {
        let (method, path) = line.split_once(' ').expect("a method and a path");
        let method: Method = method.parse().expect("a method");
        let prefix = if path.starts_with("/sandbox/") { "" } else { "/api2/json" };
        let url = format!("{}{prefix}{}", self.url(), path.replace('~', "/nodes/pve1"));
        let pairs = params.split('&').filter_map(|pair| pair.split_once('='));
        let params = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
        if matches!(method, Method::GET | Method::DELETE) {
            self.client.request(method, format!("{url}?{params}"))
        } else {
            self.client.request(method, url).body(params)
        }
    }

    pub(crate) fn call_as(&self, token: &str, line: &str, params: &str) -> Reply {
        send(self.request(line, params).header("Authorization", format!("PVEAPIToken={token}")))
    }

    pub(crate) fn call(&self, line: &str, params: &str) -> Reply {
        self.call_as(&self.token(), line, params)
    }
}

impl Lab {
    /// The exit status of the task that a call starts.
    #[track_caller]
    pub(crate) fn task(&self, line: &str, params: &str) -> String {
        self.outcome(&self.call(line, params).data())
    }

    #[track_caller]
    pub(crate) fn outcome(&self, upid: &Value) -> String {
        self.settle();
        let status = self.call(&format!("GET {}/status", task_path(upid)), "").data();
        status["exitstatus"].as_str().unwrap_or("running").to_owned()
    }

    /// Makes a call that must succeed, along with its task if it starts one.
    #[track_caller]
    pub(crate) fn ok(&self, line: &str, params: &str) -> Value {
        let data = self.call(line, params).data();
        if data.as_str().is_some_and(|text| text.starts_with("UPID:")) {
            assert_eq!(self.outcome(&data), "OK", "{line} {params}");
        }
        data
    }

    /// A new user's token without privilege separation, given `path=Role` grants apart by spaces.
    #[track_caller]
    pub(crate) fn user(&self, name: &str, grants: &str) -> String {
        self.ok("POST /access/users", &format!("userid={name}@pve"));
        for (path, role) in grants.split(' ').filter_map(|grant| grant.split_once('=')) {
            self.ok("PUT /access/acl", &format!("path={path}&roles={role}&users={name}@pve"));
        }
        let token = self.ok(&format!("POST /access/users/{name}@pve/token/test"), "privsep=0");
        format!("{name}@pve!test={}", token["value"].as_str().expect("a secret"))
    }

    /// A linked clone of the template.
    #[track_caller]
    pub(crate) fn clone_vm(&self, vmid: u32) {
        self.ok("POST ~/qemu/9000/clone", &format!("newid={vmid}&name=vm{vmid}"));
    }

    /// A container from a Debian template, with a root of 4 GiB unless `params` say otherwise.
    #[track_caller]
    pub(crate) fn container(&self, vmid: u32, params: &str) {
        self.place_file("pve1", "/var/lib/vz/template/cache/debian-13.tar.zst", 1).unwrap();
        let source = "ostemplate=local:vztmpl/debian-13.tar.zst&storage=local-lvm";
        self.ok("POST ~/lxc", &format!("vmid={vmid}&{source}&{params}"));
    }

    #[track_caller]
    pub(crate) fn container_config(&self, vmid: u32) -> Value {
        self.ok(&format!("GET ~/lxc/{vmid}/config"), "current=1")
    }

    /// The ids of the volumes on a storage of `pve1`, but for the template's, in order.
    #[track_caller]
    pub(crate) fn volumes(&self, storage: &str) -> Vec<String> {
        let list = self.ok(&format!("GET ~/storage/{storage}/content"), "");
        let own = list
            .as_array()
            .unwrap()
            .iter()
            .filter(|entry| entry["vmid"].as_u64().is_some_and(|id| id != 9000));
        let mut volids: Vec<_> =
            own.map(|entry| entry["volid"].as_str().unwrap().to_owned()).collect();
        volids.sort();
        volids
    }

    #[track_caller]
    pub(crate) fn config(&self, vmid: u32) -> Value {
        self.ok(&format!("GET ~/qemu/{vmid}/config"), "current=1")
    }
}

pub(crate) fn task_path(upid: &Value) -> String {
    let upid = upid.as_str().expect("a task id");
    format!("/nodes/{}/tasks/{upid}", upid.split(':').nth(1).expect("a node"))
}

impl Deref for Lab {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

pub(crate) fn send(request: RequestBuilder) -> Reply {
    let response = request.send().expect("an answer");
    let status = response.status();
    let reason = match response.extensions().get::<hyper::ext::ReasonPhrase>() {
        Some(phrase) => String::from_utf8_lossy(phrase.as_bytes()).into_owned(),
        None => status.canonical_reason().unwrap_or_default().to_owned(),
    };
    let text = response.text().expect("a body");
    Reply {
        status: status.as_u16(),
        reason,
        body: serde_json::from_str(&text).unwrap_or(Value::String(text)),
    }
}

impl Reply {
    #[track_caller]
    pub(crate) fn data(mut self) -> Value {
        assert_eq!(self.status, 200, "{self:?}");
        self.body["data"].take()
    }

    pub(crate) fn line(&self) -> String {
        format!("{} {}", self.status, self.reason)
    }
}
