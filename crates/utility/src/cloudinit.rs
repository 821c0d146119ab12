//! hashicorp/cloudinit: user data as a MIME message, byte for byte that of the real provider.

use std::fmt::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use stead_hcl::Value;
use stead_provider::schema::{Field, blocks, boolean, string};

use crate::fields::{Attributes, deprecated, not_empty, preset, replacing, results, schema, wrong};
use crate::run::Run;
use crate::table::{Outcome, Resource, Table};

const BOUNDARY: &str = "MIMEBOUNDARY";
const PLAIN: &str = "text/plain";

pub(crate) fn table() -> Table {
    let boundary = preset(string(), BOUNDARY).check(|value| {
        let text = value.as_str().unwrap_or_default();
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || " '()+_,-./:=?".contains(c);
        if (1..=70).contains(&text.len()) && text.chars().all(is_allowed) && !text.ends_with(' ') {
            return Ok(());
        }
        Err("must be 1 to 70 letters, digits or characters of '()+_,-./:=?".to_owned())
    });
    let arguments = replacing(vec![
        ("part", parts(preset(not_empty(), PLAIN))),
        ("gzip", preset(boolean(), true)),
        ("base64_encode", preset(boolean(), true)),
        ("boundary", boundary),
    ]);
    let config = schema([arguments, results(string(), &["id", "rendered"])]);
    let stored = deprecated(config.clone()).state_only();
    Table::default()
        .resource("cloudinit_config", stored, Resource { check, ..Resource::made_by(render) })
        .data("cloudinit_config", config, check, render)
}

pub(crate) fn parts(content_type: Field) -> Field {
    blocks([
        ("content", string().required()),
        ("content_type", content_type),
        ("filename", string()),
        ("merge_type", string()),
    ])
    .min(1)
}

pub(crate) fn check(config: &Value) -> Outcome<()> {
    let is_packed = config.is_on("gzip") || !config.is_set("gzip");
    if is_packed && config.attr("base64_encode").as_bool() == Some(false) {
        return Err(wrong("base64_encode", "must be true unless `gzip` is false"));
    }
    Ok(())
}

#[expect(clippy::unnecessary_wraps, reason = "it is a `Step`")]
pub(crate) fn render(_: &Run<'_>, config: &Value) -> Outcome {
    let boundary = config.attr("boundary").as_str().unwrap_or(BOUNDARY);
    let mut text = format!(
        "Content-Type: multipart/mixed; boundary=\"{boundary}\"\nMIME-Version: 1.0\r\n\r\n"
    );
    for part in config.items("part") {
        let given = |name| Some(part.text(name)).filter(|text| !text.is_empty());
        let disposition = given("filename").map(|name| format!("attachment; filename=\"{name}\""));
        let headers = [
            ("Content-Disposition", disposition.as_deref()),
            ("Content-Transfer-Encoding", Some("7bit")),
            ("Content-Type", given("content_type").or(Some(PLAIN))),
            ("Mime-Version", Some("1.0")),
            ("X-Merge-Type", given("merge_type")),
        ];
        let _ = write!(text, "--{boundary}\r\n");
        for (name, value) in headers.into_iter().filter_map(|it| Some((it.0, it.1?))) {
            let _ = write!(text, "{name}: {value}\r\n");
        }
        let _ = write!(text, "\r\n{}\r\n", part.text("content"));
    }
    let _ = write!(text, "--{boundary}--\r\n");
    let rendered = match (config.is_on("gzip"), config.is_on("base64_encode")) {
        (true, _) => BASE64_STANDARD.encode(stead_hcl::gzip(text.as_bytes(), false)),
        (false, true) => BASE64_STANDARD.encode(text),
        (false, false) => text,
    };
    let mut checksum = flate2::Crc::new();
    checksum.update(rendered.as_bytes());
    Ok(config.with_all([("id", checksum.sum().to_string()), ("rendered", rendered)]))
}
