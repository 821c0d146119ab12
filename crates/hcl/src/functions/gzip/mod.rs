//! A gzip encoder that gives the very bytes of OpenTofu's `base64gzip`: those of Go's at its
//! default level, flushed once and closed. Other bytes would be a change to whatever holds them,
//! such as a VM's user data, each time that the state passes between the tools.

mod block;
mod huffman;

use self::block::{Bits, Token};

const HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];

const WINDOW: usize = 1 << 15;
const SHORTEST: usize = 4;
const LONGEST: usize = 258;
/// After a match of this length, the next position is not tried for a better one.
const SETTLED: usize = 16;
/// A match of this length ends the search.
const NICE: usize = 128;
const TRIES: usize = 128;
/// The shortest match is not worth a greater distance.
const NEAR: usize = 4096;
const BLOCK_TOKENS: usize = 1 << 14;
const HASH_BITS: u32 = 17;

/// `flushed` is for a writer that was flushed before it was closed, as that of `base64gzip` is.
pub fn compress(data: &[u8], flushed: bool) -> Vec<u8> {
    let mut bits = Bits::after(HEADER.to_vec());
    Matcher::new(data).encode(&mut bits);
    if flushed {
        bits.stored(&[], false);
    }
    bits.stored(&[], true);
    let mut checksum = flate2::Crc::new();
    checksum.update(data);
    let mut bytes = bits.finish();
    bytes.extend(checksum.sum().to_le_bytes());
    bytes.extend(checksum.amount().to_le_bytes());
    bytes
}

#[derive(Clone, Copy)]
struct Match {
    length: usize,
    distance: usize,
}

struct Matcher<'a> {
    data: &'a [u8],
    /// Go holds two windows of the data at a time. What lies before them is out of its reach.
    held_from: usize,
    /// By hash, the latest position, counted from 1.
    latest: Vec<usize>,
    /// By position in the window, the one before it with the same hash, counted from 1.
    earlier: Vec<usize>,
}

impl<'a> Matcher<'a> {
    fn new(data: &'a [u8]) -> Self {
        Self { data, held_from: 0, latest: vec![0; 1 << HASH_BITS], earlier: vec![0; WINDOW] }
    }

    /// A match is held back for one byte, in case a longer one starts there.
    fn encode(mut self, bits: &mut Bits) {
        let (mut tokens, mut block_start) = (Vec::new(), 0);
        let (mut at, mut done, mut held) = (0, 0, None::<Match>);
        while done < self.data.len() {
            let held_to = self.held_from + 2 * WINDOW;
            if held_to < self.data.len() && at + SHORTEST + LONGEST > held_to {
                self.held_from += WINDOW;
            }
            let candidate = self.note(at);
            let found = candidate
                .filter(|_| held.is_none_or(|held| held.length < SETTLED))
                .and_then(|candidate| self.longest(at, candidate));
            match std::mem::replace(&mut held, found) {
                Some(Match { length, distance }) if found.is_none_or(|it| it.length <= length) => {
                    tokens.push(Token::Copy { length, distance });
                    done += length;
                    for inside in at + 1..done {
                        self.note(inside);
                    }
                    (at, held) = (done, None);
                }
                _ => {
                    tokens.extend(self.data[done..at].iter().copied().map(Token::Byte));
                    (done, at) = (at, at + 1);
                }
            }
            if tokens.len() == BLOCK_TOKENS || done == self.data.len() {
                let plain = (block_start >= self.held_from).then(|| &self.data[block_start..done]);
                bits.block(&std::mem::take(&mut tokens), plain);
                block_start = done;
            }
        }
    }

    /// Files `at` under its hash, and gives the last position that had that hash.
    fn note(&mut self, at: usize) -> Option<usize> {
        let word = u32::from_be_bytes(*self.data.get(at..)?.first_chunk()?);
        let hash = (word.wrapping_mul(0x1e35_a7bd) >> (u32::BITS - HASH_BITS)) as usize;
        let last = std::mem::replace(&mut self.latest[hash], at + 1);
        self.earlier[at % WINDOW] = last;
        last.checked_sub(1)
    }

    fn longest(&self, at: usize, first: usize) -> Option<Match> {
        let wanted = &self.data[at..self.data.len().min(at + LONGEST)];
        let farthest = at.saturating_sub(WINDOW).max(self.held_from);
        let next = |last: &usize| self.earlier[last % WINDOW].checked_sub(1).filter(|it| it < last);
        let candidates = std::iter::successors(Some(first), next);
        let mut best: Option<Match> = None;
        for start in candidates.take_while(|start| *start >= farthest).take(TRIES) {
            let length = self.data[start..].iter().zip(wanted).take_while(|(a, b)| a == b).count();
            let distance = at - start;
            if length > best.map_or(SHORTEST - 1, |best| best.length)
                && (length > SHORTEST || distance <= NEAR)
            {
                best = Some(Match { length, distance });
                if length >= NICE.min(wanted.len()) {
                    break;
                }
            }
        }
        best
    }
}
