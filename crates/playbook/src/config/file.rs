//! The syntax of `ansible.cfg`.

use std::sync::Arc;

use indexmap::IndexMap;
use stead_core::{Diagnostic, Result, Source, Span};
use stead_template::escapes::unquote;

pub(super) struct Entry {
    pub(super) text: String,
    pub(super) span: Span,
}

/// The entries by `section.key`.
pub(super) fn parse(source: &Arc<Source>) -> Result<IndexMap<String, Entry>> {
    let mut entries: IndexMap<String, Entry> = IndexMap::new();
    let mut section = None;
    // A line that is indented further than the last key continues that key's value.
    let mut key_indent = None;
    let mut offset = 0;
    for whole in source.text().split_inclusive(['\n', '\r']) {
        let indent = whole.len() - whole.trim_start().len();
        let span = source.span(offset + indent..offset + whole.trim_end().len());
        offset += whole.len();
        let line = without_comment(whole.trim());
        let wrong = |text: &str| Diagnostic::error(text).at(&span).without_quote();
        if line.is_empty() || line.starts_with(['#', ';']) {
            continue;
        }
        if let Some((_, last)) =
            entries.last_mut().filter(|_| key_indent.is_some_and(|key| indent > key))
        {
            last.text.extend(["\n", line]);
        } else if let Some(header) = line.strip_prefix('[') {
            section = Some(header.rsplit_once(']').ok_or_else(|| wrong("a `]` is missing"))?.0);
            key_indent = None;
        } else {
            let (key, text) = line
                .split_once(['=', ':'])
                .ok_or_else(|| wrong("a setting must be written as `name = value`"))?;
            let section = section.ok_or_else(|| {
                wrong("this setting is in no section").hint("put [defaults] above it")
            })?;
            let name = format!("{section}.{}", key.trim().to_lowercase());
            if entries.contains_key(&name) {
                return Err(wrong(&format!("`{}` is set twice in [{section}]", key.trim())));
            }
            entries.insert(name, Entry { text: unquote(text.trim()).to_owned(), span });
            key_indent = Some(indent);
        }
    }
    Ok(entries)
}

/// Only `;` starts a comment after a value.
fn without_comment(line: &str) -> &str {
    let starts = line.match_indices(';').find(|(at, _)| line[..*at].ends_with(char::is_whitespace));
    starts.map_or(line, |(at, _)| line[..at].trim_end())
}
