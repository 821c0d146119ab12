//! From a command's flags to what its plan is to cover.

use stead_core::{Diagnostic, Result, Source};
use stead_infra::{Goal, Options, Target};

use super::Session;

pub(super) fn options(session: &Session<'_>, goal: Option<Goal>) -> Result<Options> {
    let args = &session.args;
    let conflict = |a, b| Err(Diagnostic::error(format!("-{a} cannot be combined with -{b}")));
    let goal = match (args.is_on("destroy"), args.is_on("refresh-only")) {
        (true, true) => return conflict("destroy", "refresh-only"),
        (true, false) => Goal::Destroy,
        (false, true) => Goal::RefreshOnly,
        (false, false) => goal.unwrap_or_default(),
    };
    let options = Options {
        goal,
        skip_refresh: args.flag("refresh") == Some(false),
        targets: addresses(session, "target")?,
        excludes: addresses(session, "exclude")?,
        replace: args.parsed("replace")?,
    };
    match goal {
        _ if !options.targets.is_empty() && !options.excludes.is_empty() => {
            conflict("target", "exclude")
        }
        Goal::RefreshOnly if options.skip_refresh => conflict("refresh-only", "refresh=false"),
        Goal::RefreshOnly if !options.replace.is_empty() => conflict("replace", "refresh-only"),
        Goal::Destroy if !options.replace.is_empty() => conflict("replace", "destroy"),
        _ => Ok(options),
    }
}

/// Those of the option `name`, and those in the files of `name-file`.
fn addresses(session: &Session<'_>, name: &str) -> Result<Vec<Target>> {
    let mut all = session.args.parsed(name)?;
    for path in session.args.values(&format!("{name}-file")) {
        let (source, before) = (Source::read(&session.path(path))?, all.len());
        let lines = source.text().lines().map(str::trim).zip(1..);
        for (line, number) in lines.filter(|(it, _)| !it.is_empty() && !it.starts_with('#')) {
            all.push(
                line.parse().map_err(|it: Diagnostic| it.context(format!("{path}:{number}")))?,
            );
        }
        if all.len() == before && name == "target" {
            return Err(Diagnostic::error(format!("{path} names no target"))
                .detail("The run would cover everything."));
        }
    }
    Ok(all)
}
