//! A connection string in either of its forms, completed by the `PG` variables and `~/.pgpass`.

use std::collections::BTreeMap;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use stead_core::Result;

use crate::settings::Given;
use crate::tls::Tls;

const VARIABLES: &[(&str, &str)] = &[
    ("host", "PGHOST"),
    ("port", "PGPORT"),
    ("dbname", "PGDATABASE"),
    ("user", "PGUSER"),
    ("password", "PGPASSWORD"),
    ("passfile", "PGPASSFILE"),
    ("options", "PGOPTIONS"),
    ("application_name", "PGAPPNAME"),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("sslmode", "PGSSLMODE"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
    ("sslsni", "PGSSLSNI"),
    ("sslcrl", "PGSSLCRL"),
    ("hostaddr", "PGHOSTADDR"),
    ("service", "PGSERVICE"),
    ("requirepeer", "PGREQUIREPEER"),
    ("requiressl", "PGREQUIRESSL"),
];
/// Passing over one of these could lead to another server, or to one that is trusted too much.
const UNSUPPORTED: [&str; 7] =
    ["hostaddr", "service", "sslcrl", "requirepeer", "requiressl", "krbsrvname", "krbspn"];
/// They make OpenTofu's driver send a statement in one go, for PgBouncer. Ours always does.
const ALWAYS_ON: [&str; 2] = ["binary_parameters", "disable_prepared_binary_result"];

type Parameters = BTreeMap<String, String>;

pub(super) struct Address {
    /// Or the folder of a Unix socket.
    pub(super) host: String,
    pub(super) port: u16,
    pub(super) database: String,
    pub(super) user: String,
    pub(super) password: Option<String>,
    pub(super) timeout: Duration,
    pub(super) tls: Option<Tls>,
    /// Whether the greeting of TLS has the host's name.
    pub(super) names_server: bool,
    /// Whether a server without TLS will do.
    pub(super) may_be_plain: bool,
    /// Settings of the session, which the server checks.
    pub(super) session: Parameters,
}

impl Address {
    pub(super) fn new(given: &Given<'_>) -> Result<Self> {
        let fault = |problem: &str| given.fault("conn_str", problem);
        let variable = |(name, variable): &(&str, &str)| {
            Some(((*name).to_owned(), given.env.non_empty(variable)?.to_owned()))
        };
        let mut all: Parameters = VARIABLES.iter().filter_map(variable).collect();
        if all.is_empty() {
            given.required("conn_str")?;
        }
        let written = parse(given.text("conn_str").unwrap_or_default());
        all.extend(
            written.ok_or_else(|| fault("is neither a postgres:// URL nor `name=value` pairs"))?,
        );
        if let Some(name) = UNSUPPORTED.into_iter().find(|name| all.contains_key(*name)) {
            return Err(fault(&format!(
                "has `{name}`, perhaps from a PG variable, which is not supported"
            )));
        }
        all.retain(|name, _| !ALWAYS_ON.contains(&name.as_str()));
        if let Some(name) = all.remove("fallback_application_name") {
            all.entry("application_name".to_owned()).or_insert(name);
        }
        let mut take = |name: &str| all.remove(name);
        let host = take("host").unwrap_or_else(|| "localhost".to_owned());
        let port = take("port")
            .map_or(Ok(5432), |it| it.parse())
            .map_err(|_| fault("has an invalid port"))?;
        let user = take("user").or(given.env.non_empty("USER").map(str::to_owned));
        let user = user.ok_or_else(|| fault("names no user"))?;
        let database = take("dbname").unwrap_or_else(|| user.clone());
        let passfile = take("passfile").unwrap_or_else(|| "~/.pgpass".to_owned());
        let password = take("password").or_else(|| {
            let text = String::from_utf8(given.read_file(&passfile).ok()?).ok()?;
            let host = if host.starts_with('/') { "localhost" } else { &host };
            find_password(&text, [host, &port.to_string(), &database, &user])
        });
        let seconds = take("connect_timeout").map_or(Ok(0), |it| it.parse());
        let seconds = seconds.map_err(|_| fault("has an invalid `connect_timeout`"))?;
        let mode = take("sslmode").unwrap_or_else(|| "require".to_owned());
        let is_inline = take("sslinline").is_some_and(|it| it == "true");
        let names_server = take("sslsni").is_none_or(|it| it.starts_with('1'));
        let tls = tls(given, &mode, ["sslrootcert", "sslcert", "sslkey"].map(take), is_inline)?;
        Ok(Self {
            names_server,
            tls: tls.filter(|_| !host.starts_with('/')),
            may_be_plain: matches!(&*mode, "allow" | "prefer"),
            timeout: Duration::from_secs(if seconds == 0 { 15 } else { seconds }),
            session: all,
            host,
            port,
            database,
            user,
            password,
        })
    }
}

/// With `is_inline`, the files' texts stand in place of their paths.
fn tls(
    given: &Given<'_>,
    mode: &str,
    files: [Option<String>; 3],
    is_inline: bool,
) -> Result<Option<Tls>> {
    match mode {
        "disable" => return Ok(None),
        "allow" | "prefer" | "require" | "verify-ca" | "verify-full" => {}
        _ => return Err(given.fault("conn_str", "has an unknown `sslmode`")),
    }
    let [root, certificate, key] = files;
    let content = |it: String| if is_inline { Ok(it.into_bytes()) } else { given.read_file(&it) };
    let read = |path: Option<String>, usual: &str| match path {
        Some(path) => content(path).map(Some),
        None => Ok(given.read_file(&format!("~/.postgresql/{usual}")).ok()),
    };
    let authorities = root.filter(|it| it != "system").map(content).transpose()?;
    Ok(Some(Tls {
        any_certificate: !mode.starts_with("verify") && authorities.is_none(),
        any_name: mode != "verify-full",
        identity: read(certificate, "postgresql.crt")?.zip(read(key, "postgresql.key")?),
        authorities,
    }))
}

fn parse(text: &str) -> Option<Parameters> {
    let text = text.trim();
    let mut all = match text.split_once("://") {
        Some(("postgres" | "postgresql", rest)) => parse_url(rest)?,
        _ => parse_pairs(text)?,
    };
    all.retain(|_, value| !value.is_empty());
    (!all.iter().any(|(name, value)| name.contains('\0') || value.contains('\0'))).then_some(all)
}

/// What follows the scheme. The host may be missing, which a general parser does not allow.
fn parse_url(text: &str) -> Option<Parameters> {
    let (text, query) = text.split_once('?').unwrap_or((text, ""));
    let (authority, database) = text.split_once('/').unwrap_or((text, ""));
    let (login, server) = authority.rsplit_once('@').unwrap_or(("", authority));
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    let (host, port) =
        server.rsplit_once(':').filter(|it| !it.1.contains(']')).unwrap_or((server, ""));
    let host = host.trim_matches(['[', ']']);
    let mut all = Parameters::new();
    for (name, value) in [
        ("user", user),
        ("password", password),
        ("host", host),
        ("port", port),
        ("dbname", database),
    ] {
        all.insert(name.to_owned(), percent_decode_str(value).decode_utf8().ok()?.into_owned());
    }
    all.extend(url::form_urlencoded::parse(query.as_bytes()).into_owned());
    Some(all)
}

fn parse_pairs(mut text: &str) -> Option<Parameters> {
    let mut all = Parameters::new();
    while !text.is_empty() {
        let (name, rest) = text.split_once('=')?;
        let (name, rest) = (name.trim_end(), rest.trim_start());
        if !name.chars().all(|c| c.is_ascii_alphanumeric() || "_.".contains(c)) {
            return None;
        }
        let (value, rest) = match rest.strip_prefix('\'') {
            Some(quoted) => {
                Some(until(quoted, |c| c == '\'')).and_then(|it| Some((it.0, it.1?)))?
            }
            None => {
                Some(until(rest, char::is_whitespace)).map(|it| (it.0, it.1.unwrap_or_default()))?
            }
        };
        all.insert(name.to_owned(), value);
        text = rest.trim_start();
    }
    Some(all)
}

/// The text up to the first end that has no `\` before it, and what follows that end.
fn until(text: &str, is_end: fn(char) -> bool) -> (String, Option<&str>) {
    let (mut value, mut rest) = (String::new(), text.chars());
    while let Some(character) = rest.next() {
        match character {
            '\\' => value.extend(rest.next()),
            _ if is_end(character) => return (value, Some(rest.as_str())),
            _ => value.push(character),
        }
    }
    (value, None)
}

/// Each line is `host:port:database:user:password`, and `*` stands for any.
fn find_password(text: &str, wanted: [&str; 4]) -> Option<String> {
    text.trim_start_matches('\u{feff}').lines().find_map(|line| {
        let rest = wanted.iter().try_fold(line, |rest, wanted| {
            let (field, rest) = until(rest, |c| c == ':');
            rest.filter(|_| field == "*" || field == *wanted)
        })?;
        Some(until(rest, |c| c == ':').0)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_forms_give_the_same() {
        let url = parse("postgres://me:a%20b%27@[::1]:6432/db?sslmode=disable");
        let pairs =
            parse(r"user=me password = 'a b\'' host=::1 port=6432 dbname=db sslmode=disable");
        assert!(url.is_some() && url == pairs);
        assert_eq!(parse("postgresql://me@/db?host=/run/pg").unwrap()["host"], "/run/pg");
        for bad in ["mysql://h/db?a=b", "password='open", "host", "postgres://a%00b@h"] {
            assert_eq!(parse(bad), None, "{bad}");
        }
    }

    #[test]
    fn any_value_survives_quoting() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let pick = |_| random.choice(['a', ' ', '\'', '\\', '=', 'é', ':', '/', '@', '%', '?']);
            let value: String = (0..6).filter_map(pick).collect();
            let quoted = value.replace('\\', r"\\").replace('\'', r"\'");
            let escaped =
                percent_encoding::utf8_percent_encode(&value, percent_encoding::NON_ALPHANUMERIC);
            for text in [format!("password='{quoted}' host=h"), format!("postgres://u:{escaped}@h")]
            {
                assert_eq!(parse(&text).unwrap()["password"], value, "{text}");
            }
            parse(&value);
        }
    }

    #[test]
    fn the_first_line_that_matches_has_the_password() {
        let text = "# c\r\nother:*:*:*:no\r\nh:*:db:me:a\\:b\r\n*:*:*:*:late";
        assert_eq!(find_password(text, ["h", "5432", "db", "me"]).as_deref(), Some("a:b"));
    }
}
