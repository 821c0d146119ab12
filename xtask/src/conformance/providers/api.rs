//! Requests to a lab's sandbox.

use anyhow::Result;
use serde_json::Value;

use crate::Lab;

/// The `data` of the sandbox's answer.
pub(crate) fn get(lab: &Lab<'_>, path: &str) -> Result<Value> {
    request(lab, &format!("/api2/json{path}"), &[])
}

pub(crate) fn request(lab: &Lab<'_>, path: &str, options: &[&str]) -> Result<Value> {
    let endpoint = lab.variable("PROXMOX_VE_ENDPOINT")?;
    let url = format!("{}{path}", endpoint.trim_end_matches('/'));
    let login = format!("Authorization: PVEAPIToken={}", lab.variable("PROXMOX_VE_API_TOKEN")?);
    Ok(lab.command("curl").args(["-fsSk", "-H", &login, &url]).args(options).ok()?.json()?["data"]
        .take())
}

pub(crate) fn add_container_template(lab: &Lab<'_>) -> Result<()> {
    let form = "content=vztmpl&filename=debian.tar.zst&url=https://images.example.test/debian";
    let task = request(lab, "/api2/json/nodes/pve1/storage/local/download-url", &["-d", form])?;
    let status = format!("/nodes/pve1/tasks/{}/status", task.as_str().unwrap_or_default());
    while get(lab, &status)?["status"] == "running" {}
    Ok(())
}
