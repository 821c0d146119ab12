//! The QEMU guest agent.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::{VM, cloud_init, devices, power, vm};
use crate::machines::Output;
use crate::routes::prelude::*;

/// How long the server waits for the agent to answer.
pub(super) const PING_SECONDS: f64 = 3.0;
/// How long after its start a guest's agent comes up.
const BOOT_SECONDS: f64 = 2.0;
const MAX_READ: i64 = 16 << 20;
const ANY: &str = "VM.GuestAgent.Unrestricted";

macro_rules! path {
    ($command:literal) => {
        concat!("/nodes/{node}/qemu/{vmid}/agent/", $command)
    };
}

pub(super) fn routes() -> Vec<Route> {
    let audit = |route: Route| route.needs_any(VM, &["VM.GuestAgent.Audit", ANY]);
    let manage = |route: Route| route.needs_any(VM, &["VM.GuestAgent.FileSystemMgmt", ANY]);
    vec![
        audit(post(path!("ping"), |cx, args| ask(cx, args, |_, _| json!({})))),
        audit(get(path!("network-get-interfaces"), |cx, args| ask(cx, args, interfaces))),
        audit(get(path!("get-host-name"), |cx, args| {
            ask(cx, args, |_, run| json!({ "host-name": run.boot.hostname }))
        })),
        audit(get(path!("get-time"), |cx, args| {
            ask(cx, args, |_, _| json!(now() * 1_000_000_000))
        })),
        audit(get(path!("get-timezone"), |cx, args| {
            ask(cx, args, |_, _| json!({ "zone": "UTC", "offset": 0 }))
        })),
        post(path!("fsfreeze-status"), |cx, args| {
            ask(cx, args, |_, run| json!(if run.frozen { "frozen" } else { "thawed" }))
        })
        .needs_any(VM, &["VM.GuestAgent.Audit", "VM.GuestAgent.FileSystemMgmt", ANY]),
        manage(post(path!("fsfreeze-freeze"), |cx, args| set_frozen(cx, args, true))),
        manage(post(path!("fsfreeze-thaw"), |cx, args| set_frozen(cx, args, false))),
        audit(get(path!("get-osinfo"), os_info)),
        post(path!("set-user-password"), set_password).needs(VM, &[ANY]).params([
            text("username").required(),
            text("password").min_len(5).max_len(1024).required(),
            flag("crypted"),
        ]),
        post(path!("shutdown"), shutdown).needs_any(VM, &["VM.PowerMgmt", ANY]),
        post(path!("exec"), exec)
            .needs(VM, &[ANY])
            .params([array("command").required(), text("input-data").max_len(65536)]),
        get(path!("exec-status"), exec_status).needs(VM, &[ANY]).params([int("pid").required()]),
        get(path!("file-read"), read_file).needs_any(VM, &["VM.GuestAgent.FileRead", ANY]).params(
            [
                text("file").required(),
                int("count").range(1, MAX_READ).since_9(),
                int("offset").min(0).since_9(),
                flag("decode").since_9(),
            ],
        ),
        post(path!("file-write"), write_file)
            .needs_any(VM, &["VM.GuestAgent.FileWrite", ANY])
            .params([
                text("file").required(),
                text("content").max_len(61440).required(),
                flag("encode"),
            ]),
    ]
}

pub(super) fn answers(cx: &Cx, guest: &Guest) -> bool {
    guest
        .run
        .as_ref()
        .is_some_and(|run| !run.paused && run.since.elapsed() >= cx.scaled(BOOT_SECONDS))
        && devices::has_agent(guest)
        && !cx.faults.is_hung(guest.vmid)
        && !cx.faults.has_silent_agent(guest.vmid)
}

/// The running guest, if its agent answers.
fn reach<'a>(cx: &'a mut Cx, vmid: u32) -> Result<&'a mut Run> {
    let guest = vm(cx, vmid)?;
    if guest.get("agent").is_none() {
        fail!("No QEMU guest agent configured");
    }
    if guest.run.is_some() && !answers(cx, guest) {
        cx.sleep(PING_SECONDS)?;
        fail!("QEMU guest agent is not running");
    }
    let run = cx.guests.get_mut(vmid).and_then(|guest| guest.run.as_mut());
    run.ok_or_else(|| Failure::new(format!("VM {vmid} is not running")))
}

fn ask(cx: &mut Cx, args: &Args, answer: fn(&Guest, &Run) -> Value) -> Result<Value> {
    let run = reach(cx, args.vmid())?.clone();
    Ok(json!({ "result": answer(vm(cx, args.vmid())?, &run) }))
}

fn interfaces(guest: &Guest, run: &Run) -> Value {
    let address = |text: String, prefix: u8| json!({ "ip-address-type": if text.contains(':') { "ipv6" } else { "ipv4" }, "ip-address": text, "prefix": prefix });
    let interface = |name: String, mac: &str, addresses: Vec<Value>| {
        let counters = ["rx", "tx"].iter().flat_map(|way| {
            ["bytes", "dropped", "errs", "packets"].map(|what| (format!("{way}-{what}"), 0))
        });
        json!({ "name": name, "hardware-address": mac, "ip-addresses": addresses, "statistics": counters.collect::<Value>() })
    };
    let loopback = interface(
        "lo".into(),
        "00:00:00:00:00:00",
        vec![address("127.0.0.1".into(), 8), address("::1".into(), 128)],
    );
    let cards = devices::nics(&guest.config).enumerate().map(|(at, (slot, nic))| {
        let mac = nic.get("macaddr").map(|mac| mac.to_lowercase()).unwrap_or_default();
        let addressing = cloud_init::addressing(guest, slot);
        let fixed = |key: &str| addressing.get(key)?.parse::<ipnet::IpNet>().ok();
        let own =
            [if at == 0 { run.boot.address.map(Into::into) } else { fixed("ip") }, fixed("ip6")];
        let own =
            own.into_iter().flatten().map(|net| address(net.addr().to_string(), net.prefix_len()));
        interface(
            slot.replace("net", "eth"),
            &mac,
            own.chain([address(link_local(&mac).to_string(), 64)]).collect(),
        )
    });
    [loopback].into_iter().chain(cards).collect()
}

/// The result is the number of file systems that changed.
fn set_frozen(cx: &mut Cx, args: &Args, frozen: bool) -> Result<Value> {
    let was_frozen = std::mem::replace(&mut reach(cx, args.vmid())?.frozen, frozen);
    Ok(json!({ "result": u8::from(was_frozen != frozen) }))
}

fn shutdown(cx: &mut Cx, args: &Args) -> Result<Value> {
    reach(cx, args.vmid())?;
    cx.locked(Lock::vm(args.vmid()), |cx| {
        power::halt(cx, args.vmid());
        Ok(json!({ "result": {} }))
    })
}

fn run_in_guest(cx: &mut Cx, vmid: u32, command: &[String], input: &[u8]) -> Result<Output> {
    reach(cx, vmid)?;
    let outcome = cx.machines(|machines| machines.exec(vmid, command, input));
    let outcome = outcome
        .ok_or_else(|| Failure::unmodelled("a command in a guest that does not really run"))?;
    outcome.map_err(|error| Failure::new(format!("Agent error: {error}")))
}

/// Unlike the real one, this answers only when the command has ended.
fn exec(cx: &mut Cx, args: &Args) -> Result<Value> {
    let output =
        run_in_guest(cx, args.vmid(), args.array("command"), args.text("input-data").as_bytes())?;
    let commands = &mut reach(cx, args.vmid())?.commands;
    let pid = commands.last_key_value().map_or(152, |(pid, _)| pid + 1);
    commands.insert(pid, output);
    Ok(json!({ "pid": pid }))
}

fn exec_status(cx: &mut Cx, args: &Args) -> Result<Value> {
    let commands = &mut reach(cx, args.vmid())?.commands;
    let Some(output) = args.parsed("pid").and_then(|pid| commands.remove(&pid)) else {
        fail!("Agent error: PID {} does not exist", args.text("pid"));
    };
    let mut answer = json!({ "exited": 1, "exitcode": output.exit_code });
    for (name, bytes) in [("out", output.stdout), ("err", output.stderr)]
        .into_iter()
        .filter(|(_, bytes)| !bytes.is_empty())
    {
        answer[format!("{name}-data")] = String::from_utf8_lossy(&bytes).into();
        answer[format!("{name}-truncated")] = 0.into();
    }
    Ok(answer)
}

fn os_info(cx: &mut Cx, args: &Args) -> Result<Value> {
    let script = r#". /etc/os-release; printf '%s\n' "$ID" "$NAME" "$PRETTY_NAME" "$VERSION" "$VERSION_ID"; uname -r; uname -v; uname -m"#;
    let output = run_in_guest(cx, args.vmid(), &["/bin/sh", "-c", script].map(str::to_owned), &[])?;
    let names =
        "id name pretty-name version version-id kernel-release kernel-version machine".split(' ');
    let text = String::from_utf8_lossy(&output.stdout);
    Ok(
        json!({ "result": names.zip(text.lines()).filter(|(_, value)| !value.is_empty()).collect::<Value>() }),
    )
}

fn set_password(cx: &mut Cx, args: &Args) -> Result<Value> {
    let (user, password) = (args.text("username"), args.text("password"));
    if user.contains([':', '\n']) || password.contains('\n') {
        fail!("Agent error: forbidden characters in username or password");
    }
    let command: Vec<_> = ["chpasswd"]
        .into_iter()
        .chain(args.flag("crypted").then_some("-e"))
        .map(str::to_owned)
        .collect();
    if run_in_guest(cx, args.vmid(), &command, format!("{user}:{password}\n").as_bytes())?.exit_code
        != 0
    {
        fail!("Agent error: child process has failed to set user password");
    }
    Ok(json!({ "result": {} }))
}

/// Runs a script that has the guest's file as `$1`.
fn with_file(cx: &mut Cx, args: &Args, script: &str, input: &[u8]) -> Result<Vec<u8>> {
    let command = ["/bin/sh", "-c", script, "sh", args.text("file")].map(str::to_owned);
    let output = run_in_guest(cx, args.vmid(), &command, input)?;
    if output.exit_code != 0 {
        let error = String::from_utf8_lossy(&output.stderr);
        fail!(
            "Agent error: failed to open file '{}': {}",
            args.text("file"),
            error.rsplit(": ").next().unwrap_or_default().trim()
        );
    }
    Ok(output.stdout)
}

fn read_file(cx: &mut Cx, args: &Args) -> Result<Value> {
    let (offset, count) = (
        args.parsed::<usize>("offset").unwrap_or(0),
        args.parsed::<usize>("count").unwrap_or(16 << 20),
    );
    let script = format!("head -c {} < \"$1\"", offset.saturating_add(count).saturating_add(1));
    let bytes = with_file(cx, args, &script, &[])?;
    let rest = bytes.get(offset..).unwrap_or_default();
    let part = &rest[..rest.len().min(count)];
    let content = if args.flag_or("decode", true) {
        String::from_utf8_lossy(part).into_owned()
    } else {
        STANDARD.encode(part)
    };
    Ok(compact(
        json!({ "content": content, "bytes-read": part.len(), "truncated": (rest.len() > count).then_some(1) }),
    ))
}

fn write_file(cx: &mut Cx, args: &Args) -> Result<Value> {
    let content = args.text("content");
    let bytes =
        if args.flag_or("encode", true) { Ok(content.into()) } else { STANDARD.decode(content) };
    let bytes =
        bytes.map_err(|_| Failure::new("Agent error: Base64 data contains invalid characters"))?;
    with_file(cx, args, "cat > \"$1\"", &bytes).map(|_| Value::Null)
}
