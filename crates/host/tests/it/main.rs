//! The shell protocol, against each shell that this machine has.
#![cfg(test)]

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use stead_core::{Cancel, Env, parallel_map};
use stead_host::{
    Connector, ErrorKind, Host, Input, Output, Route, Script, ShellHost, Stream, SystemConnector,
    Target,
};

mod frames;
mod login;

struct Program(&'static [&'static str]);

impl Route for Program {
    fn shell(&self) -> stead_host::Result<Command> {
        let mut command = Command::new(self.0[0]);
        command.args(&self.0[1..]);
        Ok(command)
    }

    fn open_tcp(&self, _host: &str, _address: &str, _port: u16) -> stead_host::Result<Stream> {
        panic!("these tests open no tunnel")
    }
}

fn shell(words: &'static [&'static str], cancel: &Cancel) -> ShellHost {
    ShellHost::over(words[0].into(), Box::new(Program(words)), None, cancel.clone())
}

/// `/bin/sh`, and the other shells if they are installed. Conformance has BusyBox over SSH.
fn shells() -> Vec<ShellHost> {
    let all: [&[&str]; 3] = [&["/bin/sh"], &["/bin/bash", "--posix"], &["/bin/busybox", "sh"]];
    let installed = all.into_iter().filter(|words| Path::new(words[0]).exists());
    installed.map(|words| shell(words, &Cancel::default())).collect()
}

/// Runs `check` on each shell, with scripts of both kinds.
fn everywhere(check: impl Fn(&ShellHost, fn(Script) -> Script)) {
    for host in shells() {
        check(&host, |script| script);
        check(&host, Script::users_own);
    }
}

fn text(host: &dyn Host, code: &'static str) -> String {
    host.run(&Script::new(code)).unwrap().stdout_text().into_owned()
}

fn noise(length: usize) -> Vec<u8> {
    (0..length).map(|index| (index * 7 + index / 251).to_le_bytes()[0]).collect()
}

#[test]
fn keeps_status_and_outputs_apart() {
    everywhere(|host, kind| {
        let script =
            Script::new(r"printf 'a\0b\n\n'; printf oops >/dev/stderr; printf ! >&2; exit 3");
        let expected = Output { status: 3, stdout: b"a\0b\n\n".into(), stderr: b"oops!".into() };
        assert_eq!(host.run(&kind(script)).unwrap(), expected, "{}", host.name());
    });
}

#[test]
fn a_script_cannot_disturb_the_next() {
    everywhere(|host, kind| {
        let before = text(host, "echo $$ $PWD $LEAK; umask");
        assert!(!host.run(&kind(Script::new("if then ("))).unwrap().success());
        let meddle = Script::new("cd /; umask 777; cat; exec true").env("LEAK", "1");
        assert!(host.run(&kind(meddle)).unwrap().success());
        assert_eq!(text(host, "echo $$ $PWD $LEAK; umask"), before);
    });
}

#[test]
fn payloads_arrive_whole() {
    everywhere(|host, kind| {
        for payload in [Vec::new(), b"it's\n\n".to_vec(), noise(1), noise(65_536), noise(1_000_003)]
        {
            let output = host.run_with(&kind(Script::new("cat")), Input::Bytes(&payload)).unwrap();
            assert!(output.stdout == payload, "{} bytes on {}", payload.len(), host.name());
        }
    });
}

#[test]
fn an_unread_payload_is_never_run() {
    let dir = tempfile::tempdir().unwrap();
    let payload = format!(": >'{}/ran'\n", dir.path().display()).repeat(20_000);
    everywhere(|host, kind| {
        let output = host.run_with(&kind(Script::new("exit 9")), Input::Bytes(payload.as_bytes()));
        assert_eq!(output.unwrap().status, 9);
        assert_eq!(text(host, "echo next"), "next\n");
    });
    assert!(!dir.path().join("ran").exists());
}

#[test]
fn a_stream_that_ends_early_fails() {
    let host = &shells()[0];
    let input = Input::Stream { reader: &mut &b"short"[..], length: 100 };
    let error = host.run_with(&Script::new("cat"), input).unwrap_err();
    assert!(error.to_string().contains("became shorter"), "{error}");
    assert_eq!(text(host, "echo next"), "next\n");
}

#[test]
fn a_child_left_behind_neither_delays_nor_leaks() {
    for host in shells() {
        let started = Instant::now();
        let script = Script::new("(sleep 0.1; echo late; echo late >&2) & sleep 20 & echo $!");
        let child = host.run(&script.users_own()).unwrap().stdout_text().trim().to_owned();
        assert!(started.elapsed() < Duration::from_secs(15));
        let next = host.run(&Script::new("sleep 0.3; kill $child").var("child", child)).unwrap();
        assert_eq!(next, Output { status: 0, stdout: vec![], stderr: vec![] });
    }
}

#[test]
fn commands_do_not_ignore_sigint() {
    everywhere(|host, kind| {
        let output = host.run(&kind(Script::new("sh -c 'trap \"echo caught\" INT; kill -INT $$'")));
        let inherited =
            Command::new("sh").args(["-c", "trap 'echo caught' INT; kill -INT $$"]).output();
        assert_eq!(output.unwrap().stdout, inherited.unwrap().stdout);
    });
}

#[test]
#[cfg(target_os = "linux")]
fn a_frame_that_is_killed_is_an_error_and_not_a_wait() {
    // The parent of the script's subshell is the one that prints the status.
    let code = r#"read -r _ _ _ parent _ </proc/self/stat; kill -9 "$parent""#;
    for host in shells() {
        let script = Script::new(code).may_leave_children().timeout(Duration::from_mins(1));
        assert_eq!(host.run(&script).unwrap_err().kind, ErrorKind::Lost);
    }
}

#[test]
fn only_our_scripts_get_the_c_locale() {
    let host = &shells()[0];
    let script = Script::new("echo $LC_ALL").env("LC_ALL", "POSIX");
    assert_eq!(host.run(&script).unwrap().stdout, b"C\n");
    assert_eq!(host.run(&script.users_own()).unwrap().stdout, b"POSIX\n");
}

#[test]
fn a_lost_script_is_not_repeated() {
    let dir = tempfile::tempdir().unwrap();
    let log = dir.path().join("log");
    let host = &shells()[0];
    let script = Script::new(r#"echo ran >>"$log"; kill -9 $$"#).var("log", log.to_str().unwrap());
    assert_eq!(host.run(&script).unwrap_err().kind, ErrorKind::Lost);
    assert_eq!(text(host, "echo back"), "back\n");
    assert_eq!(std::fs::read_to_string(log).unwrap(), "ran\n");
}

#[test]
fn a_timeout_or_a_cancel_kills_the_command() {
    let dir = tempfile::tempdir().unwrap();
    let file = dir.path().join("pid");
    let script = Script::new(r#"sh -c 'echo $$ >"$0"; exec sleep 300' "$file""#)
        .var("file", file.to_str().unwrap())
        .users_own();
    let cancel = Cancel::default();
    let host = shell(&["/bin/sh"], &cancel);
    let assert_gone = || {
        let pid = std::fs::read_to_string(&file).unwrap();
        let state =
            Script::new("kill -0 $pid && ! grep -qs ') Z' /proc/$pid/stat").var("pid", pid.trim());
        assert!(!host.run(&state).unwrap().success());
        std::fs::remove_file(&file).unwrap();
    };

    let error = host.run(&script.clone().timeout(Duration::from_secs(2))).unwrap_err();
    assert_eq!(error.to_string(), "a command on /bin/sh did not finish within 2 seconds");
    assert_gone();

    std::thread::scope(|scope| {
        scope.spawn(|| {
            while std::fs::read(&file).map_or(true, |pid| pid.is_empty()) {
                std::thread::sleep(Duration::from_millis(10));
            }
            cancel.cancel();
        });
        assert_eq!(host.run(&script).unwrap_err().to_string(), "interrupted");
    });
    assert_gone();
}

#[test]
fn endless_output_is_an_error() {
    let host = &shells()[0];
    let error = host.run(&Script::new("cat /dev/zero")).unwrap_err();
    assert!(error.to_string().contains("over 64 MiB"), "{error}");
    assert_eq!(text(host, "echo next"), "next\n");
}

#[test]
fn threads_share_a_host() {
    let host = &shells()[0];
    let echo = |n: u32| host.run(&Script::command(["echo", &n.to_string()])).unwrap().stdout;
    let expected: Vec<Vec<u8>> = (0..40).map(|n| format!("{n}\n").into()).collect();
    assert_eq!(parallel_map(0..40, 4, echo), expected);
}

#[test]
fn reads_files_and_tells_missing_from_unreadable() {
    let dir = tempfile::tempdir().unwrap();
    let path = |name: &str| dir.path().join(name).to_str().unwrap().to_owned();
    std::fs::write(path("a b"), noise(5000)).unwrap();
    let host = &shells()[0];
    assert_eq!(host.read_file(&path("a b")).unwrap(), Some(noise(5000)));
    assert_eq!(host.read_file(&path("none")).unwrap(), None);
    assert!(host.read_file(&path("")).unwrap_err().to_string().ends_with("Is a directory"));
}

#[test]
fn refuses_what_a_shell_cannot_carry() {
    let host = &shells()[0];
    assert!(host.run(&Script::command(["echo", "a\0b"])).unwrap_err().to_string().contains("NUL"));
    assert!(host.run(&Script::new(":").env("a;b", "")).unwrap_err().to_string().contains("`a;b`"));
}

#[test]
fn the_controller_opens_plain_sockets() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let connector = SystemConnector::new(Env::default(), Cancel::default());
    let host = connector.host(&Target::local("localhost")).unwrap();
    assert!(host.is_controller());
    let stream = host.open_tcp("127.0.0.1", listener.local_addr().unwrap().port()).unwrap();
    (&stream).write_all(b"hello").unwrap();
    stream.shutdown(Shutdown::Write).unwrap();
    let mut heard = String::new();
    listener.accept().unwrap().0.read_to_string(&mut heard).unwrap();
    assert_eq!(heard, "hello");
}

#[test]
fn any_text_stays_data() {
    let hosts = shells();
    let config = Config {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    proptest!(config, |(value in r#"([-'"\\ \n\t\r$`(){};&|<>*?!#~%a\x01\x7f]|\$\(exit\)|\PC){0,24}"#)| {
        for host in &hosts {
            let script = Script::new(r#"printf '%s|' "$value" "$VALUE"; cat; printf '|%s'"#)
                .words([&value])
                .var("value", &value)
                .env("VALUE", &value);
            let output = host.run_with(&script, Input::Bytes(value.as_bytes())).unwrap();
            prop_assert_eq!(output.stdout_text(), [value.as_str(); 4].join("|"));
        }
    });
}
