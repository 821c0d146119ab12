//! What a plan holds for one object.

use std::sync::Arc;

use stead_hcl::{Marks, Path, Step, Value};
use stead_provider::{Note, Object, Schema};

use crate::{InstanceAddr, ObjectAddr, ProviderAddr};

#[derive(Clone)]
pub struct Change {
    pub addr: ObjectAddr,
    pub provider: Arc<ProviderAddr>,
    pub schema: Arc<Schema>,
    pub action: Action,
    pub reason: Option<Reason>,
    pub moved_from: Option<InstanceAddr>,
    pub import_id: Option<String>,
    pub before: Option<Side>,
    pub after: Option<Side>,
    /// The attributes whose change forces the replacement.
    pub replace_paths: Vec<Path>,
    pub notes: Vec<Note>,
    /// The arguments that `after` was planned from. While they stay the same, so does the plan.
    pub(crate) config: Option<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Keep,
    Create,
    /// Of a data source that cannot be read until the apply.
    Read,
    Update,
    DeleteThenCreate,
    CreateThenDelete,
    Delete,
    /// Leaves the object as it is and drops it from the state.
    Forget,
}

impl Action {
    pub fn replaces(self) -> bool {
        matches!(self, Self::DeleteThenCreate | Self::CreateThenDelete)
    }

    pub fn creates(self) -> bool {
        self == Self::Create || self.replaces()
    }

    pub fn deletes(self) -> bool {
        self == Self::Delete || self.replaces()
    }
}

/// Why an action is planned. The names in JSON are OpenTofu's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize, serde::Serialize)]
pub enum Reason {
    #[serde(rename = "replace_because_tainted")]
    Tainted,
    #[serde(rename = "replace_by_request")]
    Requested,
    #[serde(rename = "replace_by_triggers")]
    Triggered,
    #[serde(rename = "replace_because_cannot_update")]
    CannotUpdate,
    #[serde(rename = "delete_because_no_resource_config")]
    NoBlock,
    #[serde(rename = "delete_because_no_module")]
    NoModule,
    #[serde(rename = "delete_because_no_move_target")]
    NoMoveTarget,
    #[serde(rename = "delete_because_wrong_repetition")]
    WrongRepetition,
    #[serde(rename = "delete_because_count_index")]
    CountIndex,
    #[serde(rename = "delete_because_each_key")]
    EachKey,
    #[serde(rename = "delete_because_enabled_false")]
    Disabled,
    #[serde(rename = "read_because_config_unknown")]
    ConfigUnknown,
    #[serde(rename = "read_because_dependency_pending")]
    DependencyPending,
    #[serde(rename = "read_because_check_nested")]
    InCheck,
}

/// An object before or after a change.
#[derive(Clone, Debug, PartialEq)]
pub struct Side {
    /// With its sensitive parts marked.
    pub value: Value,
    pub(crate) object: Object,
}

impl Side {
    /// Marks `sensitive`, and what the schema calls sensitive.
    pub(crate) fn new(schema: &Schema, mut object: Object, sensitive: &[Path]) -> Self {
        object.value = schema.block.without_write_only(&object.value);
        let mut value = object.value.clone();
        let mut mark = |path: &Path| value = value.marked_at(path, Marks::SENSITIVE);
        sensitive.iter().for_each(&mut mark);
        if schema.block.has_sensitive() {
            schema.block.visit(&object.value, &mut |steps, field, _| {
                if field.sensitive {
                    mark(&Path(steps.to_vec()));
                }
            });
        }
        Self { value, object }
    }

    pub(crate) fn sensitive(&self) -> Vec<Path> {
        sensitive_paths(&self.value)
    }

    pub(crate) fn id(&self) -> Option<String> {
        let id = self.value.get("id").filter(|id| !id.is_sensitive() && !self.value.is_sensitive());
        id?.as_str().map(str::to_owned)
    }

    /// The value for display. `terraform_data` copies `input` to `output` without its marks, and
    /// expressions see it so, but what is shown must not give the secret away.
    pub fn shown(&self, type_name: &str) -> Value {
        let copies = self.sensitive().into_iter().filter_map(|mut path| {
            let first = path.0.first_mut().filter(|first| **first == Step::Attr("input".into()))?;
            *first = Step::Attr("output".into());
            (type_name == crate::builtin::DATA).then_some(path)
        });
        copies.fold(self.value.clone(), |value, path| value.marked_at(&path, Marks::SENSITIVE))
    }
}

pub(crate) fn sensitive_paths(value: &Value) -> Vec<Path> {
    let marked = value.marked_paths().into_iter();
    marked.filter(|(_, marks)| marks.is_sensitive()).map(|(path, _)| path).collect()
}

impl Change {
    /// Whether a plan with only this change is still worth applying.
    pub fn does_anything(&self) -> bool {
        self.action != Action::Keep || self.moved_from.is_some() || self.import_id.is_some()
    }
}
