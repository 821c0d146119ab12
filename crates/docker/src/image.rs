//! Images. The program pulls, builds and pushes, since it has the credentials and the files.

use serde_json::Value as Json;
use stead_builtins::program::{Shell, settle};
use stead_builtins::remote::Sections;
use stead_core::{Change, Effect};
use stead_host::{Script, is_identifier};
use stead_module::{Arg, Args, Context, Failure, Kind, Module, Plan, Spec};
use stead_template::{Dict, Value, dict};

use crate::Result;
use crate::compare::{entries, items};
use crate::engine::{Engine, Object, spec, subject, text};
use crate::http::Request;
use crate::units::{is_for_platform, options, reference};

const LIMITS: &[Arg] =
    &[Arg::str("memory"), Arg::str("memswap"), Arg::int("cpushares"), Arg::str("cpusetcpus")];

const BUILD: &[Arg] = &[
    Arg::path("path").required(),
    Arg::str("dockerfile"),
    Arg::dict("args"),
    Arg::list("cache_from", Kind::Str),
    Arg::dict("container_limits").options(LIMITS),
    Arg::dict("etc_hosts"),
    // It is for Python's HTTP client; the program waits as long as a build takes.
    Arg::int("http_timeout"),
    Arg::dict("labels"),
    Arg::str("network"),
    Arg::bool("nocache").default("false"),
    Arg::str("platform"),
    Arg::bool("pull").default("false"),
    Arg::bool("rm").default("true"),
    Arg::str("shm_size"),
    Arg::str("target"),
    // The program always uses them.
    Arg::bool("use_config_proxy").default("true").unsupported(),
];

const NAME: &[Arg] = &[Arg::str("name").required(), Arg::str("tag").default("latest")];

const ARGS: &[Arg] = &[
    Arg::str("state").default("present").choices(&["absent", "present"]),
    Arg::str("source").choices(&["build", "load", "pull", "local"]),
    Arg::dict("build").options(BUILD),
    Arg::dict("pull").options(&[Arg::str("platform")]),
    Arg::path("load_path"),
    Arg::path("archive_path"),
    Arg::str("repository"),
    Arg::bool("push").default("false"),
    Arg::bool("force_source").default("false"),
    Arg::bool("force_absent").default("false"),
    Arg::bool("force_tag").default("false"),
];

const PULL_ARGS: &[Arg] =
    &[Arg::str("platform"), Arg::str("pull").default("always").choices(&["always", "not_present"])];

const MANIFEST: &str =
    r#"[ ! -f "$archive" ] || { _s manifest; tar -xOf "$archive" manifest.json 2>/dev/null; }"#;
const SAVE: &str = r#"_scratch "${archive%/*}/"; _docker save -- "$image" >"$tmp/new" && mv -f "$tmp/new" "$archive""#;

pub(crate) struct Image;
pub(crate) struct ImagePull;

/// Runs the command in `"$@"`, and gives the image that is there afterwards.
fn obtain(engine: Engine<'_>, script: Script, image: &str, verb: &str) -> Result<(Json, Sections)> {
    let script = script.then(r#"_s said; _docker "$@" </dev/null || exit"#);
    let doing = format!("{verb} the image {image}");
    let (found, answers) =
        engine.exchange(script, &[Object::Image.inspection(image).slow()], &doing)?;
    let missing = || {
        Failure::new(format!("cannot {doing}: it is not among what came: {}", found.text("said")))
    };
    Ok((Object::Image.found(image, &answers[0])?.ok_or_else(missing)?, found))
}

pub(crate) fn pull(engine: Engine<'_>, image: &str, platform: Option<&str>) -> Result<Json> {
    engine.remote.context.progress(&format!("pulling {image}"));
    let script = engine
        .script()
        .push(["pull", "-q"])
        .push_option("--platform", platform)
        .push(["--", image]);
    Ok(obtain(engine, script, image, "pull")?.0)
}

impl Module for ImagePull {
    fn spec(&self) -> Spec {
        spec("community.docker.docker_image_pull", PULL_ARGS).args(NAME)
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let (engine, name) =
            (Engine::of(args, context)?, reference(subject(args, "name")?, args.text("tag")));
        let old = engine.inspect(Object::Image, &name)?;
        let mut plan = Plan::reporting(
            dict! { "image" => old.as_ref().map_or(Dict::new().into(), Value::from) },
        );
        let fits =
            |image| args.str("platform").is_none_or(|platform| is_for_platform(image, platform));
        if args.text("pull") == "always" || !old.as_ref().is_some_and(fits) {
            settle(
                &mut plan,
                Some(Change::new(format!("image {name}"), Effect::Update)),
                move |report| {
                    let new = pull(engine, &name, args.str("platform"))?;
                    report.set("image", &new);
                    Ok(old.is_none_or(|old| old["Id"] != new["Id"]))
                },
            );
        }
        Ok(plan)
    }
}

impl Module for Image {
    fn spec(&self) -> Spec {
        spec("community.docker.docker_image", ARGS)
            .args(NAME)
            .required_if("state", "present", &["source"])
            .required_if("source", "build", &["build"])
            .required_if("source", "load", &["load_path"])
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let (engine, name) =
            (Engine::of(args, context)?, reference(subject(args, "name")?, args.text("tag")));
        let tag = name
            .rsplit_once(':')
            .filter(|_| !name.contains("sha256:"))
            .map_or(args.text("tag"), |(_, tag)| tag);
        let alias = args
            .str("repository")
            .filter(|alias| !alias.is_empty())
            .map(|alias| reference(alias, tag));
        let requests: Vec<Request> =
            [&name].into_iter().chain(&alias).map(|name| Object::Image.inspection(name)).collect();
        let archiving =
            engine.script().path("archive", args.text("archive_path")).var("image", &name);
        let (found, answers) =
            engine.exchange(archiving.clone().then(MANIFEST), &requests, "talk to Docker")?;
        let old = Object::Image.found(&name, &answers[0])?;
        let change = |effect| Some(Change::new(format!("image {name}"), effect));
        let mut plan = Plan::reporting(dict! { "image" => Dict::new() });
        if args.text("state") == "absent" {
            if old.is_some() {
                plan.set("image", dict! { "state" => "Deleted" });
                let request = Request::new("DELETE", "/images/{}", &name)
                    .query("force", args.bool("force_absent"))
                    .slow();
                let doing = format!("remove the image {name}");
                settle(&mut plan, change(Effect::Update), move |_| {
                    engine.call(&doing, request).map(|_| true)
                });
            }
            return Ok(plan);
        }

        plan.report.fields.extend(old.as_ref().map(|image| ("image", image)));
        let fetches = old.is_none() || args.flag("force_source") && args.text("source") != "local";
        if fetches {
            let (name, old) = (name.clone(), old.clone());
            settle(&mut plan, change(Effect::Create), move |report| {
                let (new, said) = fetch(engine, args, &name)?;
                report.fields.extend(said.map(|said| ("stdout", said)));
                report.set("image", &new);
                Ok(old.is_none_or(|old| old["Id"] != new["Id"]))
            });
        }
        let manifest: Json = serde_json::from_str(found.text("manifest")).unwrap_or_default();
        let is_saved = old.as_ref().is_some_and(|image| is_archived(&manifest, &name, image));
        if args.is_given("archive_path") && (fetches || !is_saved) {
            let name = name.clone();
            settle(&mut plan, change(Effect::Update), move |report| {
                let image = report.fields.get("image").map(Value::to_json).unwrap_or_default();
                let is_saved = is_archived(&manifest, &name, &image);
                if !is_saved {
                    engine.remote.run(&format!("save the image {name}"), &archiving.then(SAVE))?;
                }
                Ok(!is_saved)
            });
        }
        if let Some(alias) = alias.clone() {
            let tagged = Object::Image.found(&alias, &answers[1])?.map(|image| image["Id"].clone());
            let is_same = !fetches && tagged.as_ref() == old.as_ref().map(|image| &image["Id"]);
            if tagged.is_none() || args.flag("force_tag") && !is_same {
                let script = engine.script().push(["tag", "--", &name, &alias]);
                settle(&mut plan, change(Effect::Update), move |report| {
                    let (new, _) = obtain(engine, script, &alias, "tag")?;
                    report.set("image", &new);
                    Ok(tagged.as_ref() != Some(&new["Id"]))
                });
            }
        }
        if args.flag("push") {
            let pushed = alias.unwrap_or_else(|| name.clone());
            settle(&mut plan, change(Effect::Update), move |report| {
                let (mut image, found) =
                    obtain(engine, engine.script().push(["push", "--", &pushed]), &pushed, "push")?;
                image["push_status"] = found.text("said").lines().last().into();
                report.set("image", image);
                Ok(found.text("said").contains(": Pushed"))
            });
        }
        Ok(plan)
    }
}

fn is_archived(manifest: &Json, name: &str, image: &Json) -> bool {
    let [only] = items(manifest) else { return false };
    let digest = text(&image["Id"]).trim_start_matches("sha256:");
    text(&only["Config"]).contains(digest) && items(&only["RepoTags"]).iter().all(|tag| tag == name)
}

/// With what a build printed.
fn fetch(engine: Engine<'_>, args: &Args, name: &str) -> Result<(Json, Option<String>)> {
    match (args.text("source"), args.get("build")) {
        ("build", Some(build)) => {
            engine.remote.context.progress(&format!("building {name}"));
            let (image, found) =
                obtain(engine, building(engine.script(), name, build), name, "build")?;
            Ok((image, Some(found.text("said").to_owned())))
        }
        ("load", _) => {
            let script =
                engine.script().push(["load", "-q"]).push_paths("-i", args.str("load_path"));
            Ok((obtain(engine, script, name, "load")?.0, None))
        }
        ("pull", _) => {
            let platform = args.get("pull").and_then(|pull| pull.get("platform")?.as_str());
            Ok((pull(engine, name, platform)?, None))
        }
        _ => Err(Failure::new(format!("the host has no image {name}"))),
    }
}

/// With the classic builder, which is the one that the API has.
fn building(mut script: Script, name: &str, build: &Value) -> Script {
    let is_set = |name| build.get(name).is_some_and(Value::is_truthy);
    let limit = |name| {
        build.get("container_limits").and_then(|limits| limits.get(name)).map(ToString::to_string)
    };
    script = script
        .path("folder", build.get("path").and_then(Value::as_str).unwrap_or_default())
        .then(r#"cd "$folder" || exit; export DOCKER_BUILDKIT=0"#)
        .push(["build", "--tag", name, if is_set("rm") { "--force-rm" } else { "--rm=false" }])
        .push_if(is_set("nocache"), "--no-cache")
        .push_if(is_set("pull"), "--pull")
        .push_option("--memory", limit("memory"))
        .push_option("--memory-swap", limit("memswap").map(|size| size.replace("unlimited", "-1")))
        .push_option("--cpu-shares", limit("cpushares"))
        .push_option("--cpuset-cpus", limit("cpusetcpus"));
    for (name, option) in [
        ("dockerfile", "--file"),
        ("network", "--network"),
        ("platform", "--platform"),
        ("shm_size", "--shm-size"),
        ("target", "--target"),
    ] {
        script = script.push_option(option, build.get(name));
    }
    for image in build.get("cache_from").and_then(Value::as_list).into_iter().flatten() {
        script = script.push_option("--cache-from", Some(image));
    }
    for (name, option, joint) in [("labels", "--label", '='), ("etc_hosts", "--add-host", ':')] {
        for (key, value) in entries(&options(build.get(name))) {
            script = script.push([option, &format!("{key}{joint}{}", text(value))]);
        }
    }
    for (name, value) in build.get("args").and_then(Value::as_dict).into_iter().flatten() {
        let name = name.to_string();
        // A value may be a token, so it goes by the environment unless that would steer the program.
        let steers =
            ["PATH", "HOME", "DOCKER_", "LD_", "LC_", "TMP", "PROXY", "IFS", "PWD", "ENV", "UID"];
        script = if is_identifier(&name)
            && name == name.to_uppercase()
            && !steers.iter().any(|part| name.contains(part))
        {
            script.env(&name, value.to_string()).push(["--build-arg", &name])
        } else {
            script.push(["--build-arg", &format!("{name}={value}")])
        };
    }
    script.push(["."])
}
