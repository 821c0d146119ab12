//! With a seed, this gives what Python's `random` gives: users derive cron minutes, salts and
//! passwords from host names, and those must not move.

use sha2::{Digest, Sha512};

use crate::{Error, Value};

/// With no seed, the numbers are the system's, and good for secrets.
pub struct Random(Option<Box<Twister>>);

impl Random {
    pub fn new(seed: Option<&Value>) -> Result<Self, Error> {
        Ok(Self(seed.map(Twister::new).transpose()?.map(Box::new)))
    }

    /// `length` characters, each from `alphabet`.
    pub fn text(&mut self, alphabet: &str, length: usize) -> Result<String, Error> {
        let alphabet: Vec<char> = alphabet.chars().collect();
        (0..crate::eval::operators::check_size(length)?)
            .map(|_| Ok(alphabet[self.index(alphabet.len())?]))
            .collect()
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) -> Result<(), Error> {
        for last in (1..items.len()).rev() {
            items.swap(last, self.index(last + 1)?);
        }
        Ok(())
    }

    pub(crate) fn index(&mut self, length: usize) -> Result<usize, Error> {
        Ok(self.below(length as u64)?.try_into().unwrap_or_default())
    }

    pub(crate) fn below(&mut self, limit: u64) -> Result<u64, Error> {
        let bits =
            limit.checked_ilog2().ok_or_else(|| Error::new("there is nothing to choose from"))? + 1;
        loop {
            let low = self.word()?;
            let number = if bits <= 32 {
                low >> (32 - bits)
            } else {
                low | self.word()? >> (64 - bits) << 32
            };
            if number < limit {
                return Ok(number);
            }
        }
    }

    fn word(&mut self) -> Result<u64, Error> {
        let Some(twister) = &mut self.0 else {
            return getrandom::u32()
                .map(u64::from)
                .map_err(|error| Error::new(format!("no random numbers: {error}")));
        };
        Ok(twister.next())
    }
}

const SIZE: usize = 624;

/// MT19937
struct Twister {
    state: [u32; SIZE],
    position: usize,
}

impl Twister {
    fn new(seed: &Value) -> Result<Self, Error> {
        let big_endian = match seed {
            Value::Int(seed) => seed.unsigned_abs().to_be_bytes().to_vec(),
            Value::Str(seed) => [seed.as_bytes(), &Sha512::digest(seed.as_bytes())].concat(),
            other => return Err(Error::expected("a string or an integer as `seed`", other)),
        };
        let word = |bytes: &[u8]| bytes.iter().fold(0, |word, byte| word << 8 | u32::from(*byte));
        let mut key: Vec<u32> = big_endian.rchunks(4).map(word).collect();
        while key.len() > 1 && key.last() == Some(&0) {
            key.pop();
        }
        Ok(Self::with_key(&key))
    }

    fn with_key(key: &[u32]) -> Self {
        let spread = |word: u32, factor: u32| (word ^ word >> 30).wrapping_mul(factor);
        let mut state = [19_650_218; SIZE];
        for at in 1..624_u32 {
            state[at as usize] = spread(state[at as usize - 1], 1_812_433_253).wrapping_add(at);
        }
        let mut places = (1..624_u32).cycle();
        let mut stir = |at: u32, factor: u32, addend: u32| {
            let at = at as usize;
            state[at] = (state[at] ^ spread(state[at - 1], factor)).wrapping_add(addend);
            if at == SIZE - 1 {
                state[0] = state[at];
            }
        };
        let addends = key.iter().zip(0..).map(|(word, index)| word.wrapping_add(index));
        for (addend, at) in addends.cycle().take(key.len().max(SIZE)).zip(&mut places) {
            stir(at, 1_664_525, addend);
        }
        places.take(SIZE - 1).for_each(|at| stir(at, 1_566_083_941, at.wrapping_neg()));
        state[0] = 1 << 31;
        Self { state, position: 0 }
    }

    fn next(&mut self) -> u64 {
        let at = self.position;
        self.position = (at + 1) % SIZE;
        let joined = self.state[at] & 1 << 31 | self.state[self.position] & u32::MAX >> 1;
        let mut word = self.state[(at + 397) % SIZE] ^ joined >> 1 ^ ((joined & 1) * 0x9908_b0df);
        self.state[at] = word;
        word ^= word >> 11;
        word ^= word << 7 & 0x9d2c_5680;
        word ^= word << 15 & 0xefc6_0000;
        (word ^ word >> 18).into()
    }
}
