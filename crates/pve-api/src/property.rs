use std::fmt;

use stead_core::{Diagnostic, Result};

/// A value of the form `local-lvm:vm-100-disk-0,size=8G,ssd=1`.
///
/// Writing one replaces all of it on the server, so keys that we do not know are kept, in order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PropertyString {
    /// The key whose name may be left out, such as `file` for a disk.
    default_key: &'static str,
    entries: Vec<(String, String)>,
}

impl PropertyString {
    /// A part without `=` is the value of `default_key`.
    pub fn parse(text: &str, default_key: &'static str) -> Self {
        let entries = text
            .split(',')
            .map(str::trim)
            .filter(|part| !part.is_empty())
            .map(|part| part.split_once('=').unwrap_or((default_key, part)))
            .map(|(key, value)| (key.to_owned(), value.to_owned()));
        Self { default_key, entries: entries.collect() }
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.iter().find(|(name, _)| *name == key).map(|(_, value)| value)
    }

    /// Fails on a value that would turn into further properties: the format has no escapes.
    pub fn set(&mut self, key: &str, value: &str) -> Result<()> {
        if value.contains([',', '\n']) {
            return Err(Diagnostic::error(format!(
                "the value of `{key}` must not contain a comma or a line break"
            )));
        }
        match self.entries.iter_mut().find(|(name, _)| name == key) {
            Some((_, old)) => value.clone_into(old),
            None => self.entries.push((key.to_owned(), value.to_owned())),
        }
        Ok(())
    }

    pub fn remove(&mut self, key: &str) -> Option<String> {
        let index = self.entries.iter().position(|(name, _)| name == key)?;
        Some(self.entries.remove(index).1)
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.entries.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }
}

/// The default key comes first and without its name, as PVE writes it.
impl fmt::Display for PropertyString {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_bare = |(key, value): &(&str, &str)| {
            *key == self.default_key && !value.is_empty() && !value.contains('=')
        };
        let bare = self.iter().filter(is_bare).map(|(_, value)| value.to_owned());
        let named = self.iter().filter(|entry| !is_bare(entry));
        let parts: Vec<String> =
            bare.chain(named.map(|(key, value)| format!("{key}={value}"))).collect();
        f.write_str(&parts.join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unknown_keys_survive_an_edit() {
        let mut disk = PropertyString::parse("data:100/vm-100-disk-0.raw,novel=1,size=64M", "file");
        disk.set("ssd", "1").unwrap();
        assert_eq!(disk.remove("size").as_deref(), Some("64M"));
        assert_eq!(disk.to_string(), "data:100/vm-100-disk-0.raw,novel=1,ssd=1");
    }

    #[test]
    fn a_value_cannot_add_properties() {
        assert!(PropertyString::parse("", "file").set("serial", "a,backup=0").is_err());
    }

    #[test]
    fn what_is_set_reads_back() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..500 {
            let mut written = PropertyString::parse("", "file");
            for _ in 0..random.usize(..6) {
                let key = random.choice(["file", "size", "a-b"]).unwrap();
                let value: String = (0..random.usize(..5))
                    .map(|_| random.choice(['a', '=', ':', 'é']).unwrap())
                    .collect();
                written.set(key, &value).unwrap();
            }
            let read = PropertyString::parse(&written.to_string(), "file");
            assert_eq!(read.iter().count(), written.iter().count());
            assert!(written.iter().all(|(key, value)| read.get(key) == Some(value)), "{written}");
        }
    }
}
