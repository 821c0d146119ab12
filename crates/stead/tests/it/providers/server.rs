//! A web server on loopback that serves what a test puts there.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

#[derive(Default)]
struct Site {
    files: BTreeMap<String, Vec<u8>>,
    failing: BTreeSet<String>,
    /// Each request's path, and whether it carried credentials.
    log: Vec<(String, bool)>,
}

pub(super) struct Server {
    port: u16,
    site: Arc<Mutex<Site>>,
}

impl Server {
    pub(super) fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { port: listener.local_addr().unwrap().port(), site: Arc::default() };
        let site = Arc::clone(&server.site);
        std::thread::spawn(move || listener.incoming().for_each(|it| answer(&it.unwrap(), &site)));
        server
    }

    pub(super) fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }

    /// The CLI configuration that makes this server the registry `registry.test`.
    pub(super) fn as_registry(&self) -> String {
        let (providers, modules) = (self.url("/providers"), self.url("/modules/"));
        format!(
            "host \"registry.test\" {{\n  services = {{ \"providers.v1\" = \"{providers}\", \"modules.v1\" = \"{modules}\" }}\n}}\n\
             # A comment\ncredentials \"registry.test\" {{ token = \"hush\" }}\n"
        )
    }

    pub(super) fn put(&self, path: &str, content: impl Into<Vec<u8>>) -> &Self {
        self.site.lock().unwrap().files.insert(path.to_owned(), content.into());
        self
    }

    pub(super) fn fail_once(&self, path: &str) {
        self.site.lock().unwrap().failing.insert(path.to_owned());
    }

    /// The requests since the last call.
    pub(super) fn requests(&self) -> Vec<(String, bool)> {
        std::mem::take(&mut self.site.lock().unwrap().log)
    }
}

fn answer(mut stream: &TcpStream, site: &Mutex<Site>) {
    let lines = BufReader::new(stream).lines().map_while(Result::ok);
    let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    let path = head[0].split([' ', '?']).nth(1).unwrap();
    let mut site = site.lock().unwrap();
    site.log.push((
        path.to_owned(),
        head.iter().any(|it| it.to_lowercase().starts_with("authorization")),
    ));
    let (status, body) = match (site.failing.remove(path), site.files.get(path)) {
        (true, _) => ("503 Service Unavailable", &[][..]),
        (_, Some(body)) => ("200 OK", &body[..]),
        (_, None) => ("404 Not Found", &[][..]),
    };
    let head =
        format!("HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n", body.len());
    drop(stream.write_all(&[head.as_bytes(), body].concat()));
}
