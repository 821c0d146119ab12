//! Logins from `~/.netrc`.

use stead_core::Env;

/// The user and the password for `host`. A `default` entry is given to nobody.
pub fn netrc_login(env: &Env, host: &str) -> Option<(String, Option<String>)> {
    let path = env.expand_home(env.non_empty("NETRC").unwrap_or("~/.netrc"));
    let source = stead_core::Source::read(&path).ok()?;
    let lines = source.text().lines().filter(|line| !line.trim_start().starts_with('#'));
    let words: Vec<&str> = lines.flat_map(str::split_whitespace).collect();
    let start = words.windows(2).position(|pair| pair == ["machine", host])?;
    let field = |name| {
        let pairs = words[start + 2..].chunks(2);
        let mut own = pairs.take_while(|pair| !matches!(pair[0], "machine" | "default"));
        Some((*own.find(|pair| pair[0] == name)?.get(1)?).to_owned())
    };
    Some((field("login")?, field("password")))
}
