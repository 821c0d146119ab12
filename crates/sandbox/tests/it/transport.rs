use std::net::TcpStream;

use stead_sandbox::Fault;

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

#[test]
fn a_write_with_a_ticket_needs_the_csrf_token() {
    let lab = Lab::new();
    let login =
        send(lab.request("POST /access/ticket", "username=root&realm=pam&password=sandbox")).data();
    let cookie = format!("PVEAuthCookie={}", login["ticket"].as_str().unwrap());
    let write = || lab.request("POST /pools", "poolid=p").header("Cookie", &cookie);
    assert_eq!(send(write()).line(), "401 Permission denied - invalid csrf token");
    assert_eq!(
        send(write().header("CSRFPreventionToken", login["CSRFPreventionToken"].as_str().unwrap()))
            .status,
        200
    );

    lab.inject(Fault::ExpireTickets);
    assert_eq!(send(write()).line(), "401 Authentication failed!");
}

#[test]
fn what_is_not_modelled_is_501_and_what_is_unknown_is_400() {
    let lab = Lab::new();
    assert_eq!(lab.call("POST ~/qemu/9000/vncproxy", "").status, 501);
    assert_eq!(
        lab.call("POST ~/qemu/9000/status/start", "stateuri=tcp").line(),
        "501 parameter 'stateuri' is not modelled by the sandbox"
    );
    let reply = lab.call("PUT ~/qemu/9000/config", "net32=virtio&cores=0");
    assert_eq!(reply.status, 400);
    assert_eq!(reply.body["errors"]["cores"], "value must have a minimum value of 1");
    assert!(reply.body["errors"]["net32"].as_str().unwrap().starts_with("property is not defined"));
}

#[test]
fn an_unescaped_equals_sign_cuts_the_value() {
    let lab = Lab::new();
    let request = lab.request("PUT ~/qemu/9000/config", "").body("description=a=b");
    send(request.header("Authorization", format!("PVEAPIToken={}", lab.token()))).data();
    assert_eq!(lab.config(9000)["description"], "a");
}

#[test]
fn a_connection_closes_after_an_error_and_after_a_hundred_requests() {
    let lab = Lab::new();
    let closes = |line| {
        let request =
            lab.request(line, "").header("Authorization", format!("PVEAPIToken={}", lab.token()));
        request.send().unwrap().headers()["connection"] == "close"
    };
    assert!(closes("GET /nope"));
    assert!((0..200).any(|_| closes("GET /version")));
}

#[test]
fn seeded_guests_are_dealt_out_over_the_nodes() {
    let lab = Lab::with(|options| (options.nodes, options.guests) = (3, 7));
    assert_eq!(lab.ok("GET /cluster/resources", "type=vm").as_array().unwrap().len(), 8);
    let names: Vec<_> = lab
        .ok("GET /nodes/pve2/qemu", "")
        .as_array()
        .unwrap()
        .iter()
        .map(|vm| vm["name"].clone())
        .collect();
    assert_eq!(names, ["guest-101", "guest-104"]);
}
