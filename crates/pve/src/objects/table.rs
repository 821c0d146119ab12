//! The description of one kind of object.

use stead_core::Diagnostic;
use stead_pve_api::{Client, ErrorKind, Json, Path, Result};

use super::plain;
use super::wire::{Shape, canonical, text};

/// Lists of options are names apart by spaces.
pub struct Table {
    pub noun: &'static str,
    /// Of one object. `{name}` stands for an option, and `{firewall}` for the level's prefix.
    pub path: &'static str,
    /// For one with no `path`: where its writes go, which decides the privileges.
    pub(super) written_at: &'static str,
    pub creation: Creation,
    pub texts: &'static str,
    pub flags: &'static str,
    pub numbers: &'static str,
    /// Sent apart by commas. The order of no list matters, but that of `ordered` ones.
    pub lists: &'static str,
    /// Sent apart by spaces.
    pub words: &'static str,
    /// Sent as a repeated parameter.
    pub arrays: &'static str,
    /// Property strings, each as `name` or `name=default_key`.
    pub properties: &'static str,
    /// Arrays of property strings.
    pub records: &'static str,
    /// Options that are no parameters: only read, or handled by the table's own functions.
    pub others: &'static str,
    pub ordered: &'static str,
    /// Only set on creation.
    pub fixed: &'static str,
    /// Sent with every update, or `*` for all.
    pub repeated: &'static str,
    /// Flags that only deleting turns off.
    pub deleted_when_off: &'static str,
    /// Parameters of the deletion.
    pub on_delete: &'static str,
    pub clearing: Clearing,
    /// Respells an option as the server would, for comparing.
    pub(super) respell: fn(&str, Json) -> Json,
    pub(super) read: fn(&Table, &Client, &Json) -> Result<Option<Json>>,
    /// Gives what only the creation tells, such as a token's secret.
    pub(super) create: fn(&Table, &Client, &Json) -> Result<Json>,
    pub(super) update: fn(&Table, &Client, &Json, &Json) -> Result<()>,
    pub(super) delete: fn(&Table, &Client, &Json) -> Result<()>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Creation {
    /// A `POST` to the collection.
    InParent,
    /// A `POST` to the object's own path.
    AtPath,
    /// There is nothing to make, only something to set, and setting it twice does no harm.
    Setting,
}

/// How an update unsets an option.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clearing {
    Delete,
    /// `delete` is a repeated parameter.
    DeleteEach,
    Empty,
    Omission,
}

pub(super) const PLAIN: Table = Table {
    noun: "",
    path: "",
    written_at: "",
    creation: Creation::InParent,
    texts: "",
    flags: "",
    numbers: "",
    lists: "",
    words: "",
    arrays: "",
    properties: "",
    records: "",
    others: "",
    ordered: "",
    fixed: "",
    repeated: "",
    deleted_when_off: "",
    on_delete: "",
    clearing: Clearing::Delete,
    respell: |_, value| value,
    read: plain::read,
    create: plain::create,
    update: plain::update,
    delete: plain::delete,
};

/// Options that are always there. Deleting them unsets them.
pub(super) const SETTINGS: Table = Table {
    creation: Creation::Setting,
    create: |table, client, new| {
        plain::update(table, client, &Json::Null, new).map(|()| Json::Null)
    },
    delete: plain::unset,
    ..PLAIN
};

/// Settings that stay as they are when nothing manages them any more.
pub(super) const LASTING: Table = Table { delete: |_, _, _| Ok(()), ..SETTINGS };

pub(super) fn among(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|own| own == name)
}

impl Table {
    /// The parameters, each with its type in the API's schema.
    pub fn parameters(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        self.shapes().map(|(name, shape)| (name, shape.api_type()))
    }

    pub(super) fn shapes(&self) -> impl Iterator<Item = (&'static str, Shape)> {
        let simple = [
            (self.texts, Shape::Text),
            (self.flags, Shape::Flag),
            (self.numbers, Shape::Number),
            (self.lists, Shape::List(",")),
            (self.words, Shape::List(" ")),
            (self.arrays, Shape::Array),
            (self.records, Shape::Records),
        ];
        let properties = self.properties.split_whitespace().map(|word| {
            let (name, default_key) = word.split_once('=').unwrap_or((word, ""));
            (name, Shape::Properties(default_key))
        });
        let simple = simple.into_iter();
        simple
            .flat_map(|(names, shape)| names.split_whitespace().map(move |name| (name, shape)))
            .chain(properties)
    }

    fn keys(&self) -> impl Iterator<Item = &'static str> {
        self.path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'))
    }

    pub fn has(&self, option: &str) -> bool {
        let selects_firewall =
            self.path.starts_with("{firewall}") && among("node qemu lxc", option);
        selects_firewall
            || self.keys().chain(self.shapes().map(|(name, _)| name)).any(|name| name == option)
            || among(self.others, option)
            || among(self.on_delete, option)
    }

    /// Whether another value makes it another object.
    pub fn is_fixed(&self, option: &str) -> bool {
        among(self.fixed, option)
            || self.keys().any(|key| key == option) && !among(self.others, option)
    }

    /// Whether two values of an option mean the same.
    pub fn same(&self, option: &str, a: &Json, b: &Json) -> bool {
        let meaning = |value: &Json| {
            let off = among(self.deleted_when_off, option) && value == "0";
            let value = if off { Json::Null } else { (self.respell)(option, value.clone()) };
            canonical(&value, among(self.ordered, option))
        };
        meaning(a) == meaning(b)
    }

    pub(super) fn path_of(&self, object: &Json) -> Path {
        fill(self.path, object)
    }

    /// Whether the option is a part of the object's path.
    pub fn is_key(&self, option: &str) -> bool {
        self.keys().any(|key| key == option)
    }

    /// Options as a user or the API gives them, in the form that objects have here.
    pub fn parse(&self, options: &Json) -> Json {
        plain::parse(self, &super::wire::textual(options))
    }

    /// For messages: `the user ann@pve`.
    pub fn describe(&self, object: &Json) -> String {
        format!("the {} {}", self.noun, self.name(object)).trim_end().to_owned()
    }

    /// What the object is called. Empty for one of a kind.
    pub fn name<'a>(&self, object: &'a Json) -> &'a str {
        let keys = self.keys().last().into_iter().chain(self.fixed.split_whitespace());
        keys.map(|key| text(object, key)).find(|name| !name.is_empty()).unwrap_or_default()
    }

    /// `key` is the object, or as much of it as tells which it is. Answers often leave that out, so
    /// it is added to them.
    pub fn read(&self, client: &Client, key: &Json) -> Result<Option<Json>> {
        let Some(mut found) = (self.read)(self, client, key)? else { return Ok(None) };
        let unread = self.others.split_whitespace().filter(|name| among(self.fixed, name));
        for name in self
            .keys()
            .chain(unread)
            .chain(["node", "qemu", "lxc"].into_iter().filter(|_| self.has("qemu")))
        {
            if found[name].is_null() {
                found[name] = key[name].clone();
            }
        }
        Ok(Some(found))
    }

    /// All objects beside `key`.
    pub fn list(&self, client: &Client, key: &Json) -> Result<Vec<Json>> {
        plain::list(self, client, key)
    }

    /// Refuses what is there already, so that whatever is there after a creation is its result.
    pub fn require_absent(&self, client: &Client, key: &Json) -> Result<()> {
        if self.creation == Creation::Setting || self.read(client, key)?.is_none() {
            return Ok(());
        }
        let error = Diagnostic::error(format!("{} already exists", self.describe(key)));
        Err(error.hint("import it, or choose another name").into())
    }

    /// Gives what only the creation tells. Call [`Table::require_absent`] first.
    pub fn create(&self, client: &Client, new: &Json) -> Result<Json> {
        match (self.create)(self, client, new) {
            Err(error)
                if error.kind() == ErrorKind::OutcomeUnknown && self.arrived(client, new) =>
            {
                Ok(Json::Null)
            }
            result => result,
        }
    }

    pub fn update(&self, client: &Client, old: &Json, new: &Json) -> Result<()> {
        (self.update)(self, client, old, new)
    }

    /// Succeeds if the object is gone already.
    pub fn delete(&self, client: &Client, old: &Json) -> Result<()> {
        match (self.delete)(self, client, old) {
            Err(_) if self.read(client, old).is_ok_and(|found| found.is_none()) => Ok(()),
            result => result,
        }
    }

    /// Whether a creation whose answer was lost has done all its work. With further steps, or an
    /// answer that matters, nobody can say so.
    fn arrived(&self, client: &Client, new: &Json) -> bool {
        let is_whole = |found: Json| {
            let mut wanted =
                self.others.split_whitespace().filter(|name| !super::is_unset(&new[name]));
            wanted.all(|name| self.same(name, &found[name], &new[name]))
        };
        let is_single = self.creation != Creation::Setting && !among(self.others, "secret");
        is_single
            && new["encryption-key"] != "autogen"
            && self.read(client, new).ok().flatten().is_some_and(is_whole)
    }
}

/// A path with the object's options in place of their names.
pub(super) fn fill(template: &str, object: &Json) -> Path {
    let parts = template.split('/').filter(|part| !part.is_empty());
    parts.fold(Path::default(), |path, part| match part.strip_prefix('{') {
        Some("firewall}") => fill(super::firewall::prefix(object), object),
        Some(name) => path.join(text(object, name.trim_end_matches('}'))),
        None => path.join(part),
    })
}
