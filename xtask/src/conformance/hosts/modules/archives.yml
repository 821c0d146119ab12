#< mkdir -p /srv/w/top/sub /srv/t/a /srv/t/b /srv/t/c /srv/t/d /srv/t/e /srv/t/f /srv/t/g; cd /srv/w
#< echo one >top/one; echo two >'top/sub/t w é'; echo log >top/x.log; chmod 750 top/one; ln -s one top/link
#< find top -exec touch -hd '2020-01-01 00:00:00' {} +
#< tar --sort=name -czf a.tgz top; tar --sort=name -cJf a.txz top; find top ! -type l ! -name 't w*' | sort | zip -qX -@ a.zip; echo text >plain
#< cp -a top gone; busybox httpd -p 127.0.0.1:8000 -h /srv/w
#> cd /srv/w; for a in o.tgz o.tar.bz2 gone.tar; do tar -tvf $a | sort; done; unzip -Z1 o.zip | sort; xz -dc plain.xz; ls -A . /var/tmp
# twin unarchive: ignore src extract_results
# twin archive: ignore size archived
- unarchive: {src: sent.tgz, dest: /srv/t/a, list_files: true}
- unarchive: {src: sent.tgz, dest: /srv/t/a, owner: deploy, mode: "u=rwX,go="}
- unarchive: {src: sent.tgz, dest: /srv/t/a, creates: /srv/t/a/top}
- unarchive: {src: /srv/w/a.tgz, dest: /srv/t/b, remote_src: true, exclude: ["*.log"], list_files: true}
- shell: echo edited >/srv/t/b/top/one
- unarchive: {src: /srv/w/a.tgz, dest: /srv/t/b, copy: false, group: deploy}
- unarchive: {src: /srv/w/a.txz, dest: /srv/t/c, remote_src: true, extra_opts: [--strip-components=1], mode: "0700"}
- unarchive: {src: "http://127.0.0.1:8000/a.tgz", dest: /srv/t/d, remote_src: true, include: [top/one]}
- unarchive: {src: /srv/w/a.zip, dest: /srv/t/e, remote_src: true, exclude: ["*.log"], list_files: true}
- shell: echo ONE >/srv/t/e/top/one; touch -r /srv/w/top/one /srv/t/e/top/one
- unarchive: {src: /srv/w/a.zip, dest: /srv/t/e, remote_src: true, owner: deploy}
- unarchive: {src: /srv/w/a.zip, dest: /srv/t/f, remote_src: true, include: [top/one]}
  check_mode: true
- shell: mkdir /srv/t/g/top; echo newer >/srv/t/g/top/one
- unarchive: {src: /srv/w/a.zip, dest: /srv/t/g, remote_src: true, keep_newer: true}
- unarchive: {src: /srv/w/plain, dest: /srv/t/f, remote_src: true}
- unarchive: {src: /srv/w/a.tgz, dest: /srv/t/missing, remote_src: true}
- community.general.archive: {path: /srv/w/top, dest: /srv/w/o.tgz, exclusion_patterns: ["*.log"], mode: "0600"}
- community.general.archive: {path: /srv/w/top, dest: /srv/w/o.tgz, exclusion_patterns: ["*.log"], owner: deploy}
- community.general.archive: {path: ["/srv/w/top/o*", /srv/w/top/sub, /srv/w/none], dest: /srv/w/o.tar.bz2, format: bz2}
- community.general.archive: {path: /srv/w/top/, dest: /srv/w/o.zip, format: zip}
- community.general.archive: {path: /srv/w/plain, format: xz} # twin: keep archived
- community.general.archive: {path: /srv/w/gone, dest: /srv/w/gone.tar, format: tar, remove: true}
- community.general.archive: {path: /srv/w/top}
