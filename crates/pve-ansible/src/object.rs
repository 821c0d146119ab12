//! Bringing one of a table's objects to what a task says of it. What the task does not mention
//! stays as it is, and empty text removes an option.

use std::rc::Rc;

use stead_core::{Change, Diagnostic, Effect, Env, Result};
use stead_module::{Arg, Args, Plan, Spec};
use stead_pve::objects::{Table, is_unset};
use stead_pve_api::{Client, Json, Loose};
use stead_template::Dict;

use crate::options::options;
use crate::result::merged;
use crate::task::{Task, quoted};

/// PVE never gives these back, so they are written only with a creation or another change.
pub(crate) const UNREADABLE: &[&str] = &[
    "add_storages",
    "eab-hmac-key",
    "eab-kid",
    "encryption-key",
    "keyring",
    "master-pubkey",
    "password",
    "timeout",
    "tos_url",
];

/// These can be read, but no diff shows them.
const SECRET: &[&str] = &["client-key", "data", "keys"];

pub(crate) struct Object {
    table: &'static Table,
    pub(crate) wanted: Json,
    pub(crate) old: Option<Json>,
    defaults: Vec<(String, String)>,
    loss: Option<String>,
}

/// A creation, an update or a deletion.
pub(crate) struct Edit {
    table: &'static Table,
    old: Option<Json>,
    new: Option<Json>,
}

impl Object {
    /// The one that the task's arguments describe. `names` is as for [`options`].
    pub(crate) fn of(task: &Task<'_>, table: &'static Table, names: &str) -> Result<Self> {
        Self::read(task, table, options(table, task.args.all(), names)?)
    }

    pub(crate) fn read(task: &Task<'_>, table: &'static Table, wanted: Json) -> Result<Self> {
        task.cluster.note(&table.needs(&wanted).as_advice());
        let old = table.read(task.client(), &wanted)?;
        Ok(Self::known(table, old, wanted))
    }

    pub(crate) fn known(table: &'static Table, old: Option<Json>, wanted: Json) -> Self {
        Self { table, wanted, old, defaults: Vec::new(), loss: None }
    }

    /// What absent options mean, as `option=value`. Any other absent flag is off.
    pub(crate) fn assuming(mut self, defaults: &str) -> Self {
        let pairs = defaults.split_whitespace().filter_map(|pair| pair.split_once('='));
        self.defaults.extend(pairs.map(|(option, value)| (option.to_owned(), value.to_owned())));
        self
    }

    /// For arguments whose defaults are what PVE assumes too. `names` is as for [`options`].
    pub(crate) fn assuming_defaults_of(mut self, args: &[Arg], names: &str) -> Self {
        let usual = Args::bind(&Spec::new("").args(args), &Dict::new(), &Env::default())
            .unwrap_or_default();
        let usual = options(self.table, usual.all(), names).unwrap_or_default();
        self.defaults.extend(
            usual
                .as_object()
                .into_iter()
                .flatten()
                .map(|(option, value)| (option.clone(), spell(value))),
        );
        self
    }

    /// What deleting it loses, for which it then needs consent.
    pub(crate) fn losing(self, loss: impl Into<String>) -> Self {
        Self { loss: Some(loss.into()), ..self }
    }

    /// Leaves out, with a warning, what differs and cannot change.
    pub(crate) fn keeping_fixed(mut self, task: &Task<'_>) -> Self {
        let mut fixed = self.differing();
        fixed.retain(|option| self.table.is_fixed(option));
        task.not_applied(&fixed, "they cannot change", "remove it, and make it again");
        self.wanted = crate::result::without(self.wanted, &fixed.join(" "));
        self
    }

    pub(crate) fn describe(&self) -> String {
        self.table.describe(&self.wanted)
    }

    /// The value that it has, or that its absence means.
    pub(crate) fn current(&self, option: &str) -> Json {
        if let Some(value) = self.old.as_ref().map(|old| &old[option]).filter(|it| !is_unset(it)) {
            return value.clone();
        }

        let is_flag = self.table.parameters().any(|it| it == (option, "boolean"));
        let default =
            self.defaults.iter().find(|(name, _)| name == option).map(|(_, value)| value.as_str());
        default.or(is_flag.then_some("0")).into()
    }

    /// The options in which an object that exists is not as wanted.
    pub(crate) fn differing(&self) -> Vec<String> {
        let Some(old) = &self.old else { return Vec::new() };
        let differs = |(option, value): &(&String, &Json)| {
            let is_met = |had: &Json| self.table.same(option, had, value);
            let is_compared = !UNREADABLE.contains(&option.as_str()) && !self.table.is_key(option);
            is_compared && !is_met(&old[option]) && !is_met(&self.current(option))
        };
        let wanted = self.wanted.as_object().into_iter().flatten();
        wanted.filter(differs).map(|(option, _)| option.clone()).collect()
    }

    /// Fails if it would have to change, and the task says `update: false`.
    pub(crate) fn require_update(&self, task: &Task<'_>) -> Result<()> {
        let differing = self.differing();
        if task.wants_absent() || task.args.flag("update") || differing.is_empty() {
            return Ok(());
        }
        let summary =
            format!("{} differs in {}, and `update` is off", self.describe(), quoted(&differing));
        Err(task.args.error("update", summary))
    }

    /// Asks nothing more of an object that exists, with a warning, if the task says `update: false`.
    pub(crate) fn unless_kept(mut self, task: &Task<'_>) -> Self {
        if let Some(old) =
            self.old.as_ref().filter(|_| !task.args.flag("update") && !task.wants_absent())
        {
            task.not_applied(
                &self.differing(),
                &format!("{} exists", self.describe()),
                "add `update: true`",
            );
            self.wanted = old.clone();
        }
        self
    }

    /// What has to be done for it to be as wanted, or else `absent`.
    pub(crate) fn edit(&self, absent: bool) -> Result<Option<(Change, Edit)>> {
        let names = |object: &Json| {
            object.as_object().into_iter().flatten().map(|(name, _)| name.clone()).collect()
        };
        let (new, shown, effect): (_, Vec<String>, _) = match (&self.old, absent) {
            (None, true) => return Ok(None),
            (None, false) => (Some(self.wanted.clone()), names(&self.wanted), Effect::Create),
            (Some(old), true) => {
                let destroys = self.loss.clone().map(|loss| Effect::Destroy { lost: vec![loss] });
                (None, names(old), destroys.unwrap_or(Effect::Update))
            }
            (Some(old), false) => {
                let differing = self.differing();
                if let Some(fixed) = differing.iter().find(|option| self.table.is_fixed(option)) {
                    let summary = format!(
                        "`{fixed}` of {} is `{}`, and cannot change",
                        self.describe(),
                        spell(&old[fixed])
                    );
                    return Err(Diagnostic::error(summary).hint("remove it, and make it again"));
                }
                if differing.is_empty() {
                    return Ok(None);
                }
                (Some(merged(old, &self.wanted)), differing, Effect::Update)
            }
        };
        let change = Change::new(self.describe(), effect).with_diff(
            self.lines(self.old.as_ref(), &shown, ""),
            self.lines(new.as_ref(), &shown, "new, "),
        );
        Ok(Some((change, Edit { table: self.table, old: self.old.clone(), new })))
    }

    fn lines(&self, object: Option<&Json>, options: &[String], novelty: &str) -> String {
        let line = |option: &String| {
            let value = object.map(|object| &object[option]).filter(|value| !is_unset(value))?;
            let is_hidden = UNREADABLE.iter().chain(SECRET).any(|secret| secret == option);
            let value = if is_hidden { format!("({novelty}hidden)") } else { spell(value) };
            (self.table.has(option) && option != "digest").then(|| format!("{option}: {value}\n"))
        };
        options.iter().filter_map(line).collect()
    }

    /// Adds the step, if one is needed.
    pub(crate) fn add_to<'a>(
        &self,
        task: &Rc<Task<'a>>,
        plan: &mut Plan<'a>,
        absent: bool,
    ) -> Result<()> {
        self.add_with(task, plan, absent, |task, edit| edit.make(task.client()).map(drop))
    }

    fn add_with<'a>(
        &self,
        task: &Rc<Task<'a>>,
        plan: &mut Plan<'a>,
        absent: bool,
        make: fn(&Task<'_>, Edit) -> Result<()>,
    ) -> Result<()> {
        let Some((change, edit)) = self.edit(absent)? else { return Ok(()) };
        task.cluster.note(&self.table.needs(&self.wanted));
        if self.table.grants_access() {
            task.cluster.note_change_of_access();
        }
        if self.old.is_none() {
            task.expect(plan, self.table.noun, self.table.name(&self.wanted));
        }
        task.step(plan, change, move |task, _| make(task, edit));
        Ok(())
    }

    /// The whole plan of a task whose `state` is about this object.
    pub(crate) fn plan<'a>(&self, task: &Rc<Task<'a>>) -> Result<Plan<'a>> {
        self.plan_with(task, |task, edit| edit.make(task.client()).map(drop))
    }

    /// The same, where there is more to making an edit than sending it.
    pub(crate) fn plan_with<'a>(
        &self,
        task: &Rc<Task<'a>>,
        make: fn(&Task<'_>, Edit) -> Result<()>,
    ) -> Result<Plan<'a>> {
        let mut plan = Plan::new();
        self.add_with(task, &mut plan, task.wants_absent(), make)?;
        self.conclude(task, &mut plan);
        Ok(plan)
    }

    /// Sets `msg`, once all steps are there.
    pub(crate) fn conclude(&self, task: &Task<'_>, plan: &mut Plan<'_>) {
        let outcome = match (self.old.is_some(), task.wants_absent()) {
            (false, true) => "does not exist",
            (false, false) => "is created",
            (true, true) => "is removed",
            (true, false) if plan.changes().next().is_some() => "is updated",
            (true, false) => "is up to date",
        };
        plan.set("msg", format!("{} {outcome}", self.describe()));
    }
}

impl Edit {
    /// With one more parameter in its request.
    pub(crate) fn with(mut self, name: &str, value: &str) -> Self {
        if let Some(sent) = self.new.as_mut().or(self.old.as_mut()) {
            sent[name] = value.into();
        }
        self
    }

    /// Gives what only a creation tells.
    pub(crate) fn make(&self, client: &Client) -> Result<Json> {
        match (&self.old, &self.new) {
            (None, Some(new)) => return Ok(self.table.create(client, new)?),
            (Some(old), Some(new)) => self.table.update(client, old, new)?,
            (Some(old), None) => self.table.delete(client, old)?,
            (None, None) => {}
        }
        Ok(Json::Null)
    }
}

/// An option as a diff shows it: a list of records gets a line for each.
pub(crate) fn spell(value: &Json) -> String {
    match value {
        Json::Array(items) if items.iter().any(Json::is_object) => {
            items.iter().map(|item| format!("\n  {}", spell(item))).collect::<Vec<_>>().concat()
        }
        Json::Array(items) => {
            let mut items: Vec<String> = items.iter().map(spell).collect();
            items.sort();
            items.join(",")
        }
        Json::Object(members) => {
            let shown = members.iter().filter(|(name, value)| {
                !is_unset(value) && !matches!(name.as_str(), "digest" | "ipversion" | "pos")
            });
            let mut parts: Vec<_> =
                shown.map(|(name, value)| format!("{name}={}", spell(value))).collect();
            parts.sort();
            parts.join(",")
        }
        scalar => scalar.text().unwrap_or_default(),
    }
}
