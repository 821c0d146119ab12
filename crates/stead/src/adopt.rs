//! `stead adopt`: Terraform files for guests that were made by hand.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fmt::Write as _;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use stead_core::{Diagnostic, Diagnostics, Result};
use stead_infra::InstanceAddr;
use stead_pve::{Cluster, GuestKind};
use stead_pve_api::{Mode, VmId};

use crate::context::Context;
use crate::project::Project;
use crate::tofu::{Root, guests_in};

const PROVIDER: &str = r#"terraform {
  required_providers {
    proxmox = {
      source = "bpg/proxmox"
    }
  }
}

# Reads PROXMOX_VE_ENDPOINT and PROXMOX_VE_API_TOKEN.
provider "proxmox" {}
"#;

/// Write .tf files for existing guests, and import them. The cluster is only read.
#[derive(clap::Parser)]
#[command(group = clap::ArgGroup::new("guests").required(true).multiple(true))]
struct Flags {
    /// The project's folder, which is made if it is missing
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// These guests
    #[arg(long, group = "guests", value_delimiter = ',', value_name = "VMID")]
    id: Vec<VmId>,
    /// The guests in these pools
    #[arg(long, group = "guests", value_delimiter = ',')]
    pool: Vec<String>,
    /// The guests with one of these tags
    #[arg(long, group = "guests", value_delimiter = ',')]
    tag: Vec<String>,
}

struct Found {
    id: VmId,
    kind: GuestKind,
    node: String,
    name: Option<String>,
}

pub(crate) fn run(args: Vec<OsString>, context: &Context) -> ExitCode {
    context.ui.run("stead adopt", args, |flags| adopt(&flags, context))
}

fn adopt(flags: &Flags, context: &Context) -> Result<ExitCode, Diagnostics> {
    stead_core::fs::make_folder(&flags.dir)?;
    let project = Project::open(&flags.dir, Mode::ReadOnly, context.cancel_on_signals())?;
    let (root, context) = (project.root().unwrap_or(Root::at(&flags.dir)), &project.context);
    let cluster = Cluster::new(project.client(None)?);
    let mut found = select(flags, &cluster)?;
    let managed = guests_in(&root.read_state(context)?)?;
    found.retain(|new| managed.iter().all(|(_, guest)| guest.vmid != new.id));
    if found.is_empty() {
        context.ui.out("All of these guests are in the state already.\n");
        return Ok(ExitCode::SUCCESS);
    }

    let mut draft = Draft(Vec::new());
    if project.terraform.is_none() {
        draft.create(&root.dir.join("providers.tf"), PROVIDER)?;
    }
    let (imports, addresses) =
        import_blocks(&found, root.resource_names(context)?.into_iter().collect())?;
    let stem = free_stem(root.dir);
    draft.create(&root.dir.join(format!("{stem}_imports.tf")), &imports)?;
    let ignored = |id: &str| {
        let guest = found.iter().find(|it| id == format!("{}/{}", it.node, it.id));
        let vm = guest.and_then(|it| cluster.survey(it.kind, it.id).ok()?);
        vm.map(|vm| stead_pve_tf::Guest::misread_by_upstream(&vm)).unwrap_or_default()
    };
    root.generate(&format!("{stem}.tf"), &ignored, context)?;
    draft.0.push(root.dir.join(format!("{stem}.tf")));
    let is_imported = root.import(addresses, context)?;
    for path in std::mem::take(&mut draft.0) {
        context.ui.out(&format!("Wrote {}.\n", path.display()));
    }
    context.ui.out(&if is_imported {
        format!("Adopted {} guests. They are in the state, and none was changed.\n", found.len())
    } else {
        "Importing them would also change something, so they are not in the state yet. See `stead plan`.\n".into()
    });
    Ok(ExitCode::SUCCESS)
}

fn select(flags: &Flags, cluster: &Cluster) -> Result<Vec<Found>> {
    let missing = |what: String| cluster.client().explain_missing(Diagnostic::error(what));
    for id in &flags.id {
        cluster.find_by_id(*id)?.ok_or_else(|| missing(format!("there is no guest {id}")))?;
    }
    let mut found = Vec::new();
    for guest in cluster.all_guests()? {
        let is_named = flags.id.contains(&guest.id)
            || guest.pool.as_ref().is_some_and(|it| flags.pool.contains(it));
        if !is_named && flags.tag.is_empty() {
            continue;
        }
        let listed = cluster.listed_on(guest.kind, &guest.node)?.get(&guest.id).cloned();
        let is_asked = |tag: &String| flags.tag.iter().any(|it| it.eq_ignore_ascii_case(tag));
        if is_named || listed.as_ref().is_some_and(|it| it.tags.iter().any(is_asked)) {
            found.push(Found {
                id: guest.id,
                kind: guest.kind,
                node: guest.node,
                name: listed.and_then(|it| it.name),
            });
        }
    }
    if found.is_empty() {
        Err(missing("no guest is in such a pool or has such a tag".into()))
    } else {
        Ok(found)
    }
}

fn import_blocks(
    guests: &[Found],
    mut taken: BTreeSet<String>,
) -> Result<(String, Vec<InstanceAddr>)> {
    let mut text = "# These can go once the guests are in the state.\n".to_owned();
    let mut addresses = Vec::new();
    for Found { id, kind, node, name } in guests {
        let name = name.as_deref().unwrap_or("guest").to_lowercase();
        let mut name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        if !name.starts_with(|c: char| c.is_ascii_alphabetic()) {
            name.insert_str(0, "guest_");
        }
        while !taken.insert(name.clone()) {
            let _ = write!(name, "_{id}");
        }
        let address = format!("{}.{name}", stead_pve_tf::Guest::resource_type(*kind));
        let id = stead_infra::quote(&format!("{node}/{id}"));
        let _ = write!(text, "\nimport {{\n  to = {address}\n  id = {id}\n}}\n");
        addresses.push(address.parse()?);
    }
    Ok((text, addresses))
}

fn free_stem(dir: &Path) -> String {
    let is_free = |stem: &String| {
        [".tf", "_imports.tf"].iter().all(|end| !dir.join(format!("{stem}{end}")).exists())
    };
    let numbered = (2..u16::MAX).map(|number| format!("adopted_{number}"));
    std::iter::once("adopted".to_owned()).chain(numbered).find(is_free).unwrap_or_default()
}

/// New files, which a failure removes: half of them would break every later plan.
struct Draft(Vec<PathBuf>);

impl Draft {
    fn create(&mut self, path: &Path, text: &str) -> Result<()> {
        let failed = |error| Diagnostic::io("write", path, &error);
        let mut file = std::fs::File::create_new(path).map_err(failed)?;
        self.0.push(path.to_owned());
        file.write_all(text.as_bytes()).map_err(failed)
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        for path in &self.0 {
            let _ = std::fs::remove_file(path);
        }
    }
}
