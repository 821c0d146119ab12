use std::io::Write;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use stead_core::{Cancel, Diagnostic, Env, Result, lock};

use crate::{Client, Fetched, Safeguards, Settings, Tls};

/// The only source of clients. The binary makes one; its clones share connections and logins.
#[derive(Clone, Debug)]
pub struct Clusters(Arc<Source>);

#[derive(Debug)]
enum Source {
    Real { env: Env, cancel: Cancel, safeguards: Safeguards, clients: Mutex<Vec<Client>> },
    Rehearsal(Client),
}

impl Clusters {
    /// `env` gives `HTTPS_PROXY` and `NO_PROXY`.
    pub fn new(env: Env, cancel: Cancel) -> Self {
        Self(Arc::new(Source::Real {
            env,
            cancel,
            safeguards: Safeguards::default(),
            clients: Mutex::default(),
        }))
    }

    /// Every client talks to `sandbox`, whatever the user's files name or lack.
    pub fn rehearsal(sandbox: Settings, cancel: Cancel) -> Result<Self> {
        if !sandbox.endpoint.is_loopback() {
            return Err(Diagnostic::error("a rehearsal needs a sandbox on this machine"));
        }
        let client = Client::new(sandbox, Safeguards::default(), &Env::default(), cancel)?;
        Ok(Self(Arc::new(Source::Rehearsal(client))))
    }

    pub fn safeguards(&self) -> &Safeguards {
        match &*self.0 {
            Source::Real { safeguards, .. } => safeguards,
            Source::Rehearsal(client) => client.safeguards(),
        }
    }

    /// The same clusters under other safeguards, with no connection and no memory in common.
    pub fn guarded(&self, safeguards: Safeguards) -> Result<Self> {
        Ok(Self(Arc::new(match &*self.0 {
            Source::Real { env, cancel, .. } => Source::Real {
                env: env.clone(),
                cancel: cancel.clone(),
                safeguards,
                clients: Mutex::default(),
            },
            Source::Rehearsal(client) => {
                // The pins are those of the real cluster.
                let safeguards = Safeguards { fingerprints: Vec::new(), ..safeguards };
                let (settings, cancel) = (client.settings().clone(), client.cancel().clone());
                Source::Rehearsal(Client::new(settings, safeguards, &Env::default(), cancel)?)
            }
        })))
    }

    /// The same clusters and logins, with no memory in common.
    pub fn apart(&self) -> Result<Self> {
        let apart = self.guarded(self.safeguards().clone())?;
        for client in self.connected() {
            apart
                .connect(|| Ok::<_, Diagnostic>(client.settings().clone()))?
                .continue_session(&client);
        }
        Ok(apart)
    }

    pub fn is_rehearsal(&self) -> bool {
        matches!(*self.0, Source::Rehearsal(_))
    }

    /// Copies a file from the web. A rehearsal reaches nothing, and gets a stand-in.
    pub fn fetch(
        &self,
        url: &str,
        tls: &Tls,
        timeout: Duration,
        into: &mut dyn Write,
    ) -> Result<Fetched> {
        match &*self.0 {
            Source::Real { env, .. } => crate::fetch::fetch(url, tls, env, timeout, into),
            Source::Rehearsal(_) => match into.write_all(&[0; 512]) {
                Ok(()) => Ok(Fetched::default()),
                Err(error) => Err(Diagnostic::error(format!("cannot keep a download: {error}"))),
            },
        }
    }

    /// The clients that have been asked for so far.
    pub fn connected(&self) -> Vec<Client> {
        match &*self.0 {
            Source::Rehearsal(client) => vec![client.clone()],
            Source::Real { clients, .. } => lock(clients).clone(),
        }
    }

    /// Sends nothing yet. In a rehearsal `settings` is not called, so it may fail freely.
    pub fn connect<E: From<Diagnostic>>(
        &self,
        settings: impl FnOnce() -> Result<Settings, E>,
    ) -> Result<Client, E> {
        match &*self.0 {
            Source::Rehearsal(client) => Ok(client.clone()),
            Source::Real { env, cancel, safeguards, clients } => {
                let settings = settings()?;
                let mut clients = lock(clients);
                if let Some(client) = clients.iter().find(|client| *client.settings() == settings) {
                    return Ok(client.clone());
                }
                let client = Client::new(settings, safeguards.clone(), env, cancel.clone())?;
                clients.push(client.clone());
                Ok(client)
            }
        }
    }
}
