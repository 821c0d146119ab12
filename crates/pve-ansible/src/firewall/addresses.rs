//! Aliases and IP sets.

use std::rc::Rc;

use serde_json::json;
use stead_core::Result;
use stead_module::Plan;
use stead_pve::objects::Table;
use stead_pve::objects::firewall::{ALIAS, IPSET};
use stead_pve_api::{Json, Loose};
use stead_template::Value;

use super::Level;
use crate::object::Object;
use crate::options::options;
use crate::result::merged;
use crate::task::Task;

/// Those that the list `argument` describes. `names` is as for [`options`].
fn objects(
    task: &Task<'_>,
    level: &Level,
    table: &'static Table,
    argument: &str,
    names: &str,
) -> Result<Vec<Object>> {
    let Some((_, key)) = &level.addresses else {
        return Err(task
            .args
            .error("level", format!("only the cluster and guests have `{argument}`")));
    };
    let object = |fields| {
        let wanted = merged(key, &options(table, fields, names)?);
        if level.exists {
            Object::read(task, table, wanted)
        } else {
            Ok(Object::known(table, None, wanted))
        }
    };
    task.args.list(argument).iter().filter_map(Value::as_dict).map(object).collect()
}

pub(super) fn aliases<'a>(task: &Rc<Task<'a>>, plan: &mut Plan<'a>, level: &Level) -> Result<()> {
    for mut alias in objects(task, level, &ALIAS, "aliases", "")? {
        if alias.old.is_none() && alias.wanted["cidr"].is_null() && !task.wants_absent() {
            return Err(task
                .args
                .error("aliases", format!("{} is new, and needs a `cidr`", alias.describe())));
        }
        alias.wanted = merged(&json!({ "comment": "" }), &alias.wanted);
        alias.require_update(task)?;
        alias.add_to(task, plan, task.wants_absent())?;
    }
    Ok(())
}

/// A set keeps the entries that the task does not name. It is removed only if it names none.
pub(super) fn ip_sets<'a>(task: &Rc<Task<'a>>, plan: &mut Plan<'a>, level: &Level) -> Result<()> {
    let same = |a: &Json, b: &Json| IPSET.same("entries", a, b);
    let same_address =
        |a: &Json, b: &Json| same(&json!([{ "cidr": a["cidr"] }]), &json!([{ "cidr": b["cidr"] }]));
    for mut set in objects(task, level, &IPSET, "ip_sets", "cidrs=entries")? {
        let (old, named) = (set.current("entries"), set.wanted["entries"].items().to_vec());
        if task.wants_absent() && (named.is_empty() || set.old.is_none()) {
            set.add_to(task, plan, true)?;
            continue;
        }
        let is_edited = |had: &Json| {
            named.iter().any(|it| same_address(it, had) && !same(&json!([it]), &json!([had])))
        };
        if old.items().iter().any(is_edited) {
            set.require_update(task)?;
        }
        let others = old.items().iter().filter(|had| !named.iter().any(|it| same_address(it, had)));
        set.wanted["entries"] =
            others.chain(named.iter().filter(|_| !task.wants_absent())).cloned().collect();
        set.add_to(task, plan, false)?;
    }
    Ok(())
}
