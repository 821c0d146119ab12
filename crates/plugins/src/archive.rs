//! Unpacks what was downloaded. Both libraries keep entries and links inside the destination.

use std::error::Error;
use std::fs::{self, File};
use std::io::{BufReader, Read};
use std::path::Path;
use std::process::{Command, Stdio};

use stead_core::{Diagnostic, Result};

/// The longer of two that end alike comes first.
pub(crate) const KINDS: [&str; 10] =
    ["zip", "tar.gz", "tgz", "tar.bz2", "tbz2", "tar.xz", "txz", "tar.zst", "tzst", "tar"];

const LARGEST_UNPACKED: u64 = 8 << 30;

pub(crate) fn unpack(archive: &Path, kind: &str, into: &Path) -> Result<()> {
    let unpack = || -> Result<(), Box<dyn Error>> {
        fs::create_dir_all(into)?;
        let file = File::open(archive)?;
        match kind {
            "zip" => Ok(zip::ZipArchive::new(BufReader::new(file))?.extract(into)?),
            "tar" => untar(file, into),
            "tar.gz" | "tgz" => untar(flate2::read::MultiGzDecoder::new(file), into),
            "tar.bz2" | "tbz2" => untar_through("bzip2", file, into),
            "tar.xz" | "txz" => untar_through("xz", file, into),
            "tar.zst" | "tzst" => untar_through("zstd", file, into),
            _ => Err(format!("the kinds are {}", KINDS.join(", ")).into()),
        }
    };
    unpack()
        .map_err(|error| Diagnostic::error(format!("cannot unpack the {kind} archive: {error}")))
}

fn untar(stream: impl Read, into: &Path) -> Result<(), Box<dyn Error>> {
    Ok(tar::Archive::new(stream.take(LARGEST_UNPACKED)).unpack(into)?)
}

/// These are too rare to carry a library for each.
fn untar_through(program: &str, file: File, into: &Path) -> Result<(), Box<dyn Error>> {
    let mut command = Command::new(program);
    command.arg("-dc").stdin(file).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().map_err(|_| format!("that needs the program `{program}`"))?;
    let mut stream = child.stdout.take().ok_or("it gives no output")?.take(LARGEST_UNPACKED);
    let unpacked = untar(&mut stream, into);
    // Its checksum comes after the archive's padding.
    let _ = std::io::copy(&mut stream, &mut std::io::sink());
    drop(stream);
    let output = child.wait_with_output()?;
    match String::from_utf8_lossy(&output.stderr).trim() {
        complaint if !output.status.success() && !complaint.is_empty() => Err(complaint.into()),
        _ => unpacked,
    }
}
