//! The small subsets.

use stead_host::is_identifier;
use stead_template::{Dict, List, Value, dict};

use super::Probe;
use crate::accounts::Account;
use crate::remote::split_words;

pub(super) fn platform(probe: &Probe<'_>) -> Dict {
    let [system, node, kernel, machine] = probe.uname();
    let fqdn = Some(probe.text("fqdn")).filter(|name| !name.is_empty()).unwrap_or(node);
    let by_machine = if machine.contains("64") { "64" } else { "32" };
    let bits = Some(probe.text("bits")).filter(|bits| !bits.is_empty()).unwrap_or(by_machine);
    let is_i386 = machine.starts_with('i') && machine.ends_with("86");
    let mut facts = dict! {
        "system" => system,
        "kernel" => kernel,
        "kernel_version" => probe.text("uname").lines().nth(1),
        "machine" => machine,
        "architecture" => if is_i386 { "i386" } else { machine },
        "userspace_bits" => bits,
        "nodename" => node,
        "hostname" => node.split('.').next(),
        "fqdn" => fqdn,
        "domain" => fqdn.split_once('.').map_or("", |(_, domain)| domain),
    };
    if is_i386 || machine == "x86_64" {
        facts.insert("userspace_architecture", if bits == "64" { "x86_64" } else { "i386" });
    }
    facts.extend(probe.line("/etc/machine-id").map(|id| ("machine_id", id)));
    facts
}

/// Of the interpreter that Ansible would have run on, if there is one.
pub(super) fn python(probe: &Probe<'_>) -> Dict {
    let Some((executable, text)) = probe.text("python").split_once("\nPython ") else {
        return Dict::new();
    };
    let numbers = text.split(|c: char| !c.is_ascii_digit()).take(3);
    let mut parts: Vec<Value> =
        numbers.map_while(|it| it.parse::<i64>().ok()).map(Value::from).collect();
    parts.extend(["final".into(), 0.into()]);
    let names = ["major", "minor", "micro", "releaselevel", "serial"];
    let python = dict! {
        "executable" => executable, "type" => "cpython",
        "version" => names.into_iter().zip(&parts).collect::<Dict>(), "version_info" => parts.clone(),
    };
    dict! { "python" => python, "python_version" => text }
}

pub(super) fn systemd(probe: &Probe<'_>) -> Dict {
    let described = probe.text("systemd").split_once('\n').map(|(title, features)| {
        let version = title.split(' ').nth(1).and_then(|number| number.parse::<i64>().ok());
        ("systemd", dict! { "version" => version, "features" => features })
    });
    described.into_iter().collect()
}

pub(super) fn chroot(probe: &Probe<'_>) -> Dict {
    dict! { "is_chroot" => !probe.text("chroot").is_empty() }
}

pub(super) fn capabilities(probe: &Probe<'_>) -> Dict {
    let current = probe.text("caps").lines().find_map(|line| line.strip_prefix("Current: "));
    let (held, enforced): (Value, _) = match current.map(str::trim) {
        None => ("N/A".into(), "N/A"),
        Some("=ep") => (List::new().into(), "False"),
        Some(text) => {
            (text.split('=').nth(1).unwrap_or_default().split(',').map(str::trim).collect(), "True")
        }
    };
    dict! { "system_capabilities" => held, "system_capabilities_enforced" => enforced }
}

pub(super) fn date_time(probe: &Probe<'_>) -> Dict {
    let mut fields = probe.text("date").split('|');
    let [epoch, year, month, day, hour, minute, second, weekday, number, week, zone, offset, nanos] =
        std::array::from_fn(|_| fields.next().unwrap_or_default());
    // Not every `date` knows `%N`.
    let micros = nanos.get(..6).filter(|digits| digits.parse::<u32>().is_ok()).unwrap_or("000000");
    let utc = jiff::Timestamp::from_second(epoch.parse().unwrap_or_default()).unwrap_or_default();
    let utc = utc.strftime("%Y-%m-%dT%H:%M:%S");
    let basic = format!("{year}{month}{day}T{hour}{minute}{second}");
    let zones = probe.text("zones").lines().filter_map(|line| line.split_once(' '));
    let summer = zones.max_by_key(|(offset, _)| offset.parse::<i32>().ok());
    let date_time = dict! {
        "year" => year, "month" => month, "day" => day,
        "hour" => hour, "minute" => minute, "second" => second,
        "weekday" => weekday, "weekday_number" => number, "weeknumber" => week,
        "epoch" => epoch, "epoch_int" => epoch, "tz" => zone, "tz_dst" => summer.map_or(zone, |(_, name)| name), "tz_offset" => offset,
        "date" => format!("{year}-{month}-{day}"),
        "time" => format!("{hour}:{minute}:{second}"),
        "iso8601" => format!("{utc}Z"),
        "iso8601_micro" => format!("{utc}.{micros}Z"),
        "iso8601_basic" => format!("{basic}{micros}"),
        "iso8601_basic_short" => basic,
    };
    dict! { "date_time" => date_time }
}

/// A line that does not start with a name and `=` goes on with the value before it.
pub(super) fn env(probe: &Probe<'_>) -> Dict {
    let mut variables: Vec<(&str, String)> = Vec::new();
    for line in probe.sections.get("env").unwrap_or_default().lines() {
        match (line.split_once('=').filter(|(name, _)| is_identifier(name)), variables.last_mut()) {
            (Some((name, value)), _) => variables.push((name, value.to_owned())),
            (None, Some((_, value))) => value.extend(["\n", line]),
            (None, None) => {}
        }
    }
    dict! { "env" => variables.into_iter().collect::<Dict>() }
}

pub(super) fn user(probe: &Probe<'_>) -> Dict {
    // uid=0(root) gid=0(root) euid=…
    let field = |name: &str| probe.text("id").split(' ').find_map(|word| word.strip_prefix(name));
    let id = |name| field(name)?.split('(').next()?.parse::<u32>().ok();
    let mut facts = dict! {
        "user_id" => field("uid=").and_then(|text| text.split(['(', ')']).nth(1)),
        "user_uid" => id("uid="),
        "user_gid" => id("gid="),
        "user_dir" => probe.text("env").lines().find_map(|line| line.strip_prefix("HOME=")),
        "real_user_id" => id("uid="),
        "real_group_id" => id("gid="),
        "effective_user_id" => id("euid=").or(id("uid=")),
        "effective_group_id" => id("egid=").or(id("gid=")),
    };
    if let Some(account) = Account::parse(probe.text("account")) {
        facts.extend(dict! {
            "user_id" => account.name, "user_uid" => account.uid, "user_gid" => account.gid,
            "user_gecos" => account.comment, "user_dir" => account.home, "user_shell" => account.shell,
        });
    }
    facts
}

pub(super) fn pkg_mgr(probe: &Probe<'_>) -> Dict {
    dict! { "pkg_mgr" => Some(probe.text("manager")).filter(|name| !name.is_empty()).unwrap_or("unknown") }
}

pub(super) fn service_mgr(probe: &Probe<'_>) -> Dict {
    let manager = match probe.line("/proc/1/comm") {
        _ if probe.uname()[0] == "Darwin" => "launchd",
        Some("openrc-init") => "openrc",
        Some(name @ ("systemd" | "runit" | "procd")) => name,
        _ if probe.has_path("/run/systemd/system") => "systemd",
        _ if probe.has_path("/sbin/openrc") => "openrc",
        _ if probe.text("init").ends_with("systemd") => "systemd",
        _ if probe.has_path("/etc/init.d") => "sysvinit",
        _ => "service",
    };
    dict! { "service_mgr" => manager }
}

pub(super) fn apparmor(probe: &Probe<'_>) -> Dict {
    let status =
        if probe.has_path("/sys/kernel/security/apparmor") { "enabled" } else { "disabled" };
    dict! { "apparmor" => dict! { "status" => status } }
}

pub(super) fn selinux(probe: &Probe<'_>) -> Dict {
    let selinux = match probe.line("/sys/fs/selinux/enforce") {
        None => dict! { "status" => "disabled" },
        Some(enforce) => dict! {
            "status" => "enabled",
            "mode" => if enforce == "1" { "enforcing" } else { "permissive" },
            "config_mode" => probe.setting("/etc/selinux/config", "SELINUX"),
            "type" => probe.setting("/etc/selinux/config", "SELINUXTYPE"),
        },
    };
    // Roles ask this before they use the SELinux modules, which here need no library.
    dict! { "selinux" => selinux, "selinux_python_present" => true }
}

pub(super) fn fips(probe: &Probe<'_>) -> Dict {
    dict! { "fips" => probe.line("/proc/sys/crypto/fips_enabled") == Some("1") }
}

/// A name and its value, which is true if there is none.
fn option(word: &str, separator: char) -> (&str, Value) {
    word.split_once(separator)
        .map_or((word, Value::Bool(true)), |(name, value)| (name, value.into()))
}

/// Of a repeated name, `cmdline` has the last value and `proc_cmdline` a list of them all.
pub(super) fn cmdline(probe: &Probe<'_>) -> Dict {
    let (mut last, mut all) = (Dict::new(), Dict::new());
    for word in probe.line("/proc/cmdline").and_then(split_words).unwrap_or_default() {
        let (name, value) = option(&word, '=');
        match (all.get_mut(name), &value) {
            (Some(Value::List(values)), Value::Str(_)) => values.push(&value),
            (Some(earlier), Value::Str(_)) => *earlier = [&*earlier, &value].into(),
            _ => drop(all.insert(name, &value)),
        }
        last.insert(name, value);
    }
    dict! { "cmdline" => last, "proc_cmdline" => all }
}

pub(super) fn dns(probe: &Probe<'_>) -> Dict {
    let (mut dns, mut servers, mut options) = (Dict::new(), List::new(), Dict::new());
    for line in probe.lines("/etc/resolv.conf") {
        let mut words = line.split_whitespace();
        match words.next() {
            Some("nameserver") => words.for_each(|server| servers.push(server)),
            Some("domain") => drop(dns.insert("domain", words.next())),
            Some(name @ ("search" | "sortlist")) => {
                dns.insert(name, words.collect::<Value>());
            }
            Some("options") => options.extend(words.map(|word| option(word, ':'))),
            _ => {}
        }
    }
    dns.extend((!servers.is_empty()).then_some(("nameservers", servers)));
    dns.extend((!options.is_empty()).then_some(("options", options)));
    dict! { "dns" => dns }
}

pub(super) fn ssh_pub_keys(probe: &Probe<'_>) -> Dict {
    let mut facts = Dict::new();
    for algorithm in probe.names_between("/etc/ssh/ssh_host_", "_key.pub") {
        let line = probe.line(&format!("/etc/ssh/ssh_host_{algorithm}_key.pub"));
        let mut words = line.unwrap_or_default().split(' ');
        facts.insert(format!("ssh_host_key_{algorithm}_public_keytype"), words.next());
        facts.insert(format!("ssh_host_key_{algorithm}_public"), words.next());
    }
    facts
}

/// The files of `fact_path`, each JSON or INI.
pub(super) fn local(probe: &Probe<'_>) -> Dict {
    let files = (1..u32::MAX)
        .map_while(|index| probe.sections.get(&format!("local.{index}"))?.split_once('\n'));
    let local = files.map(|(name, text)| {
        let value = serde_json::from_str::<Value>(text).ok().or_else(|| ini(text).map(Value::Dict));
        let value =
            value.unwrap_or_else(|| format!("error loading facts as JSON or ini: {name}").into());
        (name.trim_end_matches(".fact"), value)
    });
    dict! { "local" => local.collect::<Dict>() }
}

fn ini(text: &str) -> Option<Dict> {
    let mut sections: Vec<(&str, Dict)> = Vec::new();
    for line in
        text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with(['#', ';']))
    {
        if let Some(name) = line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            sections.push((name, Dict::new()));
        } else {
            let (name, value) = line.split_once(['=', ':'])?;
            sections.last_mut()?.1.insert(name.trim().to_lowercase(), value.trim());
        }
    }
    Some(sections.into_iter().collect())
}
