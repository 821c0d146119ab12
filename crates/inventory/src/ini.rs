//! Inventories in INI form.

use std::sync::Arc;

use indexmap::IndexMap;
use stead_core::{Diagnostic, Result, Source, Span};
use stead_module::Listing;
use stead_template::Dict;

use crate::literal;
use crate::reader::add_hosts;

#[derive(Clone, Copy)]
enum Section {
    Hosts,
    Vars,
    Children,
}

/// A group that is spoken of before a section defines it.
struct Awaited {
    span: Span,
    parents: Vec<String>,
}

struct Parser<'a> {
    listing: Listing,
    group: String,
    section: Section,
    awaited: IndexMap<String, Awaited>,
    is_known: &'a dyn Fn(&str) -> bool,
}

/// `is_known` tells the groups that earlier sources have defined.
pub(crate) fn parse(source: &Arc<Source>, is_known: &dyn Fn(&str) -> bool) -> Result<Listing> {
    let mut parser = Parser {
        listing: Listing::default(),
        group: "ungrouped".into(),
        section: Section::Hosts,
        awaited: IndexMap::new(),
        is_known,
    };
    let quotable = without_secrets(source);
    let mut offset = 0;
    for whole in source.text().split_inclusive(['\n', '\r']) {
        let line = whole.trim();
        let start = offset + whole.len() - whole.trim_start().len();
        offset += whole.len();
        if !line.is_empty() && !line.starts_with(['#', ';']) {
            let span = quotable.span(start..start + line.len());
            parser.line(line, &span).map_err(|error| error.at(&span))?;
        }
    }
    match parser.awaited.first() {
        None => Ok(parser.listing),
        Some((name, Awaited { span, .. })) => {
            let others = parser.listing.groups.keys().filter(|other| *other != name);
            Err(Diagnostic::error(format!("the group `{name}` is not defined"))
                .at(span)
                .suggest(name, others.map(String::as_str))
                .hint(format!("add a section [{name}]")))
        }
    }
}

/// Messages quote whole lines, and a host's password shares its line with the other variables.
fn without_secrets(source: &Arc<Source>) -> Arc<Source> {
    if source.is_secret() {
        return Arc::clone(source);
    }
    let blank = |line: &str| {
        let lower = line.to_ascii_lowercase();
        let name = ["pass", "secret", "token"].iter().filter_map(|word| lower.find(word)).min();
        let value = name.and_then(|name| Some(name + line[name..].find('=')? + 1));
        let end = line.trim_end().len();
        value.map_or(line.to_owned(), |at| {
            [&line[..at], &"*".repeat(end - at), &line[end..]].concat()
        })
    };
    Source::new(
        source.path(),
        source.text().split_inclusive(['\n', '\r']).map(blank).collect::<String>(),
    )
}

impl Parser<'_> {
    fn line(&mut self, line: &str, span: &Span) -> Result<()> {
        let bare = line.split('#').next().unwrap_or(line).trim_end();
        if let Some(header) = bare.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'))
            && !header.contains(']')
        {
            return self.header(header, span);
        }
        match self.section {
            Section::Hosts => self.host(line, span),
            Section::Children => self.child(bare, span),
            Section::Vars => {
                let (name, value) = line.split_once('=').ok_or_else(|| {
                    Diagnostic::error("a line of a `:vars` section must be `name=value`")
                })?;
                let text = value.trim();
                let value = literal::parse(text, span);
                if value.as_str() == Some(text) && text.contains(" #") {
                    let warning = Diagnostic::warning(
                        "in a `:vars` section, what follows `#` is part of the value",
                    );
                    self.listing.warnings.push(
                        warning
                            .at(span)
                            .hint("put the comment on a line of its own, or the value in quotes"),
                    );
                }
                self.listing.group(&self.group).vars.insert(name.trim(), value);
                Ok(())
            }
        }
    }

    fn header(&mut self, header: &str, span: &Span) -> Result<()> {
        let (name, kind) = header.split_once(':').unwrap_or((header, "hosts"));
        check_group_name(name)?;
        self.section = match kind {
            "hosts" => Section::Hosts,
            "vars" => Section::Vars,
            "children" => Section::Children,
            _ => {
                return Err(Diagnostic::error(format!("`:{kind}` is not a kind of section"))
                    .suggest(kind, ["vars", "children"]));
            }
        };
        name.clone_into(&mut self.group);
        if matches!(self.section, Section::Vars) {
            self.await_group(name, span);
        } else if let Some(awaited) = self.awaited.swap_remove(name) {
            for parent in &awaited.parents {
                self.listing.add_child(parent, name);
            }
        }
        self.listing.group(name);
        Ok(())
    }

    /// `None` if the group is defined already.
    fn await_group(&mut self, name: &str, span: &Span) -> Option<&mut Awaited> {
        let met = self.listing.groups.contains_key(name) || (self.is_known)(name);
        if met && !self.awaited.contains_key(name) {
            return None;
        }
        let new = || Awaited { span: span.clone(), parents: Vec::new() };
        Some(self.awaited.entry(name.to_owned()).or_insert_with(new))
    }

    fn child(&mut self, name: &str, span: &Span) -> Result<()> {
        check_group_name(name)?;
        let parent = self.group.clone();
        match self.await_group(name, span) {
            Some(awaited) => awaited.parents.push(parent),
            None => self.listing.add_child(&parent, name),
        }
        Ok(())
    }

    fn host(&mut self, line: &str, span: &Span) -> Result<()> {
        let words = split_words(line).ok_or_else(|| Diagnostic::error("a quote is not closed"))?;
        let Some((pattern, settings)) = words.split_first() else { return Ok(()) };
        if pattern == "---" || pattern.ends_with(':') && !pattern.ends_with("::") {
            return Err(Diagnostic::error(format!("`{pattern}` is not a host"))
                .hint("if this is YAML, give the file the ending .yml"));
        }
        let mut vars = Dict::new();
        for setting in settings {
            let (name, value) = setting.split_once('=').ok_or_else(|| {
                Diagnostic::error("what follows a host's name must be `name=value`")
                    .hint("put quotes around a value that has spaces")
            })?;
            vars.insert(name, literal::parse(value, span));
        }
        add_hosts(&mut self.listing, &self.group, pattern, &vars)
    }
}

fn check_group_name(name: &str) -> Result<()> {
    if name.is_empty() || name.contains(|c: char| c.is_whitespace() || c == ':') {
        return Err(Diagnostic::error(format!("`{name}` cannot be the name of a group"))
            .hint("use letters, digits and `_`"));
    }
    Ok(())
}

/// As a shell would, except that an unquoted `#` starts a comment even within a word.
fn split_words(line: &str) -> Option<Vec<String>> {
    let (mut quote, mut escaped) = (None, false);
    let starts_comment = |c| {
        match (c, quote) {
            _ if escaped => escaped = false,
            ('\\', None | Some('"')) => escaped = true,
            ('#', None) => return true,
            ('\'' | '"', None) => quote = Some(c),
            (_, Some(open)) if c == open => quote = None,
            _ => {}
        }
        false
    };
    stead_core::split_words(line.split(starts_comment).next()?)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn read(text: &str) -> Result<Listing> {
        parse(&Source::new("hosts", text), &|name| name == "all")
    }

    #[test]
    fn mistakes_have_a_line() {
        let cases = [
            ("[web]\na\n[wbe:vars]\nx=1", "hosts:3:1: the group `wbe` is not defined\nhint: did"),
            ("[a:children]\n b", "hosts:2:2: the group `b` is not defined"),
            ("[a:var]", "hosts:1:1: `:var` is not a kind of section"),
            ("[my group]", "hosts:1:1: `my group` cannot be the name of a group"),
            ("a\r\nb x", "hosts:2:1: what follows a host's name must be `name=value`"),
            ("a x='1", "hosts:1:1: a quote is not closed"),
            ("a[3:1]", "hosts:1:1: the host range in `a[3:1]` ends before it starts"),
            ("a[0:9999][0:9999]", "hosts:1:1: the host range in `a[0:9999][0:9999]` is too large"),
            ("all:\n  hosts:", "hosts:1:1: `all:` is not a host"),
        ];
        for (text, message) in cases {
            let error = read(text).unwrap_err().to_string();
            assert!(error.starts_with(message), "{error}");
        }
    }

    #[test]
    fn a_comment_that_becomes_part_of_a_value_is_warned_of() {
        let warnings = |line: &str| read(&format!("[all:vars]\n{line}")).unwrap().warnings.len();
        assert_eq!(["a=b # c", "a='b' # c", "a=1 # c", "a='b # c'"].map(warnings), [1, 0, 0, 0]);
    }

    #[test]
    fn the_place_of_a_line_does_not_show_its_password() {
        let error = read("é ansible_password=two wörds\n").unwrap_err();
        assert_eq!(error.span().unwrap().text(), "é ansible_password=**********");
    }

    /// As Python's `shlex.split`, unlike a shell.
    #[test]
    fn a_backslash_stays_before_a_dollar_in_double_quotes() {
        let listing = read(r#"h v="a\$b""#).unwrap();
        assert_eq!(listing.hosts["h"].get("v").unwrap().as_str(), Some(r"a\$b"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_text_gives_hosts_or_an_error_with_a_place(
            text in r#"([\[\]{}():=,#'"\\ \n\r0-2a-cé.-]|:vars|:children){0,40}"#
        ) {
            if let Err(error) = read(&text) {
                prop_assert!(error.span().is_some());
            }
        }

        #[test]
        fn a_quoted_value_arrives_whole(value in "x[ -~é实]{0,20}", end in "\n|\r\n| # note|") {
            let text = format!("[g]\nh v='{}'{end}", value.replace('\'', r"'\''"));
            let listing = read(&text).unwrap();
            prop_assert_eq!(listing.hosts["h"].get("v").unwrap().as_str(), Some(value.as_str()));
        }
    }
}
