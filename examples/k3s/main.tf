terraform {
  required_providers {
    proxmox = {
      source  = "bpg/proxmox"
      version = "~> 0.114"
    }
  }
}

# Reads PROXMOX_VE_ENDPOINT, PROXMOX_VE_API_TOKEN and PROXMOX_VE_INSECURE.
provider "proxmox" {}

locals {
  key_files = [for path in var.ssh_public_key_files : pathexpand(path)]
  ssh_keys  = [for path in local.key_files : trimspace(file(path)) if fileexists(path)]
}

resource "proxmox_virtual_environment_vm" "guest" {
  for_each = var.guests

  name            = each.key
  node_name       = var.node
  tags            = ["k3s", "k3s-${each.value.role}"]
  stop_on_destroy = true

  clone {
    vm_id = var.template_id
  }

  agent {
    enabled = true
  }

  cpu {
    cores = each.value.cores
  }

  memory {
    dedicated = each.value.memory_mb
  }

  disk {
    datastore_id = var.datastore
    interface    = "scsi0"
    size         = each.value.disk_gb
  }

  network_device {
    bridge = var.bridge
  }

  initialization {
    datastore_id = var.datastore

    ip_config {
      ipv4 {
        address = "dhcp"
      }
    }

    user_account {
      username = "lab"
      keys     = local.ssh_keys
    }
  }
}

output "addresses" {
  description = "The address of each guest's first interface after loopback."
  value       = { for name, vm in proxmox_virtual_environment_vm.guest : name => vm.ipv4_addresses[1][0] }
}
