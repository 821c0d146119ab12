//! Loads the root module and those that it calls.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use stead_core::fs::tidy;
use stead_core::{Diagnostic, Diagnostics, Result, Source};
use stead_hcl::{Block, syntax_errors};

use super::early::{Origin, Values};
use super::files::{add_or_amend, file_names, is_json, module_files, parse};
use super::reader::missing_argument;
use super::{Ask, Assignment, Config, Inputs, Module, ROOT, Repeat, decode};
use crate::Engine;
use crate::address::Key;

/// Far more than any real project has, and reached at once by a module that calls itself.
const MAX_MODULE_DEPTH: usize = 32;
/// A module counts once for each way that leads to it.
const MAX_MODULES: usize = 10_000;

/// `relative` from `base`, with `.` and `..` resolved in the text, as `path.module` has it.
fn join(base: &str, relative: &str) -> String {
    if relative.starts_with('/') { tidy(relative) } else { tidy(&format!("{base}/{relative}")) }
}

/// A `module` block whose folder is wanted. Callers are asked about before those they call.
pub struct ModuleRequest<'a> {
    /// The names of the blocks that lead to it, with dots between them.
    pub key: &'a str,
    pub source: &'a str,
    pub version: Option<&'a str>,
    /// For a source that starts with `./` or `../`, where that is from the root module.
    pub local_dir: Option<&'a str>,
}

/// Gives a module's folder from the root module, which is its `path.module`.
pub type ModuleFinder = dyn Fn(&ModuleRequest<'_>) -> Result<String> + Send + Sync;

struct Loader<'a> {
    find: &'a ModuleFinder,
    /// `None` when all files are in the configuration already.
    root: Option<&'a Path>,
    early: Values<'a>,
    config: Config,
    found: Diagnostics,
}

impl Config {
    /// Loads the root module and those that it calls. Variables matter only if the `source` of a
    /// module uses them; see [`Inputs::collect`].
    pub fn load(
        engine: &Engine,
        assignments: &[Assignment],
        ask: Option<&Ask<'_>>,
    ) -> Result<Self, Diagnostics> {
        let early = Values::new(engine, Origin::User(assignments, ask));
        Loader::run(engine, Some(&engine.dir), early, BTreeMap::new())
    }

    /// Loads the files that a saved plan carries.
    pub(crate) fn from_files(
        engine: &Engine,
        inputs: &Inputs,
        files: BTreeMap<String, Arc<Source>>,
    ) -> Result<Self, Diagnostics> {
        Loader::run(engine, None, Values::new(engine, Origin::SavedPlan(inputs)), files)
    }

    /// Whether there is no file at all.
    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }
}

impl<'a> Loader<'a> {
    fn run(
        engine: &'a Engine,
        root: Option<&'a Path>,
        early: Values<'a>,
        files: BTreeMap<String, Arc<Source>>,
    ) -> Result<Config, Diagnostics> {
        let config = Config { modules: Vec::new(), files };
        let mut loader =
            Self { find: &*engine.modules, root, early, config, found: Diagnostics::default() };
        loader.load(Module { dir: ".".to_owned(), ..Module::default() })?;
        // Each module's calls add to the list.
        let mut next = ROOT;
        while next < loader.config.modules.len() {
            for call in 0..loader.config.modules[next].calls.len() {
                let result = loader.load_call(next, call);
                loader.found.keep(result);
            }
            next += 1;
            if loader.config.modules.len() > MAX_MODULES {
                let summary = format!("the modules call more than {MAX_MODULES} modules in all");
                return Err(Diagnostic::error(summary).into());
            }
        }
        loader.found.into_result().map(|_| loader.config)
    }

    fn load_call(&mut self, caller: usize, index: usize) -> Result<()> {
        let outer = &self.config.modules[caller];
        let call = &outer.calls[index];
        let text = |expr| self.early.text(&self.config.modules, caller, expr);
        let (source, version) = (text(&call.source)?, call.version.as_ref().map(text).transpose()?);
        let span = call.source.span().clone();
        let addr = outer.addr.child(&call.name, &Key::None);
        let path = source.replace('\\', "/") + "/";
        let is_local = path.starts_with("./") || path.starts_with("../");
        let local_dir = is_local.then(|| join(&outer.dir, &path));
        let request = ModuleRequest {
            key: &addr.0.iter().map(|(name, _)| &**name).collect::<Vec<_>>().join("."),
            source: &source,
            version: version.as_deref(),
            local_dir: local_dir.as_deref(),
        };
        // A URL may hold a password.
        let dir = (self.find)(&request).map_err(|error| error.at(&span).without_quote())?;
        let module = Module {
            addr,
            dir: join(".", &dir),
            caller: Some((caller, index)),
            ..Module::default()
        };
        let is_same = |outer: usize| self.config.modules[outer].dir == module.dir;
        if self.config.lineage(caller).any(is_same) || module.addr.0.len() > MAX_MODULE_DEPTH {
            return Err(Diagnostic::error("this module calls itself").at(&span));
        }
        let (id, had_errors) = (self.config.modules.len(), self.found.iter().count());
        self.load(module).map_err(|error| error.at(&span))?;
        self.config.modules[caller].calls[index].module = id;
        self.config.modules[caller].calls[index].resolved = (source, version);
        if self.found.iter().count() == had_errors {
            self.found.extend(check_call(&self.config, id));
        }
        Ok(())
    }

    fn load(&mut self, mut module: Module) -> Result<()> {
        let names = self.names(&module.dir)?;
        let files = module_files(&names);
        if files.is_empty() && module.caller.is_some() {
            return Err(Diagnostic::error(format!("there are no .tf files in {}", module.dir)));
        }
        let mut blocks = Vec::new();
        for (name, stem) in files {
            let parsed = self.parse(&join(&module.dir, name));
            for block in self.found.keep(parsed).unwrap_or_default() {
                self.found.keep(add_or_amend(&mut blocks, block, stem));
            }
        }
        for block in &blocks {
            let added = decode::add_block(&mut module, block, &mut self.found);
            self.found.keep(added.map_err(|error| error.at(&block.header)));
        }
        self.config.modules.push(module);
        Ok(())
    }

    fn names(&self, dir: &str) -> Result<Vec<String>> {
        if let Some(root) = self.root {
            return file_names(&crate::under(root, dir));
        }
        let name = |path: &String| path.rsplit('/').next().unwrap_or_default().to_owned();
        Ok(self.config.files.keys().filter(|it| join(dir, &name(it)) == **it).map(name).collect())
    }

    fn parse(&mut self, path: &str) -> Result<Vec<Block>, Diagnostics> {
        let source = match self.config.files.get(path) {
            Some(source) => Arc::clone(source),
            None => Source::read(&crate::under(self.root.unwrap_or(Path::new(".")), path))?,
        };
        self.config.files.insert(path.to_owned(), Arc::clone(&source));
        parse(&source).map_err(|first| {
            let others = if is_json(&source) { Vec::new() } else { syntax_errors(&source) };
            [first].into_iter().chain(others).collect()
        })
    }
}

/// Holds a `module` block against the module that it loads.
fn check_call(config: &Config, id: usize) -> Vec<Diagnostic> {
    let (module, mut found) = (&config.modules[id], Vec::new());
    let Some((_, call)) = config.call_of(id) else { return found };
    for (name, argument) in &call.arguments {
        if !module.variables.contains_key(name) {
            let error = Diagnostic::error(format!("the module has no variable `{name}`"));
            let known = module.variables.keys().map(|name| &**name);
            found.push(error.at(&argument.name_span).suggest(name, known));
        }
    }
    for (name, variable) in &module.variables {
        if variable.default.is_none() && !call.arguments.contains_key(name) {
            found.push(missing_argument(name).at(&call.span));
        }
    }
    let mut calls = config.lineage(id).filter_map(|it| config.call_of(it));
    let repeated = calls.find(|(_, call)| !matches!(call.repeat, Repeat::Once));
    let own_provider = module.providers.values().find(|block| !block.is_placeholder());
    if let (Some((_, call)), Some(block)) = (repeated, own_provider) {
        found.push(
            Diagnostic::error("a module with `count` or `for_each` cannot configure a provider")
                .at(&block.span)
                .hint(format!("move this block out of the module that {} calls", call.span)),
        );
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn module_paths_are_cleaned() {
        assert_eq!(join(".", "./modules//vm/"), "modules/vm");
        assert_eq!(join("modules/vm", "../../../shared"), "../shared");
        assert_eq!(join("a", ".."), ".");
        assert_eq!(join("a", "/opt/m"), "/opt/m");
    }
}
