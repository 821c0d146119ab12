//! Choosing a cluster and a user from kubeconfig files.

use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use stead_core::{Diagnostic, Result};
use stead_template::{Dict, Value};

use super::{Material, Settings};

/// Entries that would change who we are or how we connect, if they were passed over.
const UNSUPPORTED: &[&str] =
    &["exec", "auth-provider", "as", "as-uid", "as-groups", "as-user-extra", "proxy-url"];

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

    /// The names and entries of the list of each `part`: `cluster`, `user` or `context`.
    fn entries<'a>(&'a self, part: &'a str) -> impl Iterator<Item = (String, Entry<'a>)> {
        let list = self.content.get(&format!("{part}s")).and_then(Value::as_list);
        list.into_iter().flatten().filter_map(move |item| {
            let fields = item.get(part).and_then(Value::as_dict).cloned().unwrap_or_default();
            Some((item.get("name")?.to_string(), Entry { file: self, fields }))
        })
    }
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
    cluster.refuse_unsupported()?;
    user.refuse_unsupported()?;
    let token = user.text("token").map(|token| user.inline("token", token.into_bytes()));
    Ok(Settings {
        server: cluster.text("server"),
        server_name: cluster.text("tls-server-name"),
        insecure: cluster.fields.get("insecure-skip-tls-verify").and_then(Value::to_bool),
        authority: cluster.pem("certificate-authority")?,
        certificate: user.pem("client-certificate")?,
        key: user.pem("client-key")?,
        token: if token.is_some() { token } else { user.path("tokenFile")? },
        login: user.text("username").zip(user.text("password")),
    })
}

impl Entry<'_> {
    fn text(&self, field: &str) -> Option<String> {
        text(&self.fields, field)
    }

    fn refuse_unsupported(&self) -> Result<()> {
        let used = UNSUPPORTED.iter().find(|field| self.text(field).is_some());
        used.map_or(Ok(()), |field| Err(self.error(field, "is not supported yet")))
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
        let folder = self.file.folder.as_ref().ok_or_else(|| {
            self.error(field, "may not name a file of the controller")
                .detail("An inline kubeconfig may have come from a host.")
                .hint("give `kubeconfig` as a path, or put the data itself in it")
        })?;
        Ok(Some(Material::File(folder.join(path).to_string_lossy().into_owned())))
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
