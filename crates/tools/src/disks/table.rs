//! A partition table, from `parted --machine print`.

use stead_template::{Dict, Value, dict};

pub(super) const UNITS: &[&str] =
    &["B", "KB", "MB", "GB", "TB", "KiB", "MiB", "GiB", "TiB", "s", "%", "cyl", "chs", "compact"];

pub(super) struct Table {
    pub(super) disk: Dict,
    pub(super) partitions: Vec<Dict>,
}

/// `12.5MiB` as a number and a unit.
pub(super) fn measure(text: &str) -> Option<(f64, &str)> {
    let end = text.find(|c: char| !c.is_ascii_digit() && !"-.".contains(c)).unwrap_or(text.len());
    Some((text[..end].parse().ok()?, text[end..].trim()))
}

/// A number, or a cylinder, head and sector.
fn position(text: &str) -> Value {
    match text.split(',').map(str::parse::<i64>).collect::<Vec<_>>()[..] {
        [Ok(cylinder), Ok(head), Ok(sector)] => {
            dict! { "cylinder" => cylinder, "head" => head, "sector" => sector }.into()
        }
        _ => measure(text).map(|(number, _)| number).into(),
    }
}

/// Fields end in `:`, and a record in `;` and a line end. A backslash escapes.
fn records(text: &str) -> Vec<Vec<String>> {
    let fields = |record: &str| {
        let mut fields = vec![String::new()];
        let mut chars = record.chars();
        while let Some(c) = chars.next() {
            match (c, fields.last_mut()) {
                ('\\', Some(field)) => field.extend(chars.next()),
                (':', _) | (_, None) => fields.push(String::new()),
                (_, Some(field)) => field.push(c),
            }
        }
        fields
    };
    text.split_terminator(";\n").skip(1).map(fields).collect()
}

impl Table {
    pub(super) fn parse(text: &str, keeps_case: bool) -> Option<Self> {
        let name = |unit: &str| match UNITS.iter().find(|known| known.eq_ignore_ascii_case(unit)) {
            Some(known) if keeps_case => (*known).to_owned(),
            _ => unit.to_lowercase(),
        };
        let number = |text: &String| text.parse::<i64>().ok();
        let mut records = records(text).into_iter();
        let head = records.next()?;
        let [device, size, _, logical, physical, label, model, ..] = &head[..] else { return None };
        let unit = if size.contains(',') { "chs" } else { measure(size)?.1 };
        let mut disk = dict! {
            "dev" => device, "size" => position(size), "unit" => name(unit), "table" => label,
            "model" => model, "logical_block" => number(logical), "physical_block" => number(physical),
        };
        if matches!(unit, "cyl" | "chs") {
            let [cylinders, heads, sectors, size] = &records.next()?[..] else { return None };
            let (size, unit) = measure(size)?;
            let geometry = dict! {
                "cylinders" => number(cylinders), "heads" => number(heads), "sectors" => number(sectors),
                "cyl_size" => size, "cyl_size_unit" => name(unit),
            };
            disk.insert("chs_info", geometry);
        }
        let partition = |mut fields: Vec<String>| {
            let size = if unit == "chs" || fields.len() < 4 {
                "".into()
            } else {
                position(&fields.remove(3))
            };
            let [num, begin, end, fstype, label, flags] = &fields[..] else { return None };
            Some(dict! {
                "num" => number(num), "begin" => position(begin), "end" => position(end), "size" => size,
                "fstype" => fstype, "name" => label, "unit" => name(unit),
                "flags" => flags.split(", ").filter(|flag| !flag.is_empty()).collect::<Value>(),
            })
        };
        Some(Self { disk, partitions: records.map(partition).collect::<Option<_>>()? })
    }

    pub(super) fn partition(&self, number: i64) -> Option<&Dict> {
        self.partitions.iter().find(|partition| partition.get("num") == Some(&number.into()))
    }
}
