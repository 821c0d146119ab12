//! Every route, with parameters drawn from plausible and absurd values: nothing may panic or hang.

use serde_json::Value;

use crate::support::{Lab, send};

const NUMBERS: &str = "0 1 2 100 101 9000 -1 1.5 4294967296 99999999999999999999";
const TEXTS: &str = "é , = : / . - .. a:b local local-lvm pve1 pve2 localhost p1 s1 root@pam a@pve!t1 PVEAdmin /vms/100 +1G 99999999999T \
    local-lvm:0 local-lvm:99999999999999 local-lvm:cloudinit local-lvm:vm-100-disk-0 local-lvm:base-9000-disk-0 local:iso/é.iso \
    local:1/é local:0,import-from=/ none,media=cdrom virtio,bridge=vmbr0 order=scsi0;net0 ip=dhcp scsi0 ide2 unused0 net0 %C3";

fn value(random: &mut fastrand::Rng, name: &str, rules: &Value) -> String {
    let choices: Vec<_> =
        rules["enum"].as_array().into_iter().flatten().filter_map(Value::as_str).take(6).collect();
    let pool = match (name, rules["type"].as_str()) {
        ("node" | "target", _) => vec!["pve1", "pve1", "pve1", "pve2"],
        ("vmid" | "newid", _) => vec!["100", "100", "101", "102", "9000"],
        (_, Some("boolean")) => vec!["0", "1"],
        (_, Some("integer" | "number")) => NUMBERS.split(' ').collect(),
        _ if !choices.is_empty() => choices,
        _ => TEXTS.split(' ').collect(),
    };
    pool[random.usize(..pool.len())].to_owned()
}

#[test]
fn no_request_breaks_the_sandbox() {
    let lab =
        Lab::with(|options| (options.nodes, options.guests, options.exchange_log) = (2, 2, None));
    let login =
        send(lab.request("POST /access/ticket", "username=root@pam&password=sandbox")).data();
    let [ticket, csrf] = ["ticket", "CSRFPreventionToken"].map(|key| login[key].as_str().unwrap());
    let as_root = |line: &str, params: &str| {
        send(
            lab.request(line, params)
                .header("Cookie", format!("PVEAuthCookie={ticket}"))
                .header("CSRFPreventionToken", csrf),
        )
    };
    let routes = stead_sandbox::describe_routes();
    let mut random = fastrand::Rng::with_seed(1);
    for (route, rules) in routes.as_object().unwrap().iter().cycle().take(900) {
        let declared = rules["parameters"].as_object().unwrap();
        let (mut line, mut params) = (route.clone(), Vec::new());
        for (name, rules) in declared {
            let value = value(&mut random, name, rules);
            if line.contains(&format!("{{{name}}}")) {
                line = line.replace(&format!("{{{name}}}"), &value);
            } else if rules["optional"].is_null() || random.usize(..declared.len()) < 2 {
                params.push(format!("{}={value}", name.replace("[n]", "0")));
            }
        }
        // A handler that panics closes the connection, and `send` fails.
        as_root(&line, &params.join("&"));
        lab.settle();
        // One route shuts its node down.
        lab.clear_faults();
    }
    for node in ["pve1", "pve2"] {
        let tasks = as_root(&format!("GET /nodes/{node}/tasks"), "limit=0").data();
        assert!(!tasks.to_string().contains("panicked"), "{tasks}");
    }
}
