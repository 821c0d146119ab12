variable "guests" {
  description = "The VMs to make, by name. One has the role `server`, and the others `agent`."
  type = map(object({
    role      = string
    cores     = optional(number, 2)
    memory_mb = optional(number, 2048)
    disk_gb   = optional(number, 16)
  }))
  default = {
    k3s1 = { role = "server", memory_mb = 4096 }
    k3s2 = { role = "agent" }
    k3s3 = { role = "agent" }
  }
}

variable "node" {
  type    = string
  default = "pve1"
}

variable "template_id" {
  description = "A cloud-init template with the QEMU guest agent installed and its disk on scsi0."
  type        = number
  default     = 9000
}

variable "datastore" {
  type    = string
  default = "local-lvm"
}

variable "bridge" {
  type    = string
  default = "vmbr0"
}

variable "ssh_public_key_files" {
  description = "The keys in those of these files that exist may log in as the user `lab`."
  type        = list(string)
  default     = ["~/.ssh/id_ed25519.pub", "~/.ssh/id_rsa.pub"]
}
