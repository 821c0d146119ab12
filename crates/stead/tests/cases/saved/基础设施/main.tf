# 主文件
variable "名称" {
  description = "虚拟机的名称"
  type        = string
}

variable "sizes" {
  type = map(number)
}

module "虚拟机" {
  source = "./模块"
  name   = var.名称
}

output "描述" {
  value = "${module.虚拟机.name} ${var.sizes["内存"]} ${local.from_json}"
}
