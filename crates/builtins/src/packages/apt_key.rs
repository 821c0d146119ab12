//! The keys that apt trusts. The keyrings are edited here, as newer systems have no `apt-key`.

use stead_core::{Change, Effect};
use stead_module::{Arg, Args, Context, Failure, Module, Plan, Spec};
use stead_template::{Value, dict};

use crate::Result;
use crate::remote::{Remote, Sections, expand, script};

use crate::config::Stored;
use crate::fs::Mode;
use crate::web::{download, shown};
use stead_openpgp::{Certificate, armor, certificates, normal_id};

const ARGS: &[Arg] = &[
    Arg::str("id"),
    Arg::str("url"),
    Arg::str("data"),
    Arg::path("file"),
    Arg::str("keyserver"),
    Arg::path("keyring"),
    Arg::bool("validate_certs").default("true"),
    super::STATE,
];

/// `$_p` is the task's keyring, if it names one.
const LOOK: &str = r#"_s now; date +%s; _s keyring; printf %s "$_p"; ! _has apt-key || _s legacy
if [ -n "$_p" ]; then set -- "$_p"; else set -- /etc/apt/trusted.gpg /etc/apt/trusted.gpg.d/*.gpg /etc/apt/trusted.gpg.d/*.asc; fi
_n=0; for _ring do [ -f "$_ring" ] || continue
_s "path.$_n"; printf %s "$_ring"; _s "keys.$_n"; base64 <"$_ring" || exit; _n=$((_n + 1)); done"#;

pub(super) struct AptKey;

struct Keyring {
    path: String,
    certificates: Vec<Certificate>,
}

impl Module for AptKey {
    fn spec(&self) -> Spec {
        Spec::new("ansible.builtin.apt_key").args(ARGS).mutually_exclusive(&[
            "data",
            "file",
            "keyserver",
            "url",
        ])
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let remote = Remote::of(context)?;
        let given = args.str("id").filter(|id| !id.is_empty());
        let mut probe = expand(script(), args.text("keyring")).then(LOOK);
        if let Some(path) = args.str("file") {
            probe = expand(probe, path).then(r#"_s rest; cat <"$_p""#);
        }
        let mut found = remote.ask("read the keys", &probe)?;
        if let (Some(url), None) = (args.str("url"), given) {
            found.rest = Some(download(remote, args, url)?);
        }
        let offered =
            found.rest.as_deref().or(args.str("data").map(str::as_bytes)).map(parse).transpose()?;
        let first = offered.as_ref().map(|offered| offered[0].keys[0].id.as_str());
        let named = given
            .or(first)
            .ok_or_else(|| args.error("id", "the task needs `id`, `url`, `file` or `data`"))?;
        let id = normal_id(named)
            .ok_or_else(|| args.error("id", "`id` must have 8, 16 or more hexadecimal digits"))?;

        let (keyrings, now) = (Keyring::all(&found), found.text("now").parse().unwrap_or_default());
        let length = id.len().min(16);
        let mut plan = Plan::reporting(dict! {
            "id" => named, "key_id" => &id, "short_id" => &id[id.len() - 8..], "fp" => &id[id.len() - length..],
            "before" => listing(&keyrings, now, length),
        });
        let present = args.text("state") == "present";
        let mut held =
            keyrings.iter().flat_map(|ring| &ring.certificates).filter(|held| held.has(&id));
        if present == held.any(|held| !present || held.valid_keys(now).any(|key| key.is(&id))) {
            return Ok(plan);
        }
        let (line, none) = (format!("{id}\n"), String::new());
        let (before, after) = if present { (none, line) } else { (line, none) };
        let home = match found.text("keyring") {
            "" if found.has("legacy") => "/etc/apt/trusted.gpg".to_owned(),
            // An apt without `apt-key` no longer reads that file.
            "" => format!("/etc/apt/trusted.gpg.d/{id}.gpg"),
            _ => found.get("keyring").unwrap_or_default().to_owned(),
        };
        plan.step(
            Change::new("apt's keys", Effect::Update).with_diff(before, after),
            move |report| {
                if present {
                    let new = offered.map_or_else(|| fetch(args, remote, &id), Ok)?;
                    if !new.iter().flat_map(|new| new.valid_keys(now)).any(|key| key.is(&id)) {
                        return Err(Failure::new(format!(
                            "the key {id} has expired, or is not among those given"
                        )));
                    }
                    let is_replaced =
                        |old: &Certificate| new.iter().any(|new| old.has(&new.keys[0].fingerprint));
                    rewrite(remote, &home, is_replaced, &new)?;
                } else {
                    for ring in keyrings
                        .iter()
                        .filter(|ring| ring.certificates.iter().any(|held| held.has(&id)))
                    {
                        rewrite(remote, &ring.path, |old| old.has(&id), &[])?;
                    }
                }
                let found = remote
                    .ask("read the keys", &expand(script(), args.text("keyring")).then(LOOK))?;
                report.set("after", listing(&Keyring::all(&found), now, length));
                Ok(())
            },
        );
        Ok(plan)
    }
}

impl Keyring {
    /// As apt does, this passes over a file that it cannot read.
    fn all(found: &Sections) -> Vec<Self> {
        let keyrings = (0..u32::MAX).map_while(|index| {
            let certificates =
                certificates(&found.decoded(&format!("keys.{index}"))).unwrap_or_default();
            Some(Self { path: found.get(&format!("path.{index}"))?.to_owned(), certificates })
        });
        let mut keyrings: Vec<Self> = keyrings.collect();
        keyrings.sort_by(|left, right| left.path.cmp(&right.path));
        keyrings
    }
}

/// The last `length` digits of the id of each key that has not expired.
fn listing(keyrings: &[Keyring], now: i64, length: usize) -> Value {
    let keys =
        keyrings.iter().flat_map(|ring| &ring.certificates).flat_map(|held| held.valid_keys(now));
    keys.map(|key| &key.id[16 - length..]).collect()
}

/// At least one certificate.
pub(super) fn parse(bytes: &[u8]) -> Result<Vec<Certificate>> {
    let found = certificates(bytes).filter(|found| !found.is_empty());
    found.ok_or_else(|| Failure::new("what was given or downloaded is not an OpenPGP public key"))
}

fn fetch(args: &Args, remote: Remote<'_>, id: &str) -> Result<Vec<Certificate>> {
    match (args.str("url"), args.str("keyserver")) {
        (Some(url), _) => parse(&download(remote, args, url)?),
        (_, Some(server)) => receive(args, remote, server, id),
        _ => Err(args
            .error("id", "to add the key, give `url`, `file`, `data` or `keyserver`")
            .into()),
    }
}

/// Asks a key server, and keeps only the key that was asked for.
pub(super) fn receive(
    args: &Args,
    remote: Remote<'_>,
    server: &str,
    id: &str,
) -> Result<Vec<Certificate>> {
    let (scheme, place) = server.trim_end_matches('/').split_once("://").unwrap_or(("hkp", server));
    let base = match scheme {
        "hkp" if !place.contains(':') => format!("http://{place}:11371"),
        _ => format!("{}://{place}", scheme.replace("hkp", "http")),
    };
    let mut found = parse(&download(
        remote,
        args,
        &format!("{base}/pks/lookup?op=get&options=mr&search=0x{id}"),
    )?)?;
    found.retain(|certificate| certificate.has(id));
    if found.is_empty() {
        Err(Failure::new(format!("{} has no key {id}", shown(server))))
    } else {
        Ok(found)
    }
}

/// Takes certificates out of a keyring and adds others. One that is left empty is removed.
pub(super) fn rewrite(
    remote: Remote<'_>,
    path: &str,
    goes: impl Fn(&Certificate) -> bool,
    new: &[Certificate],
) -> Result<()> {
    let _turn = crate::text::take_turn(remote, path);
    let file = Stored::read(remote, path)?;
    let old = certificates(file.bytes.as_deref().unwrap_or_default())
        .ok_or_else(|| Failure::new(format!("{path} is not a keyring that apt can read")))?;
    let kept = old.iter().filter(|old| !goes(old)).chain(new);
    let mut bytes: Vec<u8> =
        kept.flat_map(|certificate| certificate.bytes.iter().copied()).collect();
    if !bytes.is_empty() && path.rsplit('.').next() == Some("asc") {
        bytes = armor(&bytes).into();
    }
    // apt reads keys as a user of its own.
    let mode = file.bytes.is_none().then_some(Mode::Bits(0o644));
    file.put(remote, Some(bytes).filter(|bytes| !bytes.is_empty()), mode)
}
