//! `copy` and `template`: what is to be put in place.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use stead_core::Diagnostic;
use stead_module::{Arg, Args, Context, Module, Plan, Spec};
use stead_template::{Value, json};

use super::install::{Installer, Source, Tree};
use crate::Result;
use crate::fs::{ATTRIBUTE_ARGS, Charset, Content, WRITE_ARGS};
use crate::remote::Remote;

const INSTALL_ARGS: &[Arg] = &[
    Arg::path("dest").required(),
    Arg::bool("force").default("true"),
    Arg::bool("follow").default("false"),
    Arg::raw("directory_mode"),
];

const COPY_ARGS: &[Arg] = &[
    Arg::path("src"),
    Arg::raw("content"),
    Arg::bool("remote_src").default("false"),
    Arg::bool("decrypt").default("true"),
    Arg::str("checksum"),
    Arg::bool("local_follow"),
];

const TEMPLATE_ARGS: &[Arg] = &[
    Arg::path("src").required(),
    Arg::bool("trim_blocks").default("true"),
    Arg::bool("lstrip_blocks").default("false"),
    Arg::str("newline_sequence").choices(&["\n", "\r", "\r\n", r"\n", r"\r", r"\r\n"]),
    Arg::str("block_start_string"),
    Arg::str("block_end_string"),
    Arg::str("variable_start_string"),
    Arg::str("variable_end_string"),
    Arg::str("comment_start_string"),
    Arg::str("comment_end_string"),
    Arg::str("output_encoding").default("utf-8"),
];

pub(crate) struct Copy;
pub(crate) struct Template;

fn spec(name: &'static str, own: &[Arg]) -> Spec {
    Spec::new(name).args(own).args(INSTALL_ARGS).args(WRITE_ARGS).args(ATTRIBUTE_ARGS)
}

impl Module for Copy {
    fn spec(&self) -> Spec {
        spec("ansible.builtin.copy", COPY_ARGS)
            .mutually_exclusive(&["src", "content"])
            .required_one_of(&["src", "content"])
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let installer = Installer::new(args, Remote::of(context)?)?;
        if let Some(content) = args.get("content") {
            let text = match content {
                Value::Dict(_) | Value::List(_) => json::dumps(content),
                _ => content.to_string(),
            };
            return installer.file(Source {
                name: None,
                content: Content::Bytes(
                    content.as_binary().map_or_else(|| text.into(), Into::into),
                ),
                mode: None,
            });
        }
        let src = args.text("src");
        if src.is_empty() {
            return Err(args.error("src", "`src` is empty").into());
        }
        if args.flag("remote_src") {
            return installer.remote_file(src);
        }
        let path = context.find_file("files", src)?;
        if !path.is_dir() {
            return installer.file(local(args, context, &path, file_name(&path)?)?);
        }
        // As with rsync, a final slash means what is in the directory, and not itself.
        let mut walk = Walk { args, context, above: vec![], tree: Tree::default() };
        let top = if src.ends_with('/') || src.ends_with("/.") {
            String::new()
        } else {
            file_name(&path)?
        };
        walk.enter(&path, &top)?;
        let mut plan = installer.tree(walk.tree)?;
        plan.set("src", path.display().to_string());
        Ok(plan)
    }
}

impl Module for Template {
    fn spec(&self) -> Spec {
        spec("ansible.builtin.template", TEMPLATE_ARGS)
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let installer = Installer::new(args, Remote::of(context)?)?;
        let path = context.find_file("templates", args.text("src"))?;
        let rendered = context.render_file(&path, args.all())?.into();
        let rendered =
            Content::Bytes(Charset::from_arg(args, "output_encoding")?.encode(rendered)?);
        let mode = Some(metadata(&path)?.permissions().mode() & 0o7777);
        installer.file(Source { name: Some(file_name(&path)?), content: rendered, mode })
    }
}

/// Lists a directory of the controller.
struct Walk<'a> {
    args: &'a Args,
    context: &'a dyn Context,
    /// The directories that are being listed, by which a loop of links is told.
    above: Vec<PathBuf>,
    tree: Tree,
}

impl Walk<'_> {
    fn enter(&mut self, directory: &Path, name: &str) -> Result<()> {
        let unreadable = |error| Diagnostic::io("list", directory, &error);
        let real = directory.canonicalize().map_err(unreadable)?;
        if self.above.contains(&real) {
            let summary = format!("{} is a link to a directory above it", directory.display());
            return Err(Diagnostic::error(summary).into());
        }
        self.above.push(real);
        self.tree.directories.extend(Some(name.to_owned()).filter(|name| !name.is_empty()));
        let entries = fs::read_dir(directory).map_err(unreadable)?;
        let entries = entries.map(|entry| entry.map(|entry| entry.path()));
        let mut paths = entries.collect::<std::io::Result<Vec<_>>>().map_err(unreadable)?;
        paths.sort();
        for path in paths {
            let below = format!("{name}/{}", file_name(&path)?).trim_start_matches('/').to_owned();
            if path.is_symlink() && self.args.bool("local_follow") == Some(false) {
                let target = path.read_link().map_err(|it| Diagnostic::io("read", &path, &it))?;
                self.tree.links.push((below, target.to_string_lossy().into_owned()));
            } else if path.is_dir() {
                self.enter(&path, &below)?;
            } else {
                self.tree.files.push(local(self.args, self.context, &path, below)?);
            }
        }
        self.above.pop();
        Ok(())
    }
}

fn local(args: &Args, context: &dyn Context, path: &Path, name: String) -> Result<Source> {
    let mode = Some(metadata(path)?.permissions().mode() & 0o7777);
    Ok(Source {
        name: Some(name),
        content: Content::of_local(context, path, args.flag("decrypt"))?,
        mode,
    })
}

fn metadata(path: &Path) -> Result<fs::Metadata> {
    Ok(fs::metadata(path).map_err(|error| Diagnostic::io("read", path, &error))?)
}

fn file_name(path: &Path) -> Result<String> {
    let name = path.file_name().unwrap_or_default().to_str().map(str::to_owned);
    Ok(name
        .ok_or_else(|| Diagnostic::error(format!("the name of {} is not UTF-8", path.display())))?)
}
