//! Ceph's daemons, OSDs and pools.

use std::rc::Rc;

use stead_core::{Change, Effect, Result};
use stead_module::{Arg, Plan};
use stead_pve::objects::storage::CEPH_POOL;
use stead_pve_api::{Json, Loose, Method, Params, Size, path};

use crate::arguments::text;
use crate::definition::{Definition, REQUIRED_STATE, module};
use crate::guest::settings::spell;
use crate::object::Object;
use crate::task::Task;

const NODE: Arg = Arg::str("node").required();

const POOL_ARGS: &[Arg] = &[
    NODE,
    Arg::str("name").required(),
    REQUIRED_STATE,
    Arg::bool("add_storages"),
    Arg::str("application").default("rbd").choices(&["rbd", "cephfs", "rgw"]),
    Arg::str("crush_rule"),
    Arg::int("min_size"),
    Arg::str("pg_autoscale_mode").choices(&["on", "off", "warn"]),
    Arg::int("pg_num"),
    Arg::int("pg_num_min"),
    Arg::int("size"),
    Arg::str("target_size"),
    Arg::float("target_size_ratio"),
    Arg::int("timeout").default("5"),
];

const OSD_ARGS: &[Arg] = &[
    NODE,
    Arg::str("state")
        .required()
        .choices(&["present", "absent", "in", "out", "scrub", "start", "stop", "restart"]),
    Arg::int("osdid"),
    Arg::bool("cleanup").default("false"),
    Arg::bool("deep").default("false"),
];

const NEW_OSD_ARGS: &[Arg] = &[
    Arg::str("dev"),
    Arg::str("crush_device_class"),
    Arg::str("db_dev"),
    Arg::int("db_dev_size"),
    Arg::bool("encrypted").default("false"),
    Arg::int("osds_per_device"),
    Arg::str("wal_dev"),
    Arg::int("wal_dev_size"),
];

pub(crate) const MODULES: &[Definition] = &[
    module!("proxmox_ceph_mds", &[NODE, REQUIRED_STATE], |task| daemon(task, "mds", "mds")),
    module!("proxmox_ceph_mgr", &[NODE, REQUIRED_STATE], |task| daemon(task, "mgr", "manager")),
    module!("proxmox_ceph_mon", &[NODE, REQUIRED_STATE], |task| daemon(task, "mon", "monitor")),
    module!("proxmox_ceph_osd", OSD_ARGS, osd)
        .rules(|spec| spec.args(NEW_OSD_ARGS).required_if("state", "present", &["dev"])),
    module!("proxmox_ceph_pool", POOL_ARGS, pool),
];

/// One that is named after its node.
fn daemon<'a>(task: &Rc<Task<'a>>, kind: &str, noun: &str) -> Result<Plan<'a>> {
    let node = task.node("node")?;
    let (all, subject) = (path!["nodes", node, "ceph", kind], format!("the Ceph {noun} {node}"));
    let (mut plan, line) = (Plan::new(), format!("{kind}.{node}\n"));
    let exists = task.list(&all)?.iter().any(|daemon| daemon["name"] == node);
    if exists == task.wants_absent() {
        let (method, change) = if exists {
            (Method::Delete, Change::new(&subject, Effect::Disrupt).with_diff(line, ""))
        } else {
            (Method::Post, Change::new(&subject, Effect::Create).with_diff("", line))
        };
        task.request(&mut plan, change, method, all.join(node), Params::new());
    }
    plan.set(noun, node);
    plan.set("msg", format!("{subject} is {}", task.args.text("state")));
    Ok(plan)
}

fn pool<'a>(task: &Rc<Task<'a>>) -> Result<Plan<'a>> {
    let args = task.args;
    task.node("node")?;
    let mut pool = Object::of(task, &CEPH_POOL, "timeout=")?.losing("all data in it");
    // PVE gives it back in bytes.
    if let Some(size) = text(args, "target_size").and_then(Size::parse) {
        pool.wanted["target_size"] = size.bytes().to_string().into();
    }
    if let Some(ratio) = args.float("target_size_ratio") {
        pool.wanted["target_size_ratio"] = ratio.to_string().into();
    }
    if args.is_given("timeout") {
        pool.wanted["timeout"] = args.get("timeout").map(spell).into();
    }
    // An application can be added to a pool but not taken from it, so none is added by default.
    let has_it = pool.current("application_list").items().contains(&pool.wanted["application"]);
    if pool.old.is_some() && (has_it || !args.is_given("application")) {
        pool.wanted["application"] = pool.current("application");
    }
    pool.assuming("target_size=0 target_size_ratio=0").plan(task)
}

fn osd<'a>(task: &Rc<Task<'a>>) -> Result<Plan<'a>> {
    let (args, node, state) = (task.args, task.node("node")?, task.args.text("state"));
    if state == "present" {
        return new_osd(task, node);
    }
    let id = args
        .int("osdid")
        .ok_or_else(|| args.error("state", format!("`state: {state}` needs `osdid`")))?;
    let (ceph, subject) = (path!["nodes", node, "ceph"], format!("osd.{id}"));
    let mut plan = Plan::new();
    plan.set("msg", format!("{subject}: {state}"));
    let tree = task.get(&ceph.clone().join("osd"))?;
    let Some(osd) = find_osd(&tree["root"], id) else {
        return if task.wants_absent() { Ok(plan) } else { Err(task.missing("osdid", subject)) };
    };
    let (is_in, is_up) = (osd["in"].flag() == Some(true), osd["status"] == "up");
    let (own, service) =
        (ceph.clone().join("osd").join(id), Params::new().with("service", &subject));
    let (effect, method, path, params) = match (state, is_in, is_up) {
        ("in", true, _) | ("out", false, _) | ("start", _, true) | ("stop", _, false) => {
            return Ok(plan);
        }
        ("scrub", _, false) => {
            return Err(args.error("state", format!("{subject} is down, so it cannot be scrubbed")));
        }
        ("scrub", ..) => (
            Effect::Update,
            Method::Post,
            own.join(state),
            Params::new().with("deep", args.flag("deep")),
        ),
        ("in" | "out", ..) => (Effect::Update, Method::Post, own.join(state), Params::new()),
        ("absent", false, false) => {
            let effect = Effect::Destroy { lost: vec!["its copies of the data".to_owned()] };
            (effect, Method::Delete, own, Params::new().with("cleanup", args.flag("cleanup")))
        }
        ("absent", ..) => {
            return Err(args
                .error("state", format!("{subject} is still in use"))
                .hint("use `state: out`, then `state: stop`"));
        }
        // A service is started and stopped on the node that is asked, where another's is not.
        _ if osd["host"].as_str().is_some_and(|host| host != node) => {
            return Err(args.error("node", format!("{subject} is not on {node}")));
        }
        _ => (
            if is_up { Effect::Disrupt } else { Effect::Update },
            Method::Post,
            ceph.join(state),
            service,
        ),
    };
    let before =
        format!("{}, {}\n", if is_in { "in" } else { "out" }, if is_up { "up" } else { "down" });
    task.request(
        &mut plan,
        Change::new(subject, effect).with_diff(before, format!("{state}\n")),
        method,
        path,
        params,
    );
    Ok(plan)
}

/// Racks and rooms may lie between the root and a host.
fn find_osd(bucket: &Json, id: i64) -> Option<&Json> {
    if bucket["type"] == "osd" && bucket["id"].integer() == Some(id) {
        return Some(bucket);
    }
    bucket["children"].items().iter().find_map(|child| find_osd(child, id))
}

fn new_osd<'a>(task: &Rc<Task<'a>>, node: &str) -> Result<Plan<'a>> {
    let (args, device) = (task.args, task.args.text("dev"));
    let (disks, subject) = (
        task.list(&path!["nodes", node, "disks", "list"])?,
        format!("the disk {device} of {node}"),
    );
    let disk = disks
        .iter()
        .find(|disk| disk["devpath"] == device)
        .ok_or_else(|| task.missing("dev", &subject))?;
    let mut plan = Plan::new();
    plan.set("msg", format!("{subject} is an OSD"));
    if disk["osdid"].integer() >= Some(0) {
        return Ok(plan);
    } else if let Some(usage) = disk["used"].text() {
        return Err(args.error("dev", format!("{subject} is in use: {usage}")));
    }
    task.require_root("dev")?;
    let parameter = |name: &str| {
        if name.contains("_device") { name.replace('_', "-") } else { name.to_owned() }
    };
    let params = NEW_OSD_ARGS
        .iter()
        .map(Arg::name)
        .filter_map(|name| Some((parameter(name), spell(args.get(name)?))));
    let change = Change::new(subject, Effect::Create).with_diff("", "an OSD\n");
    task.request(
        &mut plan,
        change,
        Method::Post,
        path!["nodes", node, "ceph", "osd"],
        params.collect(),
    );
    Ok(plan)
}
