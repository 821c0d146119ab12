- sandbox: {nodes: 1}
- proxmox_cluster_firewall_options: {state: enabled, input_policy: REJECT, log_ratelimit: {burst: 9}}
- proxmox_cluster_firewall_options: {state: enabled, input_policy: REJECT, ebtables: false}
- proxmox_node_firewall_options: {node: pve1, log_level_in: info, tcpflags: true, nf_conntrack_max: 65536}
- proxmox_node_firewall_options_info: {node_name: pve1}
- proxmox_cluster_firewall_security_group: {name: web, comment: Sites, rules: [{type: in, action: ACCEPT, proto: tcp, dport: 80}], purge_omitted_rule_fields: true}
- proxmox_cluster_firewall_security_group:
    name: web
    purge_omitted_rule_fields: false
    rules:
      - {type: in, action: ACCEPT, comment: Plain}
      - {type: in, action: ACCEPT, proto: icmp, icmp_type: echo-request, enabled: false}
- proxmox_firewall: {group_conf: true, group: mail, comment: Post}
- proxmox_firewall: {level: group, group: mail, rules: [{pos: 0, type: in, action: ACCEPT, macro: SMTP, enable: true}]}
- proxmox_firewall: {rules: [{pos: 0, type: in, action: ACCEPT, source: 192.0.2.0/24, enable: true}, {pos: 1, type: group, action: web}]}
- proxmox_firewall: {rules: [{pos: 1, type: group, action: mail, enable: true}], update: false}
  fails: "`update` is off"
- proxmox_firewall: {rules: [{pos: 1, type: group, action: mail, enable: true}]}
- proxmox_firewall: {aliases: [{name: office, cidr: 192.0.2.0/24, comment: Desks}, {name: gate, cidr: 192.0.2.1}]}
- proxmox_firewall: {ip_sets: [{name: admins, comment: Staff, cidrs: [{cidr: 192.0.2.5/32}, {cidr: 10.0.0.0/8, nomatch: true, comment: Not these}]}]}
- proxmox_firewall: {ip_sets: [{name: admins, cidrs: [{cidr: 192.0.2.6}]}]}
- proxmox_firewall_info: {}
- proxmox_firewall: {level: vm, vmid: 9000, aliases: [{name: self, cidr: 192.0.2.90}]}
- proxmox_firewall: {level: node, node: pve1, rules: [{pos: 5, type: out, action: DROP, log: info}]}
  alone: it asks for a rule at a position that does not exist
- proxmox_firewall_info: {level: vm, vmid: 9000}
- proxmox_firewall: {state: absent, pos: 1}
- proxmox_firewall: {state: absent, aliases: [{name: gate}]}
- proxmox_firewall: {state: absent, ip_sets: [{name: admins, cidrs: [{cidr: 10.0.0.0/8}]}]}
- proxmox_firewall: {state: absent, group_conf: true, group: mail}
  fails: still has rules
- proxmox_cluster_firewall_security_group: {name: web, state: absent}
- survey: [/nodes/pve1/firewall/options, /cluster/firewall/rules, /cluster/firewall/aliases, /cluster/firewall/groups, /cluster/firewall/groups/mail, /cluster/firewall/ipset/admins]
