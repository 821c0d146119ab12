//! How a host is reached, and as whom. A variable outranks a keyword, and a keyword a setting.

mod proxmox;

use std::time::Duration;

use stead_core::{Diagnostic, Result};
use stead_host::{Become, BecomeMethod, Ssh, Target, Transport};
use stead_module::FALLBACK_ADDRESS;
use stead_template::{Dict, Value};

use super::sources::Sources;
use super::{Job, Privacy};
use crate::keywords::Setting;
use crate::vars::Scope;

/// Variables that would change how a host is reached, and that have no counterpart here.
const UNSUPPORTED: [&str; 4] = [
    "ansible_private_key",
    "ansible_ssh_private_key",
    "ansible_ssh_pkcs11_provider",
    "ansible_shell_type",
];

pub(crate) fn is_local_connection(name: &str) -> Result<bool> {
    match name.strip_prefix("ansible.builtin.").unwrap_or(name) {
        "local" => Ok(true),
        "ssh" | "smart" | "paramiko" | "paramiko_ssh" => Ok(false),
        _ if proxmox::Way::named(name).is_some() => Ok(false),
        _ => Err(Diagnostic::error(format!("the connection `{name}` is not supported yet"))
            .suggest(name, ["ssh", "local"])),
    }
}

pub(crate) fn become_method(name: &str) -> Result<BecomeMethod> {
    BecomeMethod::from_name(name).ok_or_else(|| {
        Diagnostic::error(format!("the become method `{name}` is not supported yet"))
            .hint("sudo, su and doas are")
    })
}

impl Job<'_> {
    /// The variables that a task can read although nobody set them, when it acts on `host`.
    pub(super) fn implied_vars(&self, host: &str) -> Dict {
        let (config, keywords) = (&self.services.setup.config, &self.task.keywords);
        let keyword =
            |setting| keywords.get(setting).filter(|value| !value.has_templates()).cloned();
        let listed = self.world.inventory.vars(host);
        let folders = self.task.search.folders().iter().map(|folder| folder.display().to_string());
        let mut vars = Dict::new().with("ansible_search_path", folders.collect::<Value>());
        for (names, usual) in [
            (&["ansible_host", "ansible_ssh_host"][..], Some(host.into())),
            (
                &["ansible_connection"],
                keyword(Setting::CONNECTION).or(Some((&config.connection).into())),
            ),
            (
                &["ansible_user", "ansible_ssh_user"],
                keyword(Setting::REMOTE_USER).or(config.remote_user.as_ref().map(Value::from)),
            ),
            (
                &["ansible_port", "ansible_ssh_port"],
                keyword(Setting::PORT).or(config.remote_port.map(Value::from)),
            ),
        ] {
            let value = names.iter().find_map(|name| listed.get(name)).cloned().or(usual);
            vars.extend(names.iter().filter_map(|name| Some((*name, value.as_ref()?))));
        }
        vars
    }

    /// The delegate as results name it.
    pub(super) fn delegate_label(&self, delegate: Option<&str>) -> Option<String> {
        delegate.filter(|name| *name != self.host).map(String::from)
    }

    /// The variables are those of `name`, which may be a delegate; keywords are the task's own.
    pub(super) fn target(
        &self,
        name: &str,
        vars: &Scope,
        own: &Scope,
        privacy: &mut Privacy,
    ) -> Result<Target> {
        let mut sources = Sources {
            vars: self.resolver(vars),
            own: self.resolver(own),
            keywords: &self.task.keywords,
            privacy,
            secrets: self.services.setup.vault.secrets(),
        };
        if let Some(variable) = UNSUPPORTED
            .iter()
            .find(|name| vars.explicit(name).is_some_and(|v| v.as_str() != Some("sh")))
        {
            return Err(Diagnostic::error(format!(
                "the variable `{variable}` is not supported yet"
            )));
        }
        let connection = sources.text(&["ansible_connection"], Some(Setting::CONNECTION))?;
        let connection = connection.as_ref().unwrap_or(&self.services.setup.config.connection);
        let transport = if let Some(way) = proxmox::Way::named(connection) {
            self.through_node(way, name, &mut sources)?
        } else if is_local_connection(connection)? {
            Transport::Local { dir: Some(self.play.folder.clone()) }
        } else {
            let ssh = self.ssh(name, &mut sources)?;
            let known = sources.text(&[FALLBACK_ADDRESS], None)?.and_then(|it| it.parse().ok());
            Transport::Ssh(match known.filter(|_| ssh.address == name) {
                Some(address) => ssh.or_address(address, &self.services.setup.env),
                None => ssh,
            })
        };
        let login = match &transport {
            Transport::Ssh(ssh) => ssh.user.as_deref(),
            Transport::Pct(_) | Transport::Agent(_) => Some("root"),
            Transport::Local { .. } => None,
        };
        let r#become =
            self.r#become(&mut sources)?.filter(|wanted| Some(wanted.user.as_str()) != login);
        Ok(Target { name: name.to_owned(), transport, r#become })
    }

    fn ssh(&self, name: &str, sources: &mut Sources<'_>) -> Result<Ssh> {
        let setup = self.services.setup;
        let config = &setup.config;
        let mut args = Vec::new();
        for (variable, setting) in [
            ("ansible_ssh_args", &config.ssh_args),
            ("ansible_ssh_common_args", &config.ssh_common_args),
            ("ansible_ssh_extra_args", &config.ssh_extra_args),
        ] {
            args.extend(sources.words(variable, None, setting.as_deref())?);
        }
        let key_file =
            sources.text(&["ansible_private_key_file", "ansible_ssh_private_key_file"], None)?;
        let checking = sources.parsed(
            &["ansible_host_key_checking", "ansible_ssh_host_key_checking"],
            None,
            Value::to_bool,
        )?;
        let timeout =
            sources.parsed(&["ansible_timeout", "ansible_ssh_timeout"], None, small_number)?;
        let passwords = ["ansible_password", "ansible_ssh_pass", "ansible_ssh_password"];
        let usual = Ssh::new(
            sources.text(&["ansible_host", "ansible_ssh_host"], None)?.unwrap_or(name.into()),
        );
        Ok(Ssh {
            port: sources
                .parsed(&["ansible_port", "ansible_ssh_port"], Some(Setting::PORT), small_number)?
                .or(config.remote_port),
            user: sources
                .text(&["ansible_user", "ansible_ssh_user"], Some(Setting::REMOTE_USER))?
                .or(config.remote_user.clone()),
            key_file: key_file
                .map(|path| setup.env.expand_home(&path))
                .or(config.private_key_file.clone()),
            password: sources.password(&passwords, setup.options.connection_password.as_ref())?,
            args,
            check_host_key: checking.unwrap_or(config.host_key_checking),
            timeout: Duration::from_secs(timeout.unwrap_or(config.timeout).into()),
            executable: sources
                .text(&["ansible_ssh_executable"], None)?
                .or(config.ssh_executable.clone())
                .unwrap_or(usual.executable),
            address: usual.address,
        })
    }

    fn r#become(&self, sources: &mut Sources<'_>) -> Result<Option<Become>> {
        let setup = self.services.setup;
        let config = &setup.config;
        if !sources
            .parsed(&["ansible_become"], Some(Setting::BECOME), Value::to_bool)?
            .unwrap_or(config.r#become)
        {
            return Ok(None);
        }
        let method = sources.text(&["ansible_become_method"], Some(Setting::BECOME_METHOD))?;
        let user = sources
            .text(&["ansible_become_user", "ansible_sudo_user"], Some(Setting::BECOME_USER))?;
        let passwords = [
            "ansible_become_password",
            "ansible_become_pass",
            "ansible_sudo_pass",
            "ansible_su_pass",
        ];
        Ok(Some(Become {
            method: become_method(method.as_ref().unwrap_or(&config.become_method))?,
            user: user.unwrap_or(config.become_user.clone()),
            password: sources.password(&passwords, setup.options.become_password.as_ref())?,
            executable: sources
                .text(&["ansible_become_exe"], Some(Setting::BECOME_EXE))?
                .or(config.become_exe.clone()),
            flags: sources.words(
                "ansible_become_flags",
                Some(Setting::BECOME_FLAGS),
                config.become_flags.as_deref(),
            )?,
        }))
    }
}

fn small_number(value: &Value) -> Option<u16> {
    value.to_string().trim().parse().ok()
}
