//! `setup`. One script gathers everything; each subset of facts is a pure function of its output.

mod distribution;
mod getent;
mod hardware;
mod mounts;
mod network;
mod storage;
mod system;

use std::collections::{BTreeMap, BTreeSet};

use stead_module::{Arg, Args, Context, Kind, Module, Plan, Spec};
use stead_template::Dict;

pub(crate) use self::getent::Getent;
pub(crate) use self::mounts::MountFacts;
use crate::Result;
use crate::packages::DETECT;
use crate::remote::{Remote, Sections, script, switch};

const ARGS: &[Arg] = &[
    Arg::list("gather_subset", Kind::Str).default("all"),
    Arg::list("filter", Kind::Str).default(""),
    // For several fact modules at once, where there is only this one.
    Arg::bool("parallel"),
    Arg::int("gather_timeout").default("10"),
    Arg::path("fact_path").default("/etc/ansible/facts.d"),
];

type Gather = fn(&Probe<'_>) -> Dict;

/// The subsets that are gathered unless `!min` is given. Each also goes by the names of some facts.
const MINIMAL: &[(&[&str], Gather)] = &[
    (&["apparmor"], system::apparmor),
    (&["caps", "system_capabilities", "system_capabilities_enforced"], system::capabilities),
    (&["cmdline"], system::cmdline),
    (&["date_time"], system::date_time),
    (
        &[
            "distribution",
            "distribution_major_version",
            "distribution_release",
            "distribution_version",
            "os_family",
        ],
        distribution::distribution,
    ),
    (&["dns"], system::dns),
    (&["env"], system::env),
    (&["fips"], system::fips),
    (&["local"], system::local),
    (&["lsb"], distribution::lsb),
    (&["pkg_mgr"], system::pkg_mgr),
    (
        &[
            "platform",
            "architecture",
            "kernel",
            "kernel_version",
            "machine",
            "machine_id",
            "system",
        ],
        system::platform,
    ),
    (&["python", "python_version"], system::python),
    (&["selinux"], system::selinux),
    (&["service_mgr"], system::service_mgr),
    (
        &[
            "ssh_pub_keys",
            "ssh_host_pub_keys",
            "ssh_host_key_dsa_public",
            "ssh_host_key_ecdsa_public",
            "ssh_host_key_ed25519_public",
            "ssh_host_key_rsa_public",
        ],
        system::ssh_pub_keys,
    ),
    (
        &[
            "user",
            "user_dir",
            "user_gecos",
            "user_gid",
            "user_id",
            "user_shell",
            "user_uid",
            "effective_group_ids",
            "effective_user_id",
            "real_user_id",
        ],
        system::user,
    ),
];

/// Those that `all` adds.
const FURTHER: &[(&[&str], Gather)] = &[
    (
        &["hardware", "devices", "mounts", "processor", "processor_cores", "processor_count"],
        hardware::hardware,
    ),
    (&["chroot"], system::chroot),
    (&["fibre_channel_wwn"], storage::fibre_channel),
    (&["iscsi"], storage::iscsi),
    (&["nvme"], storage::nvme),
    (&["systemd"], system::systemd),
    (&["loadavg"], hardware::loadavg),
    (
        &[
            "network",
            "all_ipv4_addresses",
            "all_ipv6_addresses",
            "default_ipv4",
            "default_ipv6",
            "interfaces",
        ],
        network::network,
    ),
    (
        &[
            "virtual",
            "virtualization_role",
            "virtualization_type",
            "virtualization_tech_guest",
            "virtualization_tech_host",
        ],
        hardware::virtualization,
    ),
];

pub(crate) struct Setup;

/// The output of `probe.sh`.
struct Probe<'a> {
    sections: &'a Sections,
    /// The lines of each small file that was read.
    files: BTreeMap<&'a str, Vec<&'a str>>,
}

impl Module for Setup {
    fn spec(&self) -> Spec {
        Spec::new("ansible.builtin.setup").also_named(&["ansible.builtin.gather_facts"]).args(ARGS)
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let chosen = choose(args)?;
        let wanted = |name| switch(chosen.contains(name));
        let script = script()
            .var("hardware", wanted("hardware"))
            .var("network", wanted("network"))
            .var("limit", args.int("gather_timeout").unwrap_or_default().to_string())
            .var("fact_path", args.text("fact_path"))
            .var("manager", "")
            .then(DETECT)
            .then(include_str!("probe.sh"))
            // The facts have the login's own environment, and local facts are the user's programs.
            .users_own();
        let sections = Remote::of(context)?.ask("gather facts", &script)?;
        let probe = Probe::new(&sections);

        let patterns = args.strings("filter");
        let passes = |name: &str| {
            let matches = |pattern: &&str| {
                glob::Pattern::new(pattern)
                    .is_ok_and(|p| p.matches(name) || p.matches(&format!("ansible_{name}")))
            };
            patterns.is_empty() || patterns.iter().any(matches)
        };
        let subsets = MINIMAL.iter().chain(FURTHER).filter(|(names, _)| chosen.contains(names[0]));
        let found = subsets.flat_map(|(_, gather)| gather(&probe));
        let found = found.map(|(name, value)| (name.to_string().replace('-', "_"), value));
        let found = found.filter(|(name, _)| passes(name));
        let mut facts: Dict =
            found.map(|(name, value)| (format!("ansible_{name}"), value)).collect();
        if patterns.is_empty() {
            facts.insert("gather_subset", args.get("gather_subset"));
            facts.insert("module_setup", true);
        }
        let mut plan = Plan::new();
        plan.report.set_facts(facts);
        Ok(plan)
    }
}

/// The first names of the subsets that `gather_subset` comes to.
fn choose(args: &Args) -> Result<BTreeSet<&'static str>> {
    let words: Vec<&str> = args.strings("gather_subset").into_iter().map(str::trim).collect();
    let every = || MINIMAL.iter().chain(FURTHER).map(|(names, _)| *names);
    let meant = |word: &str| -> BTreeSet<&'static str> {
        match word {
            "min" => MINIMAL.iter().map(|(names, _)| names[0]).collect(),
            "all" => FURTHER.iter().map(|(names, _)| names[0]).collect(),
            _ => every().filter(|names| names.contains(&word)).map(|names| names[0]).collect(),
        }
    };
    let (mut chosen, mut by_name) = (meant("min"), BTreeSet::new());
    for word in words.iter().filter(|word| !word.starts_with('!')) {
        if meant(word).is_empty() {
            let error = args
                .error("gather_subset", format!("the fact subset `{word}` is not supported yet"));
            return Err(error.suggest(word, every().flatten().copied()).into());
        }
        if matches!(*word, "all" | "min") { &mut chosen } else { &mut by_name }.extend(meant(word));
    }
    for word in words.iter().filter_map(|word| word.strip_prefix('!')) {
        chosen = &chosen - &meant(word);
    }
    Ok(&chosen | &by_name)
}

impl<'a> Probe<'a> {
    fn new(sections: &'a Sections) -> Self {
        let mut files: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for (path, line) in sections.text("files").lines().filter_map(|line| line.split_once(':')) {
            files.entry(path).or_default().push(line);
        }
        Self { sections, files }
    }

    fn text(&self, section: &str) -> &'a str {
        self.sections.text(section)
    }

    fn lines(&self, path: &str) -> impl Iterator<Item = &'a str> + use<'_, 'a> {
        self.files.get(path).into_iter().flatten().copied()
    }

    /// The first line of a file.
    fn line(&self, path: &str) -> Option<&'a str> {
        self.lines(path).next().map(str::trim)
    }

    /// The value of a line `name=value` in a file.
    fn setting(&self, path: &str, name: &str) -> Option<&'a str> {
        let value = self.lines(path).find_map(|line| line.strip_prefix(name)?.strip_prefix('='));
        value.map(|value| value.trim().trim_matches(['"', '\'']))
    }

    /// What stands between `start` and `end` in the paths that were read.
    fn names_between(&self, start: &str, end: &str) -> Vec<&'a str> {
        let names =
            self.files.keys().filter_map(|path| path.strip_prefix(start)?.strip_suffix(end));
        names.filter(|name| !name.contains('/')).collect()
    }

    fn has_path(&self, path: &str) -> bool {
        self.text("present").lines().any(|line| line == path)
    }

    /// The system, node name, release and machine.
    fn uname(&self) -> [&'a str; 4] {
        let mut words = self.text("uname").split_whitespace();
        std::array::from_fn(|_| words.next().unwrap_or_default())
    }
}
