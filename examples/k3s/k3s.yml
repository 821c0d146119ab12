- name: Prepare every node
  hosts: k3s
  become: true
  gather_facts: false

  tasks:
    - name: The folder for k3s's settings
      ansible.builtin.file:
        path: /etc/rancher/k3s
        state: directory
        mode: "0755"

    - name: The installer
      ansible.builtin.command:
        argv: [curl, --fail, --silent, --show-error, --location, --output, /root/k3s-install.sh, "{{ k3s_installer }}"]
        creates: /root/k3s-install.sh

- name: Start the server
  hosts: k3s_server
  become: true
  gather_facts: false

  tasks:
    - name: Leave load balancing to MetalLB
      ansible.builtin.copy:
        content: "disable: [servicelb]\n"
        dest: /etc/rancher/k3s/config.yaml
        mode: "0600"

    - name: k3s
      ansible.builtin.command:
        cmd: sh /root/k3s-install.sh server
        creates: /etc/systemd/system/k3s.service
      environment:
        INSTALL_K3S_CHANNEL: "{{ k3s_channel }}"

    - name: The token that lets agents join
      ansible.builtin.slurp:
        src: /var/lib/rancher/k3s/server/node-token
      register: k3s_token
      no_log: true

- name: Join the agents
  hosts: k3s_agent
  become: true
  gather_facts: false
  vars:
    server: "{{ hostvars[groups.k3s_server[0]] }}"

  tasks:
    - name: Where the server is
      ansible.builtin.copy:
        content: |
          server: https://{{ server.ansible_host }}:6443
          token: {{ server.k3s_token.content | b64decode | trim | to_json }}
        dest: /etc/rancher/k3s/config.yaml
        mode: "0600"
      no_log: true

    - name: k3s
      ansible.builtin.command:
        cmd: sh /root/k3s-install.sh agent
        creates: /etc/systemd/system/k3s-agent.service
      environment:
        INSTALL_K3S_CHANNEL: "{{ k3s_channel }}"
