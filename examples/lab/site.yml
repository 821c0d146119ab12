- name: Set up the lab
  hosts: lab
  become: true

  tasks:
    - name: Service accounts
      ansible.builtin.user:
        name: "{{ item }}"
        system: true
        home: /srv/{{ item }}
        create_home: false
        shell: /usr/sbin/nologin
      loop: "{{ service_accounts }}"

    - name: Their folders
      ansible.builtin.file:
        path: /srv/{{ item }}
        state: directory
        owner: "{{ item }}"
        group: "{{ item }}"
        mode: "0755"
      loop: "{{ service_accounts }}"

    - name: Message of the day
      ansible.builtin.template:
        src: motd.j2
        dest: /etc/motd
        mode: "0644"

    - name: Status command
      ansible.builtin.copy:
        src: lab-status
        dest: /usr/local/bin/lab-status
        mode: "0755"

    - name: Site configuration
      ansible.builtin.template:
        src: site.conf.j2
        dest: /srv/site/site.conf
        group: site
        mode: "0640"
      when: "'web' in group_names"
      notify: Note the new configuration

    - name: Ask each guest how it is
      ansible.builtin.command: /usr/local/bin/lab-status
      register: status
      changed_when: false

    - name: Show the answers
      ansible.builtin.debug:
        var: status.stdout

  handlers:
    - name: Note the new configuration
      ansible.builtin.shell: date >> /srv/site/reloads
