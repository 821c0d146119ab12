//! A project's folder: its settings, its files, and the clusters that they name.

mod layout;
mod settings;

use std::path::{Path, PathBuf};

use stead_core::{Diagnostic, Diagnostics, Result};
use stead_pve_api::{Client, Mode};

pub(crate) use self::layout::Layout;
pub(crate) use self::settings::add_safeguards;
use crate::context::Context;
use crate::tofu::Root;

pub(crate) struct Project {
    pub(crate) layout: Layout,
    /// The root module's folder.
    pub(crate) terraform: Option<PathBuf>,
    /// Under the project's safeguards.
    pub(crate) context: Context,
}

impl Project {
    pub(crate) fn open(dir: &Path, mode: Mode, context: &Context) -> Result<Self> {
        let layout = Layout::read(dir)?;
        let terraform = layout.terraform()?;
        let dirs = terraform.iter().map(PathBuf::as_path).chain([dir]);
        let context = context.within(dirs)?.with_safeguards(|it| it.mode = mode)?;
        Ok(Self { layout, terraform, context })
    }

    pub(crate) fn root(&self) -> Option<Root<'_>> {
        self.terraform.as_deref().map(Root::at)
    }

    /// Sets up the Proxmox providers of the files or, if there are none, what the variables name.
    /// The clients are then among the context's, even if they could not log in.
    pub(crate) fn connect(&self) -> Result<(), Diagnostics> {
        let Context { clusters, env, .. } = &self.context;
        self.root().map_or(Ok(()), |root| root.connect(&self.context))?;
        if clusters.connected().is_empty()
            && stead_pve_tf::client_from_env(clusters, env)?.is_none()
        {
            stead_pve_ansible::client_from_env(clusters, env)?;
        }
        Ok(())
    }

    /// The project's one cluster, or the one whose address contains `chosen`.
    pub(crate) fn client(&self, chosen: Option<&str>) -> Result<Client, Diagnostics> {
        self.connect()?;
        let mut clients = self.context.clusters.connected();
        clients.sort_by_key(|client| client.endpoint().to_string());
        clients.dedup_by(|a, b| a.endpoint() == b.endpoint());
        let all: Vec<String> = clients.iter().map(|client| client.endpoint().to_string()).collect();
        clients.retain(|client| client.endpoint().to_string().contains(chosen.unwrap_or_default()));
        match &clients[..] {
            [only] => Ok(only.clone()),
            _ if all.is_empty() => Err(no_cluster().into()),
            _ => Err(Diagnostic::error("it is not clear which cluster is meant")
                .detail(format!("The files name {}.", all.join(" and ")))
                .hint("choose one with `--cluster HOST`")
                .into()),
        }
    }
}

pub(crate) fn no_cluster() -> Diagnostic {
    Diagnostic::error("no Proxmox VE cluster is named here")
        .hint("run this in a project whose .tf files have a Proxmox provider")
        .hint("or set PROXMOX_VE_ENDPOINT and PROXMOX_VE_API_TOKEN")
}
