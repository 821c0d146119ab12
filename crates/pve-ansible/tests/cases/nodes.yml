- sandbox: {nodes: 3}
- proxmox_node: {node: pve2, dns: {search: lab.example.test, dns1: 192.0.2.53, dns2: 192.0.2.54}, subscription: {state: present, key: pve1c-0123456789}}
  ignore: [dns, subscription]
- survey: [/nodes/pve2/dns, /nodes/pve2/subscription]
- proxmox_node: {node: pve2, subscription: {state: absent}}
  ignore: [subscription]
- proxmox_node: {node: pve3, power_state: offline}
  ignore: [power_state]
- proxmox_node_info: {}
