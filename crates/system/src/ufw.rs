//! The Uncomplicated Firewall: its state, policies, logging and rules.

use stead_builtins::Result;
use stead_builtins::config::joined;
use stead_builtins::remote::{Remote, Sections, script};
use stead_builtins::words::{Words, needing};
use stead_core::{Change, Effect};
use stead_host::Script;
use stead_module::{Arg, Args, Context, Module, Plan, Spec};
use stead_template::dict;

const ARGS: &[Arg] = &[
    Arg::str("state").choices(&["disabled", "enabled", "reloaded", "reset"]),
    Arg::str("default").aliases(&["policy"]).choices(&["allow", "deny", "reject"]),
    Arg::str("logging").choices(&["full", "high", "low", "medium", "off", "on"]),
    Arg::str("rule").choices(&["allow", "deny", "limit", "reject"]),
    Arg::str("direction").choices(&["in", "incoming", "out", "outgoing", "routed"]),
    Arg::bool("delete").default("false"),
    Arg::bool("route").default("false"),
    Arg::bool("log").default("false"),
    Arg::int("insert"),
    Arg::str("insert_relative_to").default("zero").choices(&[
        "first-ipv4",
        "first-ipv6",
        "last-ipv4",
        "last-ipv6",
        "zero",
    ]),
    Arg::str("interface").aliases(&["if"]),
    Arg::str("interface_in").aliases(&["if_in"]),
    Arg::str("interface_out").aliases(&["if_out"]),
    Arg::str("from_ip").aliases(&["from", "src"]).default("any"),
    Arg::str("from_port"),
    Arg::str("to_ip").aliases(&["dest", "to"]).default("any"),
    Arg::str("to_port").aliases(&["port"]),
    Arg::str("proto")
        .aliases(&["protocol"])
        .choices(&["ah", "any", "esp", "gre", "igmp", "ipv6", "tcp", "udp", "vrrp"]),
    Arg::str("name").aliases(&["app"]),
    Arg::str("comment"),
];

/// While ufw is off its status says nothing of its settings, so they come from its files.
const LOOK: &str = "_s status; ufw status verbose || exit
_s settings; cat /etc/default/ufw /etc/ufw/ufw.conf
_s ipv4; cat /etc/ufw/user.rules; _s ipv6; cat /etc/ufw/user6.rules";

const REHEARSE: &str =
    r#"_said=$(ufw --dry-run "$@" 2>/dev/null) && _s rehearsal && printf %s "$_said""#;

pub(crate) struct Ufw;

impl Module for Ufw {
    fn spec(&self) -> Spec {
        Spec::new("community.general.ufw")
            .args(ARGS)
            .required_one_of(&["state", "default", "rule", "logging"])
            .mutually_exclusive(&["name", "proto", "logging"])
            .mutually_exclusive(&["direction", "interface_in"])
            .mutually_exclusive(&["direction", "interface_out"])
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        check(args)?;
        let (remote, state) = (Remote::of(context)?, args.text("state"));
        let place = args.int("insert").filter(|_| !args.flag("delete"));
        let is_relative = place.is_some() && args.text("insert_relative_to") != "zero";
        let mut probe = needing("ufw").then(LOOK);
        if args.is_given("rule") {
            probe = probe
                .then("set --")
                .words(rule(args, place.filter(|_| !is_relative)).0)
                .then(REHEARSE);
        }
        let found = remote.ask("read the state of ufw", &probe.then("exit 0"))?;

        // The firewall comes up last, when the rule that keeps SSH open is in place.
        let (resets, mut commands) = (state == "reset", Vec::new());
        commands.extend(resets.then(|| Words::of(["-f", "reset"])));
        if args.is_given("default") && (resets || !has_policy(args, &found)) {
            commands.push(Words::of(["default", args.text("default")]).with(args.str("direction")));
        }
        if args.is_given("rule") && (resets || changes_rules(&found)) {
            let place = if is_relative { relative_place(args, remote)? } else { place };
            commands.push(rule(args, place));
        }
        let level = setting(&found, "LOGLEVEL");
        let is_set = |wanted: &&str| *wanted == level || *wanted == "on" && level != "off";
        commands.extend(
            args.str("logging")
                .filter(|wanted| resets || !is_set(wanted))
                .map(|level| Words::of(["logging", level])),
        );
        let on = [
            found.text("status").starts_with("Status: active"),
            setting(&found, "ENABLED") == "yes",
        ];
        commands.extend(match state {
            "enabled" if on != [true; 2] => Some(Words::of(["-f", "enable"])),
            "disabled" if on != [false; 2] => Some(Words::of(["-f", "disable"])),
            "reloaded" => Some(Words::of(["-f", "reload"])),
            _ => None,
        });

        let lines: Vec<String> =
            commands.iter().map(|words| format!("ufw {}", words.0.join(" "))).collect();
        let mut plan =
            Plan::reporting(dict! { "msg" => found.text("status"), "commands" => lines.clone() });
        if !commands.is_empty() {
            let change = Change::new("the firewall", Effect::Update).with_diff("", joined(lines));
            let script = commands
                .iter()
                .fold(script(), |script, words| script.then("ufw").words(&words.0).or_exit());
            plan.step(change, move |report| {
                let now = remote.ask("change the firewall", &script.then(LOOK).then("exit 0"))?;
                let differs = ["status", "settings", "ipv4", "ipv6"]
                    .iter()
                    .any(|part| now.text(part) != found.text(part));
                report.changed = Some(differs || resets || state == "reloaded");
                report.set("msg", now.text("status"));
                Ok(())
            });
        }
        Ok(plan)
    }
}

fn check(args: &Args) -> Result<()> {
    let direction = args.text("direction");
    let has = |name: &str| !args.text(name).is_empty();
    let (name, problem) = if has("default") && matches!(direction, "in" | "out") {
        ("direction", "the `direction` of a policy is `incoming`, `outgoing` or `routed`")
    } else if has("rule") && !matches!(direction, "" | "in" | "out") {
        ("direction", "the `direction` of a rule is `in` or `out`")
    } else if has("interface") && !has("direction") {
        ("interface", "`interface` needs `direction`")
    } else if has("interface_in") && has("interface_out") && !args.flag("route") {
        ("interface_out", "only a rule with `route: true` has two interfaces")
    } else {
        return Ok(());
    };
    Err(args.error(name, problem).into())
}

fn rule(args: &Args, place: Option<i64>) -> Words {
    let add = |words: Words, (name, before): (&str, &[&str])| match args.text(name) {
        "" => words,
        value => words.with(before).with([value]),
    };
    let words = Words::default()
        .options(args, &[("route", "route"), ("delete", "delete")])
        .value("insert", place);
    let head: [(&str, &[&str]); 5] = [
        ("rule", &[]),
        ("direction", &[]),
        ("interface", &["on"]),
        ("interface_in", &["in", "on"]),
        ("interface_out", &["out", "on"]),
    ];
    let tail: [(&str, &[&str]); 7] = [
        ("from_ip", &["from"]),
        ("from_port", &["port"]),
        ("to_ip", &["to"]),
        ("to_port", &["port"]),
        ("proto", &["proto"]),
        ("name", &["app"]),
        ("comment", &["comment"]),
    ];
    tail.into_iter().fold(head.into_iter().fold(words, add).flag("log", args.flag("log")), add)
}

fn setting<'a>(found: &'a Sections, name: &str) -> &'a str {
    let mut pairs = found.text("settings").lines().filter_map(|line| line.split_once('='));
    pairs.rfind(|(key, _)| *key == name).map_or("", |(_, value)| value.trim().trim_matches('"'))
}

fn has_policy(args: &Args, found: &Sections) -> bool {
    let chain = match args.text("direction") {
        "outgoing" => "OUTPUT",
        "routed" => "FORWARD",
        _ => "INPUT",
    };
    let target = match args.text("default") {
        "allow" => "ACCEPT",
        "deny" => "DROP",
        _ => "REJECT",
    };
    setting(found, &format!("DEFAULT_{chain}_POLICY")) == target
}

/// A rehearsal prints the new rules of each address family that it touches. If it failed, the
/// real command is left to say why: in check mode an earlier task may not have run.
fn changes_rules(found: &Sections) -> bool {
    fn rules(text: &str) -> impl Iterator<Item = &str> {
        text.lines().filter(|line| line.starts_with("### tuple"))
    }
    found.get("rehearsal").is_none_or(|text| {
        text.split("*filter").skip(1).any(|table| {
            let family = if table.contains(":ufw6-") { "ipv6" } else { "ipv4" };
            !rules(table).eq(rules(found.text(family)))
        })
    })
}

/// `None` for the end of the list.
fn relative_place(args: &Args, remote: Remote<'_>) -> Result<Option<i64>> {
    let output =
        remote.run("list the rules of ufw", &Script::command(["ufw", "status", "numbered"]))?;
    let is_ipv6 = |line: &str| {
        let mut addresses = line.split_whitespace().filter_map(|word| word.split('/').next());
        line.contains("(v6)") || addresses.any(|word| word.parse::<std::net::Ipv6Addr>().is_ok())
    };
    let (mut ipv4, mut all) = (0, 0);
    for line in output.stdout_text().lines().filter(|line| line.starts_with('[')) {
        ipv4 += i64::from(!is_ipv6(line.split(" # ").next().unwrap_or_default()));
        all += 1;
    }
    let base = match args.text("insert_relative_to") {
        "first-ipv4" => 1,
        "last-ipv4" => ipv4.max(1),
        "first-ipv6" => ipv4 + 1,
        _ => all.max(ipv4 + 1),
    };
    Ok(args.int("insert").map(|offset| base.saturating_add(offset)).filter(|place| *place <= all))
}
