//! Plays one recording against a sandbox of its own.
//!
//! No step depends on the clock: delays are off, the status daemon runs only where the recording
//! paused for it, and a task that was not awaited is stalled until the recording saw its end.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use stead_sandbox::{Boot, DataId, Fault, Machines, Options, Output, Sandbox, Stage};

use super::client::{Client, text};
use super::script::{CUES, Cue};
use super::{Tally, compare};

struct Player {
    sandbox: Sandbox,
    client: Client,
    /// The parameters of all its requests.
    sent: String,
    /// The sandbox's task ids, digests and names of backups, by the recorded ones.
    renamed: HashMap<String, String>,
    /// By recorded task id.
    stalls: HashMap<String, Fault>,
}

pub(super) fn play(name: &str, recording: &str, log: &Path, tally: &mut Tally) -> Result<()> {
    let lines = recording.lines().map(serde_json::from_str).collect::<Result<Vec<Value>, _>>()?;
    let mut player = Player::start(&lines, log)?;
    'lines: for (number, line) in (1..).zip(&lines) {
        let cues = CUES.iter().filter(|(file, lines, _)| *file == name && lines.contains(&number));
        let cues: Vec<_> = cues.map(|(.., cue)| cue).collect();
        let place = format!("{name}:{number} ({})", line["step"].as_str().unwrap_or_default());
        let Some((mut recorded, mut actual)) =
            player.step(line, &cues).with_context(|| place.clone())?
        else {
            continue;
        };
        for cue in cues {
            match cue {
                Cue::Exclude(reason) => {
                    tally.excluded.push(format!("{place}: {reason}"));
                    continue 'lines;
                }
                Cue::Differs(reason) => {
                    tally.known.push(format!("{place}: {reason}"));
                    continue 'lines;
                }
                Cue::Ignore(pointer, reason) => {
                    tally.narrowed.push(format!("{place}, {pointer}: {reason}"));
                    for outcome in [&mut recorded, &mut actual] {
                        outcome["body"].pointer_mut(pointer).map(Value::take);
                    }
                }
                Cue::Before(_) | Cue::HoldAt(_) => {}
            }
        }
        player.judge(&place, [recorded, actual], tally);
    }
    Ok(())
}

impl Player {
    /// Builds what the recordings' `setup` lines describe.
    fn start(lines: &[Value], log: &Path) -> Result<Self> {
        let setup =
            lines.first().and_then(|line| line["setup"].as_str()).context("no setup line")?;
        let sandbox = Sandbox::start(Options {
            nodes: if setup.contains("pve2") { 2 } else { 1 },
            template: false,
            time_scale: 0.0,
            node_cpus: 2,
            node_address: "192.0.2.11/24".parse()?,
            machines: Arc::new(RecordedGuest),
            exchange_log: Some(log.to_owned()),
            ..Options::default()
        })?;
        sandbox.inject(Fault::FrozenStatus);
        let mut client = Client::new(&sandbox)?;
        let data = json!({ "storage": "data", "type": "dir", "path": "/srv/data", "content": "images,rootdir" });
        for (method, path, params) in [
            ("DELETE", "/access/users/root@pam/token/sandbox", json!({})),
            ("DELETE", "/storage/local-lvm", json!({})),
            ("POST", "/storage", data),
            ("PUT", "/nodes/pve1/dns", json!({ "search": "example.test" })),
        ] {
            let reply = client.as_root(method, path, &params)?;
            ensure!(reply.status == 200, "setting up: {method} {path}: {}", reply.reason);
        }
        let sent = lines.iter().map(|line| line["params"].to_string()).collect();
        Ok(Self { sandbox, client, sent, renamed: HashMap::new(), stalls: HashMap::new() })
    }

    /// What was recorded and what the sandbox did, unless the line is only an event.
    fn step(&mut self, line: &Value, cues: &[&Cue]) -> Result<Option<(Value, Value)>> {
        let mut stage = Stage::Working;
        for cue in cues {
            match cue {
                Cue::Before(event) => event(&self.sandbox),
                Cue::HoldAt(at) => stage = *at,
                Cue::Differs(_) | Cue::Exclude(_) | Cue::Ignore(..) => {}
            }
        }
        if line["event"] == "sleep" && line["seconds"].as_f64() >= Some(10.0) {
            self.sandbox.refresh_status();
        }
        if let Some(upid) = line["await"].as_str() {
            return Ok(Some((
                json!({ "task": line["task"] }),
                json!({ "task": self.finish(upid)? }),
            )));
        }
        if line["method"].is_null() {
            return Ok(None);
        }
        let data = &line["body"]["data"];
        if let Some(upid) = data["upid"].as_str().filter(|_| data["status"] == "stopped") {
            self.release(upid);
        }
        let mut actual = self.exchange(line, stage)?;
        if line["task"].is_object() {
            actual["task"] = self.finish(&text(data))?;
        }
        let recorded = ["status", "reason", "body", "task"]
            .into_iter()
            .filter_map(|key| Some((key, line.get(key)?.clone())));
        Ok(Some((recorded.collect(), actual)))
    }

    fn exchange(&mut self, line: &Value, stage: Stage) -> Result<Value> {
        let stall = |task: &str| Fault::SlowTask { task: task.to_owned(), stage, seconds: None };
        let data = &line["body"]["data"];
        let upid = data.as_str().filter(|data| data.starts_with("UPID:"));
        let unawaited = upid.filter(|_| !line["task"].is_object());
        // Its id is not known yet, so at first every task is stalled.
        if unawaited.is_some() {
            self.sandbox.inject(stall("*"));
        }
        let request = self
            .renamed
            .iter()
            .fold(line.to_string(), |line, (recorded, own)| line.replace(recorded, own));
        let reply = self.client.send(&serde_json::from_str(&request)?)?;
        let own = &reply.body["data"];
        let backup = (data[0]["content"] == "backup").then_some("/0/volid");
        for pointer in ["", "/digest", "/0/digest"].into_iter().chain(backup) {
            let [recorded, own] =
                [data, own].map(|data| data.pointer(pointer).unwrap_or(&Value::Null));
            if let Some((recorded, own)) = recorded
                .as_str()
                .zip(own.as_str())
                .filter(|(recorded, _)| recorded.len() >= 40 && !recorded.contains('\n'))
            {
                self.renamed.insert(recorded.to_owned(), own.to_owned());
            }
        }
        if let Some(upid) = unawaited {
            self.sandbox.inject(stall(&text(own)));
            self.stalls.insert(upid.to_owned(), stall(&text(own)));
            self.sandbox.clear_fault(&stall("*"));
        }
        self.sandbox.settle();
        Ok(json!({ "status": reply.status, "reason": reply.reason, "body": reply.body }))
    }

    fn release(&mut self, recorded: &str) {
        if let Some(stall) = self.stalls.remove(recorded) {
            self.sandbox.clear_fault(&stall);
        }
        self.sandbox.settle();
    }

    /// Lets a task end, and returns its status and log in the recordings' form.
    fn finish(&mut self, recorded: &str) -> Result<Value> {
        self.release(recorded);
        let Some(upid) = self.renamed.get(recorded) else {
            return Ok(json!("no task was started"));
        };
        let path = format!("/nodes/{}/tasks/{upid}", upid.split(':').nth(1).unwrap_or_default());
        let status =
            self.client.as_root("GET", &format!("{path}/status"), &json!({}))?.body["data"].take();
        let log = self.client.as_root("GET", &format!("{path}/log"), &json!({ "limit": 0 }))?.body
            ["data"]
            .take();
        let log: Vec<_> = log.as_array().into_iter().flatten().map(|line| &line["t"]).collect();
        Ok(json!({ "status": status, "log": log }))
    }

    fn judge(&self, place: &str, mut outcomes: [Value; 2], tally: &mut Tally) {
        let logs = outcomes.each_mut().map(|outcome| {
            let log = outcome.pointer_mut("/task/log").map(Value::take)?;
            Some(compare::own_lines(log.as_array()?.iter(), &self.sent))
        });
        for outcome in &mut outcomes {
            compare::blank(outcome, &self.sent);
        }
        let [recorded, actual] = outcomes;
        let difference = ["reason", "status", "body", "task"]
            .iter()
            .find_map(|key| compare::difference(key, &recorded[key], &actual[key]));
        let Some(difference) = difference else {
            tally.agreed += 1;
            if let [Some(recorded), Some(actual)] = logs {
                tally.logs += 1;
                match compare::difference("log", &recorded, &actual) {
                    None => tally.logs_agreed += 1,
                    Some(difference) => {
                        tally.log_differences.push(format!("{place}: {difference}"));
                    }
                }
            }
            return;
        };
        tally.differences.push(format!("{place}: {difference}"));
    }
}

/// Stands for the small Linux of the recordings, which was asked to run one command.
struct RecordedGuest;

impl Machines for RecordedGuest {
    fn boot(&self, _: &Boot) -> Result<(), String> {
        Ok(())
    }

    fn halt(&self, _: u32) {}

    fn copy(&self, _: DataId, _: DataId) -> Result<(), String> {
        Ok(())
    }

    fn erase(&self, _: DataId) {}

    fn exec(&self, _: u32, command: &[String], _: &[u8]) -> Option<Result<Output, String>> {
        let output = Output { exit_code: 3, stdout: b"hi\n".into(), stderr: Vec::new() };
        (command == ["/bin/sh", "-c", "echo hi; exit 3"]).then_some(Ok(output))
    }
}
