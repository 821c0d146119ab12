//! `local-exec` and `remote-exec`.

use stead_core::{Diagnostic, Result};
use stead_hcl::Value;
use stead_host::{Host, Input, Script, Target, Transport};

use crate::lines::Lines;
use crate::{Runner, connection, file, text, unreadable};

const SCRIPT_PATH: &str = "/tmp/terraform_%RAND%.sh";

pub(crate) fn local(runner: &Runner<'_>, config: &Value) -> Result<()> {
    let command = text(config, "command").ok_or_else(|| Diagnostic::error("`command` is empty"))?;
    let interpreter = config.get("interpreter").and_then(Value::as_items).unwrap_or_default();
    let mut words: Vec<&str> = interpreter.iter().filter_map(Value::as_str).collect();
    if words.is_empty() {
        words = vec!["/bin/sh", "-c"];
    }
    words.push(command);
    (runner.say)(&match config.get("quiet").and_then(Value::as_bool) {
        Some(true) => "Executing: suppressed by quiet=true".to_owned(),
        _ => format!(
            "Executing: [{}]",
            words.iter().map(|it| format!("{it:?}")).collect::<Vec<_>>().join(" ")
        ),
    });
    let environment = config.get("environment").and_then(Value::as_entries).unwrap_or_default();
    let variables = environment.iter().filter_map(|(name, value)| Some((&**name, value.as_str()?)));
    // A shell cannot export a name such as `a-b`, so only those go through `env`'s arguments.
    let (usual, odd): (Vec<_>, Vec<_>) =
        variables.partition(|(name, _)| stead_host::is_identifier(name));
    let odd: Vec<String> = odd.iter().map(|(name, value)| format!("{name}={value}")).collect();
    let mut script = Script::new("exec 2>&1").envs(usual);
    if let Some(dir) = text(config, "working_dir") {
        let start = if dir.starts_with('/') { "" } else { "./" };
        script = script.then("cd").words([format!("{start}{dir}")]).or_exit();
    }
    script =
        if odd.is_empty() { script.then("exec") } else { script.then("exec env --").words(odd) };
    let transport = Transport::Local { dir: Some(runner.dir.to_owned()) };
    let host = runner.hosts.host(&Target { transport, ..Target::local("localhost") })?;
    run(runner, &*host, script.words(words), "the command")
}

pub(crate) fn remote(runner: &Runner<'_>, config: &Value, connection: &Value) -> Result<()> {
    let scripts = scripts(runner, config)?;
    let host = connection::open(runner, connection)?;
    for mut content in scripts {
        if !content.starts_with(b"#!") {
            content.splice(..0, *b"#!/bin/sh\n");
        }
        let path = text(connection, "script_path").unwrap_or(SCRIPT_PATH);
        let path = path.replace("%RAND%", &fastrand::u32(..1 << 31).to_string());
        file::send(&*host, &path, &mut &*content, content.len() as u64, "700")?;
        // It may hold secrets, so it goes whatever the outcome.
        let script =
            file::at(&path).then(r#"exec 2>&1; "$file"; status=$?; rm -f "$file"; exit $status"#);
        run(runner, &*host, script, "the script")?;
    }
    Ok(())
}

fn scripts(runner: &Runner<'_>, config: &Value) -> Result<Vec<Vec<u8>>> {
    let texts = |name: &str| -> Result<Vec<&str>> {
        let items = config.get(name).and_then(Value::as_items).unwrap_or_default().iter();
        let texts = items.map(|item| item.as_str().filter(|text| !text.is_empty()));
        texts
            .collect::<Option<_>>()
            .ok_or_else(|| Diagnostic::error(format!("an item of `{name}` is null or empty")))
    };
    if config.get("inline").is_some_and(|inline| !inline.is_null()) {
        return Ok(vec![(texts("inline")?.join("\n") + "\n").into_bytes()]);
    }
    let paths = config.get("script").and_then(Value::as_str).into_iter().chain(texts("scripts")?);
    let read = |path: std::path::PathBuf| {
        std::fs::read(&path).map_err(|it| unreadable("a script", &path, &it))
    };
    paths.map(|path| read(runner.path(path))).collect()
}

fn run(runner: &Runner<'_>, host: &dyn Host, script: Script, what: &str) -> Result<()> {
    let mut lines = Lines::new(runner.say);
    let exit = host.stream(&script.live(), Input::None, &mut lines);
    let output = lines.finish();
    match exit?.status {
        0 => Ok(()),
        status => {
            let error = Diagnostic::error(format!("{what} exited with status {status}"));
            Err(if output.is_empty() { error } else { error.detail(output) })
        }
    }
}
