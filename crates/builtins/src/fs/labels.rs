//! A file's `chattr` flags and SELinux context, for any module that puts a file in place.

use stead_core::{Change, Effect};
use stead_host::Script;
use stead_module::{Arg, Args, Context, Module, Plan, Spec};
use stead_template::Value;

use super::operand;
use crate::Result;
use crate::remote::{Remote, Sections, expand, script};

const CONTEXT: [&str; 4] = ["seuser", "serole", "setype", "selevel"];

const ARGS: &[Arg] = &[
    Arg::str("attributes").aliases(&["attr"]),
    Arg::str("selevel"),
    Arg::str("serole"),
    Arg::str("setype"),
    Arg::str("seuser"),
];

/// For a module that writes too many files for [`Labelled`].
pub const NO_LABELS: &[&str] = &["attr", "attributes", "selevel", "serole", "setype", "seuser"];

/// As in Ansible, a context means nothing on a host without SELinux.
const LOOK: &str = r#"case $_p in /*) ;; *) _p=./$_p ;; esac; _s path; printf %s "$_p"
[ -e "$_p" ] || exit 0; _s there
[ -z "$flags" ] || { _s flags; lsattr -d "$_p" || exit; }
if [ -e /sys/fs/selinux/enforce ]; then _s context; stat -c %C "$_p"; _s usual; matchpathcon -n "$_p"; fi; exit 0"#;

/// A module, with the arguments that label the path which its result names.
pub struct Labelled<M>(pub M);

impl<M: Module> Module for Labelled<M> {
    fn spec(&self) -> Spec {
        self.0.spec().args(ARGS)
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let mut plan = self.0.plan(args, context)?;
        let is_removal =
            args.str("state") == Some("absent") && plan.report.fields.contains_key("state");
        if is_removal || ARGS.iter().all(|arg| args.text(arg.name()).is_empty()) {
            return Ok(plan);
        }
        let remote = Remote::of(context)?;
        let named = move |fields: &stead_template::Dict| {
            let names = ["dest", "path", "filename"];
            let reported = names.iter().find_map(|name| fields.get(name).and_then(Value::as_str));
            reported.or_else(|| names.iter().find_map(|name| args.str(name))).map(str::to_owned)
        };
        // What the module's own steps write is labelled after them.
        if plan.changes().next().is_some() {
            plan.afterwards(move |report| {
                let Some(path) = named(&report.fields) else { return Ok(()) };
                let work = work(remote, args, &path)?;
                work.into_iter().try_for_each(|(_, it)| remote.run("label the file", &it).map(drop))
            });
        } else if let Some(path) = named(&plan.report.fields) {
            for (change, script) in work(remote, args, &path)? {
                plan.step(change, move |_| remote.run("label the file", &script).map(drop));
            }
        }
        Ok(plan)
    }
}

fn work(remote: Remote<'_>, args: &Args, path: &str) -> Result<Vec<(Change, Script)>> {
    let probe = expand(script(), path).var("flags", args.text("attributes")).then(LOOK);
    let found = remote.ask(&format!("read the labels of {path}"), &probe)?;
    let file = operand(found.get("path").unwrap_or_default());
    let edits = [("chcon", context(args, &found)), ("chattr", flags(args, &found)?)];
    let work = edits.into_iter().filter_map(|(program, edit)| {
        let (old, new) = edit.filter(|_| found.has("there"))?;
        let command = Script::command([program]).words(args.flag("recurse").then_some("-R"));
        let change = Change::new(path, Effect::Update).with_diff(old + "\n", format!("{new}\n"));
        Some((change, command.words([&new, &file])))
    });
    Ok(work.collect())
}

/// What there is, and the operand for `chattr`, if they differ.
fn flags(args: &Args, found: &Sections) -> Result<Option<(String, String)>> {
    let (text, old) = (args.text("attributes"), found.word("flags").replace('-', ""));
    let letters = text.strip_prefix(['+', '-', '=']).unwrap_or(text);
    if !letters.chars().all(|c| c.is_ascii_alphabetic()) {
        return Err(args.error("attributes", "`attributes` must be like `+i`, `-i` or `i`").into());
    }
    let has_all = letters.chars().all(|c| old.contains(c));
    let (sign, is_met) = match text.chars().next() {
        Some('+') => ('+', has_all),
        Some('-') => ('-', !letters.chars().any(|c| old.contains(c))),
        // These tell how the file system stores the file, and cannot be taken away.
        _ => ('=', has_all && old.chars().all(|c| letters.contains(c) || "eEINV".contains(c))),
    };
    let kept = if sign == '=' && old.contains('e') && !letters.contains('e') { "e" } else { "" };
    Ok((!letters.is_empty() && !is_met).then(|| (old, format!("{sign}{letters}{kept}"))))
}

fn context(args: &Args, found: &Sections) -> Option<(String, String)> {
    let old = found.get("context")?.trim();
    let usual: Vec<&str> = found.text("usual").splitn(4, ':').collect();
    let parts = old.splitn(4, ':').zip(CONTEXT).enumerate().map(|(index, (old, name))| match args
        .text(name)
    {
        "" => old,
        "_default" => usual.get(index).copied().filter(|_| usual.len() > 2).unwrap_or(old),
        wanted => wanted,
    });
    let new = parts.collect::<Vec<_>>().join(":");
    (new != old).then(|| (old.to_owned(), new))
}

#[cfg(test)]
mod tests {
    use stead_core::Env;
    use stead_template::dict;

    use super::*;

    #[test]
    fn a_context_keeps_the_parts_that_are_not_given() {
        let given = dict! { "setype" => "_default", "selevel" => "s0:c1,c2" };
        let args = Args::bind(&Spec::new("a.b").args(ARGS), &given, &Env::default()).unwrap();
        let found = Sections::parse(b"\0context\0u:r:tmp_t:s0\n\0usual\0system_u:r:etc_t:s0\n");
        assert_eq!(context(&args, &found).unwrap().1, "u:r:etc_t:s0:c1,c2");
        assert_eq!(context(&args, &Sections::default()), None);
    }
}
