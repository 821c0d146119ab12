//! Files that reach a storage by upload or from a URL. Only their sizes are kept, and no URL is
//! ever fetched: what one serves is made up, or given by [`Fault::Url`].

use sha2::Digest;

use super::{STORAGE, content_type, id_param};
use crate::faults::{Fault, matches};
use crate::routes::prelude::*;

const DOWNLOAD_SIZE: u64 = 64 << 20;

pub(super) fn routes() -> Vec<Route> {
    let file = || {
        [
            id_param().required(),
            text("checksum").requires("checksum-algorithm"),
            one_of("checksum-algorithm", "md5 sha1 sha224 sha256 sha384 sha512")
                .requires("checksum"),
            one_of("content", "iso vztmpl import").format(content_type).required(),
            text("filename").max_len(255).required(),
        ]
    };
    let url = || [text("url").pattern("https?://.*").required(), flag("verify-certificates")];
    vec![
        post("/nodes/{node}/storage/{storage}/upload", upload)
            .needs(STORAGE, &["Datastore.AllocateTemplate"])
            .params(file())
            .params([text("tmpfilename").pattern("/var/tmp/pveupload-[0-9a-f]+")]),
        post("/nodes/{node}/storage/{storage}/download-url", download)
            .guarded(|cx, args| require_templates(cx, args).and(require_network(cx, args)))
            .params(file())
            .params(url())
            .params([text("compression")]),
        post("/nodes/{node}/aplinfo", download_appliance)
            .needs(STORAGE, &["Datastore.AllocateTemplate"])
            .params([id_param().required(), text("template").max_len(255).required()]),
        get("/nodes/{node}/query-url-metadata", query).guarded(require_network).params(url()),
        post("/nodes/{node}/storage/{storage}/oci-registry-pull", pull)
            .guarded(|cx, args| {
                require_templates(cx, args)?;
                cx.require(&format!("/nodes/{}", args.text("node")), "Sys.AccessNetwork")
            })
            .only_in(crate::Version::Pve9)
            .params([
                id_param().required(),
                text("filename").min_len(1).max_len(255),
                text("reference").pattern(r"[\w.:/-]*[a-z\d]:\w[\w.-]{0,127}").required(),
            ]),
    ]
}

fn require_templates(cx: &Cx, args: &Args) -> Result<()> {
    cx.require(&format!("/storage/{}", args.text("storage")), "Datastore.AllocateTemplate")
}

fn require_network(cx: &Cx, args: &Args) -> Result<()> {
    let allowed = cx.may("/", "Sys.Audit") && cx.may("/", "Sys.Modify")
        || cx.may(&format!("/nodes/{}", args.text("node")), "Sys.AccessNetwork");
    if allowed { Ok(()) } else { Err(Failure::forbidden()) }
}

/// The file that a transfer makes.
struct Target {
    place: Place,
    path: String,
    name: String,
    content: &'static str,
    format: String,
}

impl Target {
    fn new(cx: &Cx, storage: &Storage, content: &str, name: &str) -> Result<Self> {
        let name = name.trim_end_matches('\n').rsplit(['/', '\\']).next().unwrap_or_default();
        let name = name.replace(|c: char| !c.is_ascii_alphanumeric() && !"_.-".contains(c), "_");
        let (content, extensions, complaint) = match content {
            "iso" => ("iso", "iso img", "wrong file extension"),
            "vztmpl" => ("vztmpl", "tar tar.gz tar.xz tar.zst tar.bz2", "wrong file extension"),
            _ => ("import", "ova qcow2 raw vmdk", "invalid filename or wrong extension"),
        };
        let compared = if content == "import" { name.clone() } else { name.to_lowercase() };
        let ends_in = |extension: &&str| {
            compared.strip_suffix(&format!(".{extension}")).is_some_and(|stem| !stem.is_empty())
        };
        let format = match extensions.split(' ').find(ends_in) {
            None => return Err(Failure::param("filename", complaint)),
            Some("img") => "iso".to_owned(),
            Some(extension) => extension.replace("tar.", "t"),
        };
        let place = Place::new(storage, &cx.node, &format!("{content}/{name}"));
        Ok(Self { path: storage.path_of(&place.name), place, name, content, format })
    }

    fn store(&self, cx: &mut Cx, size: u64, details: Fields) {
        let volume = cx.new_volume(self.content, &self.format, size, None);
        cx.volumes.insert(self.place.clone(), Volume { details, ..volume });
    }
}

fn file_storage<'a>(cx: &'a Cx, args: &Args, tail: &str) -> Result<&'a Storage> {
    let storage = cx.active_storage(&cx.node, args.text("storage"))?;
    if storage.family() != Family::Files {
        fail!("can't upload to storage type '{}'{tail}", storage.kind());
    }
    Ok(storage)
}

fn download_target(cx: &Cx, args: &Args, content: &str, name: &str) -> Result<Target> {
    let storage = file_storage(cx, args, ", not a file based storage!")?;
    if !storage.holds(content) {
        fail!("storage '{}' is not configured for content-type '{content}'", storage.id);
    }
    Target::new(cx, storage, content, name)
}

fn hash(algorithm: &str, bytes: &[u8]) -> String {
    match algorithm {
        "md5" => hex::encode(md5::Md5::digest(bytes)),
        "sha1" => hex::encode(sha1::Sha1::digest(bytes)),
        "sha224" => hex::encode(sha2::Sha224::digest(bytes)),
        "sha256" => hex::encode(sha2::Sha256::digest(bytes)),
        "sha384" => hex::encode(sha2::Sha384::digest(bytes)),
        _ => hex::encode(sha2::Sha512::digest(bytes)),
    }
}

fn verify(cx: &mut Cx, actual: &str, expected: &str) -> Result<()> {
    if !actual.eq_ignore_ascii_case(expected) {
        cx.log("calculating checksum...");
        fail!("checksum mismatch: got '{actual}' != expect '{expected}'");
    }
    cx.log("calculating checksum...OK, checksum verified");
    Ok(())
}

/// The size of the disk inside a qcow2 image.
fn virtual_size(bytes: &[u8]) -> Option<u64> {
    let size = bytes.get(24..32).filter(|_| bytes.starts_with(b"QFI\xfb"))?;
    Some(u64::from_be_bytes(size.try_into().ok()?))
}

fn upload(cx: &mut Cx, args: &Args) -> Result<Value> {
    let storage = file_storage(cx, args, "")?;
    let Some(bytes) = args.upload.as_ref().map(|upload| upload.bytes.clone()) else {
        fail!("missing temporary file name");
    };
    let target = Target::new(cx, storage, args.text("content"), args.text("filename"))?;
    if !storage.holds(target.content) {
        fail!("storage '{}' does not support '{}' content", storage.id, target.content);
    }
    let checksum = args.non_empty("checksum-algorithm").zip(args.non_empty("checksum"));
    cx.fork("imgcopy", "", move |cx| {
        let spooled = format!("/var/tmp/pveupload-{}", &digest(&new_uuid())[..32]);
        cx.log(format!("starting file import from: {spooled}"));
        let mut details = Fields::new();
        if let Some((algorithm, expected)) = checksum {
            verify(cx, &hash(&algorithm, &bytes), &expected)?;
            details.insert("checksum".into(), expected);
        }
        match virtual_size(&bytes) {
            Some(size) => details.extend([("virtual-size".into(), size.to_string())]),
            None if target.format == "qcow2" => {
                cx.log(format!("command '/usr/bin/qemu-img info '--output=json' {spooled} -f qcow2' failed: exit code 1"));
                fail!("qemu-img: Could not open '{spooled}': Image is not in qcow2 format");
            }
            None => {}
        }
        cx.log(format!("target node: {}", cx.node));
        cx.log(format!("target file: {}", target.path));
        cx.log(format!("file size is: {}", bytes.len()));
        cx.log(format!("command: cp -- {spooled} {}", target.path));
        cx.work(0.3)?;
        target.store(cx, bytes.len() as u64, details);
        cx.log("finished file import successfully");
        Ok(())
    })
}

/// The size and any checksum of what a URL seems to serve, or the status line of its error.
fn served(cx: &Cx, wanted: &str) -> Result<(u64, Option<String>), String> {
    let given = cx.faults.0.iter().rev().find_map(|fault| match fault {
        Fault::Url { url, status, size, checksum } if matches(url, wanted) => {
            Some((status, size, checksum))
        }
        _ => None,
    });
    match given {
        Some((Some(status), ..)) => Err(http::StatusCode::from_u16(*status)
            .map_or_else(|_| status.to_string(), |status| status.to_string())),
        Some((None, size, checksum)) => Ok((size.unwrap_or(DOWNLOAD_SIZE), checksum.clone())),
        None => Ok((DOWNLOAD_SIZE, None)),
    }
}

fn query(cx: &mut Cx, args: &Args) -> Result<Value> {
    let url = args.text("url");
    let (size, _) = served(cx, url)
        .map_err(|line| Failure::new(format!("invalid server response: '{line}'")))?;
    let name = url.split('?').next().and_then(|path| path.rsplit('/').next());
    Ok(compact(json!({
        "filename": name.filter(|name| !name.is_empty()), "size": size, "mimetype": "application/octet-stream",
    })))
}

/// Proxmox is taken to offer whatever is named as its templates are: `NAME_VERSION_amd64.tar.*`.
fn download_appliance(cx: &mut Cx, args: &Args) -> Result<Value> {
    let name = args.text("template");
    if !name.split_once('_').is_some_and(|(_, rest)| rest.contains("_amd64.tar.")) {
        return Err(Failure::param("template", "no such template"));
    }
    let storage = cx.active_storage(&cx.node, args.text("storage"))?;
    if !storage.holds("vztmpl") {
        fail!("storage '{}' does not support templates", storage.id);
    }
    let target = Target::new(cx, storage, "vztmpl", name)?;
    cx.fork("download", name, move |cx| {
        cx.work(1.0)?;
        target.store(cx, DOWNLOAD_SIZE, Fields::new());
        Ok(())
    })
}

fn download(cx: &mut Cx, args: &Args) -> Result<Value> {
    let target = download_target(cx, args, args.text("content"), args.text("filename"))?;
    let (url, checksum) = (args.text("url").to_owned(), args.non_empty("checksum"));
    let compression = args.non_empty("compression");
    cx.fork("download", target.name.clone(), move |cx| {
        match compression.as_deref() {
            Some(_) if target.content != "iso" => {
                fail!("decompression not supported for {}", target.content)
            }
            None | Some("gz" | "lzo" | "zst" | "bz2") => {}
            Some(_) => fail!("no decompression method found"),
        }
        cx.log(format!("downloading {url} to {}", target.path));
        if let Some(present) = cx.volumes.get(&target.place) {
            let Some(expected) = checksum else {
                fail!("refusing to override existing file '{}'", target.path);
            };
            // Of a file that came with no checksum, nothing can be said to match.
            let actual =
                present.details.get("checksum").cloned().unwrap_or_else(|| digest(&target.path));
            return verify(cx, &actual, &expected);
        }
        let (size, actual) = served(cx, &url).map_err(|line| {
            cx.log(format!("HTTP request sent, awaiting response... {line}"));
            Failure::new("download failed: exit code 8")
        })?;
        cx.work(1.0)?;
        if let Some(expected) = &checksum {
            verify(cx, actual.as_ref().unwrap_or(expected), expected)?;
        }
        let details = checksum.or(actual).map(|checksum| ("checksum".to_owned(), checksum));
        let unpacked = if compression.is_some() { size.saturating_mul(2) } else { size };
        target.store(cx, unpacked, details.into_iter().collect());
        cx.log(format!("download of '{url}' to '{}' finished", target.path));
        Ok(())
    })
}

fn pull(cx: &mut Cx, args: &Args) -> Result<Value> {
    let reference = args.text("reference").to_owned();
    let name = format!("{}.tar", args.get("filename").unwrap_or(&reference));
    let target = download_target(cx, args, "vztmpl", &name)?;
    if cx.volumes.contains_key(&target.place) {
        fail!("refusing to override existing file '{}'", target.name);
    }
    cx.fork("ociregistrypull", target.name.clone(), move |cx| {
        let source = format!("docker://{reference}");
        let (size, _) = served(cx, &source).map_err(|_| {
            Failure::new(format!(
                "command 'skopeo copy {source} oci-archive:{}' failed: exit code 1",
                target.path
            ))
        })?;
        cx.work(1.0)?;
        target.store(cx, size, Fields::new());
        Ok(())
    })
}
