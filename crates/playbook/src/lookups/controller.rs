//! Lookups of the controller's environment and commands, and of variables and hosts.

use stead_core::{Diagnostic, Result};
use stead_host::{Script, Target, Transport};
use stead_template::regex::Regex;
use stead_template::{Error, Value};

use super::{Found, Library, Query, mistake};

#[expect(clippy::unnecessary_wraps, reason = "all lookups have one signature")]
pub(super) fn env(query: &Query<'_>) -> Found {
    let default = query.options.get("default").cloned().unwrap_or("".into());
    let value = |name: String| {
        query.library.setup.env.get(name.trim()).map_or(default.clone(), Value::from)
    };
    Ok(query.texts().map(value).collect())
}

pub(super) fn pipe(query: &Query<'_>) -> Found {
    query.texts().map(|command| Ok(output_of(query.library, &command)?.trim_end().into())).collect()
}

pub(super) fn lines(query: &Query<'_>) -> Found {
    let outputs: Vec<String> =
        query.texts().map(|command| output_of(query.library, &command)).collect::<Result<_>>()?;
    Ok(outputs.iter().flat_map(|output| output.lines()).map(Value::from).collect())
}

/// Runs in the playbook's folder, and in check mode too.
pub(super) fn output_of(library: &Library<'_>, command: &str) -> Result<String> {
    let dir = library.search.folders().last().cloned();
    let target = Target { transport: Transport::Local { dir }, ..Target::local("localhost") };
    let host = library.setup.connector.host(&target)?;
    let output = host.run(&Script::command(["sh", "-c", command]).users_own())?;
    if !output.success() {
        let error =
            Diagnostic::error(format!("the lookup's command ended with status {}", output.status));
        return Err(error.detail(output.stderr_text()));
    }
    Ok(output.stdout_text().into_owned())
}

pub(super) fn vars(query: &Query<'_>) -> Found {
    let value = |name: String| {
        let value = query.templar.variable(&name)?.or(query.options.get("default").cloned());
        value.ok_or_else(|| Error::undefined(format!("`{name}` is undefined")))
    };
    query.texts().map(value).collect()
}

pub(super) fn varnames(query: &Query<'_>) -> Found {
    let names = query.templar.vars().names();
    let mut found = Vec::new();
    for term in query.terms {
        let wrong = || mistake(format!("`varnames` needs a pattern, not {}", term.kind()));
        let pattern = Regex::new(term.as_str().ok_or_else(wrong)?)?;
        for name in &names {
            found.extend(pattern.is_found(name)?.then(|| name.into()));
        }
    }
    Ok(found)
}

pub(super) fn inventory_hostnames(query: &Query<'_>) -> Found {
    let inventory = query.library.inventory.ok_or_else(|| mistake("there is no inventory yet"))?;
    let selection = inventory.select(&query.texts().collect::<Vec<_>>().join(","))?;
    Ok(selection.hosts.into_iter().map(Value::from).collect())
}
