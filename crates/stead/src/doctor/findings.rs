//! A line for each thing that was looked at, printed as soon as it is known.

use std::fmt::Write;
use std::process::ExitCode;

use anstyle::{AnsiColor, Style};
use stead_core::Diagnostic;

use crate::ui::{Ui, printable};

pub(super) struct Findings<'a> {
    ui: &'a Ui,
    failures: usize,
}

impl<'a> Findings<'a> {
    pub(super) fn new(ui: &'a Ui) -> Self {
        Self { ui, failures: 0 }
    }

    pub(super) fn pass(&self, topic: &str, text: &str) {
        self.print(AnsiColor::Green, "ok", topic, &Diagnostic::warning(text));
    }

    pub(super) fn warn(&self, topic: &str, found: &Diagnostic) {
        self.print(AnsiColor::Yellow, "warn", topic, found);
    }

    pub(super) fn fail(&mut self, topic: &str, found: &Diagnostic) {
        self.failures += 1;
        self.print(AnsiColor::Red, "FAIL", topic, found);
    }

    fn print(&self, color: AnsiColor, mark: &str, topic: &str, found: &Diagnostic) {
        let style: Style = color.on_default().bold();
        let mut text =
            format!("{style}{mark:<5}{style:#} {topic}: {}\n", printable(found.summary()));
        let place = found
            .span()
            .map(|span| format!("at {}:{}", span.source().path().display(), span.line()));
        let hints = found.hints().iter().map(|hint| format!("help: {hint}"));
        for part in place.into_iter().chain(found.detail_text().map(str::to_owned)).chain(hints) {
            for line in printable(&part).lines() {
                let _ = writeln!(text, "      {line}");
            }
        }
        self.ui.out(&text);
    }

    pub(super) fn conclude(self) -> ExitCode {
        self.ui.out(&match self.failures {
            0 => "\nNothing is in the way.\n".to_owned(),
            1 => "\n1 thing is in the way.\n".to_owned(),
            count => format!("\n{count} things are in the way.\n"),
        });
        ExitCode::from(u8::from(self.failures > 0))
    }
}
