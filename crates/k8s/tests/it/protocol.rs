//! Paging, throttling, conflicts and watches, as the API documents them.

use serde_json::json;
use stead_module::Outcome;

use crate::server::{Server, answer, ok, pod};

fn names(outcome: &Outcome) -> Vec<String> {
    assert!(outcome.failure.is_none(), "{:?}", outcome.failure);
    let found = outcome.report.fields.get("resources").expect("a result").to_json();
    let found = found.as_array().into_iter().flatten();
    found.map(|it| it["metadata"]["name"].as_str().unwrap_or_default().to_owned()).collect()
}

#[test]
fn pages_are_joined_and_an_expired_one_starts_a_whole_list() {
    let server = Server::start(|request, earlier| match request.split_once('?') {
        Some((_, "limit=500")) => {
            ok(json!({"metadata": {"continue": "a&b"}, "items": [pod("p", "1", true)]}))
        }
        Some((_, "limit=500&continue=a%26b")) if earlier == 0 => {
            ok(json!({"items": [pod("q", "1", true)]}))
        }
        Some(_) => answer("410 Gone", "{}"),
        None => ok(json!({"items": [pod("r", "2", true)]})),
    });
    assert_eq!(names(&server.run("k8s_info", json!({}))), ["p", "q"]);
    assert_eq!(names(&server.run("k8s_info", json!({}))), ["r"]);
}

#[test]
fn tasks_share_a_connection_and_a_read_survives_its_end() {
    let server = Server::start(
        |_, earlier| if earlier == 2 { String::new() } else { ok(pod("p", "1", true)) },
    );
    for connections in [1, 1, 2] {
        assert_eq!(names(&server.run("k8s_info", json!({"name": "p"}))), ["p"]);
        assert!(server.connections() >= connections);
    }
    assert!(server.connections() < 4);
}

#[test]
fn a_throttled_request_is_repeated_but_not_for_ever() {
    let server = Server::start(|request, earlier| match earlier {
        2 if request.ends_with("/p") => ok(pod("p", "1", true)),
        _ => answer("429 Too Many Requests\r\nRetry-After: 0", r#"{"message": "slow down"}"#),
    });
    assert_eq!(names(&server.run("k8s_info", json!({"name": "p"}))), ["p"]);
    assert_eq!(server.failure("k8s_info", json!({"name": "q"})), "slow down");
}

#[test]
fn a_write_that_may_have_arrived_is_not_repeated() {
    for last_word in ["", "HTTP/1.1 504 Timeout\r\nRetry-After: 0\r\nContent-Length: 0\r\n\r\n"] {
        let server = Server::start(move |request, _| match request {
            "POST /api/v1/namespaces/a/pods" => last_word.to_owned(),
            _ if request.starts_with("GET") => answer("404 Not Found", "{}"),
            _ => ok(pod("p", "", false)),
        });
        assert!(server.failure("k8s", json!({"name": "p"})).starts_with("cannot create Pod a/p"));
        assert_eq!(server.count("POST") - server.count("dryRun"), 1);
    }
}

#[test]
fn a_replace_that_loses_a_race_reads_the_object_again() {
    let server = Server::start(|request, earlier| match &request[..3] {
        "PUT" if earlier < 2 => {
            answer("409 Conflict", r#"{"message": "the object has been modified"}"#)
        }
        "PUT" => ok(json!({"metadata": {"resourceVersion": "1"}, "spec": "new"})),
        _ => ok(pod("p", "1", true)),
    });
    assert!(server.run("k8s", json!({"name": "p", "force": true})).changed);
    assert_eq!((server.count("PUT"), server.count("GET /api/v1/")), (6, 6));
}

#[test]
fn a_watch_goes_on_from_a_bookmark_and_lists_again_when_it_has_expired() {
    let server = Server::start(|request, earlier| {
        let event = |kind, object| ok(format!("{}\n", json!({"type": kind, "object": object})));
        match request.split("resourceVersion=").nth(1).map(|rest| &rest[..1]) {
            Some("2") => event("BOOKMARK", json!({"metadata": {"resourceVersion": "5"}})),
            Some("5") => event("ERROR", json!({"code": 410})),
            Some("3") => answer("410 Gone", "{}"),
            Some(_) => event("MODIFIED", pod("p", "9", true)),
            None if request.ends_with("/p") => ok(pod("p", "1", false)),
            None => {
                let version = (2 + earlier).to_string();
                ok(
                    json!({"metadata": {"resourceVersion": version}, "items": [pod("p", "1", false)]}),
                )
            }
        }
    });
    assert_eq!(names(&server.run("k8s_info", json!({"name": "p", "wait": true}))), ["p"]);
    assert_eq!((server.count("watch=true"), server.count("limit=")), (4, 3));
}

#[test]
fn without_the_right_to_list_an_object_is_polled() {
    let server = Server::start(|request, earlier| {
        if request.ends_with("/p") {
            ok(pod("p", "1", earlier > 3))
        } else {
            answer("403 Forbidden", "{}")
        }
    });
    assert_eq!(names(&server.run("k8s_info", json!({"name": "p", "wait": true}))), ["p"]);
    assert_eq!(server.count("?"), 1);
}

#[test]
fn a_token_that_runs_out_is_read_once_more() {
    let server = Server::start(|request, earlier| match earlier {
        1 if request.ends_with("/p") => ok(pod("p", "1", true)),
        _ => answer("401 Unauthorized", "{}"),
    });
    assert_eq!(names(&server.run("k8s_info", json!({"name": "p"}))), ["p"]);
    assert!(server.failure("k8s_info", json!({"name": "q"})).ends_with("rejects the credentials"));
    assert_eq!(server.count("/q"), 2);
}

#[test]
fn a_read_is_repeated_while_the_server_restarts_but_not_for_ever() {
    let server = Server::start(|request, earlier| match earlier {
        2 if request.ends_with("/p") => ok(pod("p", "1", true)),
        _ => String::new(),
    });
    assert_eq!(names(&server.run("k8s_info", json!({"name": "p"}))), ["p"]);
    assert!(server.failure("k8s_info", json!({"name": "q"})).ends_with("it closed the connection"));
}
