use std::net::TcpStream;

use crate::support::{Lab, send};

#[test]
fn a_ticket_and_the_ready_made_token_both_log_in() {
    let lab = Lab::new();
    assert_eq!(lab.call("GET /version", "").data()["release"], "9.2");
    let login =
        send(lab.request("POST /access/ticket", "username=root@pam&password=sandbox")).data();
    let cookie = format!("PVEAuthCookie={}", login["ticket"].as_str().unwrap());
    assert_eq!(send(lab.request("GET /version", "").header("Cookie", cookie)).status, 200);
}

#[test]
fn refused_credentials_get_a_reason_and_no_body() {
    let lab = Lab::new();
    assert_eq!(send(lab.request("GET /version", "")).line(), "401 No ticket");
    let reply = lab.call_as("root@pam!sandbox=wrong", "GET /version", "");
    assert_eq!(
        (reply.line().as_str(), reply.body.as_str()),
        ("401 Authentication failed!", Some(""))
    );
}

#[test]
fn dropping_it_closes_the_port() {
    let lab = Lab::new();
    let address = lab.address();
    assert!(address.ip().is_loopback());
    drop(lab);
    assert!(TcpStream::connect(address).is_err());
}
