//! The resources that sign something: requests, and certificates with their renewal.

use dashu_int::UBig;
use jiff::{SignedDuration, Timestamp};
use stead_core::Diagnostic;
use stead_hcl::{Path, Type, Value};
use stead_provider::schema::{boolean, string};
use stead_provider::{PlanRequest, Planned, Schema};

use super::keys::{ED25519, PrivateKey};
use super::x509::{
    BASIC_CONSTRAINTS, Certificate, GENERALIZED_TIME, Request, SUBJECT_KEY_ID, UTC_TIME, extension,
};
use super::{hash_id, names, private_key};
use crate::entropy;
use crate::fields::{
    Attributes, Fields, at_least, preset, replacing, results, schema, strings, wrong,
};
use crate::hashes::sha1;
use crate::run::Run;
use crate::table::{Outcome, Resource, Step, Table};
use stead_der::{self as der, Item, OCTETS, TAGGED, TRUE, integer, item, oid, sequence};

/// In the order of their bits.
const USES: [&str; 9] = [
    "digital_signature",
    "content_commitment",
    "key_encipherment",
    "data_encipherment",
    "key_agreement",
    "cert_signing",
    "crl_signing",
    "encipher_only",
    "decipher_only",
];

const EXTENDED_USES: [(&str, &str); 14] = [
    ("any_extended", "2.5.29.37.0"),
    ("server_auth", "1.3.6.1.5.5.7.3.1"),
    ("client_auth", "1.3.6.1.5.5.7.3.2"),
    ("code_signing", "1.3.6.1.5.5.7.3.3"),
    ("email_protection", "1.3.6.1.5.5.7.3.4"),
    ("ipsec_end_system", "1.3.6.1.5.5.7.3.5"),
    ("ipsec_tunnel", "1.3.6.1.5.5.7.3.6"),
    ("ipsec_user", "1.3.6.1.5.5.7.3.7"),
    ("timestamping", "1.3.6.1.5.5.7.3.8"),
    ("ocsp_signing", "1.3.6.1.5.5.7.3.9"),
    ("microsoft_server_gated_crypto", "1.3.6.1.4.1.311.10.3.3"),
    ("netscape_server_gated_crypto", "2.16.840.1.113730.4.1"),
    ("microsoft_commercial_code_signing", "1.3.6.1.4.1.311.2.1.22"),
    ("microsoft_kernel_code_signing", "1.3.6.1.4.1.311.61.1.1"),
];

const PEM_ARGUMENTS: [&str; 4] =
    ["private_key_pem", "ca_private_key_pem", "ca_cert_pem", "cert_request_pem"];

pub(super) fn add(table: Table) -> Table {
    let pem = string().required().replaces();
    let own_key = || {
        let key = ("private_key_pem", pem.clone().sensitive());
        [names::fields(), vec![key, ("key_algorithm", string().read_only())]].concat()
    };
    let request = schema([own_key(), results(string(), &["id", "cert_request_pem"])]);
    let key_id = vec![("set_authority_key_id", preset(boolean(), false).replaces())];
    let authority = vec![
        ("cert_request_pem", pem.clone()),
        ("ca_cert_pem", pem.clone()),
        ("ca_private_key_pem", pem.clone().sensitive()),
        ("ca_key_algorithm", string().read_only()),
    ];
    let signed_by = |create: Step| Resource {
        check: |config| names::alternatives(config).map(drop),
        plan,
        read,
        ..Resource::made_by(create)
    };
    table
        .resource("tls_cert_request", request.state_only(), signed_by(create_request))
        .resource(
            "tls_self_signed_cert",
            certificate([own_key(), key_id].concat()),
            signed_by(create_self_signed),
        )
        .resource("tls_locally_signed_cert", certificate(authority), signed_by(create_signed))
}

fn certificate(own: Fields) -> Schema {
    let uses = strings().required().check(|uses| {
        let known: Vec<_> = USES.into_iter().chain(EXTENDED_USES.map(|(name, _)| name)).collect();
        let mut given = uses.children().map(|(_, it)| it.as_str().unwrap_or_default());
        if given.all(|it| known.contains(&it)) {
            return Ok(());
        }
        Err(format!("may hold only: {}", known.join(", ")))
    });
    let content = replacing(vec![
        ("allowed_uses", uses),
        ("validity_period_hours", at_least(0).required()),
        ("is_ca_certificate", preset(boolean(), false)),
        ("max_path_length", at_least(-1).computed()),
        ("set_subject_key_id", preset(boolean(), false)),
    ]);
    let renewal = vec![
        ("early_renewal_hours", preset(at_least(0), 0)),
        ("ready_for_renewal", boolean().read_only()),
    ];
    let made = results(string(), &["id", "cert_pem", "validity_start_time", "validity_end_time"]);
    schema([own, content, renewal, made]).state_only()
}

fn hours(count: i64) -> SignedDuration {
    SignedDuration::from_secs(count.saturating_mul(3600))
}

fn is_due(certificate: &Value) -> bool {
    let end = certificate.text("validity_end_time").parse::<Timestamp>();
    let early = hours(certificate.int("early_renewal_hours"));
    end.is_ok_and(|end| end.duration_since(Timestamp::now()) <= early)
}

#[expect(clippy::unnecessary_wraps, reason = "it is a step of `Resource`")]
fn read(_: &Run<'_>, prior: &Value) -> Outcome<Option<Value>> {
    Ok(Some(prior.with_all(is_due(prior).then_some(("ready_for_renewal", true)))))
}

#[expect(clippy::unnecessary_wraps, reason = "it is a step of `Resource`")]
fn plan(_: &Run<'_>, request: &PlanRequest<'_>, planned: &mut Planned) -> Outcome<()> {
    // Releases before 4.0 stored a hash, and putting the text in its place is no change.
    let was_hashed = |name| request.prior.is_some_and(|it| !it.value.text(name).contains("-----"));
    let hashed = PEM_ARGUMENTS.into_iter().filter(|name| was_hashed(name));
    let hashed: Vec<_> = hashed.map(|name| Path::root().attr(name)).collect();
    planned.requires_replace.retain(|path| !hashed.contains(path));

    let value = &mut planned.object.value;
    let (period, early) = (value.attr("validity_period_hours"), value.attr("early_renewal_hours"));
    let ready = match period.as_i64().zip(early.as_i64()) {
        Some((period, early)) if !is_due(value) => (early >= period).into(),
        _ => Value::unknown(Type::Bool),
    };
    if is_due(value) {
        planned.requires_replace.push(Path::root().attr("ready_for_renewal"));
    }
    *value = value.with_all([("ready_for_renewal", ready)]);
    Ok(())
}

fn own_request(planned: &Value) -> Outcome<(PrivateKey, Request, Value)> {
    let key = private_key(planned, "private_key_pem")?;
    let request = Request {
        subject: names::subject(planned),
        key_info: key.public.info(),
        alternatives: names::alternatives(planned)?,
    };
    let object = planned.with("key_algorithm", key.public.algorithm().into());
    Ok((key, request, object))
}

fn sign(key: &PrivateKey, body: &[u8]) -> Outcome<Vec<u8>> {
    Ok(key
        .signed(body)
        .ok_or_else(|| Diagnostic::error("the private key is damaged or too small"))?)
}

fn create_request(_: &Run<'_>, planned: &Value) -> Outcome {
    let (key, request, object) = own_request(planned)?;
    let signed = sign(&key, &request.body())?;
    let pem = der::to_pem("CERTIFICATE REQUEST", &signed);
    Ok(object.with_all([("id", hash_id(&signed)), ("cert_request_pem", pem)]))
}

fn create_self_signed(_: &Run<'_>, planned: &Value) -> Outcome {
    let (key, request, object) = own_request(planned)?;
    let key_id = match key_id(planned, &request) {
        _ if !planned.is_on("set_authority_key_id") => None,
        None => return Err(wrong("set_authority_key_id", "needs `set_subject_key_id`")),
        own => own,
    };
    issue(&object, &request, &Issuer { key, name: &request.subject, key_id: key_id.as_deref() })
}

fn create_signed(run: &Run<'_>, planned: &Value) -> Outcome {
    let request = Request::from_pem(planned.text("cert_request_pem"))
        .ok_or_else(|| wrong("cert_request_pem", "is not a certificate request in PEM form"))?;
    let key = private_key(planned, "ca_private_key_pem")?;
    let bytes = der::from_pem(planned.text("ca_cert_pem")).filter(|it| it.0 == "CERTIFICATE");
    let authority = bytes.as_ref().and_then(|(_, bytes)| Certificate::read(bytes));
    let authority =
        authority.ok_or_else(|| wrong("ca_cert_pem", "is not a certificate in PEM form"))?;
    if authority.key_info.whole != key.public.info() {
        return Err(wrong("ca_private_key_pem", "is not the key of `ca_cert_pem`"));
    }
    if !authority.is_authority() {
        let mut warning = wrong("ca_cert_pem", "is not the certificate of an authority");
        warning.diagnostic = warning.diagnostic.into_warning();
        run.call.warn(warning);
    }
    let object = planned.with("ca_key_algorithm", key.public.algorithm().into());
    let name = authority.subject.whole;
    let key_id = authority.key_id().filter(|_| name != request.subject);
    issue(&object, &request, &Issuer { key, name, key_id })
}

struct Issuer<'a> {
    key: PrivateKey,
    name: &'a [u8],
    key_id: Option<&'a [u8]>,
}

fn issue(planned: &Value, request: &Request, issuer: &Issuer<'_>) -> Outcome {
    let serial = entropy::bytes(16)?;
    let start = Timestamp::now();
    let end = start.checked_add(hours(planned.int("validity_period_hours")));
    let end = end.map_err(|_| wrong("validity_period_hours", "reaches past the year 9999"))?;
    let body = sequence(&[
        &item(TAGGED, &integer(&[2])),
        &integer(&serial),
        &issuer.key.signature_algorithm(),
        issuer.name,
        &sequence(&[&time(start), &time(end)]),
        &request.subject,
        &request.key_info,
        &item(TAGGED + 3, &sequence(&[&extensions(planned, request, issuer)?])),
    ]);
    Ok(planned.with_all([
        ("id", UBig::from_be_bytes(&serial).to_string()),
        ("cert_pem", der::to_pem("CERTIFICATE", &sign(&issuer.key, &body)?)),
        ("validity_start_time", start.to_string()),
        ("validity_end_time", end.to_string()),
    ]))
}

fn time(moment: Timestamp) -> Vec<u8> {
    let text = moment.strftime("%Y%m%d%H%M%SZ").to_string();
    let (tag, skipped) = if text.as_str() < "2050" { (UTC_TIME, 2) } else { (GENERALIZED_TIME, 0) };
    item(tag, &text.as_bytes()[skipped..])
}

fn key_id(planned: &Value, request: &Request) -> Option<Vec<u8>> {
    let [algorithm, key] = Item::read(&request.key_info)?.parts()?;
    let hashed = match algorithm.inner()?.dotted().as_str() {
        ED25519 => item(OCTETS, key.bits()?),
        _ => key.bits()?.to_vec(),
    };
    (planned.is_on("is_ca_certificate") || planned.is_on("set_subject_key_id"))
        .then(|| sha1(&hashed))
}

fn extensions(planned: &Value, request: &Request, issuer: &Issuer<'_>) -> Outcome<Vec<u8>> {
    let is_nameless = request.subject == sequence(&[]);
    let limit = planned.attr("max_path_length").as_i64().filter(|limit| *limit >= 0);
    let constraints = match (planned.is_on("is_ca_certificate"), limit) {
        (true, _) if is_nameless => return Err(wrong("is_ca_certificate", "needs a subject")),
        (true, _) => {
            sequence(&[&TRUE, &limit.map(|it| integer(&it.to_be_bytes())).unwrap_or_default()])
        }
        (false, Some(1..)) => return Err(wrong("max_path_length", "needs `is_ca_certificate`")),
        (false, _) => sequence(&[]),
    };
    let uses = planned.texts("allowed_uses");
    let flags = (0..USES.len()).filter(|bit| uses.contains(&USES[*bit]));
    let flags = flags.fold(0u16, |all, bit| all | 0x8000 >> bit);
    let [high, low] = flags.to_be_bytes();
    let unused = (flags.trailing_zeros() % 8).to_le_bytes()[0];
    let flag_bits = item(3, &[unused, high, low][..if low == 0 { 2 } else { 3 }]);
    let extended = uses.iter().filter_map(|name| EXTENDED_USES.iter().find(|it| it.0 == *name));
    let extended: Vec<u8> = extended.flat_map(|(_, id)| oid(id)).collect();
    let all = [
        (flags != 0).then(|| extension("2.5.29.15", true, &flag_bits)),
        (!extended.is_empty()).then(|| extension("2.5.29.37", false, &sequence(&[&extended]))),
        Some(extension(BASIC_CONSTRAINTS, true, &constraints)),
        key_id(planned, request).map(|id| extension(SUBJECT_KEY_ID, false, &item(OCTETS, &id))),
        issuer.key_id.map(|id| extension("2.5.29.35", false, &sequence(&[&item(0x80, id)]))),
        request.names_extension(is_nameless),
    ];
    Ok(all.into_iter().flatten().flatten().collect())
}
