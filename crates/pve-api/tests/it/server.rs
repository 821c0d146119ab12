use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener};
use std::sync::{Arc, Mutex};

use rustls::pki_types::PrivatePkcs8KeyDer;
use stead_core::lock;
use stead_pve_api::{Credentials, Endpoint, Settings};

/// The status line after `HTTP/1.1`, and the body.
pub(crate) type Answer = (&'static str, String);

/// Reads the request and closes the connection.
pub(crate) const HANG_UP: Answer = ("", String::new());

pub(crate) fn ok(data: &str) -> Answer {
    ("200 OK", format!(r#"{{"data":{data}}}"#))
}

/// Gives each connection the next of its answers.
pub(crate) struct Server {
    address: SocketAddr,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Server {
    pub(crate) fn start(answers: Vec<Answer>) -> Self {
        let identity = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
        let key = PrivatePkcs8KeyDer::from(identity.signing_key.serialize_der());
        #[allow(deprecated, reason = "ring builds with a C compiler alone")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls = rustls::ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![identity.cert.der().clone()], key.into());
        let tls = Arc::new(tls.unwrap());
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { address: listener.local_addr().unwrap(), requests: Arc::default() };
        let requests = Arc::clone(&server.requests);
        std::thread::spawn(move || {
            for ((status, body), socket) in answers.into_iter().zip(listener.incoming()) {
                let connection = rustls::ServerConnection::new(Arc::clone(&tls)).unwrap();
                let mut stream = rustls::StreamOwned::new(connection, socket.unwrap());
                let Ok(request) = read_request(&mut stream) else { continue };
                lock(&requests).push(request);
                if !status.is_empty() {
                    let head = format!("Connection: close\r\nContent-Length: {}", body.len());
                    let answer = format!("HTTP/1.1 {status}\r\n{head}\r\n\r\n{body}");
                    stream.write_all(answer.as_bytes()).unwrap();
                }
            }
        });
        server
    }

    pub(crate) fn settings(&self) -> Settings {
        let endpoint = Endpoint::parse(&format!("https://{}", self.address)).unwrap();
        let mut settings =
            Settings::new(endpoint, Credentials::token("root@pam!t1=hunter2").unwrap());
        settings.tls.insecure = true;
        settings
    }

    pub(crate) fn requests(&self) -> Vec<String> {
        lock(&self.requests).clone()
    }
}

fn read_request(stream: impl Read) -> io::Result<String> {
    let mut stream = BufReader::new(stream);
    let mut request = String::new();
    while !request.ends_with("\r\n\r\n") {
        if stream.read_line(&mut request)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    let length = request.lines().find_map(|line| line.strip_prefix("content-length: "));
    let length = length.map_or(0, |length| length.parse().unwrap());
    stream.take(length).read_to_string(&mut request)?;
    Ok(request)
}
