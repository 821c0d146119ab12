//! Host names as inventories write them: `web[01:03].lan:2222`.

use std::net::Ipv6Addr;

use stead_core::{Diagnostic, Result};

/// More than this from one source is a typing mistake, and would fill the memory.
pub(crate) const MOST_HOSTS: usize = 1_000_000;

/// Takes a port off the end of a name or address.
pub fn split_port(text: &str) -> (&str, Option<u16>) {
    let Some((host, Ok(port))) = text.rsplit_once(':').map(|(host, port)| (host, port.parse()))
    else {
        return (text, None);
    };
    let bracketed = host.strip_prefix('[').and_then(|host| host.strip_suffix(']'));
    match bracketed {
        Some(address) if address.parse::<Ipv6Addr>().is_ok() => (address, Some(port)),
        _ if split_outside_brackets(host, ':').len() == 1 => (host, Some(port)),
        _ => (text, None),
    }
}

pub(crate) fn split_outside_brackets(text: &str, separator: char) -> Vec<&str> {
    let mut inside = false;
    let splits = |c| {
        inside = c == '[' || inside && c != ']';
        c == separator && !inside
    };
    text.split(splits).collect()
}

/// Every name that the ranges in `pattern` stand for.
pub(crate) fn expand(pattern: &str) -> Result<Vec<String>> {
    let mut names = vec![String::new()];
    let mut rest = pattern;
    while let Some((head, tail)) = rest.split_once('[') {
        let wrong = |why: &str| {
            Diagnostic::error(format!("the host range in `{pattern}` {why}"))
                .hint("write it as [1:9], [01:20:2] or [a:f]")
        };
        let (range, tail) = tail.split_once(']').ok_or_else(|| wrong("has no `]`"))?;
        let parts = range_parts(range, MOST_HOSTS / names.len()).map_err(wrong)?;
        names = names
            .iter()
            .flat_map(|name| parts.iter().map(move |part| format!("{name}{head}{part}")))
            .collect();
        rest = tail;
    }
    Ok(names.into_iter().map(|name| name + rest).collect())
}

fn range_parts(range: &str, most: usize) -> Result<Vec<String>, &'static str> {
    const LETTERS: &str = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    let (first, last, step) = match *range.split(':').collect::<Vec<_>>() {
        [first, last] => (first, last, 1),
        [first, last, step] => {
            (first, last, step.parse().ok().filter(|step| *step > 0).ok_or("has a bad step")?)
        }
        _ => return Err("needs a start and an end"),
    };
    let first = if first.is_empty() { "0" } else { first };
    let letter = |text: &str| LETTERS.find(text).filter(|_| text.len() == 1);
    let letters = letter(first).zip(letter(last));
    let numbers = || first.parse::<usize>().ok().zip(last.parse().ok());
    let (from, to) = letters.or_else(numbers).ok_or("must be of numbers or of single letters")?;
    let width = if first.len() > 1 && first.starts_with('0') { first.len() } else { 0 };
    if from > to {
        return Err("ends before it starts");
    } else if width > 0 && last.len() != width {
        return Err("must have as many digits at its end as at its start");
    } else if (to - from) / step >= most {
        return Err("is too large");
    }
    let part =
        |at| if letters.is_some() { LETTERS[at..=at].into() } else { format!("{at:0width$}") };
    Ok((from..=to).step_by(step).map(part).collect())
}
