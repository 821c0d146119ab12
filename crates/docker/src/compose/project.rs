//! Running `docker compose` on a task's project.

use serde_json::Value as Json;
use stead_builtins::program::{Ran, Shell};
use stead_builtins::remote::{Remote, Sections};
use stead_host::Script;
use stead_module::{Arg, Args, Context, Failure, Kind, Report, Spec};

use super::events::Events;
use crate::Result;
use crate::engine::{Engine, program_spec, text};

const ARGS: &[Arg] = &[
    Arg::path("project_src"),
    Arg::str("project_name"),
    Arg::list("files", Kind::Path),
    Arg::dict("definition"),
    Arg::list("env_files", Kind::Path),
    Arg::list("profiles", Kind::Str),
    Arg::list("services", Kind::Str),
    Arg::bool("check_files_existing").default("true"),
    Arg::path("docker_cli"),
    Arg::str("cli_context"),
];

/// Without a file of its own, Compose would take that of a folder above.
const ENTER: &str = r#"version=$(_docker compose version --short 2>/dev/null) || _die 'the Compose plugin of Docker is not installed'
whole=--no-trunc yes=--yes
case ${version#v} in
1.* | 2.?.* | 2.1[0-7].*) _die "it needs Compose 2.18 or later, and this is $version" ;;
2.18.*) progress= whole= ;;
2.19.* | 2.2[0-2].*) progress=--progress=plain whole= ;;
2.2[3-8].*) progress=--progress=plain ;;
2.3[23].*) progress=--progress=json yes=-y ;;
*) progress=--progress=json ;;
esac
if [ -n "$definition" ]; then _scratch; project=$tmp; printf '%s\n' "$definition" >"$tmp/compose.yaml" || exit; fi
[ -d "$project" ] || _die "$project is not a directory"; cd "$project" || exit
[ -z "$needs_file" ] || [ -e compose.yaml ] || [ -e compose.yml ] || [ -e docker-compose.yaml ] || [ -e docker-compose.yml ] ||
_die "$project has no compose.yaml, compose.yml, docker-compose.yaml or docker-compose.yml"
set -- compose --ansi never $progress --project-directory "$project""#;

pub(super) const LIST: &str = r#"_try ps _docker "$@" ps --format json --all $whole && _try images _docker "$@" images --format json; exit 0"#;

pub(super) fn spec(name: &'static str, own: &[Arg]) -> Spec {
    program_spec(name, own)
        .args(ARGS)
        .mutually_exclusive(&["definition", "project_src"])
        .mutually_exclusive(&["definition", "files"])
        .mutually_exclusive(&["docker_host", "cli_context"])
        .required_one_of(&["definition", "project_src"])
}

pub(super) struct Project<'a> {
    remote: Remote<'a>,
    pub(super) name: String,
    /// With the start of the command line in `"$@"`.
    pub(super) script: Script,
}

impl<'a> Project<'a> {
    pub(super) fn new(args: &'a Args, context: &'a dyn Context) -> Result<Self> {
        if args.is_given("definition") && !args.is_given("project_name") {
            return Err(args.error("definition", "`definition` needs `project_name`").into());
        }
        let engine = Engine::of(args, context)?;
        let script = engine
            .script()
            .var(
                "definition",
                args.get("definition").map(|value| value.to_json().to_string()).unwrap_or_default(),
            )
            .switch(
                "needs_file",
                args.flag("check_files_existing") && args.list("files").is_empty(),
            )
            .path("project", args.text("project_src"))
            .then(ENTER)
            .push_option("--project-name", args.str("project_name").filter(|name| !name.is_empty()))
            .push_paths("--file", args.strings("files"))
            .push_paths("--env-file", args.strings("env_files"))
            .push(args.strings("profiles").iter().map(|profile| format!("--profile={profile}")));
        let name = format!(
            "the Compose project {}",
            args.str("project_name").unwrap_or(args.text("project_src"))
        );
        Ok(Self { remote: engine.remote, name, script })
    }

    pub(super) fn ask(&self, script: &Script) -> Result<Sections> {
        self.remote.ask(&format!("run {}", self.name), script)
    }

    /// The events of a command that must have succeeded.
    pub(super) fn outcome(&self, ran: Ran<'_>) -> Result<Events> {
        let events = Events::parse(ran.stderr);
        if ran.status == 0 {
            return Ok(events);
        }
        let last = ran.stderr.trim().lines().last().unwrap_or("it failed");
        let cause =
            if events.errors.is_empty() { last.to_owned() } else { events.errors.join("\n") };
        let failure = Failure::new(format!("cannot run {}: {cause}", self.name));
        Err(failure.with("rc", ran.status).with("stdout", ran.stdout).with("stderr", ran.stderr))
    }

    /// Sets `containers` and `images` from the answer to [`LIST`], and gives the former.
    pub(super) fn describe(&self, found: &Sections, report: &mut Report) -> Result<Vec<Json>> {
        for name in ["ps", "images"] {
            Ran::read(found, name).map(|ran| self.outcome(ran)).transpose()?;
        }
        let mut containers = listing(found.text("ps"));
        for container in containers.iter_mut().filter(|container| container.is_object()) {
            let parts =
                |key: &str| text(&container[key]).split(',').map(str::to_owned).collect::<Vec<_>>();
            let labels = parts("Labels");
            let labels = labels.iter().filter(|label| !label.is_empty());
            let labels: Json =
                labels.map(|label| label.split_once('=').unwrap_or((label, ""))).collect();
            let (names, networks) = (
                parts(if container["Names"].is_null() { "Name" } else { "Names" }),
                parts("Networks"),
            );
            container["Labels"] = labels;
            container["Names"] = names.into();
            container["Networks"] = networks.into();
            container["Publishers"] = crate::compare::items(&container["Publishers"]).into();
        }
        let mut images = listing(found.text("images"));
        // Some versions give a mapping from the container to its image.
        if let [Json::Object(all)] = &images[..]
            && all.values().all(Json::is_object)
        {
            images = all.values().cloned().collect();
        }
        report.set("containers", containers.clone());
        report.set("images", images);
        Ok(containers)
    }
}

/// One list, or one item to a line.
fn listing(text: &str) -> Vec<Json> {
    let values =
        serde_json::Deserializer::from_str(text).into_iter().map_while(std::result::Result::ok);
    let items = |value| match value {
        Json::Array(items) => items,
        Json::Null => Vec::new(),
        item => vec![item],
    };
    values.flat_map(items).collect()
}
