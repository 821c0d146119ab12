//! One call of helm, built from a task's arguments.

use stead_module::Args;

#[derive(Clone, Default)]
#[must_use]
pub(super) struct Command {
    options: Vec<String>,
    operands: Vec<String>,
    /// For what must not be in an argument list.
    pub(super) input: Option<String>,
}

impl Command {
    /// `verb` is such as `repo add`.
    pub(super) fn new(verb: &str) -> Self {
        Self { options: verb.split(' ').map(String::from).collect(), ..Self::default() }
    }

    pub(super) fn flag(mut self, name: &str, is_set: bool) -> Self {
        self.options.extend(is_set.then(|| format!("--{name}")));
        self
    }

    /// Adds nothing for no value or an empty one.
    pub(super) fn option(mut self, name: &str, value: Option<impl AsRef<str>>) -> Self {
        let value = value.filter(|value| !value.as_ref().is_empty());
        self.options.extend(value.map(|value| format!("--{name}={}", value.as_ref())));
        self
    }

    pub(super) fn each(
        self,
        name: &str,
        values: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Self {
        values.into_iter().fold(self, |command, value| command.option(name, Some(value)))
    }

    /// For each `(argument, option)`: a flag if the argument is true, or else its value.
    pub(super) fn passing(self, args: &Args, table: &[(&str, &str)]) -> Self {
        table.iter().fold(self, |command, (argument, name)| match args.bool(argument) {
            Some(is_set) => command.flag(name, is_set),
            None => command.option(name, args.get(argument).map(ToString::to_string)),
        })
    }

    pub(super) fn operand(mut self, operand: impl Into<String>) -> Self {
        self.operands.push(operand.into());
        self
    }

    /// The password goes to the standard input.
    pub(super) fn login(self, user: Option<&str>, password: Option<&str>) -> Self {
        let command = self.option("username", user).flag("password-stdin", password.is_some());
        Self { input: password.map(String::from), ..command }
    }

    pub(super) fn words(&self) -> impl Iterator<Item = &str> {
        let end = self.operands.iter().any(|operand| operand.starts_with('-')).then_some("--");
        let operands = self.operands.iter().map(String::as_str);
        self.options.iter().map(String::as_str).chain(end).chain(operands)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_never_an_option_and_a_password_never_a_word() {
        let command = Command::new("repo add").operand("--debug").login(Some("me"), Some("hush"));
        let words = ["repo", "add", "--username=me", "--password-stdin", "--", "--debug"];
        assert_eq!(command.words().collect::<Vec<_>>(), words);
    }
}
