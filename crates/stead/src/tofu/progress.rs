//! A line for each operation as it starts and ends. What is still running shows at the bottom of a
//! terminal, and elsewhere gets a line every ten seconds.

use std::collections::{BTreeMap, HashSet};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, Once, Weak};
use std::time::{Duration, Instant};

use stead_core::{Env, Events, lock};
use stead_infra::{Event, ObjectAddr, Operation, Plan, Provisioning};

use super::flags::Args;
use super::render::BOLD;
use super::stream::{Moment, Stream};
use crate::ui::{Ui, escaped};

const REMINDER_INTERVAL: Duration = Duration::from_secs(10);
const REDRAW_INTERVAL: Duration = Duration::from_millis(250);
const MAX_FOOTER_LINES: usize = 12;

pub(super) struct Progress {
    ui: Ui,
    /// Under `-json`, all goes here.
    pub(super) stream: Option<Stream>,
    /// Only warnings are shown.
    concise: bool,
    live: bool,
    running: Mutex<BTreeMap<ObjectAddr, Running>>,
    /// How many changes the apply makes, and how many of them are over.
    planned: AtomicUsize,
    done: AtomicUsize,
    warned: Mutex<HashSet<String>>,
    own: Weak<Self>,
    ticker: Once,
}

struct Running {
    operation: Operation,
    started: Instant,
    last_line: Instant,
    message: Option<String>,
}

impl Running {
    /// `1m5s elapsed, waiting for the guest agent`
    fn status(&self) -> String {
        let message = self.message.as_ref().map(|it| format!(", {it}")).unwrap_or_default();
        format!("{} elapsed{message}", brief(self.started.elapsed()))
    }
}

/// What is going on, and what it is called once it is over.
fn words(operation: Operation) -> (&'static str, &'static str) {
    match operation {
        Operation::Refresh => ("Refreshing state", "Refresh"),
        Operation::Import => ("Preparing import", "Import"),
        Operation::Read => ("Reading", "Read"),
        Operation::Create => ("Creating", "Creation"),
        Operation::Update => ("Modifying", "Modifications"),
        Operation::Destroy => ("Destroying", "Destruction"),
        Operation::Open => ("Opening", "Open"),
        Operation::Renew => ("Renewing", "Renew"),
        Operation::Close => ("Closing", "Close"),
    }
}

fn brief(time: Duration) -> String {
    match time.as_secs() {
        seconds @ ..60 => format!("{seconds}s"),
        seconds => format!("{}m{}s", seconds / 60, seconds % 60),
    }
}

impl Progress {
    pub(super) fn start(ui: &Ui, env: &Env, args: &Args) -> Arc<Self> {
        let stream = args.streams.then(|| Stream::start(ui.clone()));
        let is_plain = args.is_on("no-color") || env.get("TERM") == Some("dumb");
        Arc::new_cyclic(|own| Self {
            ui: ui.clone(),
            concise: args.is_on("concise") && stream.is_none(),
            live: !is_plain && stream.is_none() && ui.screen().is_some(),
            stream,
            running: Mutex::default(),
            planned: AtomicUsize::new(0),
            done: AtomicUsize::new(0),
            warned: Mutex::default(),
            own: own.clone(),
            ticker: Once::new(),
        })
    }

    /// The operations from now on are those of `plan`.
    pub(super) fn expect(&self, plan: &Plan) {
        let tally = plan.tally();
        self.planned.store(tally.add + tally.change + tally.destroy, Ordering::Relaxed);
    }

    fn line(&self, addr: &ObjectAddr, text: &str) {
        self.ui.out(&format!("{BOLD}{addr}:{BOLD:#} {}\n", escaped(text)));
    }

    fn tell(&self, addr: &ObjectAddr, what: (Operation, Moment), id: Option<&str>, text: &str) {
        let text = id.map_or_else(|| text.to_owned(), |id| format!("{text} [id={id}]"));
        match (&self.stream, what) {
            (Some(stream), _) => stream.operation(&addr.instance, what, id, &text),
            (
                _,
                (Operation::Refresh | Operation::Import, Moment::Finished(_))
                | (_, Moment::Failed(_)),
            ) => {}
            (None, _) => self.line(addr, &text),
        }
    }

    fn tick_until_dropped(own: &Weak<Self>) {
        loop {
            std::thread::sleep(REDRAW_INTERVAL);
            let Some(progress) = own.upgrade() else { return };
            // Held while drawing, so that nothing is drawn once the last operation is over.
            let mut running = lock(&progress.running);
            match progress.ui.screen().filter(|_| progress.live) {
                _ if running.is_empty() => {}
                Some((_, rows)) => progress.ui.footer(&progress.footer(&running, rows)),
                None => progress.remind(&mut running),
            }
        }
    }

    fn remind(&self, running: &mut BTreeMap<ObjectAddr, Running>) {
        for (addr, it) in running {
            if it.last_line.elapsed() >= REMINDER_INTERVAL {
                it.last_line = Instant::now();
                let text =
                    format!("Still {}... [{}]", words(it.operation).0.to_lowercase(), it.status());
                self.tell(addr, (it.operation, Moment::Running(it.started.elapsed())), None, &text);
            }
        }
    }

    fn footer(&self, running: &BTreeMap<ObjectAddr, Running>, rows: usize) -> Vec<String> {
        let [done, planned] = [&self.done, &self.planned].map(|it| it.load(Ordering::Relaxed));
        let count = if planned > 0 { format!("{done} of {planned} done, ") } else { String::new() };
        let mut oldest: Vec<_> = running.iter().collect();
        oldest.sort_by_key(|(_, it)| it.started);
        let line = |(addr, it): (_, &Running)| {
            format!("  {addr}: {} [{}]", words(it.operation).0.to_lowercase(), it.status())
        };
        let title = [String::new(), format!("{count}{} running", running.len())];
        title
            .into_iter()
            .chain(oldest.into_iter().map(line))
            .take(MAX_FOOTER_LINES.min(rows - 1))
            .collect()
    }

    fn end(&self, addr: &ObjectAddr) -> Option<Running> {
        let mut running = lock(&self.running);
        let ended = running.remove(addr)?;
        if matches!(ended.operation, Operation::Create | Operation::Update | Operation::Destroy) {
            self.done.fetch_add(1, Ordering::Relaxed);
        }
        if self.live && running.is_empty() {
            self.ui.footer(&[]);
        }
        Some(ended)
    }

    /// What a provider says of a running operation. It is not repeated.
    fn report(&self, addr: &ObjectAddr, message: &str) {
        let last =
            lock(&self.running).get_mut(addr).and_then(|it| it.message.replace(message.into()));
        match &self.stream {
            _ if last.as_deref() == Some(message) => {}
            Some(stream) => {
                stream.send("log", &format!("{addr}: {message}"), serde_json::Value::Null);
            }
            None => self.line(addr, message),
        }
    }
}

impl Events<Event> for Progress {
    fn emit(&self, event: Event) {
        match event {
            Event::Warning(warning) => match &self.stream {
                _ if !lock(&self.warned).insert(warning.to_string()) => {}
                Some(stream) => stream.diagnostic(&warning),
                None => self.ui.report([&warning]),
            },
            _ if self.concise => {}
            Event::Provisioning { addr, provisioner, step } => match (&self.stream, step) {
                (Some(stream), step) => stream.provisioning(&addr.instance, provisioner, &step),
                (None, Provisioning::Started) => {
                    self.line(&addr, &format!("Provisioning with '{provisioner}'..."));
                }
                (None, Provisioning::Line(line)) => {
                    let line = escaped(&line);
                    self.ui.out(&format!("{BOLD}{addr} ({provisioner}):{BOLD:#} {line}\n"));
                }
                (None, Provisioning::Finished | Provisioning::Failed) => {}
            },
            Event::Started { addr, operation, id } => {
                self.ticker.call_once(|| {
                    let own = self.own.clone();
                    std::thread::spawn(move || Self::tick_until_dropped(&own));
                });
                let text = format!("{}...", words(operation).0);
                self.tell(&addr, (operation, Moment::Started), id.as_deref(), &text);
                let now = Instant::now();
                let running = Running { operation, started: now, last_line: now, message: None };
                lock(&self.running).insert(addr, running);
            }
            Event::Progress { addr, message } => self.report(&addr, &message),
            Event::Finished { addr, operation, id, started } => {
                self.end(&addr);
                let time = started.elapsed();
                let text = format!("{} complete after {}", words(operation).1, brief(time));
                self.tell(&addr, (operation, Moment::Finished(time)), id.as_deref(), &text);
            }
            Event::Failed { addr } => {
                let Some(Running { operation, started, .. }) = self.end(&addr) else { return };
                let time = started.elapsed();
                let text = format!("{} errored after {}", words(operation).1, brief(time));
                self.tell(&addr, (operation, Moment::Failed(time)), None, &text);
            }
        }
    }
}
