# Runs under `stead sandbox run` with no image, and speaks to the API with curl.
set -x
call() {
    method=$1 path=$2
    shift 2
    curl -fsSk --noproxy '*' -X "$method" "$PROXMOX_URL/$path" -H "Authorization: PVEAPIToken=$PROXMOX_VE_API_TOKEN" "$@"
}
node() {
    method=$1 path=$2
    shift 2
    call "$method" "api2/json/nodes/pve1/$path" "$@"
    call POST sandbox/settle -d '' >/dev/null
}
run() { ./stead sandbox exec "$1" -u root sh -c "$2"; }
backup_of() { node GET "storage/local/content?content=backup&vmid=$1" | grep -o 'local:backup/[^"]*'; }

key='ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA a@b'
: >debian.tar.gz
node POST storage/local/upload -F content=vztmpl -F filename=@debian.tar.gz
node POST lxc -d vmid=200 -d ostemplate=local:vztmpl/debian.tar.gz -d storage=local-lvm -d start=1 \
    -d hostname=db --data-urlencode net0=name=eth0,bridge=vmbr0,ip=192.0.2.7/24 --data-urlencode "ssh-public-keys=$key"
test "$(run 192.0.2.7 'hostname; cat /root/.ssh/authorized_keys' | xargs)" = "db $key"
node POST qemu/9000/clone -d newid=100 -d name=web
node POST qemu/100/status/start -d ''

# What is written after the backup is lost with the guest; what was written before comes back.
for guest in db web; do run $guest 'echo before >/var/lib/data'; done
node POST vzdump -d vmid=100,200
for guest in db web; do run $guest 'echo after >/var/lib/data'; done
node DELETE 'lxc/200?force=1'
node POST qemu/100/status/stop -d ''
node POST lxc -d vmid=200 -d restore=1 -d storage=local-lvm -d start=1 -d "ostemplate=$(backup_of 200)"
node POST qemu -d vmid=100 -d force=1 -d start=1 -d "archive=$(backup_of 100)"
for guest in db web; do test "$(run $guest 'cat /var/lib/data')" = before; done

# The API sees a node's snippets come and go, and can delete them.
snippets() { node GET 'storage/local/content?content=snippets' | grep -o 'snippets/[^"]*' | xargs; }
run 198.18.0.11 'cd /var/lib/vz/snippets; touch a.yml b.yml c.yml'
test "$(snippets)" = 'snippets/a.yml snippets/b.yml snippets/c.yml'
run pve1 'rm /var/lib/vz/snippets/a.yml'
node DELETE storage/local/content/local:snippets/b.yml
test "$(snippets) $(run pve1 'ls /var/lib/vz/snippets')" = 'snippets/c.yml c.yml'
