//! Servers that keep states: SeaweedFS for S3, and PostgreSQL. They listen on the lab's loopback.

use std::fs;

use anyhow::Result;
use serde_json::json;
use tempfile::TempDir;

use super::install::Recipe;
use crate::{Cmd, Lab, Running};

const STORES: Recipe =
    Recipe { name: "stores", conda: &["seaweedfs=4.18", "postgresql=18.6"], pip: &[] };

const NOBODY: u32 = 65534;

pub struct Store {
    _server: Running,
    _folder: TempDir,
}

impl Store {
    pub const S3_ENDPOINT: &'static str = "http://127.0.0.1:8333";
    pub const USER: &'static str = "tester";
    pub const PASSWORD: &'static str = "pass word'1";

    /// With the bucket `states`.
    pub fn s3(lab: &Lab<'_>) -> Result<Self> {
        let (programs, folder) =
            (lab.context().rigs().install(&STORES)?, TempDir::with_prefix("stead-s3-")?);
        let credentials = json!([{"accessKey": Self::USER, "secretKey": Self::PASSWORD}]);
        let identity = json!({"name": "t", "credentials": credentials, "actions": ["Admin", "Read", "Write", "List"]});
        fs::write(folder.path().join("s3.json"), json!({"identities": [identity]}).to_string())?;
        let weed = || lab.command(programs.join("weed")).dir(folder.path());
        let options = "server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -volume.max=50 \
            -master.volumeSizeLimitMB=16 -s3 -s3.port=8333 -s3.config=s3.json";
        let server = weed().args(options.split(' ')).spawn()?;
        lab.context().rigs().debian_packages(&[("curl", "curl")])?;
        let put = |path: &str| {
            let login = format!("{}:{}", Self::USER, Self::PASSWORD);
            let curl = lab.command("curl").args([
                "-fsX",
                "PUT",
                "--aws-sigv4",
                "aws:amz:us-east-1:s3",
                "-u",
                &login,
            ]);
            curl.args(["-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD"])
                .arg(format!("{}/{path}", Self::S3_ENDPOINT))
                .ok()
                .is_ok()
        };
        server.until(|| put("states"))?;
        Ok(Self { _server: server, _folder: folder })
    }

    /// With the database `postgres`, SCRAM logins, and TLS under the self-signed `server.crt`,
    /// which is copied into the lab.
    pub fn postgres(lab: &Lab<'_>) -> Result<Self> {
        let rigs = lab.context().rigs();
        rigs.debian_packages(&[("openssl", "openssl")])?;
        let (programs, folder) = (rigs.install(&STORES)?, TempDir::with_prefix("stead-pg-")?);
        let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=pg \
            -addext subjectAltName=IP:127.0.0.1 -keyout server.key -out server.crt";
        Cmd::new("openssl").dir(folder.path()).args(request.split(' ')).ok()?;
        lab.write("server.crt", fs::read(folder.path().join("server.crt"))?)?;
        fs::write(folder.path().join("password"), Self::PASSWORD)?;
        // It will not run as root, and the rigs may lie where only root can look.
        let program = |name: &str| {
            let user = [format!("--map-user={NOBODY}"), format!("--map-group={NOBODY}")];
            lab.command("unshare").args(user).arg(programs.join(name)).dir(folder.path())
        };
        let login = ["--auth=scram-sha-256", "--pwfile=password", "--username", Self::USER];
        program("initdb")
            .args(["--no-sync", "--encoding=UTF8", "--locale=C", "data"])
            .args(login)
            .ok()?;
        let settings = [
            "ssl=on",
            "ssl_cert_file=../server.crt",
            "ssl_key_file=../server.key",
            "fsync=off",
            "listen_addresses=127.0.0.1",
            "unix_socket_directories=",
            "shared_memory_type=mmap",
            "dynamic_shared_memory_type=mmap",
        ];
        let server = program("postgres")
            .args(["-D", "data"])
            .args(settings.map(|it| format!("-c{it}")))
            .spawn()?;
        server.until(|| server.so_far().has("ready to accept connections").is_ok())?;
        Ok(Self { _server: server, _folder: folder })
    }

    /// `psql`, logged in to [`Self::postgres`].
    pub fn psql(lab: &Lab<'_>) -> Result<Cmd> {
        let psql = lab.command(lab.context().rigs().install(&STORES)?.join("psql"));
        Ok(psql.env("PGPASSWORD", Self::PASSWORD).args([
            "-h127.0.0.1",
            "-dpostgres",
            "-U",
            Self::USER,
        ]))
    }
}
