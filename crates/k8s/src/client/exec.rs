//! Running a program in a container.

use std::io::{self, Read, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value as Json;
use stead_module::Failure;

use super::connection::is_closing;
use super::{Address, Api, Error, Patience, Request, Wire, websocket};
use crate::json::{items, text};

/// Every server since 1.5 speaks it. It cannot end a program's input.
const PROTOCOL: &str = "v4.channel.k8s.io";
const STDIN: u8 = 0;
const STDOUT: u8 = 1;
const STDERR: u8 = 2;
const STATUS: u8 = 3;
const PIECE: u64 = 32 << 10;
const STDERR_LIMIT: usize = 64 << 20;
const STATUS_LIMIT: usize = 1 << 20;

#[derive(Clone, Copy)]
pub(crate) struct Container<'a> {
    pub(crate) pod: Address<'a>,
    pub(crate) name: &'a str,
}

pub(crate) struct Ending {
    pub(crate) code: i32,
    pub(crate) stderr: Vec<u8>,
}

impl Api<'_> {
    /// The program must stop reading `input` by itself.
    pub(crate) fn exec(
        &self,
        container: Container<'_>,
        command: &[&str],
        mut input: Option<&mut dyn Read>,
        stdout: &mut dyn Write,
        patience: Patience,
    ) -> Result<Ending, Error> {
        let mut request =
            Request { accept: "*/*", ..Request::get(container.pod.path(Some("exec"))) }
                .with("container", container.name)
                .with("stdin", input.is_some().then_some("true"))
                .with("stdout", "true")
                .with("stderr", "true");
        request.query.extend(command.iter().map(|word| ("command", *word)));
        let key = BASE64_STANDARD.encode(fastrand::u128(..).to_be_bytes());
        let headers = [
            ("Connection", "Upgrade"),
            ("Upgrade", "websocket"),
            ("Sec-WebSocket-Version", "13"),
            ("Sec-WebSocket-Key", &key),
            ("Sec-WebSocket-Protocol", PROTOCOL),
        ];
        let (stderr, status) = self.receive(&request, &headers, patience, |head, body| {
            if head.code != 101 || !head.says("sec-websocket-protocol", PROTOCOL) {
                return Err(io::Error::other("it does not switch to WebSocket"));
            }
            match input.as_mut().map(|input| feed(body.stream, input)) {
                // The program has ended early, and may have said why.
                Some(Err(error)) if !is_closing(&error) => Err(error),
                _ => collect(body.stream, stdout),
            }
        })?;
        Ok(Ending { code: exit_code(&status)?, stderr })
    }
}

fn feed(wire: &mut Wire, input: &mut dyn Read) -> io::Result<()> {
    loop {
        let mut message = vec![STDIN];
        if input.take(PIECE).read_to_end(&mut message)? == 0 {
            return Ok(());
        }
        websocket::send(wire.get_mut(), websocket::BINARY, &message)?;
    }
}

/// Gives the standard error and the closing status.
fn collect(wire: &mut Wire, stdout: &mut dyn Write) -> io::Result<(Vec<u8>, Vec<u8>)> {
    let (mut stderr, mut status) = (Vec::new(), Vec::new());
    loop {
        let message = match websocket::receive(wire) {
            Ok(Some(message)) => message,
            Err(error) if status.is_empty() || !is_closing(&error) => return Err(error),
            _ => return Ok((stderr, status)),
        };
        match message.split_first() {
            Some((&STDOUT, bytes)) => stdout.write_all(bytes)?,
            Some((&STDERR, bytes)) => stderr.extend(bytes),
            Some((&STATUS, bytes)) => status.extend(bytes),
            _ => {}
        }
        if stderr.len() > STDERR_LIMIT || status.len() > STATUS_LIMIT {
            return Err(io::Error::other("the program's error output is too long to keep"));
        }
    }
}

fn exit_code(status: &[u8]) -> Result<i32, Failure> {
    let status: Json = serde_json::from_slice(status).unwrap_or_default();
    if status["status"] == "Success" {
        return Ok(0);
    }
    let cause = items(&status["details"]["causes"]).find(|cause| cause["reason"] == "ExitCode");
    cause.and_then(|cause| text(&cause["message"]).parse().ok()).ok_or_else(|| {
        Failure::new(
            status["message"].as_str().unwrap_or("the connection ended before the program"),
        )
    })
}
