//! A plugin's process, from the handshake to its end.

use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use stead_core::{Cancel, Diagnostic, Env, Result, lock};
use tempfile::TempDir;

use super::channel::{Channel, Failure};
use super::{Method, Protocol};

/// Tells a plugin that it was started on purpose. It is the same for all, and no secret.
const COOKIE: &str = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2";

/// Leads the plugin's process group, and ends it when our end of its input closes: even after
/// `kill -9`, no plugin and no child of one goes on changing things.
const WATCHDOG: &str = r#"trap '' HUP INT TERM; read -r _; rm -rf "$1"; kill -s KILL 0"#;

const START_TIMEOUT: Duration = Duration::from_mins(1);
const EXIT_TIMEOUT: Duration = Duration::from_secs(2);
const MOST_LAST_WORDS: usize = 40;

/// What it takes to start a plugin.
pub(crate) struct Launch {
    /// For messages.
    pub(crate) name: String,
    pub(crate) program: PathBuf,
    pub(crate) dir: PathBuf,
    pub(crate) env: Env,
}

pub(super) struct Process {
    pub(super) protocol: Protocol,
    channel: Channel,
    group: Group,
    is_stopping: AtomicBool,
}

struct Group {
    name: String,
    plugin: Mutex<Child>,
    /// What it wrote that is not a log record: why it could not start, or its panic.
    last_words: Arc<Mutex<Vec<String>>>,
    _watchdog: Watchdog,
}

struct Watchdog(Child, TempDir);

impl Watchdog {
    fn start() -> std::io::Result<Self> {
        // A socket's path has room for about 100 bytes.
        let usual = std::env::temp_dir();
        let parent = if usual.as_os_str().len() < 60 { &usual } else { Path::new("/tmp") };
        let sockets = TempDir::with_prefix_in("stead-", parent)?;
        std::fs::set_permissions(&sockets, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
        let mut command = Command::new("/bin/sh");
        command
            .args(["-c", WATCHDOG, "stead-plugin-watchdog"])
            .arg(sockets.path())
            .process_group(0);
        let child =
            command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        Ok(Self(child, sockets))
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        // Waiting closes its input first.
        drop(self.0.wait());
    }
}

impl Group {
    /// With the first line that the plugin prints.
    fn start(launch: &Launch) -> std::io::Result<(Self, mpsc::Receiver<String>)> {
        let watchdog = Watchdog::start()?;
        let mut plugin = Command::new(&launch.program)
            .current_dir(&launch.dir)
            .env_clear()
            // By default the SDKs write a trace of every call.
            .env("TF_LOG_SDK", "off")
            .envs(launch.env.iter())
            .env("TF_PLUGIN_MAGIC_COOKIE", COOKIE)
            .env("PLUGIN_PROTOCOL_VERSIONS", "5,6")
            .env("PLUGIN_UNIX_SOCKET_DIR", watchdog.1.path())
            .process_group(watchdog.0.id().cast_signed())
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        let (sender, first_line) = mpsc::sync_channel(1);
        drain(plugin.stdout.take(), move |line| drop(sender.try_send(line)));
        let last_words = Arc::<Mutex<Vec<String>>>::default();
        let kept = Arc::clone(&last_words);
        drain(plugin.stderr.take(), move |line| note(&mut lock(&kept), line));
        let name = launch.name.clone();
        Ok((Self { name, plugin: Mutex::new(plugin), last_words, _watchdog: watchdog }, first_line))
    }

    fn wait(&self) -> Option<std::process::ExitStatus> {
        let started = Instant::now();
        loop {
            let status = lock(&self.plugin).try_wait().ok().flatten();
            // The reader of its errors holds the other reference.
            if status.is_some() && Arc::strong_count(&self.last_words) == 1
                || started.elapsed() > EXIT_TIMEOUT
            {
                return status;
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    fn failure(&self, what: &str) -> Diagnostic {
        let ending = self.wait().map(|status| format!(" ({status})")).unwrap_or_default();
        let error = Diagnostic::error(format!("the plugin {} {what}{ending}", self.name));
        let said = lock(&self.last_words).join("\n");
        if said.trim().is_empty() { error } else { error.detail(said) }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        let mut plugin = lock(&self.plugin);
        drop(plugin.kill().and_then(|()| plugin.wait()));
    }
}

fn drain(
    stream: Option<impl Read + Send + 'static>,
    mut take: impl FnMut(String) + Send + 'static,
) {
    let Some(stream) = stream else { return };
    std::thread::spawn(move || {
        for line in BufReader::new(stream).split(b'\n').map_while(Result::ok) {
            take(String::from_utf8_lossy(&line).trim_end().to_owned());
        }
    });
}

/// Log records are left out, since they may hold secrets.
fn note(last_words: &mut Vec<String>, line: String) {
    if ["panic: ", "fatal error: "].iter().any(|start| line.starts_with(start)) {
        last_words.clear();
    }
    let is_record = line.starts_with(|c: char| c == '{' || c.is_ascii_digit());
    if !is_record && last_words.len() < MOST_LAST_WORDS {
        last_words.push(line);
    }
}

impl Process {
    pub(super) fn start(launch: &Launch) -> Result<Self> {
        let (group, first_line) = Group::start(launch).map_err(|error| {
            Diagnostic::io("start", &launch.program, &error)
                .hint("it must be a program for this system")
        })?;
        let line =
            first_line.recv_timeout(START_TIMEOUT).map_err(|_| group.failure("did not start"))?;
        let name = &launch.name;
        let (protocol, socket) = match line.split('|').collect::<Vec<_>>()[..] {
            ["1", "5", "unix", socket, "grpc", ..] => (Protocol::V5, Path::new(socket)),
            ["1", "6", "unix", socket, "grpc", ..] => (Protocol::V6, Path::new(socket)),
            ["1", version @ ("1" | "2" | "3" | "4"), ..] => {
                let error = format!("the plugin {name} speaks protocol {version}, and not 5 or 6");
                return Err(Diagnostic::error(error).hint("ask for a newer version of it"));
            }
            _ => {
                return Err(Diagnostic::error(format!(
                    "{} is not a provider plugin",
                    launch.program.display()
                )));
            }
        };
        let channel = Channel::connect(socket)
            .map_err(|error| group.failure(&format!("cannot be reached: {error}")))?;
        // Old plugins listen in the shared temporary folder. Now no one else can connect.
        drop(std::fs::remove_file(socket));
        // A plugin that prints would block if no one listened.
        channel.notify("plugin.GRPCStdio/StreamStdio");
        Ok(Self { protocol, channel, group, is_stopping: AtomicBool::new(false) })
    }

    /// Once `cancel` is set, the plugin is asked to wind its work up, and still gets to answer.
    pub(super) fn call(&self, method: Method, request: &[u8], cancel: &Cancel) -> Result<Vec<u8>> {
        let tick = || {
            if cancel.is_cancelled() && !self.is_stopping.swap(true, Ordering::Relaxed) {
                self.channel.notify(&self.protocol.path(super::STOP));
            }
        };
        let (name, path) = (&self.group.name, self.protocol.path(method));
        self.channel.call(&path, request, &tick).map_err(|failure| match failure {
            Failure::Unimplemented => {
                Diagnostic::error(format!("the plugin {name} is too old for {}", method.1))
            }
            Failure::Refused(reason) => Diagnostic::error(format!("the plugin {name} failed: {reason}")),
            Failure::Lost => self.group.failure("crashed").hint(
                "all that had finished is in the state; what it was in the middle of may be half done",
            ),
        })
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // It gets the chance to remove its temporary files.
        self.channel.notify("plugin.GRPCController/Shutdown");
        self.group.wait();
    }
}
