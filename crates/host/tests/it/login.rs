//! Logins and become, with scripts that stand in for `ssh` and `sudo`.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use stead_core::{Cancel, Env};
use stead_host::{
    Askpass, Become, BecomeMethod, Connector, ErrorKind, Password, Result, Script, Ssh,
    SystemConnector, Target, Transport, askpass,
};

/// Asks up to three times, as sudo does, and notes each answer.
const SUDO: &str = r#"
while [ "$1" != -- ]; do case $1 in -p) prompt=$2 ;; -n) quiet=1 ;; esac; shift; done; shift
[ -z "$quiet" ] || { echo 'sudo: a password is required' >&2; exit 1; }
for _ in 1 2 3; do
    printf %s "$prompt" >&2; read -r answer || exit 1; echo "$answer" >>"$0.answers"
    [ "$answer" != "it's secret" ] || WHO=other exec "$@"
done; exit 1"#;

fn program(dir: &Path, code: &str) -> String {
    // Written by a child, so that no other test's fork holds it open while it is run.
    let (draft, path) = (dir.join("draft"), dir.join("program"));
    std::fs::write(&draft, format!("#!/bin/sh\n{code}\n")).unwrap();
    assert!(std::process::Command::new("cp").args([&draft, &path]).status().unwrap().success());
    std::fs::set_permissions(&path, std::fs::Permissions::from_mode(0o755)).unwrap();
    path.to_str().unwrap().to_owned()
}

fn who(target: &Target) -> Result<String> {
    let env = Env::default().with("PATH", "/usr/bin:/bin");
    let host = SystemConnector::new(env, Cancel::default()).host(target)?;
    Ok(host.run(&Script::new("printf %s \"$WHO\""))?.stdout_text().into_owned())
}

fn with_sudo(dir: &Path, code: &str, password: Option<&str>) -> Target {
    let mut r#become = Become::new(BecomeMethod::Sudo, "other");
    r#become.executable = Some(program(dir, code));
    r#become.password = password.map(Password::new);
    Target { r#become: Some(r#become), ..Target::local("here") }
}

fn with_ssh(dir: &Path, code: &str) -> Target {
    let password = Some(Password::new("hunter2"));
    let ssh = Ssh { executable: program(dir, code), password, ..Ssh::new("web.test") };
    Target { transport: Transport::Ssh(ssh), ..Target::local("web") }
}

#[test]
fn sudo_gets_the_password_when_it_asks() {
    let dir = tempfile::tempdir().unwrap();
    assert_eq!(who(&with_sudo(dir.path(), SUDO, Some("it's secret"))).unwrap(), "other");
}

#[test]
fn a_wrong_password_is_tried_once() {
    let dir = tempfile::tempdir().unwrap();
    let error = who(&with_sudo(dir.path(), SUDO, Some("wrong"))).unwrap_err();
    assert_eq!(error.kind, ErrorKind::Failed);
    assert_eq!(error.to_string(), "cannot become other on here with sudo: the password is wrong");
    assert_eq!(std::fs::read_to_string(dir.path().join("program.answers")).unwrap(), "wrong\n");
}

#[test]
fn a_missing_password_is_named() {
    let dir = tempfile::tempdir().unwrap();
    let error = who(&with_sudo(dir.path(), SUDO, None)).unwrap_err();
    assert!(error.to_string().contains("--ask-become-pass"), "{error}");
}

#[test]
fn a_password_that_is_not_asked_for_is_not_sent() {
    let dir = tempfile::tempdir().unwrap();
    let sudo = r#"while [ "$1" != -- ]; do shift; done; shift; WHO=other exec "$@""#;
    assert_eq!(who(&with_sudo(dir.path(), sudo, Some("WHO=leaked"))).unwrap(), "other");
}

#[test]
fn a_noisy_login_works_and_the_password_is_no_argument() {
    let dir = tempfile::tempdir().unwrap();
    let ssh = r#"printf 'Welcome\nno line end'; echo Banner >&2; WHO="$*" exec /bin/sh"#;
    let arguments = who(&with_ssh(dir.path(), ssh)).unwrap();
    assert!(arguments.ends_with("-T -- web.test exec /bin/sh"), "{arguments}");
    assert!(!arguments.contains("hunter2"));
}

#[test]
fn failed_logins_are_explained() {
    // What OpenSSH 9.2 prints.
    let cases = [
        ("ssh: connect to host web.test port 22: Connection refused", "the connection was refused"),
        ("ssh: connect to host web.test port 22: Connection timed out", "the connection timed out"),
        ("root@web.test: Permission denied (publickey,password).", "the login was denied"),
        ("@    WARNING: REMOTE HOST IDENTIFICATION HAS CHANGED!     @", "its host key has changed"),
        ("Host key verification failed.", "its host key is not known"),
        (
            "@       WARNING: REVOKED HOST KEY DETECTED!               @\nHost key verification failed.",
            "its host key is revoked",
        ),
        (
            "Unable to negotiate with 10.0.0.1 port 22: no matching host key type found.",
            "it and `ssh` have no algorithm in common",
        ),
        ("Password change required but no TTY available.", "the user's password has expired"),
    ];
    for (said, cause) in cases {
        let dir = tempfile::tempdir().unwrap();
        let error =
            who(&with_ssh(dir.path(), &format!("echo '{said}' >&2; exit 255"))).unwrap_err();
        assert_eq!(error.kind, ErrorKind::Unreachable);
        assert_eq!(
            error.diagnostic.summary(),
            format!("cannot connect to web (web.test): {cause}")
        );
        assert_eq!(error.diagnostic.detail_text(), Some(said));
        assert_eq!(error.is_host_key_refusal(), cause.contains("host key"));
    }
}

#[test]
fn the_password_answers_only_the_question_for_it() {
    let env = Env::default().with("STEAD_ASKPASS_ANSWER", "hunter2");
    let answers = |prompt| matches!(askpass(&env, prompt), Some(Askpass::Answer(_)));
    assert!(answers("me@web's password: ") && answers("(me@web) Password: "));
    assert!(!answers("Enter me@web's new password: ") && !answers("(me@web) New password: "));
    assert!(!answers("Enter passphrase for key '/keys/password': "));
}
