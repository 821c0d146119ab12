//! `compose`, `groups` and `keyed_groups`, which inventory plugins share.

use stead_core::{Diagnostic, Result};
use stead_template::{Dict, Value};

use crate::{Arg, Args, InventoryContext, Kind, Listing};

const KEYED_GROUP: &[Arg] = &[
    Arg::raw("key").required(),
    Arg::str("prefix").default(""),
    Arg::str("separator").default("_"),
    Arg::str("parent_group"),
    Arg::str("default_value"),
    Arg::bool("trailing_separator"),
];

/// Variables and groups that the user derives from what a plugin found.
pub struct Constructed<'a> {
    options: &'a Args,
    context: &'a dyn InventoryContext,
}

impl<'a> Constructed<'a> {
    /// The options to add to the plugin's spec.
    pub const ARGS: &'static [Arg] = &[
        Arg::dict("compose"),
        Arg::dict("groups"),
        Arg::list("keyed_groups", Kind::Dict).options(KEYED_GROUP),
        Arg::bool("strict").default("false"),
        Arg::bool("leading_separator").default("true"),
        Arg::bool("use_extra_vars").default("false").unsupported(),
    ];

    pub fn new(options: &'a Args, context: &'a dyn InventoryContext) -> Self {
        Self { options, context }
    }

    /// Only the variables. One of them does not see another.
    pub fn compose(&self, listing: &mut Listing, host: &str) -> Result<()> {
        let found = listing.host(host).clone();
        for (name, expression) in self.options.dict("compose").into_iter().flatten() {
            if let Some(value) = self.evaluate(expression, host, &found)? {
                listing.host(host).insert(name.clone(), value);
            }
        }
        Ok(())
    }

    /// The variables, then the groups. Call it once the plugin has set the host's own variables.
    pub fn apply(&self, listing: &mut Listing, host: &str) -> Result<()> {
        self.compose(listing, host)?;
        let vars = listing.host(host).clone();
        for (group, condition) in self.options.dict("groups").into_iter().flatten() {
            if self.evaluate(condition, host, &vars)?.is_some_and(|value| value.is_truthy()) {
                listing.add_to_group(&Listing::safe_group_name(&group.to_string()), host);
            }
        }
        for keyed in self.options.list("keyed_groups").iter().filter_map(Value::as_dict) {
            self.add_to_keyed_groups(listing, keyed, host, &vars)?;
        }
        Ok(())
    }

    /// `None` for an expression that fails, unless the user asked to be strict.
    fn evaluate(&self, expression: &Value, host: &str, vars: &Dict) -> Result<Option<Value>> {
        let Value::Str(text) = expression else { return Ok(Some(expression.clone())) };
        match self.context.evaluate(text, &vars.clone().with("inventory_hostname", host)) {
            Ok(value) => Ok(Some(value)),
            Err(error) if self.options.flag("strict") => Err(error.context(format!("host {host}"))),
            Err(_) => Ok(None),
        }
    }

    fn add_to_keyed_groups(
        &self,
        listing: &mut Listing,
        keyed: &Dict,
        host: &str,
        vars: &Dict,
    ) -> Result<()> {
        let text = |name| keyed.get(name).and_then(Value::as_str);
        let expression = keyed.get("key").unwrap_or(&Value::None);
        let Some(key) = self.evaluate(expression, host, vars)? else { return Ok(()) };
        let (prefix, separator) = (text("prefix").unwrap_or(""), text("separator").unwrap_or("_"));
        let or_default = |value: &Value| match (value.to_string(), text("default_value")) {
            (name, Some(default)) if name.is_empty() || value.is_none() => default.to_owned(),
            (name, _) => name,
        };
        let bare = keyed.get("trailing_separator").and_then(Value::as_bool) == Some(false);
        let names: Vec<String> = match &key {
            Value::List(items) => items.iter().map(or_default).collect(),
            Value::Dict(pairs) => pairs
                .iter()
                .map(|(name, value)| match or_default(value) {
                    value if value.is_empty() && bare => name.to_string(),
                    value => format!("{name}{separator}{value}"),
                })
                .collect(),
            _ if key.is_truthy() || text("default_value").is_some() => vec![or_default(&key)],
            _ if self.options.flag("strict") => {
                return Err(Diagnostic::error(format!(
                    "the key `{expression}` is empty for {host}"
                )));
            }
            _ => Vec::new(),
        };
        let leads = !prefix.is_empty() || self.options.flag("leading_separator");
        let separator = if leads { separator } else { "" };
        for name in names {
            let group = Listing::safe_group_name(&format!("{prefix}{separator}{name}"));
            listing.add_to_group(&group, host);
            if let Some(parent) = text("parent_group") {
                listing.add_child(&Listing::safe_group_name(parent), &group);
            }
        }
        Ok(())
    }
}
