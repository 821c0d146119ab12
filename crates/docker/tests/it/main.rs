//! The modules, against a `docker` that gives fixed answers and keeps what it is sent.
//! `cargo xtask conformance hosts/modules/docker` compares them with Ansible's on a real daemon.
#![cfg(test)]

use serde_json::{Value as Json, json};
use stead_module::FailureKind;
use stead_template::dict;
use stead_workbench::{Bench, args, hostile};

/// Reads requests as a daemon does, and answers each from the first matching case.
const DOCKER: &str = r#"case $* in
*dial-stdio) while read -r method target _; do
    length=0 last=
    while read -r name value && [ -n "$value" ]; do
        case $name in Content-Length:) length=${value%?} ;; Connection:) last=yes ;; esac
    done
    { printf '%s %s ' $method $target; dd bs=1 count=$length 2>/dev/null; echo; } >>"$HOME/requests"
    status=200 body={}; case $method$target in ANSWERS GET*) status=404 ;; esac
    printf 'HTTP/1.1 %s X\r\nContent-Length: %s\r\n\r\n%s' $status ${#body} "$body"
    [ -z "$last" ] || exit 0
done ;;
*'compose version'*) echo 2.40.1 ;;
*' down '*) echo '{"id":"Volume p_data","status":"Removing"}' >&2 ;;
esac"#;

const RUNNING: &str = r#"GET/images/*) body='{"Id":"i"}' ;; GET/volumes/v) body='{"Name":"v"}' ;;
GET/volumes) body='{"Volumes":[{"Name":"v"}]}' ;; GET/containers/json*) body=[] ;;
GET/containers/db/*) body='{"Name":"/other","Id":"db0123456789ab"}' ;;
GET/containers/c/*) body='{"Name":"/c","Id":"1","Image":"i","State":{"Running":true},"Config":{"Image":"t"},"Mounts":[{"Type":"volume",
"Name":"0123456789012345678901234567890123456789012345678901234567890123"}]}' ;;"#;

fn bench(answers: &str) -> Bench {
    let bench = Bench::with(stead_docker::register);
    bench.stand_in("docker", &DOCKER.replace("ANSWERS", answers));
    bench
}

/// The body of the last request that starts so.
fn sent(bench: &Bench, start: &str) -> Json {
    let requests = bench.read("requests");
    let request = requests.lines().rfind(|line| line.starts_with(start)).unwrap();
    serde_json::from_str(request.splitn(3, ' ').nth(2).unwrap()).unwrap()
}

#[test]
fn losing_a_volume_needs_consent() {
    let bench = bench(RUNNING);
    for (module, task) in [
        ("docker_volume", "name: v, state: absent"),
        ("docker_volume", "name: v, recreate: always"),
        ("docker_container", "name: c, state: absent, keep_volumes: false"),
        ("docker_container", "name: c, image: t, recreate: true, keep_volumes: false"),
        ("docker_prune", "containers: true, volumes: true"),
        (
            "docker_compose_v2",
            "project_name: p, definition: {a: b}, state: absent, remove_volumes: true",
        ),
    ] {
        let refused = bench.outcome(module, &args(task), false).failure;
        assert_eq!(refused.map(|failure| failure.kind), Some(FailureKind::Refused), "{task}");
    }
    assert!(bench.read("requests").lines().all(|line| line.starts_with("GET ")));
}

#[test]
fn a_settled_container_costs_one_connection() {
    let bench = bench(RUNNING);
    assert!(!bench.succeed("docker_container", &args("name: c, image: t"), false).changed);
    assert_eq!(bench.calls("docker").len(), 1);
}

#[test]
fn a_name_is_not_taken_for_the_start_of_an_id() {
    assert!(
        !bench(RUNNING)
            .succeed("docker_container", &args("name: db, state: absent"), false)
            .changed
    );
}

#[test]
fn the_old_container_stays_if_the_new_one_is_refused() {
    let bench = bench(&format!("{RUNNING} POST/containers/create*) status=400 ;;"));
    assert!(
        bench
            .outcome("docker_container", &args("name: c, image: t, user: u"), false)
            .failure
            .is_some()
    );
    let requests = bench.read("requests");
    assert!(!requests.contains("/stop") && !requests.contains("DELETE"), "{requests}");
}

#[test]
fn limits_change_in_place() {
    let bench = bench(RUNNING);
    bench.result("docker_container", "name: c, image: t, memory: 1.5k, memory_swap: unlimited");
    assert_eq!(
        sent(&bench, "POST /containers/1/update"),
        json!({"Memory": 1536, "MemorySwap": -1})
    );
}

#[test]
fn names_and_values_stay_data() {
    hostile(|name, value| {
        let bench = bench(
            r#"GET/images/*) body='{"Id":"i"}' ;; POST/containers/create*) body='{"Id":"0123456789ab"}' ;;
            GET/containers/0123456789ab/*) body='{"Id":"0123456789ab"}' ;;"#,
        );
        let pair = dict! { "K" => value };
        bench.write(name, "\u{feff}F=é\r\n");
        let task = dict! { "name" => name, "image" => value, "env" => pair.clone(), "env_file" => name, "command" => [name] };
        bench.succeed("docker_container", &task, false);
        let body = sent(&bench, "POST /containers/create");
        assert_eq!(
            (&body["Env"], &body["Cmd"]),
            (&json!(["F=é", format!("K={value}")]), &json!([name]))
        );
        for (module, start) in
            [("docker_network", "POST /networks/create"), ("docker_volume", "POST /volumes/create")]
        {
            bench.succeed(module, &dict! { "name" => name, "labels" => pair.clone() }, false);
            assert_eq!(
                (&sent(&bench, start)["Name"], &sent(&bench, start)["Labels"]["K"]),
                (&json!(name), &json!(value))
            );
        }

        let folder = format!("{name}.d");
        std::fs::create_dir(bench.path(&folder)).unwrap();
        let build =
            dict! { "path" => &folder, "target" => value, "args" => dict! { "TOKEN" => "hush" } };
        bench.succeed(
            "docker_image",
            &dict! { "name" => "t", "source" => "build", "force_source" => true, "build" => build },
            false,
        );
        bench.succeed(
            "docker_compose_v2",
            &dict! { "project_src" => &folder, "files" => [name], "services" => [value] },
            false,
        );
        let calls = bench.calls("docker");
        for verb in ["build", "up"] {
            assert!(
                calls.iter().any(|call| [verb, value]
                    .iter()
                    .all(|word| call.iter().any(|other| other == word))),
                "{calls:?}"
            );
        }
        assert!(!format!("{calls:?}").contains("hush"));
    });
}
