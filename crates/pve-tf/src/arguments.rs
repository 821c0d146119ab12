//! Reading a provider's own block, for whose attributes variables can stand in.

use stead_core::Diagnostic;
use stead_hcl::Path;
use stead_provider::Problem;
use stead_pve_api::{Client, ErrorKind, path};

pub(crate) trait ProviderArguments {
    /// The attribute that holds the address of the API.
    const ENDPOINT: &'static str;

    /// From the block, or else from its variable.
    fn text(&self, name: &str) -> Option<&str>;

    /// The variable that gives the attribute's value, if the block does not.
    fn variable_behind(&self, name: &str) -> Option<String>;

    /// The attribute that carries the login, by upstream's order of precedence.
    fn login(&self) -> &'static str;

    fn problem(&self, name: &str, error: Diagnostic) -> Problem {
        match self.variable_behind(name) {
            Some(variable) => {
                error.hint(format!("`{name}` comes from the variable {variable}")).into()
            }
            None => Problem::at(Path::root().attr(name), error),
        }
    }

    fn parsed<T>(
        &self,
        name: &str,
        parse: impl Fn(&str) -> Result<T, Diagnostic>,
    ) -> Result<Option<T>, Problem> {
        self.text(name).map(parse).transpose().map_err(|error| self.problem(name, error))
    }

    /// Makes one request, and blames the login or the address if it fails.
    fn try_out(&self, client: &Client) -> Result<(), Problem> {
        client.get(&path!["version"]).map(drop).map_err(|error| {
            let is_login = error.kind() == ErrorKind::Unauthorized;
            self.problem(if is_login { self.login() } else { Self::ENDPOINT }, error.into())
        })
    }
}
