//! `proxmox_template`: container templates, ISOs and disk images.

use std::fs::File;
use std::io::Seek;
use std::rc::Rc;

use stead_core::{Change, Diagnostic, Effect, Result};
use stead_host::{Input, Script};
use stead_module::{Arg, Plan};
use stead_pve::{Download, FilePlace, Needs};
use stead_pve_api::{Method, Params, Upload, path};

use crate::arguments::text;
use crate::definition::{Definition, STATE, module};
use crate::task::Task;

const ARGS: &[Arg] = &[
    Arg::str("node"),
    Arg::path("src"),
    Arg::str("url"),
    Arg::str("template"),
    Arg::str("content_type").default("vztmpl").choices(&["vztmpl", "iso", "import"]),
    Arg::str("storage").default("local"),
    Arg::int("timeout").default("30"),
    Arg::bool("force").default("false"),
    Arg::str("checksum_algorithm")
        .choices(&["md5", "sha1", "sha224", "sha256", "sha384", "sha512"]),
    Arg::str("checksum"),
    STATE,
];

pub(super) const TEMPLATE: Definition =
    module!("proxmox_template", ARGS, plan).per_node().rules(|spec| {
        spec.required_together(&["checksum", "checksum_algorithm"])
            .required_if("state", "absent", &["template"])
            .mutually_exclusive(&["src", "url"])
    });

/// Makes `$file` a whole path.
const LOCATE: &str =
    r"case $file in '~/'*) file=$HOME/${file#??} ;; /*) ;; *) file=$PWD/$file ;; esac";

fn plan<'a>(task: &Rc<Task<'a>>) -> Result<Plan<'a>> {
    let (args, place) = (task.args, place(task)?);
    let storing = match text(args, "url") {
        Some(_) => Needs::to_download(&place.node, &place.storage),
        None => Needs::to_upload(&place.storage),
    };
    let deleting = Needs::to_delete_file(&place.storage);
    let usual = if task.wants_absent() { &deleting } else { &storing };
    task.cluster.note(&usual.clone().as_advice());
    let is_there =
        !task.is_expected("storage", &place.storage) && task.cluster.find_file(&place)?.is_some();
    let (mut plan, subject, line) =
        (Plan::new(), format!("the file {place}"), format!("{}\n", place.id()));
    let outcome = match (task.wants_absent(), is_there) {
        (true, false) => "does not exist",
        (true, true) => {
            task.cluster.note(&deleting);
            let change = Change::new(&subject, Effect::Update).with_diff(line, "");
            task.step(&mut plan, change, move |task, _| {
                task.cluster.delete_file(&place, &task.job())
            });
            "is removed"
        }
        (false, true) if !args.flag("force") => "exists",
        (false, _) => {
            task.cluster.note(&storing);
            if is_there && args.is_given("url") {
                task.cluster.note(&deleting);
            }
            task.cluster.check_file_place(&place)?;
            task.expect(&mut plan, "file", &place.id());
            if args.is_given("checksum") && text(args, "url").is_none() {
                task.not_applied(
                    &["checksum"],
                    "only a download from `url` is checked",
                    "leave it out",
                );
            }
            let change =
                Change::new(&subject, if is_there { Effect::Update } else { Effect::Create })
                    .with_diff("", line);
            task.step(&mut plan, change, move |task, _| store(task, &place, is_there));
            "is stored"
        }
    };
    plan.set("msg", format!("{subject} {outcome}"));
    Ok(plan)
}

fn place(task: &Task<'_>) -> Result<FilePlace> {
    let args = task.args;
    let from_url = || text(args, "url")?.split(['?', '#']).next();
    let name = match (
        text(args, "src").filter(|_| !task.wants_absent()),
        text(args, "template").or_else(from_url),
    ) {
        (Some(file), _) => FilePlace::stored_name(file),
        (None, Some(name))
            if args.is_given("url")
                || args.text("content_type") == "vztmpl"
                || task.wants_absent() =>
        {
            FilePlace::stored_name(name)
        }
        _ => {
            return Err(args.error("template", "there is nothing to store").hint(
                "give `src` or `url`, or one of Proxmox's container templates in `template`",
            ));
        }
    };
    if text(args, "template").is_some_and(|given| FilePlace::stored_name(given) != name) {
        task.not_applied(&["template"], "an upload keeps the name of `src`", "rename the file");
    }
    let [storage, content] = ["storage", "content_type"].map(|name| args.text(name).to_owned());
    Ok(FilePlace { node: task.node("node")?.to_owned(), storage, content, name })
}

fn store(task: &Task<'_>, place: &FilePlace, is_there: bool) -> Result<()> {
    let (args, job) = (task.args, task.job());
    if let Some(source) = text(args, "src") {
        let file = open(task, source)?;
        let length =
            file.metadata().map_err(|error| Diagnostic::io("read", source.as_ref(), &error))?.len();
        return task.cluster.upload_file(
            place,
            Upload { file_name: place.name.clone(), content: Box::new(file), length },
            &job,
        );
    }
    let Some(url) = text(args, "url") else {
        let params = Params::new().with("storage", &place.storage).with("template", &place.name);
        return task.send(Method::Post, &path!["nodes", place.node, "aplinfo"], &params);
    };
    let download = Download {
        url,
        checksum: text(args, "checksum_algorithm").zip(text(args, "checksum")),
        ..Download::default()
    };
    if is_there {
        // PVE does not overwrite. The old file is not given up for a URL that leads nowhere.
        task.cluster.probe_url(&place.node, download)?;
        task.cluster.delete_file(place, &job)?;
    }
    task.cluster.download_file(place, download, &job)
}

/// The file on the task's host. One that this process cannot open is copied here first.
fn open(task: &Task<'_>, source: &str) -> Result<File> {
    let (host, locate) = (task.context.host()?, Script::new(LOCATE).var("file", source));
    if host.is_controller() {
        let path = host.run(&locate.clone().then(r#"[ -f "$file" ] && printf %s "$file""#))?;
        if let Ok(file) = File::open(&*path.stdout_text()) {
            return Ok(file);
        }
    }
    let no_room = |error: std::io::Error| {
        Diagnostic::error(format!("cannot keep a copy of {source}: {error}"))
    };
    let mut copy = tempfile::tempfile().map_err(no_room)?;
    let exit = host.stream(&locate.then(r#"cat "$file""#), Input::None, &mut copy)?;
    if exit.status != 0 {
        let error = task.args.error("src", format!("cannot read {source} on {}", host.name()));
        return Err(error.detail(String::from_utf8_lossy(&exit.stderr).trim()));
    }
    copy.rewind().map_err(no_room)?;
    Ok(copy)
}
