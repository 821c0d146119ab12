//! The settings of Ansible's other tools, of vaults and of inventories.

use std::path::{Path, PathBuf};

use stead_inventory::{Layer, Settings};

use super::reader::Reader;

#[derive(Clone, Debug)]
pub struct VaultSettings {
    pub ask: bool,
    pub password_file: Option<PathBuf>,
    /// Each is `label@source` or a source alone.
    pub identities: Vec<String>,
    /// The label of a password that is given without one.
    pub default_id: String,
    pub only_matching_ids: bool,
    pub encrypt_id: Option<String>,
    pub salt: Option<String>,
    pub editor: String,
    pub pager: String,
}

#[derive(Clone, Debug)]
pub struct AdhocSettings {
    pub module: String,
    pub args: Option<String>,
    /// Stands for the playbook's folder where there is no playbook.
    pub playbook_dir: Option<PathBuf>,
    /// The output has the format that is set for playbooks.
    pub follows_format: bool,
}

#[derive(Clone, Debug)]
pub struct GalaxySettings {
    /// Asked in this order.
    pub servers: Vec<GalaxyServer>,
    pub ignore_certs: bool,
    pub timeout: u64,
    pub role_skeleton: Option<PathBuf>,
}

#[derive(Clone)]
pub struct GalaxyServer {
    pub name: String,
    pub url: String,
    pub token: Option<String>,
}

impl std::fmt::Debug for GalaxyServer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.name.fmt(f)
    }
}

impl VaultSettings {
    #[rustfmt::skip]
    pub(super) fn read(r: &mut Reader<'_>) -> Self {
        Self {
            ask: r.flag(&["defaults.ask_vault_pass", "ANSIBLE_ASK_VAULT_PASS"]).unwrap_or(false),
            password_file: r.path(&["defaults.vault_password_file", "ANSIBLE_VAULT_PASSWORD_FILE"]),
            identities: r.list(&["defaults.vault_identity_list", "ANSIBLE_VAULT_IDENTITY_LIST"]),
            default_id: r.text(&["defaults.vault_identity", "ANSIBLE_VAULT_IDENTITY"]).unwrap_or(stead_vault::DEFAULT_ID.into()),
            only_matching_ids: r.flag(&["defaults.vault_id_match", "ANSIBLE_VAULT_ID_MATCH"]).unwrap_or(false),
            encrypt_id: r.text(&["defaults.vault_encrypt_identity", "ANSIBLE_VAULT_ENCRYPT_IDENTITY"]),
            salt: r.text(&["defaults.vault_encrypt_salt", "ANSIBLE_VAULT_ENCRYPT_SALT"]),
            editor: r.text(&["defaults.editor", "ANSIBLE_EDITOR", "EDITOR"]).unwrap_or("vi".into()),
            pager: r.text(&["defaults.pager", "ANSIBLE_PAGER", "PAGER"]).unwrap_or("less".into()),
        }
    }
}

impl AdhocSettings {
    pub(super) fn read(r: &mut Reader<'_>) -> Self {
        Self {
            module: r.text(&["defaults.module_name"]).unwrap_or("command".into()),
            args: r.text(&["defaults.module_args", "ANSIBLE_MODULE_ARGS"]),
            playbook_dir: r.path(&["defaults.playbook_dir", "ANSIBLE_PLAYBOOK_DIR"]),
            follows_format: r
                .flag(&["defaults.bin_ansible_callbacks", "ANSIBLE_LOAD_CALLBACK_PLUGINS"])
                .unwrap_or(false),
        }
    }

    /// The folder that `--playbook-dir` or the setting names, or else the current one.
    pub fn folder<'a>(&'a self, flag: Option<&'a Path>) -> &'a Path {
        flag.or(self.playbook_dir.as_deref()).unwrap_or(Path::new("."))
    }
}

impl GalaxySettings {
    #[rustfmt::skip]
    pub(super) fn read(r: &mut Reader<'_>) -> Self {
        Self {
            servers: galaxy_servers(r),
            ignore_certs: r.flag(&["galaxy.ignore_certs", "ANSIBLE_GALAXY_IGNORE"]).unwrap_or(false),
            timeout: r.number(&["galaxy.server_timeout", "ANSIBLE_GALAXY_SERVER_TIMEOUT"]).unwrap_or(60),
            role_skeleton: r.path(&["galaxy.role_skeleton", "ANSIBLE_GALAXY_ROLE_SKELETON"]),
        }
    }
}

/// Those of `server_list`, each with a section of its own, or else the one of `server`.
fn galaxy_servers(r: &mut Reader<'_>) -> Vec<GalaxyServer> {
    let url = r
        .text(&["galaxy.server", "ANSIBLE_GALAXY_SERVER"])
        .unwrap_or("https://galaxy.ansible.com".into());
    let names = r.list(&["galaxy.server_list", "ANSIBLE_GALAXY_SERVER_LIST"]);
    if names.is_empty() {
        return vec![GalaxyServer { name: "default".into(), url, token: None }];
    }
    let server = |name: String| {
        let setting = |key: &str| {
            let in_file =
                r.entries.get(&format!("galaxy_server.{name}.{key}")).map(|entry| &*entry.text);
            r.env
                .non_empty(&format!("ANSIBLE_GALAXY_SERVER_{name}_{key}").to_uppercase())
                .or(in_file)
                .map(String::from)
        };
        GalaxyServer { url: setting("url").unwrap_or_default(), token: setting("token"), name }
    };
    names.into_iter().map(server).collect()
}

#[rustfmt::skip]
pub(super) fn inventory(r: &mut Reader<'_>) -> Settings {
    let usual = Settings::default();
    let or = |given: Vec<String>, usual| if given.is_empty() { usual } else { given };
    let renames = |word: &str| [("never", false), ("ignore", false), ("always", true), ("silently", true)].into_iter().find(|(name, _)| *name == word).map(|(_, it)| it);
    let layers = |text: &str| text.split(',').map(|name| Layer::named(name.trim())).collect();
    Settings {
        ignored_endings: or(r.list(&["defaults.inventory_ignore_extensions", "inventory.ignore_extensions", "ANSIBLE_INVENTORY_IGNORE"]), usual.ignored_endings),
        ignored_patterns: r.list(&["defaults.inventory_ignore_patterns", "inventory.ignore_patterns", "ANSIBLE_INVENTORY_IGNORE_REGEX"]),
        enabled: or(r.list(&["inventory.enable_plugins", "ANSIBLE_INVENTORY_ENABLED"]), usual.enabled),
        sources_must_exist: r.flag(&["inventory.any_unparsed_is_failed", "ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED"]).unwrap_or(false),
        needs_a_source: r.flag(&["inventory.unparsed_is_failed", "ANSIBLE_INVENTORY_UNPARSED_FAILED"]).unwrap_or(false),
        safe_group_names: r.parsed(&["defaults.force_valid_group_names", "ANSIBLE_TRANSFORM_INVALID_GROUP_CHARS"], "never, ignore, always or silently", renames).unwrap_or(false),
        merge_hashes: false,
        precedence: r.parsed(&["defaults.precedence", "ANSIBLE_PRECEDENCE"], "a list of layers such as all_inventory", layers).unwrap_or(usual.precedence),
        export: r.flag(&["inventory.export", "ANSIBLE_INVENTORY_EXPORT"]).unwrap_or(false),
        cache: stead_template::dict! {
            "cache" => r.flag(&["inventory.cache", "ANSIBLE_INVENTORY_CACHE"]),
            "cache_plugin" => r.text(&["inventory.cache_plugin", "ANSIBLE_INVENTORY_CACHE_PLUGIN"]),
            "cache_connection" => r.path(&["inventory.cache_connection", "ANSIBLE_INVENTORY_CACHE_CONNECTION"]).map(|path| path.display().to_string()),
            "cache_prefix" => r.text(&["inventory.cache_prefix", "ANSIBLE_INVENTORY_CACHE_PLUGIN_PREFIX"]),
            "cache_timeout" => r.number::<i64>(&["inventory.cache_timeout", "ANSIBLE_INVENTORY_CACHE_TIMEOUT"]),
        },
        refresh: false,
    }
}
