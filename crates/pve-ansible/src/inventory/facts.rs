//! Asking the nodes about their guests, many at a time.

use std::collections::BTreeMap;
use std::sync::Mutex;

use stead_core::{Diagnostic, Diagnostics, Result, lock, parallel_map};
use stead_pve::{Config, GuestKind};
use stead_pve_api::{Error, ErrorKind, Json, Loose, Path};
use stead_template::{Dict, Value, dict};

use super::cache::Answers;
use super::guest::Guest;

pub(super) struct Gatherer<'a> {
    answers: &'a Answers<'a>,
    concurrency: usize,
    /// A node that did not answer is not asked again, so it costs one wait and one warning.
    silent_nodes: Mutex<BTreeMap<String, Error>>,
    warnings: Mutex<Diagnostics>,
}

impl<'a> Gatherer<'a> {
    pub(super) fn new(answers: &'a Answers<'a>, concurrency: usize) -> Self {
        Self { answers, concurrency, silent_nodes: Mutex::default(), warnings: Mutex::default() }
    }

    /// Without `everything`, only completes the guests that are too new for the cluster's list.
    pub(super) fn gather(&self, guests: &mut [Guest], everything: bool) -> Result<()> {
        let wanted = guests.iter_mut().filter(|guest| everything || guest.is_new());
        parallel_map(wanted, self.concurrency, |guest| {
            let silence = lock(&self.silent_nodes).get(&guest.text("node")).cloned();
            if let Err(error) = silence.map_or_else(|| self.ask(guest, everything), Err) {
                self.note_failure(guest, error);
            }
        });
        self.answers.client.cancel().check()
    }

    pub(super) fn into_warnings(self) -> Diagnostics {
        std::mem::take(&mut lock(&self.warnings))
    }

    fn note_failure(&self, guest: &mut Guest, error: Error) {
        guest.facts.insert("fact_gathering_failed", true);
        guest.facts.insert("fact_gathering_error", error.to_string());
        let (node, id) = (guest.text("node"), guest.text("vmid"));
        if guest.entry["name"].is_null() {
            guest.entry["name"] = format!("VM {id}").into();
        }
        let (error, context) = match error.kind() {
            ErrorKind::Unreachable | ErrorKind::OutcomeUnknown => {
                let context = format!("no facts for the guests on `{node}`");
                (lock(&self.silent_nodes).entry(node).or_insert(error).clone(), context)
            }
            _ => (error, format!("no facts for guest {id}")),
        };
        lock(&self.warnings).push(Diagnostic::from(error).context(context).into_warning());
    }

    fn ask(&self, guest: &mut Guest, everything: bool) -> Result<(), Error> {
        self.answers.client.cancel().check()?;
        let path = guest.path();
        let get = |parts: &[&str]| self.answers.get(&parts.iter().fold(path.clone(), Path::join));
        // These three lag in the cluster's list, where a reused id even has its old name.
        let status = get(&["status", "current"])?;
        for field in ["name", "status", "template"] {
            guest.entry[field] = status[field].clone();
        }
        if !everything {
            return Ok(());
        }
        guest.facts.extend(status["qmpstatus"].text().map(|status| ("qmpstatus", status)));
        let config = get(&["config"])?;
        guest.add_options(&config);
        let snapshots = get(&["snapshot"])?;
        let names = snapshots
            .items()
            .iter()
            .filter_map(|it| it["name"].text())
            .filter(|it| it != "current");
        guest.facts.insert("snapshots", names.collect::<Value>());

        let (name, interfaces): (_, Value) = match guest.text("type").as_str() {
            _ if status["status"] != "running" => return Ok(()),
            "lxc" => {
                let answer = self.optional(&path.join("interfaces"))?;
                ("lxc_interfaces", answer.items().iter().map(container_interface).collect())
            }
            _ if Config::from_json(GuestKind::Vm, &config).has_agent() => {
                let answer = self.optional(&path.join("agent").join("network-get-interfaces"))?;
                ("agent_interfaces", answer["result"].items().iter().map(agent_interface).collect())
            }
            _ => return Ok(()),
        };
        guest.facts.extend(interfaces.is_truthy().then_some((name, interfaces)));
        Ok(())
    }

    /// A guest that is still booting has no answer, and that is no fault. A missing privilege is.
    fn optional(&self, path: &Path) -> Result<Json, Error> {
        self.answers.remember(path, || {
            let answer = self.answers.client.get(path);
            if answer.as_ref().is_err_and(|error| error.kind() == ErrorKind::Forbidden) {
                let summary = format!(
                    "`{}` may not ask guests for their addresses",
                    self.answers.client.identity()
                );
                let hint = "grant VM.GuestAgent.Audit, or VM.Monitor before Proxmox VE 9";
                lock(&self.warnings).push(Diagnostic::warning(summary).hint(hint));
            }
            Ok(answer.unwrap_or_default())
        })
    }
}

fn container_interface(interface: &Json) -> Dict {
    let field = |name| Some((name, interface.get(name)?));
    ["name", "hwaddr", "inet", "inet6"].into_iter().filter_map(field).collect()
}

fn agent_interface(interface: &Json) -> Dict {
    let address =
        |it: &Json| Some(format!("{}/{}", it["ip-address"].text()?, it["prefix"].text()?));
    dict! {
        "name" => &interface["name"],
        "mac-address" => interface["hardware-address"].text().unwrap_or_default(),
        "ip-addresses" => interface["ip-addresses"].items().iter().filter_map(address).collect::<Value>(),
    }
}
