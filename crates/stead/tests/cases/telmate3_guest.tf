# An addition to `telmate3_containers.tf`. Telmate replaces this resource after every apply of its
# own, so conformance only has stead take it over.

resource "proxmox_lxc_guest" "modern" {
  guest_id     = 202
  name         = "modern"
  target_node  = "pve1"
  unprivileged = true
  password     = "a password"
  memory       = var.later ? 2048 : 1024
  power_state  = var.later ? "running" : "stopped"

  template {
    storage = "local"
    file    = "debian.tar.zst"
  }

  cpu {
    cores = 2
  }

  features {
    unprivileged {
      nesting = true
    }
  }

  root_mount {
    storage = "local-lvm"
    size    = "4G"

    options {
      no_atime = true
    }
  }

  mount {
    slot       = "mp1"
    storage    = "local-lvm"
    size       = var.later ? "2G" : "1G"
    guest_path = "/srv"
  }

  network {
    id        = "net0"
    name      = "eth0"
    bridge    = "vmbr0"
    ipv4_dhcp = true
  }
}
