//! The client's side of WebSocket's frames (RFC 6455).

use std::io::{self, Read, Write};

/// A kubelet sends at most 32 KiB at once.
const MESSAGE_LIMIT: u64 = 16 << 20;

const FINAL: u8 = 0x80;
const MASKED: u8 = 0x80;
const CLOSE: u8 = 8;
pub(super) const BINARY: u8 = 2;
const PING: u8 = 9;
const PONG: u8 = 10;

pub(super) fn send(stream: &mut impl Write, opcode: u8, payload: &[u8]) -> io::Result<()> {
    let mut frame = vec![FINAL | opcode];
    match (u8::try_from(payload.len()), u16::try_from(payload.len())) {
        (Ok(length @ ..126), _) => frame.push(MASKED | length),
        (_, Ok(length)) => frame.extend([MASKED | 0x7e].into_iter().chain(length.to_be_bytes())),
        _ => frame.extend([MASKED | 0x7f].into_iter().chain((payload.len() as u64).to_be_bytes())),
    }
    let mask = fastrand::u32(..).to_be_bytes();
    frame.extend(mask);
    frame.extend(payload.iter().zip(mask.iter().cycle()).map(|(byte, mask)| byte ^ mask));
    stream.write_all(&frame)?;
    stream.flush()
}

/// The next message, or `None` when the server has closed. Answers pings on the way.
pub(super) fn receive<S: Read + Write>(
    stream: &mut io::BufReader<S>,
) -> io::Result<Option<Vec<u8>>> {
    let (mut message, stream) = (Vec::new(), &mut KeptAlive(stream));
    loop {
        let [first, second] = bytes(stream)?;
        let length = match second {
            0..126 => second.into(),
            126 => u16::from_be_bytes(bytes(stream)?).into(),
            127 => u64::from_be_bytes(bytes(stream)?),
            _ => return Err(io::Error::other("the server's frames are masked")),
        };
        if length > MESSAGE_LIMIT - message.len() as u64 {
            return Err(io::Error::other(format!("a message is over {} MiB", MESSAGE_LIMIT >> 20)));
        }
        let mut payload = Vec::new();
        if (stream.take(length).read_to_end(&mut payload)? as u64) < length {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        match first & 0x0f {
            CLOSE => return Ok(None),
            PING => send(stream.0.get_mut(), PONG, &payload)?,
            PONG => {}
            _ if first & FINAL == 0 => message.extend(payload),
            _ => return Ok(Some([message, payload].concat())),
        }
    }
}

/// Pings while the server is silent: load balancers drop a connection that idles for a minute.
struct KeptAlive<'a, S>(&'a mut io::BufReader<S>);

impl<S: Read + Write> Read for KeptAlive<'_, S> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            match self.0.read(buffer) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    send(self.0.get_mut(), PING, b"")?;
                }
                read => return read,
            }
        }
    }
}

fn bytes<const N: usize>(stream: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    stream.read_exact(&mut bytes).map(|()| bytes)
}

#[cfg(test)]
mod tests {
    use std::collections::VecDeque;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn stream(bytes: &[u8]) -> io::BufReader<VecDeque<u8>> {
        io::BufReader::new(bytes.iter().copied().collect())
    }

    #[test]
    fn fragments_join_across_a_ping_which_is_answered() {
        let mut stream = stream(b"\x02\x02ab\x89\x00\x80\x01c\x88\x00");
        assert_eq!(receive(&mut stream).unwrap().unwrap(), b"abc");
        assert_eq!(stream.get_ref().front(), Some(&(FINAL | PONG)));
        assert_eq!(receive(&mut stream).unwrap(), None);
    }

    #[test]
    fn an_absurd_length_and_a_cut_are_errors() {
        for bytes in [&b"\x82\x7f\xff\xff\xff\xff\xff\xff\xff\xff"[..], b"\x82\x05ab"] {
            assert!(receive(&mut stream(bytes)).is_err());
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 32, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_sent_frame_reads_back_once_unmasked(length in prop_oneof![120..130usize, 65_530..65_540usize]) {
            let (payload, mut frame) = (vec![7; length], Vec::new());
            send(&mut frame, BINARY, &payload).unwrap();
            let (head, rest) = frame.split_at(frame.len() - length - 4);
            let mut plain = head.to_vec();
            plain[1] &= !MASKED;
            plain.extend(rest[4..].iter().zip(rest[..4].iter().cycle()).map(|(byte, mask)| byte ^ mask));
            prop_assert_eq!(receive(&mut stream(&plain)).unwrap(), Some(payload));
        }
    }

    /// Says nothing until it has been sent something.
    struct Quiet(Vec<u8>, &'static [u8]);

    impl Read for Quiet {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            if self.0.is_empty() {
                Err(io::ErrorKind::WouldBlock.into())
            } else {
                self.1.read(buffer)
            }
        }
    }

    impl Write for Quiet {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0.write(bytes)
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    #[test]
    fn a_silent_server_is_pinged() {
        let mut stream = io::BufReader::new(Quiet(Vec::new(), b"\x8a\x00\x82\x02hi"));
        assert_eq!(receive(&mut stream).unwrap().unwrap(), b"hi");
        assert_eq!(stream.get_ref().0[..2], [0x89, 0x80]);
    }
}
