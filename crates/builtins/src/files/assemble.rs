//! `assemble`: one file from the fragments in a directory.

use stead_core::Diagnostic;
use stead_module::{Arg, Args, Context, Failure, Module, Plan, Spec};
use stead_template::regex::Regex;

use super::install::{Installer, Source};
use crate::Result;
use crate::fs::{ATTRIBUTE_ARGS, Content, WRITE_ARGS, looking};
use crate::remote::{Remote, Sections, expand};

const ARGS: &[Arg] = &[
    Arg::path("src").required(),
    Arg::path("dest").required(),
    Arg::bool("decrypt").default("true"),
    Arg::str("delimiter"),
    Arg::bool("follow").default("false"),
    Arg::bool("ignore_hidden").default("false"),
    Arg::str("regexp"),
    Arg::bool("remote_src").default("true"),
];

const FRAGMENTS: &str = r#"case $_p in /*) ;; *) _p=./$_p ;; esac; _n=0; [ ! -d "$_p" ] || _s directory
for _f in "$_p"/* "$_p"/.*; do [ -f "$_f" ] || continue
_s "name.$_n"; printf %s "${_f##*/}"; _s "bytes.$_n"; base64 <"$_f" || exit; _n=$((_n + 1)); done"#;

pub(crate) struct Assemble;

/// A name and its content.
type Fragment = (String, Vec<u8>);

impl Module for Assemble {
    fn spec(&self) -> Spec {
        Spec::new("ansible.builtin.assemble").args(ARGS).args(WRITE_ARGS).args(ATTRIBUTE_ARGS)
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let installer = Installer::new(args, Remote::of(context)?)?;
        let regexp = args.str("regexp").map(Regex::new).transpose();
        let regexp = regexp.map_err(|error| args.error("regexp", error.summary()))?;
        let is_wanted = |name: &str| {
            !(args.flag("ignore_hidden") && name.starts_with('.'))
                && regexp.as_ref().is_none_or(|regexp| regexp.is_found(name).unwrap_or_default())
        };
        let source = |mut fragments: Vec<Fragment>| {
            fragments.retain(|(name, _)| is_wanted(name));
            fragments.sort();
            let bytes = joined(&fragments, args.text("delimiter"));
            Source { name: None, content: Content::Bytes(bytes), mode: None }
        };
        if !args.flag("remote_src") {
            return installer.file(source(on_controller(args, context, is_wanted)?));
        }
        let probe = expand(looking(), args.text("src")).then(FRAGMENTS);
        let mut plan = installer.made_from(probe, |found| on_host(args, found).map(source))?;
        plan.report.fields.remove("path");
        plan.set("src", args.text("src"));
        plan.set("msg", "OK");
        Ok(plan)
    }
}

fn on_host(args: &Args, found: &Sections) -> Result<Vec<Fragment>> {
    if !found.has("directory") {
        return Err(Failure::new(format!("Source ({}) is not a directory", args.text("src"))));
    }
    let fragments = (0..u32::MAX).map_while(|index| {
        let name = found.get(&format!("name.{index}"))?;
        Some((name.to_owned(), found.decoded(&format!("bytes.{index}"))))
    });
    Ok(fragments.collect())
}

fn on_controller(
    args: &Args,
    context: &dyn Context,
    is_wanted: impl Fn(&str) -> bool,
) -> Result<Vec<Fragment>> {
    let folder = context.find_file("files", args.text("src"))?;
    let entries = folder.read_dir().map_err(|error| Diagnostic::io("list", &folder, &error))?;
    let named =
        entries.flatten().map(|it| (it.file_name().to_string_lossy().into_owned(), it.path()));
    let files = named.filter(|(name, path)| is_wanted(name) && path.is_file());
    let read = |(name, path): (String, std::path::PathBuf)| {
        let bytes = if args.flag("decrypt") {
            context.vault().read_bytes(&path)?
        } else {
            std::fs::read(&path).map_err(|error| Diagnostic::io("read", &path, &error))?
        };
        Ok((name, bytes))
    };
    files.map(read).collect()
}

/// Each fragment and each delimiter starts a line.
fn joined(fragments: &[Fragment], delimiter: &str) -> Vec<u8> {
    let escapes = |text: &str| text.replace(r"\n", "\n").replace(r"\t", "\t").replace(r"\r", "\r");
    let mut delimiter = delimiter.split(r"\\").map(escapes).collect::<Vec<_>>().join(r"\");
    if !delimiter.is_empty() && !delimiter.ends_with('\n') {
        delimiter.push('\n');
    }
    let mut whole = Vec::new();
    for (index, (_, bytes)) in fragments.iter().enumerate() {
        whole.extend(bytes);
        if index + 1 < fragments.len() {
            whole.extend((!bytes.ends_with(b"\n")).then_some(b'\n'));
            whole.extend(delimiter.bytes());
        }
    }
    whole
}
