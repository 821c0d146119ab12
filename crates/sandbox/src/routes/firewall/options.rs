//! The options of each level.

use std::sync::LazyLock;

use super::{Open, Site};
use crate::api::Param;
use crate::routes::prelude::*;

static RATE_LIMIT: LazyLock<Props> = LazyLock::new(|| {
    Props::new([
        int("burst").min(0),
        flag("enable").default_key().required(),
        text("rate").pattern("[1-9][0-9]*/(second|minute|hour|day)"),
    ])
});

pub(super) fn log_level(name: &'static str) -> Param {
    one_of(name, "emerg alert crit err warning notice info debug nolog")
}

fn declared(site: Site) -> Vec<Param> {
    let policies = || ["policy_in", "policy_out"].map(|name| one_of(name, "ACCEPT REJECT DROP"));
    let forward = || one_of("policy_forward", "ACCEPT DROP");
    let (flags, levels, rest) = match site {
        Site::Cluster => {
            let own = [int("enable").min(0), text("log_ratelimit").props(&RATE_LIMIT), forward()];
            ("ebtables", "", own.into_iter().chain(policies()).collect())
        }
        Site::Node => (
            "enable log_nf_conntrack ndp nf_conntrack_allow_invalid nftables nosmurfs protection_synflood tcpflags",
            "log_level_forward log_level_in log_level_out smurf_log_level tcp_flags_log_level",
            vec![
                text("nf_conntrack_helpers").list(helper),
                int("nf_conntrack_max").min(32768),
                int("nf_conntrack_tcp_timeout_established").min(7875),
                int("nf_conntrack_tcp_timeout_syn_recv").range(30, 60),
                int("protection_synflood_burst"),
                int("protection_synflood_rate"),
            ],
        ),
        Site::Guest(_) => (
            "dhcp enable ipfilter macfilter ndp radv",
            "log_level_in log_level_out",
            policies().into(),
        ),
        Site::Vnet => ("enable", "log_level_forward", vec![forward()]),
    };
    flags
        .split_whitespace()
        .map(flag)
        .chain(levels.split_whitespace().map(log_level))
        .chain(rest)
        .collect()
}

fn helper(value: &str) -> formats::Verdict {
    let known =
        "amanda ftp irc netbios-ns pptp sane sip snmp tftp".split(' ').any(|own| own == value);
    formats::ensure(known, || format!("invalid conntrack helper '{value}'"))
}

pub(super) fn routes(site: Site) -> [Route; 2] {
    [
        site.route("GET", "options", |open| {
            let options = &open.own.options;
            Ok(merged(typed(options, &declared(open.site)), json!({ "digest": digest(options) })))
        }),
        site.route("PUT", "options", update)
            .params([text("delete").list(formats::config_id), digest_param()])
            .params(declared(site)),
    ]
}

fn update(open: &mut Open) -> Result<Value> {
    let (declared, options) = (declared(open.site), &mut open.own.options);
    require_unchanged(open.args, options)?;
    for name in open.args.list("delete") {
        if !declared.iter().any(|param| param.name == name) {
            return Err(Failure::param("delete", format!("no such option '{name}'")));
        }
        options.remove(name);
    }
    options.extend(given(open.args, &declared));
    if let Some(enable) = options.get_mut("enable").filter(|enable| *enable != "0") {
        *enable = "1".into();
    }
    Ok(Value::Null)
}
