//! Functions on paths, files and templates.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use regex::Regex;
use stead_core::fs::{FILE_MIB, read_at_most, tidy};
use stead_core::{Diagnostic, Source};

use super::arguments::Arguments;
use super::signature::{
    ANY, BOOL, Failure, Function, Outcome, Parameter, STRING, Shape, bad, function,
};
use crate::syntax::parse_template;
use crate::{Type, Value, is_identifier};

const VARIABLES: Parameter = ANY.partial().marked();
const PATHS: Parameter = Parameter::of(Shape::Set(&Shape::String));

pub(super) const FUNCTIONS: &[Function] = &[
    function("abspath", &[STRING], STRING, absolute),
    function("basename", &[STRING], STRING, base_name),
    function("dirname", &[STRING], STRING, dir_name),
    function("file", &[STRING], STRING, text),
    function("filebase64", &[STRING], STRING, |args| {
        Ok(BASE64_STANDARD.encode(bytes(args)?).into())
    }),
    function("fileexists", &[STRING], BOOL, exists),
    function("fileset", &[STRING, STRING], PATHS, matching),
    function("pathexpand", &[STRING], STRING, |args| Ok(expand(args)?.into())),
    function("templatefile", &[STRING.marked(), VARIABLES], ANY.nullable(), template_file),
    function("templatestring", &[STRING.marked(), VARIABLES], ANY.nullable(), |args| {
        render(args, &Source::new("<template string>", args.text(0)))
    }),
];

fn absolute(args: &Arguments<'_>) -> Outcome {
    let path = std::path::absolute(Path::new(".").join(&args.context.base_dir).join(args.text(0)));
    Ok(tidy(&path.map_err(|error| bad(0, error.to_string()))?.to_string_lossy()).into())
}

fn base_name(args: &Arguments<'_>) -> Outcome {
    let none = if args.text(0).is_empty() { "." } else { "/" };
    Ok(args.text(0).rsplit('/').find(|part| !part.is_empty()).unwrap_or(none).into())
}

fn dir_name(args: &Arguments<'_>) -> Outcome {
    Ok(tidy(args.text(0).trim_end_matches(|c| c != '/')).into())
}

fn expand(args: &Arguments<'_>) -> Outcome<String> {
    match args.text(0).strip_prefix('~') {
        None => Ok(args.text(0).to_owned()),
        Some(rest) if rest.is_empty() || rest.starts_with('/') => {
            let home = args
                .context
                .env
                .non_empty("HOME")
                .ok_or_else(|| bad(0, "cannot expand `~`: HOME is not set"))?;
            Ok(tidy(&format!("{home}{rest}")))
        }
        Some(_) => Err(bad(0, "cannot expand the home folder of another user")),
    }
}

fn locate(args: &Arguments<'_>) -> Outcome<PathBuf> {
    Ok(args.context.base_dir.join(tidy(&expand(args)?)))
}

/// Runs `read` on the file that the first argument names.
pub(super) fn reading<T>(
    args: &Arguments<'_>,
    read: impl FnOnce(&Path) -> io::Result<T>,
) -> Outcome<T> {
    read(&locate(args)?).map_err(|error| {
        let message = Diagnostic::io("read", Path::new(args.text(0)), &error).summary().to_owned();
        let hint =
            "; a relative path starts in the root module, and the file must exist before the run";
        bad(0, if error.kind() == io::ErrorKind::NotFound { message + hint } else { message })
    })
}

fn bytes(args: &Arguments<'_>) -> Outcome<Vec<u8>> {
    reading(args, |path| read_at_most(std::fs::File::open(path)?, FILE_MIB))
}

/// The exact content, with any byte order mark: it is data, which may be hashed or uploaded.
fn text(args: &Arguments<'_>) -> Outcome {
    let not_text =
        |_| bad(0, format!("{} is not UTF-8 text; `filebase64` reads any file", args.text(0)));
    String::from_utf8(bytes(args)?).map(Value::from).map_err(not_text)
}

fn exists(args: &Arguments<'_>) -> Outcome {
    let found = reading(args, |path| match path.metadata() {
        Ok(found) if found.is_file() => Ok(true),
        Ok(_) => Err(io::Error::other("it is not a regular file")),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
        Err(error) => Err(error),
    });
    found.map(Value::from)
}

fn matching(args: &Arguments<'_>) -> Outcome {
    let pattern = tidy(&format!("./{}", args.text(1)));
    let regex = glob(&pattern)
        .ok_or_else(|| bad(1, "a bracket or brace of the pattern is never closed"))?;
    let fixed = pattern[..pattern.find(['*', '?', '[', '{', '\\']).unwrap_or(pattern.len())]
        .trim_end_matches(|c| c != '/');
    // The bound also ends a circle of links.
    let depth =
        if pattern.contains("**") { 64 } else { pattern[fixed.len()..].matches('/').count() };
    let root = args.context.base_dir.join(tidy(args.text(0)));
    let (mut folders, mut found) = (vec![(fixed.to_owned(), depth)], Vec::new());
    while let Some((folder, depth)) = folders.pop() {
        for entry in root.join(&folder).read_dir().into_iter().flatten().flatten() {
            let name = format!("{folder}{}", entry.file_name().to_string_lossy());
            if entry.path().is_dir() && depth > 0 {
                folders.push((name + "/", depth - 1));
            } else if entry.path().is_file() && regex.is_match(&name) {
                found.push(name.into());
            }
        }
    }
    Ok(Value::set(Type::String, found))
}

fn glob(pattern: &str) -> Option<Regex> {
    let (mut rest, mut regex, mut braces) = (pattern.chars(), String::new(), 0);
    let literal = |c: char| regex::escape(&c.to_string());
    loop {
        let whole_part = pattern[..pattern.len() - rest.as_str().len()]
            .chars()
            .next_back()
            .is_none_or(|c| "/{,".contains(c));
        if let Some(after) = rest.as_str().strip_prefix("**/").filter(|_| whole_part) {
            regex.push_str("(?:.*/)?");
            rest = after.chars();
            continue;
        }
        match rest.next() {
            None => return Regex::new(&format!("(?s)^(?:{regex})$")).ok(),
            Some('*') if whole_part && rest.as_str() == "*" => regex.push_str(".*"),
            Some('*') => regex.push_str("[^/]*"),
            Some('?') => regex.push_str("[^/]"),
            Some('\\') => regex.push_str(&literal(rest.next()?)),
            Some('[') => {
                let (class, after) = rest.as_str().split_once(']')?;
                let members = class.strip_prefix(['!', '^']);
                regex.push_str(if members.is_some() { "[^/" } else { "[" });
                regex.extend([&regex::escape(members.unwrap_or(class)).replace("\\-", "-"), "]"]);
                rest = after.chars();
            }
            Some('{') => {
                braces += 1;
                regex.push_str("(?:");
            }
            Some(',') if braces > 0 => regex.push('|'),
            Some('}') if braces > 0 => {
                braces -= 1;
                regex.push(')');
            }
            Some(c) => regex.push_str(&literal(c)),
        }
    }
}

fn template_file(args: &Arguments<'_>) -> Outcome {
    let source = Source::decode(Path::new(&tidy(args.text(0))), bytes(args)?);
    render(args, &source.map_err(|error| bad(0, error.summary()))?)
}

fn render(args: &Arguments<'_>, source: &Arc<Source>) -> Outcome {
    let given = args.entries(1)?;
    if let Some((name, _)) = given.iter().find(|(name, _)| !is_identifier(name)) {
        return Err(bad(1, format!("{name:?} cannot be the name of a template's variable")));
    }
    let variables: Vec<_> = given
        .iter()
        .map(|(name, value)| (name.clone(), value.clone().marked(args[1].marks())))
        .collect();
    match parse_template(source).and_then(|template| args.evaluator.render(&template, &variables)) {
        Ok(result) => Ok(result.marked(args.marks() | args[1].deep_marks())),
        // The error would show the template's path and text.
        Err(error) if args[0].is_secret() => Err(bad(0, error.summary())),
        Err(error) => Err(Failure::Diagnostic(error)),
    }
}
