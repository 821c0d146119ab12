//! Tasks on remote hosts, and VMs as hosts through their guest agent.

use std::io::Write;
use std::net::SocketAddr;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use stead_core::{Cancel, Env};
use stead_host::{
    Agent, ErrorKind, Exit, Host, Input, Password, Result, Script, Stream, SystemConnector, Target,
    Transport,
};
use stead_module::Standalone;
use stead_pve_api::Clusters;
use stead_sandbox::{Boot, DataId, Fault, Machines, Options, Output};

use crate::support::{Lab, assert_says, mapping};

/// A host that alone knows `pve.invalid`.
struct Insider {
    local: Arc<dyn Host>,
    api: SocketAddr,
}

impl Host for Insider {
    fn name(&self) -> &'static str {
        "insider"
    }

    fn is_controller(&self) -> bool {
        false
    }

    fn connect(&self) -> Result<()> {
        Ok(())
    }

    fn disconnect(&self) {}

    fn stream(&self, script: &Script, input: Input<'_>, stdout: &mut dyn Write) -> Result<Exit> {
        self.local.stream(script, input, stdout)
    }

    fn open_tcp(&self, address: &str, port: u16) -> Result<Stream> {
        let is_known = (address, port) == ("pve.invalid", 8006);
        self.local.open_tcp("127.0.0.1", if is_known { self.api.port() } else { 0 })
    }
}

#[test]
fn a_remote_host_reaches_the_api_and_its_files_as_it_sees_them() {
    let (lab, folder) = (Lab::new(), tempfile::tempdir().unwrap());
    let api =
        lab.sandbox.url().trim_start_matches("https://").trim_end_matches('/').parse().unwrap();
    let context = Standalone::new(Arc::new(Insider { local: lab.context().host, api }));
    let run = |module, arguments: &str| {
        let given = mapping(&format!("api_password: sandbox, {arguments}"));
        context.run(&*lab.registry.module(module).unwrap().code, &given)
    };
    let image = folder.path().join("café's 1.iso");
    std::fs::write(&image, vec![7; 70_000]).unwrap();
    let upload = format!(
        "api_host: pve.invalid, validate_certs: false, node: pve1, content_type: iso, src: \"{}\"",
        image.display()
    );
    let outcomes = [run("proxmox_template", &upload), run("proxmox_template", &upload)];
    assert!(
        outcomes[0].changed && !outcomes[1].changed && outcomes[1].failure.is_none(),
        "{outcomes:?}"
    );

    let failure = |arguments: &str| {
        run("proxmox_node_info", arguments).failure.unwrap().diagnostic.to_string()
    };
    assert_says(
        &failure("api_host: elsewhere.invalid, validate_certs: false"),
        "was to leave from insider",
    );
    assert_says(
        &failure("api_host: pve.invalid, ca_path: /no/such.pem"),
        "insider has no file /no/such.pem",
    );
    assert_says(&failure("validate_certs: false"), "insider is no Proxmox VE node");
}

/// Guests whose agent runs its programs here.
struct Here;

impl Machines for Here {
    fn boot(&self, _: &Boot) -> Result<(), String> {
        Ok(())
    }

    fn halt(&self, _: u32) {}

    fn copy(&self, _: DataId, _: DataId) -> Result<(), String> {
        Ok(())
    }

    fn erase(&self, _: DataId) {}

    fn exec(&self, _: u32, command: &[String], input: &[u8]) -> Option<Result<Output, String>> {
        let mut program = Command::new(&command[0]);
        let mut child = program
            .args(&command[1..])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        child.stdin.take().unwrap().write_all(input).unwrap();
        let output = child.wait_with_output().unwrap();
        Some(Ok(Output {
            exit_code: output.status.code().unwrap(),
            stdout: output.stdout,
            stderr: output.stderr,
        }))
    }
}

#[test]
fn the_guest_agent_carries_any_bytes_and_leaves_nothing() {
    let (lab, scratch) = (
        Lab::with(Options { machines: Arc::new(Here), ..Options::for_tests() }),
        tempfile::tempdir().unwrap(),
    );
    let folder = scratch.path().join("dépôt's");
    std::fs::create_dir(&folder).unwrap();
    lab.converge("name: web, vmid: 100, agent: true");
    lab.converge("name: web, state: started");
    let host = |patience| {
        let agent = Agent {
            api_host: "127.0.0.1".into(),
            api_port: lab.env().get("PROXMOX_PORT").unwrap().parse().ok(),
            user: Some("root@pam".into()),
            password: Some(Password::new("sandbox")),
            token: None,
            validate_certs: false,
            node: "pve1".into(),
            vmid: 100,
            folder: folder.display().to_string(),
            patience,
        };
        let others = Arc::new(SystemConnector::new(Env::default(), Cancel::default()));
        let connector = stead_pve_ansible::with_guest_agents(
            others,
            &Clusters::new(Env::default(), Cancel::default()),
        );
        connector
            .host(&Target {
                name: "web".into(),
                transport: Transport::Agent(agent),
                r#become: None,
            })
            .unwrap()
    };
    let web = host(Duration::from_mins(1));
    let bytes: Vec<u8> = (0..=255).cycle().take(100_000).collect();
    let script = Script::new(r#"cat; printf %s "$text" >&2; exit 3"#).var("text", "it's $(é)\n");
    let output = web.run_with(&script, Input::Bytes(&bytes)).unwrap();
    assert_eq!((output.status, &*output.stderr_text()), (3, "it's $(é)\n"));
    assert!(output.stdout == bytes);
    assert_eq!(
        web.run(&Script::new("dd if=/dev/zero bs=1024 count=4100")).unwrap().stdout.len(),
        4100 << 10
    );
    assert_eq!(folder.read_dir().unwrap().count(), 0);

    lab.sandbox.inject(Fault::SilentAgent { vmid: None });
    assert_eq!(web.run(&Script::new(":")).unwrap_err().kind, ErrorKind::Lost);
    assert_eq!(host(Duration::ZERO).connect().unwrap_err().kind, ErrorKind::Unreachable);
}
