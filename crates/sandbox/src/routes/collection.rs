//! The one way in which plain configuration entries are listed, read, created, changed and deleted.

use super::prelude::*;
use crate::api::Param;

/// A configuration file of entries with ids, and what is particular to it.
pub(super) struct Collection {
    pub(super) path: &'static str,
    pub(super) key: Param,
    pub(super) store: Store,
    /// As they are declared for creation.
    pub(super) options: Vec<Param>,
    /// The options of each `type`, apart by spaces: `name*` is required, `name~` cannot change and
    /// `name!` is both. Without any, every entry takes all options.
    pub(super) kinds: &'static [(&'static str, &'static str)],
    /// The `type` of an entry that is given none.
    pub(super) default_kind: Option<&'static str>,
    pub(super) create_only: &'static str,
    pub(super) required_in_update: &'static str,
    /// Accepted, but never shown: secrets, and parameters that are not options.
    pub(super) unlisted: &'static str,
    /// What the contexts of errors call an entry, as in `create storage failed`.
    pub(super) noun: &'static str,
    /// The contexts for creation, update and deletion, where they do not follow from `noun`.
    pub(super) contexts: Option<[&'static str; 3]>,
    /// Messages, with `{}` for the id.
    pub(super) exists: &'static str,
    pub(super) missing: &'static str,
    /// If reading a missing entry has a message of its own.
    pub(super) missing_on_read: Option<&'static str>,
    /// If deleting a missing entry has a message of its own. An empty one means success.
    pub(super) missing_on_delete: Option<&'static str>,
    /// The checks that come before all others.
    pub(super) admit: fn(&Cx, &Args, Verb) -> Result<()>,
    /// The id, where that is not the key as given.
    pub(super) identify: Option<fn(&Cx, &Args) -> Result<String>>,
    /// Checks and normalises an entry that is about to be saved.
    pub(super) check: fn(&Cx, &mut Edit) -> Result<()>,
    pub(super) saved: fn(&mut Cx, &str),
    /// Refuses the deletion of an entry, or removes what goes with it.
    pub(super) release: fn(&mut Cx, &str, &Args) -> Result<()>,
    pub(super) is_listed: fn(&Cx, &Args, &str, &Fields) -> bool,
    /// Adds to an entry as it is answered.
    pub(super) show: fn(&Cx, &str, &mut Value),
}

/// The first three index [`Collection::contexts`].
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Verb {
    Create,
    Update,
    Delete,
    List,
    Read,
}

pub(super) enum Store {
    /// One of [`World::files`].
    File(&'static str),
    /// A file that the rest of the model keeps in a form of its own.
    Model(&'static str, fn(&World) -> Sections, fn(&mut World, Sections)),
}

pub(super) struct Edit<'a> {
    pub(super) id: &'a str,
    pub(super) args: &'a Args,
    pub(super) old: Option<Fields>,
    pub(super) new: Fields,
    pub(super) others: &'a mut Sections,
}

impl Edit<'_> {
    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.new.get(name).map(String::as_str)
    }

    pub(super) fn kind(&self) -> &str {
        self.get("type").unwrap_or_default()
    }

    pub(super) fn changes(&self, name: &str) -> bool {
        self.old.as_ref().is_some_and(|old| old.get(name) != self.new.get(name))
    }

    pub(super) fn set(&mut self, name: &str, value: impl Into<String>) {
        self.new.insert(name.to_owned(), value.into());
    }

    /// Sorts a list that the server keeps as a set.
    pub(super) fn sort(&mut self, name: &str) {
        let items: std::collections::BTreeSet<_> = list_of(&self.new, name).collect();
        let sorted = Vec::from_iter(items).join(",");
        if sorted.is_empty() {
            self.new.remove(name);
        } else {
            self.set(name, sorted);
        }
    }
}

fn names(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|listed| listed == name)
}

/// What a type says of one of its options.
#[derive(Clone, Copy)]
struct Rule {
    required: bool,
    fixed: bool,
}

fn rules(options: &str) -> impl Iterator<Item = (&str, Rule)> {
    options.split_whitespace().map(|word| {
        let rule = Rule { required: word.ends_with(['*', '!']), fixed: word.ends_with(['~', '!']) };
        (word.trim_end_matches(['*', '!', '~']), rule)
    })
}

impl Collection {
    pub(super) fn new(path: &'static str, key: Param, store: Store) -> Self {
        Self {
            path,
            key: key.required(),
            store,
            options: Vec::new(),
            kinds: &[],
            default_kind: None,
            create_only: "",
            required_in_update: "",
            unlisted: "",
            noun: "",
            contexts: None,
            exists: "ID '{}' already defined",
            missing: "'{}' does not exist",
            missing_on_read: None,
            missing_on_delete: None,
            admit: |_, _, _| Ok(()),
            identify: None,
            check: |_, _| Ok(()),
            saved: |_, _| {},
            release: |_, _, _| Ok(()),
            is_listed: |_, _, _, _| true,
            show: |_, _, _| {},
        }
    }

    pub(super) fn entry_path(&self) -> &'static str {
        format!("{}/{{{}}}", self.path, self.key.name).leak()
    }

    pub(super) fn list_route(&'static self) -> Route {
        Route::new("GET", self.path, |cx, args| self.list(cx, args, &self.load(cx)))
    }

    pub(super) fn read_route(&'static self) -> Route {
        Route::new("GET", self.entry_path(), |cx, args| self.read(cx, args, &self.load(cx)))
            .params([self.key.clone()])
    }

    pub(super) fn create_route(&'static self) -> Route {
        self.for_creation(Route::new("POST", self.path, |cx, args| self.create(cx, args)))
    }

    pub(super) fn update_route(&'static self) -> Route {
        self.for_update(Route::new("PUT", self.entry_path(), |cx, args| self.update(cx, args)))
    }

    pub(super) fn delete_route(&'static self) -> Route {
        Route::new("DELETE", self.entry_path(), |cx, args| self.remove(cx, args))
            .params([self.key.clone()])
    }

    pub(super) fn for_creation(&self, route: Route) -> Route {
        route.params([self.key.clone()]).params(self.options.clone())
    }

    pub(super) fn for_update(&self, route: Route) -> Route {
        let can_change = |name: &str| {
            let mut all = self.kinds.iter().flat_map(|(_, options)| rules(options));
            let by_kind = self.kinds.is_empty()
                || names(self.unlisted, name)
                || all.any(|(own, rule)| own == name && !rule.fixed);
            by_kind && name != "type" && !names(self.create_only, name)
        };
        let options = self.options.iter().filter_map(|param| {
            if names(self.required_in_update, param.name) {
                return Some(param.clone().required());
            }
            can_change(param.name).then(|| param.clone().optional())
        });
        route.params([self.key.clone(), delete_param(), digest_param()]).params(options)
    }

    pub(super) fn load(&self, world: &World) -> Sections {
        match self.store {
            Store::File(name) => world.file(name).clone(),
            Store::Model(_, load, _) => load(world),
        }
    }

    fn id(&self, cx: &Cx, args: &Args, verb: Verb) -> Result<String> {
        (self.admit)(cx, args, verb)?;
        self.identify.map_or_else(|| Ok(args.text(self.key.name).to_owned()), |id| id(cx, args))
    }

    pub(super) fn no_such(&self, id: &str) -> Failure {
        Failure::new(self.missing.replace("{}", id))
    }

    pub(super) fn render(&self, cx: &Cx, id: &str, entry: &Fields, digest: &str) -> Value {
        let mut shown = typed(entry, &self.options);
        shown[self.key.name] = id.into();
        shown["digest"] = digest.into();
        (self.show)(cx, id, &mut shown);
        shown
    }

    pub(super) fn list(&self, cx: &Cx, args: &Args, all: &Sections) -> Result<Value> {
        (self.admit)(cx, args, Verb::List)?;
        let digest = digest(all);
        let listed = all.iter().filter(|(id, entry)| {
            args.get("type").is_none_or(|kind| has(entry, "type", kind))
                && (self.is_listed)(cx, args, id, entry)
        });
        Ok(listed.map(|(id, entry)| self.render(cx, id, entry, &digest)).collect())
    }

    pub(super) fn read(&self, cx: &Cx, args: &Args, all: &Sections) -> Result<Value> {
        let id = self.id(cx, args, Verb::Read)?;
        let missing = self.missing_on_read.unwrap_or(self.missing);
        let entry = all.get(&id).ok_or_else(|| Failure::new(missing.replace("{}", &id)))?;
        Ok(self.render(cx, &id, entry, &digest(all)))
    }

    pub(super) fn create(&self, cx: &mut Cx, args: &Args) -> Result<Value> {
        let id = self.id(cx, args, Verb::Create)?;
        let mut new = self.settings(args);
        if let Some(kind) = self.default_kind {
            new.entry("type".into()).or_insert_with(|| kind.into());
        }
        // Most families check the options before they lock the file, so the error has no context.
        let verdict = self.check_new(&new);
        if self.contexts.is_none() {
            verdict.clone()?;
        }
        self.edit(cx, Verb::Create, |cx, all| {
            if all.contains_key(&id) {
                return Err(Failure::new(self.exists.replace("{}", &id)));
            }
            verdict?;
            self.put(cx, Edit { id: &id, args, old: None, new, others: all })
        })?;
        (self.saved)(cx, &id);
        Ok(Value::Null)
    }

    pub(super) fn update(&self, cx: &mut Cx, args: &Args) -> Result<Value> {
        let id = self.id(cx, args, Verb::Update)?;
        let mut changes = self.settings(args);
        changes.remove("type");
        self.edit(cx, Verb::Update, |cx, all| {
            require_unchanged(args, all)?;
            let old = all.remove(&id).ok_or_else(|| self.no_such(&id))?;
            let mut new = old.clone();
            for name in changes.keys() {
                match self.rule(&old, name) {
                    None => fail!("unexpected property '{name}'"),
                    Some(rule) if rule.fixed => {
                        fail!("can't change value of fixed parameter '{name}'")
                    }
                    Some(_) => {}
                }
            }
            for name in args.array("delete").iter().flat_map(|list| formats::split_list(list)) {
                self.check_deletion(&old, name, &changes)?;
                new.remove(name);
            }
            new.extend(changes);
            self.put(cx, Edit { id: &id, args, old: Some(old), new, others: all })
        })?;
        (self.saved)(cx, &id);
        Ok(Value::Null)
    }

    pub(super) fn remove(&self, cx: &mut Cx, args: &Args) -> Result<Value> {
        let id = self.id(cx, args, Verb::Delete)?;
        self.edit(cx, Verb::Delete, |cx, all| {
            match (all.remove(&id), self.missing_on_delete.unwrap_or(self.missing)) {
                (Some(_), _) => (self.release)(cx, &id, args),
                (None, "") => Ok(()),
                (None, text) => Err(Failure::new(text.replace("{}", &id))),
            }
        })?;
        Ok(Value::Null)
    }

    fn settings(&self, args: &Args) -> Fields {
        let mut settings = given(args, &self.options);
        settings.retain(|name, _| !names(self.unlisted, name));
        settings
    }

    fn options_of(&self, entry: &Fields) -> Option<&'static str> {
        self.kinds.iter().find(|(kind, _)| has(entry, "type", kind)).map(|(_, options)| *options)
    }

    fn rule(&self, entry: &Fields, name: &str) -> Option<Rule> {
        let free = Rule { required: false, fixed: false };
        match self.options_of(entry) {
            _ if names(self.unlisted, name) => Some(free),
            Some(options) => rules(options).find(|(own, _)| *own == name).map(|(_, rule)| rule),
            None => self.options.iter().any(|param| param.answers_to(name)).then_some(free),
        }
    }

    fn check_new(&self, new: &Fields) -> Result<()> {
        let mut given = new.keys().filter(|name| *name != "type");
        if let Some(name) = given.find(|name| self.rule(new, name).is_none()) {
            fail!("unexpected property '{name}'");
        }
        let required =
            rules(self.options_of(new).unwrap_or_default()).filter(|(_, rule)| rule.required);
        match required.map(|(name, _)| name).filter(|name| !new.contains_key(*name)).min() {
            Some(name) => fail!("missing value for required option '{name}'"),
            None => Ok(()),
        }
    }

    fn check_deletion(&self, entry: &Fields, name: &str, changes: &Fields) -> Result<()> {
        match self.rule(entry, name) {
            None => fail!("no such option '{name}'"),
            Some(rule) if rule.required => fail!("unable to delete required option '{name}'"),
            Some(rule) if rule.fixed => fail!("unable to delete fixed option '{name}'"),
            Some(_) if changes.contains_key(name) => {
                fail!("cannot set and delete property '{name}' at the same time!")
            }
            Some(_) => Ok(()),
        }
    }

    fn put(&self, cx: &Cx, mut edit: Edit) -> Result<()> {
        // An empty option is not written to the file.
        edit.new.retain(|_, value| !value.is_empty());
        (self.check)(cx, &mut edit)?;
        edit.others.insert(edit.id.to_owned(), edit.new);
        Ok(())
    }

    /// Changes a copy of the file, which replaces it only on success.
    fn edit(
        &self,
        cx: &mut Cx,
        verb: Verb,
        change: impl FnOnce(&mut Cx, &mut Sections) -> Result<()>,
    ) -> Result<()> {
        let context = self.contexts.map_or_else(
            || format!("{} {} failed", ["create", "update", "delete"][verb as usize], self.noun),
            |contexts| contexts[verb as usize].to_owned(),
        );
        let (Store::File(file) | Store::Model(file, ..)) = self.store;
        cx.edit_cluster_file(file, &context, |cx| {
            let mut all = self.load(cx);
            change(cx, &mut all)?;
            match self.store {
                Store::File(name) => *cx.file_mut(name) = all,
                Store::Model(_, _, save) => save(cx, all),
            }
            Ok(())
        })
    }
}
