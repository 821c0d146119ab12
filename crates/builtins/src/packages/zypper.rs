//! As much of zypper as `package` needs.

use stead_module::{Arg, Args, Kind, Plan, Report, Spec};
use stead_template::Dict;

use crate::Result;
use crate::remote::Remote;
use crate::words::{Words, needing, operands};

use super::is_removal;
use super::transaction::{Manager, Transaction, answered, ask_each, run};

struct Task<'a>(Args, Remote<'a>);

pub(super) fn spec() -> Spec {
    Spec::new("package with zypper").args(&[
        Arg::list("name", Kind::Str),
        Arg::str("state")
            .choices(&["absent", "installed", "present", "removed"])
            .unsupported_choices(&["latest"]),
        Arg::bool("update_cache"),
    ])
}

pub(super) fn plan(args: Args, remote: Remote<'_>) -> Result<Plan<'_>> {
    operands(&args, &["name"])?;
    let refresh = move |_: &mut Report| {
        run(remote, &[Words::of(["zypper", "--non-interactive", "refresh"])]).map(|_| false)
    };
    let refresh = args.flag("update_cache").then(|| (Box::new(refresh) as _, false));
    Task(args, remote).plan(remote, refresh)
}

impl<'a> Manager<'a> for Task<'a> {
    fn resolve(&self) -> Result<Transaction> {
        let (names, absent) = (self.0.strings("name"), is_removal(&self.0));
        let probe = ask_each(needing("zypper"), "installed", &names, super::dnf::IS_INSTALLED);
        let open = answered(&self.1.ask("list the packages", &probe)?, "installed", &names, absent);
        let words =
            Words::of(["zypper", "--non-interactive", if absent { "remove" } else { "install" }])
                .with(&open);
        let commands = if open.is_empty() { Vec::new() } else { vec![words] };
        Ok(Transaction { commands, lines: Words::of(open).0, fields: Dict::new() })
    }
}
