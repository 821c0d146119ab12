//! Proxies, as Go programs take them from the environment.

use reqwest::{NoProxy, Proxy};
use stead_core::{Diagnostic, Env, Result};

/// Go sends these past every proxy, and users' settings count on that.
const NEVER_PROXIED: &str = "localhost,127.0.0.0/8,::1";

/// A variable such as `https_proxy`. Its name in capitals comes first.
pub fn proxy_variable<'a>(env: &'a Env, name: &str) -> Option<&'a str> {
    env.non_empty(&name.to_uppercase()).or_else(|| env.non_empty(name))
}

/// For the URLs of one scheme. `setting` is asked for `SCHEME_proxy` and `no_proxy`.
pub fn proxy<'a>(scheme: &str, setting: impl Fn(&str) -> Option<&'a str>) -> Result<Option<Proxy>> {
    let name = format!("{scheme}_proxy");
    let Some(url) = setting(&name) else { return Ok(None) };
    let proxy = if scheme == "http" { Proxy::http(url) } else { Proxy::https(url) };
    let proxy = proxy
        .map_err(|_| Diagnostic::error(format!("{} does not hold a URL", name.to_uppercase())))?;
    let exceptions = format!("{NEVER_PROXIED},{}", setting("no_proxy").unwrap_or_default());
    Ok(Some(proxy.no_proxy(NoProxy::from_string(&exceptions))))
}

/// Those of the environment, for both schemes.
pub fn proxies(env: &Env) -> Result<Vec<Proxy>> {
    let of = |scheme| proxy(scheme, |name| proxy_variable(env, name)).transpose();
    ["http", "https"].into_iter().filter_map(of).collect()
}
