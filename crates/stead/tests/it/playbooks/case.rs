//! The cases in `tests/ansible`, as both `cargo test` and the conformance suite read them.
//!
//! `NAME.case` has a `$ playbook …` or `$ inventory …` line for each run, then its files, each
//! after a line `-- path --`. A command may start with `NAME=value` words, and `prefix-*` stands for
//! the files that start so. `NAME.recorded` is the transcript of ansible-core's runs.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

/// One host at a time, so that the order of the output is certain.
const ENV: [(&str, &str); 3] = [
    ("ANSIBLE_FORKS", "1"),
    ("ANSIBLE_TRANSPORT", "local"),
    ("CASE_VARIABLE", "from the environment"),
];

/// What can follow one of Ansible's explanations of an error.
const AFTER_ERROR: [&str; 9] =
    ["fatal:", "failed:", "ok:", "changed:", "skipping:", "...", "TASK [", "PLAY ", "RUNNING "];

pub(crate) struct Case {
    pub(crate) recording: PathBuf,
    text: String,
}

impl Case {
    pub(crate) fn all(folder: &Path) -> io::Result<Vec<Self>> {
        let mut paths: Vec<PathBuf> =
            fs::read_dir(folder)?.flatten().map(|entry| entry.path()).collect();
        paths.retain(|path| path.extension().is_some_and(|ending| ending == "case"));
        paths.sort();
        let read = |path: PathBuf| {
            Ok(Self {
                text: fs::read_to_string(&path)?,
                recording: path.with_extension("recorded"),
            })
        };
        paths.into_iter().map(read).collect()
    }

    /// Writes the files into `folder`, and has `run` give the exit code and stdout of each command.
    pub(crate) fn transcript<'a, E: From<io::Error>>(
        &'a self,
        folder: &Path,
        run: impl Fn(&[(&str, &str)], &[&str]) -> Result<(Option<i32>, String), E>,
    ) -> Result<String, E> {
        let mut parts = self.text.split("\n-- ");
        let commands = parts.next().unwrap_or_default();
        let files: Vec<_> = parts.filter_map(|part| part.split_once(" --\n")).collect();
        for (name, content) in &files {
            let path = folder.join(name);
            fs::create_dir_all(path.parent().unwrap_or(folder))?;
            fs::write(&path, format!("{}\n", content.trim_end()))?;
            if content.starts_with("#!") {
                fs::set_permissions(path, fs::Permissions::from_mode(0o755))?;
            }
        }
        let root = folder.canonicalize()?.display().to_string();
        let mut lines = Vec::new();
        for command in commands.lines().filter_map(|line| line.strip_prefix("$ ")) {
            let words = command.split(' ');
            let own: Vec<_> = words.clone().map_while(|word| word.split_once('=')).collect();
            let expand =
                |word: &'a str| match word.strip_suffix('*').filter(|prefix| prefix.ends_with('-'))
                {
                    Some(prefix) => files
                        .iter()
                        .map(|(name, _)| *name)
                        .filter(|name| name.starts_with(prefix))
                        .collect(),
                    None => vec![word],
                };
            let args: Vec<&str> = words.skip(own.len()).flat_map(expand).collect();
            let (code, stdout) = run(&[&ENV[..], &own].concat(), &args)?;
            lines.push(format!("$ {command}"));
            lines.extend(comparable(&stdout.replace(&root, "$ROOT")).map(String::from));
            lines.push(format!("exit {}\n", code.unwrap_or(-1)));
        }
        // Ansible prints this banner twice.
        lines.dedup_by(|line, before| line == before && line == "NO MORE HOSTS LEFT");
        Ok(lines.join("\n"))
    }
}

/// All lines but the wording of failures, which is our own.
fn comparable(stdout: &str) -> impl Iterator<Item = &str> {
    let (mut in_error, mut in_failure) = (false, false);
    stdout.lines().filter_map(move |line| {
        in_error = line.starts_with("[ERROR]")
            || in_error && !AFTER_ERROR.iter().any(|start| line.starts_with(start));
        if in_failure {
            in_failure = line != "}";
            None
        } else if line.starts_with("fatal:") || line.starts_with("failed:") {
            in_failure = line.ends_with('{');
            line.split(" => {").next()
        } else if line.starts_with("ASYNC ") {
            // No job is polled here, and job ids are random.
            line.split(": jid=").next().filter(|line| !line.starts_with("ASYNC POLL"))
        } else {
            Some(line.trim_end_matches(['*', ' '])).filter(|line| !in_error && !line.is_empty())
        }
    })
}
