//! A diagnostic as the terminal shows it.

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use stead_core::{Diagnostic, Span};

/// A line that names one of these may hold its value too.
const SECRET_WORDS: [&str; 6] = ["password", "passwd", "_pass", "secret", "token", "_key"];

pub(super) fn render(diagnostic: &Diagnostic) -> String {
    let level = if diagnostic.is_error() { Level::ERROR } else { Level::WARNING };
    let mut group = Group::with_title(level.primary_title(diagnostic.summary()));
    if let Some(span) = diagnostic.span() {
        let path = span.source().path().to_string_lossy();
        let (number, column) = (span.line(), span.column());
        let (line, marked) = first_line(span);
        group = if diagnostic.quotes_source() && !may_hold_secret(line) {
            let snippet = Snippet::source(line).line_start(number).path(path);
            group.element(snippet.annotation(AnnotationKind::Primary.span(marked)))
        } else {
            group.element(Origin::path(path).line(number).char_column(column))
        };
    }
    let notes = diagnostic.detail_text().map(|detail| Level::NOTE.message(detail));
    let hints = diagnostic.hints().iter().map(|hint| Level::HELP.message(hint));
    Renderer::styled().render(&[group.elements(notes).elements(hints)]) + "\n\n"
}

/// The line on which `span` starts, and the part of it that `span` covers. Later lines of a
/// block are not shown: they add little, and one of them may hold a secret.
pub(super) fn first_line(span: &Span) -> (&str, std::ops::Range<usize>) {
    let (text, range) = (span.source().text(), span.range());
    let start = text[..range.start].rfind('\n').map_or(0, |newline| newline + 1);
    let line = text[start..].lines().next().unwrap_or_default();
    (line, (range.start - start).min(line.len())..(range.end - start).min(line.len()))
}

pub(super) fn may_hold_secret(line: &str) -> bool {
    let line = line.to_lowercase();
    SECRET_WORDS.iter().any(|word| line.contains(word))
}

#[cfg(test)]
mod tests {
    use stead_core::Source;

    use super::*;

    fn plain(text: &str, range: std::ops::Range<usize>) -> String {
        let span = Source::new("main.tf", text).span(range);
        let rendered = render(&Diagnostic::error("bad").at(&span).hint("mend it"));
        anstream::adapter::strip_str(&rendered).to_string()
    }

    #[test]
    fn the_place_is_quoted_with_its_line_number() {
        let text = plain("a {\r\n  名 = nope\r\n}", 13..17);
        assert!(text.contains("main.tf:2:7"), "{text}");
        assert!(text.contains("2 |   名 = nope\n"), "{text}");
        assert!(text.contains("help: mend it"), "{text}");
    }

    #[test]
    fn lines_that_may_hold_secrets_are_not_quoted() {
        for (text, range) in [("api_token = \"hunter2", 12..13), ("a {\nb = \"hunter2\"\n}", 0..19)]
        {
            let text = plain(text, range);
            assert!(text.contains("main.tf:1:") && !text.contains("hunter2"), "{text}");
        }
    }

    #[test]
    fn a_place_at_the_end_of_the_file_is_shown() {
        assert!(plain("a {\n", 4..4).contains("main.tf:2:1"));
    }
}
