use stead_core::{Change, Effect};
use stead_module::{Arg, Args, Context, Module, Plan, Spec};

use crate::Result;
use crate::fs::{Look, looking};
use crate::remote::{Remote, expand, random_name};

const ARGS: &[Arg] = &[
    Arg::path("path"),
    Arg::str("prefix").default("ansible."),
    Arg::str("state").default("file").choices(&["directory", "file"]),
    Arg::str("suffix").default(""),
];

const MAKE: &str = r#"_p=${_p:-${TMPDIR:-/tmp}}; case $_p in /*) ;; *) _p=$PWD/$_p ;; esac; _p=${_p%/}/$name
(umask 077; set -C; if [ "$state" = file ]; then : >"$_p"; else mkdir "$_p"; fi) || exit; _look f"#;

pub(crate) struct Tempfile;

impl Module for Tempfile {
    fn spec(&self) -> Spec {
        Spec::new("ansible.builtin.tempfile").args(ARGS)
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        if let Some(name) = ["prefix", "suffix"].iter().find(|name| args.text(name).contains('/')) {
            return Err(args.error(name, format!("`{name}` must not hold a `/`")).into());
        }
        let remote = Remote::of(context)?;
        let name = [args.text("prefix"), &random_name()?[..8], args.text("suffix")].concat();
        let script = expand(looking(), args.text("path"));
        let script = script.var("name", name).var("state", args.text("state")).then(MAKE);
        let mut plan = Plan::new();
        plan.report.changed = Some(false);
        plan.step(Change::new("a temporary file", Effect::Opaque), move |report| {
            let made = Look::read(&remote.ask("make a temporary file", &script)?, "f")?;
            report.set("path", &made.path);
            made.describe(report);
            report.changed = Some(true);
            Ok(())
        });
        Ok(plan)
    }
}
