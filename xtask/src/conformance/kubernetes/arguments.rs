//! The modules' arguments, beside the collection's own documentation of them.

use anyhow::{Context as _, Result, ensure};
use serde_json::Value;

use crate::{Context, ensure_same};

const COLLECTION: &str = "kubernetes.core";

pub(super) fn as_documented(context: &Context) -> Result<()> {
    let lab = context.lab()?;
    let listed = lab.ansible("ansible-doc")?.args(["--json", "--list", COLLECTION]).ok()?.json()?;
    let modules: Vec<&str> =
        listed.as_object().context("no list")?.keys().map(String::as_str).collect();
    ensure!(modules.len() == 21, "the collection has {modules:?}");
    let real = lab.ansible("ansible-doc")?.arg("--json").args(&modules).ok()?.json()?;
    let ours =
        lab.stead().args(["doc", "--json"]).args(&modules).ok()?.lacks("unsupported")?.json()?;
    let [real, ours] = [real, ours].map(|docs| {
        let mut lines: Vec<String> =
            modules.iter().flat_map(|it| lines(it, &docs[it]["doc"]["options"])).collect();
        lines.sort();
        lines.concat()
    });
    ensure_same(&corrected(&real), &ours)
}

/// Where the collection's code is not as it is documented.
fn corrected(documented: &str) -> String {
    // It takes any keys in these, and a definition of any type.
    let is_free = |line: &str| {
        [".taints.", ".clusters.", ".contexts.", ".users."].iter().any(|it| line.contains(it))
    };
    let binding: String = documented.split_inclusive('\n').filter(|line| !is_free(line)).collect();
    binding.replace(".resource_definition str", ".resource_definition raw")
}

fn lines(path: &str, options: &Value) -> Vec<String> {
    let describe = |(name, option): (&String, &Value)| {
        let path = format!("{path}.{name}");
        let sorted = |field: &str| {
            let mut words: Vec<String> =
                option[field].as_array().into_iter().flatten().map(Value::to_string).collect();
            words.sort();
            words.join(",")
        };
        let own = format!(
            "{path} {} elements={} required={} default={} aliases={} choices={}\n",
            option["type"].as_str().unwrap_or("str"),
            option["elements"],
            option["required"] == true,
            option["default"],
            sorted("aliases"),
            sorted("choices"),
        );
        [vec![own], lines(&path, &option["suboptions"])].concat()
    };
    options.as_object().into_iter().flatten().flat_map(describe).collect()
}
