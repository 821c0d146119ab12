//! `kubernetes.core.k8s_exec`

use std::io::{self, Read, Write};

use serde_json::Value as Json;
use stead_core::{Change, Effect};
use stead_module::{Arg, Failure, Plan};

use crate::call::{Call, Definition, step};
use crate::client::{Address, Api, Container, Ending, Patience, Resource};
use crate::json::text;

pub(super) const POD_ARGS: &[Arg] =
    &[Arg::str("namespace").required(), Arg::str("pod").required(), Arg::str("container")];

const OUTPUT_LIMIT: u64 = 64 << 20;

pub(super) const MODULE: Definition = Definition {
    spec: || {
        super::spec(&["kubernetes.core.k8s_exec", "community.kubernetes.k8s_exec"])
            .args(POD_ARGS)
            .args(&[Arg::str("command").required()])
    },
    plan,
};

/// The pod that a task names.
pub(super) struct Pod<'a> {
    call: Call<'a>,
    api: Api<'a>,
    pods: Resource,
    /// If empty, the server chooses.
    pub(super) container: String,
}

/// Passes on no more than a number of bytes.
struct Limited<W> {
    inner: W,
    limit: u64,
    written: u64,
}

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
        let mut stdout = Limited { inner: Vec::new(), limit: OUTPUT_LIMIT, written: 0 };
        let Ending { code, stderr } = pod.run(&words, None, &mut stdout, Patience::ENDLESS)?;
        report.set("stdout", String::from_utf8_lossy(&stdout.inner));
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

impl<'a> Pod<'a> {
    pub(super) fn new(call: Call<'a>) -> Result<Self, Failure> {
        let (api, container) = (call.api()?, call.args.text("container").to_owned());
        Ok(Self { call, pods: api.known_resource("v1", "Pod")?, api, container })
    }

    pub(super) fn address(&self) -> Address<'_> {
        Address {
            resource: &self.pods,
            namespace: self.call.given("namespace"),
            name: self.call.args.text("pod"),
        }
    }

    pub(super) fn read(&self) -> Result<Json, Failure> {
        self.api.existing(self.address())
    }

    pub(super) fn run(
        &self,
        command: &[&str],
        input: Option<&mut dyn Read>,
        stdout: &mut dyn Write,
        patience: Patience,
    ) -> Result<Ending, Failure> {
        let container = Container { pod: self.address(), name: &self.container };
        let ending = self.api.exec(container, command, input, stdout, patience);
        ending.map_err(|error| error.during(format!("run a command in {}", container.pod)))
    }
}

impl<W: Write> Write for Limited<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.written += bytes.len() as u64;
        if self.written > self.limit {
            return Err(io::Error::other(format!("the output is over {} MiB", self.limit >> 20)));
        }
        self.inner.write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}
