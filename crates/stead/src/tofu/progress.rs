//! A line for each operation as it starts and ends, and every ten seconds in between.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Mutex, Once, Weak};
use std::time::{Duration, Instant};

use stead_core::{Events, lock};
use stead_infra::{Event, ObjectAddr, Operation};

use super::render::{BOLD, printable};
use crate::ui::Ui;

const REMINDER_INTERVAL: Duration = Duration::from_secs(10);

pub(super) struct Progress {
    ui: Ui,
    concise: bool,
    running: Mutex<BTreeMap<ObjectAddr, Running>>,
    warned: Mutex<HashSet<String>>,
    own: Weak<Self>,
    reminder: Once,
}

struct Running {
    operation: Operation,
    started: Instant,
    last_line: Instant,
    message: Option<String>,
}

/// What is going on, and what it is called once it is over.
fn words(operation: Operation) -> (&'static str, Option<&'static str>) {
    match operation {
        Operation::Refresh => ("Refreshing state", None),
        Operation::Import => ("Preparing import", None),
        Operation::Read => ("Reading", Some("Read")),
        Operation::Create => ("Creating", Some("Creation")),
        Operation::Update => ("Modifying", Some("Modifications")),
        Operation::Destroy => ("Destroying", Some("Destruction")),
        Operation::Open => ("Opening", Some("Open")),
        Operation::Renew => ("Renewing", Some("Renew")),
        Operation::Close => ("Closing", Some("Close")),
    }
}

fn since(start: Instant) -> String {
    match start.elapsed().as_secs() {
        seconds @ ..60 => format!("{seconds}s"),
        seconds => format!("{}m{}s", seconds / 60, seconds % 60),
    }
}

impl Progress {
    /// With `concise`, only warnings are shown.
    pub(super) fn start(ui: Ui, concise: bool) -> Arc<Self> {
        let (running, warned) = Default::default();
        Arc::new_cyclic(|own| Self {
            ui,
            concise,
            running,
            warned,
            own: own.clone(),
            reminder: Once::new(),
        })
    }

    fn line(&self, addr: &ObjectAddr, text: &str, id: Option<String>) {
        let id = id.map(|id| format!(" [id={id}]")).unwrap_or_default();
        self.ui.out(&format!("{BOLD}{addr}:{BOLD:#} {}\n", printable(&format!("{text}{id}"))));
    }

    fn remind_until_dropped(own: &Weak<Self>) {
        loop {
            std::thread::sleep(Duration::from_secs(1));
            let Some(progress) = own.upgrade() else { return };
            for (addr, running) in lock(&progress.running).iter_mut() {
                if running.last_line.elapsed() >= REMINDER_INTERVAL {
                    running.last_line = Instant::now();
                    let doing = words(running.operation).0.to_lowercase();
                    let message =
                        running.message.as_ref().map(|it| format!(", {it}")).unwrap_or_default();
                    let text =
                        format!("Still {doing}... [{} elapsed{message}]", since(running.started));
                    progress.line(addr, &text, None);
                }
            }
        }
    }
}

impl Events<Event> for Progress {
    fn emit(&self, event: Event) {
        match event {
            Event::Warning(warning) => {
                if lock(&self.warned).insert(warning.to_string()) {
                    self.ui.report([&warning]);
                }
            }
            _ if self.concise => {}
            Event::Started { addr, operation, id } => {
                self.reminder.call_once(|| {
                    let own = self.own.clone();
                    std::thread::spawn(move || Self::remind_until_dropped(&own));
                });
                self.line(&addr, &format!("{}...", words(operation).0), id);
                let now = Instant::now();
                let running = Running { operation, started: now, last_line: now, message: None };
                lock(&self.running).insert(addr, running);
            }
            Event::Progress { addr, message } => {
                let mut running = lock(&self.running);
                let last =
                    running.get_mut(&addr).and_then(|it| it.message.replace(message.clone()));
                if last.as_ref() != Some(&message) {
                    self.line(&addr, &message, None);
                }
            }
            Event::Finished { addr, operation, id, started } => {
                lock(&self.running).remove(&addr);
                if let Some(noun) = words(operation).1 {
                    self.line(&addr, &format!("{noun} complete after {}", since(started)), id);
                }
            }
            Event::Failed { addr } => drop(lock(&self.running).remove(&addr)),
        }
    }
}
