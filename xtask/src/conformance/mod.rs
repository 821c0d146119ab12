//! The checks of `cargo xtask conformance`, a file for each topic.

mod backends;
mod community_proxmox;
mod expressions;
mod fallback;
mod galaxy;
mod guests;
mod hosts;
pub(crate) mod kubernetes;
mod manual;
mod package;
mod playbooks;
mod plugins;
pub(crate) mod providers;
mod provisioners;
mod replay;
mod rigs;
mod safety;
mod sandbox;
mod schema;
mod templates;
mod terraform;
mod utility;
mod vault;

pub(crate) use hosts::expect_changes;

use crate::Check;

// A line each, so that two additions do not collide.
#[rustfmt::skip]
pub const TOPICS: &[&[Check]] = &[
    providers::CHECKS,
    expressions::CHECKS,
    playbooks::CHECKS,
    fallback::CHECKS,
    vault::CHECKS,
    galaxy::CHECKS,
    hosts::CHECKS,
    hosts::modules::CHECKS,
    guests::CHECKS,
    community_proxmox::CHECKS,
    backends::CHECKS,
    provisioners::CHECKS,
    plugins::CHECKS,
    utility::CHECKS,
    replay::CHECKS,
    rigs::CHECKS,
    kubernetes::CHECKS,
    safety::CHECKS,
    package::CHECKS,
    manual::CHECKS,
    sandbox::CHECKS,
    schema::CHECKS,
    templates::CHECKS,
    terraform::CHECKS,
];
