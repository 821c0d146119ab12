//! Undo, host keys, the terminal and `adopt`, with guests that really run and the real peers.

use std::fs;

use anyhow::Result;

use super::providers::configurations::add_container_template;
use super::providers::{BPG, tofu};
use crate::rigs::Hosts;
use crate::{Check, Cmd, Context, Lab};

pub(super) const CHECKS: &[Check] = &[
    Check::new("safety/a-file-survives-a-destroy", |context| {
        steps(&lab(context)?, "undo.sh", |sandbox| sandbox.arg("--time-scale=0"))
    }),
    Check::new("safety/only-new-guests-have-new-keys", |context| {
        let image = Hosts::debian_system(context)?;
        steps(&lab(context)?, "host_keys.sh", |sandbox| {
            sandbox.args(["--time-scale=0", "--image"]).arg(image)
        })
    }),
    Check::new("safety/on-a-terminal", |context| {
        context.rigs().debian_packages(&[("tmux", "tmux")])?;
        steps(&lab(context)?, "terminal.sh", |sandbox| {
            sandbox.args(["--time-scale=0.3", "--guests=1"])
        })
    }),
    Check::new("safety/fifty-are-adopted", |context| adopt(&mut context.lab()?)),
    Check::new("bpg/fifty-are-adopted", |context| {
        let mut lab = BPG.lab(context)?;
        adopt(&mut lab)?;
        tofu(&lab)?.args(["plan", "-detailed-exitcode"]).ok().map(drop)
    }),
];

/// With the scripts, and `stead` in a folder for their PATH.
fn lab(context: &Context) -> Result<Lab<'_>> {
    let lab = context.lab()?;
    lab.copy("xtask/cases/safety", ".")?;
    fs::create_dir(lab.path("bin"))?;
    fs::copy(context.stead(), lab.path("bin/stead"))?;
    Ok(lab)
}

fn steps(lab: &Lab<'_>, script: &str, options: impl FnOnce(Cmd) -> Cmd) -> Result<()> {
    let sandbox = options(lab.command("bin/stead").args(["sandbox", "run"]));
    sandbox.args(["sh", "-c", r#"PATH=$PWD/bin:$PATH exec sh -e "$0""#, script]).ok().map(drop)
}

fn adopt(lab: &mut Lab<'_>) -> Result<()> {
    lab.start_sandbox(&["--time-scale", "0"])?;
    add_container_template(lab)?;
    lab.write("varied.yml", include_str!("../../cases/safety/varied.yml"))?;
    lab.stead().args(["playbook", "varied.yml"]).ok()?;
    lab.stead().args(["adopt", "--tag", "mine"]).ok()?.has("Adopted 50 guests")?;
    lab.stead().args(["plan", "-detailed-exitcode"]).ok().map(drop)
}
