//! Tasks on the controller: what must hold whatever the collection does.

use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use serde_json::{Value, json};

use super::{FAILED, FIXTURES, SECRETS, all_are_present, stand_ins};
use crate::rigs::Cluster;
use crate::{Cmd, Context, Lab};

/// One cluster serves all of these, since it takes seconds to start.
pub(super) fn from_the_controller(context: &Context) -> Result<()> {
    let lab = context.lab()?;
    lab.copy(FIXTURES, ".")?;
    let scene = Scene { cluster: Cluster::start(&lab, None)?, lab: &lab };
    scene.check_mode_then_changed_then_ok().context("applying")?;
    scene.objects_may_need_earlier_ones().context("order")?;
    scene.secrets_stay_hidden().context("secrets")?;
    scene.bad_input_changes_nothing().context("bad input")?;
    scene.a_new_namespace_costs_no_wait().context("new namespace")?;
    scene.credentials().context("credentials")?;
    scene.credential_programs().context("exec credentials")?;
    scene.proxies_and_urls().context("proxies")?;
    scene.validation().context("validation")?;
    scene.a_local_chart().context("helm")?;
    scene.waiting().context("waiting")?;
    scene.a_late_webhook_is_waited_for().context("webhook")?;
    scene.destroying_needs_consent().context("consent")
}

struct Scene<'a> {
    lab: &'a Lab<'a>,
    cluster: Cluster<'a>,
}

impl Scene<'_> {
    fn task(&self, module: &str, args: &Value) -> Result<Cmd> {
        let task = json!({
            module: args,
            "delegate_to": "localhost",
            "environment": {"KUBECONFIG": self.cluster.file("kubeconfig")},
        });
        let play = json!([{"hosts": "node1", "gather_facts": false, "tasks": [task]}]);
        // On one line, so that a message that quotes the task shows its secrets.
        self.lab.write("site.yml", play.to_string())?;
        Ok(self.lab.stead().args(["playbook", "-i", "node1,", "site.yml"]))
    }

    fn k8s(&self, args: &Value) -> Result<Cmd> {
        self.task("kubernetes.core.k8s", args)
    }

    fn kubectl(&self, line: &str) -> Cmd {
        self.cluster.kubectl().args(line.split(' '))
    }

    fn check_mode_then_changed_then_ok(&self) -> Result<()> {
        let app = json!({"src": "app.yml", "state": "present", "wait": true});
        let predicted = self.k8s(&app)?.args(["--check", "--diff"]).ok()?;
        predicted.has("changed=1")?.has("+kind: Pool")?.lacks("could not be checked")?;
        self.kubectl("get namespace shop").exits(1)?;
        self.k8s(&app)?.ok()?.has("changed=1")?;
        all_are_present(&self.cluster, &self.lab.path("files/app.yml"))?;
        self.k8s(&app)?.ok()?.has("ok=1")?.has("changed=0")?;
        self.k8s(&app)?.arg("--check").ok()?.has("changed=0").map(drop)
    }

    fn objects_may_need_earlier_ones(&self) -> Result<()> {
        let order = json!({"src": "order.yml"});
        self.k8s(&order)?.ok()?.has("changed=1")?;
        let made = self.kubectl("get pods,serviceaccounts,configmaps -n fresh -o yaml").ok()?;
        made.has("needs-the-default-account")?.has("made-by")?.has("first: a")?.has("second: b")?;
        self.k8s(&order)?.ok()?.has("changed=0").map(drop)
    }

    fn secrets_stay_hidden(&self) -> Result<()> {
        let login = json!({"kind": "Secret", "namespace": "shop", "name": "login"});
        let edit = |definition| {
            let mut args = login.clone();
            args["definition"] = definition;
            anyhow::Ok(self.k8s(&args)?.args(["--diff", "-vvvv"]))
        };
        let rotated = json!({"stringData": {"password": "planted-secret-2"}, "misspelt": 1});
        let outputs = [
            self.task("k8s_info", &login)?.arg("-vvvv").ok()?,
            edit(json!({"data": {"other": "planted-secret, not base64"}}))?.exits(FAILED)?,
            edit(rotated.clone())?.arg("--check").ok()?,
            edit(rotated)?.ok()?,
        ];
        outputs[3].has("+  password: '******** (after)'")?.has("unknown field")?;
        for output in &outputs {
            output.has("********")?.lacks("\n1 |")?.lacks(SECRETS[0])?.lacks(SECRETS[1])?;
        }
        Ok(())
    }

    fn bad_input_changes_nothing(&self) -> Result<()> {
        let first = "kind: ConfigMap\nmetadata: {name: first}\n---\n";
        for (second, message) in [
            ("kind: ConfigMap\nmetadata: {name: a}\ndata: {port: 80}", "cannot create ConfigMap"),
            ("apiVersion: apps/v1\nkind: Deploymnet", "did you mean `Deployment`?"),
            ("kind: ConfigMap: x", "bad.yml"),
        ] {
            self.lab.write("bad.yml", format!("{first}{second}"))?;
            let output = self.k8s(&json!({"src": "bad.yml", "namespace": "default"}))?;
            output.exits(FAILED)?.has(message)?.has("bad.yml:4")?;
        }
        self.lab.write("empty.yml", "")?;
        self.k8s(&json!({"src": "empty.yml"}))?.ok()?.has("holds no objects")?;
        self.kubectl("get configmap first").exits(1).map(drop)
    }

    /// The server waits before each 404 to a write in a missing namespace.
    fn a_new_namespace_costs_no_wait(&self) -> Result<()> {
        let apply = |fields: &str| {
            let map = format!("kind: ConfigMap\nmetadata: {{name: a, namespace: new}}\n{fields}");
            self.lab.write(
                "new.yml",
                format!("kind: Namespace\nmetadata: {{name: new}}\n---\n{map}"),
            )?;
            self.k8s(&json!({"src": "new.yml"}))
        };
        let waits = || {
            let metrics = self.kubectl("get --raw /metrics").ok()?.stdout;
            let marks = [r#"code="404""#, r#"dry_run="All""#, r#"resource="configmaps""#];
            let counter = metrics.lines().find(|line| marks.iter().all(|it| line.contains(it)));
            anyhow::Ok(counter.map(str::to_owned))
        };
        apply("data: {port: 80}")?.exits(FAILED)?.has("cannot create ConfigMap")?;
        self.kubectl("get namespace new").exits(1)?;
        apply("misspelt: 1")?.arg("--check").ok()?.has("unknown field")?;
        let before = waits()?.context("the server counts no refused dry run")?;
        apply("data: {port: '80'}")?.ok()?.has("changed=1")?;
        ensure!(waits()? == Some(before), "a sound object was tried in a missing namespace");
        self.kubectl("get configmap a -n new").ok().map(drop)
    }

    fn credentials(&self) -> Result<()> {
        let list = |key: &str, name: &str, value: Value| {
            let args = json!({"kind": "ns", "host": Cluster::SERVER, "api_key": key, name: value});
            anyhow::Ok(self.task("k8s_info", &args)?.arg("-vvvv"))
        };
        let file = |name| json!(self.cluster.file(name));
        list(Cluster::TOKEN, "ca_cert", file("ca.crt"))?.ok()?.lacks(Cluster::TOKEN)?;
        list(Cluster::TOKEN, "validate_certs", false.into())?.ok()?.has("kube-system")?;
        for (name, value) in [("validate_certs", true.into()), ("ca_cert", file("admin.crt"))] {
            list(Cluster::TOKEN, name, value)?.exits(FAILED)?.has("certificate is not trusted")?;
        }
        let rejected = list(SECRETS[0], "ca_cert", file("ca.crt"))?.exits(FAILED)?;
        rejected.has("rejects the credentials")?.lacks(SECRETS[0])?;
        let mismatch = json!({"kind": "ns", "client_key": file("server.key")});
        self.task("k8s_info", &mismatch)?.exits(FAILED)?.has("does not belong")?;

        let inline = self.kubectl("config view --flatten --output=json").ok()?.json()?;
        let key = inline["users"][0]["user"]["client-key-data"].as_str().context("no key")?;
        let listed = self.task("k8s_info", &json!({"kind": "ns", "kubeconfig": inline}))?;
        listed.arg("-vvvv").ok()?.has("kube-system")?.lacks(key).map(drop)
    }

    /// The test cluster's kubeconfig, with these fields for its cluster and its user.
    fn kubeconfig(&self, mut cluster: Value, user: &Value) -> Result<Value> {
        cluster["certificate-authority"] = json!(self.cluster.file("ca.crt"));
        let config = json!({
            "current-context": "c",
            "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
            "clusters": [{"name": "c", "cluster": cluster}],
            "users": [{"name": "u", "user": user}],
        });
        Ok(json!({"kind": "ns", "kubeconfig": self.lab.write("集群/config", config.to_string())?}))
    }

    fn credential_programs(&self) -> Result<()> {
        let login =
            r#"printf %s "$KUBERNETES_EXEC_INFO" >asked; printf '{"status": %s}' "$STATUS""#;
        self.lab.write("集群/login", format!("#!/bin/sh\n{login}\n"))?;
        self.lab.command("chmod").args(["+x", "集群/login"]).ok()?;
        let list = |command: &str, status: Value| {
            let env = [json!({"name": "STATUS", "value": status.to_string()})];
            let exec = json!({"command": command, "env": env, "provideClusterInfo": true, "installHint": "get it"});
            let args =
                self.kubeconfig(json!({"server": Cluster::SERVER}), &json!({"exec": exec}))?;
            anyhow::Ok(self.task("k8s_info", &args)?.arg("-vvvv"))
        };
        list("./login", json!({"token": Cluster::TOKEN}))?.ok()?.lacks(Cluster::TOKEN)?;
        ensure!(self.lab.read("asked")?.contains(Cluster::SERVER), "it was not told the cluster");
        let [certificate, key] =
            ["admin.crt", "admin.key"].map(|it| self.lab.read(self.cluster.file(it)));
        let identity = json!({"clientCertificateData": certificate?, "clientKeyData": key?});
        list("./login", identity)?.ok()?.has("kube-system")?.lacks("PRIVATE")?;
        list("./login", json!({}))?.exits(FAILED)?.has("printed no ExecCredential")?;
        list("no-such-login", json!({}))?.exits(FAILED)?.has("get it").map(drop)
    }

    fn proxies_and_urls(&self) -> Result<()> {
        let servers = stand_ins(self.lab, &self.cluster, &[])?;
        let through = |proxy: Option<&str>| {
            let cluster = json!({"server": "https://api.invalid:6443", "tls-server-name": "127.0.0.1", "proxy-url": proxy});
            self.kubeconfig(cluster, &json!({"token": Cluster::TOKEN}))
        };
        let mut args = through(Some("http://127.0.0.1:3128"))?;
        self.task("k8s_info", &args)?.exits(FAILED)?.has("the proxy wants a login")?;
        args["proxy_headers"] =
            json!({"proxy_basic_auth": "me:planted-secret", "user_agent": "lab"});
        self.task("k8s_info", &args)?.ok()?;
        self.task("k8s_info", &through(Some("socks5://me:planted-secret@127.0.0.1"))?)?.ok()?;
        let usual = "me:planted-secret@127.0.0.1:3128";
        self.task("k8s_cluster_info", &json!({"kubeconfig": through(None)?["kubeconfig"]}))?
            .env("HTTPS_PROXY", usual)
            .arg("-vvvv")
            .ok()?
            .lacks(SECRETS[0])?;

        let fetch = |url: &str| self.k8s(&json!({"src": url, "namespace": "default"}));
        fetch("http://me:planted-secret@127.0.0.1:8080/private/moved/settings.yml")?
            .ok()?
            .has("changed=1")?;
        fetch("http://web.invalid:8080/settings.yml")?.env("http_proxy", usual).ok()?;
        fetch("http://127.0.0.1:8080/none?planted-secret")?
            .exits(FAILED)?
            .has("404")?
            .lacks(SECRETS[0])?;
        let used = servers.so_far();
        used.has("proxy: api.invalid:6443 for lab")?.has("socks: api.invalid")?;
        used.has("web: localhost:8080/settings.yml login=False").map(drop)
    }

    fn validation(&self) -> Result<()> {
        let misspelt = |validate: Value| {
            let definition = json!({"kind": "ConfigMap", "metadata": {"name": "typo"}, "dtaa": {}});
            self.k8s(
                &json!({"definition": definition, "namespace": "default", "validate": validate}),
            )
        };
        misspelt(json!({"fail_on_error": true}))?.exits(FAILED)?.has("unknown field")?;
        misspelt(json!({"version": "1.20"}))?.ok()?.has("unknown field")?.has("not of 1.20")?;
        misspelt(json!({"fail_on_error": true, "strict": false}))?
            .ok()?
            .lacks("unknown field")
            .map(drop)
    }

    fn a_local_chart(&self) -> Result<()> {
        let kubeconfig = self.kubectl("config view --flatten --output=json").ok()?.json()?;
        let helm = self.lab.context().rigs().helm()?.join("helm");
        let release = |more: Value| {
            let mut args = json!({
                "name": "web", "namespace": "default", "chart_ref": "files/chart",
                "binary_path": helm, "kubeconfig": kubeconfig, "values": {"storage": true},
            });
            more.as_object()
                .into_iter()
                .flatten()
                .for_each(|(name, value)| args[name] = value.clone());
            anyhow::Ok(self.task("kubernetes.core.helm", &args)?.args(["--diff", "-vvvv"]))
        };
        release(json!({"binary_path": "no-helm"}))?
            .exits(FAILED)?
            .has("cannot find `no-helm` on the controller")?;
        release(json!({}))?.ok()?.has("changed=1")?.has("+kind: Secret")?.lacks(SECRETS[0])?;
        release(json!({}))?.ok()?.has("changed=0")?;

        let template = "files/chart/templates/settings.yaml";
        self.lab.write(template, self.lab.read(template)? + "  edited: here\n")?;
        release(json!({}))?.arg("--check").ok()?.has("changed=1")?.has("+  edited: here")?;
        self.kubectl("get configmap web -o yaml").ok()?.lacks("edited")?;
        release(json!({}))?.ok()?.has("changed=1")?.lacks(SECRETS[0])?;
        self.kubectl("get configmap web -o yaml").ok()?.has("edited")?;

        for losing in [json!({"values": {}}), json!({"state": "absent"})] {
            let refused = release(losing)?.output()?;
            refused.has("PersistentVolumeClaim web (3Gi)")?.has("--allow-destroy")?;
        }
        self.kubectl("get pvc web -o yaml").ok()?.lacks("deletionTimestamp")?;
        release(json!({"state": "absent"}))?.arg("--allow-destroy").ok()?.has("changed=1")?;
        self.kubectl("get configmap web").exits(1).map(drop)
    }

    fn waiting(&self) -> Result<()> {
        let stuck = |seconds: u8| {
            let (src, namespace) = ("stuck.yml", "default");
            self.k8s(
                &json!({"src": src, "namespace": namespace, "wait": true, "wait_timeout": seconds}),
            )
        };
        let timeout = stuck(2)?.exits(FAILED)?;
        timeout
            .has("Timed out")?
            .has("Deployment default/stuck to be ready")?
            .has("Last status")?
            .has("ScalingReplicaSet, Deployment stuck")?;
        self.kubectl("get configmap after-stuck").ok()?;

        let waiting = stuck(120)?.spawn()?;
        waiting.until(|| {
            waiting.so_far().has("Deployment default/stuck to be ready (0 of 1 ready)").is_ok()
        })?;
        self.kubectl("scale deployment stuck --replicas=0").ok()?;
        waiting.wait()?.has("changed=0")?.has("failed=0")?;
        let watches = r#"resource="deployments",scope="resource",subresource="",verb="WATCH""#;
        self.kubectl("get --raw /metrics").ok()?.has(watches)?;

        // The file's ConfigMap can never have the condition.
        let mut args = json!({"src": "stuck.yml", "namespace": "default", "wait": true});
        args["wait_condition"] = json!({"type": "Available"});
        self.k8s(&args)?.ok().map(drop)
    }

    fn a_late_webhook_is_waited_for(&self) -> Result<()> {
        self.k8s(&json!({"src": "webhook.yml"}))?.ok()?;
        let metadata =
            json!({"name": "late", "namespace": "default", "labels": {"guarded": "true"}});
        let guarded = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata});
        let attempt = || self.kubectl("create --dry-run=server -f -").stdin(guarded.to_string());
        let is_guarded = (0..50).any(|_| attempt().exits(1).is_ok());
        ensure!(is_guarded, "the webhook never came into force");

        let hurried = self.k8s(&json!({"definition": guarded, "wait_timeout": 0}))?;
        hurried.exits(FAILED)?.has("failed calling webhook")?;
        let patient = self.k8s(&json!({"definition": guarded}))?;
        let patient = patient.limit(Duration::from_mins(2)).spawn()?;
        patient.until(|| patient.so_far().has("failed calling webhook").is_ok())?;
        self.kubectl("delete -f files/webhook.yml").dir(self.lab.path("")).ok()?;
        patient.wait()?.has("changed=1")?.has("failed=0").map(drop)
    }

    fn destroying_needs_consent(&self) -> Result<()> {
        let claim =
            json!({"state": "absent", "kind": "pvc", "namespace": "shop", "name": "orders"});
        let everything = json!({"state": "absent", "src": "app.yml", "wait": true});
        for args in [&claim, &everything] {
            let refused = self.k8s(args)?.output()?;
            refused.has("PersistentVolumeClaim shop/orders (3Gi)")?.has("--allow-destroy")?;
            ensure!(refused.code != Some(0), "expected a refusal from {}", refused.report());
            self.k8s(args)?.arg("--check").ok()?.has("changed=1")?;
        }
        all_are_present(&self.cluster, &self.lab.path("files/app.yml"))?;
        self.k8s(&everything)?.arg("--allow-destroy").ok()?.has("changed=1")?;
        self.kubectl("get namespace shop").exits(1)?;
        self.k8s(&everything)?.ok()?.has("changed=0").map(drop)
    }
}
