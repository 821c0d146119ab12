//! A section of a `.repo` file.

use std::collections::BTreeMap;

use stead_module::{Arg, Args, Context, Kind, Module, Plan, Spec};
use stead_template::{Value, dict};

use crate::Result;
use crate::config::{Config, joined, read_in, reading};
use crate::remote::Remote;
use crate::words::{file_names, one_line};

use crate::fs::{ATTRIBUTE_ARGS, Attributes};

/// With `FLAGS` and `OPTIONS`, what goes into the file.
const TEXTS: [&str; 15] = [
    "bandwidth",
    "cost",
    "deltarpm_percentage",
    "description",
    "include",
    "metadata_expire",
    "metalink",
    "mirrorlist",
    "priority",
    "proxy",
    "proxy_username",
    "retries",
    "throttle",
    "timeout",
    "username",
];

const FLAGS: [&str; 8] = [
    "countme",
    "enabled",
    "enablegroups",
    "gpgcheck",
    "module_hotfixes",
    "repo_gpgcheck",
    "s3_enabled",
    "skip_if_unavailable",
];

const OPTIONS: &[Arg] = &[
    Arg::list("baseurl", Kind::Str),
    Arg::list("gpgkey", Kind::Str),
    Arg::list("exclude", Kind::Str).aliases(&["excludepkgs"]),
    Arg::list("includepkgs", Kind::Str),
    Arg::str("failovermethod").choices(&["priority", "roundrobin"]),
    Arg::str("ip_resolve").choices(&["4", "6", "IPv4", "IPv6", "whatever"]),
    Arg::str("password").secret(),
    Arg::str("proxy_password").secret(),
    Arg::str("sslcacert").aliases(&["ca_cert"]),
    Arg::str("sslclientcert").aliases(&["client_cert"]),
    Arg::str("sslclientkey").aliases(&["client_key"]),
    Arg::bool("sslverify").aliases(&["validate_certs"]),
];

const ARGS: &[Arg] = &[
    Arg::str("name").required(),
    Arg::str("file"),
    Arg::path("reposdir").default("/etc/yum.repos.d"),
    super::STATE,
];

const FOLDER: &str = r#"[ -d "${f%/*}/" ] || { echo 'the folder does not exist' >&2; exit 1; }"#;

type Settings = BTreeMap<String, String>;

pub(super) struct YumRepository;

impl Module for YumRepository {
    fn spec(&self) -> Spec {
        Spec::new("ansible.builtin.yum_repository")
            .args(ARGS)
            .args(OPTIONS)
            .args(&TEXTS.map(Arg::str))
            .args(&FLAGS.map(Arg::bool))
            .args(ATTRIBUTE_ARGS)
            .required_if("state", "present", &["description"])
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        one_line(args, &["name"])?;
        let (remote, name, folder) =
            (Remote::of(context)?, args.text("name"), args.text("reposdir"));
        let stem = if args.is_given("file") { "file" } else { "name" };
        file_names(args, &[stem])?;
        let wanted = (args.text("state") == "present").then(|| settings(args));
        if wanted.is_some()
            && !["baseurl", "metalink", "mirrorlist"].iter().any(|name| args.is_given(name))
        {
            return Err(args
                .error("name", "the repository needs `baseurl`, `metalink` or `mirrorlist`")
                .into());
        }
        let probe =
            read_in(reading(), "f", folder, &format!("{}.repo", args.text(stem))).then(FOLDER);
        let file = Config::found(&remote.ask(&format!("read {folder}"), &probe)?, "f")?;
        let mut plan = Plan::reporting(dict! { "repo" => name, "state" => args.text("state") });
        let edit = file.rewrite(move |text| edited(text, &format!("[{name}]"), wanted.as_ref()));
        edit.attributes(Attributes::from_args(args)?).plan(&mut plan, remote)?;
        Ok(plan)
    }
}

fn settings(args: &Args) -> Settings {
    let names = TEXTS.into_iter().chain(FLAGS).chain(OPTIONS.iter().map(Arg::name));
    let settings = names.filter_map(|name| {
        let value =
            match args.get(name)? {
                Value::Bool(yes) => u8::from(*yes).to_string(),
                Value::List(_) => args
                    .strings(name)
                    .join(if matches!(name, "baseurl" | "gpgkey") { "\n" } else { " " }),
                other => other.to_string(),
            };
        let lines: Vec<&str> =
            value.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        Some((name.replace("description", "name"), lines.join("\n")))
    });
    settings.collect()
}

fn parse(lines: &[&str]) -> Settings {
    let (mut settings, mut last) = (Settings::new(), String::new());
    for line in lines.iter().filter(|line| !line.trim().is_empty() && !line.starts_with(['#', ';']))
    {
        if line.starts_with([' ', '\t']) {
            settings.entry(last.clone()).or_default().extend(["\n", line.trim()]);
        } else if let Some((key, value)) = line.split_once('=') {
            last = key.trim().to_lowercase();
            settings.insert(last.clone(), value.trim().to_owned());
        }
    }
    settings
}

/// The other sections stay as they are. A file with none left is removed.
fn edited(text: Option<&str>, header: &str, wanted: Option<&Settings>) -> Option<String> {
    let lines: Vec<&str> = text.unwrap_or_default().lines().collect();
    let start = lines.iter().position(|line| line.trim_end() == header).unwrap_or(lines.len());
    let end = (start + 1..lines.len())
        .find(|index| lines[*index].starts_with('['))
        .unwrap_or(lines.len());
    if lines.get(start + 1..end).map(parse).as_ref() == wanted {
        return text.map(str::to_owned);
    }
    let section = wanted.map(|settings| {
        let entries =
            settings.iter().map(|(key, value)| format!("{key} = {}", value.replace('\n', "\n\t")));
        format!("{header}\n{}\n", joined(entries))
    });
    let text = joined(&lines[..start]) + &section.unwrap_or_default() + &joined(&lines[end..]);
    text.lines().any(|line| line.starts_with('[')).then_some(text)
}
