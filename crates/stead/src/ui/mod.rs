//! The one owner of the terminal. Data goes to stdout and the rest to stderr.

mod ansible;
mod controls;
mod diagnostics;
mod footer;
mod prompt;

use std::io::{IsTerminal, Write};
use std::process::ExitCode;

use anstream::ColorChoice;
use stead_core::{Cancel, Diagnostic, Diagnostics};
use stead_vault::Secrets;

use self::controls::colours_only;
pub(crate) use self::controls::{escaped, printable};

/// Text may hold `anstyle` colours: they are dropped for pipes and under `NO_COLOR`.
#[derive(Clone)]
pub(crate) struct Ui {
    cancel: Cancel,
    secrets: Secrets,
    layout: fn(&Diagnostic) -> String,
}

#[expect(clippy::unused_self, reason = "holding a `Ui` is what entitles code to print")]
impl Ui {
    pub(crate) fn new(cancel: Cancel) -> Self {
        Self { cancel, secrets: Secrets::default(), layout: diagnostics::render }
    }

    /// One that lays out errors and warnings as Ansible does.
    pub(crate) fn for_ansible(&self) -> Self {
        Self { layout: ansible::render, ..self.clone() }
    }

    pub(crate) fn laid_out(&self, diagnostic: &Diagnostic) -> String {
        (self.layout)(diagnostic)
    }

    /// One that hides `secrets` in all that it prints, but for [`Ui::data`].
    pub(crate) fn masking(&self, secrets: &Secrets) -> Self {
        Self { secrets: secrets.clone(), ..self.clone() }
    }

    /// A short secret such as `1` must not break the codes for colours.
    pub(crate) fn masked(&self, text: &str) -> String {
        let mask = |text| self.secrets.mask(text, Secrets::PLACEHOLDER);
        let mut parts = text.split("\x1b[");
        let mut masked = mask(parts.next().unwrap_or_default()).into_owned();
        for part in parts {
            let (code, rest) = part.split_at(part.find('m').map_or(0, |end| end + 1));
            masked.extend(["\x1b[", code, &mask(rest)]);
        }
        masked
    }

    /// Masks each text on its own, since JSON's escapes would hide a secret from the search.
    pub(crate) fn mask_json(&self, value: &mut serde_json::Value) {
        match value {
            serde_json::Value::String(text) => {
                *text = self.secrets.mask(text, Secrets::PLACEHOLDER).into_owned();
            }
            serde_json::Value::Array(items) => items.iter_mut().for_each(|it| self.mask_json(it)),
            serde_json::Value::Object(fields) => {
                fields.values_mut().for_each(|it| self.mask_json(it));
            }
            _ => {}
        }
    }

    pub(crate) fn set_color(&self, on: bool) {
        if on { ColorChoice::Always } else { ColorChoice::Never }.write_global();
    }

    /// Writes `text` to stdout in one piece.
    pub(crate) fn out(&self, text: &str) {
        let text = self.masked(text);
        // Stripped in one go, a long plan takes one write and not one for each line.
        match anstream::AutoStream::choice(&std::io::stdout()) {
            ColorChoice::Never => self.data(&anstream::adapter::strip_str(&text).to_string()),
            _ => self.data(&colours_only(&text)),
        }
    }

    /// Writes to stdout byte for byte, for values and JSON that a script will read.
    pub(crate) fn data(&self, text: &str) {
        write_whole(std::io::stdout(), text);
    }

    /// Like [`Ui::data`], for what need not be text. Its reader must get all of it.
    pub(crate) fn bytes(&self, bytes: &[u8]) -> std::io::Result<()> {
        let mut stdout = std::io::stdout().lock();
        stdout.write_all(bytes).and_then(|()| stdout.flush())
    }

    /// Writes `text` to stderr in one piece.
    pub(crate) fn err(&self, text: &str) {
        write_whole(anstream::stderr(), colours_only(&self.masked(text)));
    }

    pub(crate) fn report<'a>(&self, found: impl IntoIterator<Item = &'a Diagnostic>) {
        for diagnostic in found {
            self.err(&self.laid_out(diagnostic));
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
        prompt::read_line(std::io::stdin(), &self.cancel)
    }

    /// Like [`Ui::ask`], but what is typed is not shown.
    pub(crate) fn ask_secret(&self, question: &str) -> Option<String> {
        let answer = prompt::without_echo(std::io::stdin(), || self.ask(question));
        self.err("\n");
        answer
    }

    /// Like [`Ui::ask_secret`], but on the terminal if stdin is something else, as `sudo` does.
    pub(crate) fn ask_password(&self, question: &str) -> Option<String> {
        let terminal = std::fs::File::options().read(true).write(true).open("/dev/tty");
        let Some(terminal) = terminal.ok().filter(|_| !self.is_interactive()) else {
            return self.ask_secret(question);
        };
        let answer = prompt::without_echo(&terminal, || {
            write_whole(&terminal, question);
            prompt::read_line(&terminal, &self.cancel)
        });
        write_whole(&terminal, "\n");
        answer
    }

    /// Parses a command's arguments, runs it, and reports its errors.
    pub(crate) fn run<P: clap::Parser>(
        &self,
        command: &str,
        args: Vec<std::ffi::OsString>,
        run: impl FnOnce(P) -> Result<ExitCode, Diagnostics>,
    ) -> ExitCode {
        self.parse(command, args)
            .map_or_else(|code| code, |flags| run(flags).unwrap_or_else(|found| self.fail(found)))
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
fn write_whole(mut stream: impl Write, text: impl AsRef<[u8]>) {
    let _one_at_a_time = footer::erase();
    let _ = stream.write_all(text.as_ref()).and_then(|()| stream.flush());
}
