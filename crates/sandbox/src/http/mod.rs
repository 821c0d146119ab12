//! The listeners, one per node, and the life of a connection.

mod control;
mod decode;
mod exchange;
mod tls;
mod upload;

use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use http::header::{CONNECTION, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::TcpStream;
use tokio::sync::oneshot;
use tokio_rustls::TlsAcceptor;

pub(crate) use tls::Certificates;
pub(crate) use upload::Upload;

use crate::cx::Shared;

/// Not scaled: clients size their pools by it.
const IDLE_CLOSE: Duration = Duration::from_secs(5);
const REQUESTS_PER_CONNECTION: u32 = 100;

pub(crate) struct Server {
    pub(crate) addresses: Vec<SocketAddr>,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Server {
    pub(crate) fn start(shared: &Arc<Shared>, certificates: &Certificates) -> io::Result<Self> {
        let acceptor = certificates.acceptor().map_err(io::Error::other)?;
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .thread_name("sandbox")
            .build()?;
        let mut addresses = Vec::new();
        for (index, node) in shared.options.node_names().into_iter().enumerate() {
            let port = if index == 0 { shared.options.port } else { 0 };
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
            listener.set_nonblocking(true)?;
            addresses.push(listener.local_addr()?);
            let _inside = runtime.enter();
            let listener = tokio::net::TcpListener::from_std(listener)?;
            runtime.spawn(accept(listener, acceptor.clone(), Arc::clone(shared), node));
        }
        let (stop, stopped) = oneshot::channel();
        let thread = thread::Builder::new()
            .name("sandbox".into())
            .spawn(move || drop(runtime.block_on(stopped)))?;
        Ok(Self { addresses, running: Some((stop, thread)) })
    }

    /// Closes the listeners and connections, and waits for the handlers at work.
    pub(crate) fn stop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            // A panic there has been reported already, and this runs in a destructor.
            drop(thread.join());
        }
    }
}

async fn accept(
    listener: tokio::net::TcpListener,
    acceptor: TlsAcceptor,
    shared: Arc<Shared>,
    node: String,
) {
    loop {
        match listener.accept().await {
            Ok((stream, _)) => drop(tokio::spawn(serve(
                stream,
                acceptor.clone(),
                Arc::clone(&shared),
                node.clone(),
            ))),
            // Out of descriptors, most likely: wait for connections to close.
            Err(_) => tokio::time::sleep(Duration::from_millis(50)).await,
        }
    }
}

async fn serve(
    stream: TcpStream,
    acceptor: TlsAcceptor,
    shared: Arc<Shared>,
    node: String,
) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let stream = tokio::time::timeout(4 * IDLE_CLOSE, acceptor.accept(stream)).await??;
    let served = AtomicU32::new(0);
    let service = service_fn(|request| async {
        let mut response = exchange::answer(&shared, &node, request).await?;
        let last = served.fetch_add(1, Ordering::Relaxed) + 1 >= REQUESTS_PER_CONNECTION;
        let keep = if last || response.status().as_u16() >= 400 { "close" } else { "Keep-Alive" };
        response.headers_mut().insert(CONNECTION, HeaderValue::from_static(keep));
        Ok::<_, io::Error>(response)
    });
    http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(IDLE_CLOSE)
        .max_headers(64)
        .title_case_headers(true)
        .serve_connection(TokioIo::new(stream), service)
        .await
        .map_err(io::Error::other)
}
