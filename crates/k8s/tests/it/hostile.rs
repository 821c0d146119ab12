//! A server that is broken, or means harm.

use serde_json::json;

use crate::server::{Server, answer, ok, pod};

#[test]
fn a_redirect_takes_the_token_nowhere() {
    let other = Server::start(|_, _| ok("{}"));
    let redirect = answer(&format!("307 Moved\r\nLocation: {}/x", other.url), "");
    let server = Server::start(move |_, _| redirect.clone());
    assert!(server.failure("k8s_info", json!({})).contains("307"));
    assert_eq!(other.connections(), 0);
}

#[test]
fn answers_that_would_fill_the_memory_are_refused() {
    let dense = Server::start(|_, _| ok(format!(r#"{{"items": [{}0]}}"#, "0,".repeat(12_000_000))));
    let endless =
        Server::start(|_, _| ok(json!({"metadata": {"continue": "x"}, "y": ",".repeat(200_000)})));
    for server in [dense, endless] {
        assert!(server.failure("k8s_info", json!({})).contains("would take over 1 GiB"));
    }
    let huge = Server::start(|_, _| "HTTP/1.1 200 OK\r\nContent-Length: 9999999999\r\n\r\n".into());
    assert!(huge.failure("k8s_info", json!({})).contains("over 256 MiB"));
    let deep = Server::start(|_, _| ok(format!(r#"{{"items": {}}}"#, "[".repeat(100_000))));
    assert!(deep.failure("k8s_info", json!({})).contains("does not answer as an API server does"));
}

#[test]
fn objects_of_any_shape_cause_no_panic() {
    let shapes = [
        json!({}),
        json!({"metadata": 1, "spec": [], "status": "x", "items": [1, {"metadata": []}]}),
    ];
    for shape in shapes {
        let server = Server::start(move |_, _| ok(&shape));
        for (module, args) in [
            ("k8s", json!({"name": "p", "apply": true, "wait": true, "wait_timeout": 0})),
            ("k8s", json!({"name": "p", "force": true})),
            ("k8s", json!({"state": "absent", "label_selectors": ["a"]})),
            ("k8s_info", json!({"wait": true, "wait_timeout": 0, "hidden_fields": ["spec[3]"]})),
            ("k8s_json_patch", json!({"name": "p", "patch": []})),
            ("k8s_scale", json!({"name": "p", "replicas": 1})),
            ("k8s_exec", json!({"pod": "p", "command": "x"})),
        ] {
            let before = server.count("");
            server.run(module, args);
            assert!(server.count("") > before, "{module} did not get as far as the server");
        }
    }
}

#[test]
fn a_name_from_the_server_cannot_widen_a_delete() {
    let server =
        Server::start(|_, _| ok(json!({"items": [pod("..", "1", true), pod("", "1", true)]})));
    server.failure("k8s", json!({"state": "absent", "delete_all": true}));
    assert_eq!(server.count("DELETE"), 0);
}

#[test]
fn a_command_whose_end_is_not_told_is_no_success() {
    let server = Server::start(|request, _| {
        let upgrade = "HTTP/1.1 101 Switching\r\nSec-WebSocket-Protocol: v4.channel.k8s.io\r\n\r\n";
        // Some output, and a closing frame with no status before it.
        if request.contains("/exec") { format!("{upgrade}\x02\x02\x01a\x08\x00") } else { ok("{}") }
    });
    let failure = server.failure("k8s_exec", json!({"pod": "p", "command": "x"}));
    assert!(failure.ends_with("the connection ended before the program"), "{failure}");
}
