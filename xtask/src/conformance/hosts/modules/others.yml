#< mkdir /srv/w; cd /srv/w; printf 'out: in\n\tcp in out; echo $(V) >>out\nbad:\n\tfalse\n' >Makefile; echo in >in
#< ssh-keygen -qt ed25519 -N secret -f locked
#> cd /srv/w; cat out; stat -c '%n %a %U' k k.pub; ssh-keygen -lf k | cut -d' ' -f1,3-; ssh-keygen -yf k | diff - k.pub; ls -A
#> ssh-keygen -F hidden.test -f hashed | cut -d' ' -f2-
# twin openssh_keypair: ignore fingerprint public_key
# twin synchronize: ignore cmd msg stdout_lines
# twin terraform: ignore command stdout stdout_lines
- known_hosts: {name: a.test, key: "a.test,10.0.0.1 ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB", path: /srv/t/known}
- known_hosts: {name: "[b.test]:22", key: "[b.test]:22 ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB", path: /srv/t/known}
- known_hosts: {name: A.test, key: "a.test ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEC new", path: /srv/t/known}
- known_hosts: {name: x.c.test, key: "@cert-authority *.c.test ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB", path: /srv/t/known}
- known_hosts: {name: hidden.test, hash_host: true, key: "hidden.test ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB", path: /srv/w/hashed}
- known_hosts: {name: other.test, key: "a.test ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB", path: /srv/t/known}
- known_hosts: {name: "[b.test]:22", state: absent, path: /srv/t/known}
- shell: rm -f /srv/t/known.old
- community.crypto.openssh_keypair: {path: /srv/w/k, type: ed25519, comment: first}
- community.crypto.openssh_keypair: {path: /srv/w/k, type: ecdsa, regenerate: fail}
- community.crypto.openssh_keypair: {path: /srv/w/k, type: ecdsa, size: 384, owner: deploy}
- community.crypto.openssh_keypair: {path: /srv/w/k, type: ecdsa, size: 384, comment: second one}
- community.crypto.openssh_keypair: {path: /srv/w/locked, type: ed25519}
- community.crypto.openssh_keypair: {path: /srv/w/locked, state: absent} # twin: ignore comment
- community.general.make: {chdir: /srv/w, target: out, params: {V: a b}, jobs: 2}
- community.general.make: {chdir: /srv/w, targets: [bad], file: Makefile}
- ansible.posix.synchronize: {src: site/, dest: /srv/t/site, rsync_opts: ["--exclude=*.log"], use_ssh_args: true}
- ansible.posix.synchronize: {src: site, dest: /srv/t/whole, archive: false, recursive: true, checksum: true}
- ansible.posix.synchronize: {src: /srv/t/site/, dest: /srv/t/whole/site, delete: true, times: false, checksum: true}
  delegate_to: h1
- ansible.posix.synchronize: {src: /srv/t/site/, dest: "{{ playbook_dir }}/pulled", mode: pull}
- command: cat "{{ playbook_dir }}/pulled/a b"
  delegate_to: localhost
- community.general.terraform: {project_path: tf, binary_path: "{{ playbook_dir }}/tofu", force_init: true, variables: {v: one}}
  delegate_to: localhost
- community.general.terraform: {project_path: tf, binary_path: "{{ playbook_dir }}/tofu", workspace: w, complex_vars: true, variables: {w: {k: [1, two]}}}
  delegate_to: localhost
- community.general.terraform: {project_path: tf, binary_path: "{{ playbook_dir }}/tofu", state: planned, plan_file: saved, variables: {v: two}}
  delegate_to: localhost
- community.general.terraform: {project_path: tf, binary_path: "{{ playbook_dir }}/tofu", plan_file: saved} # twin: once
  delegate_to: localhost
- community.general.terraform: {project_path: tf, binary_path: "{{ playbook_dir }}/tofu", workspace: w, state: absent, purge_workspace: true, variables: {v: x}}
  delegate_to: localhost
