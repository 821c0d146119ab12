//! `slurp` and `fetch`: files that come back from the host.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use stead_core::{Change, Diagnostic, Effect};
use stead_host::{Input, Script};
use stead_module::{Arg, Args, Context, Failure, Module, Plan, Spec};
use stead_template::{Value, dict};

use crate::Result;
use crate::fs::{Content, Digests, Kind, Look, look, looking};
use crate::remote::Remote;

const SLURP_ARGS: &[Arg] =
    &[Arg::path("src").aliases(&["path"]).required(), Arg::bool("armor").default("true")];

const FETCH_ARGS: &[Arg] = &[
    Arg::path("src").required(),
    Arg::path("dest").required(),
    Arg::bool("flat").default("false"),
    Arg::bool("fail_on_missing").default("true"),
    Arg::bool("validate_checksum").default("true"),
];

pub(crate) struct Slurp;
pub(crate) struct Fetch;

impl Module for Slurp {
    fn spec(&self) -> Spec {
        Spec::new("ansible.builtin.slurp").args(SLURP_ARGS)
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let src = args.text("src");
        let script = look(looking(), "f", src).then(r#"[ ! -e "$f" ] || { _s rest; cat "$f"; }"#);
        let found = Remote::of(context)?.ask(&format!("read {src}"), &script)?;
        let path = Look::read(&found, "f")?.path;
        let bytes = found.rest.ok_or_else(|| Failure::new(format!("File not found: {path}")))?;
        let (text, encoding) = if args.flag("armor") {
            (STANDARD.encode(bytes), "base64")
        } else {
            let not_text =
                |_| Failure::new(format!("{path} is not UTF-8")).hint("leave `armor` on");
            (String::from_utf8(bytes).map_err(not_text)?, "utf-8")
        };
        Ok(Plan::reporting(dict! { "content" => text, "encoding" => encoding, "source" => path }))
    }
}

impl Module for Fetch {
    fn spec(&self) -> Spec {
        Spec::new("ansible.builtin.fetch").args(FETCH_ARGS)
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let (remote, src) = (Remote::of(context)?, args.text("src"));
        let script = look(looking(), "f", src).then(r#"[ ! -f "$f" ] || { _s sum; _sum sha1; }"#);
        let found = remote.ask(&format!("read {src}"), &script)?;
        let look = Look::read(&found, "f")?;
        let mut plan = Plan::reporting(dict! { "file" => &look.path });
        let problem = match look.followed().kind() {
            Some(Kind::File) => None,
            Some(_) => Some("the remote file is not a regular file, not transferring"),
            None => Some("the remote file does not exist, not transferring"),
        };
        if let Some(problem) = problem {
            if args.flag("fail_on_missing") {
                return Err(Failure::new(problem).with("file", &look.path));
            }
            plan.set("msg", format!("{problem}, ignored"));
            return Ok(plan);
        }

        let dest = destination(args, context, &look.path)?;
        let sum = found.text("sum").split(' ').next().unwrap_or_default().to_owned();
        plan.set("dest", dest.display().to_string());
        plan.set("checksum", &sum);
        if dest.is_dir() {
            let error = args.error("dest", format!("{} is a directory", dest.display()));
            return Err(error.hint("end `dest` with a slash to fetch into it").into());
        }
        if dest.exists()
            && let Some(digests) = (Content::Local { path: dest.clone(), size: 0 }).digests()?
            && digests.sha1() == sum
        {
            plan.set("md5sum", digests.md5());
            return Ok(plan);
        }
        let effect = if dest.exists() { Effect::Update } else { Effect::Create };
        plan.step(Change::new(dest.display().to_string(), effect), move |report| {
            let expected = args.flag("validate_checksum").then_some(sum.as_str());
            let digests = download(remote, &look, &dest, expected)?;
            report.fields.extend([("checksum", digests.sha1()), ("md5sum", digests.md5())]);
            report.fields.extend([("remote_checksum", sum.into()), ("remote_md5sum", Value::None)]);
            Ok(())
        });
        Ok(plan)
    }
}

/// The host has a say in `source`, so that must not lead out of `dest`.
fn destination(args: &Args, context: &dyn Context, source: &str) -> Result<PathBuf> {
    let text = |name| Ok::<_, Failure>(context.variable(name)?.map(|value| value.to_string()));
    let base = PathBuf::from(text("playbook_dir")?.unwrap_or_default());
    let dest = base.join(context.controller_env().expand_home(args.text("dest")));
    if args.flag("flat") && !args.text("dest").ends_with('/') {
        return Ok(dest);
    }
    let below = if args.flag("flat") {
        // Or the host could choose which of the files there to overwrite.
        let name = |path: &str| path.rsplit('/').next().unwrap_or_default().to_owned();
        let given = name(args.text("src"));
        PathBuf::from(if given.contains('$') { name(source) } else { given })
    } else {
        let host = text("inventory_hostname")?.unwrap_or(context.host()?.name().to_owned());
        Path::new(&host).join(source.trim_start_matches('/'))
    };
    if below.components().any(|part| matches!(part, Component::ParentDir | Component::RootDir)) {
        return Err(args.error("src", format!("{source} would be stored outside `dest`")).into());
    }
    Ok(dest.join(below))
}

/// Streams into a file beside `dest`, which takes its place only when it is whole.
fn download(
    remote: Remote<'_>,
    look: &Look,
    dest: &Path,
    expected: Option<&str>,
) -> Result<Digests> {
    let dest = &dest.canonicalize().unwrap_or_else(|_| dest.to_owned());
    let unwritable = |error: io::Error| Diagnostic::io("write", dest, &error);
    let folder = dest.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder).map_err(unwritable)?;
    let old = fs::metadata(dest).map(|metadata| metadata.permissions());
    let permissions = old.as_ref().map_or(0o666, PermissionsExt::mode);
    let mut builder = tempfile::Builder::new();
    builder.prefix(".stead-").permissions(fs::Permissions::from_mode(permissions));
    let mut sink = Tee(builder.tempfile_in(folder).map_err(unwritable)?, Digests::default());

    let exit =
        remote.host.stream(&Script::command(["cat", &look.operand()]), Input::None, &mut sink)?;
    let Tee(file, digests) = sink;
    if exit.status != 0 {
        let cause = String::from_utf8_lossy(&exit.stderr);
        return Err(Failure::new(format!("cannot read {}: {cause}", look.path)));
    }
    if expected.is_some_and(|expected| expected != digests.sha1()) {
        return Err(Failure::new(format!(
            "checksum mismatch: {} changed while it was fetched",
            look.path
        ))
        .hint("`validate_checksum: false` takes a file that is being written"));
    }
    if let Ok(old) = old {
        file.as_file().set_permissions(old).map_err(unwritable)?;
    }
    file.persist(dest).map_err(|error| unwritable(error.error))?;
    Ok(digests)
}

struct Tee<A, B>(A, B);

impl<A: Write, B: Write> Write for Tee<A, B> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write_all(bytes)?;
        self.1.write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
