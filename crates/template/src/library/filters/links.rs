//! `urlize`: links in plain text become HTML.

use super::text::escape;
use crate::Value;
use crate::error::Result;
use crate::eval::operators;
use crate::library::{Builtin, Call, ok};
use crate::regex::Regex;

pub(super) const FILTERS: &[Builtin] =
    &[Builtin::new("urlize", "trim_url_limit nofollow target rel extra_schemes", urlize)];

const WEB_ADDRESS: &str = r"(?i)^((https?://|www\.)([\w%-]+\.)*[a-z]{2,63}|([\w%-]{2,63}\.)+(com|net|int|edu|gov|org|info|mil)|https?://(\d{1,3}(\.\d{1,3}){3}|\[[\da-f:]+\]))(:\d{1,5})?([/?#]\S*)?$";
const MAIL_ADDRESS: &str = r"^(mailto:)?[^\s:@][^\s:]*@\w[\w.-]*\.\w+$";
/// A word, between the punctuation around it.
const WORD: &str = r"^((?:\(|&lt;)*)(.*?)((?:[).,]|&gt;)*)$";

fn urlize(call: &Call<'_>) -> Result<Value> {
    let text = escape(&call.text());
    let mut html = String::new();
    for piece in text.split_inclusive(char::is_whitespace) {
        let (word, space) = piece.split_at(piece.trim_end().len());
        let parts = Regex::new(WORD)?.search(word)?;
        let [head, mut middle, mut tail] =
            [1, 2, 3].map(|at| parts.as_ref().and_then(|it| it.group(at)).unwrap_or_default());
        while middle.matches('(').count() > middle.matches(')').count() && tail.starts_with(')') {
            (middle, tail) = word[head.len()..].split_at(middle.len() + 1);
        }
        html.extend([head, &link(call, middle)?.unwrap_or(middle.into()), tail, space]);
    }
    ok(html)
}

fn link(call: &Call<'_>, word: &str) -> Result<Option<String>> {
    let schemes =
        call.given("extra_schemes").map(operators::items).transpose()?.unwrap_or_default();
    let has_scheme = |scheme: &str| word.len() > scheme.len() && word.starts_with(scheme);
    let (url, label) = if Regex::new(WEB_ADDRESS)?.is_found(word)? {
        let limit = call.size("trim_url_limit")?.filter(|limit| word.chars().count() > *limit);
        let label =
            limit.map_or(word.into(), |limit| word.chars().take(limit).collect::<String>() + "...");
        (
            if has_scheme("http://") || has_scheme("https://") {
                word.into()
            } else {
                format!("https://{word}")
            },
            label,
        )
    } else if Regex::new(MAIL_ADDRESS)?.is_found(word)? {
        let address = word.strip_prefix("mailto:").unwrap_or(word);
        return Ok(Some(format!("<a href=\"mailto:{address}\">{address}</a>")));
    } else if schemes.iter().filter_map(Value::as_str).any(has_scheme) {
        (word.into(), word.into())
    } else {
        return Ok(None);
    };
    let mut relations: Vec<&str> =
        call.string("rel")?.unwrap_or_default().split_whitespace().chain(["noopener"]).collect();
    relations.extend(call.flag("nofollow").then_some("nofollow"));
    relations.sort_unstable();
    relations.dedup();
    let target =
        call.string("target")?.map(|it| format!(" target=\"{}\"", escape(it))).unwrap_or_default();
    Ok(Some(format!(
        "<a href=\"{url}\" rel=\"{}\"{target}>{label}</a>",
        escape(&relations.join(" "))
    )))
}
