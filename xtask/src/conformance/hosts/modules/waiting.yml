#< echo first >/run/boot; printf 'read a; printf "Name? "; read b; printf "Name? "; read c; echo "$a $b $c"; exit $1\n' | sed 's/^/printf "Word: "; /' >/srv/ask
#> ls -A /var/tmp
# twin: ignore elapsed
# twin getent: keep ansible_facts
# twin expect: keep rc
- wait_for: {port: 22}
- wait_for: {port: 22, host: 10.77.0.1, search_regex: OpenSSH, timeout: 20}
- wait_for: {port: 9, state: stopped}
- wait_for: {port: 9, timeout: 1, msg: closed} # twin: keep msg
- wait_for: {port: 9, state: drained}
- wait_for: {port: 22, host: 0.0.0.0, state: drained, timeout: 1}
- shell: (sleep 1; echo 'id 7 up' >/srv/t/log) >/dev/null 2>&1 &
- wait_for: {path: /srv/t/log, search_regex: '^id (?P<id>\d) (up)'}
- wait_for: {path: /srv/t/none, state: absent}
- wait_for: {timeout: 1}
- wait_for_connection: {timeout: 20}
- reboot: # twin: once
    boot_time_command: cat /run/boot
    reboot_command: sh -c 'trap "" HUP; (sleep 1; date +%s%N >/run/boot; pkill -f "^sshd. root") >/dev/null 2>&1 &'
    reboot_timeout: 30
- reboot: {reboot_command: "true", boot_time_command: cat /run/boot, reboot_timeout: 1} # twin: keep rebooted
- getent: {database: passwd, key: deploy}
- getent: {database: services, key: none-such, fail_key: false}
- getent: {database: hosts, split: " ", key: none-such}
- getent: {database: hosts}
- expect: {command: sh /srv/ask 0, responses: {"Word: ": a b, "(?i)name\\?": [one, two]}}
- expect: {command: sh /srv/ask 3, echo: true, responses: {"[:?] ": x}}
- expect: {command: sh /srv/ask 0, timeout: 1, responses: {never: x}}
- expect: {command: sh /srv/ask 0, creates: /srv/ask, responses: {never: x}} # twin: unpredictable
