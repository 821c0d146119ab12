//! The connection `proxmox_qemu_api`: a VM as a host, through the API and its guest agent.
//!
//! The agent runs one program for each request, with a little text as input and output. So a script
//! and its input travel in base64 to a private folder, in as many requests as they need; the last
//! one runs it and brings back the start of its output.

use std::io::{Read, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use stead_core::Diagnostic;
use stead_host::{
    Agent, BecomeMethod, Connector, Error, ErrorKind, Exit, Host, Input, Result, Script, Stream,
    Target, Transport, quote,
};
use stead_pve_api::{
    Client, Clusters, Credentials, Endpoint, Json, Loose, Method, Params, Path, Settings, path,
};

/// In base64 and a form's encoding, this stays under PVE 8's 64 KiB for a request.
const SENT_AT_ONCE: u64 = 36_000;
/// The agent keeps at most 16 MiB of a program's output.
const FETCHED_AT_ONCE: usize = 4 << 20;

/// Evaluates the first line of its input, which leaves the rest for that script to read.
const EVALUATE: &str =
    r#"IFS= read -r _script; cd 2>/dev/null; eval "$(printf %s "$_script" | base64 -d)""#;

/// Gives `others` every host that is not reached through a guest agent.
pub fn with_guest_agents(others: Arc<dyn Connector>, clusters: &Clusters) -> Arc<dyn Connector> {
    Arc::new(Agents { others, clusters: clusters.clone() })
}

struct Agents {
    others: Arc<dyn Connector>,
    clusters: Clusters,
}

impl Connector for Agents {
    fn host(&self, target: &Target) -> Result<Arc<dyn Host>> {
        let Transport::Agent(agent) = &target.transport else { return self.others.host(target) };
        Ok(Arc::new(AgentHost {
            name: target.name.clone(),
            client: self.clusters.connect(|| settings(agent)).map_err(Error::unreachable)?,
            path: path!["nodes", agent.node, "qemu", agent.vmid, "agent"],
            shell: shell(target),
            agent: agent.clone(),
            is_up: AtomicBool::new(false),
        }))
    }
}

/// Here a token wins over a password.
fn settings(agent: &Agent) -> stead_core::Result<Settings> {
    let user = agent.user.as_deref().unwrap_or_default();
    let credentials = match (&agent.token, &agent.password) {
        (Some((id, secret)), _) => {
            let (user, name) = id.split_once('!').unwrap_or((user, id));
            Credentials::token_parts(user, name, secret.expose())
        }
        (None, Some(password)) => Credentials::password(user, password.expose(), None),
        (None, None) => Err(Diagnostic::error("there is no login for Proxmox VE")
            .hint("set `proxmox_api_token_id` and `proxmox_api_token_secret`, or `proxmox_api_user` and `proxmox_api_password`")),
    };
    let mut settings =
        Settings::new(Endpoint::from_host(&agent.api_host, agent.api_port)?, credentials?);
    settings.tls.insecure = !agent.validate_certs;
    settings.insecure_option = "proxmox_validate_certs: false";
    Ok(settings)
}

/// The command that runs [`EVALUATE`] as the wanted user. The agent is root, so no password is asked.
fn shell(target: &Target) -> String {
    let evaluate = quote(EVALUATE);
    let Some(wanted) = &target.r#become else { return format!("/bin/sh -c {evaluate}") };
    let user = quote(&wanted.user);
    let (program, rest) = match wanted.method {
        BecomeMethod::Sudo => ("sudo", format!("-n -H -u {user} /bin/sh -c {evaluate}")),
        BecomeMethod::Doas => ("doas", format!("-n -u {user} /bin/sh -c {evaluate}")),
        BecomeMethod::Su => ("su", format!("-s /bin/sh -c {evaluate} -- {user}")),
    };
    let words = [wanted.executable.as_deref().unwrap_or(program)]
        .into_iter()
        .chain(wanted.flags.iter().map(String::as_str));
    format!("{} {rest}", words.map(quote).collect::<Vec<_>>().join(" "))
}

struct AgentHost {
    name: String,
    client: Client,
    path: Path,
    shell: String,
    agent: Agent,
    is_up: AtomicBool,
}

impl AgentHost {
    fn failed(&self, what: impl std::fmt::Display) -> Error {
        Error::failed(Diagnostic::error(format!("{what} on {}", self.name)))
    }

    /// Has the agent run `code` in `sh`, once, and gives its output. It must succeed.
    fn exec(&self, code: &str, is_interruptible: bool) -> Result<String> {
        let lost = |error: stead_pve_api::Error| {
            self.disconnect();
            let diagnostic =
                Diagnostic::from(error).context(format!("lost the guest agent of {}", self.name));
            Error { kind: ErrorKind::Lost, diagnostic }
        };
        // The agent takes only ASCII safely, and `code` may name a folder or a user that is not.
        let input =
            format!("eval \"$(base64 -d <<'END'\n{}\nEND\n)\"\n", BASE64_STANDARD.encode(code));
        let params = Params::new()
            .with("command", "/bin/sh")
            .with("input-data", if code.is_ascii() { code } else { &input });
        let started = self
            .client
            .request(Method::Post, &self.path.clone().join("exec"), &params)
            .map_err(lost)?;
        let (query, began) = (Params::new().maybe("pid", started["pid"].integer()), Instant::now());
        let status: Json = loop {
            let status = self
                .client
                .request(Method::Get, &self.path.clone().join("exec-status"), &query)
                .map_err(lost)?;
            if status["exited"].flag() == Some(true) {
                break status;
            } else if is_interruptible && self.client.cancel().is_cancelled() {
                return Err(self.failed("interrupted; the command may still be running"));
            }
            std::thread::sleep(
                (began.elapsed() / 4).clamp(Duration::from_millis(10), Duration::from_secs(1)),
            );
        };
        if status["exitcode"].integer() != Some(0) {
            let mut error = self.failed("the guest agent cannot run a script");
            error.diagnostic = error
                .diagnostic
                .detail(status["err-data"].text().unwrap_or_default())
                .hint("the VM needs `sh`, `base64` and `dd`");
            return Err(error);
        }
        Ok(status["out-data"].text().unwrap_or_default())
    }

    fn decode(&self, text: &str) -> Result<Vec<u8>> {
        BASE64_STANDARD
            .decode(text.split_whitespace().collect::<String>())
            .map_err(|_| self.failed("a script's output came back damaged"))
    }

    /// `folder` is quoted, and does not exist yet.
    fn run_in(
        &self,
        folder: &str,
        script: &Script,
        payload: &mut dyn Read,
        stdout: &mut dyn Write,
    ) -> Result<Exit> {
        let enter = format!("cd {folder} || exit\n");
        let mut code = format!("mkdir -m 700 {folder} || exit\n{enter}");
        loop {
            let mut piece = Vec::new();
            let length = payload.take(SENT_AT_ONCE).read_to_end(&mut piece).map_err(|error| {
                self.failed(format!("cannot read what was to be sent ({error})"))
            })?;
            code.extend([
                "base64 -d >>in <<'END' || exit\n",
                &BASE64_STANDARD.encode(piece),
                "\nEND\n",
            ]);
            if (length as u64) < SENT_AT_ONCE {
                break;
            }
            self.exec(&std::mem::replace(&mut code, enter.clone()), false)?;
        }
        let limit = script
            .time_limit()
            .map(|limit| format!("timeout -s KILL {} ", limit.as_secs_f64().ceil().max(1.0)))
            .unwrap_or_default();
        let fetch = |piece: usize| {
            format!(
                "dd if=out bs={FETCHED_AT_ONCE} skip={piece} count=1 2>/dev/null | base64\n[ $(wc -c <out) -ge {} ] || rm -r \"$PWD\"\n",
                (piece + 1) * FETCHED_AT_ONCE
            )
        };
        code.extend([
            "[ \"${HOME:-/}\" != / ] || export HOME=~root\n",
            &format!("{limit}{} <in >out 2>err; echo $?; tail -c {FETCHED_AT_ONCE} err | base64; echo .\n", self.shell),
            &fetch(0),
        ]);
        let began = Instant::now();
        let answer = self.exec(&code, script.is_users_own())?;
        let parts = answer
            .split_once('\n')
            .and_then(|(status, rest)| Some((status.trim().parse().ok()?, rest.split_once('.')?)));
        let (status, (stderr, output)) =
            parts.ok_or_else(|| self.failed("a script's output came back damaged"))?;
        if let Some(limit) =
            script.time_limit().filter(|limit| status == 137 && began.elapsed() >= *limit)
        {
            return Err(self.failed(format!(
                "a command did not finish within {} seconds",
                limit.as_secs_f64()
            )));
        }
        let mut output = self.decode(output)?;
        for piece in 1.. {
            stdout.write_all(&output).map_err(|error| {
                self.failed(format!("cannot keep the output of a command ({error})"))
            })?;
            if output.len() < FETCHED_AT_ONCE {
                break;
            }
            output = self.decode(&self.exec(&format!("{enter}{}", fetch(piece)), false)?)?;
        }
        let mut stderr = self.decode(stderr)?;
        stderr.retain(|byte| *byte != 0);
        Ok(Exit { status, stderr })
    }
}

impl Host for AgentHost {
    fn name(&self) -> &str {
        &self.name
    }

    fn is_controller(&self) -> bool {
        false
    }

    fn connect(&self) -> Result<()> {
        let began = Instant::now();
        while !self.is_up.load(Ordering::Relaxed) {
            match self.client.request(Method::Post, &self.path.clone().join("ping"), &Params::new())
            {
                Ok(_) => self.is_up.store(true, Ordering::Relaxed),
                // Only a VM that is still booting is worth the wait.
                Err(error)
                    if (error.says("is not running") || error.says("got timeout"))
                        && began.elapsed() < self.agent.patience =>
                {
                    self.client
                        .cancel()
                        .sleep(Duration::from_millis(500))
                        .map_err(Error::failed)?;
                }
                Err(error) => {
                    return Err(Error::unreachable(
                        Diagnostic::from(error)
                            .context(format!("cannot reach the guest agent of {}", self.name)),
                    ));
                }
            }
        }
        Ok(())
    }

    fn disconnect(&self) {
        self.is_up.store(false, Ordering::Relaxed);
    }

    fn stream(&self, script: &Script, input: Input<'_>, stdout: &mut dyn Write) -> Result<Exit> {
        let line = BASE64_STANDARD.encode(script.render()?) + "\n";
        self.connect()?;
        let mut name = [0; 12];
        getrandom::fill(&mut name)
            .map_err(|error| self.failed(format!("no random numbers ({error})")))?;
        let folder = quote(&format!("{}/.stead-{}", self.agent.folder, hex::encode(name)));
        let input: Box<dyn Read + '_> = match input {
            Input::None => Box::new(std::io::empty()),
            Input::Bytes(bytes) => Box::new(bytes),
            Input::Stream { reader, length } => Box::new(reader.take(length)),
        };
        let outcome = self.run_in(&folder, script, &mut line.as_bytes().chain(input), stdout);
        if outcome.as_ref().is_err_and(|error| error.kind == ErrorKind::Failed) {
            drop(self.exec(&format!("rm -rf {folder}\n"), false));
        }
        outcome
    }

    fn open_tcp(&self, _address: &str, _port: u16) -> Result<Stream> {
        Err(self.failed("no tunnel can lead through the guest agent"))
    }
}
