//! Resources and data sources for the tables of [`stead_pve::objects`]. A front end lists
//! attributes with their options and defaults; the schema and the whole life cycle follow.

mod attribute;
mod declaration;
mod lookup;
mod resource;
mod rule;
mod state;

pub(crate) use attribute::*;
pub(crate) use declaration::Plain;
pub(crate) use lookup::Lookup;
pub(crate) use resource::expect;
pub(crate) use rule::Rule;
