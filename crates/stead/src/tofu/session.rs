//! What the commands share: the engine, and the way to the files, variables and state.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use stead_core::{Diagnostic, Diagnostics, Result, lock};
use stead_infra::{Assignment, Config, Engine, Inputs, Outside, Plan, Question, Workspaces, under};
use stead_plugins::Workdir;

use super::flags::Args;
use super::progress::Progress;
use super::wiring;
use crate::context::Context;
use crate::ui::Ui;

const DEFAULT_PARALLELISM: usize = 10;

pub(super) struct Session<'a> {
    pub(super) ui: &'a Ui,
    pub(super) args: Args,
    pub(super) engine: Engine,
    pub(super) progress: Arc<Progress>,
    pub(super) workdir: Arc<Workdir>,
    pub(super) workspaces: Workspaces,
    /// Whether guests are backed up before they are destroyed.
    pub(super) backs_up: bool,
    /// So that nobody is asked twice for one variable.
    answers: Mutex<HashMap<String, String>>,
}

impl<'a> Session<'a> {
    pub(super) fn new(context: &'a Context, dir: &Path, args: Args) -> Result<Self> {
        std::fs::read_dir(dir).map_err(|error| Diagnostic::io("open", dir, &error))?;
        let parallelism = args.value("parallelism").map_or(Ok(DEFAULT_PARALLELISM), str::parse);
        let parallelism = parallelism.ok().filter(|count| *count > 0);
        let workspaces = Workspaces::new(dir, &context.env);
        let progress = Progress::start(&context.ui, &context.env, &args);
        let workdir = Arc::new(Workdir::new(dir, context.env.clone(), context.cancel.clone()));
        let finder = Arc::clone(&workdir);
        let engine = Engine {
            dir: dir.to_owned(),
            cwd: std::env::current_dir()
                .map_err(|it| Diagnostic::io("find", Path::new("."), &it))?,
            workspace: workspaces.current()?,
            env: context.env.clone(),
            outside: Outside::new(Arc::clone(&context.connector), context.backends),
            providers: wiring::providers(context, &workdir)?,
            modules: wiring::modules(move |call| finder.find_module(call)),
            parallelism: parallelism
                .ok_or_else(|| Diagnostic::error("-parallelism needs a number above zero"))?,
            cancel: context.cancel.clone(),
            events: progress.clone(),
        };
        Ok(Self {
            ui: &context.ui,
            args,
            engine,
            progress,
            workdir,
            workspaces,
            backs_up: context.clusters.safeguards().backup_storage.is_some()
                && !context.clusters.is_rehearsal(),
            answers: Mutex::default(),
        })
    }

    /// A path that the user gave, which starts at the folder of `-chdir`.
    pub(super) fn path(&self, given: &str) -> PathBuf {
        under(&self.engine.dir, given)
    }

    pub(super) fn config(&self) -> Result<Arc<Config>, Diagnostics> {
        self.load_config().map(Arc::new)
    }

    pub(super) fn load_config(&self) -> Result<Config, Diagnostics> {
        Config::load(&self.engine, &self.assignments(), Some(&|it| self.ask(it)))
    }

    pub(super) fn may_ask(&self) -> bool {
        let forbidden = matches!(self.engine.env.get("TF_INPUT"), Some("0" | "false"));
        self.args.flag("input").unwrap_or(true) && !forbidden && !self.args.streams
    }

    pub(super) fn assignments(&self) -> Vec<Assignment> {
        let assignment = |(name, value): &(&str, String)| match *name {
            "var" => Some(Assignment::Text(value.clone())),
            "var-file" => Some(Assignment::File(value.into())),
            _ => None,
        };
        self.args.options.iter().filter_map(assignment).collect()
    }

    /// A required variable that is not set is unknown.
    pub(super) fn known_inputs(&self, config: &Config) -> Result<Inputs, Diagnostics> {
        Inputs::collect(&self.engine, config, &self.assignments(), None)
    }

    pub(super) fn inputs(&self, config: &Config) -> Result<Inputs, Diagnostics> {
        Inputs::collect(&self.engine, config, &self.assignments(), Some(&|it| self.ask(it)))
    }

    /// `None` if the file is no plan.
    pub(super) fn read_plan(&self, path: &Path) -> Result<Option<Plan>, Diagnostics> {
        Plan::read(&self.engine, path, &self.encryption()?.plan)
    }

    pub(super) fn saved_plan(&self, file: &str) -> Result<Plan, Diagnostics> {
        let plan = self.read_plan(&self.path(file))?;
        Ok(plan.ok_or_else(|| Diagnostic::error(format!("{file} is not a saved plan")))?)
    }

    pub(super) fn complete_inputs(&self, plan: &mut Plan) -> Result<(), Diagnostics> {
        plan.complete_inputs(&self.engine, &self.assignments(), &|it| self.ask(it))
    }

    pub(super) fn ask(&self, question: &Question<'_>) -> Option<String> {
        if let Some(answer) = lock(&self.answers).get(question.name) {
            return Some(answer.clone());
        }
        let about = question.description.map(|text| format!("  {text}\n")).unwrap_or_default();
        let prompt = format!("var.{}\n{about}  Enter a value: ", question.name);
        let answer = match question.sensitive {
            _ if !self.may_ask() || !self.ui.is_interactive() => None,
            true => self.ui.ask_secret(&prompt),
            false => self.ui.ask(&prompt),
        }?;
        lock(&self.answers).insert(question.name.to_owned(), answer.clone());
        Some(answer)
    }
}
