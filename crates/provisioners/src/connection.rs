//! A `connection` block, as a login with the system's `ssh`.

use std::fmt::Write;
use std::io::Write as _;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use stead_core::{Diagnostic, Result};
use stead_hcl::Value;
use stead_host::{Host, Password, Ssh, Target, Transport, quote};
use stead_provider::schema::{Block, boolean, number, string};

use crate::{Runner, text};

const DEFAULT_TIMEOUT: Duration = Duration::from_mins(5);
const RETRY_INTERVAL: Duration = Duration::from_secs(1);

pub fn connection_schema() -> &'static Block {
    static SCHEMA: LazyLock<Block> = LazyLock::new(|| {
        let texts = "type user password timeout script_path target_platform private_key certificate \
            host_key agent_identity bastion_host bastion_host_key bastion_user bastion_password \
            bastion_private_key bastion_certificate proxy_scheme proxy_host proxy_user_name \
            proxy_user_password cacert";
        let texts = texts.split(' ').map(|name| (name, string()));
        let numbers = ["port", "bastion_port", "proxy_port"].map(|name| (name, number()));
        let flags = ["agent", "https", "insecure", "use_ntlm"].map(|name| (name, boolean()));
        Block::new(texts.chain(numbers).chain(flags).chain([("host", string().required())]))
    });
    &SCHEMA
}

pub(crate) fn check(connection: &Value) -> Result<()> {
    let refuse =
        |what: &str| Err(Diagnostic::error(format!("a connection {what} is not supported")));
    let is_set =
        |name| connection.get(name).is_some_and(|it| !it.is_null() && it.as_str() != Some(""));
    if text(connection, "type").is_some_and(|it| it != "ssh") {
        return refuse("of another type than `ssh`");
    }
    if text(connection, "target_platform").is_some_and(|it| it != "unix") {
        return refuse("to another platform than `unix`");
    }
    if is_set("proxy_host") {
        return refuse("through an HTTP proxy").map_err(|it| it.hint("`bastion_host` is"));
    }
    timeout(connection).map(drop)
}

fn timeout(connection: &Value) -> Result<Duration> {
    // OpenTofu takes its default for a bare number, so files that work may well have one.
    let given = text(connection, "timeout").filter(|text| text.parse::<f64>().is_err());
    let Some(text) = given else { return Ok(DEFAULT_TIMEOUT) };
    let parsed = text.parse::<jiff::SignedDuration>().ok().and_then(|it| it.try_into().ok());
    parsed.ok_or_else(|| Diagnostic::error("`timeout` needs a duration such as 30s or 5m"))
}

/// Logs in, and tries again until `timeout`: a new machine refuses at first, and then denies.
pub(crate) fn open(runner: &Runner<'_>, connection: &Value) -> Result<Arc<dyn Host>> {
    let place = ["host", "user", "port", "bastion_host", "bastion_user", "bastion_port"];
    let is_secret =
        place.iter().filter_map(|it| connection.get(it)).any(|it| !it.marks().is_empty());
    let connection = &connection.deep_unmarked();
    // `ssh` takes keys only from files. They go when this function ends.
    let folder = tempfile::TempDir::with_prefix("stead-")
        .map_err(|error| Diagnostic::io("make a folder in", &std::env::temp_dir(), &error))?;
    let login = Login { runner, connection, folder: folder.path().to_owned() };
    let ssh = login.through_bastion(login.hop("")?)?;
    let name = if is_secret { "the host".to_owned() } else { ssh.address.clone() };
    let explain = |error: stead_host::Error| {
        let summary = error.diagnostic.summary();
        if is_secret {
            let cause = summary.rsplit_once(": ").map_or("it is out of reach", |it| it.1);
            return Diagnostic::error(format!("cannot connect to the host: {cause}"));
        }
        error
            .diagnostic
            .detail_text()
            .into_iter()
            .fold(Diagnostic::error(summary), Diagnostic::detail)
    };
    (runner.say)(&format!("Connecting to {name} via SSH..."));
    let target = Target { name, transport: Transport::Ssh(ssh), r#become: None };
    let (host, started, limit) =
        (runner.hosts.host(&target).map_err(explain)?, Instant::now(), timeout(connection)?);
    while let Err(error) = host.connect() {
        let said = error.diagnostic.to_string();
        let is_hopeless = error.is_host_key_refusal()
            || said.contains("is not installed")
            || said.contains("Load key");
        if is_hopeless || started.elapsed() >= limit {
            return Err(explain(error).hint("check the `connection` block"));
        }
        runner.cancel.sleep(RETRY_INTERVAL)?;
    }
    (runner.say)("Connected!");
    Ok(host)
}

struct Login<'a> {
    runner: &'a Runner<'a>,
    connection: &'a Value,
    folder: PathBuf,
}

impl Login<'_> {
    fn write(&self, name: &str, text: &str) -> Result<PathBuf> {
        let (path, mut options) = (self.folder.join(name), std::fs::OpenOptions::new());
        let file = options.write(true).create_new(true).mode(0o600).open(&path);
        let written = file.and_then(|mut file| file.write_all(text.as_bytes()));
        written.map_err(|error| Diagnostic::io("write", &path, &error)).map(|()| path)
    }

    /// `ssh` refuses a key with a BOM, an indent or CRLF, or with no final newline.
    fn write_key(&self, name: &str, key: &str) -> Result<PathBuf> {
        let lines = key.trim_start_matches('\u{feff}').trim().lines();
        self.write(name, &lines.flat_map(|line| [line.trim(), "\n"]).collect::<String>())
    }

    /// The login to the host, or with the `prefix` `bastion_` to the bastion. As with OpenTofu,
    /// nothing in `~/.ssh` counts, and a host's key is checked only if the block gives it.
    fn hop(&self, prefix: &str) -> Result<Ssh> {
        let Self { connection, runner, .. } = self;
        let own = |name: &str| text(connection, &format!("{prefix}{name}"));
        let shared = |name: &str| own(name).or_else(|| text(connection, name));
        let address =
            own("host").ok_or_else(|| Diagnostic::error("the connection's `host` is empty"))?;
        let mut ssh = Ssh::new(address.trim_matches(['[', ']']));
        let ports = [&format!("{prefix}port"), "port"].map(|name| connection.get(name)?.as_i64());
        let port = ports.into_iter().flatten().find(|port| *port != 0).map(u16::try_from);
        ssh.port =
            port.transpose().map_err(|_| Diagnostic::error("a port must be from 1 to 65535"))?;
        ssh.user = Some(shared("user").unwrap_or("root").to_owned());
        ssh.password = shared("password").map(Password::new);
        let mut options =
            vec!["IdentityFile=none".to_owned(), "GlobalKnownHostsFile=/dev/null".to_owned()];
        if let Some(key) = shared("private_key") {
            if !key.contains("PRIVATE KEY-----") {
                return Err(Diagnostic::error(format!(
                    "`{prefix}private_key` holds no private key"
                ))
                .hint(
                    "give the key itself, as in `file(\"~/.ssh/id_ed25519\")`, and not its path",
                ));
            }
            ssh.key_file = Some(self.write_key(&format!("{prefix}key"), key)?);
            // `ssh` looks for it beside the key.
            shared("certificate")
                .map(|it| self.write_key(&format!("{prefix}key-cert.pub"), it))
                .transpose()?;
        }
        let mut known = PathBuf::from("/dev/null");
        if let Some(key) = own("host_key") {
            let lines = key.trim().lines().fold(String::new(), |mut all, key| {
                let _ = writeln!(all, "* {key}\n@cert-authority * {key}");
                all
            });
            known = self.write(&format!("{prefix}known_hosts"), &lines)?;
            options.push("StrictHostKeyChecking=yes".to_owned());
        } else {
            ssh.check_host_key = false;
        }
        options.push(format!("UserKnownHostsFile=\"{}\"", known.display()));
        match connection.get("agent").and_then(Value::as_bool) {
            Some(false) => options.push("IdentityAgent=none".to_owned()),
            _ => options.extend(prefix.is_empty().then(|| "ForwardAgent=yes".to_owned())),
        }
        let preferred = text(connection, "agent_identity").map(|path| runner.path(path));
        let preferred =
            preferred.filter(|path| path.is_file()).map(|it| format!("-i{}", it.display()));
        let options = options.into_iter().map(|option| format!("-o{option}"));
        ssh.args = ["-F/dev/null".to_owned()].into_iter().chain(preferred).chain(options).collect();
        Ok(ssh)
    }

    fn through_bastion(&self, mut ssh: Ssh) -> Result<Ssh> {
        if text(self.connection, "bastion_host").is_some() {
            let script =
                self.hop("bastion_")?.proxy_script(&ssh.address, ssh.port.unwrap_or(22))?;
            let path = self.write("proxy", &script)?.display().to_string().replace('%', "%%");
            ssh.args.push(format!("-oProxyCommand=/bin/sh {}", quote(&path)));
        }
        Ok(ssh)
    }
}
