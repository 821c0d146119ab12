//! `git`: the checkout is compared with what the remote lists, so nothing is fetched in vain.

use stead_builtins::remote::{Remote, Sections, expand};
use stead_core::{Change, Effect};
use stead_host::Script;
use stead_module::{Arg, Args, Context, Failure, Kind, Module, Plan, Report, Spec};
use stead_template::Value;

use super::git_update::Update;
use crate::Result;
use stead_builtins::program::{Shell, name, script, settle, shown};

const ARGS: &[Arg] = &[
    Arg::str("repo").aliases(&["name"]).required(),
    Arg::path("dest"),
    Arg::str("version").default("HEAD"),
    Arg::str("remote").default("origin"),
    Arg::str("refspec"),
    Arg::str("reference"),
    Arg::int("depth"),
    Arg::bool("force").default("false"),
    Arg::bool("clone").default("true"),
    Arg::bool("update").default("true"),
    Arg::bool("bare").default("false"),
    Arg::bool("recursive").default("true"),
    Arg::bool("single_branch").default("false"),
    Arg::bool("track_submodules").default("false"),
    Arg::bool("verify_commit").default("false"),
    Arg::list("gpg_allowlist", Kind::Str).aliases(&["gpg_whitelist"]).default(""),
    Arg::bool("accept_hostkey").default("false"),
    Arg::bool("accept_newhostkey").default("false"),
    Arg::path("key_file"),
    Arg::str("ssh_opts"),
    Arg::path("executable"),
    Arg::raw("umask"),
    Arg::path("archive"),
    Arg::str("archive_prefix"),
    Arg::path("separate_git_dir"),
];

/// `$_p` is the repository. A path becomes a URL, since git makes no shallow clone of a path.
const PREPARE: &str = r#"case $repo in /* | '~'*) repo=file://$_p ;; esac
_need "${git:=git}"; _git() { "$git" "$@"; }
export GIT_TERMINAL_PROMPT=0 GIT_OPTIONAL_LOCKS=0 STEAD_GIT_KEY="$key"
[ -z "$key" ] || ssh_opts="$ssh_opts -i \"\$STEAD_GIT_KEY\" -o IdentitiesOnly=yes"
[ -z "$ssh_opts" ] || export GIT_SSH_COMMAND="${GIT_SSH_COMMAND:-${GIT_SSH:-ssh}} $ssh_opts -o BatchMode=yes"
[ -z "$mask" ] || umask "$mask"
dir=$dest/.git; [ -z "$bare" ] || dir=$dest
[ ! -f "$dir" ] || { dir=$(sed -n 's/^gitdir: //p' "$dir"); case $dir in /*) ;; *) dir=$dest/$dir ;; esac; }
_branch() { _git symbolic-ref -q --short HEAD || _git symbolic-ref -q "refs/remotes/$remote/HEAD" | cut -d/ -f4-; }
_archive() { _git archive --format "$format" ${prefix:+"--prefix=$prefix"} "$version"; }"#;

const PROBE: &str = r#"_s repo; printf %s "$repo"; branch=$version before=
if [ -n "$dest" ] && [ -f "$dir/config" ]; then
cd "$dest" || exit; before=$(_git rev-parse HEAD) || exit; _s before; echo "$before"
[ -z "$separate" ] || [ "$separate" -ef "$dir" ] || _s moves
[ -z "$archive" ] || _archive 2>/dev/null | cmp -s - "$archive" || _s stale
[ -n "$update" ] || exit 0
[ "$version" != HEAD ] || branch=$(_branch)
_s on; _git symbolic-ref -q --short HEAD
_s url; _git config "remote.$remote.url"
_s local; _git rev-parse -q --verify "$version^{commit}"
if [ -z "$bare" ]; then
_s modified; _git status --porcelain -uno || exit
_s unpushed; _git rev-list -n 1 "refs/heads/$branch" --not "--remotes=$remote" --tags -- 2>/dev/null
[ ! -f .gitmodules ] || { _s submodules; _git submodule status; }
fi
fi
_s branch; printf %s "$branch"; _s refs
[ "$version" = "$before" ] || _git ls-remote -- "$repo" HEAD "refs/heads/$branch" "refs/tags/$version" "refs/tags/$version^{}""#;

pub(crate) struct Git;

/// What `version` turned out to be.
#[derive(Clone, PartialEq, Eq)]
pub(super) enum Version {
    /// The branch that is checked out, or in a new clone the remote's own.
    Head,
    Branch,
    Tag,
    /// A commit, or something that only `refspec` brings.
    Other,
}

impl Module for Git {
    fn spec(&self) -> Spec {
        Spec::new("ansible.builtin.git")
            .args(ARGS)
            .mutually_exclusive(&["separate_git_dir", "bare"])
            .mutually_exclusive(&["accept_hostkey", "accept_newhostkey"])
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let (remote, dest) = (Remote::of(context)?, args.text("dest"));
        if dest.is_empty() && args.flag("clone") {
            return Err(Failure::new("git needs `dest`, unless `clone` is false"));
        }
        let prepared = prepared(args)?;
        let found = remote.ask("ask git what there is", &prepared.clone().then(PROBE))?;
        let before = found.get("before").map(|text| text.trim().to_owned());
        let (version, wanted) = wanted(args, &found)?;
        let mut plan = Plan::new();
        plan.set("before", before.clone());
        plan.set("after", wanted.clone());
        if before.is_none() && !args.flag("clone") {
            plan.report.changed = Some(true);
            return Ok(plan);
        }

        let updates = args.flag("update") || before.is_none();
        let is_modified = !found.text("modified").is_empty();
        let is_on_branch = matches!(version, Version::Head | Version::Branch);
        let has_own_commits = is_on_branch && !found.text("unpushed").is_empty();
        if (is_modified || has_own_commits) && !args.flag("force") {
            let what = if is_modified { "Local modifications" } else { "Local commits" };
            let failure =
                Failure::new(format!("{what} exist in the destination: {dest} (force=no)."));
            return Err(failure.hint("`force: true` discards them").with("before", before));
        }
        if is_modified {
            plan.set("msg", format!("Local modifications exist in the destination: {dest}"));
        }
        let bare_url = |name| found.text(name).trim_start_matches("file://").trim_end_matches('/');
        let is_moved = found.has("url") && bare_url("url") != bare_url("repo");
        plan.report.fields.extend(found.has("url").then_some(("remote_url_changed", is_moved)));

        let submodules = found.get("submodules").filter(|_| args.flag("recursive"));
        let tracks = submodules.is_some() && args.flag("track_submodules");
        let is_astray = |line: &str| line.starts_with('-') || !tracks && !line.starts_with(' ');
        let is_certain = is_modified || is_moved || found.has("moves");
        let differs = before.as_ref() != Some(&wanted)
            || submodules.is_some_and(|status| status.lines().any(is_astray));
        let change = (is_certain || differs || found.has("stale")).then(|| {
            let effect = if before.is_some() { Effect::Update } else { Effect::Create };
            let before = before.as_ref().map(|commit| format!("{commit}\n")).unwrap_or_default();
            Change::new(dest, effect).with_diff(before, format!("{wanted}\n"))
        });
        // These may bring something new, or have a check to make, while the commit stays the same.
        let is_open = ["bare", "verify_commit"].iter().any(|flag| args.flag(flag))
            || tracks
            || args.is_given("refspec")
            || found.text("on") != if is_on_branch { found.text("branch") } else { "" };
        if change.is_some() || is_open && updates {
            let update = Update { args, version, exists: before.is_some(), is_modified, is_moved };
            let script = update.script(prepared, updates).may_leave_children();
            settle(&mut plan, change, move |report| {
                let found = remote.ask(&format!("update {dest}"), &script)?;
                Ok(describe(&found, report)
                    || is_certain
                    || before.as_deref() != Some(found.text("after")))
            });
        }
        Ok(plan)
    }
}

/// Sets the results of an update, and says whether more changed than the commit.
fn describe(found: &Sections, report: &mut Report) -> bool {
    for name in
        ["after", "git_dir_before", "git_dir_now"].into_iter().filter(|name| found.has(name))
    {
        report.set(name, found.text(name));
    }
    report.fields.extend(found.has("submodules").then_some(("submodules_changed", true)));
    found.has("submodules") || found.has("archived")
}

fn wanted(args: &Args, found: &Sections) -> Result<(Version, String)> {
    let version = args.text("version");
    if !found.has("refs") {
        return Ok((Version::Other, found.text("before").to_owned()));
    }
    let listed = |name: &str| {
        let mut refs = found.text("refs").lines().filter_map(|line| line.split_once('\t'));
        refs.find(|(_, listed)| *listed == name).map(|(commit, _)| commit.to_owned())
    };
    let branch = listed(&format!("refs/heads/{}", found.text("branch")));
    let tag = listed(&format!("refs/tags/{version}^{{}}"))
        .or_else(|| listed(&format!("refs/tags/{version}")));
    Ok(match (branch, tag) {
        (branch, _) if version == "HEAD" => {
            let commit = if found.has("before") { branch } else { listed("HEAD") };
            let missing =
                || Failure::new(format!("the remote has no branch `{}`", found.text("branch")));
            (Version::Head, commit.ok_or_else(missing)?)
        }
        (Some(commit), _) => (Version::Branch, commit),
        (None, Some(commit)) => (Version::Tag, commit),
        (None, None) => {
            let local = Some(found.text("local")).filter(|commit| !commit.is_empty());
            (Version::Other, local.unwrap_or(version).to_owned())
        }
    })
}

/// A script with the task's settings, for the probe and the update.
fn prepared(args: &Args) -> Result<Script> {
    name(args, "refspec")?;
    let mask = match args.get("umask") {
        None => "",
        Some(Value::Str(text)) if u32::from_str_radix(text, 8).is_ok() => text.as_str(),
        Some(_) => {
            return Err(args
                .error("umask", r#"`umask` must be octal and in quotes, as "022""#)
                .into());
        }
    };
    let format = match args.str("archive").map(|path| path.rsplit('.').next().unwrap_or_default()) {
        None if args.is_given("archive_prefix") => {
            return Err(args.error("archive_prefix", "`archive_prefix` needs `archive`").into());
        }
        None => "",
        Some("gz") => "tar.gz",
        Some(format @ ("zip" | "tar" | "tgz")) => format,
        Some(_) => {
            return Err(args
                .error("archive", "`archive` must end in .zip, .tar, .tar.gz or .tgz")
                .into());
        }
    };
    let mut ssh_options = crate::program::words(args, "ssh_opts")?;
    for (flag, setting) in [("accept_hostkey", "no"), ("accept_newhostkey", "accept-new")] {
        ssh_options.extend(args.flag(flag).then(|| format!("-oStrictHostKeyChecking={setting}")));
    }
    let script = script()
        .var("repo", args.text("repo"))
        .var("version", name(args, "version")?)
        .var("remote", name(args, "remote")?)
        .var("ssh_opts", shown(ssh_options))
        .var("mask", mask)
        .var("format", format)
        .var("prefix", args.text("archive_prefix"))
        .switch("bare", args.flag("bare"))
        .switch("update", args.flag("update"))
        .path("dest", args.text("dest"))
        .path("key", args.text("key_file"))
        .path("archive", args.text("archive"))
        .path("separate", args.text("separate_git_dir"));
    let script = expand(script, args.text("executable")).then("git=$_p");
    Ok(expand(script, args.text("repo")).then(PREPARE))
}
