//! `proxmox_virtual_environment_file`

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;
use stead_core::{Diagnostic, Result};
use stead_hcl::{Path, Type, Value};
use stead_provider::schema::{blocks, boolean, number, string};
use stead_provider::{
    ApplyFailure, ApplyRequest, Call, Impact, Note, Object, PlanRequest, Planned, Problem,
    Problems, Schema, plan_by_schema,
};
use stead_pve::{Expected, FilePlace};
use stead_pve_api::Tls;

use super::{recorded_place, with_place};
use crate::catalog::Resource;
use crate::fields::{count, is_url, optional_choice, text_that};
use crate::files::{self, Content};
use crate::private;
use crate::session::Session;
use crate::values::{Attributes, fill_unknowns, is_blank, without_noise};

const OF_THE_SOURCE: [&str; 3] = ["file_modification_date", "file_size", "file_tag"];

pub(super) struct UploadedFile(Arc<Schema>);

impl UploadedFile {
    pub(super) fn new() -> Self {
        let from_file = [
            ("path", string().required()),
            ("changed", boolean().default(false)),
            ("checksum", string().default("")),
            ("file_name", string().default("")),
            ("insecure", boolean().default(false)),
            ("min_tls", optional_choice(&["1.0", "1.1", "1.2", "1.3"]).default("")),
        ];
        let raw = [
            ("data", string().required()),
            ("file_name", string().required()),
            ("resize", count().default(0)),
        ];
        let is_mode = |text: &str| u32::from_str_radix(text, 8).is_ok_and(|mode| mode <= 0o7777);
        let schema = Schema::new([
            ("id", string().computed()),
            (
                "content_type",
                optional_choice(&["backup", "dump", "import", "iso", "snippets", "vztmpl"])
                    .computed()
                    .replaces(),
            ),
            ("datastore_id", string().required().replaces()),
            ("file_mode", text_that(is_mode, "must be in octal, such as `0700`".into()).replaces()),
            ("file_modification_date", string().read_only()),
            ("file_name", string().read_only()),
            ("file_size", number().read_only()),
            ("file_tag", string().read_only()),
            ("node_name", string().required().replaces()),
            ("overwrite", boolean().default(true)),
            ("source_file", blocks(from_file).max(1).replaces()),
            ("source_raw", blocks(raw).max(1).replaces()),
            ("timeout_upload", count().default(1800)),
            // Either way it is written by a shell, which uses sudo only where it has to.
            ("upload_mode", string().one_of(&["sftp", "stream"]).default("stream")),
        ]);
        Self(Arc::new(schema.legacy_nulls()))
    }
}

fn has_source(value: &Value) -> bool {
    !is_blank(value.attr("source_file")) || !is_blank(value.attr("source_raw"))
}

fn content_type_of(name: &str) -> Option<&'static str> {
    Some(match name.to_lowercase().rsplit('.').collect::<Vec<_>>()[..] {
        ["gz" | "xz" | "zst", "tar", ..] => "vztmpl",
        ["qcow2" | "raw" | "vmdk", ..] => "import",
        ["img" | "iso", ..] => "iso",
        ["yaml" | "yml", ..] => "snippets",
        _ => return None,
    })
}

/// `None` while it is not known.
fn planned_place(value: &Value, file: &Value) -> Result<Option<FilePlace>> {
    let (source, raw) = (value.block("source_file"), value.block("source_raw"));
    let path = source
        .text("path")
        .map(|it| if is_url(it) { it.split(['?', '#']).next().unwrap_or(it) } else { it });
    let last = path
        .and_then(|path| path.rsplit('/').next())
        .filter(|_| !source.attr("file_name").is_unknown());
    let name = raw.text("file_name").or(source.text("file_name")).or(last);
    let content = match (value.text("content_type"), path.or(name)) {
        (Some("dump"), _) => Some("backup"),
        (None, Some(origin)) if is_blank(file.attr("content_type")) => {
            Some(content_type_of(origin).ok_or_else(|| {
                Diagnostic::error("the file's name does not tell its type")
                    .hint("set `content_type`")
            })?)
        }
        (content, _) => content,
    };
    Ok(files::place_of([value.text("node_name"), value.text("datastore_id"), content, name]))
}

fn local_path(on: &Session, value: &Value) -> Option<PathBuf> {
    let path = value.block("source_file").text("path").filter(|path| !is_url(path))?;
    Some(on.surroundings.dir.join(path))
}

fn timeout(value: &Value) -> Duration {
    value.seconds("timeout_upload").unwrap_or_default()
}

fn content(on: &Session, value: &Value) -> Result<Content> {
    let (source, raw) = (value.block("source_file"), value.block("source_raw"));
    let content = match (local_path(on, value), source.text("path")) {
        (Some(path), _) => Content::of_path(&path)?,
        (None, Some(url)) => {
            let require_1_3 = source.text("min_tls").is_none_or(|version| version == "1.3");
            let tls = Tls { insecure: source.is_on("insecure"), require_1_3, ca_file: None };
            let from_env =
                || Some(crate::bpg::connection::variable(&on.surroundings.env, "tmpdir")?.1);
            let folder = on.config.text("tmp_dir").or_else(from_env);
            let folder = folder.map_or_else(std::env::temp_dir, |it| on.surroundings.dir.join(it));
            Content::of_url(on, url, &tls, &folder, timeout(value))?
        }
        (None, None) => {
            let mut bytes = raw.text("data").unwrap_or_default().as_bytes().to_vec();
            let size = raw.attr("resize").as_i64().and_then(|size| usize::try_from(size).ok());
            bytes.resize(size.unwrap_or_default().max(bytes.len()), b' ');
            Content::of_bytes(bytes)
        }
    };
    // A rehearsal downloads nothing.
    let is_real =
        local_path(on, value).is_some() || !on.surroundings.access.clusters.is_rehearsal();
    match source
        .text("checksum")
        .filter(|sum| is_real && !sum.eq_ignore_ascii_case(&content.sha256))
    {
        Some(sum) => Err(Diagnostic::error(format!(
            "the file's SHA-256 sum is {}, not {sum}",
            content.sha256
        ))),
        None => Ok(content),
    }
}

fn local_tag(modified: Timestamp, length: u64) -> String {
    format!("{:x}-{length:x}", modified.as_second())
}

/// A new date alone is no change: a fresh checkout gives every file one.
fn has_source_changed(on: &Session, prior: &Object) -> bool {
    let Some(path) = local_path(on, &prior.value) else { return false };
    let Ok(now) = path.metadata() else { return false };
    let modified = now.modified().ok().and_then(|time| time.try_into().ok()).unwrap_or_default();
    let record = private::read(&prior.private);
    let size = prior.value.attr("file_size").as_i64().map(i64::unsigned_abs);
    match record["sha256"].as_str() {
        _ if size.is_some_and(|size| size != now.len()) => true,
        Some(sum)
            if now.len() < 1 << 20
                || prior.value.text("file_tag") != Some(&local_tag(modified, now.len())) =>
        {
            Content::of_path(&path).is_ok_and(|content| content.sha256 != sum)
        }
        _ => false,
    }
}

fn refuse_overwrite(on: &Session, value: &Value, place: &FilePlace) -> Result<(), Problem> {
    if value.attr("overwrite").as_bool() == Some(false) && files::is_there(on, place) {
        let error = Diagnostic::error(format!("the file {place} is already there"));
        return Err(Problem::at(
            Path::root().attr("overwrite"),
            error.hint("import it, or allow overwriting"),
        ));
    }
    Ok(())
}

impl Resource for UploadedFile {
    fn schema(&self) -> &Arc<Schema> {
        &self.0
    }

    fn validate(&self, config: &Value, call: Call<'_>) -> Result<(), Problems> {
        self.0.block.validate(config, call)?;
        let raw = config.block("source_raw");
        let sizes =
            raw.text("data").map(str::len).zip(raw.attr("resize").as_i64().filter(|it| *it > 0));
        let complaint = match ["source_file", "source_raw"].map(|name| config.attr(name).count()) {
            [Some(0), Some(0)] => "the file needs a `source_file` or a `source_raw` block",
            [Some(1..), Some(1..)] => "the file takes `source_file` or `source_raw`, not both",
            _ if sizes.is_some_and(|(data, most)| data as u64 > most.unsigned_abs()) => {
                "`data` is longer than `resize`"
            }
            _ => return Ok(()),
        };
        Err(Diagnostic::error(complaint).without_quote().into())
    }

    fn read(&self, on: &Session, prior: &Object, _: Call<'_>) -> Result<Option<Object>, Problems> {
        let Some(place) = recorded_place(&prior.value) else { return Ok(None) };
        let stored = on.cluster.find_file(&place).map_err(Diagnostic::from)?;
        let changed = Value::from(has_source_changed(on, prior));
        let source = prior
            .value
            .attr("source_file")
            .map_children(|_, it| it.with("changed", changed.clone()));
        let value = self.0.block.with_defaults(&prior.value.with("source_file", source));
        Ok(stored.map(|_| Object { value, private: prior.private.clone() }))
    }

    fn plan(
        &self,
        on: Option<&Session>,
        request: &PlanRequest<'_>,
        _: Call<'_>,
    ) -> Result<Planned, Problems> {
        let mut planned = plan_by_schema(&self.0, request);
        let value = &mut planned.object.value;
        if let Some(Object { value: before, .. }) = request.prior {
            *value = without_noise(before, value);
            if !has_source(before) {
                planned.requires_replace.retain(|path| !path.to_string().starts_with("source_"));
                planned.notes.push(Note::new(Impact::Remark, "uploads the imported file again"));
                for name in OF_THE_SOURCE {
                    *value = value.with(name, Value::unknown(value.attr(name).ty()));
                }
            }
            return Ok(planned);
        }
        let Some(place) = planned_place(value, request.config)? else {
            // It may turn out to be any file there.
            on.zip(value.text("datastore_id"))
                .inspect(|(on, it)| on.cluster.expect(Expected::File, &format!("{it}:")));
            return Ok(planned);
        };
        let content = value.text("content_type").map_or(Value::from(&*place.content), Value::from);
        *value = with_place(value, &place).with("content_type", content);
        let Some(on) = on else { return Ok(planned) };
        files::plan_new(on, &place)?;
        if value.text("file_mode").is_some() && place.goes_through_api() {
            let error =
                Diagnostic::error(format!("a file of the type `{}` has no mode", place.content));
            return Err(Problem::at(Path::root().attr("file_mode"), error).into());
        }
        let own = request.replaces.and_then(|old| recorded_place(&old.value));
        if let Some(loss) = files::overwriting(on, &place, own.as_ref()) {
            refuse_overwrite(on, value, &place)?;
            planned.notes.push(loss);
        }
        Ok(planned)
    }

    fn plan_destroy(
        &self,
        on: &Session,
        prior: &Object,
        _: Call<'_>,
    ) -> Result<Vec<Note>, Problems> {
        Ok(files::plan_deletion(on, recorded_place(&prior.value))?)
    }

    fn prepare(&self, on: &Session, before: Option<&Value>, after: &Value) -> Result<()> {
        let place = recorded_place(after).filter(|_| !before.is_some_and(has_source));
        place.map_or(Ok(()), |place| files::prepare(on, &place))
    }

    fn apply(
        &self,
        on: &Session,
        request: &ApplyRequest<'_>,
        call: Call<'_>,
    ) -> Result<Object, ApplyFailure> {
        let planned = &request.planned.value;
        if request.prior.is_some_and(|prior| has_source(&prior.value)) {
            return Ok(request.planned.clone());
        }
        let place =
            recorded_place(planned).ok_or_else(|| Diagnostic::error("the file has no name"))?;
        let content = content(on, planned)?;
        let private = private::with(&[], &json!({"sha256": content.sha256}));
        let is_local = local_path(on, planned).is_some();
        let tag = content.modified.filter(|_| is_local).map(|it| local_tag(it, content.length));
        let text = |text: Option<String>| text.map_or(Value::null(Type::String), Value::from);
        let found = Value::object([
            ("file_modification_date", text(content.modified.map(|it| format!("{it:.0}")))),
            ("file_size", content.length.into()),
            ("file_tag", text(tag.or(content.tag.clone()))),
        ]);
        if request.prior.is_none() && !files::is_there(on, &place) {
            call.checkpoint(request.planned)?;
        }
        files::upload(on, (&place, planned.text("file_mode")), content, timeout(planned), call)?;
        let is_raw = is_blank(planned.attr("source_file"));
        Ok(Object { value: fill_unknowns(planned, Some(&found).filter(|_| !is_raw)), private })
    }

    fn destroy(&self, on: &Session, prior: &Object, call: Call<'_>) -> Result<(), ApplyFailure> {
        Ok(files::delete(on, recorded_place(&prior.value), call)?)
    }

    fn import(&self, _: &Session, id: &str, _: Call<'_>) -> Result<Object, Problems> {
        Ok(with_place(&self.0.block.empty(), &files::imported_place(id)?).into())
    }
}
