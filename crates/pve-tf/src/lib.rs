//! Proxmox VE as a Terraform provider.
