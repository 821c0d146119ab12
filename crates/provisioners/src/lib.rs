//! The provisioners `local-exec`, `remote-exec` and `file`, and their `connection`.
//!
//! The engine evaluates a block against [`Kind::schema`], and [`Runner::run`] carries it out.
//!
//! This crate must never reach a machine, this one included, but through its [`Connector`], nor
//! show the command or the output of a provisioner that holds a sensitive value.

mod connection;
mod exec;
mod file;
mod lines;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

pub use connection::connection_schema;
use stead_core::{Cancel, Diagnostic, Env, Result};
use stead_hcl::{Type, Value};
use stead_host::Connector;
use stead_provider::schema::{Block, boolean, list, map, string};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    LocalExec,
    RemoteExec,
    File,
}

const KINDS: [Kind; 3] = [Kind::LocalExec, Kind::RemoteExec, Kind::File];

/// In the order of [`KINDS`].
static SCHEMAS: LazyLock<[Block; 3]> = LazyLock::new(|| {
    let texts = || list(Type::String);
    [
        Block::new([
            ("command", string().required()),
            ("interpreter", texts()),
            ("working_dir", string()),
            ("environment", map(Type::String)),
            ("quiet", boolean()),
        ]),
        Block::new([("inline", texts()), ("script", string()), ("scripts", texts())]),
        Block::new([
            ("source", string()),
            ("content", string()),
            ("destination", string().required()),
        ]),
    ]
});

impl Kind {
    pub fn from_name(name: &str) -> Result<Self> {
        KINDS.into_iter().find(|kind| kind.name() == name).ok_or_else(|| {
            Diagnostic::error(format!("there is no provisioner `{name}`"))
                .suggest(name, KINDS.map(Self::name))
        })
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::LocalExec => "local-exec",
            Self::RemoteExec => "remote-exec",
            Self::File => "file",
        }
    }

    pub fn schema(self) -> &'static Block {
        &SCHEMAS[self as usize]
    }

    pub fn connects(self) -> bool {
        self != Self::LocalExec
    }

    /// What can be told before the values are known. `connection` is null if there is none.
    pub fn check(self, config: &Value, connection: &Value) -> Result<()> {
        let choices: &[&str] = match self {
            Self::LocalExec => return Ok(()),
            Self::RemoteExec => &["inline", "script", "scripts"],
            Self::File => &["source", "content"],
        };
        let given: Vec<&Value> =
            choices.iter().filter_map(|it| config.get(it)).filter(|it| !it.is_null()).collect();
        if given.is_empty() || given.iter().filter(|it| !it.is_unknown()).count() > 1 {
            let (name, choices) = (self.name(), choices.join("`, `"));
            return Err(Diagnostic::error(format!("`{name}` needs exactly one of `{choices}`")));
        }
        if connection.is_null() {
            return Err(Diagnostic::error(format!("`{}` needs a `connection` block", self.name())));
        }
        connection::check(connection)
    }
}

pub struct Runner<'a> {
    pub hosts: &'a dyn Connector,
    pub env: &'a Env,
    /// Where relative paths start.
    pub dir: &'a Path,
    /// Ends a wait for a host. A command that has started is left to finish.
    pub cancel: &'a Cancel,
    /// Gets each line of progress and of output.
    pub say: &'a dyn Fn(&str),
}

impl Runner<'_> {
    /// The values are known, and still have their marks.
    pub fn run(&self, kind: Kind, config: &Value, connection: &Value) -> Result<()> {
        kind.check(config, connection)?;
        let (marks, config) = (config.deep_marks(), &config.deep_unmarked());
        let carry_out = |runner: &Runner<'_>| match kind {
            Kind::LocalExec => exec::local(runner, config),
            Kind::RemoteExec => exec::remote(runner, config, connection),
            Kind::File => file::upload(runner, config, connection),
        };
        if marks.is_empty() {
            return carry_out(self);
        }
        let reason = if marks.is_ephemeral() { "ephemeral" } else { "sensitive" };
        let notice = format!("(output suppressed due to {reason} value in config)");
        (self.say)(&notice);
        // Only details quote the arguments and the output.
        carry_out(&Runner { say: &|_| (), ..*self })
            .map_err(|error| Diagnostic::error(error.summary()).detail(notice))
    }

    fn path(&self, given: &str) -> PathBuf {
        self.dir.join(self.env.expand_home(given))
    }
}

/// `None` if it is null or empty.
fn text<'a>(block: &'a Value, name: &str) -> Option<&'a str> {
    block.get(name)?.as_str().filter(|text| !text.is_empty())
}

fn unreadable(what: &str, path: &Path, error: &std::io::Error) -> Diagnostic {
    Diagnostic::error(format!("cannot read {what}"))
        .detail(Diagnostic::io("read", path, error).summary())
}
