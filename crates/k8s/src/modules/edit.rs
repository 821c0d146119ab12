//! What the modules that edit an existing object share.

use serde_json::Value as Json;
use stead_core::Change;
use stead_module::Args;

use crate::client::Api;
use crate::hidden::Hidden;
use crate::manifest::describe;
use crate::{compare, loss};

/// The change from `before` to `after`, if they differ.
pub(super) fn change(api: &Api<'_>, args: &Args, before: &Json, after: &Json) -> Option<Change> {
    compare::differs(before, after, &Json::Null).then(|| {
        let change = Change::new(describe(before), loss::of_updating(before, after));
        compare::change(api.context, change, [before, after, &Json::Null], &Hidden::new(args))
    })
}
