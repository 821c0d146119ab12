//! Undo, host keys, the terminal and `adopt`, with guests that really run and the real peers.

use anyhow::Result;

use super::providers::api::add_container_template;
use super::providers::{BPG, tofu};
use crate::rigs::Hosts;
use crate::{Check, Cmd, Context, Lab};

pub(super) const CHECKS: &[Check] = &[
    Check::new("safety/a-file-survives-a-destroy", |context| {
        steps(context, "undo.sh", |sandbox| sandbox.arg("--time-scale=0"))
    }),
    Check::new("safety/only-new-guests-have-new-keys", |context| {
        let image = Hosts::debian_system(context)?;
        steps(context, "host_keys.sh", |sandbox| {
            sandbox.args(["--time-scale=0", "--image"]).arg(image)
        })
    }),
    Check::new("safety/on-a-terminal", |context| {
        context.rigs().debian_packages(&[("tmux", "tmux")])?;
        steps(context, "terminal.sh", |sandbox| sandbox.args(["--time-scale=0.3", "--guests=1"]))
    }),
    Check::new("safety/fifty-are-adopted", |context| adopt(&mut context.lab()?)),
    Check::new("bpg/fifty-are-adopted", |context| {
        let mut lab = BPG.lab(context)?;
        adopt(&mut lab)?;
        tofu(&lab)?.args(["plan", "-detailed-exitcode"]).ok().map(drop)
    }),
];

fn steps(context: &Context, script: &str, options: impl FnOnce(Cmd) -> Cmd) -> Result<()> {
    let lab = context.lab()?;
    lab.copy("xtask/cases/safety", ".")?;
    lab.script_beside_sandbox(script, options)
}

fn adopt(lab: &mut Lab<'_>) -> Result<()> {
    lab.start_sandbox(&["--time-scale", "0"])?;
    add_container_template(lab)?;
    lab.write("varied.yml", include_str!("../../cases/safety/varied.yml"))?;
    lab.stead().args(["playbook", "varied.yml"]).ok()?;
    lab.stead().args(["adopt", "--tag", "mine"]).ok()?.has("Adopted 50 guests")?;
    lab.stead().args(["plan", "-detailed-exitcode"]).ok().map(drop)
}
