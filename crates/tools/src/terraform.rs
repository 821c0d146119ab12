//! `terraform`: a saved plan is the probe, and the step applies that very plan.

use serde_json::Value as Json;
use stead_builtins::remote::{Remote, Sections, expand};
use stead_builtins::scratch::Scratch;
use stead_core::{Change, Effect};
use stead_host::Script;
use stead_module::{Arg, Args, Context, Failure, Kind, Module, Plan, Report, Spec};
use stead_template::{Dict, Value, dict};

use crate::Result;
use stead_builtins::program::{Ran, Shell, name, script, settle};

const ARGS: &[Arg] = &[
    Arg::path("project_path").required(),
    Arg::str("state").default("present").choices(&["present", "absent", "planned"]),
    Arg::path("binary_path"),
    Arg::str("workspace").default("default"),
    Arg::bool("purge_workspace").default("false"),
    Arg::dict("variables"),
    Arg::bool("complex_vars").default("false"),
    Arg::list("variables_files", Kind::Path).aliases(&["variables_file"]),
    Arg::list("targets", Kind::Str).default(""),
    Arg::path("plan_file"),
    Arg::path("state_file"),
    Arg::bool("lock").default("true"),
    Arg::int("lock_timeout"),
    Arg::int("parallelism"),
    Arg::bool("check_destroy").default("false"),
    Arg::bool("no_color").default("true"),
    Arg::bool("force_init").default("false"),
    Arg::bool("overwrite_init").default("true"),
    Arg::bool("init_reconfigure").default("false"),
    Arg::bool("provider_upgrade").default("false"),
    Arg::dict("backend_config"),
    Arg::list("backend_config_files", Kind::Path),
    Arg::list("plugin_paths", Kind::Path),
];

/// Replacing one of these loses nothing.
const HOLD_NO_DATA: &[&str] =
    &["local_file", "local_sensitive_file", "null_resource", "terraform_data", "time_sleep"];

/// `$own` is this program, if the host is the controller.
const FIND: &str = r#"cd "$project" || exit
program=${_p:-$(command -v terraform || command -v tofu || printf %s "$own")}
[ -n "$program" ] || _die 'neither terraform nor tofu is installed'
_tf() { _verb=$1; shift; TF_WORKSPACE=$workspace "$program" "$_verb" $color "$@"; }
_workspace() { (unset TF_WORKSPACE; "$program" workspace "$@"); }
_outputs() { _try outputs _tf output -json ${state:+"-state=$state"}; }"#;

const INIT: &str = r#"if [ -n "$overwrite" ] || [ ! -f .terraform/terraform.tfstate ]; then
_try init "$program" init $color -input=false "$@" || exit 0; fi; set --"#;

const HAS_WORKSPACE: &str = r#"[ "$workspace" = default ] || _workspace list | cut -c3- | grep -qxF -e "$workspace" || { _s missing; exit 0; }"#;

/// The plan stays on the host if there is something to apply.
const PLAN: &str = r#"_scratch; file=${saved:-$tmp/plan}
if [ -z "$saved" ]; then _try plan _tf plan -input=false -detailed-exitcode "-out=$file" "$@"; else (exit 2); fi
case $? in 0) [ -z "$out" ] || _hand_over ;; 2) _try show _tf show -json "$file" && _hand_over ;; *) exit 0 ;; esac
_outputs; exit 0"#;

const APPLY: &str = r#"_adopt; _try apply _tf apply -input=false -auto-approve "$@" "${saved:-$tmp/plan}"; _outputs; exit 0"#;

pub(crate) struct Terraform;

struct Project<'a> {
    args: &'a Args,
    remote: Remote<'a>,
    script: Script,
}

impl Module for Terraform {
    fn spec(&self) -> Spec {
        Spec::new("community.general.terraform").args(ARGS).required_if(
            "state",
            "planned",
            &["plan_file"],
        )
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let (project, state) = (Project::new(args, Remote::of(context)?)?, args.text("state"));
        let (path, workspace) = (args.text("project_path"), args.text("workspace"));
        let mut plan = Plan::reporting(dict! {
            "state" => state, "workspace" => workspace, "outputs" => Dict::new(), "stdout" => "", "stderr" => "",
            "command" => match state { "present" => "apply", "absent" => "apply -destroy", _ => "plan" },
        });
        let found = project.probe(args.flag("force_init"), &mut plan.report)?;
        let scratch = Scratch::left_by(project.remote, &found);
        let purge = project.script.clone().then(r#"[ "$(_workspace show)" != "$workspace" ] || _workspace select default || exit; _workspace delete "$workspace""#);
        let purges = state == "absent"
            && args.flag("purge_workspace")
            && workspace != "default"
            && !found.has("missing");
        let remote = project.remote;
        if found.has("missing") {
            // A new workspace has nothing that could be lost.
            if state != "absent" {
                plan.step(Change::new(format!("{path}, workspace {workspace}"), Effect::Create), move |report| {
                    let create = r#"was=$(_workspace show) && _workspace new "$workspace" && _workspace select "$was""#;
                    remote.run("make the workspace", &project.script.clone().then(create))?;
                    let found = project.probe(false, report)?;
                    project.finish(Scratch::left_by(remote, &found), report)
                });
            }
        } else if state == "planned" {
            plan.afterwards(move |report| project.finish(scratch, report));
        } else if found.has("show") {
            let change = change(args, Ran::succeeded(&found, "show", "read the plan")?.stdout)?;
            // A plan may hold new outputs only.
            let is_change = change.is_some();
            settle(&mut plan, change, move |report| {
                project.finish(scratch, report).map(|()| is_change)
            });
        }
        if purges {
            let change = Change::new(format!("{path}, workspace {workspace}"), Effect::Update);
            settle(&mut plan, Some(change), move |_| {
                remote.run("delete the workspace", &purge).map(|_| true)
            });
        }
        Ok(plan)
    }
}

fn change(args: &Args, plan: &str) -> Result<Option<Change>> {
    let plan: Json = serde_json::from_str(plan)
        .map_err(|error| Failure::new(format!("cannot read the plan: {error}")))?;
    let (mut lines, mut lost) = (String::new(), Vec::new());
    for resource in plan["resource_changes"].as_array().into_iter().flatten() {
        let actions =
            resource["change"]["actions"].as_array().into_iter().flatten().filter_map(Json::as_str);
        let actions: Vec<&str> =
            actions.filter(|action| !matches!(*action, "no-op" | "read")).collect();
        let address = resource["address"].as_str().unwrap_or_default();
        if actions.contains(&"delete")
            && args.flag("check_destroy")
            && args.text("state") == "present"
        {
            return Err(Failure::new(format!(
                "the plan would destroy {address}, and `check_destroy` is set"
            )));
        }
        if actions.contains(&"delete") && !HOLD_NO_DATA.iter().any(|kind| resource["type"] == *kind)
        {
            lost.push(address.to_owned());
        }
        if !actions.is_empty() {
            lines.extend([address, ": ", &actions.join(", "), "\n"]);
        }
    }
    let effect = if lost.is_empty() { Effect::Update } else { Effect::Destroy { lost } };
    Ok((!lines.is_empty())
        .then(|| Change::new(args.text("project_path"), effect).with_diff("", lines)))
}

impl<'a> Project<'a> {
    fn new(args: &'a Args, remote: Remote<'a>) -> Result<Self> {
        if args.text("project_path").is_empty() {
            return Err(args.error("project_path", "`project_path` is empty").into());
        }
        let own = std::env::current_exe()
            .and_then(std::fs::canonicalize)
            .ok()
            .filter(|_| remote.host.is_controller());
        let saved = args.str("plan_file").filter(|_| args.text("state") == "present");
        let script = script()
            .var("own", own.map(|path| path.display().to_string()).unwrap_or_default())
            .var("workspace", name(args, "workspace")?)
            .var("color", if args.flag("no_color") { "-no-color" } else { "" })
            .switch("overwrite", args.flag("overwrite_init"))
            .path("project", args.text("project_path"));
        // The other paths start from the project.
        let script = expand(script, args.text("binary_path"))
            .then(FIND)
            .path("state", args.text("state_file"))
            .path("saved", saved.unwrap_or_default())
            .path("out", args.text("plan_file"));
        Ok(Self { args, remote, script: script.live() })
    }

    /// The options that `plan` and `apply` share.
    fn with_options(&self, script: Script) -> Script {
        script
            .push([format!("-lock={}", self.args.flag("lock"))])
            .push(self.args.int("lock_timeout").map(|limit| format!("-lock-timeout={limit}s")))
            .push(self.args.int("parallelism").map(|count| format!("-parallelism={count}")))
            .then(r#"set -- "$@" ${state:+"-state=$state"}"#)
    }

    fn probe(&self, initialises: bool, report: &mut Report) -> Result<Sections> {
        let (args, mut script) = (self.args, self.script.clone());
        let settings = |option: &'static str, name| {
            args.dict(name).into_iter().flatten().flat_map(move |(name, value)| {
                let text = match value {
                    Value::Str(text) => text.to_string(),
                    // HCL reads JSON, but would take `${` in it for a template.
                    _ if args.flag("complex_vars") => {
                        value.to_json().to_string().replace("${", "$${").replace("%{", "%%{")
                    }
                    Value::Bool(truth) => truth.to_string(),
                    _ => value.to_string(),
                };
                [option.to_owned(), format!("{name}={text}")]
            })
        };
        if initialises {
            script = script
                .push(settings("-backend-config", "backend_config"))
                .push_paths("-backend-config", args.strings("backend_config_files"))
                .push_paths("-plugin-dir", args.strings("plugin_paths"))
                .push_if(args.flag("init_reconfigure"), "-reconfigure")
                .push_if(args.flag("provider_upgrade"), "-upgrade")
                .then(INIT);
        }
        script = self
            .with_options(script.then(HAS_WORKSPACE))
            .push_if(args.text("state") == "absent", "-destroy")
            .push(args.strings("targets").iter().map(|target| format!("-target={target}")))
            .push(settings("-var", "variables"))
            .push_paths("-var-file", args.strings("variables_files"))
            .then(PLAN);
        let found = self.remote.ask(&format!("plan {}", args.text("project_path")), &script)?;
        for (name, fine) in [("init", [0, 0]), ("plan", [0, 2])] {
            if let Some(ran) = Ran::read(&found, name).filter(|ran| !fine.contains(&ran.status)) {
                return Err(ran.failure(&format!("{name} {}", args.text("project_path"))));
            }
        }
        describe(&found, "plan", report);
        Ok(found)
    }

    /// Applies the plan that a probe left, or saves it.
    fn finish(&self, scratch: Scratch<'_>, report: &mut Report) -> Result<()> {
        let (kept, path) = (scratch.take(), self.args.text("project_path"));
        if kept.is_empty() {
            return Ok(());
        }
        let script = self.script.clone().var("tmp", kept);
        if self.args.text("state") == "planned" {
            return self
                .remote
                .run("save the plan", &script.then(r#"_adopt; mv -f "$tmp/plan" "$out""#))
                .map(drop);
        }
        let doing = format!("apply {path}");
        let found = self.remote.ask(&doing, &self.with_options(script).then(APPLY))?;
        Ran::succeeded(&found, "apply", &doing)?;
        describe(&found, "apply", report);
        Ok(())
    }
}

fn describe(found: &Sections, command: &str, report: &mut Report) {
    if let Some(ran) = Ran::read(found, command) {
        report.set("stdout", ran.stdout);
        report.set("stderr", ran.stderr);
    }
    if let Ok(outputs) = serde_json::from_str::<Value>(found.text("outputs")) {
        report.set("outputs", outputs);
    }
}
