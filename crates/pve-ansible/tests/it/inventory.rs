use stead_core::{Cancel, Env, Result};
use stead_module::{Args, InventoryContext, Listing};
use stead_sandbox::{Fault, Options};
use stead_template::{Dict, Str, Templar, Value};

use crate::support::{Lab, assert_says, mapping};

struct Context(Env, Cancel);

impl InventoryContext for Context {
    fn env(&self) -> &Env {
        &self.0
    }

    fn cancel(&self) -> &Cancel {
        &self.1
    }

    fn evaluate(&self, expression: &Str, vars: &Dict) -> Result<Value> {
        Ok(Templar::new(vars).expression(expression)?)
    }
}

fn list(lab: &Lab, options: &str) -> Result<Listing> {
    let plugin = lab.registry.inventory("community.general.proxmox")?;
    let options = Args::bind(
        &plugin.spec,
        &mapping(&format!("validate_certs: false, {options}")),
        &lab.env(),
    );
    plugin.code.load(&options.unwrap(), &Context(lab.env(), Cancel::default()))
}

fn members(listing: &Listing, group: &str) -> Vec<String> {
    listing.groups[group].hosts.iter().cloned().collect()
}

#[test]
fn a_guest_is_listed_straight_after_it_is_made() {
    let lab = Lab::new();
    lab.sandbox.inject(Fault::FrozenStatus);
    lab.converge("name: web, clone: 9000");
    lab.converge("name: web, state: started");
    let listing = list(&lab, "").unwrap();
    assert_eq!(members(&listing, "proxmox_all_running"), ["web"]);
    assert_eq!(members(&listing, "proxmox_all_templates"), ["debian-template"]);
    assert_eq!(members(&listing, "proxmox_nodes"), ["pve1"]);
}

#[test]
fn facts_after_filters_are_fetched_only_for_the_chosen() {
    let lab = Lab::with(Options { guests: 20, ..Options::for_tests() });
    lab.sandbox.clear_requests();
    let listing = list(
        &lab,
        "want_post_filter_facts: true, filters: [proxmox_vmid == 9000], exclude_nodes: true",
    )
    .unwrap();
    assert_eq!(listing.hosts.len(), 1);
    assert_eq!(listing.hosts[0].get("proxmox_scsi0").unwrap().get("size").unwrap(), "8G");
    assert_eq!(lab.sandbox.requests().len(), 6);
}

#[test]
fn a_filter_that_fails_is_a_warning_unless_strict() {
    let lab = Lab::new();
    let listing = list(&lab, "filters: [proxmox_nmae == 'a']").unwrap();
    assert!(listing.hosts.contains_key("debian-template"));
    assert_says(&listing.warnings[0].to_string(), "did you mean `proxmox_name`");
    assert_says(
        &list(&lab, "filters: [proxmox_nmae], strict: true").unwrap_err().to_string(),
        "site.yml:1:",
    );
}

#[test]
fn a_dead_node_costs_one_warning() {
    let lab = Lab::with(Options { nodes: 3, guests: 30, ..Options::for_tests() });
    lab.sandbox.inject(Fault::DeadProxy { node: "pve2".into() });
    lab.sandbox.inject(Fault::DeadNode { node: "pve3".into() });
    lab.sandbox.clear_requests();
    let listing = list(&lab, "want_facts: true, facts_concurrency: 2").unwrap();
    let [offline, silent] = &listing.warnings[..] else { panic!("{:?}", listing.warnings) };
    assert_says(offline.summary(), "`pve3` is offline, so its 10 guests are left out");
    assert_says(silent.summary(), "no facts for the guests on `pve2`");
    let having = |name| listing.hosts.values().filter(|vars| vars.contains_key(name)).count();
    assert_eq!([having("proxmox_digest"), having("proxmox_fact_gathering_failed")], [11, 10]);
    let mut asked: Vec<String> =
        lab.sandbox.requests().into_iter().map(|request| request.path).collect();
    asked.retain(|path| path.contains("/pve2/"));
    asked.sort();
    asked.dedup();
    assert!(asked.len() <= 2, "{asked:?}");
}

#[test]
fn a_cache_spares_every_request_until_it_is_damaged_or_old() {
    let (lab, folder) =
        (Lab::with(Options { guests: 3, ..Options::for_tests() }), tempfile::tempdir().unwrap());
    let options = format!(
        "want_facts: true, cache: true, cache_plugin: jsonfile, cache_connection: '{}'",
        folder.path().display()
    );
    let asks = || {
        lab.sandbox.clear_requests();
        assert_eq!(
            list(&lab, &options)
                .unwrap()
                .hosts
                .values()
                .filter(|vars| vars.contains_key("proxmox_digest"))
                .count(),
            4
        );
        !lab.sandbox.requests().is_empty()
    };
    assert_eq!([asks(), asks()], [true, false]);
    let file = folder.path().read_dir().unwrap().next().unwrap().unwrap().path();
    std::fs::write(&file, "{").unwrap();
    assert_eq!([asks(), asks()], [true, false]);
    std::fs::File::options()
        .write(true)
        .open(&file)
        .unwrap()
        .set_modified(std::time::UNIX_EPOCH)
        .unwrap();
    assert_eq!([asks(), asks()], [true, false]);
}

#[test]
fn a_guests_known_address_is_there_to_fall_back_on() {
    let lab = Lab::new();
    lab.converge("name: fixed, ipconfig: {ipconfig0: 'ip=192.0.2.7/24'}");
    lab.converge("name: leased, agent: true, net: {net0: 'virtio,bridge=vmbr0'}, ipconfig: {ipconfig0: ip=dhcp}");
    lab.converge("name: leased, state: started");
    let agent =
        stead_pve_api::path!["nodes", "pve1", "qemu", 101, "agent", "network-get-interfaces"];
    assert!((0..1000).any(|_| lab.client.get(&agent).is_ok()));
    let listing = list(&lab, "want_facts: true").unwrap();
    let address =
        |host: &str| listing.hosts[host].get(stead_module::FALLBACK_ADDRESS).map(Value::to_string);
    assert_eq!(address("fixed").unwrap(), "192.0.2.7");
    assert_says(&address("leased").unwrap(), "198.1");
    assert_eq!(address("debian-template"), None);
}
