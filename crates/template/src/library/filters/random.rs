use crate::error::Result;
use crate::library::{Builtin, Call, ok};
use crate::{Random, Value};

pub(super) const FILTERS: &[Builtin] = &[
    Builtin::shallow("random", "start step seed", random),
    Builtin::shallow("shuffle", "seed", |call| {
        let Ok(items) = call.items() else { return ok(&call.input) };
        let mut items = items.to_vec();
        Random::new(call.given("seed"))?.shuffle(&mut items)?;
        ok(items)
    }),
];

fn random(call: &Call<'_>) -> Result<Value> {
    let mut random = Random::new(call.given("seed"))?;
    let (start, step) = (call.integer("start")?.unwrap_or(0), call.integer("step")?.unwrap_or(0));
    let Some(end) = call.input.as_int() else {
        if start != 0 || step != 0 {
            return Err(crate::Error::new("`start` and `step` go only with a number"));
        }
        let items = call.items()?;
        return ok(&items[random.index(items.len())?]);
    };
    let stride = step.unsigned_abs().max(1);
    let count = if end <= start || step < 0 { 0 } else { end.abs_diff(start).div_ceil(stride) };
    ok(start.wrapping_add_unsigned(stride * random.below(count)?))
}
