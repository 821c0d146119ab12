//! The tar archives that `k8s_cp` carries, kept in temporary files of the controller.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::{Component, Path, PathBuf};

use tar::{Archive, Builder, EntryType, Header};

/// GNU tar reads whole records of this size.
const RECORD: u64 = 10_240;

pub(super) struct Packed {
    pub(super) file: File,
    pub(super) length: u64,
    /// How many entries it has.
    pub(super) count: usize,
}

/// An archive of one file, which only its owner can read.
pub(super) fn of_content(name: &str, content: &str) -> io::Result<Packed> {
    let (mut builder, mut header) = (Builder::new(tempfile::tempfile()?), Header::new_gnu());
    header.set_size(content.len() as u64);
    header.set_mode(0o600);
    header.set_uid(0);
    header.set_gid(0);
    builder.append_data(&mut header, name, content.as_bytes())?;
    finish(builder, 1)
}

/// An archive of one file or folder, with that renamed to `name`.
pub(super) fn renamed(archive: impl Read, name: &str) -> io::Result<Packed> {
    let rename = |path: &Path| {
        let rest = inside(path)?.components().skip(1).collect::<PathBuf>();
        Ok(Path::new(name).components().chain(rest.components()).collect())
    };
    repack(archive, rename, |_| true)
}

/// Only the plain files of an archive from a pod, with no owner and no special modes. A link or
/// a name that leaves the folder could make `tar` write elsewhere.
pub(super) fn plain_files(archive: impl Read) -> io::Result<Packed> {
    repack(archive, inside, |header| {
        header.set_mode(header.mode().unwrap_or_default() & 0o755 | 0o600);
        matches!(header.entry_type(), EntryType::Regular | EntryType::Link)
    })
}

fn repack(
    archive: impl Read,
    rename: impl Fn(&Path) -> io::Result<PathBuf>,
    keep: impl Fn(&mut Header) -> bool,
) -> io::Result<Packed> {
    let (mut builder, mut count) = (Builder::new(tempfile::tempfile()?), 0);
    for entry in Archive::new(archive).entries()? {
        let mut entry = entry?;
        let (mut header, theirs) = (Header::new_gnu(), entry.header());
        header.set_entry_type(theirs.entry_type());
        header.set_mode(theirs.mode()?);
        header.set_uid(theirs.uid()?);
        header.set_gid(theirs.gid()?);
        header.set_mtime(theirs.mtime()?);
        header.set_size(0);
        if !keep(&mut header) {
            continue;
        }
        let (path, target) =
            (rename(&entry.path()?)?, entry.link_name()?.unwrap_or_default().into_owned());
        match header.entry_type() {
            EntryType::Link => builder.append_link(&mut header, path, rename(&target)?)?,
            EntryType::Symlink => builder.append_link(&mut header, path, target)?,
            _ => {
                header.set_size(entry.size());
                builder.append_data(&mut header, path, &mut entry)?;
            }
        }
        count += 1;
    }
    finish(builder, count)
}

/// The path without `./`, if it stays in its folder.
fn inside(path: &Path) -> io::Result<PathBuf> {
    let parts = path.components().filter(|part| *part != Component::CurDir);
    if parts.clone().all(|part| matches!(part, Component::Normal(_))) {
        return Ok(parts.collect());
    }
    Err(io::Error::other(format!("the name {} leads out of the folder", path.display())))
}

fn finish(builder: Builder<File>, count: usize) -> io::Result<Packed> {
    let mut file = builder.into_inner()?;
    file.flush()?;
    let length = file.stream_position()?.next_multiple_of(RECORD);
    file.set_len(length)?;
    file.rewind()?;
    Ok(Packed { file, length, count })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// With names that the `tar` crate would not write.
    fn archive(entries: &[(&str, EntryType, &str)]) -> io::Cursor<Vec<u8>> {
        let mut builder = Builder::new(Vec::new());
        for (name, kind, target) in entries {
            let mut header = Header::new_gnu();
            header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
            header.as_old_mut().linkname[..target.len()].copy_from_slice(target.as_bytes());
            header.set_entry_type(*kind);
            header.set_mode(0o4777);
            header.set_uid(1);
            header.set_gid(1);
            header.set_size(0);
            header.set_cksum();
            builder.append(&header, io::empty()).unwrap();
        }
        io::Cursor::new(builder.into_inner().unwrap())
    }

    fn listing(packed: Packed) -> Vec<String> {
        let line = |entry: tar::Entry<'_, File>| {
            format!("{} {:o}", entry.path().unwrap().display(), entry.header().mode().unwrap())
        };
        Archive::new(packed.file).entries().unwrap().map(|it| line(it.unwrap())).collect()
    }

    #[test]
    fn a_pod_cannot_write_outside_the_folder() {
        let through_link = [("./l", EntryType::Symlink, "/etc"), ("./l/f", EntryType::Regular, "")];
        assert_eq!(listing(plain_files(archive(&through_link)).unwrap()), ["l/f 755"]);
        for escape in [
            ("a/../../f", EntryType::Regular, ""),
            ("/f", EntryType::Regular, ""),
            ("f", EntryType::Link, "../g"),
        ] {
            assert!(plain_files(archive(&[escape])).is_err(), "{escape:?}");
        }
    }

    #[test]
    fn the_top_is_renamed() {
        let tree =
            archive(&[("./old", EntryType::Directory, ""), ("./old/f", EntryType::Regular, "")]);
        assert_eq!(listing(renamed(tree, "srv/new").unwrap()), ["srv/new 4777", "srv/new/f 4777"]);
    }
}
