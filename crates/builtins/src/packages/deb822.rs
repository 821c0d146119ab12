//! A source for apt in a `.sources` file of its own, and its key.

use stead_core::{Change, Effect};
use stead_host::Script;
use stead_module::{Arg, Args, Context, Kind, Module, Plan, Spec};
use stead_template::{Value, dict};

use crate::Result;
use crate::config::{Config, joined, reading};
use crate::remote::{Remote, Sections};
use crate::words::{file_names, require};

use crate::config::Stored;
use crate::fs::Mode;
use crate::web::{download, is_url};
use stead_openpgp::is_armored;

const FLAGS: [&str; 9] = [
    "allow_downgrade_to_insecure",
    "allow_insecure",
    "allow_weak",
    "by_hash",
    "check_date",
    "check_valid_until",
    "enabled",
    "pdiffs",
    "trusted",
];

const LISTS: [&str; 8] =
    ["architectures", "components", "exclude", "include", "languages", "suites", "targets", "uris"];

const ARGS: &[Arg] = &[
    Arg::str("name").required(),
    Arg::list("types", Kind::Str).default("deb").choices(&["deb", "deb-src"]),
    Arg::int("date_max_future"),
    Arg::str("inrelease_path"),
    Arg::str("signed_by"),
    Arg::raw("mode").default("0644"),
    super::STATE,
    // Either value holds: nothing has to be installed.
    Arg::bool("install_python_debian"),
];

/// A file under the name that Ansible gave it before 2.21 keeps that name.
const LOOK: &str = r#"[ ! -e "/etc/apt/sources.list.d/$older.sources" ] || slug=$older
_s slug; printf %s "$slug"; _p=/etc/apt/sources.list.d/$slug.sources; _read f
for _type in asc gpg; do _p=/etc/apt/keyrings/$slug.$_type; _read $_type; [ ! -f "$f" ] || { _s $_type.bytes; base64 <"$f"; }; done"#;

pub(super) struct Deb822Repository;

impl Module for Deb822Repository {
    fn spec(&self) -> Spec {
        Spec::new("ansible.builtin.deb822_repository")
            .args(ARGS)
            .args(&FLAGS.map(Arg::bool))
            .args(&LISTS.map(|name| Arg::list(name, Kind::Str)))
            .mutually_exclusive(&["exclude", "include"])
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        file_names(args, &["name"])?;
        let (remote, name, present) =
            (Remote::of(context)?, args.text("name"), args.text("state") == "present");
        let lower = name.to_lowercase();
        let mut older = lower
            .split(|c: char| c == '_' || c.is_whitespace())
            .filter(|word| !word.is_empty())
            .collect::<Vec<_>>()
            .join("-");
        older.retain(|c| c.is_ascii_alphanumeric() || c == '-');
        let probe = require(reading(), "apt-get")
            .var("slug", name.replace(' ', "-"))
            .var("older", older)
            .then(LOOK);
        let found = remote.ask(&format!("read the source {name} and its key"), &probe)?;
        let file = Config::found(&found, "f")?;
        let mut plan = Plan::reporting(dict! { "dest" => file.path(), "repo" => Value::None });
        if !present {
            for key in ["f", "asc", "gpg"] {
                let file = Config::found(&found, key)?;
                plan.set("key_filename", file.path());
                file.replace(None).plan_showing(&mut plan, remote, key == "f")?;
            }
            return Ok(plan);
        }
        let url = args.str("signed_by").filter(|text| is_url(text));
        let downloaded = url
            .map(|url| plan_key(&mut plan, remote, &found, download(remote, args, url)?))
            .transpose()?;
        let signed_by = downloaded.as_deref().or(args.str("signed_by"));
        let text = paragraph(args, signed_by);
        plan.set("key_filename", signed_by.filter(|key| key.starts_with('/')));
        plan.set("repo", &text);
        file.replace(Some(text)).mode(Mode::from_arg(args, "mode")?).plan(&mut plan, remote)?;
        file.look().plan_description(&mut plan, remote);
        Ok(plan)
    }
}

/// Gives the path of the key.
fn plan_key<'a>(
    plan: &mut Plan<'a>,
    remote: Remote<'a>,
    found: &Sections,
    key: Vec<u8>,
) -> Result<String> {
    // A portal's login page must not take the place of a key that works.
    super::apt_key::parse(&key)?;
    let kind = if is_armored(&key) { "asc" } else { "gpg" };
    let (file, mode) = (Config::found(found, kind)?, Some(Mode::Bits(0o644)));
    let path = file.path().to_owned();
    if found.decoded(&format!("{kind}.bytes")) == key {
        file.edit(str::to_owned).mode(mode).plan(plan, remote)?;
    } else {
        plan.step(Change::new(&path, Effect::Update), move |_| {
            remote.run(
                "create /etc/apt/keyrings",
                &Script::new("umask 022; mkdir -p /etc/apt/keyrings"),
            )?;
            Stored::read(remote, file.path())?.put(remote, Some(key), mode)
        });
    }
    Ok(path)
}

fn paragraph(args: &Args, signed_by: Option<&str>) -> String {
    let is_field = |name: &&str| !["install_python_debian", "mode", "state"].contains(name);
    let mut names: Vec<&str> = args.all().names().filter(is_field).collect();
    names.sort_unstable();
    joined(names.into_iter().map(|name| {
        let value = match args.get(name) {
            _ if name == "signed_by" => signed_by.unwrap_or_default().to_owned(),
            Some(Value::Bool(yes)) => if *yes { "yes" } else { "no" }.to_owned(),
            Some(Value::List(_)) => args.strings(name).join(" "),
            other => other.map(Value::to_string).unwrap_or_default(),
        };
        let capital = |word: &str| word[..1].to_uppercase() + &word[1..];
        let field = match name {
            "name" => "X-Repolib-Name".to_owned(),
            "uris" => "URIs".to_owned(),
            _ => name.split('_').map(capital).collect::<Vec<_>>().join("-"),
        };
        if !value.contains('\n') {
            return format!("{field}: {value}").trim_end().to_owned();
        }
        let lines =
            value.trim().lines().map(|line| if line.trim().is_empty() { "." } else { line.trim() });
        lines.fold(field + ":", |text, line| text + "\n    " + line)
    }))
}
