use stead_module::Args;
use stead_template::Value;

use crate::Result;

/// Permissions as a task gives them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mode {
    Bits(u32),
    /// `u=rwX,go-w`, known to be well formed.
    Symbolic(String),
}

impl Mode {
    pub fn from_arg(args: &Args, name: &str) -> Result<Option<Self>> {
        let Some(value) = args.get(name) else { return Ok(None) };
        let mode = match value {
            Value::Int(bits) => u32::try_from(*bits).ok().map(Self::Bits),
            Value::Str(text) => Self::parse(text),
            _ => None,
        };
        let mode = mode.filter(|mode| !matches!(mode, Self::Bits(0o10000..)));
        mode.map(Some).ok_or_else(|| {
            let error = args.error(name, format!("`{value}` is not a file mode"));
            error.hint(r#"write it in octal and in quotes, as "0644", or as u=rw,go=r"#).into()
        })
    }

    fn parse(text: &str) -> Option<Self> {
        match u32::from_str_radix(text.strip_prefix("0o").unwrap_or(text), 8) {
            Ok(bits) if !text.starts_with('+') => Some(Self::Bits(bits)),
            _ => apply_symbolic(text, 0, false, 0).map(|_| Self::Symbolic(text.to_owned())),
        }
    }

    /// The bits for a path that has `current` now.
    pub fn bits(&self, current: u32, is_directory: bool, umask: u32) -> u32 {
        match self {
            Self::Bits(bits) => *bits,
            Self::Symbolic(text) => {
                apply_symbolic(text, current, is_directory, umask).unwrap_or(current)
            }
        }
    }
}

/// The rules of POSIX `chmod`.
fn apply_symbolic(text: &str, mut mode: u32, is_directory: bool, umask: u32) -> Option<u32> {
    const OPERATORS: [char; 3] = ['+', '-', '='];
    for clause in text.split(',') {
        let (classes, actions) = clause.split_at(clause.find(OPERATORS)?);
        let mut affected = if classes.is_empty() { 0o7777 } else { 0 };
        for class in classes.chars() {
            affected |= match class {
                'u' => 0o4700,
                'g' => 0o2070,
                'o' => 0o1007,
                'a' => 0o7777,
                _ => return None,
            };
        }
        let allowed = if classes.is_empty() { !umask } else { affected };
        for (operator, letters) in actions.matches(OPERATORS).zip(actions.split(OPERATORS).skip(1))
        {
            let mut bits = 0;
            for letter in letters.chars() {
                bits |= match letter {
                    'r' => 0o444,
                    'w' => 0o222,
                    'X' if !is_directory && mode & 0o111 == 0 => 0,
                    'x' | 'X' => 0o111,
                    's' => 0o6000,
                    't' => 0o1000,
                    'u' => (mode >> 6 & 7) * 0o111,
                    'g' => (mode >> 3 & 7) * 0o111,
                    'o' => (mode & 7) * 0o111,
                    _ => return None,
                };
            }
            mode = match operator {
                "+" => mode | bits & allowed,
                "-" => mode & !(bits & allowed),
                _ => mode & !affected | bits & allowed,
            };
        }
    }
    Some(mode)
}

#[cfg(test)]
mod tests {
    use std::fs::{Permissions, metadata, set_permissions};
    use std::os::unix::fs::PermissionsExt;
    use std::process::Command;

    use super::*;

    #[test]
    fn symbolic_modes_agree_with_chmod() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for text in ["u=rw,g=r,o=", "a+X", "+w", "=r", "go-rwx", "g=u", "u+s,o+x-r", "ug=rwX"] {
            for before in [0o644, 0o751, 0o400] {
                set_permissions(&file, Permissions::from_mode(before)).unwrap();
                let chmod = ["-c", r#"umask 022; chmod "$0" "$1""#, text];
                assert!(
                    Command::new("sh").args(chmod).arg(file.path()).status().unwrap().success()
                );
                let expected = metadata(&file).unwrap().permissions().mode() & 0o7777;
                let mode = Mode::parse(text).unwrap();
                assert_eq!(mode.bits(before, false, 0o022), expected, "{text} on {before:o}");
            }
        }
    }

    #[test]
    fn nonsense_is_no_mode() {
        for text in ["", "rw", "0648", "z+r", "u+q", "u+r,"] {
            assert_eq!(Mode::parse(text), None, "{text}");
        }
    }
}
