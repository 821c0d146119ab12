//! Real plugins under stead, and installation beside OpenTofu from a registry on loopback.

mod site;

use std::fs;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, ensure};

use self::site::{HOST, Site};
use crate::command::Running;
use crate::{Check, Cmd, Context, Lab, ensure_same};

pub(super) const CHECKS: &[Check] = &[
    Check::new("plugins/providers-are-installed-as-by-opentofu", providers),
    Check::new("plugins/modules-are-installed-as-by-opentofu", modules),
    Check::new("plugins/protocol-6-and-web-data-pass-between-the-tools", web),
    Check::new("plugins/a-crash-loses-nothing-and-a-kill-leaves-nothing", deaths),
];

pub(super) const UPSTREAM: &str = "STEAD_UPSTREAM_PROVIDERS";
const LOCK: &str = ".terraform.lock.hcl";

/// `command`, with the real plugins as its only source of providers.
pub(super) fn with_plugins(lab: &Lab<'_>, command: Cmd) -> Result<Cmd> {
    let mirror = lab.context().rigs().plugins()?;
    let text = format!(
        "provider_installation {{\n  filesystem_mirror {{ path = {:?} }}\n}}\n",
        mirror.to_string_lossy()
    );
    Ok(command.env("TF_CLI_CONFIG_FILE", lab.write("mirror.tfrc", text)?))
}

impl Site<'_> {
    /// Runs each tool in a folder of its own, which must then hold the same `file`.
    fn both(&self, args: &[&str], file: &str) -> Result<()> {
        self.client(self.lab.tofu()?, "theirs").args(args).ok()?;
        self.client(self.lab.stead(), "ours").args(args).ok()?;
        // Go's JSON escapes an ampersand.
        let read =
            |dir| self.lab.read(format!("{dir}/{file}")).map(|it| it.replace("\\u0026", "&"));
        ensure_same(&read("theirs")?, &read("ours")?)
            .with_context(|| format!("after {}", args.join(" ")))
    }

    fn write_both(&self, name: &str, text: &str) -> Result<()> {
        ["theirs", "ours"]
            .iter()
            .try_for_each(|dir| self.lab.write(format!("{dir}/{name}"), text).map(drop))
    }

    /// Each tool applies with what the other installed, and the other finds nothing to do.
    fn swap(&self) -> Result<()> {
        let (tofu, stead) = (
            |dir| anyhow::Ok(self.client(self.lab.tofu()?, dir)),
            |dir| self.client(self.lab.stead(), dir),
        );
        stead("theirs").args(["apply", "-auto-approve"]).ok()?;
        tofu("theirs")?.args(["plan", "-detailed-exitcode"]).ok()?;
        tofu("ours")?.args(["apply", "-auto-approve"]).ok()?;
        stead("ours").args(["plan", "-detailed-exitcode"]).ok().map(drop)
    }
}

fn providers(context: &Context) -> Result<()> {
    let site = Site::start(context.lab()?)?;
    site.publish_provider()?;
    let require = |version: &str| {
        let requirement =
            format!("null = {{ source = \"{HOST}/lab/null\", version = \"{version}\" }}");
        site.write_both("main.tf", &format!("terraform {{\n required_providers {{\n {requirement}\n }}\n}}\nresource \"null_resource\" \"a\" {{}}\n"))
    };
    require("!= 1.1.0, ~> 1, >=0.9")?;
    site.both(&["init"], LOCK)?;
    site.swap()?;
    require("~> 1.0")?;
    site.both(&["init"], LOCK)?;
    site.both(&["init", "-upgrade"], LOCK)?;
    let index = format!("mirror/{HOST}/lab/null/1.1.0.json");
    site.both(&["providers", "mirror", "mirror"], &index)?;

    site.script("rm -r */.terraform */.terraform.lock.hcl && mv ours/mirror www/mirror").ok()?;
    let mirror = format!(
        "provider_installation {{\n network_mirror {{ url = \"https://{HOST}/mirror/\" }}\n}}\n"
    );
    site.lab.write("tofurc", mirror)?;
    site.both(&["init"], LOCK)?;
    site.script("rm -r */.terraform */.terraform.lock.hcl").ok()?;
    site.both(&["init", "-plugin-dir=../www/mirror"], LOCK)
}

const PUBLISH_MODULES: &str = r#"
mkdir -p repo/inner/leaf && cd repo
echo 'output "path" { value = path.module }' | tee inner/leaf/main.tf > main.tf
echo 'module "leaf" { source = "./leaf/" }' > inner/main.tf
git() { command git -c user.name=Lab -c user.email=lab@example.com "$@"; }
git init -q && git add . && git commit -qm first && git tag v1
git archive --prefix=repo-1/ -o ../www/files/m.tar.gz v1 && git archive -o ../www/files/m.zip v1
echo broken > main.tf && git commit -qam second
"#;

fn modules(context: &Context) -> Result<()> {
    context.rigs().debian_packages(&[("git", "git")])?;
    let site = Site::start(context.lab()?)?;
    site.script(PUBLISH_MODULES).ok()?;
    let versions = r#"{"modules": [{"versions": [{"version": "1.0.0"}, {"version": "1.2.0"}, {"version": "2.0.0"}]}]}"#;
    site.lab.write("www/v1/modules/lab/vm/proxmox/versions", versions)?;
    site.lab.write(
        "www/v1/modules/lab/vm/proxmox/1.2.0/download",
        r#"{"location": "/files/m.tar.gz//repo-1?archive=tar.gz"}"#,
    )?;
    let referral = format!("<meta name=\"terraform-get\" content=\"https://{HOST}/files/m.zip\">");
    site.lab.write("www/vanity", referral)?;
    let repo = site.lab.path("repo").display().to_string();
    let sources = [
        format!("\"{HOST}/lab/vm/proxmox//inner\"\n version = \"~> 1.0\""),
        format!("\"git::file://{repo}?ref=v1\""),
        format!("\"git::file://{repo}//inner/./leaf?depth=1&ref=v1\""),
        format!("\"https://{HOST}/files/m.zip//inner\""),
        format!("\"https://{HOST}/vanity\""),
        format!("\"{repo}/inner/leaf\""),
        "\"../ours/../repo/inner\"".to_owned(),
    ];
    let calls = sources
        .iter()
        .enumerate()
        .map(|(n, source)| format!("module \"m{n}\" {{\n source = {source}\n}}\n"));
    let output = "output \"paths\" { value = [module.m1.path, module.m2.path, module.m4.path] }\n"
        .to_owned();
    site.write_both("main.tf", &calls.chain([output]).collect::<String>())?;
    site.both(&["get"], ".terraform/modules/modules.json")?;
    site.swap()
}

const WEB: &str = r#"
variable "name" {}
locals { url = "https://127.0.0.1" }
provider "restapi" {
  uri                  = local.url
  write_returns_object = true
}
resource "restapi_object" "a" {
  path = "/objects"
  data = jsonencode({ id = "a", name = var.name })
}
resource "restapi_object" "b" {
  path = "/objects"
  data = jsonencode({ id = "b-${var.name}", of = restapi_object.a.api_data.name })
}
data "http" "posted" {
  url             = "${local.url}/objects/echo"
  method          = "POST"
  request_body    = jsonencode({ id = "é" })
  request_headers = { Accept = "application/json" }
  ca_cert_pem     = file("../certificates/ca.pem")
}
data "http" "missing" { url = "${local.url}/objects/none" }
data "tls_certificate" "chain" {
  for_each = toset([local.url, "tls://127.0.0.1:443"])
  url      = each.key
}
output "data" { value = [data.http.posted, data.http.missing, data.tls_certificate.chain] }
"#;

/// The restapi provider speaks only protocol 6.
fn web(context: &Context) -> Result<()> {
    let site = Site::start(context.lab()?)?;
    site.lab.write("root/main.tf", WEB)?;
    let tool = |is_tofu: bool, name: &str| {
        let command = if is_tofu { site.lab.tofu()? } else { site.lab.stead() };
        anyhow::Ok(with_plugins(&site.lab, site.client(command, "root"))?.env("TF_VAR_name", name))
    };
    tool(true, "")?.arg("init").ok()?;
    for (is_tofu, name) in [(false, "one"), (true, "two"), (false, "three")] {
        tool(is_tofu, name)?.args(["apply", "-auto-approve"]).ok()?;
        tool(!is_tofu, name)?.args(["plan", "-detailed-exitcode", "-no-color"]).ok()?;
    }
    tool(false, "")?.args(["destroy", "-auto-approve", "-no-color"]).ok()?.has("2 destroyed")?;
    Ok(())
}

const SLEEPER: &str = r#"
resource "time_static" "first" {}
resource "time_sleep" "long" {
  create_duration = "4m"
  depends_on      = [time_static.first]
}
"#;

/// The plugins that run in the lab's folder.
fn plugin_pids(lab: &Lab<'_>) -> Result<Vec<String>> {
    let here = lab.path("").canonicalize()?;
    let is_plugin = |entry: &fs::DirEntry| {
        let link = |name| fs::read_link(entry.path().join(name)).unwrap_or_default();
        link("cwd") == here && link("exe").to_string_lossy().contains("terraform-provider-")
    };
    Ok(fs::read_dir("/proc")?
        .flatten()
        .filter(is_plugin)
        .map(|it| it.file_name().to_string_lossy().into_owned())
        .collect())
}

fn deaths(context: &Context) -> Result<()> {
    let lab = context.lab()?;
    lab.write("main.tf", SLEEPER)?;
    let stead = || with_plugins(&lab, lab.stead().env(UPSTREAM, "hashicorp/time"));
    stead()?.arg("init").ok()?;
    let asleep = || -> Result<Running> {
        let apply = stead()?.args(["apply", "-auto-approve", "-no-color"]).spawn()?;
        apply.until(|| apply.so_far().stdout.contains("time_sleep.long: Creating"))?;
        Ok(apply)
    };
    let signal = |name: &str, pids: Vec<String>| {
        lab.command("sh").args(["-c", "kill -s \"$@\"", "sh", name]).args(pids).ok()
    };

    let apply = asleep()?;
    signal("KILL", plugin_pids(&lab)?)?;
    let output = apply.wait()?;
    ensure!(output.code == Some(1), "{}", output.report());
    output.has("the plugin hashicorp/time 0.14.0 crashed")?;
    ensure_same("time_static.first\n", &stead()?.args(["state", "list"]).ok()?.stdout)?;

    for name in ["INT", "KILL"] {
        let apply = asleep()?;
        ensure!(!plugin_pids(&lab)?.is_empty(), "no plugin is running");
        signal(name, vec![apply.pid().to_string()])?;
        apply.wait()?;
        let ended = Instant::now();
        while !plugin_pids(&lab)?.is_empty() {
            ensure!(
                ended.elapsed() < Duration::from_secs(20),
                "a plugin outlives stead after SIG{name}"
            );
            std::thread::sleep(Duration::from_millis(10));
        }
    }
    Ok(())
}
