//! Roles: finding them, their files, and their dependencies.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use stead_core::{Diagnostic, Result};
use stead_inventory::{read_vars, read_vars_named};
use stead_module::Args;
use stead_template::{Dict, Value, dict};

use super::common::keywords_with;
use super::{Loader, Purpose, at_key};
use crate::collections;
use crate::keywords::Keywords;
use crate::model::{Item, Role};
use crate::search::{not_found, tidy};
use crate::vars::{at_value, items_of};

const ENDINGS: [&str; 4] = [".yml", ".yaml", ".json", ""];
const META_KEYS: [&str; 5] =
    ["dependencies", "allow_duplicates", "galaxy_info", "argument_specs", "collections"];
/// Keys of a requirement, which `dependencies` may hold as well.
const REQUIREMENT_KEYS: [&str; 4] = ["role", "src", "scm", "version"];

/// A role with its dependencies, before its tasks are read. A role's tasks see the variables of
/// both its dependencies and its dependents, so all of those are read first.
struct Tree {
    role: Arc<Role>,
    /// The keywords and parameters that it is used with.
    usage: Dict,
    /// The arguments of `include_role` or `import_role`.
    args: Args,
    meta: Dict,
    dependencies: Vec<Tree>,
}

impl Loader<'_> {
    /// An entry of a play's `roles`.
    pub(super) fn listed_role(&mut self, entry: &Value, outer: &Keywords) -> Vec<Item> {
        let tree = self.read_entry(entry, outer, None);
        let public = self.setup.config.private_role_vars != Some(true);
        self.found.keep(tree).map(|tree| self.add_role(&tree, outer, public)).unwrap_or_default()
    }

    /// The role of an import or include.
    pub(crate) fn named_role(
        &mut self,
        args: &Args,
        outer: &Keywords,
        public: bool,
    ) -> Result<Vec<Item>> {
        let beside = outer.roles.last().and_then(|role| role.path.parent());
        let tree = self.read_role(args.text("name"), Dict::new(), args.clone(), outer, beside)?;
        Ok(self.add_role(&tree, outer, public))
    }

    fn read_entry(
        &mut self,
        entry: &Value,
        outer: &Keywords,
        beside: Option<&Path>,
    ) -> Result<Tree> {
        let usage = entry.as_dict().cloned().unwrap_or_else(|| dict! { "role" => entry });
        let name = ["role", "name", "src"].into_iter().find_map(|key| usage.get(key)).cloned();
        let name =
            name.ok_or_else(|| at_value(Diagnostic::error("this entry names no `role`"), entry))?;
        let resolved = self.resolve_now(&name, outer)?.to_string();
        self.read_role(&resolved, usage, Args::default(), outer, beside)
            .map_err(|error| at_value(error, &name))
    }

    fn read_role(
        &mut self,
        name: &str,
        usage: Dict,
        args: Args,
        outer: &Keywords,
        beside: Option<&Path>,
    ) -> Result<Tree> {
        let (path, collection) = self.find_role(name, beside, outer)?;
        let name = &match &collection {
            Some(collection) if !name.starts_with(collection) => format!("{collection}.{name}"),
            _ => name.to_owned(),
        };
        self.setup.fallback.add_root(&path, self.setup);
        if self.open.contains(&path) {
            return Err(Diagnostic::error(format!("the role `{name}` depends on itself")));
        }
        let meta = part(&path, "meta", None)?
            .map(|file| read_vars(&file, &self.setup.vault))
            .transpose()?
            .unwrap_or_default();
        self.check_keys(&meta, "a role's meta file", &META_KEYS);
        self.open.push(path.clone());
        let mut dependencies = Vec::new();
        let mut inner = outer.clone();
        inner.collections.splice(..0, own_collections(collection.as_ref(), &meta));
        for entry in self.list(&meta, "dependencies") {
            let tree = self.nested(1, |loader| loader.read_entry(entry, &inner, path.parent()));
            dependencies.extend(self.found.keep(tree.flatten()));
        }
        self.open.pop();

        let merging = self.setup.config.merging;
        let (mut defaults, mut vars, mut names) = (Dict::new(), Dict::new(), Vec::new());
        for Tree { role, .. } in &dependencies {
            merging.extend(&mut defaults, &role.defaults);
            merging.extend(&mut vars, &role.vars);
            names.extend(role.dependencies.iter().chain([&role.name]).cloned());
        }
        merging
            .extend(&mut defaults, &self.role_vars(&path, "defaults", args.str("defaults_from"))?);
        merging.extend(&mut vars, &self.role_vars(&path, "vars", args.str("vars_from"))?);
        let is_named = args.is_given("name");
        let own_choice = meta.get("allow_duplicates").and_then(Value::to_bool);
        let repeats =
            args.bool("allow_duplicates").or(is_named.then_some(true)).or(own_choice) == Some(true);
        let mut distinct = usage.clone();
        distinct.extend(args.all().iter().filter(|(key, _)| key.to_string().ends_with("_from")));
        distinct.extend(
            is_named.then_some(("vars", outer.params.clone())).filter(|(_, vars)| !vars.is_empty()),
        );
        distinct.remove("role");
        distinct.remove("name");
        let identity = format!("{} {distinct:?}", path.display());
        let role = Arc::new(Role {
            name: name.to_owned(),
            collection,
            dependencies: names,
            path,
            defaults,
            vars,
            identity,
            repeats,
        });
        Ok(Tree { role, usage, args, meta, dependencies })
    }

    /// Fails if the role of an include, or a file that it names, is missing.
    pub(crate) fn check_role(&self, args: &Args, outer: &Keywords) -> Result<()> {
        let beside = outer.roles.last().and_then(|role| role.path.parent());
        let (path, _) = self.find_role(args.text("name"), beside, outer)?;
        ["tasks", "handlers"]
            .iter()
            .try_for_each(|kind| part(&path, kind, args.str(&format!("{kind}_from"))).map(drop))
    }

    /// The role's folder, and its collection if it is in one.
    fn find_role(
        &self,
        name: &str,
        beside: Option<&Path>,
        outer: &Keywords,
    ) -> Result<(PathBuf, Option<String>)> {
        let within = outer.collections.iter().map(|collection| (collection.as_str(), name));
        for (collection, role) in collections::split(name).into_iter().chain(within) {
            let path = collections::find(collection, self.setup)
                .map(|at| at.join("roles").join(role.replace('.', "/")));
            if let Some(path) =
                path.filter(|path| !role.is_empty() && !role.contains('/') && path.is_dir())
            {
                return Ok((path, Some(collection.to_owned())));
            }
        }
        let mut folders = vec![self.folder.join("roles")];
        folders.extend(self.setup.config.roles_path.iter().cloned());
        folders.extend(
            beside.map(Path::to_owned).into_iter().chain([self.folder.clone(), PathBuf::new()]),
        );
        let candidates: Vec<PathBuf> = folders
            .iter()
            .map(|folder| tidy(&folder.join(self.setup.env.expand_home(name))))
            .collect();

        if let Some(path) = candidates.iter().find(|path| !name.is_empty() && path.is_dir()) {
            return Ok((path.clone(), None));
        }
        let entries =
            folders[..folders.len() - 2].iter().flat_map(std::fs::read_dir).flatten().flatten();
        let names: Vec<String> =
            entries.map(|entry| entry.file_name().to_string_lossy().into()).collect();
        Err(not_found(&format!("the role `{name}`"), &candidates)
            .suggest(name, names.iter().map(String::as_str)))
    }

    fn role_vars(&mut self, role: &Path, kind: &str, name: Option<&str>) -> Result<Dict> {
        let vars = match (
            read_vars_named(&role.join(kind), name.unwrap_or("main"), &self.setup.vault)?,
            name,
        ) {
            (None, Some(name)) => return Err(missing_part(role, kind, name)),
            (vars, _) => vars.unwrap_or_default(),
        };
        self.check_vars(&vars);
        Ok(vars)
    }

    fn add_role(&mut self, tree: &Tree, outer: &Keywords, public: bool) -> Vec<Item> {
        self.vars.add_role(&tree.role, public);
        self.additions.roles.push((Arc::clone(&tree.role), public));
        self.expand(tree, outer)
    }

    /// The dependencies, then the role itself.
    fn expand(&mut self, tree: &Tree, outer: &Keywords) -> Vec<Item> {
        let Tree { role, usage, .. } = tree;
        let mut keywords = self.inherit(outer, usage);
        keywords.vars = outer.vars.clone();
        keywords.roles.push(Arc::clone(role));
        keywords.collections.splice(..0, own_collections(role.collection.as_ref(), &tree.meta));
        let merging = self.setup.config.merging;
        merging.extend(&mut keywords.role_defaults, &role.defaults);
        merging.extend(&mut keywords.role_vars, &role.vars);
        merging.extend(&mut keywords.role_vars, &self.vars_of(usage));
        merging.extend(&mut keywords.params, &parameters(usage));

        let mut items = Vec::new();
        for dependency in &tree.dependencies {
            items.extend(self.expand(dependency, &keywords));
        }
        let tasks = self.role_tasks(tree, &keywords).map_err(|error| match tree.args.get("name") {
            Some(name) => at_value(error, name),
            None => at_key(error, usage, "role"),
        });
        items.extend(
            self.found.keep(tasks).map(|tasks| Item::Role { role: Arc::clone(role), tasks }),
        );
        items
    }

    fn role_tasks(&mut self, tree: &Tree, keywords: &Keywords) -> Result<Vec<Item>> {
        let Tree { role, args, .. } = tree;
        let mut tasks = self.validation(tree, keywords)?;
        for (kind, purpose) in [("handlers", Purpose::Handlers), ("tasks", Purpose::Tasks)] {
            let Some(file) = part(&role.path, kind, args.str(&format!("{kind}_from")))? else {
                continue;
            };
            if purpose == Purpose::Handlers {
                let handlers = self.tasks_file(&file, keywords, purpose);
                self.add_handlers(handlers);
            } else if self.open.contains(&file) {
                return Err(Diagnostic::error(format!("the role `{}` imports itself", role.name)));
            } else {
                self.open.push(file.clone());
                tasks.extend(self.tasks_file(&file, keywords, purpose));
                self.open.pop();
            }
        }
        Ok(tasks)
    }

    /// The task that checks the role's arguments, if its entry point has a spec.
    fn validation(&mut self, tree: &Tree, keywords: &Keywords) -> Result<Vec<Item>> {
        let own_file = part(&tree.role.path, "meta", Some("argument_specs")).ok().flatten();
        let meta = own_file
            .map(|file| read_vars(&file, &self.setup.vault))
            .transpose()?
            .unwrap_or_else(|| tree.meta.clone());
        let entry_point = tree.args.str("tasks_from").unwrap_or("main");
        let spec = meta.get("argument_specs").and_then(|specs| specs.get(entry_point));
        let wanted = tree.args.bool("rolespec_validate") != Some(false);
        let Some((spec, span)) =
            spec.filter(|_| wanted).and_then(|spec| Some((spec, spec.span()?)))
        else {
            return Ok(Vec::new());
        };
        let about =
            spec.get("short_description").map(|text| format!(" - {text}")).unwrap_or_default();
        let fields = dict! {
            "name" => format!("Validating arguments against arg spec '{entry_point}'{about}"),
            "validate_argument_spec" => dict! {
                "argument_spec" => spec.get("options"),
                "provided_arguments" => parameters(&tree.usage),
                "validate_args_context" => dict! {
                    "type" => "role", "name" => tree.role.short_name(), "argument_spec_name" => entry_point,
                    "path" => tree.role.path.display().to_string(),
                },
            },
            "tags" => "always",
        };
        Ok(self.task(&fields.at(span.clone()), keywords, Purpose::Tasks))
    }
}

/// The keys of a role's entry that are no keywords.
fn parameters(usage: &Dict) -> Dict {
    let known = keywords_with(&REQUIREMENT_KEYS);
    usage.iter().filter(|(key, _)| key.as_str().is_none_or(|key| !known.contains(&key))).collect()
}

fn own_collections(collection: Option<&String>, meta: &Dict) -> Vec<String> {
    let listed = meta.get("collections").map(items_of).unwrap_or_default();
    collection.cloned().into_iter().chain(listed.iter().map(ToString::to_string)).collect()
}

/// The file `kind/name` of a role. Only `main`, the default, may be missing.
fn part(role: &Path, kind: &str, name: Option<&str>) -> Result<Option<PathBuf>> {
    let path = |ending| role.join(kind).join(format!("{}{ending}", name.unwrap_or("main")));
    match (ENDINGS.into_iter().map(path).find(|path| path.is_file()), name) {
        (None, Some(name)) => Err(missing_part(role, kind, name)),
        (Some(file), Some(name)) if !tidy(&file).starts_with(role) => {
            Err(Diagnostic::error(format!("`{name}` is outside the role at {}", role.display())))
        }
        (found, _) => Ok(found),
    }
}

fn missing_part(role: &Path, kind: &str, name: &str) -> Diagnostic {
    Diagnostic::error(format!("the role at {} has no {kind}/{name}", role.display()))
}
