//! `kubernetes.core.k8s_cp`

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::time::Duration;

use stead_core::{Change, Effect};
use stead_host::Input;
use stead_module::{Arg, Failure, Plan};

use super::archive::{self, Packed};
use super::pod::{POD_ARGS, Pod};
use crate::access::Machine;
use crate::call::{Call, Definition, step};
use crate::client::Patience;
use crate::json::{items, text};
use crate::report;

const ARGS: &[Arg] = &[
    Arg::path("remote_path").required(),
    Arg::path("local_path"),
    Arg::str("content"),
    Arg::str("state").default("to_pod").choices(&["to_pod", "from_pod"]),
    Arg::bool("no_preserve").default("false"),
    Arg::int("copy_timeout").default("300"),
];

/// The protocol cannot end a program's input, and some `tar`s read to its end.
const BOUNDED: &str = r#"length=$1; shift; head -c "$length" | "$@""#;

pub(super) const MODULE: Definition = Definition {
    spec: || {
        super::spec(&["kubernetes.core.k8s_cp"])
            .args(&[POD_ARGS, ARGS].concat())
            .mutually_exclusive(&["local_path", "content"])
            .required_one_of(&["local_path", "content"])
            .required_if("state", "from_pod", &["local_path"])
    },
    plan,
};

struct Copy<'a> {
    call: Call<'a>,
    pod: Pod<'a>,
    remote: &'a str,
}

fn plan(call: Call<'_>) -> Result<Plan<'_>, Failure> {
    let copy = Copy { call, pod: Pod::new(call)?, remote: call.args.text("remote_path") };
    copy.check_container()?;
    if call.args.text("state") == "to_pod" { copy.plan_upload() } else { copy.plan_download() }
}

impl<'a> Copy<'a> {
    fn check_container(&self) -> Result<(), Failure> {
        let (pod, address, wanted) = (self.pod.read()?, self.pod.address(), &self.pod.container);
        let all =
            ["containers", "initContainers"].into_iter().flat_map(|it| items(&pod["spec"][it]));
        let names: Vec<&str> = all.map(|it| text(&it["name"])).collect();
        if names.contains(&wanted.as_str())
            || wanted.is_empty() && pod["spec"]["containers"].get(1).is_none()
        {
            return Ok(());
        }
        Err(Failure::new(format!(
            "`container` must be one of those of {address}: {}",
            names.join(", ")
        )))
    }

    fn plan_upload(self) -> Result<Plan<'a>, Failure> {
        let (machine, content) = (self.call.machine, self.call.args.str("content"));
        let local = machine.locate(self.call.args.text("local_path"));
        if content.is_none() && !self.has_locally("-r", &local)? {
            return Err(machine.not_found("the file", &local, "give its text in `content`"));
        }
        let target = match (self.has_remotely("-d")?, content) {
            (true, Some(_)) => {
                return Err(Failure::new(format!(
                    "{} is a folder; `content` needs a file",
                    self.remote
                )));
            }
            (true, None) => format!("{}/{}", self.remote.trim_end_matches('/'), name_of(&local)),
            (false, _) => self.remote.trim_end_matches('/').to_owned(),
        };
        let (mut plan, place) = (Plan::new(), format!("{target} in {}", self.pod.address()));
        plan.set("result", format!("copied to {place}"));
        step(&mut plan, Change::new(place, Effect::Update), move |_| {
            let name = target.trim_start_matches('/');
            let packed = match content {
                Some(content) => archive::of_content(name, content),
                None => archive::renamed(self.pack_locally(&local)?, name),
            };
            self.unpack_remotely(packed.map_err(unusable)?, target.starts_with('/'))
        });
        Ok(plan)
    }

    fn pack_locally(&self, local: &str) -> Result<File, Failure> {
        let script = Machine::with_path(local).env("COPYFILE_DISABLE", "1");
        let script = script.then(r#"tar -cf - -C "$(dirname "$path")" "./$(basename "$path")""#);
        spool(|file| {
            let exit = self.call.machine.host.stream(&script, Input::None, file)?;
            if exit.status == 0 {
                Ok(())
            } else {
                Err(self.call.machine.failed(&format!("read {local}"), &exit.stderr))
            }
        })
    }

    fn unpack_remotely(&self, mut packed: Packed, from_root: bool) -> Result<(), Failure> {
        let length = packed.length.to_string();
        let mut command = vec!["sh", "-c", BOUNDED, "sh", &length, "tar", "-xmf", "-"];
        if self.call.args.flag("no_preserve") {
            command.extend(["--no-same-permissions", "--no-same-owner"]);
        }
        if from_root {
            command.extend(["-C", "/"]);
        }
        self.run(&command, Some(&mut packed.file), &mut io::sink())
    }

    fn plan_download(self) -> Result<Plan<'a>, Failure> {
        let (remote, local, mut plan) =
            (self.remote, self.call.args.text("local_path"), Plan::new());
        let is_folder = self.has_remotely("-d")?;
        if !is_folder && !self.has_remotely("-e")? {
            return Err(Failure::new(format!("{remote} does not exist in {}", self.pod.address())));
        }
        // As for `cp -r`; but `folder/` means its content.
        let name = if is_folder && remote.ends_with('/') { "" } else { name_of(remote) };
        let target = if self.has_locally("-d", local)? {
            format!("{local}/{name}")
        } else {
            local.to_owned()
        };
        let change = Change::new(&target, Effect::Update);
        plan.set("result", format!("copied to {target}"));
        step(&mut plan, change, move |report| {
            let machine = self.call.machine;
            if !is_folder {
                let mut file = spool(|file| self.run(&["cat", "--", remote], None, file))?;
                let length = file.metadata().map_err(unusable)?.len();
                return machine.write(&target, &mut file, length, None);
            }
            let fetched =
                spool(|file| self.run(&["tar", "-cf", "-", "-C", remote, "."], None, file))?;
            let Packed { mut file, length, count } =
                archive::plain_files(fetched).map_err(unusable)?;
            if count == 0 {
                report.changed = Some(false);
                report.fields.remove("result");
                report.warnings.push(report::warning(format!("{remote} holds no files")));
                return Ok(());
            }
            let script =
                Machine::with_path(&target).then(r#"mkdir -p "$path" && tar -xmof - -C "$path""#);
            machine
                .run(
                    &format!("write {target}"),
                    &script,
                    Input::Stream { reader: &mut file, length },
                )
                .map(drop)
        });
        Ok(plan)
    }

    fn has_locally(&self, test: &str, path: &str) -> Result<bool, Failure> {
        let script = Machine::with_path(path).var("test", test).then(r#"test "$test" "$path""#);
        Ok(self.call.machine.host.run(&script)?.success())
    }

    fn has_remotely(&self, test: &str) -> Result<bool, Failure> {
        Ok(self.pod.run(&["test", test, self.remote], None, &mut io::sink(), self.patience())?.code
            == 0)
    }

    fn run(
        &self,
        command: &[&str],
        input: Option<&mut dyn Read>,
        stdout: &mut dyn Write,
    ) -> Result<(), Failure> {
        let ending = self.pod.run(command, input, stdout, self.patience())?;
        if ending.code == 0 {
            return Ok(());
        }
        let said = String::from_utf8_lossy(&ending.stderr);
        Err(Failure::new(format!(
            "cannot copy {} in {}: {}",
            self.remote,
            self.pod.address(),
            said.trim()
        )))
    }

    fn patience(&self) -> Patience {
        let seconds = self.call.args.int("copy_timeout").and_then(|it| it.try_into().ok());
        Patience::at_most(Duration::from_secs(seconds.unwrap_or_default()))
    }
}

fn name_of(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or_default()
}

/// A temporary file with what `fill` writes, ready to be read.
fn spool(write: impl FnOnce(&mut File) -> Result<(), Failure>) -> Result<File, Failure> {
    let mut file = tempfile::tempfile().map_err(unusable)?;
    write(&mut file)?;
    file.rewind().map_err(unusable)?;
    Ok(file)
}

#[expect(clippy::needless_pass_by_value, reason = "it is given to `map_err`")]
fn unusable(error: io::Error) -> Failure {
    Failure::new(format!("cannot pass the files on: {error}"))
}
