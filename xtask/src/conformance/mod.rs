//! The checks of `cargo xtask conformance`, a file for each topic.

mod bpg;
mod expressions;
mod kubernetes;
mod playbooks;
mod replay;
mod rigs;
mod sandbox;
mod schema;

use crate::Check;

// A line each, so that two additions do not collide.
#[rustfmt::skip]
pub const TOPICS: &[&[Check]] = &[
    bpg::CHECKS,
    expressions::CHECKS,
    playbooks::CHECKS,
    replay::CHECKS,
    rigs::CHECKS,
    kubernetes::CHECKS,
    sandbox::CHECKS,
    schema::CHECKS,
];
