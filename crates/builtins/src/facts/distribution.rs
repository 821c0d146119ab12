use stead_template::{Dict, dict};

use super::Probe;

/// The `ID` of os-release, and Ansible's names for the distribution and its family.
const KNOWN: &[(&str, &str, &str)] = &[
    ("almalinux", "AlmaLinux", "RedHat"),
    ("alpine", "Alpine", "Alpine"),
    ("amzn", "Amazon", "RedHat"),
    ("arch", "Archlinux", "Archlinux"),
    ("centos", "CentOS", "RedHat"),
    ("debian", "Debian", "Debian"),
    ("fedora", "Fedora", "RedHat"),
    ("gentoo", "Gentoo", "Gentoo"),
    ("kali", "Kali", "Debian"),
    ("linuxmint", "Linux Mint", "Debian"),
    ("nixos", "NixOS", "NixOS"),
    ("ol", "OracleLinux", "RedHat"),
    ("opensuse-leap", "openSUSE Leap", "Suse"),
    ("opensuse-tumbleweed", "openSUSE Tumbleweed", "Suse"),
    ("openwrt", "OpenWrt", "OpenWrt"),
    ("raspbian", "Debian", "Debian"),
    ("rhel", "RedHat", "RedHat"),
    ("rocky", "Rocky", "RedHat"),
    ("sles", "SLES", "Suse"),
    ("ubuntu", "Ubuntu", "Debian"),
];

pub(super) fn distribution(probe: &Probe<'_>) -> Dict {
    let facts = |name: &str, family: &str, version: &str, release: &str| {
        dict! {
            "distribution" => name,
            "os_family" => family,
            "distribution_version" => version,
            "distribution_major_version" => version.split('.').next(),
            "distribution_release" => release,
        }
    };
    if let Some(version) = probe.text("macos").lines().next() {
        return facts("MacOSX", "Darwin", version, probe.uname()[2]);
    }
    let file = ["/etc/os-release", "/usr/lib/os-release"]
        .into_iter()
        .find(|path| probe.line(path).is_some());
    let field = |name| probe.setting(file?, name).filter(|value| !value.is_empty());
    let known = |id: &str| KNOWN.iter().find(|(known, ..)| *known == id);

    let id = field("ID").unwrap_or_default();
    let name = known(id).map(|known| known.1).or(field("NAME")).unwrap_or("OtherLinux");
    let mut relatives = [id].into_iter().chain(field("ID_LIKE").unwrap_or_default().split(' '));
    let family = relatives.find_map(known).map_or(name, |known| known.2);
    // Debian keeps its point release elsewhere.
    let point_release =
        probe.line("/etc/debian_version").filter(|text| name == "Debian" && text.contains('.'));
    let version = point_release.or(field("VERSION_ID")).unwrap_or("NA");
    let in_brackets = || field("VERSION")?.split_once('(')?.1.strip_suffix(')');
    let release = match name {
        "Fedora" => "",
        _ => field("VERSION_CODENAME").or_else(in_brackets).unwrap_or("NA"),
    };
    let mut facts = facts(name, family, version, release);
    let (path, variety) = match (name, family) {
        ("Amazon", _) => ("/etc/os-release", name),
        ("OracleLinux", _) => ("/etc/oracle-release", name),
        (_, "RedHat") => ("/etc/redhat-release", family),
        (_, "Alpine") => ("/etc/alpine-release", family),
        (_, "Archlinux") => ("/etc/arch-release", family),
        (_, "Suse") => ("/etc/os-release", "SUSE"),
        _ => ("/etc/os-release", if family == "Debian" { family } else { "NA" }),
    };
    facts.extend(dict! {
        "distribution_file_parsed" => file.is_some(), "distribution_file_path" => path,
        "distribution_file_variety" => variety, "distribution_cpe_name" => field("CPE_NAME"),
    });
    facts.extend(point_release.map(|text| ("distribution_minor_version", text.split('.').nth(1))));
    facts
}

pub(super) fn lsb(probe: &Probe<'_>) -> Dict {
    let names = [
        ("Distributor ID", "id"),
        ("Description", "description"),
        ("Release", "release"),
        ("Codename", "codename"),
    ];
    let mut lsb = Dict::new();
    for (label, value) in probe.text("lsb").lines().filter_map(|line| line.split_once(':')) {
        lsb.extend(
            names.iter().find(|(known, _)| *known == label).map(|(_, name)| (*name, value.trim())),
        );
        if label == "Release" {
            lsb.insert("major_release", value.trim().split('.').next());
        }
    }
    dict! { "lsb" => lsb }
}
