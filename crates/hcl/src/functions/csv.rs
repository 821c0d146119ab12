//! `csvdecode`: RFC 4180, with the names of the columns in the first row.

use super::arguments::Arguments;
use super::signature::{Outcome, bad};
use crate::{Name, Type, Value};

pub(super) fn decode(args: &Arguments<'_>) -> Outcome {
    // Spreadsheets save a byte order mark, which would become part of the first column's name.
    let text = args.text(0).trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let mut rest = text.strip_suffix('\r').unwrap_or(&text).trim_start_matches('\n');
    let mut rows: Vec<Vec<Name>> = Vec::new();
    while !rest.is_empty() {
        let number = rows.len() + 1;
        let row =
            row(&mut rest).ok_or_else(|| bad(0, format!("row {number} has a misplaced `\"`")))?;
        if let Some(header) = rows.first().filter(|header| header.len() != row.len()) {
            return Err(bad(
                0,
                format!(
                    "row {number} has {} fields, but the header has {}",
                    row.len(),
                    header.len()
                ),
            ));
        }
        rows.push(row);
        rest = rest.trim_start_matches('\n');
    }
    let (header, rows) = rows.split_first().ok_or_else(|| bad(0, "there is no header row"))?;
    let element = Type::object(header.iter().map(|name| (name.clone(), Type::String)));
    if element.children().len() < header.len() {
        return Err(bad(0, "two columns have the same name"));
    }
    let object = |row: &Vec<Name>| {
        Value::object(header.iter().cloned().zip(row.iter().cloned().map(Value::from)))
    };
    Ok(Value::list(element, rows.iter().map(object)))
}

fn row(rest: &mut &str) -> Option<Vec<Name>> {
    let mut fields = Vec::new();
    loop {
        let mut parts = Vec::new();
        while let Some(inside) = rest.strip_prefix('"') {
            let (part, after) = inside.split_once('"')?;
            parts.push(part);
            *rest = after;
        }
        if parts.is_empty() {
            let (bare, after) = rest.split_at(rest.find([',', '\n', '"']).unwrap_or(rest.len()));
            parts.push(bare);
            *rest = after;
        }
        fields.push(parts.join("\"").into());
        match rest.chars().next() {
            Some(',') => *rest = &rest[1..],
            Some('\n') | None => return Some(fields),
            Some(_) => return None,
        }
    }
}
