//! `file` with `recurse`. Links inside the tree are never followed.

use stead_core::{Change, Effect};
use stead_host::Script;
use stead_module::Plan;

use super::file::Task;
use crate::Result;
use crate::fs::{Kind, Look};
use crate::remote::{Sections, script};

/// Each combination of type, mode and owner below `$f`, once: a few lines for any size of tree.
pub(super) const SURVEY: &str = r#"if [ -d "$f" ]; then
if stat -c %f / >/dev/null 2>&1; then set -- stat -c '%f %u %g'; else set -- /usr/bin/stat -f '%Xp %u %g'; fi
_all=$(find "$f/" -mindepth 1 -exec "$@" {} +) || exit
_s tree; printf '%s\n' "$_all" | sort -u
fi"#;

fn combinations(found: &Sections) -> Vec<(Kind, u32, u32, u32)> {
    let parse = |line: &str| {
        let mut fields = line.split(' ');
        let mode = u32::from_str_radix(fields.next()?, 16).ok()?;
        Some((
            Kind::of_mode(mode),
            mode & 0o7777,
            fields.next()?.parse().ok()?,
            fields.next()?.parse().ok()?,
        ))
    };
    found.text("tree").lines().filter_map(parse).collect()
}

pub(super) fn plan<'a>(task: &Task<'a>, plan: &mut Plan<'a>, root: &Look) -> Result<()> {
    let (remote, umask, operand) = (task.remote, root.umask, format!("{}/", root.operand()));
    task.times.plan_below(plan, remote, root)?;
    let attributes = task.attributes.resolve(remote, root.entry.as_ref())?;
    let mut wrong = combinations(&task.found);
    wrong.retain(|current| !attributes.adjustment_of(*current, umask).is_empty());
    if wrong.is_empty() {
        return Ok(());
    }
    let doing = format!("set the owner and mode below {}", root.path);
    plan.step(Change::new(format!("what is below {}", root.path), Effect::Update), move |_| {
        let find = |script: Script| script.then_command(["find", &operand, "-mindepth", "1"]);
        let mut owners = script().var("f", &operand);
        for current @ (_, _, uid, gid) in wrong {
            if let Some(ownership) = attributes.adjustment_of(current, umask).ownership()? {
                let select = ["-user", &uid.to_string(), "-group", &gid.to_string()];
                owners = find(owners)
                    .words(select)
                    .words(["-exec", "chown", "-h", &ownership, "{}", "+"]);
                owners = owners.or_exit();
            }
        }
        // `chown` may have changed modes, so they are read again.
        let mut modes = Script::default();
        for current @ (kind, bits, ..) in combinations(&remote.ask(&doing, &owners.then(SURVEY))?) {
            if let Some(mode) = attributes.adjustment_of(current, umask).mode {
                let select: &[&str] = match kind {
                    Kind::Directory => &["-type", "d"],
                    _ => &["!", "-type", "d", "!", "-type", "l"],
                };
                modes = find(modes).words(select).words(["-perm", &format!("{bits:o}")]);
                modes =
                    modes.words(["-exec", "chmod", &format!("{mode:05o}"), "{}", "+"]).or_exit();
            }
        }
        remote.run(&doing, &modes).map(drop)
    });
    Ok(())
}
