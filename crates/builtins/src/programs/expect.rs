//! `expect`. The command gets its terminal from `script`, and runs beside the host's shell, which
//! passes on what it prints and what it is to be told.

use std::time::{Duration, Instant};

use stead_host::{Input, Script, quote};
use stead_module::{Arg, Args, Context, Failure, Module, Plan, Report, Spec};
use stead_template::regex::Regex;
use stead_template::{Value, dict};

use super::command::{Stopwatch, starting};
use super::guards::{GUARD_ARGS, met_guard};
use crate::Result;
use crate::remote::{Remote, Sections, script, split_words};
use crate::scratch::{SCRATCH, Scratch};
use crate::words::require;

const ARGS: &[Arg] = &[
    Arg::str("command").required(),
    Arg::dict("responses").required(),
    Arg::bool("echo").default("false"),
    Arg::int("timeout").default("30"),
];

const START: &str = r#"_scratch; mkfifo "$tmp/in" && : >"$tmp/out" || exit
(trap - EXIT; SHELL=/bin/sh script -qefc "$line" /dev/null 0<>"$tmp/in" >>"$tmp/out" 2>&1 &
echo $! >"$tmp/pid"; wait $!; echo $? >"$tmp/status.new"; mv "$tmp/status.new" "$tmp/status") </dev/null >/dev/null 2>&1 &
_hand_over"#;

const TURN: &str = r#"cat 1<>"$tmp/in"; [ ! -f "$tmp/status" ] || { _s status; cat "$tmp/status"; }
_s rest; tail -c "+$from" "$tmp/out""#;

const MOST_OUTPUT: usize = 64 << 20;

pub(crate) struct Expect;

struct Question<'a> {
    text: String,
    pattern: Regex,
    /// A list holds the answers for each time that it is asked.
    answer: &'a Value,
    asked: usize,
}

impl Module for Expect {
    fn spec(&self) -> Spec {
        Spec::new("ansible.builtin.expect").args(ARGS).args(GUARD_ARGS)
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let remote = Remote::of(context)?;
        let words = split_words(args.text("command")).filter(|words| !words.is_empty());
        let words =
            words.ok_or_else(|| args.error("command", "it is empty, or leaves a quote open"))?;
        let questions = args.dict("responses").into_iter().flatten().map(|(question, answer)| {
            let text = question.to_string();
            let pattern = Regex::new(&format!("(?s){text}"));
            let pattern =
                pattern.map_err(|it| args.error("responses", it.summary()).without_quote())?;
            Ok(Question { text, pattern, answer, asked: 0 })
        });
        let mut questions = questions.collect::<Result<Vec<_>>>()?;
        let mut plan = Plan::reporting(dict! { "cmd" => args.text("command"), "rc" => 0 });
        if let Some((path, state)) = met_guard(remote, args)? {
            plan.set("stdout", format!("skipped, since {path} {state}"));
            return Ok(plan);
        }
        let words: Vec<String> = words.iter().map(|word| quote(word)).collect();
        let quiet = if args.flag("echo") { "" } else { "stty -echo; " };
        let start = require(starting(args), "script").then(SCRATCH);
        let start = start.var("line", format!("{quiet}exec {}", words.join(" "))).then(START);
        plan.step(
            stead_core::Change::new("a command", stead_core::Effect::Opaque),
            move |report| {
                let watch = Stopwatch::start();
                let found = remote.ask("start the command", &start.users_own())?;
                if found.has("chdir") {
                    return Err(Failure::new(format!("cannot enter {}", args.text("chdir"))));
                }
                let folder = Scratch::left_by(remote, &found);
                let outcome = converse(remote, args, folder.path(), &mut questions, report);
                watch.report(report);
                if outcome.is_err() {
                    let kill = Script::new(r#"[ -f "$tmp/status" ] || kill "$(cat "$tmp/pid")""#);
                    remote.host.run(&kill.var("tmp", folder.path()))?;
                }
                outcome
            },
        );
        Ok(plan)
    }
}

fn converse(
    remote: Remote<'_>,
    args: &Args,
    folder: &str,
    questions: &mut [Question<'_>],
    report: &mut Report,
) -> Result<()> {
    let patience = args.int("timeout").and_then(|seconds| seconds.try_into().ok());
    let patience = patience.map_or(Duration::MAX, Duration::from_secs);
    let (mut printed, mut answered, mut answers) = (Vec::new(), 0, String::new());
    let mut since = Instant::now();
    report.fields.remove("rc");
    loop {
        let turn = script().var("tmp", folder).var("from", (printed.len() + 1).to_string());
        let said = std::mem::take(&mut answers);
        let output = remote.run_with(
            "talk to the command",
            &turn.then(TURN),
            Input::Bytes(said.as_bytes()),
        )?;
        let found = Sections::parse(&output.stdout);
        printed.extend(found.rest.iter().flatten());
        let text = String::from_utf8_lossy(&printed);
        report.set("stdout", text.trim_end_matches(['\r', '\n']));
        if let Ok(status) = found.text("status").parse::<i32>() {
            report.set("rc", status);
            return if status == 0 { Ok(()) } else { Err(Failure::new("non-zero return code")) };
        }
        let unanswered = text.get(answered..).unwrap_or_default();
        let asked = questions.iter_mut().filter_map(|question| {
            Some((question.pattern.search(unanswered).ok()??.range(), question))
        });
        match asked.filter(|(range, _)| !range.is_empty()).min_by_key(|(range, _)| range.start) {
            Some((range, question)) => {
                answers = question.next_answer()?;
                (answered, since) = (answered + range.end, Instant::now());
            }
            None if printed.len() > MOST_OUTPUT => {
                return Err(Failure::new("the output is over 64 MiB"));
            }
            None if since.elapsed() > patience => {
                return Err(Failure::new("command exceeded timeout"));
            }
            None => {
                let pause =
                    (since.elapsed() / 4).clamp(Duration::from_millis(10), Duration::from_secs(1));
                remote.context.cancel().sleep(pause)?;
            }
        }
    }
}

impl Question<'_> {
    fn next_answer(&mut self) -> Result<String> {
        let answer = self.answer.as_list().map_or(Some(self.answer), |list| list.get(self.asked));
        self.asked += 1;
        let none = || Failure::new(format!("No remaining responses for '{}'", self.text));
        Ok(format!("{}\n", answer.ok_or_else(none)?.to_string().trim_end_matches('\n')))
    }
}
