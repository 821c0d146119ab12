use stead_builtins::remote::{Remote, Sections};
use stead_core::Effect;
use stead_module::{Arg, Args, Context, Failure, Kind, Module, Plan, Spec};

use super::{REPORT, SIGNATURE, overwriting, rows, run};
use crate::Result;
use stead_builtins::program::{Shell, listed, name, script, words};

const ARGS: &[Arg] = &[
    Arg::str("vg").required(),
    Arg::list("pvs", Kind::Str),
    Arg::str("state").default("present").choices(&["absent", "present", "active", "inactive"]),
    Arg::str("pesize").default("4"),
    Arg::str("pv_options").default(""),
    Arg::str("vg_options").default(""),
    Arg::bool("pvresize").default("false"),
    Arg::bool("force").default("false"),
    Arg::bool("reset_vg_uuid").default("false"),
    Arg::bool("reset_pv_uuid").default("false"),
    Arg::bool("remove_extra_pvs").default("true"),
];

/// Devices go by where their links lead, since LVM and the task may each use another name.
const PROBE: &str = r#"_report vgs vg_name; _report lvs vg_name,lv_name,lv_attr,lv_size
all=$(pvs --noheadings --nosuffix --units b --separator ';' -o pv_name,vg_name,dev_size,pv_size,pe_start,vg_extent_size) || exit
_s pvs; printf '%s\n' "$all" | while IFS=';' read -r name rest; do
name=${name#"${name%%[! ]*}"}; [ -z "$name" ] || printf '%s;%s\n' "$(readlink -f -- "$name" || printf %s "$name")" "$rest"; done
[ -z "$activates" ] || { _s automatic; vgs --noheadings --separator ';' -o vg_name,autoactivation 2>/dev/null || _s old; }
_n=0; for name; do
[ -e "$name" ] || _die "Device $name not found."
name=$(readlink -f -- "$name"); signature=$(_signature "$name") || exit
_s "device.$_n"; printf %s "$name"; _s "signature.$_n"; printf %s "$signature"; _n=$((_n + 1))
done"#;

pub(crate) struct Lvg;

struct Group<'a, 's> {
    args: &'a Args,
    remote: Remote<'a>,
    name: &'a str,
    found: &'s Sections,
    plan: Plan<'a>,
}

impl Module for Lvg {
    fn spec(&self) -> Spec {
        Spec::new("community.general.lvg").args(ARGS).required_if("reset_pv_uuid", "true", &["pvs"])
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let (remote, name, state) = (Remote::of(context)?, name(args, "vg")?, args.text("state"));
        let devices = args.strings("pvs").into_iter().filter(|_| state != "absent");
        let probe = script().switch("activates", state.ends_with("active")).push(devices);
        let found = remote.ask("ask LVM", &probe.then(SIGNATURE).then(REPORT).then(PROBE))?;
        let exists = rows(&found, "vgs").contains(&[name]);
        let mut group = Group { args, remote, name, found: &found, plan: Plan::new() };
        match (state, exists) {
            ("absent", false) => {}
            ("absent", true) => group.remove()?,
            (_, false) => group.create()?,
            (_, true) => group.update()?,
        }
        Ok(group.plan)
    }
}

impl<'s> Group<'_, 's> {
    fn run(&mut self, effect: Effect, words: &[&str]) {
        run(&mut self.plan, self.remote, &format!("volume group {}", self.name), effect, words);
    }

    /// Each with its name, attributes and size.
    fn volumes(&self) -> Vec<[&'s str; 3]> {
        let volumes =
            rows::<4>(self.found, "lvs").into_iter().filter(|[group, ..]| *group == self.name);
        volumes.map(|[_, name, attributes, size]| [name, attributes, size]).collect()
    }

    fn remove(&mut self) -> Result<()> {
        let describe = |[name, _, size]: [&str; 3]| {
            format!("logical volume {}/{name} ({size} bytes)", self.name)
        };
        let lost: Vec<String> = self.volumes().into_iter().map(describe).collect();
        if !lost.is_empty() && !self.args.flag("force") {
            let failure = Failure::new(format!("the volume group {} is not empty", self.name));
            return Err(failure.hint("`force: true` removes its volumes too"));
        }
        let effect = if lost.is_empty() { Effect::Update } else { Effect::Destroy { lost } };
        self.run(effect, &["vgremove", "--force", self.name]);
        Ok(())
    }

    /// Makes physical volumes of the devices that are not in the group yet, and gives those.
    fn prepare_devices(&mut self) -> Result<Vec<&'s str>> {
        let (options, physical) = (words(self.args, "pv_options")?, rows::<6>(self.found, "pvs"));
        let mut added = Vec::new();
        for (device, signature) in
            listed(self.found, "device").into_iter().zip(listed(self.found, "signature"))
        {
            let effect = match physical.iter().find(|row| row[0] == device).map(|row| row[1]) {
                Some(group) if group == self.name => continue,
                Some("") => Effect::Update,
                Some(group) => {
                    return Err(Failure::new(format!(
                        "Device {device} is already in {group} volume group."
                    )));
                }
                None => overwriting(device, signature),
            };
            let options = options.iter().map(String::as_str);
            self.run(
                effect,
                &["pvcreate"].into_iter().chain(options).chain(["-f", device]).collect::<Vec<_>>(),
            );
            added.push(device);
        }
        Ok(added)
    }

    /// The answer for `--setautoactivation`, where the task and this LVM have one.
    fn activation(&self) -> Option<&'static str> {
        let answer = if self.args.text("state") == "active" { "y" } else { "n" };
        self.found.has("automatic").then_some(answer)
    }

    fn create(&mut self) -> Result<()> {
        let (devices, options) = (self.prepare_devices()?, words(self.args, "vg_options")?);
        if devices.is_empty() {
            return Err(Failure::new("a new volume group needs `pvs`"));
        }
        let mut words = vec!["vgcreate"];
        words.extend(options.iter().map(String::as_str));
        words.extend(["-s", self.args.text("pesize")]);
        if !self.found.has("old") && !self.args.text("vg_options").contains("--setautoactivation") {
            words.extend(
                self.activation().into_iter().flat_map(|answer| ["--setautoactivation", answer]),
            );
        }
        words.push(self.name);
        self.run(Effect::Create, &[words, devices].concat());
        Ok(())
    }

    fn activate(&mut self, answer: &str) {
        let (name, is_wanted) = (self.name, answer == "y");
        if !self.found.has("old")
            && rows(self.found, "automatic").contains(&[name, "enabled"]) != is_wanted
        {
            self.run(Effect::Update, &["vgchange", "--setautoactivation", answer, name]);
        }
        if self
            .volumes()
            .iter()
            .any(|[_, attributes, _]| (attributes.get(4..5) == Some("a")) != is_wanted)
        {
            let effect = if is_wanted { Effect::Update } else { Effect::Disrupt };
            self.run(effect, &["vgchange", "--activate", answer, name]);
        }
    }

    fn update(&mut self) -> Result<()> {
        let (args, name, wanted) = (self.args, self.name, listed(self.found, "device"));
        if let Some(answer) = self.activation() {
            self.activate(answer);
        }
        if args.flag("reset_vg_uuid") {
            self.run(Effect::Update, &["vgchange", "-u", name]);
        }
        let members = rows::<6>(self.found, "pvs")
            .into_iter()
            .filter(|row| row[1] == name && !wanted.is_empty());
        let mut extra = Vec::new();
        for [device, _, sizes @ ..] in members {
            let [room, size, start, extent] =
                sizes.map(|size| size.parse::<u64>().unwrap_or_default());
            if args.flag("pvresize") && room.saturating_sub(start + size) > extent {
                self.run(Effect::Update, &["pvresize", device]);
            }
            if args.flag("reset_pv_uuid") {
                self.run(Effect::Update, &["pvchange", "-u", device]);
            }
            extra.extend(
                (args.flag("remove_extra_pvs") && !wanted.contains(&device)).then_some(device),
            );
        }
        let added = self.prepare_devices()?;
        if !added.is_empty() {
            self.run(Effect::Update, &[&["vgextend", name], &added[..]].concat());
        }
        // LVM refuses to give up a device that holds data.
        if !extra.is_empty() {
            self.run(Effect::Update, &[&["vgreduce", "--force", name], &extra[..]].concat());
        }
        Ok(())
    }
}
