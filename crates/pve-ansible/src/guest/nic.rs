//! `proxmox_nic`

use std::rc::Rc;

use stead_core::Result;
use stead_module::{Arg, Kind, Plan};
use stead_pve::GuestKind;
use stead_pve_api::PropertyString;
use stead_template::Value;

use super::change::reconcile;
use super::settings::{Setting, spell, wanted};
use crate::arguments::at;
use crate::definition::{Definition, STATE, module};
use crate::task::Task;

const ARGS: &[Arg] = &[Arg::str("interface").required(), Arg::str("name"), Arg::int("vmid"), STATE];

const PROPERTIES: &[Arg] = &[
    Arg::str("model").default("virtio").choices(&[
        "e1000",
        "e1000-82540em",
        "e1000-82544gc",
        "e1000-82545em",
        "i82551",
        "i82557b",
        "i82559er",
        "ne2k_isa",
        "ne2k_pci",
        "pcnet",
        "rtl8139",
        "virtio",
        "vmxnet3",
    ]),
    Arg::str("mac"),
    Arg::str("bridge"),
    Arg::bool("firewall").default("false"),
    Arg::bool("link_down").default("false"),
    Arg::int("mtu"),
    Arg::int("queues"),
    Arg::float("rate"),
    Arg::int("tag"),
    Arg::list("trunks", Kind::Int),
];

pub(super) const NIC: Definition = module!("proxmox_nic", ARGS, plan)
    .about(Some(GuestKind::Vm))
    .rules(|spec| spec.args(PROPERTIES).required_one_of(&["name", "vmid"]));

fn plan<'a>(task: &Rc<Task<'a>>) -> Result<Plan<'a>> {
    let (args, slot) = (task.args, task.args.text("interface"));
    if slot.strip_prefix("net").is_none_or(|number| number.parse::<u8>().is_err()) {
        return Err(
            args.error("interface", format!("`{slot}` is not a NIC's slot, such as `net0`"))
        );
    }
    let mut nic = PropertyString::parse("", "model");
    for name in PROPERTIES.iter().map(Arg::name).filter(|_| !task.wants_absent()) {
        let text = match args.get(name).filter(|value| value.is_truthy()) {
            Some(Value::List(items)) => items.iter().map(spell).collect::<Vec<_>>().join(";"),
            Some(value) => spell(value),
            None => continue,
        };
        let property = if name == "mac" { "macaddr" } else { name };
        nic.set(property, &text).map_err(|error| at(args, name, error))?;
    }
    let (found, settings) = (task.require()?, [Setting::whole("interface", slot, nic.to_string())]);
    let (mut plan, subject) = (found.plan(), format!("{slot} of {}", found.vm));
    let wanted = wanted(&found.vm.state, &settings);
    let outcome =
        match (reconcile(task, &mut plan, found, &wanted, &settings)?, task.wants_absent()) {
            (true, true) => "is removed",
            (true, false) => "is updated",
            (false, true) => "does not exist",
            (false, false) => "is up to date",
        };
    plan.set("msg", format!("{subject} {outcome}"));
    Ok(plan)
}
