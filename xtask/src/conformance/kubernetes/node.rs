//! Tasks on an SSH host with no Python, whose API server listens only on its own loopback.

use std::fs;

use anyhow::{Context as _, Result, ensure};
use serde_json::{Value, json};

use super::{FAILED, FIXTURES, all_are_present, metallb_manifest, stand_ins};
use crate::rigs::{Cluster, HostKind};
use crate::{Cmd, Context, Lab, Running};

/// As on a k3s node, only root reads the kubeconfig.
const KUBECONFIG: &str = "/etc/rancher/k3s/k3s.yaml";

struct Node<'a> {
    lab: &'a Lab<'a>,
    cluster: Cluster<'a>,
}

pub(super) fn from_a_host_with_no_python(context: &Context) -> Result<()> {
    let lab = context.lab_with_hosts(1, HostKind::NoPython)?;
    let node = Node::start(&lab)?;
    node.each_machine_has_its_own_files().context("files")?;
    node.an_add_on_passes_the_first_time("installer.yml").context("add-on")?;
    node.files_go_to_a_pod_and_back().context("copying")
}

pub(super) fn metallb(context: &Context) -> Result<()> {
    let manifest = fs::read(metallb_manifest()?)?;
    let lab = context.lab_with_hosts(1, HostKind::NoPython)?;
    let node = Node::start(&lab)?;
    lab.write("files/metallb.yml", manifest)?;
    node.an_add_on_passes_the_first_time("metallb.yml")
}

impl<'a> Node<'a> {
    fn start(lab: &'a Lab<'a>) -> Result<Self> {
        lab.copy(FIXTURES, ".")?;
        let cluster = Cluster::start(lab, Some(1))?;
        let kubeconfig = cluster.kubectl().args(["config", "view", "--flatten"]).ok()?.stdout;
        let save = format!("mkdir -p /etc/rancher/k3s; umask 077; cat >{KUBECONFIG}");
        lab.ssh(1, &save)?.stdin(kubeconfig).ok()?;
        Ok(Self { lab, cluster })
    }

    fn play(&self, tasks: &Value) -> Result<Cmd> {
        let environment = json!({"KUBECONFIG": KUBECONFIG});
        let play = json!({"hosts": "h1", "gather_facts": false, "become": true, "environment": environment, "tasks": tasks});
        self.lab.write("site.yml", json!([play]).to_string())?;
        Ok(self.lab.stead().args(["playbook", "site.yml", "-i"]).arg(self.lab.hosts()?.inventory()))
    }

    fn kubectl(&self, line: &str) -> Cmd {
        self.cluster.kubectl().args(line.split(' ')).dir(self.lab.path(""))
    }

    fn each_machine_has_its_own_files(&self) -> Result<()> {
        let run = |task: &Value| self.play(&json!([task]));
        let mut task = json!({"kubernetes.core.k8s": {"src": "app.yml", "wait": true}});
        let misplaced = run(&task)?.exits(FAILED)?;
        misplaced.has("cannot find the manifest app.yml on h1")?.has("the controller has")?;

        self.lab.ssh(1, "cat >/etc/app.yml")?.stdin(self.lab.read("files/app.yml")?).ok()?;
        task["kubernetes.core.k8s"]["src"] = "/etc/app.yml".into();
        run(&task)?.ok()?.has("changed=1")?;
        all_are_present(&self.cluster, &self.lab.path("files/app.yml"))?;
        run(&task)?.ok()?.has("ok=1")?.has("changed=0")?;

        task["kubernetes.core.k8s"]["host"] = "https://127.0.0.1:6444".into();
        run(&task)?.exits(FAILED)?.has("https://127.0.0.1:6444 from h1")?;

        task["kubernetes.core.k8s"] = json!({"src": "app.yml"});
        task["become"] = false.into();
        task["delegate_to"] = "localhost".into();
        let missing = format!("cannot find the kubeconfig {KUBECONFIG} on the controller");
        task["environment"] = json!({"KUBECONFIG": KUBECONFIG});
        run(&task)?.exits(FAILED)?.has(&missing)?;
        task["environment"] = json!({"KUBECONFIG": self.cluster.file("kubeconfig")});
        run(&task)?.exits(FAILED)?.has("127.0.0.1:6443")?.has("refused").map(drop)
    }

    /// The last play of `examples/k3s`, with the manifest served on the host's loopback. The
    /// add-on's pod gets ready, and its webhook answers, only once stead is waiting for that.
    fn an_add_on_passes_the_first_time(&self, file: &str) -> Result<()> {
        let path = self.lab.write("www/add-on.yml", self.lab.read(format!("files/{file}"))?)?;
        let read =
            self.kubectl("patch --local --type=merge --patch={} -o json -f www/add-on.yml").ok()?;
        let objects: Vec<Value> = serde_json::Deserializer::from_str(&read.stdout)
            .into_iter()
            .collect::<Result<_, _>>()?;
        let of_kind =
            |kind: &str| objects.iter().find(|it| it["kind"] == kind).context("a kind is missing");
        let namespace = of_kind("Namespace")?["metadata"]["name"].as_str().unwrap_or_default();
        let webhooks = of_kind("ValidatingWebhookConfiguration")?;
        let api =
            if namespace == "balancer" { "balancer.example.com/v1" } else { "metallb.io/v1beta1" };

        let example = fs::read_to_string(self.lab.context().repo("examples/k3s/metallb.yml"))?;
        let example =
            example.replace("metallb.io/v1beta1", api).replace("metallb-system", namespace);
        self.lab.write("add-on.yml", example)?;
        let groups = self.lab.write("groups.ini", "[k3s_server]\nh1\n")?;
        let variables = json!({"metallb_manifest": "http://127.0.0.1:8080/add-on.yml", "metallb_addresses": ["192.0.2.0/28"]});
        let play = || {
            let stead =
                self.lab.stead().args(["playbook", "add-on.yml", "-e", &variables.to_string()]);
            anyhow::Ok(stead.arg("-i").arg(self.lab.hosts()?.inventory()).arg("-i").arg(&groups))
        };
        let _web = stand_ins(self.lab, &self.cluster, &[])?;
        let running = play()?.spawn()?;
        running.until(|| running.so_far().has("controller to be ready").is_ok())?;
        all_are_present(&self.cluster, &path)?;
        let mut pod = String::new();
        running.until(|| {
            pod = self
                .kubectl(&format!("get pods -n {namespace} -o name"))
                .ok()
                .map(|it| it.stdout)
                .unwrap_or_default();
            !pod.is_empty()
        })?;
        let ready = format!(
            "patch -n {namespace} {} --subresource=status --patch-file files/ready.yml",
            pod.trim()
        );
        let address = self.route_to_service(&webhooks["webhooks"][0]["clientConfig"]["service"])?;
        self.kubectl(&ready).ok()?;
        running.until(|| running.so_far().has("failed calling webhook").is_ok())?;
        let _webhook = self.supply_webhook(webhooks, &address)?;
        running.wait()?.has("changed=2")?.has("failed=0")?;
        self.kubectl(&format!("get ipaddresspools -n {namespace} -o yaml"))
            .ok()?
            .has("192.0.2.0/28")?;
        play()?.ok()?.has("ok=2")?.has("changed=0")?;

        let metadata = json!({"name": "denied", "namespace": namespace});
        let denied = json!({"apiVersion": api, "kind": "IPAddressPool", "metadata": metadata, "spec": {"addresses": []}});
        let refusal = self.play(&json!([{"k8s": {"definition": denied, "wait_timeout": 3600}}]))?;
        refusal.exits(FAILED)?.has("denied the request")?.lacks("waiting for").map(drop)
    }

    /// Makes a service's address the host's own, as no kube-proxy runs.
    fn route_to_service(&self, service: &Value) -> Result<String> {
        let [namespace, name] =
            ["namespace", "name"].map(|it| service[it].as_str().unwrap_or_default());
        let address = self
            .kubectl(&format!("get service -n {namespace} {name} -o jsonpath={{.spec.clusterIP}}"))
            .ok()?
            .stdout;
        self.cluster.beside("ip").args(["address", "add", &address, "dev", "lo"]).ok()?;
        Ok(address)
    }

    /// As the add-on's controller would: a certificate, its authority in the configuration, a server.
    fn supply_webhook(&self, configuration: &Value, address: &str) -> Result<Running> {
        let webhooks = configuration["webhooks"].as_array().context("no webhooks")?;
        let service = &webhooks[0]["clientConfig"]["service"];
        let [namespace, name] =
            ["namespace", "name"].map(|it| service[it].as_str().unwrap_or_default());
        self.cluster.certify_server("webhook", &format!("DNS:{name}.{namespace}.svc"))?;
        let authority =
            self.lab.command("base64").arg("-w0").arg(self.cluster.file("ca.crt")).ok()?.stdout;
        let trusting = webhooks
            .iter()
            .map(|it| json!({"name": it["name"], "clientConfig": {"caBundle": authority}}));
        let patch = json!({"webhooks": trusting.collect::<Value>()}).to_string();
        let own_name = configuration["metadata"]["name"].as_str().unwrap_or_default();
        self.kubectl("patch validatingwebhookconfiguration").args([own_name, "-p", &patch]).ok()?;
        stand_ins(self.lab, &self.cluster, &["--webhook", address])
    }

    /// `local_path` is the host's. The file is binary, and larger than any buffer on its way.
    fn files_go_to_a_pod_and_back(&self) -> Result<()> {
        let _kubelet = stand_ins(self.lab, &self.cluster, &[])?;
        let manifests = ["workloads", "pods"].map(|it| self.lab.read(format!("files/{it}.yml")));
        let manifests = manifests.into_iter().collect::<Result<Vec<_>>>()?;
        let copy = |state: &str, local: &str, remote: &str| {
            json!({"kubernetes.core.k8s_cp": {
                "namespace": "shop", "pod": "guarded", "state": state, "local_path": local, "remote_path": remote,
            }})
        };
        let tasks = json!([
            {"k8s": {"definition": manifests}},
            {"shell": "mkdir ~/out; cd ~/out; head -c 1000000 /dev/urandom >big; ln big twin; ln -s /etc link"},
            copy("to_pod", "~/out", "in"),
            copy("from_pod", "~/back", "in"),
            copy("from_pod", "~/single", "in/big"),
            {"shell": "cd; cmp out/big back/big && cmp out/big back/twin && cmp out/big single && ! test -e back/link"},
        ]);
        self.play(&tasks)?.ok()?;
        ensure!(
            self.lab.path("pods/guarded/in/link").is_symlink(),
            "the link did not reach the pod"
        );
        Ok(())
    }
}
