//! Exact arithmetic on binary fractions, and rounding half to even.

use std::cmp::Ordering;

use dashu_int::ops::{BitTest, DivRem, UnsignedAbs};
use dashu_int::{IBig, Sign, UBig};

/// Beyond 2^±this a result is infinite or zero, which bounds the cost of every operation.
const MAX_MAGNITUDE: isize = 1 << 16;

/// `mantissa * 2^exponent`, the mantissa being odd or zero.
#[derive(Clone)]
pub(super) struct Float {
    pub(super) mantissa: IBig,
    pub(super) exponent: isize,
}

impl Float {
    pub(super) fn new(mantissa: IBig, exponent: isize) -> Self {
        match mantissa.trailing_zeros() {
            Some(zeros) => {
                Self { mantissa: mantissa >> zeros, exponent: exponent + zeros.cast_signed() }
            }
            None => Self { mantissa, exponent: 0 },
        }
    }

    pub(super) fn from_f64(float: f64) -> Self {
        let fraction = float.to_bits() & ((1 << 52) - 1);
        let biased = isize::try_from((float.to_bits() >> 52) & 0x7ff).unwrap_or_default();
        let mantissa = IBig::from(if biased == 0 { fraction } else { fraction | (1 << 52) });
        Self::new(if float < 0.0 { -mantissa } else { mantissa }, biased.max(1) - 1075)
    }

    pub(super) fn to_f64(&self) -> f64 {
        let digits = super::decimal::exact(&self.clone().round(super::F64_PRECISION));
        let size: f64 = digits.plain(None).parse().unwrap_or_default();
        if self.is_negative() { -size } else { size }
    }

    pub(super) fn to_i64(&self) -> Option<i64> {
        (self.is_whole() && self.magnitude() <= 64).then(|| self.floor().try_into().ok())?
    }

    pub(super) fn size(&self) -> UBig {
        (&self.mantissa).unsigned_abs()
    }

    pub(super) fn bits(&self) -> usize {
        self.size().bit_len()
    }

    /// The position of the highest bit.
    pub(super) fn magnitude(&self) -> isize {
        self.bits().cast_signed() + self.exponent
    }

    pub(super) fn overflows(&self) -> bool {
        self.magnitude() > MAX_MAGNITUDE
    }

    pub(super) fn is_whole(&self) -> bool {
        self.exponent >= 0
    }

    pub(super) fn is_negative(&self) -> bool {
        self.mantissa.sign() == Sign::Negative
    }

    pub(super) fn sign(&self) -> Ordering {
        self.mantissa.cmp(&IBig::ZERO)
    }

    pub(super) fn negated(&self) -> Self {
        Self { mantissa: -&self.mantissa, exponent: self.exponent }
    }

    pub(super) fn floor(&self) -> IBig {
        let shift = self.exponent.unsigned_abs();
        if self.is_whole() { &self.mantissa << shift } else { &self.mantissa >> shift }
    }

    pub(super) fn truncate(&self) -> IBig {
        if self.is_negative() { -self.negated().floor() } else { self.floor() }
    }

    pub(super) fn add(&self, other: &Self) -> Self {
        let exponent = self.exponent.min(other.exponent);
        let aligned = |float: &Self| &float.mantissa << float.exponent.abs_diff(exponent);
        Self::new(aligned(self) + aligned(other), exponent)
    }

    pub(super) fn mul(&self, other: &Self) -> Self {
        Self::new(&self.mantissa * &other.mantissa, self.exponent + other.exponent)
    }

    /// A quotient that rounds to `precision` bits as the exact one would. `other` is not zero.
    pub(super) fn div(&self, other: &Self, precision: u16) -> Self {
        let shift = usize::from(precision) + other.bits() + 2;
        let (quotient, rest) = (self.size() << shift).div_rem(other.size());
        let size = (quotient << 1) + UBig::from(!rest.is_zero());
        let sign = self.mantissa.sign() * other.mantissa.sign();
        let exponent = self.exponent - other.exponent - shift.cast_signed() - 1;
        Self::new(IBig::from_parts(sign, size), exponent)
    }

    pub(super) fn round(self, precision: u16) -> Self {
        if self.magnitude() < -MAX_MAGNITUDE {
            return Self::new(IBig::ZERO, 0);
        }
        let extra = self.bits().saturating_sub(precision.into());
        if extra == 0 {
            return self;
        }
        let size = self.size();
        // The lowest bit is always set, so a tie needs exactly one extra bit.
        let up = size.bit(extra - 1) && (extra > 1 || size.bit(extra));
        let size = (size >> extra) + UBig::from(up);
        Self::new(IBig::from_parts(self.mantissa.sign(), size), self.exponent + extra.cast_signed())
    }
}
