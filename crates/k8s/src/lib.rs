//! The modules of kubernetes.core, with no library on any host.
//!
//! The client runs here, but a task sees what its host sees: `access` reads that host's
//! environment, kubeconfig and certificates, and `client` speaks TLS through that host's network.
//! `k8s` reads its `manifest`s as kubectl does, has the server try each write as a dry run
//! (`converge`), and plans a step for each object that would change. When all are written it
//! watches them until they are ready (`wait`). The `helm` modules drive that program on the host.
//!
//! The client is a thin, blocking HTTP/1.1 on rustls, not the `kube` crate. That one reads a
//! kubeconfig's files and runs its commands on the controller, and needs an async transport where
//! a host gives a blocking stream; with both replaced, it would only build paths for untyped
//! objects.
//!
//! This crate must never let a kubeconfig from a host read a file or run a command on the
//! controller, never show a Secret's values or a credential, and never send a write twice
//! without the server's answer that the first was refused.

mod access;
mod call;
mod client;
mod compare;
mod converge;
mod helm;
mod hidden;
mod json;
mod loss;
mod manifest;
mod modules;
mod report;
mod secret;
mod selector;
mod wait;

use std::sync::Arc;

use stead_module::Registry;

/// Adds the collection's modules.
pub fn register(registry: &mut Registry) {
    let pool = Arc::default();
    for &definition in modules::ALL.iter().chain(helm::ALL) {
        registry.add(call::Registered { definition, pool: Arc::clone(&pool) });
    }
}
