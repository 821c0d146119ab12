//! The formats `minimal` and `oneline`: results with no banner and no recap.

use stead_core::Events;
use stead_playbook::{Event, Format, Part, Status, TaskResult};
use stead_template::json;

use super::output::{self, Output};

pub(super) fn show(event: Event, format: Format, output: &Output<'_>) {
    let one_line = match format {
        Format::Default | Format::Debug => return output.emit(event),
        Format::Minimal => false,
        Format::OneLine => true,
    };
    match event {
        // A loop's items have been shown one by one.
        Event::Result(result)
            if result.part == Part::Summary && result.status != Status::Skipped => {}
        Event::Result(result) => {
            let _alone = output.hold();
            let changes = result.changes.iter().map(|change| output.change(change, result.check));
            output.print(&changes.chain([lines(&result, one_line)]).collect::<String>());
        }
        Event::Diagnostic(_) | Event::Progress { .. } => output.emit(event),
        _ => {}
    }
}

fn lines(result: &TaskResult, one_line: bool) -> String {
    let (style, word) = match result.status {
        Status::Ok => (output::OK, "SUCCESS"),
        Status::Changed => (output::CHANGED, "CHANGED"),
        Status::Skipped => (output::SKIPPED, "SKIPPED"),
        Status::Failed => (output::FAILED, "FAILED!"),
        Status::Unreachable => (output::UNREACHABLE, "UNREACHABLE!"),
    };
    let field = |name| result.fields.get(name).map(ToString::to_string).unwrap_or_default();
    let escaped = |name| field(name).replace('\n', "\\n").replace('\r', "\\r");
    let is_text = result.is_command && result.fields.contains_key("rc");
    let fields = |indent| json::dump(&result.fields.clone().into(), Some(indent));
    let rest = match (result.status, one_line) {
        (Status::Skipped, _) => word.to_owned(),
        (Status::Unreachable, true) => format!("{word}: {}", field("msg")),
        (Status::Ok | Status::Changed, true) if is_text => {
            let stderr = Some(escaped("stderr")).filter(|text| !text.is_empty());
            let stderr = stderr.map(|text| format!(" (stderr) {text}")).unwrap_or_default();
            format!("{word} | rc={} | (stdout) {}{stderr}", field("rc"), escaped("stdout"))
        }
        (_, true) => {
            format!("{word} => {}", fields(if result.verbose { 4 } else { 0 }).replace('\n', ""))
        }
        (_, false) if is_text => {
            let text = ["stdout", "stderr", "msg"].map(field).concat().replace("\r\n", "\n");
            format!("{} | rc={} >>\n{text}", word.trim_end_matches('!'), field("rc"))
        }
        (_, false) => format!("{word} => {}", fields(4)),
    };
    output::line(style, &format!("{} | {rest}", result.host))
}
