# Data sources, for what proxmox_objects.tf, proxmox_settings.tf and proxmox_services.tf make.

terraform {
  required_providers {
    proxmox = { source = "bpg/proxmox" }
  }
}

data "proxmox_acme_account" "it" {
  name = "lab"
}

data "proxmox_acme_accounts" "it" {}

data "proxmox_acme_plugins" "it" {}

data "proxmox_apt_repository" "it" {
  node      = "pve1"
  index     = 0
  file_path = "/etc/apt/sources.list.d/pve-enterprise.sources"
}

data "proxmox_apt_standard_repository" "it" {
  node   = "pve1"
  handle = "no-subscription"
}

data "proxmox_backup_jobs" "it" {}

data "proxmox_datastores" "it" {
  node_name = "pve1"
}

data "proxmox_hardware_mapping_dir" "it" {
  name = "media"
}

data "proxmox_hardware_mapping_usb" "it" {
  name = "stick"
}

data "proxmox_haresource" "it" {
  resource_id = "vm:201"
}

data "proxmox_haresources" "it" {}

data "proxmox_node_config" "it" {
  node_name = "pve1"
}

data "proxmox_replication" "it" {
  id = "301-0"
}

data "proxmox_replications" "it" {}

data "proxmox_sdn_controller_evpn" "it" {
  id = "routes"
}

data "proxmox_sdn_fabric_node_openfabric" "it" {
  fabric_id = "mesh"
  node_id   = "pve1"
}

data "proxmox_sdn_fabric_node_ospf" "it" {
  fabric_id = "area"
  node_id   = "pve2"
}

data "proxmox_sdn_fabric_openfabric" "it" {
  id = "mesh"
}

data "proxmox_sdn_fabric_ospf" "it" {
  id = "area"
}

data "proxmox_sdn_subnet" "it" {
  vnet = "labnet"
  cidr = "203.0.113.0/24"
}

data "proxmox_sdn_vnet" "it" {
  id = "labnet"
}

data "proxmox_sdn_vnets" "it" {}

data "proxmox_sdn_zone_evpn" "it" {
  id = "evpn"
}

data "proxmox_sdn_zone_qinq" "it" {
  id = "qinq"
}

data "proxmox_sdn_zone_simple" "it" {
  id = "lab"
}

data "proxmox_sdn_zone_vlan" "it" {
  id = "vlan"
}

data "proxmox_sdn_zone_vxlan" "it" {
  id = "vxlan"
}

data "proxmox_sdn_zones" "it" {}

data "proxmox_version" "it" {}

data "proxmox_virtual_environment_dns" "it" {
  node_name = "pve1"
}

data "proxmox_virtual_environment_group" "it" {
  group_id = "operators"
}

data "proxmox_virtual_environment_groups" "it" {}

data "proxmox_virtual_environment_hosts" "it" {
  node_name = "pve1"
}

data "proxmox_virtual_environment_node" "it" {
  node_name = "pve1"
}

data "proxmox_virtual_environment_nodes" "it" {}

data "proxmox_virtual_environment_pool" "it" {
  pool_id = "lab"
}

data "proxmox_virtual_environment_pools" "it" {}

data "proxmox_virtual_environment_roles" "it" {}

data "proxmox_virtual_environment_time" "it" {
  node_name = "pve1"
}

data "proxmox_virtual_environment_user" "it" {
  user_id = "robot@pve"
}

data "proxmox_virtual_environment_users" "it" {}

data "proxmox_virtual_environment_vms" "it" {}

data "proxmox_vm" "it" {
  id        = 201
  node_name = "pve1"
}
