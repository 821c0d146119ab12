#< mkdir -p /srv/w/p/DEBIAN /etc/yum.repos.d; cd /srv/w; cp /usr/share/keyrings/debian-archive-bookworm-stable.gpg k.gpg; rm -f /etc/apt/trusted.gpg.d/* /var/lib/apt/lists/*_*; : >/etc/apt/sources.list; : >Packages
#< printf 'Package: t-web\nVersion: 1\nArchitecture: all\nMaintainer: t\nDescription: t\n' >p/DEBIAN/control; dpkg-deb -b p t.deb >/dev/null; busybox httpd -p 127.0.0.1:8000 -h /srv/w
#< mkdir -p wheels w/tiny-1.0.dist-info; cd w; echo >tiny.py; printf 'Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n' >tiny-1.0.dist-info/METADATA; : >tiny-1.0.dist-info/RECORD
#< printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' >tiny-1.0.dist-info/WHEEL; python3 -m zipfile -c ../wheels/tiny-1.0-py3-none-any.whl *
#> cd /etc; tail -n+1 apt/sources.list.d/* yum.repos.d/*; cksum apt/keyrings/*; apt-key list 2>/dev/null | grep -c '^pub'; dpkg --get-selections t-web cron; debconf-show t-web | sort; ls /srv/w/site; ls -A /var/tmp
# twin apt pip: ignore msg stdout stdout_lines stderr stderr_lines cmd cache_update_time
- apt_key: {url: "http://127.0.0.1:8000/k.gpg"}
- apt_key: {id: F8D2585B8783D481, state: absent}
- apt_key: {file: /srv/w/k.gpg, keyring: /etc/apt/trusted.gpg.d/own.gpg}
- apt_key: {data: not a key}
- apt_repository: {repo: "deb [trusted=yes] file:/srv/w ./", filename: own}
- apt_repository: {repo: "deb http://a.test/debian  stable main", update_cache: false}
- apt_repository: {repo: "deb-src http://a.test/debian stable main", update_cache: false, mode: "0600"}
- apt_repository: {repo: "deb http://a.test/debian stable main", state: absent, update_cache: false}
- apt_repository: {repo: nonsense}
- deb822_repository: {name: An example, uris: "http://a.test/d", suites: [stable], components: [main, more], architectures: amd64, enabled: false, signed_by: "http://127.0.0.1:8000/k.gpg"}
- deb822_repository: {name: gone, uris: "http://a.test/d", suites: s, signed_by: /srv/w/k.gpg, enabled: false}
- deb822_repository: {name: gone, state: absent}
- apt: {deb: "http://127.0.0.1:8000/t.deb"}
- dpkg_selections: {name: cron, selection: hold}
- dpkg_selections: {name: none-such, selection: hold}
- debconf: {name: t-web, question: t-web/a, vtype: string, value: a b}
- debconf: {name: t-web, question: t-web/b, vtype: boolean, value: true}
- debconf: {name: t-web, question: t-web/c, vtype: multiselect, value: [y, x]}
- debconf: {name: t-web}
- yum_repository: {name: one, description: The first, baseurl: ["http://a.test/1", "http://a.test/2"], gpgcheck: true, file: both}
- yum_repository: {name: two, description: Second, mirrorlist: "http://a.test/m", exclude: [a, b], enabled: false, file: both}
- yum_repository: {name: one, state: absent, file: both}
- pip: {name: tiny, version: "1.0", extra_args: --no-index -f /srv/w/wheels, break_system_packages: true}
- pip: {name: tiny, state: absent, break_system_packages: true}
- pip: {name: none-such, extra_args: --no-index, break_system_packages: true}
- shell: mkdir /srv/w/site; pip list 2>/dev/null | grep -c tiny || true
- package_facts:
- debug: {msg: "{{ ansible_facts.packages['t-web'] | map('dict2items') | flatten | selectattr('key', 'in', ['name', 'version', 'arch', 'source']) | items2dict }} {{ ansible_facts.packages | length }}"}
