//! What `ansible.cfg` says about inventories.

use std::path::Path;

use stead_core::Result;
use stead_template::Dict;
use stead_template::regex::Regex;

const NEVER_SOURCES: [&str; 3] = ["group_vars", "host_vars", "vars_plugins"];
const IGNORED_ENDINGS: &str = ".pyc .pyo .swp .bak .rpm .md .txt .rst .orig .cfg .retry";

#[derive(Clone, Debug)]
pub struct Settings {
    /// Of the files in a folder that are not sources.
    pub ignored_endings: Vec<String>,
    /// Regular expressions for the names of such files.
    pub ignored_patterns: Vec<String>,
    /// The kinds of source that may be read, by the names of Ansible's plugins.
    pub enabled: Vec<String>,
    /// A source that does not exist or is empty is an error.
    pub sources_must_exist: bool,
    /// It is an error if all of them are so.
    pub needs_a_source: bool,
    /// `-` and the like in the names of groups become `_`.
    pub safe_group_names: bool,
    /// A mapping that is set again is merged into the earlier one.
    pub merge_hashes: bool,
    /// Weakest first.
    pub precedence: Vec<Layer>,
    /// `stead inventory` behaves as with `--export`.
    pub export: bool,
    /// For the plugins that have a cache: the options about it that their files do not give.
    pub cache: Dict,
    /// Plugins ask their source again, whatever their cache holds.
    pub refresh: bool,
}

/// One kind of group variables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layer {
    /// Those of the group `all`, or else those of the host's other groups.
    pub(crate) is_all: bool,
    pub(crate) place: Place,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    InSources,
    BesideSources,
    BesidePlaybook,
}

const LAYERS: [(&str, bool, Place); 6] = [
    ("all_inventory", true, Place::InSources),
    ("groups_inventory", false, Place::InSources),
    ("all_plugins_inventory", true, Place::BesideSources),
    ("all_plugins_play", true, Place::BesidePlaybook),
    ("groups_plugins_inventory", false, Place::BesideSources),
    ("groups_plugins_play", false, Place::BesidePlaybook),
];

impl Layer {
    /// By its name in the setting `precedence`.
    pub fn named(name: &str) -> Option<Self> {
        let (_, is_all, place) = LAYERS.into_iter().find(|(known, ..)| *known == name)?;
        Some(Self { is_all, place })
    }
}

impl Default for Settings {
    fn default() -> Self {
        let words = |text: &str| text.split(' ').map(String::from).collect();
        Self {
            ignored_endings: words(IGNORED_ENDINGS),
            ignored_patterns: Vec::new(),
            enabled: words("host_list script auto yaml ini toml"),
            sources_must_exist: false,
            needs_a_source: false,
            safe_group_names: false,
            merge_hashes: false,
            precedence: LAYERS.map(|(_, is_all, place)| Layer { is_all, place }).into(),
            export: false,
            cache: Dict::new(),
            refresh: false,
        }
    }
}

impl Settings {
    pub(crate) fn enables(&self, plugin: &str) -> bool {
        self.enabled.iter().any(|name| name.rsplit('.').next() == Some(plugin))
    }

    /// Whether an entry of an inventory's folder is read.
    pub(crate) fn is_source(&self, path: &Path) -> Result<bool> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        for pattern in &self.ignored_patterns {
            if Regex::new(pattern)?.is_found(&name)? {
                return Ok(false);
            }
        }
        let has_ignored_ending = self.ignored_endings.iter().any(|ending| name.ends_with(ending));
        Ok(!has_ignored_ending && !NEVER_SOURCES.contains(&&*name))
    }

    /// Puts `stronger` over `vars`.
    pub(crate) fn overlay(&self, vars: &mut Dict, stronger: &Dict) {
        vars.overlay(stronger, self.merge_hashes);
    }
}
