use std::time::Duration;

use stead_core::Diagnostic;

use crate::{Error, Result};

/// Login shells often lack the `sbin` folders, and a task's own `PATH` may lack them all.
const OWN_ENVIRONMENT: &str =
    "export LC_ALL=C PATH=\"$PATH:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin\"\n";

/// POSIX shell code and its data, kept apart. Code is `&'static str`, so text that comes from a
/// user or a host can only enter as a quoted value.
///
/// ```text
/// Script::new(r#"ls -d -- "$dir""#).var("dir", path)
/// Script::command(["useradd", "--", name])
/// ```
///
/// A script runs in a subshell with the locale `C`, and with no input unless it is given some.
#[derive(Clone, Default)]
#[must_use]
pub struct Script {
    environment: Vec<(String, String)>,
    variables: String,
    code: String,
    users_own: bool,
    live: bool,
    interruptible: bool,
    leaves_children: bool,
    timeout: Option<Duration>,
}

impl Script {
    pub fn new(code: &'static str) -> Self {
        Self::default().then(code)
    }

    /// One program and its arguments.
    pub fn command(words: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self::default().then_command(words)
    }

    /// Adds lines of code.
    pub fn then(mut self, code: &'static str) -> Self {
        self.code.push('\n');
        self.code.push_str(code);
        self
    }

    /// Adds a line that runs one program or shell function.
    pub fn then_command(self, words: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.then("").words(words)
    }

    /// Adds words to the last line of code.
    pub fn words(mut self, words: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        for word in words {
            self.code.push(' ');
            self.code.push_str(&quote(word.as_ref()));
        }
        self
    }

    /// Ends the script, with that status, if its last line fails.
    pub fn or_exit(mut self) -> Self {
        self.code.push_str(" || exit");
        self
    }

    /// Sets a shell variable before any of the code runs.
    pub fn var(mut self, name: &'static str, value: impl AsRef<str>) -> Self {
        self.variables.extend([name, "=", &quote(value.as_ref()), "\n"]);
        self
    }

    /// Sets an environment variable for the programs that the script starts.
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.environment.push((name.into(), value.into()));
        self
    }

    pub fn envs<N: Into<String>, V: Into<String>>(
        self,
        pairs: impl IntoIterator<Item = (N, V)>,
    ) -> Self {
        pairs.into_iter().fold(self, |script, (name, value)| script.env(name, value))
    }

    /// For a script whose programs may leave a process behind, such as a daemon. Whatever that
    /// process writes later is cut off. This costs two more processes on the host.
    pub fn may_leave_children(mut self) -> Self {
        self.leaves_children = true;
        self
    }

    /// For a command that the user wrote. It keeps the login's locale and `PATH`, may leave
    /// children, and is killed when the run is cancelled; other scripts are left to finish.
    pub fn users_own(mut self) -> Self {
        self.users_own = true;
        self.interruptible().may_leave_children()
    }

    /// For a script that may take long, and that it is safe to kill when the run is cancelled.
    pub fn interruptible(mut self) -> Self {
        self.interruptible = true;
        self
    }

    /// For a command that the user wrote and watches. It keeps the login's locale and `PATH`, its
    /// output passes through no filter that would delay it, and it is left to finish when the run
    /// is cancelled. A child that it leaves may write into the output of a later script.
    pub fn live(mut self) -> Self {
        self.live = true;
        self
    }

    /// Kills the script, and fails, if it runs for longer than `limit`.
    pub fn timeout(mut self, limit: Duration) -> Self {
        self.timeout = Some(limit);
        self
    }

    pub fn time_limit(&self) -> Option<Duration> {
        self.timeout
    }

    pub fn is_users_own(&self) -> bool {
        self.users_own
    }

    pub(crate) fn is_interruptible(&self) -> bool {
        self.interruptible
    }

    pub(crate) fn leaves_children(&self) -> bool {
        self.leaves_children
    }

    /// The whole script, for a shell to evaluate.
    pub fn render(&self) -> Result<String> {
        let refuse = |problem: String| Err(Error::failed(Diagnostic::error(problem)));
        let mut text = String::new();
        for (name, value) in &self.environment {
            if !is_identifier(name) {
                return refuse(format!("`{name}` cannot be the name of an environment variable"));
            }
            text.extend(["export ", name, "=", &quote(value), "\n"]);
        }
        if !self.users_own && !self.live {
            text.push_str(OWN_ENVIRONMENT);
        }
        text.extend([self.variables.as_str(), &self.code]);
        if text.contains('\0') {
            return refuse("a path, argument or variable holds a NUL character".to_owned());
        }
        Ok(text)
    }
}

/// `text` as one word of a POSIX shell.
pub fn quote(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// Whether a shell variable can have this name.
pub fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// A command line for a result, quoted only where that is needed.
pub fn shown(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_@%+=:,./-".contains(c);
    let show = |word: &str| {
        if !word.is_empty() && word.chars().all(is_plain) { word.to_owned() } else { quote(word) }
    };
    words.into_iter().map(|word| show(word.as_ref())).collect::<Vec<_>>().join(" ")
}
