//! The links that `file` makes.

use stead_host::Script;
use stead_module::{Failure, Plan};
use stead_template::dict;

use super::file::Task;
use crate::Result;
use crate::fs::{Kind, Look, looking, temporary_beside};
use crate::remote::expand;

/// The new link is renamed over the old, so the path never leads nowhere. `mv` must not move it
/// into a directory that the old one leads to: that is `-T`, or `-h` on macOS.
const LINK: &str = r#"[ -L "$dest" ] || [ ! -d "$dest" ] || rmdir "$dest" || exit
ln $kind -- "$src" "$draft" || exit
mv -fT "$draft" "$dest" 2>/dev/null || mv -fh "$draft" "$dest" 2>/dev/null ||
{ rm -f "$draft"; ln $kind -fn -- "$src" "$dest"; } || exit"#;

/// Adds a look at `src`, after that at the link. A relative symbolic link starts from its folder.
pub(super) fn look_at_source(script: Script, src: &str, hard: bool) -> Script {
    let script = expand(script, src).then(r#"_s src; printf %s "$_p""#);
    let script =
        if hard { script } else { script.then("case $_p in /*) ;; *) _p=${f%/*}/$_p ;; esac") };
    script.then("(_look source) 2>/dev/null; exit 0")
}

pub(super) fn symbolic<'a>(task: &Task<'a>) -> Result<Plan<'a>> {
    let (look, follow) = (&task.look, task.args.flag("follow"));
    let current = look.link.as_ref().map(|link| link.text.as_str());
    let Some(src) = task.found.get("src").or(current) else {
        return Err(task.args.error("state", "a new link needs `src`").into());
    };
    if current == Some(src) {
        let mut plan = task.adjust("dest", look, &look.followed_if(follow))?;
        plan.set("src", src);
        return Ok(plan);
    }
    if look.link.is_none() && look.entry.is_some() && !task.args.flag("force") {
        let message =
            format!("refusing to convert from {} to symlink for {}", look.state(), look.path);
        return Err(Failure::new(message)
            .with("path", &look.path)
            .hint("`force: true` replaces it"));
    }

    let target = Look::read(&task.found, "source")?.followed();
    let attributes = task.attributes.resolve(task.remote, target.entry.as_ref())?;
    let mut plan = Plan::reporting(dict! { "dest" => &look.path, "src" => src });
    let script = if target.entry.is_none() && !task.args.flag("force") {
        let message = format!("src file does not exist: {}", look.resolve(src));
        Err(Failure::new(message).hint("`force: true` makes the link all the same"))
    } else if follow {
        linking(look, "-s", src)
    } else {
        attributes.for_new(Kind::Link, look.umask).apply(linking(look, "-s", src)?, &look.operand())
    };
    task.convert(&mut plan, look, "link", script);
    if follow {
        attributes.plan(&mut plan, task.remote, &target, false);
        task.times.plan(&mut plan, task.remote, &target);
    }
    Ok(plan)
}

pub(super) fn hard<'a>(task: &Task<'a>) -> Result<Plan<'a>> {
    let look = &task.look;
    let Some(src) = task.found.get("src") else {
        return match look.state() {
            "hard" => task.adjust("dest", look, look),
            _ => Err(task.args.error("state", "a new hard link needs `src`").into()),
        };
    };
    let source = Look::read(&task.found, "source")?;
    let identity = |look: &Look| look.entry.as_ref().map(|entry| (entry.device, entry.inode));
    if look.entry.is_some() && identity(look) == identity(&source) {
        let mut plan = task.adjust("dest", look, look)?;
        plan.set("src", src);
        return Ok(plan);
    }
    if look.entry.is_some() && look.link.is_none() && !task.args.flag("force") {
        let message = format!("cannot link: {} exists at {}", look.state(), look.path);
        return Err(Failure::new(message)
            .with("dest", &look.path)
            .hint("`force: true` replaces it"));
    }
    let attributes = task.attributes.resolve(task.remote, source.entry.as_ref())?;
    let script = match &source.entry {
        None => Err(Failure::new(format!("src does not exist: {src}"))),
        Some(entry) => {
            attributes.adjustment(entry, look.umask).apply(linking(look, "", src)?, &look.operand())
        }
    };
    let mut plan = Plan::reporting(dict! { "dest" => &look.path, "src" => src });
    task.convert(
        &mut plan,
        look,
        "hard",
        script.map(|script| task.times.apply(script, &look.operand())),
    );
    Ok(plan)
}

fn linking(look: &Look, kind: &str, src: &str) -> Result<Script> {
    let dest = look.operand();
    let dest = dest.trim_end_matches('/');
    let script = looking().var("draft", temporary_beside(dest)?).var("dest", dest);
    Ok(script.var("kind", kind).var("src", src).then(LINK))
}
