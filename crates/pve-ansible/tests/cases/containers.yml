- sandbox: {nodes: 1}
- proxmox_template: {node: pve1, template: debian-13-standard_13.1-2_amd64.tar.zst}
- proxmox:
    node: pve1
    hostname: app
    ostemplate: local:vztmpl/debian-13-standard_13.1-2_amd64.tar.zst
    password: correct horse
    disk: local-lvm:2
    cores: 2
    memory: 1024
    swap: 0
    onboot: true
    features: [nesting=1]
    startup: [order=2, up=10]
    tags: [web, blue]
    nameserver: 192.0.2.53
    timezone: Europe/Berlin
    description: Café & more
    netif: {net0: "name=eth0,bridge=vmbr0,ip=dhcp"}
    mount_volumes: [{id: mp0, storage: local-lvm, size: 1, mountpoint: /data, options: {backup: 1}}]
- proxmox: {node: pve1, vmid: 100, hostname: app, memory: 2048, cpus: 1, delete: [nameserver], mounts: {mp1: "local-lvm:1,mp=/logs"}}
- proxmox: {node: pve1, hostname: app, update: false, cores: 8}
  changed: false
- survey: [/nodes/pve1/lxc/100/config]
- proxmox_snap: {hostname: app, snapname: first, description: Before}
- proxmox_snap: {vmid: 100, snapname: second}
- proxmox_snap: {vmid: 100, snapname: second, state: rollback}
  once: true
- proxmox_snap_info: {hostname: app, snapname: first}
- proxmox_snap: {vmid: 100, snapname: first, state: absent}
- proxmox_snap: {vmid: 100, snapname: third, retention: 1}
  alone: it takes the list's last entry for `current`, and does not wait for the removal
- proxmox_snap: {vmid: 100, snapname: third, state: absent}
  alone: as above
- proxmox_snap: {vmid: 100, snapname: second}
  alone: as above
- proxmox_snap: {vmid: 100, snapname: second, state: absent}
- proxmox: {hostname: app, state: started}
- proxmox: {vmid: 100, state: restarted}
  once: true
- proxmox: {vmid: 100, state: absent}
  changed: false
- proxmox_vm_info: {name: app, config: current, network: true}
- proxmox: {vmid: 100, state: stopped, force: true}
- proxmox: {node: pve1, hostname: copy, clone: 100, storage: local-lvm}
- proxmox: {vmid: 101, state: template}
- proxmox: {node: pve1, vmid: 110, hostname: linked, clone: 101, description: Thin}
- survey: [/nodes/pve1/lxc/101/config, /nodes/pve1/lxc/110/config]
- proxmox: {node: pve1, vmid: 110, hostname: linked, ostemplate: "local:vztmpl/debian-13-standard_13.1-2_amd64.tar.zst", storage: local-lvm, force: true}
  once: true
  alone: PVE refuses its request
- proxmox: {node: pve1, hostname: lost, ostemplate: "local:vztmpl/none.tar.zst"}
  fails: there is no file
- proxmox: {node: pve1, hostname: app, disk_volume: {storage: local-lvm, size: 3}}
  alone: it writes the size without growing the volume
- proxmox: {node: pve1, hostname: app, disk: 1}
  fails: cannot shrink
  alone: as above
- proxmox: {node: pve1, hostname: app, netif: {net0: "name=eth0,bridge=vmbr0,ip=192.0.2.7/24"}}
  alone: it gives the NIC a new address
- proxmox: {vmid: 100, hostname: other, state: absent}
  fails: is not named
  alone: it removes the container
- proxmox: {hostname: app, state: absent, purge: true}
- proxmox_template: {node: pve1, template: debian-13-standard_13.1-2_amd64.tar.zst, state: absent}
- survey: [/nodes/pve1/storage/local/content, /nodes/pve1/storage/local-lvm/content]
