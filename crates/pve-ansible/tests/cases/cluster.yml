- sandbox: {nodes: 1}
- proxmox_cluster_join_info: {}
  fails: in no cluster
- proxmox_cluster: {state: present, cluster_name: home, api_password: sandbox}
- proxmox_cluster: {state: present, cluster_name: work}
  fails: another cluster
- proxmox_cluster: {state: present, master_ip: pve1, fingerprint: "AB", nodeid: 1}
  changed: false
- proxmox_cluster_status_info: {}
- proxmox_cluster_join_info: {}
- request: POST /nodes/pve1/qemu vmid=100&name=web
- request: POST /nodes/pve1/qemu vmid=101&name=db
- proxmox_cluster_ha_resources: {name: "vm:100", state: present, hastate: stopped}
- proxmox_cluster_ha_resources: {name: "101", state: present, hastate: ignored, comment: Database}
- proxmox_cluster_ha_resources: {name: "vm:101", state: present, hastate: ignored, max_restart: 3}
- proxmox_cluster_ha_groups: {name: near, state: present, nodes: [pve1]}
  fails: replaced them with HA rules
- proxmox_cluster_ha_rules: {name: near, state: present, type: node-affinity, resources: ["vm:101", "vm:100"], nodes: ["pve1:2"]}
- proxmox_cluster_ha_rules: {name: near, state: present, type: node-affinity, resources: ["vm:100"], nodes: ["pve1:2"], strict: true, comment: Pinned}
- proxmox_cluster_ha_rules_info: {}
- proxmox_cluster_ha_rules: {name: near, state: present, type: resource-affinity, resources: ["vm:100", "vm:101"], affinity: positive}
  fails: cannot change
- proxmox_cluster_ha_rules: {name: near, state: present, type: resource-affinity, resources: ["vm:100", "vm:101"], affinity: positive, force: true}
- survey: [/cluster/ha/resources, /cluster/ha/rules]
- proxmox_cluster_ha_rules: {name: near, state: absent}
- proxmox_cluster_ha_resources: {name: "vm:100", state: absent}
- survey: [/cluster/ha/resources, /cluster/ha/rules]
