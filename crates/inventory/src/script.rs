//! Programs that print an inventory as JSON.

use std::path::Path;
use std::process::{Command, Stdio};

use stead_core::{Diagnostic, Result, Source};
use stead_module::Listing;
use stead_template::{Dict, Value, yaml};

use crate::Reader;

impl Reader<'_> {
    pub(crate) fn run_script(&self, path: &Path) -> Result<Listing> {
        let mut listing = Listing::default();
        let mut groups = self.ask(path, &["--list"], &mut listing)?;
        let meta = groups.remove("_meta");
        for (name, body) in &groups {
            add_group(&mut listing, &name.to_string(), body)?;
        }
        let hostvars = meta.as_ref().map(|meta| {
            let hostvars = meta.get("hostvars").and_then(Value::as_dict);
            hostvars.ok_or_else(|| Diagnostic::error("`_meta.hostvars` must be a mapping"))
        });
        let hostvars = hostvars.transpose()?;
        for host in listing.hosts.keys().cloned().collect::<Vec<_>>() {
            self.cancel.check()?;
            let vars = match hostvars.map(|all| all.get(&host)) {
                None => self.ask(path, &["--host", &host], &mut listing)?,
                Some(None) => continue,
                Some(Some(vars)) => mapping(vars, &format!("the variables of `{host}`"))?,
            };
            *listing.host(&host) = vars;
        }
        Ok(listing)
    }

    fn ask(&self, path: &Path, args: &[&str], listing: &mut Listing) -> Result<Dict> {
        let output = (Command::new(path).args(args).envs(self.env.iter()).stdin(Stdio::inherit()))
            .output()
            .map_err(|error| Diagnostic::io("run", path, &error))?;
        let complaint = String::from_utf8_lossy(&output.stderr).trim_end().to_owned();
        let with_complaint =
            |found: Diagnostic| if complaint.is_empty() { found } else { found.detail(&complaint) };
        if !output.status.success() {
            return Err(with_complaint(Diagnostic::error(format!(
                "it ended with {}",
                output.status
            ))));
        } else if !complaint.is_empty() {
            let text = format!("the inventory script {} wrote to stderr", path.display());
            listing.warnings.push(with_complaint(Diagnostic::warning(text)));
        }
        let source = Source::decode(Path::new("its output"), output.stdout)?;
        if source.text().trim().is_empty() && args.len() > 1 {
            return Ok(Dict::new());
        }
        if let Err(error) = serde_json::from_str::<serde_json::Value>(source.text()) {
            return Err(with_complaint(Diagnostic::error(format!(
                "its output is not JSON: {error}"
            ))));
        }
        // On one long line, any message would quote all hosts' passwords.
        let name = format!("the output of {}", path.display());
        let unquoted = Source::secret(name, source.text());
        mapping(&yaml::load_unmasked(&unquoted, self.vault)?, "its output")
    }
}

fn add_group(listing: &mut Listing, name: &str, body: &Value) -> Result<()> {
    listing.group(name);
    let names = |part: &str, value: Option<&Value>| match value {
        None => Ok(Vec::new()),
        Some(Value::List(names)) => Ok(names.iter().map(ToString::to_string).collect()),
        Some(other) => {
            Err(Diagnostic::error(format!("`{name}.{part}` must be a list, not {}", other.kind())))
        }
    };
    let is_group = ["hosts", "vars", "children"].iter().any(|part| body.get(part).is_some());
    // In the oldest form, a group is a list of hosts, and a host is a mapping of variables.
    let (hosts, vars) = match body {
        Value::Dict(_) if is_group => (names("hosts", body.get("hosts"))?, body.get("vars")),
        Value::Dict(_) => (vec![name.to_owned()], Some(body)),
        _ => (names("hosts", Some(body))?, None),
    };
    for host in hosts {
        listing.add_to_group(name, &host);
    }
    for child in names("children", body.get("children"))? {
        listing.add_child(name, &child);
    }
    if let Some(vars) = vars {
        listing.group(name).vars = mapping(vars, &format!("`{name}.vars`"))?;
    }
    Ok(())
}

fn mapping(value: &Value, what: &str) -> Result<Dict> {
    let error = || Diagnostic::error(format!("{what} must be a mapping, not {}", value.kind()));
    value.as_dict().cloned().ok_or_else(error)
}
