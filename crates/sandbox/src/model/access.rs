//! Users, groups, roles, pools and ACLs, and the rights that follow from them.

use std::collections::{BTreeMap, BTreeSet};

use super::privileges::{Privileges, built_in_roles};
use super::{fields, new_uuid};
use crate::api::{Failure, Fields, Result};
use crate::options::Version;

pub(crate) const ROOT: &str = "root@pam";

/// The user and the name of `user@realm!name`.
pub(crate) fn split_token(id: &str) -> Option<(&str, &str)> {
    id.rsplit_once('!').filter(|(_, name)| !name.contains('@'))
}

#[derive(Clone, Default)]
pub(crate) struct User {
    pub(crate) disabled: bool,
    /// Seconds since 1970, or 0 for never.
    pub(crate) expire: i64,
    pub(crate) password: Option<String>,
    /// Comment, e-mail and names.
    pub(crate) details: Fields,
    pub(crate) groups: BTreeSet<String>,
    pub(crate) tokens: BTreeMap<String, Token>,
}

#[derive(Clone)]
pub(crate) struct Token {
    pub(crate) secret: String,
    pub(crate) privsep: bool,
    pub(crate) expire: i64,
    pub(crate) comment: Option<String>,
}

#[derive(Clone, Default)]
pub(crate) struct Pool {
    pub(crate) comment: Option<String>,
    pub(crate) guests: BTreeSet<u32>,
    pub(crate) storages: BTreeSet<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Subject {
    User,
    Group,
    Token,
}

/// One role for one user, group or token on a path.
#[derive(Clone)]
pub(crate) struct Grant {
    pub(crate) subject: Subject,
    pub(crate) id: String,
    pub(crate) role: String,
    pub(crate) propagate: bool,
}

/// What someone may do on one path.
#[derive(Clone, Copy, Default)]
pub(crate) struct Rights {
    pub(crate) held: Privileges,
    pub(crate) propagated: Privileges,
}

impl Rights {
    pub(crate) fn has(self, privilege: &str) -> bool {
        self.held.has(privilege)
    }
}

#[derive(Clone)]
pub(crate) struct Access {
    pub(crate) realms: BTreeMap<String, Fields>,
    pub(crate) users: BTreeMap<String, User>,
    /// With their comments.
    pub(crate) groups: BTreeMap<String, Option<String>>,
    pub(crate) roles: BTreeMap<String, Privileges>,
    pub(crate) pools: BTreeMap<String, Pool>,
    /// By path.
    pub(crate) acl: BTreeMap<String, Vec<Grant>>,
    /// Those that this version knows.
    pub(crate) privileges: Privileges,
    pub(super) ticket_key: String,
}

impl Access {
    pub(super) fn new(version: Version) -> Self {
        let realm =
            |kind: &str, comment| (kind.to_owned(), fields([("type", kind), ("comment", comment)]));
        Self {
            realms: [
                realm("pam", "Linux PAM standard authentication"),
                realm("pve", "Proxmox VE authentication server"),
            ]
            .into(),
            users: BTreeMap::new(),
            groups: BTreeMap::new(),
            roles: built_in_roles(version),
            pools: BTreeMap::new(),
            acl: BTreeMap::new(),
            privileges: Privileges::all(version),
            ticket_key: new_uuid(),
        }
    }

    pub(crate) fn user(&self, id: &str) -> Result<&User> {
        self.users.get(id).ok_or_else(|| Failure::new(format!("no such user ('{id}')")))
    }

    pub(crate) fn user_mut(&mut self, id: &str) -> Result<&mut User> {
        self.users.get_mut(id).ok_or_else(|| Failure::new(format!("no such user ('{id}')")))
    }

    pub(crate) fn token(&self, id: &str) -> Option<&Token> {
        let (user, name) = split_token(id)?;
        self.users.get(user)?.tokens.get(name)
    }

    pub(crate) fn pool_of(&self, vmid: u32) -> Option<&str> {
        self.pools.iter().find(|(_, pool)| pool.guests.contains(&vmid)).map(|(id, _)| id.as_str())
    }

    /// A missing pool is a matter of permission when a guest is to be put in it.
    pub(crate) fn require_pool(&self, id: &str) -> Result<()> {
        if self.pools.contains_key(id) {
            Ok(())
        } else {
            Err(Failure::denied(format!("pool '{id}' does not exist")))
        }
    }

    pub(crate) fn add_to_pool(&mut self, id: Option<&str>, vmid: u32) {
        if let Some(pool) = id.and_then(|id| self.pools.get_mut(id)) {
            pool.guests.insert(vmid);
        }
    }

    pub(crate) fn revoke(&mut self, doomed: impl Fn(&str, &Grant) -> bool) {
        self.acl.retain(|path, grants| {
            grants.retain(|grant| !doomed(path, grant));
            !grants.is_empty()
        });
    }

    /// The rights of a user or token. A token with privilege separation has only what both have.
    pub(crate) fn rights(&self, who: &str, path: &str) -> Rights {
        if who == ROOT {
            return Rights { held: self.privileges, propagated: self.privileges };
        }
        let Some((user, _)) = split_token(who) else { return self.granted(who, path) };
        match self.token(who).map(|token| token.privsep) {
            None => Rights::default(),
            Some(false) => self.rights(user, path),
            Some(true) => {
                let (own, users) = (self.granted(who, path), self.rights(user, path));
                Rights {
                    held: own.held.intersection(users.held),
                    propagated: own.propagated.intersection(users.propagated),
                }
            }
        }
    }

    /// What the ACLs of the path give, and those of the pools that hold what it names.
    fn granted(&self, who: &str, path: &str) -> Rights {
        let holds = |pool: &Pool| match path.rsplit_once('/') {
            Some(("/vms", vmid)) => vmid.parse().is_ok_and(|vmid| pool.guests.contains(&vmid)),
            Some(("/storage", storage)) => pool.storages.contains(storage),
            _ => false,
        };
        let direct = self.grants(who, path).into_iter().map(|grant| (grant, grant.propagate));
        let pools = self.pools.iter().filter(|(_, pool)| holds(pool));
        let pooled = pools
            .flat_map(|(id, _)| self.grants(who, &format!("/pool/{id}")))
            .map(|grant| (grant, false));
        let mut rights = Rights::default();
        for (grant, propagates) in direct.chain(pooled) {
            if grant.role == "NoAccess" {
                return Rights::default();
            }
            let privileges = self.roles.get(&grant.role).copied().unwrap_or_default();
            rights.held = rights.held.union(privileges);
            if propagates {
                rights.propagated = rights.propagated.union(privileges);
            }
        }
        rights
    }

    /// The nearest level with any grant decides alone, and there one's own grants hide one's groups'.
    fn grants(&self, who: &str, path: &str) -> Vec<&Grant> {
        let groups = self.users.get(who).map(|user| &user.groups);
        let ancestors = path.rmatch_indices('/').map(|(at, _)| &path[..at.max(1)]);
        for level in std::iter::once(path).chain(ancestors) {
            let reaching = self
                .acl
                .get(level)
                .into_iter()
                .flatten()
                .filter(|grant| grant.propagate || level == path);
            let (mut by_group, mut own): (Vec<_>, Vec<_>) =
                reaching.partition(|grant| grant.subject == Subject::Group);
            own.retain(|grant| grant.id == who);
            by_group.retain(|grant| groups.is_some_and(|groups| groups.contains(&grant.id)));
            if let Some(found) = [own, by_group].into_iter().find(|grants| !grants.is_empty()) {
                return found;
            }
        }
        Vec::new()
    }
}
