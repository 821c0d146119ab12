use stead_core::{Change, Effect};
use stead_host::Script;
use stead_module::{Arg, Args, Context, Failure, Module, Plan, Spec};
use stead_template::Value;

use super::key_line::{KeyLine, parse_options};
use crate::Result;
use crate::files::make_directories;
use crate::fs::{
    Attributes, Content, Kind, Look, Mode, Replacement, WriteOptions, looking, with_text_diff,
};
use crate::remote::{Remote, expand};
use crate::text::{Document, READ, take_turn};

const ARGS: &[Arg] = &[
    Arg::str("user").required(),
    Arg::str("key").required(),
    Arg::str("state").default("present").choices(&["absent", "present"]),
    Arg::path("path"),
    Arg::bool("manage_dir").default("true"),
    Arg::bool("exclusive").default("false"),
    Arg::str("key_options"),
    Arg::str("comment"),
    Arg::bool("follow").default("false"),
    Arg::bool("validate_certs").default("true"),
];

/// Follows code that sets `$_p` to the file, or to nothing for the usual one.
const LOOK: &str = r#"_uid=$(id -u -- "$user" 2>/dev/null) || exit 0
_s ids; printf '%s ' "$_uid"; id -g -- "$user"
if [ -z "$_p" ]; then
_account=$(_entry passwd "$user") && _p=${_account%:*} && _p=${_p##*:} ||
_p=$(dscacheutil -q user -a name "$user" | sed -n 's/^dir: //p')
_p=${_p:?has no home}/.ssh/authorized_keys
fi
_file=$_p; case $_p in */*) _p=${_p%/*} ;; *) _p=. ;; esac; _p=${_p:-/}; _look folder
_p=$_file; _look f"#;

pub(crate) struct AuthorizedKey;

struct KeyFile {
    uid: String,
    gid: String,
    folder: Look,
    look: Look,
    bytes: Vec<u8>,
}

impl Module for AuthorizedKey {
    fn spec(&self) -> Spec {
        Spec::new("ansible.posix.authorized_key").args(ARGS)
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let (remote, user) = (Remote::of(context)?, args.text("user"));
        let keys = wanted_keys(args, remote)?;
        let mut plan = Plan::reporting(args.all().clone());
        for name in
            ["comment", "key_options", "path"].into_iter().filter(|name| !args.is_given(name))
        {
            plan.set(name, Value::None);
        }
        let file = KeyFile::read(args, remote)?;
        let change = match &file {
            // An earlier task may create the user, so check mode lets this pass.
            None => Change::new(format!("the authorized keys of {user}"), Effect::Create),
            Some(file) => {
                plan.set("keyfile", &file.look.path);
                let Some(bytes) = file.edited(args, &keys) else { return Ok(plan) };
                let effect =
                    if file.look.entry.is_some() { Effect::Update } else { Effect::Create };
                with_text_diff(
                    Change::new(&file.look.path, effect),
                    Some(&file.bytes),
                    Some(&bytes),
                )
            }
        };
        plan.step(change, move |_| {
            let _turn = take_turn(remote, &file.map(|file| file.look.path).unwrap_or_default());
            let file = KeyFile::read(args, remote)?.ok_or_else(|| {
                Failure::new(format!("Failed to lookup user {user}"))
                    .hint("create the user in an earlier task")
            })?;
            file.edited(args, &keys).map_or(Ok(()), |bytes| file.write(args, remote, bytes))
        });
        Ok(plan)
    }
}

fn wanted_keys(args: &Args, remote: Remote<'_>) -> Result<Vec<KeyLine>> {
    let key = args.text("key");
    let text = if key.starts_with("http://") || key.starts_with("https://") {
        String::from_utf8_lossy(&crate::web::download(remote, args, key)?).into_owned()
    } else if let Some(path) = key.strip_prefix("file://") {
        let missing = || Failure::new(format!("the key file {path} is not on the host"));
        String::from_utf8_lossy(&remote.host.read_file(path)?.ok_or_else(missing)?).into_owned()
    } else {
        key.to_owned()
    };
    if let Some(name) =
        ["comment", "key_options"].iter().find(|name| args.text(name).trim().contains('\n'))
    {
        return Err(args.error(name, format!("`{name}` must be one line")).into());
    }
    let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim).zip(1..);
    let lines = lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#'));
    let keys = lines.map(|(line, number)| {
        // The line is not shown: a private key is the usual mistake.
        let invalid = || {
            args.error("key", format!("line {number} of `key` is no public key")).without_quote()
        };
        let mut key = KeyLine::parse(line).ok_or_else(invalid)?;
        key.options = args.str("key_options").map_or(key.options, parse_options);
        let words = |comment: &str| comment.split_whitespace().collect::<Vec<_>>().join(" ");
        key.comment = args.str("comment").map_or(key.comment, words);
        Ok(key)
    });
    let keys: Vec<KeyLine> = keys.collect::<Result<_>>()?;
    if keys.is_empty() && args.flag("exclusive") && args.text("state") == "present" {
        let error = args.error("key", "`key` holds no key, so `exclusive` would lock the user out");
        return Err(error.hint("to remove all keys, remove the file").into());
    }
    Ok(keys)
}

impl KeyFile {
    /// `None` if there is no such user.
    fn read(args: &Args, remote: Remote<'_>) -> Result<Option<Self>> {
        let user = args.text("user");
        let script = expand(looking(), args.text("path")).var("user", user).then(LOOK).then(READ);
        let found = remote.ask(&format!("read the authorized keys of {user}"), &script)?;
        let Some((uid, gid)) = found.text("ids").split_once(' ') else { return Ok(None) };
        Ok(Some(Self {
            uid: uid.to_owned(),
            gid: gid.to_owned(),
            folder: Look::read(&found, "folder")?,
            look: Look::read(&found, "f")?.followed_if(args.flag("follow")),
            bytes: found.rest.unwrap_or_default(),
        }))
    }

    /// The new bytes, if there is anything to change. Lines about other keys stay as they are.
    fn edited(&self, args: &Args, keys: &[KeyLine]) -> Option<Vec<u8>> {
        let document = Document::decode(&self.bytes);
        let old: Vec<_> =
            document.text.lines().map(|line| (line.to_owned(), KeyLine::parse(line))).collect();
        let mut lines = old.clone();
        let present = args.text("state") == "present";
        for key in keys {
            let is_there =
                lines.iter().flat_map(|(_, line)| line).any(|line| line.means_the_same(key));
            if !(present && is_there) {
                lines.retain(|(_, line)| line.as_ref().is_none_or(|line| line.blob != key.blob));
                lines.extend(present.then(|| (key.to_string(), Some(key.clone()))));
            }
        }
        if present && args.flag("exclusive") {
            let is_wanted = |line: &KeyLine| keys.iter().any(|key| key.means_the_same(line));
            lines.retain(|(_, line)| line.as_ref().is_some_and(is_wanted));
        }
        let text: String = lines.iter().flat_map(|(text, _)| [text, "\n"]).collect();
        (lines != old).then(|| document.encode(&text))
    }

    fn write(&self, args: &Args, remote: Remote<'_>, bytes: Vec<u8>) -> Result<()> {
        // The user could point such a link at a file of root's, and would be handed a copy.
        let links = [&self.look, &self.folder].into_iter().filter(|look| look.link.is_some());
        for link in links.filter(|_| !args.flag("follow")) {
            let owner = |look: &Look| look.entry.as_ref().map(|entry| entry.uid);
            if owner(link) != Some(0) && owner(link) != owner(&link.followed()) {
                let message =
                    format!("{} is a link to something that its owner does not own", link.path);
                return Err(Failure::new(message).hint("`follow: true` writes to where it leads"));
            }
        }
        let (owner, group) = (Some(self.uid.clone()), Some(self.gid.clone()));
        let attributes =
            Attributes { owner, group, mode: Some(Mode::Bits(0o600)) }.resolve(remote, None)?;
        // Proxmox VE links root's keys into /etc/pve, which allows no `chown` or `chmod`.
        let is_fixed = |look: &Look| look.path.starts_with("/etc/pve/");
        let folder = self.folder.followed();
        if args.flag("manage_dir") && !is_fixed(&folder) {
            let (private, operand) =
                (attributes.with_mode(Some(Mode::Bits(0o700))), folder.operand());
            let script = match &folder.entry {
                Some(entry) => private.adjustment(entry, 0).apply(Script::default(), &operand),
                None => make_directories(
                    Script::default(),
                    &[operand],
                    &private.for_new(Kind::Directory, 0),
                ),
            };
            remote.run(&format!("set up {}", folder.path), &script?)?;
        }
        let attributes = if is_fixed(&self.look) {
            Attributes::default().resolve(remote, None)?
        } else {
            attributes
        };
        let (content, options) = (&Content::Bytes(bytes), &WriteOptions::default());
        Replacement { dest: &self.look, content, attributes: &attributes, options }
            .write(remote)
            .map(drop)
    }
}
