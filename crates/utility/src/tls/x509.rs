//! Reads certificates, and requests for them.

use jiff::civil::DateTime;

use stead_der::{
    self as der, BOOLEAN, INTEGER, Item, OCTETS, SET, TAGGED, TRUE, item, oid, sequence,
};

pub(super) const SUBJECT_KEY_ID: &str = "2.5.29.14";
const ALTERNATIVE_NAMES: &str = "2.5.29.17";
pub(super) const BASIC_CONSTRAINTS: &str = "2.5.29.19";
const EXTENSION_REQUEST: &str = "1.2.840.113549.1.9.14";

pub(super) const UTC_TIME: u8 = 23;
pub(super) const GENERALIZED_TIME: u8 = 24;

pub(super) struct Certificate<'a> {
    pub(super) version: u32,
    pub(super) serial: &'a [u8],
    pub(super) signature_algorithm: Item<'a>,
    pub(super) issuer: Item<'a>,
    pub(super) validity: [DateTime; 2],
    pub(super) subject: Item<'a>,
    pub(super) key_info: Item<'a>,
    extensions: Option<Item<'a>>,
}

impl<'a> Certificate<'a> {
    pub(super) fn read(bytes: &'a [u8]) -> Option<Self> {
        let body = Item::read(bytes)?.inner()?;
        let version = body.child(TAGGED).and_then(|it| it.inner()?.content.first().copied());
        let mut parts = body.children().skip(usize::from(version.is_some()));
        Some(Self {
            version: u32::from(version.unwrap_or(0)) + 1,
            serial: parts.next()?.content,
            signature_algorithm: parts.next()?,
            issuer: parts.next()?,
            validity: parts
                .next()?
                .parts()
                .and_then(|[from, to]| Some([time(from)?, time(to)?]))?,
            subject: parts.next()?,
            key_info: parts.next()?,
            extensions: body.child(TAGGED + 3).and_then(Item::inner),
        })
    }

    pub(super) fn key_id(&self) -> Option<&'a [u8]> {
        Some(find_extension(self.extensions?, SUBJECT_KEY_ID)?.content)
    }

    pub(super) fn is_authority(&self) -> bool {
        let flag = || find_extension(self.extensions?, BASIC_CONSTRAINTS)?.child(BOOLEAN);
        flag().is_some_and(|flag| flag.content != [0])
    }

    /// -1 for no limit, and 0 if the certificate does not say what it is.
    pub(super) fn max_path_length(&self) -> i64 {
        let constraints = self.extensions.and_then(|all| find_extension(all, BASIC_CONSTRAINTS));
        let number =
            |it: Item<'_>| it.content.iter().fold(0, |sum, byte| sum << 8 | i64::from(*byte));
        constraints.map_or(0, |it| it.child(INTEGER).map_or(-1, number))
    }
}

fn time(item: Item<'_>) -> Option<DateTime> {
    let text = std::str::from_utf8(item.content).ok()?;
    let century = match item.tag {
        UTC_TIME if text < "50" => "20",
        UTC_TIME => "19",
        _ => "",
    };
    DateTime::strptime("%Y%m%d%H%M%SZ", format!("{century}{text}")).ok()
}

fn find_extension<'a>(extensions: Item<'a>, id: &str) -> Option<Item<'a>> {
    let is_meant = |extension: &Item<'_>| extension.inner().is_some_and(|it| it.whole == oid(id));
    extensions.children().find(is_meant)?.child(OCTETS)?.inner()
}

pub(super) fn extension(id: &str, critical: bool, value: &[u8]) -> Vec<u8> {
    sequence(&[&oid(id), if critical { &TRUE } else { &[] }, &item(OCTETS, value)])
}

/// Whom a certificate is to be for, all in DER.
pub(super) struct Request {
    pub(super) subject: Vec<u8>,
    pub(super) key_info: Vec<u8>,
    /// The items of `subjectAltName`.
    pub(super) alternatives: Vec<u8>,
}

impl Request {
    pub(super) fn from_pem(text: &str) -> Option<Self> {
        let (_, bytes) = der::from_pem(text).filter(|it| it.0.ends_with("CERTIFICATE REQUEST"))?;
        let [_version, subject, key_info, attributes] = Item::read(&bytes)?.inner()?.parts()?;
        let alternatives = attributes.children().find_map(|attribute| {
            let [id, values] = attribute.parts()?;
            find_extension(values.inner()?, ALTERNATIVE_NAMES)
                .filter(|_| id.dotted() == EXTENSION_REQUEST)
        });
        Some(Self {
            subject: subject.whole.to_vec(),
            key_info: key_info.whole.to_vec(),
            alternatives: alternatives.map(|it| it.content.to_vec()).unwrap_or_default(),
        })
    }

    /// What a request's signature covers.
    pub(super) fn body(&self) -> Vec<u8> {
        let attribute = self
            .names_extension(false)
            .map(|names| sequence(&[&oid(EXTENSION_REQUEST), &item(SET, &sequence(&[&names]))]));
        let attributes = item(TAGGED, &attribute.unwrap_or_default());
        sequence(&[&der::integer(&[]), &self.subject, &self.key_info, &attributes])
    }

    pub(super) fn names_extension(&self, critical: bool) -> Option<Vec<u8>> {
        let names = Some(&self.alternatives).filter(|names| !names.is_empty())?;
        Some(extension(ALTERNATIVE_NAMES, critical, &sequence(&[names])))
    }
}
