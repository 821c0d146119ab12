//! Lookups that make up secrets.

use std::fs::{DirBuilder, File};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use base64::Engine;
use stead_core::{Diagnostic, Source};
use stead_template::crypt::{Recipe, Scheme};
use stead_template::{Error, Random, Value};

use super::{Found, Query, mistake};
use crate::vars::items_of;

pub(super) const PASSWORD_OPTIONS: [&str; 5] = ["length", "chars", "encrypt", "ident", "seed"];
pub(super) const STRING_OPTIONS: [&str; 15] = [
    "length",
    "upper",
    "lower",
    "numbers",
    "special",
    "min_numeric",
    "min_lower",
    "min_upper",
    "min_special",
    "override_special",
    "override_all",
    "ignore_similar_chars",
    "similar_chars",
    "base64",
    "seed",
];

const LOWER: &str = "abcdefghijklmnopqrstuvwxyz";
const UPPER: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
const DIGITS: &str = "0123456789";
const PUNCTUATION: &str = r##"!"#$%&'()*+,-./:;<=>?@[\]^_`{|}~"##;
const WHITESPACE: &str = " \t\n\r\x0b\x0c";
const NOWHERE: &str = "/dev/null";

/// What a password's file holds: `PASSWORD salt=SALT ident=2b`.
#[derive(Clone, PartialEq)]
struct Stored {
    password: String,
    salt: Option<String>,
    ident: Option<String>,
}

impl Stored {
    fn parse(text: &str) -> Self {
        let split = |text: &str, mark| {
            text.rsplit_once(mark)
                .map_or((text.to_owned(), None), |(a, b)| (a.into(), Some(b.to_owned())))
        };
        let (password, rest) = split(text.trim_end(), " salt=");
        let (salt, ident) = rest.map(|rest| split(&rest, " ident=")).unzip();
        Self { password, salt, ident: ident.flatten() }
    }

    fn line(&self) -> String {
        let part = |name, value: &Option<String>| {
            value.as_ref().map(|it| format!(" {name}={it}")).unwrap_or_default()
        };
        format!("{}{}{}\n", self.password, part("salt", &self.salt), part("ident", &self.ident))
    }
}

/// Each term is a file that keeps the password from one run to the next.
pub(super) fn password(query: &Query<'_>) -> Found {
    query.each_with_inline_options(|name, query| {
        let path = query.library.folder().join(query.library.setup.env.expand_home(name));
        let scheme = query
            .text("encrypt")
            .filter(|name| !name.is_empty())
            .map(|name| Scheme::named(&name))
            .transpose()?;
        let stored = if path == Path::new(NOWHERE) {
            complete(None, scheme, query)?
        } else {
            keep(&path, scheme, query)?
        };
        query.library.setup.vault.secrets().add(&stored.password);
        let Some(scheme) = scheme else { return Ok(vec![stored.password.into()]) };
        let recipe = Recipe { salt: stored.salt, ident: stored.ident, ..Recipe::new(scheme) };
        Ok(vec![recipe.hash(&stored.password)?.into()])
    })
}

fn keep(path: &Path, scheme: Option<Scheme>, query: &Query<'_>) -> Result<Stored, Error> {
    let folder = path.parent().unwrap_or(path);
    let made = DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(folder)
        .and_then(|()| File::open(folder));
    let guard = made.map_err(|error| Diagnostic::io("make", folder, &error))?;
    // All hosts must get the same password. Some network file systems cannot lock a folder.
    let _ = guard.lock();
    let _among_threads = stead_core::lock(&WRITING);
    let source = path.exists().then(|| Source::read(path)).transpose()?;
    let is_encrypted =
        source.as_ref().is_some_and(|it| stead_vault::is_encrypted(it.text().as_bytes()));
    let source = source.map(|source| query.library.setup.vault.reveal(source)).transpose()?;
    let old = source.map(|source| Stored::parse(source.text()));
    let new = complete(old.clone(), scheme, query)?;
    if old.as_ref() != Some(&new) {
        if is_encrypted {
            return Err(mistake(format!(
                "{} is encrypted, so a salt cannot be added to it",
                path.display()
            )));
        }
        stead_core::fs::write_atomically(path, new.line().as_bytes())?;
    }
    Ok(new)
}

static WRITING: std::sync::Mutex<()> = std::sync::Mutex::new(());

/// Makes up whatever is missing.
fn complete(
    old: Option<Stored>,
    scheme: Option<Scheme>,
    query: &Query<'_>,
) -> Result<Stored, Error> {
    let fresh = || -> Result<_, Error> {
        let seed = query.text("seed").map(Value::from);
        let password = Random::new(seed.as_ref())?
            .text(&alphabet(query), query.count("length")?.unwrap_or(20))?;
        Ok(Stored { password, salt: None, ident: None })
    };
    let mut stored = old.map_or_else(fresh, Ok)?;
    let wanted = query.text("ident");
    if stored.ident.is_some() && wanted.is_some() && stored.ident != wanted {
        return Err(mistake("`ident` is not the one in the password's file"));
    }
    if let Some(scheme) = scheme {
        stored.salt = Some(stored.salt.map_or_else(|| scheme.random_salt(), Ok)?);
        stored.ident = stored.ident.or(wanted).or((scheme == Scheme::Bcrypt).then(|| "2b".into()));
    }
    Ok(stored)
}

/// `chars` lists characters and the names of Python's sets of them. `,,` stands for a comma.
fn alphabet(query: &Query<'_>) -> String {
    let sets: Vec<String> = match query.options.get("chars") {
        None => ["ascii_letters", "digits", ".,:-_"].map(String::from).into(),
        Some(Value::Str(text)) => text
            .contains(",,")
            .then_some(",")
            .into_iter()
            .chain(text.split(','))
            .map(String::from)
            .collect(),
        Some(other) => items_of(other).iter().map(ToString::to_string).collect(),
    };
    let expand = |set: &String| match set.as_str() {
        "ascii_letters" => [LOWER, UPPER].concat(),
        "ascii_lowercase" => LOWER.into(),
        "ascii_uppercase" => UPPER.into(),
        "digits" => DIGITS.into(),
        "hexdigits" => [DIGITS, "abcdefABCDEF"].concat(),
        "octdigits" => DIGITS[..8].into(),
        "punctuation" => PUNCTUATION.into(),
        "whitespace" => WHITESPACE.into(),
        "printable" => [DIGITS, LOWER, UPPER, PUNCTUATION, WHITESPACE].concat(),
        _ => set.clone(),
    };
    sets.iter().map(expand).collect::<String>().replace(['"', '\''], "")
}

pub(super) fn random_string(query: &Query<'_>) -> Found {
    let similar = query.text("similar_chars").unwrap_or("il1LoO0".into());
    let is_dropped = |c| query.flag("ignore_similar_chars") == Some(true) && similar.contains(c);
    let [digits, lower, upper, special] =
        [DIGITS, LOWER, UPPER, PUNCTUATION].map(|set| set.replace(is_dropped, ""));
    let special = query.text("override_special").unwrap_or(special);
    let seed = query.text("seed").map(Value::from);
    let mut random = Random::new(seed.as_ref())?;
    let (mut text, all) = (String::new(), query.text("override_all"));
    for (option, set) in [
        ("min_numeric", &digits),
        ("min_lower", &lower),
        ("min_upper", &upper),
        ("min_special", &special),
    ] {
        text += &random.text(set, query.count(option)?.filter(|_| all.is_none()).unwrap_or(0))?;
    }
    let sets = [("upper", upper), ("lower", lower), ("numbers", digits), ("special", special)];
    let all = all.unwrap_or_else(|| {
        sets.into_iter()
            .filter(|(it, _)| query.flag(it) != Some(false))
            .map(|(_, set)| set)
            .collect()
    });
    text += &random
        .text(&all, query.count("length")?.unwrap_or(8).saturating_sub(text.chars().count()))?;
    if seed.is_none() {
        let mut chars: Vec<char> = text.chars().collect();
        random.shuffle(&mut chars)?;
        text = String::from_iter(chars);
    }
    let is_encoded = query.flag("base64") == Some(true);
    Ok(vec![
        if is_encoded { base64::engine::general_purpose::STANDARD.encode(text) } else { text }
            .into(),
    ])
}
