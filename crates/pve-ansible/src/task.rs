//! One run of a module: how it asks the cluster, and how its work is watched.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use stead_core::{Change, Diagnostic, Result, lock};
use stead_module::{Args, Context, Plan, Report};
use stead_pve::{Cluster, Expected, GuestKind, Job, Needs, Timeouts, Vm, Watcher};
use stead_pve_api::{Client, Json, Loose, Method, Params, Path, path};
use stead_template::Dict;

use crate::arguments::{at, seconds, text};
use crate::guest::lookup::Found;
use crate::session::Session;

pub(crate) struct Task<'a> {
    pub(crate) args: &'a Args,
    pub(crate) context: &'a dyn Context,
    pub(crate) cluster: Cluster,
    pub(crate) session: Arc<Session>,
    /// Of the guests that it can be about, if only one kind.
    pub(crate) kind: Option<GuestKind>,
    warnings: RefCell<Vec<Diagnostic>>,
}

impl<'a> Task<'a> {
    pub(crate) fn new(
        args: &'a Args,
        context: &'a dyn Context,
        client: Client,
        kind: Option<GuestKind>,
    ) -> Rc<Self> {
        let session: Arc<Session> = client.shared();
        let cluster = Cluster::new(client).skipping_locks(args.flag("skiplock"));
        for (noun, name) in lock(&session.expected).iter() {
            let kind = match *noun {
                "storage" => Expected::Storage,
                "pool" => Expected::Pool,
                "interface" | "vnet" => Expected::Bridge,
                "file" => Expected::File,
                _ => continue,
            };
            cluster.expect(kind, name);
        }
        Rc::new(Self { args, context, cluster, session, kind, warnings: RefCell::default() })
    }

    pub(crate) fn client(&self) -> &Client {
        self.cluster.client()
    }

    pub(crate) fn wants_absent(&self) -> bool {
        self.args.text("state") == "absent"
    }

    /// An argument that the spec leaves optional, and that this task needs for `purpose`.
    pub(crate) fn required(&self, name: &str, purpose: &str) -> Result<&'a str> {
        text(self.args, name)
            .ok_or_else(|| self.args.error(name, format!("`{name}` is needed {purpose}")))
    }

    /// The node that an argument names, once it is known to be there and online.
    pub(crate) fn node(&self, argument: &str) -> Result<&'a str> {
        let node = self.required(argument, "to say on which node")?;
        self.cluster.check_node(node).map_err(|error| at(self.args, argument, error))?;
        Ok(node)
    }

    /// The storage that an argument names must be there, or have been foreseen.
    pub(crate) fn require_storage(&self, argument: &str, name: &str) -> Result<()> {
        if self.is_expected("storage", name)
            || self.list(&path!["storage"])?.iter().any(|it| it["storage"] == name)
        {
            return Ok(());
        }
        Err(self.missing(argument, format!("the storage `{name}`")))
    }

    pub(crate) fn require_root(&self, argument: &str) -> Result<()> {
        if self.client().is_root() {
            return Ok(());
        }
        Err(self
            .args
            .error(argument, format!("only root@pam may use `{argument}`"))
            .hint("log in with its password; no token may do this, not even root's"))
    }

    /// Notes that the task takes one of `privileges` on the guest.
    pub(crate) fn needs_on(&self, vm: &Vm, privileges: &str) {
        self.cluster.note(&Needs::to_change(vm, privileges));
    }

    /// The error for something that `argument` names and the cluster does not show.
    pub(crate) fn missing(&self, argument: &str, what: impl std::fmt::Display) -> Diagnostic {
        self.client().explain_missing(self.args.error(argument, format!("{what} does not exist")))
    }

    pub(crate) fn get(&self, path: &Path) -> Result<Json> {
        Ok(self.client().get(path)?)
    }

    pub(crate) fn list(&self, path: &Path) -> Result<Vec<Json>> {
        self.select(path, &Params::new())
    }

    pub(crate) fn select(&self, path: &Path, query: &Params) -> Result<Vec<Json>> {
        Ok(self.client().request(Method::Get, path, query)?.items().to_vec())
    }

    pub(crate) fn resources(&self, kind: &str) -> Result<Vec<Json>> {
        self.select(&path!["cluster", "resources"], &Params::new().with("type", kind))
    }

    /// What is below a guest's path. One that is only foreseen has nothing there.
    pub(crate) fn read_on(&self, found: &Found, below: &[&str]) -> Result<Json> {
        if !found.is_real() {
            return Ok(Json::Null);
        }
        self.get(&below.iter().fold(found.vm.path(), Path::join))
    }

    /// Sends a write and waits for its task.
    pub(crate) fn send(&self, method: Method, path: &Path, params: &Params) -> Result<()> {
        let job = self.job();
        Ok(self.cluster.write((method, path, params), job.timeouts.task, &job)?)
    }

    /// Without a `timeout` of the user's, only a shutdown is limited to its default: a clone
    /// that takes a minute is no failure.
    pub(crate) fn job(&self) -> Job<'_> {
        let (limit, mut timeouts) = (seconds(self.args, "timeout"), Timeouts::default());
        if self.args.get("timeout").is_some() {
            timeouts.shutdown = limit;
        }
        if self.args.is_given("timeout") {
            (timeouts.task, timeouts.start, timeouts.migrate) = (limit, limit, limit);
        }
        Job { watcher: self, timeouts }
    }

    /// Adds a step whose warnings reach the result.
    pub(crate) fn step(
        self: &Rc<Self>,
        plan: &mut Plan<'a>,
        change: Change,
        work: impl FnOnce(&Self, &mut Report) -> Result<()> + 'a,
    ) {
        let task = Rc::clone(self);
        plan.step(change, move |report| {
            let done = work(&task, report);
            report.warnings.extend(task.take_warnings());
            Ok(done?)
        });
    }

    /// Adds a step that is one write.
    pub(crate) fn request(
        self: &Rc<Self>,
        plan: &mut Plan<'a>,
        change: Change,
        method: Method,
        path: Path,
        params: Params,
    ) {
        self.cluster.note(&Needs::to_write(&path, &params));
        self.step(plan, change, move |task, _| task.send(method, &path, &params));
    }

    /// If the plan has steps, adds what `read` gives to the result once they are done.
    pub(crate) fn report_afterwards(
        self: &Rc<Self>,
        plan: &mut Plan<'a>,
        read: impl FnOnce(&Self) -> Result<Dict> + 'a,
    ) {
        if plan.changes().next().is_some() {
            let task = Rc::clone(self);
            plan.afterwards(move |report| {
                report.fields.extend(read(&task)?);
                Ok(())
            });
        }
    }

    /// Tells the later tasks of a dry run that `plan` would have made this.
    pub(crate) fn expect(&self, plan: &mut Plan<'a>, noun: &'static str, name: &str) {
        let (session, thing) = (Arc::clone(&self.session), (noun, name.to_owned()));
        lock(&session.expected).insert(thing.clone());
        plan.afterwards(move |_| {
            lock(&session.expected).remove(&thing);
            Ok(())
        });
    }

    pub(crate) fn is_expected(&self, noun: &'static str, name: &str) -> bool {
        lock(&self.session.expected).contains(&(noun, name.to_owned()))
    }

    /// Warns of the arguments or options that have no effect, if there are any.
    pub(crate) fn not_applied(&self, names: &[impl AsRef<str>], why: &str, remedy: &str) {
        if !names.is_empty() {
            let summary = format!("not applied, because {why}: {}", quoted(names));
            self.warn(Diagnostic::warning(summary).hint(remedy));
        }
    }

    pub(crate) fn take_warnings(&self) -> Vec<Diagnostic> {
        self.warnings.take()
    }
}

impl Watcher for Task<'_> {
    fn progress(&self, message: &str) {
        self.context.progress(message);
    }

    fn warn(&self, warning: Diagnostic) {
        self.warnings.borrow_mut().push(warning);
    }
}

pub(crate) fn quoted(names: &[impl AsRef<str>]) -> String {
    names.iter().map(|name| format!("`{}`", name.as_ref())).collect::<Vec<_>>().join(", ")
}
