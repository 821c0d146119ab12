//! Reading and replacing files, where `-` stands for stdin and stdout.

use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use stead_core::{Diagnostic, Result};

use super::Vault;

pub(super) const STDIO: &str = "-";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Access {
    OwnerOnly,
    /// The owner and mode of the file that is replaced.
    AsBefore,
}

impl Vault<'_> {
    pub(super) fn read(&self, file: &Path) -> Result<Vec<u8>> {
        let unreadable = |error| Diagnostic::io("read", file, &error);
        if file != STDIO {
            return std::fs::read(file).map_err(unreadable);
        }
        if self.context.ui.is_interactive() {
            self.context.ui.err("Reading from stdin; end with Ctrl-D.\n");
        }
        let mut bytes = Vec::new();
        std::io::stdin().read_to_end(&mut bytes).map_err(unreadable)?;
        Ok(bytes)
    }

    pub(super) fn write(&self, file: &Path, bytes: &[u8], access: Access) -> Result<()> {
        let unwritable = |error| Diagnostic::io("write", file, &error);
        if file == STDIO {
            return self.context.ui.bytes(bytes).map_err(unwritable);
        }
        let before = file.metadata().ok().filter(std::fs::Metadata::is_file);
        crate::ansible::write_private(file, bytes)?;
        if let Some(before) = before.filter(|_| access == Access::AsBefore) {
            // Only root may give a file away, and the content is in place either way.
            let _ = std::os::unix::fs::chown(file, Some(before.uid()), Some(before.gid()));
            std::fs::set_permissions(file, before.permissions()).map_err(unwritable)?;
        }
        Ok(())
    }
}
