//! Tasks that reach the API from a host, and guests that are reached through their node.

use anyhow::Result;

use crate::Context;
use crate::rigs::HostKind;

/// Stands in for PVE's program: the container is the host itself, told apart by a variable.
const PCT: &str = r#"printf '%s\n' '#!/bin/sh' '[ "$1 $2 $3 $(id -u)" = "exec 204 -- 0" ] || { echo "CT $2 not running" >&2; exit 2; }' \
    'shift 3; INSIDE=204 exec "$@"' >/usr/sbin/pct; chmod +x /usr/sbin/pct"#;

const OVER_SSH: &str = "\
- hosts: h1
  gather_facts: false
  become: true
  module_defaults:
    group/community.proxmox.proxmox: {api_host: localhost, api_password: sandbox, validate_certs: false}
  tasks:
    - copy: {content: image, dest: /srv/only-here.iso}
    - proxmox_template: {node: pve1, src: /srv/only-here.iso, content_type: iso}
    - proxmox_storage_contents_info: {node: pve1, storage: local, content: iso}
      register: files
    - proxmox_node_info: {api_port: 8007}
      register: closed
      ignore_errors: true
    - assert:
        that:
          - files.proxmox_storage_content[0].volid == 'local:iso/only-here.iso'
          - \"'was to leave from h1' in closed.msg\"
- hosts: container
  gather_facts: false
  tasks:
    - shell: echo $INSIDE $(id -un)
      register: inside
      failed_when: inside.stdout != '204 root'
    - copy: {content: é, dest: /srv/through-pct}
    - ping:
      vars: {proxmox_vmid: 205}
      ignore_unreachable: true
- hosts: unnamed.invalid
  gather_facts: false
  tasks:
    - command: cat /srv/through-pct
";

const GUESTS: &str = "[test]\n\
    container ansible_host=127.77.0.1 ansible_user=deploy ansible_connection=community.proxmox.proxmox_pct_remote proxmox_vmid=204\n\
    unnamed.invalid stead_fallback_address=127.77.0.1\n";

pub(super) fn over_ssh(context: &Context) -> Result<()> {
    let lab = context.lab_with_hosts(1, HostKind::NoPython)?;
    // On the host's own loopback, which the controller cannot reach.
    let sandbox = lab.command_beside(lab.hosts()?.host_pid(1)?, context.stead());
    let sandbox =
        sandbox.args(["sandbox", "serve", "--port", "8006", "--time-scale", "0"]).spawn()?;
    sandbox.until(|| sandbox.so_far().stdout.contains("PROXMOX_HOST"))?;
    lab.ssh(1, PCT)?.ok()?;
    lab.write("site.yml", OVER_SSH)?;
    lab.write("guests.ini", GUESTS)?;
    let run = lab
        .stead()
        .args(["playbook", "site.yml", "-i"])
        .arg(lab.hosts()?.inventory())
        .args(["-i", "guests.ini"])
        .ok()?;
    run.has("cannot enter container, the container 205")?;
    Ok(())
}

const THROUGH_THE_AGENT: &str = "\
- hosts: localhost
  gather_facts: false
  tasks:
    - proxmox_kvm: {node: pve1, name: web, clone: 9000}
    - proxmox_kvm: {node: pve1, name: web, update: true, agent: true}
    - proxmox_kvm: {name: web, state: started}
- hosts: web
  connection: community.proxmox.proxmox_qemu_api
  vars: {proxmox_node: pve1, proxmox_vmid: 100, proxmox_validate_certs: false}
  tasks:
    - copy: {content: \"{{ 'é' * 50000 }}\", dest: /etc/big}
    - shell: echo $(id -un) $(wc -c </etc/big) $(ls -A /tmp | wc -l)
      become: true
      become_method: su
      become_user: nobody
      register: seen
    - assert: {that: [\"seen.stdout.startswith('nobody 100000')\", ansible_facts.hostname == 'web']}
";

pub(super) fn through_the_agent(context: &Context) -> Result<()> {
    let lab = context.lab()?;
    lab.write("site.yml", THROUGH_THE_AGENT)?;
    let sandbox = lab.stead().args(["sandbox", "run", "--time-scale", "0.01", "--"]);
    sandbox.arg(context.stead()).args(["playbook", "site.yml", "-i", "web,"]).ok()?.has("ok=4")?;
    Ok(())
}
