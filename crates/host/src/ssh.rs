//! The system's `ssh`, which alone honours all of `ssh_config`, jump hosts, agents and FIDO keys.

use std::process::Command;

use stead_core::{Diagnostic, Env};

use crate::shell::Route;
use crate::{Error, Result, Ssh, Stream};

/// Carries the password from the run, through `ssh`, to this program as its `SSH_ASKPASS`.
const PASSWORD_VARIABLE: &str = "STEAD_ASKPASS_ANSWER";

pub(crate) const KEY_CHANGED: &str = "its host key has changed";
pub(crate) const KEY_UNKNOWN: &str = "its host key is not known";

/// What this program must do when `ssh` has started it to ask for a password.
pub enum Askpass {
    /// Print this and a line end, and exit with 0.
    Answer(String),
    /// Exit with 1: the question is about a host key or a passphrase.
    Decline,
}

/// `None` in an ordinary run. `main` calls this before it parses its arguments, with the first.
pub fn askpass(env: &Env, prompt: &str) -> Option<Askpass> {
    let password = env.get(PASSWORD_VARIABLE)?;
    let wants_password = !prompt.contains('\n') && prompt.to_lowercase().contains("password");
    Some(if wants_password { Askpass::Answer(password.to_owned()) } else { Askpass::Decline })
}

pub(crate) struct SshRoute {
    pub(crate) ssh: Ssh,
    pub(crate) env: Env,
}

impl Ssh {
    /// An inventory may take them from a server, and before OpenSSH 9.6 they reach the shell of a
    /// `ProxyCommand` as they are.
    fn check_names(&self) -> Result<()> {
        let is_code = |c: char| c.is_control() || "'`\";&<>|(){}".contains(c);
        let address =
            Some(&self.address).filter(|it| it.contains(|c| is_code(c) || "$\\ ".contains(c)));
        address.or(self.user.as_ref().filter(|it| it.contains(is_code))).map_or(Ok(()), |name| {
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

    /// Removes the host's keys from the user's `known_hosts` files, under the name that `ssh` uses.
    pub fn forget_host_key(&self, env: &Env) -> Result<()> {
        let failed = |cause: &dyn std::fmt::Display| {
            Error::unreachable(Diagnostic::error(format!(
                "cannot remove the old host key of {}: {cause}",
                self.address
            )))
        };
        let route = SshRoute { ssh: self.clone(), env: env.clone() };
        let settings = route.command(&["-G"])?.output().map_err(|it| failed(&it))?.stdout;
        let settings = String::from_utf8_lossy(&settings);
        let setting =
            |name: &str| settings.lines().find_map(|it| it.strip_prefix(name)?.strip_prefix(' '));
        let host = setting("hostname").unwrap_or(&self.address);
        let name = match (setting("hostkeyalias"), setting("port")) {
            (Some(alias), _) => alias.to_owned(),
            (None, None | Some("22")) => host.to_owned(),
            (None, Some(port)) => format!("[{host}]:{port}"),
        };
        // The list is not quoted, so a space may part two files or be part of one.
        let files = setting("userknownhostsfile").unwrap_or_default();
        let files = files.replace(" /", "\n/").replace(" ~", "\n~");
        for file in files.lines().map(|it| env.expand_home(it)).filter(|it| it.is_file()) {
            let mut remove = Command::new("ssh-keygen");
            remove.env_clear().envs(env.iter()).args(["-R", &name, "-f"]).arg(file);
            let ended = remove.output().map_err(|it| failed(&it))?;
            if !ended.status.success() {
                return Err(failed(&String::from_utf8_lossy(&ended.stderr).trim()));
            }
        }
        Ok(())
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

/// The cause of a failed login and what to try, from what `ssh` said.
fn diagnose(ssh: &Ssh, said: &str) -> (&'static str, String) {
    let has = |words: &str| said.contains(words);
    let (cause, hint) = if has("IDENTIFICATION HAS CHANGED") {
        let name = match ssh.port {
            None | Some(22) => ssh.address.clone(),
            Some(port) => format!("'[{}]:{port}'", ssh.address),
        };
        let hint = format!(
            "if the machine was rebuilt, forget the old key with `ssh-keygen -R {name}`; \
             if not, someone may be intercepting the connection"
        );
        return (KEY_CHANGED, hint);
    } else if has("Host key verification failed") {
        (
            KEY_UNKNOWN,
            "connect once with `ssh` and compare the fingerprint, or add \
             `-o StrictHostKeyChecking=accept-new` to `ansible_ssh_common_args`",
        )
    } else if has("Too many authentication failures") {
        ("it was offered too many keys", "add `-o IdentitiesOnly=yes` to `ansible_ssh_common_args`")
    } else if has("Permission denied (") && ssh.password.is_some() {
        (
            "the login was denied",
            "check `ansible_user` and the password, and that sshd takes passwords",
        )
    } else if has("Permission denied (") {
        (
            "the login was denied",
            "check `ansible_user` and `ansible_ssh_private_key_file`, or pass `--ask-pass` (`-k`)",
        )
    } else if has("Connection refused") {
        ("the connection was refused", "check that sshd is running there, and `ansible_port`")
    } else if has("timed out") {
        (
            "the connection timed out",
            "check that the machine is up, and that no firewall is in the way",
        )
    } else if has("No route to host") || has("Network is unreachable") {
        ("there is no route to it", "check that the machine is up, and `ansible_host`")
    } else if has("Could not resolve hostname") {
        ("its name does not resolve", "set `ansible_host` to its address")
    } else if has("exec: ") && has("not found") {
        ("`ssh` is not installed on this machine", "install the OpenSSH client")
    } else {
        ("the login gave no shell", "try the same login with `ssh -v`")
    };
    (cause, hint.to_owned())
}
