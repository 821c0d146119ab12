//! `stead restore`: the way back from a destroy that made a backup first.

use std::ffi::OsString;
use std::fmt::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use stead_core::{Diagnostic, Diagnostics};
use stead_pve::{Backup, Cluster, Job, Timeouts, Vm, Watcher};
use stead_pve_api::{Mode, VmId};

use crate::context::Context;
use crate::project::Project;
use crate::ui::{Ui, printable};

/// List the backups that were made before a destroy, or bring a guest back from one
#[derive(clap::Parser)]
struct Flags {
    /// A VMID or name for its newest backup, or a backup as it is listed
    guest: Option<String>,
    /// The project's folder
    #[arg(long, default_value = ".")]
    dir: PathBuf,
    /// Make a stopped copy under this VMID, outside the state
    #[arg(long, requires = "guest")]
    vmid: Option<VmId>,
    /// Put the disks here, and not where they were
    #[arg(long, requires = "guest")]
    storage: Option<String>,
    /// Which of the project's clusters
    #[arg(long, value_name = "HOST")]
    cluster: Option<String>,
}

pub(crate) fn run(args: Vec<OsString>, context: &Context) -> ExitCode {
    context.ui.run("stead restore", args, |flags| restore(&flags, context))
}

fn restore(flags: &Flags, context: &Context) -> Result<ExitCode, Diagnostics> {
    let project = Project::open(&flags.dir, Mode::Work, context.cancel_on_signals())?;
    let (cluster, ui) = (Cluster::new(project.client(flags.cluster.as_deref())?), &context.ui);
    let (backups, warnings) = cluster.undo_backups()?;
    ui.report(&warnings);
    let Some(wanted) = &flags.guest else {
        ui.out(&printable(&table(&backups)));
        return Ok(ExitCode::SUCCESS);
    };
    let backup = choose(&backups, wanted)?;
    let id = flags.vmid.unwrap_or(backup.id);
    if !cluster.is_free(id)? {
        let taken = Diagnostic::error(format!(
            "the VMID {id} is in use, and a restore never overwrites a guest"
        ));
        return Err(taken.hint("restore a copy beside it with `--vmid N`").into());
    }
    let job = Job { watcher: &Printer(ui), timeouts: Timeouts::default() };
    let vm = cluster.restore_backup(backup, id, flags.storage.as_deref(), &job)?;
    ui.out(&format!("Restored {vm} from its backup of {}.\n", backup.age()));
    if id != backup.id {
        ui.out("It is a stopped copy with new MAC addresses, and is in no state.\n");
        return Ok(ExitCode::SUCCESS);
    }
    // If another guest has taken its place, this one stays off: they may share an address.
    return_to_state(&project, &vm)?;
    if backup.was_running() {
        cluster.start(&vm, &job)?;
        ui.out("Started it again.\n");
    }
    Ok(ExitCode::SUCCESS)
}

fn return_to_state(project: &Project, vm: &Vm) -> Result<(), Diagnostic> {
    let Some(root) = project.root() else { return Ok(()) };
    project.context.ui.out(&match root.take_back(vm, &project.context)? {
        Some(address) => format!(
            "It is {address} in the state again. Put its block back if you removed it, or the next plan destroys it.\n"
        ),
        None => format!("No earlier state here held it. `stead adopt --id {}` takes it in.\n", vm.id),
    });
    Ok(())
}

/// `backups` are the newest first.
fn choose<'a>(backups: &'a [Backup], wanted: &str) -> Result<&'a Backup, Diagnostic> {
    let is_meant = |it: &&Backup| {
        it.volume == wanted || it.id.to_string() == wanted || it.name() == Some(wanted)
    };
    backups.iter().find(is_meant).ok_or_else(|| {
        Diagnostic::error(format!("no backup of `{wanted}` was made before a destroy"))
            .suggest(wanted, backups.iter().filter_map(Backup::name))
            .hint("`stead restore` lists those that were")
    })
}

fn table(backups: &[Backup]) -> String {
    if backups.is_empty() {
        return "No backup has been made before a destroy. `--backup-before-destroy STORAGE` makes them.\n".into();
    }
    let width = backups.iter().filter_map(Backup::name).map(str::len).fold(4, usize::max);
    let mut text = format!("{:<9} {:<width$} {:<16} BACKUP\n", "VMID", "NAME", "MADE");
    for backup in backups {
        let (id, name, age) =
            (backup.id.get(), backup.name().unwrap_or("-"), backup.age().to_string());
        let _ = writeln!(text, "{id:<9} {name:<width$} {age:<16} {}", backup.volume);
    }
    text
}

struct Printer<'a>(&'a Ui);

impl Watcher for Printer<'_> {
    fn progress(&self, message: &str) {
        self.0.err(&format!("{}\n", printable(message)));
    }

    fn warn(&self, warning: Diagnostic) {
        self.0.report([&warning]);
    }
}
