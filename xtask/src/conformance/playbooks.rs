//! The playbook language and inventories: the real ansible-core must still give the transcripts
//! that `cargo test` holds stead to.

#[path = "../../../crates/stead/tests/it/playbooks/case.rs"]
mod case;

use anyhow::{Context as _, Result, ensure};
use stead_core::parallel_map;

use self::case::Case;
use crate::{Check, Context};

pub(super) const CHECKS: &[Check] =
    &[Check::new("playbooks/recordings-are-ansible-cores", recordings_are_current)];

/// With one fork, Ansible spends much of its time waiting for it.
const CASES_AT_A_TIME: usize = 3;

fn recordings_are_current(context: &Context) -> Result<()> {
    let cases = Case::all(&context.repo("crates/stead/tests/ansible"))?;
    let only = std::env::var("STEAD_CASE").unwrap_or_default();
    let wanted = |case: &&Case| {
        case.recording.file_stem().is_some_and(|name| name.to_string_lossy().contains(&only))
    };
    let outcomes = parallel_map(cases.iter().filter(wanted), CASES_AT_A_TIME, |case| {
        let lab = context.lab()?;
        let python = context.rigs().ansible()?.join("python");
        let run = |env: &[(&str, &str)], args: &[&str]| -> Result<_> {
            let (tool, args) = args.split_first().context("a command is empty")?;
            let command = lab
                .ansible(&format!("ansible-{tool}").replace("-adhoc", ""))?
                .args(args)
                .envs(env.iter().copied());
            let command = command.env("ANSIBLE_PIPELINING", "1");
            let output = command.env("ANSIBLE_PYTHON_INTERPRETER", &python).output()?;
            Ok((output.code, output.stdout))
        };
        context.recorded(&case.recording, &case.transcript(&lab.path(""), run)?)
    });
    let stale: Vec<String> =
        outcomes.into_iter().filter_map(Result::err).map(|error| format!("{error:#}")).collect();
    ensure!(stale.is_empty(), "{}", stale.join("\n"));
    Ok(())
}
