//! The refusals that AWS documents as passing. Conformance has a real store, which never gives them.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;

use crate::support::Project;

/// Keeps objects, but refuses every other write with this status and code.
fn unsteady_store(status: u16, code: &'static str) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let error = |status, code| (status, format!("<Error><Code>{code}</Code></Error>").into_bytes());
    std::thread::spawn(move || {
        let (mut objects, mut refuses) = (HashMap::<String, Vec<u8>>::new(), false);
        for mut client in listener.incoming().flatten() {
            let mut reader = BufReader::new(&client);
            let lines = reader.by_ref().lines().map_while(Result::ok);
            let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            let header = |name| head.iter().find_map(|line| line.strip_prefix(name));
            let mut body = vec![0; header("content-length: ").map_or(0, |it| it.parse().unwrap())];
            reader.read_exact(&mut body).unwrap();
            let (method, key) = head[0].split_once(' ').unwrap();
            refuses ^= method == "PUT";
            let (status, body) = match (method, objects.get(key)) {
                ("PUT", _) if refuses => error(status, code),
                ("PUT", Some(_)) if header("if-none-match").is_some() => {
                    error(412, "PreconditionFailed")
                }
                ("PUT", _) => (200, objects.insert(key.to_owned(), body).unwrap_or_default()),
                ("DELETE", _) => (200, objects.remove(key).unwrap_or_default()),
                (_, Some(object)) => (200, object.clone()),
                _ if key.contains("list-type") => (200, Vec::new()),
                _ => error(404, "NoSuchKey"),
            };
            let head = format!("HTTP/1.1 {status} -\r\nConnection: close\r\n\r\n");
            client.write_all(&[head.into_bytes(), body].concat()).unwrap();
        }
    });
    url
}

#[test]
fn a_write_that_timed_out_or_met_another_is_repeated() {
    for (status, code) in [(400, "RequestTimeout"), (409, "ConditionalRequestConflict")] {
        let (project, url) = (Project::new(), unsteady_store(status, code));
        let settings = format!(
            "bucket = \"b\"\nkey = \"k\"\nregion = \"r\"\nendpoint = \"{url}\"\n\
             access_key = \"a\"\nsecret_key = \"s\"\nuse_lockfile = true"
        );
        project.write("backend.tf", format!("terraform {{\nbackend \"s3\" {{\n{settings}\n}}\n}}"));
        project.write("main.tf", "resource \"terraform_data\" \"a\" {}").run(&["init"]).exits(0);
        project.run(&["apply", "-auto-approve"]).exits(0);
        project.run(&["state", "list"]).exits(0).says("terraform_data.a");
    }
}
