//! Why a login failed, from what `ssh` said.

use crate::Ssh;

const KEY_CHANGED: &str = "its host key has changed";
const KEY_UNKNOWN: &str = "its host key is not known";
const KEY_REVOKED: &str = "its host key is revoked";
pub(crate) const KEY_REFUSALS: [&str; 3] = [KEY_CHANGED, KEY_UNKNOWN, KEY_REVOKED];
pub(crate) const DENIED: &str = "the login was denied";
pub(crate) const TURNED_AWAY: &str = "sshd hung up before the login";

/// The cause of a failed login and what to try, from what `ssh` said.
pub(crate) fn diagnose(ssh: &Ssh, said: &str) -> (&'static str, String) {
    let has = |words: &str| said.contains(words);
    let (cause, hint) = if has("IDENTIFICATION HAS CHANGED") {
        let name = match ssh.port {
            None | Some(22) => ssh.address.clone(),
            Some(port) => format!("'[{}]:{port}'", ssh.address),
        };
        let hint = format!(
            "if the machine was rebuilt, forget the old key with `ssh-keygen -R {name}`; \
             if not, someone may be intercepting the connection"
        );
        return (KEY_CHANGED, hint);
    } else if has("REVOKED HOST KEY") {
        (KEY_REVOKED, "give the machine a new host key; someone else may hold this one")
    } else if has("Unable to negotiate") {
        ("it and `ssh` have no algorithm in common", "allow one that it offers in `ssh_config`")
    } else if has("Password change required") {
        ("the user's password has expired", "log in once with `ssh` and set a new one")
    } else if has("UNPROTECTED PRIVATE KEY FILE") && has("Permission denied (") {
        ("others may read the private key, so `ssh` does not use it", "run `chmod 600` on it")
    } else if has("Host key verification failed") {
        (
            KEY_UNKNOWN,
            "connect once with `ssh` and compare the fingerprint, or add \
             `-o StrictHostKeyChecking=accept-new` to `ansible_ssh_common_args`",
        )
    } else if has("Too many authentication failures") {
        ("it was offered too many keys", "add `-o IdentitiesOnly=yes` to `ansible_ssh_common_args`")
    } else if has("Permission denied (") && ssh.password.is_some() {
        (DENIED, "check `ansible_user` and the password, and that sshd takes passwords")
    } else if has("Permission denied (") {
        (
            DENIED,
            "check `ansible_user` and `ansible_ssh_private_key_file`, or pass `--ask-pass` (`-k`)",
        )
    } else if has("Connection refused") {
        ("the connection was refused", "check that sshd is running there, and `ansible_port`")
    } else if has("timed out") {
        (
            "the connection timed out",
            "check that the machine is up, and that no firewall is in the way",
        )
    } else if has("No route to host") || has("Network is unreachable") {
        ("there is no route to it", "check that the machine is up, and `ansible_host`")
    } else if has("Could not resolve hostname") {
        ("its name does not resolve", "set `ansible_host` to its address")
    } else if has("exec: ") && has("not found") {
        ("`ssh` is not installed on this machine", "install the OpenSSH client")
    } else if is_turned_away(said) {
        (
            TURNED_AWAY,
            "sshd does so beyond `MaxStartups`, and for up to ten minutes after failed logins from one address (`PerSourcePenalties`)",
        )
    } else {
        ("the login gave no shell", "try the same login with `ssh -v`")
    };
    (cause, hint.to_owned())
}

fn is_turned_away(said: &str) -> bool {
    let has_any = |texts: &[&str]| texts.iter().any(|text| said.contains(text));
    // A jump host hangs up too when it gets no further.
    has_any(&["_exchange_identification", "Connection closed by", "Connection reset by"])
        && !has_any(&["open failed", "Permission denied", "Host key", "connect to host"])
}
