- sandbox: {nodes: 2}
- request: POST /storage storage=files&type=dir&path=/srv/files&content=images,iso,import,backup
- proxmox_template: {node: pve1, storage: files, content_type: iso, url: "https://images.example.test/a/installer.iso?v=1"}
- proxmox_template: {node: pve1, storage: files, content_type: import, template: cloud.qcow2, url: "https://images.example.test/cloud.img", checksum_algorithm: sha1, checksum: da39a3ee5e6b4b0d3255bfef95601890afd80709}
- proxmox_kvm: {node: pve1, vmid: 100, name: db, scsihw: virtio-scsi-single}
- proxmox_disk: {name: db, disk: scsi0, storage: local-lvm, size: 4, cache: writeback, ssd: true, mbps_rd: 10.5}
- proxmox_disk: {vmid: 100, disk: scsi0, discard: "on", iothread: true, backup: false}
- proxmox_disk: {vmid: 100, disk: scsi0, state: resized, size: 6G}
- proxmox_disk: {vmid: 100, disk: scsi0, state: resized, size: +512M}
  once: true
- proxmox_disk: {vmid: 100, disk: scsi0, state: resized, size: 1G}
  fails: cannot shrink
- proxmox_disk: {vmid: 100, disk: scsi1, storage: files, import_from: "files:import/cloud.qcow2", format: qcow2}
- proxmox_disk: {vmid: 100, disk: ide2, media: cdrom, iso_image: "files:iso/installer.iso"}
- proxmox_disk: {vmid: 100, disk: ide3, media: cdrom, storage: "local-lvm:cloudinit"}
- proxmox_disk: {vmid: 100, disk: scsi1, state: moved, target_storage: local-lvm, delete_moved: true}
- proxmox_disk: {vmid: 100, disk: scsi1, storage: local-lvm, size: 1, create: forced}
  once: true
- proxmox_nic: {name: db, interface: net0, bridge: vmbr0, tag: 30, firewall: true}
- proxmox_nic: {vmid: 100, interface: net1, model: e1000, mac: "02:00:00:00:00:01", bridge: vmbr0, trunks: [5, 6], rate: 1.5}
- survey: [/nodes/pve1/qemu/100/config]
- proxmox_nic: {vmid: 100, interface: net0, bridge: vmbr0, mtu: 1400}
- proxmox_nic: {vmid: 100, interface: net1, state: absent}
- proxmox_disk: {vmid: 100, disk: unused0, state: absent}
- proxmox_disk: {vmid: 100, disk: scsi1, state: detached}
- proxmox_disk: {vmid: 100, disk: ide2, state: absent}
- proxmox_backup: {mode: include, vmids: [100], storage: files, wait: true, compress: zstd, description: Nightly}
  once: true
  ignore: [log]
- proxmox_storage_contents_info: {node: pve1, storage: files, content: iso}
- proxmox_kvm: {node: pve1, vmid: 101, name: spare}
- proxmox_disk: {vmid: 100, disk: scsi0, state: moved, target_vmid: 101, target_disk: scsi2}
- proxmox_kvm: {name: spare, state: started}
- proxmox_sendkey: {name: spare, string_send: "Hi, 1!\n"}
  once: true
- proxmox_sendkey: {vmid: 101, keys_send: [ctrl-alt-dlete]}
  fails: is not a key
- proxmox_kvm: {node: pve1, vmid: 101, update: true, cores: 4}
  ignore: [mac, devices]
- proxmox_vm_info: {vmid: 101, config: pending}
- proxmox_kvm: {node: pve1, vmid: 101, revert: cores}
- proxmox_kvm: {node: pve2, vmid: 101, migrate: true}
  fails: on local storage
  alone: it waits for its timeout
- proxmox_kvm: {node: pve2, vmid: 101, migrate: true, with_local_disks: true}
- proxmox_kvm: {node: pve2, vmid: 101, update: true, onboot: true, digest: "0000"}
  fails: has changed since
- proxmox_vm_info: {type: qemu, config: current}
- proxmox_tasks_info: {node: pve2}
  ignore: [proxmox_tasks]
