#< cd /srv/t; mkdir -p a/.hidden a/sub/deep parts; echo 'key = 1' >a/one.conf; printf 'x\nkey = 2\n' >'a/sub/t w é.conf'; : >a/.dot; : >a/.hidden/in.conf
#< head -c 3000 /dev/zero >a/sub/deep/big; ln -s one.conf a/link; chmod 755 a/sub/deep/big; touch -d '2020-01-01 00:00:00' a/one.conf
#< printf 'one' >parts/1; echo two >parts/2.x; echo dot >parts/.3; printf 'caf\351\n' >latin
#< printf '# note\nUUID=abc /srv/t/m\\040n ext4 defaults 0 2\n/swap none swap sw\n' >/srv/fstab
# twin command script shell: keep rc
# twin find: ignore size blocks disk_usage_bytes
- find: {paths: /srv/t/a, patterns: "*.conf"}
- find: {paths: /srv/t/a/, patterns: ["t*", "b?g"], recurse: true, get_checksum: true}
- find: {paths: [/srv/t/a/sub, /srv/t/none], file_type: directory} # twin: ignore skipped_paths
- find: {paths: /srv/t/a, file_type: link}
- find: {paths: /srv/t/a, hidden: true, use_regex: true, patterns: '\.d', excludes: x}
- find: {paths: /srv/t/a, recurse: true, contains: 'key = [2]'}
- find: {paths: /srv/t/a, recurse: true, contains: 'x\nkey', read_whole_file: true}
- find: {paths: /srv/t/a, recurse: true, age: 2w}
- find: {paths: /srv/t/a, recurse: true, size: 2k, mode: "u=x", exact_mode: false}
- find: {paths: /srv/t/a, recurse: true, depth: 2, patterns: big} # twin: ignore examined
- find: {paths: /srv/t/a, age: soon}
- assemble: {src: /srv/t/parts, dest: /srv/t/whole, delimiter: '# -\t-', mode: "0600"}
- assemble: {src: /srv/t/parts, dest: /srv/t/whole, regexp: '^\d', ignore_hidden: true, backup: true}
- assemble: {src: /srv/t/none, dest: /srv/t/whole}
- assemble: {src: parts, dest: /srv/t/sent, remote_src: false} # twin: ignore src
- tempfile: {path: /srv, prefix: p., suffix: .s} # twin: ignore path
- tempfile: {state: directory} # twin: ignore path size
- script: run.sh "a b" $HOME # twin: ignore stdout stderr stderr_lines
- script: {cmd: run.sh 3, executable: sh -e, chdir: /srv/t} # twin: ignore stdout stderr stderr_lines
- script: {cmd: run.sh, creates: /srv/t/a} # twin: ignore msg
- copy: {src: /srv/t/a, dest: /srv/t/copy, remote_src: true} # twin: ignore uid gid owner group mode size state checksum md5sum dest
- copy: {src: /srv/t/a/sub/, dest: /srv/t/copy, remote_src: true} # twin: ignore uid gid owner group mode size state checksum md5sum dest
- copy: {src: linked/, dest: /srv/t/linked, local_follow: false} # twin: ignore src uid gid owner group mode size state checksum md5sum dest
- file: {path: /srv/t/copy/deep, recurse: true, modification_time: "202001020304.05", setype: etc_t} # twin: ignore size
- command: stat -c %y /srv/t/copy/deep/big
- replace: path=/srv/t/a/one.conf regexp='\bkey' replace=none
- lineinfile: {path: /srv/t/latin, line: thé, encoding: latin-1}
- template: {src: wide.j2, dest: /srv/t/wide, output_encoding: utf-16} # twin: ignore src
- community.general.ini_file: {path: /srv/t/i/f.ini, section: a, option: k, value: 1, mode: "0600"}
- shell: printf 'top = 1\n\n[a]\nk = 1\n; j = old\n# prose\n\n[b]\nx=1\nx=2\n[b]\nid = 7\n' >/srv/t/i/f.ini
- community.general.ini_file: {path: /srv/t/i/f.ini, option: more, value: a b}
- community.general.ini_file: {path: /srv/t/i/f.ini, section: a, option: j, value: new, no_extra_spaces: true, backup: true}
- community.general.ini_file: {path: /srv/t/i/f.ini, section: a, option: j, value: new, ignore_spaces: true}
- community.general.ini_file: {path: /srv/t/i/f.ini, section: a, option: bare, allow_no_value: true}
- community.general.ini_file: {path: /srv/t/i/f.ini, section: b, option: x, values: [2, 3, 4]}
- community.general.ini_file: {path: /srv/t/i/f.ini, section: b, option: x, value: 5, exclusive: false}
- community.general.ini_file: {path: /srv/t/i/f.ini, section: b, option: x, value: 3, exclusive: false, state: absent}
- community.general.ini_file: {path: /srv/t/i/f.ini, section: b, option: y, value: 1, section_has_values: [{option: id, value: 7}]}
- community.general.ini_file: {path: /srv/t/i/f.ini, section: b, option: y, value: 2, section_has_values: [{option: id, value: 8}]}
- community.general.ini_file: {path: /srv/t/i/f.ini, section: a, option: k, state: absent}
- command: cat /srv/t/i/f.ini
- community.general.ini_file: {path: /srv/t/i/f.ini, section: a, state: absent}
- community.general.ini_file: {path: /srv/t/none.ini, section: a, option: k, value: 1, create: false}
- mount_facts: {sources: [/srv/fstab], include_aggregate_mounts: true} # twin: keep ansible_facts
