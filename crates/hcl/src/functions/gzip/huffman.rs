//! Prefix codes of a limited length.

/// The length in bits of each symbol's code; 0 for one that has none.
pub(super) struct Code(pub(super) Vec<usize>);

impl Code {
    /// The best code, found by package-merge. Ties go to packages, as in Go.
    pub(super) fn fitted(counts: &[usize], limit: usize) -> Self {
        let mut used: Vec<usize> = (0..counts.len()).filter(|it| counts[*it] > 0).collect();
        used.sort_by_key(|symbol| counts[*symbol]);
        if used.len() <= 2 {
            return Self(counts.iter().map(|count| usize::from(*count > 0)).collect());
        }
        // Each item is a weight, and whether it is a symbol and not a package.
        let symbols: Vec<(usize, bool)> = used.iter().map(|it| (counts[*it], true)).collect();
        let merge = |below: &Vec<(usize, bool)>| {
            let packages = below.as_chunks().0.iter().map(|[a, b]| (a.0 + b.0, false));
            let mut level: Vec<_> = packages.chain(symbols.iter().copied()).collect();
            level.sort_unstable();
            Some(level)
        };
        let levels = std::iter::successors(Some(symbols.clone()), merge);
        let levels: Vec<_> = levels.take(limit.min(used.len() - 1)).collect();
        let (mut lengths, mut taken) = (vec![0; counts.len()], 2 * used.len() - 2);
        for level in levels.iter().rev() {
            let rarest = level[..taken].iter().filter(|item| item.1).count();
            for symbol in &used[..rarest] {
                lengths[*symbol] += 1;
            }
            taken = 2 * (taken - rarest);
        }
        Self(lengths)
    }

    /// How many bits the symbols take.
    pub(super) fn cost(&self, counts: &[usize]) -> usize {
        counts.iter().zip(&self.0).map(|(count, length)| count * length).sum()
    }

    /// Each symbol's bits, in the order in which they are sent, and their number.
    pub(super) fn words(&self) -> Vec<(usize, usize)> {
        let mut order: Vec<usize> = (0..self.0.len()).filter(|it| self.0[*it] > 0).collect();
        order.sort_by_key(|symbol| self.0[*symbol]);
        let (mut words, mut next, mut last_length) = (vec![(0, 0); self.0.len()], 0_usize, 0);
        for symbol in order {
            let length = self.0[symbol];
            next <<= length - last_length;
            words[symbol] = (next.reverse_bits() >> (usize::BITS as usize - length), length);
            (next, last_length) = (next + 1, length);
        }
        words
    }
}
