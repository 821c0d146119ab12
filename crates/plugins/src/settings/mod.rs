//! OpenTofu's CLI configuration: `~/.tofurc` and its like.

mod persistence;
mod syntax;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use stead_core::{Diagnostic, Env, Result, Source};
use url::Url;

pub(crate) use self::persistence::Persistence;
use self::syntax::Member;
use crate::address::Address;
use crate::files;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    Registry,
    Folder(PathBuf),
    Mirror(Url),
}

/// One way of `provider_installation`, and the providers that it is for.
#[derive(Clone)]
pub(crate) struct Method {
    pub(crate) origin: Origin,
    include: Vec<String>,
    exclude: Vec<String>,
    download_retries: Option<u32>,
}

impl Method {
    pub(crate) fn serves(&self, address: &Address) -> bool {
        let matches = |patterns: &[String]| patterns.iter().any(|it| address.matches(it));
        (self.include.is_empty() || matches(&self.include)) && !matches(&self.exclude)
    }
}

#[derive(Default)]
pub(crate) struct Settings {
    /// `None` where no file has a `provider_installation` block.
    pub(crate) methods: Option<Vec<Method>>,
    pub(crate) dev_overrides: BTreeMap<Address, PathBuf>,
    pub(crate) cache: Option<PathBuf>,
    /// Take a provider from the cache even if the lock file has no hash to hold it to.
    pub(crate) trusts_cache: bool,
    /// By host, what it would answer to service discovery.
    pub(crate) services: BTreeMap<String, BTreeMap<String, String>>,
    pub(crate) persistence: Persistence,
    tokens: BTreeMap<String, String>,
    credentials_helper: Option<(String, Vec<String>)>,
}

fn home(env: &Env, name: &str) -> Option<PathBuf> {
    Some(Path::new(env.non_empty("HOME")?).join(name))
}

fn config_files(env: &Env) -> Vec<PathBuf> {
    if let Some(named) = env.non_empty("TF_CLI_CONFIG_FILE").or(env.non_empty("TERRAFORM_CONFIG")) {
        return vec![named.into()];
    }
    let xdg = |name| Some(Path::new(env.non_empty("XDG_CONFIG_HOME")?).join(name));
    let mains = [home(env, ".tofurc"), home(env, ".terraformrc"), xdg("opentofu/tofurc")];
    let folder =
        [home(env, ".terraform.d"), xdg("opentofu")].into_iter().flatten().find(|it| it.exists());
    let is_config = |name: &String| [".tfrc", ".tfrc.json"].iter().any(|end| name.ends_with(end));
    let more = folder
        .iter()
        .flat_map(|dir| files::names(dir).into_iter().filter(is_config).map(|it| dir.join(it)));
    mains.into_iter().flatten().find(|it| it.exists()).into_iter().chain(more).collect()
}

/// The folders that are mirrors without being named as such.
pub(crate) fn implied_mirrors(dir: &Path, env: &Env) -> Vec<PathBuf> {
    let data = env.non_empty("XDG_DATA_HOME").map(PathBuf::from);
    let mut all = vec![dir.join("terraform.d")];
    all.extend(
        home(env, ".terraform.d").into_iter().chain(data.as_ref().map(|it| it.join("opentofu"))),
    );
    if cfg!(target_os = "macos") {
        let support = "Library/Application Support/io.terraform";
        all.extend(home(env, support).into_iter().chain([Path::new("/").join(support)]));
    } else {
        let shared = env.non_empty("XDG_DATA_DIRS").unwrap_or("/usr/local/share:/usr/share");
        let own = data.or_else(|| home(env, ".local/share"));
        all.extend(
            own.into_iter()
                .chain(shared.split(':').map(PathBuf::from))
                .map(|it| it.join("terraform")),
        );
    }
    all.into_iter().map(|it| it.join("plugins")).filter(|it| it.is_dir()).collect()
}

impl Settings {
    /// Relative paths start at `dir`.
    pub(crate) fn load(dir: &Path, env: &Env) -> Result<Self> {
        let mut settings = Self::default();
        // OpenTofu goes on without a file that a variable names; that would bypass a mirror.
        for path in config_files(env) {
            for member in syntax::parse(&Source::read(&path)?)? {
                settings.add(&member, dir, env)?;
            }
        }
        settings.persistence.take_variables(env)?;
        settings.cache =
            env.non_empty("TF_PLUGIN_CACHE_DIR").map(|it| dir.join(it)).or(settings.cache);
        let trust = env.non_empty("TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE");
        settings.trusts_cache |= trust.is_some_and(|it| it != "0");
        for (name, token) in env.iter() {
            let host =
                name.strip_prefix("TF_TOKEN_").map(|it| it.replace("__", "-").replace('_', "."));
            settings.tokens.extend(host.map(|host| (host.to_lowercase(), token.to_owned())));
        }
        Ok(settings)
    }

    /// What is not about providers or modules is OpenTofu's own affair.
    fn add(&mut self, member: &Member, dir: &Path, env: &Env) -> Result<()> {
        match member.name.as_str() {
            "plugin_cache_dir" => {
                self.cache = Some(dir.join(env.expand_variables(member.text()?, Some(""))));
            }
            "plugin_cache_may_break_dependency_lock_file" => {
                self.trusts_cache = member.text()? == "true";
            }
            "credentials" => {
                for host in member.members() {
                    self.tokens
                        .insert(host.name.to_lowercase(), host.required("token")?.to_owned());
                }
            }
            "credentials_helper" => {
                for helper in member.members() {
                    self.credentials_helper = Some((helper.name.clone(), helper.texts("args")?));
                }
            }
            "host" => {
                for host in member.members() {
                    let services = host.get("services").into_iter().flat_map(Member::members);
                    let urls = services
                        .filter_map(|it| Some((it.name.clone(), it.text().ok()?.to_owned())));
                    self.services.insert(host.name.to_lowercase(), urls.collect());
                }
            }
            "registry_protocols" => self.persistence.take_block(member)?,
            "provider_installation" => {
                self.methods.get_or_insert_default();
                member.members().try_for_each(|method| self.add_method(method, dir))?;
            }
            _ => {}
        }
        Ok(())
    }

    fn add_method(&mut self, method: &Member, dir: &Path) -> Result<()> {
        let origin = match method.name.as_str() {
            "dev_overrides" => {
                for entry in method.members() {
                    let address =
                        entry.name.parse().map_err(|error: Diagnostic| error.at(&entry.span))?;
                    self.dev_overrides.insert(address, dir.join(entry.text()?));
                }
                return Ok(());
            }
            "direct" => Origin::Registry,
            "filesystem_mirror" => Origin::Folder(dir.join(method.required("path")?)),
            "network_mirror" => {
                Origin::mirror(method.required("url")?).map_err(|it| it.at(&method.span))?
            }
            _ => {
                let error = method.error("is not supported as a way to install providers");
                return Err(error.suggest(
                    &method.name,
                    ["direct", "filesystem_mirror", "network_mirror", "dev_overrides"],
                ));
            }
        };
        let (include, exclude) = (method.texts("include")?, method.texts("exclude")?);
        let download_retries = method.count("download_retry_count")?;
        self.methods.get_or_insert_default().push(Method {
            origin,
            include,
            exclude,
            download_retries,
        });
        Ok(())
    }

    /// What the way by which this provider comes from `origin` says, if it says anything.
    pub(crate) fn download_retries(&self, origin: &Origin, address: &Address) -> Option<u32> {
        self.methods
            .iter()
            .flatten()
            .find(|it| it.origin == *origin && it.serves(address))?
            .download_retries
    }

    pub(crate) fn token(&self, host: &str, env: &Env) -> Result<Option<String>> {
        let (None, Some((name, arguments))) = (self.tokens.get(host), &self.credentials_helper)
        else {
            return Ok(self.tokens.get(host).cloned());
        };
        let failed =
            |why: &str| Diagnostic::error(format!("the credentials helper `{name}` {why}"));
        let folders = home(env, ".terraform.d/plugins")
            .into_iter()
            .flat_map(|it| [it.join(crate::platform()), it]);
        let program = folders
            .into_iter()
            .find_map(|it| files::program(&it, &format!("terraform-credentials-{name}")));
        let mut command =
            Command::new(program.ok_or_else(|| failed("is not in ~/.terraform.d/plugins"))?);
        command
            .args(arguments)
            .args(["get", host])
            .env_clear()
            .envs(env.iter())
            .stdin(Stdio::null());
        let output =
            command.output().map_err(|error| failed(&format!("cannot be run: {error}")))?;
        if !output.status.success() {
            return Err(failed("failed").detail(String::from_utf8_lossy(&output.stderr).trim()));
        }
        let answer: serde_json::Value =
            serde_json::from_slice(&output.stdout).map_err(|_| failed("gave no JSON"))?;
        Ok(answer["token"].as_str().map(str::to_owned))
    }
}

impl Origin {
    pub fn mirror(url: &str) -> Result<Self> {
        let url = Url::parse(&format!("{}/", url.trim_end_matches('/')))
            .ok()
            .filter(|it| it.scheme() == "https");
        url.map(Self::Mirror)
            .ok_or_else(|| Diagnostic::error("the URL of a mirror must start with https://"))
    }
}
