//! What a VM's cloud-init options come to: the image's files, and what the guest boots with.

use ipnet::Ipv4Net;
use percent_encoding::percent_decode_str;

use super::devices::{self, IPCONFIG};
use super::drive::{Drive, drives};
use super::options::{self, Right};
use super::{VM, edit_vm, family, vm};
use crate::machines::{Boot, DataId, GATEWAY};
use crate::routes::prelude::*;

pub(super) fn routes() -> Vec<Route> {
    const PATH: &str = "/nodes/{node}/qemu/{vmid}/cloudinit";
    vec![
        get(PATH, changes).needs(VM, &["VM.Audit"]),
        put(PATH, regenerate).needs(VM, &["VM.Config.Cloudinit"]),
        get("/nodes/{node}/qemu/{vmid}/cloudinit/dump", dump)
            .needs(VM, &["VM.Audit"])
            .params([one_of("type", "user network meta").required()]),
    ]
}

pub(super) fn has_drive(guest: &Guest) -> bool {
    drives(&guest.config).iter().any(Drive::is_cloud_init)
}

fn key_lines(encoded: &str) -> Vec<String> {
    let text = percent_decode_str(encoded).decode_utf8_lossy();
    text.lines().filter(|line| !line.trim().is_empty()).map(str::to_owned).collect()
}

pub(super) fn check_keys(encoded: &str) -> Result<()> {
    crate::routes::guests::check_keys(&percent_decode_str(encoded).decode_utf8_lossy())
}

/// SHA-256 crypt with a new salt, unless it is a hash already.
pub(super) fn hashed(password: &str) -> String {
    if ["$1$", "$5$", "$6$", "$2a$", "$2y$"].iter().any(|scheme| password.starts_with(scheme)) {
        return password.to_owned();
    }
    crypt(password, &new_uuid()[..8])
}

fn crypt(password: &str, salt: &str) -> String {
    const ALPHABET: &[u8] = b"./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    let hash = sha_crypt::sha256_crypt(
        password.as_bytes(),
        salt.as_bytes(),
        sha_crypt::Params::RECOMMENDED,
    );
    // The format prints the bytes in shuffled triples, low bits first.
    let triples =
        (0..10).map(|group| [0, 10, 20].map(|step| usize::from(hash[(group * 21 + step) % 30])));
    let words = triples
        .chain([[0, hash[31].into(), hash[30].into()]])
        .map(|[high, middle, low]| high << 16 | middle << 8 | low);
    let digits =
        words.flat_map(|word| [0, 6, 12, 18].map(|shift| char::from(ALPHABET[word >> shift & 63])));
    format!("$5${salt}${}", digits.take(43).collect::<String>())
}

fn host_and_domain_name(guest: &Guest) -> (String, String) {
    let name = guest.get("name").map_or_else(|| format!("VM{}", guest.vmid), str::to_owned);
    match (name.split_once('.'), guest.get("searchdomain")) {
        (Some((host, _)), _) => (host.to_owned(), name.clone()),
        (None, Some(domain)) => (name.clone(), format!("{name}.{domain}")),
        (None, None) => (name.clone(), name),
    }
}

/// What cloud-init tells the guest about the network device in a slot.
pub(super) fn addressing(guest: &Guest, slot: &str) -> Fields {
    IPCONFIG.read(
        guest
            .get(&slot.replace("net", "ipconfig"))
            .filter(|_| has_drive(guest))
            .unwrap_or_default(),
    )
}

/// Without a cloud-init drive the options reach nobody, and the image keeps its defaults.
pub(super) fn boot(cx: &mut Cx, guest: &Guest, data: DataId) -> Boot {
    let configured = has_drive(guest);
    let option = |name| guest.get(name).filter(|value| configured && !value.trim().is_empty());
    let link = devices::nics(&guest.config)
        .next()
        .filter(|(_, nic)| nic.get("link_down").is_none_or(|down| down == "0"));
    let (address, gateway) = link.map_or((None, None), |(slot, _)| {
        let addressing = addressing(guest, slot);
        match addressing.get("ip").and_then(|address| address.parse().ok()) {
            Some(address) => {
                (Some(address), addressing.get("gw").and_then(|gateway| gateway.parse().ok()))
            }
            None => (Some(cx.guests.lease(guest.vmid)), Some(GATEWAY)),
        }
    });
    Boot {
        vmid: guest.vmid,
        data,
        hostname: if configured { host_and_domain_name(guest).0 } else { "localhost".into() },
        user: option("ciuser").map(str::to_owned),
        password: option("cipassword").map(str::to_owned),
        keys: key_lines(option("sshkeys").unwrap_or_default()),
        address,
        gateway,
    }
}

fn changes(cx: &mut Cx, args: &Args) -> Result<Value> {
    let guest = vm(cx, args.vmid())?;
    let is_listed = |name: &str| {
        family(name) != "ipconfig"
            && options::find(name).is_some_and(|option| option.right == Right::CloudInit)
    };
    let entry = |name: &String| {
        let [now, before] =
            [guest.config.get(name), guest.stale_cloud_init.get(name).and_then(Option::as_ref)]
                .map(|value| value.map(|value| options::render(name, value)));
        match (guest.stale_cloud_init.contains_key(name) && has_drive(guest), before, now) {
            (true, None, now) => Some(json!({ "key": name, "pending": now })),
            (true, Some(_), None) => Some(json!({ "key": name, "delete": 1 })),
            (_, _, now) if !is_listed(name) || now.is_none() => None,
            (true, before, now) => Some(json!({ "key": name, "value": before, "pending": now })),
            (false, _, now) => Some(json!({ "key": name, "value": now })),
        }
    };
    let removed = guest.stale_cloud_init.keys().filter(|name| guest.get(name).is_none());
    Ok(guest.config.keys().chain(removed).filter_map(entry).collect())
}

fn regenerate(cx: &mut Cx, args: &Args) -> Result<Value> {
    cx.locked(Lock::vm(args.vmid()), |cx| {
        let guest = edit_vm(cx, args.vmid())?;
        guest.require_unlocked()?;
        guest.stale_cloud_init.clear();
        Ok(Value::Null)
    })
}

fn dump(cx: &mut Cx, args: &Args) -> Result<Value> {
    let guest = vm(cx, args.vmid())?;
    let is_nocloud = guest
        .get("citype")
        .map_or(!devices::is_windows(guest.get("ostype")), |kind| kind == "nocloud");
    let may_see_password = cx.may(&rights::acl_path(guest.vmid), "VM.Config.Cloudinit");
    let lines = match args.text("type") {
        "user" => user_data(guest, may_see_password),
        _ if !is_nocloud => {
            return Err(Failure::unmodelled("network and meta data other than NoCloud"));
        }
        "network" => network_data(cx, guest),
        _ => vec![format!(
            "instance-id: {}",
            digest(&(user_data(guest, true), network_data(cx, guest)))
        )],
    };
    Ok((lines.join("\n") + "\n").into())
}

fn user_data(guest: &Guest, show_password: bool) -> Vec<String> {
    let (host, full_name) = host_and_domain_name(guest);
    let is_root = guest.get("ciuser") == Some("root");
    let keys = |encoded| {
        key_lines(encoded)
            .iter()
            .fold("ssh_authorized_keys:".to_owned(), |text, key| text + "\n  - " + key)
    };
    let sections = [
        Some(format!("#cloud-config\nhostname: {host}\nmanage_etc_hosts: true\nfqdn: {full_name}")),
        guest.get("ciuser").map(|user| format!("user: {user}")),
        is_root.then(|| "disable_root: False".into()),
        guest.get("cipassword").map(|password| {
            format!("password: {}", if show_password { password } else { "**********" })
        }),
        guest.get("sshkeys").map(keys),
        Some("chpasswd:\n  expire: False".into()),
        (!is_root).then(|| "users:\n  - default".into()),
        (guest.get("ciupgrade") != Some("0")).then(|| "package_upgrade: true".into()),
    ];
    sections.into_iter().flatten().collect()
}

fn network_data(cx: &Cx, guest: &Guest) -> Vec<String> {
    let mut lines = vec!["version: 1\nconfig:".to_owned()];
    for (slot, nic) in devices::nics(&guest.config) {
        let Some(addressing) = guest.get(&slot.replace("net", "ipconfig")) else { continue };
        let (name, mac) = (
            slot.replace("net", "eth"),
            nic.get("macaddr").map(|mac| mac.to_lowercase()).unwrap_or_default(),
        );
        lines.push(format!(
            "    - type: physical\n      name: {name}\n      mac_address: '{mac}'\n      subnets:"
        ));
        lines.extend(
            subnets(&IPCONFIG.read(addressing)).into_iter().map(|line| format!("      {line}")),
        );
    }
    lines.push("    - type: nameserver".into());
    let dns = &cx.own_node().dns;
    for (heading, option, prefix) in
        [("address", "nameserver", "dns"), ("search", "searchdomain", "search")]
    {
        let from_node = || {
            dns.iter()
                .filter(|(key, _)| key.starts_with(prefix))
                .map(|(_, value)| value.as_str())
                .collect()
        };
        let items: Vec<_> =
            guest.get(option).map_or_else(from_node, |value| value.split_whitespace().collect());
        lines.extend((!items.is_empty()).then(|| format!("      {heading}:")));
        lines.extend(items.iter().map(|item| format!("      - '{item}'")));
    }
    lines
}

fn subnets(addressing: &Fields) -> Vec<String> {
    let mut lines = Vec::new();
    for (suffix, dhcp) in [("", "dhcp4"), ("6", "dhcp6")] {
        match addressing
            .get(&format!("ip{suffix}"))
            .map(String::as_str)
            .or(addressing.is_empty().then_some("dhcp"))
        {
            None => {}
            Some("dhcp") => lines.push(format!("- type: {dhcp}")),
            Some("auto") => lines.push("- type: ipv6_slaac".into()),
            Some(address) => {
                lines.push(format!("- type: static{suffix}"));
                match address.parse::<Ipv4Net>() {
                    Ok(net) => lines.extend([
                        format!("  address: '{}'", net.addr()),
                        format!("  netmask: '{}'", net.netmask()),
                    ]),
                    Err(_) => lines.push(format!("  address: '{address}'")),
                }
                lines.extend(
                    addressing
                        .get(&format!("gw{suffix}"))
                        .map(|gateway| format!("  gateway: '{gateway}'")),
                );
            }
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_hash_is_that_of_openssl_passwd() {
        assert_eq!(
            super::crypt("pässword", "a1b2c3d4"),
            "$5$a1b2c3d4$/LSMuKJ0pQJT4J2fBIstnGK72EJH.wS8kBQJeovvKq7"
        );
    }
}
