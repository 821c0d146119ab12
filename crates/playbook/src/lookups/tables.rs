//! Lookups of one value in an INI or CSV file.

use indexmap::IndexMap;
use stead_template::regex::Regex;
use stead_template::{Error, Value};

use super::{Found, Query, mistake};

pub(super) const INI_OPTIONS: [&str; 10] = [
    "file",
    "section",
    "type",
    "re",
    "default",
    "encoding",
    "case_sensitive",
    "allow_no_value",
    "allow_none",
    "interpolation",
];
pub(super) const CSV_OPTIONS: [&str; 6] =
    ["file", "col", "keycol", "delimiter", "default", "encoding"];

const DEFAULTS: &str = "DEFAULT";
const DEEPEST_REFERENCE: usize = 10;

type Section = IndexMap<String, Option<String>>;

fn read(query: &Query<'_>, usual_name: &str) -> Result<String, Error> {
    let path = query.find("files", &query.text("file").unwrap_or(usual_name.into()))?;
    let bytes = query.library.setup.vault.read_bytes(&path)?;
    let name = query.text("encoding").unwrap_or("utf-8".into());
    // Python writes `latin-1` and `utf_8` too.
    let encoding = [name.replace('_', "-"), name.replace(['-', '_'], "")]
        .iter()
        .find_map(|it| encoding_rs::Encoding::for_label(it.as_bytes()));
    let (text, _, is_damaged) = encoding
        .ok_or_else(|| mistake(format!("the encoding `{name}` is unknown")))?
        .decode(&bytes);
    if is_damaged {
        return Err(mistake(format!("{} is not in the encoding {name}", path.display())));
    }
    Ok(text.replace("\r\n", "\n"))
}

pub(super) fn ini(query: &Query<'_>) -> Found {
    query.each_with_inline_options(|key, query| {
        let is_properties = query.text("type").is_some_and(|kind| kind == "properties");
        let name = query.text("section").filter(|_| !is_properties).unwrap_or("global".into());
        let text = read(query, "ansible.ini")?;
        let mut sections =
            sections(&if is_properties { format!("[{name}]\n{text}") } else { text }, query)?;
        let mut section = sections.entry(DEFAULTS.into()).or_default().clone();
        section.extend(
            sections
                .swap_remove(&name)
                .ok_or_else(|| mistake(format!("the file has no section [{name}]")))?,
        );
        let value = |text: &Option<String>| match text {
            Some(text) if query.flag("interpolation") != Some(false) => {
                interpolate(text, &section, query, 0).map(Value::from)
            }
            _ => Ok(text.as_ref().into()),
        };
        if query.flag("re") == Some(true) {
            let pattern = Regex::new(key)?;
            let matching = section
                .iter()
                .filter(|(name, _)| pattern.match_start(name).is_ok_and(|it| it.is_some()));
            return matching.map(|(_, text)| value(text)).collect();
        }
        let default = || Ok(query.options.get("default").cloned().unwrap_or("".into()));
        let found = section.get(&fold(key, query)).map_or_else(default, value)?;
        Ok(Vec::from_iter(Some(found).filter(|found| !found.is_none())))
    })
}

fn fold(key: &str, query: &Query<'_>) -> String {
    if query.flag("case_sensitive") == Some(true) {
        key.trim().into()
    } else {
        key.trim().to_lowercase()
    }
}

/// As Python's `configparser` reads them: no comment after a value, and an indented line goes on.
fn sections(text: &str, query: &Query<'_>) -> Result<IndexMap<String, Section>, Error> {
    let allows_bare = query.flag("allow_no_value").or(query.flag("allow_none")) == Some(true);
    let mut sections: IndexMap<String, Section> = IndexMap::new();
    let (mut key_indent, mut blanks) = (None, 0);
    for (index, whole) in text.lines().enumerate() {
        let wrong = |what: &str| mistake(format!("line {} of the file {what}", index + 1));
        let (line, indent) = (whole.trim(), whole.len() - whole.trim_start().len());
        if line.is_empty() || line.starts_with(['#', ';']) {
            blanks += usize::from(line.is_empty());
            continue;
        }
        let gap = "\n".repeat(std::mem::take(&mut blanks) + 1);
        let section = sections.last_mut().map(|(_, section)| section);
        if key_indent.is_some_and(|key| indent > key) {
            let value = section.and_then(|section| section.last_mut()?.1.as_mut());
            value.ok_or_else(|| wrong("goes on from a key with no value"))?.extend([&gap, line]);
        } else if let Some((name, _)) =
            line.strip_prefix('[').and_then(|rest| rest.rsplit_once(']'))
        {
            key_indent = None;
            if sections.insert(name.into(), Section::new()).is_some() {
                return Err(wrong("repeats a section"));
            }
        } else {
            let pair = line
                .split_once(['=', ':'])
                .map(|(key, value)| (key, Some(value.trim().to_owned())));
            let (key, value) = pair
                .or(allows_bare.then_some((line, None)))
                .ok_or_else(|| wrong("is not `name = value`"))?;
            key_indent = Some(indent);
            if section
                .ok_or_else(|| wrong("is in no section"))?
                .insert(fold(key, query), value)
                .is_some()
            {
                return Err(wrong("repeats a key"));
            }
        }
    }
    Ok(sections)
}

/// `%(name)s` is another value of the section, and `%%` is `%`.
fn interpolate(
    text: &str,
    section: &Section,
    query: &Query<'_>,
    depth: usize,
) -> Result<String, Error> {
    let (mut done, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once('%') {
        let reference = after
            .strip_prefix('(')
            .and_then(|it| it.split_once(")s"))
            .filter(|_| depth < DEEPEST_REFERENCE);
        let named = reference
            .and_then(|(name, after)| Some((section.get(&fold(name, query))?.as_ref()?, after)));
        let (part, after) = match (after.strip_prefix('%'), named) {
            (Some(after), _) => ("%".into(), after),
            (_, Some((other, after))) => (interpolate(other, section, query, depth + 1)?, after),
            _ => {
                return Err(mistake(
                    "a `%` in the value names no other key; write `%%`, or pass `interpolation=false`",
                ));
            }
        };
        done.extend([before, &part]);
        rest = after;
    }
    Ok(done + rest)
}

pub(super) fn csvfile(query: &Query<'_>) -> Found {
    if query.terms.is_empty() {
        return Err(mistake("the key to look for is missing"));
    }
    query.each_with_inline_options(|key, query| {
        let delimiter = query.text("delimiter").filter(|text| text != "TAB").unwrap_or("\t".into());
        let delimiter =
            delimiter.parse().map_err(|_| mistake("`delimiter` must be one character, or TAB"))?;
        let keys = query.number("keycol")?.unwrap_or(0);
        let values = query.number("col")?.unwrap_or(1);
        let cell = |row: &[String], index: isize| -> Result<String, Error> {
            let place = if index < 0 {
                row.len().checked_add_signed(index)
            } else {
                Some(index.unsigned_abs())
            };
            place
                .and_then(|it| row.get(it).cloned())
                .ok_or_else(|| mistake(format!("a row has no column {index}")))
        };
        for row in rows(&read(query, "ansible.csv")?, delimiter) {
            if cell(&row, keys)? == key {
                return Ok(vec![cell(&row, values)?.into()]);
            }
        }
        let default = query.options.get("default").map(crate::vars::items_of);
        Ok(default.unwrap_or_default().to_vec())
    })
}

/// A quote counts only at the start of a cell, and is doubled inside one. Blank lines are no rows.
fn rows(text: &str, delimiter: char) -> Vec<Vec<String>> {
    let (mut rows, mut row, mut cell) = (Vec::new(), Vec::new(), String::new());
    let (mut chars, mut is_quoted) = (text.chars().chain(['\n']).peekable(), false);
    while let Some(c) = chars.next() {
        match c {
            '"' if is_quoted && chars.next_if_eq(&'"').is_some() => cell.push('"'),
            '"' if is_quoted || cell.is_empty() => is_quoted = !is_quoted,
            _ if is_quoted || c != delimiter && c != '\n' => cell.push(c),
            '\n' if row.is_empty() && cell.is_empty() => {}
            _ => {
                row.push(std::mem::take(&mut cell));
                rows.extend((c == '\n').then(|| std::mem::take(&mut row)));
            }
        }
    }
    rows
}
