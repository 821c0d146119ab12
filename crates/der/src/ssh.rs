//! OpenSSH's private key files, whose parts are strings that follow their length.

pub const LABEL: &str = "OPENSSH PRIVATE KEY";
pub const MAGIC: &[u8] = b"openssh-key-v1\0";

/// The parts of a file with one key.
pub struct KeyFile<'a> {
    pub cipher: &'a [u8],
    pub public: &'a [u8],
    pub private: &'a [u8],
}

impl<'a> KeyFile<'a> {
    pub fn read(bytes: &'a [u8]) -> Option<Self> {
        let mut rest = bytes.strip_prefix(MAGIC)?;
        let (cipher, _derivation, _options) =
            (take(&mut rest)?, take(&mut rest)?, take(&mut rest)?);
        let mut keys = rest.get(4..)?;
        Some(Self { cipher, public: take(&mut keys)?, private: take(&mut keys)? })
    }
}

pub fn strings(parts: &[&[u8]]) -> Vec<u8> {
    let sized =
        |part: &&[u8]| [&u32::try_from(part.len()).unwrap_or(0).to_be_bytes(), *part].concat();
    parts.iter().flat_map(sized).collect()
}

/// Takes one off the front of `rest`.
pub fn take<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let (length, after) = rest.split_first_chunk()?;
    let (string, after) = after.split_at_checked(u32::from_be_bytes(*length) as usize)?;
    *rest = after;
    Some(string)
}
