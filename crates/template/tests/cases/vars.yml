name1: web
num: 42
ratio: 2.5
yes1: true
nothing: null
empty: ""
numtext: "42"
words: [pear, Apple, fig, apple]
nums: [3, 1, 2, 3]
nested: [1, [2, [3, null]], [], null]
conf: {b: 2, a: 1, sub: {x: [1, 2], y: text}}
other: {a: 9, sub: {x: [2, 3], z: true}}
by_number: {1: one, 2: two}
users:
  - {name: alice, uid: 2001, admin: true, keys: [k1, k2], home: {dir: /home/a}}
  - {name: bob, uid: 2002, admin: false, keys: [k3]}
  - {name: Carol, uid: 1999, admin: true, keys: []}
text: "line one\nline two\n\n  line four\n"
root_dir: /opt/{{ name1 }}
deep_dir: "{{ root_dir }}/releases"
alias_list: "{{ nums }}"
broken: "{{ nope }}/x"
failing: "{{ 1 / 0 }}"
partly: {good: "{{ name1 }}", bad: "{{ nope }}"}
selfish: {a: 1, b: "{{ selfish.a + 1 }}"}
loop_a: "{{ loop_b }}"
loop_b: "{{ loop_a }}"
maybe: "{{ nope | default(omit) }}"
holes: {a: 1, b: "{{ omit }}", c: ["{{ omit }}", 2]}
raw_text: !unsafe "{{ name1 }}"
raw_list: !unsafe ["{{ name1 }}"]
check_text: num > 1
ok_result: {changed: true, failed: false, rc: 0}
bad_result: {changed: false, failed: true, unreachable: true}
skipped_result: {changed: false, skipped: true}
loop_result: {results: [{changed: false}, {changed: true}]}
job: {started: 1, finished: 0}
long_text: The quick brown fox jumps over the lazy dog and keeps running through the forest until the night falls on it
addresses: ["10.1.2.3", "10.1.2.3/24", "10.1.2.0/24", "10.1.2.255/255.255.255.0", "8.8.8.8/31", "8.8.8.9/30", "8.8.8.8/32", "224.0.0.1", "127.0.0.1/8", "169.254.1.1", "100.64.0.1", "255.255.255.0", "0.0.0.0/0", 167838211, "167838211/24", "2001:DB8::5/120", "2606:4700::/112", "fe80::1", "::ffff:10.0.0.1", "2002:a01:203::1/100", "host", "", "10.1.2.3/33"]
day: 2024-01-02
later_day: 2024-03-01
stamp: 2024-01-02 03:04:05
zoned: 2024-01-02T03:04:05.25+02:00
utc_stamp: 2024-01-02T00:00:00Z
blob: !!binary /wD+
greeting: !!binary aGVsbG8=
