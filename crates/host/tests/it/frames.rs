//! The frames around an answer, with any content and with faults on their way.
//! With `STEAD_FUZZ_SECONDS`, the random tests go on for that long, from a random seed.

use std::process::Command;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use fastrand::Rng;
use stead_core::{Cancel, lock, parallel_map};
use stead_host::{Host, Input, Output, Route, Script, ShellHost, Stream};

const FAULTS: [&str; 6] = ["drop", "twice", "cut", "noise", "join", "last"];
/// The greeting of a login takes the lines before this one.
const FIRST_LINE: usize = 7;

fn rounds(count: usize, mut round: impl FnMut(&mut Rng)) {
    let seconds = std::env::var("STEAD_FUZZ_SECONDS").ok().map(|it| it.parse().unwrap());
    let Some(end) = seconds.map(|it| Instant::now() + Duration::from_secs(it)) else {
        let mut random = Rng::with_seed(1);
        return (0..count).for_each(|_| round(&mut random));
    };
    let mut random = Rng::new();
    while Instant::now() < end {
        round(&mut random);
    }
}

/// Pieces that look like frames or requests, now and then beyond the size of a pipe's buffer.
fn content(random: &mut Rng) -> Vec<u8> {
    let marker = b"0123456789abcdef0123456789abcdef";
    let pieces: [&[u8]; 12] =
        [b"\n", b"\n\n", b"\r", b"\0", b" 0", b".", b"'", b"\\", b"\xff", b"%s", b"exit\n", marker];
    let mut bytes = vec![b'x'; *random.choice(&[0, 0, 0, 0, 4090, 65_500]).unwrap()];
    for _ in 0..random.usize(..12) {
        bytes.extend(random.choice(pieces).unwrap());
    }
    bytes
}

#[test]
fn any_content_comes_back_in_its_place() {
    let hosts = crate::shells();
    rounds(100, |random| {
        let (host, stdout, status) =
            (random.choice(&hosts).unwrap(), content(random), random.u8(..));
        let stderr = String::from_utf8_lossy(&content(random)).replace('\0', "");
        let script = Script::new(r#"cat; printf %s "$said" >&2; exit $status"#)
            .var("said", &stderr)
            .var("status", status.to_string());
        let script = if random.bool() { script.users_own() } else { script };
        let output = host.run_with(&script, Input::Bytes(&stdout)).unwrap();
        assert!(output.stdout == stdout, "{stdout:?} on {}", host.name());
        assert_eq!(output.stderr_text().trim_end_matches('\n'), stderr.trim_end_matches('\n'));
        assert_eq!(output.status, i32::from(status));
    });
}

/// A shell whose output is spoilt in its first login. Each word is `LINE=FAULT`.
struct Garbler(Mutex<Vec<String>>);

impl Route for Garbler {
    fn shell(&self) -> stead_host::Result<Command> {
        const SPOIL: &str = r#"/bin/sh | { n=0; while IFS= read -r line; do n=$((n + 1))
            for fault; do case $fault in
                $n=drop) continue 2 ;; $n=twice) printf '%s\n' "$line" ;; $n=cut) printf %.9s "$line"; kill 0 ;;
                $n=noise) printf '\n\377\000 x\n' ;; $n=join) printf %s "$line"; continue 2 ;; $n=last) line=$line. ;;
            esac; done; printf '%s\n' "$line"; done; }"#;
        let mut command = Command::new("/bin/sh");
        command.args(["-c", SPOIL, "sh"]).args(std::mem::take(&mut *lock(&self.0)));
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        Ok(command)
    }

    fn open_tcp(&self, _host: &str, _address: &str, _port: u16) -> stead_host::Result<Stream> {
        panic!("these tests open no tunnel")
    }
}

/// Neither of two scripts may get another status, or the other's answer. Says if the first got one.
fn survives(faults: &[String]) -> bool {
    let route = Box::new(Garbler(Mutex::new(faults.to_vec())));
    let host = ShellHost::over("h".into(), route, None, Cancel::default());
    let run = |code| host.run(&Script::new(code).timeout(Duration::from_secs(1)));
    let first = run("echo one; echo two >&2; exit 3");
    assert!(first.as_ref().map_or(true, |it| it.status == 3), "{faults:?}: {first:?}");
    let second = run("echo three; exit 4");
    let is_own = |it: &Output| it.status == 4 && !it.stdout_text().contains("one");
    assert!(second.as_ref().map_or(true, is_own), "{faults:?}: {second:?}");
    first.is_ok()
}

#[test]
fn a_spoilt_frame_never_gives_another_status_or_a_later_scripts_answer() {
    let lines = FIRST_LINE..FIRST_LINE + 11;
    let faults = lines.flat_map(|line| FAULTS.map(|how| format!("{line}={how}")));
    let outcomes = parallel_map(faults, 16, |fault| survives(&[fault]));
    assert!(outcomes.contains(&true) && outcomes.contains(&false));
}

#[test]
fn nor_do_several_faults_at_once() {
    rounds(1, |random| {
        let mut fault =
            || format!("{}={}", FIRST_LINE + random.usize(..22), random.choice(FAULTS).unwrap());
        let plans: Vec<Vec<String>> =
            (0..32).map(|plan| (0..2 + plan % 4).map(|_| fault()).collect()).collect();
        parallel_map(&plans, 32, |faults| survives(faults));
    });
}
