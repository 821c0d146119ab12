//! The numbers that Go's `math/rand` gives, so that a `seed` has the same result in both tools.
//!
//! It is a lagged Fibonacci generator: `x[n] = x[n - 607] + x[n - 273]`, modulo 2^64.

use std::collections::VecDeque;
use std::sync::LazyLock;

use stead_core::Result;

use crate::entropy;

const LAG: usize = 607;
const TAP: usize = 273;
const LEHMER_MODULUS: u64 = (1 << 31) - 1;

/// Every seed is mixed with the state that the generator has after this many steps from 1.
const WARM_UP_STEPS: u64 = 7_800_000_000_000;

static WARMED_UP: LazyLock<Vec<u64>> = LazyLock::new(|| {
    let start = Generator::from_slots(&expand(1, 10));
    let mut terms: Vec<u64> = start.0.iter().copied().collect();
    for n in LAG..2 * LAG {
        terms.push(terms[n - LAG].wrapping_add(terms[n - TAP]));
    }
    let weights = jump(WARM_UP_STEPS);
    let mut slots = vec![0; LAG];
    let turned = usize::try_from(WARM_UP_STEPS % LAG as u64).unwrap_or_default();
    for age in 0..LAG {
        let products = weights.iter().zip(&terms[age..]).map(|(a, b)| a.wrapping_mul(*b));
        slots[slot(turned + age)] = products.fold(0, u64::wrapping_add);
    }
    slots
});

/// Where the term `n` lies in the ring of `LAG` slots, which is filled downwards.
fn slot(n: usize) -> usize {
    (2 * LAG - TAP - 1 - n % LAG) % LAG
}

/// The weights that give a term from the `LAG` terms that start `steps` before it.
fn jump(steps: u64) -> Vec<u64> {
    let mut weights = vec![0u64; LAG];
    weights[0] = 1;
    for bit in (0..=steps.ilog2()).rev() {
        let shift = usize::from(steps >> bit & 1 == 1);
        let mut square = vec![0u64; 2 * LAG];
        for (i, a) in weights.iter().enumerate().filter(|(_, a)| **a != 0) {
            for (sum, b) in square[i + shift..].iter_mut().zip(&weights) {
                *sum = sum.wrapping_add(a.wrapping_mul(*b));
            }
        }
        for high in (LAG..2 * LAG).rev() {
            for lower in [high - LAG, high - TAP] {
                square[lower] = square[lower].wrapping_add(square[high]);
            }
        }
        square.truncate(LAG);
        weights = square;
    }
    weights
}

/// Fills the slots from Lehmer's generator, three of its numbers to each.
fn expand(mut seed: u64, shift: u32) -> Vec<u64> {
    let mut next = || {
        seed = seed * 48271 % LEHMER_MODULUS;
        seed
    };
    for _ in 0..20 {
        next();
    }
    (0..LAG).map(|_| next() << (2 * shift) ^ next() << shift ^ next()).collect()
}

fn crc64_iso(text: &str) -> u64 {
    let step = |crc: u64, _| crc >> 1 ^ if crc & 1 == 1 { 0xD800_0000_0000_0000 } else { 0 };
    !text.bytes().fold(!0, |crc, byte| (0..8).fold(crc ^ u64::from(byte), step))
}

/// The last `LAG` terms, oldest first.
pub(super) struct Generator(VecDeque<u64>);

impl Generator {
    /// With no seed, the numbers are new each time.
    pub(super) fn new(seed: &str) -> Result<Self> {
        if seed.is_empty() {
            return Ok(Self((0..LAG).map(|_| entropy::number()).collect::<Result<_>>()?));
        }
        let reduced = crc64_iso(seed).cast_signed().rem_euclid(LEHMER_MODULUS.cast_signed());
        let start = if reduced == 0 { 89_482_311 } else { reduced.unsigned_abs() };
        let slots: Vec<_> = expand(start, 20).iter().zip(&*WARMED_UP).map(|(a, b)| a ^ b).collect();
        Ok(Self::from_slots(&slots))
    }

    fn from_slots(slots: &[u64]) -> Self {
        Self((0..LAG).map(|n| slots[slot(n)]).collect())
    }

    /// 63 bits.
    fn next(&mut self) -> u64 {
        let term = self.0[0].wrapping_add(self.0[LAG - TAP]);
        self.0.pop_front();
        self.0.push_back(term);
        term & u64::MAX >> 1
    }

    /// `bound` is at least 1 and below 2^63.
    pub(super) fn below(&mut self, bound: u64) -> u64 {
        let bits = if bound < 1 << 31 { 31 } else { 63 };
        let fair = (1 << bits) - (1 << bits) % bound;
        loop {
            let drawn = self.next() >> (63 - bits);
            if drawn < fair {
                return drawn % bound;
            }
        }
    }

    pub(super) fn permutation(&mut self, length: usize) -> Vec<usize> {
        let mut order: Vec<usize> = (0..length).collect();
        for last in 0..length {
            order.swap(last, usize::try_from(self.below(last as u64 + 1)).unwrap_or(last));
        }
        order
    }
}
