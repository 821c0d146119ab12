//! OpenSSH's keys.

mod key_pair;
mod known_hosts;

pub(crate) use key_pair::KeyPair;
pub(crate) use known_hosts::KnownHosts;
