//! The inventory plugin `community.proxmox.proxmox`.

mod cache;
mod facts;
mod guest;

use stead_core::{Diagnostic, Result};
use stead_module::{
    Arg, Args, Constructed, FALLBACK_ADDRESS, InventoryContext, InventoryPlugin, Kind, Listing,
    Spec,
};
use stead_pve_api::{Clusters, Endpoint, Json, Loose, Params, path};
use stead_template::{Dict, Value};

use self::cache::Answers;
use self::facts::Gatherer;
use self::guest::Guest;
use crate::arguments::{at, text};
use crate::connection::{self};

/// Enough to hide the latency of a slow link, and few enough for PVE's three workers.
const CONCURRENCY: usize = 16;

const ARGS: &[Arg] = &[
    Arg::str("url").env(&["PROXMOX_URL"]),
    Arg::str("user").env(&["PROXMOX_USER"]),
    Arg::str("password").secret().env(&["PROXMOX_PASSWORD"]),
    Arg::str("token_id").env(&["PROXMOX_TOKEN_ID"]),
    Arg::str("token_secret").secret().env(&["PROXMOX_TOKEN_SECRET"]),
    Arg::bool("validate_certs").default("true"),
    Arg::int("api_timeout").default("5"),
    Arg::str("group_prefix").default("proxmox_"),
    Arg::str("facts_prefix").default("proxmox_"),
    Arg::bool("want_facts").default("false"),
    Arg::bool("want_post_filter_facts").default("false"),
    Arg::int("facts_concurrency"),
    Arg::bool("qemu_extended_statuses").default("false"),
    Arg::bool("want_proxmox_nodes_ansible_host").default("false"),
    Arg::bool("exclude_nodes").default("false"),
    Arg::bool("exclude_vms").default("false"),
    Arg::list("filters", Kind::Str).default(""),
    Arg::raw("hostname"),
    Arg::raw("qemu_hostname"),
    Arg::raw("lxc_hostname"),
];

pub(crate) struct Inventory {
    pub(crate) clusters: Clusters,
}

impl InventoryPlugin for Inventory {
    fn spec(&self) -> Spec {
        Spec::new("community.proxmox.proxmox")
            .also_named(&["community.general.proxmox"])
            .args(ARGS)
            .args(Constructed::ARGS)
            .args(cache::ARGS)
    }

    fn load(&self, options: &Args, context: &dyn InventoryContext) -> Result<Listing> {
        if options.flag("qemu_extended_statuses") && !options.flag("want_facts") {
            return Err(options.error(
                "qemu_extended_statuses",
                "`qemu_extended_statuses` needs `want_facts: true`",
            ));
        }
        let client = self.clusters.connect(|| -> Result<_> {
            let missing = |name: &str| {
                Diagnostic::error(format!("`{name}` is missing"))
                    .hint(format!("give it here, or in PROXMOX_{}", name.to_uppercase()))
            };
            let url = text(options, "url").ok_or_else(|| missing("url"))?;
            let endpoint = Endpoint::parse(url).map_err(|error| at(options, "url", error))?;
            text(options, "user").ok_or_else(|| missing("user"))?;
            Ok(connection::settings(endpoint, connection::credentials(options, "")?, options))
        })?;
        let answers = Answers::new(&client, options, context)?;
        let mut builder =
            Builder { options, context, answers: &answers, listing: Listing::default() };
        builder.build()?;
        builder.listing.warnings.extend(answers.save().err().map(Diagnostic::into_warning));
        Ok(builder.listing)
    }
}

struct Builder<'a> {
    options: &'a Args,
    context: &'a dyn InventoryContext,
    answers: &'a Answers<'a>,
    listing: Listing,
}

impl Builder<'_> {
    fn build(&mut self) -> Result<()> {
        let extended = if self.options.flag("qemu_extended_statuses") {
            &["prelaunch", "paused"][..]
        } else {
            &[]
        };
        for kind in ["lxc", "qemu", "running", "stopped", "templates"].iter().chain(extended) {
            self.listing.group(&self.group(&format!("all_{kind}")));
        }
        let status = self
            .answers
            .get(&path!["cluster", "status"])
            .map_err(|error| self.answers.client.explain_missing(error.into()))?;
        let nodes: Vec<&Json> =
            status.items().iter().filter(|item| item["type"] == "node").collect();
        if !self.options.flag("exclude_nodes") {
            nodes.iter().try_for_each(|node| self.add_node(node))?;
        }
        if self.options.flag("exclude_vms") {
            return Ok(());
        }
        let guests = self.list_guests(&nodes)?;
        let guests = self.choose(guests)?;
        let hosts = guests.iter().map(|guest| self.add_guest(guest)).collect::<Result<Vec<_>>>()?;
        for pool in
            self.answers.get(&path!["pools"])?.items().iter().filter_map(|it| it["poolid"].text())
        {
            self.listing.group(&self.group(&format!("pool_{pool}")));
        }
        for (guest, host) in guests.iter().zip(hosts) {
            if let Some(pool) = guest.entry["pool"].text() {
                self.listing.add_to_group(&self.group(&format!("pool_{pool}")), &host);
            }
        }
        Ok(())
    }

    fn add_node(&mut self, node: &Json) -> Result<()> {
        let host = self.host_name("hostname", node)?;
        self.listing.add_to_group(&self.group("nodes"), &host);
        if let Some(address) =
            node["ip"].text().filter(|_| self.options.flag("want_proxmox_nodes_ansible_host"))
        {
            self.listing.host(&host).insert("ansible_host", address);
        }
        if node["online"].flag() == Some(true) {
            Constructed::new(self.options, self.context).compose(&mut self.listing, &host)?;
        }
        Ok(())
    }

    /// Those of the nodes that are online: node by node, VMs first.
    fn list_guests(&mut self, nodes: &[&Json]) -> Result<Vec<Guest>> {
        let all = self
            .answers
            .query(&path!["cluster", "resources"], &Params::new().with("type", "vm"))?;
        if all.items().is_empty() {
            self.listing
                .warnings
                .extend(connection::blindness(self.answers.client).map(Diagnostic::into_warning));
        }
        let mut guests = Vec::new();
        for node in nodes {
            let name = node["name"].text().unwrap_or_default();
            let own = || all.items().iter().filter(|entry| entry["node"] == node["name"]);
            if node["online"].flag() != Some(true) {
                let summary = format!(
                    "the node `{name}` is offline, so its {} guests are left out",
                    own().count()
                );
                self.listing.warnings.push(Diagnostic::warning(summary));
                continue;
            }
            for kind in ["qemu", "lxc"] {
                self.listing.group(&self.group(&format!("{name}_{kind}")));
                guests.extend(own().filter(|entry| entry["type"] == kind).cloned().map(Guest::new));
            }
        }
        Ok(guests)
    }

    /// The guests that pass the filters, with the facts that are wanted.
    fn choose(&mut self, mut guests: Vec<Guest>) -> Result<Vec<Guest>> {
        let concurrency = self.options.int("facts_concurrency").and_then(|it| it.try_into().ok());
        let gatherer = Gatherer::new(self.answers, concurrency.unwrap_or(CONCURRENCY));
        let wants_facts = self.options.flag("want_facts");
        gatherer.gather(&mut guests, wants_facts)?;
        let mut chosen = Vec::new();
        for guest in guests {
            if self.passes_filters(&guest)? {
                chosen.push(guest);
            }
        }
        if !wants_facts && self.options.flag("want_post_filter_facts") {
            gatherer.gather(&mut chosen, true)?;
        }
        self.listing.warnings.extend(gatherer.into_warnings());
        Ok(chosen)
    }

    /// A filter that cannot be evaluated lets the guest through, unless the user is `strict`.
    fn passes_filters(&mut self, guest: &Guest) -> Result<bool> {
        for filter in self.options.list("filters") {
            let Value::Str(filter) = filter else { continue };
            let verdict = self.context.evaluate(filter, &self.variables(guest));
            match verdict
                .map_err(|error| error.context(format!("cannot filter {}", guest.text("name"))))
            {
                Ok(verdict) if !verdict.is_truthy() => return Ok(false),
                Ok(_) => {}
                Err(error) if self.options.flag("strict") => return Err(error),
                Err(error) => self.listing.warnings.push(error.into_warning()),
            }
        }
        Ok(true)
    }

    fn add_guest(&mut self, guest: &Guest) -> Result<String> {
        let kind = guest.text("type");
        let own_option = format!("{kind}_hostname");
        let option = if self.options.is_given(&own_option) { &own_option } else { "hostname" };
        let host = self.host_name(option, &guest.entry)?;
        if self.listing.hosts.contains_key(&host) {
            let summary = format!(
                "guest {} shares the host name `{host}`, and takes it over",
                guest.text("vmid")
            );
            self.listing
                .warnings
                .push(Diagnostic::warning(summary).hint("tell them apart with `hostname`"));
        }
        let variables = self.variables(guest);
        self.listing.host(&host).extend(variables);
        self.listing
            .host(&host)
            .extend(guest.address().map(|address| (FALLBACK_ADDRESS, address.to_string())));
        Constructed::new(self.options, self.context).apply(&mut self.listing, &host)?;

        let mut status = guest.text("status");
        if status == "running" && self.options.flag("qemu_extended_statuses") {
            status = guest.facts.get("qmpstatus").map_or(status, Value::to_string);
        }
        let groups = if guest.is_template() {
            vec!["all_templates".to_owned()]
        } else {
            vec![
                format!("all_{kind}"),
                format!("{}_{kind}", guest.text("node")),
                format!("all_{status}"),
            ]
        };
        for group in groups {
            self.listing.add_to_group(&self.group(&group), &host);
        }
        Ok(host)
    }

    /// The entry's name, or what the template `option` makes of the entry.
    fn host_name(&self, option: &str, entry: &Json) -> Result<String> {
        let (Some(template), Value::Dict(fields)) = (self.options.get(option), Value::from(entry))
        else {
            return Ok(entry["name"].text().unwrap_or_default());
        };
        Ok(self.context.resolve(template, &fields)?.to_string())
    }

    fn variables(&self, guest: &Guest) -> Dict {
        let named = |(name, value): (Value, Value)| {
            (self.prefixed("facts_prefix", &name.to_string()), value)
        };
        guest.variables().into_iter().map(named).collect()
    }

    fn group(&self, name: &str) -> String {
        self.prefixed("group_prefix", name)
    }

    fn prefixed(&self, option: &str, name: &str) -> String {
        let whole =
            format!("{}{}", self.options.text(option), name.to_lowercase()).replace(' ', "");
        whole.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
    }
}
