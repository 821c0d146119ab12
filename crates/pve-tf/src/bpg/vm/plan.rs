//! Planning: the value that is to be, what forces a replacement, and what the diff does not show.

use stead_core::{Cancel, Diagnostic, Effect};
use stead_hcl::{Path, Type, Value};
use stead_provider::{
    Call, Impact, Note, Object, PlanRequest, Planned, Problem, Problems, plan_by_schema,
};
use stead_pve::{Destruction, Edit, Job, Operation, Plan, State, Timeouts, Vm};
use stead_pve_api::VmId;

use super::job::Reporter;
use super::wanted::Transition;
use super::{SCHEMA, TABLE, Vms, addresses, at, is_clone, validate, vm_id};
use crate::mapping::{keep_equivalent, replacing};
use crate::values::{Attributes, is_blank};

/// With no `vms` the cluster is not known yet, and the checks wait for the apply.
pub(crate) fn plan_create(
    vms: Option<&Vms<'_>>,
    request: &PlanRequest<'_>,
) -> Result<Planned, Problems> {
    validate_again(request)?;
    let planned = plan_by_schema(&SCHEMA, request);
    let transition =
        Transition { file: request.config, before: None, after: &planned.object.value };
    if let Some(vms) = vms {
        vms.check_id(transition.after, request.replaces)?;
        vms.check_create(transition)?;
    }
    Ok(planned)
}

/// Values that were unknown during `validate` are known now. Its warnings have been given, and
/// what `ignore_changes` took from the state is not the user's doing.
fn validate_again(request: &PlanRequest<'_>) -> Result<(), Problems> {
    let found = validate(request.config, Call::new(&Cancel::default(), &()));
    let mut problems = found.err().unwrap_or_default();
    if let Some(old) = request.prior.or(request.replaces) {
        problems
            .0
            .retain(|problem| old.value.at(&problem.path) != request.config.at(&problem.path));
    }
    problems.into_result()
}

impl Vms<'_> {
    fn check_id(&self, after: &Value, replaces: Option<&Object>) -> Result<(), Problem> {
        let Some(id) = vm_id(after) else { return Ok(()) };
        let old_id = replaces.and_then(|old| vm_id(&old.value));
        self.session.check_new_id(id, old_id).map_err(|error| Problem::at(at(&["vm_id"]), error))
    }

    fn check_create(&self, transition: Transition<'_>) -> Result<(), Problems> {
        let after = transition.after;
        let Some(node) = after.text("node_name") else { return Ok(()) };
        self.cluster.check_node(node).map_err(|error| Problem::at(at(&["node_name"]), error))?;
        let source = vm_id(after.block("clone"));
        if !after.attr("clone").is_wholly_known()
            || source.is_some_and(|id| self.session.is_unsettled(id))
        {
            return Ok(());
        }
        self.rehearse_create(transition).map(drop)
    }

    /// Plans against the VM that a create would give. The result is the source, for a clone.
    pub(super) fn rehearse_create(
        &self,
        transition: Transition<'_>,
    ) -> Result<Option<Vm>, Problems> {
        let cloning = transition.cloning();
        let source =
            vm_id(transition.after.block("clone")).map(|id| self.source(id)).transpose()?;
        let state = match &source {
            Some(source) => {
                self.cluster.check_clone(source, &cloning).map_err(|fault| {
                    let path = match fault.property {
                        Some("full") => at(&["clone", "full"]),
                        Some(_) if cloning.storage.is_some() => at(&["clone", "datastore_id"]),
                        _ => at(&["node_name"]),
                    };
                    Problem::at(path, fault.diagnostic)
                })?;
                cloning.predict(source)
            }
            None => State { node: cloning.node, ..State::default() },
        };
        self.operations(transition, &transition.wanted(&state.config), &state)?;
        Ok(source)
    }

    fn source(&self, id: VmId) -> Result<Vm, Problem> {
        let missing = || {
            let error = Diagnostic::error(format!("there is no template or VM {id} to clone"));
            self.cluster.client().explain_missing(error.hint("`qm list` on a node shows its VMIDs"))
        };
        let found = self.cluster.observe_source(id).and_then(|vm| vm.ok_or_else(missing));
        found.map_err(|error| Problem::at(at(&["clone", "vm_id"]), error))
    }

    pub(crate) fn plan_update(
        &self,
        request: &PlanRequest<'_>,
        prior: &Object,
    ) -> Result<Planned, Problems> {
        validate_again(request)?;
        let before = &prior.value;
        let after =
            next_value(before, &plan_by_schema(&SCHEMA, request).object.value, request.config);
        let mut planned = Planned {
            object: Object { value: after.clone(), private: prior.private.clone() },
            requires_replace: Vec::new(),
            notes: Vec::new(),
        };
        if after == *before {
            return Ok(planned);
        }
        let job = Job { watcher: &(), timeouts: Timeouts::default() };
        let vm = self.find(prior, &job, |id| self.cluster.survey(id))?.ok_or_else(|| {
            Diagnostic::error("its VM is gone").hint("plan again without `-refresh=false`")
        })?;
        self.session.unsettle(vm.id);
        let transition = Transition { file: request.config, before: Some(before), after: &after };
        (planned.requires_replace, planned.notes) = replacement(transition, &vm);
        if planned.requires_replace.is_empty() {
            if vm.state.config.is_template() && after.attr("template").as_bool() == Some(false) {
                let error =
                    Diagnostic::error(format!("{vm} is a template, and cannot become a VM again"));
                return Err(
                    Problem::at(at(&["template"]), error.hint("set `template = true`")).into()
                );
            }
            let plan =
                self.operations(transition, &transition.wanted(&vm.state.config), &vm.state)?;
            planned.notes = consequences(transition, &vm, &plan);
        }
        Ok(planned)
    }

    pub(crate) fn plan_destroy(
        &self,
        prior: &Object,
        call: Call<'_>,
    ) -> Result<Vec<Note>, Diagnostic> {
        let reporter = Reporter::new(call, &prior.value);
        let Some(vm) = self.find(prior, &reporter.job(), |id| self.cluster.survey(id))? else {
            return Ok(Vec::new());
        };
        let how = destruction(&prior.value);
        let Effect::Destroy { lost } = how.describe(&vm)?.effect else {
            return Ok(Vec::new());
        };
        let strays =
            if how.unreferenced_disks { ", and any other volume with its VMID" } else { "" };
        let lost = std::iter::once(format!("{vm}{strays}")).chain(lost);
        Ok(lost.map(|what| Note::new(Impact::Loss, format!("destroys {what}"))).collect())
    }
}

pub(super) fn destruction(value: &Value) -> Destruction {
    let unless_off = |name| value.attr(name).as_bool() != Some(false);
    Destruction {
        force_stop: value.is_on("stop_on_destroy"),
        purge: unless_off("purge_on_destroy"),
        unreferenced_disks: unless_off("delete_unreferenced_disks_on_destroy"),
    }
}

/// `proposed`, less the differences that mean nothing, and with unknowns for what will follow.
fn next_value(before: &Value, proposed: &Value, file: &Value) -> Value {
    let mut after = keep_equivalent(&TABLE, "", before, proposed);
    if after.is_on("template") {
        after = after.with("started", before.attr("started").clone());
    }
    if is_blank(after.attr("pool_id")) {
        after = after.with("pool_id", before.attr("pool_id").clone());
    }
    // A volume that moves gets a new name, and the format of its new storage.
    for (name, key) in [("disk", "interface"), ("efi_disk", "type"), ("initialization", "")] {
        for (index, block) in after.attr(name).clone().items().iter().enumerate() {
            let old = before.attr(name).items().iter().find(|old| old.attr(key) == block.attr(key));
            let differs = |part| old.is_some_and(|old| old.attr(part) != block.attr(part));
            for part in ["path_in_datastore", "file_format"] {
                let path = Path::root().attr(name).index(index).attr(part);
                if (differs("datastore_id") || differs("file_format"))
                    && file.at(&path).is_some_and(Value::is_null)
                {
                    after = after.update(path.steps(), &|_| Value::unknown(Type::String));
                }
            }
        }
    }
    let transition = Transition { file, before: Some(before), after: &after };
    let has_agent = |value: &Value| value.block("agent").attr("enabled").clone();
    if has_agent(before) != has_agent(&after)
        || ["started", "template", "network_device", "initialization"]
            .iter()
            .any(|it| transition.changes(it))
    {
        for name in addresses::NAMES {
            after = after.with(name, Value::unknown(after.attr(name).ty()));
        }
    }
    after
}

/// The attributes that force a replacement, each with its reason.
fn replacement(transition: Transition<'_>, vm: &Vm) -> (Vec<Path>, Vec<Note>) {
    let Transition { before: Some(before), after, .. } = transition else { return <_>::default() };
    let paths = replacing(&TABLE, &Path::root(), before, after).into_iter();
    let mut causes: Vec<(Path, String)> =
        paths.map(|path| (path.clone(), format!("`{path}` cannot change in place"))).collect();
    if is_clone(before) && !is_clone(after) {
        causes.push((at(&["clone"]), "its `clone` block is gone".into()));
    }
    if transition.changes("node_name")
        && !after.is_on("migrate")
        && after.text("node_name") != Some(&vm.state.node)
    {
        causes.push((
            at(&["node_name"]),
            "`node_name` changes; `migrate = true` would move it".into(),
        ));
    }
    let note =
        |(path, cause)| (path, Note::new(Impact::Remark, format!("replaced because {cause}")));
    causes.into_iter().map(note).unzip()
}

fn consequences(transition: Transition<'_>, vm: &Vm, plan: &Plan) -> Vec<Note> {
    let remark = |text: String| Note::new(Impact::Remark, text);
    let mut notes = Vec::new();
    for operation in &plan.operations {
        match operation {
            Operation::Stop { .. } | Operation::Restart { .. } => {
                notes.push(Note::new(Impact::Disruption, operation.to_string()));
            }
            Operation::MoveDisk { .. } | Operation::Migrate { .. } | Operation::MakeTemplate => {
                notes.push(remark(operation.to_string()));
            }
            _ => {}
        }
    }
    for disk in plan.edits().filter_map(Edit::detaches) {
        notes.push(Note::new(
            Impact::Disruption,
            format!("detaches {disk}; its data is kept as an unused disk"),
        ));
    }
    if !plan.deferred.is_empty() {
        notes.push(remark(format!("{} may wait for the next restart", plan.deferred.join(", "))));
    }
    if transition.adopts_clone() {
        notes.push(remark(
            "only records where the VM came from; what the file omits is left alone".into(),
        ));
    }
    let has_unknown_blocks = SCHEMA
        .block
        .fields()
        .any(|(name, field)| field.nested.is_some() && transition.file.attr(name).is_unknown());
    if has_unknown_blocks && vm.state.running {
        notes.push(Note::new(
            Impact::Disruption,
            "may restart the VM: some blocks are not known yet",
        ));
    }
    for disk in transition.after.attr("disk").items() {
        let slot = disk.text("interface").unwrap_or_default();
        let mut olds = transition.before.into_iter().flat_map(|before| before.attr("disk").items());
        let old = olds.find(|old| old.text("interface") == Some(slot)).unwrap_or(&Value::NULL);
        let is_new = |name| !is_blank(disk.attr(name)) && disk.attr(name) != old.attr(name);
        if vm.state.config.volume(slot).is_some() && (is_new("import_from") || is_new("file_id")) {
            notes.push(remark(format!(
                "{slot} keeps its data: an image is imported only into a new disk"
            )));
        }
    }
    notes
}
