//! The API's guests as Linux namespaces.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::fd::AsFd;

use ipnet::Ipv4Net;
use stead_core::{Diagnostic, Result};
use stead_guests::{Client, Guest};
use stead_sandbox::{Boot, DataId, Machines, Output, Sandbox};

/// The user of Debian's cloud images, which the template stands for.
const DEFAULT_USER: &str = "debian";
const SNIPPETS: &str = "/var/lib/vz/snippets/";
const STORAGE_ROOTS: [&str; 6] = ["/var/lib/", "/mnt/", "/srv/", "/media/", "/data", "/tank"];
/// The guest agent cuts a command's output off here too.
const OUTPUT_LIMIT: u64 = 16 << 20;

pub(super) struct Namespaces {
    client: Client,
}

impl Namespaces {
    pub(super) fn new(client: Client) -> Self {
        Self { client }
    }

    /// A node is a machine too, since snippets can be uploaded only over SSH.
    pub(super) fn boot_node(&self, name: &str, address: Ipv4Net) -> Result<()> {
        self.client.boot(Guest {
            id: node_id(name),
            data: node_id(name),
            hostname: name.to_owned(),
            address: Some(address),
            user: "root".to_owned(),
            password: Some(Sandbox::PASSWORD.to_owned()),
            ssh_keys: Vec::new(),
            folders: vec![SNIPPETS.into()],
        })
    }

    /// Runs a script on a node, with a storage's folder as `$1`. A guest's system folders can be
    /// this machine's, so only the usual places of storages are looked at.
    fn in_folder(&self, node: &str, folder: &str, script: &str, name: &str) -> Option<Output> {
        let is_own =
            STORAGE_ROOTS.iter().any(|root| folder.starts_with(root)) && !folder.contains("..");
        let command = ["sh", "-c", script, "sh", folder, name].map(str::to_owned);
        is_own.then(|| self.capture(&node_id(node), &command, &[]).ok())?
    }

    fn capture(&self, id: &str, command: &[String], input: &[u8]) -> Result<Output> {
        let no_file = |error| Diagnostic::error(format!("cannot keep a command's output: {error}"));
        let file = |content: &[u8]| {
            let mut file = tempfile::tempfile()?;
            file.write_all(content).and_then(|()| file.rewind()).map(|()| file)
        };
        let content = |mut file: File| -> io::Result<Vec<u8>> {
            let mut bytes = Vec::new();
            file.rewind().and_then(|()| file.take(OUTPUT_LIMIT).read_to_end(&mut bytes))?;
            Ok(bytes)
        };
        let [stdin, stdout, stderr] = [input, &[], &[]].map(|start| file(start).map_err(no_file));
        let (stdin, stdout, stderr) = (stdin?, stdout?, stderr?);
        let streams = [stdin.as_fd(), stdout.as_fd(), stderr.as_fd()];
        Ok(Output {
            exit_code: self.client.run(id, Some("root"), command, streams)?.into(),
            stdout: content(stdout).map_err(no_file)?,
            stderr: content(stderr).map_err(no_file)?,
        })
    }
}

impl Machines for Namespaces {
    fn boot(&self, boot: &Boot) -> Result<(), String> {
        in_words(self.client.boot(Guest {
            id: guest_id(boot.vmid),
            data: boot.data.to_string(),
            hostname: boot.hostname.clone(),
            address: boot.address,
            user: boot.user.clone().unwrap_or_else(|| DEFAULT_USER.to_owned()),
            password: boot.password.clone(),
            ssh_keys: boot.keys.clone(),
            folders: Vec::new(),
        }))
    }

    // These two fail only if the keeper is gone, and then the guests and their data are too.
    fn halt(&self, vmid: u32) {
        let _ = self.client.halt(&guest_id(vmid));
    }

    fn erase(&self, data: DataId) {
        let _ = self.client.erase(&data.to_string());
    }

    fn copy(&self, from: DataId, to: DataId) -> Result<(), String> {
        in_words(self.client.copy(&from.to_string(), &to.to_string()))
    }

    fn exec(&self, vmid: u32, command: &[String], input: &[u8]) -> Option<Result<Output, String>> {
        Some(in_words(self.capture(&guest_id(vmid), command, input)))
    }

    fn remove_snippet(&self, node: &str, folder: &str, name: &str) {
        self.in_folder(node, folder, r#"rm -f "$1$2""#, name);
    }

    fn snippets(&self, node: &str, folder: &str) -> Vec<(String, u64)> {
        // Looking would start a process for a node that nobody has copied anything to.
        if folder == SNIPPETS && self.client.is_untouched(&node_id(node)).unwrap_or(true) {
            return Vec::new();
        }
        let list = r#"mkdir -p "$1" && find "$1" -maxdepth 1 -type f -printf '%s %f\0'"#;
        let listed = self.in_folder(node, folder, list, "").unwrap_or_default();
        let file = |entry: &str| {
            let (size, name) = entry.split_once(' ')?;
            Some((name.to_owned(), size.parse().ok()?))
        };
        String::from_utf8_lossy(&listed.stdout).split('\0').filter_map(file).collect()
    }
}

fn guest_id(vmid: u32) -> String {
    format!("guest-{vmid}")
}

fn node_id(name: &str) -> String {
    format!("node-{name}")
}

fn in_words<T>(result: Result<T>) -> Result<T, String> {
    result.map_err(|error| error.summary().to_owned())
}
