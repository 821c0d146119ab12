//! Keys and endpoints from the settings, the `AWS_` variables and the files in `~/.aws`.

use std::collections::BTreeMap;

use stead_core::{Diagnostic, Result, Source};

use super::arguments::EXPORT;
use super::sign::Keys;
use crate::settings::Given;

/// Each of these makes a profile get its keys from a service or a program.
const INDIRECT: [&str; 4] = ["role_arn", "sso_session", "sso_start_url", "credential_process"];

pub(super) struct Profile {
    name: String,
    values: BTreeMap<String, String>,
}

impl Profile {
    pub(super) fn load(given: &Given<'_>) -> Result<Self> {
        let name = given.text("profile").unwrap_or("default");
        let files = |named: Vec<&str>, default: &str| -> Result<Vec<_>> {
            let named = if named.is_empty() { vec![default] } else { named };
            let paths = named.into_iter().map(|it| given.dir.join(given.env.expand_home(it)));
            paths.filter(|path| path.exists()).map(|path| Source::read(&path)).collect()
        };
        let mut credentials = given.texts("shared_credentials_file");
        if credentials.is_empty() {
            credentials = given.texts("shared_credentials_files");
        }
        let mut values = BTreeMap::new();
        for file in files(given.texts("shared_config_files"), "~/.aws/config")? {
            values.extend(section(file.text(), name).filter(|_| name == "default"));
            values.extend(section(file.text(), &format!("profile {name}")));
            let services = values.get("services").map(|it| format!("services {it}"));
            values.extend(services.iter().flat_map(|it| section(file.text(), it)));
        }
        for file in files(credentials, "~/.aws/credentials")? {
            values.extend(section(file.text(), name));
        }
        Ok(Self { name: name.to_owned(), values })
    }

    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// The block's own keys come first, then those of its `profile`, then the variables.
    pub(super) fn keys(&self, given: &Given<'_>) -> Result<Keys> {
        let written = Keys::new(["access_key", "secret_key", "token"].map(|it| given.text(it)));
        let names = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"];
        let names_profile = given.written("profile").is_some_and(|it| it.as_str() != Some(""));
        let variables =
            Keys::new(names.map(|it| given.env.non_empty(it))).filter(|_| !names_profile);
        if written.is_none() && given.text("access_key").is_some() {
            return Err(given.missing("secret_key"));
        }
        if let Some(keys) = written.or(variables) {
            return Ok(keys);
        }
        let profile = &self.name;
        if let Some(setting) = INDIRECT.iter().find(|it| self.get(it).is_some()) {
            let summary = format!("`{setting}` in the AWS profile `{profile}` is not supported");
            return Err(Diagnostic::error(summary).hint(EXPORT));
        }
        Keys::new(names.map(|it| self.get(&it.to_lowercase()))).ok_or_else(|| {
            Diagnostic::error(format!(
                "there are no keys for S3, nor in the AWS profile `{profile}`"
            ))
            .detail("stead does not ask an instance's or a container's metadata service.")
            .hint("set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
        })
    }
}

/// The settings under `[title]`. Those indented under `s3 =` are named `s3.NAME`.
fn section(text: &str, title: &str) -> impl Iterator<Item = (String, String)> + use<> {
    let (mut inside, mut parent, mut found) = (false, None, Vec::new());
    for line in text.lines().filter(|line| !line.trim_start().starts_with(['#', ';'])) {
        if let Some((name, _)) = line.trim().strip_prefix('[').and_then(|it| it.split_once(']')) {
            inside = name.replace('"', " ").split_whitespace().eq(title.split_whitespace());
            parent = None;
        } else if let Some((name, value)) = line.split_once('=').filter(|_| inside) {
            let value = value.split(" #").next().unwrap_or_default().trim().trim_matches('"');
            let name = name.trim().to_lowercase();
            if let Some(parent) = parent.as_ref().filter(|_| line.starts_with([' ', '\t'])) {
                found.push((format!("{parent}.{name}"), value.to_owned()));
            } else {
                parent = value.is_empty().then(|| name.clone());
                found.push((name, value.to_owned()));
            }
        }
    }
    found.into_iter()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_section_is_read_with_its_nested_settings() {
        let text = "[a]\r\nx = 1\r\n[ profile  b ] # c\r\n; no = 1\r\nKey=a=b # c\r\ns3 =\r\n  url = u\r\nz = 2";
        let found: Vec<_> = section(text, "profile b").map(|(k, v)| format!("{k}:{v}")).collect();
        assert_eq!(found, ["key:a=b", "s3:", "s3.url:u", "z:2"]);
    }
}
