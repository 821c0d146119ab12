use std::fmt;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::{Size, VmId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Get,
    Post,
    Put,
    Delete,
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Get => "GET",
            Self::Post => "POST",
            Self::Put => "PUT",
            Self::Delete => "DELETE",
        })
    }
}

/// A place below `/api2/json`. Each segment stays one segment, whatever text it holds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Path(Vec<String>);

/// `path!["nodes", node, "qemu", vmid]`
#[macro_export]
macro_rules! path {
    ($($segment:expr),+ $(,)?) => { $crate::Path::default()$(.join(&$segment))+ };
}

const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b':').remove(b'@').remove(b'!');

impl Path {
    pub fn join(mut self, segment: impl fmt::Display) -> Self {
        self.0.push(segment.to_string());
        self
    }

    /// A segment that no escaping can keep from changing the meaning of the path.
    pub(crate) fn unusable_segment(&self) -> Option<&str> {
        self.0.iter().map(String::as_str).find(|segment| matches!(*segment, "" | "." | ".."))
    }

    pub fn segments(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    /// The node that the request is passed on to.
    pub fn node(&self) -> Option<&str> {
        match self.0.as_slice() {
            [nodes, node, ..] if nodes == "nodes" => Some(node),
            _ => None,
        }
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|part| write!(f, "/{}", utf8_percent_encode(part, ESCAPED)))
    }
}

/// A value as it travels in a form.
pub trait Param {
    fn to_param(&self) -> String;
}

/// PVE refuses `true` and `false` in a form.
impl Param for bool {
    fn to_param(&self) -> String {
        u8::from(*self).to_string()
    }
}

impl<T: Param + ?Sized> Param for &T {
    fn to_param(&self) -> String {
        T::to_param(self)
    }
}

macro_rules! params_by_display {
    ($($type:ty),+) => {$(
        impl Param for $type {
            fn to_param(&self) -> String {
                self.to_string()
            }
        }
    )+};
}

params_by_display!(str, String, i32, i64, u32, u64, VmId, Size);

/// The parameters of a request. A list is its name given several times.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Params(Vec<(String, String)>);

impl Params {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn with(mut self, name: &str, value: impl Param) -> Self {
        self.0.push((name.to_owned(), value.to_param()));
        self
    }

    /// Leaves the parameter out when there is no value.
    pub fn maybe(self, name: &str, value: Option<impl Param>) -> Self {
        match value {
            Some(value) => self.with(name, value),
            None => self,
        }
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(own, _)| own == name).map(|(_, value)| value.as_str())
    }

    pub(crate) fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(own, _)| own == name).map(|(_, value)| value.as_str())
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &(String, String)> {
        self.0.iter()
    }

    pub(crate) fn encode(&self) -> String {
        form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.0).finish()
    }
}

impl<N: Into<String>, V: Param> FromIterator<(N, V)> for Params {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(pairs: I) -> Self {
        Self(pairs.into_iter().map(|(name, value)| (name.into(), value.to_param())).collect())
    }
}

/// Names only: the values hold passwords.
impl fmt::Debug for Params {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.0.iter().map(|(name, _)| name)).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text() {
        assert_eq!(path!["nodes", "a/b?c#d", 100].to_string(), "/nodes/a%2Fb%3Fc%23d/100");
        assert_eq!(path!["nodes", "..", "qemu"].unusable_segment(), Some(".."));
        let params = Params::new().with("full", false).with("name", "a&b=%20");
        assert_eq!(params.encode(), "full=0&name=a%26b%3D%2520");
        assert_eq!(format!("{params:?}"), r#"["full", "name"]"#);
    }
}
