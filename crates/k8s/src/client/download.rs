//! Fetching a manifest from a web server, as the task's host reaches it.

use stead_module::Failure;
use url::{Position, Url};

use super::{Connection, Outgoing, Patience, Pool};
use crate::access::{Access, Machine};

const MOST_REDIRECTS: usize = 10;

/// Also what messages call the file: its address, less the login and the query.
pub(crate) fn download(machine: Machine<'_>, address: &str) -> Result<(String, Vec<u8>), Failure> {
    let mut url =
        Url::parse(address).map_err(|it| Failure::new(format!("the URL is wrong: {it}")))?;
    let shown = format!("{}{}", url.origin().ascii_serialization(), url.path());
    let failed = |cause: &str| Failure::new(format!("cannot get {shown}: {cause}"));
    let pool = Pool::default();
    for _ in 0..=MOST_REDIRECTS {
        if !["http", "https"].contains(&url.scheme()) {
            return Err(failed("only http and https are supported"));
        }
        let access = Access::public(&url, machine)?;
        let connection = Connection { machine, access, pool: &pool, role: "the web server" };
        let request = Outgoing {
            method: "GET",
            target: &url[Position::BeforePath..Position::AfterQuery],
            headers: &[("Accept", "*/*")],
            body: b"",
            patience: Patience::USUAL,
        };
        let (code, location, body) = connection.exchange(&request, |head, body| {
            Ok((head.code, head.header("location").next().map(str::to_owned), body.whole()?))
        })?;
        // Joining keeps the login only for an address that names no server.
        url = match (code, location.and_then(|location| url.join(&location).ok())) {
            (200, _) => return Ok((shown, body)),
            (300..400, Some(next)) if url.scheme() == "https" && next.scheme() == "http" => {
                return Err(failed("it is redirected to an address without TLS"));
            }
            (300..400, Some(next)) => next,
            _ => return Err(failed(&format!("the server answered with status {code}"))),
        };
    }
    Err(failed("it is redirected again and again"))
}
