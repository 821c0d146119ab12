# VMs that use every supported attribute which a token may set. `later` makes a second set of
# values, to be applied over the first. Conformance also gives this file to OpenTofu and bpg.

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
  key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"
}

resource "proxmox_virtual_environment_vm" "bare_clone" {
  vm_id     = 201
  name      = "bare"
  node_name = "pve1"

  clone {
    vm_id = 9000
  }

  initialization {
    ip_config {
      ipv4 {
        address = "dhcp"
      }
    }
  }
}

resource "proxmox_virtual_environment_vm" "full_clone" {
  vm_id           = 202
  name            = var.later ? "renamed" : "full"
  description     = "two lines,\nwith é & +%41\n"
  node_name       = "pve1"
  tags            = var.later ? ["web"] : ["web", "lab"]
  on_boot         = false
  stop_on_destroy = true

  clone {
    vm_id = 9000
  }

  agent {
    enabled = true
    trim    = true
  }

  cpu {
    cores = var.later ? 4 : 2
    type  = "host"
  }

  memory {
    dedicated = 2048
    floating  = var.later ? 1024 : 0
  }

  disk {
    interface = "scsi0"
    size      = var.later ? 20 : 10
    discard   = "on"
    ssd       = true
  }

  dynamic "disk" {
    for_each = var.later ? ["scsi1"] : []
    content {
      interface = disk.value
      size      = 2
      backup    = false
    }
  }

  network_device {
    bridge  = "vmbr0"
    vlan_id = var.later ? null : 20
  }

  initialization {
    dns {
      domain  = "example.test"
      servers = ["192.0.2.1", "192.0.2.2"]
    }

    ip_config {
      ipv4 {
        address = "198.18.5.2/16"
        gateway = "198.18.0.1"
      }
    }

    user_account {
      username = var.later ? "ops" : "lab"
      password = "PLACEHOLDER-password"
      keys     = ["${local.key} user+a@example.test", "${local.key} a comment: with spaces"]
    }
  }
}

resource "proxmox_virtual_environment_vm" "linked_clone" {
  vm_id           = 203
  name            = "linked"
  node_name       = "pve1"
  started         = var.later
  stop_on_destroy = true

  clone {
    vm_id = 9000
    full  = false
  }
}

resource "proxmox_virtual_environment_vm" "other_node" {
  vm_id     = 204
  name      = "far"
  node_name = "pve2"
  started   = false

  clone {
    vm_id        = 9000
    node_name    = "pve1"
    datastore_id = "local-lvm"
  }
}

resource "proxmox_virtual_environment_vm" "empty" {
  vm_id     = 205
  node_name = "pve1"
  started   = false

  network_device {}
}

resource "proxmox_virtual_environment_vm" "from_nothing" {
  vm_id         = 206
  name          = "scratch"
  node_name     = "pve1"
  started       = false
  bios          = "ovmf"
  machine       = "q35"
  scsi_hardware = "virtio-scsi-single"
  tablet_device = var.later
  hotplug       = "usb,disk"
  boot_order    = ["virtio0", "ide3"]

  operating_system {
    type = "l26"
  }

  cpu {
    sockets = 2
    numa    = true
    flags   = ["+aes"]
    limit   = 1.5
    units   = 200
  }

  efi_disk {
    type              = "4m"
    pre_enrolled_keys = true
  }

  tpm_state {
    version = "v2.0"
  }

  disk {
    interface = "virtio0"
    iothread  = true
    cache     = var.later ? "writeback" : "none"
    aio       = "threads"
  }

  disk {
    interface = "sata0"
    size      = 1
    serial    = "DATA1"
    replicate = false

    speed {
      read = 100
    }
  }

  cdrom {
    file_id = "none"
  }

  network_device {
    model       = "e1000"
    mac_address = "02:00:00:00:00:0A"
    firewall    = true
  }

  dynamic "network_device" {
    for_each = var.later ? [] : [1]
    content {
      mtu          = 1400
      queues       = 2
      rate_limit   = 12.5
      disconnected = true
    }
  }

  serial_device {}

  vga {
    type = "serial0"
  }

  startup {
    order    = 3
    up_delay = var.later ? 60 : 30
  }

  usb {
    host = "spice"
    usb3 = true
  }

  initialization {
    interface = "ide0"

    ip_config {
      ipv4 {
        address = "dhcp"
      }
      ipv6 {
        address = "auto"
      }
    }
  }
}

resource "proxmox_virtual_environment_vm" "template" {
  vm_id     = 207
  name      = "own-template"
  node_name = "pve1"
  template  = true
  started   = false

  disk {
    interface = "scsi0"
    size      = 1
  }

  network_device {}
}

resource "proxmox_virtual_environment_vm" "of_own_template" {
  vm_id     = 208
  node_name = "pve1"
  started   = false

  clone {
    vm_id = proxmox_virtual_environment_vm.template.vm_id
  }
}

output "addresses" {
  value = proxmox_virtual_environment_vm.full_clone.ipv4_addresses
}
