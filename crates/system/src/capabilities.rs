//! The capabilities of a program's file.

use std::collections::BTreeSet;

use stead_builtins::Result;
use stead_builtins::config::joined;
use stead_builtins::fs::operand;
use stead_builtins::remote::Remote;
use stead_builtins::words::{Words, needing, operands};
use stead_core::{Change, Effect};
use stead_module::{Arg, Args, Context, Module, Plan, Spec};
use stead_template::dict;

const ARGS: &[Arg] = &[
    Arg::str("path").aliases(&["key"]).required(),
    Arg::str("capability").aliases(&["cap"]).required(),
    crate::STATE,
];

const OPERATORS: [char; 3] = ['=', '+', '-'];

/// `getcap` exits with 0 whatever happens.
const LOOK: &str = r#"[ -f "$path" ] || { echo 'it is not a file' >&2; exit 1; }
_said=$(getcap "$path") || exit; _s set; printf %s "${_said#"$path"}""#;

/// Each capability with each of its flags.
type Set = BTreeSet<(String, char)>;

pub(crate) struct Capabilities;

impl Module for Capabilities {
    fn spec(&self) -> Spec {
        Spec::new("community.general.capabilities").args(ARGS)
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        operands(args, &["capability"])?;
        let (remote, path) = (Remote::of(context)?, operand(args.text("path").trim()));
        let (text, present) =
            (args.text("capability").trim().to_lowercase(), args.text("state") == "present");
        if present && !text.contains(OPERATORS) {
            let error = args.error("capability", format!("`{text}` has no flags"));
            return Err(error.hint("write it as cap_net_raw+ep").into());
        }
        let probe = needing("getcap").var("path", &path).then(LOOK);
        let found = remote.ask(&format!("read the capabilities of {path}"), &probe)?;
        let current = apply(Set::new(), found.text("set"));
        let named: Vec<&str> = text.split_whitespace().flat_map(names).collect();
        let mut kept = current.clone();
        kept.retain(|(name, _)| !named.contains(&name.as_str()));
        let wanted = if present { apply(kept, &text) } else { kept };

        let mut plan = Plan::reporting(dict! { "state" => args.text("state") });
        if wanted != current {
            let clauses = |set: &Set| {
                set.iter().map(|(name, flag)| format!("{name}+{flag}")).collect::<Vec<_>>()
            };
            let change = Change::new(&path, Effect::Update)
                .with_diff(joined(clauses(&current)), joined(clauses(&wanted)));
            let text = if wanted.is_empty() { "-r".to_owned() } else { clauses(&wanted).join(" ") };
            plan.report.fields.extend([("msg", "capabilities changed"), ("stdout", "")]);
            let doing = format!("set the capabilities of {path}");
            Words::of(["setcap", &text, &path]).step(&mut plan, remote, change, doing);
        }
        Ok(plan)
    }
}

fn names(clause: &str) -> impl Iterator<Item = &str> {
    let list = clause.split(OPERATORS).next().unwrap_or_default();
    list.split(',').map(|name| if name.is_empty() { "all" } else { name })
}

/// The rules of cap_from_text(3).
fn apply(mut set: Set, text: &str) -> Set {
    for clause in text.split_whitespace() {
        let actions = clause.find(OPERATORS).map_or("", |start| &clause[start..]);
        for name in names(clause) {
            let mut adds = true;
            for c in actions.chars() {
                match c {
                    '=' => {
                        set.retain(|(other, _)| other != name);
                        adds = true;
                    }
                    '+' | '-' => adds = c == '+',
                    flag if adds => drop(set.insert((name.to_owned(), flag))),
                    flag => drop(set.remove(&(name.to_owned(), flag))),
                }
            }
        }
    }
    set
}
