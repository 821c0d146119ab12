use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value as Json, json};
use stead_core::{Cancel, Env, lock};
use stead_host::{Connector, SystemConnector, Target};
use stead_module::{Outcome, Registry, Standalone};
use stead_template::{Dict, Value};

type Script = dyn Fn(&str, usize) -> String + Send + Sync;

/// It knows the kind Pod. All else is answered by a script, which is given the request's method
/// and target, and how often that has come before.
pub(crate) struct Server {
    pub(crate) url: String,
    /// Each with the number of its connection.
    requests: Arc<Mutex<Vec<(usize, String)>>>,
    registry: Registry,
    context: Standalone,
}

impl Server {
    pub(crate) fn start(script: impl Fn(&str, usize) -> String + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a free port");
        let url = format!("http://{}", listener.local_addr().expect("an address"));
        let (requests, script): (Arc<Mutex<_>>, Arc<Script>) = (Arc::default(), Arc::new(script));
        let log = Arc::clone(&requests);
        thread::spawn(move || {
            for (number, stream) in listener.incoming().flatten().enumerate() {
                let (log, script) = (Arc::clone(&log), Arc::clone(&script));
                thread::spawn(move || serve(number, &stream, &log, &*script));
            }
        });
        let mut registry = Registry::default();
        stead_k8s::register(&mut registry);
        let connector = SystemConnector::new(Env::default(), Cancel::default());
        let host = connector.host(&Target::local("localhost")).expect("a local host");
        Self { url, requests, registry, context: Standalone::new(host) }
    }

    /// Runs a module on the pods of the namespace `a`.
    pub(crate) fn run(&self, module: &str, args: Json) -> Outcome {
        let mut given: Dict = Value::from(args).as_dict().cloned().unwrap_or_default();
        given.extend([("host", self.url.as_str()), ("api_key", "hush"), ("namespace", "a")]);
        let module = self.registry.module(module).expect("a module");
        given.extend(module.spec.arg("kind").map(|_| ("kind", "Pod")));
        self.context.run(&*module.code, &given)
    }

    pub(crate) fn failure(&self, module: &str, args: Json) -> String {
        self.run(module, args).failure.expect("a failure").message()
    }

    pub(crate) fn count(&self, text: &str) -> usize {
        lock(&self.requests).iter().filter(|(_, request)| request.contains(text)).count()
    }

    pub(crate) fn connections(&self) -> usize {
        lock(&self.requests).iter().map(|(number, _)| number + 1).max().unwrap_or_default()
    }
}

/// An empty answer closes the connection.
fn serve(
    number: usize,
    mut stream: &TcpStream,
    log: &Mutex<Vec<(usize, String)>>,
    script: &Script,
) -> Option<()> {
    let mut reader = BufReader::new(stream);
    loop {
        let head: Vec<String> =
            (&mut reader).lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
        let length =
            head.iter().find_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok())?;
        reader.read_exact(&mut vec![0; length]).ok()?;
        let request = head[0].trim_end_matches(" HTTP/1.1");
        let earlier = lock(log).iter().filter(|(_, own)| own == request).count();
        lock(log).push((number, request.to_owned()));
        let answer = match request {
            "GET /api/v1" => {
                ok(json!({"resources": [{"name": "pods", "kind": "Pod", "namespaced": true}]}))
            }
            _ => script(request, earlier),
        };
        (!answer.is_empty()).then(|| stream.write_all(answer.as_bytes()).ok())??;
    }
}

/// `status` may go on with more headers.
pub(crate) fn answer(status: &str, body: impl std::fmt::Display) -> String {
    let body = body.to_string();
    format!("HTTP/1.1 {status}\r\nContent-Length: {}\r\n\r\n{body}", body.len())
}

pub(crate) fn ok(body: impl std::fmt::Display) -> String {
    answer("200 OK", body)
}

pub(crate) fn pod(name: &str, version: &str, ready: bool) -> Json {
    json!({
        "apiVersion": "v1", "kind": "Pod",
        "metadata": {"name": name, "namespace": "a", "uid": name, "resourceVersion": version},
        "status": {"containerStatuses": [{"ready": ready}]},
    })
}
