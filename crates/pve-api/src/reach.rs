//! Which guests a write would reach, from its path and parameters alone.

use crate::{Method, Params, Path, VmId, parse_flag};

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Reach<'a> {
    New {
        id: VmId,
        pool: Option<&'a str>,
    },
    Guest(VmId),
    /// It moves the guest to this pool, or out of its own.
    Move {
        id: VmId,
        pool: Option<&'a str>,
    },
    Pool(&'a str),
    Node(&'a str),
    /// Those that have a disk there.
    Storage(&'a str),
    All,
}

/// The VMIDs in a list such as `100,101`, `vm:100` or the replication job `100-0`.
fn guests(list: &str) -> impl Iterator<Item = VmId> {
    let id = |word: &str| word.rsplit(':').next()?.split('-').next()?.parse().ok();
    list.split([',', ';', ' ', '\0']).filter_map(id)
}

pub(crate) fn of<'a>(method: Method, path: &'a Path, params: &'a Params) -> Vec<Reach<'a>> {
    let listed = |name: &'a str| params.all(name).flat_map(guests);
    let named = |name: &'a str| listed(name).map(Reach::Guest).collect::<Vec<_>>();
    let new = |name: &'a str| listed(name).map(|id| Reach::New { id, pool: params.get("pool") });
    let named_or = |name: &'a str, otherwise: Reach<'a>| match named(name) {
        found if found.is_empty() => vec![otherwise],
        found => found,
    };
    let is_on = |name| params.get(name).and_then(parse_flag) == Some(true);
    let in_path = |segment: &'a str| guests(segment).map(Reach::Guest);
    let segments: Vec<&str> = path.segments().collect();
    match segments[..] {
        ["nodes", _, "qemu" | "lxc"] => {
            let overwritten = named("vmid").into_iter().filter(|_| is_on("force"));
            new("vmid").chain(overwritten).chain(attached(params, params.get("vmid"))).collect()
        }
        // The source is only read.
        ["nodes", _, "qemu" | "lxc", _, "clone"] => new("newid").collect(),
        ["nodes", _, "qemu" | "lxc", id, ..] => {
            in_path(id).chain(named("target-vmid")).chain(attached(params, Some(id))).collect()
        }
        ["nodes", _, "storage", _, "content"] => named("vmid"),
        ["nodes", _, "storage", _, "content", ref volume @ ..] => {
            VmId::owning(&volume.join("/")).map(Reach::Guest).into_iter().collect()
        }
        ["nodes", _, "storage", _, "prunebackups"] => named_or("vmid", Reach::All),
        ["nodes", _, "vzdump"] | ["cluster", "backup", ..] => {
            let is_all = is_on("all") || params.get("exclude").is_some();
            let pool = params.get("pool").map(Reach::Pool);
            named("vmid").into_iter().chain(pool).chain(is_all.then_some(Reach::All)).collect()
        }
        ["nodes", node, "startall" | "stopall" | "suspendall" | "migrateall"] => {
            named_or("vms", Reach::Node(node))
        }
        ["nodes", node, "status"] => vec![Reach::Node(node)],
        ["nodes", node, "disks", ..] if method != Method::Post => vec![Reach::Node(node)],
        ["nodes", _, "ceph", "pool" | "osd" | "fs", _] if method == Method::Delete => {
            vec![Reach::All]
        }
        ["cluster", "bulk-action", ..] => named_or("vms", Reach::All),
        ["storage", name] if method == Method::Delete => vec![Reach::Storage(name)],
        ["pools", ref rest @ ..] => {
            let pool = rest.first().copied().or(params.get("poolid")).filter(|_| !is_on("delete"));
            listed("vms").map(|id| Reach::Move { id, pool }).collect()
        }
        ["cluster", "ha", "resources"] => named("sid"),
        ["cluster", "ha", "rules", ..] => named("resources"),
        ["cluster", "replication"] => named("id"),
        ["cluster", "ha", "resources", id, ..]
        | ["cluster", "replication", id, ..]
        | ["nodes", _, "replication", id, ..] => in_path(id).collect(),
        ["access", "acl"] => {
            params.all("path").filter_map(|it| it.strip_prefix("/vms/")).flat_map(in_path).collect()
        }
        _ => Vec::new(),
    }
}

/// The other guests whose volumes the request would attach, and so open to writing.
fn attached<'a>(params: &Params, own: Option<&str>) -> Vec<Reach<'a>> {
    const DRIVES: [&str; 9] =
        ["ide", "sata", "scsi", "virtio", "efidisk", "tpmstate", "unused", "rootfs", "mp"];
    let is_drive = |name: &str| DRIVES.contains(&name.trim_end_matches(char::is_numeric));
    let parts = params.iter().filter(|(name, _)| is_drive(name)).flat_map(|it| it.1.split(','));
    let volumes = parts.filter_map(|part| match part.split_once('=') {
        Some(("file" | "volume", volume)) => Some(volume),
        Some(_) => None,
        None => Some(part),
    });
    let own = own.and_then(|id| id.parse().ok());
    volumes.filter_map(VmId::owning).filter(|id| Some(*id) != own).map(Reach::Guest).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_to_a_guest_is_seen() {
        for (request, expected) in [
            ("nodes/n/qemu vmid=100 pool=p", r#"[New { id: VmId(100), pool: Some("p") }]"#),
            (
                "nodes/n/lxc vmid=100 force=1",
                "[New { id: VmId(100), pool: None }, Guest(VmId(100))]",
            ),
            ("nodes/n/qemu/9000/clone newid=100", "[New { id: VmId(100), pool: None }]"),
            ("nodes/n/qemu/100/move_disk target-vmid=200", "[Guest(VmId(100)), Guest(VmId(200))]"),
            (
                "nodes/n/qemu/100/config scsi1=s:vm-200-disk-0",
                "[Guest(VmId(100)), Guest(VmId(200))]",
            ),
            ("nodes/n/qemu/100/config scsi1=s:base-900-disk-0/vm-100-disk-0", "[Guest(VmId(100))]"),
            ("nodes/n/qemu/100/config scsi1=s:0,import-from=s:vm-200-disk-0", "[Guest(VmId(100))]"),
            ("nodes/n/storage/s/content/s:200/data.raw", "[Guest(VmId(200))]"),
            ("nodes/n/storage/s/content/s:backup/vzdump-lxc-200-2026.tar", "[Guest(VmId(200))]"),
            (
                "nodes/n/storage/s/content/s:backup/vm/200/2026-01-01T00:00:00Z",
                "[Guest(VmId(200))]",
            ),
            ("nodes/n/storage/s/content/s:iso/vm-200-tools.iso", "[]"),
            ("nodes/n/vzdump all=1", "[All]"),
            ("nodes/n/stopall", r#"[Node("n")]"#),
            ("pools poolid=p vms=100 delete=1", "[Move { id: VmId(100), pool: None }]"),
            ("cluster/ha/rules resources=vm:100,ct:200", "[Guest(VmId(100)), Guest(VmId(200))]"),
            ("cluster/replication/100-0", "[Guest(VmId(100))]"),
            ("access/acl path=/vms/100", "[Guest(VmId(100))]"),
            ("access/users userid=a@pve", "[]"),
        ] {
            let mut words = request.split(' ');
            let path = words.next().unwrap().split('/').fold(Path::default(), Path::join);
            let params: Params = words.filter_map(|word| word.split_once('=')).collect();
            assert_eq!(format!("{:?}", of(Method::Post, &path, &params)), expected, "{request}");
        }
    }
}
