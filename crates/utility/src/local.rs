//! hashicorp/local: files and commands on this machine.

use std::fs::{DirBuilder, OpenOptions};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use stead_core::{Diagnostic, Result};
use stead_hcl::{Type, Value};
use stead_provider::Schema;
use stead_provider::schema::{Field, boolean, number, string};

use crate::fields::{
    Attributes, Fields, at, exactly_one, preset, replacing, results, schema, strings, wrong,
};
use crate::hashes::{md5, sha1, sha256, sha512};
use crate::program::Program;
use crate::run::{Place, Run};
use crate::table::{Outcome, Resource, Table, anything};

pub(crate) fn table() -> Table {
    let secret = string().sensitive();
    let old_secret = secret.clone().deprecated("use a `local_sensitive_file`");
    let plain_file = [file_arguments(&string(), "0777"), vec![("sensitive_content", old_secret)]];
    let file = |arguments| schema([replacing(arguments), checksum_fields()]);
    let data = |content: Field| {
        let name = vec![("filename", string().required())];
        schema([name, results(content, &["content", "content_base64"]), checksum_fields()])
    };
    Table::default()
        .resource("local_file", file(plain_file.concat()), FILE)
        .resource("local_sensitive_file", file(file_arguments(&secret, "0700")), FILE)
        .data("local_file", data(string()), anything, read_data)
        .data("local_sensitive_file", data(secret), anything, read_data)
        .data("local_command", command_schema(), anything, run_command)
        .ephemeral("local_command", command_schema(), anything, run_command)
        .function("direxists", ("path", Type::String), Type::Bool, dir_exists)
}

const FILE: Resource = Resource {
    check: |config| {
        let ways = ["content", "content_base64", "source", "sensitive_content"];
        let ways: Vec<_> = ways.into_iter().filter(|name| config.get(name).is_some()).collect();
        exactly_one(config, &ways)
    },
    read,
    destroy,
    ..Resource::made_by(create)
};

fn file_arguments(content: &Field, default_mode: &str) -> Fields {
    let permission = preset(string(), default_mode).check(|value| {
        let mode = mode(value.as_str().unwrap_or_default());
        mode.map(drop).ok_or_else(|| "must be three or four octal digits, at most 0777".to_owned())
    });
    vec![
        ("filename", string().required()),
        ("content", content.clone()),
        ("content_base64", content.clone()),
        ("source", string()),
        ("file_permission", permission.clone()),
        ("directory_permission", permission),
    ]
}

fn mode(text: &str) -> Option<u32> {
    u32::from_str_radix(text, 8).ok().filter(|mode| *mode <= 0o777 && matches!(text.len(), 3 | 4))
}

fn checksums(content: &[u8]) -> [(&'static str, String); 7] {
    let (id, short, long) = (hex::encode(sha1(content)), sha256(content), sha512(content));
    [
        ("id", id.clone()),
        ("content_md5", hex::encode(md5(content))),
        ("content_sha1", id),
        ("content_sha256", hex::encode(&short)),
        ("content_base64sha256", BASE64_STANDARD.encode(short)),
        ("content_sha512", hex::encode(&long)),
        ("content_base64sha512", BASE64_STANDARD.encode(long)),
    ]
}

fn checksum_fields() -> Fields {
    results(string(), &checksums(b"").map(|(name, _)| name))
}

fn create(run: &Run<'_>, planned: &Value) -> Outcome {
    let content = if planned.is_set("content_base64") {
        let text = planned.text("content_base64").replace(['\r', '\n'], "");
        BASE64_STANDARD.decode(text).map_err(|_| wrong("content_base64", "is not base64"))?
    } else if planned.is_set("source") {
        run.place.read(planned.text("source")).map_err(|error| at("source", error))?
    } else {
        [planned.text("content"), planned.text("sensitive_content")].concat().into_bytes()
    };
    let mode = |name| mode(planned.text(name)).unwrap_or(0o700);
    let path = run.place.to_write(planned.text("filename"));
    write(&path, &content, mode("file_permission"), mode("directory_permission"))
        .map_err(|error| at("filename", error))?;
    Ok(planned.with_all(checksums(&content)))
}

/// In place, so that links and mounts of the file hold. The umask applies to both modes.
pub(crate) fn write(path: &Path, content: &[u8], mode: u32, folder_mode: u32) -> Result<()> {
    if let Some(folder) = path.parent() {
        let result = DirBuilder::new().recursive(true).mode(folder_mode).create(folder);
        result.map_err(|error| Diagnostic::io("make the folder", folder, &error))?;
    }
    let file = OpenOptions::new().write(true).create(true).truncate(true).mode(mode).open(path);
    let written = file.and_then(|mut file| file.write_all(content));
    written.map_err(|error| Diagnostic::io("write", path, &error))
}

/// A file that was edited counts as gone, so it is written again and never deleted.
fn read(run: &Run<'_>, prior: &Value) -> Outcome<Option<Value>> {
    let path = run.place.to_write(prior.text("filename"));
    match std::fs::read(&path) {
        Ok(content) => Ok((hex::encode(sha1(&content)) == prior.text("id")).then(|| prior.clone())),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(Diagnostic::io("read", &path, &error).into()),
    }
}

fn destroy(run: &Run<'_>, prior: &Value) -> Outcome<()> {
    let path = run.place.to_write(prior.text("filename"));
    match std::fs::remove_file(&path) {
        Err(error) if error.kind() != ErrorKind::NotFound => {
            Err(Diagnostic::io("delete", &path, &error).into())
        }
        _ => Ok(()),
    }
}

fn read_data(run: &Run<'_>, config: &Value) -> Outcome {
    let content = run.place.read(config.text("filename")).map_err(|error| at("filename", error))?;
    Ok(config.with_all(checksums(&content)).with_all([
        ("content", String::from_utf8_lossy(&content).into_owned()),
        ("content_base64", BASE64_STANDARD.encode(&content)),
    ]))
}

fn command_schema() -> Schema {
    Schema::new([
        ("command", string().required()),
        ("arguments", strings()),
        ("stdin", string()),
        ("working_directory", string()),
        ("allow_non_zero_exit_code", boolean()),
        ("exit_code", number().read_only()),
        ("stdout", string().read_only()),
        ("stderr", string().read_only()),
    ])
}

fn run_command(run: &Run<'_>, config: &Value) -> Outcome {
    let program = Program {
        name: config.text("command"),
        arguments: config.texts("arguments"),
        dir: config.text("working_directory"),
        input: config.text("stdin").as_bytes(),
        ..Program::default()
    };
    let finished = program.run(run).map_err(|error| at("command", error))?;
    if !finished.status.success() && !config.is_on("allow_non_zero_exit_code") {
        return Err(at("command", finished.failure(program.name, "")));
    }
    let said = [("stdout", finished.stdout), ("stderr", finished.stderr)];
    let result = config.with_all(said.into_iter().filter(|(_, text)| !text.is_empty()));
    Ok(result.with("exit_code", finished.status.code().unwrap_or(-1).into()))
}

fn dir_exists(place: &Place, given: &Value) -> Result<Value, String> {
    let path = place.to_read(given.as_str().filter(|text| !text.is_empty()).unwrap_or("."));
    match path.metadata() {
        Ok(found) if found.is_dir() => Ok(true.into()),
        Ok(_) => Err("the path names something that is not a folder".to_owned()),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false.into()),
        Err(error) => Err(format!("cannot look at the path: {error}")),
    }
}
