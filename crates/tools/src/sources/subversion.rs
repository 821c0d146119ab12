use stead_builtins::remote::{Remote, Sections, expand};
use stead_core::{Change, Effect};
use stead_host::Script;
use stead_module::{Arg, Args, Context, Failure, Module, Plan, Spec};
use stead_template::{Value, dict};

use crate::Result;
use stead_builtins::program::{Shell, script, settle};

const ARGS: &[Arg] = &[
    Arg::str("repo").aliases(&["name", "repository"]).required(),
    Arg::path("dest"),
    Arg::str("revision").aliases(&["rev", "version"]).default("HEAD"),
    Arg::str("username"),
    Arg::str("password").secret(),
    Arg::path("executable"),
    Arg::bool("force").default("false"),
    Arg::bool("export").default("false"),
    Arg::bool("checkout").default("true"),
    Arg::bool("update").default("true"),
    Arg::bool("switch").default("true"),
    Arg::bool("in_place").default("false"),
    Arg::bool("validate_certs").default("false"),
];

/// A final `@` keeps svn from reading a revision out of a path that holds one.
const SVN: &str = r#"svn=${_p:-svn}; _need "$svn"
_svn() {
printf %s "$password" | LC_ALL=C.UTF-8 "$svn" --non-interactive --no-auth-cache ${insecure:+--trust-server-cert} \
${username:+"--username=$username"} ${password:+--password-from-stdin} "$@"
}"#;

const PROBE: &str = r#"[ -e "$dest" ] || exit 0
_s exists; info=$(_svn info -- "$dest@" 2>/dev/null) || exit 0
_s before; printf '%s\n' "$info"; [ -n "$update" ] || exit 0
_s modified; _svn status -q --ignore-externals -- "$dest@" || exit
_s externals; _svn propget -R svn:externals -- "$dest@" 2>/dev/null
[ -n "$switch" ] || repo=$dest@
_s wanted; _svn info -r "$revision" -- "$repo""#;

const UPDATE: &str = r#"_s said
[ -z "$switch" ] || _svn switch -r "$revision" -- "$repo" "$dest" || exit
[ -z "$revert" ] || _svn revert -R -- "$dest@" || exit
_svn update -r "$revision" -- "$dest@" || exit"#;

const CHECK_OUT: &str = r#"_svn checkout -q ${in_place:+--force} -r "$revision" -- "$repo" "$dest" || exit
[ -z "$in_place" ] || [ -z "$force" ] || _svn revert -qR -- "$dest@" || exit"#;

const EXPORT: &str = r#"_svn export -q ${force:+--force} -r "$revision" -- "$repo" "$dest@""#;
const AFTER: &str = r#"_s after; _svn info -- "$dest@""#;

pub(crate) struct Subversion;

impl Module for Subversion {
    fn spec(&self) -> Spec {
        Spec::new("ansible.builtin.subversion").args(ARGS)
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let (remote, dest, script) = (Remote::of(context)?, args.text("dest"), prepared(args));
        let mut plan = Plan::new();
        if !["export", "update", "checkout"].iter().any(|flag| args.flag(flag)) {
            let found = remote
                .ask("ask the repository", &script.then(r#"_s info; _svn info -- "$repo""#))?;
            return Ok(Plan::reporting(dict! { "after" => line(&found, "info", "Revision") }));
        }
        if dest.is_empty() {
            return Err(Failure::new("subversion needs `dest`, unless it is to fetch nothing"));
        }
        if args.flag("export") {
            let export = move |_: &mut _| {
                remote.run(&format!("export to {dest}"), &script.then(EXPORT)).map(drop)
            };
            plan.step(Change::new(dest, Effect::Create), export);
            return Ok(plan);
        }

        let found = remote.ask(&format!("look at {dest}"), &script.clone().then(PROBE))?;
        if !found.has("before") {
            if found.has("exists") && !args.flag("in_place") {
                let failure = Failure::new(format!("{dest} exists, and is not a working copy"));
                return Err(failure.hint("`in_place: true` checks out into it"));
            }
            if found.has("exists") || args.flag("checkout") {
                plan.set("before", Value::None);
                plan.step(Change::new(dest, Effect::Create), move |report| {
                    let found = remote
                        .ask(&format!("check out {dest}"), &script.then(CHECK_OUT).then(AFTER))?;
                    report.set("after", position(&found, "after"));
                    Ok(())
                });
            }
            return Ok(plan);
        }
        if !args.flag("update") {
            return Ok(plan);
        }

        let is_modified = found.text("modified").lines().any(|line| !line.starts_with(['?', 'X']));
        if is_modified && !args.flag("force") {
            return Err(Failure::new(format!("{dest} has modified files"))
                .hint("`force: true` discards them"));
        }
        let (before, wanted) = (position(&found, "before"), position(&found, "wanted"));
        plan.set("before", before.to_vec());
        plan.set("after", wanted.to_vec());
        // A commit elsewhere in the repository raises the revision, and changes no file.
        let differs = |field| line(&found, "before", field) != line(&found, "wanted", field);
        let change = (is_modified || differs("URL") || differs("Last Changed Rev")).then(|| {
            Change::new(dest, Effect::Update)
                .with_diff(before.join("\n") + "\n", wanted.join("\n") + "\n")
        });
        if change.is_some() || before != wanted || !found.text("externals").is_empty() {
            settle(&mut plan, change, move |report| {
                let script = script.switch("revert", is_modified).then(UPDATE).then(AFTER);
                let found = remote.ask(&format!("update {dest}"), &script)?;
                report.set("after", position(&found, "after"));
                let is_file = |line: &str| matches!(line.as_bytes(), [state, b' ', ..] if b"ABDUCGE".contains(state));
                Ok(is_modified || found.text("said").lines().any(is_file))
            });
        }
        Ok(plan)
    }
}

fn prepared(args: &Args) -> Script {
    let texts = ["repo", "revision", "username", "password"].into_iter();
    let script = texts.fold(script(), |script, name| script.var(name, args.text(name)));
    let flags = ["force", "update", "switch", "in_place"].into_iter();
    let script = flags.fold(script, |script, name| script.switch(name, args.flag(name)));
    let script =
        script.switch("insecure", !args.flag("validate_certs")).path("dest", args.text("dest"));
    expand(script, args.text("executable")).then(SVN)
}

/// A whole line of `svn info`.
fn line(found: &Sections, section: &str, field: &str) -> String {
    let mut lines = found.text(section).lines();
    lines.find(|line| line.split(':').next() == Some(field)).unwrap_or_default().to_owned()
}

fn position(found: &Sections, section: &str) -> [String; 2] {
    ["Revision", "URL"].map(|field| line(found, section, field))
}
