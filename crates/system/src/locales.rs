//! The locales that `locale-gen` compiles.

use stead_builtins::Result;
use stead_builtins::config::{Config, reading, with_line};
use stead_builtins::remote::Remote;
use stead_builtins::words::Words;
use stead_module::{Arg, Args, Context, Failure, Kind, Module, Plan, Spec};
use stead_template::dict;

const ARGS: &[Arg] = &[Arg::list("name", Kind::Str).required(), crate::STATE];

const LOOK: &str = "_p=/etc/locale.gen; _read f; _s compiled; locale -a
_s supported; cat /usr/share/i18n/SUPPORTED /usr/local/share/i18n/SUPPORTED 2>/dev/null; exit 0";

pub(crate) struct LocaleGen;

impl Module for LocaleGen {
    fn spec(&self) -> Spec {
        Spec::new("community.general.locale_gen").args(ARGS)
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let (remote, present) = (Remote::of(context)?, args.text("state") == "present");
        let found = remote.ask("list the locales", &reading().then(LOOK))?;
        let file = Config::found(&found, "f")?;
        if !file.exists() {
            return Err(
                Failure::new("/etc/locale.gen is missing").hint("install the package `locales`")
            );
        }
        let (mut entries, mut differs) = (Vec::new(), false);
        for name in args.strings("name") {
            let is_same = |other: &str| canonical(other) == canonical(name);
            let is_compiled = found.text("compiled").lines().any(is_same);
            match found.text("supported").lines().find(|line| locale_of(line) == Some(name)) {
                Some(line) => entries.push((name, line.trim().to_owned())),
                // Such as `C`, which is always there.
                None if is_compiled => continue,
                None => {
                    let problem = format!("the locale `{name}` is not available on the host");
                    let error =
                        args.error("name", problem).hint("see /usr/share/i18n/SUPPORTED there");
                    return Err(error.into());
                }
            }
            differs |= is_compiled != present;
        }
        let fields =
            dict! { "name" => args.get("name"), "mechanism" => "glibc", "ubuntu_mode" => false };
        let mut plan = Plan::reporting(fields);
        if differs {
            let edit = file.edit(move |text| {
                entries.iter().fold(text.to_owned(), |text, (name, entry)| {
                    let is_own = |line: &str| locale_of(line) == Some(name);
                    let line = if present { entry.clone() } else { format!("# {entry}") };
                    let is_needed = present || text.lines().any(is_own);
                    with_line(&text, is_own, is_needed.then_some(&line))
                })
            });
            edit.plan(&mut plan, remote)?;
            Words::of(["locale-gen"]).shown_step(&mut plan, remote, "the locales");
        }
        Ok(plan)
    }
}

/// Of a line such as `# de_DE.UTF-8 UTF-8`.
fn locale_of(line: &str) -> Option<&str> {
    match line.trim_start_matches('#').split_whitespace().collect::<Vec<_>>()[..] {
        [name, _] => Some(name),
        _ => None,
    }
}

/// The C library lists `de_DE.UTF-8` as `de_DE.utf8`.
fn canonical(name: &str) -> String {
    let (language, encoding) = name.split_once('.').unwrap_or((name, ""));
    format!("{language}.{}", encoding.to_lowercase().replace('-', ""))
}
