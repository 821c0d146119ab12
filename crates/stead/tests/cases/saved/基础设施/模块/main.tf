variable "name" {}

/* 输出 */
output "name" {
  value = "模块：${var.name}"
}
