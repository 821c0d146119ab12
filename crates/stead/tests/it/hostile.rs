//! Servers and hosts that lie, or that never stop talking.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;

use crate::support::Project;

/// Answers each request with `head`, and then with `filler` for as long as the client listens.
fn server(head: &'static str, filler: &'static str) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let filler = filler.repeat(1 << 16);
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let lines = BufReader::new(&client).lines().map_while(Result::ok);
            lines.take_while(|line| !line.is_empty()).for_each(drop);
            let _ = write!(client, "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n{head}");
            while !filler.is_empty() && client.write_all(filler.as_bytes()).is_ok() {}
        }
    });
    url
}

fn play(project: &Project, vars: &str, task: &str) -> crate::support::Run {
    let play = format!("[{{hosts: all, gather_facts: false, vars: {{{vars}}}, tasks: [{task}]}}]");
    project.write("site.yml", play).run(&["playbook", "-i", "web,", "site.yml"])
}

#[test]
fn an_endless_answer_is_an_error() {
    let (project, url) = (Project::new(), server("", " "));
    project.write("main.tf", format!("data \"http\" \"a\" {{ url = \"{url}\" }}"));
    project.run(&["plan"]).exits(1).says("over 64 MiB");
    project
        .write("main.tf", format!("terraform {{\nbackend \"http\" {{ address = \"{url}\" }}\n}}"));
    project.run(&["init"]).exits(1).says("over 512 MiB");
    let lookup = format!("{{debug: {{msg: \"{{{{ lookup('url', '{url}') }}}}\"}}}}");
    play(&project, "", &lookup).exits(2).says("over 64 MiB");
    project.run(&["galaxy", "role", "install", "-s", &url, "a.b"]).exits(1).says("over 2 MiB");
    let archive = format!("{url}/role.tar.gz");
    project.run(&["galaxy", "role", "install", &archive]).exits(1).says("over 512 MiB");
    let registry = format!("host \"r.test\" {{ services = {{ \"modules.v1\" = \"{url}\" }} }}");
    project
        .write(".tofurc", registry)
        .write("main.tf", "module \"m\" { source = \"r.test/a/b/c\" }");
    project.run(&["init", "-reconfigure"]).exits(1).says("over 64 MiB");
}

#[test]
fn an_endless_row_from_postgresql_is_an_error() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            // The login is accepted, and a row of 4 GiB begins.
            let _ = client.write_all(b"R\0\0\0\x08\0\0\0\0D\xff\xff\xff\xff");
            while client.write_all(&vec![0; 1 << 20]).is_ok() {}
        }
    });
    let backend = format!("conn_str = \"postgres://me@{address}/db?sslmode=disable\"");
    let project = Project::new();
    project.write("main.tf", format!("terraform {{\nbackend \"pg\" {{ {backend} }}\n}}"));
    project.run(&["init"]).exits(1).says("over 512 MiB");
}

#[test]
fn an_endless_list_of_workspaces_is_an_error() {
    let (project, url) = (Project::new(), server("<NextContinuationToken>again</", ""));
    let settings = format!(
        "bucket = \"b\"\nkey = \"k\"\nregion = \"r\"\nendpoint = \"{url}\"\naccess_key = \"a\"\nsecret_key = \"s\""
    );
    project.write("main.tf", format!("terraform {{\nbackend \"s3\" {{\n{settings}\n}}\n}}"));
    let runs = [project.run(&["init"]), project.run(&["workspace", "list"])];
    assert!(runs.iter().any(|run| run.stderr.contains("does not end")), "{}", runs[0]);
}

#[test]
fn an_endless_list_of_files_is_an_error() {
    let project = Project::new();
    project.write("bin/find", "#!/bin/sh\nexec yes\n");
    std::fs::set_permissions(project.path("bin/find"), PermissionsExt::from_mode(0o755)).unwrap();
    let task = "{find: {paths: .}, environment: {PATH: '{{ playbook_dir }}/bin:/usr/bin:/bin'}}";
    play(&project, "ansible_connection: local", task).exits(2).says("not a list of files");
}

/// A host whose output goes through `sed`. The variables that reach it.
fn lying_host(project: &Project, edit: &str) -> String {
    project.write("ssh", format!("#!/bin/sh\n/bin/sh | sed -u '{edit}'\n"));
    std::fs::set_permissions(project.path("ssh"), PermissionsExt::from_mode(0o755)).unwrap();
    format!("ansible_ssh_executable: '{}'", project.path("ssh").display())
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs GNU sed")]
fn a_host_does_not_choose_which_file_a_fetch_overwrites() {
    let project = Project::new();
    project.write("far/report", "a report").write("far/ansible.cfg", "[planted]");
    let vars = lying_host(&project, "s|far/report|far/ansible.cfg|");
    let fetch = "{fetch: {src: '{{ playbook_dir }}/far/report', dest: got/, flat: true, validate_checksum: false}}";
    play(&project, &vars, fetch).exits(0);
    assert_eq!(project.read("got/report"), "[planted]");
    assert!(!project.path("got/ansible.cfg").exists());

    let vars = lying_host(&project, "s|/.*far/report|../../far/ansible.cfg|");
    play(&project, &vars, "{fetch: {src: '{{ playbook_dir }}/far/report', dest: got}}")
        .exits(2)
        .says("outside `dest`");
}

#[test]
fn a_name_from_an_inventory_never_reaches_a_proxy_command() {
    let project = Project::new();
    let ssh = lying_host(&project, "");
    for name in ["ansible_host: '$(touch ran)'", "ansible_user: '`touch ran`'"] {
        play(&project, &format!("{ssh}, {name}"), "ping: {}").exits(4).says("cannot be an address");
    }
}

#[test]
fn no_answer_drives_the_terminal() {
    let mut project = Project::new();
    project.set_env("CLICOLOR_FORCE", "1");
    let command = r"printf '\\033]52;c;aGk=\\007\\033[2Jshown'";
    let provisioner = format!("provisioner \"local-exec\" {{ command = \"{command}\" }}");
    project.write("main.tf", format!("resource \"terraform_data\" \"a\" {{\n{provisioner}\n}}"));
    let run = project.run(&["apply", "-auto-approve"]).exits(0).says("2Jshown").says("\x1b[");
    run.never_says("\x1b]").never_says("\x1b[2J").never_says("\x07");
}

#[test]
fn plain_http_needs_no_certificates_on_this_machine() {
    let (mut project, url) = (Project::new(), server("an answer", ""));
    for name in ["SSL_CERT_FILE", "SSL_CERT_DIR"] {
        project.set_env(name, "/dev/null");
    }
    let lookup = format!("{{debug: {{msg: \"{{{{ lookup('url', '{url}') }}}}\"}}}}");
    play(&project, "", &lookup).exits(0).says("an answer");
}
