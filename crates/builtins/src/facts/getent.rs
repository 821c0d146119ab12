use stead_module::{Arg, Args, Context, Failure, Module, Plan, Spec};
use stead_template::{Dict, Value, dict};

use crate::Result;
use crate::remote::{Remote, failure};
use crate::words::{Words, needing, operands};

const ARGS: &[Arg] = &[
    Arg::str("database").required(),
    Arg::bool("fail_key").default("true"),
    Arg::str("key"),
    Arg::str("service"),
    Arg::str("split"),
];

pub(crate) struct Getent;

impl Module for Getent {
    fn spec(&self) -> Spec {
        Spec::new("ansible.builtin.getent").args(ARGS)
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        operands(args, &["database", "key", "service"])?;
        let database = args.text("database");
        let usual = matches!(database, "passwd" | "shadow" | "group" | "gshadow").then_some(":");
        let separator = args.str("split").or(usual);
        if separator == Some("") {
            return Err(args.error("split", "`split` must not be empty").into());
        }
        let words = Words::of(["getent"]).value("-s", args.str("service"));
        let script = needing("getent").then_command(words.with([database]).with(args.str("key")).0);
        let output = Remote::of(context)?.host.run(&script)?;
        let mut plan = Plan::new();
        let entries = match output.status {
            0 => entries(&output.stdout_text(), separator),
            2 => {
                let message = "One or more supplied key could not be found in the database.";
                if args.flag("fail_key") {
                    return Err(Failure::new(message));
                }
                plan.set("msg", message);
                dict! { args.text("key") => Value::None }
            }
            _ => return Err(failure(&format!("read the database {database}"), &output)),
        };
        plan.report.set_facts(dict! { format!("getent_{database}") => entries });
        Ok(plan)
    }
}

/// The other fields by the first. A name that has several lines gets a list of them.
fn entries(text: &str, separator: Option<&str>) -> Dict {
    let mut named: indexmap::IndexMap<&str, Vec<Value>> = indexmap::IndexMap::new();
    for line in text.lines() {
        let fields: Vec<&str> = separator
            .map_or_else(|| line.split_whitespace().collect(), |it| line.split(it).collect());
        if let Some((name, rest)) = fields.split_first() {
            named.entry(name).or_default().push(rest.iter().copied().collect());
        }
    }
    let flat =
        |mut lines: Vec<Value>| if lines.len() == 1 { lines.remove(0) } else { lines.into() };
    named.into_iter().map(|(name, lines)| (name, flat(lines))).collect()
}
