//! `proxmox_download_file`

use std::sync::Arc;

use serde_json::json;
use stead_core::{Diagnostic, Result};
use stead_hcl::{Path, Type, Value};
use stead_provider::schema::{boolean, number, string};
use stead_provider::{
    ApplyFailure, ApplyRequest, Call, Impact, Note, Object, PlanRequest, Planned, Problem,
    Problems, Schema, plan_by_schema,
};
use stead_pve::{Download, Expected, FilePlace};

use super::{recorded_place, with_place};
use crate::catalog::Resource;
use crate::fields::{checksum_algorithm, count, url};
use crate::session::Session;
use crate::values::Attributes;
use crate::{files, private};

pub(super) struct DownloadedFile(Arc<Schema>);

impl DownloadedFile {
    pub(super) fn new() -> Self {
        Self(Arc::new(Schema::new([
            ("id", string().read_only()),
            ("checksum", string().replaces()),
            ("checksum_algorithm", checksum_algorithm().replaces()),
            ("content_type", string().one_of(&["import", "iso", "vztmpl"]).required().replaces()),
            ("datastore_id", string().required().replaces()),
            ("decompression_algorithm", string().one_of(&["bz2", "gz", "lzo", "zst"]).replaces()),
            ("file_name", string().computed().replaces()),
            ("node_name", string().required().replaces()),
            ("overwrite", boolean().computed().default(true)),
            ("overwrite_unmanaged", boolean().computed().default(false)),
            ("size", number().read_only()),
            ("upload_timeout", count().computed().default(600)),
            ("url", url().required().replaces()),
            ("verify", boolean().computed().default(true)),
        ])))
    }
}

fn origin(value: &Value) -> Download<'_> {
    Download {
        url: value.text("url").unwrap_or_default(),
        checksum: value.text("checksum_algorithm").zip(value.text("checksum")),
        compression: value.text("decompression_algorithm"),
        insecure: value.attr("verify").as_bool() == Some(false),
    }
}

/// Without a `file_name` the node is asked what the URL's server calls the file.
fn place_of(on: &Session, value: &Value, file: &Value) -> Result<Option<FilePlace>> {
    let name = match value.text("file_name") {
        None if file.attr("file_name").is_null() => {
            match value.text("url").and(value.text("node_name")) {
                Some(node) => on.cluster.probe_url(node, origin(value))?.0,
                None => None,
            }
        }
        name => name.map(str::to_owned),
    };
    let [node, storage, content] =
        ["node_name", "datastore_id", "content_type"].map(|it| value.text(it));
    Ok(files::place_of([node, storage, content, name.as_deref()]))
}

fn refuse_overwrite(on: &Session, value: &Value, place: &FilePlace) -> Result<()> {
    if value.attr("overwrite_unmanaged").as_bool() != Some(false) || !files::is_there(on, place) {
        return Ok(());
    }
    Err(Diagnostic::error(format!("the file {place} is already there, and is not this resource's"))
        .hint(format!(
            "import it as `{}/{}`, or set `overwrite_unmanaged = true`",
            place.node,
            place.id()
        )))
}

/// Why the file has to be fetched again.
fn staleness(on: &Session, prior: &Object, value: &Value, call: Call<'_>) -> Option<&'static str> {
    let place = recorded_place(&prior.value).filter(|_| value.is_on("overwrite"))?;
    let size = prior.value.attr("size").as_i64()?.unsigned_abs();
    if on.cluster.find_file(&place).ok()??.size != size {
        return Some("its size on the storage has changed");
    }
    // What is stored of a compressed file says nothing of the download's size.
    let is_plain = origin(value).compression.is_none();
    let known = if is_plain { size } else { private::read(&prior.private)["url_size"].as_u64()? };
    let found = on.cluster.probe_url(&place.node, origin(value)).map_err(|error| {
        let warning = error.context("cannot tell whether the file at its URL has changed");
        call.warn(warning.hint("`overwrite = false` turns this check off").into_warning());
    });
    (found.ok()?.1? != known).then_some("the size of the file at its URL has changed")
}

impl Resource for DownloadedFile {
    fn schema(&self) -> &Arc<Schema> {
        &self.0
    }

    fn validate(&self, config: &Value, call: Call<'_>) -> Result<(), Problems> {
        self.0.block.validate(config, call)?;
        if config.attr("checksum").is_null() != config.attr("checksum_algorithm").is_null()
            && config.attr("checksum").is_wholly_known()
            && config.attr("checksum_algorithm").is_wholly_known()
        {
            return Err(Diagnostic::error("`checksum` and `checksum_algorithm` go together").into());
        }
        Ok(())
    }

    fn read(&self, on: &Session, prior: &Object, _: Call<'_>) -> Result<Option<Object>, Problems> {
        let Some(place) = recorded_place(&prior.value) else { return Ok(None) };
        let stored = on.cluster.find_file(&place).map_err(Diagnostic::from)?;
        let value = self.0.block.with_defaults(&prior.value);
        // The plan compares the two.
        let keeps_size = value.is_on("overwrite") && !value.attr("size").is_null();
        Ok(stored.map(|file| Object {
            value: if keeps_size { value } else { value.with("size", file.size.into()) },
            private: prior.private.clone(),
        }))
    }

    fn plan(
        &self,
        on: Option<&Session>,
        request: &PlanRequest<'_>,
        call: Call<'_>,
    ) -> Result<Planned, Problems> {
        let mut planned = plan_by_schema(&self.0, request);
        let (Some(on), value) = (on, &mut planned.object.value) else { return Ok(planned) };
        if let Some(prior) = request.prior {
            if prior.value.text("url").is_none() {
                files::keep_imported(&mut planned, &prior.value);
            } else if planned.requires_replace.is_empty()
                && let Some(cause) = staleness(on, prior, value, call)
            {
                *value = value.with("size", Value::unknown(Type::Number));
                planned.requires_replace.push(Path::root().attr("size"));
                planned.notes.push(Note::new(Impact::Remark, format!("replaced because {cause}")));
            }
            return Ok(planned);
        }
        if let Some((node, storage)) = value.text("node_name").zip(value.text("datastore_id")) {
            on.cluster.check_privileges(&stead_pve::Needs::to_download(node, storage))?;
        }
        // Its server may be yet to be set up, so that failure waits for the apply.
        let Ok(Some(place)) = place_of(on, value, request.config) else {
            value
                .text("datastore_id")
                .inspect(|it| on.cluster.expect(Expected::File, &format!("{it}:")));
            return Ok(planned);
        };
        *value = with_place(value, &place);
        files::plan_new(on, &place)?;
        if origin(value).compression.is_some() && place.content == "vztmpl" {
            let error = Diagnostic::error("Proxmox VE does not decompress container templates");
            return Err(Problem::at(Path::root().attr("decompression_algorithm"), error).into());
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

    fn apply(
        &self,
        on: &Session,
        request: &ApplyRequest<'_>,
        call: Call<'_>,
    ) -> Result<Object, ApplyFailure> {
        let planned = &request.planned.value;
        if request.prior.is_some() {
            return Ok(request.planned.clone());
        }
        let place = place_of(on, planned, request.config)?.ok_or_else(|| {
            Diagnostic::error("the URL does not tell the file's name").hint("set `file_name`")
        })?;
        // The plan has seen to a file whose place it knew.
        if planned.attr("id").is_unknown() {
            refuse_overwrite(on, planned, &place)?;
        }
        let (value, from) = (with_place(planned, &place), origin(planned));
        call.checkpoint(&value.clone().into())?;
        let size = files::download(
            on,
            &place,
            from,
            planned.seconds("upload_timeout").unwrap_or_default(),
            call,
        )?;
        let url_size =
            from.compression.and_then(|_| on.cluster.probe_url(&place.node, from).ok()?.1);
        let private = private::with(&[], &json!({"url_size": url_size}));
        Ok(Object { value: value.with("size", size.into()), private })
    }

    fn destroy(&self, on: &Session, prior: &Object, call: Call<'_>) -> Result<(), ApplyFailure> {
        Ok(files::delete(on, recorded_place(&prior.value), call)?)
    }

    fn import(&self, _: &Session, id: &str, _: Call<'_>) -> Result<Object, Problems> {
        Ok(with_place(&self.0.block.empty(), &files::imported_place(id)?).into())
    }
}
