//! Inventories in TOML form, which have YAML's shape but list their children by name.

use std::sync::Arc;

use stead_core::{Diagnostic, Result, Source};
use stead_module::Listing;
use stead_template::{Dict, Str, Value};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

pub(crate) fn parse(source: &Arc<Source>) -> Result<Listing> {
    let document = DeTable::parse(source.text()).map_err(|error| {
        Diagnostic::error(format!("invalid TOML: {}", error.message()))
            .at(&source.span(error.span().unwrap_or_default()))
    })?;
    let mut groups = table(document.get_ref(), source)?;
    for group in groups.entries_mut().values_mut().filter_map(Value::as_dict_mut) {
        if let Some(Value::List(names)) = group.get("children") {
            let children: Dict = names.iter().map(|name| (name, Value::None)).collect();
            group.insert("children", children);
        }
    }
    crate::yaml::parse(&groups)
}

/// In the order of the file, which is the order of the hosts.
fn table(table: &DeTable<'_>, source: &Arc<Source>) -> Result<Dict> {
    let mut entries: Vec<_> = table.iter().collect();
    entries.sort_by_key(|(key, _)| key.span().start);
    let located = |key: &Spanned<std::borrow::Cow<'_, str>>| {
        Str::located(&**key.get_ref(), source.span(key.span()))
    };
    entries.into_iter().map(|(key, item)| Ok((located(key), value(item, source)?))).collect()
}

fn value(item: &Spanned<DeValue<'_>>, source: &Arc<Source>) -> Result<Value> {
    let span = source.span(item.span());
    let out_of_range = || Diagnostic::error("this number is out of range").at(&span);
    Ok(match item.get_ref() {
        DeValue::String(text) => Str::trusted(&**text, span).into(),
        DeValue::Datetime(date) => Value::date(&date.to_string())
            .unwrap_or_else(|| Str::trusted(date.to_string(), span).into()),
        DeValue::Integer(number) => {
            i64::from_str_radix(number.as_str(), number.radix()).map_err(|_| out_of_range())?.into()
        }
        DeValue::Float(number) => {
            number.as_str().parse::<f64>().map_err(|_| out_of_range())?.into()
        }
        DeValue::Boolean(truth) => (*truth).into(),
        DeValue::Array(items) => {
            items.iter().map(|item| value(item, source)).collect::<Result<_>>()?
        }
        DeValue::Table(entries) => table(entries, source)?.into(),
    })
}
