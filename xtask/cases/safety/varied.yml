# Fifty guests as people make them by hand.
- hosts: localhost
  gather_facts: false
  tasks:
    - community.proxmox.proxmox_pool: {poolid: old}
    - community.proxmox.proxmox_kvm:
        node: pve1
        vmid: "{{ 200 + item }}"
        name: "{{ ['web', 'db.example.test', '9lives'][item % 3] }}-{{ item // 2 }}"
        pool: "{{ 'old' if item % 2 else omit }}"
        tags: "{{ ['mine'] + ['extra'] * (item % 2) }}"
        description: "{{ ['实验室 \"quoted\" ${not} %{this}', omit, 'two\nlines'][item % 3] }}"
        cores: "{{ 1 + item % 4 }}"
        sockets: "{{ 2 if item % 7 == 0 else omit }}"
        cpu: "{{ ['host', 'x86-64-v2-AES', omit][item % 3] }}"
        memory: "{{ [512, 2048, omit, 4096][item % 4] }}"
        balloon: "{{ 256 if item % 5 == 0 else omit }}"
        ostype: "{{ ['l26', 'win11', omit][item % 3] }}"
        onboot: "{{ [true, false, omit][item % 3] }}"
        agent: "{{ 'enabled=1,fstrim_cloned_disks=1' if item % 4 == 1 else omit }}"
        bios: "{{ 'ovmf' if item % 6 == 0 else omit }}"
        efidisk0: "{{ {'storage': 'local-lvm', 'format': 'raw', 'efitype': '4m', 'pre_enrolled_keys': true} if item % 6 == 0 else omit }}"
        machine: "{{ 'q35' if item % 6 == 0 else omit }}"
        scsihw: "{{ 'virtio-scsi-single' if item % 2 else omit }}"
        scsi: "{{ [{'scsi0': 'local-lvm:8'}, {'scsi0': 'local-lvm:4,discard=on,ssd=1', 'scsi2': 'local-lvm:20,backup=0'}, omit][item % 3] }}"
        virtio: "{{ {'virtio0': 'local-lvm:3,cache=writeback'} if item % 4 == 2 else omit }}"
        ide: "{{ [{'ide2': 'local-lvm:cloudinit'}, {'ide2': 'none,media=cdrom'}, omit, omit][item % 4] }}"
        ciuser: "{{ 'ops' if item % 4 == 0 else omit }}"
        ipconfig: "{{ {'ipconfig0': 'ip=192.0.2.%d/24,gw=192.0.2.1' % (item + 2)} if item % 4 == 0 else omit }}"
        net: "{{ [{'net0': 'virtio,bridge=vmbr0'}, {'net0': 'e1000,bridge=vmbr0,tag=20,firewall=1', 'net1': 'virtio,bridge=vmbr0'}, omit][item % 5 % 3] }}"
        serial: "{{ {'serial0': 'socket'} if item % 5 == 1 else omit }}"
        vga: "{{ 'serial0' if item % 5 == 1 else omit }}"
      loop: "{{ range(38) | list }}"
    - community.proxmox.proxmox:
        node: pve1
        vmid: "{{ 300 + item }}"
        hostname: box-{{ item }}
        ostemplate: local:vztmpl/debian.tar.zst
        tags: [mine]
        disk_volume: {storage: local-lvm, size: "{{ 2 + item }}"}
        cores: "{{ 2 if item % 2 else omit }}"
        memory: "{{ 256 * (1 + item % 3) }}"
        features: "{{ ['nesting=1'] if item % 3 == 0 else omit }}"
        nameserver: "{{ '192.0.2.53' if item % 4 == 0 else omit }}"
        mounts: "{{ {'mp0': 'local-lvm:1,mp=/data'} if item % 4 == 1 else omit }}"
        netif: "{{ [{'net0': 'name=eth0,bridge=vmbr0,ip=dhcp'}, {'net0': 'name=eth0,bridge=vmbr0,ip=192.0.2.%d/24,gw=192.0.2.1' % (item + 100)}, omit][item % 3] }}"
      loop: "{{ range(12) | list }}"
    - community.proxmox.proxmox_kvm: {vmid: "{{ item }}", state: started}
      loop: [200, 203, 204]
    - community.proxmox.proxmox: {vmid: 301, state: started}
