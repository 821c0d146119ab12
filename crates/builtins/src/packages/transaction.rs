//! The one way in which the managers other than apt change packages: refresh the lists if asked,
//! work out what has to be done, and run those commands.

use stead_core::{Change, Effect};
use stead_host::{Output, Script};
use stead_module::{Plan, Report};
use stead_template::Dict;

use crate::Result;
use crate::config::joined;
use crate::remote::{Remote, Sections, failure};
use crate::words::Words;

/// What has to be done, given the lists as they are.
#[derive(Default)]
pub(super) struct Transaction {
    pub(super) commands: Vec<Words>,
    /// A line for each package, for the diff.
    pub(super) lines: Vec<String>,
    pub(super) fields: Dict,
}

type Refresh<'a> = Box<dyn FnOnce(&mut Report) -> Result<bool> + 'a>;

/// What a manager does for one task.
pub(super) trait Manager<'a>: 'a + Sized {
    /// Asks the host, and changes nothing.
    fn resolve(&self) -> Result<Transaction>;

    /// Adds to the result what only the commands could tell.
    fn conclude(&self, _output: &Output, _report: &mut Report) -> Result<()> {
        Ok(())
    }

    /// `refresh` says whether fresh lists count as a change; `expected` is the guess at that.
    fn plan(self, remote: Remote<'a>, refresh: Option<(Refresh<'a>, bool)>) -> Result<Plan<'a>> {
        let predicted = match self.resolve() {
            // The new lists may well have what the old ones lack.
            Err(failure)
                if refresh.is_some() && failure.kind == stead_module::FailureKind::Failed =>
            {
                None
            }
            resolved => Some(resolved?),
        };
        let has_work = predicted.as_ref().is_none_or(|predicted| !predicted.commands.is_empty());
        let (lines, fields) = predicted
            .as_ref()
            .map(|known| (joined(&known.lines), known.fields.clone()))
            .unwrap_or_default();
        let mut plan = Plan::reporting(fields);
        if !has_work && refresh.is_none() {
            return Ok(plan);
        }
        plan.report.changed =
            Some(has_work || refresh.as_ref().is_some_and(|(_, expected)| *expected));
        plan.step(Change::new("packages", Effect::Update).with_diff("", lines), move |report| {
            report.changed = Some(false);
            let predicted = predicted.filter(|_| refresh.is_none());
            if let Some((refresh, _)) = refresh {
                report.changed = Some(refresh(report)?);
            }
            let transaction = predicted.map_or_else(|| self.resolve(), Ok)?;
            report.fields.extend(transaction.fields);
            if transaction.commands.is_empty() {
                return Ok(());
            }
            let output = run(remote, &transaction.commands)?;
            report.changed = Some(true);
            self.conclude(&output, report)
        });
        Ok(plan)
    }
}

/// Runs commands until one fails.
pub(super) fn run(remote: Remote<'_>, commands: &[Words]) -> Result<Output> {
    let script = commands
        .iter()
        .fold(Script::default(), |script, words| script.then_command(&words.0).or_exit());
    let program = commands.first().and_then(|words| words.0.first()).map_or("", String::as_str);
    checked(&format!("run {program}"), remote.host.run(&script.may_leave_children())?)
}

pub(super) fn checked(doing: &str, output: Output) -> Result<Output> {
    if output.success() {
        return Ok(output);
    }
    Err(failure(doing, &output)
        .with("stdout", output.stdout_text())
        .with("stderr", output.stderr_text()))
}

pub(super) fn keep_output(output: &Output, report: &mut Report) {
    report.fields.extend([("stdout", output.stdout_text()), ("stderr", output.stderr_text())]);
}

/// Adds the section `key`, with `y` or `n` for each name: whether `test` succeeds on `$_name`.
pub(super) fn ask_each(script: Script, key: &str, names: &[&str], test: &'static str) -> Script {
    let script =
        script.then_command(["_s", key]).then("set --").words(names).then("for _name do if {");
    script.then(test).then("} >/dev/null 2>&1; then printf y; else printf n; _lacks=yes; fi; done")
}

/// The names for which the answer to [`ask_each`] is `wanted`.
pub(super) fn answered<'n>(
    found: &Sections,
    key: &str,
    names: &[&'n str],
    wanted: bool,
) -> Vec<&'n str> {
    let answers = names.iter().zip(found.text(key).chars());
    answers.filter(|(_, answer)| (*answer == 'y') == wanted).map(|(name, _)| *name).collect()
}
