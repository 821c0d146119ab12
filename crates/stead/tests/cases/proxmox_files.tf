# Files, the newer VM resources, the rarer devices and the data sources that list them. `later`
# makes a second set of values. Conformance also gives this file to OpenTofu and bpg.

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

resource "proxmox_virtual_environment_file" "raw" {
  node_name    = "pve1"
  datastore_id = "local"

  source_raw {
    file_name = "raw.iso"
    data      = var.later ? "second" : "first"
    resize    = var.later ? 4096 : 2048
  }
}

resource "proxmox_virtual_environment_file" "local" {
  node_name    = "pve1"
  datastore_id = "local"
  content_type = "iso"

  source_file {
    path      = "main.tf"
    file_name = "local.iso"
  }
}

resource "proxmox_download_file" "image" {
  node_name    = "pve1"
  datastore_id = "local"
  content_type = "import"
  url          = "https://images.example.test/cloud.qcow2"
}

resource "proxmox_virtual_environment_download_file" "installer" {
  node_name      = "pve1"
  datastore_id   = "local"
  content_type   = "iso"
  url            = "https://images.example.test/installer-${var.later ? 2 : 1}.iso"
  file_name      = "installer.iso"
  upload_timeout = 60
}

resource "proxmox_virtual_environment_vm" "devices" {
  vm_id     = 201
  node_name = "pve1"
  started   = false

  cpu {
    cores = 2
    numa  = true
  }

  disk {
    interface   = "scsi0"
    size        = 20
    import_from = proxmox_download_file.image.id
  }

  network_device {}

  numa {
    device    = "numa0"
    cpus      = "0-1"
    memory    = 512
    hostnodes = "0"
  }

  audio_device {
    driver = "spice"
  }

  rng {
    source = "/dev/urandom"
  }

  smbios {
    manufacturer = "stead, ltd"
    serial       = var.later ? "2" : "1"
    uuid         = "4f0b5a52-7c3e-4c8e-9d21-0a6b1c2d3e4f"
  }

  watchdog {
    enabled = true
    action  = var.later ? "reset" : "pause"
  }
}

resource "proxmox_vm" "plain" {
  id        = 202
  node_name = "pve1"
  name      = "plain"
  tags      = var.later ? ["a"] : ["a", "b"]

  cpu   = { cores = var.later ? 4 : 2, type = "host", flags = ["+aes"] }
  vga   = { type = "std", memory = 32 }
  rng   = { source = "/dev/urandom" }
  cdrom = { ide2 = { file_id = proxmox_virtual_environment_file.local.id } }
}

resource "proxmox_cloned_vm" "clone" {
  id        = 203
  node_name = "pve1"
  name      = "clone"
  started   = false

  clone   = { source_vm_id = 9000 }
  memory  = { size = var.later ? 2048 : 1024 }
  network = { net0 = { bridge = "vmbr0", model = "virtio", tag = 7 } }
  disk    = { scsi0 = { size_gb = var.later ? 12 : 10 } }
}

data "proxmox_virtual_environment_vms" "templates" {
  filter {
    name   = "template"
    values = [true]
  }
}

data "proxmox_virtual_environment_vm" "template" {
  node_name = "pve1"
  vm_id     = 9000
}

data "proxmox_vm" "template" {
  node_name = "pve1"
  id        = 9000
}

data "proxmox_file" "local" {
  node_name    = "pve1"
  datastore_id = "local"
  content_type = "iso"
  file_name    = proxmox_virtual_environment_file.local.file_name
}

data "proxmox_files" "images" {
  node_name       = "pve1"
  datastore_id    = "local"
  content_type    = "import"
  file_name_regex = "^cloud"
  depends_on      = [proxmox_download_file.image]
}

# Each tool's plan is empty only if it finds the same as the other.
output "found" {
  value = [
    data.proxmox_virtual_environment_vms.templates.vms,
    data.proxmox_virtual_environment_vm.template,
    data.proxmox_vm.template,
    data.proxmox_file.local,
    data.proxmox_files.images,
  ]
}
