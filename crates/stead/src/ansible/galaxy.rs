//! `stead galaxy`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use stead_core::{Diagnostic, Result};
use stead_galaxy::{Collection, Event, Installed, Installer, Requirements, Role, Server};
use stead_playbook::{Config, Options};

use super::galaxy_flags::{CollectionAction, Flags, Init, Install, RoleAction, Subject};
use super::{doc, misuse, settings};
use crate::context::Context;

struct Galaxy<'a> {
    flags: &'a Flags,
    config: Config,
    context: &'a Context,
}

pub(super) fn command(
    usage: &str,
    args: Vec<OsString>,
    context: &Context,
) -> Result<ExitCode, ExitCode> {
    let flags: Flags = context.ui.parse(usage, args)?;
    let galaxy = Galaxy { flags: &flags, config: settings(context)?, context };
    let outcome = match &flags.subject {
        Subject::Role(RoleAction::Install(install))
        | Subject::Implied(RoleAction::Install(install))
        | Subject::Collection(CollectionAction::Install(install)) => {
            if install.names.is_empty() && install.file.is_none() {
                return Err(misuse(
                    &Diagnostic::error("name what to install, or a file with -r"),
                    context,
                ));
            }
            galaxy.install(install)
        }
        Subject::Role(RoleAction::List { name }) | Subject::Implied(RoleAction::List { name }) => {
            galaxy.list_roles(name.as_deref());
            Ok(())
        }
        Subject::Collection(CollectionAction::List { name }) => {
            galaxy.list_collections(name.as_deref());
            Ok(())
        }
        Subject::Role(RoleAction::Remove { names })
        | Subject::Implied(RoleAction::Remove { names }) => galaxy.remove(names),
        Subject::Role(RoleAction::Init(init)) | Subject::Implied(RoleAction::Init(init)) => {
            galaxy.init(init)
        }
    };
    outcome.map(|()| ExitCode::SUCCESS).map_err(|error| context.ui.fail(error))
}

impl Galaxy<'_> {
    fn say(&self, line: &str) {
        self.context.ui.out(&super::output::line(anstyle::Style::new(), line));
    }

    /// Those of `-p`, then the configured ones.
    fn folders(&self, configured: &[PathBuf]) -> Vec<PathBuf> {
        let given = self.flags.paths.iter().flat_map(|paths| paths.split(':'));
        let all =
            given.map(|path| self.context.env.expand_home(path)).chain(configured.iter().cloned());
        let mut folders = Vec::new();
        for folder in all.filter_map(|path| std::path::absolute(path).ok()) {
            folders.extend((!folders.contains(&folder)).then_some(folder));
        }
        folders
    }

    /// What `-p` names is the only place to install to.
    fn targets(&self, configured: &[PathBuf]) -> Vec<PathBuf> {
        self.folders(if self.flags.paths.is_empty() { configured } else { &[] })
    }

    fn requirements(&self, install: &Install) -> Result<Requirements> {
        let mut wanted =
            install.file.as_deref().map(Requirements::read).transpose()?.unwrap_or_default();
        let names = install.names.iter().map(Into::into);
        if matches!(self.flags.subject, Subject::Collection(_)) {
            wanted.roles.clear();
            wanted
                .collections
                .extend(names.map(|name| Collection::parse(&name)).collect::<Result<Vec<_>>>()?);
            return Ok(wanted);
        } else if install.file.is_none() {
            wanted.roles = names.map(|name| Role::parse(&name)).collect::<Result<_>>()?;
        } else if !install.names.is_empty() {
            wanted.roles.retain(|role| install.names.contains(&role.name));
        }
        let only_roles =
            matches!(self.flags.subject, Subject::Role(_)) || !self.flags.paths.is_empty();
        if only_roles && !std::mem::take(&mut wanted.collections).is_empty() {
            let warning = Diagnostic::warning("the file's collections are left out");
            self.context
                .ui
                .report([&warning.hint("`galaxy collection install -r FILE` installs them")]);
        }
        Ok(wanted)
    }

    fn install(&self, install: &Install) -> Result<()> {
        let Requirements { roles, collections } = self.requirements(install)?;
        let (flags, settings) = (self.flags, &self.config.galaxy);
        let chosen = flags.server.as_ref().map(|given| {
            let listed = settings.servers.iter().find(|server| server.name == *given);
            (
                listed.map_or(given, |server| &server.url),
                listed.and_then(|server| server.token.as_ref()),
            )
        });
        let listed = settings
            .servers
            .iter()
            .filter(|_| chosen.is_none())
            .map(|server| (&server.url, server.token.as_ref()));
        let server = |(url, token): (&String, Option<&String>)| Server {
            url: url.clone(),
            token: token.or(flags.token.as_ref()).cloned(),
        };
        let ui = &self.context.ui;
        let installer = Installer {
            servers: chosen.into_iter().chain(listed).map(server).collect(),
            ignore_certs: flags.ignore_certs || settings.ignore_certs,
            timeout: Duration::from_secs(flags.timeout.unwrap_or(settings.timeout)),
            force: install.force,
            force_dependencies: install.force_with_deps,
            with_dependencies: !install.no_deps,
            ignore_errors: install.ignore_errors,
            keep_git: install.keep_scm_meta,
            env: &self.context.env,
            cancel: &self.context.cancel,
            events: &|event| match event {
                Event::Progress(line) => self.say(&line),
                Event::Diagnostic(found) => ui.report([&found]),
            },
        };
        if roles.is_empty() && collections.is_empty() {
            self.say("Skipping install, no requirements found");
        }
        if !roles.is_empty() {
            self.say("Starting galaxy role install process");
            installer.install_roles(roles, &self.targets(&self.config.roles_path))?;
        }
        if !collections.is_empty() {
            self.say("Starting galaxy collection install process");
            let built_in = doc::collections(self.context);
            let line = |name: &str| {
                let count = built_in
                    .get(name)
                    .filter(|_| !install.download || name == "ansible.builtin")?;
                Some(format!(
                    "'{name}' is built in, with {count} of its modules and plugins; nothing was downloaded. \
                     Its other modules need ansible-core, and --download."
                ))
            };
            installer.install_collections(
                collections,
                &self.targets(&self.config.collections_path),
                &line,
            )?;
        }
        Ok(())
    }

    fn list_roles(&self, only: Option<&str>) {
        for folder in self.folders(&self.config.roles_path).iter().filter(|folder| folder.is_dir())
        {
            let mut roles = stead_galaxy::roles_in(folder);
            roles.retain(|role| only.is_none_or(|only| role.name == only));
            if only.is_none() || !roles.is_empty() {
                self.say(&format!("# {}", folder.display()));
            }
            for Installed { name, version } in roles {
                self.say(&format!(
                    "- {name}, {}",
                    if version.is_empty() { "(unknown version)" } else { &version }
                ));
            }
        }
    }

    fn list_collections(&self, only: Option<&str>) {
        let table = |title: &str, mut rows: Vec<Installed>| {
            rows.retain(|row| only.is_none_or(|only| row.name == only));
            let Some(width) = rows.iter().map(|row| row.name.len().max(10)).max() else { return };
            self.say(&format!(
                "\n# {title}\n{:width$} Version\n{} -------",
                "Collection",
                "-".repeat(width)
            ));
            for row in rows {
                self.say(&format!("{:width$} {}", row.name, row.version));
            }
        };
        let own = |name| Installed { name, version: "*".into() };
        table(
            "built in, whole or in part",
            doc::collections(self.context).into_keys().map(own).collect(),
        );
        for folder in self.folders(&self.config.collections_path) {
            table(&folder.display().to_string(), stead_galaxy::collections_in(&folder));
        }
    }

    fn remove(&self, names: &[String]) -> Result<()> {
        let folders = self.targets(&self.config.roles_path);
        for name in names {
            if stead_galaxy::remove_role(
                folders.first().map_or(Path::new("roles"), PathBuf::as_path),
                name,
            )? {
                self.say(&format!("- successfully removed {name}"));
            } else {
                self.say(&format!("- {name} is not installed, skipping."));
            }
        }
        Ok(())
    }

    fn init(&self, init: &Init) -> Result<()> {
        let place = init.parent.join(&init.name);
        if place.exists() && !init.force {
            let error = Diagnostic::error(format!("{} is there already", place.display()));
            return Err(error.hint("--force overwrites its main.yml files"));
        }
        let mut options = Options::default();
        for vars in &init.extra_vars {
            options.add_extra_vars(
                vars,
                &self.config,
                &self.context.env,
                &stead_vault::Keyring::default(),
            )?;
        }
        let skeleton = init.role_skeleton.as_ref().or(self.config.galaxy.role_skeleton.as_ref());
        stead_galaxy::start_role(&place, skeleton.map(PathBuf::as_path), &options.extra_vars)?;
        self.say(&format!("- Role {} was created successfully", init.name.display()));
        Ok(())
    }
}
