//! An entry of a file's access control list.

use stead_builtins::Result;
use stead_builtins::config::joined;
use stead_builtins::remote::{Remote, Sections, expand};
use stead_builtins::words::{Words, needing};
use stead_core::{Change, Effect};
use stead_host::Script;
use stead_module::{Arg, Args, Context, Module, Plan, Spec};
use stead_template::{Value, dict};

const ARGS: &[Arg] = &[
    Arg::path("path").aliases(&["name"]).required(),
    Arg::str("state").default("query").choices(&["absent", "present", "query"]),
    Arg::str("entry"),
    Arg::str("entity").default(""),
    Arg::str("etype").choices(&TYPES),
    Arg::str("permissions"),
    Arg::bool("default").default("false"),
    Arg::bool("follow").default("true"),
    Arg::bool("recursive").aliases(&["recurse"]).default("false"),
    Arg::str("recalculate_mask").default("default").choices(&["default", "mask", "no_mask"]),
    Arg::bool("use_nfsv4_acls").default("false").unsupported(),
];

const TYPES: [&str; 4] = ["group", "mask", "other", "user"];

/// `_on COMMAND...` runs a command on the path.
const LOCATE: &str = r#"case $_p in /*) ;; *) _p=./$_p ;; esac; _on() { "$@" "$_p"; }
[ -e "$_p" ] || { echo 'Path not found or not accessible.' >&2; exit 1; }"#;

pub(crate) struct Acl;

impl Module for Acl {
    fn spec(&self) -> Spec {
        Spec::new("ansible.posix.acl").args(ARGS)
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let (remote, path, state) = (Remote::of(context)?, args.text("path"), args.text("state"));
        if path.is_empty() {
            return Err(args.error("path", "the path is empty").into());
        }
        let (is_default, entry) = entry(args)?;
        let options = Words::default()
            .flag("-d", is_default)
            .flag("--recursive", args.flag("recursive"))
            .flag("--physical", !args.flag("follow"));
        let list =
            Words::of(["_on", "getfacl", "--absolute-names", "--omit-header"]).with(&options.0);
        let then_list = move |script: Script| script.then("_s acl").then_command(&list.0);
        let set = options
            .flag("--mask", args.text("recalculate_mask") == "mask")
            .flag("--no-mask", args.text("recalculate_mask") == "no_mask")
            .with([if state == "present" { "-m" } else { "-x" }, &entry]);

        let start = expand(needing("getfacl"), path).then(LOCATE);
        let mut probe = start.clone();
        if state != "query" {
            probe = probe.then("_s test").then("_on setfacl --test").words(&set.0).or_exit();
        }
        let found = remote.ask(&format!("read the ACL of {path}"), &then_list(probe.clone()))?;
        let message =
            if state == "query" { "current acl".to_owned() } else { format!("{entry} is {state}") };
        let mut plan = Plan::reporting(dict! { "msg" => message, "acl" => entries(&found) });
        // `*` stands for a list that stays as it is.
        let differences: Vec<&str> = found
            .text("test")
            .lines()
            .filter(|line| !line.ends_with("*,*") && line.contains(": "))
            .collect();
        if !differences.is_empty() {
            let change = Change::new(path, Effect::Update).with_diff("", joined(differences));
            let script = then_list(start.then("_on setfacl").words(&set.0).or_exit());
            plan.step(change, move |report| {
                report
                    .set("acl", entries(&remote.ask(&format!("set the ACL of {path}"), &script)?));
                Ok(())
            });
        }
        Ok(plan)
    }
}

fn entries(found: &Sections) -> Value {
    found.text("acl").lines().map(str::trim).collect()
}

/// Whether it belongs to the default list, and the entry as `setfacl` takes it.
fn entry(args: &Args) -> Result<(bool, String)> {
    let refuse = |name: &str, problem: &str| Err(args.error(name, problem).into());
    let (state, mut is_default) = (args.text("state"), args.flag("default"));
    let mut parts = ["etype", "entity", "permissions"].map(|name| args.text(name));
    let whole = args.text("entry");
    if state == "query" {
        if args.flag("recursive") || !whole.is_empty() || args.text("recalculate_mask") != "default"
        {
            return refuse("state", "a query takes no `entry`, `recursive` or `recalculate_mask`");
        }
        return Ok((is_default, String::new()));
    }
    if !whole.is_empty() {
        if parts != [""; 3] {
            return refuse("entry", "give either `entry`, or `etype`, `entity` and `permissions`");
        }
        let mut given = whole.splitn(3 + usize::from(whole.starts_with(['d', 'D'])), ':');
        if whole.starts_with(['d', 'D']) {
            is_default = given.next().is_some();
        }
        parts = [(); 3].map(|()| given.next().unwrap_or_default());
        let initial = parts[0].get(..1).unwrap_or("?").to_lowercase();
        parts[0] = TYPES.into_iter().find(|name| name.starts_with(&initial)).unwrap_or_default();
    }
    match (state, parts) {
        (_, ["", ..]) => refuse("etype", "the entry needs a type: user, group, mask or other"),
        // `setfacl` would read what follows as a further entry.
        _ if parts.iter().any(|part| part.contains([',', ':', '\n'])) => {
            refuse("entity", "a part of an entry must not hold a comma, a colon or a line break")
        }
        ("absent", [_, "", _]) if whole.is_empty() => {
            refuse("state", "`state: absent` needs `entity`")
        }
        ("absent", [kind, entity, ""]) => Ok((is_default, format!("{kind}:{entity}"))),
        ("absent", _) => refuse("permissions", "`state: absent` takes no permissions"),
        (_, [.., ""]) => refuse("state", "`state: present` needs permissions"),
        _ => Ok((is_default, parts.join(":"))),
    }
}
