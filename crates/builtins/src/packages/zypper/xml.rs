//! zypper's XML reports.

/// Each element `<name …>` of zypper's XML, as the text up to the next one.
pub(super) fn elements<'x>(xml: &'x str, name: &str) -> Vec<&'x str> {
    xml.split(&format!("<{name} ")).skip(1).collect()
}

pub(super) fn attribute(element: &str, name: &str) -> Option<String> {
    let tag = format!(" {}", element.split('>').next()?);
    Some(unescaped(tag.split_once(&format!(" {name}=\""))?.1.split('"').next()?))
}

pub(super) fn unescaped(text: &str) -> String {
    let entities =
        [("&lt;", "<"), ("&gt;", ">"), ("&quot;", "\""), ("&apos;", "'"), ("&amp;", "&")];
    entities
        .iter()
        .fold(text.to_owned(), |text, (entity, character)| text.replace(entity, character))
}
