//! A request and its answer, each a line of JSON. A connection starts with one byte that carries
//! the caller's standard streams.

use std::io::{self, Read, Write};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::Guest;

#[derive(Serialize, Deserialize)]
pub(crate) enum Request {
    Ids,
    Boot(Guest),
    Halt {
        id: String,
    },
    IsUntouched {
        id: String,
    },
    Copy {
        from: String,
        to: String,
    },
    Erase {
        data: String,
    },
    Route {
        host: String,
    },
    /// Answered with the exit code. Hanging up kills the program.
    Run {
        id: String,
        user: Option<String>,
        argv: Vec<String>,
    },
    /// After the answer the connection carries the bytes of the TCP stream.
    Connect {
        id: String,
        address: String,
        port: u16,
    },
}

pub(crate) type Answer<T> = Result<T, String>;

pub(crate) fn send(mut stream: impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    stream.write_all(&line)
}

/// Reads no further than the line's end, since other bytes may follow.
pub(crate) fn receive<T: DeserializeOwned>(mut stream: impl Read) -> io::Result<T> {
    let mut line = Vec::new();
    let mut byte = [0];
    loop {
        stream.read_exact(&mut byte)?;
        match byte {
            [b'\n'] => return Ok(serde_json::from_slice(&line)?),
            [other] => line.push(other),
        }
    }
}
