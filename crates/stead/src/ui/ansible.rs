//! A diagnostic in Ansible's layout, whose `[ERROR]:` and `[WARNING]:` people's scripts look for.

use anstyle::AnsiColor;
use stead_core::Diagnostic;

use super::diagnostics::{first_line, may_hold_secret};
use super::printable;

const LONGEST_QUOTE: usize = 2000;

pub(super) fn render(diagnostic: &Diagnostic) -> String {
    let (level, color) = if diagnostic.is_error() {
        ("ERROR", AnsiColor::Red)
    } else {
        ("WARNING", AnsiColor::BrightMagenta)
    };
    let mut lines = vec![format!("[{level}]: {}", diagnostic.summary())];
    if let Some(span) = diagnostic.span() {
        lines.push(format!("Origin: {span}"));
        let (line, marked) = first_line(span);
        if diagnostic.quotes_source()
            && !may_hold_secret(line)
            && (1..=LONGEST_QUOTE).contains(&line.len())
        {
            let width = |range| line.get(range).map_or(0, |text: &str| text.chars().count());
            let number = format!("{} ", span.line());
            let margin = " ".repeat(number.len() + width(0..marked.start));
            lines.push(format!("\n{number}{}", line.replace('\t', " ")));
            lines.push(margin + &"^".repeat(width(marked).max(1)));
        }
    }
    lines.extend(diagnostic.detail_text().map(String::from));
    lines.extend(diagnostic.hints().iter().map(|hint| format!("help: {hint}")));
    let style = color.on_default();
    let gap = if lines.len() > 1 { "\n" } else { "" };
    format!("{style}{}{style:#}\n{gap}", printable(&lines.join("\n")))
}
