# What is neither a guest nor a file. `later` makes a second set of values, to be applied over the
# first. Conformance also gives this file to OpenTofu and bpg.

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
  comment = var.later ? "second" : "first, with é & +%41"
}

resource "proxmox_virtual_environment_role" "operator" {
  role_id    = "Operator"
  privileges = var.later ? ["VM.Audit", "VM.PowerMgmt"] : ["VM.Audit"]
}

resource "proxmox_virtual_environment_group" "operators" {
  group_id = "operators"
  comment  = local.comment

  acl {
    path      = "/vms"
    role_id   = proxmox_virtual_environment_role.operator.role_id
    propagate = true
  }
}

resource "proxmox_virtual_environment_user" "robot" {
  user_id         = "robot@pve"
  comment         = local.comment
  email           = var.later ? null : "robot@example.test"
  enabled         = var.later
  expiration_date = "2040-01-01T00:00:00Z"
  groups          = [proxmox_virtual_environment_group.operators.group_id]
}

resource "proxmox_user_token" "ci" {
  user_id    = proxmox_virtual_environment_user.robot.user_id
  token_name = "ci"
  comment    = local.comment
}

resource "proxmox_acl" "ci" {
  token_id  = proxmox_user_token.ci.id
  role_id   = "PVEAuditor"
  path      = "/storage"
  propagate = var.later
}

resource "proxmox_realm_ldap" "directory" {
  realm   = "directory"
  server1 = "ldap.example.test"
  base_dn = "dc=example,dc=test"
  comment = local.comment
  port    = var.later ? null : 1389
}

resource "proxmox_virtual_environment_pool" "lab" {
  pool_id = "lab"
  comment = local.comment
}

resource "proxmox_storage_directory" "extra" {
  id      = "extra"
  path    = "/srv/extra"
  content = var.later ? ["images", "backup"] : ["images"]
}

resource "proxmox_pool_membership" "extra" {
  pool_id    = proxmox_virtual_environment_pool.lab.pool_id
  storage_id = proxmox_storage_directory.extra.id
}

resource "proxmox_network_linux_bridge" "inner" {
  node_name  = "pve1"
  name       = "vmbr7"
  address    = "192.0.2.1/24"
  comment    = var.later ? "second" : "first"
  vlan_aware = var.later
}

# It names a pool, a storage and a bridge that the same plan makes.
resource "proxmox_virtual_environment_vm" "guest" {
  vm_id     = 201
  node_name = "pve1"
  started   = false
  pool_id   = proxmox_virtual_environment_pool.lab.pool_id

  disk {
    interface    = "scsi0"
    datastore_id = proxmox_storage_directory.extra.id
    size         = 1
  }

  network_device {
    bridge = proxmox_network_linux_bridge.inner.name
  }
}

resource "proxmox_haresource" "guest" {
  resource_id = "vm:${proxmox_virtual_environment_vm.guest.vm_id}"
  state       = "stopped"
  comment     = local.comment
  max_restart = var.later ? null : 3
}

resource "proxmox_harule" "near" {
  rule      = "near"
  type      = "node-affinity"
  resources = [proxmox_haresource.guest.resource_id]
  nodes     = var.later ? { pve1 = null } : { pve1 = 2, pve2 = 1 }
}

resource "proxmox_backup_job" "nightly" {
  id       = "nightly"
  schedule = var.later ? "03:00" : "02:00"
  storage  = "local"
  vmid     = [proxmox_virtual_environment_vm.guest.vm_id]
  mode     = "snapshot"
}

resource "proxmox_virtual_environment_firewall_alias" "office" {
  name    = "office"
  cidr    = var.later ? "198.51.100.0/25" : "198.51.100.0/24"
  comment = local.comment
}

resource "proxmox_virtual_environment_firewall_ipset" "admins" {
  name = "admins"

  dynamic "cidr" {
    for_each = var.later ? ["192.0.2.8", "192.0.2.9"] : ["192.0.2.7", "192.0.2.8"]
    content {
      name = cidr.value
    }
  }
}

resource "proxmox_virtual_environment_cluster_firewall_security_group" "web" {
  name    = "web"
  comment = "first"

  rule {
    type   = "in"
    action = "ACCEPT"
    proto  = "tcp"
    dport  = var.later ? "443" : "80"
  }
}

resource "proxmox_virtual_environment_firewall_rules" "guest" {
  node_name = "pve1"
  vm_id     = proxmox_virtual_environment_vm.guest.vm_id

  dynamic "rule" {
    for_each = var.later ? ["53", "22", "8006"] : ["22", "8006"]
    content {
      type   = "in"
      action = "ACCEPT"
      proto  = "tcp"
      dport  = rule.value
    }
  }

  rule {
    security_group = proxmox_virtual_environment_cluster_firewall_security_group.web.name
  }
}

resource "proxmox_virtual_environment_firewall_options" "guest" {
  node_name    = "pve1"
  vm_id        = proxmox_virtual_environment_vm.guest.vm_id
  enabled      = true
  input_policy = var.later ? "REJECT" : "DROP"
}

resource "proxmox_sdn_zone_simple" "lab" {
  id  = "lab"
  mtu = var.later ? 1400 : 1500
}

resource "proxmox_sdn_vnet" "lab" {
  id    = "labnet"
  zone  = proxmox_sdn_zone_simple.lab.id
  alias = var.later ? "second" : "first"
}

resource "proxmox_sdn_subnet" "lab" {
  vnet    = proxmox_sdn_vnet.lab.id
  cidr    = "203.0.113.0/24"
  gateway = var.later ? "203.0.113.2" : "203.0.113.1"
}

resource "proxmox_virtual_environment_dns" "node" {
  node_name = "pve1"
  domain    = "example.test"
  servers   = var.later ? ["192.0.2.53"] : ["192.0.2.54", "192.0.2.53"]
}

resource "proxmox_cluster_options" "all" {
  keyboard    = var.later ? "de" : "en-us"
  max_workers = var.later ? null : 6
}

data "proxmox_version" "this" {}

data "proxmox_virtual_environment_nodes" "all" {}

data "proxmox_virtual_environment_role" "auditor" {
  role_id = "PVEAuditor"
}

data "proxmox_datastores" "images" {
  node_name = "pve1"
  filters   = { id = "local-lvm" }
}

output "found" {
  value = [
    data.proxmox_version.this.release,
    data.proxmox_virtual_environment_nodes.all.names,
    data.proxmox_virtual_environment_role.auditor.privileges,
    data.proxmox_datastores.images.datastores[0].content_types,
  ]
}
