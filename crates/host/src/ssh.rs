//! The system's `ssh`, which alone honours all of `ssh_config`, jump hosts, agents and FIDO keys.

use std::process::Command;

use stead_core::{Diagnostic, Env};

use crate::askpass::PASSWORD_VARIABLE;
use crate::causes::diagnose;
use crate::shell::Route;
use crate::{Error, Result, Ssh, Stream};

pub(crate) struct SshRoute {
    pub(crate) ssh: Ssh,
    pub(crate) env: Env,
}

impl Ssh {
    /// An inventory may take them from a server, and before OpenSSH 9.6 they reach the shell of a
    /// `ProxyCommand` as they are.
    fn check_names(&self) -> Result<()> {
        let is_code = |c: char| c.is_control() || "'`\";&<>|(){}".contains(c);
        let address = Some(&self.address)
            .filter(|it| it.contains(|c| is_code(c) || "$\\ ,".contains(c)) || it.starts_with('-'));
        address
            .or(self
                .user
                .as_ref()
                .filter(|it| it.contains(is_code) || it.starts_with('-') || it.contains(" -")))
            .map_or(Ok(()), |name| {
                let summary = format!("`{name}` cannot be an address or a user for `ssh`");
                Err(Error::unreachable(Diagnostic::error(summary)))
            })
    }

    /// The program and its options, for one such as rsync that adds the host and the command.
    pub fn remote_shell(&self) -> Vec<String> {
        [vec![self.executable.clone()], options(self)].concat()
    }

    /// What [`Ssh::remote_shell`] needs in its environment. It holds the password.
    pub fn environment(&self) -> Result<Vec<(String, String)>> {
        let command = SshRoute { ssh: self.clone(), env: Env::default() }.command(&[])?;
        let text = |word: &std::ffi::OsStr| word.to_string_lossy().into_owned();
        Ok(command
            .get_envs()
            .filter_map(|(name, value)| Some((text(name), text(value?))))
            .collect())
    }

    /// A shell script that joins its input and output to `address` as this host sees it, for the
    /// `ProxyCommand` of a login with another password. It holds this login's password.
    pub fn proxy_script(&self, address: &str, port: u16) -> Result<String> {
        let route = SshRoute { ssh: self.clone(), env: Env::default() };
        let command = route.command(&["-W", &format!("[{address}]:{port}")])?;
        let word = |word: &std::ffi::OsStr| crate::quote(&word.to_string_lossy());
        let variables = command.get_envs().filter_map(|(name, value)| {
            Some(format!("export {}={}\n", name.to_string_lossy(), word(value?)))
        });
        let words = [command.get_program()].into_iter().chain(command.get_args()).map(word);
        Ok(format!(
            "{}exec {}\n",
            variables.collect::<String>(),
            words.collect::<Vec<_>>().join(" ")
        ))
    }
}

impl SshRoute {
    /// `ssh` with `mode` and the destination.
    pub(crate) fn command(&self, mode: &[&str]) -> Result<Command> {
        self.ssh.check_names()?;
        // `ssh` keeps an ignored SIGINT ignored, so Ctrl-C lets the work in flight finish.
        let mut command = Command::new("/bin/sh");
        command.args(["-c", r#"trap '' INT; exec "$@""#, "sh", &self.ssh.executable]);
        command.env_clear().envs(self.env.iter());
        if let Some(password) = &self.ssh.password {
            let program = std::env::current_exe().map_err(|error| {
                Error::unreachable(Diagnostic::error(format!(
                    "cannot give ssh a password: {error}"
                )))
            })?;
            command.env("SSH_ASKPASS", program).env("SSH_ASKPASS_REQUIRE", "force");
            command.env(PASSWORD_VARIABLE, password.expose());
        }
        command.args(options(&self.ssh)).args(mode).arg("--").arg(&self.ssh.address);
        Ok(command)
    }
}

/// The first value that `ssh` gets for an option wins, so the defaults come after the user's.
fn options(ssh: &Ssh) -> Vec<String> {
    let mut words = Vec::new();
    let mut flag = |name: &str, value: String| words.extend([name.to_owned(), value]);
    if let Some(port) = ssh.port {
        flag("-p", port.to_string());
    }
    if let Some(user) = &ssh.user {
        flag("-l", user.clone());
    }
    if let Some(key_file) = &ssh.key_file {
        flag("-i", key_file.display().to_string());
    }
    if !ssh.check_host_key {
        flag("-o", "StrictHostKeyChecking=no".to_owned());
    }
    words.extend(ssh.args.iter().cloned());

    let timeout = format!("ConnectTimeout={}", ssh.timeout.as_secs().max(1));
    let passwords: &[&str] = match ssh.password {
        Some(_) => &["NumberOfPasswordPrompts=1", "BatchMode=no"],
        None => &["PasswordAuthentication=no", "KbdInteractiveAuthentication=no"],
    };
    for option in [&timeout, "ServerAliveInterval=30", "RemoteCommand=none"].iter().chain(passwords)
    {
        words.extend(["-o".to_owned(), (*option).to_owned()]);
    }
    words
}

impl Route for SshRoute {
    fn ssh(&self) -> Option<&Ssh> {
        Some(&self.ssh)
    }

    fn shell(&self) -> Result<Command> {
        let mut command = self.command(&["-T"])?;
        // Words that every login shell understands, csh and fish too.
        command.arg("exec /bin/sh");
        Ok(command)
    }

    fn terminal(&self) -> Result<Option<Command>> {
        let mut command = self.command(&["-tt", "-e", "none"])?;
        command.arg(r#"exec /bin/sh -c 'IFS= read -r line; stty raw -echo; eval "$line"'"#);
        Ok(Some(command))
    }

    fn explain(&self, host: &str, said: &str) -> Diagnostic {
        let Ssh { address, .. } = &self.ssh;
        let port = self.ssh.port.map(|port| format!(" port {port}")).unwrap_or_default();
        let place = if address == host {
            format!("{host}{port}")
        } else {
            format!("{host} ({address}{port})")
        };
        let (cause, hint) = diagnose(&self.ssh, said);
        let diagnostic =
            Diagnostic::error(format!("cannot connect to {place}: {cause}")).hint(hint);
        if said.is_empty() { diagnostic } else { diagnostic.detail(said) }
    }

    fn open_tcp(&self, host: &str, address: &str, port: u16) -> Result<Stream> {
        let command = self.command(&["-W", &format!("[{address}]:{port}")])?;
        Stream::through(command).map_err(|error| {
            Error::unreachable(Diagnostic::error(format!(
                "cannot open a tunnel to {host}: {error}"
            )))
        })
    }
}
