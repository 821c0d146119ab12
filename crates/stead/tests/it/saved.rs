//! A project with a file of each kind, in Chinese, saved as editors save them.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;

use crate::support::Project;

type Saving = fn(&str) -> String;

const SAVINGS: [(&str, Saving); 5] = [
    ("a byte order mark", |text| format!("\u{feff}{text}")),
    ("CRLF", |text| text.replace('\n', "\r\n")),
    ("trailing spaces", |text| text.replace('\n', "  \n")),
    ("no final newline", |text| text.trim_end().to_owned()),
    ("all of them", |text| format!("\u{feff}{}", text.replace('\n', " \r\n").trim_end())),
];

fn files(folder: &Path, found: &mut Vec<(String, String)>, prefix: &str) {
    for entry in folder.read_dir().unwrap().map(Result::unwrap) {
        let name = format!("{prefix}{}", entry.file_name().to_string_lossy());
        match std::fs::read_to_string(entry.path()) {
            Ok(text) => found.push((name, text)),
            Err(_) => files(&entry.path(), found, &format!("{name}/")),
        }
    }
}

/// A Kubernetes API that holds nothing, and gives back what it is sent.
fn echo(mut client: &TcpStream) -> Option<()> {
    let mut reader = BufReader::new(client);
    loop {
        let lines = (&mut reader).lines().map_while(Result::ok);
        let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
        let length = head.iter().find_map(|it| it.strip_prefix("Content-Length: ")?.parse().ok());
        let mut body = vec![0; length?];
        reader.read_exact(&mut body).ok()?;
        let kinds =
            r#"{"resources": [{"name": "configmaps", "kind": "ConfigMap", "namespaced": true}]}"#;
        let (status, body) = match head[0].split(' ').collect::<Vec<_>>()[..] {
            _ if !head.iter().any(|line| line.ends_with("Bearer hush")) => (401, "{}".to_owned()),
            ["GET", "/api/v1", _] => (200, kinds.to_owned()),
            ["GET", ..] => (404, r#"{"kind": "Status", "code": 404}"#.to_owned()),
            _ => (201, String::from_utf8(body).ok()?),
        };
        write!(client, "HTTP/1.1 {status} -\r\nContent-Length: {}\r\n\r\n{body}", body.len())
            .ok()?;
    }
}

fn outcome(save: Saving, port: u16) -> String {
    let (project, mut all) = (Project::new(), Vec::new());
    files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases/saved"), &mut all, "");
    for (name, text) in all {
        project.write(&name, save(&text.replace("PORT", &port.to_string())));
    }
    let run = project.run(&["up", "--auto-approve", "-e", "@额外.json", "--limit", "@范围.txt"]);
    let state = "基础设施/terraform.tfstate";
    let said = run.exits(0).stdout;
    project.write(state, save(&project.read(state)));
    project.run(&["-chdir=基础设施", "plan", "-detailed-exitcode"]).exits(0);
    said.lines().filter(|line| !line.starts_with("Up after")).collect::<Vec<_>>().join("\n")
}

#[test]
fn each_way_of_saving_gives_the_same_result() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            std::thread::spawn(move || echo(&client));
        }
    });
    let clean = outcome(str::to_owned, port);
    for value in
        ["模块：网站 2048 来自 JSON", "前端 服务器", "后端", "缓存", "额外", "参数", "再见"]
    {
        assert!(clean.contains(value), "no {value} in {clean}");
    }
    for (name, save) in SAVINGS {
        assert_eq!(outcome(save, port), clean, "with {name}");
    }
}
