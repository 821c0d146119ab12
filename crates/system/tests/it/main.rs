//! The modules, on a local shell. `cargo xtask conformance hosts/modules` compares them with Ansible's.
#![cfg(test)]

use stead_template::dict;
use stead_workbench::{Bench, hostile};

fn bench() -> Bench {
    Bench::with(stead_system::register)
}

#[test]
fn names_and_values_are_data() {
    hostile(|name, value| {
        let (bench, value) = (bench(), value.trim());
        // These would start a comment or an option, or leave the line empty.
        let word = format!("x{value}");
        bench.stand_in("sysctl", "");
        let setting =
            dict! { "name" => "a.b", "value" => &word, "sysctl_file" => name, "reload" => false };
        bench.converge_with("sysctl", &setting);
        assert_eq!(bench.read(name), format!("a.b={word}\n"));

        let fstab = format!("{name}.fstab");
        let entry = dict! { "path" => name, "src" => name, "fstype" => "none", "fstab" => &fstab, "state" => "present" };
        bench.converge_with("mount", &entry);
        assert_eq!(bench.read(&fstab).split_whitespace().count(), 6);

        let list = format!("{name}.list");
        bench
            .converge_with("kernel_blacklist", &dict! { "name" => "m", "blacklist_file" => &list });
        assert_eq!(bench.read(&list), "blacklist m\n");

        bench.stand_in("crontab", r#"case "$*" in *-l*) cat table 2>/dev/null ;; *) for f; do :; done; cat "$f" >table ;; esac; exit 0"#);
        bench.converge_with("cron", &dict! { "name" => &word, "job" => &word });
        assert_eq!(bench.read("table"), format!("#Ansible: {word}\n* * * * * {word}\n"));
    });
}

#[test]
fn a_value_cannot_add_a_line() {
    let bench = bench();
    bench.stand_in("sysctl", "");
    for (module, task) in [
        ("sysctl", r#"name: a, value: "1\nb=2", sysctl_file: f"#),
        ("sudoers", r#"name: a, user: "u\nALL", commands: ALL, sudoers_path: ."#),
        ("cron", r#"name: "a\nb", job: j, cron_file: ./f, user: u"#),
        ("kernel_blacklist", r#"name: "a\nb", blacklist_file: f"#),
    ] {
        let said = bench.refusal(module, task);
        assert!(said.contains("line"), "{module}: {said}");
    }
}

/// No test host has SELinux, so its programs are stand-ins that follow their manuals.
#[test]
fn selinux_is_set_now_and_for_the_next_boot() {
    let bench = bench();
    bench.write("config", "# note\nSELINUX=enforcing\nSELINUXTYPE=targeted\n");
    bench.stand_in("getenforce", "cat mode 2>/dev/null || echo Enforcing");
    bench.stand_in("setenforce", "echo Permissive >mode");
    bench.converge("selinux", "state: permissive, policy: targeted, configfile: config");
    assert_eq!(bench.read("config"), "# note\nSELINUX=permissive\nSELINUXTYPE=targeted\n");
    assert_eq!(bench.calls("setenforce"), [["0"]]);
    let off = bench.converge("selinux", "state: disabled, configfile: config");
    assert_eq!(off.report.fields.get("reboot_required"), Some(&true.into()));

    bench.stand_in("getsebool", r#"echo "$1 --> $(cat boolean 2>/dev/null || echo off)""#);
    bench.stand_in("setsebool", r#"echo "$2" >boolean"#);
    bench.converge("seboolean", "name: httpd_can_network_connect, state: true");
    assert_eq!(bench.calls("setsebool"), [["httpd_can_network_connect", "on"]]);
}

/// No test host may load a module, so `modprobe` is a stand-in.
#[test]
fn a_kernel_module_gets_its_parameters_as_words() {
    let bench = bench();
    bench.stand_in("modprobe", "");
    assert!(bench.succeed("modprobe", &dict! { "name" => "none_such" }, true).changed);
    assert!(bench.calls("modprobe").is_empty());
    bench.result("modprobe", r#"name: none_such, params: "a=1 b='$(touch ran)'""#);
    bench.result("modprobe", "name: none_such, state: absent");
    assert_eq!(bench.calls("modprobe"), [["none_such", "a=1", "b=$(touch ran)"]]);
}
