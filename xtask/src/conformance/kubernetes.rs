//! kubernetes.core against a real API server, and beside the real collection and kubectl.

use std::fs;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use serde_json::{Map, Value, json};

use crate::rigs::{Cluster, HostKind};
use crate::{Check, Cmd, Context, Lab, ensure_same};

pub(super) const CHECKS: &[Check] = &[
    Check::new("kubernetes/manifests-as-kubectl-reads-them", manifests_as_kubectl_reads_them),
    Check::new("kubernetes/from-a-host-with-no-python", from_a_host_with_no_python),
    Check::new("kubernetes/from-the-controller", from_the_controller),
    Check::new("kubernetes/beside-the-collection", beside_the_collection),
];

const FIXTURES: &str = "xtask/src/conformance/kubernetes";
/// The password in `app.yml`, as it is written and as it is stored.
const SECRETS: [&str; 2] = ["planted-secret", "cGxhbnRlZC1zZWNyZXQ"];
const FAILED: i32 = 2;

fn manifests_as_kubectl_reads_them(context: &Context) -> Result<()> {
    let (lab, kubectl) = (context.lab()?, context.rigs().kubernetes()?.join("kubectl"));
    let mut read = Map::new();
    for file in context.repo("crates/k8s/tests/cases/manifests").read_dir()? {
        let file = file?;
        let unchanged = ["patch", "--local", "--type=merge", "--patch={}", "--output=json", "-f"];
        let output = lab.command(&kubectl).args(unchanged).arg(file.path()).ok()?;
        let objects = serde_json::Deserializer::from_str(&output.stdout).into_iter::<Value>();
        read.insert(file.file_name().display().to_string(), objects.collect::<Result<_, _>>()?);
    }
    read.sort_keys();
    context.recorded("crates/k8s/tests/cases/kubectl.json", &format!("{:#}\n", Value::from(read)))
}

/// As on a k3s node: the server is on the host's loopback, and only root reads its kubeconfig.
fn from_a_host_with_no_python(context: &Context) -> Result<()> {
    let lab = context.lab_with_hosts(1, HostKind::NoPython)?;
    lab.copy(FIXTURES, ".")?;
    let cluster = Cluster::start(&lab, Some(1))?;
    let kubeconfig = cluster.kubectl().args(["config", "view", "--flatten"]).ok()?.stdout;
    lab.ssh(1, "umask 077; cat >/etc/k3s.yaml")?.stdin(kubeconfig).ok()?;
    let inventory = lab.hosts()?.inventory();
    let run = |task: &Value| {
        let play = json!([{"hosts": "h1", "gather_facts": false, "become": true, "tasks": [task]}]);
        lab.write("site.yml", play.to_string())?;
        anyhow::Ok(lab.stead().args(["playbook", "site.yml", "-i"]).arg(&inventory))
    };
    let mut task = json!({
        "kubernetes.core.k8s": {"src": "app.yml", "state": "present", "wait": true},
        "environment": {"KUBECONFIG": "/etc/k3s.yaml"},
    });
    let misplaced = run(&task)?.exits(FAILED)?;
    misplaced.has("cannot find the manifest app.yml on h1")?.has("the controller has")?;

    lab.ssh(1, "cat >/etc/app.yml")?.stdin(lab.read("files/app.yml")?).ok()?;
    task["kubernetes.core.k8s"]["src"] = "/etc/app.yml".into();
    run(&task)?.ok()?.has("changed=1")?;
    all_are_present(&lab, &cluster)?;
    run(&task)?.ok()?.has("ok=1")?.has("changed=0")?;

    task["kubernetes.core.k8s"]["host"] = "https://127.0.0.1:6444".into();
    run(&task)?.exits(FAILED)?.has("https://127.0.0.1:6444 from h1")?;

    task["kubernetes.core.k8s"] = json!({"src": "app.yml"});
    task["become"] = false.into();
    task["delegate_to"] = "localhost".into();
    run(&task)?.exits(FAILED)?.has("cannot find the kubeconfig /etc/k3s.yaml on the controller")?;
    task["environment"]["KUBECONFIG"] = json!(cluster.file("kubeconfig"));
    run(&task)?.exits(FAILED)?.has("127.0.0.1:6443")?.has("refused")?;
    Ok(())
}

/// One cluster serves all of these, since it takes seconds to start.
fn from_the_controller(context: &Context) -> Result<()> {
    let lab = context.lab()?;
    lab.copy(FIXTURES, ".")?;
    let scene = Scene { cluster: Cluster::start(&lab, None)?, lab: &lab };
    scene.check_mode_then_changed_then_ok().context("applying")?;
    scene.objects_may_need_earlier_ones().context("order")?;
    scene.secrets_stay_hidden().context("secrets")?;
    scene.bad_input_changes_nothing().context("bad input")?;
    scene.credentials().context("credentials")?;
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
        all_are_present(self.lab, &self.cluster)?;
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
            .has("Last status")?;
        self.kubectl("get configmap after-stuck").ok()?;

        let waiting = stuck(120)?.spawn()?;
        waiting.until(|| waiting.so_far().has("waiting for Deployment default/stuck").is_ok())?;
        self.kubectl("scale deployment stuck --replicas=0").ok()?;
        waiting.wait()?.has("changed=0")?.has("failed=0")?;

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
        all_are_present(self.lab, &self.cluster)?;
        self.k8s(&everything)?.arg("--allow-destroy").ok()?.has("changed=1")?;
        self.kubectl("get namespace shop").exits(1)?;
        self.k8s(&everything)?.ok()?.has("changed=0").map(drop)
    }
}

fn all_are_present(lab: &Lab<'_>, cluster: &Cluster<'_>) -> Result<()> {
    let get = cluster.kubectl().args(["get", "--output=json", "-f"]).arg(lab.path("files/app.yml"));
    get.ok()?.lacks("deletionTimestamp").map(drop)
}

fn beside_the_collection(context: &Context) -> Result<()> {
    let lab = context.lab()?;
    let cluster = Cluster::start(&lab, None)?;
    let results = |word: &str, playbook: Cmd| {
        let folder = lab.copy(FIXTURES, word)?;
        let own = |file| anyhow::Ok(fs::read_to_string(folder.join(file))?.replace("shop", word));
        let cases = own("cases.yml")?;
        let names = cases.lines().filter_map(|line| line.trim().strip_prefix("register: "));
        let all = names.map(|name| format!("'{name}': {name}")).collect::<Vec<_>>().join(", ");
        let json = ["{{ {", &all, "} | to_json }}"].concat();
        let save = json!({"copy": {"content": json, "dest": folder.join("results.json")}});
        fs::write(folder.join("site.yml"), format!("{cases}    - {save}\n"))?;
        let app = own("files/app.yml")?;
        fs::write(folder.join("files/app.yml"), &app)?;
        // The collection fails now and then on a kind that the same file defines.
        let definition = app.split("---").find(|it| it.contains("CustomResourceDefinition"));
        for verb in [&["create"][..], &["wait", "--for=condition=Established"]] {
            let kubectl = cluster.kubectl().args(verb).args(["-f", "-"]);
            kubectl.stdin(definition.unwrap_or_default()).ok()?;
        }
        playbook.arg("site.yml").dir(word).env("KUBECONFIG", cluster.file("kubeconfig")).ok()?;
        let text = fs::read_to_string(folder.join("results.json"))?.replace(word, "shop");
        comparable(serde_json::from_str(&text)?)
    };
    // Mitogen imports the client library once, not for seconds in every task.
    let real = lab.ansible("ansible-playbook")?.env("ANSIBLE_STRATEGY", "mitogen_linear");
    let real = real.env("ANSIBLE_STRATEGY_PLUGINS", context.rigs().mitogen()?);
    let real = results("realshop", real.env("TMPDIR", lab.path("")))?;
    ensure_same(&real, &results("steadshop", lab.stead().arg("playbook"))?)
}

/// Results without their wording, and without what differs between any two runs.
fn comparable(mut results: Map<String, Value>) -> Result<String> {
    fn steady(value: &mut Value) {
        const VARYING: &[&str] =
            &["creationTimestamp", "duration", "managedFields", "resourceVersion", "uid"];
        /// Controllers write these in their own time.
        const LATE: &[&str] = &["annotations", "conditions"];
        match value {
            Value::Array(items) => items.iter_mut().for_each(steady),
            Value::Object(fields) => {
                fields.retain(|name, _| !LATE.contains(&name.as_str()));
                fields.sort_keys();
                for (name, value) in fields {
                    if VARYING.contains(&name.as_str()) || name == "msg" {
                        *value = "…".into();
                    }
                    steady(value);
                }
            }
            _ => {}
        }
    }
    ensure!(results["create"]["changed"] == true, "nothing ran: {}", results["several_objects"]);
    for result in results.values_mut().filter_map(Value::as_object_mut) {
        let ansibles_own =
            ["ansible_parsed", "deprecations", "exception", "invocation", "warnings"];
        result.retain(|name, _| !ansibles_own.contains(&name.as_str()));
    }
    let mut results = Value::from(results);
    steady(&mut results);
    Ok(format!("{results:#}\n"))
}
