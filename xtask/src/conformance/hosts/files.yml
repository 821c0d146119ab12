# Tasks whose results and effects must equal Ansible's, also on BusyBox. They work below /srv/t.
# twin command shell: keep cmd msg rc stderr stderr_lines stdout stdout_lines
# The name of a temporary file:
# twin copy template: ignore src
# Ansible describes the file if its argument happens to be called `path`:
# twin authorized_key: ignore gid group mode owner size state uid
- ping: {data: hello}
- file: {path: /srv/t/a/b, state: directory, owner: deploy, group: 1000, mode: "2750"}
- file: {path: /srv/t/a/b, state: directory, mode: 0750}
- file: {path: /srv/t/a/new, state: directory}
  check_mode: true
- file: {path: /srv/t/a/f, state: touch, mode: "u=rw,g=r,o="}  # twin: once
- file: {path: /srv/t/a/f, state: touch}  # twin: once
- file: {path: /srv/t/a/f, modification_time: "202001020304.05", access_time: now}  # twin: once
- command: stat -c %Y /srv/t/a/f
- file: {path: /srv/t/a, owner: deploy, mode: "u=rwX,g=rX,o=", recurse: true}
- file: {path: /srv/t/a, owner: deploy, mode: "u=rwX,g=rX,o=", recurse: true}
- file: {path: /srv/t/none}
- file: {path: /srv/t/a/f, state: directory}
- file: {path: /srv/t/a/f, owner: no-such-user}
- file: {path: /srv/t/link, src: a/f, state: link, mode: "0600"}
- file: {path: /srv/t/link, src: a/f, state: link, owner: deploy, follow: false}
- file: {path: /srv/t/to-dir, src: /srv/t/a, state: link}
- file: {path: /srv/t/to-dir, src: /srv/t/a/b, state: link}
- file: {path: /srv/t/dangling, src: nowhere, state: link}
- file: {path: /srv/t/dangling, src: nowhere, state: link, force: true}
- file: {path: /srv/t/hard, src: /srv/t/a/f, state: hard}
- file: {path: /srv/t/hard, src: /srv/t/a/f, state: hard}
- stat: {path: /srv/t/link}
- stat: {path: /srv/t/link, follow: true, checksum_algorithm: sha256}
- stat: {path: /srv/t/dangling, follow: true}
- stat: {path: /dev/null, get_mime: false, get_attributes: false}
- file: {path: /srv/t/hard, state: absent}
- file: {path: /srv/t/hard, state: absent}

- copy: {dest: /srv/t/c, content: "one\n", owner: deploy, mode: "4755"}
- copy: {dest: /srv/t/c, content: "two\n", backup: true, validate: "grep -q two %s"}
- copy: {dest: /srv/t/c, content: "two\n", group: deploy, mode: "0640"}
- copy: {dest: /srv/t/c, content: "three\n", validate: "grep -q two %s"}
- copy: {dest: /srv/t/c, content: other, force: false}
- copy: {dest: /srv/t/json, content: {b: [1, true, null], a: é}}
- copy: {dest: /srv/t/none/c, content: x}
- copy: {dest: /srv/t/link, content: through, follow: true}
- copy: {dest: /srv/t/made/here/, src: run.sh, mode: preserve, directory_mode: "0710"}
- copy: {dest: /srv/t/tree, src: ../templates, mode: "0600", owner: deploy}
- copy: {dest: /srv/t/a, src: /srv/t/c, remote_src: true}
- template: {dest: /srv/t/a, src: sudoers.j2, newline_sequence: "\r\n", trim_blocks: false}
  vars: {operators: [{name: ann, full_sudo: true}]}
- slurp: {src: /srv/t/a/sudoers.j2}
- slurp: {src: /srv/t/a}
- fetch: {src: /srv/t/c, dest: fetched/, flat: true}
- fetch: {src: /srv/t/none, dest: fetched, fail_on_missing: false}

- shell: printf '[one]\nk=1\n#k=2\n\n[two]\nk=3\nlast' >/srv/t/ini
- lineinfile: {path: /srv/t/ini, regexp: '^k=', line: k=4}
- lineinfile: {path: /srv/t/ini, regexp: '^k=', line: k=5, firstmatch: true, mode: "0600"}
- lineinfile: {path: /srv/t/ini, regexp: '^#(k)=(\d)$', line: '\g<1>\2=on', backrefs: true}
- lineinfile: {path: /srv/t/ini, regexp: '^absent', line: never, backrefs: true}
- lineinfile: {path: /srv/t/ini, line: k=4, insertafter: '^\[', firstmatch: true}
- lineinfile: {path: /srv/t/ini, line: k=4, insertafter: '^\[', firstmatch: true}
- lineinfile: {path: /srv/t/ini, line: before, insertbefore: '^\['}
- lineinfile: {path: /srv/t/ini, line: top, insertbefore: BOF}
- lineinfile: {path: /srv/t/ini, line: end, insertafter: no such line}
- lineinfile: {path: /srv/t/ini, search_string: "[one]", line: "[uno]"}
- lineinfile: {path: /srv/t/ini, line: k=4, state: absent, backup: true}
- lineinfile: {path: /srv/t/none, line: x}
- lineinfile: {path: /srv/t/none, line: x, state: absent}
- lineinfile: {path: /srv/t/new/er/file, line: x, create: true, owner: deploy}
- blockinfile: {path: /srv/t/ini, block: "a\nb", insertafter: '^\[uno', append_newline: true, prepend_newline: true}
- blockinfile: {path: /srv/t/ini, block: "c\n", append_newline: true}
- blockinfile: {path: /srv/t/ini, block: d, marker: "<{mark}>", marker_begin: in, insertbefore: '(?m)^before\n\[two'}
- blockinfile: {path: /srv/t/ini, block: e, marker: "; {mark}", insertbefore: BOF}
- blockinfile: {path: /srv/t/ini, marker: "; {mark}", state: absent}
- blockinfile: {path: /srv/t/block, block: x, create: true}
- replace: {path: /srv/t/ini, regexp: '^(k\d?)=(.*)$', replace: '\2=\1', after: uno, before: two}
- replace: {path: /srv/t/ini, regexp: t$, before: end}
- replace: {path: /srv/t/ini, regexp: nothing}
- replace: {path: /srv/t/none, regexp: x}

- ansible.posix.authorized_key: {user: deploy, key: "ssh-rsa AAAA one\n# note\nssh-ed25519 BBBB", path: /srv/t/ssh/keys}
- ansible.posix.authorized_key: {user: deploy, key: ssh-rsa AAAA one, path: /srv/t/ssh/keys, key_options: 'no-pty,from="a,b"'}
- ansible.posix.authorized_key: {user: deploy, key: 'from="a,b",no-pty ssh-rsa AAAA one', path: /srv/t/ssh/keys}
- ansible.posix.authorized_key: {user: deploy, key: ssh-rsa CCCC x, comment: mine, path: /srv/t/ssh/keys}
- ansible.posix.authorized_key: {user: deploy, key: ssh-rsa CCCC, state: absent, path: /srv/t/ssh/keys}
- ansible.posix.authorized_key: {user: no-such-user, key: ssh-rsa CCCC}

- command: printf '%s|' a\ b "c d" $HOME ~/x ${UNSET} '#' * chdir=/srv/t
- command: {argv: [cat], stdin: "in\n", strip_empty_ends: false}
- command: touch made chdir=/srv/t creates=ma*
- command: touch other chdir=/srv/t removes=none
- command: touch other creates=/none
  check_mode: true
- command: touch other
  check_mode: true
- command: no-such-program
- command: /etc/passwd
- command: "true chdir=/none"
- shell: echo "$A"; echo err >/dev/stderr; exit 3
  environment: {A: "it's $x"}
- shell: (sleep 30; echo late) & echo now
