//! Questions whose answer is not the `data` of a request.

use reqwest::header::HeaderMap;

use crate::{Client, ErrorKind, Json, Method, Params, Path, Result, path};

impl Client {
    /// A member that the answer has beside its `data`, such as a node network's `changes`.
    pub fn get_beside(&self, path: &Path, member: &str) -> Result<Json> {
        let answer =
            self.transport().send(Method::Get, path, &Params::new(), self.authentication()?)?;
        let found = answer.body.as_ref().map(|body| body[member].clone());
        self.interpret(Method::Get, path, answer).map(|_| found.unwrap_or_default())
    }

    /// Tries to log in as `user`, which is the only way to compare a password. A disabled or
    /// expired user is refused whatever the password.
    pub fn accepts_password(&self, user: &str, password: &str) -> Result<bool> {
        let path = path!["access", "ticket"];
        let params = Params::new().with("username", user).with("password", password);
        let answer = self.transport().send(Method::Post, &path, &params, HeaderMap::new())?;
        match self.interpret(Method::Post, &path, answer) {
            Err(error) if error.kind() == ErrorKind::Unauthorized => Ok(false),
            other => other.map(|_| true),
        }
    }
}
