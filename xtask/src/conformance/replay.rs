//! The sandbox against every recording of a real Proxmox VE server.
//!
//! `STEAD_REPLAY=vm-clone cargo xtask conformance replay` plays one recording.
#![expect(clippy::print_stdout, reason = "this is the report")]

mod client;
pub(super) mod compare;
mod player;
mod script;

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};

use crate::{Check, Context};

pub(super) const CHECKS: &[Check] =
    &[Check::new("replay/recordings-agree-and-fit-the-schema", recordings_agree)];

#[derive(Default)]
struct Tally {
    agreed: usize,
    logs: usize,
    logs_agreed: usize,
    differences: Vec<String>,
    log_differences: Vec<String>,
    known: Vec<String>,
    excluded: Vec<String>,
    narrowed: Vec<String>,
}

/// Plays the recordings, and leaves the sandboxes' exchanges in `log`.
fn play_all(context: &Context, log: &Path) -> Result<Tally> {
    let only = std::env::var("STEAD_REPLAY").ok();
    let entries = fs::read_dir(context.shared("pve/recordings")?)?;
    let mut files = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    files.sort();
    let mut tally = Tally::default();
    for file in files {
        let name = file.file_name().and_then(|name| name.to_str()?.strip_suffix(".jsonl"));
        if let Some(name) = name.filter(|name| only.as_ref().is_none_or(|only| only == name)) {
            player::play(name, &fs::read_to_string(&file)?, log, &mut tally)?;
        }
    }
    Ok(tally)
}

fn recordings_agree(context: &Context) -> Result<()> {
    let log = tempfile::tempdir()?;
    let tally = play_all(context, log.path())?;
    for (heading, lines) in [
        ("Left out", &tally.excluded),
        ("Compared in part", &tally.narrowed),
        ("Known to differ", &tally.known),
    ] {
        println!("{heading}: {}", lines.len());
        for line in lines {
            println!("  {line}");
        }
    }
    let compared = tally.agreed + tally.differences.len() + tally.known.len();
    println!(
        "{} of {compared} exchanges agree in status, reason, body and task result",
        tally.agreed
    );
    println!("{} of {} task logs agree in the server's own lines", tally.logs_agreed, tally.logs);
    ensure!(compared > 0, "no recording was played");
    let differences = [tally.differences, tally.log_differences].concat();
    ensure!(differences.is_empty(), "{}", differences.join("\n"));
    super::schema::check_exchanges(context, log.path()).map(drop)
}
