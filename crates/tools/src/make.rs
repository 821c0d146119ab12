use stead_builtins::remote::Remote;
use stead_core::{Change, Effect};
use stead_module::{Arg, Args, Context, Kind, Module, Plan, Report, Spec};
use stead_template::{Dict, Value};

use crate::Result;
use stead_builtins::program::{LIST_WORDS, Ran, Shell, listed, script, shown};

const ARGS: &[Arg] = &[
    Arg::path("chdir").required(),
    Arg::path("file"),
    Arg::int("jobs"),
    Arg::path("make"),
    Arg::dict("params"),
    Arg::str("target"),
    Arg::list("targets", Kind::Str),
];

const FIND: &str = r#"cd "$chdir" || exit
make=${_p:-$(command -v gmake || command -v make)}; [ -n "$make" ] || _die 'make is not installed'
set -- "$make""#;

pub(crate) struct Make;

impl Module for Make {
    fn spec(&self) -> Spec {
        Spec::new("community.general.make").args(ARGS).mutually_exclusive(&["target", "targets"])
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let remote = Remote::of(context)?;
        let mut goals = args.strings("targets");
        goals.extend(args.str("target").filter(|target| !target.is_empty()));
        let params = args.dict("params").into_iter().flatten().map(|(name, value)| match value {
            Value::None => name.to_string(),
            _ => format!("{name}={value}"),
        });
        // A parameter with no value may be one of make's own options; a target never is.
        let is_dashed = goals.iter().any(|goal| goal.starts_with('-'));
        let command = script().path("chdir", args.text("chdir"));
        let command = stead_builtins::remote::expand(command, args.text("make"))
            .then(FIND)
            .push_option("-j", args.int("jobs"))
            .push_paths("-f", args.str("file"));
        let command = if is_dashed {
            command.push(params).push(["--"]).push(goals)
        } else {
            command.push(goals).push(params)
        };

        let doing = format!("run make in {}", args.text("chdir"));
        let question = r#"shift; _try make "$make" -q "$@"; exit 0"#;
        let found = remote.ask(&doing, &command.clone().then(LIST_WORDS).then(question))?;
        let given = ["target", "targets", "params", "chdir", "file", "jobs"];
        let given: Dict = given.into_iter().map(|name| (name, args.get(name))).collect();
        let mut plan = Plan::reporting(given.with("command", shown(listed(&found, "word"))));
        let answer = Ran::read(&found, "make").unwrap_or_default();
        describe(answer, &mut plan.report);
        if answer.status != 0 {
            plan.step(Change::new(args.text("chdir"), Effect::Update), move |report| {
                let build = command.then(r#"_try make "$@"; exit 0"#).users_own();
                describe(Ran::succeeded(&remote.ask(&doing, &build)?, "make", &doing)?, report);
                Ok(())
            });
        }
        Ok(plan)
    }
}

fn describe(ran: Ran<'_>, report: &mut Report) {
    report.set("stdout", ran.stdout.trim_end_matches(['\r', '\n']));
    report.set("stderr", ran.stderr);
}
