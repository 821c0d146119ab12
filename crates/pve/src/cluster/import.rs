//! Disks made from images that are stored as `iso`. The API takes those only as a path, and only
//! from root@pam; everyone else has to run `qm` on the node.

use stead_core::{Diagnostic, Result};
use stead_pve_api::{Loose, path};

use super::{Cluster, Job, Vm};
use crate::{Edit, Want};

impl Edit {
    pub(super) fn iso_image(&self) -> Option<String> {
        let image = self.alone(self.after.text()?).property(&self.option, "import-from")?;
        image.contains(":iso/").then_some(image)
    }
}

impl Cluster {
    /// Carries out the imports that need a shell, and gives the edits that are left for the API.
    pub(super) fn import_images(
        &self,
        vm: &Vm,
        edits: &[Edit],
        job: &Job<'_>,
    ) -> Result<Vec<Edit>> {
        let (node, mut rest) = (&vm.state.node, Vec::new());
        for edit in edits {
            let Some((image, text)) = edit.iso_image().zip(edit.after.text()) else {
                rest.push(edit.clone());
                continue;
            };
            let storage = image.split(':').next().unwrap_or_default();
            let found =
                self.client.get(&path!["nodes", node, "storage", storage, "content", image]);
            let file = found?["path"].text();
            let file = file.ok_or_else(|| Diagnostic::error(format!("{image} has no path")))?;
            let text =
                text.replace(&format!("import-from={image}"), &format!("import-from={file}"));
            job.watcher.progress(&format!("importing {image}"));
            if self.client.is_root() {
                rest.push(Edit { after: Want::Set(text), ..edit.clone() });
            } else {
                let (id, option) = (vm.id.to_string(), format!("--{}", edit.option));
                job.watcher.run_on_node(node, &["qm", "set", &id, &option, &text])?;
            }
        }
        Ok(rest)
    }
}
