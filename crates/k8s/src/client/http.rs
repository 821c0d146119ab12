//! HTTP/1.1 over any stream, one exchange after another.

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};

const HEAD_LIMIT: u64 = 1 << 20;
const BODY_LIMIT: u64 = 512 << 20;

pub(super) struct Response {
    pub(super) code: u16,
    headers: Vec<(String, String)>,
    pub(super) body: Vec<u8>,
}

impl Response {
    pub(super) fn header(&self, name: &str) -> impl Iterator<Item = &str> {
        let found = self.headers.iter().filter(move |(own, _)| own.eq_ignore_ascii_case(name));
        found.map(|(_, value)| value.as_str())
    }

    fn says(&self, name: &str, value: &str) -> bool {
        self.header(name).any(|own| own.eq_ignore_ascii_case(value))
    }

    /// Whether the stream can carry another exchange.
    pub(super) fn keeps_alive(&self) -> bool {
        !self.says("connection", "close")
    }
}

/// `target` and the headers must hold no control characters.
pub(super) fn exchange(
    stream: &mut BufReader<impl Read + Write>,
    method: &str,
    target: &str,
    headers: &[(&str, &str)],
    body: &[u8],
) -> io::Result<Response> {
    // In one piece, so that a tunnel carries one packet.
    let mut request = Vec::new();
    write!(request, "{method} {target} HTTP/1.1\r\nContent-Length: {}\r\n", body.len())?;
    for (name, value) in headers {
        write!(request, "{name}: {value}\r\n")?;
    }
    request.extend([b"\r\n", body].concat());
    stream.get_mut().write_all(&request)?;
    stream.get_mut().flush()?;
    read_response(stream)
}

fn read_response(stream: &mut impl BufRead) -> io::Result<Response> {
    let head = read_until_blank_line(stream)?;
    let mut headers = [httparse::EMPTY_HEADER; 256];
    let mut parsed = httparse::Response::new(&mut headers);
    parsed.parse(&head).map_err(|_| malformed())?;
    let headers = parsed.headers.iter();
    let mut response = Response {
        code: parsed.code.ok_or_else(malformed)?,
        headers: headers
            .map(|h| (h.name.into(), String::from_utf8_lossy(h.value).into()))
            .collect(),
        body: Vec::new(),
    };
    let length = response.header("content-length").next().map(str::parse);
    if response.says("transfer-encoding", "chunked") {
        read_chunks(stream, &mut response.body)?;
    } else if let Some(length) = length {
        read_more(stream, length.map_err(|_| malformed())?, &mut response.body)?;
    } else if response.code != 204 {
        stream.take(BODY_LIMIT).read_to_end(&mut response.body)?;
        response.headers.push(("connection".into(), "close".into()));
    }
    Ok(response)
}

fn read_chunks(stream: &mut impl BufRead, body: &mut Vec<u8>) -> io::Result<()> {
    loop {
        let line = read_line(stream)?;
        let Ok(httparse::Status::Complete((_, size))) = httparse::parse_chunk_size(&line) else {
            return Err(malformed());
        };
        read_more(stream, size, body)?;
        // The chunk's line end, or after the last chunk the trailers.
        read_until_blank_line(stream)?;
        if size == 0 {
            return Ok(());
        }
    }
}

fn read_more(stream: &mut impl BufRead, length: u64, body: &mut Vec<u8>) -> io::Result<()> {
    if length > BODY_LIMIT - body.len() as u64 {
        return Err(io::Error::other(format!("the answer is over {} MiB", BODY_LIMIT >> 20)));
    }
    let read = stream.take(length).read_to_end(body)?;
    if read as u64 == length { Ok(()) } else { Err(ErrorKind::UnexpectedEof.into()) }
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

    #[test]
    fn a_body_ends_at_its_length_or_with_the_stream() {
        let mut stream: &[u8] = b"HTTP/1.1 404 Not Found\r\ncontent-length: 2\r\n\r\nno\
            HTTP/1.0 200 OK\r\nWarning: a\r\nWarning: b\r\n\r\nrest";
        let first = read_response(&mut stream).unwrap();
        assert_eq!((first.code, first.keeps_alive(), &first.body[..]), (404, true, &b"no"[..]));
        let second = read_response(&mut stream).unwrap();
        assert_eq!((second.keeps_alive(), &second.body[..]), (false, &b"rest"[..]));
        assert_eq!(second.header("warning").collect::<Vec<_>>(), ["a", "b"]);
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
            prop_assert_eq!(read_response(&mut stream).unwrap().body, chunks.concat().into_bytes());
            prop_assert!(stream.is_empty());
            prop_assert!(read_response(&mut &text[..cut.index(text.len())]).is_err());
        }
    }
}
