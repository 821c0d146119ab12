//! Property strings: `value,key=value,...` inside one parameter.

use std::collections::BTreeMap;

use super::formats;
use super::param::{self, Kind, Param};

pub(crate) type Fields = BTreeMap<String, String>;

type Rule = fn(&Fields) -> Result<(), String>;

pub(crate) struct Props {
    pub(super) keys: Vec<Param>,
    rule: Option<Rule>,
}

impl Props {
    pub(crate) fn new(keys: impl IntoIterator<Item = Param>) -> Self {
        Self { keys: keys.into_iter().collect(), rule: None }
    }

    /// Adds a check across keys.
    pub(crate) fn rule(self, rule: Rule) -> Self {
        Self { rule: Some(rule), ..self }
    }

    fn key(&self, name: &str) -> Option<&Param> {
        self.keys.iter().find(|key| key.name == name)
    }

    /// The fields of a value that has been checked before, with aliases and booleans normalised.
    pub(crate) fn read(&self, value: &str) -> Fields {
        self.split(value).unwrap_or_default()
    }

    pub(crate) fn parse_at(&self, path: &str, value: &str) -> Result<Fields, String> {
        let fields = self.split(value)?;
        let prefix = if path.is_empty() { String::new() } else { format!("{path}.") };
        let mut errors = param::missing(&self.keys, &prefix, |name| fields.contains_key(name));
        for (name, value) in &fields {
            let path = format!("{prefix}{name}");
            let checked = self
                .key(name)
                .map_or(Err(param::UNKNOWN.to_owned()), |key| key.check(&path, value));
            errors.extend(checked.err().map(|text| (path, text)));
        }
        if !errors.is_empty() {
            let lines: Vec<_> =
                errors.iter().map(|(path, text)| format!("{path}: {text}")).collect();
            return Err(format!("format error\n{}", lines.join("\n")));
        }
        self.rule.map_or(Ok(()), |rule| rule(&fields))?;
        Ok(fields)
    }

    fn split(&self, value: &str) -> Result<Fields, String> {
        let mut fields = Fields::new();
        for part in value.split(',').filter(|part| !part.trim().is_empty()) {
            let (given, value) = match part.split_once('=') {
                Some(("", _) | (_, "")) => {
                    return Err("missing key in comma-separated list property".into());
                }
                Some(pair) => pair,
                None => match self.keys.iter().find(|key| key.default_key) {
                    Some(key) => (key.name, part),
                    None => {
                        return Err(
                            "value without key, but schema does not define a default key".into()
                        );
                    }
                },
            };
            let declared = self.key(given);
            if let Some(named) = declared.and_then(|key| key.key_alias)
                && fields.insert(named.to_owned(), given.to_owned()).is_some()
            {
                return Err(format!("key alias '{named}' is already defined"));
            }
            let name = declared.and_then(|key| key.alias).unwrap_or(given);
            let is_flag = self.key(name).is_some_and(|key| key.kind == Kind::Flag);
            let value = match formats::boolean(value).filter(|_| is_flag) {
                Some(on) => u8::from(on).to_string(),
                None => value.to_owned(),
            };
            if fields.insert(name.to_owned(), value).is_some() {
                return Err(if name == given {
                    format!("duplicate key in comma-separated list property: {name}")
                } else {
                    format!("key '{name}' is already defined (via alias)")
                });
            }
        }
        Ok(fields)
    }

    /// The server's own spelling: the default key bare, then required keys, then the rest, sorted.
    pub(crate) fn print(&self, fields: &Fields) -> String {
        let mut rest = fields.clone();
        let mut parts = Vec::new();
        if let Some(value) =
            self.keys.iter().find(|key| key.default_key).and_then(|key| rest.remove(key.name))
        {
            let paired = self
                .key(&value)
                .filter(|key| key.key_alias.is_some())
                .and_then(|key| rest.remove(key.alias?));
            parts.push(paired.map_or_else(|| value.clone(), |other| format!("{value}={other}")));
        }
        let (required, optional): (Vec<_>, Vec<_>) =
            rest.iter().partition(|(name, _)| self.key(name).is_some_and(|key| key.required));
        parts.extend(
            required.into_iter().chain(optional).map(|(name, value)| format!("{name}={value}")),
        );
        parts.join(",")
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::api::param::{alias, flag, int, one_of, text};

    fn nic() -> Props {
        Props::new([
            one_of("model", "virtio e1000").default_key().required(),
            alias("virtio", "macaddr").naming("model"),
            text("macaddr"),
            flag("firewall"),
            int("tag"),
        ])
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn printing_keeps_the_meaning(text in "((model=|virtio=?|e1000|macaddr=|firewall=|tag=|on|1|é|=),?){0,8}") {
            if let Ok(fields) = nic().parse_at("net0", &text) {
                prop_assert_eq!(nic().parse_at("net0", &nic().print(&fields)), Ok(fields));
            }
        }

        #[test]
        fn a_printed_size_reads_back(bytes in 0_u64..1 << 30, shift in 0_u32..22) {
            prop_assert_eq!(formats::parse_size(&formats::print_size(bytes << shift)), Some(bytes << shift));
        }
    }
}
