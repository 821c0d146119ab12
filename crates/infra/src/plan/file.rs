//! A saved plan: JSON that carries the files, the variables and the state that it was made from.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use stead_backends::Cipher;
use stead_core::fs::write_atomically;
use stead_core::{Diagnostic, Diagnostics, Result, Source};
use stead_hcl::{Kind, Marks, Name, Type, Value};
use stead_provider::{Impact, Note, Object};

use super::{Goal, Options, OutputChange, Plan};
use crate::inspect::Catalog;
use crate::state::{decode_path, encode_path};
use crate::{Action, Change, CheckResult, Config, Engine, Inputs, ObjectAddr, Reason, Side, State};

const FORMAT: u64 = 1;

const IMPACTS: [Impact; 3] = [Impact::Remark, Impact::Disruption, Impact::Loss];

#[derive(Deserialize)]
struct Header {
    stead_plan: u64,
}

/// A state has this even when it is encrypted, and a plan never.
#[derive(Deserialize)]
struct StateHeader {
    #[serde(rename = "lineage")]
    _lineage: serde::de::IgnoredAny,
}

#[derive(Deserialize, Serialize)]
struct SavedPlan {
    stead_plan: u64,
    workspace: String,
    base: (String, u64),
    time: SystemTime,
    goal: Goal,
    targets: Vec<String>,
    excludes: Vec<String>,
    files: BTreeMap<String, String>,
    inputs: BTreeMap<Name, Packed>,
    prior: String,
    changes: Vec<SavedChange>,
    drift: Vec<SavedChange>,
    outputs: BTreeMap<Name, (Packed, Packed, bool)>,
    checks: Vec<CheckResult>,
    relevant: Vec<(String, serde_json::Value)>,
}

#[derive(Deserialize, Serialize)]
struct SavedChange {
    address: String,
    deposed: Option<Name>,
    provider: String,
    schema_version: u64,
    action: Action,
    reason: Option<Reason>,
    moved_from: Option<String>,
    import_id: Option<String>,
    /// Each with its private bytes.
    before: Option<(Packed, Vec<u8>)>,
    after: Option<(Packed, Vec<u8>)>,
    replace_paths: Vec<serde_json::Value>,
    /// Each with its position in [`IMPACTS`].
    notes: Vec<(usize, String)>,
}

/// A value with its unknowns and marks. Types and known parts are JSON as in a state file.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
enum Packed {
    Known(String),
    Unknown(String),
    Sensitive(Box<Packed>),
    List(String, Vec<Packed>),
    Set(String, Vec<Packed>),
    Tuple(Vec<Packed>),
    Map(String, Vec<(Name, Packed)>),
    Object(Vec<(Name, Packed)>),
}

fn pack(value: &Value) -> Result<Packed> {
    let items = |items: &[Value]| items.iter().map(pack).collect::<Result<_>>();
    let entries = |all: &[(Name, Value)]| -> Result<_> {
        all.iter().map(|(name, value)| Ok((name.clone(), pack(value)?))).collect()
    };
    let element = || value.element_type().unwrap_or(&Type::Dynamic).to_json();
    let is_plain = value.is_wholly_known() && value.deep_marks().is_empty();
    Ok(match value.kind() {
        _ if value.is_sensitive() => Packed::Sensitive(Box::new(pack(&value.unmarked())?)),
        Kind::Unknown(ty) => Packed::Unknown(ty.to_json()),
        Kind::List(all) if !is_plain => Packed::List(element(), items(all)?),
        Kind::Set(all) if !is_plain => Packed::Set(element(), items(all)?),
        Kind::Tuple(all) if !is_plain => Packed::Tuple(items(all)?),
        Kind::Map(all) if !is_plain => Packed::Map(element(), entries(all)?),
        Kind::Object(all) if !is_plain => Packed::Object(entries(all)?),
        _ => Packed::Known(value.to_json(&Type::Dynamic)?),
    })
}

fn unpack(packed: &Packed) -> Result<Value> {
    let items = |all: &[Packed]| all.iter().map(unpack).collect::<Result<Vec<_>>>();
    let entries = |all: &[(Name, Packed)]| -> Result<Vec<_>> {
        all.iter().map(|(name, packed)| Ok((name.clone(), unpack(packed)?))).collect()
    };
    Ok(match packed {
        Packed::Known(json) => Value::from_json(json, &Type::Dynamic)?,
        Packed::Unknown(ty) => Value::unknown(Type::from_json(ty)?),
        Packed::Sensitive(inner) => unpack(inner)?.marked(Marks::SENSITIVE),
        Packed::List(ty, all) => Value::list(Type::from_json(ty)?, items(all)?),
        Packed::Set(ty, all) => Value::set(Type::from_json(ty)?, items(all)?),
        Packed::Tuple(all) => Value::tuple(items(all)?),
        Packed::Map(ty, all) => Value::map(Type::from_json(ty)?, entries(all)?),
        Packed::Object(all) => Value::object(entries(all)?),
    })
}

fn map_values<A, B>(
    all: &BTreeMap<Name, A>,
    change: impl Fn(&A) -> Result<B>,
) -> Result<BTreeMap<Name, B>> {
    all.iter().map(|(name, value)| Ok((name.clone(), change(value)?))).collect()
}

impl SavedChange {
    fn new(change: &Change) -> Result<Self> {
        let side = |side: &Side| pack(&side.value).map(|it| (it, side.object.private.clone()));
        Ok(Self {
            address: change.addr.instance.to_string(),
            deposed: change.addr.deposed.clone(),
            provider: change.provider.to_string(),
            schema_version: change.schema.version,
            action: change.action,
            reason: change.reason,
            moved_from: change.moved_from.as_ref().map(ToString::to_string),
            import_id: change.import_id.clone(),
            before: change.before.as_ref().map(side).transpose()?,
            after: change.after.as_ref().map(side).transpose()?,
            replace_paths: change.replace_paths.iter().map(encode_path).collect(),
            notes: change.notes.iter().map(|it| (it.impact as usize, it.text.clone())).collect(),
        })
    }

    fn restore(self, catalog: &mut Catalog<'_>) -> Result<Change> {
        let addr = ObjectAddr { instance: self.address.parse()?, deposed: self.deposed };
        let provider = Arc::new(self.provider.parse()?);
        let schema = catalog.find(&provider, addr.resource())?.1;
        let side = |(packed, private): (Packed, Vec<u8>)| {
            let value = unpack(&packed)?;
            if schema.version != self.schema_version || !value.has_type(schema.block.ty()) {
                return Err(Diagnostic::error("it was made with another version of a provider"));
            }
            Ok(Side { object: Object { value: value.deep_unmarked(), private }, value })
        };
        let note = |(impact, text): (usize, _)| Some(Note { impact: *IMPACTS.get(impact)?, text });
        Ok(Change {
            before: self.before.map(side).transpose()?,
            after: self.after.map(side).transpose()?,
            addr,
            provider,
            schema,
            action: self.action,
            reason: self.reason,
            moved_from: self.moved_from.map(|text| text.parse()).transpose()?,
            import_id: self.import_id,
            replace_paths: self.replace_paths.iter().map(decode_path).collect(),
            notes: self.notes.into_iter().filter_map(note).collect(),
            config: None,
        })
    }
}

impl Plan {
    /// The file holds secrets, so only its owner can read it.
    pub fn write(&self, path: &Path, cipher: &Cipher) -> Result<()> {
        let texts = |targets: &[_]| targets.iter().map(ToString::to_string).collect();
        let changes = |all: &[Change]| all.iter().map(SavedChange::new).collect::<Result<_>>();
        let files = self.config.files.iter().map(|(path, it)| (path.clone(), it.text().to_owned()));
        let saved = SavedPlan {
            stead_plan: FORMAT,
            workspace: self.workspace.clone(),
            base: self.base.clone(),
            time: self.time,
            goal: self.options.goal,
            targets: texts(&self.options.targets),
            excludes: texts(&self.options.excludes),
            files: files.collect(),
            inputs: map_values(
                &self.variables().map(|(name, it)| (name.clone(), it)).collect(),
                |it| pack(it),
            )?,
            prior: self.prior.to_json()?,
            changes: changes(&self.changes)?,
            drift: changes(&self.drift)?,
            checks: self.checks.clone(),
            relevant: self
                .relevant
                .iter()
                .map(|it| (it.0.to_string(), encode_path(&it.1)))
                .collect(),
            outputs: map_values(&self.outputs, |it| {
                Ok((pack(&it.before)?, pack(&it.after)?, it.removed))
            })?,
        };
        let json =
            serde_json::to_vec(&saved).map_err(|it| Diagnostic::io("write", path, &it.into()))?;
        write_atomically(path, &cipher.seal(json, None)?)
    }

    /// `None` if the file is no plan at all.
    pub fn read(
        engine: &Engine,
        path: &Path,
        cipher: &Cipher,
    ) -> Result<Option<Self>, Diagnostics> {
        let bytes = std::fs::read(path).map_err(|error| Diagnostic::io("read", path, &error))?;
        let blame =
            |error: Diagnostic| error.context(format!("cannot use the plan {}", path.display()));
        if serde_json::from_slice::<StateHeader>(&bytes).is_ok() {
            return Ok(None);
        }
        let bytes = cipher.open(bytes).map_err(blame)?.plain;
        let unusable = |reason: &str| {
            Err(Diagnostic::error(reason).hint("make it again with `stead plan -out`").into())
        };
        let plan = match serde_json::from_slice(&bytes) {
            Ok(Header { stead_plan: FORMAT }) => {
                match serde_json::from_slice::<SavedPlan>(&bytes) {
                    Ok(saved) => saved.restore(engine),
                    Err(_) => unusable("it is damaged"),
                }
            }
            Ok(_) => unusable("it was saved by another version of stead"),
            Err(_) if bytes.starts_with(b"PK") => unusable("it was saved by OpenTofu or Terraform"),
            Err(_) if bytes.starts_with(b"{\"stead_plan\"") => unusable("it is damaged"),
            Err(_) => return Ok(None),
        };
        plan.map(Some).map_err(|found| found.into_iter().map(blame).collect())
    }
}

impl SavedPlan {
    fn restore(self, engine: &Engine) -> Result<Plan, Diagnostics> {
        let source = |(path, text): (String, String)| (path.clone(), Source::new(path, text));
        let targets = |texts: &[String]| texts.iter().map(|it| it.parse()).collect::<Result<_>>();
        let mut catalog = Catalog::new(engine);
        let mut changes = |all: Vec<SavedChange>| -> Result<_> {
            all.into_iter().map(|change| change.restore(&mut catalog)).collect()
        };
        let output = |(before, after, removed): &(Packed, Packed, bool)| {
            Ok(OutputChange { before: unpack(before)?, after: unpack(after)?, removed: *removed })
        };
        let relevant = self.relevant.iter().map(|it| Ok((it.0.parse()?, decode_path(&it.1))));
        let inputs = Inputs(map_values(&self.inputs, unpack)?);
        let files = self.files.into_iter().map(source).collect();
        Ok(Plan {
            options: Options {
                goal: self.goal,
                targets: targets(&self.targets)?,
                excludes: targets(&self.excludes)?,
                ..Options::default()
            },
            changes: changes(self.changes)?,
            drift: changes(self.drift)?,
            checks: self.checks,
            relevant: relevant.collect::<Result<_>>()?,
            outputs: map_values(&self.outputs, output)?,
            prior: State::from_json(&self.prior)?,
            config: Arc::new(Config::from_files(engine, &inputs, files)?),
            inputs,
            workspace: self.workspace,
            base: self.base,
            time: self.time,
        })
    }
}
