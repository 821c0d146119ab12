//! The volumes on a storage.

use super::{MAY_SEE, STORAGE, content_type, id_param};
use crate::routes::prelude::*;

pub(super) fn routes() -> Vec<Route> {
    const ALL: &str = "/nodes/{node}/storage/{storage}/content";
    const ONE: &str = "/nodes/{node}/storage/{storage}/content/{volume*}";
    let one = |route: Route| route.logged_in().params([id_param(), text("volume").required()]);
    vec![
        get(ALL, list).needs_any(STORAGE, MAY_SEE).params([
            id_param().required(),
            text("content").format(content_type),
            vmid("vmid"),
        ]),
        post(ALL, allocate).needs(STORAGE, &["Datastore.AllocateSpace"]).params([
            id_param().required(),
            text("filename").required(),
            one_of("format", "raw qcow2 subvol vmdk").requires("size"),
            text("size").pattern(r"\d+[MG]?").required(),
            vmid("vmid").required(),
        ]),
        one(get(ONE, read)),
        one(put(ONE, annotate)).params([text("notes"), flag("protected")]),
        one(delete(ONE, remove)).params([int("delay").range(1, 30)]),
    ]
}

fn list(cx: &mut Cx, args: &Args) -> Result<Value> {
    if args.get("content").is_none_or(|only| only == "snippets") {
        cx.notice_snippets()?;
    }
    let storage = cx.active_storage(&cx.node, args.text("storage"))?;
    let entry = |(place, volume): (&Place, &Volume)| {
        // A disk is a container's only while that container exists.
        let content = match volume.owner.and_then(|vmid| cx.guests.get(vmid)) {
            Some(guest) if volume.is_disk() && guest.kind == GuestKind::Lxc => "rootdir",
            _ if volume.is_disk() => "images",
            _ => volume.content,
        };
        let volid = place.volid(volume);
        let wanted = storage.holds(content)
            && args.get("content").is_none_or(|only| only == content)
            && args.parsed::<u32>("vmid").is_none_or(|vmid| volume.owner == Some(vmid))
            && rights::require_volume_access(cx, None, &volid).is_ok();
        wanted.then(|| describe(storage, &volid, content, volume))
    };
    Ok(cx.volumes_on(storage, &cx.node, "").filter_map(entry).collect())
}

fn describe(storage: &Storage, volid: &str, content: &str, volume: &Volume) -> Value {
    let mut entry = compact(json!({
        "volid": volid, "content": content, "format": volume.format, "size": volume.size, "ctime": volume.ctime,
        "vmid": volume.owner, "subtype": volume.details.get("subtype"), "notes": volume.details.get("notes"),
        "protected": volume.is_protected().then_some(1),
    }));
    if volume.is_disk() && storage.family() == Family::Files {
        entry["used"] = (volume.size / 100).into();
        entry["parent"] = json!(volume.base.as_ref().map(|base| format!("../{base}")));
    }
    entry
}

fn volid(args: &Args) -> Result<String> {
    let (storage, name) = (args.text("storage"), args.text("volume"));
    let Some((named, _)) = name.split_once(':') else { return Ok(format!("{storage}:{name}")) };
    formats::volume_id(name)
        .and(formats::ensure(named == storage, || {
            format!("storage ID mismatch ({named} != {storage})")
        }))
        .map_err(|text| Failure::param("volume", format!("{text}\n")))?;
    Ok(name.to_owned())
}

fn read(cx: &mut Cx, args: &Args) -> Result<Value> {
    let volid = volid(args)?;
    rights::require_volume_access(cx, None, &volid)?;
    if volid.contains(":snippets/") {
        cx.notice_snippets()?;
    }
    let (storage, parsed) = cx.parse_volid(&volid)?;
    let Some(volume) = cx.volumes.get(&cx.place(&cx.node, &volid)?) else {
        fail!("volume_size_info on '{volid}' failed - no format");
    };
    let is_image = volume.is_disk() || volume.content == "import";
    let inner = volume.details.get("virtual-size").filter(|_| is_image).map(|size| numeric(size));
    Ok(compact(json!({
        "path": storage.path_of(parsed.name),
        "size": inner.unwrap_or(volume.size.into()),
        "used": if volume.is_disk() { volume.size / 100 } else { volume.size },
        "format": if is_image { volume.format.as_str() } else { "raw" },
        "notes": volume.details.get("notes"),
        "protected": (volume.content == "backup").then(|| u8::from(volume.is_protected())),
    })))
}

fn annotate(cx: &mut Cx, args: &Args) -> Result<Value> {
    let (volid, node) = (volid(args)?, cx.node.clone());
    rights::require_volume_access(cx, None, &volid)?;
    for (name, value) in args.iter().filter(|(name, _)| matches!(*name, "notes" | "protected")) {
        let volume = cx.volume_mut(&node, &volid)?;
        if volume.content != "backup" {
            fail!("only backups support attribute '{name}'");
        }
        if value.is_empty() || (name, value) == ("protected", "0") {
            volume.details.remove(name);
        } else {
            volume.details.insert(name.to_owned(), value.to_owned());
        }
    }
    Ok(Value::Null)
}

fn allocate(cx: &mut Cx, args: &Args) -> Result<Value> {
    let (vmid, name, size) = (args.vmid(), args.text("filename"), args.text("size"));
    let unit = if size.ends_with(['M', 'G']) { "" } else { "K" };
    let size = formats::parse_size(&format!("{size}{unit}")).unwrap_or_default();
    let extension =
        ["raw", "qcow2", "vmdk"].into_iter().find(|format| name.ends_with(&format!(".{format}")));
    if let Some((given, own)) =
        args.get("format").zip(extension).filter(|(given, own)| given != own)
    {
        return Err(Failure::param(
            "format",
            format!("different storage formats ({given} != {own})"),
        ));
    }
    let storage = cx.active_storage(&cx.node, args.text("storage"))?;
    let format = extension.or(args.get("format")).unwrap_or(storage.formats()[0]);
    let is_subvolume = storage.family() == Family::Zfs && format == "subvol";
    let name = match storage.family() {
        Family::Other => {
            return Err(Failure::unmodelled(format!("allocating on '{}'", storage.kind())));
        }
        Family::Files if extension.is_none() || name.contains(['/', ' ']) => {
            fail!("unable to parse volume filename '{name}'")
        }
        Family::Files => format!("{vmid}/{name}"),
        _ if format != "raw" && !is_subvolume => fail!("unsupported format '{format}'"),
        _ => {
            let prefix = format!("{}-{vmid}-", if is_subvolume { "subvol" } else { "vm" });
            if !name.starts_with(&prefix) || !formats::is_word(name, "-_.+") {
                fail!("illegal name '{name}' - should be '{prefix}*'");
            }
            name.to_owned()
        }
    };
    let place = Place::new(storage, &cx.node, &name);
    if cx.volumes.contains_key(&place) {
        fail!("disk image '{}' already exists", storage.path_of(&name));
    }
    let volume = cx.new_volume("images", format, size, Some(vmid));
    let volid = place.volid(&volume);
    cx.volumes.insert(place, volume);
    Ok(volid.into())
}

fn remove(cx: &mut Cx, args: &Args) -> Result<Value> {
    let volid = volid(args)?;
    let (storage, parsed) = cx.parse_volid(&volid)?;
    let owner = parsed.owner.or_else(|| cx.volume(&cx.node, &volid).ok()?.owner);
    match owner.filter(|_| parsed.content == "backup") {
        Some(vmid) => {
            rights::require_space(cx, &storage.id)?;
            cx.require(&rights::acl_path(vmid), "VM.Backup")?;
        }
        None => cx.require(&format!("/storage/{}", storage.id), "Datastore.Allocate")?,
    }
    let id = owner.map_or_else(|| storage.id.clone(), |vmid| format!("{vmid}@{}", storage.id));
    let upid = cx.fork("imgdel", id, move |cx| free(cx, &volid))?;
    let Some(delay) = args.parsed("delay") else { return Ok(upid) };
    match cx.await_task(upid.as_str().unwrap_or_default(), delay)? {
        None => Ok(upid),
        Some(status) if status == "OK" => Ok(Value::Null),
        Some(error) => Err(Failure::new(error)),
    }
}

fn free(cx: &mut Cx, volid: &str) -> Result<()> {
    if volid.contains(":snippets/") {
        cx.notice_snippets()?;
    }
    let node = cx.node.clone();
    let place = cx.place(&node, volid)?;
    let storage = cx.storage(&place.storage)?;
    let path = storage.path_of(&place.name);
    match cx.volumes.get(&place) {
        Some(volume) if volume.is_protected() => {
            fail!("cannot remove protected volume '{}' on '{}'", place.name, storage.id)
        }
        None if storage.family() == Family::Files => {
            cx.log(format!("disk image '{path}' does not exist"));
        }
        None => fail!("no such volume '{volid}'"),
        Some(_) => {}
    }
    cx.remove_snippet(&place)?;
    cx.free_volume(&node, volid)?;
    cx.log(format!("Removed volume '{volid}'"));
    Ok(())
}
