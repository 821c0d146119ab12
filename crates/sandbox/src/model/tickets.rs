//! Proof of identity: passwords, tickets, CSRF tokens and API tokens.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use sha2::{Digest, Sha256};

use super::access::{Access, split_token};
use super::{new_uuid, now};

const TICKET_SECONDS: i64 = 2 * 3600;

fn has_expired(expire: i64) -> bool {
    expire != 0 && expire < now()
}

impl Access {
    fn sign(&self, text: &str) -> String {
        STANDARD.encode(Sha256::digest(format!("{}:{text}", self.ticket_key)))
    }

    fn is_active(&self, id: &str) -> bool {
        self.users.get(id).is_some_and(|user| !user.disabled && !has_expired(user.expire))
    }

    pub(crate) fn expire_tickets(&mut self) {
        self.ticket_key = new_uuid();
    }

    /// A ticket and its CSRF token, if `password` is the user's or is a ticket of theirs.
    pub(crate) fn log_in(&self, id: &str, password: &str) -> Option<(String, String)> {
        let known = self.is_active(id) && self.users.get(id)?.password.as_deref() == Some(password);
        if !known && self.verify_ticket(password)? != id {
            return None;
        }
        let time = format!("{:08X}", now());
        let plain = format!("PVE:{id}:{time}");
        Some((
            format!("{plain}::{}", self.sign(&plain)),
            format!("{time}:{}", self.sign(&format!("{time}:{id}"))),
        ))
    }

    /// The user whose ticket it is.
    pub(crate) fn verify_ticket(&self, ticket: &str) -> Option<String> {
        let (plain, signature) = ticket.rsplit_once("::")?;
        let (id, time) = plain.strip_prefix("PVE:")?.rsplit_once(':')?;
        let valid = signature == self.sign(plain)
            && now() - i64::from_str_radix(time, 16).ok()? < TICKET_SECONDS;
        (valid && self.is_active(id)).then(|| id.to_owned())
    }

    pub(crate) fn verify_csrf(&self, id: &str, token: &str) -> bool {
        token
            .split_once(':')
            .is_some_and(|(time, signature)| signature == self.sign(&format!("{time}:{id}")))
    }

    /// The token's id, given `user@realm!name=secret`.
    pub(crate) fn verify_token(&self, offered: &str) -> Option<String> {
        let (id, secret) = offered.rsplit_once('=')?;
        let token = self.token(id)?;
        let valid = token.secret == secret
            && !has_expired(token.expire)
            && self.is_active(split_token(id)?.0);
        valid.then(|| id.to_owned())
    }
}
