//! Proxmox VE modules and inventory for playbooks.
