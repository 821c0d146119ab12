//! The sandbox's rules, through HTTP. Expected texts come from a real server's answers or its source.

mod clones;
mod support;
mod transport;
