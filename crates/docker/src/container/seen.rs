//! All that a task needs to know of the host, in one round trip.

use std::collections::HashMap;

use serde_json::Value as Json;
use stead_builtins::program::Shell;
use stead_module::Args;
use stead_template::Value;

use crate::Result;
use crate::engine::{Engine, Object, text};
use crate::units::reference;

pub(super) const SHARED_NAMESPACES: [&str; 3] = ["ipc_mode", "network_mode", "pid_mode"];

const FILES: &str = r#"_s home; printf %s "$HOME"; _s folder; printf %s "$PWD"
[ -z "$env_file" ] || [ ! -e "$env_file" ] || { _s env_file; cat "$env_file" || exit; }"#;

pub(super) struct Seen {
    pub(super) version: u32,
    pub(super) container: Option<Json>,
    /// The one that the task names.
    pub(super) image: Option<Json>,
    /// The one that the container was made from, if that matters.
    pub(super) own_image: Option<Json>,
    /// Those of the task that exist, by their names there.
    pub(super) networks: HashMap<String, Json>,
    /// The containers whose namespaces are shared.
    pub(super) peers: HashMap<String, Json>,
    /// `None` also if it is missing: an earlier task may write it.
    pub(super) env_file: Option<String>,
    pub(super) home: String,
    pub(super) folder: String,
}

pub(super) fn image_name(args: &Args) -> Option<String> {
    args.str("image").filter(|name| !name.is_empty()).map(|name| reference(name, ""))
}

pub(super) fn network_name(network: &Value) -> &str {
    network.get("name").and_then(Value::as_str).unwrap_or_default()
}

impl Seen {
    pub(super) fn look(engine: Engine<'_>, args: &Args) -> Result<Self> {
        let image = image_name(args);
        let peers =
            SHARED_NAMESPACES.iter().filter_map(|mode| args.text(mode).strip_prefix("container:"));
        let mut asked = vec![(Object::Container, args.text("name"))];
        asked.extend(image.as_deref().map(|name| (Object::Image, name)));
        asked.extend(
            args.list("networks").iter().map(|network| (Object::Network, network_name(network))),
        );
        asked.extend(peers.map(|name| (Object::Container, name)));
        let requests: Vec<_> = asked.iter().map(|(object, name)| object.inspection(name)).collect();
        let script = engine.script().path("env_file", args.text("env_file")).then(FILES);
        let (found, answers) = engine.exchange(script, &requests, "talk to Docker")?;

        let exactly = |name| found.get(name).map(str::to_owned);
        let mut seen = Self {
            version: engine.version(&answers[0]),
            container: Object::Container.found(asked[0].1, &answers[0])?,
            image: None,
            own_image: None,
            networks: HashMap::new(),
            peers: HashMap::new(),
            env_file: exactly("env_file"),
            home: exactly("home").unwrap_or_default(),
            folder: exactly("folder").unwrap_or_default(),
        };
        for ((object, name), answer) in asked.into_iter().zip(&answers).skip(1) {
            let Some(json) = object.found(name, answer)? else { continue };
            match object {
                Object::Image => seen.image = Some(json),
                Object::Network => drop(seen.networks.insert(name.to_owned(), json)),
                _ => drop(seen.peers.insert(name.to_owned(), json)),
            }
        }
        let shaped_by_image =
            ["command", "comparisons", "env", "env_file"].iter().any(|name| args.is_given(name));
        let matters = args.is_given("platform")
            || args.text("image_comparison") == "current-image"
            || image.is_none() && shaped_by_image;
        if let Some(id) =
            seen.container.as_ref().filter(|_| matters).map(|container| &container["Image"])
        {
            seen.own_image = match &seen.image {
                Some(image) if image["Id"] == *id => Some(image.clone()),
                _ => engine.inspect(Object::Image, text(id))?,
            };
        }
        Ok(seen)
    }
}
