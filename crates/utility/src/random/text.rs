//! `random_string` and `random_password`.

use stead_core::{Diagnostic, Result};
use stead_hcl::{Path, Value};
use stead_provider::schema::{boolean, string};
use stead_provider::{PlanRequest, Planned};

use super::{MOST, kept, spare_null_keepers};
use crate::entropy;
use crate::fields::{Attributes, Fields, between, preset, results, schema, wrong};
use crate::run::Run;
use crate::table::{Outcome, Resource, Table};

/// Each class of characters: its switch, its minimum and its members.
const CLASSES: [(&str, &str, &str); 4] = [
    ("upper", "min_upper", "ABCDEFGHIJKLMNOPQRSTUVWXYZ"),
    ("lower", "min_lower", "abcdefghijklmnopqrstuvwxyz"),
    ("numeric", "min_numeric", "0123456789"),
    ("special", "min_special", "!@#$%&*()-_=+[]{}<>:?"),
];

const BCRYPT_COST: u32 = 10;

const TEXT: Resource = Resource { check, plan, import, upgrade, ..Resource::made_by(create) };

pub(super) fn add(table: Table) -> Table {
    let number = preset(boolean(), true).deprecated("use `numeric`");
    let stored = || [arguments(), vec![("number", number.clone())]].concat();
    let secrets = || results(string().sensitive(), &["result", "bcrypt_hash"]);
    let password = kept(stored(), [secrets(), results(string(), &["id"])].concat());
    table
        .resource(
            "random_string",
            kept(stored(), results(string(), &["id", "result"])).version(2),
            TEXT,
        )
        .resource("random_password", password.version(3), TEXT)
        .ephemeral("random_password", schema([arguments(), secrets()]), check, create)
}

fn arguments() -> Fields {
    let class = |(switch, min, _): (_, _, _)| {
        [(switch, preset(boolean(), true)), (min, preset(between(0, MOST), 0))]
    };
    let own = [("length", between(1, MOST).required()), ("override_special", string())];
    CLASSES.into_iter().flat_map(class).chain(own).collect()
}

fn check(config: &Value) -> Outcome<()> {
    let needed: i64 = CLASSES.iter().map(|(_, min, _)| config.int(min)).sum();
    if config.attr("length").as_i64().is_some_and(|length| length < needed) {
        return Err(wrong("length", format!("must be at least {needed}, the sum of the minimums")));
    }
    let switch = |name| config.attr(name).as_bool();
    if switch("number").zip(switch("numeric")).is_some_and(|(old, new)| old != new) {
        return Err(wrong("number", "contradicts `numeric`"));
    }
    let switches = [
        switch("numeric").or(switch("number")),
        switch("upper"),
        switch("lower"),
        switch("special"),
    ];
    if switches == [Some(false); 4] {
        return Err(no_class().into());
    }
    Ok(())
}

fn no_class() -> Diagnostic {
    Diagnostic::error("one of `upper`, `lower`, `numeric` and `special` must be true")
}

#[expect(clippy::unnecessary_wraps, reason = "it is a step of `Resource`")]
fn plan(_: &Run<'_>, request: &PlanRequest<'_>, planned: &mut Planned) -> Outcome<()> {
    spare_null_keepers(request, planned);
    let spellings = ["numeric", "number"];
    let given = spellings.iter().map(|name| request.config.attr(name)).find(|it| !it.is_null());
    let digits = given.cloned().unwrap_or_else(|| true.into());
    let unset = spellings.into_iter().filter(|name| !request.config.is_set(name));
    planned.object.value = planned.object.value.with_all(unset.map(|name| (name, digits.clone())));
    planned.requires_replace.extend(spellings.map(|name| Path::root().attr(name)));
    // Release 3.4.2 stored "" for null.
    let was_empty = request.prior.is_some_and(|it| it.value.text("override_special").is_empty());
    if was_empty && !request.config.is_set("override_special") {
        planned.requires_replace.retain(|path| *path != Path::root().attr("override_special"));
    }
    Ok(())
}

fn create(_: &Run<'_>, planned: &Value) -> Outcome {
    let (mut drawn, mut allowed) = (Vec::new(), Vec::new());
    for (switch, min, members) in CLASSES {
        let own = Some(planned.text("override_special"))
            .filter(|it| switch == "special" && !it.is_empty());
        let members: Vec<char> = own.unwrap_or(members).chars().collect();
        for _ in 0..planned.size(min) {
            drawn.push(*entropy::pick(&members)?);
        }
        if planned.is_on(switch) {
            allowed.extend(members);
        }
    }
    if allowed.is_empty() {
        return Err(no_class().into());
    }
    while drawn.len() < planned.size("length") {
        drawn.push(*entropy::pick(&allowed)?);
    }
    for last in 1..drawn.len() {
        drawn.swap(last, entropy::below(last + 1)?);
    }
    with_result(planned, &drawn.into_iter().collect::<String>())
}

fn with_result(object: &Value, result: &str) -> Outcome {
    if object.get("bcrypt_hash").is_none() {
        return Ok(object.with_all([("id", result), ("result", result)]));
    }
    Ok(object.with_all([("id", "none"), ("result", result), ("bcrypt_hash", &hash(result)?)]))
}

/// Of the first 72 bytes, which are all that bcrypt reads.
fn hash(password: &str) -> Result<String> {
    let salt = entropy::bytes(16)?.try_into().unwrap_or_default();
    let parts = bcrypt::hash_with_salt(password, BCRYPT_COST, salt)
        .map_err(|error| Diagnostic::error(format!("cannot hash the password: {error}")))?;
    Ok(parts.format_for_version(bcrypt::Version::TwoA))
}

fn import(blank: &Value, id: &str) -> Outcome {
    with_result(&blank.with("length", id.len().into()), id)
}

/// Early imports left the arguments null, and some releases hashed the wrong text.
fn upgrade(old: &Value) -> Outcome {
    let result = old.text("result");
    let digits = Value::from(old.attr("number").as_bool().unwrap_or(true));
    let defaults =
        CLASSES.into_iter().flat_map(|(switch, min, _)| [(switch, true.into()), (min, 0.into())]);
    let missing = defaults
        .chain([("length", Value::from(result.len()))])
        .filter(|(name, _)| !old.is_set(name));
    let new = old.with_all(missing).with_all([("number", digits.clone()), ("numeric", digits)]);
    match old.get("bcrypt_hash").map(|it| bcrypt::verify(result, it.as_str().unwrap_or_default())) {
        None | Some(Ok(true)) => Ok(new),
        Some(_) => Ok(new.with("bcrypt_hash", hash(result)?.into())),
    }
}
