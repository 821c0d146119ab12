//! A sandbox that starts as a copy of a real cluster. Disks and files have their sizes, but no contents.

use super::{Guest, GuestKind, Pool, Storage, World, fields};
use crate::Capture;
use crate::api::formats::parse_size;

impl World {
    pub(super) fn imitate(&mut self, capture: &Capture) {
        for (id, options) in &capture.storages {
            let storage =
                Storage { id: id.clone(), options: options.clone().into_iter().collect() };
            self.storages.insert(id.clone(), storage);
        }
        for (name, comment) in &capture.pools {
            self.access
                .pools
                .insert(name.clone(), Pool { comment: comment.clone(), ..Pool::default() });
        }
        for (name, captured) in &capture.nodes {
            let node = &mut self.nodes[name];
            node.cpus = captured.cpus.unwrap_or(node.cpus);
            // The first bridge takes over the node's address.
            let mut first = node.interfaces.remove("vmbr0");
            for bridge in &captured.bridges {
                let plain = || fields([("type", "bridge"), ("autostart", "1")]);
                node.interfaces.insert(bridge.clone(), first.take().unwrap_or_else(plain));
            }
            for (volid, file) in &captured.files {
                self.add_volume(name, volid, &file.format, file.size);
            }
        }
        for (vmid, captured) in
            capture.guests.iter().filter(|(_, it)| capture.nodes.contains_key(&it.node))
        {
            for value in captured.config.values() {
                let mut parts = value.split(',');
                let volid = parts.next().unwrap_or_default();
                let size = parts.find_map(|part| parse_size(part.strip_prefix("size=")?));
                let format = match volid.rsplit_once('.') {
                    Some((_, format)) => format,
                    None if volid.contains("subvol-") || volid.contains("basevol-") => "subvol",
                    None => "raw",
                };
                if self.parse_volid(volid).is_ok_and(|(_, name)| name.owner.is_some()) {
                    self.add_volume(&captured.node, volid, format, size.unwrap_or(4 << 20));
                }
            }
            let kind = if captured.container { GuestKind::Lxc } else { GuestKind::Qemu };
            let config = captured.config.clone().into_iter().collect();
            self.guests.insert(Guest::new(kind, *vmid, &captured.node, config));
            self.access.add_to_pool(captured.pool.as_deref(), *vmid);
        }
    }

    /// One on a storage that the node lacks is left out, and is then missed as it would be there.
    fn add_volume(&mut self, node: &str, volid: &str, format: &str, size: u64) {
        let (Ok(place), Ok((_, name))) = (self.place(node, volid), self.parse_volid(volid)) else {
            return;
        };
        let full = volid.split_once(':').unwrap_or_default().1;
        let base =
            full.strip_suffix(name.name).and_then(|base| base.strip_suffix('/')).map(str::to_owned);
        let (content, owner) = (name.content, name.owner);
        let volume = super::Volume { base, ..self.new_volume(content, format, size, owner) };
        self.volumes.insert(place, volume);
    }
}
