//! The arguments that say which chart is rendered, and with which values.

use stead_module::{Arg, Failure, Kind};
use stead_template::Value;

use super::command::Command;
use super::program::Helm;

const SET_VALUE: &[Arg] = &[
    Arg::str("value").required(),
    Arg::str("value_type").default("raw").choices(&["raw", "string", "json", "file"]),
];

pub(super) const ARGS: &[Arg] = &[
    Arg::str("chart_repo_url"),
    Arg::str("chart_version"),
    Arg::bool("dependency_update").default("false").aliases(&["dep_up"]),
    Arg::bool("disable_hook").default("false"),
    Arg::bool("plain_http").default("false"),
    Arg::dict("release_values").default("{}").aliases(&["values"]),
    Arg::list("set_values", Kind::Dict).options(SET_VALUE),
    Arg::bool("update_repo_cache").default("false"),
    Arg::list("values_files", Kind::Str).default(""),
];

const SOURCE: &[(&str, &str)] = &[
    ("chart_repo_url", "repo"),
    ("chart_version", "version"),
    ("insecure_registry", "insecure-skip-tls-verify"),
    ("insecure_skip_tls_verify", "insecure-skip-tls-verify"),
    ("plain_http", "plain-http"),
];

impl Helm<'_> {
    pub(super) fn chart(&self) -> String {
        self.expand(self.call.args.text("chart_ref"))
    }

    /// Adds the chart, as the last operand.
    pub(super) fn with_chart(&self, command: Command) -> Command {
        command.passing(self.call.args, SOURCE).operand(self.chart())
    }

    /// Later ones win: the files, then `release_values`, then `set_values`.
    pub(super) fn with_values(&self, command: Command) -> Command {
        let args = self.call.args;
        let mut command =
            command.each("values", args.strings("values_files").iter().map(|it| self.expand(it)));
        if let Some(values) = args.get("release_values").filter(|values| values.is_truthy()) {
            command = command.option("values", Some("-"));
            command.input = Some(values.to_json().to_string());
        }
        args.list("set_values").iter().fold(command, |command, set| {
            let [value, kind] = ["value", "value_type"]
                .map(|it| set.get(it).and_then(Value::as_str).unwrap_or_default());
            match (kind, stead_core::split_words(value).as_deref()) {
                // The collection takes the quotes off these, as a shell would.
                ("raw", Some([word])) => command.option("set", Some(word)),
                ("raw", _) => command.option("set", Some(value)),
                _ => command.option(&format!("set-{kind}"), Some(value)),
            }
        })
    }

    /// It is only a cache, and no change can be foreseen without it, so check mode does this too.
    pub(super) fn refresh_repositories(&self) -> Result<(), Failure> {
        if self.call.args.flag("update_repo_cache") {
            self.run(&Command::new("repo update"))?;
        }
        Ok(())
    }
}
