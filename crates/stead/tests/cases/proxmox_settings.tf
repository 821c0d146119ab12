# The rarer objects, and the settings of nodes. `later` makes a second set of values, to be applied
# over the first. Conformance also gives this file to OpenTofu and bpg.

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
  comment = var.later ? "second" : "first"
}

resource "proxmox_realm_openid" "login" {
  query_userinfo = true

  realm      = "login"
  issuer_url = "https://login.example.test"
  client_id  = "pve"
  client_key = "PLACEHOLDER-key"
  comment    = var.later ? null : "first"
  autocreate = var.later
}

resource "proxmox_storage_nfs" "share" {
  id      = "share"
  server  = "nas.example.test"
  export  = "/export"
  content = var.later ? ["iso", "backup"] : ["backup"]
  disable = true

  backups {
    keep_daily = var.later ? 7 : 3
  }
}

resource "proxmox_storage_lvmthin" "thin" {
  id           = "thin"
  volume_group = "data"
  thin_pool    = "pool"
  content      = ["images"]
  nodes        = var.later ? ["pve1"] : null
  disable      = true
}

resource "proxmox_hardware_mapping_pci" "card" {
  name             = "card"
  comment          = var.later ? null : "first"
  mediated_devices = !var.later

  map = [{
    id           = "8086:5916"
    node         = "pve1"
    path         = var.later ? "0000:00:03.0" : "0000:00:02.0"
    iommu_group  = 4
    subsystem_id = "8086:2068"
    comment      = "slot"
  }]
}

resource "proxmox_hardware_mapping_usb" "stick" {
  name    = "stick"
  comment = local.comment
  map     = [{ id = "8087:0a2b", node = "pve1", path = var.later ? "1-8.2" : null }]
}

resource "proxmox_hardware_mapping_dir" "media" {
  name = "media"
  map  = [{ node = "pve1", path = var.later ? "/srv" : "/mnt" }]
}

resource "proxmox_metrics_server" "graphite" {
  name          = "graphite"
  type          = "graphite"
  server        = "127.0.0.1"
  port          = var.later ? 2004 : 2003
  graphite_path = var.later ? null : "lab"
  disable       = true
}

resource "proxmox_metrics_server" "influx" {
  name            = "influx"
  type            = "influxdb"
  server          = "127.0.0.1"
  port            = 8086
  influx_db_proto = "http"
  influx_bucket   = local.comment
  influx_token    = "PLACEHOLDER-token"
  disable         = true
}

resource "proxmox_acme_dns_plugin" "dns" {
  plugin           = "dns"
  api              = "cf"
  data             = { CF_Token = local.comment, CF_Zone_ID = "a=b" }
  validation_delay = var.later ? 60 : 30
}

resource "proxmox_node_config" "node" {
  node_name   = "pve1"
  description = local.comment
}

resource "proxmox_virtual_environment_time" "node" {
  node_name = "pve1"
  time_zone = var.later ? "Europe/Vienna" : "UTC"
}

resource "proxmox_virtual_environment_hosts" "node" {
  node_name = "pve1"

  entry {
    address   = "127.0.0.1"
    hostnames = ["localhost"]
  }

  entry {
    address   = "10.77.0.1"
    hostnames = var.later ? ["pve1.example.test", "pve1", "first"] : ["pve1.example.test", "pve1"]
  }
}

resource "proxmox_virtual_environment_cluster_firewall" "all" {
  enabled      = false
  input_policy = var.later ? "REJECT" : "DROP"

  log_ratelimit {
    burst = var.later ? 10 : 5
  }
}

resource "proxmox_node_firewall" "node" {
  node_name    = "pve1"
  enabled      = false
  log_level_in = var.later ? "info" : "nolog"
}

resource "proxmox_network_linux_bond" "pair" {
  node_name = "pve1"
  name      = "bond0"
  slaves    = ["ens0", "ens1"]
  bond_mode = "active-backup"
  comment   = local.comment
}

resource "proxmox_network_linux_vlan" "tagged" {
  node_name = "pve1"
  name      = "${proxmox_network_linux_bond.pair.name}.20"
  address   = var.later ? "192.0.2.2/24" : null
  comment   = local.comment
}

resource "proxmox_sdn_zone_vlan" "vlan" {
  id     = "vlan"
  bridge = "vmbr0"
  mtu    = var.later ? 1400 : 1500
}

resource "proxmox_sdn_zone_qinq" "qinq" {
  id           = "qinq"
  bridge       = "vmbr0"
  service_vlan = 100
}

resource "proxmox_sdn_zone_vxlan" "vxlan" {
  id    = "vxlan"
  peers = var.later ? ["10.77.0.1", "10.77.0.2"] : ["10.77.0.1"]
}

resource "proxmox_sdn_controller_evpn" "routes" {
  id    = "routes"
  asn   = var.later ? 65001 : 65000
  peers = ["10.77.0.1"]
}

resource "proxmox_sdn_zone_evpn" "evpn" {
  id                = "evpn"
  controller        = proxmox_sdn_controller_evpn.routes.id
  vrf_vxlan         = 4000
  advertise_subnets = var.later
}

data "proxmox_hardware_mappings" "usb" {
  type       = "usb"
  check_node = "pve1"
  depends_on = [proxmox_hardware_mapping_usb.stick]
}

data "proxmox_hardware_mapping_pci" "card" {
  name       = "card"
  depends_on = [proxmox_hardware_mapping_pci.card]
}

data "proxmox_metrics_server" "graphite" {
  name       = "graphite"
  depends_on = [proxmox_metrics_server.graphite]
}

data "proxmox_acme_plugin" "dns" {
  plugin     = "dns"
  depends_on = [proxmox_acme_dns_plugin.dns]
}

data "proxmox_virtual_environment_hosts" "node" {
  node_name  = "pve1"
  depends_on = [proxmox_virtual_environment_hosts.node]
}

data "proxmox_sdn_zone_vxlan" "vxlan" {
  id         = "vxlan"
  depends_on = [proxmox_sdn_zone_vxlan.vxlan]
}

# Each tool's plan is empty only if it finds the same as the other.
output "found" {
  value = [
    data.proxmox_hardware_mappings.usb.ids,
    data.proxmox_hardware_mapping_pci.card,
    nonsensitive(jsonencode(data.proxmox_metrics_server.graphite)),
    data.proxmox_acme_plugin.dns.api,
    data.proxmox_virtual_environment_hosts.node.entries,
    data.proxmox_sdn_zone_vxlan.vxlan.peers,
  ]
}
