//! `proxmox_storage_iso` and `proxmox_cloud_init_disk`: an ISO file from a URL, and one made here.

use std::sync::Arc;

use stead_core::{Diagnostic, Result};
use stead_hcl::Value;
use stead_provider::schema::string;
use stead_provider::{
    ApplyFailure, ApplyRequest, Call, Note, Object, PlanRequest, Planned, Problems, Schema,
    plan_by_schema,
};
use stead_pve::{Download, FilePlace};

use super::{iso9660, task_timeout, timeouts};
use crate::catalog::{Catalog, Resource};
use crate::fields::{checksum_algorithm, url};
use crate::files::{self, Content};
use crate::session::Session;
use crate::values::{Attributes, fill_unknowns, without_noise};

/// Each attribute, and its file on a cloud-init disk.
const SEEDS: [(&str, &str); 4] = [
    ("meta_data", "meta-data"),
    ("network_config", "network-config"),
    ("user_data", "user-data"),
    ("vendor_data", "vendor-data"),
];

pub(super) fn register(catalog: Catalog) -> Catalog {
    let fixed = || string().required().replaces();
    let common = || [("id", string().computed()), ("pve_node", fixed()), ("storage", fixed())];
    let fetched = [
        ("checksum", string().replaces()),
        ("checksum_algorithm", checksum_algorithm().replaces()),
        ("filename", fixed()),
        ("timeouts", timeouts()),
        ("url", url().required().replaces()),
    ];
    let made =
        [("name", fixed()), ("sha256", string().read_only()), ("size", string().read_only())];
    let made = made.into_iter().chain(SEEDS.map(|(name, _)| (name, string().replaces())));
    let iso = |schema: Schema| Iso(Arc::new(schema.legacy_nulls()));
    catalog
        .resource("proxmox_storage_iso", iso(Schema::new(common().into_iter().chain(fetched))))
        .resource("proxmox_cloud_init_disk", iso(Schema::new(made.chain(common()))))
}

struct Iso(Arc<Schema>);

fn planned_place(value: &Value) -> Option<FilePlace> {
    let made = value.text("name").map(|name| format!("tf-ci-{name}.iso"));
    let name = value.text("filename").or(made.as_deref());
    files::place_of([value.text("pve_node"), value.text("storage"), Some("iso"), name])
}

fn recorded_place(value: &Value) -> Option<FilePlace> {
    FilePlace::parse(value.text("pve_node")?, value.text("id")?)
}

fn with_facts(value: &Value, content: &Content) -> Value {
    let size = format!("{}K", content.length >> 10);
    value.with("sha256", content.sha256.as_str().into()).with("size", size.into())
}

impl Resource for Iso {
    fn schema(&self) -> &Arc<Schema> {
        &self.0
    }

    fn read(&self, on: &Session, prior: &Object, _: Call<'_>) -> Result<Option<Object>, Problems> {
        let Some(place) = recorded_place(&prior.value) else { return Ok(None) };
        Ok(on.cluster.find_file(&place).map_err(Diagnostic::from)?.map(|_| prior.clone()))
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

            if before.text("url").or(before.text("sha256")).is_none() {
                files::keep_imported(&mut planned, before);
            }
        } else if let Some((on, place)) = on.zip(planned_place(value)) {
            *value = value.with("id", place.id().into());
            files::plan_new(on, &place)?;
            let own = request.replaces.and_then(|old| recorded_place(&old.value));
            planned.notes.extend(files::overwriting(on, &place, own.as_ref()));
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
        let Some(place) = planned_place(planned).filter(|_| request.prior.is_none()) else {
            return Ok(fill_unknowns(planned, None).into());
        };
        let (value, timeout) =
            (planned.with("id", place.id().into()), task_timeout(on, planned, "create"));
        if let Some(url) = planned.text("url") {
            let algorithm = planned.text("checksum_algorithm").unwrap_or("sha256");
            let checksum = planned.text("checksum").map(|sum| (algorithm, sum));
            files::download(
                on,
                &place,
                Download { url, checksum, ..Download::default() },
                timeout,
                call,
            )?;
            return Ok(value.into());
        }
        let seeds = SEEDS
            .into_iter()
            .filter_map(|(name, file)| Some((file, planned.text(name)?.as_bytes())));
        let content = Content::of_bytes(iso9660::image("cidata", &seeds.collect::<Vec<_>>()));
        let value = with_facts(&value, &content);
        files::upload(on, (&place, None), content, timeout, call)?;
        Ok(value.into())
    }

    fn destroy(&self, on: &Session, prior: &Object, call: Call<'_>) -> Result<(), ApplyFailure> {
        Ok(files::delete(on, recorded_place(&prior.value), call)?)
    }

    fn import(&self, _: &Session, id: &str, _: Call<'_>) -> Result<Object, Problems> {
        let place = files::imported_place(id)?;
        let name = place.name.strip_prefix("tf-ci-").and_then(|it| it.strip_suffix(".iso"));
        let value = self.0.block.build(|attribute, field| match &**attribute {
            "id" => place.id().into(),
            "pve_node" => place.node.as_str().into(),
            "storage" => place.storage.as_str().into(),
            "filename" => place.name.as_str().into(),
            "name" => name.unwrap_or(&place.name).into(),
            _ => field.absent(),
        });
        Ok(value.into())
    }
}
