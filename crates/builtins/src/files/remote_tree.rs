//! What `copy` with `remote_src` finds in a directory.

use stead_host::Script;
use stead_module::{Args, Failure};

use super::install::{Source, Tree};
use crate::Result;
use crate::fs::{Content, Found, Kind, Look, listing, walk};
use crate::remote::{Remote, script};

pub(super) fn list(remote: Remote<'_>, args: &Args, src: &Look) -> Result<Tree> {
    let root = src.operand().trim_end_matches('/').to_owned();
    let mut tree = Tree::default();
    // A final slash means what is in the directory, and not itself.
    let own = src.path.rsplit('/').next().filter(|name| !matches!(*name, "" | "." | ".."));
    let top = own.map(|name| format!("{name}/")).unwrap_or_default();
    tree.directories.extend(own.map(str::to_owned));
    let follows = args.flag("local_follow");
    let probe = listing(Script::default().var("_p", src.operand()), None, follows);
    let mut links = Vec::new();
    let complaints = walk(remote, &probe, |found| {
        let Found::Entry { name, entry } = found else { return };
        let (below, operand) = (format!("{top}{name}"), format!("{root}/{name}"));
        match entry.kind {
            Kind::Directory => tree.directories.push(below),
            Kind::Link => links.push((below, operand)),
            Kind::File => {
                let content = Content::Remote { operand, size: entry.size };
                tree.files.push(Source { name: Some(below), content, mode: Some(entry.mode) });
            }
            _ => {}
        }
    })?;
    if let Some(complaint) = complaints.lines().next() {
        return Err(Failure::new(format!("cannot list {}: {complaint}", src.path)));
    }
    if links.is_empty() {
        return Ok(tree);
    }
    let probe = links.iter().zip(0..).fold(script().then(LINK), |probe, ((_, operand), index)| {
        probe.then_command(["_link", &format!("{index}"), operand])
    });
    let found = remote.ask(&format!("read the links in {}", src.path), &probe)?;
    for ((below, operand), index) in links.into_iter().zip(0..) {
        let part = |name: &str| found.get(&format!("{index}.{name}"));
        match part("size").and_then(|size| size.trim().parse().ok()).filter(|_| follows) {
            Some(size) => {
                let content = Content::Remote { operand, size };
                tree.files.push(Source { name: Some(below), content, mode: None });
            }
            None if follows && part("directory").is_some() => tree.directories.push(below),
            None => {
                let target = part("text").unwrap_or_default();
                tree.links.push((below, target.strip_suffix('\n').unwrap_or(target).to_owned()));
            }
        }
    }
    tree.directories.sort();
    Ok(tree)
}

const LINK: &str = r#"_link() {
_s "$1.text"; readlink "$2"; [ ! -d "$2" ] || _s "$1.directory"; [ ! -f "$2" ] || { _s "$1.size"; wc -c <"$2"; }
}"#;
