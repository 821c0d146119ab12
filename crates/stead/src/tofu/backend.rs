//! The way from a command to its state, and the backend's part of `init`.

use std::path::Path;

use stead_backends::{Backends, Settings};
use stead_core::{Diagnostic, Diagnostics, Result};
use stead_infra::{
    BackendSetup, DEFAULT_WORKSPACE, Encryption, Location, Locking, State, Storage, StorageBlocks,
    Store,
};

use super::Session;
use super::flags::Flag;
use super::render::BOLD;

pub(super) const INIT_FLAGS: &[Flag] = &[
    ("backend=false", "Leave the backend and the state alone"),
    ("backend-config=NAME=VALUE", "Set an argument of the backend, or several from a file"),
    ("reconfigure", "Use the backend as it is, and forget the old one"),
    ("migrate-state", "Copy the states from the old backend"),
    ("force-copy", "Like -migrate-state, without asking"),
];

pub(super) fn init(session: &Session<'_>) -> Result<(), Diagnostics> {
    let args = &session.args;
    if args.flag("backend") == Some(false) {
        return Ok(());
    }
    let (reconfigure, migrate) = (args.is_on("reconfigure"), args.is_on("migrate-state"));
    if reconfigure && migrate {
        return Err(Diagnostic::error("-reconfigure cannot be combined with -migrate-state").into());
    }
    let setup = BackendSetup {
        engine: &session.engine,
        block: session.backend_block()?,
        options: args.values("backend-config").collect(),
        reconfigure,
        migrate: migrate || args.is_on("force-copy"),
        locking: session.locking()?,
        cipher: &|| Ok(session.encryption()?.state.clone()),
        confirm: &|question| session.confirm(question, "force-copy"),
        say: &|line| session.ui.out(&format!("{line}\n")),
    };
    let (names, current) = (setup.run()?.workspaces()?, &session.engine.workspace);
    if let Some(block) = &setup.block {
        session.ui.out(&format!("Successfully configured the backend \"{}\"!\n", block.kind()));
        if current != DEFAULT_WORKSPACE && !names.contains(current) {
            let warning =
                Diagnostic::warning(format!("the backend has no workspace `{current}` yet"));
            session.ui.report([&warning.hint("`stead workspace list` shows those that it has")]);
        }
    }
    Ok(session.read_state().map(drop)?)
}

impl Session<'_> {
    fn backend_block(&self) -> Result<Option<Settings>> {
        StorageBlocks::load(&self.engine, &self.assignments(), Some(&|it| self.ask(it)))?.backend()
    }

    pub(super) fn encryption(&self) -> Result<&Encryption> {
        let known = &self.engine.outside.encryption;
        if let Some(encryption) = known.get() {
            return Ok(encryption);
        }
        let encryption =
            StorageBlocks::load(&self.engine, &self.assignments(), Some(&|it| self.ask(it)))?
                .encryption()?;
        Ok(known.get_or_init(|| encryption))
    }

    pub(super) fn storage(&self) -> Result<Storage> {
        Storage::open(&self.engine, self.backend_block()?)
    }

    pub(super) fn location_of(&self, workspace: &str) -> Result<Location> {
        self.storage()?.location(workspace, self.encryption()?.state.clone())
    }

    pub(super) fn location(&self) -> Result<Location> {
        match self.args.value("state") {
            Some(given) => Ok(Location::file(&self.path(given), self.encryption()?.state.clone())),
            None => self.location_of(&self.engine.workspace),
        }
    }

    pub(super) fn read_state(&self) -> Result<State> {
        self.location()?.read()
    }

    pub(super) fn read_copy(&self, path: &Path) -> Result<State> {
        State::read_copy(path, self.encryption()?.state.clone())
    }

    /// Locks the state. `operation` is what others who find it locked are told.
    pub(super) fn open_state(&self, operation: &str) -> Result<Store> {
        // OpenTofu ignores the option here, so a script may pass it and mean the remote state.
        let is_real = self.engine.outside.backends == Backends::Real;
        if is_real
            && self.args.value("state").is_some()
            && !operation.starts_with("state")
            && self.backend_block()?.is_some_and(|it| !it.is_local())
        {
            return Err(Diagnostic::error("-state cannot be used with a remote backend"));
        }
        self.open_state_at(self.location()?, operation)
    }

    pub(super) fn open_state_at(&self, location: Location, operation: &str) -> Result<Store> {
        let mut store = Store::open(&self.engine, location, operation, self.locking()?)?;
        if let Some(backup) = self.args.value("backup") {
            store.set_backup((backup != "-").then(|| self.path(backup)));
        }
        Ok(store)
    }

    fn locking(&self) -> Result<Locking> {
        Ok(match self.args.flag("lock") {
            Some(false) => Locking::Off,
            _ => Locking::Wait(self.args.duration("lock-timeout")?),
        })
    }

    /// The option `flag` answers yes.
    pub(super) fn confirm(&self, question: &str, flag: &str) -> Result<bool> {
        if self.args.is_on(flag) {
            return Ok(true);
        }
        let prompt = format!("{BOLD}{question}{BOLD:#}\n  Enter `yes` or `no`: ");
        let answer = self.may_ask().then(|| self.ui.ask(&prompt)).flatten();
        if !self.ui.is_interactive() {
            self.ui.err("\n");
        }
        match answer.as_deref().map(str::trim) {
            Some(answer @ ("yes" | "no")) => Ok(answer == "yes"),
            _ => Err(Diagnostic::error("the answer was neither `yes` nor `no`")
                .detail(question)
                .hint(format!("to go ahead without being asked, pass -{flag}"))),
        }
    }
}
