//! Servers that answer as no good one would. With whichever of curl and wget this machine has.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};

use crate::Bench;

/// Gives the same answer to all, and hands on each request's head. Returns its URL.
fn server(answer: &str) -> (String, Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let (answer, (heard, requests)) = (answer.replace('\n', "\r\n"), channel());
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let lines = BufReader::new(&client).lines().map_while(Result::ok);
            let _ = heard
                .send(lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n"));
            let _ = client.write_all(answer.as_bytes());
        }
    });
    (url, requests)
}

fn redirect(to: &str) -> (String, Receiver<String>) {
    server(&format!("HTTP/1.1 302 Found\nLocation: {to}\nContent-Length: 0\n\n"))
}

#[test]
fn a_login_does_not_follow_a_redirect_to_another_server() {
    let (other, heard_there) = server("HTTP/1.1 200 OK\nContent-Length: 2\n\nok");
    let (first, heard) = redirect(&other);
    let task = format!("url: '{first}', headers: {{Authorization: Bearer hush, X-Kept: yes}}");
    Bench::new().result("uri", &task);
    assert!(heard.recv().unwrap().contains("hush"));
    let there = heard_there.recv().unwrap().to_lowercase();
    assert!(there.contains("x-kept") && !there.contains("hush"), "{there}");
}

#[test]
fn a_bad_download_leaves_the_old_file() {
    let bench = Bench::new();
    bench.write("file", "old");
    for ((url, _), more, expected) in [
        (redirect("file:///etc/passwd"), "", "`file:` URL"),
        (redirect("/again"), "", "redirects"),
        (server("HTTP/1.1 200 OK\nContent-Length: 9\n\ncut"), "", "Request failed"),
        (
            server("HTTP/1.1 200 OK\nContent-Length: 3\n\nnew"),
            "checksum: 'md5:00'",
            "did not match",
        ),
        (server("HTTP/1.1 503 Busy\nContent-Length: 0\n\n"), "", "503"),
        (server(""), "headers: {A: \"b\\nC: d\"}", "line break"),
    ] {
        let said = bench.refusal("get_url", &format!("url: '{url}', dest: file, {more}"));
        assert!(said.contains(expected), "{said}");
    }
}

#[test]
fn a_server_names_no_file_outside_the_folder_and_no_field_of_the_result() {
    let bench = Bench::new();
    bench.sh("mkdir folder");
    let (url, _) = server(
        "HTTP/1.1 200 OK\nContent-Disposition: attachment; filename=\"../out\"\nSkipped: 1\nAnsible-Facts: 1\nContent-Length: 1\n\nx",
    );
    let result = bench.result("uri", &format!("url: '{url}', dest: folder"));
    assert_eq!(bench.sh("find . -type f"), "./folder/out\n");
    assert_eq!((result.get("skipped"), result.get("ansible_facts")), (None, None));
}
