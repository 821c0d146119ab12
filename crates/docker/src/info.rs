//! The `_info` modules.

use stead_module::{Arg, Args, Context, Kind, Module, Plan, Spec};
use stead_template::dict;

use crate::Result;
use crate::compare::items;
use crate::engine::{Engine, Object, spec, subject, text};
use crate::http::Request;
use crate::units::reference;

pub(crate) struct Info(pub(crate) Object);
pub(crate) struct ImageInfo;

impl Module for Info {
    fn spec(&self) -> Spec {
        let name = Arg::str("name").required();
        match self.0 {
            Object::Volume => {
                spec("community.docker.docker_volume_info", &[name.aliases(&["volume_name"])])
            }
            Object::Network => spec("community.docker.docker_network_info", &[name]),
            Object::Container | Object::Image => {
                spec("community.docker.docker_container_info", &[name])
            }
        }
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let found = Engine::of(args, context)?.inspect(self.0, subject(args, "name")?)?;
        Ok(Plan::reporting(dict! { "exists" => found.is_some(), self.0.noun() => found }))
    }
}

impl Module for ImageInfo {
    fn spec(&self) -> Spec {
        spec("community.docker.docker_image_info", &[Arg::list("name", Kind::Str)])
    }

    fn plan<'a>(&'a self, args: &'a Args, context: &'a dyn Context) -> Result<Plan<'a>> {
        let engine = Engine::of(args, context)?;
        let mut names: Vec<String> =
            args.strings("name").iter().map(|name| reference(name, "")).collect();
        if names.is_empty() {
            let all = engine.call("list the images", Request::new("GET", "/images/json", ""))?;
            names.extend(items(&all).iter().map(|image| text(&image["Id"]).to_owned()));
        }
        let mut images = Vec::new();
        if !names.is_empty() {
            let requests: Vec<Request> =
                names.iter().map(|name| Object::Image.inspection(name)).collect();
            for (name, response) in names.iter().zip(engine.ask(&requests)?) {
                images.extend(Object::Image.found(name, &response)?);
            }
        }
        Ok(Plan::reporting(dict! { "images" => images }))
    }
}
