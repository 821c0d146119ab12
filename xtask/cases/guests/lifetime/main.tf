terraform {
  required_providers {
    proxmox = { source = "bpg/proxmox" }
  }
}

variable "started" {
  type    = bool
  default = true
}

resource "proxmox_virtual_environment_vm" "vm" {
  name      = "keeper.lab.test"
  node_name = "pve1"
  started   = var.started

  clone {
    vm_id = 9000
  }

  agent {
    enabled = true
  }

  initialization {
    ip_config {
      ipv4 {
        address = "192.0.2.50/24"
        gateway = "192.0.2.1"
      }
    }

    user_account {
      username = "ops"
      keys     = [trimspace(file("key.pub"))]
    }
  }
}

output "address" {
  value = try(proxmox_virtual_environment_vm.vm.ipv4_addresses[1][0], "")
}
