//! gRPC over a Unix socket, for callers on ordinary threads.

use std::error::Error;
use std::path::Path;
use std::pin::pin;
use std::time::Duration;

use bytes::Bytes;
use h2::client::SendRequest;
use tokio::runtime::Runtime;

/// The most that a plugin made with the Go SDKs will send.
const MESSAGE_MIB: usize = 256;
const WINDOW: u32 = 4 << 20;
const TICK: Duration = Duration::from_millis(100);
const UNIMPLEMENTED: &str = "12";

pub(super) enum Failure {
    /// The plugin is from before this method.
    Unimplemented,
    Refused(String),
    Lost,
}

impl From<h2::Error> for Failure {
    fn from(_: h2::Error) -> Self {
        Self::Lost
    }
}

pub(super) struct Channel {
    sender: SendRequest<Bytes>,
    runtime: Runtime,
}

impl Channel {
    pub(super) fn connect(socket: &Path) -> Result<Self, Box<dyn Error>> {
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let stream = runtime.block_on(tokio::net::UnixStream::connect(socket))?;
        let mut builder = h2::client::Builder::new();
        builder.initial_window_size(WINDOW).initial_connection_window_size(WINDOW);
        let (sender, connection) = runtime.block_on(builder.handshake(stream))?;
        runtime.spawn(connection);
        Ok(Self { sender, runtime })
    }

    /// `tick` is called now and then while the answer is outstanding.
    pub(super) fn call(
        &self,
        method: &str,
        request: &[u8],
        tick: &dyn Fn(),
    ) -> Result<Vec<u8>, Failure> {
        let mut answer =
            pin!(exchange(self.sender.clone(), method.to_owned(), frame(request), true));
        loop {
            match self.runtime.block_on(async { tokio::time::timeout(TICK, &mut answer).await }) {
                Ok(answer) => return answer,
                Err(_) => tick(),
            }
        }
    }

    /// Calls a method that takes nothing, and drops whatever it sends back.
    pub(super) fn notify(&self, method: &str) {
        self.runtime.spawn(exchange(self.sender.clone(), method.to_owned(), frame(&[]), false));
    }
}

fn frame(message: &[u8]) -> Bytes {
    let length = u32::try_from(message.len()).unwrap_or(u32::MAX).to_be_bytes();
    [&[0], &length[..], message].concat().into()
}

async fn exchange(
    sender: SendRequest<Bytes>,
    method: String,
    body: Bytes,
    keep: bool,
) -> Result<Vec<u8>, Failure> {
    let request = http::Request::post(format!("http://localhost/{method}"))
        .header("content-type", "application/grpc")
        .header("te", "trailers")
        .body(())
        .map_err(|error| Failure::Refused(error.to_string()))?;
    let (response, mut stream) = sender.ready().await?.send_request(request, false)?;
    // A plugin that lacks the method may answer before it has read this.
    drop(stream.send_data(body, true));
    let (head, mut body) = response.await?.into_parts();
    let mut received = Vec::new();
    while !head.headers.contains_key("grpc-status")
        && let Some(chunk) = body.data().await.transpose()?
    {
        body.flow_control().release_capacity(chunk.len())?;
        received.extend(if keep { &chunk[..] } else { &[] });
        if received.len() > MESSAGE_MIB << 20 {
            return Err(Failure::Refused(format!("its answer is larger than {MESSAGE_MIB} MiB")));
        }
    }
    let trailers = if head.headers.contains_key("grpc-status") {
        head.headers
    } else {
        body.trailers().await?.unwrap_or_default()
    };
    let text = |name| trailers.get(name).and_then(|value| value.to_str().ok());
    match (text("grpc-status"), received.split_first_chunk()) {
        (Some("0"), Some(([0, _, _, _, _], message))) => Ok(message.to_vec()),
        (Some(UNIMPLEMENTED), _) => Err(Failure::Unimplemented),
        (Some(code), _) => {
            let said = percent_encoding::percent_decode_str(text("grpc-message").unwrap_or(code));
            Err(Failure::Refused(said.decode_utf8_lossy().into_owned()))
        }
        (None, _) => Err(Failure::Lost),
    }
}
