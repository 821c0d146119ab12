//! Puts files and directories in place, for `copy` and `template`.

use std::io::Read;

use stead_core::{Change, Effect};
use stead_host::Script;
use stead_module::{Args, Failure, Plan};
use stead_template::dict;

use super::make_directories;
use super::remote_tree;
use crate::Result;
use crate::fs::{
    Attributes, Content, DIFF_LIMIT, Kind, Look, Mode, Replacement, Resolved, WriteOptions, look,
    looking, operand, with_text_diff,
};
use crate::remote::{Remote, Sections, expand};
use crate::words::Words;

/// `_file KEY SIZE` looks at `$_p`, and takes its checksum if the size leaves that in question.
const FILE: &str = r#"_file() {
_look "$1"
if [ -f "$f" ] && [ -r "$f" ] && [ $(wc -c <"$f") -eq "$2" ]; then _s "$1.sum"; _sum sha1; fi
}
_source() { f=$2; _s "$1.source"; _sum sha1 || exit; }"#;

const DESTINATION: &str = r#"_look f; [ ! -f "$f" ] || { _s f.sum; _sum sha1; } || :"#;

/// One file to put in place.
pub(super) struct Source {
    /// Its name, or its path below the directory that is copied.
    pub(super) name: Option<String>,
    pub(super) content: Content,
    /// For `mode: preserve`.
    pub(super) mode: Option<u32>,
}

/// What is below a directory, by its paths there. Parents come before their children.
#[derive(Default)]
pub(super) struct Tree {
    pub(super) directories: Vec<String>,
    pub(super) files: Vec<Source>,
    /// With what they hold.
    pub(super) links: Vec<(String, String)>,
}

pub(super) struct Installer<'a> {
    args: &'a Args,
    remote: Remote<'a>,
    attributes: Attributes,
    directory_mode: Option<Mode>,
    options: WriteOptions,
}

impl<'a> Installer<'a> {
    pub(super) fn new(args: &'a Args, remote: Remote<'a>) -> Result<Self> {
        let attributes = match args.str("mode") {
            Some("preserve") => Attributes::ownership(args),
            _ => Attributes::from_args(args)?,
        };
        let (directory_mode, options) =
            (Mode::from_arg(args, "directory_mode")?, WriteOptions::from_args(args)?);
        Ok(Self { args, remote, attributes, directory_mode, options })
    }

    /// One file from the controller.
    pub(super) fn file(&self, source: Source) -> Result<Plan<'a>> {
        let script = self.destination(looking().then(FILE), source.name.as_deref());
        let script = script.then_command(["_file", "f", &source.content.size().to_string()]);
        let found = self.remote.ask(&format!("look at {}", self.args.text("dest")), &script)?;
        self.single(source, &found)
    }

    /// One file whose content depends on what `probe`, which can look at paths, finds on the host.
    pub(super) fn made_from(
        &self,
        probe: Script,
        make: impl FnOnce(&Sections) -> Result<Source>,
    ) -> Result<Plan<'a>> {
        let script = self.destination(probe, None).then(DESTINATION);
        let found = self.remote.ask(&format!("look at {}", self.args.text("src")), &script)?;
        let source = make(&found)?;
        let md5 = source.content.digests()?.map(|digests| digests.md5());
        let mut plan = self.single(source, &found)?;
        plan.set("md5sum", md5);
        Ok(plan)
    }

    /// A file or a directory that is on the host already.
    pub(super) fn remote_file(&self, src: &str) -> Result<Plan<'a>> {
        let script = look(looking(), "src", src)
            .then(r#"[ ! -f "$f" ] || { _s f.source; _sum sha1; _s src.md5; _sum md5; } || exit"#);
        let name = src.rsplit('/').next();
        let script = self.destination(script, name).then(DESTINATION);
        let found = self.remote.ask(&format!("look at {src}"), &script)?;
        let src = Look::read(&found, "src")?;
        let Some(entry) = src.followed().entry else {
            return Err(Failure::new(format!("Source {} not found", src.path)));
        };
        if entry.kind == Kind::Directory {
            let mut plan = self.tree(remote_tree::list(self.remote, self.args, &src)?)?;
            plan.set("src", &src.path);
            return Ok(plan);
        } else if entry.kind != Kind::File {
            return Err(Failure::new(format!("{} is not a regular file", src.path)));
        }
        let content = Content::Remote { operand: src.operand(), size: entry.size };
        let source = Source { name: name.map(str::to_owned), content, mode: Some(entry.mode) };
        let mut plan = self.single(source, &found)?;
        plan.set("src", &src.path);
        Ok(plan)
    }

    /// Puts `tree` below `dest`.
    pub(super) fn tree(&self, Tree { directories, files, links }: Tree) -> Result<Plan<'a>> {
        let dest = self.args.text("dest");
        let mut script = look(looking().then(FILE), "root", dest).then("root=${_p%/}/");
        let below =
            |script: Script, name: &str| script.then("_p=$root").then_command(["_add", name]);
        for (index, name) in directories.iter().enumerate() {
            script = below(script, name).then_command(["_look", &format!("d{index}")]);
        }
        for (index, file) in files.iter().enumerate() {
            script = below(script, file.name.as_deref().unwrap_or_default());
            script = script.then_command([
                "_file",
                &index.to_string(),
                &file.content.size().to_string(),
            ]);
            if let Content::Remote { operand, .. } = &file.content {
                script = script.then_command(["_source", &index.to_string(), operand]);
            }
        }
        for (index, (name, _)) in links.iter().enumerate() {
            script = below(script, name).then_command(["_look", &format!("l{index}")]);
        }
        let found = self.remote.ask(&format!("look at {dest}"), &script)?;

        let root = Look::read(&found, "root")?;
        let mut plan =
            Plan::reporting(dict! { "dest" => format!("{}/", root.path.trim_end_matches('/')) });
        let seen = Look::read(&found, "0").ok().and_then(|look| look.entry);
        let attributes = self.attributes.resolve(self.remote, seen.as_ref())?;
        let for_directories = attributes.with_mode(self.directory_mode.clone());
        if root.entry.is_none() {
            let all = [root.missing_parents(), vec![root.operand()]].concat();
            self.create(&mut plan, all, &for_directories, root.umask);
        }
        for index in 0..directories.len() {
            let look = Look::read(&found, &format!("d{index}"))?.followed();
            match look.kind() {
                None => self.create(&mut plan, vec![look.operand()], &for_directories, look.umask),
                Some(Kind::Directory) => {
                    for_directories.plan(&mut plan, self.remote, &look, false);
                }
                Some(_) => return Err(Failure::new(format!("{} is not a directory", look.path))),
            }
        }
        for (index, file) in files.into_iter().enumerate() {
            self.put(&mut plan, file, &found, &index.to_string(), &attributes)?;
        }
        for (index, (_, target)) in links.into_iter().enumerate() {
            self.link(&mut plan, &Look::read(&found, &format!("l{index}"))?, target)?;
        }
        Ok(plan)
    }

    fn link(&self, plan: &mut Plan<'a>, look: &Look, target: String) -> Result<()> {
        if look.kind() == Some(Kind::Directory) {
            return Err(Failure::new(format!("cannot link {}: it is a directory", look.path)));
        }
        let is_kept = look.entry.is_some() && !self.args.flag("force");
        if !is_kept && look.link.as_ref().is_none_or(|link| link.text != target) {
            let change =
                Change::new(&look.path, Effect::Update).with_diff("", format!("-> {target}\n"));
            let words = Words::of(["ln", "-sfn", "--"]).with([target, look.operand()]);
            words.step(plan, self.remote, change, format!("link {}", look.path));
        }
        Ok(())
    }

    /// Adds code that sets `$_p` to `dest`, or to `name` in it if that is a directory.
    fn destination(&self, script: Script, name: Option<&str>) -> Script {
        let script = expand(script, self.args.text("dest"));
        match name {
            None => script,
            Some(name) => script.var("base", name).then(
                r#"case $_p in */) _p=$_p$base ;; *) [ ! -d "$_p" ] || _p=$_p/$base ;; esac"#,
            ),
        }
    }

    fn single(&self, source: Source, found: &Sections) -> Result<Plan<'a>> {
        let dest = Look::read(found, "f")?;
        let mut plan = Plan::reporting(dict! { "dest" => &dest.path });
        let seen = dest.followed_if(self.args.flag("follow")).entry;
        let attributes = self.attributes.resolve(self.remote, seen.as_ref())?;
        let parents = dest.missing_parents();
        if dest.path.ends_with('/') || dest.followed().kind() == Some(Kind::Directory) {
            return Err(Failure::new(format!("cannot write {}: it is a directory", dest.path)));
        } else if self.args.text("dest").ends_with('/') && !parents.is_empty() {
            let for_directories = attributes.with_mode(self.directory_mode.clone());
            self.create(&mut plan, parents, &for_directories, dest.umask);
        } else if let Some(parent) = parents.last() {
            // In a step, since in check mode it may only be that an earlier task did not run.
            let failure = Failure::new(format!("Destination directory {parent} does not exist"))
                .hint("create it in an earlier task, with `file` and `state: directory`");
            plan.step(Change::new(parent, Effect::Create), |_| Err(failure));
        }
        self.put(&mut plan, source, found, "f", &attributes)?;
        Ok(plan)
    }

    fn create(
        &self,
        plan: &mut Plan<'a>,
        directories: Vec<String>,
        attributes: &Resolved,
        umask: u32,
    ) {
        let (remote, adjustment) = (self.remote, attributes.for_new(Kind::Directory, umask));
        let subject = directories.last().cloned().unwrap_or_default();
        let doing = format!("create {subject}");
        plan.step(Change::new(subject, Effect::Create), move |_| {
            remote
                .run(&doing, &make_directories(Script::default(), &directories, &adjustment)?)
                .map(drop)
        });
    }

    /// Plans for the file that was looked at under `key`. Only a single file, whose key is `f`,
    /// is described in the result.
    fn put(
        &self,
        plan: &mut Plan<'a>,
        source: Source,
        found: &Sections,
        key: &str,
        attributes: &Resolved,
    ) -> Result<()> {
        let (remote, describe) = (self.remote, key == "f");
        let dest = Look::read(found, key)?;
        if self.args.bool("force") == Some(false) && dest.followed().entry.is_some() {
            return Ok(());
        }
        let dest = dest.followed_if(self.args.flag("follow"));
        let attributes = match self.args.str("mode") {
            Some("preserve") => attributes.with_mode(source.mode.map(Mode::Bits)),
            // What is new in a directory that is copied on the host keeps its mode.
            None if !describe && dest.entry.is_none() && self.args.flag("remote_src") => {
                attributes.with_mode(source.mode.map(Mode::Bits))
            }
            _ => attributes.clone(),
        };
        let sum = |name: &str| found.word(name).to_owned();
        let (sha1, md5) = match source.content.digests()? {
            Some(digests) => (digests.sha1(), digests.md5()),
            None => (sum(&format!("{key}.source")), sum("src.md5")),
        };
        if let Some(expected) = self.args.str("checksum").filter(|expected| *expected != sha1) {
            let failure = Failure::new("the file does not have the expected checksum");
            return Err(failure.with("checksum", sha1).with("expected_checksum", expected));
        }
        if describe {
            plan.set("dest", &dest.path);
            plan.set("checksum", &sha1);
        }
        if dest.link.is_none() && sum(&format!("{key}.sum")) == sha1 {
            if describe {
                plan.set("path", &dest.path);
                dest.describe(&mut plan.report);
            }
            attributes.plan(plan, remote, &dest, describe);
            return Ok(());
        }

        let (options, content) = (self.options.clone(), source.content);
        plan.step(self.change(&dest, &content)?, move |report| {
            let replacement = Replacement {
                dest: &dest,
                content: &content,
                attributes: &attributes,
                options: &options,
            };
            let written = replacement.write(remote)?;
            if describe {
                written.look.describe(report);
                report.set("md5sum", md5);
                report.fields.extend(written.backup.map(|path| ("backup_file", path)));
            }
            Ok(())
        });
        Ok(())
    }

    fn change(&self, dest: &Look, content: &Content) -> Result<Change> {
        let old = dest.followed().entry.filter(|entry| entry.kind == Kind::File);
        let change =
            Change::new(&dest.path, if old.is_some() { Effect::Update } else { Effect::Create });
        if !self.remote.context.shows_diff() {
            return Ok(change);
        }
        if content.size().max(old.as_ref().map_or(0, |entry| entry.size)) > DIFF_LIMIT {
            return Ok(with_text_diff(change, None, None));
        }
        let read =
            |path: &str| Ok::<_, Failure>(self.remote.host.read_file(path)?.unwrap_or_default());
        let before = if old.is_some() { read(&operand(&dest.path))? } else { Vec::new() };
        let mut after = Vec::new();
        match (content, content.reader()?) {
            (Content::Remote { operand, .. }, _) => after = read(operand)?,
            (_, reader) => drop(reader.map(|mut reader| reader.read_to_end(&mut after))),
        }
        Ok(with_text_diff(change, Some(&before), Some(&after)))
    }
}
