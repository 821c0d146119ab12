//! Jinja's tests: what follows `is`.

mod files;
mod results;
pub(super) mod version;

use stead_core::Diagnostic;

use super::filters::{compile, urls};
use super::methods::string;
use super::{Builtin, Call, Family, ok};
use crate::Value;
use crate::error::Result;
use crate::eval::operators;
use crate::syntax::{Arithmetic, Comparison};
use crate::value::Kind;

pub(super) const ALL: &[&[Builtin]] = &[
    TYPES,
    COMPARISONS,
    TEXT,
    files::TESTS,
    results::TESTS,
    version::TESTS,
    super::network::tests::TESTS,
];

const TYPES: &[Builtin] = &[
    Builtin::raw("defined", "", |call| ok(!call.input.is_undefined()?)),
    Builtin::raw("undefined", "", |call| ok(call.input.is_undefined()?)),
    Builtin::raw("none", "", |call| ok(call.input.defined()?.is_none())),
    Builtin::shallow("boolean", "", |call| ok(call.input.as_bool().is_some())),
    Builtin::shallow("true", "", |call| ok(call.input.as_bool() == Some(true))),
    Builtin::shallow("false", "", |call| ok(call.input.as_bool() == Some(false))),
    Builtin::shallow("integer", "", |call| ok(call.input.as_int().is_some())),
    Builtin::shallow("float", "", |call| ok(matches!(call.input, Value::Float(_)))),
    Builtin::shallow("number", "", |call| ok(call.input.number().is_some())),
    Builtin::shallow("nan isnan", "", |call| ok(call.input.as_float().is_some_and(f64::is_nan))),
    Builtin::shallow("string", "", |call| ok(call.input.as_str().is_some())),
    Builtin::raw("mapping", "", |call| ok(call.input.defined()?.type_name() == "dict")),
    Builtin::raw("iterable sequence", "", |call| {
        ok(["str", "list", "dict"].contains(&call.input.defined()?.type_name()))
    }),
    Builtin::shallow("callable", "", |call| {
        ok(matches!(call.input.as_object(), Some(Kind::Macro(_))))
    }),
    // No value is marked as HTML.
    Builtin::shallow("escaped", "", |_| ok(false)),
    Builtin::raw("vault_encrypted", "", |call| {
        ok(call.input.ciphertext().is_some() || call.input.defined().map(|_| false)?)
    }),
    Builtin::shallow("truthy", "convert_bool", |call| ok(is_truthy(call))),
    Builtin::shallow("falsy", "convert_bool", |call| ok(!is_truthy(call))),
    Builtin::new("filter", "", |call| ok(Family::Filter.find(&call.text()).is_ok())),
    Builtin::new("test", "", |call| ok(Family::Test.find(&call.text()).is_ok())),
];

const COMPARISONS: &[Builtin] = &[
    Builtin::shallow("equalto eq ==", "other", |call| compare(call, Comparison::Equal)),
    Builtin::shallow("ne !=", "other", |call| compare(call, Comparison::NotEqual)),
    Builtin::shallow("lessthan lt <", "other", |call| compare(call, Comparison::Less)),
    Builtin::shallow("le <=", "other", |call| compare(call, Comparison::LessOrEqual)),
    Builtin::shallow("greaterthan gt >", "other", |call| compare(call, Comparison::Greater)),
    Builtin::shallow("ge >=", "other", |call| compare(call, Comparison::GreaterOrEqual)),
    Builtin::raw("in", "other", |call| compare(call, Comparison::In)),
    Builtin::raw("contains", "value", |call| {
        ok(operators::contains(&call.input, call.need("value")?.defined()?)?)
    }),
    Builtin::shallow("sameas", "other", |call| {
        let (left, right) = (&call.input, call.need("other")?);
        ok(left.type_name() == right.type_name()
            && left.identity() == right.identity()
            && left == right)
    }),
    Builtin::new("odd", "", |call| ok(remainder(call, &2.into())? == Value::Int(1))),
    Builtin::new("even", "", |call| ok(remainder(call, &2.into())? == Value::Int(0))),
    Builtin::new("divisibleby", "num", |call| {
        ok(remainder(call, call.need("num")?)? == Value::Int(0))
    }),
    Builtin::new("subset issubset", "other", |call| is_subset(&call.input, call.need("other")?)),
    Builtin::new("superset issuperset", "other", |call| {
        is_subset(call.need("other")?, &call.input)
    }),
    Builtin::new("any", "", |call| ok(call.items()?.iter().any(Value::is_truthy))),
    Builtin::new("all", "", |call| ok(call.items()?.iter().all(Value::is_truthy))),
];

const TEXT: &[Builtin] = &[
    Builtin::new("lower", "", string::is_lower),
    Builtin::new("upper", "", string::is_upper),
    Builtin::new("match", "pattern ignorecase multiline", |call| matches(call, "match")),
    Builtin::new("search", "pattern ignorecase multiline", |call| matches(call, "search")),
    Builtin::new("regex", "pattern ignorecase multiline match_type", |call| {
        let how = call.choice("match_type", &["search", "match", "fullmatch"]).map_err(|_| {
            let error = Diagnostic::error("Invalid match_type specified.");
            error.hint("use search, match or fullmatch")
        });
        matches(call, how?)
    }),
    Builtin::new("uri", "schemes", |call| ok(is_uri(call)?)),
    Builtin::new("url", "schemes", |call| {
        let parts = urls::split(&call.text());
        let is_located =
            parts.get("netloc").is_some_and(Value::is_truthy) || call.text().starts_with("file:");
        ok(is_uri(call)? && is_located)
    }),
    Builtin::new("urn", "", |call| ok(call.text().to_lowercase().starts_with("urn:"))),
];

fn is_truthy(call: &Call<'_>) -> bool {
    call.input.to_bool().filter(|_| call.flag("convert_bool")).unwrap_or(call.input.is_truthy())
}

fn compare(call: &Call<'_>, comparison: Comparison) -> Result<Value> {
    ok(operators::compare(comparison, call.input.defined()?, call.need("other")?)?)
}

fn remainder(call: &Call<'_>, divisor: &Value) -> Result<Value> {
    operators::arithmetic(Arithmetic::Remainder, &call.input, divisor)
}

fn is_subset(part: &Value, whole: &Value) -> Result<Value> {
    let whole = operators::items(whole)?;
    ok(operators::items(part)?.iter().all(|item| whole.contains(item)))
}

fn matches(call: &Call<'_>, how: &str) -> Result<Value> {
    let (pattern, text) = (call.string("pattern")?.unwrap_or_default(), call.text());
    let regex = match how {
        "fullmatch" => compile(call, &format!(r"\A(?:{pattern})\Z"))?,
        _ => compile(call, pattern)?,
    };
    ok(if how == "match" { regex.match_start(&text)?.is_some() } else { regex.is_found(&text)? })
}

fn is_uri(call: &Call<'_>) -> Result<bool> {
    let parts = urls::split(&call.text());
    let scheme = parts.get("scheme").unwrap_or(&Value::None);
    call.given("schemes").map_or(Ok(true), |schemes| operators::contains(schemes, scheme))
}
