//! HTTP/1.1 over any stream, one exchange after another.

use std::io::{self, BufRead, ErrorKind, Read, Write};

use stead_core::fs::{read_at_most, too_large};

const HEAD_LIMIT: u64 = 1 << 20;
const BODY_MIB: u64 = 256;

pub(super) struct Head {
    pub(super) code: u16,
    headers: Vec<(String, String)>,
}

/// Reads what follows a [`Head`], and no further.
pub(super) struct Body<'a, S> {
    pub(super) stream: &'a mut S,
    framing: Framing,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Framing {
    /// This many bytes are left.
    Length(u64),
    /// This many are left of the chunk.
    Chunk(u64),
    BeforeChunk,
    UntilClosed,
}

/// Sends a request in one piece, so that a tunnel carries one packet. `line` is `METHOD TARGET`.
pub(super) fn send(
    stream: &mut impl Write,
    line: &str,
    headers: &[(&str, &str)],
    body: &[u8],
) -> io::Result<()> {
    let mut request = Vec::new();
    write!(request, "{line} HTTP/1.1\r\nContent-Length: {}\r\n", body.len())?;
    for (name, value) in headers {
        if value.contains(char::is_control) {
            return Err(io::Error::other(format!("the header {name} would hold a line break")));
        }
        write!(request, "{name}: {value}\r\n")?;
    }
    request.extend([b"\r\n", body].concat());
    stream.write_all(&request)?;
    stream.flush()
}

impl Head {
    pub(super) fn read(stream: &mut impl BufRead) -> io::Result<Self> {
        let head = read_until_blank_line(stream)?;
        let mut headers = [httparse::EMPTY_HEADER; 256];
        let mut parsed = httparse::Response::new(&mut headers);
        parsed.parse(&head).map_err(|_| malformed())?;
        let text =
            |it: &httparse::Header<'_>| (it.name.into(), String::from_utf8_lossy(it.value).into());
        let headers = parsed.headers.iter().map(text).collect();
        Ok(Self { code: parsed.code.ok_or_else(malformed)?, headers })
    }

    pub(super) fn header(&self, name: &str) -> impl Iterator<Item = &str> {
        let found = self.headers.iter().filter(move |(own, _)| own.eq_ignore_ascii_case(name));
        found.map(|(_, value)| value.as_str())
    }

    pub(super) fn says(&self, name: &str, value: &str) -> bool {
        self.header(name).any(|own| own.eq_ignore_ascii_case(value))
    }

    pub(super) fn body<'a, S>(&self, stream: &'a mut S) -> io::Result<Body<'a, S>> {
        let framing = match self.header("content-length").next() {
            // Some servers give a length here too, but what follows is another protocol.
            _ if self.code == 101 => Framing::UntilClosed,
            _ if self.code == 204 => Framing::Length(0),
            _ if self.says("transfer-encoding", "chunked") => Framing::BeforeChunk,
            Some(length) => Framing::Length(length.parse().map_err(|_| malformed())?),
            None => Framing::UntilClosed,
        };
        Ok(Body { stream, framing })
    }
}

impl<S: BufRead> Body<'_, S> {
    /// Whether the stream is ready for another exchange.
    pub(super) fn is_finished(&self) -> bool {
        self.framing == Framing::Length(0)
    }

    pub(super) fn whole(&mut self) -> io::Result<Vec<u8>> {
        if matches!(self.framing, Framing::Length(length) if length > BODY_MIB << 20) {
            return Err(too_large(BODY_MIB));
        }
        read_at_most(self, BODY_MIB)
    }

    fn next_chunk(&mut self) -> io::Result<()> {
        if self.framing == Framing::Chunk(0) && !read_line(self.stream)?.trim_ascii().is_empty() {
            return Err(malformed());
        }
        self.framing = match httparse::parse_chunk_size(&read_line(self.stream)?) {
            // Trailers follow the last.
            Ok(httparse::Status::Complete((_, 0))) => {
                read_until_blank_line(self.stream).map(|_| Framing::Length(0))?
            }
            Ok(httparse::Status::Complete((_, size))) => Framing::Chunk(size),
            _ => return Err(malformed()),
        };
        Ok(())
    }
}

impl<S: BufRead> Read for Body<'_, S> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if matches!(self.framing, Framing::BeforeChunk | Framing::Chunk(0)) {
            self.next_chunk()?;
        }
        let (Framing::Length(left) | Framing::Chunk(left)) = &mut self.framing else {
            return self.stream.read(buffer);
        };
        let read = self.stream.take(*left).read(buffer)?;
        if read == 0 && *left > 0 && !buffer.is_empty() {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        *left -= read as u64;
        Ok(read)
    }
}

fn read_until_blank_line(stream: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let (mut stream, mut lines) = (stream.take(HEAD_LIMIT), Vec::new());
    loop {
        let line = read_line(&mut stream)?;
        lines.extend(&line);
        if line.trim_ascii().is_empty() {
            return Ok(lines);
        }
    }
}

fn read_line(stream: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    stream.take(HEAD_LIMIT).read_until(b'\n', &mut line)?;
    if line.ends_with(b"\n") { Ok(line) } else { Err(ErrorKind::UnexpectedEof.into()) }
}

fn malformed() -> io::Error {
    io::Error::new(ErrorKind::InvalidData, "the answer is not HTTP")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Also whether the stream can be used again.
    fn read_response(stream: &mut &[u8]) -> io::Result<(Head, Vec<u8>, bool)> {
        let head = Head::read(stream)?;
        let mut body = head.body(stream)?;
        Ok((head, body.whole()?, body.is_finished()))
    }

    #[test]
    fn a_connection_that_switched_protocols_is_not_used_again() {
        let mut stream = &b"HTTP/1.1 101 Switching Protocols\r\nContent-Length: 0\r\n\r\n"[..];
        assert!(!Head::read(&mut stream).unwrap().body(&mut stream).unwrap().is_finished());
    }

    #[test]
    fn a_body_ends_at_its_length_or_with_the_stream() {
        let mut stream: &[u8] = b"HTTP/1.1 404 Not Found\r\ncontent-length: 2\r\n\r\nno\
            HTTP/1.0 200 OK\r\nWarning: a\r\nWarning: b\r\n\r\nrest";
        let (head, body, reusable) = read_response(&mut stream).unwrap();
        assert_eq!((head.code, reusable, &body[..]), (404, true, &b"no"[..]));
        let (head, body, reusable) = read_response(&mut stream).unwrap();
        assert_eq!((reusable, &body[..]), (false, &b"rest"[..]));
        assert_eq!(head.header("warning").collect::<Vec<_>>(), ["a", "b"]);
    }

    #[test]
    fn a_value_cannot_add_a_header() {
        let mut sent = Vec::new();
        assert!(send(&mut sent, "GET /", &[("Impersonate-User", "a\r\nB: c")], b"").is_err());
        assert!(sent.is_empty());
    }

    #[test]
    fn other_protocols_and_absurd_lengths_are_errors() {
        for text in ["SSH-2.0-x\r\n\r\n", "HTTP/1.1 200 OK\r\nContent-Length: 99999999999\r\n\r\n"]
        {
            assert!(read_response(&mut text.as_bytes()).is_err());
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn chunks_join_and_a_cut_is_noticed(
            chunks in prop::collection::vec("[a0\r\n]{1,20}", 0..4),
            cut in any::<prop::sample::Index>(),
        ) {
            let mut text = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n".to_vec();
            for chunk in chunks.iter().chain([&String::new()]) {
                write!(text, "{:x}\r\n{chunk}\r\n", chunk.len()).unwrap();
            }
            let mut stream = &text[..];
            prop_assert_eq!(read_response(&mut stream).unwrap().1, chunks.concat().into_bytes());
            prop_assert!(stream.is_empty());
            prop_assert!(read_response(&mut &text[..cut.index(text.len())]).is_err());
        }
    }
}
