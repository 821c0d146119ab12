# Runs under `stead sandbox run --image`. It ends with one marked process in a guest, and waits to
# be killed with the sandbox.
set -x
ssh-keygen -q -t ed25519 -N '' -f key
: >known

login() {
    ssh -F none -i key -o UserKnownHostsFile=known -o StrictHostKeyChecking=accept-new \
        -o KexAlgorithms=curve25519-sha256 -o ConnectionAttempts=30 "ops@192.0.2.50" "$1"
}

./stead apply -auto-approve
test "$(./stead output -raw address)" = 192.0.2.50
test "$(login 'echo "$(hostname) $(id -un) $(sudo id -un)"')" = 'keeper ops root'
test "$(login 'systemctl is-system-running --wait')" = running
login 'echo kept | sudo tee /var/lib/data; setsid -f sleep 864321 </dev/null >/dev/null 2>&1'

# A stop ends the processes and keeps the files, the host key among them.
./stead apply -auto-approve -var started=false
if ./stead sandbox exec 192.0.2.50 true; then exit 1; fi
./stead apply -auto-approve
test "$(login 'cat /var/lib/data; pgrep -c sleep || true' | xargs)" = 'kept 0'

# The next guest at that address is another machine.
login 'setsid -f sleep 864321 </dev/null >/dev/null 2>&1'
./stead destroy -auto-approve
./stead apply -auto-approve
: >known
login '! test -e /var/lib/data && setsid -f sleep 864321 </dev/null >/dev/null 2>&1'

# A node takes root's password, as snippet uploads need.
printf '#!/bin/sh\necho sandbox\n' >askpass
chmod +x askpass
SSH_ASKPASS=./askpass SSH_ASKPASS_REQUIRE=force ssh -F none -o UserKnownHostsFile=known \
    -o StrictHostKeyChecking=accept-new root@198.18.0.11 'echo "#cloud-config" >/var/lib/vz/snippets/a.yml'

group=$(sed -n 's/^0:://p' "/proc/$(pgrep -xf 'sleep 864321')/cgroup" | grep -o '.*stead-sandbox-[0-9a-f]*')
echo "$(findmnt -nft cgroup2 -o TARGET)$group" >done.new
mv done.new done
while kill -0 "$PPID"; do sleep 1; done
