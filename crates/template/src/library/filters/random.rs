//! With a `seed`, these give what Python's `random` gives: users derive cron minutes and salts
//! from host names, and those must not move.

use sha2::{Digest, Sha512};

use crate::error::Result;
use crate::library::{Builtin, Call, ok};
use crate::{Error, Value};

pub(super) const FILTERS: &[Builtin] = &[
    Builtin::shallow("random", "start step seed", random),
    Builtin::shallow("shuffle", "seed", |call| {
        let mut twister = Twister::new(call)?;
        let mut items = call.items()?.to_vec();
        for last in (1..items.len()).rev() {
            items.swap(last, twister.index(last + 1));
        }
        ok(items)
    }),
];

fn random(call: &Call<'_>) -> Result<Value> {
    let mut twister = Twister::new(call)?;
    let nothing = || Error::new("there is nothing to choose from");
    let Some(end) = call.input.as_int() else {
        let items = Some(call.items()?).filter(|items| !items.is_empty()).ok_or_else(nothing)?;
        return ok(&items[twister.index(items.len())]);
    };
    let (start, step) = (call.integer("start")?.unwrap_or(0), call.integer("step")?.unwrap_or(1));
    if end <= start || step < 0 {
        return Err(nothing());
    }
    let step = step.unsigned_abs().max(1);
    ok(start.wrapping_add_unsigned(step * twister.below(end.abs_diff(start).div_ceil(step))))
}

pub(super) fn entropy<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes)
        .map_err(|error| Error::new(format!("no random numbers: {error}")))?;
    Ok(bytes)
}

const SIZE: usize = 624;

/// MT19937
struct Twister {
    state: [u32; SIZE],
    position: usize,
}

impl Twister {
    fn new(call: &Call<'_>) -> Result<Self> {
        let big_endian = match call.given("seed") {
            None => entropy::<32>()?.to_vec(),
            Some(Value::Int(seed)) => seed.unsigned_abs().to_be_bytes().to_vec(),
            Some(Value::Str(seed)) => [seed.as_bytes(), &Sha512::digest(seed.as_bytes())].concat(),
            Some(other) => return Err(Error::expected("a string or an integer as `seed`", other)),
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

    fn below(&mut self, limit: u64) -> u64 {
        let bits = limit.ilog2() + 1;
        loop {
            let low = self.next();
            let number = if bits <= 32 {
                low >> (32 - bits)
            } else {
                low | self.next() >> (64 - bits) << 32
            };
            if number < limit {
                return number;
            }
        }
    }

    fn index(&mut self, length: usize) -> usize {
        self.below(length as u64).try_into().unwrap_or_default()
    }
}
