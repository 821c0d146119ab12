//! Small files that stand for more than any machine holds are refused, with a cap on memory.

use std::fmt::Write;
use std::process::Command;

use crate::support::{Project, Run, STEAD};

/// With 2 GiB of data at most, where the system enforces that.
fn refused(files: &[(&str, &str)], args: &[&str], message: &str) {
    let project = Project::new();
    for (name, text) in files {
        project.write(name, text);
    }
    let mut capped = Command::new("/bin/sh");
    capped.args(["-c", r#"ulimit -d 2097152; exec "$@""#, "sh", STEAD]).args(args);
    let run = Run::of(capped.current_dir(project.root()).env_clear().env("PATH", "/usr/bin:/bin"));
    assert!(matches!(run.code, Some(1..=5)), "{run}");
    assert!(run.stdout.len() + run.stderr.len() < 100_000, "{message}");
    run.says(message);
}

/// Lines made of `pattern`, in which `N` counts from 1 and `M` from 0.
fn chain(pattern: &str, length: usize) -> String {
    (1..=length).fold(String::new(), |mut text, n| {
        let line = pattern.replace('N', &n.to_string()).replace('M', &(n - 1).to_string());
        let _ = writeln!(text, "{line}");
        text
    })
}

fn plan(text: &str, message: &str) {
    refused(&[("main.tf", text)], &["plan"], message);
}

fn template(text: &str, message: &str) {
    let play = serde_json::json!([{
        "hosts": "localhost", "gather_facts": false, "tasks": [{"debug": {"msg": text}}],
    }]);
    refused(&[("site.yml", &play.to_string())], &["playbook", "site.yml"], message);
}

#[test]
fn values_that_double() {
    for (first, next) in [("[1]", "[local.aM, local.aM]"), ("\"x\"", "\"${local.aM}${local.aM}\"")]
    {
        let locals = chain(&format!("aN = {next}"), 60);
        plan(&format!("locals {{\na0 = {first}\n{locals}}}\n"), "the value would be over");
    }
    let wide = r#"format("%1000000s", "")"#;
    for call in [format!("replace({wide}, \" \", {wide})"), format!("join({wide}, range(1000))")] {
        plan(&format!("output \"o\" {{ value = {call} }}"), "the value would be over");
    }
    let grow = |rounds, next| {
        let start = "{% set n = namespace(v=[1]) %}";
        format!(
            "{start}{{% for _ in range({rounds}) %}}{next}{{% endfor %}}{{{{ n.v | to_json }}}}"
        )
    };
    template(&grow(60, "{% set n.v = [n.v, n.v] %}"), "holds more than");
    template(&grow(60, "{{ n.v.append(n.v) }}"), "holds more than");
    template(&grow(100_000, "{% set n.v = [n.v] %}"), "nested more than 500");
    template(&grow(100_000, "{% set n.v = dict(n) %}"), "nested more than 500");
}

#[test]
fn text_that_is_repeated_for_each_line() {
    let (lines, wide) = ("('a\n' * 100000)", "' ' * 100000");
    template(&format!("{{{{ {lines} | indent({wide}) }}}}"), "over 256 MiB");
    template(&format!("{{{{ {lines} | wordwrap(wrapstring={wide}) }}}}"), "over 256 MiB");
    template(&format!("{{{{ {lines} | comment(decoration={wide}) }}}}"), "over 256 MiB");
    template(&format!("{{{{ ({wide}).join({lines}) }}}}"), "over 256 MiB");
    template(&format!("{{{{ 'a'.center(100000, {wide}) }}}}"), "one character");
    template("{{ range(100000) | to_json(indent=100000) }}", "`indent` is over");
}

#[test]
fn blocks_that_multiply() {
    let inner = "resource \"terraform_data\" \"a\" {\ncount = 10000\n}\n";
    let outer = "module \"m\" {\nsource = \"./m\"\ncount = 10000\n}\n";
    refused(&[("main.tf", outer), ("m/main.tf", inner)], &["plan"], "more than 1000000 instances");

    let calls = |to: usize| chain(&format!("module \"mN\" {{ source = \"../m{to}\" }}"), 4);
    let modules: Vec<_> = (0..20).map(|at| (format!("m{at}/main.tf"), calls(at + 1))).collect();
    let files: Vec<_> = modules.iter().map(|(name, text)| (&**name, &**text)).collect();
    refused(&files, &["-chdir=m0", "plan"], "more than 10000 modules");
}

#[test]
fn inventories_that_multiply() {
    let list = ["inventory", "-i", "hosts", "--list"];
    refused(&[("hosts", "a\nb\nh[1:999999]\n")], &list, "more than 1000000 hosts");
    let diamonds = chain("[aM:children]\naN\nbN\n[bM:children]\naN\nbN", 40) + "[a40]\n[b40]\n";
    refused(
        &[("hosts", &diamonds)],
        &["inventory", "-i", "hosts", "--graph"],
        "the graph has more",
    );
}

#[test]
fn deep_and_endless_files() {
    plan(&("a {\n".repeat(50_000) + &"}\n".repeat(50_000)), "nested more than 128");
    let lines = r#"join("\n", range(1024))"#;
    plan(&format!(r#"output "o" {{ value = indent(1000000, {lines}) }}"#), "256 MiB of text");
    plan(r#"output "o" { value = formatlist("%1000000d", range(1024)) }"#, "256 MiB of text");
    plan(r#"output "o" { value = file("/dev/zero") }"#, "over 256 MiB");
    template("{{ lookup('file', '/dev/zero') }}", "over 256 MiB");
    let brackets = "[".repeat(200_000);
    refused(&[("site.yml", &brackets)], &["playbook", "site.yml"], "invalid YAML");
}
