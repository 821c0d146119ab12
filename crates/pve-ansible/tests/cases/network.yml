- sandbox: {nodes: 1}
- proxmox_node_network: {node: pve1, iface: bond0, iface_type: bond, bond_mode: active-backup, slaves: eno1 eno2, bond_primary: eno1, autostart: true}
- proxmox_node_network: {node: pve1, iface: vmbr1, iface_type: bridge, bridge_ports: bond0, cidr: 192.0.2.2/24, comments: Storage, mtu: 9000, autostart: true}
- proxmox_node_network: {node: pve1, iface: vmbr1, iface_type: bridge, cidr: 192.0.2.2/24, mtu: -1, bridge_vlan_aware: true}
- proxmox_node_network: {node: pve1, iface: vmbr2, iface_type: bridge, slaves: eno3}
  fails: has no `slaves`
- proxmox_node_network_info: {node: pve1, check_changes: true}
- proxmox_node_network: {node: pve1, state: apply}
- proxmox_node_network: {node: pve1, iface: vmbr1, state: absent}
- proxmox_node_network: {node: pve1, state: revert}
- proxmox_node_network_info: {node: pve1, iface_type: bridge}
- proxmox_zone: {zone: lab, type: simple, ipam: pve, dhcp: dnsmasq}
- proxmox_zone: {zone: lab, type: simple, mtu: 1400}
- proxmox_zone: {zone: wan, type: vlan}
  fails: needs `bridge`
- proxmox_vnet: {vnet: net1, zone: lab, alias: First}
- proxmox_vnet: {vnet: net1, zone: lab, isolate_ports: true, delete: alias}
- proxmox_subnet: {zone: lab, vnet: net1, subnet: 10.1.0.0/24, gateway: 10.1.0.1, dhcp_range: [{start: 10.1.0.10, end: 10.1.0.20}]}
- proxmox_subnet: {zone: lab, vnet: net1, subnet: 10.1.0.0/24, gateway: 10.1.0.1, snat: true, dhcp_range: [{start: 10.1.0.30, end: 10.1.0.40}]}
- proxmox_subnet: {zone: lab, vnet: net1, subnet: 10.1.0.0/24, dhcp_range: [{start: 10.1.0.15, end: 10.1.0.25}]}
  fails: overlaps
- proxmox_zone_info: {type: simple}
- proxmox_vnet_info: {vnet: net1}
- proxmox_ipam_info: {}
- proxmox_subnet: {zone: lab, vnet: net1, subnet: 10.1.0.0/24, state: absent}
- proxmox_vnet: {vnet: net1, state: absent}
- proxmox_zone: {zone: lab, state: absent}
- survey: ["/cluster/sdn/zones?running=1", "/cluster/sdn/vnets?running=1"]
