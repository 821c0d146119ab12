//! hashicorp/random.

mod pets;
mod seeded;
mod text;

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use dashu_int::UBig;
use stead_hcl::{Path, Type, Value};
use stead_provider::schema::{number, string};
use stead_provider::{PlanRequest, Planned, Schema};
use uuid::{Builder, Uuid};

use self::seeded::Generator;
use crate::entropy;
use crate::fields::{
    Attributes, Fields, bad_id, between, preset, replacing, results, schema, string_map, strings,
    whole, wrong,
};
use crate::run::Run;
use crate::table::{Outcome, Resource, Step, Table, anything};

/// Of any length or count: a slip of the finger must not take all the memory.
const MOST: i64 = 1 << 24;

pub(crate) fn table() -> Table {
    let id = vec![("byte_length", between(0, MOST).required()), ("prefix", string())];
    let id = kept(id, results(string(), &["id", "b64_url", "b64_std", "hex", "dec"]));
    let range = vec![("min", whole().required()), ("max", whole().required()), ("seed", string())];
    let integer = kept(range, vec![("id", string().read_only()), ("result", number().read_only())]);
    let items = vec![
        ("input", strings().required()),
        ("result_count", between(0, MOST)),
        ("seed", string()),
    ];
    let shuffle =
        kept(items, vec![("id", string().read_only()), ("result", strings().read_only())]);
    let words = vec![
        ("length", preset(between(0, MOST), 2)),
        ("prefix", string()),
        ("separator", preset(string(), "-")),
    ];
    let length = || vec![("length", between(1, MOST).required())];
    let encoded = || results(string().sensitive(), &["base64", "hex"]);
    let uuid = || kept(Vec::new(), results(string(), &["id", "result"]));
    let uuid_from = |create| Resource { import: import_uuid, ..made_by(create) };
    let bytes = Resource { import: import_bytes, ..Resource::made_by(create_bytes) };
    text::add(Table::default())
        .resource("random_id", id, Resource { import: import_id, ..made_by(create_id) })
        .resource(
            "random_integer",
            integer,
            Resource { import: import_integer, ..made_by(create_integer) },
        )
        .resource("random_shuffle", shuffle, made_by(create_shuffle))
        .resource("random_pet", kept(words, results(string(), &["id"])), made_by(pets::create))
        .resource("random_bytes", kept(length(), encoded()), bytes)
        .ephemeral("random_bytes", schema([length(), encoded()]), anything, create_bytes)
        .resource(
            "random_uuid",
            uuid(),
            uuid_from(|_, planned| new_uuid(planned, Uuid::from_bytes)),
        )
        .resource("random_uuid4", uuid(), uuid_from(|_, planned| new_uuid(planned, version_4)))
        .resource("random_uuid7", uuid(), uuid_from(|_, planned| new_uuid(planned, version_7)))
}

/// A value that is kept until an argument or one of its `keepers` changes.
fn kept(arguments: Fields, results: Fields) -> Schema {
    schema([replacing(arguments), results, vec![("keepers", string_map().replaces())]]).state_only()
}

const fn made_by(create: Step) -> Resource {
    Resource {
        plan: |_, request, planned| {
            spare_null_keepers(request, planned);
            Ok(())
        },
        ..Resource::made_by(create)
    }
}

/// Early releases dropped keepers that were null. Their return must not change the value.
fn spare_null_keepers(request: &PlanRequest<'_>, planned: &mut Planned) {
    let Some(prior) = request.prior else { return };
    let (old, new) = (prior.value.attr("keepers"), request.config.attr("keepers"));
    let is_kept = |key: &str, value: &Value| old.get(key).map_or(value.is_null(), |it| it == value);
    if !new.is_unknown()
        && new.as_entries().unwrap_or_default().iter().all(|(key, it)| is_kept(key, it))
        && old.as_entries().unwrap_or_default().iter().all(|(key, _)| new.get(key).is_some())
    {
        planned.requires_replace.retain(|path| *path != Path::root().attr("keepers"));
    }
}

fn create_id(_: &Run<'_>, planned: &Value) -> Outcome {
    Ok(with_id(planned, &entropy::bytes(planned.size("byte_length"))?))
}

fn with_id(object: &Value, bytes: &[u8]) -> Value {
    let id = BASE64_URL_SAFE_NO_PAD.encode(bytes);
    let forms = [
        ("b64_url", id.clone()),
        ("b64_std", BASE64_STANDARD.encode(bytes)),
        ("hex", hex::encode(bytes)),
        ("dec", UBig::from_be_bytes(bytes).to_string()),
    ];
    let prefixed = forms.map(|(name, text)| (name, format!("{}{text}", object.text("prefix"))));
    object.with_all(prefixed).with("id", id.into())
}

fn import_id(blank: &Value, id: &str) -> Outcome {
    let (prefix, encoded) = id.rsplit_once(',').unwrap_or(("", id));
    let bytes = BASE64_URL_SAFE_NO_PAD.decode(encoded);
    let bytes = bytes.map_err(|_| bad_id("the `b64_url` value, or `PREFIX,B64_URL`"))?;
    let object = blank.with_all((!prefix.is_empty()).then_some(("prefix", prefix)));
    Ok(with_id(&object.with("byte_length", bytes.len().into()), &bytes))
}

fn create_integer(_: &Run<'_>, planned: &Value) -> Outcome {
    let (min, max) = (planned.int("min"), planned.int("max"));
    if max < min {
        return Err(wrong("max", "must not be less than `min`"));
    }
    let span = max.checked_sub(min).and_then(|span| span.checked_add(1));
    let span = span.ok_or_else(|| wrong("max", "is too far from `min`"))?;
    let drawn = Generator::new(planned.text("seed"))?.below(span.unsigned_abs());
    let result = min.saturating_add_unsigned(drawn);
    Ok(planned.with("result", result.into()).with("id", result.to_string().into()))
}

fn import_integer(blank: &Value, id: &str) -> Outcome {
    let invalid = || bad_id("`RESULT,MIN,MAX` or `RESULT,MIN,MAX,SEED`");
    let parts: Vec<&str> = id.split(',').collect();
    let ([result, min, max], seed @ ([] | [_])) = parts.split_first_chunk().ok_or_else(invalid)?
    else {
        return Err(invalid());
    };
    let mut object =
        blank.with_all([("id", *result)]).with_all(seed.first().map(|it| ("seed", *it)));
    for (name, text) in [("result", result), ("min", min), ("max", max)] {
        object = object.with(name, text.parse::<i64>().map_err(|_| invalid())?.into());
    }
    Ok(object)
}

fn create_shuffle(_: &Run<'_>, planned: &Value) -> Outcome {
    let input = planned.items("input");
    let count =
        if planned.is_set("result_count") { planned.size("result_count") } else { input.len() };
    let mut generator = Generator::new(planned.text("seed"))?;
    let rounds = std::iter::repeat_with(|| generator.permutation(input.len()));
    let order = rounds.take_while(|round| !round.is_empty()).flatten().take(count);
    let result = Value::list(Type::String, order.map(|index| input[index].clone()));
    Ok(planned.with("result", result).with("id", "-".into()))
}

fn create_bytes(_: &Run<'_>, planned: &Value) -> Outcome {
    Ok(with_bytes(planned, &entropy::bytes(planned.size("length"))?))
}

fn with_bytes(object: &Value, bytes: &[u8]) -> Value {
    object.with_all([("base64", BASE64_STANDARD.encode(bytes)), ("hex", hex::encode(bytes))])
}

fn import_bytes(blank: &Value, id: &str) -> Outcome {
    let bytes = BASE64_STANDARD.decode(id).map_err(|_| bad_id("the bytes in base64"))?;
    Ok(with_bytes(blank, &bytes).with("length", bytes.len().into()))
}

fn new_uuid(planned: &Value, shape: fn([u8; 16]) -> Uuid) -> Outcome {
    let bytes = u128::from(entropy::number()?) << 64 | u128::from(entropy::number()?);
    Ok(with_uuid(planned, shape(bytes.to_be_bytes())))
}

fn version_4(bytes: [u8; 16]) -> Uuid {
    Builder::from_random_bytes(bytes).into_uuid()
}

fn version_7([_, _, _, _, _, _, random @ ..]: [u8; 16]) -> Uuid {
    let now = jiff::Timestamp::now().as_millisecond().unsigned_abs();
    Builder::from_unix_timestamp_millis(now, &random).into_uuid()
}

fn with_uuid(object: &Value, uuid: Uuid) -> Value {
    object.with_all([("id", uuid.to_string()), ("result", uuid.to_string())])
}

fn import_uuid(blank: &Value, id: &str) -> Outcome {
    Ok(with_uuid(blank, id.parse().map_err(|_| bad_id("a UUID"))?))
}
