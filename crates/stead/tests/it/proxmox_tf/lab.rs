//! A project beside a sandbox, with a way into the sandbox behind the project's back.

use std::time::Duration;

use stead_core::{Cancel, Env, Result};
use stead_pve::{Cluster, Vm};
use stead_pve_api::{
    Client, Clusters, Credentials, Endpoint, Loose, Method, Path, Settings, VmId, path,
};
use stead_sandbox::{Options, Sandbox};

use crate::support::{Project, Run};

pub(crate) const HEAD: &str = r#"terraform {
  required_providers {
    proxmox = { source = "bpg/proxmox", version = "~> 0.114" }
  }
}
"#;

pub(crate) const CLONE: &str = "clone {\n vm_id = 9000\n }";

pub(crate) struct Lab {
    pub(crate) project: Project,
    pub(crate) sandbox: Sandbox,
    pub(crate) clusters: Clusters,
    client: Client,
}

impl Lab {
    pub(crate) fn new() -> Self {
        Self::with_nodes(1)
    }

    pub(crate) fn with_nodes(nodes: usize) -> Self {
        Self::with_options(Options { nodes, ..Options::for_tests() })
    }

    pub(crate) fn with_options(options: Options) -> Self {
        let sandbox = Sandbox::start(options).unwrap();
        let clusters = Clusters::new(Env::default(), Cancel::default());
        let connect = || -> Result<Client> {
            let login = Credentials::token(&sandbox.token())?;
            let mut settings = Settings::new(Endpoint::parse(&sandbox.url())?, login);
            settings.tls.insecure = true;
            clusters.connect(|| Ok(settings))
        };
        Self { project: project_for(&sandbox), client: connect().unwrap(), clusters, sandbox }
    }

    /// The file has one resource, `a`, on pve1, and `body` starts on its line 8.
    pub(crate) fn declare(&self, body: &str) -> &Self {
        let node = if body.lines().any(|line| line.starts_with("node_name")) {
            ""
        } else {
            "node_name = \"pve1\""
        };
        let resource =
            format!("resource \"proxmox_virtual_environment_vm\" \"a\" {{\n{node}\n{body}\n}}\n");
        self.project.write("main.tf", format!("{HEAD}{resource}"));
        self
    }

    pub(crate) fn run(&self, args: &[&str]) -> Run {
        self.project.run(args)
    }

    pub(crate) fn plan(&self) -> Run {
        self.run(&["plan", "-detailed-exitcode"])
    }

    pub(crate) fn try_apply(&self) -> Run {
        self.run(&["apply", "-auto-approve"])
    }

    /// Succeeds, and leaves nothing for the next plan.
    #[track_caller]
    pub(crate) fn apply(&self) -> Run {
        let run = self.try_apply().exits(0);
        self.plan().exits(0);
        run
    }

    pub(crate) fn vm(&self, id: i64) -> Vm {
        let (cluster, id) = (Cluster::new(self.client.clone()), VmId::new(id).unwrap());
        cluster.observe_as(cluster.find_by_id(id).unwrap().unwrap().kind, id).unwrap().unwrap()
    }

    pub(crate) fn option(&self, id: i64, option: &str) -> Option<String> {
        self.vm(id).state.config.raw(option).map(str::to_owned)
    }

    /// All but the template.
    pub(crate) fn guests(&self) -> Vec<i64> {
        let all = self.client.get(&path!["cluster", "resources"]).unwrap();
        let ids = all.items().iter().filter_map(|entry| entry["vmid"].integer());
        let mut ids: Vec<i64> = ids.filter(|id| *id != 9000).collect();
        ids.sort_unstable();
        ids
    }

    /// A request of somebody else's.
    #[track_caller]
    pub(crate) fn call(
        &self,
        method: Method,
        path: &str,
        params: &[(&str, &str)],
    ) -> stead_pve_api::Json {
        let path = path.split('/').fold(Path::default(), Path::join);
        let data = self.client.request(method, &path, &params.iter().copied().collect()).unwrap();
        if let Some(task) = data.as_str().and_then(stead_pve_api::Upid::parse) {
            self.client.wait(&task, Duration::from_mins(1)).unwrap();
        }
        data
    }

    /// The writes that `work` causes, as `METHOD /path`.
    pub(crate) fn writes_of(&self, work: impl FnOnce() -> Run) -> Vec<String> {
        self.sandbox.clear_requests();
        work();
        let requests = self.sandbox.requests().into_iter().filter(stead_sandbox::Request::is_write);
        requests.map(|request| format!("{} {}", request.method, request.path)).collect()
    }

    pub(crate) fn count(&self, pattern: &str) -> usize {
        self.sandbox.requests().iter().filter(|request| request.matches(pattern)).count()
    }
}

/// `usual` of them, or as many as `STEAD_SEEDS` says.
pub(crate) fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("STEAD_SEEDS").map_or(usual, |count| count.parse().unwrap())
}

pub(crate) fn project_for(sandbox: &Sandbox) -> Project {
    let mut project = Project::new();
    for (name, value) in sandbox.environment() {
        project.set_env(name, value);
    }
    project
}
