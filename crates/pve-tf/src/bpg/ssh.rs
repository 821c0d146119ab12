//! A shell on a node, for what the API does not offer. The provider's `ssh` block says how.

use std::io::{Read, Write};
use std::sync::Arc;

use stead_core::{Diagnostic, Result};
use stead_hcl::Value;
use stead_host::{Host, Input, Output, Password, Script, Ssh, Target, Transport, quote};
use stead_pve_api::parse_flag;
use tempfile::NamedTempFile;

use crate::session::Session;
use crate::values::Attributes;

pub(crate) struct Shell {
    host: Arc<dyn Host>,
    /// `ssh` takes a key only as a file.
    _key: Option<NamedTempFile>,
}

/// The programs are named as in the sudo rules that bpg's users have.
const AS_ROOT: &str = r#"as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo -n "$@"; fi; }"#;

/// A folder that the user may write to gets the file whole or not at all.
const WRITE: &str = r#"mkdir -p "$folder" 2>/dev/null
if [ -w "$folder" ]; then
    part=$folder/.stead-$$.part
    trap 'rm -f "$part"' EXIT
    cat >"$part" && [ "$(wc -c <"$part")" -eq "$size" ] && chmod "${mode:-644}" "$part" &&
        mv -f "$part" "$folder/$name"
else
    as_root /usr/bin/tee "$folder/$name" >/dev/null || exit
    [ -z "$mode" ] || as_root chmod "$mode" "$folder/$name"
fi"#;

/// A folder that is missing will be made in the nearest one that exists.
const MAY_WRITE: &str = r#"nearest=$folder
until [ -e "$nearest" ]; do nearest=$(dirname -- "$nearest"); done
[ "$(id -u)" = 0 ] || [ -w "$nearest" ] ||
    sudo -n -l /usr/bin/tee "$folder/$name" >/dev/null"#;

/// The attributes of the block, each with a variable behind it.
struct Arguments<'a>(&'a Session);

impl Arguments<'_> {
    fn block(&self) -> &Value {
        self.0.config.block("ssh")
    }

    fn variable(&self, name: &str) -> Option<&str> {
        super::connection::variable(&self.0.surroundings.env, name).map(|(_, text)| text)
    }

    fn text(&self, name: &str) -> Option<&str> {
        self.block().text(name).or_else(|| self.variable(&format!("ssh_{name}")))
    }

    fn flag(&self, name: &str) -> bool {
        let from_env = || parse_flag(self.variable(&format!("ssh_{name}"))?);
        self.block().attr(name).as_bool().or_else(from_env) == Some(true)
    }

    /// Of the login to the API, which serves where the block has none.
    fn of_api(&self, name: &str) -> Option<&str> {
        let has_token = self.0.client().identity().contains('!');
        self.0.config.text(name).or_else(|| self.variable(name)).filter(|_| !has_token)
    }

    fn address(&self, node: &str) -> Result<(String, Option<u16>)> {
        let mut named = self.block().attr("node").items().iter();
        let named = named.find(|it| it.text("name") == Some(node));
        let is_rehearsal = self.0.surroundings.access.clusters.is_rehearsal();
        if let Some((address, it)) = named.and_then(|it| Some((it.text("address")?, it)))
            && !is_rehearsal
        {
            return Ok((
                address.into(),
                it.attr("port").as_i64().and_then(|it| it.try_into().ok()),
            ));
        }
        let by_name = self.block().text("node_address_source") == Some("dns") && !is_rehearsal;
        let found = if by_name { None } else { self.0.cluster.node_address(node)? };
        Ok((found.unwrap_or_else(|| node.to_owned()), None))
    }

    fn options(&self) -> Result<Vec<String>> {
        let mut options = vec!["StrictHostKeyChecking=accept-new".to_owned()];
        let socket = self.block().text("agent_socket").or_else(|| self.variable("ssh_auth_sock"));
        options.extend(socket.map(|socket| format!("IdentityAgent=\"{socket}\"")));
        options.extend(self.flag("agent_forwarding").then(|| "ForwardAgent=yes".to_owned()));
        if let Some(server) = self.text("socks5_server") {
            if self.text("socks5_username").is_some() {
                return Err(Diagnostic::error(
                    "a SOCKS proxy with a login is not supported for SSH",
                )
                .hint("reach the node with `ProxyJump` or `ProxyCommand` in ~/.ssh/config"));
            }
            options.push(format!(
                "ProxyCommand=nc -X 5 -x {} %h %p",
                quote(server).replace('%', "%%")
            ));
        }
        Ok(options.into_iter().flat_map(|option| ["-o".to_owned(), option]).collect())
    }
}

impl Shell {
    pub(crate) fn open(session: &Session, node: &str) -> Result<Self> {
        let arguments = Arguments(session);
        let (address, port) = arguments.address(node)?;
        let user =
            arguments.text("username").or_else(|| arguments.of_api("username")?.split('@').next());
        let password = arguments.text("password").or_else(|| arguments.of_api("password"));
        let key = arguments.text("private_key").map(key_file).transpose()?;
        let is_rehearsal = session.surroundings.access.clusters.is_rehearsal();
        let ssh = Ssh {
            port,
            user: if is_rehearsal { Some("root") } else { user }.map(str::to_owned),
            key_file: key.as_ref().map(|file| file.path().to_owned()),
            password: password.map(Password::new),
            args: arguments.options()?,
            ..Ssh::new(address)
        };
        let target =
            Target { name: node.to_owned(), transport: Transport::Ssh(ssh), r#become: None };
        let connected = session.surroundings.access.connector.host(&target);
        let host = connected.and_then(|host| host.connect().map(|()| host)).map_err(|error| {
            // Its own hints speak of inventories.
            let error = Diagnostic::from(error);
            let plain = Diagnostic::error(error.summary())
                .hint("the API cannot do this, so it needs SSH to the node")
                .hint("check `username`, `agent`, `private_key` and `node` in the provider's `ssh` block");
            error.detail_text().map_or(plain.clone(), |detail| plain.detail(detail))
        })?;
        Ok(Self { host, _key: key })
    }

    pub(crate) fn check_program(&self, program: &str) -> Result<()> {
        let script = Script::new(r#"[ "$(id -u)" = 0 ] || sudo -n -l "$program" >/dev/null"#)
            .var("program", program);
        self.outcome(&format!("run {program}"), self.host.run(&script))
    }

    pub(crate) fn run_as_root(&self, command: &[&str]) -> Result<()> {
        let script = Script::new(AS_ROOT).then("as_root").words(command).then("");
        self.outcome(&format!("run {}", command[0]), self.host.run(&script))
    }

    pub(crate) fn check_write(&self, folder: &str, name: &str) -> Result<()> {
        let script = Script::new(MAY_WRITE).var("folder", folder).var("name", name);
        self.outcome(&format!("write to {folder}"), self.host.run(&script))
    }

    /// `mode` is in octal.
    pub(crate) fn write(
        &self,
        (folder, name, mode): (&str, &str, Option<&str>),
        reader: &mut dyn Read,
        length: u64,
    ) -> Result<()> {
        let script = (Script::new(AS_ROOT).then(WRITE).var("folder", folder).var("name", name))
            .var("mode", mode.unwrap_or_default())
            .var("size", length.to_string());
        let written = self.host.run_with(&script, Input::Stream { reader, length });
        self.outcome(&format!("write {folder}/{name}"), written)
    }

    fn outcome(&self, action: &str, output: stead_host::Result<Output>) -> Result<()> {
        let output = output?;
        if output.success() {
            return Ok(());
        }
        Err(Diagnostic::error(format!("cannot {action} on {}", self.host.name()))
            .detail(output.stderr_text().trim())
            .hint("the SSH user must be root, or may run `qm`, `tee` and for `idmap` `sed` through sudo with no password"))
    }
}

fn key_file(key: &str) -> Result<NamedTempFile> {
    let write = || {
        let mut file = NamedTempFile::new()?;
        writeln!(file, "{}", key.trim().replace("\r\n", "\n")).map(|()| file)
    };
    write().map_err(|error| Diagnostic::io("write the SSH key to", &std::env::temp_dir(), &error))
}
