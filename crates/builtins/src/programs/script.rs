//! `script`: a file of the controller, run on the host.

use stead_core::{Change, Effect};
use stead_module::{Arg, Args, Context, Failure, Module, Plan, Spec};
use stead_template::dict;

use super::command::starting;
use super::guards::{GUARD_ARGS, met_guard};
use crate::Result;
use crate::fs::Content;
use crate::remote::{Remote, Sections, split_words};
use crate::scratch::SCRATCH;

const ARGS: &[Arg] =
    &[Arg::str("cmd").aliases(&["_raw_params"]).required(), Arg::str("executable")];

/// Temporary folders are often mounted so that nothing in them can run.
const RUN: &str = r#"_place() { _scratch "$1"; : >"$tmp/$name" && chmod 700 "$tmp/$name" && [ -x "$tmp/$name" ]; }
_place || { rm -rf "$tmp"; _place "$HOME"; }
_receive "$tmp/$name"; _s rest
/bin/sh -c "$executable \"\$0\" $arguments" "$tmp/$name" </dev/null"#;

pub(crate) struct LocalScript;

impl Module for LocalScript {
    fn spec(&self) -> Spec {
        Spec::new("ansible.builtin.script").args(ARGS).args(GUARD_ARGS).free_form("cmd")
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let remote = Remote::of(context)?;
        if let Some((path, state)) = met_guard(remote, args)? {
            let message = format!("{path} {state}, so the script is not run");
            return Ok(Plan::reporting(dict! { "skipped" => true, "msg" => message }));
        }
        let (source, arguments) = first_word(args.text("cmd").trim())
            .ok_or_else(|| args.error("cmd", "the task names no script, or leaves a quote open"))?;
        let path = context.find_file("files", &source)?;
        let file = Content::of_local(context, &path, true)?;
        let script = (starting(args).then(SCRATCH))
            .var("name", path.file_name().unwrap_or_default().to_string_lossy())
            .var("size", file.size().to_string())
            .var("executable", args.text("executable"))
            .var("arguments", arguments)
            .then(RUN);
        let is_guarded = args.is_given("creates") || args.is_given("removes");
        let effect = if is_guarded { Effect::Update } else { Effect::Opaque };
        let mut plan = Plan::new();
        plan.step(Change::new(source, effect), move |report| {
            let script = script.users_own();
            let output =
                Content::send(Some(&file), |input| Ok(remote.host.run_with(&script, input)?))?;
            let found = Sections::parse(&output.stdout);
            report.changed = Some(found.rest.is_some());
            let Some(stdout) = &found.rest else {
                return Err(if found.has("chdir") {
                    Failure::new(format!("cannot enter {}", args.text("chdir")))
                } else {
                    crate::remote::failure("send the script", &output)
                });
            };
            report.fields.extend(dict! {
                "rc" => output.status, "stdout" => String::from_utf8_lossy(stdout),
                "stderr" => output.stderr_text(),
            });
            if output.success() { Ok(()) } else { Err(Failure::new("non-zero return code")) }
        });
        Ok(plan)
    }
}

/// The first word without its quotes, and the rest as it is, for the host's shell to read.
fn first_word(line: &str) -> Option<(String, &str)> {
    let mut ends = line.match_indices(char::is_whitespace).map(|(end, _)| end).chain([line.len()]);
    ends.find_map(|end| Some((split_words(&line[..end])?.pop()?, &line[end..])))
}
