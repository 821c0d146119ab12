//! The `url` lookup.

use std::time::Duration;

use reqwest::blocking::Client;
use reqwest::redirect::Policy;
use reqwest::{Certificate, StatusCode, Url};
use stead_core::Diagnostic;
use stead_core::fs::read_at_most;
use stead_template::{Error, Value};

use super::{Found, Query, mistake};

const BODY_MIB: u64 = 64;

pub(super) const OPTIONS: [&str; 14] = [
    "split_lines",
    "validate_certs",
    "ca_path",
    "use_proxy",
    "username",
    "password",
    "force_basic_auth",
    "use_netrc",
    "headers",
    "http_agent",
    "force",
    "timeout",
    "follow_redirects",
    "unix_socket",
];

pub(super) fn url(query: &Query<'_>) -> Found {
    let client = client(query)?;
    let mut found = Vec::new();
    for term in query.texts() {
        let url =
            Url::parse(&term).map_err(|error| mistake(format!("the URL is wrong: {error}")))?;
        let body = match url.to_file_path().ok().filter(|_| url.scheme() == "file") {
            Some(path) => stead_core::Source::read(&path)?.text().to_owned(),
            None => get(&client, &url, query)?,
        };
        if query.flag("split_lines") == Some(false) {
            found.push(body.into());
        } else {
            found.extend(body.lines().map(Value::from));
        }
    }
    Ok(found)
}

fn client(query: &Query<'_>) -> Result<Client, Error> {
    let env = &query.library.setup.env;
    let mut builder = if query.flag("use_proxy") == Some(false) {
        stead_web::direct()
    } else {
        stead_web::client(env)?
    };
    if let Some(path) = query.text("ca_path").map(|path| env.expand_home(&path)) {
        let pem = std::fs::read(&path).map_err(|error| Diagnostic::io("read", &path, &error))?;
        let certificates = Certificate::from_pem_bundle(&pem);
        builder = builder.tls_certs_only(
            certificates
                .map_err(|_| mistake(format!("{} holds no certificates", path.display())))?,
        );
    }
    if let Some(path) = query.text("unix_socket") {
        builder = builder.unix_socket(env.expand_home(&path));
    }
    let stays = query.text("follow_redirects").is_some_and(|how| how == "none")
        || query.flag("follow_redirects") == Some(false);
    let seconds = query.text("timeout").map_or(Some(10.0), |text| text.parse().ok());
    let timeout = seconds
        .and_then(|it| Duration::try_from_secs_f64(it).ok())
        .ok_or_else(|| mistake("`timeout` must be a number of seconds"))?;
    Ok(stead_web::build(
        (builder
            .timeout(timeout)
            .user_agent(query.text("http_agent").unwrap_or("ansible-httpget".into())))
        .tls_danger_accept_invalid_certs(query.flag("validate_certs") == Some(false))
        .redirect(if stays { Policy::none() } else { Policy::default() }),
    )?)
}

fn get(client: &Client, url: &Url, query: &Query<'_>) -> Result<String, Error> {
    // The rest of a URL may hold a secret.
    let failed = |cause: String| {
        mistake(format!("cannot get {}{}: {cause}", url.origin().ascii_serialization(), url.path()))
    };
    let send = |login: Option<&(String, Option<String>)>| {
        let mut request = client.get(url.clone());
        for (name, value) in
            query.options.get("headers").and_then(Value::as_dict).into_iter().flatten()
        {
            request = request.header(name.to_string(), value.to_string());
        }
        if query.flag("force") == Some(true) {
            request = request.header("Cache-Control", "no-cache");
        }
        let request = login
            .into_iter()
            .fold(request, |it, (user, password)| it.basic_auth(user, password.as_ref()));
        request.send().map_err(|error| failed(stead_web::root_cause(&error)))
    };
    let given = query.text("username").map(|user| (user, query.text("password")));
    let waits_to_be_asked = given.is_some() && query.flag("force_basic_auth") != Some(true);
    let uses_netrc = query.flag("use_netrc") != Some(false) && url.username().is_empty();
    let stored = || stead_web::netrc_login(&query.library.setup.env, url.host_str()?);
    let login = given.or_else(|| uses_netrc.then(stored)?);
    let mut response = send(login.as_ref().filter(|_| !waits_to_be_asked))?;
    if waits_to_be_asked && response.status() == StatusCode::UNAUTHORIZED {
        response = send(login.as_ref())?;
    }
    if !response.status().is_success() {
        return Err(failed(format!("the server answered {}", response.status())));
    }
    let bytes =
        read_at_most(response, BODY_MIB).map_err(|error| failed(stead_web::root_cause(&error)))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
