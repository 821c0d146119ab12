//! Numbers as OpenTofu computes them: binary floats of up to 512 bits, with a fast path for `i64`.

mod decimal;
mod float;

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use dashu_int::IBig;

use self::float::Float;

/// Bits of a number that was written as text.
const TEXT_PRECISION: u16 = 512;
/// Bits of a number that was counted, such as the result of `length`.
const COUNT_PRECISION: u16 = 64;
const F64_PRECISION: u16 = 53;

/// Every number carries a precision, and a result has the larger one of its operands. So `1 / 3`
/// has 155 digits while `pow(2, 0.5)` has 17.
#[derive(Clone)]
pub struct Number(Repr);

#[derive(Clone)]
enum Repr {
    Int(i64, u16),
    /// Never a whole number that fits `Int`.
    Float(Arc<Float>, u16),
    Infinite {
        negative: bool,
    },
}

impl Number {
    /// Reads a decimal such as `-12`, `.5` or `1e3`.
    pub fn parse(text: &str) -> Option<Self> {
        match text.parse() {
            Ok(int) => Some(Self(Repr::Int(int, TEXT_PRECISION))),
            Err(_) if matches!(text.strip_prefix(['-', '+']).unwrap_or(text), "Inf" | "inf") => {
                Some(Self::infinite(text.starts_with('-')))
            }
            Err(_) => decimal::parse(text).map(|float| Self::round(float, TEXT_PRECISION)),
        }
    }

    /// `None` for NaN.
    pub fn from_f64(float: f64) -> Option<Self> {
        if float.is_finite() {
            Some(Self::round(Float::from_f64(float), F64_PRECISION))
        } else {
            float.is_infinite().then(|| Self::infinite(float < 0.0))
        }
    }

    pub fn from_integer(integer: IBig) -> Self {
        let float = Float::new(integer, 0);
        let bits = u16::try_from(float.magnitude()).unwrap_or(u16::MAX);
        Self::round(float, bits.max(COUNT_PRECISION))
    }

    fn infinite(negative: bool) -> Self {
        Self(Repr::Infinite { negative })
    }

    fn round(exact: Float, precision: u16) -> Self {
        let float = exact.round(precision);
        match float.to_i64() {
            Some(int) => Self(Repr::Int(int, precision)),
            None if float.overflows() => Self::infinite(float.is_negative()),
            None => Self(Repr::Float(Arc::new(float), precision)),
        }
    }

    fn precision(&self) -> u16 {
        match self.0 {
            Repr::Int(_, precision) | Repr::Float(_, precision) => precision,
            Repr::Infinite { .. } => F64_PRECISION,
        }
    }

    fn finite(&self) -> Option<Float> {
        match &self.0 {
            Repr::Int(int, _) => Some(Float::new(IBig::from(*int), 0)),
            Repr::Float(float, _) => Some(Float::clone(float)),
            Repr::Infinite { .. } => None,
        }
    }

    /// `None` unless the number is whole and fits.
    pub fn as_i64(&self) -> Option<i64> {
        match self.0 {
            Repr::Int(int, _) => Some(int),
            _ => None,
        }
    }

    /// The nearest `f64`.
    pub fn to_f64(&self) -> f64 {
        match self.finite() {
            Some(float) => float.to_f64(),
            None if self.is_negative() => f64::NEG_INFINITY,
            None => f64::INFINITY,
        }
    }

    /// `None` unless the number is whole.
    pub fn to_integer(&self) -> Option<IBig> {
        self.finite().filter(Float::is_whole).map(|float| float.floor())
    }

    pub fn is_whole(&self) -> bool {
        match &self.0 {
            Repr::Int(..) => true,
            Repr::Float(float, _) => float.is_whole(),
            Repr::Infinite { .. } => false,
        }
    }

    pub fn is_finite(&self) -> bool {
        !matches!(self.0, Repr::Infinite { .. })
    }

    pub fn is_negative(&self) -> bool {
        match &self.0 {
            Repr::Int(int, _) => *int < 0,
            Repr::Float(float, _) => float.is_negative(),
            Repr::Infinite { negative } => *negative,
        }
    }

    pub fn is_zero(&self) -> bool {
        self.as_i64() == Some(0)
    }

    pub fn negated(&self) -> Self {
        match self.finite() {
            Some(float) => Self::round(float.negated(), self.precision()),
            None => Self::infinite(!self.is_negative()),
        }
    }

    pub fn floor(&self) -> Self {
        self.finite().map_or_else(
            || self.clone(),
            |f| Self::round(Float::new(f.floor(), 0), self.precision()),
        )
    }

    pub fn ceil(&self) -> Self {
        self.negated().floor().negated()
    }

    fn small(&self, other: &Self, operation: fn(i64, i64) -> Option<i64>) -> Option<Self> {
        let precision = self.precision().max(other.precision());
        let result = operation(self.as_i64()?, other.as_i64()?)?;
        (precision >= COUNT_PRECISION).then_some(Self(Repr::Int(result, precision)))
    }

    /// `None` for infinities of opposite signs.
    pub fn checked_add(&self, other: &Self) -> Option<Self> {
        self.small(other, i64::checked_add).or_else(|| match (self.finite(), other.finite()) {
            (Some(a), Some(b)) => {
                Some(Self::round(a.add(&b), self.precision().max(other.precision())))
            }
            (Some(_), None) => Some(other.clone()),
            (None, Some(_)) => Some(self.clone()),
            (None, None) => (self == other).then(|| self.clone()),
        })
    }

    pub fn checked_sub(&self, other: &Self) -> Option<Self> {
        self.small(other, i64::checked_sub).or_else(|| self.checked_add(&other.negated()))
    }

    /// `None` for zero times infinity. The precision grows to keep the product exact.
    pub fn checked_mul(&self, other: &Self) -> Option<Self> {
        self.small(other, i64::checked_mul).or_else(|| match (self.finite(), other.finite()) {
            (Some(a), Some(b)) => {
                let product = a.mul(&b).round(TEXT_PRECISION);
                let needed = u16::try_from(product.bits()).unwrap_or(TEXT_PRECISION);
                Some(Self::round(product, needed.max(self.precision()).max(other.precision())))
            }
            _ if self.is_zero() || other.is_zero() => None,
            _ => Some(Self::infinite(self.is_negative() != other.is_negative())),
        })
    }

    /// `None` for zero by zero and infinity by infinity. Anything else by zero is infinite.
    pub fn checked_div(&self, other: &Self) -> Option<Self> {
        let exact = |a: i64, b| (a.checked_rem(b)? == 0).then(|| a / b);
        let precision = self.precision().max(other.precision());
        self.small(other, exact).or_else(|| match (self.finite(), other.finite()) {
            (None, None) => None,
            (Some(_), None) => Some(Self(Repr::Int(0, precision))),
            (Some(a), Some(b)) if !other.is_zero() => {
                Some(Self::round(a.div(&b, precision), precision))
            }
            _ if self.is_zero() => None,
            _ => Some(Self::infinite(self.is_negative() != other.is_negative())),
        })
    }

    /// Has the sign of `self`; the remainder by zero is `self`. `None` if either is infinite.
    pub fn checked_rem(&self, other: &Self) -> Option<Self> {
        let (dividend, divisor) = (self.finite()?, other.finite()?);
        if other.is_zero() {
            return Some(self.clone());
        }
        let precision = self.precision();
        let times = dividend.div(&divisor, precision.max(other.precision()));
        let times = Float::new(times.round(precision.max(other.precision())).truncate(), 0);
        let taken = times.round(precision).mul(&divisor).round(precision);
        Some(Self::round(dividend.add(&taken.negated()), precision))
    }

    /// The order by exact value. `==` is wider: it also holds for numbers that print the same.
    pub fn compare(&self, other: &Self) -> Ordering {
        if let (Some(a), Some(b)) = (self.as_i64(), other.as_i64()) {
            return a.cmp(&b);
        }
        let rank = |n: &Self| i8::from(!n.is_finite()) * if n.is_negative() { -1 } else { 1 };
        match (self.finite(), other.finite()) {
            (Some(a), Some(b)) => a.add(&b.negated()).sign(),
            _ => rank(self).cmp(&rank(other)),
        }
    }

    /// The digits of the absolute value: all of them, or the fewest that read back the same.
    pub(crate) fn digits(&self, shortest: bool) -> Option<decimal::Digits> {
        let float = self.finite()?;
        Some(if shortest {
            decimal::shortest(&float, self.precision())
        } else {
            decimal::exact(&float)
        })
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        self.compare(other).is_eq()
            || self.precision() != other.precision()
                && !(self.is_whole() || other.is_whole())
                && self.to_string() == other.to_string()
    }
}

impl Eq for Number {}

/// The shortest decimal that reads back the same, with no exponent.
impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Repr::Int(int, precision) if precision >= COUNT_PRECISION => return write!(f, "{int}"),
            _ => {}
        }
        let negative = self.is_negative();
        match self.digits(true) {
            Some(digits) => write!(f, "{}{}", if negative { "-" } else { "" }, digits.plain(None)),
            None => f.write_str(if negative { "-Inf" } else { "+Inf" }),
        }
    }
}

impl fmt::Debug for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

macro_rules! from_integers {
    ($($integer:ty),*) => {$(
        impl From<$integer> for Number {
            fn from(integer: $integer) -> Self {
                match TryInto::<i64>::try_into(integer).ok() {
                    Some(int) => Self(Repr::Int(int, COUNT_PRECISION)),
                    None => Self::from_integer(IBig::from(integer)),
                }
            }
        }

        impl From<$integer> for crate::Value {
            fn from(integer: $integer) -> Self {
                Number::from(integer).into()
            }
        }
    )*};
}

from_integers!(i32, i64, u32, u64, usize);
