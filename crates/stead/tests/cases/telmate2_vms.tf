# VMs in the dialect of Telmate/proxmox 2.9. `later` makes a second set of values, to be applied
# over the first. Conformance also gives this file to OpenTofu and Telmate, whose plans are empty
# only where a file repeats what a clone inherits.

terraform {
  required_providers {
    proxmox = { source = "telmate/proxmox", version = "2.9.14" }
  }
}

provider "proxmox" {}

variable "later" {
  type    = bool
  default = false
}

resource "proxmox_vm_qemu" "clone" {
  vmid            = 201
  name            = "clone"
  desc            = var.later ? "second" : "first"
  target_node     = "pve1"
  clone           = "debian-template"
  tags            = "lab;web"
  qemu_os         = "l26"
  agent           = 1
  cores           = var.later ? 4 : 2
  memory          = 2048
  scsihw          = "virtio-scsi-pci"
  onboot          = true
  clone_wait      = 0
  additional_wait = 0

  ciuser     = "lab"
  ipconfig0  = "ip=198.18.5.2/16,gw=198.18.0.1"
  nameserver = "192.0.2.1"

  disk {
    type    = "scsi"
    storage = "local-lvm"
    size    = var.later ? "20G" : "10G"
    ssd     = 1
    discard = "on"
  }

  network {
    model  = "virtio"
    bridge = "vmbr0"
    tag    = 20
  }
}

resource "proxmox_vm_qemu" "pxe" {
  vmid            = 202
  name            = "pxe"
  target_node     = "pve2"
  pxe             = true
  boot            = "order=virtio0;net0"
  qemu_os         = "l26"
  additional_wait = 0

  disk {
    type     = "virtio"
    storage  = "local-lvm"
    size     = "4G"
    iothread = 1
    cache    = var.later ? "writeback" : "none"
  }

  network {
    model    = "e1000"
    bridge   = "vmbr0"
    firewall = true
  }

  serial {
    id   = 0
    type = "socket"
  }
}
