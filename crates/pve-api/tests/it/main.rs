//! The client against a server that gives scripted answers, in the words of a PVE 9.2 server.
#![cfg(test)]

mod server;

use std::time::Duration;

use server::{HANG_UP, Server, ok};
use stead_core::{Cancel, Diagnostic, Env, Result};
use stead_pve_api::{Client, Clusters, Credentials, Endpoint, ErrorKind, Method, Params, path};

const UPID: &str = r#""UPID:pve2:00001C30:0004474E:6B2E0405:qmstart:100:root@pam:""#;
const TICKET: &str = r#"{"ticket":"PVE:root@pam:1::x","CSRFPreventionToken":"csrf"}"#;

fn connect(settings: stead_pve_api::Settings) -> Client {
    Clusters::new(Env::default(), Cancel::default()).connect(|| Result::<_>::Ok(settings)).unwrap()
}

fn failure(answers: Vec<server::Answer>) -> (ErrorKind, String) {
    let error = connect(Server::start(answers).settings()).get(&path!["version"]).unwrap_err();
    (error.kind(), error.to_string())
}

fn start_vm(server: &Server, timeout: Duration) -> stead_pve_api::Result<Vec<String>> {
    let path = path!["nodes", "pve1", "qemu", 100, "status", "start"];
    connect(server.settings()).finish(Method::Post, &path, &Params::new(), timeout)
}

#[test]
fn a_rejected_token_is_named_without_its_secret() {
    let (kind, text) = failure(vec![("401 Authentication failed!", String::new())]);
    assert_eq!(kind, ErrorKind::Unauthorized);
    assert!(text.contains("rejected the API token `root@pam!t1`") && !text.contains("hunter2"));
}

#[test]
fn the_reason_phrase_serves_when_the_body_has_no_message() {
    let phrase = "500 Configuration file 'nodes/pve1/qemu-server/555.conf' does not exist";
    assert_eq!(failure(vec![(phrase, r#"{"data":null}"#.into())]).0, ErrorKind::NoSuchGuest);
}

#[test]
fn a_missing_privilege_comes_with_the_command_to_grant_it() {
    let body = r#"{"data":null,"message":"Permission check failed (/vms/9000, VM.Clone)\n"}"#;
    let (kind, text) = failure(vec![("403 Permission check failed", body.into())]);
    assert_eq!(kind, ErrorKind::Forbidden);
    assert!(text.contains("pveum acl modify /vms/9000 --tokens 'root@pam!t1'"), "{text}");
}

#[test]
fn an_answer_too_large_to_keep_is_an_error_and_is_not_asked_for_again() {
    let (_, text) = failure(vec![("200 OK", " ".repeat(33 << 20)), ok("1")]);
    assert!(text.contains("over 32 MiB"), "{text}");
}

#[test]
fn a_request_too_large_for_the_server_is_not_sent() {
    let server = Server::start(vec![ok("1")]);
    let params = Params::new().with("description", "x".repeat(600_000));
    let sent = connect(server.settings()).request(Method::Put, &path!["pools"], &params);
    assert!(sent.unwrap_err().says("512 KiB") && server.requests().is_empty());
}

#[test]
fn a_redirect_is_not_followed() {
    let (_, text) = failure(vec![("302 Found\r\nLocation: /elsewhere", String::new()), ok("1")]);
    assert!(text.contains("redirect"), "{text}");
}

#[test]
fn an_untrusted_certificate_gets_no_request() {
    let server = Server::start(vec![ok("1")]);
    let mut settings = server.settings();
    settings.tls.insecure = false;
    let text = connect(settings).get(&path!["version"]).unwrap_err().to_string();
    assert!(text.contains("is not trusted") && text.contains("`insecure = true`"), "{text}");
    assert!(server.requests().is_empty());
}

#[test]
fn an_unreachable_endpoint_is_named() {
    let mut settings = Server::start(Vec::new()).settings();
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    settings.endpoint = Endpoint::parse(&format!("https://{closed}")).unwrap();
    let error = connect(settings).get(&path!["version"]).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unreachable);
    assert!(error.to_string().starts_with(&format!("cannot reach Proxmox VE at https://{closed}")));
}

#[test]
fn a_read_is_repeated_and_a_write_is_not() {
    for fault in [HANG_UP, ("596 Broken pipe", String::new())] {
        let server = Server::start(vec![fault.clone(), ok("1")]);
        assert_eq!(connect(server.settings()).get(&path!["version"]).unwrap(), 1);

        let server = Server::start(vec![fault, ok("null")]);
        let error = start_vm(&server, Duration::ZERO).unwrap_err();
        assert_eq!((error.kind(), server.requests().len()), (ErrorKind::OutcomeUnknown, 1));
    }
}

#[test]
fn a_lapsed_ticket_is_replaced_unnoticed() {
    let lapsed = ("401 Authentication failed!", String::new());
    let server = Server::start(vec![ok(TICKET), lapsed, ok(TICKET), ok("null")]);
    let mut settings = server.settings();
    settings.credentials = Credentials::password("root@pam", "p&ss", None).unwrap();
    connect(settings).request(Method::Put, &path!["pools"], &Params::new()).unwrap();
    let requests = server.requests();
    assert!(requests[2].ends_with("password=p%26ss&username=root%40pam"));
    assert!(requests[3].contains("cookie: PVEAuthCookie=PVE:root@pam:1::x\r\n"));
    assert!(requests[3].contains("csrfpreventiontoken: csrf\r\n"));
    assert!(requests[3].contains("content-length: 0\r\n"));
}

#[test]
fn a_task_is_polled_on_its_own_node_and_warnings_are_success() {
    let server = Server::start(vec![
        ok(UPID),
        ok(r#"{"status":"running"}"#),
        ok(r#"{"status":"stopped","exitstatus":"WARNINGS: 1"}"#),
        ok(r#"[{"n":1,"t":"WARN: no efidisk configured!"},{"n":2,"t":"TASK WARNINGS: 1"}]"#),
    ]);
    assert_eq!(start_vm(&server, Duration::from_mins(1)).unwrap(), ["no efidisk configured!"]);
    assert!(server.requests()[1].starts_with("GET /api2/json/nodes/pve2/tasks/UPID:pve2:"));
}

#[test]
fn a_failed_task_shows_its_log_and_a_slow_one_its_id() {
    let failed = ok(r#"{"status":"stopped","exitstatus":"migration aborted"}"#);
    let server = Server::start(vec![ok(UPID), failed, ok(r#"[{"n":1,"t":"the cause"}]"#)]);
    let text = start_vm(&server, Duration::ZERO).unwrap_err().to_string();
    assert!(text.contains("failed: migration aborted") && text.contains("the cause"), "{text}");

    let server = Server::start(vec![ok(UPID), ok(r#"{"status":"running"}"#)]);
    let error = start_vm(&server, Duration::ZERO).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::OutcomeUnknown);
    assert!(error.to_string().contains("UPID:pve2:00001C30"));
}

#[test]
fn a_token_that_sees_nothing_is_told_apart_from_a_missing_guest() {
    let server = Server::start(vec![ok("{}"), ok(r#"{"/":{"VM.Audit":1}}"#)]);
    let client = connect(server.settings());
    let explain = || client.explain_missing(Diagnostic::error("no VM 9000")).to_string();
    assert!(explain().starts_with("`root@pam!t1` has no privileges"));
    assert_eq!(explain(), "no VM 9000");
}

#[test]
fn a_rehearsal_never_reads_the_settings_of_the_files() {
    let server = Server::start(vec![ok("1")]);
    let clusters = Clusters::rehearsal(server.settings(), Cancel::default()).unwrap();
    let client = clusters.connect(|| Err(Diagnostic::error("no endpoint"))).unwrap();
    assert_eq!(client.get(&path!["version"]).unwrap(), 1);
}
