- sandbox: {nodes: 2}
- request: POST /nodes/pve1/ceph/init
- proxmox_ceph_mon: {node: pve1, state: present}
- proxmox_ceph_mgr: {node: pve2, state: present}
- proxmox_ceph_mds: {node: pve2, state: present}
- proxmox_ceph_osd: {node: pve1, state: present, dev: /dev/sdb, crush_device_class: ssd, api_password: sandbox}
- proxmox_ceph_osd: {node: pve1, state: present, dev: /dev/sda}
  fails: is in use
- proxmox_ceph_pool: {node: pve1, name: vms, state: present, size: 2, pg_num: 32}
- proxmox_ceph_pool: {node: pve1, name: vms, state: present, pg_autoscale_mode: "on", target_size: 10G, target_size_ratio: 0.5}
- proxmox_ceph_osd: {node: pve1, state: absent, osdid: 0}
  fails: still in use
- proxmox_ceph_osd: {node: pve1, state: out, osdid: 0}
- proxmox_ceph_osd: {node: pve1, state: stop, osdid: 0}
- survey: [/nodes/pve1/ceph/osd, /nodes/pve1/ceph/pool, /nodes/pve1/ceph/mon, /nodes/pve1/ceph/mgr, /nodes/pve1/ceph/mds]
- proxmox_ceph_osd: {node: pve1, state: absent, osdid: 0, cleanup: true, api_password: sandbox}
- proxmox_ceph_pool: {node: pve1, name: vms, state: absent}
- proxmox_ceph_mds: {node: pve2, state: absent}
- survey: [/nodes/pve1/disks/list, /nodes/pve1/ceph/pool, /nodes/pve1/ceph/mds]
