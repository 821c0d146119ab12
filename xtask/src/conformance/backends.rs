//! Backends and encryption, shared with the real OpenTofu on real servers.

#[expect(dead_code, reason = "`cargo test` also makes it fail")]
#[path = "../../../crates/stead/tests/it/backends/server.rs"]
mod server;

mod kills;

use anyhow::{Result, ensure};

use self::server::Server;
use crate::rigs::Store;
use crate::{Check, Cmd, Context, Lab};

pub(super) const CHECKS: &[Check] = &[
    Check::new("backends/local", local),
    Check::new("backends/http", http),
    Check::new("backends/s3", s3),
    Check::new("backends/pg", pg),
    Check::new("backends/encrypted-states-pass-between-the-tools", encryption),
];

const THING: &str =
    "resource \"terraform_data\" \"a\" { input = \"hunter2\" }\noutput \"o\" { value = 1 }\n";

/// Runs the suite that `cargo test` runs, with OpenTofu as the peer.
fn suite(
    lab: &Lab<'_>,
    kind: &str,
    arguments: &str,
    (name, value): (&str, &str),
    traits: &str,
) -> Result<()> {
    let context = lab.context();
    let suite = lab.command("sh").arg(context.repo("crates/stead/tests/backends/suite.sh"));
    let suite =
        suite.env("STEAD", context.stead()).env("PEER", context.rigs().opentofu()?.join("tofu"));
    let variables = [
        ("AWS_EC2_METADATA_DISABLED", "true"),
        ("CHECKPOINT_DISABLE", "1"),
        ("BLOCK", &format!("backend \"{kind}\" {{\n{arguments}\n}}")),
        ("REST", &format!("{name}={value}")),
        ("CONFIG", &format!("{{\n{arguments}\n{name} = \"{value}\"\n}}")),
        ("TRAITS", traits),
    ];
    suite.envs(variables).ok()?.has("all passed")?;
    kills::at_random_points(lab, kind)
}

/// stead, in the folder `alone`, which is set up anew for this backend.
fn init(lab: &Lab<'_>, kind: &str, arguments: &str) -> Result<Cmd> {
    lab.write(
        "alone/main.tf",
        format!("{THING}terraform {{\nbackend \"{kind}\" {{\n{arguments}\n}}\n}}"),
    )?;
    Ok(lab.stead().args(["-chdir=alone", "init", "-reconfigure"]))
}

fn local(context: &Context) -> Result<()> {
    suite(
        &context.lab()?,
        "local",
        "workspace_dir = \"../spaces\"",
        ("path", "../shared/state"),
        "workspaces",
    )
}

fn http(context: &Context) -> Result<()> {
    let lab = context.lab()?;
    let server = Server::start(lab.listen()?)?;
    suite(&lab, "http", &server.arguments(), ("password", "secret"), "sticky")
}

fn s3(context: &Context) -> Result<()> {
    let lab = context.lab()?;
    let _store = Store::s3(&lab)?;
    let (endpoint, user, password) = (Store::S3_ENDPOINT, Store::USER, Store::PASSWORD);
    let skips = ["credentials_validation", "requesting_account_id", "metadata_api_check"];
    let arguments = format!(
        "key = \"dir/é +&.tfstate\"\nregion = \"us-east-1\"\nendpoints = {{ s3 = \"{endpoint}\" }}\n\
         access_key = \"{user}\"\nsecret_key = \"{password}\"\nuse_lockfile = true\nuse_path_style = true\n\
         max_retries = 3\nstate_tags = {{ team = \"a b\" }}\n{}",
        skips.map(|it| format!("skip_{it} = true\n")).concat()
    );
    suite(&lab, "s3", &arguments, ("bucket", "states"), "workspaces sticky")?;

    let keys = format!(
        "\u{feff}[lab]\r\naws_access_key_id = {user}\r\naws_secret_access_key = {password}"
    );
    let profile = format!("[profile lab]\nregion = us-east-1\nendpoint_url = {endpoint}\n");
    let files = [
        ("AWS_SHARED_CREDENTIALS_FILE", lab.write("keys", keys)?),
        ("AWS_CONFIG_FILE", lab.write("config", profile)?),
    ];
    let with = |bucket: &str| {
        let command = init(&lab, "s3", &format!("bucket = \"{bucket}\"\nkey = \"k\""))?;
        Ok::<_, anyhow::Error>(command.envs(files.clone()).env("AWS_PROFILE", "lab"))
    };
    with("states")?.ok()?;
    with("missing")?.exits(1)?.has("NoSuchBucket")?;
    let wrong = [("AWS_ACCESS_KEY_ID", user), ("AWS_SECRET_ACCESS_KEY", "wrong")];
    with("states")?.envs(wrong).exits(1)?.has("SignatureDoesNotMatch").map(drop)
}

fn pg(context: &Context) -> Result<()> {
    let lab = context.lab()?;
    let _store = Store::postgres(&lab)?;
    let url = format!("postgres://{}:pass%20word'1@127.0.0.1/postgres", Store::USER);
    suite(&lab, "pg", "schema_name = \"Team-A\"", ("conn_str", &url), "workspaces")?;

    let variables =
        [("PGUSER", Store::USER), ("PGPASSWORD", Store::PASSWORD), ("PGDATABASE", "postgres")];
    let with = |options: &str| {
        let command = init(&lab, "pg", &format!("conn_str = \"{options}\""))?;
        Ok::<_, anyhow::Error>(command.envs(variables))
    };
    let trusted = "sslmode=verify-full sslrootcert=../server.crt";
    with("host=127.0.0.1 password=wrong")?.exits(1)?.has("password authentication failed")?;
    with("host=127.0.0.1 sslmode=verify-full")?.exits(1)?.has("certificate")?;
    with(&format!("host=localhost {trusted}"))?.exits(1)?.has("not valid for name")?;
    with("host=127.0.0.1 sslmode=disable")?.ok()?;

    let for_the_driver = "binary_parameters=yes sslsni=0 fallback_application_name=lab";
    with(&format!("host=127.0.0.1 {for_the_driver}"))?.ok()?;
    with("host=127.0.0.1")?.env("PGSERVICE", "other").exits(1)?.has("`service`")?;
    with(&format!("host=127.0.0.1 {trusted}"))?.ok()?;

    // The first state of a table has no row to lock, and its connection is cut before the save.
    let gate = "provisioner \"local-exec\" { command = \"until [ -e go ]; do sleep 0.05; done\" }";
    lab.write("alone/gate.tf", format!("resource \"terraform_data\" \"gate\" {{\n{gate}\n}}"))?;
    let stead = || lab.stead().envs(variables).arg("-chdir=alone");
    let impatient = stead().env("PGOPTIONS", "-c idle_session_timeout=1000");
    let apply = impatient.args(["apply", "-auto-approve"]).spawn()?;
    apply.until(|| apply.so_far().has("Executing").is_ok())?;
    std::thread::sleep(std::time::Duration::from_millis(1500));
    lab.tofu()?
        .envs(variables)
        .args(["-chdir=alone", "plan"])
        .exits(1)?
        .has("already locked for workspace")?;
    let cut = "SELECT pg_terminate_backend(pid, 60000) FROM pg_locks WHERE locktype = 'advisory'";
    Store::psql(&lab)?.args(["-Atc", cut]).ok()?.has("t")?;
    lab.write("alone/go", "")?;
    apply.wait()?.has("2 added")?;
    stead().args(["plan", "-detailed-exitcode"]).exits(0)?;

    // This time another run comes and goes while the connection is down.
    std::fs::remove_file(lab.path("alone/go"))?;
    let apply = stead().args(["apply", "-auto-approve", "-replace=terraform_data.gate"]).spawn()?;
    apply.until(|| apply.so_far().has("Executing").is_ok())?;
    Store::psql(&lab)?.args(["-Atc", cut]).ok()?.has("t")?;
    let other = "UPDATE terraform_remote_state.states SET data = data || ' '";
    Store::psql(&lab)?.args(["-Atc", other]).ok()?;
    lab.write("alone/go", "")?;
    apply.wait()?.has("another run has changed the state")?;
    let kept = "SELECT right(data, 1) = ' ' FROM terraform_remote_state.states";
    Store::psql(&lab)?.args(["-Atc", kept]).ok()?.has("t").map(drop)
}

const KEYS: &str = r#"
key_provider "pbkdf2" "usual" {
  passphrase = "correct horse battery"
  iterations = 200000
}
key_provider "pbkdf2" "base" {
  passphrase = "staple battery horse"
  iterations = 200000
}
key_provider "pbkdf2" "chained" {
  chain                    = key_provider.pbkdf2.base
  iterations               = 200000
  hash_function            = "sha256"
  key_length               = 16
  salt_length              = 8
  encrypted_metadata_alias = "alias"
}
method "aes_gcm" "first" { keys = key_provider.pbkdf2.usual }
method "aes_gcm" "second" {
  keys = key_provider.pbkdf2.chained
  aad  = [1, 2]
}
method "unencrypted" "plain" {}
"#;

/// Each step changes the method, with the last one as its fallback, and the tools take turns.
fn encryption(context: &Context) -> Result<()> {
    let lab = context.lab()?;
    lab.write("main.tf", THING)?;
    let tool = |turn: usize| if turn.is_multiple_of(2) { Ok(lab.stead()) } else { lab.tofu() };
    tool(1)?.args(["apply", "-auto-approve"]).ok()?;
    let [plain, first, second] = ["unencrypted.plain", "aes_gcm.first", "aes_gcm.second"];
    for (turn, [old, new]) in
        [[plain, first], [first, second], [second, first], [first, second]].into_iter().enumerate()
    {
        let state = format!(
            "{KEYS}state {{\nmethod = method.{new}\nfallback {{ method = method.{old} }}\n}}"
        );
        let apply = tool(turn)?.env("TF_ENCRYPTION", state).args(["apply", "-auto-approve"]);
        apply.arg("-replace=terraform_data.a").ok()?.has("1 added, 0 changed, 1 destroyed")?;
        ensure!(!lab.read("terraform.tfstate")?.contains("hunter2"), "the state is in plain text");
    }
    let data = "data \"terraform_remote_state\" \"r\" {\nbackend = \"local\"\nconfig = { path = \"../terraform.tfstate\" }\n}";
    lab.write(
        "reader/main.tf",
        format!("{data}\noutput \"o\" {{ value = data.terraform_remote_state.r.outputs.o }}"),
    )?;
    let source = format!("remote_state_data_source \"r\" {{ method = method.{second} }}");
    let reader = format!("{KEYS}remote_state_data_sources {{\n{source}\n}}");
    lab.stead()
        .env("TF_ENCRYPTION", reader)
        .args(["-chdir=reader", "plan"])
        .ok()?
        .has("o = 1")
        .map(drop)
}
