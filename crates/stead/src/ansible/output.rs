//! A run's events as the text that Ansible prints by default.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::sync::{Mutex, MutexGuard};

use anstyle::{AnsiColor, Style};
use stead_core::{Diagnostic, Events, lock};
use stead_playbook::{Config, Event, Format, Part, Status, TaskResult};
use stead_template::{Dict, Value, json, yaml};

use super::timing::Timing;
use crate::ui::{Ui, printable};

pub(super) const OK: Style = AnsiColor::Green.on_default();
pub(super) const CHANGED: Style = AnsiColor::Yellow.on_default();
pub(super) const SKIPPED: Style = AnsiColor::Cyan.on_default();
pub(super) const FAILED: Style = AnsiColor::Red.on_default();
pub(super) const UNREACHABLE: Style = AnsiColor::BrightRed.on_default();
pub(super) const IGNORED: Style = AnsiColor::BrightMagenta.on_default();
const ASIDE: Style = AnsiColor::BrightBlack.on_default();

pub(super) struct Output<'a> {
    ui: &'a Ui,
    pub(super) config: &'a Config,
    pub(super) width: usize,
    current: Mutex<CurrentTask>,
    pub(super) timing: Mutex<Timing>,
    log: Option<File>,
}

#[derive(Default)]
pub(super) struct CurrentTask {
    /// Held back while all results may yet be hidden.
    banner: String,
    /// Where it is written, if a failure is to say so.
    place: String,
    /// Many hosts may fail for one reason, which is explained once.
    explained: Vec<Diagnostic>,
}

impl<'a> Output<'a> {
    pub(super) fn new(ui: &'a Ui, config: &'a Config) -> Self {
        let columns =
            rustix::termios::tcgetwinsize(std::io::stdout()).map_or(0, |size| size.ws_col);
        let log = config.display.log.as_ref().and_then(|path| {
            let opened = File::options().append(true).create(true).mode(0o600).open(path);
            opened
                .inspect_err(|error| {
                    ui.report([&Diagnostic::io("write the log", path, error).into_warning()]);
                })
                .ok()
        });
        let (width, timing) = (usize::from(columns).max(80), Mutex::new(Timing::start()));
        Self { ui, config, width, current: Mutex::default(), timing, log }
    }

    pub(super) fn print(&self, text: &str) {
        if !text.is_empty() {
            self.ui.out(text);
            self.write_log(text);
        }
    }

    fn report(&self, diagnostic: &Diagnostic) {
        self.ui.report([diagnostic]);
        self.write_log(&diagnostic.to_string());
    }

    fn write_log(&self, text: &str) {
        if let Some(mut log) = self.log.as_ref() {
            let (now, text) = (
                jiff::ZonedDateTime::now(),
                anstream::adapter::strip_str(&self.ui.masked(text)).to_string(),
            );
            let _ = log
                .write_all(format!("{} | {}\n", now.strftime("%F %T,%3f"), text.trim()).as_bytes());
        }
    }

    fn marker(&self, check: bool) -> &'static str {
        if check && self.config.display.check_markers { " [CHECK MODE]" } else { "" }
    }

    /// Keeps all events waiting until it is dropped.
    pub(super) fn hold(&self) -> MutexGuard<'_, CurrentTask> {
        let mut current = lock(&self.current);
        self.print(&std::mem::take(&mut current.banner));
        current
    }

    pub(super) fn banner(&self, text: &str) -> String {
        let stars = self.width.saturating_sub(text.chars().count() + 1).max(3);
        format!("\n{} {}\n", printable(text), "*".repeat(stars))
    }

    fn start_task(&self, kind: &str, name: &str, check: bool, span: &stead_core::Span) {
        let mut banner = self.banner(&format!("{kind} [{name}]{}", self.marker(check)));
        let mut place = String::new();
        if self.config.verbosity > 1 || self.config.display.path_on_failure {
            let path = std::path::absolute(span.source().path()).unwrap_or_default();
            let text = line(ASIDE, &format!("task path: {}:{}", path.display(), span.line()));
            if self.config.verbosity > 1 { banner += &text } else { place = text }
        }
        if self.config.display.task_times {
            lock(&self.timing).next_task(name);
        }
        *lock(&self.current) = CurrentTask { banner, place, explained: Vec::new() };
        if self.config.display_ok_hosts && self.config.display_skipped_hosts {
            drop(self.hold());
        }
    }

    fn result(&self, result: &TaskResult) {
        let mut text: String =
            result.changes.iter().map(|change| self.change(change, result.check)).collect();
        text.extend(self.status_line(result));
        if result.ignored && !matches!(result.part, Part::Item(_)) {
            text += &line(SKIPPED, "...ignoring");
        }
        if text.is_empty() {
            return;
        }
        let mut current = self.hold();
        if let Some(error) = &result.error {
            self.print(&current.place);
            if !current.explained.contains(error) {
                text.insert_str(0, &self.ui.laid_out(error));
                current.explained.push(error.clone());
            }
        }
        if result.error.is_some() && self.config.display.failed_to_stderr {
            self.ui.err(&text);
            self.write_log(&text);
        } else {
            self.print(&text);
        }
    }

    fn status_line(&self, result: &TaskResult) -> Option<String> {
        let host = host_label(&result.host, result.delegate.as_deref());
        let (style, word) = match result.status {
            Status::Ok if self.config.display_ok_hosts => (OK, "ok"),
            Status::Skipped if self.config.display_skipped_hosts => (SKIPPED, "skipping"),
            Status::Ok | Status::Skipped => return None,
            Status::Changed => (CHANGED, "changed"),
            Status::Failed => (FAILED, "failed"),
            Status::Unreachable => (UNREACHABLE, "failed"),
        };
        let head = match (result.status, &result.part) {
            (Status::Failed | Status::Unreachable, Part::Item(item)) => {
                format!("{word}: [{host}] (item={item})")
            }
            (Status::Skipped, Part::Item(item)) => format!("{word}: [{host}] => (item={item}) "),
            (_, Part::Item(item)) => format!("{word}: [{host}] => (item={item})"),
            (Status::Unreachable, _) => format!("fatal: [{host}]: UNREACHABLE!"),
            (Status::Failed, Part::Whole) => format!("fatal: [{host}]: FAILED!"),
            (Status::Skipped, _) | (_, Part::Whole) => format!("{word}: [{host}]"),
            (_, Part::Summary) => return None,
        };
        let is_told = word == "failed" || result.verbose || self.config.verbosity > 0;
        let fields =
            is_told.then(|| format!(" => {}", self.fields(&result.fields, result.verbose)));
        Some(line(style, &(head + &fields.unwrap_or_default())))
    }

    fn fields(&self, fields: &Dict, verbose: bool) -> String {
        let (mut fields, indentation) = (fields.clone(), self.config.display.indentation);
        if self.config.display.format == Format::Debug {
            return with_text_apart(fields, indentation);
        } else if !self.config.yaml_results {
            return json::dump(
                &fields.into(),
                (verbose || self.config.verbosity > 2).then_some(indentation),
            );
        }
        for (text, lines) in [("stdout", "stdout_lines"), ("stderr", "stderr_lines")] {
            if fields.contains_key(text) && fields.contains_key(lines) {
                fields.insert(lines, "<omitted>");
            }
        }
        let margin = format!("\n{}", " ".repeat(indentation));
        yaml::dump_result(&fields.into(), indentation)
            .lines()
            .flat_map(|line| [&margin, line])
            .collect()
    }
}

impl Events<Event> for Output<'_> {
    fn emit(&self, event: Event) {
        let text = match event {
            Event::TaskStarted { name, is_handler, check, span } => {
                return self.start_task(
                    if is_handler { "RUNNING HANDLER" } else { "TASK" },
                    &name,
                    check,
                    &span,
                );
            }
            Event::Result(result) => return self.result(&result),
            Event::Diagnostic(diagnostic) => return self.report(&diagnostic),
            Event::PlaybookStarted { path, plays } if self.config.verbosity > 1 => {
                let name = path.file_name().unwrap_or_default().display();
                let count = line(ASIDE, &format!("{plays} plays in {}", path.display()));
                return self.print(&(self.banner(&format!("PLAYBOOK: {name}")) + &count));
            }
            Event::PlayStarted { name, check } => {
                return self.print(&self.banner(&format!("PLAY [{name}]{}", self.marker(check))));
            }
            Event::NoHostsMatched => {
                return self.print(&line(SKIPPED, "skipping: no hosts matched"));
            }
            Event::NoHostsLeft => return self.print(&self.banner("NO MORE HOSTS LEFT")),
            Event::Recap(recap) => return self.print(&self.recap(&recap)),
            Event::Stats(stats) => return self.print(&self.ending(&stats)),
            Event::Note { text, verbosity } if verbosity <= self.config.verbosity => {
                line(ASIDE, &text)
            }
            Event::Progress { host, text } => {
                let _alone = self.hold();
                return self.ui.err(&line(ASIDE, &format!("[{host}] {text}")));
            }
            Event::Retrying { task, retries_left, result } => {
                let host = host_label(&result.host, result.delegate.as_deref());
                let head =
                    format!("FAILED - RETRYING: [{host}]: {task} ({retries_left} retries left).");
                let is_told = result.verbose || self.config.verbosity > 2;
                let fields =
                    is_told.then(|| format!("Result was: {}", self.fields(&result.fields, true)));
                line(ASIDE, &(head + &fields.unwrap_or_default()))
            }
            Event::Included { what, hosts, item } if self.config.display.included_hosts => {
                let item = item.map(|item| format!(" => (item={item})")).unwrap_or_default();
                line(
                    SKIPPED,
                    &format!("included: {} for {}{item}", what.display(), hosts.join(", ")),
                )
            }
            Event::PlaybookStarted { .. } | Event::Note { .. } | Event::Included { .. } => return,
        };
        let _alone = self.hold();
        self.print(&text);
    }
}

/// The format `debug`: what a command printed follows the result, as it was printed.
fn with_text_apart(mut fields: Dict, indentation: usize) -> String {
    let mut texts = Vec::new();
    for name in ["stdout", "stderr", "msg", "module_stdout", "module_stderr"] {
        fields.remove(&format!("{name}_lines"));
        let text = fields.remove(name).filter(Value::is_truthy);
        texts.extend(text.map(|text| format!("\n\n{}:\n\n{text}\n", name.to_uppercase())));
    }
    json::dump(&fields.into(), Some(indentation)) + &texts.concat()
}

fn host_label(host: &str, delegate: Option<&str>) -> String {
    delegate.map_or(host.to_owned(), |delegate| format!("{host} -> {delegate}"))
}

pub(super) fn line(style: Style, text: &str) -> String {
    format!("{style}{}{style:#}\n", printable(text))
}
