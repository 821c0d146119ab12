//! The small providers that most configurations use, with the schemas and states of the real ones.
//!
//! Each is a [`table::Table`] of schemas and plain functions. They must never write a state that
//! the real plugin cannot open, nor touch a file, a program or a host but through [`run::Place`],
//! which a rehearsal confines.

mod ansible;
mod cloudinit;
mod entropy;
mod external;
mod fields;
mod hashes;
mod http;
mod local;
mod null;
mod program;
mod provider;
mod random;
mod run;
mod table;
mod template;
mod time;
mod tls;

use std::sync::{Arc, OnceLock};

pub use run::Reach;
use stead_hcl::Value;
use stead_provider::{Registry, Version};

use crate::provider::Utility;
use crate::run::Place;
use crate::table::Table;

type Entry = (&'static str, Version, fn() -> Table);

/// With the oldest release that can open the states which we write.
const PROVIDERS: [Entry; 10] = [
    ("ansible/ansible", Version::new(1, 0, 0), ansible::table),
    ("hashicorp/cloudinit", Version::new(2, 0, 0), cloudinit::table),
    ("hashicorp/external", Version::new(1, 0, 0), external::table),
    ("hashicorp/http", Version::new(3, 0, 0), http::table),
    ("hashicorp/local", Version::new(1, 4, 0), local::table),
    ("hashicorp/null", Version::new(2, 0, 0), null::table),
    ("hashicorp/random", Version::new(3, 4, 2), random::table),
    ("hashicorp/template", Version::new(2, 0, 0), template::table),
    ("hashicorp/time", Version::new(0, 5, 0), time::table),
    ("hashicorp/tls", Version::new(4, 0, 3), tls::table),
];

pub fn register(registry: Registry, reach: &Reach) -> Registry {
    PROVIDERS.into_iter().fold(registry, |registry, (source, oldest, table)| {
        let (reach, built) = (reach.clone(), OnceLock::new());
        registry.with_since(source, oldest, move |setup| {
            let table = Arc::clone(built.get_or_init(|| Arc::new(table())));
            let place =
                Place { dir: setup.dir.to_owned(), env: setup.env.clone(), reach: reach.clone() };
            Ok(Box::new(Utility { table, place, settings: Value::NULL }))
        })
    })
}
