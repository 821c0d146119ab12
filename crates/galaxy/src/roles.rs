//! Installing roles, and what they depend on.

use std::path::{Path, PathBuf};

use stead_core::{Diagnostic, Result};
use stead_template::Value;

use crate::installed::{self, ROLE_META, Stage, first_file};
use crate::requirements::{entries, read_yaml, text};
use crate::server::{Api, shown};
use crate::{Installer, Role, archive, version};

impl Installer<'_> {
    /// Installs into the first of `folders` that can be written to.
    pub fn install_roles(&self, mut queue: Vec<Role>, folders: &[PathBuf]) -> Result<()> {
        let is_writable = |folder: &&PathBuf| Stage::within(folder).is_ok();
        let folder = folders.iter().find(is_writable).or(folders.first());
        let folder = folder.ok_or_else(|| Diagnostic::error("`roles_path` names no folder"))?;
        let asked_for = queue.len();
        let mut next = 0;
        while let Some(role) = queue.get(next).cloned() {
            let force = self.force_dependencies || self.force && next < asked_for;
            let outcome = self.install_role(role.clone(), folder, force).and_then(|dependencies| {
                dependencies.into_iter().try_for_each(|it| self.enqueue(it, folder, &mut queue))
            });
            self.tolerate(&role.name, outcome)?;
            next += 1;
        }
        Ok(())
    }

    fn enqueue(&self, dependency: Role, folder: &Path, queue: &mut Vec<Role>) -> Result<()> {
        let name = &dependency.name;
        match installed::role_version(&installed::role_folder(folder, name)?) {
            Some(version) if !self.force_dependencies => {
                self.say(format!("- dependency {name} is already installed, skipping."));
                if !dependency.version.is_empty() && version != dependency.version {
                    self.warn(other_version(&dependency, &version, "--force-with-deps"));
                }
            }
            _ if queue.iter().any(|role| role.name == *name) => {
                self.say(format!("- dependency {name} already pending installation."));
            }
            _ => {
                self.say(format!("- adding dependency: {dependency}"));
                queue.push(dependency);
            }
        }
        Ok(())
    }

    /// Gives its dependencies.
    fn install_role(&self, mut role: Role, folder: &Path, force: bool) -> Result<Vec<Role>> {
        let place = installed::role_folder(folder, &role.name)?;
        match installed::role_version(&place) {
            Some(version) if force => {
                let new = if role.version.is_empty() { "unspecified" } else { &role.version };
                self.say(format!("- changing role {} from {version} to {new}", role.name));
            }
            Some(version) if role.version.is_empty() || role.version == version => {
                self.say(format!("- {role} is already installed, skipping."));
                // An earlier run may have ended before them.
                let mut missing = self.dependencies(&place)?;
                missing.retain(|dependency| !folder.join(&dependency.name).exists());
                return Ok(missing);
            }
            Some(version) => {
                self.warn(other_version(&role, &version, "--force"));
                return Ok(Vec::new());
            }
            None if !place.exists() => {}
            None if force && first_file(&place, &ROLE_META).is_some() => {
                installed::refuse_working_copy(&place)?;
            }
            None => {
                let error = Diagnostic::error(format!("{} is there already", place.display()));
                return Err(error.hint(if force {
                    "it is not a role; move it away"
                } else {
                    "--force replaces a role"
                }));
            }
        }
        let stage = Stage::within(folder)?;
        self.fetch_role(&mut role, &stage.path())?;
        let dependencies = self.dependencies(&stage.path())?;
        installed::set_role_version(&stage.path(), &role.version)?;
        self.say(format!("- extracting {} to {}", role.name, place.display()));
        stage.replace(&place)?;
        self.say(format!("- {role} was installed successfully"));
        Ok(dependencies)
    }

    /// Sets the version, if a server chose it.
    fn fetch_role(&self, role: &mut Role, into: &Path) -> Result<()> {
        let bytes = if role.is_git && self.keep_git {
            self.clone_repository(&role.src, &role.version, into)?;
            let meta = first_file(into, &ROLE_META).filter(|_| !into.join("meta").is_symlink());
            return meta.map(drop).ok_or_else(|| Diagnostic::error("it has no meta/main.yml"));
        } else if role.is_git {
            self.export_repository(&role.src, &role.version)?
        } else if role.src.contains("://") {
            self.say(format!("- downloading role from {}", shown(&role.src)));
            self.read_archive(&role.src)?
        } else if role.src.contains('/') || Path::new(&role.src).is_file() {
            self.read_archive(&role.src)?
        } else {
            let (version, bytes) =
                self.search(&self.servers, "v1", |api| self.download_role(api, role))?;
            role.version = version;
            bytes
        };
        archive::unpack(&bytes, &ROLE_META, into)
    }

    fn download_role(&self, api: &Api<'_>, role: &Role) -> Result<Option<(String, Vec<u8>)>> {
        let (owner, name) = (role.src.rsplit_once('.'))
            .ok_or_else(|| Diagnostic::error("a role on Galaxy is named `owner.role`"))?;
        self.say(format!("- downloading role '{name}', owned by {owner}"));
        let found =
            api.json("roles/", &[("owner__username", owner), ("name", name)])?.unwrap_or_default();
        let Some(about) = found.get("results").and_then(|results| results.as_list()?.first())
        else {
            return Ok(None);
        };
        let field = |key| text(about, key).unwrap_or_default();
        let releases = api.list(&format!("roles/{}/versions/?page_size=50", field("id")))?;
        let names: Vec<String> =
            releases.iter().filter_map(|release| text(release, "name")).collect();
        let branch = text(about, "github_branch").unwrap_or("master".into());
        let version = match role.version.as_str() {
            "" => names.iter().max_by_key(|name| version::key(name)).unwrap_or(&branch),
            wanted
                if names.is_empty()
                    || names.contains(&role.version)
                    || ["master", &branch].contains(&wanted) =>
            {
                &role.version
            }
            wanted => {
                let error = Diagnostic::error(format!("it has no version {wanted}"));
                return Err(error.hint(format!("its versions are: {}", names.join(", "))));
            }
        };
        let release =
            releases.iter().find(|release| text(release, "name").as_ref() == Some(version));
        let url = release.and_then(|release| text(release, "download_url")).unwrap_or_else(|| {
            format!(
                "https://github.com/{}/{}/archive/{version}.tar.gz",
                field("github_user"),
                field("github_repo")
            )
        });
        self.say(format!("- downloading role from {}", shown(&url)));
        Ok(Some((version.clone(), api.download(&url)?)))
    }

    fn dependencies(&self, role: &Path) -> Result<Vec<Role>> {
        let read = |names: &[&str]| -> Result<Value> {
            let file = first_file(role, names).filter(|_| self.with_dependencies);
            Ok(file.map(|path| read_yaml(&path)).transpose()?.unwrap_or_default())
        };
        let (meta, listed) =
            (read(&ROLE_META)?, read(&["meta/requirements.yml", "meta/requirements.yaml"])?);
        let declared = entries(meta.get("dependencies"), "`dependencies`")?;
        let listed = entries(
            if listed.as_dict().is_some() { listed.get("roles") } else { Some(&listed) },
            "the roles",
        )?;
        let mut roles: Vec<Role> =
            declared.iter().chain(listed).map(Role::parse).collect::<Result<_>>()?;
        roles.retain(|role| !role.is_local());
        Ok(roles)
    }
}

fn other_version(wanted: &Role, installed: &str, flag: &str) -> Diagnostic {
    let text = format!(
        "{} is installed in the version `{installed}`, not {}",
        wanted.name, wanted.version
    );
    Diagnostic::warning(text).hint(format!("{flag} replaces it"))
}
