- sandbox: {nodes: 2}
- proxmox_storage: {name: files, type: dir, content: [iso, backup], nodes: [pve2, pve1], dir_options: {path: /srv/files, prune_backups: "keep-last=3", preallocation: metadata}}
- proxmox_storage: {name: files, type: dir, content: [backup], dir_options: {path: /srv/files}}
  changed: false
- proxmox_storage: {name: nas, type: nfs, content: [images], nfs_options: {server: 192.0.2.9, export: /vms, options: vers=4.2}}
- proxmox_storage: {name: share, type: cifs, cifs_options: {server: 192.0.2.9, share: pve, username: ann, password: hunter22, smb_version: "3.11"}}
- proxmox_storage: {name: vault, type: pbs, content: [backup], pbs_options: {server: 192.0.2.8, username: ann@pbs, password: hunter22, datastore: main, namespace: lab, port: 8008}}
- proxmox_storage: {name: thick, type: lvm, shared: true, lvm_options: {vgname: san, wipe_remove: true, tagged_only: true}}
- proxmox_storage: {name: tank, type: zfspool, content: [images, rootdir], zfspool_options: {pool: tank/vms, sparse: true, blocksize: 16k}}
- proxmox_storage: {name: blocks, type: rbd, content: [images], rbd_options: {pool: vms, monhost: [192.0.2.2, 192.0.2.1], username: admin, krbd: true}}
- proxmox_storage: {name: lun, type: iscsi, content: [none], iscsi_options: {portal: 192.0.2.7, target: "iqn.2020-01.test.example:lun"}}
- proxmox_storage_info: {}
- proxmox_storage: {name: files, type: dir, update: true, content: [backup], disable: true, dir_options: {path: /srv/files, max_protected_backups: 2}}
- proxmox_storage: {name: files, type: dir, update: true, dir_options: {path: /srv/other}}
  fails: cannot change
- proxmox_storage: {name: files, type: lvm, lvm_options: {vgname: san}}
  fails: cannot change
- proxmox_storage_info: {name: files}
- proxmox_storage: {name: nas, state: absent}
- request: POST /nodes/pve1/qemu vmid=100&name=web
- request: POST /cluster/backup id=nightly&vmid=9000&storage=local&schedule=02:00&mode=snapshot&enabled=1
- proxmox_backup_schedule: {backup_id: nightly, vm_name: web, state: present}
- proxmox_backup_schedule: {vm_id: 9000, state: absent}
- proxmox_backup_schedule: {vm_id: 100, state: absent}
  fails: no guest
- proxmox_backup_info: {backup_jobs: true}
- proxmox_backup_info: {vm_name: web}
- survey: [/storage]
