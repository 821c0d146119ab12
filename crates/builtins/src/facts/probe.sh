# Prints all that the facts are made of. $hardware and $network are set if those are wanted.
_s env; env
# In the order in which Ansible looks for an interpreter.
_s python
for _p in python3.15 python3.14 python3.13 python3.12 python3.11 python3.10 python3.9 /usr/bin/python3 python3; do
    _p=$(command -v "$_p") && [ -x "$_p" ] && { echo "$_p"; "$_p" -V; break; }
done
export LC_ALL=C PATH="$PATH:/usr/sbin:/usr/bin:/sbin:/bin"
exec 2>/dev/null
# DNS and network file systems can hang.
if _has timeout; then _briefly() { timeout "$limit" "$@"; }; else _briefly() { "$@"; }; fi

_s uname; uname -snrm; uname -v
_s fqdn; _briefly hostname -f
_s bits; getconf LONG_BIT
_s date; date '+%s|%Y|%m|%d|%H|%M|%S|%A|%w|%W|%Z|%z|%N'
_s id; id
_s account; _entry passwd "${LOGNAME:-${USER:-$(id -un)}}"
_s lsb; ! _has lsb_release || lsb_release -a
_s macos; ! _has sw_vers || { sw_vers -productVersion; sysctl -n hw.memsize hw.logicalcpu hw.physicalcpu; }
_s virtual; ! _has systemd-detect-virt || systemd-detect-virt
_s present
for _f in /run/systemd/system /sbin/openrc /etc/init.d /sys/kernel/security/apparmor /.dockerenv \
    /dev/kvm ${hardware:+/sys/block/*/holders/* /sys/block/*/*/holders/*} ${network:+/sys/class/net/*/brif/*}; do
    [ ! -e $_f ] || echo $_f
done
[ ! -d /run/systemd/system ] || { _s systemd; systemctl --version; }
_s init; readlink /sbin/init
_s chroot; [ -z "$debian_chroot" ] && { [ ! -e /proc/1/root/. ] || [ / -ef /proc/1/root/. ]; } || echo yes
! _has capsh || { _s caps; capsh --print; }
_s zones; for _day in 'January 15' 'July 15'; do date -d "$_day" '+%z %Z'; done

set -- /etc/os-release /usr/lib/os-release /etc/debian_version /etc/machine-id /etc/resolv.conf \
    /etc/selinux/config /sys/fs/selinux/enforce /proc/sys/crypto/fips_enabled /proc/cmdline \
    /proc/1/comm /proc/loadavg /run/systemd/container /etc/ssh/ssh_host_*_key.pub \
    /sys/class/dmi/id/sys_vendor /sys/class/dmi/id/product_name /etc/iscsi/initiatorname.iscsi \
    /etc/nvme/hostnqn /sys/class/fc_host/*/port_name
[ -z "$hardware" ] || set -- "$@" /proc/meminfo /proc/cpuinfo /proc/uptime /proc/mounts \
    /sys/class/dmi/id/bios_* /sys/class/dmi/id/board_* /sys/class/dmi/id/chassis_* \
    /sys/class/dmi/id/product_[suv]* /sys/block/*/size /sys/block/*/removable \
    /sys/block/*/queue/rotational /sys/block/*/queue/logical_block_size \
    /sys/block/*/queue/scheduler /sys/block/*/queue/discard_granularity /sys/block/*/dm/name \
    /sys/block/*/device/sas_* /sys/block/*/device/serial \
    /sys/block/*/device/model /sys/block/*/device/vendor /sys/block/*/*/start /sys/block/*/*/size
[ -z "$network" ] || set -- "$@" /sys/class/net/*/address /sys/class/net/*/mtu \
    /sys/class/net/*/operstate /sys/class/net/*/type /sys/class/net/*/flags \
    /sys/class/net/*/speed /sys/class/net/*/uevent /sys/class/net/*/device/uevent \
    /sys/class/net/*/bridge/bridge_id /sys/class/net/*/bridge/stp_state /sys/class/net/*/bonding/[lmps]*
_s files; grep -sH '' "$@"

if [ -n "$hardware" ]; then
    _s nproc; nproc
    _s links; ls -ld /dev/disk/by-*/*
    if _has vgs && [ "$(id -u)" = 0 ]; then
        _lvm() { _s $1; _briefly $1 --noheadings --nosuffix --units g --separator , -o $2; }
        _lvm vgs vg_name,vg_size,vg_free,lv_count,pv_count
        _lvm lvs lv_name,lv_size,vg_name
        _lvm pvs pv_name,pv_size,pv_free,vg_name
    fi
    set --
    while read -r _device _point _; do
        case $_point in *\\*) _point=$(printf %b "$_point") ;; esac
        case $_device in /* | *:/*) set -- "$@" "$_point" ;; esac
    done </proc/mounts
    _s space; [ $# = 0 ] || _briefly stat -f -c '%S %s %b %a %c %d %n' "$@"
fi
if [ -n "$network" ]; then
    _s addresses; ip -o addr
    _s local4; ip -4 route show table local
    _s local6; ip -6 route show table local
    # These only read the routing table. The addresses are reserved for documentation.
    _s route4; ip -4 route get 203.0.113.1
    _s route6; ip -6 route get 2001:db8::1
fi

_count=0
for _f in "$fact_path"/*.fact; do
    [ -f "$_f" ] || continue
    _count=$((_count + 1))
    _s "local.$_count"; printf '%s\n' "${_f##*/}"
    if [ -x "$_f" ]; then _briefly "$_f"; else cat "$_f"; fi
done
exit 0
