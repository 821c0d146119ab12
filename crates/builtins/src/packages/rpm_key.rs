//! The keys that rpm trusts.

use stead_core::{Change, Effect};
use stead_host::Script;
use stead_module::{Arg, Args, Context, Kind, Module, Plan, Spec};

use crate::Result;
use crate::remote::Remote;
use crate::words::{Words, needing};

use super::apt_key::parse;
use crate::web::{download, is_url};
use stead_openpgp::{armor, certificates, normal_id};

const ARGS: &[Arg] = &[
    Arg::str("key").required(),
    Arg::list("fingerprint", Kind::Str),
    Arg::bool("validate_certs").default("true"),
    super::STATE,
];

const LOOK: &str =
    r"_s keys; rpm -q gpg-pubkey --qf '\n@%{VERSION}-%{RELEASE}\n%{DESCRIPTION}' || :";

/// What is imported is what was checked, and not a second download.
const IMPORT: &str = r#"_t=$(mktemp) || exit; printf %s "$key" >"$_t" && rpm --import "$_t"; _rc=$?; rm -f "$_t"; exit $_rc"#;

pub(super) struct RpmKey;

impl Module for RpmKey {
    fn spec(&self) -> Spec {
        Spec::new("ansible.builtin.rpm_key").args(ARGS)
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let (remote, key) = (Remote::of(context)?, args.text("key"));
        let probe = needing("rpm").then(LOOK);
        let probe = match normal_id(key) {
            Some(_) => probe,
            None if is_url(key) => probe,
            None => probe.var("key", key).then(r#"_s rest; cat <"$key""#),
        };
        let mut found = remote.ask("read the keys", &probe)?;
        if is_url(key) {
            found.rest = Some(download(remote, args, key)?);
        }
        let offered = found.rest.as_deref().map(parse).transpose()?.unwrap_or_default();
        let id = offered
            .first()
            .map(|first| first.keys[0].id.clone())
            .or_else(|| normal_id(key))
            .unwrap_or_default();
        let installed = found.get("keys").unwrap_or_default().split("\n@").filter_map(|entry| {
            let (version, text) = entry.split_once('\n')?;
            certificates(text.as_bytes())?
                .iter()
                .any(|held| held.has(&id))
                .then(|| format!("gpg-pubkey-{version}"))
        });
        let installed: Vec<String> = installed.collect();

        let mut plan = Plan::new();
        match (args.text("state"), installed.is_empty()) {
            ("absent", false) => {
                Words::of(["rpm", "--erase", "--allmatches"]).with(installed).shown_step(
                    &mut plan,
                    remote,
                    "rpm's keys",
                );
            }
            ("present", true) if offered.is_empty() => {
                return Err(args.error("key", "to import a key, give its file or URL").into());
            }
            ("present", true) => {
                let keys = || offered.iter().flat_map(|certificate| &certificate.keys);
                let is_offered = |text: &&str| {
                    keys().any(|key| Some(&key.fingerprint) == normal_id(text).as_ref())
                };
                if let Some(missing) =
                    args.strings("fingerprint").iter().find(|text| !is_offered(text))
                {
                    return Err(args
                        .error(
                            "fingerprint",
                            format!("the key does not have the fingerprint {missing}"),
                        )
                        .into());
                }
                let text: String =
                    offered.iter().map(|certificate| armor(&certificate.bytes)).collect();
                let change =
                    Change::new("rpm's keys", Effect::Update).with_diff("", format!("{id}\n"));
                plan.step(change, move |_| {
                    remote.run("import the key", &Script::new(IMPORT).var("key", text)).map(drop)
                });
            }
            _ => {}
        }
        Ok(plan)
    }
}
