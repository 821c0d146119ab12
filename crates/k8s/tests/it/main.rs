//! The modules against a scripted server, for what a real one does rarely or must not do.

mod hostile;
mod protocol;
mod server;
