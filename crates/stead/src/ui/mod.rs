//! The one owner of the terminal. Data goes to stdout and the rest to stderr.

mod diagnostics;
mod prompt;

use std::io::{IsTerminal, Write};
use std::process::ExitCode;

use anstream::ColorChoice;
use stead_core::{Cancel, Diagnostic, Diagnostics};

/// Text may hold `anstyle` colours: they are dropped for pipes and under `NO_COLOR`.
#[derive(Clone)]
pub(crate) struct Ui {
    cancel: Cancel,
}

#[expect(clippy::unused_self, reason = "holding a `Ui` is what entitles code to print")]
impl Ui {
    pub(crate) fn new(cancel: Cancel) -> Self {
        Self { cancel }
    }

    pub(crate) fn set_color(&self, on: bool) {
        if on { ColorChoice::Always } else { ColorChoice::Never }.write_global();
    }

    /// Writes `text` to stdout in one piece.
    pub(crate) fn out(&self, text: &str) {
        write_whole(anstream::stdout().lock(), text);
    }

    /// Writes to stdout byte for byte, for values and JSON that a script will read.
    pub(crate) fn data(&self, text: &str) {
        write_whole(std::io::stdout().lock(), text);
    }

    /// Writes `text` to stderr in one piece.
    pub(crate) fn err(&self, text: &str) {
        write_whole(anstream::stderr().lock(), text);
    }

    pub(crate) fn report<'a>(&self, found: impl IntoIterator<Item = &'a Diagnostic>) {
        for diagnostic in found {
            self.err(&diagnostics::render(diagnostic));
        }
    }

    /// Reports `found` and gives exit code 1.
    pub(crate) fn fail(&self, found: impl Into<Diagnostics>) -> ExitCode {
        self.report(found.into().iter());
        ExitCode::FAILURE
    }

    /// Whether a person can be expected to answer a question.
    pub(crate) fn is_interactive(&self) -> bool {
        std::io::stdin().is_terminal()
    }

    /// Reads a line from stdin. `None` at the end of input or after Ctrl-C.
    pub(crate) fn ask(&self, question: &str) -> Option<String> {
        self.err(question);
        prompt::read_line(&self.cancel)
    }

    /// Like [`Ui::ask`], but what is typed is not shown.
    pub(crate) fn ask_secret(&self, question: &str) -> Option<String> {
        let answer = prompt::without_echo(|| self.ask(question));
        self.err("\n");
        answer
    }

    /// Parses a command's arguments, or prints its help or the mistake and gives the exit code.
    pub(crate) fn parse<P: clap::Parser>(
        &self,
        command: &str,
        args: Vec<std::ffi::OsString>,
    ) -> Result<P, ExitCode> {
        let parsed = P::command().no_binary_name(true).bin_name(command).try_get_matches_from(args);
        parsed.and_then(|matches| P::from_arg_matches(&matches)).map_err(|error| {
            let text = error.render().ansi().to_string();
            if error.use_stderr() {
                self.err(&text);
                ExitCode::from(2)
            } else {
                self.out(&text);
                ExitCode::SUCCESS
            }
        })
    }
}

/// A closed pipe must not stop an apply halfway, so failures to write are dropped.
fn write_whole(mut stream: impl Write, text: &str) {
    let _ = stream.write_all(text.as_bytes()).and_then(|()| stream.flush());
}
