//! One setting of a firewalld zone, in the running firewall, on disk, or both.

use stead_builtins::Result;
use stead_builtins::remote::{Remote, switch};
use stead_builtins::words::{Words, needing};
use stead_module::{Arg, Args, Context, Failure, Kind, Module, Plan, Spec};
use stead_template::Value;

const SETTINGS: &[&str] = &[
    "forward",
    "icmp_block",
    "icmp_block_inversion",
    "interface",
    "masquerade",
    "port",
    "port_forward",
    "protocol",
    "rich_rule",
    "service",
    "source",
    "target",
];

const FORWARD: &[Arg] = &[
    Arg::str("port").required(),
    Arg::str("proto").required(),
    Arg::str("toport").required(),
    Arg::str("toaddr").default(""),
];

const ARGS: &[Arg] = &[
    Arg::str("state").required().choices(&["absent", "disabled", "enabled", "present"]),
    Arg::str("zone"),
    Arg::bool("permanent").default("false"),
    Arg::bool("immediate").default("false"),
    Arg::bool("offline").default("false"),
    Arg::int("timeout").default("0"),
    Arg::bool("forward"),
    Arg::str("icmp_block"),
    Arg::bool("icmp_block_inversion"),
    Arg::str("interface"),
    Arg::bool("masquerade"),
    Arg::str("port"),
    Arg::list("port_forward", Kind::Dict).options(FORWARD),
    Arg::str("protocol"),
    Arg::str("rich_rule"),
    Arg::str("service"),
    Arg::str("source"),
    Arg::str("target").choices(&["default", "ACCEPT", "DROP", "%%REJECT%%"]),
];

/// `_ask KEY COMMAND...` prints the answer to a query, which exits with 1 for "no".
const LOOK: &str = r#"_ask() { _s "$1"; shift; "$@"; [ $? -le 1 ] || exit 1; }
_zone=$(firewall-cmd --get-default-zone 2>/dev/null); case $? in
0) _permanent() { firewall-cmd --permanent "$@"; } ;;
252 | 36) _s offline; _zone=$(firewall-offline-cmd --get-default-zone) || exit; now=
_permanent() { firewall-offline-cmd "$@"; } ;;
*) firewall-cmd --state; exit 1 ;;
esac; _s zone; echo "$_zone"
[ -z "$permanent" ] || _ask permanent _permanent "$@"
[ -z "$now" ] || _ask immediate firewall-cmd "$@""#;

pub(crate) struct Firewalld;

/// What the task is about. Without an argument, that is the zone itself.
struct Setting<'a> {
    arg: &'a str,
    value: String,
    wanted: bool,
}

impl Module for Firewalld {
    fn spec(&self) -> Spec {
        Spec::new("ansible.posix.firewalld")
            .also_named(&["community.general.firewalld"])
            .args(ARGS)
            .mutually_exclusive(SETTINGS)
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let (remote, setting) = (Remote::of(context)?, Setting::from_args(args)?);
        let permanent = args.flag("permanent");
        let immediate = args.flag("immediate") || !permanent;
        let zone = args.str("zone").filter(|zone| !zone.is_empty());
        let in_zone = zone.filter(|_| setting.arg != "zone").map(|zone| format!("--zone={zone}"));
        let probe = needing("firewall-cmd")
            .var("permanent", switch(permanent))
            .var("now", switch(immediate))
            .then("set --")
            .words(in_zone.iter().chain([&setting.question()]));
        let found = remote.ask("ask firewalld", &probe.then(LOOK))?;
        let offline = found.has("offline");
        if offline && immediate && !args.flag("offline") {
            return Err(Failure::new("firewalld is not running, so nothing can change at once")
                .hint("start it, or give `permanent: true` and `offline: true`"));
        }

        let mut plan = Plan::new();
        for scope in ["permanent", "immediate"] {
            if !found.has(scope) || setting.is_on(found.text(scope)) == setting.wanted {
                continue;
            }
            let expires = scope == "immediate"
                && setting.wanted
                && !matches!(setting.arg, "interface" | "source");
            let timeout = args.int("timeout").filter(|seconds| expires && *seconds > 0);
            Words::of([if offline { "firewall-offline-cmd" } else { "firewall-cmd" }])
                .flag("--permanent", scope == "permanent" && !offline)
                .with(in_zone.iter().chain([&setting.action(offline)]))
                .with(timeout.map(|seconds| format!("--timeout={seconds}")))
                .shown_step(&mut plan, remote, "the firewall");
        }
        let scope = match (permanent, found.has("immediate")) {
            (true, true) => "Permanent and Non-Permanent(immediate) operation",
            (true, false) => "Permanent operation",
            (false, _) => "Non-permanent operation",
        };
        let zone = zone.unwrap_or(found.text("zone"));
        let done = plan.changes().next().map(|_| setting.message(zone, args.text("state")));
        let note = "(offline operation: only on-disk configs were altered)";
        plan.set("msg", Words::of([scope]).with(done).flag(note, offline).0.join(", "));
        Ok(plan)
    }
}

impl<'a> Setting<'a> {
    fn from_args(args: &'a Args) -> Result<Self> {
        let arg = SETTINGS.iter().copied().find(|name| args.is_given(name)).unwrap_or("zone");
        let is_of_zone = matches!(arg, "zone" | "target");
        let for_zones = matches!(args.text("state"), "present" | "absent");
        let problem = match arg {
            "zone" if !for_zones => "a zone is `present` or `absent`",
            _ if for_zones && !is_of_zone => {
                "only a zone is `present` or `absent`; use `enabled` or `disabled`"
            }
            _ if is_of_zone && (args.flag("immediate") || !args.flag("permanent")) => {
                "a zone is changed only with `permanent: true`, and not `immediate`"
            }
            "zone" | "target" | "interface" if args.text("zone").is_empty() => {
                "the task needs `zone`"
            }
            "port" if !args.text("port").contains('/') => "`port` needs its protocol, as in 80/tcp",
            "port_forward" if args.list(arg).len() != 1 => "`port_forward` takes one item",
            _ if args.flag("offline") && !args.flag("permanent") => {
                "`offline` needs `permanent: true`"
            }
            _ => "",
        };
        if !problem.is_empty() {
            return Err(args.error(arg, problem).into());
        }
        let value = args.list(arg).first().map_or_else(
            || args.text(arg).trim().to_owned(),
            |forward| {
                let part = |key: &str| {
                    format!(
                        "{key}={}",
                        forward.get(key).and_then(Value::as_str).unwrap_or_default()
                    )
                };
                ["port", "proto", "toport", "toaddr"].map(part).join(":")
            },
        );
        let wanted =
            matches!(args.text("state"), "present" | "enabled") == args.bool(arg).unwrap_or(true);
        Ok(Self { arg, value, wanted })
    }

    /// As in `service=ssh` and `masquerade`.
    fn option(&self) -> String {
        match self.arg {
            "port_forward" => format!("forward-port={}", self.value.trim_end_matches(":toaddr=")),
            "forward" | "masquerade" | "icmp_block_inversion" => self.arg.replace('_', "-"),
            arg => format!("{}={}", arg.replace('_', "-"), self.value),
        }
    }

    fn question(&self) -> String {
        match self.arg {
            "zone" => "--get-zones".into(),
            "target" => "--get-target".into(),
            _ => format!("--query-{}", self.option()),
        }
    }

    fn is_on(&self, answer: &str) -> bool {
        match self.arg {
            "zone" => answer.split_whitespace().any(|zone| zone == self.value),
            "target" => answer.trim_matches('%') == self.value.trim_matches('%'),
            _ => answer == "yes",
        }
    }

    fn action(&self, offline: bool) -> String {
        let verb = match (self.arg, self.wanted) {
            ("target", false) => return "--set-target=default".into(),
            // There `--remove-service` is an old option that knows no zones.
            ("service", false) if offline => {
                return format!("--remove-service-from-zone={}", self.value);
            }
            ("target", true) => "set",
            ("zone", true) => "new",
            ("zone", false) => "delete",
            ("interface", true) => "change",
            (_, true) => "add",
            (_, false) => "remove",
        };
        format!("--{verb}-{}", self.option())
    }

    fn message(&self, zone: &str, state: &str) -> String {
        let (arg, value) = (self.arg, &self.value);
        let member = if value.is_empty() { arg } else { value };
        match (arg, self.wanted) {
            ("zone", true) => format!("Added zone {zone}, Changed zone {zone} to {state}"),
            ("zone", false) => format!("Removed zone {zone}, Changed zone {zone} to {state}"),
            ("target", true) => format!("Set zone {zone} target to {value}"),
            ("target", false) => format!("Reset zone {zone} target to default"),
            ("interface", true) => format!("Changed {value} to zone {zone}"),
            ("source" | "forward" | "masquerade", true) => format!("Added {member} to zone {zone}"),
            ("interface" | "source" | "forward" | "masquerade", false) => {
                format!("Removed {member} from zone {zone}")
            }
            ("icmp_block_inversion", wanted) => {
                let given = Value::from(wanted == (state == "enabled"));
                format!("Changed icmp-block-inversion {given} to {state}")
            }
            ("icmp_block", _) => format!("Changed icmp-block {value} to {state}"),
            _ => format!("Changed {arg} {value} to {state}"),
        }
    }
}
