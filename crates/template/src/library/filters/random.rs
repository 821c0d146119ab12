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
    Builtin::new("community.general.random_mac", "seed", random_mac),
];

/// The input is the start of the address.
fn random_mac(call: &Call<'_>) -> Result<Value> {
    const LOWEST: u64 = 1 << 36;
    let prefix = call.str()?.to_lowercase();
    let given: Vec<&str> = prefix.split(':').collect();
    let is_byte = |part: &&str| part.len() == 2 && part.bytes().all(|it| it.is_ascii_hexdigit());
    if given.len() > 5 || !given.iter().all(is_byte) {
        return Err(crate::Error::new("the start must be one to five bytes, such as 52:54:00"));
    }
    let digits = format!("{:x}", LOWEST + Random::new(call.given("seed"))?.below(15 * LOWEST)?);
    let rest = (0..6 - given.len()).map(|at| &digits[at * 2..at * 2 + 2]);
    ok(given.iter().copied().chain(rest).collect::<Vec<_>>().join(":"))
}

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
