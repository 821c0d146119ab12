# Under `stead sandbox run`: `up` on a terminal of 44 columns.
pane() { tmux -S tmux.sock "$@"; }
screen() { pane capture-pane -p -J -S - "$@"; }
await() {
    for _ in $(seq 600); do screen | grep -q -- "$1" && return; sleep 0.1; done
    screen; echo "never shown: $1"; exit 1
}
start() { pane respawn-pane -k "$1; echo \"exit \$?\"; sleep 600"; pane clear-history; }
trap 'pane kill-server' EXIT
pane -f /dev/null new-session -d -x 44 -y 20 'sleep 600'

stead new lab
cat >>lab/site.yml <<'PLAY'

- hosts: localhost
  gather_facts: false
  tasks:
    - community.proxmox.proxmox_kvm: {name: guest-100, state: absent}
PLAY

start 'trap : INT; stead up lab'
await 'Enter a value'
screen | grep 'This run destroys:'
screen -e | grep "$(printf '\033')\[31m.*VM 100"
pane send-keys C-c
await 'exit 1'
screen | grep 'nothing was changed'
test ! -s lab/terraform.tfstate

start 'stead up lab'
await 'Enter a value'
pane send-keys no Enter
await 'exit 1'

# One approval covers the deletion that the preview showed, and live lines leave no trace.
start 'stead up lab'
await 'Enter a value'
pane send-keys yes Enter
await 'exit 0'
screen >approved
grep 'This task destroys VM 100' approved
if grep -e 'Type yes' -e 's elapsed' approved; then exit 1; fi

start 'stead down lab --auto-approve 2>&1 | cat >piped'
await 'exit 0'
grep '3 destroyed' piped
if grep "$(printf '\033')" piped; then exit 1; fi
