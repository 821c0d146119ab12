//! `requirements.yml`, and the same on the command line.

use std::fmt;
use std::path::Path;

use stead_core::{Diagnostic, Result, Source};
use stead_template::{Value, yaml};

#[derive(Default)]
pub struct Requirements {
    pub roles: Vec<Role>,
    pub collections: Vec<Collection>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Role {
    /// Its folder.
    pub name: String,
    /// A name on Galaxy, a file or a URL.
    pub(crate) src: String,
    pub(crate) is_git: bool,
    /// Empty for the newest.
    pub(crate) version: String,
}

#[derive(Clone, Debug)]
pub struct Collection {
    pub(crate) origin: Origin,
    /// A range such as `>=1.0,<2`, or for git a branch, tag or commit.
    pub(crate) version: String,
    /// The URL of the only server to ask.
    pub(crate) server: Option<String>,
}

#[derive(Clone, Debug)]
pub(crate) enum Origin {
    Galaxy(String),
    Git(String),
    Archive(String),
}

/// Every value is text, so that the version `1.10` does not become 1.1.
pub(crate) fn read_yaml(path: &Path) -> Result<Value> {
    let plain = |text: &str| matches!(text, "" | "~" | "null").then_some(Value::None);
    Ok(yaml::load_all_data_with(&Source::read(path)?, plain)?
        .into_iter()
        .next()
        .unwrap_or_default())
}

pub(crate) fn text(entry: &Value, key: &str) -> Option<String> {
    entry.get(key).filter(|value| value.is_truthy()).map(ToString::to_string)
}

fn wrong(summary: impl Into<String>, place: &Value) -> Diagnostic {
    Diagnostic::error(summary).maybe_at(place.span())
}

pub(crate) fn entries<'a>(list: Option<&'a Value>, what: &str) -> Result<&'a [Value]> {
    match list {
        None | Some(Value::None) => Ok(&[]),
        Some(Value::List(entries)) => Ok(entries),
        Some(other) => Err(wrong(format!("{what} must be a list, not {}", other.kind()), other)),
    }
}

impl Requirements {
    pub fn read(path: &Path) -> Result<Self> {
        let document = read_yaml(path)?;
        let (roles, collections) = match &document {
            Value::None => {
                return Err(Diagnostic::error(format!("{} lists no requirements", path.display())));
            }
            Value::Dict(parts) => {
                let known = ["roles", "collections"];
                if let Some(key) =
                    parts.keys().find(|key| !known.contains(&key.to_string().as_str()))
                {
                    let error = wrong(format!("`{key}` is neither `roles` nor `collections`"), key);
                    return Err(error.suggest(&key.to_string(), known));
                }
                (parts.get("roles"), parts.get("collections"))
            }
            _ => (Some(&document), None),
        };
        let collections = entries(collections, "`collections`")?.iter().map(Collection::parse);
        let mut found =
            Self { roles: Vec::new(), collections: collections.collect::<Result<_>>()? };
        for entry in entries(roles, "the roles")? {
            let included = text(entry, "include").map(|name| {
                let beside = path.with_file_name(&name);
                read_yaml(if Path::new(&name).exists() { name.as_ref() } else { &beside })
            });
            let included = included.transpose()?;
            let own = included.is_none().then_some(entry);
            for role in entries(included.as_ref(), "the roles")?.iter().chain(own) {
                found.roles.push(Role::parse(role)?);
            }
        }
        Ok(found)
    }
}

impl Role {
    /// `SOURCE[,VERSION[,NAME]]`, or a mapping.
    pub fn parse(entry: &Value) -> Result<Self> {
        let (src, version, name) = match entry {
            Value::Dict(_) => {
                let name = text(entry, "role").or_else(|| text(entry, "name"));
                let src = text(entry, "src").or_else(|| name.clone());
                (src.unwrap_or_default(), text(entry, "version").unwrap_or_default(), name)
            }
            _ => match entry
                .as_str()
                .unwrap_or_default()
                .split(',')
                .map(str::trim)
                .collect::<Vec<_>>()[..]
            {
                [src] => (src.into(), String::new(), None),
                [src, version] => (src.into(), version.into(), None),
                [src, version, name] => (src.into(), version.into(), Some(name.into())),
                _ => return Err(wrong("write a role as SOURCE[,VERSION[,NAME]]", entry)),
            },
        };
        let prefix = ["git", "hg"]
            .into_iter()
            .find_map(|scm| Some((scm, src.strip_prefix(scm)?.strip_prefix('+')?)));
        let scm = prefix.map(|(scm, _)| scm.to_owned()).or_else(|| text(entry, "scm"));
        if let Some(scm) = scm.as_ref().filter(|scm| *scm != "git") {
            return Err(wrong(format!("roles from `{scm}` are not supported; only git is"), entry));
        }
        let is_on_github =
            src.starts_with("http") && src.contains("github.com") && !src.ends_with(".tar.gz");
        let name = name.filter(|name| *name != src).unwrap_or_else(|| name_of(&src));
        if src.is_empty() {
            return Err(wrong("a role needs `name` or `src`", entry));
        }
        let src = prefix.map_or(&*src, |(_, rest)| rest).to_owned();
        Ok(Self { name, src, is_git: scm.is_some() || is_on_github, version })
    }

    /// A plain name among a role's dependencies means one of the user's own.
    pub(crate) fn is_local(&self) -> bool {
        !self.is_git && !self.name.contains('.') && !self.src.contains('.')
    }
}

fn name_of(src: &str) -> String {
    let last = src.trim_end_matches('/').rsplit(['/', ':']).next().unwrap_or(src);
    last.strip_suffix(".git").or(last.strip_suffix(".tar.gz")).unwrap_or(last).to_owned()
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.version.as_str() {
            "" => f.write_str(&self.name),
            version => write!(f, "{} ({version})", self.name),
        }
    }
}

impl Collection {
    /// `NAME[:RANGE]`, `git+URL[,VERSION]`, an archive, or a mapping.
    pub fn parse(entry: &Value) -> Result<Self> {
        let (kind, source) = (text(entry, "type"), text(entry, "source"));
        let is_galaxy = kind.as_deref().is_none_or(|kind| kind == "galaxy");
        let named = entry.as_str().map(String::from).or_else(|| text(entry, "name"));
        let name = source.clone().filter(|_| !is_galaxy).or(named);
        let name = name.ok_or_else(|| wrong("a collection needs `name`", entry))?;
        let split = |separator| name.split_once(separator).unwrap_or((&name, ""));
        let (origin, version) = match kind.as_deref() {
            _ if name.starts_with("git+")
                || name.starts_with("git@")
                || kind.as_deref() == Some("git") =>
            {
                let (url, version) = split(',');
                (Origin::Git(url.strip_prefix("git+").unwrap_or(url).into()), version)
            }
            Some("file" | "url") => (Origin::Archive(name.clone()), ""),
            None if name.contains("://") || name.ends_with(".tar.gz") => {
                (Origin::Archive(name.clone()), "")
            }
            None | Some("galaxy") if is_name(split(':').0) => {
                (Origin::Galaxy(split(':').0.into()), split(':').1)
            }
            None | Some("galaxy") => {
                return Err(wrong(
                    format!("`{name}` is not `namespace.name`, an archive or a git URL"),
                    entry,
                ));
            }
            Some(kind) => {
                return Err(wrong(
                    format!("collections of the type `{kind}` are not supported"),
                    entry,
                ));
            }
        };
        if entry.get("signatures").is_some() {
            return Err(wrong("`signatures` are not supported", entry));
        }
        let version = text(entry, "version").unwrap_or_else(|| version.into());
        Ok(Self { origin, version, server: source.filter(|_| is_galaxy) })
    }
}

/// `namespace.name`, which becomes a path.
pub(crate) fn is_name(name: &str) -> bool {
    let is_word = |word: &str| {
        !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    name.split_once('.').is_some_and(|(namespace, name)| is_word(namespace) && is_word(name))
}
