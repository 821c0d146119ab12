use std::sync::Arc;

use stead_core::Source;

use crate::error::{Error, Result};
use crate::{Value, escapes, yaml};

/// How a template is read. The fields are the `template` module's arguments.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RenderOptions {
    pub trim_blocks: bool,
    pub lstrip_blocks: bool,
    pub newline_sequence: String,
    pub block_start_string: String,
    pub block_end_string: String,
    pub variable_start_string: String,
    pub variable_end_string: String,
    pub comment_start_string: String,
    pub comment_end_string: String,
}

impl Default for RenderOptions {
    fn default() -> Self {
        Self {
            trim_blocks: true,
            lstrip_blocks: false,
            newline_sequence: "\n".to_owned(),
            block_start_string: "{%".to_owned(),
            block_end_string: "%}".to_owned(),
            variable_start_string: "{{".to_owned(),
            variable_end_string: "}}".to_owned(),
            comment_start_string: "{#".to_owned(),
            comment_end_string: "#}".to_owned(),
        }
    }
}

impl RenderOptions {
    /// Applies a first line such as `#jinja2: trim_blocks: False`, and gives its length.
    pub(super) fn apply_header(&mut self, text: &str) -> Result<usize> {
        let Some(rest) = text.strip_prefix("#jinja2:") else { return Ok(0) };
        let (line, body) = rest.split_once('\n').unwrap_or((rest, ""));
        for setting in line.split(',') {
            let invalid =
                || Error::new(format!("cannot read `{}` in the `#jinja2:` line", setting.trim()));
            let (name, value) = setting.split_once(':').ok_or_else(invalid)?;
            let source: Arc<Source> = Source::new("", value.trim());
            let value = yaml::load_data(&source).map_err(|_| invalid())?;
            self.set(name.trim(), &value).ok_or_else(invalid)?;
        }
        Ok(text.len() - body.len())
    }

    fn set(&mut self, name: &str, value: &Value) -> Option<()> {
        let text = || Some(value.as_str()?.to_owned());
        match name {
            "trim_blocks" => self.trim_blocks = value.to_bool()?,
            "lstrip_blocks" => self.lstrip_blocks = value.to_bool()?,
            "newline_sequence" => self.newline_sequence = escapes::in_literal(&text()?),
            "block_start_string" => self.block_start_string = text()?,
            "block_end_string" => self.block_end_string = text()?,
            "variable_start_string" => self.variable_start_string = text()?,
            "variable_end_string" => self.variable_end_string = text()?,
            "comment_start_string" => self.comment_start_string = text()?,
            "comment_end_string" => self.comment_end_string = text()?,
            _ => return None,
        }
        Some(())
    }
}
