# Containers and a pool in the dialect of Telmate/proxmox 3.0.2-rc09. `later` makes a second set of
# values, to be applied over the first. Conformance also gives this file to OpenTofu and Telmate.

terraform {
  required_providers {
    proxmox = { source = "telmate/proxmox", version = "3.0.2-rc09" }
  }
}

provider "proxmox" {}

variable "later" {
  type    = bool
  default = false
}

resource "proxmox_pool" "lab" {
  poolid  = "lab"
  comment = var.later ? "second" : "first"
}

resource "proxmox_lxc" "classic" {
  vmid            = 201
  target_node     = "pve1"
  hostname        = var.later ? "renamed" : "classic"
  ostemplate      = "local:vztmpl/debian.tar.zst"
  password        = "a password"
  ssh_public_keys = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA lab\n"
  unprivileged    = true
  start           = true
  onboot          = true
  cores           = var.later ? 4 : 2
  memory          = 1024
  swap            = 256
  nameserver      = "192.0.2.53"
  tags            = "db;lab"

  features {
    nesting = true
  }

  rootfs {
    storage = "local-lvm"
    size    = var.later ? "6G" : "4G"
  }

  mountpoint {
    key     = "0"
    slot    = 0
    storage = "local-lvm"
    mp      = "/srv/data"
    size    = "2G"
  }

  network {
    name   = "eth0"
    bridge = "vmbr0"
    ip     = var.later ? "192.0.2.11/24" : "192.0.2.10/24"
    gw     = "192.0.2.1"
  }
}
