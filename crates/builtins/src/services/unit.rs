//! A service as its manager describes it, and the verbs that take it to the wanted state.

use stead_core::{Change, Effect};
use stead_module::{Args, Failure};
use stead_template::Dict;

use crate::Result;
use crate::remote::{Sections, with_properties};

/// What the manager says of a service.
pub(super) struct Unit {
    pub(super) status: Dict,
    /// The answer of `systemctl is-enabled`.
    enablement: String,
}

impl Unit {
    pub(super) fn read(found: &Sections) -> Self {
        let status = found.text("status").lines().filter_map(|line| line.split_once('='));
        Self { status: status.collect(), enablement: found.text("enabled").to_owned() }
    }

    fn property(&self, name: &str) -> Option<&str> {
        self.status.get(name)?.as_str()
    }

    fn is_running(&self) -> bool {
        matches!(self.property("ActiveState"), Some("active" | "activating" | "reloading"))
    }

    fn is_masked(&self) -> bool {
        self.property("LoadState") == Some("masked") || self.enablement == "masked"
    }

    /// `None` for a unit that cannot be enabled or disabled, such as one with no `[Install]`.
    fn is_enabled(&self) -> Option<bool> {
        match self.enablement.as_str() {
            "static" | "transient" => None,
            word => Some(matches!(word, "enabled" | "generated" | "alias")),
        }
    }

    /// What has to be done, in order.
    pub(super) fn verbs(&self, args: &Args) -> Result<Vec<&'static str>> {
        let mut verbs = Vec::new();
        if let Some(masked) = args.bool("masked").filter(|masked| *masked != self.is_masked()) {
            verbs.push(if masked { "mask" } else { "unmask" });
        }
        let is_loaded = self.property("LoadState").is_some_and(|state| state != "not-found");
        let exists = is_loaded || !matches!(self.enablement.as_str(), "" | "not-found");
        if !exists && (args.is_given("enabled") || args.is_given("state")) {
            let message =
                format!("Could not find the requested service {}: host", args.text("name"));
            return Err(Failure::new(message)
                .hint("check the name; a new unit file needs `daemon_reload: true`"));
        }
        // An init script may be enabled in only some of the run levels.
        let is_mixed = self.enablement == "disabled\nenabled";
        if let Some(enabled) =
            args.bool("enabled").filter(|wanted| is_mixed || self.is_enabled() == Some(!wanted))
        {
            verbs.push(if enabled { "enable" } else { "disable" });
        }
        let stopping = self.property("ActiveState") == Some("deactivating");
        verbs.extend(match (args.str("state"), self.is_running()) {
            (Some("stopped"), running) => (running || stopping).then_some("stop"),
            (Some(_), false) => Some("start"),
            (Some("restarted"), true) => Some("restart"),
            (Some("reloaded"), true) => Some("reload"),
            _ => None,
        });
        Ok(verbs)
    }

    pub(super) fn describe(&self, mut change: Change, args: &Args, verbs: &[&str]) -> Change {
        let (mut before, mut after) = (Dict::new(), Dict::new());
        for verb in verbs {
            let (name, current) = match *verb {
                "mask" | "unmask" => ("masked", self.is_masked().into()),
                "enable" | "disable" => ("enabled", self.is_enabled().into()),
                _ => (
                    "state",
                    stead_template::Value::from(if self.is_running() {
                        "started"
                    } else {
                        "stopped"
                    }),
                ),
            };
            before.insert(name, current);
            after.insert(name, args.get(name));
        }
        if verbs.iter().any(|verb| matches!(*verb, "stop" | "restart")) {
            change.effect = Effect::Disrupt;
        }
        with_properties(change, before, after)
    }
}
