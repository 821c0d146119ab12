//! Choosing a cluster and a user from kubeconfig files.

use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::Value as Json;
use stead_core::{Diagnostic, Result};
use stead_template::{Dict, Value};

use super::plugin::Plugin;
use super::settings::{Impersonation, Material, Settings};

/// The entries that name a file or a program.
const REACHING: &[&str] =
    &["certificate-authority", "client-certificate", "client-key", "tokenFile", "exec"];

pub(super) struct Kubeconfig {
    /// What messages call it.
    origin: String,
    /// Where its relative paths start. `None` if it may not name files.
    folder: Option<PathBuf>,
    content: Dict,
}

/// A cluster, user or context, and the file that it stands in.
struct Entry<'a> {
    file: &'a Kubeconfig,
    fields: Dict,
}

impl Kubeconfig {
    pub(super) fn new(origin: String, folder: Option<&Path>, content: &Value) -> Result<Self> {
        let content = match content {
            Value::Dict(content) => content.clone(),
            Value::None => Dict::new(),
            other => {
                let kind = other.kind();
                return Err(Diagnostic::error(format!("{origin} holds {kind}, not a mapping")));
            }
        };
        Ok(Self { origin, folder: folder.map(Path::to_owned), content })
    }

    /// One that a task gives as a mapping.
    pub(super) fn inline(content: &Value, on_controller: bool) -> Result<Self> {
        let folder = (!on_controller).then_some(Path::new(""));
        Self::new("the inline kubeconfig".into(), folder, content)
    }

    /// The names and entries of the list of each `part`: `cluster`, `user` or `context`.
    fn entries<'a>(&'a self, part: &'a str) -> impl Iterator<Item = (String, Entry<'a>)> {
        let list = self.content.get(&format!("{part}s")).and_then(Value::as_list);
        list.into_iter().flatten().map(move |item| {
            let fields = item.get(part).and_then(Value::as_dict).cloned().unwrap_or_default();
            (
                item.get("name").map(Value::to_string).unwrap_or_default(),
                Entry { file: self, fields },
            )
        })
    }
}

/// For an inline kubeconfig that another program will read on the controller.
pub(crate) fn refuse_reach_into_controller(content: &Value) -> Result<()> {
    let file = Kubeconfig::inline(content, true)?;
    for (_, entry) in file.entries("cluster").chain(file.entries("user")) {
        let mut used = REACHING.iter().filter(|field| entry.text(field).is_some());
        used.try_for_each(|field| entry.folder(field).map(drop))?;
    }
    Ok(())
}

/// As in the collection, the first entry of a name wins, but the last `current-context`.
pub(super) fn select(files: &[Kubeconfig], context: Option<&str>) -> Result<Settings> {
    let origins = files.iter().map(|file| file.origin.as_str()).collect::<Vec<_>>().join(" and ");
    let find = |part: &'static str, name: &str| {
        let entries = || files.iter().flat_map(|file| file.entries(part));
        entries().find(|(own, _)| own == name).map(|(_, entry)| entry).ok_or_else(|| {
            let names: Vec<String> = entries().map(|(own, _)| own).collect();
            Diagnostic::error(format!("there is no {part} `{name}` in {origins}"))
                .suggest(name, names.iter().map(String::as_str))
        })
    };
    let current = files.iter().rev().find_map(|file| text(&file.content, "current-context"));
    let name = context.map(str::to_owned).or(current).ok_or_else(|| {
        Diagnostic::error(format!("there is no `current-context` in {origins}"))
            .hint("name one with the argument `context`")
    })?;
    let context = find("context", &name)?;
    let cluster = find("cluster", &context.text("cluster").unwrap_or_default())?;
    // A user that is not listed has no credentials; the task's arguments may supply them.
    let user = context.text("user").and_then(|name| find("user", &name).ok());
    let user = user.unwrap_or(Entry { file: context.file, fields: Dict::new() });
    Ok(Settings {
        server: cluster.text("server"),
        server_name: cluster.text("tls-server-name"),
        insecure: cluster.fields.get("insecure-skip-tls-verify").and_then(Value::to_bool),
        authority: cluster.pem("certificate-authority")?,
        certificate: user.pem("client-certificate")?,
        key: user.pem("client-key")?,
        token: user.token()?,
        login: user.text("username").zip(user.text("password")),
        plugin: user.plugin(&cluster)?,
        proxy: cluster.text("proxy-url"),
        impersonation: user.impersonation(),
    })
}

impl Entry<'_> {
    fn text(&self, field: &str) -> Option<String> {
        text(&self.fields, field)
    }

    fn token(&self) -> Result<Option<Material>> {
        let token = self.text("token").map(Ok).or_else(|| self.provided_token()).transpose()?;
        match token {
            Some(token) => Ok(Some(self.inline("token", token.into_bytes()))),
            None => self.path("tokenFile"),
        }
    }

    /// The token that an `auth-provider` has stored.
    fn provided_token(&self) -> Option<Result<String>> {
        let provider = self.fields.get("auth-provider").filter(|it| it.is_truthy())?;
        let stored = provider.get("config").and_then(Value::as_dict).cloned().unwrap_or_default();
        let token = text(&stored, "id-token").or(text(&stored, "access-token"));
        Some(token.filter(|token| !has_expired(token)).ok_or_else(|| {
            self.error("auth-provider", "holds no current token, and stead renews none")
                .hint("run any kubectl command to renew it, or log in with an `exec` program")
        }))
    }

    fn plugin(&self, cluster: &Self) -> Result<Option<Plugin>> {
        let Some(entry) = self.fields.get("exec").filter(|it| it.is_truthy()) else {
            return Ok(None);
        };
        let folder = self.folder("exec")?;
        let command = entry.get("command").and_then(Value::as_str);
        let command = command.ok_or_else(|| self.error("exec", "has no `command`"))?;
        let program = if command.contains('/') { folder.join(command) } else { command.into() };
        let extensions = cluster.fields.get("extensions").map(Value::to_json).unwrap_or_default();
        let own = crate::json::items(&extensions)
            .find(|it| it["name"] == "client.authentication.k8s.io/exec");
        Ok(Some(Plugin {
            entry: entry.to_json(),
            program: program.to_string_lossy().into_owned(),
            cluster_config: own.map(|it| it["extension"].clone()).unwrap_or_default(),
        }))
    }

    fn impersonation(&self) -> Impersonation {
        let texts = |list: &Value| -> Vec<String> {
            list.as_list().into_iter().flatten().map(Value::to_string).collect()
        };
        let extra = self.fields.get("as-user-extra").and_then(Value::as_dict).into_iter().flatten();
        let extra = extra.flat_map(|(name, values)| {
            texts(values).into_iter().map(move |value| (name.to_string(), value))
        });
        Impersonation {
            user: self.text("as"),
            uid: self.text("as-uid"),
            groups: self.fields.get("as-groups").map(texts).unwrap_or_default(),
            extra: extra.collect(),
        }
    }

    /// What is in `{field}-data`, or else in the file that `field` names.
    fn pem(&self, field: &str) -> Result<Option<Material>> {
        let data_field = format!("{field}-data");
        let Some(data) = self.text(&data_field) else { return self.path(field) };
        let data: String = data.split_whitespace().collect();
        let bytes =
            BASE64_STANDARD.decode(data).map_err(|_| self.error(&data_field, "is not base64"))?;
        Ok(Some(self.inline(&data_field, bytes)))
    }

    fn inline(&self, field: &str, bytes: Vec<u8>) -> Material {
        Material::Inline { origin: format!("`{field}` in {}", self.file.origin), bytes }
    }

    fn path(&self, field: &str) -> Result<Option<Material>> {
        let Some(path) = self.text(field) else { return Ok(None) };
        Ok(Some(Material::File(self.folder(field)?.join(path).to_string_lossy().into_owned())))
    }

    /// Where the file or program that `field` names is looked for.
    fn folder(&self, field: &str) -> Result<&Path> {
        self.file.folder.as_deref().ok_or_else(|| {
            self.error(field, "may not name a file of the controller")
                .detail("An inline kubeconfig may have come from a host.")
                .hint("give `kubeconfig` as a path, or put the data itself in it")
        })
    }

    fn error(&self, field: &str, problem: &str) -> Diagnostic {
        let error = Diagnostic::error(format!("`{field}` in {} {problem}", self.file.origin));
        match self.fields.span_of_key(field) {
            Some(span) => error.at(span).without_quote(),
            None => error,
        }
    }
}

fn text(fields: &Dict, name: &str) -> Option<String> {
    fields.get(name).filter(|value| value.is_truthy()).map(Value::to_string)
}

/// Whether `token` is a JSON Web Token whose time is over.
fn has_expired(token: &str) -> bool {
    let expiry = || {
        let claims = BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?;
        serde_json::from_slice::<Json>(&claims).ok()?["exp"].as_u64()
    };
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    expiry().is_some_and(|expiry| expiry < now.as_secs())
}
