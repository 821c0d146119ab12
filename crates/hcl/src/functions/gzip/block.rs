//! The blocks of RFC 1951, each in the smallest of its three forms.

use super::huffman::Code;

const END_OF_BLOCK: usize = 256;
const LENGTH_ORDER: [usize; 19] =
    [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15];

#[derive(Clone, Copy)]
pub(super) enum Token {
    Byte(u8),
    Copy { length: usize, distance: usize },
}

/// A symbol, and the value and number of the bits that follow it.
type Symbol = (usize, (usize, usize));

fn alone(symbol: usize) -> Symbol {
    (symbol, (0, 0))
}

/// Lengths and distances share a scheme: each `2^step` symbols, one more bit follows.
fn ranged(value: usize, step: usize) -> Symbol {
    let extra = (value.max(1).ilog2() as usize).saturating_sub(step);
    ((extra << step) + (value >> extra), (value % (1 << extra), extra))
}

impl Token {
    /// From the code of bytes and lengths, and from that of distances.
    fn symbols(self) -> (Symbol, Option<Symbol>) {
        match self {
            Self::Byte(byte) => (alone(byte.into()), None),
            Self::Copy { length, distance } => {
                let (symbol, extra) = if length == 258 { alone(28) } else { ranged(length - 3, 2) };
                ((END_OF_BLOCK + 1 + symbol, extra), Some(ranged(distance - 1, 1)))
            }
        }
    }
}

/// By symbol, up to the last that occurs.
fn counts(symbols: impl Iterator<Item = Symbol>) -> Vec<usize> {
    let mut counts = Vec::new();
    for (symbol, _) in symbols {
        counts.resize(counts.len().max(symbol + 1), 0);
        counts[symbol] += 1;
    }
    counts
}

fn fixed_codes() -> [Code; 2] {
    let length = |symbol| match symbol {
        144..256 => 9,
        256..280 => 7,
        _ => 8,
    };
    [Code((0..288).map(length).collect()), Code(vec![5; 30])]
}

/// The lengths of two codes, with their runs shortened.
fn runs([first, second]: &[Code; 2]) -> Vec<Symbol> {
    let mut symbols = Vec::new();
    for run in [&first.0[..], &second.0].concat().chunk_by(|a, b| a == b) {
        let (length, mut left) = (run[0], run.len());
        if length > 0 {
            symbols.push(alone(length));
            left -= 1;
        }
        while left >= 3 {
            let (symbol, least, most, bits) = match (length, left) {
                (0, 11..) => (18, 11, 138, 7),
                (0, _) => (17, 3, 10, 3),
                _ => (16, 3, 6, 2),
            };
            symbols.push((symbol, (left.min(most) - least, bits)));
            left -= left.min(most);
        }
        symbols.extend(std::iter::repeat_n(alone(length), left));
    }
    symbols
}

/// The fields that describe two codes, each a value and its number of bits.
fn describe(codes: &[Code; 2]) -> Vec<(usize, usize)> {
    let runs = runs(codes);
    let code = Code::fitted(&counts(runs.iter().copied()), 7);
    let lengths = LENGTH_ORDER.map(|symbol| code.0.get(symbol).copied().unwrap_or(0));
    let sent = lengths.iter().rposition(|length| *length > 0).map_or(4, |last| last.max(3) + 1);
    let mut fields = vec![(codes[0].0.len() - 257, 5), (codes[1].0.len() - 1, 5), (sent - 4, 4)];
    fields.extend(lengths[..sent].iter().map(|length| (*length, 3)));
    let words = code.words();
    fields.extend(runs.into_iter().flat_map(|(symbol, extra)| [words[symbol], extra]));
    fields
}

pub(super) struct Bits {
    bytes: Vec<u8>,
    pending: usize,
    count: usize,
}

impl Bits {
    pub(super) fn after(bytes: Vec<u8>) -> Self {
        Self { bytes, pending: 0, count: 0 }
    }

    /// The last block must have been a stored one, which ends with a whole byte.
    pub(super) fn finish(self) -> Vec<u8> {
        self.bytes
    }

    fn put(&mut self, (value, bits): (usize, usize)) {
        self.pending |= value << self.count;
        self.count += bits;
        while self.count >= 8 {
            self.bytes.push(self.pending.to_le_bytes()[0]);
            (self.pending, self.count) = (self.pending >> 8, self.count - 8);
        }
    }

    pub(super) fn stored(&mut self, plain: &[u8], is_last: bool) {
        self.put((is_last.into(), 3));
        self.put((0, (8 - self.count) % 8));
        self.put((plain.len(), 16));
        self.put((plain.len() ^ 0xffff, 16));
        self.bytes.extend(plain);
    }

    /// `plain` is what `tokens` stand for, if it may be stored as it is.
    pub(super) fn block(&mut self, tokens: &[Token], plain: Option<&[u8]>) {
        let symbols = || tokens.iter().map(|it| it.symbols()).chain([(alone(END_OF_BLOCK), None)]);
        let mut all = [counts(symbols().map(|it| it.0)), counts(symbols().filter_map(|it| it.1))];
        if all[1].is_empty() {
            all[1].push(1);
        }
        let cost = |codes: &[Code; 2]| codes[0].cost(&all[0]) + codes[1].cost(&all[1]);
        let (fixed, fitted) = (fixed_codes(), all.each_ref().map(|it| Code::fitted(it, 15)));
        let description = describe(&fitted);
        let fitted_cost = cost(&fitted) + description.iter().map(|field| field.1).sum::<usize>();
        let extra: usize = symbols().map(|(a, b)| a.1.1 + b.map_or(0, |b| b.1.1)).sum();
        let packed = 3 + fitted_cost.min(cost(&fixed)) + extra;
        if let Some(plain) = plain.filter(|it| it.len() <= 0xffff && (it.len() + 5) * 8 < packed) {
            return self.stored(plain, false);
        }
        let (form, description, codes) = if fitted_cost < cost(&fixed) {
            (0b100, description, fitted)
        } else {
            (0b010, Vec::new(), fixed)
        };
        self.put((form, 3));
        for field in description {
            self.put(field);
        }
        let words = codes.map(|code| code.words());
        for (first, second) in symbols() {
            for ((symbol, extra), words) in [first].into_iter().chain(second).zip(&words) {
                self.put(words[symbol]);
                self.put(extra);
            }
        }
    }
}
