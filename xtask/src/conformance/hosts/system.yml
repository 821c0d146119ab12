# Tasks whose results and effects must equal Ansible's, on Debian with systemd.
#> cat /etc/passwd /etc/group /etc/shadow; dpkg-query -W 't-*'; apt-mark showauto
#> systemctl is-enabled t cron || true; systemctl is-active t || true
# twin command shell: keep cmd msg rc stderr stderr_lines stdout stdout_lines
# twin: ignore cache_update_time ssh_fingerprint ssh_public_key
# twin apt package user: ignore msg stdout stdout_lines stderr stderr_lines
- group: {name: one, gid: 3000}
- group: {name: one, gid: 3001}
- group: {name: two, system: true}
- group: {name: gone, gid: 3001, non_unique: true}
- group: {name: gone, state: absent}
- user: {name: one, comment: "O'Ne, é", groups: [two, sudo], password: $6$salt$first, home: /srv/t/homes/one}
- user: {name: one, groups: two, password: $6$salt$second, update_password: on_create}
- user: {name: one, groups: "cdrom,3001", append: true, shell: /bin/bash, uid: 3005, group: two}
- user: {name: one, password: $6$salt$second, password_lock: true, expires: 1900000000}
- user: {name: one, password: $6$salt$second, password_lock: true, expires: 1900000000}
- user: {name: one, password_lock: false, password_expire_max: 90, password_expire_min: 1}
- user: {name: one, home: /srv/t/homes/moved, move_home: true}
- user: {name: one, groups: no-such-group}
- user: {name: svc, system: true, create_home: false, home: /srv/t/svc}
- user: {name: svc, groups: []}
- user: {name: new}
  check_mode: true
- user: {name: gone, generate_ssh_key: true, ssh_key_type: ed25519}
- user: {name: gone, generate_ssh_key: true, ssh_key_type: ed25519}
- user: {name: gone, state: absent, remove: true}
- command: id -un
  become: true
  become_user: svc
- command: id -un
  become: true
  become_user: one
  become_method: su

- shell: |
    set -e; mkdir /repo; cd /repo
    deb() {
      mkdir -p p/DEBIAN
      printf 'Package: %s\nVersion: %s\nArchitecture: all\nMaintainer: t\nDescription: t\n%b' "$@" >p/DEBIAN/control
      dpkg-deb -b p "$1_$2.deb" >/dev/null
      { cat p/DEBIAN/control; echo "Filename: ./$1_$2.deb"; stat -c 'Size: %s' "$1_$2.deb"
        sha256sum <"$1_$2.deb" | sed 's/^/SHA256: /; s/ *-$//'; echo; } >>Packages
    }
    deb t-app 1 'Depends: t-lib\nRecommends: t-extra\n'; deb t-app 2 'Depends: t-lib\n'
    deb t-lib 1 'Provides: t-virtual\n'; deb t-extra 1 ''
    echo 'deb [trusted=yes] file:/repo ./' >/etc/apt/sources.list; rm -f /var/lib/apt/lists/*_*
    # Ansible reports an update only if this time moves by a whole second.
    touch -d '1 minute ago' /var/lib/apt/lists
- apt: {name: t-app=1, update_cache: true, install_recommends: false}
- apt: {name: [t-app, t-virtual], cache_valid_time: 3600}
- apt: {name: no-such-package}
- apt: {upgrade: safe}
  check_mode: true
- apt: {name: t-app, state: latest}
- apt: {upgrade: dist}
- apt: {deb: /repo/t-extra_1.deb}
- apt: {deb: /repo/t-extra_1.deb}
- package: {name: "t-ap*", state: absent}
- apt: {autoremove: true}
- apt: {name: [t-app, no-such-package], state: absent, purge: true}

- shell: printf '[Service]\nExecStart=/bin/sleep 1d\nExecReload=/bin/true\n[Install]\nWantedBy=multi-user.target\n' >/etc/systemd/system/t.service
- systemd_service: {name: t, state: started, enabled: true, daemon_reload: true}
- service: {name: t, state: started, enabled: true}
- service: {name: t, state: reloaded}  # twin: once
- systemd: {name: t, state: restarted}  # twin: once
- service: {name: t, state: stopped}
  check_mode: true
- command: systemctl is-active t
- systemd: {name: t, state: stopped, enabled: false}
- systemd: {name: cron, masked: true}
- systemd: {name: cron, masked: true}
- systemd: {daemon_reload: true}
- service: {name: no-such-service, state: started}
- service_facts:
- debug: {msg: ["{{ ansible_facts.services['t.service'] }}", "{{ ansible_facts.services['ssh.service'] }}"]}
- sysvinit: {name: ssh, state: started}
- hostname: {name: renamed.example.test} # twin: keep ansible_facts
- command: uname -n
