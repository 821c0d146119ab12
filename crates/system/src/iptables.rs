//! A rule, a chain or a policy of the running firewall.

use stead_builtins::Result;
use stead_builtins::remote::{Remote, script};
use stead_builtins::words::{Words, operands, require};
use stead_module::{Arg, Args, Context, Kind, Module, Plan, Spec};
use stead_template::Value;

/// Arguments that are text for one option of a rule.
const PLAIN: [&str; 28] = [
    "comment",
    "destination",
    "destination_port",
    "dst_range",
    "fragment",
    "gateway",
    "gid_owner",
    "goto",
    "icmp_type",
    "in_interface",
    "jump",
    "limit",
    "limit_burst",
    "log_prefix",
    "match_set",
    "out_interface",
    "protocol",
    "reject_with",
    "set_counters",
    "set_dscp_mark",
    "set_dscp_mark_class",
    "source",
    "source_port",
    "src_range",
    "to_destination",
    "to_ports",
    "to_source",
    "uid_owner",
];

const ARGS: &[Arg] = &[
    crate::STATE,
    Arg::str("table").default("filter").choices(&["filter", "mangle", "nat", "raw", "security"]),
    Arg::str("chain"),
    Arg::bool("chain_management").default("false"),
    Arg::str("action").default("append").choices(&["append", "insert"]),
    Arg::str("rule_num"),
    Arg::str("ip_version").default("ipv4").choices(&["both", "ipv4", "ipv6"]),
    Arg::bool("flush").default("false"),
    Arg::str("policy").choices(&["ACCEPT", "DROP", "QUEUE", "RETURN"]),
    Arg::str("wait"),
    // Either value holds: no address is ever looked up to list a chain.
    Arg::bool("numeric"),
    Arg::list("match", Kind::Str),
    Arg::list("ctstate", Kind::Str),
    Arg::list("destination_ports", Kind::Str),
    Arg::dict("tcp_flags")
        .options(&[Arg::list("flags", Kind::Str), Arg::list("flags_set", Kind::Str)]),
    Arg::str("syn").default("ignore").choices(&["ignore", "match", "negate"]),
    Arg::str("match_set_flags")
        .choices(&["src", "dst", "src,dst", "dst,src", "src,src", "dst,dst"]),
    Arg::str("log_level").choices(&[
        "0", "1", "2", "3", "4", "5", "6", "7", "emerg", "alert", "crit", "error", "warning",
        "notice", "info", "debug",
    ]),
];

/// `_ask KEY COMMAND...` prints what the command says under `KEY` if the answer is yes. A status
/// over 2 is neither yes nor no: the user is not root, or the kernel has no such table.
const ASK: &str = r#"_ask() { _key=$1; shift; _said=$("$@" 2>&1)
case $? in 0) _s "$_key"; printf %s "$_said" ;; 1 | 2) ;; *) printf '%s\n' "$_said" >&2; exit 1 ;; esac; }"#;

pub(crate) struct Iptables;

/// The words of a rule. Their order matters, as an option must follow the match that it is for.
struct Rule<'a> {
    args: &'a Args,
    words: Vec<String>,
    matches: Vec<&'a str>,
}

impl Module for Iptables {
    fn spec(&self) -> Spec {
        Spec::new("ansible.builtin.iptables")
            .args(ARGS)
            .args(&PLAIN.map(Arg::str))
            .mutually_exclusive(&["set_dscp_mark", "set_dscp_mark_class"])
            .mutually_exclusive(&["flush", "policy"])
            .required_if("jump", "tee", &["gateway"])
            .required_if("flush", "false", &["chain"])
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        check(args)?;
        let remote = Remote::of(context)?;
        let programs: &[&str] = match args.text("ip_version") {
            "ipv4" => &["iptables"],
            "ipv6" => &["ip6tables"],
            _ => &["iptables", "ip6tables"],
        };
        let echoed = ["ip_version", "table", "chain", "flush", "state", "chain_management", "wait"];
        let mut plan =
            Plan::reporting(echoed.into_iter().map(|name| (name, args.get(name))).collect());
        let shown = Rule::words(args, programs[0], args.str("jump"));
        plan.set("rule", shown.join(" "));
        let is_rule = !shown.is_empty() && !args.flag("flush") && !args.is_given("policy");
        let logs = args.is_given("log_prefix") || args.is_given("log_level");
        let command = |program: &str, verb: &str| {
            let words =
                Words::of([program, "-t", args.text("table"), verb]).with(args.str("chain"));
            let words = words.with(args.str("rule_num").filter(|_| verb == "-I"));
            let words = words.value("-w", args.str("wait").filter(|wait| !wait.is_empty()));
            let jump = args.str("jump").or(logs.then_some("LOG"));
            words.with(if is_rule { Rule::words(args, program, jump) } else { Vec::new() })
        };
        let probe = programs.iter().fold(script().then(ASK), |probe, program| {
            let question = command(program, if is_rule { "-C" } else { "-S" });
            require(probe, program).then_command(["_ask", program]).words(question.0)
        });
        let found = remote.ask("read the firewall", &probe)?;

        let (present, chain) = (args.text("state") == "present", args.text("chain"));
        for program in programs {
            let first_line = found.text(program).lines().find(|line| line.starts_with('-'));
            let words = match (args.str("policy"), is_rule, present) {
                _ if args.flag("flush") => command(program, "-F"),
                (Some(policy), ..) if first_line == Some(&format!("-P {chain} {policy}")) => {
                    continue;
                }
                (Some(policy), ..) => {
                    let mut words = command(program, "-P");
                    words.0.insert(5, policy.to_owned());
                    words
                }
                _ if found.has(program) == present => continue,
                (_, true, true) => {
                    command(program, if args.text("action") == "insert" { "-I" } else { "-A" })
                }
                (_, true, false) => command(program, "-D"),
                _ if args.flag("chain_management") => {
                    command(program, if present { "-N" } else { "-X" })
                }
                _ => {
                    plan.report.warn(format!(
                        "the chain {chain} is left as it is without `chain_management: true`"
                    ));
                    continue;
                }
            };
            words.shown_step(&mut plan, remote, "the firewall");
        }
        Ok(plan)
    }
}

fn check(args: &Args) -> Result<()> {
    operands(args, &["chain", "rule_num"])?;
    // To leave out an empty `source` would open the rule to everyone.
    if let Some(name) = PLAIN.iter().find(|name| args.str(name) == Some("")) {
        return Err(args.error(name, format!("`{name}` is empty")).into());
    }
    let logs = args.is_given("log_prefix") || args.is_given("log_level");
    let marks = args.is_given("set_dscp_mark") || args.is_given("set_dscp_mark_class");
    match args.str("jump") {
        Some(jump) if logs && jump != "LOG" => {
            Err(args.error("jump", "logging options need `jump: LOG`").into())
        }
        None if marks => Err(args.error("chain", "a DSCP mark needs `jump: DSCP`").into()),
        _ => Ok(()),
    }
}

impl<'a> Rule<'a> {
    fn words(args: &'a Args, program: &str, jump: Option<&str>) -> Vec<String> {
        let mut rule = Self { args, words: Vec::new(), matches: Vec::new() };
        rule.options(&[("protocol", "-p"), ("source", "-s"), ("destination", "-d")]);
        args.strings("match").into_iter().for_each(|name| rule.load(name));
        if let Some(given) = args.get("tcp_flags") {
            let list = |key| {
                Some(
                    given
                        .get(key)?
                        .as_list()?
                        .iter()
                        .map(Value::to_string)
                        .collect::<Vec<_>>()
                        .join(","),
                )
            };
            if let (Some(all), Some(set)) = (list("flags"), list("flags_set")) {
                rule.push(["--tcp-flags", &all, &set]);
            }
        }
        rule.push(jump.into_iter().flat_map(|jump| ["-j", jump]));
        if args.text("jump").eq_ignore_ascii_case("tee") {
            rule.options(&[("gateway", "--gateway")]);
        }
        rule.options(&[
            ("log_prefix", "--log-prefix"),
            ("log_level", "--log-level"),
            ("to_destination", "--to-destination"),
        ]);
        rule.matching("multiport", &[("destination_ports", "--dports")]);
        rule.options(&[
            ("to_source", "--to-source"),
            ("goto", "-g"),
            ("in_interface", "-i"),
            ("out_interface", "-o"),
            ("fragment", "-f"),
            ("set_counters", "-c"),
            ("source_port", "--source-port"),
            ("destination_port", "--destination-port"),
            ("to_ports", "--to-ports"),
            ("set_dscp_mark", "--set-dscp"),
            ("set_dscp_mark_class", "--set-dscp-class"),
        ]);
        rule.push((args.text("syn") == "negate").then_some("!"));
        rule.push((args.text("syn") != "ignore").then_some("--syn"));
        if rule.matches.contains(&"state") && !rule.matches.contains(&"conntrack") {
            rule.options(&[("ctstate", "--state")]);
        } else {
            rule.matching("conntrack", &[("ctstate", "--ctstate")]);
        }
        rule.matching("iprange", &[("src_range", "--src-range"), ("dst_range", "--dst-range")]);
        rule.matching("set", &[("match_set", "--match-set")]);
        rule.push(args.str("match_set").and(args.str("match_set_flags")));
        rule.matching("limit", &[("limit", "--limit"), ("limit_burst", "--limit-burst")]);
        rule.matching("owner", &[("uid_owner", "--uid-owner"), ("gid_owner", "--gid-owner")]);
        if jump.is_none() && args.is_given("reject_with") {
            rule.push(["-j", "REJECT"]);
        }
        let icmp = if program == "iptables" { "--icmp-type" } else { "--icmpv6-type" };
        rule.options(&[("reject_with", "--reject-with"), ("icmp_type", icmp)]);
        rule.matching("comment", &[("comment", "--comment")]);
        rule.words
    }

    fn push<'w>(&mut self, words: impl IntoIterator<Item = &'w str>) {
        self.words.extend(words.into_iter().map(str::to_owned));
    }

    fn load(&mut self, name: &'a str) {
        self.matches.push(name);
        self.push(["-m", name]);
    }

    fn text(&self, name: &str) -> String {
        self.args.str(name).map_or_else(|| self.args.strings(name).join(","), str::to_owned)
    }

    /// A `!` before a value negates the option.
    fn options(&mut self, table: &[(&str, &str)]) {
        for (name, option) in table {
            let text = self.text(name);
            let is_prose = matches!(*name, "comment" | "log_prefix");
            let value = text.strip_prefix('!').filter(|_| !is_prose);
            self.push(value.map(|_| "!"));
            self.push((!text.is_empty()).then_some(*option));
            self.push((!text.is_empty() && *name != "fragment").then_some(value.unwrap_or(&text)));
        }
    }

    /// Options that need the match `extension`.
    fn matching(&mut self, extension: &'a str, table: &[(&str, &str)]) {
        if table.iter().any(|(name, _)| !self.text(name).is_empty())
            && !self.matches.contains(&extension)
        {
            self.load(extension);
        }
        self.options(table);
    }
}
