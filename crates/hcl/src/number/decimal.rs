//! Between binary fractions and decimal text.

use dashu_int::{IBig, UBig};

use super::TEXT_PRECISION;
use super::float::Float;

const MAX_EXPONENT: usize = 10_000;

pub(super) fn parse(text: &str) -> Option<Float> {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let (digits, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let digits = [whole, fraction].concat();
    if digits.len() > MAX_EXPONENT * 8 || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let exponent = exponent.parse().ok().filter(|e: &isize| e.unsigned_abs() <= MAX_EXPONENT)?;
    let exponent = exponent - fraction.len().cast_signed();
    let digits = Float::new(digits.parse().ok()?, 0);
    let scale = Float::new(IBig::from(10).pow(exponent.unsigned_abs()), 0);
    let size = if exponent < 0 { digits.div(&scale, TEXT_PRECISION) } else { digits.mul(&scale) };
    Some(if text.starts_with('-') { size.negated() } else { size })
}

/// `0.digits * 10^point`, with no zero at either end of the digits.
pub(crate) struct Digits {
    digits: Vec<u8>,
    point: isize,
}

pub(super) fn exact(float: &Float) -> Digits {
    Digits::new(float.size(), float.exponent)
}

/// The fewest digits that are nearer to `float` than to its neighbours of `precision` bits.
pub(super) fn shortest(float: &Float, precision: u16) -> Digits {
    let mut digits = exact(float);
    if digits.digits.is_empty() {
        return digits;
    }
    let shift = (usize::from(precision) + 1).saturating_sub(float.bits()).max(1);
    let (doubled, exponent) = (float.size() << shift, float.exponent - shift.cast_signed());
    let lower = Digits::new(&doubled - 1u8, exponent);
    let upper = Digits::new(doubled + 1u8, exponent);
    let ties_return = shift > 1;
    for (index, &digit) in digits.digits.iter().enumerate() {
        let (low, high) = (lower.at(index.cast_signed()), upper.at(index.cast_signed()));
        let down = low != digit || ties_return && index + 1 == lower.digits.len();
        let up =
            digit != high && (ties_return || digit + 1 < high || index + 1 < upper.digits.len());
        match (down, up) {
            (true, true) => digits.round(index.cast_signed() + 1),
            (false, false) => continue,
            _ => digits.cut(index + 1, up),
        }
        break;
    }
    digits
}

impl Digits {
    fn new(mantissa: UBig, exponent: isize) -> Self {
        let shift = exponent.unsigned_abs();
        let scaled =
            if exponent < 0 { mantissa * UBig::from(5u8).pow(shift) } else { mantissa << shift };
        let digits = scaled.to_string().into_bytes();
        let mut new = Self { point: digits.len().cast_signed() + exponent.min(0), digits };
        new.cut(new.digits.len(), false);
        new
    }

    fn at(&self, index: isize) -> u8 {
        usize::try_from(index).ok().and_then(|index| self.digits.get(index)).map_or(b'0', |d| *d)
    }

    fn cut(&mut self, count: usize, up: bool) {
        self.digits.truncate(count);
        while self.digits.pop_if(|last| *last == if up { b'9' } else { b'0' }).is_some() {}
        match self.digits.last_mut() {
            Some(last) => *last += u8::from(up),
            None if up => *self = Self { digits: vec![b'1'], point: self.point + 1 },
            None => self.point = 1,
        }
    }

    /// Keeps `count` digits, rounding half to even.
    fn round(&mut self, count: isize) {
        let tie = self.at(count) == b'5' && count + 1 == self.digits.len().cast_signed();
        let up = if tie { self.at(count - 1) % 2 == 1 } else { self.at(count) >= b'5' };
        self.cut(count.max(0).cast_unsigned(), up);
    }

    fn range(&self, indexes: std::ops::Range<isize>) -> String {
        indexes.map(|index| char::from(self.at(index))).collect()
    }

    /// Like `%f`.
    pub(crate) fn plain(mut self, decimals: Option<isize>) -> String {
        let decimals = decimals.unwrap_or(self.digits.len().cast_signed() - self.point).max(0);
        self.round(self.point + decimals);
        let whole = self.range((self.point - 1).min(0)..self.point);
        if decimals == 0 {
            whole
        } else {
            whole + "." + &self.range(self.point..self.point + decimals)
        }
    }

    /// Like `%e`.
    pub(crate) fn scientific(mut self, decimals: isize) -> String {
        self.round(decimals + 1);
        let dot = if decimals > 0 { "." } else { "" };
        format!("{}{dot}{}e{:+03}", self.range(0..1), self.range(1..decimals + 1), self.point - 1)
    }

    /// Like `%g`.
    pub(crate) fn general(mut self, significant: Option<isize>) -> String {
        let significant = significant.map(|count| count.max(1));
        if let Some(count) = significant {
            self.round(count);
        }
        let count = self.digits.len().cast_signed().max(1);
        let limit = significant.unwrap_or(6);
        if (-4..limit).contains(&(self.point - 1)) {
            self.plain(None)
        } else {
            self.scientific(count - 1)
        }
    }
}
