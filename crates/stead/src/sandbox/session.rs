//! The API and the guests behind it, for as long as one command runs.

use std::net::Ipv4Addr;
use std::sync::Arc;

use ipnet::{Ipv4AddrRange, Ipv4Net};
use stead_core::{Diagnostic, Result};
use stead_guests::{Ids, Keeper};
use stead_pve_api::{Clusters, Credentials, Endpoint, Settings};
use stead_sandbox::Sandbox;

use super::machines::Namespaces;
use super::{GUESTS_VARIABLE, Options};
use crate::context::Context;

pub(super) struct Session {
    // Dropped first, since it halts the guests.
    pub(super) api: Sandbox,
    pub(super) keeper: Option<Keeper>,
}

impl Session {
    /// For other programs to use. Where guests cannot run, the API alone is still worth having.
    pub(super) fn beside(
        options: &Options,
        enclosed: Option<Ids>,
        context: &Context,
    ) -> Result<Self> {
        let keeper = match start_keeper(options, enclosed) {
            Ok(keeper) => Some(keeper),
            Err(reason) if options.image.is_some() => return Err(reason),
            Err(reason) => {
                context.ui.report([&reason.context("guests exist in the API only").into_warning()]);
                None
            }
        };
        Self::start(options, 1.0, keeper, context)
    }

    pub(super) fn start(
        options: &Options,
        default_time_scale: f64,
        keeper: Option<Keeper>,
        context: &Context,
    ) -> Result<Self> {
        let mut api = options.for_api(default_time_scale, &context.env)?;
        let capture = api.capture.clone();
        if let Some(keeper) = &keeper {
            let machines = Namespaces::new(keeper.client().clone());
            boot_nodes(&machines, &api)?;
            api.machines = Arc::new(machines);
        }
        let api = Sandbox::start(api)
            .map_err(|error| Diagnostic::error(format!("cannot start the sandbox: {error}")))?;
        let session = Self { api, keeper };
        if let Some(capture) = capture {
            for client in session.clusters(context)?.connected() {
                context.ui.report(&super::capture::start_guests(&capture, &client));
            }
        }
        Ok(session)
    }

    /// With the password, since some options are refused even to root's token.
    pub(super) fn clusters(&self, context: &Context) -> Result<Clusters> {
        let credentials = Credentials::password(Sandbox::USER, Sandbox::PASSWORD, None)?;
        let mut settings = Settings::new(Endpoint::parse(&self.api.url())?, credentials);
        settings.tls.insecure = true;
        Clusters::rehearsal(settings, context.cancel.clone())
    }

    pub(super) fn environment(&self) -> Vec<(&'static str, String)> {
        let guests = self.keeper.iter().map(|keeper| keeper.client().socket().to_owned());
        let mut variables = self.api.environment();
        variables.extend(guests.map(|socket| (GUESTS_VARIABLE, socket)));
        variables
    }
}

fn boot_nodes(machines: &Namespaces, api: &stead_sandbox::Options) -> Result<()> {
    let (first, prefix) = (api.node_address.addr(), api.node_address.prefix_len());
    let names = api.node_names().into_iter().take(stead_sandbox::Options::MAX_NODES);
    names.zip(Ipv4AddrRange::new(first, Ipv4Addr::BROADCAST)).try_for_each(|(name, address)| {
        machines.boot_node(&name, Ipv4Net::new_assert(address, prefix))
    })
}

pub(super) fn start_keeper(options: &Options, enclosed: Option<Ids>) -> Result<Keeper> {
    Keeper::start(&stead_guests::Options { image: options.image.clone(), enclosed })
}
