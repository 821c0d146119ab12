//! Keeps a rehearsal's own process, and tasks on `localhost`, from changing the user's files.

use std::fs;
use std::path::{Path, PathBuf};

use stead_core::{Env, Result};

use super::{Doing, mounts};

/// Gives this process, which must be enclosed and have no other thread yet, a view in which the
/// project, the home folder and the temporary folders can be written but keep nothing, and all
/// else is read-only.
pub fn shield_files(project: &Path, env: &Env) -> Result<()> {
    let working_dir = std::env::current_dir().to("find the current folder")?;
    let project = project.canonicalize().to(format_args!("open {}", project.display()))?;
    let temporary = existing([Some("/tmp"), Some("/var/tmp"), env.non_empty("TMPDIR")]);
    let mut writable = existing([env.non_empty("HOME")]);
    writable.extend(temporary.iter().chain([&project]).cloned());
    writable.sort();
    let needed = [project.as_path(), &working_dir];
    let holds_needed = |dir: &Path| needed.iter().any(|path| path.starts_with(dir));

    mounts::unshare_mounts()?;
    mounts::read_only_below(Path::new("/"), |point| point == Path::new("/proc"))?;
    let sysctls = Path::new("/proc/sys");
    mounts::bind(sysctls, sysctls)?;
    mounts::read_only(sysctls).to("protect the kernel's settings")?;
    hide_services(holds_needed)?;

    let scratch = mounts::scratch(&needed)?;
    let mut covered: Vec<&Path> = Vec::new();
    for (index, dir) in writable.iter().enumerate() {
        if covered.iter().any(|outer| dir.starts_with(outer)) {
            continue;
        }
        // A folder with mounts below it cannot be overlaid, and stays read-only.
        if mounts::overlay(&[dir], &scratch.join(index.to_string()), dir).is_ok() {
            covered.push(dir);
        } else if temporary.contains(dir) && !holds_needed(dir) {
            mounts::tmpfs(dir, "mode=1777")?;
        }
    }
    // The old working directory is still the folder beneath the overlay.
    std::env::set_current_dir(&working_dir).to("return to the current folder")
}

/// Read-only mounts do not stop a connection to the sockets of systemd, Docker or an SSH agent.
fn hide_services(holds_needed: impl Fn(&Path) -> bool) -> Result<()> {
    let Ok(entries) = fs::read_dir("/run") else { return Ok(()) };
    for entry in entries.flatten() {
        use std::os::unix::fs::FileTypeExt;

        let (path, Ok(kind)) = (entry.path(), entry.file_type()) else { continue };
        if kind.is_socket() {
            mounts::bind(Path::new("/dev/null"), &path)?;
        } else if kind.is_dir() && !holds_needed(&path) {
            mounts::tmpfs(&path, "mode=755")?;
        }
    }
    Ok(())
}

fn existing<'a>(paths: impl IntoIterator<Item = Option<&'a str>>) -> Vec<PathBuf> {
    paths.into_iter().filter_map(|path| fs::canonicalize(path?).ok()).collect()
}
