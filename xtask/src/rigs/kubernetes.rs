//! A Kubernetes control plane: etcd, the API server and the controller manager. With no kubelet,
//! pods stay pending.

use std::ffi::OsStr;
use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;
use tempfile::TempDir;

use crate::{Cmd, Lab, Running};

const LEAF: &str = "-CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE";

pub struct Cluster<'a> {
    lab: &'a Lab<'a>,
    /// A process in the network whose loopback has the servers, if that is not the lab's.
    host_pid: Option<u32>,
    programs: PathBuf,
    servers: Vec<Running>,
    folder: TempDir,
}

impl<'a> Cluster<'a> {
    pub const SERVER: &'static str = "https://127.0.0.1:6443";
    /// The bearer token of an administrator.
    pub const TOKEN: &'static str = "token-of-the-test-admin";

    /// Starts a cluster on the loopback of the host `h{number}`, or else of the lab.
    pub fn start(lab: &'a Lab<'a>, on_host: Option<u8>) -> Result<Self> {
        Self::start_with(lab, on_host, &[])
    }

    /// With more `options` for the API server.
    pub fn start_with(lab: &'a Lab<'a>, on_host: Option<u8>, options: &[&str]) -> Result<Self> {
        let rigs = lab.context().rigs();
        rigs.debian_packages(&[("openssl", "openssl")])?;
        let mut cluster = Self {
            lab,
            host_pid: on_host.map(|number| lab.hosts()?.host_pid(number)).transpose()?,
            programs: rigs.kubernetes()?,
            servers: Vec::new(),
            folder: TempDir::with_prefix("stead-cluster-")?,
        };
        cluster.write_credentials()?;
        let etcd = cluster.program("etcd").arg("--data-dir=etcd").spawn()?;
        let api_server = cluster.api_server().args(options).spawn()?;
        let answers = |path| cluster.kubectl().args(["get", "--raw", path]).ok().is_ok();
        api_server.until(|| answers("/readyz") && answers("/api/v1/namespaces/default"))?;
        let controllers = cluster.controller_manager().spawn()?;
        controllers.until(|| answers("/api/v1/namespaces/default/serviceaccounts/default"))?;
        cluster.servers = vec![controllers, api_server, etcd];
        Ok(cluster)
    }

    /// One of `kubeconfig` (which names the other files by path), `ca.crt`, and the
    /// administrator's `admin.crt` and `admin.key`.
    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn kubectl(&self) -> Cmd {
        self.program("kubectl").env("KUBECONFIG", self.file("kubeconfig"))
    }

    fn program(&self, name: &str) -> Cmd {
        self.beside(self.programs.join(name))
    }

    /// A command in the network of the servers.
    pub fn beside(&self, program: impl AsRef<OsStr>) -> Cmd {
        let command = match self.host_pid {
            Some(pid) => self.lab.command_beside(pid, program),
            None => self.lab.command(program),
        };
        command.dir(self.folder.path())
    }

    /// Makes the files `{name}.crt` and `{name}.key` for a server such as `DNS:example`.
    pub fn certify_server(&self, name: &str, server: &str) -> Result<()> {
        self.certify(
            name,
            &format!("/CN={name}"),
            &format!("{LEAF} -addext subjectAltName={server}"),
        )
    }

    fn certify(&self, name: &str, subject: &str, options: &str) -> Result<()> {
        let openssl = |line: String| {
            Cmd::new("openssl").dir(self.folder.path()).args(line.split_whitespace()).ok()
        };
        openssl(format!("ecparam -name prime256v1 -genkey -noout -out {name}.key"))?;
        openssl(format!("req -x509 -key {name}.key -subj {subject} -out {name}.crt {options}"))
            .map(drop)
    }

    /// As in k3s: one authority, and elliptic-curve keys.
    fn write_credentials(&self) -> Result<()> {
        self.certify("ca", "/CN=test-ca", "-addext keyUsage=keyCertSign")?;
        self.certify("admin", "/O=system:masters/CN=admin", LEAF)?;
        self.certify_server("server", "IP:127.0.0.1")?;
        fs::write(self.file("tokens.csv"), format!("{},admin,1,system:masters\n", Self::TOKEN))?;
        let cluster = json!({"server": Self::SERVER, "certificate-authority": self.file("ca.crt")});
        let user = json!({
            "client-certificate": self.file("admin.crt"),
            "client-key": self.file("admin.key"),
        });
        let kubeconfig = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin"}}],
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "admin", "user": user}],
        });
        Ok(fs::write(self.file("kubeconfig"), kubeconfig.to_string())?)
    }

    fn api_server(&self) -> Cmd {
        self.program("kube-apiserver").args([
            "--etcd-servers=http://127.0.0.1:2379",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            "--tls-cert-file=server.crt",
            "--tls-private-key-file=server.key",
            "--client-ca-file=ca.crt",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            "--allow-privileged=true",
            "--service-cluster-ip-range=10.96.0.0/24",
            "--service-account-key-file=ca.key",
            "--service-account-signing-key-file=ca.key",
            "--service-account-issuer=https://kubernetes.default.svc",
        ])
    }

    fn controller_manager(&self) -> Cmd {
        self.program("kube-controller-manager").args([
            "--kubeconfig=kubeconfig",
            "--leader-elect=false",
            // It would evict the pods of a node whose kubelet is only a stand-in.
            "--controllers=*,-node-lifecycle-controller",
            "--secure-port=0",
            "--service-account-private-key-file=ca.key",
            "--root-ca-file=ca.crt",
        ])
    }
}
