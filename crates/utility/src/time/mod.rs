//! hashicorp/time.

mod functions;
mod moment;

use stead_hcl::{Name, Path, Type, Value, parse_duration};
use stead_provider::schema::{Field, number, string};
use stead_provider::{PlanRequest, Planned, Schema};

use self::moment::Moment;
use crate::fields::{
    Attributes, Fields, at_least, at_least_one, bad_id, results, schema, string_map, whole, wrong,
};
use crate::run::Run;
use crate::table::{Outcome, Resource, Table};

const PARTS: [&str; 7] = ["year", "month", "day", "hour", "minute", "second", "unix"];

/// In the order of an ID to import. They are added in the order of their names.
const OFFSETS: [&str; 6] = [
    "offset_years",
    "offset_months",
    "offset_days",
    "offset_hours",
    "offset_minutes",
    "offset_seconds",
];

/// In the order of an ID to import. Of those that are set, the last by name counts.
const ROTATIONS: [&str; 6] = [
    "rotation_years",
    "rotation_months",
    "rotation_days",
    "rotation_hours",
    "rotation_minutes",
    "rotation_rfc3339",
];

const SLEEPS: [&str; 2] = ["create_duration", "destroy_duration"];

pub(crate) fn table() -> Table {
    let start = || ("rfc3339", time().replaces());
    let base = vec![("base_rfc3339", time()), ("rfc3339", string().read_only())];
    let offset = timed([base, OFFSETS.map(|name| (name, whole())).into()].concat());
    let period = |name| (name, if name == "rotation_rfc3339" { time() } else { at_least(1) });
    let rotating = timed(ROTATIONS.map(period).into_iter().chain([start()]).collect());
    let duration = string().check(|value| {
        let text = value.as_str().unwrap_or_default();
        let unit = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
        let is_valid = matches!(unit, "ms" | "s" | "m" | "h") && parse_duration(text).is_some();
        if is_valid { Ok(()) } else { Err("must be a number and one of ms, s, m and h".to_owned()) }
    });
    let sleep = schema([SLEEPS.map(|name| (name, duration.clone())).into(), common()]);
    functions::add(Table::default())
        .resource("time_static", timed(vec![start()]), STATIC)
        .resource("time_offset", offset, OFFSET)
        .resource("time_rotating", rotating, ROTATING)
        .resource("time_sleep", sleep, SLEEP)
}

fn time() -> Field {
    string().computed().check(|value| {
        let moment = value.as_str().and_then(Moment::parse);
        moment.map(drop).ok_or_else(|| "must be a time such as 2025-01-31T08:00:00Z".to_owned())
    })
}

fn common() -> Fields {
    vec![("id", string().read_only()), ("triggers", string_map().replaces())]
}

fn timed(own: Fields) -> Schema {
    schema([own, common(), results(number(), &PARTS)]).state_only()
}

/// `object` with the parts of `shown`, and with the time that it starts from in `id` and `name`.
fn filled(object: &Value, name: &str, shown: impl Fn(Moment) -> Outcome<Moment>) -> Outcome {
    let start = Moment::parse(object.text(name)).unwrap_or_else(Moment::now);
    let written = object.attr(name).as_str().map_or_else(|| start.to_string(), str::to_owned);
    Ok(object
        .with_all(shown(start)?.parts())
        .with_all([("id", start.to_string()), (name, written)]))
}

fn shifted(moment: Moment, object: &Value, name: &str) -> Outcome<Moment> {
    let unit = name.rsplit('_').next().unwrap_or_default();
    moment.add(unit, object.int(name)).ok_or_else(|| wrong(name, "reaches too far"))
}

/// An import gives an empty map, which must not cost the object if the files have none.
fn keep_without_triggers(request: &PlanRequest<'_>, planned: &mut Planned) {
    let has_none = |object: &Value| {
        let triggers = object.attr("triggers");
        triggers.is_null() || triggers.count() == Some(0)
    };
    if request.prior.is_some_and(|it| has_none(&it.value)) && has_none(request.config) {
        planned.requires_replace.retain(|path| *path != Path::root().attr("triggers"));
    }
}

fn with_empty_triggers(blank: &Value) -> Value {
    blank.with("triggers", Value::map::<Name>(Type::String, []))
}

/// An update keeps its start, so its results are known as soon as its arguments are.
fn plan_update(
    request: &PlanRequest<'_>,
    planned: &mut Planned,
    fill: fn(&Value) -> Outcome,
) -> Outcome<()> {
    keep_without_triggers(request, planned);
    let value = &mut planned.object.value;
    if request.prior.is_none_or(|prior| prior.value == *value) {
        return Ok(());
    }
    if request.config.is_wholly_known() {
        *value = fill(value)?;
        return Ok(());
    }
    let derived = if value.get("base_rfc3339").is_some() { "rfc3339" } else { "rotation_rfc3339" };
    let open = PARTS.into_iter().chain([derived, "id"]).filter(|name| !request.config.is_set(name));
    *value = value.with_all(open.map(|name| (name, Value::unknown(value.attr(name).ty()))));
    Ok(())
}

/// Reads `START,COUNT,COUNT…`, in which a count may be empty.
fn imported(blank: &Value, id: &str, start: &str, counts: &[&str], form: &str) -> Outcome {
    let mut parts = id.split(',');
    let time = parts.next().and_then(Moment::parse).ok_or_else(|| bad_id(form))?;
    let mut object = with_empty_triggers(blank).with(start, time.to_string().into());
    if parts.clone().count() != counts.len()
        || !counts.is_empty() && parts.clone().all(str::is_empty)
    {
        return Err(bad_id(form));
    }
    for (name, text) in counts.iter().zip(parts).filter(|(_, text)| !text.is_empty()) {
        object = object.with(*name, text.parse::<i64>().map_err(|_| bad_id(form))?.into());
    }
    Ok(object)
}

const STATIC: Resource = Resource {
    plan: |_, request, planned| {
        keep_without_triggers(request, planned);
        let value = &mut planned.object.value;
        if request.prior.is_none() && value.attr("rfc3339").as_str().is_some() {
            *value = fill_static(value)?;
        }
        Ok(())
    },
    import: |blank, id| fill_static(&imported(blank, id, "rfc3339", &[], "a time")?),
    ..Resource::made_by(|_, planned| fill_static(planned))
};

fn fill_static(object: &Value) -> Outcome {
    let object = filled(object, "rfc3339", Ok)?;
    Ok(object.with("id", object.attr("rfc3339").clone()))
}

const OFFSET: Resource = Resource {
    check: |config| at_least_one(config, &OFFSETS),
    plan: |_, request, planned| plan_update(request, planned, fill_offset),
    import: |blank, id| {
        let form = "`BASE,YEARS,MONTHS,DAYS,HOURS,MINUTES,SECONDS`";
        fill_offset(&imported(blank, id, "base_rfc3339", &OFFSETS, form)?)
    },
    ..Resource::made_by(|_, planned| fill_offset(planned))
};

fn fill_offset(object: &Value) -> Outcome {
    let mut names = OFFSETS;
    names.sort_unstable();
    filled(object, "base_rfc3339", |base| {
        names.iter().try_fold(base, |it, name| shifted(it, object, name))
    })
}

const ROTATING: Resource = Resource {
    check: |config| at_least_one(config, &ROTATIONS),
    plan: |_, request, planned| {
        let value = &mut planned.object.value;
        let is_changed =
            |name| request.prior.is_some_and(|it| it.value.attr(name) != value.attr(name));
        if ROTATIONS.into_iter().any(is_changed) && !request.config.is_set("rotation_rfc3339") {
            *value = value.with("rotation_rfc3339", Value::null(Type::String));
        }
        plan_update(request, planned, fill_rotating)
    },
    read: |_, prior| {
        let end = Moment::parse(prior.text("rotation_rfc3339"));
        Ok(end.is_none_or(|end| Moment::now().unix() < end.unix()).then(|| prior.clone()))
    },
    import: |blank, id| {
        let form = "`BASE,YEARS,MONTHS,DAYS,HOURS,MINUTES` or `BASE,ROTATION`";
        let object = match id.split_once(',').filter(|(_, end)| Moment::parse(end).is_some()) {
            Some((base, end)) => {
                imported(blank, base, "rfc3339", &[], form)?.with("rotation_rfc3339", end.into())
            }
            None => imported(blank, id, "rfc3339", &ROTATIONS[..5], form)?,
        };
        fill_rotating(&object)
    },
    ..Resource::made_by(|_, planned| fill_rotating(planned))
};

fn fill_rotating(object: &Value) -> Outcome {
    let is_given = |name: &&str| object.is_set(name) && !object.attr(name).is_unknown();
    let name = ROTATIONS.into_iter().filter(is_given).max().unwrap_or("rotation_rfc3339");
    let written = Moment::parse(object.text("rotation_rfc3339"));
    let end = |start| match name {
        "rotation_rfc3339" => written.ok_or_else(|| wrong(name, "or a period must be set")),
        period => shifted(start, object, period),
    };
    let object = filled(object, "rfc3339", end)?;
    let start = Moment::parse(object.text("rfc3339")).filter(|_| written.is_none());
    Ok(object
        .with_all(start.map(end).transpose()?.map(|end| ("rotation_rfc3339", end.to_string()))))
}

const SLEEP: Resource = Resource {
    check: |config| at_least_one(config, &SLEEPS),
    plan: |_, request, planned| {
        keep_without_triggers(request, planned);
        Ok(())
    },
    destroy: |run, prior| sleep(run, prior.text("destroy_duration")),
    import: |blank, id| {
        let is_duration = |text: &&str| text.is_empty() || parse_duration(text).is_some();
        let texts = id
            .split_once(',')
            .map(<[_; 2]>::from)
            .filter(|it| id != "," && it.iter().all(is_duration));
        let texts = texts.ok_or_else(|| bad_id("`CREATE_DURATION,DESTROY_DURATION`"))?;
        let object = with_empty_triggers(blank)
            .with_all(SLEEPS.into_iter().zip(texts).filter(|it| !it.1.is_empty()));
        Ok(object.with("id", Moment::now().to_string().into()))
    },
    ..Resource::made_by(|run, planned| {
        sleep(run, planned.text("create_duration"))?;
        Ok(planned.with("id", Moment::now().to_string().into()))
    })
};

fn sleep(run: &Run<'_>, duration: &str) -> Outcome<()> {
    Ok(run.call.cancel.sleep(parse_duration(duration).unwrap_or_default().unsigned_abs())?)
}
