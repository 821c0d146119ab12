//! The ways in which a manifest is written to the server.

use serde_json::{Value as Json, json};
use stead_module::Args;
use stead_template::Value;

use super::{Method, reapply};
use crate::client::{Address, Api, Error, Patch, Resource, Run};
use crate::hidden::Hidden;
use crate::json::put;
use crate::{compare, secret};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    Present,
    /// Present if it exists; never created.
    Patched,
    Absent,
}

enum Writing<'a> {
    /// Each is tried until one is taken.
    Patches(Vec<Patch<'a>>),
    Replace,
    ClientApply,
    ServerApply(Patch<'a>),
}

/// What a task's arguments say of all its objects.
pub(super) struct Strategy<'a> {
    pub(super) state: State,
    writing: Writing<'a>,
    pub(super) delete_options: Json,
    pub(super) hidden: Hidden<'a>,
}

impl<'a> Strategy<'a> {
    pub(super) fn new(args: &'a Args) -> Self {
        let state = match args.text("state") {
            "absent" => State::Absent,
            "patched" => State::Patched,
            _ => State::Present,
        };
        let patch = |name| match name {
            "merge" => Patch::Merge,
            "json" => Patch::Json,
            _ => Patch::Strategic,
        };
        let writing = match (args.dict("server_side_apply"), args.strings("merge_type")) {
            (Some(options), _) if args.flag("apply") => Writing::ServerApply(Patch::Apply {
                manager: options.get("field_manager").and_then(Value::as_str).unwrap_or_default(),
                force: options.get("force_conflicts").is_some_and(Value::is_truthy),
            }),
            _ if args.flag("apply") => Writing::ClientApply,
            _ if args.flag("force") => Writing::Replace,
            (_, names) if names.is_empty() => {
                Writing::Patches(vec![Patch::Strategic, Patch::Merge])
            }
            (_, names) => Writing::Patches(names.into_iter().map(patch).collect()),
        };
        let delete_options = args.get("delete_options").map_or(json!({}), Value::to_json);
        Self { state, writing, delete_options, hidden: Hidden::new(args) }
    }

    /// The result's `method`.
    pub(super) fn name_of(&self, method: Method) -> &'static str {
        match (method, &self.writing) {
            (Method::Delete, _) => "delete",
            (_, Writing::ClientApply | Writing::ServerApply(_)) => "apply",
            (Method::Create, _) => "create",
            (Method::Update, Writing::Replace) => "replace",
            (Method::Update, Writing::Patches(_)) => "update",
        }
    }

    pub(super) fn create(
        &self,
        api: &Api<'_>,
        resource: &Resource,
        wanted: &Json,
        run: Run,
    ) -> Result<Json, Error> {
        match self.writing {
            Writing::ServerApply(kind) if wanted["metadata"]["name"].is_string() => {
                api.patch(Address::of(resource, wanted), kind, wanted, run)
            }
            Writing::ClientApply => api.create(resource, &reapply::annotated(wanted), run),
            _ => api.create(resource, wanted, run),
        }
    }

    pub(super) fn update(
        &self,
        api: &Api<'_>,
        address: Address<'_>,
        [live, wanted]: [&Json; 2],
        run: Run,
    ) -> Result<Json, Error> {
        // What was worked out from `live` must not be written over a later version.
        let pinned = |mut body: Json| {
            if body["metadata"]["resourceVersion"].is_null() {
                let version = live["metadata"]["resourceVersion"].clone();
                put(&mut body, &["metadata", "resourceVersion"], version);
            }
            body
        };
        match &self.writing {
            Writing::Patches(kinds) => {
                let mut result = Ok(live.clone());
                for kind in kinds {
                    result = api.patch(address, *kind, wanted, run);
                    if !matches!(&result, Err(Error::Refused(refusal)) if !refusal.is_passing()) {
                        break;
                    }
                }
                result
            }
            Writing::Replace => api.replace(address, &pinned(wanted.clone()), run),
            Writing::ClientApply => {
                api.patch(address, Patch::Merge, &pinned(reapply::patch(live, wanted)), run)
            }
            Writing::ServerApply(kind) => api.patch(address, *kind, wanted, run),
        }
    }

    /// Whether an update would plainly change nothing. If not, only the server can tell.
    pub(super) fn is_settled(&self, live: &Json, wanted: &Json) -> bool {
        match self.writing {
            Writing::Patches(_) => compare::satisfies(live, &secret::as_stored(wanted)),
            Writing::ClientApply => reapply::patch(live, wanted) == json!({}),
            Writing::Replace | Writing::ServerApply(_) => false,
        }
    }

    /// The best guess at an update's result, for when the server cannot try it.
    pub(super) fn guess(&self, live: &Json, wanted: &Json) -> Json {
        match self.writing {
            Writing::Replace => secret::as_stored(wanted),
            Writing::ClientApply => {
                secret::as_stored(&compare::merged(live, &reapply::patch(live, wanted)))
            }
            _ => compare::merged(live, &secret::as_stored(wanted)),
        }
    }

    /// In a server-side apply, to take a share in a field is a change too.
    pub(super) fn differs(&self, before: &Json, after: &Json, wanted: &Json) -> bool {
        let share = |object: &Json| match self.writing {
            Writing::ServerApply(Patch::Apply { manager, .. }) => {
                crate::json::items(&object["metadata"]["managedFields"])
                    .find(|it| it["manager"] == manager && it["operation"] == "Apply")
                    .map(|it| it["fieldsV1"].clone())
            }
            _ => None,
        };
        compare::differs(before, after, wanted) || share(before) != share(after)
    }
}
