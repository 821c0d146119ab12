//! `get_url`. Where only the server can tell whether a file is current, planning asks it.

use std::time::Instant;

use stead_core::{Change, Effect};
use stead_module::{Arg, Args, Context, Failure, Module, Plan, Report, Spec};
use stead_template::{Value, dict};

use super::checksum::Checksum;
use super::{Bytes, Keep, Request, Response, shown};
use crate::Result;
use crate::fs::{
    ATTRIBUTE_ARGS, Attributes, Kind, Look, Replacement, WriteOptions, look, look_again, looking,
};
use crate::remote::{Remote, Sections};

const ARGS: &[Arg] = &[
    Arg::path("dest").required(),
    Arg::bool("backup").default("false"),
    Arg::str("checksum").default(""),
    Arg::int("timeout").default("10"),
    Arg::path("tmp_dest"),
    Arg::str("url_username").aliases(&["username"]),
];

const SUM: &str = r#"[ ! -f "$f" ] || { _s sum; _sum "$algorithm"; }"#;

pub(crate) struct GetUrl;

struct Job<'a> {
    args: &'a Args,
    remote: Remote<'a>,
    attributes: Attributes,
    checksum: Option<Checksum>,
    started: Instant,
}

/// Where the download goes, and the SHA-1 of what is there.
pub(super) struct Destination {
    pub(super) look: Look,
    sha1: Option<String>,
}

impl Module for GetUrl {
    fn spec(&self) -> Spec {
        Spec::new("ansible.builtin.get_url").args(ARGS).args(super::ARGS).args(ATTRIBUTE_ARGS)
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let remote = Remote::of(context)?;
        let job = Job {
            args,
            remote,
            attributes: Attributes::from_args(args)?,
            checksum: Checksum::from_args(remote, args)?,
            started: Instant::now(),
        };
        let trusted = job.checksum.as_ref().filter(|_| !args.flag("force"));
        let algorithm = trusted.map_or("sha1", |checksum| &checksum.algorithm);
        let probe = look(looking(), "f", args.text("dest")).var("algorithm", algorithm).then(SUM);
        let found = remote.ask(&format!("look at {}", args.text("dest")), &probe)?;
        let dest = Look::read(&found, "f")?;
        let mut plan = Plan::reporting(dict! {
            "dest" => &dest.path, "url" => shown(args.text("url")), "elapsed" => 0,
            "checksum_dest" => Value::None, "checksum_src" => Value::None,
        });
        match (dest.followed().kind(), trusted) {
            (Some(Kind::File), Some(checksum)) if checksum.digest == found.word("sum") => {
                let adjusted = job.adjust(&mut plan, &dest)?;
                let more = if adjusted { " but file attributes changed" } else { "" };
                plan.set("msg", format!("file already exists{more}"));
            }
            (None, _) | (Some(Kind::File), Some(_)) => {
                plan.step(job.change(&dest), move |report| {
                    let response = job.download(&dest, dest.entry.is_some())?;
                    let dest = Destination::of(remote, &dest, &response)?;
                    job.describe(report, &dest, &response);
                    dest.write(job.remote, job.args, &response, report)
                });
            }
            _ => job.compare(&mut plan, &dest, &found)?,
        }
        Ok(plan)
    }
}

impl<'a> Job<'a> {
    fn change(&self, dest: &Look) -> Change {
        let effect = if dest.entry.is_some() { Effect::Update } else { Effect::Create };
        Change::new(&dest.path, effect).with_diff("", shown(self.args.text("url")) + "\n")
    }

    fn adjust(&self, plan: &mut Plan<'a>, dest: &Look) -> Result<bool> {
        let dest = dest.followed();
        dest.describe(&mut plan.report);
        let attributes = self.attributes.resolve(self.remote, dest.entry.as_ref())?;
        Ok(attributes.plan(plan, self.remote, &dest, true))
    }

    fn download(&self, dest: &Look, is_stale: bool) -> Result<Response<'a>> {
        if let Some(parent) = dest.missing_parents().last() {
            return Err(Failure::new(format!("Destination {parent} does not exist"))
                .hint("create it in an earlier task, with `file` and `state: directory`"));
        }
        let mut sums = vec!["md5".to_owned(), "sha1".to_owned()];
        sums.extend(self.checksum.iter().map(|checksum| checksum.algorithm.clone()));
        let keep = Keep { bytes: Bytes::Never, file: Some(sums) };
        let mut request = Request::new(self.remote, self.args, self.args.text("url"), keep)?;
        let old = dest.followed().entry.filter(|entry| entry.kind == Kind::File);
        request.replacing(old.as_ref(), is_stale || self.args.flag("force"));
        let response = request.get()?;
        match self.checksum.as_ref().map(|wanted| (&wanted.digest, response.sum(&wanted.algorithm)))
        {
            Some((wanted, got)) if wanted != got => Err(Failure::new(format!(
                "The checksum for {} did not match {wanted}; it was {got}.",
                response.url
            ))),
            _ => Ok(response),
        }
    }

    fn compare(self, plan: &mut Plan<'a>, dest: &Look, found: &Sections) -> Result<()> {
        let response = self.download(dest, false)?;
        if response.status == Some(304) {
            for name in ["checksum_dest", "checksum_src"] {
                plan.report.fields.remove(name);
            }
            plan.set("msg", response.summary());
            plan.set("status_code", 304);
            return self.adjust(plan, dest).map(drop);
        }
        let dest = match dest.followed().kind() {
            Some(Kind::File) => {
                Destination { look: dest.clone(), sha1: Some(found.word("sum").to_owned()) }
            }
            _ => Destination::of(self.remote, dest, &response)?,
        };
        self.describe(&mut plan.report, &dest, &response);
        if dest.holds(&response) {
            return self.adjust(plan, &dest.look).map(drop);
        }
        plan.step(self.change(&dest.look), move |report| {
            dest.write(self.remote, self.args, &response, report)
        });
        Ok(())
    }

    fn describe(&self, report: &mut Report, dest: &Destination, response: &Response<'_>) {
        report.fields.extend(dict! {
            "dest" => &dest.look.path, "src" => response.file(), "msg" => response.summary(),
            "checksum_dest" => dest.sha1.as_deref(), "checksum_src" => response.sum("sha1"),
            "md5sum" => response.sum("md5"), "status_code" => response.status,
            "elapsed" => self.started.elapsed().as_secs(),
        });
    }
}

impl Destination {
    /// `dest`, or the file in it that the response names.
    pub(super) fn of(remote: Remote<'_>, dest: &Look, response: &Response<'_>) -> Result<Self> {
        let path = match dest.followed().kind() {
            Some(Kind::Directory) => {
                format!("{}/{}", dest.path.trim_end_matches('/'), response.file_name())
            }
            None if dest.entry.is_none() => return Ok(Self { look: dest.clone(), sha1: None }),
            _ => dest.path.clone(),
        };
        let probe = look_again(looking(), "f", &path).var("algorithm", "sha1").then(SUM);
        let found = remote.ask(&format!("look at {path}"), &probe)?;
        let sha1 = found.has("sum").then(|| found.word("sum").to_owned());
        Ok(Self { look: Look::read(&found, "f")?, sha1 })
    }

    pub(super) fn holds(&self, response: &Response<'_>) -> bool {
        self.sha1.as_deref() == Some(response.sum("sha1"))
    }

    pub(super) fn write(
        &self,
        remote: Remote<'_>,
        args: &Args,
        response: &Response<'_>,
        report: &mut Report,
    ) -> Result<()> {
        let (dest, content) = (&self.look, &response.content());
        let attributes = &Attributes::from_args(args)?.resolve(remote, dest.entry.as_ref())?;
        let options = &WriteOptions::from_args(args)?;
        let written = Replacement { dest, content, attributes, options }.write(remote)?;
        written.look.describe(report);
        report.fields.extend(written.backup.map(|path| ("backup_file", path)));
        Ok(())
    }
}
