//! A root module, as the commands for whole projects use it.

use std::path::Path;

use stead_core::{Diagnostic, Diagnostics, Result};
use stead_infra::{Action, Change, Goal, InstanceAddr, Options, Plan, State, Store, Target};
use stead_pve::Vm;

use super::flags::Args;
use super::session::Session;
use super::{approval, run, undo};
use crate::context::Context;

#[derive(Clone, Copy)]
pub(crate) struct Root<'a> {
    pub(crate) dir: &'a Path,
    /// In place of the usual state file. Its backup, lock and journal go beside it.
    pub(crate) state: Option<&'a Path>,
    pub(crate) auto_approve: bool,
    pub(crate) json: bool,
    /// No line for each resource.
    quiet: bool,
}

/// A plan that waits for its approval, with the state locked.
pub(crate) struct Pending<'a> {
    session: Session<'a>,
    pub(crate) plan: Plan,
    store: Store,
}

impl<'a> Root<'a> {
    pub(crate) fn at(dir: &'a Path) -> Self {
        Self { dir, state: None, auto_approve: false, json: false, quiet: false }
    }

    pub(crate) fn with(self, state: Option<&'a Path>, auto_approve: bool, json: bool) -> Self {
        Self { state, auto_approve, json, ..self }
    }

    pub(crate) fn plan(self, context: &Context) -> Result<Pending<'_>, Diagnostics> {
        let session = self.session(context)?;
        let (plan, store) = run::make_plan(&session, Options::default(), "OperationTypeApply")?;
        Ok(Pending { session, plan, store })
    }

    /// Plans, asks and applies, printing as `stead destroy` does.
    pub(crate) fn destroy(self, context: &Context) -> Result<(), Diagnostics> {
        let options = Options { goal: Goal::Destroy, ..Options::default() };
        run::plan_and_apply(&self.session(context)?, options)
    }

    /// Takes no lock, and prints only warnings.
    pub(crate) fn forecast(self, context: &Context) -> Result<Plan, Diagnostics> {
        let session = self.quiet().session(context)?;
        let config = session.config()?;
        let inputs = session.inputs(&config)?;
        session.engine.plan(config, inputs, &session.read_state()?, Options::default())
    }

    pub(crate) fn connect(self, context: &Context) -> Result<(), Diagnostics> {
        let session = self.quiet().session(context)?;
        let config = session.config()?;
        let inputs = session.known_inputs(&config)?;
        let is_proxmox = |source: &str| source.ends_with("/proxmox");
        let connect =
            |inputs| session.engine.connect(&config, &inputs, &session.read_state()?, is_proxmox);
        connect(inputs)?;
        // Its settings may hang on a variable that has to be asked for.
        let uses_it = config.provider_uses().iter().any(|it| is_proxmox(it.source.short()));
        if uses_it && context.clusters.connected().is_empty() {
            connect(session.inputs(&config)?)?;
        }
        Ok(())
    }

    /// Takes no lock. With no state file, the state is empty.
    pub(crate) fn read_state(self, context: &Context) -> Result<State> {
        self.quiet().session(context)?.read_state()
    }

    pub(crate) fn replace_state(self, state: State, context: &Context) -> Result<()> {
        self.quiet().session(context)?.open_state("state-push")?.push(state, true)
    }

    /// The names that the files give to resources.
    pub(crate) fn resource_names(self, context: &Context) -> Result<Vec<String>, Diagnostics> {
        Ok(self.quiet().session(context)?.config()?.root_resource_names())
    }

    /// Writes the blocks that `import` blocks lack to the new file `file`.
    pub(crate) fn generate(
        self,
        file: &str,
        ignored: &dyn Fn(&str) -> Vec<String>,
        context: &Context,
    ) -> Result<(), Diagnostics> {
        let session = self.quiet().session(context)?;
        let mut config = session.load_config()?;
        let inputs = session.inputs(&config)?;
        run::generate(&session, &mut config, &inputs, &session.read_state()?, file, ignored)
            .map(drop)
    }

    /// Carries out the imports of `addresses`, unless that would also change something.
    pub(crate) fn import(
        self,
        addresses: Vec<InstanceAddr>,
        context: &Context,
    ) -> Result<bool, Diagnostics> {
        let session = self.quiet().session(context)?;
        let targets = addresses.into_iter().map(Target::Resource).collect();
        let (plan, mut store) =
            run::make_plan(&session, Options { targets, ..Options::default() }, "import")?;
        let only_imports = plan.changes.iter().all(|it: &Change| it.action == Action::Keep);
        if only_imports {
            session.engine.apply(&plan, &mut store)?;
        }
        Ok(only_imports)
    }

    /// Puts back the record that `vm` had before it was destroyed, if there was one.
    pub(crate) fn take_back(self, vm: &Vm, context: &Context) -> Result<Option<InstanceAddr>> {
        undo::take_back(&self.quiet().session(context)?, vm)
    }

    fn quiet(self) -> Self {
        Self { quiet: true, json: false, ..self }
    }

    fn session(self, context: &Context) -> Result<Session<'_>> {
        let mut options = vec![
            ("auto-approve", self.auto_approve.to_string()),
            ("concise", self.quiet.to_string()),
        ];
        if let Some(path) = self.state {
            let absolute =
                std::path::absolute(path).map_err(|it| Diagnostic::io("find", path, &it))?;
            let text = absolute.into_os_string().into_string();
            options.push(("state", text.map_err(|_| Diagnostic::error("the path is not UTF-8"))?));
        }
        Session::new(context, self.dir, Args { options, streams: self.json, ..Args::default() })
    }
}

impl Pending<'_> {
    pub(crate) fn show(&self) {
        run::show_plan(&self.session, &self.plan);
    }

    pub(crate) fn confirm(&self, what: &str) -> Result<()> {
        approval::confirm(&self.session, what)
    }

    /// Prints as `stead apply` does. The errors are left to the caller.
    pub(crate) fn apply(mut self) -> Result<State, Diagnostics> {
        run::apply(&self.session, &self.plan, &mut self.store)?;
        Ok(self.store.state().clone())
    }
}
