//! All that is settled before a playbook is loaded.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use stead_core::{Cancel, Diagnostic, Diagnostics, Env, Result, Source, lock};
use stead_host::Connector;
use stead_inventory::{Inventory, Reader, Settings, read_vars};
use stead_module::{Listing, Registry};
use stead_template::{Dict, Str, Value, dict, yaml};
use stead_vault::Keyring;

use crate::lookups::Library;
use crate::search::SearchPath;
use crate::vars::{Merging, is_injected};
use crate::{Config, Fallback, key_value};

/// The release of ansible-core that playbooks see in `ansible_version`.
pub const ANSIBLE_VERSION: [i64; 3] = [2, 22, 0];

pub struct Setup {
    /// With the flags applied that stand for settings.
    pub config: Config,
    pub options: Options,
    pub registry: Registry,
    pub fallback: Fallback,
    pub connector: Arc<dyn Connector>,
    pub warnings: Warnings,
    pub env: Env,
    pub vault: Keyring,
    pub cancel: Cancel,
}

/// Those of lookups and filters, which wait here for the run's next event.
#[derive(Default)]
pub struct Warnings(Mutex<(Vec<Diagnostic>, HashSet<String>)>);

impl Warnings {
    /// Each is given once.
    pub(crate) fn push(&self, warning: Diagnostic) {
        let (waiting, given) = &mut *lock(&self.0);
        waiting.extend(given.insert(warning.to_string()).then_some(warning));
    }

    pub(crate) fn take(&self) -> Vec<Diagnostic> {
        std::mem::take(&mut lock(&self.0).0)
    }
}

/// What only the command line says.
#[derive(Clone, Default)]
pub struct Options {
    pub check: bool,
    /// A dry run that nobody has approved: `check_mode: false` does not count, and nothing waits.
    pub preview: bool,
    pub limit: Option<String>,
    pub extra_vars: Dict,
    pub start_at_task: Option<String>,
    pub step: bool,
    pub flush_cache: bool,
    pub no_fallback: bool,
    /// No task will run, so what is wrong with one only when it runs is a warning.
    pub only_lists: bool,
    pub connection_password: Option<String>,
    pub become_password: Option<String>,
}

impl Options {
    /// Adds the value of `-e`: `@file`, YAML or JSON in braces, or `name=value` words.
    pub fn add_extra_vars(
        &mut self,
        text: &str,
        config: &Config,
        env: &Env,
        vault: &Keyring,
    ) -> Result<()> {
        let vars = match text.strip_prefix('@') {
            Some(path) => read_vars(&env.expand_home(path), vault)?,
            None => inline_vars(text, vault).map_err(Diagnostic::without_quote)?,
        };
        config.merging.extend(&mut self.extra_vars, &vars);
        Ok(())
    }
}

fn inline_vars(text: &str, vault: &Keyring) -> Result<Dict> {
    let source = Source::new("--extra-vars", text);
    let wrong = || {
        Diagnostic::error("extra variables must be `name=value`, a mapping in braces, or `@file`")
            .hint("a value with spaces needs quotes of its own: -e \"name='two words'\"")
    };
    if text.starts_with(['{', '[']) {
        return yaml::load_with(&source, vault)?.as_dict().cloned().ok_or_else(wrong);
    }
    let words = key_value::parse(&Str::trusted(text, source.span(0..text.len())))?;
    if words.rest.is_some() { Err(wrong()) } else { Ok(words.pairs) }
}

impl Setup {
    /// Reads the inventory that the configuration names. Gives the warnings too.
    pub fn read_inventory(&self) -> Result<(Inventory, Diagnostics), Diagnostics> {
        self.read_sources(self.options.flush_cache)
    }

    /// With `refresh`, no plugin answers from its cache.
    pub(crate) fn read_sources(
        &self,
        refresh: bool,
    ) -> Result<(Inventory, Diagnostics), Diagnostics> {
        let search = SearchPath::new([".".into()]);
        let reader = Reader {
            settings: &Settings {
                merge_hashes: self.config.merging == Merging::Deep,
                refresh,
                cache: self.inventory_cache(),
                ..self.config.inventory_settings.clone()
            },
            registry: &self.registry,
            env: &self.env,
            vault: &self.vault,
            cancel: &self.cancel,
            lookups: &Library::new(self, &search, None),
            vars: &self.options.extra_vars,
        };
        reader.read(&self.config.inventory)
    }

    /// What is not set for inventories is as for the cache of facts.
    fn inventory_cache(&self) -> Dict {
        let mut cache = self.config.fact_cache.as_ref().map_or_else(Dict::new, |facts| {
            Dict::new()
                .with("cache_plugin", "jsonfile")
                .with("cache_connection", facts.folder.display().to_string())
                .with("cache_timeout", i64::try_from(facts.lifetime.as_secs()).ok())
        });
        cache.extend(
            self.config.inventory_settings.cache.iter().filter(|(_, value)| !value.is_none()),
        );
        cache
    }

    /// The variables that hosts have from the fact cache, before any task.
    pub fn cached_facts(&self, inventory: &Inventory) -> Listing {
        let Config { fact_cache, inject_facts, .. } = &self.config;
        let cache = fact_cache.as_ref().filter(|_| !self.options.flush_cache);
        let mut listing = Listing::default();
        for host in inventory.host_names().filter(|_| cache.is_some() || !inject_facts) {
            let facts = cache.and_then(|cache| cache.read(host)).unwrap_or_default();
            let vars = listing.host(host);
            vars.extend((!inject_facts).then(|| ("ansible_local", Dict::new())));
            vars.extend(
                facts.iter().filter(|(name, _)| is_injected(&name.to_string(), *inject_facts)),
            );
        }
        listing
    }

    /// The pattern of `--limit`, with each `@file` replaced by the hosts that it lists.
    pub fn limit(&self) -> Result<Option<String>> {
        let is_given = |text: &&str| !text.trim_matches([',', ' ']).is_empty();
        let Some(limit) = self.options.limit.as_deref().filter(is_given) else {
            return Ok(None);
        };
        let parts = limit.split(',').map(|part| match part.trim().strip_prefix('@') {
            Some(path) => Ok(Source::read(&self.env.expand_home(path))?.text().replace('\n', ",")),
            None => Ok(part.to_owned()),
        });
        Ok(Some(parts.collect::<Result<Vec<_>>>()?.join(",")))
    }

    /// The magic variables that hold for the whole run.
    pub(crate) fn magic_vars(&self) -> Dict {
        let Self { config, options, .. } = self;
        let [major, minor, revision] = ANSIBLE_VERSION;
        let full = format!("{major}.{minor}.{revision}");
        let tags =
            if config.tags.is_empty() { vec!["all".to_owned()] } else { config.tags.clone() };
        let mut vars = dict! {
            "ansible_version" => dict! {
                "full" => &full, "string" => &full, "major" => major, "minor" => minor,
                "revision" => revision,
            },
            "ansible_playbook_python" => self.fallback.python(&self.env).display().to_string(),
            "ansible_check_mode" => options.check,
            "ansible_diff_mode" => config.diff,
            "ansible_verbosity" => config.verbosity,
            "ansible_forks" => config.forks,
            "ansible_run_tags" => tags,
            "ansible_skip_tags" => config.skip_tags.clone(),
            "ansible_inventory_sources" => config.inventory.clone(),
            "ansible_config_file" => config.file.as_ref().map(|path| path.display().to_string()),
        };
        vars.extend(options.limit.as_ref().map(|limit| ("ansible_limit", Value::from(limit))));
        vars
    }
}
