//! What Debian keeps about a package: the answers to its questions, and whether it is held.

use stead_core::{Change, Effect};
use stead_host::Script;
use stead_module::{Arg, Args, Context, Failure, Module, Plan, Spec};
use stead_template::{Dict, Value, dict};

use crate::Result;
use crate::remote::{Remote, failure, with_properties};
use crate::words::{needing, one_line, operands};

const DEBCONF_ARGS: &[Arg] = &[
    Arg::str("name").aliases(&["pkg"]).required(),
    Arg::str("question").aliases(&["selection", "setting"]),
    Arg::str("vtype").choices(&[
        "boolean",
        "error",
        "multiselect",
        "note",
        "password",
        "seen",
        "select",
        "string",
        "text",
        "title",
    ]),
    Arg::raw("value").aliases(&["answer"]),
    Arg::bool("unseen").default("false"),
];

const SELECTION_ARGS: &[Arg] = &[
    Arg::str("name").required(),
    Arg::str("selection").required().choices(&["deinstall", "hold", "install", "purge"]),
];

/// `debconf-show` leaves passwords out.
const ANSWERS: &str = r#"_s answers; debconf-show "$name" || exit
[ -z "$secret" ] || { _s secret; sed -n '/^Name: /p; /^Value: /p' /var/cache/debconf/passwords.dat | grep -A 1 -xF "Name: $secret"; }
exit 0"#;

const ANSWER: &str = r#"printf '%s\n' "$line" | debconf-set-selections $unseen"#;

pub(super) struct Debconf;
pub(super) struct DpkgSelections;

/// These programs read a line as words.
fn check_words(args: &Args, names: &[&str]) -> Result<()> {
    operands(args, names)?;
    let spaced = names.iter().find(|name| args.text(name).contains(char::is_whitespace));
    spaced.map_or(Ok(()), |name| Err(args.error(name, format!("`{name}` must be one word")).into()))
}

impl Module for Debconf {
    fn spec(&self) -> Spec {
        Spec::new("ansible.builtin.debconf")
            .args(DEBCONF_ARGS)
            .required_together(&["question", "vtype", "value"])
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        check_words(args, &["name", "question"])?;
        one_line(args, &["value"])?;
        let (remote, name) = (Remote::of(context)?, args.text("name"));
        let (question, kind) = (args.text("question"), args.text("vtype"));
        let probe = needing("debconf-show")
            .var("name", name)
            .var("secret", if kind == "password" { question } else { "" });
        let found = remote.ask(&format!("read the answers for {name}"), &probe.then(ANSWERS))?;
        let answers = found.text("answers").lines().filter_map(|line| line.split_once(':'));
        let answers: Dict =
            answers.map(|(key, value)| (key.trim_matches(['*', ' ']), value.trim())).collect();
        let mut plan = Plan::reporting(dict! { "msg" => "", "current" => answers.clone() });
        let Some(value) = args.get("value") else { return Ok(plan) };

        let sorted = |mut items: Vec<String>| {
            items.sort();
            items.join(", ")
        };
        let shown = answers.get(question).map(Value::to_string);
        let (current, wanted) = match (kind, value) {
            ("boolean", _) => {
                (shown.clone().map(|text| text.to_lowercase()), value.to_string().to_lowercase())
            }
            ("password", _) => {
                let stored = found
                    .get("secret")
                    .and_then(|text| text.lines().find_map(|line| line.strip_prefix("Value: ")));
                (
                    shown.as_ref().map(|_| stored.unwrap_or_default().replace(r"\\", r"\")),
                    value.to_string(),
                )
            }
            ("multiselect", Value::List(items)) => {
                let items: Vec<String> = items.iter().map(Value::to_string).collect();
                let (wanted, set) = (items.join(", "), sorted(items));
                let is_same = |text: &str| {
                    sorted(text.split(',').map(|it| it.trim().to_owned()).collect()) == set
                };
                (
                    shown.clone().map(|text| if is_same(&text) { wanted.clone() } else { text }),
                    wanted,
                )
            }
            _ => (shown.clone(), value.to_string()),
        };
        if current.as_deref() == Some(wanted.trim()) {
            return Ok(plan);
        }
        let previous =
            shown.map_or_else(|| answers.with(question, ""), |old| Dict::new().with(question, old));
        let new = Dict::new().with(question, &wanted);
        let mut change = Change::new(format!("the answer to {question}"), Effect::Update);
        if kind == "password" {
            plan.report.shown.insert("current", Dict::new().with(question, "(password omitted)"));
        } else {
            change = with_properties(change, previous.clone(), new.clone());
        }
        plan.report.fields.extend([("previous", previous), ("current", new)]);
        let script = Script::new(ANSWER)
            .var("line", format!("{name} {question} {kind} {wanted}"))
            .var("unseen", if args.flag("unseen") { "-u" } else { "" });
        plan.step(change, move |_| remote.run(&format!("answer {question}"), &script).map(drop));
        Ok(plan)
    }
}

impl Module for DpkgSelections {
    fn spec(&self) -> Spec {
        Spec::new("ansible.builtin.dpkg_selections").args(SELECTION_ARGS)
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        check_words(args, &["name"])?;
        let (remote, name, wanted) =
            (Remote::of(context)?, args.text("name"), args.text("selection"));
        let probe =
            needing("dpkg").then("_s selection").then_command(["dpkg", "--get-selections", name]);
        let found = remote.ask(&format!("look up {name}"), &probe)?;
        let current =
            found.text("selection").split_whitespace().nth(1).unwrap_or("not present").to_owned();
        let mut plan = Plan::reporting(dict! { "before" => &current, "after" => wanted });
        if current != wanted {
            let change = Change::new(name, Effect::Update)
                .with_diff(format!("{current}\n"), format!("{wanted}\n"));
            plan.step(change, move |_| {
                // An earlier task may install it, so check mode lets this pass.
                if current == "not present" {
                    return Err(Failure::new(format!(
                        "Failed to find package '{name}' to perform selection '{wanted}'."
                    )));
                }
                let script = Script::new(r#"printf '%s\n' "$line" | dpkg --set-selections"#)
                    .var("line", format!("{name} {wanted}"));
                let output = super::apt_get::AptGet { args, remote }.patiently(&script)?;
                if output.success() {
                    Ok(())
                } else {
                    Err(failure(&format!("mark {name}"), &output))
                }
            });
        }
        Ok(plan)
    }
}
