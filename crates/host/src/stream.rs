use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpStream, ToSocketAddrs};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::time::Duration;

use stead_core::lock;

use crate::pipes::end;

const CONNECT_LIMIT: Duration = Duration::from_secs(10);

/// A duplex byte stream to a TCP address. It is always a socket, so it can be polled, and a
/// shared reference can be read on one thread while it is written on another.
pub struct Stream {
    socket: OwnedFd,
    /// The process at the other end of the socket, if this is a tunnel.
    carrier: Option<Mutex<Child>>,
}

impl Stream {
    pub(crate) fn direct(address: &str, port: u16) -> io::Result<Self> {
        let mut failure = io::Error::other("the name has no address");
        for candidate in (address, port).to_socket_addrs()? {
            match TcpStream::connect_timeout(&candidate, CONNECT_LIMIT) {
                Ok(socket) => {
                    socket.set_nodelay(true)?;
                    return Ok(Self { socket: socket.into(), carrier: None });
                }
                Err(error) => failure = error,
            }
        }
        Err(failure)
    }

    /// A stream to the standard input and output of `command`.
    pub(crate) fn through(mut command: Command) -> io::Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        let theirs = OwnedFd::from(theirs);
        let child =
            command.stdin(theirs.try_clone()?).stdout(theirs).stderr(Stdio::piped()).spawn()?;
        Ok(Self { socket: ours.into(), carrier: Some(Mutex::new(child)) })
    }

    pub fn set_nonblocking(&self, nonblocking: bool) -> io::Result<()> {
        Ok(rustix::io::ioctl_fionbio(&self.socket, nonblocking)?)
    }

    pub fn shutdown(&self, how: Shutdown) -> io::Result<()> {
        let how = match how {
            Shutdown::Read => rustix::net::Shutdown::Read,
            Shutdown::Write => rustix::net::Shutdown::Write,
            Shutdown::Both => rustix::net::Shutdown::Both,
        };
        Ok(rustix::net::shutdown(&self.socket, how)?)
    }

    /// Why a tunnel has ended, in the words of `ssh`. A tunnel that the far side refuses opens
    /// and then ends at once, so ask this after an early end. It answers once.
    pub fn failure(&self) -> Option<String> {
        let mut stderr = lock(self.carrier.as_ref()?).stderr.take()?;
        rustix::io::ioctl_fionbio(&stderr, true).ok()?;
        let mut said = Vec::new();
        // What was read before the pipe ran dry is kept.
        let _ = stderr.read_to_end(&mut said);
        let said = String::from_utf8_lossy(&said).replace('\r', "").trim().to_owned();
        Some(said).filter(|said| !said.is_empty())
    }
}

impl From<UnixStream> for Stream {
    fn from(socket: UnixStream) -> Self {
        Self { socket: socket.into(), carrier: None }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if let Some(carrier) = &self.carrier {
            end(&mut lock(carrier));
        }
    }
}

impl Read for &Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        Ok(rustix::io::read(&self.socket, buffer)?)
    }
}

impl Write for &Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Ok(rustix::io::write(&self.socket, bytes)?)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl AsFd for Stream {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

impl AsRawFd for Stream {
    fn as_raw_fd(&self) -> RawFd {
        self.socket.as_raw_fd()
    }
}
