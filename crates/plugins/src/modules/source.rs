//! The `source` of a module that is not local, spelled as OpenTofu spells it in its manifest.

use std::fmt;
use std::str::FromStr;

use stead_core::{Diagnostic, Result};
use stead_provider::PUBLIC_REGISTRIES;

use crate::address::is_name;

/// Hosts whose repositories can be named with no scheme.
const FORGES: [&str; 2] = ["github.com", "bitbucket.org"];

#[derive(Clone, PartialEq, Eq)]
pub(super) struct ModuleSource {
    pub(super) package: Package,
    /// The module's folder in the package.
    pub(super) subdir: String,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Package {
    /// A host, and `namespace/name/system`.
    Registry(String, String),
    /// A URL, perhaps after `git::`.
    Remote(String),
}

fn split_query(text: &str) -> (&str, &str) {
    text.split_at(text.find('?').unwrap_or(text.len()))
}

pub(super) fn clean_subdir(text: &str) -> Result<String> {
    let mut parts = Vec::new();
    for part in text.split('/').filter(|part| !matches!(*part, "" | ".")) {
        if part != ".." {
            parts.push(part);
        } else if parts.pop().is_none() {
            return Err(Diagnostic::error("the folder after `//` leads out of the package"));
        }
    }
    Ok(parts.join("/"))
}

impl FromStr for ModuleSource {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self> {
        let (whole, query) = split_query(text);
        let start = whole.find("://").map_or(0, |at| at + 3);
        let (address, subdir) =
            whole.split_at(whole[start..].find("//").map_or(whole.len(), |at| start + at));
        let mut subdir = subdir.to_owned();
        let (forced, address) = match address.split_once("::") {
            Some((kind, rest)) if kind.chars().all(|c| c.is_ascii_alphanumeric()) => {
                (Some(kind), rest)
            }
            _ => (None, address),
        };
        let parts: Vec<&str> = address.split('/').collect();
        let is_plain =
            |parts: &[&str]| parts.iter().all(|it| is_name(it) && !it.contains(['.', ':']));
        let package = match (forced, &parts[..]) {
            (Some(kind), _) if !matches!(kind, "git" | "http" | "https" | "file") => {
                return Err(unsupported(kind));
            }
            _ if address.starts_with("oci://") => return Err(unsupported("oci")),
            _ if address.contains("://") => {
                Package::Remote(format!("{}{query}", &whole[..whole.len() - subdir.len()]))
            }
            (_, ["", ..]) => {
                let forced = forced.map(|kind| format!("{kind}::")).unwrap_or_default();
                let path = url::Url::from_file_path(address)
                    .map_or_else(|()| format!("file://{address}"), String::from);
                Package::Remote(format!("{forced}{path}{query}"))
            }
            (_, [host, owner, name, rest @ ..]) if FORGES.contains(host) => {
                subdir = rest.join("/") + &subdir;
                Package::Remote(format!(
                    "git::https://{host}/{owner}/{}.git{query}",
                    name.trim_end_matches(".git")
                ))
            }
            (None, [_, _, _]) if query.is_empty() && is_plain(&parts) => {
                Package::Registry(PUBLIC_REGISTRIES[0].to_owned(), address.to_owned())
            }
            (None, [host, rest @ ..])
                if query.is_empty()
                    && is_name(host)
                    && host.contains('.')
                    && rest.len() == 3
                    && is_plain(rest) =>
            {
                Package::Registry(host.to_lowercase(), rest.join("/"))
            }
            _ => match address.split_once(':').filter(|it| {
                it.0.starts_with("git@") || forced == Some("git") && it.0.contains('@')
            }) {
                Some((login, path)) => Package::Remote(format!(
                    "git::ssh://{login}/{}{query}",
                    path.trim_start_matches('/')
                )),
                None if address.contains(".amazonaws.com/") => return Err(unsupported("s3")),
                None if address.contains("googleapis.com/") => return Err(unsupported("gcs")),
                None => {
                    return Err(Diagnostic::error("this is not the source of a module")
                        .hint("a local one starts with `./`; one from a registry is `NAMESPACE/NAME/SYSTEM`"));
                }
            },
        };
        Ok(Self { package, subdir: clean_subdir(&subdir)? })
    }
}

fn unsupported(kind: &str) -> Diagnostic {
    Diagnostic::error(format!("modules from `{kind}` cannot be fetched"))
        .hint("stead uses what `tofu get` has installed")
}

impl fmt::Display for ModuleSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let separator = if self.subdir.is_empty() { "" } else { "//" };
        match &self.package {
            Package::Registry(host, path) => write!(f, "{host}/{path}{separator}{}", self.subdir),
            Package::Remote(url) => {
                let (address, query) = split_query(url);
                write!(f, "{address}{separator}{}{query}", self.subdir)
            }
        }
    }
}
