//! Filters that arrange text on lines.

use crate::error::Result;
use crate::eval::operators::{check_text, join};
use crate::library::methods::string::{self, lines};
use crate::library::{Builtin, Call, ok};
use crate::regex::Regex;
use crate::{Error, Value};

pub(super) const FILTERS: &[Builtin] = &[
    Builtin::new("indent", "width first blank", indent),
    Builtin::new("center", "width", string::center),
    Builtin::new("truncate", "length killwords end leeway", truncate),
    Builtin::new("wordwrap", "width break_long_words wrapstring break_on_hyphens", wordwrap),
    Builtin::new(
        "comment",
        "style newline beginning end decoration prefix prefix_count postfix postfix_count",
        comment,
    ),
];

fn indent(call: &Call<'_>) -> Result<Value> {
    let margin = match call.get("width").and_then(Value::as_str) {
        Some(margin) => margin.to_owned(),
        None => " ".repeat(call.size("width")?.unwrap_or(4)),
    };
    let text = format!("{}\n", call.str()?);
    let lines = lines(&text, false);
    check_text(lines.len().saturating_mul(margin.len()))?;
    let indented = lines.into_iter().enumerate().map(|(index, line)| {
        let wanted =
            if index == 0 { call.flag("first") } else { call.flag("blank") || !line.is_empty() };
        if wanted { format!("{margin}{line}") } else { line.to_owned() }
    });
    ok(indented.collect::<Vec<_>>().join("\n"))
}

fn truncate(call: &Call<'_>) -> Result<Value> {
    let (text, length) = (call.str()?, call.size("length")?.unwrap_or(255));
    let end = call.string("end")?.unwrap_or("...");
    let room = length.checked_sub(end.chars().count());
    let room = room.ok_or_else(|| Error::new("`length` is shorter than `end`"))?;
    if text.chars().count() <= length + call.size("leeway")?.unwrap_or(5) {
        return ok(text);
    }
    let kept: String = text.chars().take(room).collect();
    let words = kept.rsplit_once(' ').filter(|_| !call.flag("killwords"));
    ok(format!("{}{end}", words.map_or(kept.as_str(), |(words, _)| words)))
}

fn wordwrap(call: &Call<'_>) -> Result<Value> {
    let width = call.size("width")?.unwrap_or(79).max(1);
    let splitter = Regex::new(if call.flag_or("break_on_hyphens", true) {
        r"\s+|\S*?[^\d\W]{2}-(?=[^\d\W]-?[^\d\W])|\S+"
    } else {
        r"\s+|\S+"
    })?;
    let mut wrapped = Vec::new();
    for paragraph in lines(call.str()?, false) {
        let mut line = String::new();
        let earlier = wrapped.len();
        for found in splitter.find_all(paragraph)? {
            let mut chunk = &paragraph[found.range()];
            loop {
                let (room, length) =
                    (width.saturating_sub(line.chars().count()), chunk.chars().count());
                let splits = length > width && call.flag_or("break_long_words", true);
                if length <= room || (line.is_empty() && !splits) {
                    break;
                }
                let taken =
                    chunk.chars().take(if splits { room } else { 0 }).map(char::len_utf8).sum();
                line.push_str(&chunk[..taken]);
                chunk = chunk[taken..].trim_start();
                wrapped.push(std::mem::take(&mut line).trim_end().to_owned());
            }
            line.push_str(chunk);
        }
        if !line.is_empty() || wrapped.len() == earlier {
            wrapped.push(line.trim_end().to_owned());
        }
    }
    ok(join(&wrapped, call.string("wrapstring")?.unwrap_or("\n"))?)
}

fn comment(call: &Call<'_>) -> Result<Value> {
    let (beginning, decoration, end) =
        match call.choice("style", &["plain", "erlang", "c", "cblock", "xml"])? {
            "erlang" => ("", "% ", ""),
            "c" => ("", "// ", ""),
            "cblock" => ("/*", " * ", " */"),
            "xml" => ("<!--", " - ", "-->"),
            _ => ("", "# ", ""),
        };
    let option = |name, default| call.string(name).map(|given| given.unwrap_or(default));
    let (newline, decoration) = (option("newline", "\n")?, option("decoration", decoration)?);
    let bare = decoration.trim_end();
    let count = |name| call.size(name).map(|count| count.unwrap_or(1));
    let prefix = Some(option("prefix", bare)?).filter(|prefix| !prefix.is_empty());

    check_text(call.text().matches(newline).count().saturating_mul(decoration.len()))?;
    let body =
        format!("{decoration}{}", call.text().replace(newline, &format!("{newline}{decoration}")))
            .replace(&format!("{decoration}{newline}"), &format!("{bare}{newline}"));
    let mut parts = Vec::new();
    parts.extend(Some(option("beginning", beginning)?).filter(|line| !line.is_empty()));
    parts.extend(
        std::iter::repeat_n(prefix, count("prefix_count")?)
            .flatten()
            .map(|it| it.trim_end_matches(newline)),
    );
    parts.push(&body);
    parts.extend(std::iter::repeat_n(option("postfix", bare)?, count("postfix_count")?));
    parts.extend(Some(option("end", end)?).filter(|line| !line.is_empty()));
    ok(join(&parts, newline)?)
}
