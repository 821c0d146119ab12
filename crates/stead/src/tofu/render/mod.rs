//! Plans, states and outputs as text, laid out as OpenTofu's users know them.

mod blocks;
mod plan;
mod values;

use anstyle::{AnsiColor, Style};
pub(super) use plan::{applied, plan, planned};
use stead_infra::{ObjectAddr, Output, State, Stored, quote};

use values::{Pair, Printer};

pub(super) const BOLD: Style = Style::new().bold();
pub(super) const GREEN: Style = AnsiColor::Green.on_default();
const RED: Style = AnsiColor::Red.on_default();
const YELLOW: Style = AnsiColor::Yellow.on_default();
const CYAN: Style = AnsiColor::Cyan.on_default();
const DIM: Style = Style::new().dimmed();

fn shown(value: stead_hcl::Value, reveals: bool) -> stead_hcl::Value {
    if reveals { value.deep_unmarked() } else { value }
}

/// `resource "type" "name"`
fn header(addr: &ObjectAddr) -> String {
    let resource = addr.resource();
    let kind = resource.mode.keyword();
    format!("{kind} {} {}", quote(&resource.type_name), quote(&resource.name))
}

/// With `reveals`, sensitive values are shown.
pub(super) fn stored(stored: &Stored<'_>, reveals: bool) -> String {
    let Stored { addr, record, decoded } = stored;
    let status = if record.tainted { " (tainted)" } else { "" };
    let mut printer = Printer::new(&[], true);
    printer.push(&format!("# {addr}:{status}\n{} {{\n", header(addr)));
    match decoded {
        Ok((schema, side)) => {
            let value = shown(side.shown(&addr.resource().type_name), reveals);
            printer.fields(2, &schema.block, &mut Vec::new(), Pair::new(&value, &value));
        }
        Err(found) => {
            for error in found.iter() {
                printer.comment(2, &format!("not shown: {}", error.summary()));
            }
        }
    }
    printer.finish() + "}\n"
}

pub(super) fn outputs(state: &State, show_sensitive: bool) -> String {
    let line = |(name, output): (_, &Output)| {
        let hides = output.sensitive && !show_sensitive;
        format!(
            "{name} = {}\n",
            if hides { "<sensitive>".to_owned() } else { output.value.render() }
        )
    };
    state.outputs().iter().map(line).collect()
}

pub(super) fn outputs_section(state: &State, reveals: bool) -> String {
    if state.outputs().is_empty() {
        return String::new();
    }
    format!("\n{GREEN}Outputs:{GREEN:#}\n\n{}", outputs(state, reveals))
}
