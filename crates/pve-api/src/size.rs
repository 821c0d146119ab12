use std::fmt;

/// The size of a disk, written as PVE does: `8G`, `1536M`. Units are powers of 1024.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Size(u64);

const UNITS: [(char, u32); 4] = [('T', 40), ('G', 30), ('M', 20), ('K', 10)];

impl Size {
    pub fn from_gib(gib: u32) -> Self {
        Self(u64::from(gib) << 30)
    }

    /// A number without a unit is bytes.
    pub fn parse(text: &str) -> Option<Self> {
        let (number, shift) = UNITS
            .iter()
            .find_map(|(unit, shift)| Some((text.strip_suffix(*unit)?, *shift)))
            .unwrap_or((text, 0));
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let digits: u128 = format!("{whole}{fraction}").parse().ok()?;
        let scale = 10_u128.checked_pow(fraction.len().try_into().ok()?)?;
        (digits.checked_mul(1 << shift)? / scale).try_into().ok().map(Self)
    }

    /// A number without a unit is GiB.
    pub fn parse_gib(text: &str) -> Option<Self> {
        Self::parse(&format!("{text}G")).or_else(|| Self::parse(text))
    }

    pub fn bytes(self) -> u64 {
        self.0
    }

    /// Rounded down.
    pub fn whole_gib(self) -> u64 {
        self.0 >> 30
    }

    /// The exact number of GiB, as `storage:N` takes it.
    pub fn gib_text(self) -> String {
        // 2^-30 has thirty decimal places, so the fraction is exact.
        let fraction = u128::from(self.0 % (1 << 30)) * 5_u128.pow(30);
        let text = format!("{}.{fraction:030}", self.whole_gib());
        text.trim_end_matches('0').trim_end_matches('.').to_owned()
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match UNITS.iter().find(|(_, shift)| self.0 > 0 && self.0.trailing_zeros() >= *shift) {
            Some((unit, shift)) => write!(f, "{}{unit}", self.0 >> shift),
            None => self.0.fmt(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_spelt_as_pve_does() {
        let respell = |text| Size::parse(text).map(|size| size.to_string());
        assert_eq!(respell("1.5G").as_deref(), Some("1536M"));
        assert_eq!(respell("1024M").as_deref(), Some("1G"));
        assert_eq!(respell("2").as_deref(), Some("2"));
        assert_eq!([respell("2GB"), respell(""), respell("99999999999T")], [None, None, None]);
        assert_eq!(Size::parse("128M").unwrap().gib_text(), "0.125");
        assert_eq!(Size::from_gib(10).gib_text(), "10");
    }

    #[test]
    fn any_size_reads_back() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..1000 {
            let size = Size(random.u64(..1 << 12) << random.u32(..24));
            assert_eq!(Size::parse(&size.to_string()), Some(size));
        }
    }
}
