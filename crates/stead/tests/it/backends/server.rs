//! A server for the http backend, with one state and one lock. `xtask` uses this file too.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};

use stead_core::lock;

/// `me:secret`
const LOGIN: &str = "Basic bWU6c2VjcmV0";

#[derive(Default)]
pub(crate) struct Stored {
    pub(crate) state: Vec<u8>,
    pub(crate) lock: Option<Vec<u8>>,
    /// How many more writes succeed.
    pub(crate) writes_left: Option<usize>,
}

pub(crate) struct Server {
    pub(crate) url: String,
    stored: Arc<Mutex<Stored>>,
}

impl Server {
    pub(crate) fn start(listener: TcpListener) -> io::Result<Self> {
        let url = format!("http://{}/state", listener.local_addr()?);
        let stored = Arc::<Mutex<Stored>>::default();
        let shared = Arc::clone(&stored);
        std::thread::spawn(move || {
            for connection in listener.incoming().flatten() {
                let _ = serve(&connection, &shared);
            }
        });
        Ok(Self { url, stored })
    }

    /// All but the password, which is `secret`.
    pub(crate) fn arguments(&self) -> String {
        let url = &self.url;
        format!(
            "address = \"{url}\"\nlock_address = \"{url}\"\nunlock_address = \"{url}\"\n\
             username = \"me\"\nretry_max = 0\nheaders = {{ X-Team = \"a \\\"b\\\"\" }}\n"
        )
    }

    pub(crate) fn stored(&self) -> MutexGuard<'_, Stored> {
        lock(&self.stored)
    }
}

fn serve(mut connection: &TcpStream, stored: &Mutex<Stored>) -> io::Result<()> {
    let mut reader = BufReader::new(connection);
    let lines = reader.by_ref().lines().map_while(Result::ok);
    let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    let header = |name: &str| {
        let mut headers = head.iter().filter_map(|line| line.split_once(": "));
        headers.find(|it| it.0.eq_ignore_ascii_case(name)).map(|it| it.1)
    };
    let mut body = vec![0; header("content-length").and_then(|it| it.parse().ok()).unwrap_or(0)];
    reader.read_exact(&mut body)?;
    let (status, body) = match head.first() {
        Some(request) if header("authorization") == Some(LOGIN) => {
            answer(request, body, &mut lock(stored))
        }
        _ => (401, Vec::new()),
    };
    let head = format!(
        "HTTP/1.1 {status} -\r\nConnection: close\r\nContent-Length: {}\r\n\r\n",
        body.len()
    );
    connection.write_all(&[head.into_bytes(), body].concat())
}

fn answer(request: &str, body: Vec<u8>, stored: &mut Stored) -> (u16, Vec<u8>) {
    let id = |json: &[u8]| {
        Some(serde_json::from_slice::<serde_json::Value>(json).ok()?["ID"].as_str()?.to_owned())
    };
    let holder = stored.lock.as_deref().and_then(id);
    match request.split(' ').next().unwrap_or_default() {
        "GET" if stored.state.is_empty() => return (404, Vec::new()),
        "GET" => return (200, stored.state.clone()),
        "POST" if stored.writes_left == Some(0) => return (503, Vec::new()),
        "POST" if holder.as_ref().is_none_or(|id| request.contains(&format!("?ID={id} "))) => {
            stored.writes_left = stored.writes_left.map(|left| left - 1);
            stored.state = body;
        }
        "LOCK" if holder.is_none() => stored.lock = Some(body),
        "UNLOCK" if holder.is_none() || holder == id(&body) => stored.lock = None,
        _ => return (423, stored.lock.clone().unwrap_or_default()),
    }
    (200, Vec::new())
}
