# Containers. `later` makes a second set of values, to be applied over the first. Conformance also
# gives this file to OpenTofu and bpg.

terraform {
  required_providers {
    proxmox = { source = "bpg/proxmox" }
  }
}

provider "proxmox" {}

variable "later" {
  type    = bool
  default = false
}

locals {
  template = "local:vztmpl/debian.tar.zst"
}

resource "proxmox_virtual_environment_container" "full" {
  vm_id         = 201
  node_name     = "pve1"
  description   = var.later ? "second\n" : "two lines,\nwith é & +%41\n"
  tags          = var.later ? ["db", "lab"] : ["lab"]
  unprivileged  = true
  start_on_boot = var.later

  operating_system {
    template_file_id = local.template
    type             = "debian"
  }

  cpu {
    cores = var.later ? 4 : 2
    units = 200
  }

  memory {
    dedicated = var.later ? 2048 : 1024
    swap      = 256
  }

  console {
    tty_count = 3
    type      = "console"
  }

  features {
    nesting = true
  }

  startup {
    order    = 3
    up_delay = var.later ? 20 : 10
  }

  disk {
    datastore_id  = "local-lvm"
    size          = var.later ? 6 : 4
    mount_options = ["noatime"]
  }

  mount_point {
    volume = "local-lvm"
    size   = "2G"
    path   = "/srv/data"
    backup = true
  }

  network_interface {
    name     = "eth0"
    firewall = var.later
  }

  network_interface {
    name        = "eth1"
    mac_address = "02:00:00:00:00:01"
    vlan_id     = 7
    mtu         = 1400
  }

  initialization {
    hostname = var.later ? "renamed" : "full"

    dns {
      domain  = "example.test"
      servers = ["192.0.2.53", "192.0.2.54"]
    }

    ip_config {
      ipv4 {
        address = "dhcp"
      }
    }

    ip_config {
      ipv4 {
        address = var.later ? "192.0.2.11/24" : "192.0.2.10/24"
        gateway = "192.0.2.1"
      }
    }

    user_account {
      password = "a password"
      keys     = ["ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA lab"]
    }
  }
}

resource "proxmox_virtual_environment_container" "base" {
  vm_id        = 202
  node_name    = "pve1"
  template     = true
  started      = false
  unprivileged = true

  operating_system {
    template_file_id = local.template
    type             = "debian"
  }

  disk {
    datastore_id = "local-lvm"
  }

  initialization {
    hostname = "base"
  }
}

resource "proxmox_virtual_environment_container" "clone" {
  vm_id     = 203
  node_name = "pve1"
  started   = var.later

  clone {
    vm_id = proxmox_virtual_environment_container.base.vm_id
  }

  memory {
    dedicated = 768
  }

  initialization {
    hostname = "clone"
  }
}

data "proxmox_virtual_environment_containers" "tagged" {
  tags       = ["lab"]
  depends_on = [proxmox_virtual_environment_container.full]
}

data "proxmox_virtual_environment_container" "base" {
  node_name = "pve1"
  vm_id     = proxmox_virtual_environment_container.base.vm_id
}

output "found" {
  value = [data.proxmox_virtual_environment_containers.tagged.containers, data.proxmox_virtual_environment_container.base.name]
}
