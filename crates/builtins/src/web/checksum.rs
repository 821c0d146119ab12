//! The `checksum` of `get_url`: a digest, or the URL of a list of them.

use stead_module::{Args, Failure};

use super::{download, is_url, shown};
use crate::Result;
use crate::remote::Remote;

const ALGORITHMS: [&str; 6] = ["md5", "sha1", "sha224", "sha256", "sha384", "sha512"];

pub(super) struct Checksum {
    pub(super) algorithm: String,
    pub(super) digest: String,
}

impl Checksum {
    pub(super) fn from_args(remote: Remote<'_>, args: &Args) -> Result<Option<Self>> {
        let text = args.text("checksum");
        if text.is_empty() {
            return Ok(None);
        }
        let split = text.split_once(':').map(|(name, rest)| (name.trim().to_lowercase(), rest));
        let Some((algorithm, given)) = split.filter(|(name, _)| ALGORITHMS.contains(&&**name))
        else {
            let error = args.error("checksum", "`checksum` must be like `sha256:DIGEST_OR_URL`");
            return Err(error.hint(format!("the algorithms are {}", ALGORITHMS.join(", "))).into());
        };
        let mut digest = given.to_lowercase();
        if is_url(given.trim()) {
            let list = download(remote, args, given)?;
            let path = args.text("url").split(['?', '#']).next().unwrap_or_default();
            let name = path.rsplit('/').next().unwrap_or_default();
            let missing = || Failure::new(format!("{} has no checksum for {name}", shown(given)));
            digest =
                listed(&String::from_utf8_lossy(&list), name).ok_or_else(missing)?.to_lowercase();
        }
        digest.retain(char::is_alphanumeric);
        if digest.is_empty() || !digest.chars().all(|c| c.is_ascii_hexdigit()) {
            return Err(args.error("checksum", "the checksum is not hexadecimal").into());
        }
        Ok(Some(Self { algorithm, digest }))
    }
}

/// The digest of `name` in the output of `sha256sum`, with or without `--tag`, or a lone digest.
fn listed<'t>(list: &'t str, name: &str) -> Option<&'t str> {
    let list = list.trim_start_matches('\u{feff}').trim();
    if !list.contains(char::is_whitespace) {
        return Some(list);
    }
    list.lines().map(str::trim).find_map(|line| {
        let tagged = line.split_once('(').and_then(|(_, rest)| rest.rsplit_once(')'));
        let tagged = tagged.and_then(|(file, rest)| Some((rest.trim().strip_prefix('=')?, file)));
        let (digest, file) = tagged.or_else(|| line.split_once(char::is_whitespace))?;
        (file.trim().trim_start_matches(['*', '.', '/']) == name).then_some(digest.trim())
    })
}

#[cfg(test)]
mod tests {
    use super::listed;

    #[test]
    fn every_form_of_list_is_read() {
        for list in
            ["ab\n", "00  x\r\nab *./a(1).img\r\n", "SHA256 (x) = 00\nSHA256 (a(1).img) = ab"]
        {
            assert_eq!(listed(list, "a(1).img"), Some("ab"), "{list}");
        }
        assert_eq!(listed("ab  other", "a.img"), None);
    }
}
