//! What every command gets from the outside world.

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use stead_core::{Cancel, Diagnostic, Env};

use crate::ui::Ui;

#[derive(Clone)]
pub(crate) struct Context {
    pub(crate) env: Env,
    pub(crate) cancel: Cancel,
    pub(crate) ui: Ui,
}

impl Context {
    pub(crate) fn from_process() -> Self {
        let cancel = Cancel::default();
        let ui = Ui::new(cancel.clone());
        cancel_on_signals(cancel.clone(), ui.clone());
        Self { env: Env::from_process(), cancel, ui }
    }
}

/// The first signal lets the work in flight finish and be saved; the second ends the process.
fn cancel_on_signals(cancel: Cancel, ui: Ui) {
    let mut signals = match Signals::new([SIGINT, SIGTERM, SIGHUP]) {
        Ok(signals) => signals,
        Err(error) => {
            return ui.report([&Diagnostic::warning(format!("cannot catch Ctrl-C: {error}"))]);
        }
    };
    std::thread::spawn(move || {
        for signal in &mut signals {
            if cancel.is_cancelled() {
                std::process::exit(128 + signal);
            }
            ui.err(
                "\nInterrupted. Finishing what is in flight; interrupt again to stop at once.\n",
            );
            cancel.cancel();
        }
    });
}
