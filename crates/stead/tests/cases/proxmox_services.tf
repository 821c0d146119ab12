# To go with proxmox_settings.tf: what needs root's password, an authority, disks or a package server.

resource "proxmox_acme_account" "lab" {
  name      = "lab"
  contact   = "${local.comment}@example.test"
  directory = "https://acme.example.test/directory"
  tos       = "https://acme.example.test/terms"
}

resource "proxmox_acme_certificate" "node" {
  node_name = "pve1"
  account   = proxmox_acme_account.lab.name
  domains   = [{ domain = "pve1.example.test", plugin = proxmox_acme_dns_plugin.dns.plugin }]
}

resource "proxmox_apt_standard_repository" "free" {
  node   = "pve1"
  handle = "no-subscription"
}

resource "proxmox_apt_repository" "paid" {
  node      = "pve1"
  file_path = "/etc/apt/sources.list.d/pve-enterprise.sources"
  index     = 0
  enabled   = !var.later
}

resource "proxmox_node_disk_zfs" "tank" {
  node_name = "pve1"
  name      = "tank"
  raidlevel = "mirror"
  devices   = ["/dev/sdb", "/dev/sdc"]
}

resource "proxmox_sdn_fabric_openfabric" "mesh" {
  id             = "mesh"
  ip_prefix      = "192.0.2.0/24"
  hello_interval = var.later ? null : 3
}

resource "proxmox_sdn_fabric_node_openfabric" "first" {
  fabric_id       = proxmox_sdn_fabric_openfabric.mesh.id
  node_id         = "pve1"
  ip              = var.later ? "192.0.2.2" : "192.0.2.1"
  interface_names = ["ens2"]
}

resource "proxmox_sdn_applier" "all" {
  depends_on = [proxmox_sdn_fabric_node_openfabric.first, proxmox_sdn_fabric_node_ospf.first, proxmox_sdn_zone_evpn.evpn]
}

resource "proxmox_sdn_fabric_ospf" "area" {
  id        = "area"
  area      = "1"
  ip_prefix = "198.51.100.0/24"
}

resource "proxmox_sdn_fabric_node_ospf" "first" {
  fabric_id       = proxmox_sdn_fabric_ospf.area.id
  node_id         = "pve2"
  ip              = "198.51.100.1"
  interface_names = var.later ? ["ens3", "ens4"] : ["ens3"]
}

resource "proxmox_storage_cifs" "windows" {
  id       = "windows"
  server   = "192.0.2.9"
  share    = "pve"
  username = "ann"
  password = "PLACEHOLDER-password"
  content  = var.later ? ["iso", "backup"] : ["iso"]
}

resource "proxmox_storage_pbs" "backups" {
  id        = "backups"
  server    = "192.0.2.10"
  datastore = "main"
  username  = "ann@pbs"
  password  = "PLACEHOLDER-password"
}

resource "proxmox_storage_lvm" "thick" {
  id           = "thick"
  volume_group = "pve"
  nodes        = var.later ? ["pve1", "pve2"] : ["pve1"]
}

resource "proxmox_storage_zfspool" "pool" {
  id             = "pool"
  zfs_pool       = proxmox_node_disk_zfs.tank.name
  content        = ["images"]
  thin_provision = var.later
}

resource "proxmox_virtual_environment_vm" "mirrored" {
  vm_id     = 301
  node_name = "pve1"
  started   = false
  disk {
    datastore_id = proxmox_storage_zfspool.pool.id
    interface    = "scsi0"
    file_format  = "raw"
  }
}

resource "proxmox_replication" "mirror" {
  id       = "${proxmox_virtual_environment_vm.mirrored.vm_id}-0"
  target   = "pve2"
  type     = "local"
  schedule = var.later ? "*/30" : "*/10"
}
