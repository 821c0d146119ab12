//! Modules that are not built in, which an installed ansible-core runs one task at a time.
//!
//! Ansible never learns a host's address or password: its commands come back here and take the
//! task's own connection. The loader notes each such module, and [`Fallback::settle`] has Ansible
//! confirm them all before the first task.

mod lookup;
mod session;
mod task;

use std::collections::{HashMap, HashSet};
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use indexmap::IndexSet;
use stead_core::{Diagnostic, Diagnostics, Env, Result, Slots, lock};
use stead_template::{Value, dict};

pub(crate) use self::lookup::{ForeignLookup, apply_foreign};
use self::session::{SOCKET_VARIABLE, Session};
pub(crate) use self::task::ForeignTask;
use crate::{Setup, collections};

const PROGRAM_VARIABLE: &str = "STEAD_ANSIBLE_PLAYBOOK";

/// A plugin that is not built in, as a task names it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Foreign {
    pub(crate) name: String,
    /// Where a short name is looked for.
    pub(crate) collections: Vec<String>,
    /// `module`, `lookup`, `filter` or `test`.
    pub(crate) kind: &'static str,
}

#[derive(Default)]
pub struct Fallback {
    /// The folders of playbooks and roles, which may hold `library` and its like.
    roots: Mutex<IndexSet<PathBuf>>,
    /// The modules in those, which take the place of built-in ones of the same short name.
    own_modules: Mutex<HashSet<String>>,
    /// Each with what to say if Ansible lacks it too.
    unconfirmed: Mutex<Vec<(Foreign, Diagnostic)>>,
    exists: Mutex<HashMap<Foreign, bool>>,
    program: OnceLock<Option<PathBuf>>,
    running: Slots,
}

impl Fallback {
    /// Takes in the plugins beside a playbook or in a role.
    pub(crate) fn add_root(&self, folder: &Path, setup: &Setup) {
        let mut roots = lock(&self.roots);
        if !roots.insert(folder.to_owned()) {
            return;
        }
        let configured = setup.config.library.iter().filter(|_| roots.len() == 1).cloned();
        let folders = configured.chain([folder.join("library"), folder.join("action_plugins")]);
        let files = folders.flat_map(std::fs::read_dir).flatten().flatten().map(|file| file.path());
        let modules =
            files.filter(|path| path.extension().is_none_or(|end| end == "py" || end == "sh"));
        lock(&self.own_modules)
            .extend(modules.filter_map(|path| Some(path.file_stem()?.to_str()?.to_owned())));
    }

    /// Whether the user has a module of this name, which must not be mistaken for a built-in one.
    pub(crate) fn is_users_own(&self, name: &str, within: &[String], setup: &Setup) -> bool {
        let short = name.strip_prefix("ansible.legacy.").unwrap_or(name);
        let has_it = |collection: &String| {
            let file = format!("plugins/modules/{name}.py");
            setup.registry.module(&format!("{collection}.{name}")).is_none()
                && collections::find(collection, setup).is_some_and(|at| at.join(file).is_file())
        };
        lock(&self.own_modules).contains(short) || !name.contains('.') && within.iter().any(has_it)
    }

    fn folders(&self, name: &str) -> Vec<PathBuf> {
        lock(&self.roots).iter().map(|root| root.join(name)).filter(|path| path.is_dir()).collect()
    }

    pub(crate) fn collection_paths(&self, setup: &Setup) -> Vec<PathBuf> {
        [self.folders("collections"), setup.config.collections_path.clone()].concat()
    }

    pub(crate) fn is_usable(&self, setup: &Setup) -> bool {
        !setup.options.no_fallback && self.program(&setup.env).is_some()
    }

    /// Fails with `unknown` and a hint, unless Ansible can be asked about the module.
    pub(crate) fn note(&self, module: &Foreign, unknown: Diagnostic, setup: &Setup) -> Result<()> {
        if setup.options.no_fallback {
            return Err(unknown.hint("--no-fallback keeps it from running through ansible-core"));
        } else if self.program(&setup.env).is_none() {
            return Err(unknown.hint(format!(
                "other {}s run through ansible-core: install it (`pipx install ansible-core`), \
                 or name its ansible-playbook in {PROGRAM_VARIABLE}",
                module.kind
            )));
        }
        let hint = match collections::split(&module.name) {
            Some((collection, _)) if collections::find(collection, setup).is_none() => {
                format!("install its collection: `ansible-galaxy collection install {collection}`")
            }
            _ => "the installed ansible-core does not have it either".to_owned(),
        };
        lock(&self.unconfirmed).push((module.clone(), unknown.hint(hint)));
        Ok(())
    }

    /// Reports the noted modules that Ansible lacks, and lists the others the first time.
    pub(crate) fn settle(&self, setup: &Setup) -> Diagnostics {
        let noted = std::mem::take(&mut *lock(&self.unconfirmed));
        let mut exists = lock(&self.exists);
        let modules = noted.iter().map(|(module, _)| module);
        let new: IndexSet<&Foreign> = modules.filter(|one| !exists.contains_key(one)).collect();
        let mut found = Diagnostics::default();
        if !new.is_empty() {
            let Some(answers) = found.keep(Self::ask_about(&new, setup)) else { return found };
            exists.extend(new.iter().map(|module| (*module).clone()).zip(answers));
        }
        let is_there = |module: &Foreign| exists.get(module) == Some(&true);
        let listed: IndexSet<&str> =
            new.iter().filter(|module| is_there(module)).map(|module| &*module.name).collect();
        if !listed.is_empty() {
            let names = Vec::from_iter(listed).join(", ");
            let text =
                format!("these modules are not built in and run through ansible-core: {names}");
            let hint = "they are slower and need Python on the host; --no-fallback forbids them";
            found.push(Diagnostic::warning(text).hint(hint));
        }
        found.extend(noted.iter().filter(|(module, _)| !is_there(module)).map(|(_, e)| e.clone()));
        found
    }

    fn ask_about(modules: &IndexSet<&Foreign>, setup: &Setup) -> Result<Vec<bool>> {
        let modules = modules.iter().map(|module| {
            dict! { "name" => &module.name, "collections" => module.collections.clone(), "kind" => module.kind }
        });
        let task = dict! { "stead" => dict! { "modules" => modules.collect::<Value>() } };
        let session = Session { setup, host: None, search: &[], deadline: None };
        let answer =
            session.run(dict! { "tasks" => [task] }).map_err(|failure| failure.diagnostic)?;
        Ok(crate::vars::items_of(&answer).iter().map(Value::is_truthy).collect())
    }

    /// The real `ansible-playbook`. One of this program's own names for itself does not count.
    fn program(&self, env: &Env) -> Option<&Path> {
        let size = |path: &Path| path.metadata().map(|about| about.len()).ok();
        let find = || {
            let own = std::env::current_exe().ok().and_then(|path| size(&path));
            let named = env.non_empty(PROGRAM_VARIABLE).map(|path| env.expand_home(path));
            let found = named.or_else(|| env.programs("ansible-playbook").find(|p| size(p) != own));
            // A wrapper script may lead back here.
            let found = found.filter(|path| path.is_file() && env.get(SOCKET_VARIABLE).is_none());
            std::path::absolute(found?).ok()
        };
        self.program.get_or_init(find).as_deref()
    }

    /// The Python that ansible-core runs on, or else the system's.
    pub(crate) fn python(&self, env: &Env) -> PathBuf {
        let from_first_line = |program: &Path| {
            let mut line = String::new();
            BufReader::new(std::fs::File::open(program).ok()?.take(512))
                .read_line(&mut line)
                .ok()?;
            let first = line.strip_prefix("#!")?.split_whitespace().next()?;
            first.contains("python").then(|| PathBuf::from(first))
        };
        let found = self.program(env).and_then(from_first_line);
        found.or_else(|| env.programs("python3").next()).unwrap_or("/usr/bin/python3".into())
    }
}
