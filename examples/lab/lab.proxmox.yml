# The guests' inventory for `ansible-playbook` or `stead playbook`. `stead up` needs none.
# Reads PROXMOX_URL, PROXMOX_USER, PROXMOX_TOKEN_ID and PROXMOX_TOKEN_SECRET.
plugin: community.proxmox.proxmox
validate_certs: false
want_facts: true
exclude_nodes: true
filters:
  - "'lab' in proxmox_tags_parsed | default([])"
keyed_groups:
  - key: proxmox_tags_parsed
    separator: ""
compose:
  ansible_host: >-
    (proxmox_agent_interfaces | rejectattr('name', 'eq', 'lo') | first)['ip-addresses']
    | select('match', '[0-9.]+/') | first | split('/') | first
