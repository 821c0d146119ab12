//! All of bpg that is not a guest or a file: its names and defaults for the tables of `stead-pve`.

#![allow(clippy::wildcard_imports)]

mod access;
mod acme;
mod cluster;
mod firewall;
mod ha;
mod hardware;
mod network;
mod node;
mod sdn;
mod storage;

use jiff::Timestamp;
use stead_provider::schema::Field;
use stead_pve_api::{Client, Json, Loose, Path, Result};

use crate::catalog::Catalog;
use crate::fields::text_that;
use crate::plain::{Codec, Lookup, Plain};

/// What every family needs.
mod prelude {
    pub(super) use serde_json::json;
    pub(super) use stead_provider::schema::Nesting::{List, Set, Single};
    pub(super) use stead_pve::objects::text;
    pub(super) use stead_pve_api::{Json, Loose, path};

    pub(super) use super::Names::{Both, Long, Short};
    pub(super) use super::{Family, TIME, columns, sorted};
    pub(super) use crate::plain::*;
}

pub(super) fn register(catalog: Catalog) -> Catalog {
    let families = [
        access::add,
        acme::add,
        cluster::add,
        firewall::add,
        ha::add,
        hardware::add,
        network::add,
        node::add,
        sdn::add,
        storage::add,
    ];
    families.iter().fold(Family(catalog), |family, add| add(family)).0
}

/// Whether a type is `proxmox_virtual_environment_NAME`, `proxmox_NAME`, or both.
#[derive(Clone, Copy, PartialEq)]
enum Names {
    Long,
    Short,
    Both,
}

impl Names {
    fn of(self, name: &str) -> impl Iterator<Item = String> {
        let long = (self != Self::Short).then(|| format!("proxmox_virtual_environment_{name}"));
        long.into_iter().chain((self != Self::Long).then(|| format!("proxmox_{name}")))
    }
}

struct Family(Catalog);

impl Family {
    fn resource(self, names: Names, name: &str, plain: &Plain) -> Self {
        Self(
            names
                .of(name)
                .fold(self.0, |catalog, name| catalog.resource(&name, plain.clone().build())),
        )
    }

    fn data(self, names: Names, name: &str, lookup: &Lookup) -> Self {
        Self(
            names
                .of(name)
                .fold(self.0, |catalog, name| catalog.data_source(&name, lookup.clone().build())),
        )
    }

    /// A resource, and the data source that finds one by `inputs`.
    fn both(self, names: Names, name: &str, plain: &Plain, inputs: &str) -> Self {
        self.resource(names, name, plain).data(names, name, &plain.lookup(inputs, ""))
    }
}

/// RFC 3339 for seconds since 1970.
const TIME: Codec = (
    |time| {
        time.as_str()
            .and_then(|time| time.parse().ok())
            .map(|time: Timestamp| time.as_second().to_string())
            .into()
    },
    |seconds| {
        seconds
            .integer()
            .and_then(|seconds| Timestamp::from_second(seconds).ok())
            .map(|time| time.to_string())
            .into()
    },
);

fn time_field() -> Field {
    text_that(
        |text| text.parse::<Timestamp>().is_ok(),
        "must be a time such as `2030-01-01T00:00:00Z`".into(),
    )
}

/// A list in the order of one option, as the server's changes from call to call.
fn sorted(client: &Client, path: &Path, key: &str) -> Result<Vec<Json>> {
    let mut all = client.get(path)?.items().to_vec();
    all.sort_by_key(|item| item[key].text());
    Ok(all)
}

/// For each option that any of the objects has, the list of its values; and the `ID`.
fn columns(id: &str, all: &[Json], options: &str) -> Json {
    let column = |option| (option, all.iter().map(|item| item[option].clone()).collect::<Json>());
    options.split_whitespace().map(column).chain([("ID", id.into())]).collect()
}
