# The real collection looks names up in a list that lags, so later tasks use ids.
- hosts: localhost
  gather_facts: false
  vars:
    key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA a+b@example.test
  module_defaults:
    group/community.proxmox.proxmox:
      api_timeout: 30
  tasks:
    - community.proxmox.proxmox_kvm: "{{ item | combine({'node': 'pve1'}) }}"
      register: all
      loop:
        - {name: web, clone: debian-template}
        - {name: linked, clone: any, vmid: 9000, newid: 150, full: false}
        - name: db
          vmid: 200
          pool: dev-team
          cores: 2
          memory: 1024
          agent: true
          onboot: true
          ostype: l26
          bios: ovmf
          efidisk0: {storage: local-lvm, format: raw, efitype: 4m, pre_enrolled_keys: true}
          scsihw: virtio-scsi-single
          scsi: {scsi0: "local-lvm:4,ssd=1"}
          ide: {ide2: "local-lvm:cloudinit"}
          net: {net0: "virtio=BC:24:11:00:00:01,bridge=vmbr0,tag=7"}
          boot: order=scsi0
          description: a=b
          tags: [prod, db]
          ciuser: me
          cipassword: not-a-secret
          sshkeys: "{{ key }}"
          ipconfig: {ipconfig0: "ip=192.0.2.5/24,gw=192.0.2.1"}
          nameservers: [192.0.2.1, 192.0.2.2]
          searchdomains: [example.test]
        - {name: db, vmid: 200}
        - {name: web, vmid: 100, update: true, cores: 3, tags: [web], balloon: 256}
        - {vmid: 100, state: started}
        - {vmid: 100, state: started}
        - {vmid: 100, state: current}
        - {vmid: 150, state: restarted}
        - {vmid: 150, state: started}
        - {vmid: 150, state: stopped, force: true}
        - {vmid: 150, state: absent}
        - {vmid: 150, state: absent}
        - {name: gone, state: absent}

    - community.proxmox.proxmox_template: {node: pve1, template: debian_13_amd64.tar.zst}
    - community.proxmox.proxmox:
        node: pve1
        vmid: 300
        hostname: app
        ostemplate: local:vztmpl/debian_13_amd64.tar.zst
        disk: local-lvm:2
        cores: 1
        tags: [web]
        netif: {net0: "name=eth0,bridge=vmbr0,hwaddr=BC:24:11:00:00:02,ip=192.0.2.6/24"}
    - community.proxmox.proxmox: {vmid: 300, state: started}

    - ansible.builtin.copy:
        content: "{{ all.results | to_json }}"
        dest: "{{ playbook_dir }}/results.json"
