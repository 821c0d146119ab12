//! A registry on loopback, with a certificate that the lab's commands trust.

use anyhow::Result;
use serde_json::json;

use crate::command::Running;
use crate::{Cmd, Lab};

/// With no port, since OpenTofu cannot ask a network mirror about a host that has one.
pub(super) const HOST: &str = "127.0.0.1";

/// stead makes the certificates, so every client here also checks those.
const CERTIFICATES: &str = r#"
resource "tls_private_key" "key" {
  for_each    = toset(["ca", "server"])
  algorithm   = "ECDSA"
  ecdsa_curve = "P256"
}
resource "tls_self_signed_cert" "ca" {
  private_key_pem       = tls_private_key.key["ca"].private_key_pem
  is_ca_certificate     = true
  validity_period_hours = 1
  allowed_uses          = ["cert_signing"]
  subject { common_name = "Lab" }
}
resource "tls_cert_request" "server" {
  private_key_pem = tls_private_key.key["server"].private_key_pem
  ip_addresses    = ["127.0.0.1"]
  subject { common_name = "Registry" }
}
resource "tls_locally_signed_cert" "server" {
  cert_request_pem      = tls_cert_request.server.cert_request_pem
  ca_cert_pem           = tls_self_signed_cert.ca.cert_pem
  ca_private_key_pem    = tls_private_key.key["ca"].private_key_pem
  validity_period_hours = 1
  allowed_uses          = ["server_auth", "digital_signature"]
}
resource "local_file" "pem" {
  for_each = {
    ca    = tls_self_signed_cert.ca.cert_pem
    chain = "${tls_locally_signed_cert.server.cert_pem}${tls_self_signed_cert.ca.cert_pem}"
    key   = tls_private_key.key["server"].private_key_pem
  }
  filename = "${each.key}.pem"
  content  = each.value
}
"#;

const PUBLISH_PROVIDER: &str = r#"
cd www/files
for version in 1.0.0 1.1.0; do
  mkdir package && echo $version > package/NOTES
  printf '#!/bin/sh\nexec "%s"\n' "$1"/* > package/terraform-provider-null_v$version
  chmod +x package/terraform-provider-null_v$version
  "$2" -m zipfile -c null_$version.zip package/* && rm -r package
done
{ sha256sum null_*.zip; echo "$(printf %064d 7)  elsewhere.zip"; } > SUMS
export GNUPGHOME="$(mktemp -d)"
gpg --batch --passphrase '' --quick-generate-key Lab rsa2048 sign never
gpg --armor --export > key && gpg --detach-sign SUMS
gpgconf --kill gpg-agent && rm -r "$GNUPGHOME"
"#;

pub(super) struct Site<'a> {
    pub(super) lab: Lab<'a>,
    _server: Running,
}

impl<'a> Site<'a> {
    pub(super) fn start(lab: Lab<'a>) -> Result<Self> {
        lab.write("certificates/main.tf", CERTIFICATES)?;
        lab.stead().args(["-chdir=certificates", "apply", "-auto-approve"]).ok()?;
        let services = json!({"providers.v1": "/v1/providers/", "modules.v1": "/v1/modules/"});
        lab.write("www/.well-known/terraform.json", services.to_string())?;
        lab.write("www/files/empty", "")?;
        lab.write("tofurc", format!("credentials \"{HOST}\" {{\n  token = \"hush\"\n}}\n"))?;
        let script = lab.write("server.py", include_str!("server.py"))?;
        let python = lab.ansible("python")?.dir(lab.path("www")).arg(script);
        let server =
            python.args(["../certificates/chain.pem", "../certificates/key.pem"]).spawn()?;
        server.until(|| server.so_far().stdout.contains("listening"))?;
        Ok(Self { lab, _server: server })
    }

    /// `command` in the folder `dir`, with the registry's token and certificate.
    pub(super) fn client(&self, command: Cmd, dir: &str) -> Cmd {
        command
            .dir(self.lab.path(dir))
            .env("SSL_CERT_FILE", self.lab.path("certificates/ca.pem"))
            .env("TF_CLI_CONFIG_FILE", self.lab.path("tofurc"))
    }

    pub(super) fn script(&self, script: &str) -> Cmd {
        self.lab.command("sh").args(["-ec", script, "sh"])
    }

    /// The real null provider, as versions 1.0.0 and 1.1.0 of `lab/null`. The archives hold only a
    /// script that starts it, which spares each `init` 20 MB.
    pub(super) fn publish_provider(&self) -> Result<()> {
        let (lab, rigs) = (&self.lab, self.lab.context().rigs());
        rigs.debian_packages(&[("gpg", "gpg"), ("gpg-agent", "gpg-agent")])?;
        let (system, machine) =
            ("linux", if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" });
        let package = rigs
            .plugins()?
            .join(format!("registry.opentofu.org/hashicorp/null/3.3.0/{system}_{machine}"));
        self.script(PUBLISH_PROVIDER).arg(package).arg(rigs.ansible()?.join("python")).ok()?;
        let mut releases = Vec::new();
        for (version, line) in
            ["1.0.0", "1.1.0"].into_iter().zip(lab.read("www/files/SUMS")?.lines())
        {
            let (sum, name) = line.split_once("  ").unwrap_or_default();
            let download = json!({
                "protocols": ["5.0"], "os": system, "arch": machine, "filename": name, "shasum": sum,
                "download_url": format!("/files/{name}"),
                "shasums_url": "/files/SUMS",
                "shasums_signature_url": "/files/SUMS.sig",
                "signing_keys": {"gpg_public_keys": [{"ascii_armor": lab.read("www/files/key")?}]},
            });
            lab.write(
                format!("www/v1/providers/lab/null/{version}/download/{system}/{machine}"),
                download.to_string(),
            )?;
            releases.push(json!({"version": version, "protocols": ["5.0"], "platforms": [{"os": system, "arch": machine}]}));
        }
        releases.push(json!({"version": "1.2.0-beta", "protocols": ["5.0"]}));
        lab.write("www/v1/providers/lab/null/versions", json!({"versions": releases}).to_string())?;
        Ok(())
    }
}
