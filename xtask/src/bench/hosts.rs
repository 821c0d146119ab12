//! Playbooks over SSH, with each tool's default algorithms.
#![expect(clippy::print_stdout, reason = "this is the report")]

use std::io::Read;
use std::time::Duration;

use anyhow::Result;

use super::{median, peak_memory, report};
use crate::conformance::expect_changes;
use crate::rigs::HostKind;
use crate::{Check, Cmd, Context, Lab};

pub(super) const CHECKS: &[Check] = &[
    Check::new("hosts/site-on-one", |context| site(context, 1)),
    Check::new("hosts/site-on-ten", |context| site(context, 10)),
    Check::new("hosts/two-hundred", two_hundred),
    Check::new("hosts/large-copy", large_copy),
];

/// What no tool can do without: a login, and about as many looks at files as the playbook takes.
const FLOOR: &str =
    "sudo sh -c 'for i in $(seq 73); do stat /etc/passwd; sha256sum /etc/passwd; done' >/dev/null";

/// With the settings that its tuning guides ask for. It may keep its connections from one run to
/// the next.
fn ansible(lab: &Lab<'_>) -> Result<Cmd> {
    Ok(lab.ansible("ansible-playbook")?.env("ANSIBLE_PIPELINING", "1").env("ANSIBLE_FORKS", "20"))
}

fn site(context: &Context, hosts: u8) -> Result<()> {
    let own = measure(context, hosts, if hosts == 1 { 5 } else { 3 }, |lab| {
        Ok(lab.stead().arg("playbook"))
    })?;
    let plain = measure(context, hosts, 1, ansible)?;
    let mitogen = measure(context, hosts, 1, |lab| {
        let tool = ansible(lab)?.env("ANSIBLE_STRATEGY", "mitogen_linear");
        Ok(tool.env("ANSIBLE_STRATEGY_PLUGINS", context.rigs().mitogen()?))
    })?;
    for (run, what) in ["27 changes", "no change"].into_iter().enumerate() {
        let peers = [("Ansible (pipelining)", plain[run]), ("Mitogen", mitogen[run])];
        report(&format!("bench/site.yml, {hosts} hosts, {what}"), own[run], &peers);
    }
    let lab = context.lab_with_hosts(hosts, HostKind::Python)?;
    let all = format!(r#"for h in $(seq {hosts}); do ssh -nF "$0" h$h "$1" & done; wait"#);
    let floor = median(5, || {
        let logins = lab.command("sh").args(["-c", &all]).arg(lab.hosts()?.ssh_config());
        Ok(logins.arg(FLOOR).ok()?.elapsed)
    })?;
    println!("  floor: {floor:.2?}; stead takes {:.2}x of that", own[1].div_duration_f64(floor));
    Ok(())
}

/// The median times of a first and a second run, on `runs` sets of fresh hosts.
fn measure(
    context: &Context,
    hosts: u8,
    runs: usize,
    tool: impl Fn(&Lab<'_>) -> Result<Cmd>,
) -> Result<[Duration; 2]> {
    let mut second_runs = Vec::new();
    let first = median(runs, || {
        let lab = context.lab_with_hosts(hosts, HostKind::Python)?;
        let first = run_site(&lab, tool(&lab)?, hosts, 27)?;
        second_runs.push(run_site(&lab, tool(&lab)?, hosts, 0)?);
        Ok(first)
    })?;
    second_runs.sort_unstable();
    Ok([first, second_runs[runs / 2]])
}

fn run_site(lab: &Lab<'_>, tool: Cmd, hosts: u8, changes: u32) -> Result<Duration> {
    let tool = tool.limit(Duration::from_mins(20)).arg("-i").arg(lab.hosts()?.inventory());
    let output = tool.arg(lab.context().repo("bench/site.yml")).ok()?;
    let mut names: Vec<String> = (1..=hosts).map(|host| format!("h{host}")).collect();
    names.sort();
    expect_changes(
        &output,
        &names.iter().map(|name| (name.as_str(), changes)).collect::<Vec<_>>(),
    )?;
    Ok(output.elapsed)
}

fn two_hundred(context: &Context) -> Result<()> {
    let lab = context.lab_with_hosts(200, HostKind::NoPython)?;
    // Two hundred logins at once take two cores for longer than the usual ten seconds.
    let (time, peak) = peak_memory(&lab, context.stead(), |stead| {
        run_site(&lab, stead.args(["playbook", "-T", "300"]), 200, 27)
    })?;
    println!("bench/site.yml, 200 hosts, 27 changes: {time:.2?}, {peak} MB");
    Ok(())
}

fn large_copy(context: &Context) -> Result<()> {
    let lab = context.lab_with_hosts(1, HostKind::NoPython)?;
    let mut noise = std::fs::File::open("/dev/urandom")?.take(2 << 30);
    std::io::copy(&mut noise, &mut std::fs::File::create(lab.path("large"))?)?;
    lab.write(
        "copy.yml",
        "[{hosts: h1, gather_facts: false, tasks: [{copy: {src: large, dest: /tmp/large}}]}]",
    )?;
    let fresh = |copy: Cmd| {
        lab.ssh(1, "rm -f /tmp/large")?.ok()?;
        Ok(copy.ok()?.elapsed)
    };
    let inventory = lab.hosts()?.inventory();
    let copy = |stead: Cmd| fresh(stead.args(["playbook", "copy.yml", "-i"]).arg(&inventory));
    let (_, peak) = peak_memory(&lab, context.stead(), copy)?;
    let scp = || {
        fresh(
            lab.command("scp")
                .arg("-F")
                .arg(lab.hosts()?.ssh_config())
                .args(["large", "h1:/tmp/large"]),
        )
    };
    report("a copy of 2 GiB", median(3, || copy(lab.stead()))?, &[("scp", median(3, scp)?)]);
    println!("  memory: {peak} MB");
    Ok(())
}
