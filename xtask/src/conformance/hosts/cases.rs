//! A file of tasks for [`super::twins::Twins`].

use std::fmt::Write;

use anyhow::{Result, bail};
use serde_json::{Value, json};

/// Result fields that differ from one run or host to the next, or that only Ansible's own
/// machinery has.
const UNSTABLE: &str = "ansible_facts ansible_parsed atime ctime delta deprecations dev diff end \
    exception inode mtime start status warnings";

/// What logins, logs and caches write by themselves.
const VOLATILE: &str = "/run /var/cache /var/lib/sudo /var/lib/systemd /var/log";

/// Tasks, each of which starts a line with `- `. Comments on or under a task may mark it:
///
/// | After `# twin:` | Meaning |
/// |---|---|
/// | `ignore a b` | These result fields are not compared, at any depth |
/// | `keep a b` | These are, even if they are unstable or the task fails |
/// | `once` | A repeat changes something, by the nature of the task |
/// | `unpredictable` | Check mode cannot know the outcome |
/// | `volatile /a /b` | Check mode may write there |
///
/// Markers are joined with `;`. Above the first task they hold for all tasks, or as
/// `# twin apt package: …` for those of some modules.
pub(super) struct Cases(Vec<Case>);

struct Case {
    /// The lines of the task, without the first two columns.
    lines: Vec<String>,
    register: Option<String>,
    ignored: Vec<String>,
    kept: Vec<String>,
    volatile: Vec<String>,
    once: bool,
    unpredictable: bool,
}

fn words(text: &str) -> Vec<String> {
    text.split_whitespace().map(str::to_owned).collect()
}

impl Cases {
    pub(super) fn parse(text: &str) -> Result<Self> {
        let text = format!("\n{text}");
        let mut parts = text.split("\n- ");
        let head = parts.next().unwrap_or_default();
        Ok(Self(parts.map(|task| Case::parse(head, task)).collect::<Result<_>>()?))
    }

    /// A playbook that leaves the results in `results.json`. Given the folder of what the host has
    /// written, it also tries each task in check mode first, and repeats it afterwards.
    pub(super) fn playbook(&self, written: Option<&str>) -> String {
        let mut tasks = String::new();
        let mut results = Vec::new();
        for (index, case) in self.0.iter().enumerate() {
            let run = case.register.clone().unwrap_or_else(|| format!("run{index}"));
            let Some(written) = written else {
                tasks += &case.task(&run, "");
                results.push(format!("dict(run={run})"));
                continue;
            };
            let listing = case.listing(written);
            tasks += &on_controller(&format!("{listing} >listing"), "listed");
            tasks += &case.task(&format!("check{index}"), "check_mode: true");
            tasks +=
                &on_controller(&format!("{listing} | diff listing -"), &format!("wrote{index}"));
            tasks += &case.task(&run, "");
            let repeats = !case.once && !case.is_prediction();
            let when = format!(
                "when: {repeats} and {run} is changed and {run} is not failed and check{index} is not skipped"
            );
            tasks += &case.task(&format!("again{index}"), &when);
            results.push(format!(
                "dict(run={run}, check=check{index}, wrote=wrote{index}, again=again{index})"
            ));
        }
        let content = format!("{{{{ [{}] | to_json }}}}", results.join(", "));
        let keep = json!({"dest": "{{ playbook_dir }}/results.json", "content": content});
        format!(
            "- hosts: h1\n  gather_facts: false\n  tasks:\n{tasks}  - {{copy: {keep}, delegate_to: localhost}}\n"
        )
    }

    /// A line for each field of each result, which starts with the task.
    pub(super) fn describe(&self, results: &[Value]) -> String {
        let mut text = String::new();
        for (case, result) in self.0.iter().zip(results) {
            let mut result = result["run"].clone();
            result.sort_all_objects();
            case.normalise(&mut result);
            describe_fields(&format!("{} => ", case.lines[0]), &result, &mut text);
        }
        text
    }

    /// Why tasks failed with one tool only.
    pub(super) fn lone_failures(&self, theirs: &[Value], ours: &[Value]) -> Vec<String> {
        let failed = |result: &Value| result["run"]["failed"] == true;
        let runs = self.0.iter().zip(theirs.iter().zip(ours));
        let lone = runs.filter(|(_, (theirs, ours))| failed(theirs) != failed(ours));
        lone.map(|(case, (theirs, ours))| {
            let (tool, result) = if failed(ours) { ("stead", ours) } else { ("Ansible", theirs) };
            format!("only {tool} fails: {} <= {}", result["run"]["msg"], case.lines[0])
        })
        .collect()
    }

    /// Where check mode or a repeat did not do what it should.
    pub(super) fn breaches(&self, results: &[Value]) -> Vec<String> {
        let mut found = Vec::new();
        for (case, result) in self.0.iter().zip(results) {
            let is = |run: &str, flag: &str| result[run][flag] == true;
            let mut report = |what: &str, run: &str| {
                found.push(format!(
                    "{} => {what}: {}",
                    case.lines[0],
                    result[run].get("stdout").unwrap_or(&result[run])
                ));
            };
            if is("wrote", "failed") || result["wrote"]["stderr"] != "" {
                report("check mode wrote", "wrote");
            }
            let is_known = !case.unpredictable && !is("check", "skipped") && !is("run", "failed");
            if is_known && (is("check", "failed") || is("check", "changed") != is("run", "changed"))
            {
                report("check mode predicted otherwise", "check");
            }
            if is("again", "changed") || is("again", "failed") {
                report("a repeat was not ok", "again");
            }
        }
        found
    }
}

fn describe_fields(path: &str, value: &Value, text: &mut String) {
    match value.as_object().filter(|fields| !fields.is_empty()) {
        Some(fields) => fields.iter().for_each(|(name, value)| {
            describe_fields(&format!("{path}.{name}"), value, text);
        }),
        None => drop(writeln!(text, "{path}: {value}")),
    }
}

fn on_controller(script: &str, register: &str) -> String {
    let task = json!({
        "shell": {"cmd": script, "chdir": "{{ playbook_dir }}"},
        "delegate_to": "localhost",
        "register": register,
        "ignore_errors": true,
    });
    format!("  - {task}\n")
}

impl Case {
    fn parse(head: &str, task: &str) -> Result<Self> {
        let mut case = Self {
            lines: Vec::new(),
            register: None,
            ignored: words(UNSTABLE),
            kept: words("changed failed skipped"),
            volatile: words(VOLATILE),
            once: false,
            unpredictable: false,
        };
        for (index, line) in task.trim_end().lines().enumerate() {
            let line = line.split("# twin:").next().unwrap_or_default().trim_end();
            if let Some(name) = line.strip_prefix("  register: ") {
                case.register = Some(name.to_owned());
            } else if index == 0 {
                case.lines.push(line.to_owned());
            } else if !line.starts_with('#') {
                case.lines.push(line.get(2..).unwrap_or_default().to_owned());
            }
        }
        while case.lines.pop_if(|line| line.is_empty()).is_some() {}
        let module = task.split(':').next().unwrap_or_default();
        let is_meant = |name: &str| name == module || module.rsplit('.').next() == Some(name);
        for line in head.lines().chain(task.lines()) {
            let marked = line.split_once("# twin").and_then(|(_, rest)| rest.split_once(':'));
            let Some((modules, markers)) = marked else { continue };
            if modules.is_empty() || modules.split_whitespace().any(is_meant) {
                markers.split(';').try_for_each(|marker| case.mark(marker.trim()))?;
            }
        }
        Ok(case)
    }

    fn mark(&mut self, marker: &str) -> Result<()> {
        match marker.split_once(' ').unwrap_or((marker, "")) {
            ("once", "") => self.once = true,
            ("unpredictable", "") => self.unpredictable = true,
            ("ignore", fields) => {
                self.ignored.extend(words(fields));
                self.kept.retain(|name| !words(fields).contains(name));
            }
            ("keep", fields) => self.kept.extend(words(fields)),
            ("volatile", paths) => self.volatile.extend(words(paths)),
            _ => bail!("there is no marker `{marker}`"),
        }
        Ok(())
    }

    fn is_prediction(&self) -> bool {
        self.lines.iter().any(|line| line == "check_mode: true")
    }

    /// In a block, so that `keyword` cannot collide with the task's own.
    fn task(&self, register: &str, keyword: &str) -> String {
        let task = self.lines.join("\n      ");
        format!(
            "  - block:\n    - {task}\n      register: {register}\n    ignore_errors: true\n    {keyword}\n"
        )
    }

    /// A command whose output changes with any file. A scratch file may come and go.
    fn listing(&self, written: &str) -> String {
        let pruned: Vec<String> =
            self.volatile.iter().map(|path| format!("-path '.{path}' -prune -o")).collect();
        format!(
            r"(cd {written} && find . {} -type d,c -printf '%p %m %U %G\n' -o -printf '%p %C@\n' | sort)",
            pruned.join(" ")
        )
    }

    fn normalise(&self, value: &mut Value) {
        for item in value.as_array_mut().into_iter().flatten() {
            self.normalise(item);
        }
        let Value::Object(fields) = value else { return };
        // A failure is put in our own words, and a prediction may say more.
        let is_brief = fields.get("failed") == Some(&Value::Bool(true)) || self.is_prediction();
        fields.retain(|name, value| {
            self.normalise(value);
            if name.starts_with("backup") && value.as_str().is_some_and(|path| !path.is_empty()) {
                *value = "a name".into();
            }
            self.kept.contains(name) || !(is_brief || self.ignored.contains(name))
        });
    }
}
