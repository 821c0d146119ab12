//! Telling what kind of source a path is, and reading it.

use std::path::Path;
use std::sync::Arc;

use stead_core::{Cancel, Diagnostic, Diagnostics, Env, Result, Source};
use stead_module::{Args, InventoryContext, Kind, Listing, Registry};
use stead_template::{Dict, Lookups, Str, Templar, Value, yaml};
use stead_vault::Keyring;

use crate::address::{MOST_HOSTS, expand, split_port};
use crate::vars_files::{has_yaml_ending, visible_entries};
use crate::{Inventory, Settings, VarsFolder, ini};

/// What reading needs from outside. Only plugins and scripts use more than the file system.
pub struct Reader<'a> {
    pub settings: &'a Settings,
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
        inventory.settings = Arc::new(self.settings.clone());
        let mut warnings = Diagnostics::default();
        let mut has_content = false;
        for source in sources {
            let path = self.env.expand_home(source);
            if path.exists() {
                let path = std::path::absolute(&path).unwrap_or(path);
                let folder = path.parent().filter(|_| !path.is_dir()).unwrap_or(&path);
                inventory.folders.push(VarsFolder::read(folder, self.vault)?);
                let is_filled = self.read_path(&path, &mut inventory, &mut warnings)?;
                if !is_filled && self.settings.sources_must_exist {
                    return Err(
                        Diagnostic::error(format!("the inventory {source} is empty")).into()
                    );
                }
                has_content |= is_filled;
            } else if source.contains(',') {
                has_content = true;
                inventory.merge(self.host_list(source)?, &origin(None));
            } else {
                let error = Diagnostic::error(format!("the inventory {source} does not exist"))
                    .hint("a list of hosts needs a comma, even if it has only one");
                if self.settings.sources_must_exist {
                    return Err(error.into());
                }
                warnings.push(error.into_warning());
            }
        }
        if !has_content && self.settings.needs_a_source {
            let error =
                Diagnostic::error("No inventory was parsed, which `unparsed_is_failed` forbids");
            return Err(warnings.into_iter().chain([error]).collect());
        }
        inventory.index()?;
        Ok((inventory, warnings))
    }

    fn host_list(&self, text: &str) -> Result<Listing> {
        let mut listing = Listing::default();
        for entry in text.split(',').map(str::trim).filter(|entry| !entry.is_empty()) {
            if self.settings.enables("advanced_host_list") {
                add_hosts(&mut listing, "ungrouped", entry, &Dict::new())?;
                continue;
            }
            let (name, port) = split_port(entry);
            listing.add_to_group("ungrouped", name);
            listing.host(name).extend(port.map(|port| ("ansible_port", port)));
        }
        Ok(listing)
    }

    /// Says whether there was anything in it.
    fn read_path(
        &self,
        path: &Path,
        inventory: &mut Inventory,
        warnings: &mut Diagnostics,
    ) -> Result<bool, Diagnostics> {
        if path.is_dir() {
            let mut is_filled = false;
            for entry in visible_entries(path)? {
                if self.settings.is_source(&entry)? {
                    is_filled |= self.read_path(&entry, inventory, warnings)?;
                }
            }
            return Ok(is_filled);
        }
        let bytes = stead_core::fs::read(path)?;
        let is_filled = !bytes.trim_ascii().is_empty();
        let mut listing = if is_program(path, &bytes) && self.settings.enables("script") {
            let script = format!("the inventory script {}", path.display());
            self.run_script(path).map_err(|error| error.context(script))?
        } else {
            self.read_file(&self.vault.reveal(Source::decode(path, bytes)?)?, inventory)?
        };
        warnings.extend(std::mem::take(&mut listing.warnings));
        inventory.merge(listing, &origin(Some(path)));
        Ok(is_filled)
    }

    fn read_file(
        &self,
        source: &Arc<Source>,
        known: &mut Inventory,
    ) -> Result<Listing, Diagnostics> {
        let path = source.path();
        let start = source.span(0..0);
        if path.extension().is_some_and(|ending| ending == "toml") {
            return Ok(crate::toml::parse(source)?);
        }
        let document = match path.extension().filter(|ending| *ending != "config") {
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
            _ => None,
        };
        match document {
            None => Ok(ini::parse(source, &|name| known.has_group(name)).map_err(|error| {
                let is_script = source.text().starts_with("#!");
                if is_script {
                    error.hint("a script must be executable: `chmod +x` it")
                } else {
                    error
                }
            })?),
            Some(Value::None) => Ok(Listing::default()),
            Some(Value::Dict(options)) if options.contains_key("plugin") => {
                known.index()?;
                self.run_plugin(options, known).map_err(|found| {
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

    fn run_plugin(&self, mut options: Dict, known: &Inventory) -> Result<Listing, Diagnostics> {
        let name = options.remove("plugin").unwrap_or_default();
        // Ansible passes over any key that it does not know, and people use this one as a title.
        options.remove("name");
        let at_name = |error: Diagnostic| error.maybe_at(name.span());
        let plugin = self.registry.inventory(&name.to_string()).map_err(at_name)?;
        let templar = Templar::new(self.vars).with_lookups(self.lookups);
        for (key, value) in options.clone() {
            let kind = plugin.spec.arg(&key.to_string()).map(stead_module::Arg::kind);
            if !matches!(kind, None | Some(Kind::List | Kind::Dict | Kind::Raw)) {
                options.insert(key, templar.resolve(&value).map_err(Diagnostic::from)?);
            }
        }
        for (key, value) in &self.settings.cache {
            if plugin.spec.arg(&key.to_string()).is_some() && options.get_value(key).is_none() {
                options.insert(key, value);
            }
        }
        let options = Args::bind(&plugin.spec, &options, self.env)?;
        Ok(plugin.code.load(&options, &PluginContext { reader: self, known }).map_err(at_name)?)
    }
}

struct PluginContext<'a> {
    reader: &'a Reader<'a>,
    known: &'a Inventory,
}

impl InventoryContext for PluginContext<'_> {
    fn env(&self) -> &Env {
        self.reader.env
    }

    fn cancel(&self) -> &Cancel {
        self.reader.cancel
    }

    fn evaluate(&self, expression: &Str, vars: &Dict) -> Result<Value> {
        Ok(Templar::new(vars).with_lookups(self.reader.lookups).expression(expression)?)
    }

    fn resolve(&self, value: &Value, vars: &Dict) -> Result<Value> {
        let templar = Templar::new(vars).with_lookups(self.reader.lookups);
        Ok(templar.resolve_optional(value)?.unwrap_or_default())
    }

    fn refreshes(&self) -> bool {
        self.reader.settings.refresh
    }

    fn extra_vars(&self) -> Dict {
        self.reader.vars.clone()
    }

    fn earlier_hosts(&self, with_folders: bool) -> Vec<(String, Dict)> {
        // The setting `precedence` is for plays only.
        let layers = Settings::default().precedence;
        let with_vars = |host: &str| {
            (host.to_owned(), self.known.layer_vars(host, &layers, with_folders.then_some(&[])))
        };
        self.known.host_names().map(with_vars).collect()
    }
}

/// On a Windows file system every file is executable, so the content must agree.
fn is_program(path: &Path, bytes: &[u8]) -> bool {
    let starts: [&[u8]; 4] = [b"#!", b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe"];
    starts.iter().any(|start| bytes.starts_with(start)) && stead_core::fs::is_executable(path)
}

/// The variables that tell a host which file first named it.
fn origin(path: Option<&Path>) -> Dict {
    let text = |path: Option<&Path>| path.map(|path| path.display().to_string());
    Dict::new()
        .with("inventory_file", text(path))
        .with("inventory_dir", text(path.and_then(Path::parent)))
}

/// Adds the hosts of `web[1:3]:2222` to `group`.
pub(crate) fn add_hosts(
    listing: &mut Listing,
    group: &str,
    pattern: &str,
    vars: &Dict,
) -> Result<()> {
    let (pattern, port) = split_port(pattern);
    let names = expand(pattern)?;
    if listing.hosts.len() + names.len() > MOST_HOSTS {
        return Err(Diagnostic::error(format!("this source has more than {MOST_HOSTS} hosts")));
    }
    for name in names {
        let is_new = !listing.hosts.contains_key(&name);
        listing.add_to_group(group, &name);
        let host = listing.host(&name);
        host.extend(port.filter(|_| is_new).map(|port| ("ansible_port", port)));
        host.extend(vars);
    }
    Ok(())
}
