//! `compose`, `groups` and `keyed_groups`, which inventory plugins share.

use stead_core::{Diagnostic, Result};
use stead_template::{Dict, Value};

use crate::{Arg, Args, InventoryContext, Kind, Listing};

const KEYED_GROUP: &[Arg] = &[
    Arg::raw("key").required(),
    Arg::str("prefix").default(""),
    Arg::str("separator").default("_"),
    Arg::raw("parent_group"),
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
        Self::USE_EXTRA_VARS,
    ];

    pub const USE_EXTRA_VARS: Arg =
        Arg::bool("use_extra_vars").default("false").env(&["ANSIBLE_INVENTORY_USE_EXTRA_VARS"]);

    pub fn new(options: &'a Args, context: &'a dyn InventoryContext) -> Self {
        Self { options, context }
    }

    /// Only the variables. One of them does not see another.
    pub fn compose(&self, listing: &mut Listing, host: &str) -> Result<()> {
        let composed = self.composed(host, listing.host(host))?;
        listing.host(host).extend(composed);
        Ok(())
    }

    /// The variables, then the groups. Call it once the plugin has set the host's own variables.
    pub fn apply(&self, listing: &mut Listing, host: &str) -> Result<()> {
        self.compose(listing, host)?;
        let vars = listing.host(host).clone();
        self.add_to_groups(listing, host, &vars)
    }

    /// The variables that `compose` makes of `vars`.
    pub fn composed(&self, host: &str, vars: &Dict) -> Result<Dict> {
        let (vars, mut composed) = (self.visible(host, vars), Dict::new());
        for (name, expression) in self.options.dict("compose").into_iter().flatten() {
            composed.extend(self.evaluate(expression, host, &vars)?.map(|value| (name, value)));
        }
        Ok(composed)
    }

    /// Puts a host that has `vars` in its `groups` and `keyed_groups`.
    pub fn add_to_groups(&self, listing: &mut Listing, host: &str, vars: &Dict) -> Result<()> {
        let vars = self.visible(host, vars);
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

    fn visible(&self, host: &str, vars: &Dict) -> Dict {
        let mut vars = vars.clone().with("inventory_hostname", host);
        if self.options.flag("use_extra_vars") {
            vars.extend(self.context.extra_vars());
        }
        vars
    }

    fn evaluate(&self, expression: &Value, host: &str, vars: &Dict) -> Result<Option<Value>> {
        let Value::Str(text) = expression else { return Ok(Some(expression.clone())) };
        self.tolerate(self.context.evaluate(text, vars), host)
    }

    /// `None` for a failure, unless the user asked to be strict.
    fn tolerate(&self, result: Result<Value>, host: &str) -> Result<Option<Value>> {
        match result {
            Err(error) if self.options.flag("strict") => Err(error.context(format!("host {host}"))),
            result => Ok(result.ok()),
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
        let trailing = keyed.get("trailing_separator").and_then(Value::as_bool);
        if trailing.is_some() && text("default_value").is_some() {
            let summary = "give only one of `default_value` and `trailing_separator`";
            return Err(self.options.error("keyed_groups", summary));
        }
        let parent = self.context.resolve(keyed.get("parent_group").unwrap_or(&Value::None), vars);
        let Some(parent) = self.tolerate(parent, host)? else { return Ok(()) };
        let bare = trailing == Some(false);
        let names: Vec<String> = match &key {
            Value::List(items) => items.iter().map(or_default).collect(),
            Value::Dict(pairs) => pairs
                .iter()
                .map(|(name, value)| match or_default(value) {
                    text if bare && (text.is_empty() || value.is_none()) => name.to_string(),
                    text => format!("{name}{separator}{text}"),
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
            if parent.is_truthy() {
                listing.add_child(&Listing::safe_group_name(&parent.to_string()), &group);
            }
        }
        Ok(())
    }
}
