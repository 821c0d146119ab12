//! The pod that a task names, and commands in it.

use std::io::{Read, Write};

use serde_json::Value as Json;
use stead_module::{Arg, Failure};

use crate::call::Call;
use crate::client::{Address, Api, Container, Ending, Patience, Resource};

pub(super) const POD_ARGS: &[Arg] =
    &[Arg::str("namespace").required(), Arg::str("pod").required(), Arg::str("container")];

/// The pod that a task names.
pub(super) struct Pod<'a> {
    call: Call<'a>,
    api: Api<'a>,
    pods: Resource,
    /// If empty, the server chooses.
    pub(super) container: String,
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
