#< mkdir -p /srv/w /srv/t/acl/in; cp /bin/true /srv/t/acl/program; printf '# note\nnet.a = 1\nkernel.ostype=x\n' >/srv/t/sysctl.conf; printf '# note\n' >/srv/t/fstab
#< echo 'en_GB.UTF-8 UTF-8' >/usr/share/i18n/SUPPORTED; printf '# en_GB.UTF-8 UTF-8\n' >/etc/locale.gen; echo 'KERNEL' >/srv/w/one; echo two >/srv/w/two
#> crontab -l; crontab -lu deploy; tail -n+1 /etc/cron.d/job /etc/sudoers.d/t-* /etc/modprobe.d/* /etc/modules-load.d/dummy* /etc/locale.gen /etc/timezone || true
#> readlink /etc/localtime; locale -a; getfacl -R /srv/t/acl 2>&1 | sort; getcap /srv/t/acl/program; update-alternatives --query t; grep /srv /proc/mounts || true
#> rm /srv/t/acl/program
# twin: ignore msg
- cron: {name: first, job: "echo 'a b' >/dev/null", minute: "*/5", hour: 2}
- cron: {name: first, job: other, weekday: 1, disabled: true}
- cron: {name: boot, job: start, special_time: reboot, user: deploy}
- cron: {name: PATH, env: true, job: /bin}
- cron: {name: MAILTO, env: true, value: "", insertafter: PATH}
- cron: {name: second, job: gone}
- cron: {name: second, state: absent}
- cron: {name: filed, job: run, user: root, cron_file: job}
- cron: {name: bad, job: run, special_time: daily, hour: 1}
- ansible.posix.sysctl: {name: net.a, value: 2, sysctl_file: /srv/t/sysctl.conf, reload: false}
- ansible.posix.sysctl: {name: net.b, value: "1 2", sysctl_file: /srv/t/sysctl.conf, reload: false}
- ansible.posix.sysctl: {name: kernel.ostype, state: absent, sysctl_file: /srv/t/sysctl.conf, reload: false}
- ansible.posix.sysctl: {name: kernel.ostype, value: Linux, sysctl_file: /srv/w/set.conf, sysctl_set: true, reload: false}
- ansible.posix.sysctl: {name: vm.swappiness, value: 7, sysctl_file: /srv/w/set.conf, sysctl_set: true}
- ansible.posix.mount: {path: /srv/m n, src: tmpfs, fstype: tmpfs, opts: size=1m, state: mounted, fstab: /srv/t/fstab}
- ansible.posix.mount: {path: /srv/m n, src: tmpfs, fstype: tmpfs, opts: size=2m, state: mounted, fstab: /srv/t/fstab}
- ansible.posix.mount: {path: /srv/m n, state: unmounted, fstab: /srv/t/fstab}
- ansible.posix.mount: {path: /srv/nfs, src: "a:/b", fstype: nfs, boot: false, passno: 2, state: present, fstab: /srv/t/fstab, backup: true}
- ansible.posix.mount: {path: /srv/bound, src: /srv/w, fstype: none, opts: bind, state: mounted, fstab: /srv/t/fstab}
- ansible.posix.mount: {path: /srv/bound, state: absent, fstab: /srv/t/fstab}
- ansible.posix.mount: {path: /srv/e, src: tmpfs, fstype: tmpfs, state: ephemeral} # twin: once
- ansible.posix.mount: {path: /srv/bad, src: /dev/none, fstype: ext4, state: mounted, fstab: /srv/t/fstab}
- ansible.posix.acl: {path: /srv/t/acl, entity: deploy, etype: user, permissions: rx, state: present, recursive: true} # twin: ignore acl
- ansible.posix.acl: {path: /srv/t/acl, entry: "group:sudo:rw-", default: true, state: present}
- ansible.posix.acl: {path: /srv/t/acl/in, entity: deploy, etype: user, state: absent}
- ansible.posix.acl: {path: /srv/t/acl}
- community.general.capabilities: {path: /srv/t/acl/program, capability: cap_net_raw+ep}
- community.general.alternatives: {name: t, link: /srv/t/alt, path: /srv/w/one, priority: 10}
- community.general.alternatives: {name: t, path: /srv/w/two, state: present, priority: 60, subcommands: [{name: ts, link: /srv/t/sub, path: /srv/w/one}]}
- community.general.alternatives: {name: t, path: /srv/w/two, state: auto}
- community.general.alternatives: {name: t, path: /srv/w/one, state: absent}
- community.general.sudoers: {name: t-a, user: deploy, commands: [/bin/a, /bin/b x], runas: root, setenv: true}
- community.general.sudoers: {name: t-b, group: sudo, commands: ALL, nopassword: false}
- community.general.sudoers: {name: t-c, user: "a b(", commands: ALL}
- community.general.sudoers: {name: t-b, state: absent}
- community.general.kernel_blacklist: {name: nouveau} # twin: ignore filename
- community.general.kernel_blacklist: {name: other, state: absent} # twin: ignore filename
- community.general.locale_gen: {name: en_GB.UTF-8}
- community.general.locale_gen: {name: xx_XX.UTF-8}
- community.general.timezone: {name: Europe/Paris}
- community.general.timezone: {name: No/Where}
