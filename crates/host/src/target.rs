use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

/// Where scripts run, and as whom. Equal targets share a connection.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    /// The name in the inventory.
    pub name: String,
    pub transport: Transport,
    pub r#become: Option<Become>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Transport {
    /// This machine. Scripts start in `dir`, or else in the current directory.
    Local {
        dir: Option<PathBuf>,
    },
    Ssh(Ssh),
    Pct(crate::Pct),
    Agent(crate::Agent),
}

/// What is `None` here is left to the user's `ssh_config`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Ssh {
    pub address: String,
    pub port: Option<u16>,
    pub user: Option<String>,
    pub key_file: Option<PathBuf>,
    pub password: Option<Password>,
    /// Further arguments for `ssh`, already split into words.
    pub args: Vec<String>,
    pub check_host_key: bool,
    /// How long connecting may take.
    pub timeout: Duration,
    pub executable: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Become {
    pub method: BecomeMethod,
    pub user: String,
    pub password: Option<Password>,
    /// The program, if it is not the one that the method is named after.
    pub executable: Option<String>,
    /// Further arguments for the program, already split into words.
    pub flags: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BecomeMethod {
    Sudo,
    Su,
    Doas,
}

/// Text that `Debug` does not show.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Password(String);

impl Target {
    /// This machine, as the user who runs the program.
    pub fn local(name: impl Into<String>) -> Self {
        Self { name: name.into(), transport: Transport::Local { dir: None }, r#become: None }
    }
}

impl Ssh {
    /// With Ansible's defaults.
    pub fn new(address: impl Into<String>) -> Self {
        Self {
            address: address.into(),
            port: None,
            user: None,
            key_file: None,
            password: None,
            args: Vec::new(),
            check_host_key: true,
            timeout: Duration::from_secs(10),
            executable: "ssh".to_owned(),
        }
    }
}

impl Become {
    pub fn new(method: BecomeMethod, user: impl Into<String>) -> Self {
        Self { method, user: user.into(), password: None, executable: None, flags: Vec::new() }
    }
}

impl BecomeMethod {
    /// The method that `become_method` names, with or without its collection.
    pub fn from_name(name: &str) -> Option<Self> {
        match name {
            "sudo" | "ansible.builtin.sudo" => Some(Self::Sudo),
            "su" | "ansible.builtin.su" => Some(Self::Su),
            "doas" | "community.general.doas" => Some(Self::Doas),
            _ => None,
        }
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Sudo => "sudo",
            Self::Su => "su",
            Self::Doas => "doas",
        }
    }
}

impl Password {
    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Password {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Password(..)")
    }
}
