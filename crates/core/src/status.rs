use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

/// The code that a shell would report for a program that ended so.
pub fn exit_code(status: ExitStatus) -> u8 {
    let code = status.code().or_else(|| Some(128 + status.signal()?));
    code.and_then(|code| u8::try_from(code).ok()).unwrap_or(u8::MAX)
}
