//! A stream that does not wait for ever.

use std::io::{self, ErrorKind, Read, Write};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use rustix::net::RecvFlags;
use rustix::net::sockopt::{Timeout, set_socket_timeout};
use stead_core::{Cancel, lock};
use stead_host::Stream;

/// The server gives up on a request after a minute.
const REQUEST_LIMIT: Duration = Duration::from_secs(75);
/// As often as kubectl pings.
const LONG_READ: Duration = Duration::from_secs(5);
const CANCEL_CHECK: Duration = Duration::from_millis(200);

/// How long an exchange may take.
#[derive(Clone, Copy)]
pub(crate) struct Patience {
    silence: Duration,
    whole: Duration,
}

impl Patience {
    /// Long enough for a large answer over a slow line.
    pub(super) const USUAL: Self = Self { silence: REQUEST_LIMIT, whole: Duration::from_mins(15) };
    pub(crate) const ENDLESS: Self = Self::at_most(Duration::MAX);

    pub(crate) const fn at_most(whole: Duration) -> Self {
        Self { silence: Duration::MAX, whole }
    }
}

/// Its clones are the same socket: one lies under TLS, and one is kept to steer it.
#[derive(Clone)]
pub(super) struct Socket {
    pub(super) stream: Arc<Stream>,
    exchange: Arc<Mutex<(Cancel, Patience, Instant)>>,
    longest_read: Arc<OnceLock<Duration>>,
}

impl Socket {
    pub(super) fn new(stream: Stream, cancel: &Cancel) -> io::Result<Self> {
        for direction in [Timeout::Recv, Timeout::Send] {
            set_socket_timeout(&stream, direction, Some(CANCEL_CHECK))?;
        }
        let exchange = Mutex::new((cancel.clone(), Patience::USUAL, Instant::now()));
        Ok(Self { stream: stream.into(), exchange: exchange.into(), longest_read: Arc::default() })
    }

    pub(super) fn begin(&self, cancel: &Cancel, patience: Patience) {
        *lock(&self.exchange) = (cancel.clone(), patience, Instant::now());
    }

    /// From now on a read that waits for long fails with `WouldBlock`, and can be repeated.
    pub(super) fn interrupt_long_reads(&self) {
        self.longest_read.get_or_init(|| LONG_READ);
    }

    /// Whether the other side has neither closed it nor said anything unasked.
    pub(super) fn is_quiet(&self) -> bool {
        let flags = RecvFlags::PEEK | RecvFlags::DONTWAIT;
        rustix::net::recv(&self.stream, &mut [0; 1], flags).err() == Some(rustix::io::Errno::AGAIN)
    }

    fn patiently(
        &self,
        longest: Option<Duration>,
        mut io: impl FnMut(&Stream) -> io::Result<usize>,
    ) -> io::Result<usize> {
        let (cancel, patience, begun) = lock(&self.exchange).clone();
        let over = |what, limit: Duration| {
            io::Error::new(ErrorKind::TimedOut, format!("no {what} in {} s", limit.as_secs()))
        };
        let started = Instant::now();
        loop {
            if begun.elapsed() > patience.whole {
                return Err(over("end", patience.whole));
            }
            match io(&self.stream) {
                Err(e) if matches!(e.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
                // An answer that is on its way is taken, but not one that goes on and on.
                done if begun.elapsed() < CANCEL_CHECK || !cancel.is_cancelled() => return done,
                _ => {}
            }
            cancel.check().map_err(io::Error::other)?;
            if started.elapsed() > patience.silence {
                return Err(over("answer", patience.silence));
            } else if longest.is_some_and(|longest| started.elapsed() > longest) {
                return Err(ErrorKind::WouldBlock.into());
            }
        }
    }
}

impl Read for Socket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.patiently(self.longest_read.get().copied(), |mut stream| stream.read(buffer))
    }
}

impl Write for Socket {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.patiently(None, |mut stream| stream.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
