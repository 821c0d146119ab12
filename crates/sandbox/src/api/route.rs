//! The declaration of one method on one path.

use serde_json::Value;

use super::args::Args;
use super::failure::{Failure, Result};
use super::formats;
use super::param::{Param, text, vmid};
use crate::cx::Cx;
use crate::options::Version;

pub(crate) type Handler = fn(&mut Cx, &Args) -> Result<Value>;

type BoxedHandler = Box<dyn Fn(&mut Cx, &Args) -> Result<Value> + Send + Sync>;

/// Who may call a route. Paths may name parameters, as in `/vms/{vmid}`.
#[derive(Clone, Copy)]
pub(super) enum Gate {
    World,
    LoggedIn,
    Root,
    All(&'static str, &'static [&'static str]),
    Any(&'static str, &'static [&'static str]),
    Custom(fn(&Cx, &Args) -> Result<()>),
}

/// Only root itself may call a route that declares no permission, as on the real server.
pub(crate) struct Route {
    pub(crate) method: &'static str,
    /// `{name}` matches one segment, and a final `{name*}` all that are left.
    pub(crate) path: &'static str,
    pub(super) segments: Vec<&'static str>,
    pub(super) params: Vec<Param>,
    pub(super) gate: Gate,
    pub(super) screen: fn(&Args) -> Result<()>,
    pub(super) takes_tokens: bool,
    pub(super) is_lenient: bool,
    pub(super) only_in: Option<Version>,
    pub(super) handler: BoxedHandler,
}

pub(crate) fn get(path: &'static str, handler: Handler) -> Route {
    Route::new("GET", path, handler)
}

pub(crate) fn post(path: &'static str, handler: Handler) -> Route {
    Route::new("POST", path, handler)
}

pub(crate) fn put(path: &'static str, handler: Handler) -> Route {
    Route::new("PUT", path, handler)
}

pub(crate) fn delete(path: &'static str, handler: Handler) -> Route {
    Route::new("DELETE", path, handler)
}

impl Route {
    /// `{node}` and `{vmid}` declare themselves; other parameters of the path need `params`.
    pub(crate) fn new(
        method: &'static str,
        path: &'static str,
        handler: impl Fn(&mut Cx, &Args) -> Result<Value> + Send + Sync + 'static,
    ) -> Self {
        let node = path.contains("{node}").then(|| text("node").format(formats::node).required());
        let vmid = path.contains("{vmid}").then(|| vmid("vmid").required());
        Self {
            method,
            path,
            segments: path.split('/').skip(1).collect(),
            params: node.into_iter().chain(vmid).collect(),
            gate: Gate::Root,
            screen: |_| Ok(()),
            takes_tokens: true,
            is_lenient: false,
            only_in: None,
            handler: Box::new(handler),
        }
    }

    pub(crate) fn params(mut self, params: impl IntoIterator<Item = Param>) -> Self {
        self.params.extend(params);
        self
    }

    pub(crate) fn takes(&self, parameter: &str) -> bool {
        self.params.iter().any(|param| param.name == parameter)
    }

    /// Has `wrapper` call the handler.
    pub(crate) fn around(
        self,
        wrapper: impl Fn(&mut Cx, &Args, &BoxedHandler) -> Result<Value> + Send + Sync + 'static,
    ) -> Self {
        let handler = self.handler;
        Self { handler: Box::new(move |cx, args| wrapper(cx, args, &handler)), ..self }
    }

    /// Needs no login.
    pub(crate) fn public(self) -> Self {
        Self { gate: Gate::World, ..self }
    }

    /// Open to whoever is logged in; the handler filters or checks further.
    pub(crate) fn logged_in(self) -> Self {
        Self { gate: Gate::LoggedIn, ..self }
    }

    pub(crate) fn needs(self, path: &'static str, privileges: &'static [&'static str]) -> Self {
        Self { gate: Gate::All(path, privileges), ..self }
    }

    pub(crate) fn needs_any(self, path: &'static str, privileges: &'static [&'static str]) -> Self {
        Self { gate: Gate::Any(path, privileges), ..self }
    }

    /// A check of its own. Like all of them it runs before the parameters are validated, and not for root.
    pub(crate) fn guarded(self, check: fn(&Cx, &Args) -> Result<()>) -> Self {
        Self { gate: Gate::Custom(check), ..self }
    }

    /// A check of the parameters that comes before the declared ones.
    pub(crate) fn screened(self, screen: fn(&Args) -> Result<()>) -> Self {
        Self { screen, ..self }
    }

    /// For the few whose schema does not forbid further parameters. Those are passed over.
    pub(crate) fn lenient(self) -> Self {
        Self { is_lenient: true, ..self }
    }

    pub(crate) fn no_tokens(self) -> Self {
        Self { takes_tokens: false, ..self }
    }

    pub(crate) fn only_in(self, version: Version) -> Self {
        Self { only_in: Some(version), ..self }
    }

    /// The parameters in the path, if it is this route's.
    pub(super) fn capture(&self, segments: &[&str]) -> Option<Vec<(&'static str, String)>> {
        let takes_rest = self.path.ends_with("*}");
        if segments.len() != self.segments.len()
            && !(takes_rest && segments.len() > self.segments.len())
        {
            return None;
        }
        let pairs = || self.segments.iter().zip(segments);
        if !pairs().all(|(own, given)| own == given || own.starts_with('{')) {
            return None;
        }
        let captured = pairs().enumerate().filter_map(|(at, (own, given))| {
            let name = own.strip_prefix('{')?.strip_suffix('}')?;
            Some(
                name.strip_suffix('*')
                    .map_or((name, (*given).to_owned()), |name| (name, segments[at..].join("/"))),
            )
        });
        Some(captured.collect())
    }

    pub(super) fn authorize(&self, cx: &Cx, args: &Args) -> Result<()> {
        let fill = |template: &str| {
            let segment = |part| match str::strip_prefix(part, '{') {
                Some(name) => args.text(name.trim_end_matches('}')),
                None => part,
            };
            template.split('/').map(segment).collect::<Vec<_>>().join("/")
        };
        match self.gate {
            _ if cx.is_root() => Ok(()),
            Gate::World | Gate::LoggedIn => Ok(()),
            Gate::Root => Err(Failure::denied("user != root@pam")),
            Gate::All(path, privileges) | Gate::Any(path, privileges)
                if cx.is_pve8() && privileges.contains(&"VM.GuestAgent.Unrestricted") =>
            {
                cx.require(&fill(path), "VM.Monitor")
            }
            Gate::All(path, privileges) => {
                privileges.iter().try_for_each(|one| cx.require(&fill(path), one))
            }
            Gate::Any(path, privileges) => cx.require_any(&fill(path), privileges),
            Gate::Custom(check) => check(cx, args),
        }
    }
}
