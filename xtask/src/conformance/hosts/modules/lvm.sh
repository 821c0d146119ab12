#!/bin/sh
# Stands in for LVM's programs, which need block devices. It logs each change, and keeps enough of
# a model for the reports. A group has 256 extents of 4 MiB.
db=/srv/w/lvm program=${0##*/} fields= unit=b name= size= answer= automatic= operands=
case $program:$* in
lvm:*) echo '  LVM version:     2.03.16(2)'; exit ;;
*--help*) echo --setautoactivation; exit ;;
?vs:* | vgs:*) ;;
*) echo "$program $*" >>$db/log ;;
esac
while [ $# -gt 0 ]; do
    case $1 in
    -o) fields=$2; shift ;;
    --units) unit=$2; shift ;;
    -n) name=$2; shift ;;
    -[LlV]) size=$2; shift ;;
    --activate) answer=$2; shift ;;
    -a[yn]) answer=${1#-a} ;;
    --setautoactivation) automatic=$2; shift ;;
    --separator | --select | --addtag | --zero) shift ;;
    -s) [ $program != vgcreate ] || shift ;;
    -*) ;;
    *) operands="$operands $1" ;;
    esac
    shift
done
set -- $operands
group=${1%%/*} MiB=1048576
free() { cat $db/lv/$1/* 2>/dev/null | awk '{ used += $1 } END { print 1024 - used }'; }
mebibytes() {
    case $size in *%FREE) n=$(($(free $group) * ${size%\%*} / 400 * 4)) ;; *%VG) n=$((1024 * ${size%\%*} / 400 * 4)) ;;
    *[gG]) n=$((${size%?} * 1024)) ;; *) n=$((${size%?})) ;; esac
    case $size in [+-]*) echo $(($1 + n)) ;; *) echo $n ;; esac
}
row() {
    line=
    for field in $(echo $fields | tr , ' '); do
        eval "value=\$$field"
        case $field:$unit in *size:b | *free:b) value=$((value * MiB)) ;; *size:g | *free:g) value=$(awk "BEGIN { printf \"%.2f\", $value / 1024 }") ;; esac
        line="$line;$value"
    done
    echo "  ${line#;}"
}
volumes() { for f in $db/lv/${1:-*}/*; do [ -f $f ] || continue; read lv_size lv_attr <$f; size=$lv_size lv_name=${f##*/} vg_name=${f%/*}; vg_name=${vg_name##*/}; row; done; }
activate() { for f; do [ -f $f ] && read n _ <$f && if [ $answer = y ]; then echo $n -wi-a-; else echo $n -wi---; fi >$f; done; true; }
join() { shift; for device; do echo $group >$db/pv/${device##*/}; done; }
vg_extent_size=4 dev_size=1024 pv_size=1020 pe_start=1048576
case $program in
vgs)
    [ -z "$1" ] || [ -f $db/vg/$1 ] || exit 5
    for f in $db/vg/${1:-*}; do
        [ -f $f ] || continue
        vg_name=${f##*/} size=1024 vg_size=1024 pv_count=1 autoactivation=$(cat $f); free=$(free $vg_name); vg_free=$free lv_count=$(ls $db/lv/$vg_name | wc -l)
        case $fields in lv_attr*) volumes $vg_name ;; *) row ;; esac
    done ;;
lvs) [ -z "$1" ] || [ -f $db/vg/$1 ] || exit 5; volumes $1 ;;
pvs) for f in $db/pv/*; do [ ! -f $f ] || { pv_name=/srv/w/${f##*/} vg_name=$(cat $f); row; }; done ;;
pvcreate) : >$db/pv/${1##*/} ;;
vgcreate) echo enabled >$db/vg/$1; mkdir $db/lv/$1; join "$@" ;;
vgextend) join "$@" ;;
vgreduce) group= join "$@" ;;
vgremove) rm -r $db/vg/$1 $db/lv/$1; grep -lx $1 $db/pv/* | xargs -r truncate -s0 ;;
vgchange) case $automatic in y) echo enabled >$db/vg/$1 ;; n) : >$db/vg/$1 ;; *) activate $db/lv/$1/* ;; esac ;;
lvcreate) n=$(mebibytes 0); echo $n -wi-a- >$db/lv/$group/${name:-${1#*/}} ;;
lvextend | lvreduce) read n rest <$db/lv/$1; n=$(mebibytes $n); echo $n $rest >$db/lv/$1 ;;
lvchange) activate $db/lv/$1 ;;
lvremove) rm $db/lv/$1 ;;
esac
