//! `.terraform.lock.hcl`, written byte for byte as OpenTofu writes it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Write};
use std::path::Path;

use stead_core::{Diagnostic, Result, Source};
use stead_hcl::{Block, Value, parse_file};
use stead_provider::Version;

use crate::Address;

pub(crate) const NAME: &str = ".terraform.lock.hcl";

/// Changing it would change the file for everyone who shares it.
const HEADER: &str = "# This file is maintained automatically by \"tofu init\".\n\
                      # Manual edits may be lost in future updates.\n";

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Pin {
    pub(crate) version: Version,
    pub(crate) constraints: String,
    pub(crate) hashes: BTreeSet<String>,
}

#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct Lock(pub(crate) BTreeMap<Address, Pin>);

impl Lock {
    /// A change in the constraints alone is no reason to write the file.
    pub(crate) fn selects_as(&self, other: &Self) -> bool {
        let is_same = |(address, pin): (&Address, &Pin)| {
            let theirs = other.0.get(address);
            theirs.is_some_and(|it| it.version == pin.version && it.hashes == pin.hashes)
        };
        self.0.len() == other.0.len() && self.0.iter().all(is_same)
    }

    /// With no file, it is empty.
    pub(crate) fn read(dir: &Path) -> Result<Self> {
        let (path, mut lock) = (dir.join(NAME), Self::default());
        if !path.exists() {
            return Ok(lock);
        }
        let advised = |error: Diagnostic| {
            error.hint(format!("restore {NAME}, or delete it and run `stead init`"))
        };
        let body = Source::read(&path).and_then(|source| parse_file(&source)).map_err(advised)?;
        for block in body.blocks.iter().filter(|block| &*block.kind == "provider") {
            let (address, pin) = entry(block).map_err(|error| advised(error.at(&block.header)))?;
            if lock.0.insert(address, pin).is_some() {
                return Err(advised(
                    Diagnostic::error("this provider is locked twice").at(&block.header),
                ));
            }
        }
        Ok(lock)
    }

    /// The entry for `address`, or else that for the same provider in the other public registry.
    pub(crate) fn find(&self, address: &Address) -> Option<(&Address, &Pin)> {
        self.0
            .get_key_value(address)
            .or_else(|| self.0.iter().find(|it| it.0.short() == address.short()))
    }
}

fn entry(block: &Block) -> Result<(Address, Pin)> {
    let value = |name| block.body.attribute(name).map_or(Ok(Value::NULL), |it| it.expr.constant());
    let (version, constraints, hashes) =
        (value("version")?, value("constraints")?, value("hashes")?);
    let hash = |item: &Value| item.as_str().map(str::to_owned);
    let hashes = if hashes.is_null() {
        Some(BTreeSet::new())
    } else {
        hashes.as_items().and_then(|it| it.iter().map(hash).collect())
    };
    let ([label], Some(version), Some(hashes)) = (&block.labels[..], version.as_str(), hashes)
    else {
        return Err(Diagnostic::error(
            "an entry needs an address, a `version` and a list of `hashes`",
        ));
    };
    let constraints = constraints.as_str().unwrap_or_default().to_owned();
    Ok((label.text.parse()?, Pin { version: version.parse()?, constraints, hashes }))
}

impl fmt::Display for Lock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(HEADER)?;
        for (address, Pin { version, constraints, hashes }) in &self.0 {
            writeln!(f, "\nprovider \"{address}\" {{")?;
            match constraints.as_str() {
                "" => writeln!(f, "  version = \"{version}\"")?,
                _ => writeln!(f, "  version     = \"{version}\"\n  constraints = {constraints:?}")?,
            }
            let mut lines = String::new();
            hashes.iter().try_for_each(|hash| writeln!(lines, "    {hash:?},"))?;
            if !hashes.is_empty() {
                writeln!(f, "  hashes = [\n{lines}  ]")?;
            }
            f.write_str("}\n")?;
        }
        Ok(())
    }
}
