//! The hashes of a lock file: `h1:` of a package's files, and `zh:` of its archive.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use ring::digest::{Algorithm, Context, SHA256};
use stead_core::{Diagnostic, Result};

/// In hex.
pub(crate) fn of_file(algorithm: &'static Algorithm, path: &Path) -> Result<String> {
    let hash = || -> io::Result<_> {
        let (mut file, mut context, mut buffer) =
            (File::open(path)?, Context::new(algorithm), vec![0; 1 << 18]);
        loop {
            match file.read(&mut buffer)? {
                0 => return Ok(hex::encode(context.finish())),
                count => context.update(&buffer[..count]),
            }
        }
    };
    hash().map_err(|error| Diagnostic::io("read", path, &error))
}

pub(crate) fn of_archive(path: &Path) -> Result<String> {
    Ok(format!("zh:{}", of_file(&SHA256, path)?))
}

/// The hash of what `sha256sum` would print for its files, in the order of their paths.
pub(crate) fn of_folder(root: &Path) -> Result<String> {
    let (mut files, mut pending) = (Vec::new(), vec![String::new()]);
    while let Some(folder) = pending.pop() {
        let failed = |error| Diagnostic::io("read", &root.join(&folder), &error);
        for entry in std::fs::read_dir(root.join(&folder)).map_err(failed)? {
            let entry = entry.map_err(failed)?;
            let name = format!("{folder}{}", entry.file_name().to_string_lossy());
            if entry.file_type().map_err(failed)?.is_dir() {
                pending.push(name + "/");
            } else {
                files.push(name);
            }
        }
    }
    files.sort();
    let mut context = Context::new(&SHA256);
    for name in files {
        context.update(format!("{}  {name}\n", of_file(&SHA256, &root.join(&name))?).as_bytes());
    }
    Ok(format!("h1:{}", BASE64_STANDARD.encode(context.finish())))
}
