//! Playbooks, their plays, and each play's batches of hosts.

mod batch;
mod free;
mod handlers;
mod include;
mod linear;
mod meta;
mod prompts;
mod selection;

use std::collections::HashSet;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, MutexGuard};

use stead_core::{Diagnostic, Diagnostics, Events, Result, lock};
use stead_inventory::Inventory;
use stead_module::Listing;
use stead_template::Dict;

use self::batch::{Batch, Hosts};
pub(crate) use self::selection::{play_patterns, select_hosts};
use crate::keywords::Keywords;
use crate::model::Play;
use crate::task::{Background, Services};
use crate::vars::{PlayVars, Resolver, Scope, World};
use crate::{Event, Operator, Playbook, Recap, Setup, Verdict};

/// Runs the playbooks in order, until one leaves a host failed or unreachable.
pub fn run(
    playbooks: &[Playbook],
    inventory: Inventory,
    setup: &Setup,
    events: &dyn Events<Event>,
    operator: &dyn Operator,
) -> Verdict {
    let state = Mutex::new(State {
        world: Arc::new(World::new(inventory, setup)),
        added: Vec::new(),
        grouped: Vec::new(),
        recap: Recap::new(),
        stats: Dict::new(),
        failed: HashSet::new(),
        unreachable: HashSet::new(),
        ended: HashSet::new(),
        start_at: setup.options.start_at_task.clone(),
        stepping: setup.options.step,
        halt: None,
    });
    let events = &|event| {
        setup
            .warnings
            .take()
            .into_iter()
            .for_each(|warning| events.emit(Event::Diagnostic(warning)));
        events.emit(event);
    };
    let (background, orders) = Background::new();
    let refused = background.refusal();
    let verdict = std::thread::scope(|scope| {
        scope.spawn(|| Background::serve(orders, setup, operator));
        let services = Services::new(setup, events, operator, background);
        Run::holding(&services, &state).playbooks(playbooks)
    });
    match refused.get() {
        Some(refusal) => {
            events.emit(Event::Diagnostic(refusal.clone()));
            Verdict::Failed
        }
        None => verdict,
    }
}

/// One thread's hold on the run. It dereferences to the [`State`].
struct Run<'a> {
    services: &'a Services<'a>,
    shared: &'a Mutex<State>,
    held: Option<MutexGuard<'a, State>>,
}

struct State {
    world: Arc<World>,
    /// By `add_host`. These and the next outlast `meta: refresh_inventory`.
    added: Vec<Listing>,
    /// By `group_by`.
    grouped: Vec<Listing>,
    recap: Recap,
    stats: Dict,
    /// These two take no part in later plays.
    failed: HashSet<String>,
    unreachable: HashSet<String>,
    /// Those that have met `end_host` in the current batch.
    ended: HashSet<String>,
    /// The task that is still awaited by `--start-at-task`.
    start_at: Option<String>,
    stepping: bool,
    /// Where hosts run apart: what one of them has met that stops the others.
    halt: Option<Halt>,
}

impl Deref for Run<'_> {
    type Target = State;

    fn deref(&self) -> &State {
        self.held.as_ref().expect("`release` takes the state back before it returns")
    }
}

impl DerefMut for Run<'_> {
    fn deref_mut(&mut self) -> &mut State {
        self.held.as_mut().expect("`release` takes the state back before it returns")
    }
}

type Flow = Result<(), Halt>;

/// Why the remaining tasks are not run. No `rescue` or `always` sees any of these.
enum Halt {
    EndBatch,
    EndPlay,
    TooManyFailures,
    Refused,
    Interrupted,
    Error(Diagnostics),
}

impl From<Diagnostic> for Halt {
    fn from(error: Diagnostic) -> Self {
        Self::Error(error.into())
    }
}

impl<'a> Run<'a> {
    fn holding(services: &'a Services<'a>, shared: &'a Mutex<State>) -> Self {
        Self { services, shared, held: Some(lock(shared)) }
    }

    /// Lets other threads have the state during `work`.
    fn release<T>(&mut self, work: impl FnOnce() -> T) -> T {
        self.held = None;
        let result = work();
        self.held = Some(lock(self.shared));
        result
    }

    fn playbooks(&mut self, playbooks: &[Playbook]) -> Verdict {
        if let Err(error) = self.check_inventory(playbooks) {
            return self.verdict(Err(error.into()));
        }
        for Playbook { path, plays } in playbooks {
            self.emit(Event::PlaybookStarted { path: path.clone(), plays: plays.len() });
            let flow = plays.iter().try_for_each(|play| {
                self.recall_facts();
                let flow = self.play(play);
                self.save_facts();
                flow
            });
            let verdict = self.verdict(flow);
            self.emit(Event::Recap(self.recap.clone()));
            self.emit(Event::Stats(self.stats.clone()));
            if verdict != Verdict::Succeeded {
                return verdict;
            }
        }
        if let Some(name) = &self.start_at {
            self.services
                .warn(Diagnostic::warning(format!("no task is named `{name}`, so none has run")));
        }
        Verdict::Succeeded
    }

    fn recall_facts(&mut self) {
        let Setup { config, options, .. } = self.services.setup;
        if let Some(cache) = &config.fact_cache {
            self.world_mut().recall_facts(cache, options.flush_cache);
        }
    }

    fn save_facts(&mut self) {
        let cache = self.services.setup.config.fact_cache.as_ref();
        if let Some(Err(error)) = cache.map(|cache| self.world_mut().save_facts(cache)) {
            self.services.warn(error.into_warning());
        }
    }

    /// Finds what would otherwise stop the run after its first changes.
    fn check_inventory(&mut self, playbooks: &[Playbook]) -> Result<()> {
        let mut folders = HashSet::new();
        for play in playbooks.iter().flat_map(|playbook| &playbook.plays) {
            if folders.insert(&play.folder) {
                self.world_mut().inventory_mut().set_playbook_folder(play.vars_folder.clone())?;
            }
        }
        let inventory = &self.world.inventory;
        let Some(limit) = self.services.setup.limit()? else { return Ok(()) };
        let selection = inventory.select(&limit)?;
        selection.warnings.into_iter().try_for_each(|warning| self.mismatch(warning))?;
        // With no inventory, the hosts may still come from `add_host`.
        if selection.hosts.is_empty() && inventory.host_names().next().is_some() {
            let written = self.services.setup.options.limit.as_deref().unwrap_or_default();
            return Err(Diagnostic::error(format!("the limit `{written}` leaves no host")));
        }
        Ok(())
    }

    fn world_mut(&mut self) -> &mut World {
        Arc::make_mut(&mut self.world)
    }

    fn emit(&self, event: Event) {
        self.services.events.emit(event);
    }

    fn verdict(&self, flow: Flow) -> Verdict {
        match flow {
            _ if self.services.setup.cancel.is_cancelled() => Verdict::Interrupted,
            Err(Halt::Error(found)) => {
                found.into_iter().for_each(|error| self.emit(Event::Diagnostic(error)));
                Verdict::Broken
            }
            _ if !self.unreachable.is_empty() => Verdict::Unreachable,
            Ok(()) if self.failed.is_empty() => Verdict::Succeeded,
            _ => Verdict::Failed,
        }
    }

    fn play(&mut self, play: &Play) -> Flow {
        lock(&self.services.vars_files).clear();
        let world = self.world_mut();
        world.inventory_mut().set_playbook_folder(play.vars_folder.clone())?;
        world.magic.insert("playbook_dir", play.folder.display().to_string());

        let mut vars = PlayVars::of(play, self.services.setup.config.merging);
        for prompt in &play.prompts {
            let answer = self.resolve(play, &vars, |resolver| self.prompt(prompt, resolver))?;
            vars.vars.extend(answer.map(|answer| (&prompt.name, answer)));
        }
        let (rules, hosts) = self.resolve(play, &vars, |resolver| self.start(play, resolver))?;
        vars.magic.insert("ansible_play_name", &rules.name);
        vars.magic.insert("ansible_play_hosts_all", hosts.clone());
        let started = Event::PlayStarted { name: rules.name.clone(), check: rules.check };
        if hosts.is_empty() {
            self.emit(started.clone());
            self.emit(Event::NoHostsMatched);
        }
        for names in selection::batches(&hosts, &rules.serial) {
            self.ended.clear();
            self.emit(started.clone());
            let hosts = Hosts { all: &hosts, batch: names };
            match Batch::new(self, play, &rules, vars.clone(), hosts, names).run() {
                Ok(()) | Err(Halt::EndBatch) => {}
                Err(Halt::EndPlay) => break,
                Err(halt) => return Err(halt),
            }
        }
        Ok(())
    }

    /// Runs `work` with the variables that belong to no host.
    fn resolve<T>(
        &self,
        play: &Play,
        vars: &PlayVars,
        work: impl FnOnce(&Resolver<'_>) -> Result<T>,
    ) -> Result<T> {
        let scope = Scope::new(&self.world, vars, &Keywords::default(), None);
        work(&Resolver::new(&scope, self.services.setup, &play.search_path()))
            .map_err(|error| error.at(&play.span))
    }
}
