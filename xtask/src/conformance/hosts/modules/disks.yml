#< mkdir -p /srv/w/lvm/pv /srv/w/lvm/vg /srv/w/lvm/lv; cd /srv/w; truncate -s 16M fs swap d1 d2; truncate -s 64M disk
#< for p in pvs vgs lvs pvcreate pvchange pvresize vgcreate vgextend vgreduce vgremove vgchange lvcreate lvextend lvreduce lvchange lvremove; do ln -s lvm /usr/local/sbin/$p; done
#> cd /srv/w; blkid -s TYPE -s UUID -s LABEL fs; blkid swap || true; tune2fs -l fs | grep 'Block count'; parted -sm disk unit B print; cat lvm/log || true
# twin filesystem lvol: ignore msg
- community.general.filesystem: {dev: /srv/w/fs, fstype: ext4, opts: -L data}
- community.general.filesystem: {dev: /srv/w/fs, fstype: ext2}
- command: truncate -s 32M /srv/w/fs
- community.general.filesystem: {dev: /srv/w/fs, fstype: ext4, resizefs: true}
- community.general.filesystem: {dev: /srv/w/fs, fstype: ext3, force: true, opts: -L new} # twin: once
- community.general.filesystem: {dev: /srv/w/fs, fstype: ext3, uuid: 11111111-2222-3333-4444-555555555555}
- community.general.filesystem: {device: /srv/w/swap, type: swap}
- community.general.filesystem: {dev: /srv/w/swap, state: absent}
- community.general.filesystem: {dev: /srv/w/none, fstype: ext4}
- community.general.parted: {device: /srv/w/disk, number: 1, state: present, part_end: 8MiB, flags: [boot]}
- community.general.parted: {device: /srv/w/disk, number: 1, state: present, label: gpt, name: first one, part_start: 1MiB, part_end: 16MiB, flags: [esp], fs_type: fat32} # twin: ignore script
- community.general.parted: {device: /srv/w/disk, number: 2, state: present, label: gpt, part_start: 16MiB, part_end: 32MiB, flags: [lvm], unit: MiB}
- community.general.parted: {device: /srv/w/disk, number: 2, state: present, label: gpt, part_end: 48MiB, resize: true, unit: s} # twin: ignore script
- community.general.parted: {device: /srv/w/disk, unit: cyl, unit_preserve_case: true}
- community.general.parted: {device: /srv/w/disk, number: 1, state: absent}
- community.general.lvg: {vg: g, pvs: /srv/w/d1, pesize: "4", pv_options: --zero y}
- community.general.lvg: {vg: other, pvs: /srv/w/d1}
- community.general.lvg: {vg: g, pvs: [/srv/w/d2]}
- community.general.lvol: {vg: g, lv: a, size: "100", opts: --addtag t}
- community.general.lvol: {vg: g, lv: a, size: 200m, resizefs: true}
- community.general.lvol: {vg: g, lv: a, size: 100m}
- community.general.lvol: {vg: g, lv: a, size: 100m, force: true}
- community.general.lvol: {vg: g, lv: a, snapshot: s, size: 8m}
- community.general.lvol: {vg: g, thinpool: p, size: 10%VG}
- community.general.lvol: {vg: g, thinpool: p, lv: thin, size: 40m}
- community.general.lvol: {vg: g, lv: a, size: +100%FREE}
- community.general.lvol: {vg: g, lv: a, active: false}
- community.general.lvol: {vg: g, lv: s, state: absent}
- community.general.lvol: {vg: g, lv: s, state: absent, force: true}
- community.general.lvg: {vg: g, state: inactive}
- community.general.lvg: {vg: g, state: absent}
- community.general.lvg: {vg: g, state: absent, force: true}
