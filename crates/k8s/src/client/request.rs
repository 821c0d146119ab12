//! What is sent to the API server.

use serde_json::Value as Json;
use stead_module::Failure;
use url::{Position, Url};

use super::Run;

const JSON: &str = "application/json";

pub(super) struct Request<'a> {
    pub(super) method: &'static str,
    pub(super) path: Vec<&'a str>,
    pub(super) query: Vec<(&'a str, &'a str)>,
    pub(super) accept: &'static str,
    pub(super) content_type: &'static str,
    pub(super) body: Option<&'a Json>,
}

impl<'a> Request<'a> {
    pub(super) fn get(path: Vec<&'a str>) -> Self {
        Self {
            method: "GET",
            path,
            query: Vec::new(),
            accept: JSON,
            content_type: JSON,
            body: None,
        }
    }

    pub(super) fn write(
        method: &'static str,
        path: Vec<&'a str>,
        body: &'a Json,
        run: Run,
    ) -> Self {
        let request = Self { method, body: Some(body), ..Self::get(path) };
        request.with("dryRun", (run == Run::Dry).then_some("All"))
    }

    /// Adds a query parameter, unless it has no value.
    pub(super) fn with(mut self, name: &'a str, value: impl Into<Option<&'a str>>) -> Self {
        self.query.extend(value.into().filter(|it| !it.is_empty()).map(|value| (name, value)));
        self
    }

    /// A name is one segment whatever it holds, and never reaches another object or a whole list.
    pub(super) fn target(&self, server: &Url) -> Result<String, Failure> {
        let is_odd = |part: &str| ["", ".", ".."].contains(&part) || part.contains(['/', '%']);
        if let Some(part) = self.path.iter().find(|it| is_odd(it) || it.contains(char::is_control))
        {
            return Err(Failure::new(format!("{part:?} cannot be a name in the Kubernetes API")));
        }
        let mut url = server.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(&self.path);
        }
        if !self.query.is_empty() {
            url.query_pairs_mut().extend_pairs(&self.query);
        }
        Ok(url[Position::BeforePath..Position::AfterQuery].to_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_selectors_stay_text() {
        let server = Url::parse("https://rancher.example/k8s/c-1/").unwrap();
        let target = |name| {
            let query = vec![("labelSelector", "a in (b)&c")];
            Request { query, ..Request::get(vec!["api", name]) }.target(&server).ok()
        };
        let expected = "/k8s/c-1/api/a%20b%3F%23?labelSelector=a+in+%28b%29%26c";
        assert_eq!(target("a b?#").unwrap(), expected);
        assert_eq!(["", "..", "a/b", "%2e", "a\n"].map(target), [const { None }; 5]);
    }
}
