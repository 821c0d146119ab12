//! Partitions, file systems and LVM. A step that loses what a device holds needs consent.

mod filesystem;
mod lvg;
mod lvol;
mod parted;
mod table;

use stead_builtins::remote::{Remote, Sections};
use stead_core::{Change, Effect};
use stead_host::Script;
use stead_module::Plan;

pub(crate) use filesystem::Filesystem;
pub(crate) use lvg::Lvg;
pub(crate) use lvol::Lvol;
pub(crate) use parted::Parted;

use stead_builtins::program::shown;

/// `_signature DEVICE` names the file system or partition table on it. Past blkid's 2, which means
/// none, a failure must not pass for an empty device.
const SIGNATURE: &str = r#"_signature() {
_need blkid; [ -r "$1" ] || _die "$1 is not readable"
_said=$(blkid -c /dev/null "$1") || [ $? = 2 ] || _die "blkid cannot tell what $1 holds"
case $_said in
*' TYPE="'*) _said=${_said##* TYPE=\"}; echo "${_said%%\"*}" ;;
*' PTTYPE="'*) _said=${_said##* PTTYPE=\"}; echo "${_said%%\"*} partition table" ;;
esac
}"#;

/// The effect of overwriting what [`SIGNATURE`] found.
fn overwriting(device: &str, signature: &str) -> Effect {
    if signature.is_empty() {
        Effect::Create
    } else {
        Effect::Destroy { lost: vec![format!("all data on {device} ({signature})")] }
    }
}

/// Adds a step that runs one command, which is also its diff.
fn run<'a>(plan: &mut Plan<'a>, remote: Remote<'a>, subject: &str, effect: Effect, words: &[&str]) {
    let (line, script) = (shown(words), Script::command(words));
    let change = Change::new(subject, effect).with_diff("", format!("{line}\n"));
    plan.step(change, move |_| remote.run(&format!("run `{line}`"), &script).map(drop));
}

/// The rows of one of LVM's reports, with `;` between the fields.
fn rows<'s, const N: usize>(found: &'s Sections, name: &str) -> Vec<[&'s str; N]> {
    let row = |line: &'s str| line.trim().split(';').collect::<Vec<_>>().try_into().ok();
    found.text(name).lines().filter_map(row).collect()
}

/// `_report PROGRAM FIELDS [NAME]` prints what [`rows`] reads, with sizes in bytes.
const REPORT: &str = r#"_need vgs; export LVM_SUPPRESS_FD_WARNINGS=1
_report() { _s "$1"; _r=$1 _f=$2; shift 2; "$_r" --noheadings --nosuffix --units b --separator ';' -o "$_f" "$@" || exit; }"#;
