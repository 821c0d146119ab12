# VMs in the dialect of Telmate/proxmox 3.0. `later` makes a second set of values, to be applied
# over the first. Conformance also gives this file to OpenTofu and Telmate, whose plans are empty
# only where a file spells out `cpu`, `power_state` and `startup_shutdown`.

terraform {
  required_providers {
    proxmox = { source = "telmate/proxmox", version = "3.0.2-rc09" }
  }
}

provider "proxmox" {
  pm_parallel = 4
}

variable "later" {
  type    = bool
  default = false
}

resource "proxmox_vm_qemu" "tree" {
  vmid               = 201
  name               = var.later ? "renamed" : "tree"
  description        = "two lines,\nwith é & +%41"
  target_node        = "pve1"
  clone              = "debian-template"
  tags               = var.later ? "web" : "lab;web"
  agent              = 1
  memory             = var.later ? 4096 : 2048
  balloon            = 1024
  scsihw             = "virtio-scsi-single"
  boot               = "order=scsi0"
  start_at_node_boot = true
  power_state        = "running"
  clone_wait         = 0
  additional_wait    = 0
  skip_ipv6          = true

  ciuser       = var.later ? "ops" : "lab"
  cipassword   = "PLACEHOLDER-password"
  ipconfig0    = "ip=198.18.5.2/16,gw=198.18.0.1"
  nameserver   = "192.0.2.1 192.0.2.2"
  searchdomain = "example.test"
  sshkeys      = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA user+a@example.test\n"

  cpu {
    cores = var.later ? 4 : 2

    flags {
      aes  = "on"
      pcid = "off"
    }
  }

  startup_shutdown {
    order = 3
  }

  disks {
    ide {
      ide3 {
        cloudinit {
          storage = "local-lvm"
        }
      }
    }

    scsi {
      scsi0 {
        disk {
          storage    = "local-lvm"
          size       = var.later ? "20G" : 10
          discard    = true
          emulatessd = true
          iothread   = true
        }
      }

      dynamic "scsi1" {
        for_each = var.later ? [1] : []
        content {
          disk {
            storage           = "local-lvm"
            size              = "1536M"
            backup            = false
            mbps_r_concurrent = 12.5
          }
        }
      }
    }
  }

  network {
    id     = 0
    model  = "virtio"
    bridge = "vmbr0"
    tag    = var.later ? null : 20
  }

  serial {
    id = 0
  }
}

resource "proxmox_vm_qemu" "list" {
  vmid            = 202
  name            = "list"
  target_nodes    = ["pve2"]
  bios            = "ovmf"
  machine         = "q35"
  qemu_os         = "l26"
  boot            = "order=virtio0;ide2"
  power_state     = "stopped"
  agent           = 1
  additional_wait = 0

  cpu {
    type    = "qemu64"
    sockets = 2
    numa    = true
    units   = 200
  }

  startup_shutdown {}

  efidisk {
    storage = "local-lvm"
  }

  tpm_state {
    storage = "local-lvm"
  }

  disk {
    slot = "ide2"
    type = "cdrom"
  }

  disk {
    slot      = "virtio0"
    storage   = "local-lvm"
    size      = "4G"
    format    = "raw"
    cache     = var.later ? "writeback" : "directsync"
    replicate = true
  }

  network {
    id       = 0
    model    = "e1000"
    bridge   = "vmbr0"
    macaddr  = "02:00:00:00:00:0a"
    firewall = true
  }

  dynamic "network" {
    for_each = var.later ? [] : [1]
    content {
      id        = 3
      model     = "virtio"
      bridge    = "vmbr0"
      mtu       = 1400
      queues    = 2
      rate      = 12
      link_down = true
    }
  }

  usbs {
    usb0 {
      spice {
        usb3 = true
      }
    }
  }

  smbios {
    serial = "ds=nocloud,a"
  }

  rng {}

  vga {
    type   = "qxl"
    memory = 32
  }
}

resource "proxmox_cloud_init_disk" "seed" {
  name      = "seed"
  pve_node  = "pve1"
  storage   = "local"
  meta_data = "instance-id: seed\n"
  user_data = "#cloud-config\nhostname: ${var.later ? "b" : "a"}\n"
}

output "address" {
  value = proxmox_vm_qemu.tree.default_ipv4_address
}
