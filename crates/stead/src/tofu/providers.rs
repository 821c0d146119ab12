//! `providers` with its subcommands, and `version`.

use std::fmt::Write;
use std::process::ExitCode;

use serde_json::json;
use stead_core::{Diagnostic, Diagnostics, Result};
use stead_infra::{LANGUAGE_VERSION, State};
use stead_plugins::{Address, Need, Origin, platform};

use super::flags::{Flag, VARIABLES};
use super::{Command, Outcome, Session, init, schema_json};

const PLATFORM: &[Flag] =
    &[("platform=OS_ARCH", "For this platform and not this machine's; may be repeated")];

const MIRRORS: &[Flag] = &[
    ("fs-mirror=PATH", "Ask this folder and not the registries"),
    ("net-mirror=URL", "Ask this mirror and not the registries"),
];

// The subcommands come first, since `providers` alone would match them too.
pub(super) const COMMANDS: &[Command] = &[
    Command {
        name: "providers lock",
        operands: &["[PROVIDER...]"],
        about: "Add the hashes of packages to the lock file",
        flags: &[PLATFORM, MIRRORS, VARIABLES],
        run: lock,
    },
    Command {
        name: "providers mirror",
        operands: &["FOLDER"],
        about: "Download the providers into a mirror",
        flags: &[PLATFORM, VARIABLES],
        run: mirror,
    },
    Command {
        name: "providers schema",
        operands: &[],
        about: "Print the providers' schemas",
        flags: &[&[("json", "Print JSON, which is the only form")], VARIABLES],
        run: schema,
    },
    Command {
        name: "providers",
        operands: &[],
        about: "List the providers, and say which are built in",
        flags: &[VARIABLES],
        run: list,
    },
    Command {
        name: "version",
        operands: &[],
        about: "Print the version",
        flags: &[&[("json", "Print JSON, with the versions in the lock file")]],
        run: version,
    },
];

fn platforms(session: &Session<'_>) -> Result<Vec<String>> {
    let given: Vec<String> = session.args.values("platform").map(str::to_owned).collect();
    let is_word = |word: &str| !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric());
    if !given
        .iter()
        .all(|it| it.split_once('_').is_some_and(|(os, arch)| is_word(os) && is_word(arch)))
    {
        return Err(Diagnostic::error(
            "-platform needs a name such as linux_amd64 or darwin_arm64",
        ));
    }
    Ok(if given.is_empty() { vec![platform()] } else { given })
}

fn declared(session: &Session<'_>) -> Result<Vec<Need>, Diagnostics> {
    Ok(init::needs(session, &*session.config()?, &State::default())?)
}

fn lock(session: &Session<'_>) -> Outcome {
    let origin = match (session.args.value("fs-mirror"), session.args.value("net-mirror")) {
        (None, None) => Origin::Registry,
        (Some(folder), None) => Origin::Folder(session.path(folder)),
        (None, Some(url)) => Origin::mirror(url)?,
        _ => return Err(Diagnostic::error("-fs-mirror cannot go with -net-mirror").into()),
    };
    let chosen =
        session.args.operands.iter().map(|it| it.parse()).collect::<Result<Vec<Address>>>()?;
    let mut needs = declared(session)?;
    if let Some(stranger) = chosen.iter().find(|it| !needs.iter().any(|need| need.address == **it))
    {
        return Err(Diagnostic::error(format!("the files do not use `{stranger}`")).into());
    }
    needs.retain(|need| chosen.is_empty() || chosen.contains(&need.address));
    session.workdir.lock(&needs, &platforms(session)?, &origin, session.ui)?;
    Ok(ExitCode::SUCCESS)
}

fn mirror(session: &Session<'_>) -> Outcome {
    let folder = session.path(&session.args.operands[0]);
    session.workdir.mirror(&declared(session)?, &platforms(session)?, &folder, session.ui)?;
    Ok(ExitCode::SUCCESS)
}

fn schema(session: &Session<'_>) -> Outcome {
    if !session.args.is_on("json") {
        return Err(Diagnostic::error("`providers schema` needs -json").into());
    }
    let mut schemas = serde_json::Map::new();
    for used in session.config()?.provider_uses() {
        let provider = session.engine.make_provider(&used.source, &used.constraints);
        let provider = provider.map_err(|error| error.at(&used.span))?;
        schemas
            .entry(used.source.to_string())
            .or_insert_with(|| schema_json::provider(provider.schema()));
    }
    session
        .ui
        .data(&format!("{}\n", json!({"format_version": "1.0", "provider_schemas": schemas})));
    Ok(ExitCode::SUCCESS)
}

fn list(session: &Session<'_>) -> Outcome {
    let (config, locked) = (session.config()?, session.workdir.locked_versions()?);
    let (all, mut text) = (config.provider_uses(), String::new());
    for Need { address, constraints, is_built_in, .. } in
        init::needs(session, &config, &session.read_state()?)?
    {
        let how = match locked.iter().find(|it| it.0.short() == address.short()) {
            _ if is_built_in => "built in".to_owned(),
            Some((_, version)) => format!("plugin {version}"),
            None => "plugin, not locked".to_owned(),
        };
        let _ = writeln!(
            text,
            "{} ({how})",
            format!("provider[{address}] {}", constraints.canonical()).trim_end()
        );
        let users: Vec<_> = all.iter().filter(|it| it.source.short() == address.short()).collect();
        for used in &users {
            let name = if used.module.is_root() {
                "the root module".to_owned()
            } else {
                used.module.to_string()
            };
            let _ = writeln!(text, "  {name}");
        }
        text += if users.is_empty() { "  the state\n" } else { "" };
    }
    session.ui.out(&text);
    Ok(ExitCode::SUCCESS)
}

fn version(session: &Session<'_>) -> Outcome {
    let own = env!("CARGO_PKG_VERSION");
    if !session.args.is_on("json") {
        session.ui.out(&format!("stead {own}, for the language of OpenTofu v{LANGUAGE_VERSION}\n"));
        return Ok(ExitCode::SUCCESS);
    }
    let locked = session.workdir.locked_versions()?;
    let selections =
        locked.iter().map(|(address, version)| (address.to_string(), version.to_string()));
    let report = json!({
        "terraform_version": LANGUAGE_VERSION.to_string(),
        "platform": platform(),
        "provider_selections": selections.collect::<serde_json::Value>(),
        "stead_version": own,
    });
    session.ui.data(&format!("{report:#}\n"));
    Ok(ExitCode::SUCCESS)
}
