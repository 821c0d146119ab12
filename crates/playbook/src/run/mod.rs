//! Playbooks, their plays, and each play's batches of hosts.

mod batch;
mod handlers;
mod include;
mod linear;
mod meta;
mod selection;

use std::collections::HashSet;
use std::sync::Arc;

use stead_core::{Diagnostic, Diagnostics, Events, Result, lock};
use stead_inventory::Inventory;
use stead_module::Listing;
use stead_template::{Value, Vars};

use self::batch::Batch;
pub(crate) use self::selection::{play_patterns, select_hosts};
use crate::keywords::Keywords;
use crate::model::{Play, Prompt};
use crate::task::Services;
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
    let mut run = Run {
        services: Services::new(setup, events, operator),
        world: Arc::new(World::new(inventory, setup)),
        added: Vec::new(),
        recap: Recap::new(),
        failed: HashSet::new(),
        unreachable: HashSet::new(),
        start_at: setup.options.start_at_task.clone(),
    };
    if let Err(error) = run.check_inventory(playbooks) {
        return run.verdict(Err(error.into()));
    }
    for playbook in playbooks {
        let flow = playbook.plays.iter().try_for_each(|play| run.play(play));
        let verdict = run.verdict(flow);
        events.emit(Event::Recap(run.recap.clone()));
        if verdict != Verdict::Succeeded {
            return verdict;
        }
    }
    if let Some(name) = &run.start_at {
        run.services
            .warn(Diagnostic::warning(format!("no task is named `{name}`, so none has run")));
    }
    Verdict::Succeeded
}

struct Run<'a> {
    services: Services<'a>,
    world: Arc<World>,
    /// By `add_host` and `group_by`, which outlast `meta: refresh_inventory`.
    added: Vec<Listing>,
    recap: Recap,
    /// These two take no part in later plays.
    failed: HashSet<String>,
    unreachable: HashSet<String>,
    /// The task that is still awaited by `--start-at-task`.
    start_at: Option<String>,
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

impl Run<'_> {
    /// Finds what would otherwise stop the run after its first changes.
    fn check_inventory(&mut self, playbooks: &[Playbook]) -> Result<()> {
        let mut folders = HashSet::new();
        for play in playbooks.iter().flat_map(|playbook| &playbook.plays) {
            if folders.insert(&play.folder) {
                self.world_mut().inventory.set_playbook_folder(play.vars_folder.clone())?;
            }
        }
        let inventory = &self.world.inventory;
        let Some(limit) = self.services.setup.limit()? else { return Ok(()) };
        let selection = inventory.select(&limit)?;
        selection.warnings.into_iter().for_each(|warning| self.services.warn(warning));
        // With no inventory, the hosts may still come from `add_host`.
        if selection.hosts.is_empty() && inventory.host_names().next().is_some() {
            return Err(Diagnostic::error(format!("the limit `{limit}` leaves no host")));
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
        world.inventory.set_playbook_folder(play.vars_folder.clone())?;
        world.magic.insert("playbook_dir", play.folder.display().to_string());
        let mut vars = PlayVars::of(play);
        for prompt in &play.prompts {
            let answer = self.resolve(play, &vars, |resolver| self.prompt(prompt, resolver))?;
            vars.vars.extend(answer.map(|answer| (&prompt.name, answer)));
        }
        let (rules, hosts) = self.resolve(play, &vars, |resolver| self.start(play, resolver))?;
        vars.magic.insert("ansible_play_name", &rules.name);
        vars.magic.insert("ansible_play_hosts_all", hosts.clone());
        if hosts.is_empty() {
            self.emit(Event::PlayStarted { name: rules.name.clone() });
            self.emit(Event::NoHostsMatched);
        }
        for names in selection::batches(&hosts, &rules.serial) {
            self.emit(Event::PlayStarted { name: rules.name.clone() });
            match Batch::new(self, play, &rules, vars.clone(), &hosts, names).run() {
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

    /// `None` if an extra variable has answered already.
    fn prompt(&self, prompt: &Prompt, resolver: &Resolver<'_>) -> Result<Option<Value>> {
        if Vars::get(&self.world.extra_vars, &prompt.name).is_some() {
            return Ok(None);
        }
        let default = resolver.optional(prompt.default.as_ref())?;
        let offered =
            default.as_ref().filter(|_| !prompt.private).map(|value| format!(" [{value}]"));
        let question =
            format!("{}{}: ", resolver.resolve(&prompt.question)?, offered.unwrap_or_default());
        let ask = |question: &str| self.services.operator.answer(question, prompt.private);
        let mut answer = ask(&question);
        while prompt.confirm && answer.is_some() && ask(&format!("confirm {question}")) != answer {
            answer = ask(&format!("The two differ. {question}"));
        }
        self.services.setup.cancel.check()?;
        match (answer, default) {
            (Some(answer), default) if !answer.is_empty() || default.is_none() => {
                Ok(Some(answer.into()))
            }
            (_, Some(default)) => Ok(Some(default)),
            _ => {
                Err(Diagnostic::error(format!("there is no terminal to ask for `{}`", prompt.name))
                    .hint(format!("give it with -e {}=…", prompt.name)))
            }
        }
    }
}
