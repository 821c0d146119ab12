#< mkdir -p /srv/w/rpms; cd /srv/w
#< printf 'Name: t\nVersion: 1\nRelease: 1\nSummary: t\nLicense: MIT\nBuildArch: noarch\n%%description\n%%files\n' >t.spec
#< rpmbuild --quiet -bb -D '_rpmdir /srv/w/rpms' t.spec
#< printf '[program:a]\ncommand=sleep 999\nstartsecs=0\nautostart=false\n' >/etc/supervisor/conf.d/a.conf; supervisord -c /etc/supervisor/supervisord.conf
#< printf '[program:b]\ncommand=sleep 999\nstartsecs=0\n' >/etc/supervisor/conf.d/b.conf
#> zypper -q -x repos; zypper -q search -i || true; supervisorctl status | awk '{ print $1, $2 }'
# twin zypper: ignore cmd stdout stdout_lines; volatile /var/lib/zypp /root/.rpmdb /var/lib/rpm /var/tmp
# twin package: ignore cmd stdout stdout_lines; volatile /var/lib/zypp /root/.rpmdb /var/lib/rpm /var/tmp
# twin zypper_repository: volatile /var/lib/zypp /root/.rpmdb /var/lib/rpm /var/tmp
- community.general.supervisorctl: {name: a, state: started, wait: true}
- community.general.supervisorctl: {name: b, state: present}
- community.general.supervisorctl: {name: a, state: restarted} # twin: once
- community.general.supervisorctl: {name: a, state: stopped}
- community.general.supervisorctl: {name: b, state: absent, stop_before_removing: true}
- community.general.supervisorctl: {name: none, state: started}
- community.general.zypper_repository: {name: local, repo: "dir:/srv/w/rpms", disable_gpg_check: true}
- community.general.zypper_repository: {name: local, repo: "dir:/srv/w/rpms", disable_gpg_check: true, priority: 50, description: a & b}
- community.general.zypper: {name: t, update_cache: true}
- community.general.zypper: {name: t, state: latest}
- community.general.zypper: {name: none}
- community.general.zypper: {name: t, state: absent}
- package: {name: t, use: community.general.zypper, state: latest}
- package: {name: t, use: community.general.zypper, state: absent}
- community.general.zypper_repository: {name: other, state: absent}
