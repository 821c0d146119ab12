//! Tests of paths on the controller.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::error::Result;
use crate::library::{Builtin, Call, ok};
use crate::{Error, Value};

pub(super) const TESTS: &[Builtin] = &[
    Builtin::new("abs is_abs", "", |call| holds(call, Path::is_absolute)),
    Builtin::new("exists", "", |call| holds(call, Path::exists)),
    Builtin::new("file is_file", "", |call| holds(call, Path::is_file)),
    Builtin::new("directory is_dir", "", |call| holds(call, Path::is_dir)),
    Builtin::new("link is_link", "", |call| holds(call, Path::is_symlink)),
    Builtin::new("link_exists", "", |call| holds(call, |path| path.symlink_metadata().is_ok())),
    Builtin::new("mount is_mount", "", |call| {
        holds(call, |path| match (identity(path), identity(&path.join(".."))) {
            (Ok(own), Ok(parent)) => !path.is_symlink() && (own.0 != parent.0 || own == parent),
            _ => false,
        })
    }),
    Builtin::new("vaulted_file", "", |call| {
        ok(stead_vault::is_encrypted_file(Path::new(call.str()?))?)
    }),
    Builtin::new("same_file is_same_file", "other", |call| {
        ok(identity(call.str()?.as_ref())? == identity(call.need_string("other")?.as_ref())?)
    }),
];

fn holds(call: &Call<'_>, test: fn(&Path) -> bool) -> Result<Value> {
    ok(test(call.str()?.as_ref()))
}

/// The device and the inode.
fn identity(path: &Path) -> Result<(u64, u64)> {
    let found = path
        .metadata()
        .map_err(|error| Error::from(stead_core::Diagnostic::io("find", path, &error)))?;
    Ok((found.dev(), found.ino()))
}
