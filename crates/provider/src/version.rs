use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use stead_core::{Diagnostic, Result};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Version {
    numbers: [u64; 3],
    prerelease: Option<String>,
}

impl Version {
    pub const fn new(major: u64, minor: u64, patch: u64) -> Self {
        Self { numbers: [major, minor, patch], prerelease: None }
    }

    /// The version, and how many of its numbers were written.
    fn parse(text: &str) -> Option<(Self, usize)> {
        let text = text.strip_prefix('v').unwrap_or(text).split('+').next()?;
        let (release, prerelease) = match text.split_once('-') {
            Some((release, prerelease)) => (release, Some(prerelease.to_owned())),
            None => (text, None),
        };
        let mut numbers = [0; 3];
        let mut written = 0;
        for part in release.split('.') {
            *numbers.get_mut(written)? = u64::from(part.parse::<u32>().ok()?);
            written += 1;
        }
        Some((Self { numbers, prerelease }, written))
    }

    pub fn is_prerelease(&self) -> bool {
        self.prerelease.is_some()
    }
}

impl Ord for Version {
    fn cmp(&self, other: &Self) -> Ordering {
        let key = |version: &Self| (version.numbers, version.prerelease.is_none());
        key(self).cmp(&key(other)).then_with(|| self.prerelease.cmp(&other.prerelease))
    }
}

impl PartialOrd for Version {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl FromStr for Version {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self> {
        let parsed = Self::parse(text).map(|(version, _)| version);
        parsed.ok_or_else(|| Diagnostic::error(format!("`{text}` is not a version")))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [major, minor, patch] = self.numbers;
        write!(f, "{major}.{minor}.{patch}")?;
        self.prerelease.iter().try_for_each(|prerelease| write!(f, "-{prerelease}"))
    }
}

/// Version constraints such as `>= 0.66, ~> 0.114`. The default allows every version.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Constraints(Vec<Constraint>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Constraint {
    text: String,
    operator: &'static str,
    version: Version,
    written: usize,
}

const OPERATORS: [&str; 8] = ["~>", ">=", "<=", "!=", ">", "<", "=", ""];

impl Constraint {
    fn parse(text: &str) -> Option<Self> {
        let operator = OPERATORS.into_iter().find(|operator| text.starts_with(operator))?;
        let (version, written) = Version::parse(text[operator.len()..].trim())?;
        Some(Self { text: text.to_owned(), operator, version, written })
    }

    fn allows(&self, version: &Version) -> bool {
        let order = version.cmp(&self.version);
        match self.operator {
            "~>" => {
                let fixed = self.written.max(2) - 1;
                order.is_ge() && version.numbers[..fixed] == self.version.numbers[..fixed]
            }
            ">=" => order.is_ge(),
            "<=" => order.is_le(),
            "!=" => order.is_ne(),
            ">" => order.is_gt(),
            "<" => order.is_lt(),
            _ => order.is_eq(),
        }
    }
}

impl Constraints {
    pub fn extend(&mut self, more: &Self) {
        self.0.extend(more.0.iter().cloned());
    }

    pub fn allows(&self, version: &Version) -> bool {
        self.0.iter().all(|constraint| constraint.allows(version))
    }

    /// The newest that is allowed. A prerelease is chosen only if it is asked for by name.
    pub fn newest<'a>(
        &self,
        offered: impl IntoIterator<Item = &'a Version>,
    ) -> Option<&'a Version> {
        let is_named = |version: &Version| {
            self.0.iter().any(|it| matches!(it.operator, "" | "=") && it.version == *version)
        };
        offered
            .into_iter()
            .filter(|it| self.allows(it) && (!it.is_prerelease() || is_named(it)))
            .max()
    }

    /// In the spelling and the order of a lock file.
    pub fn canonical(&self) -> String {
        let rank = |one: &Constraint| match one.operator {
            ">" => 0,
            ">=" => 1,
            "" | "=" => 2,
            "~>" if one.written == 3 => 3,
            "~>" => 4,
            "<=" => 5,
            "<" => 6,
            _ => 7,
        };
        let mut sorted: Vec<&Constraint> = self.0.iter().collect();
        sorted.sort_by_key(|one| (&one.version, rank(one)));
        let spell = |Constraint { operator, version, written, .. }: &Constraint| match *operator {
            "" | "=" => version.to_string(),
            "~>" if *written < 3 => format!("~> {}.{}", version.numbers[0], version.numbers[1]),
            _ => format!("{operator} {version}"),
        };
        let mut texts: Vec<String> = sorted.into_iter().map(spell).collect();
        texts.dedup();
        texts.join(", ")
    }

    /// Whether `oldest`, or any version after it, is allowed.
    pub fn allows_any_from(&self, oldest: &Version) -> bool {
        // The lowest allowed version lies on a bound or just past one.
        let bounds = self.0.iter().map(|constraint| &constraint.version).chain([oldest]);
        bounds
            .flat_map(|bound| {
                let [major, minor, patch] = bound.numbers;
                [bound.clone(), Version::new(major, minor, patch + 1)]
            })
            .any(|version| version >= *oldest && self.allows(&version))
    }
}

impl FromStr for Constraints {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self> {
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        let parsed: Option<_> = text.split(',').map(|one| Constraint::parse(one.trim())).collect();
        parsed.map(Self).ok_or_else(|| {
            Diagnostic::error(format!("`{text}` is not a version constraint"))
                .hint("write one like `~> 1.2` or `>= 1.2.0, < 2.0.0`")
        })
    }
}

impl fmt::Display for Constraints {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let texts: Vec<&str> = self.0.iter().map(|constraint| constraint.text.as_str()).collect();
        f.write_str(&texts.join(", "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn constraints(text: &str) -> Constraints {
        text.parse().unwrap()
    }

    #[test]
    fn the_pessimistic_operator_frees_only_the_last_number() {
        for (constraint, version, allowed) in [
            ("~> 0.114", "0.200.0", true),
            ("~> 0.114", "1.0.0", false),
            ("~> 0.114.1", "0.114.9", true),
            ("~>0.114.1", "0.115.0", false),
            ("~> 1", "1.9.0", true),
            (">= 1.2, != 1.3.0, < 2", "1.3.0", false),
            ("3.0.2-rc04", "3.0.2-rc04", true),
            (">= 3.0.2", "3.0.2-rc04", false),
        ] {
            let found = constraints(constraint).allows(&version.parse().unwrap());
            assert_eq!(found, allowed, "{version} under {constraint}");
        }
    }

    #[test]
    fn a_range_is_searched_for_an_allowed_version() {
        let oldest = Version::new(0, 66, 0);
        for text in ["", "~> 0.38", "0.70.1", "> 0.80.0", "!= 0.66.0"] {
            assert!(constraints(text).allows_any_from(&oldest), "{text}");
        }
        for text in ["~> 0.38.1", "< 0.66", "0.70.0, 0.71.0"] {
            assert!(!constraints(text).allows_any_from(&oldest), "{text}");
        }
    }

    #[test]
    fn nonsense_is_refused() {
        for text in ["latest", "^1.2", "1.2.3.4", ">= 1,", "=> 1"] {
            assert!(text.parse::<Constraints>().is_err(), "{text}");
        }
    }
}
