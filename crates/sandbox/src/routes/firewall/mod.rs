//! The firewall of the cluster, a node, a guest or an SDN network. Each level has the same routes.

mod addresses;
mod options;
mod rule;
mod rules;

use super::prelude::*;
use crate::api::Param;

const NAME: &str = r"[A-Za-z][A-Za-z0-9\-_]+";

/// Where a level's routes are.
#[derive(Clone, Copy, PartialEq)]
enum Site {
    Cluster,
    Node,
    Guest(GuestKind),
    Vnet,
}

/// One request's copy of a level's file.
struct Open<'a> {
    site: Site,
    args: &'a Args,
    own: Firewall,
    /// The cluster's, where that is another file.
    cluster: Firewall,
}

type Work = fn(&mut Open) -> Result<Value>;

impl Site {
    fn route(self, method: &'static str, tail: &str, work: Work) -> Route {
        let base = match self {
            Self::Cluster => "/cluster".to_owned(),
            Self::Node => "/nodes/{node}".to_owned(),
            Self::Guest(kind) => format!("/nodes/{{node}}/{}/{{vmid}}", kind.name()),
            Self::Vnet => "/cluster/sdn/vnets/{vnet}".to_owned(),
        };
        let reads = method == "GET";
        let path = format!("{base}/firewall/{tail}").leak();
        let route = Route::new(method, path, move |cx, args| self.handle(cx, args, reads, work));
        match (self, reads) {
            (Self::Cluster, true) => route.needs("/", &["Sys.Audit"]),
            (Self::Cluster, false) => route.needs("/", &["Sys.Modify"]),
            (Self::Node, true) => route.needs("/nodes/{node}", &["Sys.Audit"]),
            (Self::Node, false) => route.needs("/nodes/{node}", &["Sys.Modify"]),
            (Self::Guest(_), true) => route.needs("/vms/{vmid}", &["VM.Audit"]),
            (Self::Guest(_), false) => route.needs("/vms/{vmid}", &["VM.Config.Network"]),
            (Self::Vnet, _) => route.logged_in().params([super::sdn::vnet_param().required()]),
        }
    }

    /// As on the real server, the guest need not exist.
    fn handle(self, cx: &mut Cx, args: &Args, reads: bool, work: Work) -> Result<Value> {
        let level = match self {
            Self::Cluster => Level::Cluster,
            Self::Node => Level::Node(cx.node.clone()),
            Self::Guest(_) => Level::Guest(args.vmid()),
            Self::Vnet => {
                super::sdn::require_vnet(cx, args.text("vnet"), reads)?;
                Level::Vnet(args.text("vnet").to_owned())
            }
        };
        if !reads && !cx.is_quorate() {
            cx.sleep(10.0)?;
            fail!("cfs-lock 'firewall' error: no quorum!");
        }
        let mut open = Open {
            site: self,
            args,
            own: cx.firewall(&level),
            cluster: cx.firewall(&Level::Cluster),
        };
        let answer = work(&mut open)?;
        if !reads {
            cx.firewalls.insert(level, open.own);
        }
        Ok(answer)
    }
}

pub(super) fn routes() -> Vec<Route> {
    let guests = [Site::Guest(GuestKind::Qemu), Site::Guest(GuestKind::Lxc)];
    let mut routes = rules::group_routes();
    for site in guests.into_iter().chain([Site::Cluster]) {
        routes.extend(addresses::routes(site));
    }
    for site in guests.into_iter().chain([Site::Cluster, Site::Node, Site::Vnet]) {
        routes.extend(options::routes(site).into_iter().chain(rules::routes(site)));
    }
    routes
}

fn name_param(name: &'static str, longest: usize) -> Param {
    text(name).pattern(NAME).min_len(2).max_len(longest)
}

/// A list in which every entry has the digest of the whole.
fn with_digest(entries: impl Iterator<Item = Value>, whole: &impl std::fmt::Debug) -> Value {
    let digest = json!({ "digest": digest(whole) });
    entries.map(|entry| merged(entry, digest.clone())).collect()
}

/// Security groups and IP sets, which are made, renamed and listed alike.
struct Lists {
    key: &'static str,
    longest: usize,
    noun: &'static str,
    missing: &'static str,
}

impl Lists {
    fn key(&self) -> Param {
        name_param(self.key, self.longest).required()
    }

    fn params(&self) -> [Param; 4] {
        [self.key(), text("comment"), digest_param(), name_param("rename", self.longest)]
    }

    fn list(&self, all: &NamedLists) -> Value {
        let entry = |(name, list): (&String, &NamedList)| {
            compact(json!({ self.key: name, "comment": list.comment }))
        };
        with_digest(all.iter().map(entry), all)
    }

    /// Names are saved in lower case, but looked up as given.
    fn find<'a>(&self, all: &'a mut NamedLists, args: &Args) -> Result<&'a mut Vec<Fields>> {
        let name = args.text(self.key);
        let list = all
            .get_mut(name)
            .ok_or_else(|| Failure::new(format!("no such {} '{name}'", self.missing)))?;
        Ok(&mut list.entries)
    }

    /// `rename` is the old name, and with the same name sets the comment.
    fn create(&self, all: &mut NamedLists, args: &Args) -> Result<Value> {
        let (name, old) = (args.text(self.key), args.get("rename"));
        let refusal =
            |name, text| Failure::param(self.key, format!("{} '{name}' {text}", self.noun));
        if all.contains_key(name) && old != Some(name) {
            return Err(refusal(name, "already exists"));
        }
        let mut list = NamedList::default();
        if let Some(old) = old {
            require_unchanged(args, all)?;
            list = all.remove(old).ok_or_else(|| refusal(old, "does not exist"))?;
        }
        if args.get("comment").is_some() {
            list.comment = args.non_empty("comment");
        }
        all.entry(name.to_lowercase()).or_insert(list);
        Ok(Value::Null)
    }

    fn remove(&self, all: &mut NamedLists, args: &Args) -> Result<Value> {
        if !self.find(all, args)?.is_empty() && !args.flag("force") {
            fail!("{} '{}' is not empty", self.noun, args.text(self.key));
        }
        all.remove(args.text(self.key));
        Ok(Value::Null)
    }
}
