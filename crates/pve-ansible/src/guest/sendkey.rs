//! `proxmox_sendkey`

use std::rc::Rc;
use std::time::Duration;

use stead_core::{Change, Effect, Result};
use stead_module::{Arg, Args, Kind, Plan};
use stead_pve::GuestKind;
use stead_pve_api::{Method, Params};

use crate::definition::{Definition, module};
use crate::task::Task;

const ARGS: &[Arg] = &[
    Arg::int("vmid"),
    Arg::str("name"),
    Arg::list("keys_send", Kind::Str),
    Arg::str("string_send"),
    Arg::float("delay").default("0"),
];

pub(super) const SENDKEY: Definition =
    module!("proxmox_sendkey", ARGS, plan).about(Some(GuestKind::Vm)).rules(|spec| {
        spec.required_one_of(&["vmid", "name"])
            .required_one_of(&["keys_send", "string_send"])
            .mutually_exclusive(&["keys_send", "string_send"])
    });

/// QEMU's keys on a US keyboard, with what each types without and with shift.
const SYMBOLS: &str = "grave_accent`~ 11! 22@ 33# 44$ 55% 66^ 77& 88* 99( 00) minus-_ equal=+ \
    bracket_left[{ bracket_right]} backslash\\| semicolon;: apostrophe'\" comma,< dot.> slash/?";

/// Its other keys, but for letters, `f1` to `f24` and `kp_0` to `kp_9`.
const NAMED: &str = "ac_back ac_bookmarks ac_forward ac_home ac_refresh again alt alt_r asterisk audiomute \
    audionext audioplay audioprev audiostop backspace calculator caps_lock compose computer copy ctrl ctrl_r \
    cut delete down end esc find front help henkan hiragana home insert katakanahiragana kp_add kp_comma \
    kp_decimal kp_divide kp_enter kp_equals kp_multiply kp_subtract lang1 lang2 left less lf mail mediaselect \
    menu meta_l meta_r muhenkan num_lock open paste pause pgdn pgup power print props ret right ro scroll_lock \
    shift shift_r sleep spc stop sysrq tab undo unmapped up volumedown volumeup wake yen";

fn symbols() -> impl Iterator<Item = (&'static str, &'static str)> {
    SYMBOLS.split(' ').map(|entry| entry.split_at(entry.len() - 2))
}

fn is_key(name: &str) -> bool {
    matches!(name.as_bytes(), [b'a'..=b'z'] | [b'k', b'p', b'_', b'0'..=b'9'])
        || (1..=24).any(|number| name == format!("f{number}"))
        || NAMED.split(' ').chain(symbols().map(|(key, _)| key)).any(|key| key == name)
}

fn keys_for(character: char) -> Option<String> {
    Some(match character {
        'a'..='z' => character.to_string(),
        'A'..='Z' => format!("shift-{}", character.to_ascii_lowercase()),
        ' ' => "spc".to_owned(),
        '\n' => "ret".to_owned(),
        _ => symbols().find_map(|(key, typed)| {
            Some(format!("{}{key}", ["", "shift-"][typed.find(character)?]))
        })?,
    })
}

fn keys(args: &Args) -> Result<Vec<String>> {
    // The text is not shown, as it is often a password.
    let untypable = || {
        args.error("string_send", "`string_send` has a character that a US keyboard lacks")
            .without_quote()
    };
    let typed =
        args.text("string_send").chars().map(|character| keys_for(character).ok_or_else(untypable));
    let named = args.strings("keys_send").into_iter().map(|keys| {
        match keys.split('-').find(|key| !is_key(key)) {
            Some(key) => Err(args
                .error("keys_send", format!("`{key}` is not a key"))
                .suggest(key, NAMED.split(' '))),
            None => Ok(keys.to_owned()),
        }
    });
    typed.chain(named).collect()
}

fn plan<'a>(task: &Rc<Task<'a>>) -> Result<Plan<'a>> {
    let (keys, found) = (keys(task.args)?, task.require()?);
    let delay = Duration::try_from_secs_f64(task.args.float("delay").unwrap_or_default())
        .unwrap_or_default();
    task.needs_on(&found.vm, "VM.Console");
    let mut plan = found.plan();
    plan.set("total_keys", keys.clone());
    plan.set("keys_num", keys.len());
    plan.set("completed_keys_num", keys.len());
    let change = Change::new(found.vm.to_string(), Effect::Update)
        .with_diff("", format!("{} keys pressed\n", keys.len()));
    task.step_on(&mut plan, found, change, move |task, vm| {
        keys.iter().try_for_each(|key| {
            task.send(Method::Put, &vm.path().join("sendkey"), &Params::new().with("key", key))?;
            task.context.cancel().sleep(delay)
        })
    });
    Ok(plan)
}
