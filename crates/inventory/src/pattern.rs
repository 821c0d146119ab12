//! Host patterns: `web:&prod:!web3`, `db[0]`, `~regex`, `node*`.

use std::net::Ipv6Addr;

use indexmap::IndexSet;
use stead_core::{Diagnostic, Result};
use stead_template::regex::Regex;

use crate::Inventory;
use crate::address::split_outside_brackets;
use crate::inventory::LOCAL_NAMES;

/// The hosts that a pattern names, in the order that a play takes them.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub hosts: IndexSet<String>,
    /// One for each part of the pattern that names nothing.
    pub warnings: Vec<Diagnostic>,
}

impl Inventory {
    pub fn select(&self, pattern: &str) -> Result<Selection> {
        let terms = terms(pattern);
        let mut selection = Selection::default();
        let mut plain: Vec<&str> =
            terms.iter().copied().filter(|term| !term.starts_with(['&', '!'])).collect();
        if plain.is_empty() && !terms.is_empty() {
            plain.push("all");
        }
        for term in plain {
            let hosts = self.term(term, &mut selection.warnings)?;
            selection.hosts.extend(hosts.into_iter().map(String::from));
        }
        for (sign, keep) in [('&', true), ('!', false)] {
            for term in terms.iter().filter_map(|term| term.strip_prefix(sign)) {
                let hosts = self.term(term, &mut selection.warnings)?;
                selection.hosts.retain(|host| hosts.contains(host.as_str()) == keep);
            }
        }
        Ok(selection)
    }

    fn term<'a>(
        &'a self,
        term: &'a str,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<IndexSet<&'a str>> {
        let (name, subscript) = split_subscript(term);
        let Some(hosts) = self.matching(name)? else {
            let known = self.listing.groups.keys().map(String::as_str).chain(self.host_names());
            let warning =
                Diagnostic::warning(format!("Could not match supplied host pattern `{name}`"));
            warnings.push(warning.suggest(name, known));
            return Ok(IndexSet::new());
        };
        let Some((first, last)) = subscript.filter(|_| !hosts.is_empty()) else { return Ok(hosts) };
        let place = |at: isize| {
            if at < 0 { hosts.len().checked_add_signed(at) } else { Some(at.unsigned_abs()) }
        };
        match (place(first), place(last)) {
            (Some(from), Some(to)) if from < hosts.len() || first != last => {
                Ok(hosts.iter().copied().take(to.saturating_add(1)).skip(from).collect())
            }
            _ => Err(Diagnostic::error(format!(
                "`{term}` is beyond the {} hosts of `{name}`",
                hosts.len()
            ))),
        }
    }

    /// `None` if no host or group has such a name.
    fn matching<'a>(&'a self, name: &'a str) -> Result<Option<IndexSet<&'a str>>> {
        let matcher = Matcher::new(name)?;
        let (groups, hosts) = (&self.listing.groups, &self.listing.hosts);
        let mut found = IndexSet::new();
        let mut is_group = false;
        for (group, members) in groups.keys().zip(&self.members) {
            if matcher.matches(group)? {
                is_group = true;
                found
                    .extend(members.iter().filter_map(|at| Some(hosts.get_index(*at)?.0.as_str())));
            }
        }
        if !matches!(matcher, Matcher::Exact(_)) {
            for host in self.host_names() {
                found.extend(matcher.matches(host)?.then_some(host));
            }
        } else if hosts.contains_key(name) {
            // A name that is both means the host.
            found = IndexSet::from([name]);
        } else if found.is_empty() && LOCAL_NAMES.contains(&name) {
            found.insert(self.canonical(name));
        }
        Ok((is_group || !found.is_empty()).then_some(found))
    }
}

enum Matcher<'a> {
    Exact(&'a str),
    Glob(glob::Pattern),
    Regex(Regex),
}

impl<'a> Matcher<'a> {
    fn new(name: &'a str) -> Result<Self> {
        if let Some(expression) = name.strip_prefix('~') {
            Ok(Self::Regex(Regex::new(expression)?))
        } else if name.contains(['*', '?', '[']) {
            glob::Pattern::new(name).map(Self::Glob).map_err(|error| {
                Diagnostic::error(format!("`{name}` is not a host pattern: {}", error.msg))
            })
        } else {
            Ok(Self::Exact(name))
        }
    }

    fn matches(&self, name: &str) -> Result<bool> {
        Ok(match self {
            Self::Exact(exact) => name == *exact,
            Self::Glob(pattern) => pattern.matches(name),
            Self::Regex(regex) => regex.match_start(name)?.is_some(),
        })
    }
}

fn terms(pattern: &str) -> Vec<&str> {
    let parts = pattern.split(',').map(str::trim).flat_map(|part| {
        let is_address = part.trim_start_matches(['&', '!']).parse::<Ipv6Addr>().is_ok();
        if is_address { vec![part] } else { split_outside_brackets(part, ':') }
    });
    parts.flat_map(str::split_whitespace).collect()
}

/// The first and last index, both included; negative ones count from the end.
fn split_subscript(term: &str) -> (&str, Option<(isize, isize)>) {
    let parse = || {
        let (name, inside) = term.strip_suffix(']')?.rsplit_once('[')?;
        let bounds = match (inside.parse(), inside.split_once([':', '-'])) {
            (Ok(index), _) => (index, index),
            (_, Some((first, ""))) => (first.parse().ok()?, -1),
            (_, Some((first, last))) => (first.parse().ok()?, last.parse().ok()?),
            _ => return None,
        };
        (!name.is_empty() && !name.starts_with('~')).then_some((name, Some(bounds)))
    };
    parse().unwrap_or((term, None))
}
