//! `ansible_playbook`: one playbook on one host.

use std::io::Write;
use std::time::Duration;

use stead_core::{Diagnostic, Result};
use stead_hcl::{Value, parse_duration};
use stead_provider::Schema;
use stead_provider::schema::{Block, Nesting, Syntax, boolean, nested, string};
use tempfile::NamedTempFile;

use super::{open_results, run_tool};
use crate::fields::{
    Attributes, at, between, legacy, results, string_map, strings, text_map, wrong,
};
use crate::program::Program;
use crate::run::Run;
use crate::table::{Outcome, Resource};

const OUTPUTS: [&str; 2] = ["ansible_playbook_stdout", "ansible_playbook_stderr"];
const DEFAULT_LIMIT: Duration = Duration::from_hours(1);

pub(super) const RESOURCE: Resource = Resource {
    check: |config| match (config.items("vault_files"), config.attr("vault_password_file")) {
        ([_, ..], file) if file.is_null() || file.as_str() == Some("") => {
            Err(wrong("vault_files", "needs `vault_password_file`"))
        }
        _ => Ok(()),
    },
    plan: |_, request, planned| {
        let prior = request.prior.map(|it| &it.value);
        open_results(prior, &mut planned.object.value, &["args", OUTPUTS[0], OUTPUTS[1]]);
        Ok(())
    },
    update: play,
    // One that is played on every apply is never found.
    read: |_, prior| Ok((!prior.is_on("replayable")).then(|| prior.clone())),
    ..Resource::made_by(|run, planned| {
        let now = jiff::Timestamp::now().strftime("%Y-%m-%d %H:%M:%S%.f +0000 UTC").to_string();
        play(run, &planned.with_all([("id", now.as_str()), ("temp_inventory_file", "")]))
    })
};

pub(super) fn schema() -> Schema {
    let limit = string().check(|value| {
        let duration = value.as_str().and_then(parse_duration);
        duration.map(drop).ok_or_else(|| "must be a duration such as 90m".to_owned())
    });
    let own = vec![
        ("playbook", string().required()),
        ("name", string().required()),
        ("ansible_playbook_binary", string().default("ansible-playbook")),
        ("replayable", boolean().default(true)),
        ("verbosity", between(0, 64).default(0)),
        ("extra_vars", string_map()),
        ("vault_password_file", string().default("")),
        ("vault_id", string().default("")),
        ("timeouts", nested(Syntax::Block, Nesting::Single, Block::new([("create", limit)]))),
        ("args", strings().read_only()),
        ("temp_inventory_file", string().read_only()),
    ];
    let switches = ["ignore_playbook_failure", "check_mode", "diff_mode", "force_handlers"];
    let lists = ["groups", "tags", "limit", "var_files", "vault_files"];
    legacy([
        own,
        switches.map(|name| (name, boolean().default(false))).into(),
        lists.map(|name| (name, strings())).into(),
        results(string(), &OUTPUTS),
    ])
}

/// All that comes before the extra variables and the playbook.
fn options(planned: &Value) -> Vec<String> {
    let switch = |name, option: &str| planned.is_on(name).then(|| option.to_owned());
    let mut words = Vec::new();
    words.extend(
        (planned.int("verbosity") > 0)
            .then(|| format!("-{}", "v".repeat(planned.size("verbosity")))),
    );
    words.extend(switch("force_handlers", "--force-handlers"));
    words.extend(["-e".to_owned(), format!("hostname={}", planned.text("name"))]);
    for name in ["tags", "limit"].into_iter().filter(|name| !planned.items(name).is_empty()) {
        words.extend([format!("--{name}"), planned.texts(name).join(",")]);
    }
    words.extend(switch("check_mode", "--check").into_iter().chain(switch("diff_mode", "--diff")));
    for file in [planned.texts("var_files"), planned.texts("vault_files")].concat() {
        words.extend(["-e".to_owned(), format!("@{file}")]);
    }
    if !planned.items("vault_files").is_empty() {
        let id = format!("{}@{}", planned.text("vault_id"), planned.text("vault_password_file"));
        words.extend(["--vault-id".to_owned(), id]);
    }
    words
}

/// Only its owner can read it.
fn temporary(suffix: &str, text: &str) -> Result<NamedTempFile> {
    let file = NamedTempFile::with_suffix(suffix);
    let written = file.and_then(|mut file| file.write_all(text.as_bytes()).map(|()| file));
    written.map_err(|error| Diagnostic::io("write in", &std::env::temp_dir(), &error))
}

fn play(run: &Run<'_>, planned: &Value) -> Outcome {
    let (host, playbook) = (planned.text("name"), planned.text("playbook"));
    let groups =
        Some(planned.texts("groups")).filter(|it| !it.is_empty()).unwrap_or(vec!["default"]);
    let sections: Vec<_> = groups.iter().map(|group| format!("[{group}]\n{host}\n")).collect();
    let inventory = temporary(".ini", &sections.concat())?;
    // The variables may be secrets, so they go in a file and not among the arguments.
    let pairs = planned.pairs("extra_vars");
    let variables =
        temporary(".json", &text_map(pairs.clone()).to_plain_json().unwrap_or_default())?;
    let (inventory_path, variables_path) =
        (inventory.path().to_string_lossy(), format!("@{}", variables.path().display()));
    let (options, name) = (options(planned), planned.text("ansible_playbook_binary"));
    let mut arguments = vec!["-i", &inventory_path];
    arguments.extend(options.iter().map(String::as_str).chain(["-e", &variables_path, playbook]));
    let limit = parse_duration(planned.attr("timeouts").text("create"));
    let limit = Some(limit.map_or(DEFAULT_LIMIT, jiff::SignedDuration::unsigned_abs));
    let program = Program { name, arguments, merged: true, limit, ..Program::default() };
    let finished = run_tool(run, "playbook", program)?;

    let mut ending = String::new();
    if !finished.status.success() {
        let failure = finished.failure(playbook, &finished.stdout);
        if !planned.is_on("ignore_playbook_failure") {
            return Err(at("playbook", failure));
        }
        run.call.warn(at("playbook", failure.into_warning()));
        ending = finished.ending();
    }
    let assignments =
        pairs.iter().flat_map(|(name, value)| ["-e".to_owned(), format!("{name}='{value}'")]);
    let stored = options.iter().cloned().chain(assignments).chain([playbook.to_owned()]);
    let outputs = OUTPUTS.into_iter().zip([finished.stdout, ending]);
    Ok(planned.with_all(outputs).with("args", Value::string_list(stored)))
}
