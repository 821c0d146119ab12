//! A stand-in for a Proxmox VE cluster.
