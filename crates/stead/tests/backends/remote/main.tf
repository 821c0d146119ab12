# Applied and destroyed by both tools, on the hosts h1 and h2 of the SSH rig.

resource "terraform_data" "direct" {
  input = "127.77.0.1"
  connection {
    host        = self.output
    user        = "deploy"
    private_key = file("key")
  }
  provisioner "remote-exec" {
    inline = ["mkdir -p out/into out/contents", "cd out", "false", "echo \"it's $(pwd)\" >>log", "echo said aloud >&2"]
  }
  provisioner "remote-exec" { scripts = ["script.sh", "script.sh"] }
  provisioner "remote-exec" {
    inline = ["#!/bin/bash", "echo ${sensitive("hunter${1 + 1}")} $${BASH_VERSION:+bash} | tee -a out/log"]
  }
  provisioner "remote-exec" {
    inline = ["echo $0 $(id -un) >>/home/deploy/out/log"]
    connection {
      host        = self.output
      user        = "root"
      script_path = "/root/run.sh"
    }
  }
  provisioner "file" {
    content     = "$HOME `x`"
    destination = "out/text"
  }
  provisioner "file" {
    source      = "script.sh"
    destination = "/home/deploy/out/with space"
  }
  provisioner "file" {
    source      = "tree"
    destination = "out/into"
  }
  provisioner "file" {
    source      = "tree/"
    destination = "out/contents"
  }
  provisioner "file" {
    source      = "tree"
    destination = "out/new"
  }
  provisioner "remote-exec" {
    when   = destroy
    inline = ["echo gone >>out/log"]
  }
}

resource "terraform_data" "through_bastion" {
  depends_on = [terraform_data.direct]
  provisioner "remote-exec" {
    inline = ["echo from $${SSH_CLIENT%% *} >>out/log"]
    connection {
      host             = "10.77.0.1"
      user             = "deploy"
      password         = "for the 'host'"
      bastion_host     = "127.77.0.2"
      bastion_password = "for the $bastion"
    }
  }
}
