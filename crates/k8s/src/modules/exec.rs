//! `kubernetes.core.k8s_exec`

use stead_core::{Change, Effect};
use stead_host::Bounded;
use stead_module::{Arg, Failure, Plan};

use super::pod::{POD_ARGS, Pod};
use crate::call::{Call, Definition, step};
use crate::client::{Ending, Patience};
use crate::json::text;

pub(super) const MODULE: Definition = Definition {
    spec: || {
        super::spec(&["kubernetes.core.k8s_exec", "community.kubernetes.k8s_exec"])
            .args(POD_ARGS)
            .args(&[Arg::str("command").required()])
    },
    plan,
};

fn plan(call: Call<'_>) -> Result<Plan<'_>, Failure> {
    let words =
        stead_core::split_words(call.args.text("command")).filter(|words| !words.is_empty());
    let words = words
        .ok_or_else(|| call.args.error("command", "the command is empty or has an open quote"))?;
    let (mut pod, mut plan) = (Pod::new(call)?, Plan::new());
    step(&mut plan, Change::new(pod.address().to_string(), Effect::Opaque), move |report| {
        // One may be allowed to run a command in a pod that one may not read.
        if let (true, Ok(found)) = (pod.container.is_empty(), pod.read()) {
            text(&found["spec"]["containers"][0]["name"]).clone_into(&mut pod.container);
        }
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        let mut stdout = Bounded::default();
        let Ending { code, stderr } = pod.run(&words, None, &mut stdout, Patience::ENDLESS)?;
        report.set("stdout", String::from_utf8_lossy(&stdout.0));
        report.set("stderr", String::from_utf8_lossy(&stderr));
        report.set("rc", code);
        report.set("return_code", code);
        if code == 0 {
            Ok(())
        } else {
            Err(Failure::new(format!("the command ended with status {code}")))
        }
    });
    Ok(plan)
}
