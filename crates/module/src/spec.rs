//! What a module or an inventory plugin accepts, as data.

/// The type that an argument is converted to before the module sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Str,
    /// Text. A leading `~` is left for the module, which knows whose home is meant.
    Path,
    Bool,
    Int,
    Float,
    /// Also from comma-separated text, or from a single value.
    List,
    /// Also from JSON or `key=value` text.
    Dict,
    /// Left as it is given.
    Raw,
}

/// One argument. Built in a `const`: `Arg::str("state").default("present").choices(&[…])`.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Arg {
    pub(crate) name: &'static str,
    pub(crate) kind: Kind,
    pub(crate) elements: Kind,
    pub(crate) aliases: &'static [&'static str],
    pub(crate) default: Option<&'static str>,
    pub(crate) choices: &'static [&'static str],
    pub(crate) env: &'static [&'static str],
    pub(crate) options: &'static [Arg],
    pub(crate) required: bool,
    pub(crate) secret: bool,
    pub(crate) support: Support,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Support {
    Full,
    /// Upstream also takes these values.
    Lacks(&'static [&'static str]),
    /// Nothing but the default, if there is one.
    DefaultOnly,
}

impl Arg {
    pub const fn new(name: &'static str, kind: Kind) -> Self {
        Self {
            name,
            kind,
            elements: Kind::Raw,
            aliases: &[],
            default: None,
            choices: &[],
            env: &[],
            options: &[],
            required: false,
            secret: false,
            support: Support::Full,
        }
    }

    pub const fn str(name: &'static str) -> Self {
        Self::new(name, Kind::Str)
    }

    pub const fn path(name: &'static str) -> Self {
        Self::new(name, Kind::Path)
    }

    pub const fn bool(name: &'static str) -> Self {
        Self::new(name, Kind::Bool)
    }

    pub const fn int(name: &'static str) -> Self {
        Self::new(name, Kind::Int)
    }

    pub const fn float(name: &'static str) -> Self {
        Self::new(name, Kind::Float)
    }

    pub const fn list(name: &'static str, elements: Kind) -> Self {
        Self { elements, ..Self::new(name, Kind::List) }
    }

    pub const fn dict(name: &'static str) -> Self {
        Self::new(name, Kind::Dict)
    }

    pub const fn raw(name: &'static str) -> Self {
        Self::new(name, Kind::Raw)
    }

    pub const fn aliases(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    /// Written as text and converted like a user's value: `"false"`, `"30"`, `""` for no items.
    pub const fn default(self, default: &'static str) -> Self {
        Self { default: Some(default), ..self }
    }

    /// The values allowed; for a list, those of its items.
    pub const fn choices(self, choices: &'static [&'static str]) -> Self {
        Self { choices, ..self }
    }

    /// Environment variables to try, in order, when the argument is not given.
    pub const fn env(self, env: &'static [&'static str]) -> Self {
        Self { env, ..self }
    }

    /// The keys of a dictionary, or of each dictionary in a list.
    pub const fn options(self, options: &'static [Arg]) -> Self {
        Self { options, ..self }
    }

    pub const fn required(self) -> Self {
        Self { required: true, ..self }
    }

    /// The value is masked wherever it would be shown.
    pub const fn secret(self) -> Self {
        Self { secret: true, ..self }
    }

    /// Upstream has this argument and we do not: any value but its default is refused.
    pub const fn unsupported(self) -> Self {
        Self { support: Support::DefaultOnly, ..self }
    }

    /// Values that upstream allows beside [`Arg::choices`] and that are refused here.
    pub const fn unsupported_choices(self, values: &'static [&'static str]) -> Self {
        Self { support: Support::Lacks(values), ..self }
    }

    pub fn name(&self) -> &'static str {
        self.name
    }

    pub fn kind(&self) -> Kind {
        self.kind
    }

    pub(crate) fn spellings(&self) -> impl Iterator<Item = &'static str> {
        std::iter::once(self.name).chain(self.aliases.iter().copied())
    }
}

/// A relation between arguments.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Rule {
    Exclusive(&'static [&'static str]),
    OneOf(&'static [&'static str]),
    Together(&'static [&'static str]),
    If { name: &'static str, is: &'static str, then: &'static [&'static str] },
}

/// The names and arguments of a module, or the options of an inventory plugin.
#[derive(Clone, Debug)]
#[must_use]
pub struct Spec {
    pub(crate) names: Vec<&'static str>,
    former: Vec<&'static str>,
    pub(crate) args: Vec<Arg>,
    pub(crate) rules: Vec<Rule>,
    pub(crate) free_form: Option<&'static str>,
    pub(crate) group: Option<&'static str>,
}

impl Spec {
    /// `name` is fully qualified. Its last part alone finds the module too.
    pub fn new(name: &'static str) -> Self {
        Self {
            names: vec![name],
            former: Vec::new(),
            args: Vec::new(),
            rules: Vec::new(),
            free_form: None,
            group: None,
        }
    }

    /// Other and former fully qualified names.
    pub fn also_named(mut self, names: &[&'static str]) -> Self {
        self.names.extend(names);
        self
    }

    /// Names that upstream is giving up. They work, with a notice.
    pub fn formerly(mut self, names: &[&'static str]) -> Self {
        self.former.extend(names);
        self.also_named(names)
    }

    /// What to tell a user who calls the module by this name, if it is a former one.
    pub fn notice_for(&self, name: &str) -> Option<String> {
        let is_renamed = |former: &str| name == last_part(former) && name != self.short_name();
        let is_former = self.former.iter().any(|former| name == *former || is_renamed(former));
        is_former.then(|| format!("`{name}` is now called `{}`", self.name()))
    }

    /// Adds arguments. Call it once for each list that modules share.
    pub fn args(mut self, args: &[Arg]) -> Self {
        self.args.extend(args);
        self
    }

    /// Upstream's arguments that are refused, whatever their value.
    pub fn unsupported(mut self, names: &[&'static str]) -> Self {
        self.args.extend(names.iter().map(|name| Arg::raw(name).unsupported()));
        self
    }

    /// The argument that takes the text of `command: ls -l`.
    pub fn free_form(mut self, name: &'static str) -> Self {
        self.free_form = Some(name);
        self
    }

    /// The group that `module_defaults` knows the module by: `community.proxmox.proxmox`.
    pub fn action_group(mut self, name: &'static str) -> Self {
        self.group = Some(name);
        self
    }

    pub fn mutually_exclusive(self, names: &'static [&'static str]) -> Self {
        self.rule(Rule::Exclusive(names))
    }

    pub fn required_one_of(self, names: &'static [&'static str]) -> Self {
        self.rule(Rule::OneOf(names))
    }

    pub fn required_together(self, names: &'static [&'static str]) -> Self {
        self.rule(Rule::Together(names))
    }

    /// When the argument `name` has the value `is`, all of `then` are required.
    pub fn required_if(
        self,
        name: &'static str,
        is: &'static str,
        then: &'static [&'static str],
    ) -> Self {
        self.rule(Rule::If { name, is, then })
    }

    fn rule(mut self, rule: Rule) -> Self {
        self.rules.push(rule);
        self
    }

    pub fn name(&self) -> &'static str {
        self.names[0]
    }

    pub fn short_name(&self) -> &'static str {
        last_part(self.name())
    }

    pub fn free_form_arg(&self) -> Option<&'static str> {
        self.free_form
    }

    /// Whether `module_defaults` means this module by `group/{name}`.
    pub fn is_in_group(&self, name: &str) -> bool {
        self.group.is_some_and(|group| last_part(group) == last_part(name))
    }

    /// The argument with this name or alias.
    pub fn arg(&self, spelling: &str) -> Option<&Arg> {
        find(&self.args, spelling)
    }
}

pub(crate) fn find<'a>(args: &'a [Arg], spelling: &str) -> Option<&'a Arg> {
    args.iter().find(|arg| arg.name == spelling || arg.aliases.contains(&spelling))
}

pub(crate) fn last_part(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}
