//! `file`: directories, removal, and the attributes of what is there.

use stead_core::{Change, Effect};
use stead_host::Script;
use stead_module::{Arg, Args, Context, Failure, Module, Plan, Spec};
use stead_template::dict;

use super::times::Times;
use super::{link, tree};
use crate::Result;
use crate::fs::{ATTRIBUTE_ARGS, Adjustment, Attributes, Kind, Look, look, look_again, looking};
use crate::remote::{Remote, Sections, with_properties};

const ARGS: &[Arg] = &[
    Arg::path("path").aliases(&["dest", "name"]).required(),
    Arg::str("state").choices(&["absent", "directory", "file", "hard", "link", "touch"]),
    Arg::path("src"),
    Arg::bool("recurse").default("false"),
    Arg::bool("force").default("false"),
    Arg::bool("follow").default("true"),
    Arg::str("access_time"),
    Arg::str("access_time_format").default("%Y%m%d%H%M.%S"),
    Arg::str("modification_time"),
    Arg::str("modification_time_format").default("%Y%m%d%H%M.%S"),
];

pub(crate) struct File;

/// One task, and what it found.
pub(super) struct Task<'a> {
    pub(super) args: &'a Args,
    pub(super) remote: Remote<'a>,
    pub(super) found: Sections,
    pub(super) look: Look,
    pub(super) attributes: Attributes,
    pub(super) times: Times,
}

impl Module for File {
    fn spec(&self) -> Spec {
        Spec::new("ansible.builtin.file").args(ARGS).args(ATTRIBUTE_ARGS)
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let remote = Remote::of(context)?;
        let (attributes, times) = (Attributes::from_args(args)?, Times::from_args(args)?);
        let mut path = args.text("path");
        if args.str("state") == Some("absent") {
            path = removable(args)?;
        }
        let mut script = look(looking(), "f", path);
        if args.flag("recurse") {
            script = script.then(tree::SURVEY);
        } else if let Some(src) = args.str("src") {
            script = link::look_at_source(script, src, args.str("state") == Some("hard"));
        }
        let found = remote.ask(&format!("look at {path}"), &script)?;
        let look = Look::read(&found, "f")?;

        let state = match (args.str("state"), look.state()) {
            (None, "absent") if args.flag("recurse") => "directory",
            (None, "absent") => "file",
            (None, "hard") if args.str("src").is_none() => "file",
            (Some(state), _) | (None, state) => state,
        };
        if args.flag("recurse") && state != "directory" {
            return Err(args.error("recurse", "`recurse` needs `state: directory`").into());
        }
        if args.str("src").is_some_and(|src| !src.is_empty()) && !matches!(state, "link" | "hard") {
            return Err(args.error("src", "`src` needs `state: link` or `state: hard`").into());
        }
        let task = Task { args, remote, found, look, attributes, times };
        match state {
            "absent" => task.remove(),
            "directory" => task.directory(),
            "touch" => task.touch(),
            "link" => link::symbolic(&task),
            "hard" => link::hard(&task),
            _ => task.existing(),
        }
    }
}

/// The path without final slashes, with which `rm` would empty the target of a link.
fn removable(args: &Args) -> Result<&str> {
    match args.text("path").trim_end_matches('/') {
        "" => {
            let error = args.error("path", format!("refusing to remove `{}`", args.text("path")));
            Err(error.hint("check the variables that the path is made of").into())
        }
        path => Ok(path),
    }
}

/// Adds commands that make `directories`, outermost first, each with the same attributes.
pub(crate) fn make_directories(
    mut script: Script,
    directories: &[String],
    adjustment: &Adjustment,
) -> Result<Script> {
    for directory in directories {
        script = script.then_command(["mkdir", "-p", directory]).or_exit();
    }
    // Innermost first, since a mode may shut this user out.
    directories
        .iter()
        .rev()
        .try_fold(script, |script, directory| adjustment.apply(script, directory))
}

impl<'a> Task<'a> {
    /// The path, or what it leads to if links are followed.
    fn subject(&self) -> Look {
        self.look.followed_if(self.args.flag("follow"))
    }

    /// A plan that brings the attributes and times of `subject`, which exists, into line.
    pub(super) fn adjust(&self, field: &str, shown: &Look, subject: &Look) -> Result<Plan<'a>> {
        let mut plan = Plan::reporting(dict! { field => &shown.path });
        shown.describe(&mut plan.report);
        let attributes = self.attributes.resolve(self.remote, subject.entry.as_ref())?;
        attributes.plan(&mut plan, self.remote, subject, shown.path == subject.path);
        self.times.plan(&mut plan, self.remote, subject);
        Ok(plan)
    }

    /// Adds the step that turns `look` into `state`. An error in `script` comes out in that step,
    /// since in check mode it may only be that an earlier task did not run.
    pub(super) fn convert(
        &self,
        plan: &mut Plan<'a>,
        look: &Look,
        state: &str,
        script: Result<Script>,
    ) {
        let (remote, path) = (self.remote, look.path.clone());
        let effect = if look.entry.is_none() { Effect::Create } else { Effect::Update };
        let mut before = dict! { "path" => &path, "state" => look.state() };
        let mut after = dict! { "path" => &path, "state" => state };
        if let (Some(link), Some(src)) = (&look.link, self.args.str("src")) {
            before.insert("src", &link.text);
            after.insert("src", src);
        }
        let doing = format!("{} {path}", if state == "absent" { "remove" } else { "create" });
        plan.step(with_properties(Change::new(&path, effect), before, after), move |report| {
            let found = remote.ask(&doing, &look_again(script?, "f", &path))?;
            Look::read(&found, "f")?.describe(report);
            Ok(())
        });
    }

    fn remove(&self) -> Result<Plan<'a>> {
        if self.look.path.split('/').all(|part| ["", ".", ".."].contains(&part)) {
            return Err(Failure::new(format!("refusing to remove `{}`", self.look.path)));
        }
        let mut plan = Plan::reporting(dict! { "path" => &self.look.path, "state" => "absent" });
        if self.look.entry.is_some() {
            let target = self.look.operand();
            let script =
                looking().then_command(["rm", "-rf", target.trim_end_matches('/')]).or_exit();
            self.convert(&mut plan, &self.look, "absent", Ok(script));
        }
        Ok(plan)
    }

    fn existing(&self) -> Result<Plan<'a>> {
        let subject = self.subject();
        match subject.state() {
            "file" | "hard" => self.adjust("path", &subject, &subject),
            state => {
                Err(Failure::new(format!("file ({}) is {state}, cannot continue", subject.path))
                    .with("path", &subject.path)
                    .with("state", state))
            }
        }
    }

    fn directory(&self) -> Result<Plan<'a>> {
        let subject = self.subject();
        match subject.kind() {
            Some(Kind::Directory) => {
                let mut plan = self.adjust("path", &subject, &subject)?;
                if self.args.flag("recurse") {
                    tree::plan(self, &mut plan, &subject)?;
                }
                Ok(plan)
            }
            Some(_) => {
                let message = format!("{} already exists as a {}", subject.path, subject.state());
                Err(Failure::new(message).with("path", &subject.path))
            }
            None => {
                let mut plan = Plan::reporting(dict! { "path" => &subject.path });
                let attributes = self.attributes.resolve(self.remote, None)?;
                let adjustment = attributes.for_new(Kind::Directory, subject.umask);
                let mut directories = subject.missing_parents();
                directories.push(subject.operand());
                let script = make_directories(looking(), &directories, &adjustment);
                let script = script.map(|script| self.times.apply(script, &subject.operand()));
                self.convert(&mut plan, &subject, "directory", script);
                Ok(plan)
            }
        }
    }

    fn touch(&self) -> Result<Plan<'a>> {
        let subject = self.subject();
        if subject.entry.is_some() {
            return self.adjust("dest", &self.look, &subject);
        }
        let mut plan = Plan::reporting(dict! { "dest" => &self.look.path });
        let attributes = self.attributes.resolve(self.remote, None)?;
        // A file that cannot have its owner does not stay.
        let script = looking().var("new", subject.operand());
        let script = script.then(r#"touch "$new" || exit; trap '[ $? = 0 ] || rm -f "$new"' EXIT"#);
        let script =
            attributes.for_new(Kind::File, subject.umask).apply(script, &subject.operand());
        let script = script.map(|script| self.times.apply(script, &subject.operand()));
        self.convert(&mut plan, &subject, "touch", script);
        Ok(plan)
    }
}
