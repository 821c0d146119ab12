//! The real peers and servers, installed on first use at pinned versions.

mod hosts;
mod install;
mod kubernetes;
mod stores;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

pub use hosts::{HostKind, Hosts};
use install::Recipe;
pub use kubernetes::Cluster;
pub use stores::Store;

use crate::Cmd;
use crate::context::path_variable;

const OPENTOFU: Recipe = Recipe { name: "opentofu", conda: &["opentofu=1.11.5"], pip: &[] };

const PLUGINS: Recipe = Recipe {
    name: "plugins",
    conda: &[
        "opentofu=1.11.5",
        "terraform-provider-cloudinit=2.4.0",
        "terraform-provider-external=2.4.0",
        "terraform-provider-http=3.6.0",
        "terraform-provider-local=2.9.0",
        "terraform-provider-null=3.3.0",
        "terraform-provider-random=3.9.0",
        "terraform-provider-restapi=3.0.0",
        "terraform-provider-template=2.2.0",
        "terraform-provider-time=0.14.0",
        "terraform-provider-tls=4.3.0",
    ],
    pip: &[],
};

const ANSIBLE: Recipe = Recipe {
    name: "ansible",
    conda: &["python=3.13", "pip"],
    pip: &[
        "ansible-core==2.22.0",
        // The collections.
        "ansible==15.0.0",
        "jsonpatch==1.49",
        "kubernetes==37.0.3",
        "mitogen==0.3.54",
        "proxmoxer==2.3.0",
        "requests==2.34.2",
    ],
};

const KUBERNETES: Recipe = Recipe {
    name: "kubernetes",
    conda: &["kubernetes-server=1.34.3", "kubernetes-client=1.34.3", "etcd=3.4.16"],
    pip: &[],
};

const HELM: Recipe = Recipe { name: "helm", conda: &["kubernetes-helm=4.2.0"], pip: &[] };

/// Before 2.29 it has no JSON events. conda-forge's 5.x does not know its own version.
const COMPOSE: [Recipe; 2] = [
    Recipe { name: "compose-old", conda: &["docker-compose=2.26.1"], pip: &[] },
    Recipe { name: "compose", conda: &["docker-compose=2.40.1"], pip: &[] },
];

/// The folder that the rigs are installed in.
pub struct Rigs {
    cache: PathBuf,
}

impl Rigs {
    pub(crate) fn locate() -> Result<Self> {
        let user_cache = || {
            path_variable("XDG_CACHE_HOME").or_else(|| Some(path_variable("HOME")?.join(".cache")))
        };
        let cache = path_variable("STEAD_RIGS")
            .or_else(|| Some(user_cache()?.join("stead-rigs")))
            .context("set STEAD_RIGS to a folder for the peers and servers")?;
        Ok(Self { cache: std::path::absolute(cache)? })
    }

    /// The folder with `tofu`.
    pub fn opentofu(&self) -> Result<PathBuf> {
        self.install(&OPENTOFU)
    }

    /// A filesystem mirror with real provider plugins.
    pub fn plugins(&self) -> Result<PathBuf> {
        let mirror = self.install(&PLUGINS)?.with_file_name("plugins");
        // They come under the name of Terraform's registry, and OpenTofu follows no link.
        let _lock = self.lock(PLUGINS.name)?;
        let wanted = mirror.join("registry.opentofu.org");
        if !wanted.exists() {
            std::fs::rename(mirror.join("registry.terraform.io"), wanted)?;
        }
        Ok(mirror)
    }

    /// The folder with `ansible-playbook`, its siblings and their `python`.
    pub fn ansible(&self) -> Result<PathBuf> {
        self.install(&ANSIBLE)
    }

    /// Mitogen's folder for Ansible's `strategy_plugins`.
    pub fn mitogen(&self) -> Result<PathBuf> {
        Ok(self.ansible()?.join("../lib/python3.13/site-packages/ansible_mitogen/plugins/strategy"))
    }

    /// The folder with `etcd`, `kubectl` and the Kubernetes servers.
    pub fn kubernetes(&self) -> Result<PathBuf> {
        self.install(&KUBERNETES)
    }

    /// The folder with `helm`.
    pub fn helm(&self) -> Result<PathBuf> {
        self.install(&HELM)
    }

    /// An old and a new `docker-compose`.
    pub fn compose(&self) -> Result<[PathBuf; 2]> {
        let [old, new] = COMPOSE.map(|recipe| self.install(&recipe));
        Ok([old?, new?].map(|folder| folder.join("docker-compose")))
    }

    /// Makes sure that network namespaces can be made and entered.
    pub(crate) fn namespaces(&self) -> Result<()> {
        ensure!(
            cfg!(target_os = "linux") && Cmd::new("id").arg("-u").ok()?.stdout.trim() == "0",
            "peers and servers run in network namespaces, which needs root on Linux"
        );
        self.debian_packages(&[("nsenter", "util-linux"), ("ip", "iproute2")])
    }
}
