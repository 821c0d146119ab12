- hosts: localhost
  gather_facts: false
  tasks:
    - name: The project, the home folder and /tmp take files, which are not kept
      shell: for dir in . "$HOME" /tmp; do echo x >"$dir/made" && test -s "$dir/made" || exit; done

    - name: The rest of the machine is read-only
      shell: "! test -w /etc/motd && ! test -w /usr/local/bin && ! test -w /proc/sys/vm/swappiness"
      become: true

    - name: The cluster beside the rehearsal does not answer
      command: bash -c '! true </dev/tcp/127.0.0.1/{{ real_port }}'

    - debug:
        msg: the rehearsal is closed

- hosts: test
  gather_facts: false
  tasks:
    - command: touch /tmp/reached
