//! How a container differs from its task, and what would put that right.

use serde_json::{Map, Value as Json, json};
use stead_module::{Args, Failure, Spec};

use super::convert::ports;
use super::fields::{FIELDS, Field};
use super::seen::Seen;
use super::wanted::Wanted;
use crate::Result;
use crate::compare::{Comparison, Differences, Shape, agrees, covers, entries, items};
use crate::engine::text;
use crate::units::is_for_platform;

/// `comparisons`, under the arguments' main names.
pub(super) struct Comparisons(Vec<(&'static str, Comparison)>);

#[derive(Default)]
pub(super) struct Drift {
    pub(super) differences: Differences,
    pub(super) needs_new: bool,
    /// Settings that change in place.
    pub(super) updates: Map<String, Json>,
    pub(super) leaves: Vec<String>,
    pub(super) joins: Vec<(String, Json)>,
}

impl Comparisons {
    pub(super) fn new(args: &Args, spec: &Spec) -> Result<Self> {
        let wrong = |fault: String| {
            Failure::from(args.error("comparisons", format!("`comparisons`: {fault}")))
        };
        let read = |key: &str, value: &str| {
            let name =
                if key == "*" { Some("*") } else { spec.arg(key).map(stead_module::Arg::name) };
            let shape = match name {
                Some("*" | "image" | "platform") => Some(Shape::Single),
                Some("networks") => Some(Shape::Set),
                _ => FIELDS
                    .iter()
                    .find(|field| Some(field.arg.name()) == name)
                    .map(|field| field.shape),
            };
            let (name, shape) = name
                .zip(shape)
                .ok_or_else(|| wrong(format!("`{key}` is not a setting of a container")))?;
            match value {
                "strict" => Ok((name, Comparison::Strict)),
                "ignore" => Ok((name, Comparison::Ignore)),
                "allow_more_present" if shape != Shape::Single => Ok((name, Comparison::AllowMore)),
                _ => Err(wrong(format!("`{key}` cannot be compared by `{value}`"))),
            }
        };
        let given = args.dict("comparisons").into_iter().flatten();
        given
            .map(|(key, value)| read(&key.to_string(), &value.to_string()))
            .collect::<Result<_>>()
            .map(Self)
    }

    fn of(&self, name: &str, shape: Shape) -> Comparison {
        let given =
            |name| self.0.iter().find(|(key, _)| *key == name).map(|(_, comparison)| *comparison);
        given(name).or_else(|| given("*")).unwrap_or(match shape {
            _ if name == "stop_timeout" => Comparison::Ignore,
            Shape::Single | Shape::List => Comparison::Strict,
            Shape::Set | Shape::Map => Comparison::AllowMore,
        })
    }
}

impl Drift {
    pub(super) fn of(
        args: &Args,
        comparisons: &Comparisons,
        wanted: &Wanted,
        seen: &Seen,
        container: &Json,
    ) -> Result<Self> {
        let mut drift = Self::default();
        let by_own = args.text("image_comparison") == "current-image" || !args.is_given("image");
        let image = if by_own { &seen.own_image } else { &seen.image };
        let image = image.as_ref().map_or(&Json::Null, |image| &image["Config"]);
        for field in FIELDS {
            let (name, comparison) =
                (field.arg.name(), comparisons.of(field.arg.name(), field.shape));
            let (now, expected) = sides(args, field, (container, &wanted.settings), image);
            if expected.is_null() || agrees(&now, &expected, field.shape, comparison) {
                continue;
            }
            if name == "labels"
                && comparison == Comparison::Strict
                && args.text("image_label_mismatch") == "fail"
                && let Some((label, _)) =
                    entries(&image["Labels"]).find(|(label, _)| expected.get(label).is_none())
            {
                return Err(args
                    .error(
                        "labels",
                        format!("the label `{label}` comes from the image, and cannot be removed"),
                    )
                    .into());
            }
            drift.differences.add(name, now, expected);
            drift.needs_new |= !field.is_live;
            drift.updates.extend(
                field
                    .is_live
                    .then(|| (field.place.1.to_owned(), field.of(&wanted.settings).clone())),
            );
        }
        // The daemon checks a memory limit against the swap limit, so these go together.
        if !drift.updates.is_empty() {
            let live = FIELDS
                .iter()
                .filter(|field| field.is_live && !field.of(&wanted.settings).is_null());
            drift.updates.extend(
                live.map(|field| (field.place.1.to_owned(), field.of(&wanted.settings).clone())),
            );
        }
        drift.compare_image(args, comparisons, seen, container);
        match comparisons.of("networks", Shape::Set) {
            Comparison::Ignore => {}
            comparison => drift.compare_networks(args, comparison, wanted, container),
        }
        Ok(drift)
    }

    /// What is left to do for one that has just been made.
    pub(super) fn of_new(
        args: &Args,
        comparisons: &Comparisons,
        wanted: &Wanted,
        container: &Json,
    ) -> Self {
        let mut drift = Self::default();
        drift.compare_networks(args, comparisons.of("networks", Shape::Set), wanted, container);
        drift
    }

    fn compare_image(
        &mut self,
        args: &Args,
        comparisons: &Comparisons,
        seen: &Seen,
        container: &Json,
    ) {
        let mut renew = |name, now: &Json, wanted: Json| {
            self.differences.add(name, now, wanted);
            self.needs_new = true;
        };
        if let Some(name) = args
            .str("image")
            .filter(|_| comparisons.of("image", Shape::Single) == Comparison::Strict)
        {
            let id = seen.image.as_ref().map_or_else(|| name.into(), |image| image["Id"].clone());
            if id != container["Image"] {
                renew("image", &container["Image"], id);
            }
            if args.text("image_name_mismatch") == "recreate"
                && container["Config"]["Image"] != name
            {
                renew("image_name", &container["Config"]["Image"], name.into());
            }
        }
        if let Some((platform, image)) = args.str("platform").zip(seen.own_image.as_ref())
            && comparisons.of("platform", Shape::Single) == Comparison::Strict
            && !is_for_platform(image, platform)
        {
            renew("platform", &image["Architecture"], platform.into());
        }
    }

    fn compare_networks(
        &mut self,
        args: &Args,
        comparison: Comparison,
        wanted: &Wanted,
        container: &Json,
    ) {
        let joined = &container["NetworkSettings"]["Networks"];
        for (name, endpoint) in &wanted.networks {
            let fits = |now: &Json| {
                ["IPAMConfig", "MacAddress"].iter().all(|key| covers(&now[key], &endpoint[key]))
                    && ["Aliases", "Links"].iter().all(|key| {
                        agrees(&now[key], &endpoint[key], Shape::Set, Comparison::AllowMore)
                    })
            };
            if !joined.get(name).is_some_and(fits) {
                self.differences.add(&format!("network.{name}"), &joined[name], endpoint);
                self.leaves.extend(joined.get(name).map(|_| name.clone()));
                self.joins.push((name.clone(), endpoint.clone()));
            }
        }
        let purges = comparison == Comparison::Strict && args.is_given("networks");
        for (name, now) in entries(joined)
            .filter(|(name, _)| purges && wanted.networks.iter().all(|other| other.0 != **name))
        {
            self.differences.add(&format!("network.{name}"), now, Json::Null);
            self.leaves.push(name.clone());
        }
    }
}

/// A setting as the container has it, and as it would be with what the image adds.
fn sides(
    args: &Args,
    field: &Field,
    (container, settings): (&Json, &Json),
    image: &Json,
) -> (Json, Json) {
    let (now, wanted) = (field.of(container), field.of(settings));
    let merged = |base: &Json| {
        entries(base)
            .chain(entries(wanted))
            .map(|(key, value)| (key.clone(), value.clone()))
            .collect::<Json>()
    };
    let part = |key: &str| {
        (
            now[key].clone(),
            if args.is_given(field.arg.name()) { wanted[key].clone() } else { Json::Null },
        )
    };
    let single_ports = |json: &Json| {
        let all = entries(json).flat_map(|(range, _)| ports(range).unwrap_or_default());
        all.map(|port| (port, json!({}))).collect::<Json>()
    };
    let expected = match (field.arg.name(), field.place.1) {
        ("log_driver", _) => return part("Type"),
        ("log_options", _) => return part("Config"),
        ("restart_policy", _) => return part("Name"),
        ("restart_retries", _) => return part("MaximumRetryCount"),
        (_, "ExposedPorts") => {
            return (single_ports(now), single_ports(&merged(&image["ExposedPorts"])));
        }
        (_, "Healthcheck") if now.is_null() => return (json!({"Test": ["NONE"]}), wanted.clone()),
        (_, "NetworkMode") if wanted == "default" && now == "bridge" => Json::Null,
        (_, "Cmd") if *wanted == json!([]) && !now.is_null() => image["Cmd"].clone(),
        (_, "Labels") if !wanted.is_null() && args.text("image_label_mismatch") == "ignore" => {
            merged(&image["Labels"])
        }
        (_, "Volumes") => merged(&image["Volumes"]),
        (_, "Binds") => items(wanted).into(),
        (_, "Env") => {
            let name = |variable: &Json| text(variable).split('=').next().map(str::to_owned);
            let inherited = items(&image["Env"])
                .iter()
                .filter(|old| items(wanted).iter().all(|new| name(new) != name(old)));
            inherited.chain(items(wanted)).cloned().collect()
        }
        _ => wanted.clone(),
    };
    (now.clone(), expected)
}
