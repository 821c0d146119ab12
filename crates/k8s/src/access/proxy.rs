//! Which proxy, if any, stands between the task's host and a server.

use std::net::IpAddr;

use ipnet::IpNet;
use stead_core::{Diagnostic, Env, Result};
use url::Url;

use super::{basic, login_in, without_login};

pub(super) const VARIABLES: &[&str] =
    &["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "NO_PROXY", "no_proxy"];

/// As in kubectl, the usual variables do not apply to these.
const LOOPBACK: &str = "localhost,127.0.0.0/8,::1";

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Proxy {
    /// With the scheme `http`, `https` or `socks5`, and no login.
    pub(crate) url: Url,
    /// `name:password`
    pub(crate) login: Option<String>,
    /// For an HTTP proxy, the login among them.
    pub(crate) headers: Vec<(String, String)>,
}

/// What the task or the kubeconfig says, which goes before the usual variables.
#[derive(Default)]
pub(super) struct Choice<'a> {
    pub(super) url: Option<String>,
    pub(super) exceptions: Option<&'a str>,
    pub(super) proxy_login: Option<&'a str>,
    pub(super) login: Option<&'a str>,
    pub(super) user_agent: Option<&'a str>,
}

impl Choice<'_> {
    pub(super) fn proxy_for(&self, server: &Url, env: &Env) -> Result<Option<Proxy>> {
        let variable = |name: &str| env.non_empty(&name.to_uppercase()).or(env.non_empty(name));
        let usual = variable(&format!("{}_proxy", server.scheme())).filter(|_| {
            let mut exceptions = [LOOPBACK].into_iter().chain(variable("no_proxy"));
            !exceptions.any(|list| is_listed(server, list))
        });
        let is_excepted = self.exceptions.is_some_and(|list| is_listed(server, list));
        let Some(text) = self.url.as_deref().or(usual).filter(|_| !is_excepted) else {
            return Ok(None);
        };
        let url = parse(text)?;
        let login = self.proxy_login.map(str::to_owned).or(login_in(&url));
        let headers = [
            ("Proxy-Authorization", login.as_deref().map(basic)),
            ("Authorization", self.login.map(basic)),
            ("User-Agent", self.user_agent.map(str::to_owned)),
        ];
        let headers = headers.into_iter().filter_map(|(name, value)| Some((name.into(), value?)));
        Ok(Some(Proxy { url: without_login(&url), login, headers: headers.collect() }))
    }
}

fn parse(text: &str) -> Result<Url> {
    let text = if text.contains("://") { text.to_owned() } else { format!("http://{text}") };
    let is_known = |url: &Url| ["http", "https", "socks5"].contains(&url.scheme());
    // The text is not shown: it may hold a password.
    Url::parse(&text.replacen("socks5h:", "socks5:", 1)).ok().filter(is_known).ok_or_else(|| {
        Diagnostic::error("the proxy's address is not an http, https or socks5 URL")
            .hint("check `proxy`, the kubeconfig's `proxy-url`, and HTTPS_PROXY")
    })
}

/// Whether a `no_proxy` list has the server: by address, network, name, domain or `*`.
fn is_listed(server: &Url, list: &str) -> bool {
    let name = server.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let port = format!(":{}", server.port_or_known_default().unwrap_or_default());
    let address: Option<IpAddr> = name.parse().ok();
    list.split([',', ' ']).filter(|entry| !entry.is_empty()).any(|entry| {
        let entry = entry.strip_suffix(&port).unwrap_or(entry).trim_matches(['[', ']']);
        let domain = entry.trim_start_matches(['*', '.']).to_lowercase();
        entry == "*"
            || match address {
                Some(address) => {
                    entry.parse() == Ok(address)
                        || entry.parse::<IpNet>().is_ok_and(|net| net.contains(&address))
                }
                None => name == domain || name.ends_with(&format!(".{domain}")),
            }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(choice: &Choice<'_>, server: &str) -> Option<Proxy> {
        let exceptions = "lab.example, 192.0.2.0/24,k3s:6443";
        let env =
            Env::from_iter([("https_proxy", "me:a%40b@usual:3128"), ("NO_PROXY", exceptions)]);
        choice.proxy_for(&server.parse().unwrap(), &env).unwrap()
    }

    #[test]
    fn the_usual_variables_spare_loopback_and_what_is_listed() {
        let usual = Choice::default();
        for direct in ["127.0.0.1", "[::1]", "k3s:6443", "api.lab.example", "192.0.2.7:6443"] {
            assert!(chosen(&usual, &format!("https://{direct}")).is_none(), "{direct}");
        }
        for proxied in ["k3s", "notlab.example", "198.51.100.1"] {
            let proxy = chosen(&usual, &format!("https://{proxied}")).unwrap();
            assert_eq!(proxy.url.as_str(), "http://usual:3128/");
            assert_eq!(proxy.login.unwrap(), "me:a@b");
        }
        assert!(chosen(&usual, "http://k3s").is_none());
    }

    #[test]
    fn a_named_proxy_serves_all_but_its_own_exceptions() {
        let url = Some("socks5h://named".to_owned());
        let named = Choice { url, exceptions: Some("k3s"), ..Choice::default() };
        assert_eq!(chosen(&named, "https://127.0.0.1").unwrap().url.scheme(), "socks5");
        assert!(chosen(&named, "https://k3s").is_none());
    }
}
