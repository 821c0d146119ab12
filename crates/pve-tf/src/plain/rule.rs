use stead_core::Diagnostic;
use stead_hcl::{Path, Value};
use stead_provider::Problem;

use crate::values::{Attributes as _, is_blank};

/// What holds between attributes, whose names are apart by spaces.
#[derive(Clone, Copy)]
pub(crate) enum Rule {
    AtMostOne(&'static str),
    ExactlyOne(&'static str),
    /// The first needs the second.
    Needs(&'static str, &'static str),
    Own(fn(&Value) -> Result<(), Problem>),
}

impl Rule {
    pub(super) fn check(self, config: &Value) -> Result<(), Problem> {
        let given =
            |names: &'static str| names.split(' ').filter(|name| !is_blank(config.attr(name)));
        let known = |names| given(names).filter(|name| !config.attr(name).is_unknown());
        let (name, text) = match self {
            Self::Own(check) => return check(config),
            Self::ExactlyOne(names) if given(names).next().is_none() => {
                return Err(Diagnostic::error(format!(
                    "one of `{}` is required",
                    names.replace(' ', "`, `")
                ))
                .into());
            }
            Self::AtMostOne(names) | Self::ExactlyOne(names) => match known(names)
                .collect::<Vec<_>>()[..]
            {
                [first, second, ..] => (second, format!("cannot be set together with `{first}`")),
                _ => return Ok(()),
            },
            Self::Needs(name, other)
                if known(name).next().is_some() && given(other).next().is_none() =>
            {
                (name, format!("needs `{other}` too"))
            }
            Self::Needs(..) => return Ok(()),
        };
        Err(Problem::at(Path::root().attr(name), Diagnostic::error(format!("`{name}` {text}"))))
    }
}
