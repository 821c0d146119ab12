//! `stead sandbox`, and the rehearsal behind `stead up --sandbox`.

mod capture;
mod connector;
mod machines;
mod options;
mod rehearsal;
mod session;

use std::ffi::OsString;
use std::io;
use std::os::fd::AsFd;
use std::process::{Command, ExitCode};
use std::sync::Arc;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use stead_core::{Diagnostic, Result};
use stead_guests::{Client, Route};

use self::connector::{GuestConnector, Others};
pub(crate) use self::options::Options;

pub(crate) use self::rehearsal::Rehearsal;
use self::session::Session;
use crate::context::Context;

/// Tells the commands that run beside a sandbox where its guests are.
const GUESTS_VARIABLE: &str = "STEAD_SANDBOX";

/// A stand-in for a Proxmox VE cluster, on loopback. Nothing in it outlives the command.
#[derive(clap::Parser)]
enum Cli {
    /// Serve until interrupted, and print the variables that point clients at it
    Serve {
        #[command(flatten)]
        options: Options,
    },
    /// Run a command with those variables set, and pass on its exit code
    Run {
        #[command(flatten)]
        options: Options,
        #[arg(required = true, trailing_var_arg = true)]
        command: Vec<OsString>,
    },
    /// Copy a real cluster's configuration for `--from`, with GET requests only and no secrets
    Capture(capture::Flags),
    /// Run a command in a started guest of the sandbox that STEAD_SANDBOX names
    Exec {
        /// The guest's name or address
        guest: String,
        /// Run as this user in place of cloud-init's
        #[arg(long, short, allow_hyphen_values = true)]
        user: Option<String>,
        #[arg(required = true, trailing_var_arg = true)]
        command: Vec<String>,
    },
}

pub(crate) fn run(args: Vec<OsString>, context: &Context) -> ExitCode {
    let outcome = match context.ui.parse("stead sandbox", args) {
        Ok(Cli::Serve { options }) => serve(&options, context),
        Ok(Cli::Run { options, command }) => run_beside(&options, &command, context),
        Ok(Cli::Exec { guest, user, command }) => exec(&guest, user.as_deref(), &command, context),
        Ok(Cli::Capture(flags)) => {
            return capture::run(&flags, context)
                .map_or_else(|it| context.ui.fail(it), |()| ExitCode::SUCCESS);
        }
        Err(code) => return code,
    };
    outcome.map_or_else(|error| context.ui.fail(error), ExitCode::from)
}

/// Beside a sandbox, a host that is one of its guests is reached there.
pub(crate) fn with_guests(mut context: Context) -> Context {
    if let Some(socket) = context.env.non_empty(GUESTS_VARIABLE) {
        let guests = GuestConnector::new(Client::new(socket), Others::Real, &context);
        context.connector = Arc::new(guests);
    }
    context
}

fn serve(options: &Options, context: &Context) -> Result<u8> {
    let session = Session::beside(options, None, context)?;
    context.cancel_on_signals();
    let exports = session
        .environment()
        .into_iter()
        .map(|(name, value)| ["export ", name, "=", &stead_host::quote(&value), "\n"].concat());
    context.ui.data(&exports.collect::<String>());
    context.ui.err(&format!("The sandbox is at {}. Ctrl-C ends it.\n", session.api.url()));
    while context.cancel.sleep(Duration::from_hours(1)).is_ok() {}
    Ok(0)
}

fn run_beside(options: &Options, argv: &[OsString], context: &Context) -> Result<u8> {
    // An image's sshd can be reached only from within the guests' network.
    let enclosed = options.image.as_ref().map(|_| stead_guests::enclose()).transpose()?;
    let session = Session::beside(options, enclosed, context)?;
    let program = &argv[0];
    let mut command = match enclosed {
        Some(_) => stead_guests::as_invoking_user(program),
        None => Command::new(program),
    };
    command.args(&argv[1..]).env_remove(GUESTS_VARIABLE).envs(session.environment());
    wait_for(&mut command).map_err(|error| Diagnostic::io("run", program.as_ref(), &error))
}

/// The sandbox stays up until the command has dealt with a signal in its own way.
fn wait_for(command: &mut Command) -> io::Result<u8> {
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGHUP])?;
    let mut child = command.spawn()?;
    let pid = Pid::from_child(&child);
    std::thread::spawn(move || {
        // The terminal gives Ctrl-C to the command too, and a second one would make it abort.
        let unshared = signals.forever().filter(|signal| *signal != SIGINT);
        for signal in unshared.filter_map(Signal::from_named_raw) {
            let _ = kill_process(pid, signal);
        }
    });
    let status = child.wait()?;
    Ok(stead_core::exit_code(status))
}

fn exec(guest: &str, user: Option<&str>, argv: &[String], context: &Context) -> Result<u8> {
    let client = Client::new(context.env.non_empty(GUESTS_VARIABLE).ok_or_else(|| {
        Diagnostic::error(format!("{GUESTS_VARIABLE} is not set, so no sandbox is known"))
            .hint("run this under `stead sandbox run`, or set what `stead sandbox serve` prints")
    })?);
    let (Route::Keeper(id) | Route::KeeperOrSsh(id)) = client.route(guest)? else {
        return Err(Diagnostic::error(format!("no started guest has the name or address {guest}")));
    };
    client.run(&id, user, argv, [io::stdin().as_fd(), io::stdout().as_fd(), io::stderr().as_fd()])
}
