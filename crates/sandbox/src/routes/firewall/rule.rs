//! What makes one rule valid.

use std::collections::BTreeSet;

use super::addresses::{alias_name, ip_version, network, resolve};
use super::{Open, Site, name_param, options};
use crate::api::Param;
use crate::routes::prelude::*;

const MACROS: &str = "Amanda Auth BGP BitTorrent BitTorrent32 Ceph CVS Citrix DAAP DCC DHCPfwd DHCPv6 DNS Distcc FTP \
    Finger GNUnet GRE Git HKP HTTP HTTPS ICPV2 ICQ IMAP IMAPS IPIP IPsec IPsecah IPsecnat IRC Jetdirect L2TP LDAP LDAPS \
    MSNP MSSQL Mail MDNS Munin MySQL NeighborDiscovery NNTP NNTPS NTP OSPF OpenVPN PCA PMG POP3 POP3S PPtP Ping \
    PostgreSQL Printer RDP RIP RNDC Razor Rdate Rsync SANE SMB SMBswat SMTP SMTPS SNMP SPAMD SSH SVN SixXS SPICEproxy \
    Squid Submission Syslog TFTP Telnet Telnets Time Trcrt VNC VNCL Web Webcache Webmin Whois";

const WITH_PORTS: &str = "tcp udp udplite dccp sctp 6 17 33 132 136";
const ICMP: &str = "icmp icmpv6 ipv6-icmp";
const OTHER_PROTOCOLS: &str = "ip igmp ggp ipencap st egp igp pup hmp xns-idp rdp iso-tp4 xtp ddp idpr-cmtp ipv6 \
    ipv6-route ipv6-frag idrp rsvp gre esp ah skip ipv6-nonxt ipv6-opts rspf vmtp eigrp ospf ax.25 ipip etherip encap \
    pim ipcomp vrrp l2tp isis fc mobility-header mpls-in-ip manet hip shim6 wesp rohc";

fn among(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|own| own == word)
}

pub(super) fn params() -> Vec<Param> {
    vec![
        name_param("action", 20),
        text("comment"),
        text("dest").format(addresses).max_len(512),
        text("dport").format(ports),
        int("enable").min(0),
        text("icmp-type").format(formats::anything),
        text("iface").format(super::super::network::interface_name).min_len(2).max_len(20),
        options::log_level("log"),
        text("macro").max_len(128),
        text("proto").format(protocol),
        text("source").format(addresses).max_len(512),
        text("sport").format(ports),
        one_of("type", "in out forward group"),
    ]
}

fn protocol(value: &str) -> formats::Verdict {
    let named = [WITH_PORTS, ICMP, OTHER_PROTOCOLS].iter().any(|list| among(list, value));
    formats::ensure(named || value.is_empty() || value.parse::<u8>().is_ok(), || {
        format!("unknown protocol '{value}'")
    })
}

/// Any lower-case word passes for the name of a service.
fn ports(value: &str) -> formats::Verdict {
    let mut count = 0;
    for item in value.split(',').filter(|_| !value.is_empty()) {
        let number = |port: &str| port.parse::<u16>().map_err(|_| format!("invalid port '{port}'"));
        match item.split_once(':') {
            Some((low, high)) if number(low)? > number(high)? => {
                return Err(format!(
                    "backwards range '{item}' not allowed, did you mean '{high}:{low}'?"
                ));
            }
            Some(_) => count += 2,
            None if formats::is_identifier(item, "-") && item == item.to_lowercase() => {}
            None => count += number(item).map(|_| 1)?,
        }
    }
    formats::ensure(count <= 15, || "too many entries in port list (> 15 numbers)".into())
}

fn addresses(value: &str) -> formats::Verdict {
    if value.is_empty() || value.starts_with('+') || alias_name(value).is_some() {
        return Ok(());
    }
    formats::ensure(!(value.contains(',') && value.contains('-')), || {
        "you can't use a range in a list".into()
    })?;
    value.split([',', '-']).try_for_each(|item| {
        formats::ensure(network(item.trim()).is_some(), || format!("invalid IP address: {item}"))
    })
}

/// Also spells the macro as the server does, and notes the IP version.
pub(super) fn verify(open: &Open, rule: &mut Fields) -> Result<()> {
    verify_action(open, rule)?;
    if let Some(name) = rule.get_mut("macro") {
        let known = MACROS.split_whitespace().find(|known| known.eq_ignore_ascii_case(name));
        *name =
            known.ok_or_else(|| Failure::param("macro", format!("unknown macro '{name}'")))?.into();
    }
    verify_ports(rule)?;
    let mut versions = BTreeSet::new();
    let protocol = rule.get("proto").filter(|protocol| among(ICMP, protocol));
    versions.extend(protocol.map(|protocol| if protocol == "icmp" { 4 } else { 6 }));
    for (side, value) in
        ["source", "dest"].into_iter().filter_map(|side| Some((side, rule.get(side)?)))
    {
        versions.extend(versions_of(open, value).map_err(|text| Failure::param(side, text))?);
        if versions.len() > 1 {
            return Err(Failure::param(side, "detected mixed ipv4/ipv6 addresses in rule"));
        }
    }
    rule.remove("ipversion");
    rule.extend(versions.first().map(|version| ("ipversion".into(), version.to_string())));
    // The file keeps nothing else of a reference to a group.
    if rule["type"] == "group" {
        rule.retain(|name, _| among("type action iface comment enable", name));
    }
    Ok(())
}

fn verify_action(open: &Open, rule: &Fields) -> Result<()> {
    let (level, types) = match open.site {
        Site::Cluster if open.args.get("group").is_some() => ("group", "in out forward"),
        Site::Cluster => ("cluster", "in out forward group"),
        Site::Node => ("host", "in out forward group"),
        Site::Guest(GuestKind::Qemu) => ("vm", "in out group"),
        Site::Guest(GuestKind::Lxc) => ("ct", "in out group"),
        Site::Vnet => ("vnet", "forward group"),
    };
    let get = |name| rule.get(name).map_or("", String::as_str);
    let is_nic = |name: &str| name.strip_prefix("net").is_some_and(formats::is_digits);
    let (name, text) = match (get("type"), get("action"), get("iface")) {
        (kind, ..) if !among(types, kind) => {
            ("type", format!("invalid rule type '{kind}' for rule_env '{level}'"))
        }
        ("forward", "REJECT", _) => {
            ("action", "cannot define REJECT rules on forward chain".into())
        }
        (kind, action, _) if kind != "group" && !among("ACCEPT DROP REJECT", action) => {
            ("action", format!("unknown action '{action}'"))
        }
        (.., "") => return Ok(()),
        _ if among("group vnet", level) => {
            ("type", "parameter -i not allowed for this rule type".into())
        }
        (.., interface) if among("vm ct", level) && !is_nic(interface) => {
            ("iface", r"value does not match the regex pattern 'net\d+'".into())
        }
        _ => return Ok(()),
    };
    Err(Failure::param(name, text))
}

fn verify_ports(rule: &Fields) -> Result<()> {
    let protocol = rule.get("proto").map_or("", String::as_str);
    let is_icmp = among(ICMP, protocol);
    for name in ["dport", "icmp-type", "sport"].into_iter().filter(|name| rule.contains_key(*name))
    {
        if protocol.is_empty() || name == "icmp-type" && !is_icmp {
            return Err(Failure::param(
                "proto",
                format!("missing property - '{name}' requires this property"),
            ));
        }
        if !(among(WITH_PORTS, protocol) || is_icmp && name != "sport") {
            return Err(Failure::param(
                name,
                format!("protocol '{protocol}' does not support ports"),
            ));
        }
    }
    Ok(())
}

/// The IP versions of a source or destination, whose aliases and IP sets must exist.
fn versions_of(open: &Open, value: &str) -> Result<Vec<u8>, String> {
    if let Some(set) = value.strip_prefix('+').filter(|set| !set.starts_with("sdn/")) {
        let name = alias_name(set).ok_or_else(|| format!("invalid ipset name '{value}'"))?;
        let exists = open.own.ipsets.contains_key(name) || open.cluster.ipsets.contains_key(name);
        return if exists { Ok(Vec::new()) } else { Err(format!("no such ipset '{name}'")) };
    }
    let listed = match alias_name(value) {
        Some(_) => resolve(open, value).ok_or_else(|| format!("no such alias '{value}'"))?,
        None => value,
    };
    Ok(listed.split(',').filter(|item| !item.starts_with('+')).map(ip_version).collect())
}
