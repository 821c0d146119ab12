use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use super::sealed::Sealed;
use super::{List, Moment, Value};
use crate::eval::{Closure, Loop};
use crate::library::time::Interval;
use crate::{Error, Vars};

/// What a template handles besides data: the undefined, `omit`, lazy mappings, macros, dates.
#[derive(Clone)]
pub struct Object(Arc<Kind>);

pub(crate) enum Kind {
    /// An undefined name or a failed template, which is an error only once it is used.
    Deferred(Error),
    /// The result of an `if` with no `else`: undefined, but printed as nothing.
    Blank,
    Omit,
    /// One that is left after resolving could not be decrypted.
    Sealed(Sealed),
    Lazy {
        vars: Arc<dyn Vars + Send + Sync>,
        is_scope: bool,
    },
    Macro(Closure),
    Loop(Loop),
    Cycler {
        items: List,
        turns: AtomicUsize,
    },
    Joiner {
        separator: Value,
        turns: AtomicUsize,
    },
    /// Data that is not text.
    Bytes(Vec<u8>),
    Moment(Moment),
    Interval(Interval),
}

impl Object {
    pub(crate) fn kind(&self) -> &Kind {
        &self.0
    }
}

impl Kind {
    pub(super) fn type_name(&self) -> &'static str {
        match self {
            Self::Deferred(_) | Self::Blank => "undefined",
            Self::Omit => "omit",
            Self::Sealed(_) => "encrypted",
            Self::Lazy { .. } => "dict",
            Self::Macro(_) => "macro",
            Self::Loop(_) => "loop",
            Self::Cycler { .. } => "cycler",
            Self::Joiner { .. } => "joiner",
            Self::Bytes(_) => "bytes",
            Self::Moment(moment) if moment.is_date => "date",
            Self::Moment(_) => "datetime",
            Self::Interval(_) => "timedelta",
        }
    }

    pub(super) fn is_truthy(&self) -> bool {
        match self {
            Self::Blank => false,
            Self::Interval(interval) => !interval.0.is_zero(),
            _ => true,
        }
    }

    pub(super) fn equals(&self, other: &Self) -> bool {
        matches!((self, other), (Self::Omit, Self::Omit))
            || std::ptr::eq(self, other)
            || self.order(other) == Some(Ordering::Equal)
    }

    pub(super) fn order(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Bytes(left), Self::Bytes(right)) => Some(left.cmp(right)),
            (Self::Moment(left), Self::Moment(right)) => left.order(right),
            (Self::Interval(left), Self::Interval(right)) => Some(left.0.cmp(&right.0)),
            _ => None,
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Blank => Ok(()),
            Self::Moment(moment) => moment.fmt(f),
            Self::Interval(interval) => interval.fmt(f),
            _ => write!(f, "<{}>", self.type_name()),
        }
    }
}

impl Value {
    /// A mapping whose entries are fetched when a template asks for them, such as `hostvars`.
    pub fn lazy(vars: Arc<dyn Vars + Send + Sync>) -> Self {
        Self::object(Kind::Lazy { vars, is_scope: false })
    }

    /// Like [`Value::lazy`], but the templates in it see this mapping as their variables, as
    /// those in `hostvars[name]` do.
    pub fn scope(vars: Arc<dyn Vars + Send + Sync>) -> Self {
        Self::object(Kind::Lazy { vars, is_scope: true })
    }

    /// What [`Value::lazy`] or [`Value::scope`] was made of.
    pub fn as_lazy(&self) -> Option<&(dyn Vars + Send + Sync)> {
        if let Kind::Lazy { vars, .. } = self.as_object()? { Some(&**vars) } else { None }
    }

    /// A string, if `bytes` are text.
    pub fn from_bytes(bytes: Vec<u8>) -> Self {
        String::from_utf8(bytes)
            .map_or_else(|other| Self::object(Kind::Bytes(other.into_bytes())), Self::from)
    }

    /// What [`Value::from_bytes`] was made of, unless that was text.
    pub fn as_binary(&self) -> Option<&[u8]> {
        if let Kind::Bytes(bytes) = self.as_object()? { Some(bytes) } else { None }
    }

    pub fn holds_binary(&self) -> bool {
        match self {
            _ if !self.has_templates() => false,
            Self::List(items) => items.iter().any(Self::holds_binary),
            Self::Dict(entries) => entries.values().any(Self::holds_binary),
            _ => self.as_binary().is_some(),
        }
    }

    pub(crate) fn object(kind: Kind) -> Self {
        Self::Object(Object(Arc::new(kind)))
    }

    pub(crate) fn deferred(error: Error) -> Self {
        Self::object(Kind::Deferred(error))
    }

    pub(crate) fn as_object(&self) -> Option<&Kind> {
        if let Self::Object(object) = self { Some(object.kind()) } else { None }
    }

    pub(crate) fn is_omit(&self) -> bool {
        matches!(self.as_object(), Some(Kind::Omit))
    }

    /// Fails only for the deferred error of a template that is wrong in some other way.
    pub(crate) fn is_undefined(&self) -> Result<bool, Error> {
        match self.as_object() {
            Some(Kind::Deferred(error)) if !error.is_undefined() => Err(error.clone()),
            kind => Ok(matches!(kind, Some(Kind::Deferred(_) | Kind::Blank))),
        }
    }

    /// Raises the error that this value stands for, if any.
    pub(crate) fn defined(&self) -> Result<&Self, Error> {
        match self.as_object() {
            Some(Kind::Deferred(error)) => Err(error.clone()),
            Some(Kind::Sealed(sealed)) => sealed.open().map(|_| self),
            _ => Ok(self),
        }
    }
}
