//! The built-in providers beside the real plugins, and stead as the plugins' host.

#[path = "../../../crates/stead/tests/it/providers/transcript.rs"]
mod transcript;

use std::{fs, io};

use anyhow::Result;
use serde_json::Value;
use stead_core::parallel_map;

use super::plugins::{UPSTREAM, with_plugins};
use crate::{Check, Cmd, Context, Lab, ensure_same};

pub(super) const CHECKS: &[Check] = &[
    Check::new("utility/opentofu-applies-and-stead-plans-nothing", |context| {
        each_case(context, [Tool::OpenTofu, Tool::BuiltIn])
    }),
    Check::new("utility/stead-applies-and-opentofu-plans-nothing", |context| {
        each_case(context, [Tool::BuiltIn, Tool::OpenTofu])
    }),
    Check::new("utility/the-plugins-do-the-same-under-stead", |context| {
        each_case(context, [Tool::Plugins, Tool::BuiltIn])
    }),
    Check::new("utility/schemas-are-the-real-ones", schemas),
];

const CASES: &str = "crates/stead/tests/providers";
const TOPICS: [&str; 5] = ["tls", "local", "random", "time", "templates"];
const THREADS: usize = 3;

#[derive(Clone, Copy, PartialEq)]
enum Tool {
    OpenTofu,
    BuiltIn,
    /// stead, with the real plugins.
    Plugins,
}

impl Tool {
    fn command(self, lab: &Lab<'_>) -> Result<Cmd> {
        let command = match self {
            Self::OpenTofu => lab.tofu()?,
            Self::BuiltIn => lab.stead(),
            Self::Plugins => lab.stead().env(UPSTREAM, "all"),
        };
        with_plugins(lab, command)
    }
}

/// One tool runs the steps, and after each apply the other must find nothing to do.
fn each_case(context: &Context, tools: [Tool; 2]) -> Result<()> {
    let results = parallel_map(TOPICS, THREADS, |topic| {
        let path = context.repo(CASES).join(topic);
        let actual = run(context, &fs::read_to_string(path.with_extension("case"))?, tools)?;
        let expected = path.with_extension("expected");
        match tools[0] {
            Tool::OpenTofu => context.recorded(expected, &actual),
            _ => ensure_same(&fs::read_to_string(expected)?, &actual),
        }
    });
    let failures = TOPICS
        .iter()
        .zip(results)
        .filter_map(|(topic, it)| Some(format!("{topic}: {:#}", it.err()?)));
    let failures: Vec<String> = failures.collect();
    anyhow::ensure!(failures.is_empty(), "{}", failures.join("\n"));
    Ok(())
}

fn run(context: &Context, case: &str, [first, second]: [Tool; 2]) -> Result<String> {
    let lab = context.lab()?;
    let unless_installed = || {
        // So OpenTofu also has to accept what stead installed.
        if !lab.path(".terraform.lock.hcl").exists() {
            Tool::Plugins.command(&lab)?.arg("init").ok()?;
        }
        anyhow::Ok(())
    };
    let tool = |args: &[&str]| {
        let output = unless_installed().and_then(|()| first.command(&lab)?.args(args).output());
        output.map(|it| (it.code.unwrap_or(-1), it.stdout)).map_err(io::Error::other)
    };
    let settled = || {
        let plan = second
            .command(&lab)
            .and_then(|it| it.args(["plan", "-detailed-exitcode", "-no-color"]).ok());
        plan.map(drop).map_err(io::Error::other)
    };
    Ok(transcript::run(case, &lab.path(""), &tool, &settled)?)
}

/// The plugin framework keeps the limits on the number of blocks to itself.
const NOT_COMPARED: [&str; 5] =
    ["description", "description_kind", "summary", "min_items", "max_items"];

fn facts(json: &mut Value) {
    match json {
        Value::Object(members) => {
            members.retain(|name, _| !NOT_COMPARED.contains(&name.as_str()));
            members.values_mut().for_each(facts);
        }
        Value::Array(items) => items.iter_mut().for_each(facts),
        _ => {}
    }
}

fn schemas(context: &Context) -> Result<()> {
    let lab = context.lab()?;
    let names =
        ["cloudinit", "external", "http", "local", "null", "random", "template", "time", "tls"];
    lab.write("main.tf", names.map(|name| format!("provider \"{name}\" {{}}\n")).concat())?;
    Tool::OpenTofu.command(&lab)?.arg("init").ok()?;
    let printed = |tool: Tool, simplify: fn(&mut Value)| {
        let mut json = tool.command(&lab)?.args(["providers", "schema", "-json"]).ok()?.json()?;
        simplify(&mut json);
        json.sort_all_objects();
        anyhow::Ok(format!("{json:#}"))
    };
    ensure_same(&printed(Tool::OpenTofu, facts)?, &printed(Tool::BuiltIn, facts)?)?;
    ensure_same(&printed(Tool::OpenTofu, |_| {})?, &printed(Tool::Plugins, |_| {})?)
}
