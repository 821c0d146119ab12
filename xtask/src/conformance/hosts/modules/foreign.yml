#< mkdir -p /srv/w/rpms /srv/w/arch /etc/yum.repos.d /etc/apk /srv/w/db; cd /srv/w; cp /usr/share/keyrings/debian-archive-bookworm-stable.gpg k.gpg; gpg -q --import k.gpg; gpg -a --export >k.asc
#< for v in t:1 t:2 u:1; do printf 'Name: %s\nVersion: %s\nRelease: 1\nSummary: t\nLicense: MIT\nBuildArch: noarch\n%%description\n%%files\n' ${v%:*} ${v#*:} >t.spec; rpmbuild --quiet -bb -D '_rpmdir /srv/w/rpms' t.spec; done
#< createrepo_c -q rpms; printf '[t]\nname=t\nbaseurl=file:///srv/w/rpms\ngpgcheck=0\n' >/etc/yum.repos.d/t.repo; mkdir -p /etc/dnf/vars; echo 1 >/etc/dnf/vars/releasever
#< cd arch; for p in a b c d; do printf 'pkgname = %s\npkgver = 1-1\narch = any\ngroup = g\nsize = 0\n' $p >.PKGINFO; tar -czf $p-1-1-any.pkg.tar.gz .PKGINFO; done; repo-add -q t.db.tar.gz *.pkg.tar.gz; cd ..
#< printf '[options]\nSigLevel = Never\n[t]\nServer = file:///srv/w/arch\n' >/etc/pacman.conf; mkdir -p /var/lib/pacman; pacman -Sy --noconfirm c; pacman -S --asdeps --noconfirm d; : >/etc/apk/world; : >db/snaps
#< for p in apk snap; do ln -sf /usr/local/sbin/stand-in /usr/local/sbin/$p; done
#> rpm -qa | sort; pacman -Q || true; tail -n+1 /etc/apk/world /srv/w/db/log /etc/firewalld/zones/*.xml | grep -v "<forward/>"
# twin: ignore msg stdout stdout_lines stderr stderr_lines results rc
# twin dnf rpm_key: volatile /root/.rpmdb /var/lib/rpm /var/lib/dnf /var/tmp /srv/w/rpms
- dnf: {name: t-1, use_backend: dnf4}
- dnf: {name: [t, u], use_backend: dnf4}
- dnf: {name: t, state: latest, use_backend: dnf4}
- dnf: {name: t-1, allow_downgrade: true, use_backend: dnf4}
- dnf: {name: "*", state: latest, use_backend: dnf4}
- dnf: {name: none-such, use_backend: dnf4}
- dnf: {name: [u, none-such], state: absent, use_backend: dnf4}
- dnf: {name: /srv/w/rpms/noarch/u-1-1.noarch.rpm, disable_gpg_check: true, use_backend: dnf4}
- rpm_key: {key: /srv/w/k.asc}
- rpm_key: {key: /srv/w/none}
- community.general.pacman: {name: a, update_cache: true} # twin: ignore cache_updated; volatile /var/lib/pacman
- community.general.pacman: {name: [a, b], state: latest}
- community.general.pacman: {name: a, state: absent}
- community.general.pacman: {name: none-such}
- community.general.apk: {name: [a, b]}
- community.general.apk: {name: a, state: absent}
- community.general.snap: {name: [one], channel: edge} # twin: ignore version cmd
- community.general.snap: {name: one, state: disabled} # twin: ignore version cmd
- community.general.snap: {name: one, state: absent} # twin: ignore version cmd
- ansible.posix.firewalld: {service: https, state: enabled, permanent: true, offline: true}
- ansible.posix.firewalld: {port: 81-82/tcp, zone: work, state: enabled, permanent: true, offline: true}
- ansible.posix.firewalld: {source: 192.0.2.0/24, zone: work, state: enabled, permanent: true, offline: true}
- ansible.posix.firewalld: {rich_rule: rule service name="ftp" accept, state: enabled, permanent: true, offline: true}
- ansible.posix.firewalld: {masquerade: true, zone: work, state: enabled, permanent: true, offline: true}
- ansible.posix.firewalld: {service: ssh, zone: work, state: disabled, permanent: true, offline: true}
