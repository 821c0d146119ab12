//! Answers clients, a thread for each.

use std::io::{self, IoSliceMut};
use std::mem::MaybeUninit;
use std::net::{Shutdown, TcpStream};
use std::os::fd::OwnedFd;
use std::os::unix::net::{UnixListener, UnixStream};

use nix::sys::socket::getsockopt;
use nix::sys::socket::sockopt::PeerCredentials;
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, recvmsg};
use serde::Serialize;
use stead_core::Result;

use super::enter;
use super::keeper::Guests;
use crate::wire::{self, Request};

pub(super) fn serve(listener: &UnixListener, guests: &Guests) {
    std::thread::scope(|scope| {
        for client in listener.incoming().flatten() {
            // A request may leave its thread in a guest's namespaces, so none serves twice.
            scope.spawn(move || answer(&client, guests));
        }
    });
}

fn answer(client: &UnixStream, guests: &Guests) -> io::Result<()> {
    // Anyone on the machine can connect to an abstract socket. Only our own user is root here.
    if getsockopt(client, PeerCredentials)?.uid() != 0 {
        return Ok(());
    }
    let streams = receive_streams(client)?;
    match wire::receive(client)? {
        Request::Ids => reply(client, Ok(guests.ids())),
        Request::Boot(guest) => reply(client, guests.boot(guest)),
        Request::Halt { id } => {
            guests.halt(&id);
            reply(client, Ok(()))
        }
        Request::IsUntouched { id } => reply(client, Ok(guests.is_untouched(&id))),
        Request::Copy { from, to } => reply(client, guests.copy(&from, &to)),
        Request::Erase { data } => reply(client, guests.erase(&data)),
        Request::Route { host } => reply(client, guests.route(&host)),
        Request::Run { id, user, argv } => {
            let program = enter::Program { user, argv, streams };
            reply(client, guests.running(&id).and_then(|guest| enter::run(&guest, program, client)))
        }
        Request::Connect { id, address, port } => {
            match guests.running(&id).and_then(|guest| enter::connect(&guest, &address, port)) {
                Ok(server) => reply(client, Ok(())).and_then(|()| relay(client, &server)),
                Err(error) => reply::<()>(client, Err(error)),
            }
        }
    }
}

fn reply<T: Serialize>(client: &UnixStream, answer: Result<T>) -> io::Result<()> {
    wire::send(client, &answer.map_err(|error| error.to_string()))
}

fn receive_streams(client: &UnixStream) -> io::Result<Vec<OwnedFd>> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))];
    let mut attached = RecvAncillaryBuffer::new(&mut space);
    recvmsg(client, &mut [IoSliceMut::new(&mut [0])], &mut attached, RecvFlags::CMSG_CLOEXEC)?;
    let streams = attached.drain().filter_map(|message| match message {
        RecvAncillaryMessage::ScmRights(streams) => Some(streams),
        _ => None,
    });
    Ok(streams.flatten().collect())
}

fn relay(mut client: &UnixStream, mut server: &TcpStream) -> io::Result<()> {
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let _ = io::copy(&mut client, &mut server);
            server.shutdown(Shutdown::Write)
        });
        let _ = io::copy(&mut server, &mut client);
        client.shutdown(Shutdown::Both)
    })
}
