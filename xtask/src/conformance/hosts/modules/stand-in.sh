#!/bin/sh
# Stands in for apk and snap, which cannot run on a test host. It logs each change.
db=/srv/w/db program=${0##*/} verb= names= channel=latest/stable
for word; do
    case $word in
    --version) echo 'apk-tools 2.14.0'; exit ;;
    edge) channel=latest/edge ;;
    -* | *=*) ;;
    *) if [ -z "$verb" ]; then verb=$word; else names="$names $word"; fi ;;
    esac
done
case $program:$verb in
apk:info) for n in $names; do grep -x $n /etc/apk/world || exit; done; exit ;;
apk:version | apk:search) exit ;;
snap:version) echo 'snap    2.60'; exit ;;
snap:list) echo 'Name Version Rev Tracking Publisher Notes'; cat $db/snaps; exit ;;
snap:info) for n in $names; do echo "name: $n"; done; exit ;;
esac
echo $program $verb $names >>$db/log
for n in $names; do
    case $verb in
    add) echo $n >>/etc/apk/world; echo "(1/1) Installing $n (1-r0)" ;;
    del) sed -i "/^$n$/d" /etc/apk/world; echo "(1/1) Purging $n (1-r0)" ;;
    install) echo "$n 1 1 $channel t -" >>$db/snaps ;;
    disable) sed -i "/^$n /s/-$/disabled/" $db/snaps ;;
    remove) sed -i "/^$n /d" $db/snaps ;;
    esac
done
