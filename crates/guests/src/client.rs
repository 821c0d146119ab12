use std::io::{self, IoSlice};
use std::mem::MaybeUninit;
use std::os::fd::BorrowedFd;
use std::os::unix::net::UnixStream;

use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};
use serde::de::DeserializeOwned;
use stead_core::{Diagnostic, Result};

use crate::wire::{self, Answer, Request};
use crate::{Guest, Ids, Route, system};

/// Talks to a keeper, from its own process or from any other of the same user.
#[derive(Clone, Debug)]
pub struct Client {
    socket: String,
}

impl Client {
    pub fn new(socket: impl Into<String>) -> Self {
        Self { socket: socket.into() }
    }

    /// What another process passes to [`Client::new`].
    pub fn socket(&self) -> &str {
        &self.socket
    }

    pub fn ids(&self) -> Result<Ids> {
        self.ask(&Request::Ids)
    }

    pub fn boot(&self, guest: Guest) -> Result<()> {
        self.ask(&Request::Boot(guest))
    }

    /// Ends the guest's processes. Its data stays.
    pub fn halt(&self, id: &str) -> Result<()> {
        self.ask(&Request::Halt { id: id.to_owned() })
    }

    /// Whether no process has run in the guest yet, so that it has only the files that it came with.
    pub fn is_untouched(&self, id: &str) -> Result<bool> {
        self.ask(&Request::IsUntouched { id: id.to_owned() })
    }

    /// Replaces the data named `to` with a copy of that named `from`.
    pub fn copy(&self, from: &str, to: &str) -> Result<()> {
        self.ask(&Request::Copy { from: from.to_owned(), to: to.to_owned() })
    }

    /// Drops `data`, and forgets the guest that last ran on it.
    pub fn erase(&self, data: &str) -> Result<()> {
        self.ask(&Request::Erase { data: data.to_owned() })
    }

    /// Finds a guest by its address or host name.
    pub fn route(&self, host: &str) -> Result<Route> {
        self.ask(&Request::Route { host: host.to_owned() })
    }

    /// Runs a program in a guest, with `streams` as its stdin, stdout and stderr, and gives its exit
    /// code. The default user is the one that cloud-init made.
    pub fn run(
        &self,
        id: &str,
        user: Option<&str>,
        argv: &[String],
        streams: [BorrowedFd<'_>; 3],
    ) -> Result<u8> {
        let (id, user) = (id.to_owned(), user.map(str::to_owned));
        Ok(self.exchange(&Request::Run { id, user, argv: argv.to_vec() }, &streams)?.0)
    }

    /// Connects to a TCP address as the guest sees it.
    pub fn connect(&self, id: &str, address: &str, port: u16) -> Result<UnixStream> {
        let request = Request::Connect { id: id.to_owned(), address: address.to_owned(), port };
        self.exchange(&request, &[]).map(|((), stream)| stream)
    }

    fn ask<T: DeserializeOwned>(&self, request: &Request) -> Result<T> {
        Ok(self.exchange(request, &[])?.0)
    }

    fn exchange<T: DeserializeOwned>(
        &self,
        request: &Request,
        streams: &[BorrowedFd<'_>],
    ) -> Result<(T, UnixStream)> {
        let talk = || -> io::Result<(Answer<T>, UnixStream)> {
            let stream = system::connect(&self.socket)?;
            let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))];
            let mut attached = SendAncillaryBuffer::new(&mut space);
            attached.push(SendAncillaryMessage::ScmRights(streams));
            sendmsg(&stream, &[IoSlice::new(&[0])], &mut attached, SendFlags::empty())?;
            wire::send(&stream, request)?;
            Ok((wire::receive(&stream)?, stream))
        };
        let (answer, stream) = talk().map_err(|error| {
            Diagnostic::error(format!("the sandbox's guests do not answer: {error}"))
                .hint("they end with the `stead sandbox` command that started them")
        })?;
        Ok((answer.map_err(Diagnostic::error)?, stream))
    }
}
