#!/bin/bash
# Throw-away SSH test hosts.
#
#   hosts up N DIR [--no-python] [--systemd | --busybox] [--with=PACKAGE,...]
#   hosts exec DIR COMMAND...     run a controller (ssh, ansible, ...) on the hosts' network
#   hosts down DIR
#
# Each host has its own mount, pid, uts, ipc and network namespaces, and an overlay root whose
# changes live in memory. Logins: root, and "deploy" with passwordless sudo (no sudo on --busybox).
# "up" writes DIR/{inventory.ini,key,known_hosts,ssh_config}:
#
#   hosts exec DIR ssh -F DIR/ssh_config h1 uptime
#   hosts exec DIR ansible-playbook -i DIR/inventory.ini site.yml
#
# The hosts share a bridge in a namespace with no way out; this machine's network is not changed.
# Host i is 10.77.0.i to its peers. The inventory uses its second address, 127.77.0.i, so that a
# controller started without "exec" only ever reaches this machine's loopback.
# This guards against accidents. It is not a security boundary: the hosts' root is real root.
#
# Needs root, util-linux, iproute2, openssh-client, and debootstrap for the first run, which
# builds the base system in $HOSTS_CACHE (default /var/cache/test-hosts). Each list of packages
# is installed once, into a layer that is kept there too.
# Root of a user namespace will do (unshare --map-auto --map-root-user), given subordinate ids and
# a copy of the base unpacked in that namespace. /proc/sys and /sys are read-only on the hosts.
set -euo pipefail
self=$(realpath "$0")
cache=${HOSTS_CACHE:-/var/cache/test-hosts}

die() { echo "hosts: $*" >&2; exit 1; }
usage() { sed -n '4,6s/^# *//p' "$self" >&2; exit 2; }

# A pid file holds "PID STARTTIME", so that a reused pid is never taken for ours.
started() { sed 's/.*) //' "/proc/$1/stat" 2>/dev/null | awk '$1 != "Z" {print $20}'; }
record() { echo "$1 $(started "$1")" >"$2"; }
live() { local p t; [ -f "$1" ] && read -r p t <"$1" && [ -n "$t" ] && [ "$(started "$p")" = "$t" ] && echo "$p"; }
await() { for _ in {1..600}; do "$@" && return; sleep 0.05; done; die "timed out: $*"; }
gone() { ! live "$1" >/dev/null; }
own_net() { [ "$(readlink "/proc/$1/ns/net")" != "$(readlink /proc/$$/ns/net)" ]; }

build_debian() {
    unshare --mount debootstrap --variant=minbase \
        --include=openssh-server,sudo,python3,python3-apt,iproute2,procps,systemd-sysv,dbus,cron,busybox,dropbear-bin \
        bookworm "$1"
    chroot "$1" useradd -m -s /bin/bash -p '*' deploy
    echo 'deploy ALL=(ALL) NOPASSWD: ALL' >"$1/etc/sudoers.d/deploy"
    rm -f "$1"/etc/ssh/ssh_host_* "$1"/var/cache/apt/archives/*.deb "$1"/etc/systemd/system/timers.target.wants/*
    : >"$1/etc/resolv.conf"
    : >"$1/etc/machine-id"
}

build_busybox() {
    local f
    mkdir -p "$1"/{bin,dev,etc/ssh,etc/dropbear,home/deploy,proc,root,run,sys,tmp}
    chmod 1777 "$1/tmp"
    for f in /bin/busybox /usr/sbin/dropbear /usr/bin/dropbearconvert; do
        cp "$cache/debian$f" "$1/bin/"
        chroot "$cache/debian" ldd "$f" | grep -o '/[^ ]*' | xargs chroot "$cache/debian" tar -chP | tar -xC "$1"
    done
    chroot "$1" /bin/busybox --install -s /bin
    printf 'root:*:0:0::/root:/bin/sh\ndeploy:*:1000:1000::/home/deploy:/bin/sh\n' >"$1/etc/passwd"
    printf 'root:x:0:\ndeploy:x:1000:\n' >"$1/etc/group"
}

# Runs in a mount namespace of its own: installs the packages $2 into the layer $1.
install_layer() {
    local work=$1.work root=$1.work/root f
    mkdir -p "$1" "$work"/{work,root}
    mount -t overlay -o "lowerdir=$cache/debian,upperdir=$1,workdir=$work/work" overlay "$root"
    mount -t proc -o ro proc "$root/proc"
    for f in etc/resolv.conf etc/hosts; do
        [ -e "$root/$f" ] || : >"$root/$f"
        mount --bind -o ro "/$f" "$root/$f"
    done
    printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$root/usr/sbin/policy-rc.d"
    # shellcheck disable=SC2086
    DEBIAN_FRONTEND=noninteractive TMPDIR=/tmp chroot "$root" sh -ec \
        'apt-get update; apt-get -y --no-install-recommends -o DPkg::Options::=--force-unsafe-io install "$@"; apt-get clean' sh ${2//,/ }
    rm "$root/usr/sbin/policy-rc.d"
}

build_layer() {
    rm -rf --one-file-system "$1.work"
    unshare --mount --pid --fork --kill-child "$self" _layer "$1" "$packages"
    rm -rf --one-file-system "$1.work"
}

base() {
    [ -d "$cache/$1" ] && return
    echo "hosts: building $cache/$1 (once; log in $cache/$1.log)" >&2
    rm -rf --one-file-system "${cache:?}/$1.new" # what an interrupted build left
    "build_${1%-*}" "$cache/$1.new" >"$cache/$1.log" 2>&1
    mv "$cache/$1.new" "$cache/$1"
}

# Runs as pid 1 of the new namespaces: builds the root, enters it, starts the ssh server.
boot() {
    local dir=$1 i=$2 kind=$3 python=$4 lower=$cache/debian d
    [ $$ = 1 ] || usage
    [ "$kind" = busybox ] && lower=$cache/busybox
    [ -z "$5" ] || lower=$cache/$5:$lower
    hostname "h$i"
    await ip link set eth0 up 2>/dev/null
    loopback eth0 "$i"
    ip addr add "10.77.0.$i/24" dev eth0
    ip route add default via 10.77.0.254

    mount -t tmpfs -o mode=755 tmpfs "$dir/mnt"
    cd "$dir/mnt"
    mkdir upper work root
    mount -t overlay -o "lowerdir=$lower,upperdir=upper,workdir=work" overlay root
    cd root
    mount -t proc proc proc
    mount --bind -o ro proc/sys proc/sys
    mount --bind -o ro /dev/null proc/sysrq-trigger 2>/dev/null || true
    mount -t sysfs -o ro sysfs sys
    mount -t tmpfs -o mode=755 tmpfs dev
    for d in null zero full random urandom tty; do touch dev/$d; mount --bind -o ro /dev/$d dev/$d; done
    mkdir -m 1777 dev/pts dev/shm
    mount -t devpts -o newinstance,ptmxmode=666,mode=620,gid=5 devpts dev/pts
    ln -s pts/ptmx dev/ptmx
    ln -s /proc/self/fd dev/fd
    ln -s fd/0 dev/stdin; ln -s fd/1 dev/stdout; ln -s fd/2 dev/stderr
    [ "$kind" = systemd ] && mount -t cgroup2 cgroup2 sys/fs/cgroup

    echo "h$i" >etc/hostname
    printf '127.0.0.1 localhost\n10.77.0.%s h%s\n' "$i" "$i" >etc/hosts
    cp "$dir/run/h$i.key" etc/ssh/ssh_host_ed25519_key
    cp "$dir/run/h$i.key.pub" etc/ssh/ssh_host_ed25519_key.pub
    install -Dm600 "$dir/key.pub" root/.ssh/authorized_keys
    install -Dm600 "$dir/key.pub" home/deploy/.ssh/authorized_keys
    chown -R 1000:1000 home/deploy
    [ "$python" = yes ] || rm -f usr/bin/python*

    local init=(/bin/sh -c 'mkdir -p /run/sshd; /usr/sbin/sshd; while :; do sleep 86400; done')
    case $kind in
    systemd) init=(/sbin/init) ;;
    busybox) init=(/bin/sh -c 'dropbearconvert openssh dropbear /etc/ssh/ssh_host_ed25519_key /etc/dropbear/key
                               dropbear -s -r /etc/dropbear/key; while :; do sleep 86400; done') ;;
    esac
    # The chroot (unshare --root) comes last, so the base needs none of the tools used here.
    mount -n --move . /
    exec setpriv --bounding-set -sys_module,-sys_time,-sys_rawio,-sys_boot,-mknod,-syslog \
        env -i container=other PATH=/usr/sbin:/usr/bin:/sbin:/bin unshare --root=. "${init[@]}"
}

# Shrinks lo to 127.0.0.0/16 and puts 127.77.0.$2 on device $1.
loopback() {
    ip link set lo up
    ip addr del 127.0.0.1/8 dev lo
    ip addr add 127.0.0.1/16 dev lo
    echo 1 >"/proc/sys/net/ipv4/conf/$1/route_localnet"
    ip addr add "127.77.0.$2/24" dev "$1" scope link
}

bridge() {
    own_net $PPID || usage
    echo 0 >/proc/sys/net/ipv4/ip_forward
    ip link add br0 type bridge
    ip link set br0 up
    loopback br0 254
    ip addr add 10.77.0.254/24 dev br0
}

# Becomes the parent of host $2's pid 1. systemd needs a cgroup of its own, made below ours.
spawn() {
    if [ "$3" = systemd ]; then
        local cg
        cg=$(findmnt -nft cgroup2 -o TARGET)$(sed -n 's/^0:://p' /proc/self/cgroup)/hosts-$$-h$2
        mkdir "$cg"
        echo "$cg" >"$1/run/h$2.cgroup"
        echo $BASHPID >"$cg/cgroup.procs"
    fi
    exec setsid unshare --mount --pid --uts --ipc --net --cgroup --kill-child "$self" _boot "$@"
}

up() {
    [[ ${1:-} =~ ^[1-9][0-9]{0,2}$ && $1 -le 250 && -n ${2:-} ]] || usage
    local n=$1 dir kind=sshd python=yes user=deploy packages='' layer='' net i o
    dir=$(realpath -m "$2")
    for o in "${@:3}"; do
        case $o in
        --no-python) python=no ;;
        --systemd) kind=systemd ;;
        --busybox) kind=busybox user=root ;;
        --with=?*) packages=${o#*=} layer=layer-$(cksum <<<"${o#*=}" | cut -d' ' -f1) ;;
        *) usage ;;
        esac
    done
    [ "$(id -u)" = 0 ] || die "needs root"
    [[ $dir =~ ^[A-Za-z0-9_./-]+$ ]] || die "DIR may hold only letters, digits and _./-"
    [ -z "$(ls -A "$dir" 2>/dev/null)" ] || die "$dir is not empty (hosts down $dir?)"
    mkdir -p "$cache" "$dir"/{run,mnt}
    ( flock 9; base debian; [ $kind != busybox ] || base busybox ) 9>"$cache/lock"
    [ -z "$layer" ] || ( flock 9; base "$layer" ) 9>"$cache/$layer.lock"
    # shellcheck disable=SC2064
    trap "tail -n5 $dir/run/*.log >&2 || true; down $dir" EXIT

    setsid unshare --net sleep infinity </dev/null &>/dev/null &
    net=$!
    record $net "$dir/run/net.pid"
    await own_net $net
    nsenter -t $net -n "$self" _bridge

    ssh-keygen -qt ed25519 -N '' -C hosts -f "$dir/key"
    echo '[test]' >"$dir/inventory.ini"
    for ((i = 1; i <= n; i++)); do
        ssh-keygen -qt ed25519 -N '' -C '' -f "$dir/run/h$i.key"
        echo "127.77.0.$i $(<"$dir/run/h$i.key.pub")" >>"$dir/known_hosts"
        echo "h$i ansible_host=127.77.0.$i" >>"$dir/inventory.ini"
        printf 'Host h%s\n  HostName 127.77.0.%s\n' $i $i >>"$dir/ssh_config"
        spawn "$dir" $i $kind $python "$layer" </dev/null &>"$dir/run/h$i.log" &
        record $! "$dir/run/h$i.pid"
        await own_net $!
        nsenter -t $net -n ip link add "v$i" up master br0 type veth peer name eth0 netns $!
    done
    printf '%s\n' '' '[test:vars]' "ansible_user=$user" "ansible_ssh_private_key_file=$dir/key" \
        "ansible_ssh_common_args='-o UserKnownHostsFile=$dir/known_hosts -o IdentitiesOnly=yes'" >>"$dir/inventory.ini"
    printf '%s\n' 'Host *' "  User $user" "  IdentityFile $dir/key" '  IdentitiesOnly yes' \
        "  UserKnownHostsFile $dir/known_hosts" '  BatchMode yes' '  ConnectTimeout 10' >>"$dir/ssh_config"
    for ((i = 1; i <= n; i++)); do await answers "$dir" $i; done
    trap - EXIT
    echo "$n up: hosts exec $dir ssh -F $dir/ssh_config h1"
}

answers() {
    gone "$1/run/h$2.pid" && die "h$2 did not start"
    "$self" exec "$1" ssh -nF "$1/ssh_config" -o KexAlgorithms=curve25519-sha256 "h$2" true 2>"$1/run/ssh.log"
}

down() {
    local dir=$1 f p
    [[ -d $dir/run && -d $dir/mnt ]] || die "$dir was not made by hosts up"
    for f in "$dir"/run/*.pid; do
        if p=$(live "$f"); then kill -KILL "$p"; await gone "$f"; fi
    done
    for f in "$dir"/run/*.cgroup; do
        if [ -f "$f" ] && [ -d "$(<"$f")" ]; then await find "$(<"$f")" -depth -type d -delete 2>/dev/null; fi
    done
    rm -f "$dir"/{inventory.ini,key,key.pub,known_hosts,ssh_config} "$dir"/run/{h[0-9]*,net.pid,ssh.log}
    rmdir --ignore-fail-on-non-empty "$dir"/{run,mnt} "$dir"
}

case ${1:-}:$# in
up:*) up "${@:2}" ;;
down:2) down "$2" ;;
exec:[12]) usage ;;
exec:*) net=$(live "$2/run/net.pid") || die "no hosts are up in $2"; exec nsenter -t "$net" -n "${@:3}" ;;
_boot:6) boot "${@:2}" ;;
_layer:3) [ $$ = 1 ] || usage; install_layer "$2" "$3" ;;
_bridge:1) bridge ;;
*) usage ;;
esac
