use std::any::Any;
use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use reqwest::header::{HeaderMap, HeaderValue};
use serde_json::Value;
use stead_core::{Cancel, Diagnostic, Env, lock};

use crate::settings::Login;
use crate::transport::{Answer, Transport, no_answer};
use crate::{
    Endpoint, Error, ErrorKind, Fingerprint, Loose, Method, Params, Path, Result, Safeguards,
    Settings, path,
};

/// Tickets last two hours.
const TICKET_RENEWAL: Duration = Duration::from_hours(1);
/// The pauses before each further try of a request that is safe to repeat.
const PAUSES: [Duration; 3] =
    [Duration::from_millis(100), Duration::from_millis(500), Duration::from_secs(2)];

/// A connection to one cluster. Clones share it.
#[derive(Clone)]
pub struct Client(Arc<Inner>);

struct Inner {
    transport: Transport,
    safeguards: Safeguards,
    cancel: Cancel,
    session: Mutex<Option<Session>>,
    /// Until then a failure to connect is a wrong address, not a restart worth waiting for.
    has_answered: AtomicBool,
    shared: Mutex<Vec<Arc<dyn Any + Send + Sync>>>,
}

#[derive(Clone)]
struct Session {
    ticket: String,
    csrf: String,
    /// By the wall clock, which also runs while a laptop sleeps.
    since: SystemTime,
}

impl Client {
    pub(crate) fn new(
        settings: Settings,
        safeguards: Safeguards,
        env: &Env,
        cancel: Cancel,
    ) -> stead_core::Result<Self> {
        Ok(Self(Arc::new(Inner {
            transport: Transport::new(settings, &safeguards.fingerprints, env)?,
            safeguards,
            cancel,
            session: Mutex::default(),
            has_answered: AtomicBool::new(false),
            shared: Mutex::default(),
        })))
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.0.transport.settings
    }

    pub(crate) fn transport(&self) -> &Transport {
        &self.0.transport
    }

    pub fn safeguards(&self) -> &Safeguards {
        &self.0.safeguards
    }

    /// A one-time password does not serve twice.
    pub(crate) fn continue_session(&self, other: &Self) {
        let session = lock(&other.0.session).clone();
        *lock(&self.0.session) = session;
    }

    /// Whether it is a token whose secret is not shaped like a UUID.
    pub fn has_odd_secret(&self) -> bool {
        let is_uuid = |text: &str| text.split('-').map(str::len).eq([8, 4, 4, 4, 12]);
        matches!(&self.settings().credentials.0, Login::Token { secret, .. } if !is_uuid(secret))
    }

    /// Whether any certificate would do.
    pub fn is_insecure(&self) -> bool {
        self.settings().tls.insecure && self.safeguards().fingerprints.is_empty()
    }

    /// That of the certificate which the endpoint shows, trusted or not. No credentials are sent.
    pub fn fingerprint(&self) -> Result<Fingerprint> {
        self.0.transport.fingerprint()
    }

    pub fn endpoint(&self) -> &Endpoint {
        &self.settings().endpoint
    }

    /// `user@realm`, or `user@realm!name` for a token.
    pub fn identity(&self) -> &str {
        self.settings().credentials.identity()
    }

    /// Some things are for root's password alone: its tokens do not count.
    pub fn is_root(&self) -> bool {
        self.identity() == "root@pam"
    }

    pub fn cancel(&self) -> &Cancel {
        &self.0.cancel
    }

    /// The one `T` of this connection, through which its users agree on limits and VMIDs.
    pub fn shared<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        let mut all = lock(&self.0.shared);
        all.iter().find_map(|one| Arc::clone(one).downcast().ok()).unwrap_or_else(|| {
            let new = Arc::<T>::default();
            all.push(new.clone());
            new
        })
    }

    pub fn get(&self, path: &Path) -> Result<Value> {
        self.request(Method::Get, path, &Params::new())
    }

    /// Gives the `data` of the answer. A read is repeated after a network fault; a write only when
    /// it cannot have arrived.
    pub fn request(&self, method: Method, path: &Path, params: &Params) -> Result<Value> {
        if let Some(segment) = path.unusable_segment() {
            return Err(
                Diagnostic::error(format!("`{segment}` is not a valid name in {path}")).into()
            );
        }
        self.guard(method, path, params)?;
        let mut pauses = PAUSES.iter();
        let mut may_log_in_again = matches!(self.settings().credentials.0, Login::Password { .. });
        loop {
            let sent = self.0.transport.send(method, path, params, self.authentication()?);
            let was_connected = sent.is_ok();
            let error = match sent.and_then(|answer| self.interpret(method, path, answer)) {
                Ok(data) => return Ok(data),
                Err(error) => error,
            };
            let is_worth_repeating = match error.kind() {
                ErrorKind::Unauthorized if std::mem::take(&mut may_log_in_again) => {
                    *lock(&self.0.session) = None;
                    continue;
                }
                ErrorKind::Unreachable => {
                    !was_connected && self.0.has_answered.load(Ordering::Relaxed)
                }
                // A node that hangs, or does not stop talking, would do so again.
                ErrorKind::OutcomeUnknown => {
                    method == Method::Get && !error.says("timed out") && !error.says("it is over")
                }
                _ => false,
            };
            match pauses.next() {
                Some(pause) if is_worth_repeating && self.cancel().sleep(*pause).is_ok() => {}
                _ => return Err(error),
            }
        }
    }

    /// Lists answer with nothing, not with a refusal, to a login without privileges. Call this
    /// before reporting that something is `missing`: it gives the true cause if that is the case.
    pub fn explain_missing(&self, missing: Diagnostic) -> Diagnostic {
        let permissions = self.get(&path!["access", "permissions"]);
        if !permissions.is_ok_and(|paths| paths.as_object().is_some_and(serde_json::Map::is_empty))
        {
            return missing;
        }
        let summary = format!("`{}` has no privileges, so it sees nothing", self.identity());
        let blind = Diagnostic::error(summary).detail(format!(
            "Proxmox VE hides what a login may not see, which looks like this: {}.",
            missing.summary()
        ));
        let blind = self.with_grant_hints(blind, "/");
        match missing.span() {
            Some(span) => blind.at(span),
            None => blind,
        }
    }

    pub fn with_grant_hints(&self, diagnostic: Diagnostic, path: &str) -> Diagnostic {
        let identity = self.identity();
        let grant =
            |to: &str| format!("`pveum acl modify {path} --{to} '{identity}' --roles ROLE`");
        match identity.split_once('!') {
            Some((user, _)) => diagnostic
                .hint(format!(
                    "a token with privilege separation (the default) has only what is granted \
                     both to itself and to `{user}`"
                ))
                .hint(format!("grant a role to the token: {}", grant("tokens"))),
            None => diagnostic.hint(format!("grant a role: {}", grant("users"))),
        }
    }

    pub(crate) fn interpret(&self, method: Method, path: &Path, answer: Answer) -> Result<Value> {
        self.0.has_answered.store(true, Ordering::Relaxed);
        let refusal =
            |answer: &Answer| Error::refusal(format!("{method} {path}"), &answer.reason());
        Err(match answer.status {
            200 => match answer.body {
                Some(Value::Object(mut body)) if body.contains_key("data") => {
                    return Ok(body.remove("data").unwrap_or_default());
                }
                _ => self.not_the_api("with something other than the API's JSON"),
            },
            300..=399 => self.not_the_api("with a redirect, which is not followed"),
            404 => self.not_the_api("with 404"),
            401 => self.rejected(),
            403 => {
                let reason = answer.reason();
                let lacking = reason.split_once("(/").and_then(|(_, rest)| rest.split_once(','));
                refusal(&answer).with_kind(ErrorKind::Forbidden).explained(|error| match lacking {
                    Some((place, _)) => self.with_grant_hints(error, &format!("/{place}")),
                    None => error,
                })
            }
            595 => {
                let (node, reason) = (path.node().unwrap_or("?"), answer.reason());
                let summary = format!("the cluster cannot reach its node `{node}`: {reason}");
                let hint = "check that the node is up and that its service pveproxy runs";
                Error::new(ErrorKind::Unreachable, Diagnostic::error(summary).hint(hint))
            }
            502..=504 | 596..=599 => {
                no_answer(method, path, &format!("{} {}", answer.status, answer.reason()))
            }
            _ => refusal(&answer),
        })
    }

    fn not_the_api(&self, how: &str) -> Error {
        Diagnostic::error(format!("{} answered {how}", self.endpoint()))
            .hint("name the Proxmox VE API itself, usually `https://HOST:8006/`")
            .into()
    }

    fn rejected(&self) -> Error {
        let (endpoint, identity) = (self.endpoint(), self.identity());
        let (what, causes, hint) = match self.settings().credentials.0 {
            Login::Token { .. } => (
                "API token",
                "a wrong secret, an unknown or expired token, and a disabled or expired user",
                "check it under Datacenter > Permissions > API Tokens; a lost secret needs a new token",
            ),
            Login::Password { .. } => (
                "login",
                "a wrong password, a wrong realm, and an unknown, disabled or expired user",
                "try the same user, realm and password in the web interface",
            ),
            Login::Ticket { .. } => (
                "ticket",
                "an expired ticket and a wrong CSRF prevention token",
                "get a new ticket: one lasts two hours",
            ),
        };
        let diagnostic = Diagnostic::error(format!("{endpoint} rejected the {what} `{identity}`"))
            .detail(format!("Proxmox VE gives the same answer for {causes}."))
            .hint(hint)
            .without_quote();
        Error::new(ErrorKind::Unauthorized, diagnostic)
    }

    pub(crate) fn authentication(&self) -> Result<HeaderMap> {
        let headers = if let Login::Token { id, secret } = &self.settings().credentials.0 {
            vec![("authorization", format!("PVEAPIToken={id}={secret}"))]
        } else {
            let Session { ticket, csrf, .. } = self.session()?;
            vec![("cookie", format!("PVEAuthCookie={ticket}")), ("csrfpreventiontoken", csrf)]
        };
        let mut map = HeaderMap::new();
        for (name, text) in headers {
            let mut value = HeaderValue::from_bytes(text.as_bytes())
                .map_err(|_| Diagnostic::error("the credentials contain control characters"))?;
            value.set_sensitive(true);
            map.insert(name, value);
        }
        Ok(map)
    }

    /// Holds the lock while logging in, so that parallel requests share one login.
    fn session(&self) -> Result<Session> {
        let mut current = lock(&self.0.session);
        let session = match (current.take(), &self.settings().credentials.0) {
            (Some(old), _) if old.since.elapsed().is_ok_and(|age| age < TICKET_RENEWAL) => old,
            // The old ticket serves as the password and needs no second factor.
            (Some(old), _) => self.log_in(&old.ticket, None).unwrap_or(old),
            (None, Login::Password { password, otp, .. }) => {
                self.log_in(password, otp.as_deref())?
            }
            (None, Login::Ticket { ticket, csrf }) => {
                Session { ticket: ticket.clone(), csrf: csrf.clone(), since: SystemTime::now() }
            }
            (None, Login::Token { .. }) => return Err(self.rejected()),
        };
        Ok(current.insert(session).clone())
    }

    fn log_in(&self, password: &str, otp: Option<&str>) -> Result<Session> {
        let path = path!["access", "ticket"];
        let post = |params: Params| {
            let params = params.with("username", self.identity());
            let answer = self.0.transport.send(Method::Post, &path, &params, HeaderMap::new())?;
            self.interpret(Method::Post, &path, answer)
        };
        let mut data = post(Params::new().with("password", password))?;
        if data["NeedTFA"].flag() == Some(true) {
            let code = otp.ok_or_else(|| {
                Diagnostic::error(format!("`{}` needs a second factor", self.identity()))
                    .hint("use an API token, or give a one-time password")
            })?;
            let answer = Params::new().with("password", format!("totp:{code}"));
            data = post(answer.maybe("tfa-challenge", data["ticket"].text()))?;
        }
        match (data["ticket"].text(), data["CSRFPreventionToken"].text()) {
            (Some(ticket), Some(csrf)) => Ok(Session { ticket, csrf, since: SystemTime::now() }),
            _ => Err(self.not_the_api("a login without a ticket")),
        }
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at {}", self.identity(), self.endpoint())
    }
}
