//! Proxmox VE guests and their reconciler.
