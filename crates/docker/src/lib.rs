//! community.docker, for a host that has the `docker` program and no Python.
//!
//! Containers, networks and volumes go through the Engine API: `engine` sends several requests at
//! once through `docker system dial-stdio`, so a look costs one round trip. What needs a
//! registry's credentials or the host's files is left to the program itself: images and Compose.
//!
//! A module must never remove a volume in a step that is not marked as destroying, or put a
//! container's environment into an argument list.

mod compare;
mod compose;
mod container;
mod engine;
mod http;
mod image;
mod info;
mod network;
mod plugin;
mod prune;
mod units;
mod volume;

use stead_builtins::Result;
use stead_module::Registry;

pub fn register(registry: &mut Registry) {
    registry.add(compose::Compose);
    registry.add(compose::ComposePull);
    registry.add(container::Container);
    registry.add(image::Image);
    registry.add(image::ImagePull);
    registry.add(info::ImageInfo);
    registry.add(info::Info(engine::Object::Container));
    registry.add(info::Info(engine::Object::Network));
    registry.add(info::Info(engine::Object::Volume));
    registry.add(network::Network);
    registry.add(plugin::Plugin);
    registry.add(prune::Prune);
    registry.add(volume::Volume);
}
