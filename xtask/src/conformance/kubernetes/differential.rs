//! The same tasks run by stead and by the real collection. Every result that a task of `cases`
//! registers must agree, but for those whose name starts with `_`. Each run has its own word in
//! place of `shop`, which names its namespace and its node.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::{Map, Value, json};

use super::{FIXTURES, stand_ins};
use crate::command::SYSTEM_PATH;
use crate::rigs::Cluster;
use crate::{Cmd, Context, Lab, ensure_same};

/// Wording, and what differs between any two runs.
const VARYING: &[&str] = &[
    "creationTimestamp",
    "creation_timestamp",
    "duration",
    "managedFields",
    "managed_fields",
    "msg",
    "resourceVersion",
    "resource_version",
    "uid",
    "updated",
];
const ANSIBLES_OWN: &[&str] =
    &["ansible_parsed", "deprecations", "exception", "invocation", "warnings"];

struct Comparison<'a> {
    lab: &'a Lab<'a>,
    cluster: &'a Cluster<'a>,
    cases: &'a [&'a str],
    /// Fields that are left out, at any depth.
    ignored: &'a [&'a str],
}

pub(super) fn objects(context: &Context) -> Result<()> {
    let lab = context.lab()?;
    let cluster = &Cluster::start(&lab, None)?;
    // Controllers write these in their own time.
    let ignored = &["conditions", "deployment.kubernetes.io/revision"];
    Comparison { lab: &lab, cluster, cases: &["basics", "writing"], ignored }.run()
}

pub(super) fn workloads(context: &Context) -> Result<()> {
    let lab = context.lab()?;
    // Or the server would turn the Python client's WebSocket into SPDY for the kubelet.
    let plain = ["--feature-gates=TranslateStreamCloseWebsocketRequests=false"];
    let cluster = &Cluster::start_with(&lab, None, &plain)?;
    let ignored = &["annotations", "generation", "reason", "status"];
    Comparison { lab: &lab, cluster, cases: &["editing", "pods"], ignored }.run()
}

pub(super) fn helm(context: &Context) -> Result<()> {
    let lab = context.lab()?;
    let (cluster, helm) = (&Cluster::start(&lab, None)?, context.rigs().helm()?.join("helm"));
    let chart = context.repo(FIXTURES).join("files/chart");
    lab.command(&helm).args(["package", "--destination=www"]).arg(chart).ok()?;
    lab.command(&helm).args(["repo", "index", "www"]).ok()?;
    // Helm's own words, with times and paths in them.
    let ignored = &["command", "rc", "source", "stderr", "stderr_lines", "stdout", "stdout_lines"];
    Comparison { lab: &lab, cluster, cases: &["helm"], ignored }.run()
}

impl Comparison<'_> {
    fn run(&self) -> Result<()> {
        let _servers = stand_ins(self.lab, self.cluster, &[])?;
        // Mitogen imports the client library once, not for seconds in every task.
        let with_the_collection = |word| {
            let real =
                self.lab.ansible("ansible-playbook")?.env("ANSIBLE_STRATEGY", "mitogen_linear");
            self.results(
                word,
                real.env("ANSIBLE_STRATEGY_PLUGINS", self.lab.context().rigs().mitogen()?),
            )
        };
        let mut real = with_the_collection("realshop")?;
        // It does not wait for a cluster that has just started, and all else builds on that task.
        if real.contains(".several_objects.failed = true") {
            real = with_the_collection("nextshop")?;
        }
        ensure_same(
            &real,
            &self.results("ourshop0", self.lab.stead().args(["playbook", "--no-fallback"]))?,
        )
    }

    fn results(&self, word: &str, playbook: Cmd) -> Result<String> {
        let (folder, rigs) = (self.lab.copy(FIXTURES, word)?, self.lab.context().rigs());
        let own =
            |file: &Path| anyhow::Ok(fs::read_to_string(folder.join(file))?.replace("shop", word));
        for file in ["app", "pods", "workloads"].map(|it| folder.join(format!("files/{it}.yml"))) {
            fs::write(&file, own(&file)?)?;
        }
        let cases = self.cases.iter().map(|it| own(format!("cases/{it}.yml").as_ref()));
        let cases = cases.collect::<Result<Vec<_>>>()?.concat();
        let names = cases.lines().filter_map(|line| line.trim().strip_prefix("register: "));
        let names = names.filter(|name| !name.starts_with('_'));
        let all = names.map(|name| format!("'{name}': {name}")).collect::<Vec<_>>().join(", ");
        let json = ["{{ {", &all, "} | to_json }}"].concat();
        let save = json!({"copy": {"content": json, "dest": folder.join("results.json")}});
        fs::write(folder.join("tasks.yml"), format!("{cases}- {save}\n"))?;
        let play = json!({
            "hosts": "localhost", "gather_facts": false, "ignore_errors": true,
            "vars": {"kubectl_folder": rigs.kubernetes()?},
            "tasks": [{"import_tasks": "tasks.yml"}],
        });
        fs::write(folder.join("site.yml"), json!([play]).to_string())?;
        if self.cases.contains(&"basics") {
            self.define_kind(&fs::read_to_string(folder.join("files/app.yml"))?)?;
        }
        let path =
            format!("{SYSTEM_PATH}:{}:{}", rigs.kubernetes()?.display(), rigs.helm()?.display());
        let playbook =
            playbook.env("PATH", path).env("HOME", &folder).env("TMPDIR", self.lab.path(""));
        playbook
            .arg("site.yml")
            .dir(word)
            .env("KUBECONFIG", self.cluster.file("kubeconfig"))
            .ok()?;
        let text = fs::read_to_string(folder.join("results.json"))?.replace(word, "shop");
        self.comparable(serde_json::from_str(&text)?)
    }

    /// The collection fails now and then on a kind that the same file defines.
    fn define_kind(&self, manifest: &str) -> Result<()> {
        let definition = manifest.split("---").find(|it| it.contains("CustomResourceDefinition"));
        for verb in [&["create"][..], &["wait", "--for=condition=Established"]] {
            let kubectl = self.cluster.kubectl().args(verb).args(["-f", "-"]);
            kubectl.stdin(definition.unwrap_or_default()).ok()?;
        }
        Ok(())
    }

    /// A line for each value, with its whole path.
    fn comparable(&self, mut results: Map<String, Value>) -> Result<String> {
        let failed = results.values().filter(|result| result["failed"] == true).count();
        ensure!(failed * 4 < results.len(), "too many tasks failed: {:#}", Value::from(results));
        for result in results.values_mut().filter_map(Value::as_object_mut) {
            result.retain(|name, _| !ANSIBLES_OWN.contains(&name.as_str()));
            if result.get("failed") == Some(&true.into()) {
                result.retain(|name, _| !["duration", "result"].contains(&name.as_str()));
            }
            // Ansible describes whatever file a result names in `dest`.
            if result.contains_key("dest") {
                result.retain(|name, _| {
                    !["gid", "group", "mode", "owner", "size", "state", "uid"]
                        .contains(&name.as_str())
                });
            }
            // That of `debug`, which is compared whole.
            if result.keys().all(|it| ["msg", "changed", "failed"].contains(&it.as_str()))
                && result.get("failed") != Some(&true.into())
            {
                let shown = result.remove("msg");
                result.extend(shown.map(|it| ("shown".to_owned(), it)));
            }
        }
        let mut lines = Vec::new();
        self.flatten("", &results.into(), &mut lines);
        lines.sort();
        Ok(lines.concat())
    }

    fn flatten(&self, path: &str, value: &Value, lines: &mut Vec<String>) {
        match value {
            Value::Array(items) if !items.is_empty() => {
                for (index, item) in items.iter().enumerate() {
                    self.flatten(&format!("{path}[{index}]"), item, lines);
                }
            }
            Value::Object(fields) if !fields.is_empty() => {
                for (name, value) in
                    fields.iter().filter(|(name, _)| !self.ignored.contains(&name.as_str()))
                {
                    let value =
                        if VARYING.contains(&name.as_str()) { &"…".into() } else { value };
                    self.flatten(&format!("{path}.{name}"), value, lines);
                }
            }
            // The Python client fills a node with every field that it could have.
            Value::Null if path.starts_with(".taint") => {}
            _ => lines.push(format!("{path} = {value}\n")),
        }
    }
}
