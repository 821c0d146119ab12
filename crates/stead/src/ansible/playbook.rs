//! `stead playbook`, in the two steps that `stead up` takes apart: loading and running.

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Mutex;

use stead_core::{Change, Diagnostic, Diagnostics, Result, lock};
use stead_inventory::Inventory;
use stead_playbook::{Event, Options, Playbook, Recap, Setup, Verdict};
use stead_template::Value;

use super::flags::PlaybookFlags;
use super::operator::Terminal;
use super::output::Output;
use super::{brief, exit, outline, passwords, reported};
use crate::context::Context;
use crate::tofu::Stream;
use crate::ui::Ui;

pub(super) fn command(
    usage: &str,
    args: Vec<OsString>,
    context: &Context,
) -> Result<ExitCode, ExitCode> {
    let mut flags: PlaybookFlags = context.ui.parse(usage, args)?;
    flags.allow_destroy |= super::is_shim(usage);
    let loaded = Loaded::new(&flags, Path::new("."), context)?;
    if flags.listing.syntax_check {
        for playbook in &loaded.playbooks {
            context.ui.out(&format!("\nplaybook: {}\n", playbook.path().display()));
        }
        return Ok(ExitCode::SUCCESS);
    }
    let inventory = loaded.read_inventory(context)?;
    if !flags.listing.lists() {
        return Ok(loaded.run_reporting(inventory, None, context).0);
    }
    for playbook in &loaded.playbooks {
        let plays =
            playbook.outline(&loaded.setup, &inventory).map_err(|error| context.ui.fail(error))?;
        context.ui.out(&outline::render(playbook.path(), &plays, &flags.listing));
    }
    Ok(ExitCode::SUCCESS)
}

/// Ansible has one exit code for a file that is wrong, and another for one that it cannot get at.
fn is_mistake(found: &Diagnostic) -> bool {
    let out_of_reach = ["cannot find", "cannot read", "cannot decrypt"];
    found.is_error() && !out_of_reach.iter().any(|start| found.summary().starts_with(start))
}

/// Playbooks that have been read and checked. Errors are printed, and come as an exit code.
pub(crate) struct Loaded {
    pub(super) setup: Setup,
    pub(super) playbooks: Vec<Playbook>,
    allow_destroy: bool,
    /// The losses that a preview showed, and that the user agreed to.
    approved: Vec<Change>,
    has_passwords: bool,
}

impl Loaded {
    /// `folder` is where `ansible.cfg` is looked for. Nothing is contacted.
    pub(crate) fn new(
        flags: &PlaybookFlags,
        folder: &Path,
        context: &Context,
    ) -> Result<Self, ExitCode> {
        let setup = flags.setup(folder, context)?;
        let mut playbooks = Vec::new();
        for path in &flags.playbooks {
            let loaded = Playbook::load(path, &setup);
            let is_malformed = loaded.as_ref().is_err_and(|found| found.iter().any(is_mistake));
            playbooks.push(reported(
                loaded,
                if is_malformed { exit::BAD_FILE } else { 1 },
                context,
            )?);
        }
        let by_env =
            context.env.get("STEAD_ALLOW_DESTROY").and_then(|text| Value::from(text).to_bool());
        Ok(Self::of(setup, playbooks, flags.allow_destroy || by_env == Some(true)))
    }

    fn of(setup: Setup, playbooks: Vec<Playbook>, allow_destroy: bool) -> Self {
        Self { setup, playbooks, allow_destroy, approved: Vec::new(), has_passwords: false }
    }

    /// A copy in check mode, with modules of its own, so that the real run remembers nothing of it.
    pub(crate) fn for_dry_run(&mut self, preview: bool, context: &Context) -> Result<Self> {
        self.ask_passwords(context)?;
        let Setup { config, options, vault, .. } = &self.setup;
        let options = Options { check: true, preview, ..options.clone() };
        let context = &self.within(context)?;
        let setup = super::flags::assemble(config.clone(), options, vault.clone(), context);
        let load = |first: &Playbook| {
            let loaded = Playbook::load(first.path(), &setup).map(|(playbook, _)| playbook);
            loaded.map_err(|_| {
                Diagnostic::error(format!("{} has changed meanwhile", first.path().display()))
            })
        };
        let playbooks = self.playbooks.iter().map(load).collect::<Result<_>>()?;
        Ok(Self::of(setup, playbooks, false))
    }

    /// Under the `stead.toml` files around the playbooks, too.
    pub(crate) fn within(&self, context: &Context) -> Result<Context> {
        context.within(self.playbooks.iter().filter_map(|it| it.path().parent()))
    }

    pub(crate) fn has_proxmox_tasks(&self) -> bool {
        self.playbooks.iter().any(|playbook| playbook.uses_collection("community.proxmox"))
    }

    pub(crate) fn approve(&mut self, losses: Vec<Change>) {
        self.approved = losses;
    }

    pub(crate) fn masking(&self, ui: &Ui) -> Ui {
        ui.masking(self.setup.vault.secrets())
    }

    /// Empty unless diffs were asked for.
    pub(crate) fn diff(&self, change: &Change, ui: &Ui) -> String {
        change
            .diff
            .iter()
            .map(|_| Output::new(ui, &self.setup.config).change(change, false))
            .collect()
    }

    pub(crate) fn read_inventory_quietly(&self) -> Result<Inventory, Diagnostics> {
        self.setup.read_inventory().map(|(inventory, _)| inventory)
    }

    /// Whether a flag, `ansible.cfg` or the environment names an inventory.
    pub(crate) fn has_inventory(&self) -> bool {
        !self.setup.config.inventory.is_empty()
    }

    pub(crate) fn set_inventory(&mut self, sources: Vec<String>) {
        self.setup.config.inventory = sources;
    }

    pub(crate) fn read_inventory(&self, context: &Context) -> Result<Inventory, ExitCode> {
        if !self.has_inventory() {
            let warning =
                Diagnostic::warning("No inventory was parsed, so only `localhost` is known");
            context.ui.report([&warning.hint("name one with -i, or in ansible.cfg")]);
        }
        reported(self.setup.read_inventory(), 1, context)
    }

    /// With a `stream`, the events go there and not to the usual output.
    pub(crate) fn run_reporting(
        self,
        inventory: Inventory,
        stream: Option<&Stream>,
        context: &Context,
    ) -> (ExitCode, Recap) {
        let (format, last) = (self.setup.config.display.format, Mutex::default());
        let code = self.run_showing(inventory, context, &|event, output| {
            if let Event::Recap(recap) = &event {
                recap.clone_into(&mut lock(&last));
            }
            match stream {
                Some(stream) => super::stream::send(&event, stream),
                None => brief::show(event, format, output),
            }
        });
        (code, std::mem::take(&mut lock(&last)))
    }

    /// `show` gets each event, and the usual output to hand it on to.
    pub(super) fn run_showing(
        mut self,
        inventory: Inventory,
        context: &Context,
        show: &(dyn Fn(Event, &Output<'_>) + Sync),
    ) -> ExitCode {
        if let Err(error) = self.ask_passwords(context) {
            return context.ui.fail(error);
        }
        let ui = context.ui.for_ansible().masking(self.setup.vault.secrets());
        let output = Output::new(&ui, &self.setup.config);
        let operator = Terminal::new(&context.ui, &output, self.allow_destroy, self.approved);
        let events = |event| show(event, &output);
        match stead_playbook::run(&self.playbooks, inventory, &self.setup, &events, &operator) {
            Verdict::Succeeded => ExitCode::SUCCESS,
            Verdict::Broken => ExitCode::FAILURE,
            Verdict::Failed => exit::HOST_FAILED.into(),
            Verdict::Unreachable => exit::HOST_UNREACHABLE.into(),
            Verdict::Interrupted => exit::INTERRUPTED.into(),
        }
    }

    fn ask_passwords(&mut self, context: &Context) -> Result<()> {
        if std::mem::replace(&mut self.has_passwords, true) {
            return Ok(());
        }
        let Setup { config, options, .. } = &mut self.setup;
        let get = |ask: bool, question: &str, file: Option<&Path>| match file {
            _ if ask => context
                .ui
                .ask_password(question)
                .map(Some)
                .ok_or_else(|| Diagnostic::error("no password was given")),
            Some(file) => passwords::read_login(file, context).map(Some),
            None => Ok(None),
        };
        options.connection_password =
            get(config.ask_pass, "SSH password: ", config.connection_password_file.as_deref())?;
        let password = get(
            config.become_ask_pass,
            "BECOME password: ",
            config.become_password_file.as_deref(),
        )?;
        let is_the_same = config.ask_pass && password.as_deref() == Some("");
        options.become_password =
            if is_the_same { options.connection_password.clone() } else { password };
        Ok(())
    }
}
