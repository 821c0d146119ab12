//! Unpacking a stranger's archive.

use std::fs;
use std::io::{self, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Component, Path, PathBuf};

use stead_core::{Diagnostic, Result};

const LARGEST_UNPACKED: u64 = 2 << 30;

fn open(bytes: &[u8]) -> tar::Archive<Box<dyn Read + '_>> {
    tar::Archive::new(if bytes.starts_with(&[0x1f, 0x8b]) {
        Box::new(flate2::read::MultiGzDecoder::new(bytes).take(LARGEST_UNPACKED))
    } else {
        Box::new(bytes)
    })
}

fn damaged(_: io::Error) -> Diagnostic {
    Diagnostic::error("it is not a whole .tar or .tar.gz archive")
}

/// Without `.` parts. `None` if it starts at the root or has `..` in it.
pub(crate) fn downward(path: &Path) -> Option<PathBuf> {
    let parts = path.components().filter(|part| *part != Component::CurDir);
    parts.map(|part| matches!(part, Component::Normal(_)).then_some(part)).collect()
}

/// Unpacks into the empty folder `into` what lies beside the topmost of the `landmarks`, which are
/// paths that a role or collection has.
pub(crate) fn unpack(bytes: &[u8], landmarks: &[&str], into: &Path) -> Result<()> {
    let escapes = |path: &Path| {
        Diagnostic::error(format!("`{}` in the archive leads out of its folder", path.display()))
    };
    let mut tops = Vec::new();
    for entry in open(bytes).entries().map_err(damaged)? {
        let written = entry.and_then(|entry| Ok(entry.path()?.into_owned())).map_err(damaged)?;
        let path = downward(&written).ok_or_else(|| escapes(&written))?;
        let landmark = landmarks.iter().find(|landmark| path.ends_with(landmark));
        tops.extend(
            landmark.and_then(|it| path.ancestors().nth(it.split('/').count())).map(Path::to_owned),
        );
    }
    let top = tops.into_iter().min_by_key(|top| top.components().count());
    let top = top.ok_or_else(|| Diagnostic::error(format!("it has no {}", landmarks[0])))?;

    // Links come last, so that no file is written through one.
    let mut links = Vec::new();
    for entry in open(bytes).entries().map_err(damaged)? {
        let mut entry = entry.map_err(damaged)?;
        let path = downward(&entry.path().map_err(damaged)?).unwrap_or_default();
        let Ok(path) = path.strip_prefix(&top) else { continue };
        let (kind, place) = (entry.header().entry_type(), into.join(path));
        let written = if kind.is_symlink() {
            links.push((
                path.to_owned(),
                entry.link_name().map_err(damaged)?.unwrap_or_default().into_owned(),
            ));
            fs::create_dir_all(place.parent().unwrap_or(into))
        } else if kind.is_dir() {
            fs::create_dir_all(&place)
        } else if kind.is_file() {
            let is_program = entry.header().mode().is_ok_and(|mode| mode & 0o100 != 0);
            write_file(&place, &mut entry, if is_program { 0o755 } else { 0o644 })
        } else if kind.is_pax_global_extensions() {
            Ok(())
        } else {
            return Err(Diagnostic::error(format!(
                "`{}` in the archive is not a file, folder or symbolic link",
                path.display()
            )));
        };
        written.map_err(|error| Diagnostic::io("unpack", path, &error))?;
    }
    for (path, target) in links {
        if !stays_inside(&path, &target) {
            return Err(escapes(&path));
        }
        std::os::unix::fs::symlink(target, into.join(&path))
            .map_err(|error| Diagnostic::io("unpack", &path, &error))?;
    }
    Ok(())
}

fn write_file(place: &Path, content: &mut impl Read, mode: u32) -> io::Result<()> {
    fs::create_dir_all(place.parent().unwrap_or(place))?;
    let mut file =
        fs::File::options().write(true).create(true).truncate(true).mode(mode).open(place)?;
    io::copy(content, &mut file).map(drop)
}

/// A link's parents are real folders, so leading `..` can be counted. A later `..` might follow
/// another link, and is refused.
fn stays_inside(link: &Path, target: &Path) -> bool {
    let parts = || target.components().filter(|part| *part != Component::CurDir);
    let ups = parts().take_while(|part| *part == Component::ParentDir).count();
    ups < link.components().count()
        && parts().skip(ups).all(|part| matches!(part, Component::Normal(_)))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each entry is a path, or `path -> target`. The names are written as given, unchecked.
    fn unpacked(entries: &[&str]) -> (tempfile::TempDir, Result<()>) {
        let mut builder = tar::Builder::new(Vec::new());
        for entry in ["r/meta/main.yml"].iter().chain(entries) {
            let (path, target) = entry.split_once(" -> ").unwrap_or((entry, ""));
            let mut header = tar::Header::new_old();
            header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
            header.as_old_mut().linkname[..target.len()].copy_from_slice(target.as_bytes());
            header.set_entry_type(if target.is_empty() {
                tar::EntryType::Regular
            } else {
                tar::EntryType::Symlink
            });
            header.set_size(0);
            header.set_cksum();
            builder.append(&header, io::empty()).unwrap();
        }
        let folder = tempfile::tempdir().unwrap();
        let into = folder.path().join("roles/r");
        fs::create_dir_all(&into).unwrap();
        let outcome = unpack(&builder.into_inner().unwrap(), &["meta/main.yml"], &into);
        (folder, outcome)
    }

    #[test]
    fn the_topmost_role_is_taken_with_its_links() {
        let (folder, outcome) =
            unpacked(&["./r/tests/a/meta/main.yml", "r/files/m -> ../meta/main.yml", "other"]);
        outcome.unwrap();
        assert!(folder.path().join("roles/r/files/m").is_file());
        assert!(!folder.path().join("roles/r/other").exists());
    }

    #[test]
    fn nothing_leads_out_of_the_folder() {
        let cases: [&[&str]; 6] = [
            &["r/../../x"],
            &["r/l -> .."],
            &["r/l -> /"],
            &["r/l -> ..", "r/l/x"],
            &["r/a -> .", "r/b -> a/.."],
            &["r/a -> .", "r/a/b -> ../x"],
        ];
        for entries in cases {
            let (folder, outcome) = unpacked(entries);
            assert!(outcome.is_err(), "{entries:?}");
            let count = |path: &str| fs::read_dir(folder.path().join(path)).unwrap().count();
            assert_eq!([count(""), count("roles")], [1, 1], "{entries:?}");
        }
    }
}
