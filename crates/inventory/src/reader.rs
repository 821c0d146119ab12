//! Telling what kind of source a path is, and reading it.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;

use stead_core::{Cancel, Diagnostic, Diagnostics, Env, Result, Source};
use stead_module::{Args, InventoryContext, Kind, Listing, Registry};
use stead_template::{Dict, Lookups, Str, Templar, Value, yaml};
use stead_vault::Keyring;

use crate::address::{expand, split_port};
use crate::vars_files::{has_yaml_ending, visible_entries};
use crate::{Inventory, VarsFolder, ini};

const NOT_SOURCES: [&str; 3] = ["group_vars", "host_vars", "vars_plugins"];
const IGNORED_ENDINGS: [&str; 11] =
    ["pyc", "pyo", "swp", "bak", "rpm", "md", "txt", "rst", "orig", "cfg", "retry"];

/// What reading needs from outside. Only plugins' files use more than the file system.
pub struct Reader<'a> {
    pub registry: &'a Registry,
    pub env: &'a Env,
    pub vault: &'a Keyring,
    pub cancel: &'a Cancel,
    pub lookups: &'a (dyn Lookups + Sync),
    /// The extra variables, which a plugin's options may use.
    pub vars: &'a Dict,
}

impl Reader<'_> {
    /// Each source is a path or a comma-separated list of hosts. Gives the warnings too.
    pub fn read(&self, sources: &[String]) -> Result<(Inventory, Diagnostics), Diagnostics> {
        let mut inventory = Inventory::default();
        let mut warnings = Diagnostics::default();
        for source in sources {
            let path = self.env.expand_home(source);
            if path.exists() {
                let path = std::path::absolute(&path).unwrap_or(path);
                self.read_path(&path, &mut inventory, &mut warnings)?;
                let folder = path.parent().filter(|_| !path.is_dir()).unwrap_or(&path);
                inventory.folders.push(VarsFolder::read(folder, self.vault)?);
            } else if source.contains(',') {
                inventory.merge(host_list(source), &origin(None));
            } else {
                let warning = Diagnostic::warning(format!("the inventory {source} does not exist"));
                warnings
                    .push(warning.hint("a list of hosts needs a comma, even if it has only one"));
            }
        }
        inventory.index()?;
        Ok((inventory, warnings))
    }

    fn read_path(
        &self,
        path: &Path,
        inventory: &mut Inventory,
        warnings: &mut Diagnostics,
    ) -> Result<(), Diagnostics> {
        if path.is_dir() {
            let entries = visible_entries(path)?;
            let mut sources = entries.iter().filter(|entry| is_source(entry));
            return sources.try_for_each(|entry| self.read_path(entry, inventory, warnings));
        }
        let mut listing = self.read_file(&self.vault.read(path)?, inventory)?;
        warnings.extend(std::mem::take(&mut listing.warnings));
        inventory.merge(listing, &origin(Some(path)));
        Ok(())
    }

    fn read_file(&self, source: &Arc<Source>, known: &Inventory) -> Result<Listing, Diagnostics> {
        let path = source.path();
        let start = source.span(0..0);
        let executable = path.metadata().is_ok_and(|about| about.permissions().mode() & 0o111 != 0);
        if executable && source.text().starts_with("#!") {
            return Err(Diagnostic::error("inventory scripts are not supported yet")
                .at(&start)
                .into());
        } else if path.extension().is_some_and(|ending| ending == "toml") {
            return Err(Diagnostic::error("TOML inventories are not supported yet")
                .at(&start)
                .into());
        }
        let document = match path.extension() {
            None => {
                yaml::load_with(source, self.vault).ok().filter(|value| value.as_dict().is_some())
            }
            Some(_) if has_yaml_ending(path) => match yaml::load_with(source, self.vault) {
                Ok(value @ (Value::Dict(_) | Value::None | Value::List(_))) => Some(value),
                // Ansible takes INI under any name.
                other => match ini::parse(source, &|name| known.has_group(name)) {
                    Ok(listing) if source.text().contains('[') || other.is_ok() => {
                        return Ok(listing);
                    }
                    _ => Some(other?),
                },
            },
            Some(_) => None,
        };
        match document {
            None => Ok(ini::parse(source, &|name| known.has_group(name))?),
            Some(Value::None) => Ok(Listing::default()),
            Some(Value::Dict(options)) if options.contains_key("plugin") => {
                self.run_plugin(options).map_err(|found| {
                    found.into_iter().map(|error| error.at(&start).without_quote()).collect()
                })
            }
            Some(Value::Dict(groups)) => Ok(crate::yaml::parse(&groups)?),
            Some(other) => {
                let text =
                    format!("an inventory must be a mapping of groups, not {}", other.kind());
                Err(Diagnostic::error(text).at(&start).into())
            }
        }
    }

    fn run_plugin(&self, mut options: Dict) -> Result<Listing, Diagnostics> {
        let name = options.remove("plugin").unwrap_or_default();
        let at_name = |error: Diagnostic| name.span().into_iter().fold(error, Diagnostic::at);
        let plugin = self.registry.inventory(&name.to_string()).map_err(at_name)?;
        let templar = Templar::new(self.vars).with_lookups(self.lookups);
        for (key, value) in options.clone() {
            let kind = plugin.spec.arg(&key.to_string()).map(stead_module::Arg::kind);
            if !matches!(kind, None | Some(Kind::List | Kind::Dict | Kind::Raw)) {
                options.insert(key, templar.resolve(&value).map_err(Diagnostic::from)?);
            }
        }
        let options = Args::bind(&plugin.spec, &options, self.env)?;
        Ok(plugin.code.load(&options, self).map_err(at_name)?)
    }
}

impl InventoryContext for Reader<'_> {
    fn env(&self) -> &Env {
        self.env
    }

    fn cancel(&self) -> &Cancel {
        self.cancel
    }

    fn evaluate(&self, expression: &Str, vars: &Dict) -> Result<Value> {
        Ok(Templar::new(vars).with_lookups(self.lookups).expression(expression)?)
    }
}

fn is_source(path: &Path) -> bool {
    let named = |names: &[&str], part: Option<&std::ffi::OsStr>| {
        part.is_some_and(|part| names.iter().any(|name| part == *name))
    };
    !named(&NOT_SOURCES, path.file_name()) && !named(&IGNORED_ENDINGS, path.extension())
}

/// The variables that tell a host which file first named it.
fn origin(path: Option<&Path>) -> Dict {
    let text = |path: Option<&Path>| path.map(|path| path.display().to_string());
    Dict::new()
        .with("inventory_file", text(path))
        .with("inventory_dir", text(path.and_then(Path::parent)))
}

fn host_list(text: &str) -> Listing {
    let mut listing = Listing::default();
    for entry in text.split(',').map(str::trim).filter(|entry| !entry.is_empty()) {
        let (name, port) = split_port(entry);
        listing.add_to_group("ungrouped", name);
        listing.host(name).extend(port.map(|port| ("ansible_port", port)));
    }
    listing
}

/// Adds the hosts of `web[1:3]:2222` to `group`.
pub(crate) fn add_hosts(
    listing: &mut Listing,
    group: &str,
    pattern: &str,
    vars: &Dict,
) -> Result<()> {
    let (pattern, port) = split_port(pattern);
    for name in expand(pattern)? {
        let is_new = !listing.hosts.contains_key(&name);
        listing.add_to_group(group, &name);
        let host = listing.host(&name);
        host.extend(port.filter(|_| is_new).map(|port| ("ansible_port", port)));
        host.extend(vars);
    }
    Ok(())
}
